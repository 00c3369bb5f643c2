-- Writes the manual's reference lists from gpux's own tables, or with --check compares them:
--
--   gpux docs/generate.lua [--check]
local arch = require "gpux.arch"
local bottleneck = require "gpux.result.bottleneck"
local core = require "gpux.core"
local files = require "gpux.base.files"
local format = require "gpux.base.format"
local gpux = require "gpux"
local tables = require "gpux.base.tables"

---@class gpux.docs.Entry
---@field name string
---@field shown? string the name as the page shows it, with whatever belongs to it alone
---@field allowed? string
---@field help string

---The name without its cache level, unit or tensor type.
---@param name string
---@return string
local function family(name)
  return (name:gsub("^l%d", ""):gsub("units%.%w+", ""):gsub("flops%.%w+", ""):gsub("^totals%.%w+", ""))
end

---Entries of one family that are described alike, such as `l2.line` and `l3.line`, share an item.
---@param entries gpux.docs.Entry[]
---@return string
local function markdown_list(entries)
  local items, by_description = {}, {}
  for _, entry in ipairs(entries) do
    local text = (entry.allowed and " (" .. entry.allowed .. ")" or "") .. ": " .. entry.help
    local description = family(entry.name) .. text
    if not by_description[description] then
      by_description[description] = { text = text }
      table.insert(items, by_description[description])
    end
    table.insert(by_description[description], entry.shown or ("`%s`"):format(entry.name))
  end
  local lines = tables.map(items, function(item)
    return "- " .. table.concat(item, ", ") .. item.text
  end)
  return table.concat(lines, "\n")
end

-- What an error says that a key allows, and the page's shorter form of it.
local RANGES = {
  { "(%d%a*) to (%d)", "%1–%2" },
  { "^a whole number from ", "" },
  { "^whole cycles from (.*)", "%1 cycles" },
  { "^cycles from (.*)", "%1 cycles" },
  { "a power of two from", "power of two," },
  { "^text of ", "" },
  { '"', "`" },
}

local defaults = arch.new()

---@param key table
---@return gpux.docs.Entry
local function key_entry(key)
  if key.read_only then
    return { name = key.name, help = key.help }
  end
  local default = format.quantity(defaults[key.name], key.unit):gsub(" cycles", ""):gsub("[ ,]", "")
  local allowed = key.allowed
  for _, range in ipairs(RANGES) do
    allowed = allowed:gsub(range[1], range[2])
  end
  return {
    name = key.name,
    shown = ("`%s%s`"):format(key.name, default == "" and "" or "=" .. default),
    allowed = allowed ~= "true or false" and allowed or nil,
    help = key.help,
  }
end

local LISTS = {
  keys = tables.map(arch.keys, key_entry),
  counters = tables.map(core.counters(), function(counter)
    local shown = counter.nsight and ("`%s` (`%s`)"):format(counter.name, counter.nsight)
    return { name = counter.name, shown = shown, help = counter.help }
  end),
  workloads = tables.map(gpux.workloads(), function(name)
    return { name = name, help = gpux.workload(name).description }
  end),
  bottlenecks = tables.map(tables.sorted_keys(bottleneck.explanations), function(name)
    return { name = name, help = bottleneck.explanations[name] }
  end),
}

for _, page in ipairs { "keys", "lua", "results" } do
  local path = ("%s/docs/%s.md"):format(files.home, page)
  local old = files.read(path)
  local new = old:gsub("(<!%-%- generated: (%a+) %-%->\n).-(<!%-%- end %-%->)", function(opening, name, closing)
    return opening .. markdown_list(LISTS[name]) .. "\n" .. closing
  end)
  if arg[1] ~= "--check" then
    files.write(path, new)
  elseif new ~= old then
    error(("docs/%s.md is out of date; run gpux docs/generate.lua"):format(page), 0)
  end
end
