-- Writes the manual's reference tables from gpux's own, or with --check compares them:
--
--   gpux docs/generate.lua [--check]
local arch = require "gpux.arch"
local bottleneck = require "gpux.result.bottleneck"
local core = require "gpux.core"
local files = require "gpux.base.files"
local format = require "gpux.base.format"
local gpux = require "gpux"
local tables = require "gpux.base.tables"

---@param header string[]
---@param rows string[][]
---@return string
local function markdown_table(header, rows)
  local lines = tables.map(tables.join({ header }, rows), function(row)
    return "| " .. table.concat(row, " | ") .. " |"
  end)
  table.insert(lines, 2, ("|---"):rep(#header) .. "|")
  return table.concat(lines, "\n")
end

local defaults = arch.new()

local TABLES = {
  keys = markdown_table(
    { "Key", "Default", "Allowed", "Meaning" },
    tables.map(arch.keys, function(key)
      return {
        "`" .. key.name .. "`",
        key.read_only and "" or format.quantity(defaults[key.name], key.unit),
        key.allowed,
        key.help,
      }
    end)
  ),
  counters = markdown_table(
    { "Counter", "Meaning", "Nsight Compute" },
    tables.map(core.counters(), function(counter)
      return { "`" .. counter.name .. "`", counter.help, counter.nsight and "`" .. counter.nsight .. "`" or "none" }
    end)
  ),
  workloads = markdown_table(
    { "Workload", "What it does" },
    tables.map(gpux.workloads(), function(name)
      return { "`" .. name .. "`", gpux.workload(name).description }
    end)
  ),
  bottlenecks = markdown_table(
    { "Name", "Meaning" },
    tables.map(tables.sorted_keys(bottleneck.explanations), function(name)
      return { "`" .. name .. "`", bottleneck.explanations[name] }
    end)
  ),
}

for _, page in ipairs { "keys", "lua", "results" } do
  local path = ("%s/docs/%s.md"):format(files.home, page)
  local old = files.read(path)
  local new = old:gsub("(<!%-%- generated: (%a+) %-%->\n).-(<!%-%- end %-%->)", function(opening, name, closing)
    return opening .. TABLES[name] .. "\n" .. closing
  end)
  if arg[1] ~= "--check" then
    files.write(path, new)
  elseif new ~= old then
    error(("docs/%s.md is out of date; run gpux docs/generate.lua"):format(page), 0)
  end
end
