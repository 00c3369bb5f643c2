-- Fits a preset to measurements of one GPU, and writes the result as an arch file. See docs/measuring.md.
local check = require "gpux.base.check"
local command = require "gpux.validation.command"
local files = require "gpux.base.files"
local fit = require "gpux.validation.fit"
local tables = require "gpux.base.tables"
local validation = require "gpux.validation"

local parser = command.parser("fit.lua", "Fit a preset to measurements of a real GPU.")
parser:argument("gpu", "Its name in the measurements.")
parser:option("--from", "The nearest preset, or an arch file; give its data sheet's values with --set.")
parser:option("--to", "The arch file to write (default: GPU_fitted.lua).")
parser:option("--stages", "In this order, with commas between.", "l2,latency,stream,latency,dispatch,launch")
parser:option("--rounds", "The most steps in a stage.", "2"):convert(math.tointeger)
local given = parser:parse { ... }
check.whole("--size", given.size, 1, 64)
check.whole("--rounds", given.rounds, 1)

local names = tables.map(fit.STAGES, "name")
local stages = tables.map(command.names(given.stages) or {}, function(name)
  return fit.STAGES[tables.find(names, name) or check.unknown("stage", name, names)]
end)
local points = tables.where(validation.read(given.folder), "gpu", given.gpu:lower())
if #points == 0 then
  check.fail("%s has no measurements of %s", given.folder, given.gpu)
end

local from = given.from or given.gpu
local arch, fitted, fitted_to = command.arch(from, given.set), {}, {}
for _, stage in ipairs(stages) do
  local outcome = fit.stage(stage, arch, points, given)
  if outcome then
    arch = arch:with(outcome.settings)
    for key in pairs(outcome.settings) do
      fitted_to[key] = table.concat(tables.sorted_keys(stage.rows), " and ")
    end
    print(
      ("%-9s %.1f%% -> %.1f%% on %d rows"):format(stage.name, 100 * outcome.before, 100 * outcome.after, outcome.rows)
    )
  else
    print(("%-9s has no measurements"):format(stage.name))
  end
end

---@param key string
---@param value any
---@return string
local function entry(key, value)
  return ("  [%q] = %s,"):format(key, fit.spelt(key, value))
end

local settings = command.settings(given.set)
local described = tables.map(tables.sorted_keys(settings), function(key)
  return entry(key, settings[key]) .. "\n"
end)
for _, key in ipairs(tables.sorted_keys(fitted_to)) do
  fitted[#fitted + 1] = ("%s -- to %s\n"):format(entry(key, arch[key]), fitted_to[key])
end
local path = given.to or given.gpu .. "_fitted.lua"
local TEMPLATE = [[
-- Written by experiments/fit.lua.
local gpux = require "gpux"

local described = gpux.arch(%q):with {
%s}

return described:with {
  name = %q,
  checked = "fitted to measurements",
%s}
]]
from = files.exists(from) and files.absolute(from) or from
files.write(path, TEMPLATE:format(from, table.concat(described), given.gpu, table.concat(fitted)))
print(("\n%s\nWritten to %s"):format(table.concat(fitted), path))
