-- Writes the manual's reference tables from gpux's own tables, or with --check compares them:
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
---@field shown? string the name as the page shows it
---@field nsight? string
---@field allowed? string
---@field help string

---The name without its cache level, unit or tensor type.
---@param name string
---@return string
local function family(name)
  return (name:gsub("^l%d", ""):gsub("units%.%w+", ""):gsub("flops%.%w+", ""):gsub("^totals%.%w+", ""))
end

---Entries of one family that are described alike, such as `l2.line` and `l3.line`, share a row.
---@param entries gpux.docs.Entry[]
---@return gpux.docs.Entry[][]
local function rows_of(entries)
  return tables.group(entries, function(entry)
    return family(entry.name) .. (entry.allowed or "") .. entry.help
  end)
end

---@alias gpux.docs.Line fun(names: string, row: gpux.docs.Entry[]): string

---@param heading string
---@param entries gpux.docs.Entry[]
---@param line_of gpux.docs.Line
---@return string
local function markdown(heading, entries, line_of)
  local lines = tables.map(rows_of(entries), function(row)
    local names = tables.map(row, function(entry)
      return ("`%s`"):format(entry.shown or entry.name)
    end)
    return line_of(table.concat(names, ", "), row) .. "\n"
  end)
  return heading .. table.concat(lines)
end

---@type gpux.docs.Line
local function list_item(names, row)
  return ("- %s: %s"):format(names, row[1].help)
end

---@type gpux.docs.Line
local function key_row(names, row)
  return ("%s | %s | %s"):format(names, row[1].allowed, row[1].help)
end

---In a row of several counters, each metric is labelled with its cache level or unit.
---@type gpux.docs.Line
local function counter_row(names, row)
  local metrics = {}
  for _, entry in ipairs(row) do
    if entry.nsight then
      local label = #row > 1 and entry.name:match "(%w+)%.[^.]*$" .. ": " or ""
      table.insert(metrics, ("%s`%s`"):format(label, entry.nsight))
    end
  end
  return ("%s | %s | %s"):format(names, row[1].help, metrics[1] and table.concat(metrics, ", ") or "none")
end

-- What an error says that a key allows, and the page's shorter form of it.
local RANGES = {
  { "(%d[%a/]*) to (%d)", "%1–%2" },
  { "^a rising list of (up to %d+) sizes from", "%1 rising sizes," },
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
    return { name = key.name, allowed = "read-only", help = key.help }
  end
  local default = format.quantity(defaults[key.name], key.unit):gsub(" cycles", ""):gsub("[ ,]", "")
  local allowed = key.allowed
  for _, range in ipairs(RANGES) do
    allowed = allowed:gsub(range[1], range[2])
  end
  return {
    name = key.name,
    shown = default == "" and key.name or key.name .. "=" .. default,
    allowed = allowed,
    help = key.help,
  }
end

local workloads = tables.map(gpux.workloads(), function(name)
  return { name = name, help = gpux.workload(name).description }
end)
local bottlenecks = tables.map(tables.sorted_keys(bottleneck.explanations), function(name)
  return { name = name, help = bottleneck.explanations[name] }
end)

local SECTIONS = {
  keys = markdown("Key and default | Allowed | Meaning\n---|---|---\n", tables.map(arch.keys, key_entry), key_row),
  counters = markdown("Counter | Meaning | Nsight Compute\n---|---|---\n", core.counters(), counter_row),
  workloads = markdown("", workloads, list_item),
  bottlenecks = markdown("", bottlenecks, list_item),
}

for _, page in ipairs { "keys", "lua", "results" } do
  local path = ("%s/docs/%s.md"):format(files.home, page)
  local old = files.read(path)
  local new = old:gsub("(<!%-%- generated: (%a+) %-%->\n).-(<!%-%- end %-%->)", function(opening, name, closing)
    return opening .. "\n" .. SECTIONS[name] .. "\n" .. closing
  end)
  if arg[1] ~= "--check" then
    files.write(path, new)
  elseif new ~= old then
    error(("docs/%s.md is out of date; run gpux docs/generate.lua"):format(page), 0)
  end
end
