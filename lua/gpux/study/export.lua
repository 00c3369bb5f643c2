-- A study's columns as CSV, JSON, a Markdown table or a LaTeX one.
local check = require "gpux.base.check"
local columns = require "gpux.columns"
local csv = require "gpux.columns.csv"
local format = require "gpux.base.format"
local json = require "gpux.base.json"
local tables = require "gpux.base.tables"
local text_table = require "gpux.study.text_table"

local TABULAR = [[
%% Needs \usepackage{booktabs}
\begin{tabular}{%s}
\toprule
%s
\bottomrule
\end{tabular}
]]

local LATEX_WORDS = {
  ["\\"] = "\\textbackslash{}",
  ["~"] = "\\textasciitilde{}",
  ["^"] = "\\textasciicircum{}",
  ["<"] = "\\textless{}",
  [">"] = "\\textgreater{}",
  ["|"] = "\\textbar{}",
  ["["] = "{[}", -- these two would be read as arguments of the line break before them
  ["*"] = "{*}",
  ["`"] = "\\textasciigrave{}",
  ['"'] = "\\texttt{\\char34}", -- the default text fonts have only curly ones
}

---@param text string
---@return string
local function latex_text(text)
  text = text:gsub('[\\~^<>|[*`"&%%$#_{}]', function(character)
    return LATEX_WORDS[character] or ("\\" .. character)
  end)
  -- Two of these in a row would be set as one other character.
  for _, run in ipairs { "%-%-+", "''+", ",,+" } do
    text = text:gsub(run, function(characters)
      return (characters:gsub(".", "%0{}"))
    end)
  end
  return (text:gsub("\u{FFFD}", "?"))
end

---@param text string
---@return string
local function markdown_text(text)
  -- Underscores within a word are safe, and are in most columns' names.
  return (text:gsub("[\\`*|<>&~$[%]]", "\\%0"):gsub("%f[%w_]_+", function(run)
    return ("\\_"):rep(#run)
  end))
end

---@param study gpux.Study
---@param what any
---@param escape fun(text: string): string
---@param separator string
---@return string[] lines
---@return table<integer, boolean> right
local function lines_of(study, what, escape, separator)
  local cells, right = text_table.cells(study, what or {})
  local lines = tables.map(cells, function(line)
    return table.concat(
      tables.map(line, function(cell)
        return escape((format.utf8(cell):gsub("%c", " ")))
      end),
      separator
    )
  end)
  return lines, right
end

---@param study gpux.Study
---@param what any
---@return string[]
local function flat_columns(study, what)
  if what == nil then
    return columns.all(study)
  end
  local names, across = text_table.request(study, what)
  if across[1] then
    check.fail "export: `across` is for Markdown and LaTeX; CSV and JSON have one row a point"
  end
  return tables.join(tables.without(tables.join(study:identity(), { "status" }), names), names)
end

---@type table<string, fun(study: gpux.Study, what: any): string>
local WRITERS = {}

function WRITERS.csv(study, what)
  return csv.write(study.rows, flat_columns(study, what))
end

function WRITERS.json(study, what)
  local names = flat_columns(study, what)
  local objects = tables.map(study.rows, function(row)
    local values = {}
    for _, name in ipairs(names) do
      values[name] = columns.resolved(row, name)
    end
    return json.encode(values)
  end)
  return "[\n" .. table.concat(objects, ",\n") .. "\n]\n"
end

function WRITERS.md(study, what)
  local lines, right = lines_of(study, what, markdown_text, " | ")
  table.insert(
    lines,
    2,
    table.concat(
      tables.map(right, function(is_right)
        return is_right and "---:" or "---"
      end),
      " | "
    )
  )
  return "| " .. table.concat(lines, " |\n| ") .. " |\n"
end

function WRITERS.tex(study, what)
  local lines, right = lines_of(study, what, latex_text, " & ")
  local alignment = table.concat(tables.map(right, function(is_right)
    return is_right and "r" or "l"
  end))
  local body = tables.map(lines, function(line)
    return line .. " \\\\"
  end)
  table.insert(body, 2, "\\midrule")
  return TABULAR:format(alignment, table.concat(body, "\n"))
end

---@param study gpux.Study
---@param file string whose ending chooses the format
---@param what any columns, as for study:print
---@return string
return function(study, file, what)
  local write = WRITERS[(file:match "%.(%w+)$" or ""):lower()]
    or check.wrong("export: file", file, "a name ending in .csv, .json, .md or .tex")
  return write(study, what)
end
