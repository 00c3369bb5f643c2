-- A study's report.html: one file that needs no network. Its scripts build the table, the details
-- and the provenance in the browser, so the work here hardly grows with the study.
local bottleneck = require "gpux.result.bottleneck"
local check = require "gpux.base.check"
local core = require "gpux.core"
local files = require "gpux.base.files"
local json = require "gpux.base.json"
local tables = require "gpux.base.tables"

local report = {}

-- They become one script, in this order.
local SCRIPTS = { "dom.js", "csv.js", "columns.js", "query.js", "table.js", "details.js", "provenance.js", "main.js" }

-- Figures are drawn for a paper's column, which is too small on a screen. The widths are in pixels.
local ENLARGEMENT, NARROWEST, WIDEST = 1.8, 500, 1020

-- In bytes. Browsers' strings end at twice this, and a page holds its rows more than once.
local LARGEST_CSV = 256 << 20

local FIGURE = [[
<figure style="width: %.0fpx" data-file="%s">
<img alt="%s" src="%s">
<figcaption><span>%s</span></figcaption>
</figure>
]]

---@class gpux.ReportFigure
---@field title string
---@field file string
---@field svg string
---@field path string? of its file, in a study

---@class gpux.ReportContent
---@field manifest table
---@field csv string the text of results.csv
---@field figures gpux.ReportFigure[]?
---@field script boolean? include the script's text

---@param name string
---@return string
local function asset(name)
  return files.read(files.library .. "/report/" .. name)
end

---On megabytes of text, a plain search is many times faster than `gsub`.
---@param text string
---@param character string
---@param replacement string
---@return string
local function replace_all(text, character, replacement)
  local parts, from, at = {}, 1, text:find(character, 1, true)
  if not at then
    return text
  end
  while at do
    parts[#parts + 1] = text:sub(from, at - 1)
    from, at = at + 1, text:find(character, at + 1, true)
  end
  parts[#parts + 1] = text:sub(from)
  return table.concat(parts, replacement)
end

---@param character string
---@return string
local function percent_encoded(character)
  return ("%%%02X"):format(character:byte())
end

---Text for a data block, free of what would end the block and of what HTML would change.
---`embedded` in dom.js reads it back.
---@param text string
---@return string
local function data_block(text)
  for _, character in ipairs { "%", "<", "\r", "\0" } do
    text = replace_all(text, character, percent_encoded(character))
  end
  return text
end

---@param text string
---@return string
local function html_text(text)
  return (text:gsub('[&<>"]', { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;" }))
end

---An image, since gnuplot's figures share element ids and would clash in one document.
---@param figure gpux.ReportFigure
---@return string
local function figure_html(figure)
  local title, file, svg = html_text(figure.title), html_text(figure.file), figure.svg
  local width = tonumber(svg:match 'viewBox="0 0 ([%d.]+) ' or "") or 0
  local shown = math.min(math.max(ENLARGEMENT * width, NARROWEST), WIDEST)
  local address = "data:image/svg+xml," .. svg:gsub('[%c"#%%&<]', percent_encoded)
  return FIGURE:format(shown, file, title, address, title)
end

---As many whole rows as a page can hold.
---@param csv string
---@return string
---@return string note
local function fitting_rows(csv)
  if #csv <= LARGEST_CSV then
    return csv, ""
  end
  -- A row ends at a line end outside quotes.
  local ending, is_quoted, quote, line_end = 0, false, csv:find('"', 1, true), csv:find("\n", 1, true)
  while line_end and line_end <= LARGEST_CSV do
    while quote and quote < line_end do
      is_quoted, quote = not is_quoted, csv:find('"', quote + 1, true)
    end
    ending, line_end = is_quoted and ending or line_end, csv:find("\n", line_end + 1, true)
  end
  local note = ("holds only the first rows, up to the limit of %d MiB; results.csv has them all"):format(
    LARGEST_CSV >> 20
  )
  check.warn("report.html " .. note)
  return csv:sub(1, ending), ("<p>This page %s.</p>"):format(note)
end

local HASH = ("%x"):rep(32)

---What stands for a large table in a stored study, without its hash.
---@param text string
---@return string
local function without_table_hashes(text)
  return text:find("table ", 1, true) and text:gsub("table " .. HASH, "table") or text
end

---A page is for sharing. Any hash of what the script read or reached would confirm a guess at a
---secret, so it gets only the names of files and variables.
---@param manifest table
---@param has_script boolean?
---@return table
local function public_part(manifest, has_script)
  local function without_hashes(value)
    if type(value) ~= "table" or getmetatable(value) then
      return type(value) == "string" and without_table_hashes(value) or value
    end
    local copy = {}
    for key, item in pairs(value) do
      if not (type(item) == "string" and item:find("^" .. HASH .. "$")) then
        copy[key] = without_hashes(item)
      end
    end
    return copy
  end
  local public = without_hashes(manifest) --[[@as table]]
  public.versions, public.files = manifest.versions, nil
  for _, field in ipairs { "sources", "data", "environment" } do
    public[field] = type(manifest[field]) == "table" and tables.sorted_keys(manifest[field]) or nil
  end
  if type(manifest.script) == "table" then
    public.script = { path = manifest.script.path, text = has_script and manifest.script.text or nil }
  end
  return public
end

---What the page says about keys, counters and bottlenecks.
---@return table
local function glossary()
  local help, units = {}, {}
  for _, entry in ipairs(tables.join(core.keys(), core.counters())) do
    help[entry.name] = entry.help
    units[entry.name] = entry.unit ~= "" and entry.unit or nil
  end
  return { help = help, units = units, bottlenecks = bottleneck.explanations }
end

---The page's text, which depends on nothing but the content.
---@param content gpux.ReportContent
---@return string
function report.html(content)
  local manifest = content.manifest
  local csv, note = fitting_rows(without_table_hashes(content.csv))
  local parts = {
    name = html_text(tostring(manifest.name or "study")),
    note = note,
    style = asset "page.css",
    figures = table.concat(tables.map(content.figures or {}, figure_html)),
    manifest = data_block(json.encode(public_part(manifest, content.script))),
    glossary = data_block(json.encode(glossary())),
    script = table.concat(tables.map(SCRIPTS, asset), "\n"),
  }
  -- The rows are nearly all of a large page, and `..` copies them only once.
  local before, after = asset("page.html"):match "^(.*){{csv}}(.*)$"
  return before:gsub("{{(%a+)}}", parts) .. data_block(csv) .. after:gsub("{{(%a+)}}", parts)
end

return report
