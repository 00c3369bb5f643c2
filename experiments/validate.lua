-- How far are the presets from measurements of real GPUs? See docs/accuracy.md.
local check = require "gpux.base.check"
local command = require "gpux.validation.command"
local files = require "gpux.base.files"
local gpux = require "gpux"
local options = require "gpux.base.options"
local summary = require "gpux.validation.summary"
local tables = require "gpux.base.tables"
local validation = require "gpux.validation"

local parser = command.parser("validate.lua", "Compare the presets with measurements of real GPUs.")
parser:option("--gpus", "Only these, with commas between.")
parser:option("--benchmarks", "Only these, with commas between.")
parser:option("--arch", "A preset or an arch file for every chosen GPU, instead of the preset of its name.")
parser:mutex(
  parser:flag("--all", "Every row, instead of the sample."),
  parser:option("--every", "One row in so many, instead of the sample."):convert(math.tointeger)
)
local given = parser:parse { ... }
check.whole("--size", given.size, 1, 64)
check.optional_whole("--every", given.every, 1)

local points = validation.read(given.folder, command.names(given.benchmarks))
local measured = tables.map(tables.map(tables.group(points, "gpu"), 1), "gpu")

local designs = {}
for _, gpu in ipairs(command.names(given.gpus and given.gpus:lower()) or measured) do
  if not tables.find(measured, gpu) then
    check.unknown("measured GPU", gpu, measured)
  elseif given.arch or tables.find(gpux.archs(), gpu) then
    designs[gpu] = command.arch(given.arch or gpu, given.set)
  else
    check.warn(("%s is left out, as no preset has that name; use --gpus %s --arch FILE"):format(gpu, gpu))
  end
end

points = tables.keep(validation.sample(points, given.all and 1 or given.every), function(point)
  return designs[point.gpu]
end)
if #points == 0 then
  check.fail "no row is left to compare"
end

local trials = tables.map(points, function(point)
  return { point = point, arch = designs[point.gpu] }
end)
local left = {}
for _, point in ipairs(points) do
  left[point.benchmark] = (left[point.benchmark] or 0) + 1
end
validation.run(trials, given.size, function(trial)
  local name = trial.point.benchmark
  trial.point.simulated, left[name] = trial.simulated, left[name] - 1
  if left[name] == 0 then
    io.stderr:write(name, " is done\n")
  end
end)

local folder = options.out .. "/validation"
print(summary.table(points))
files.make_folder(folder)
files.write(folder .. "/points.csv", summary.csv(points))
print("\nEvery point:\n  " .. folder .. "/points.csv")
print("Figures:\n  " .. table.concat(summary.plot(points, folder), "\n  "))
