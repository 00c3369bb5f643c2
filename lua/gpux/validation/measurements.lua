-- Reads a folder of measurements into curves, and says which points are sampled and which held back.
local check = require "gpux.base.check"
local files = require "gpux.base.files"
local profiler = require "gpux.validation.profiler"
local sheet = require "gpux.validation.sheet"
local tables = require "gpux.base.tables"

local measurements = {}

---@class gpux.Core the part of a benchmark that is also reported alone
---@field name string
---@field has fun(point: gpux.Measurement): boolean

---@class gpux.Benchmark
---@field file string a pattern for its files' names
---@field figure string the measured column
---@field x string|string[] the column along a curve; of a list, the first that has a value
---@field needs string[] further columns that must have values
---@field curves string[] the columns that tell a GPU's curves apart
---@field plotted_curves string[]? the same in figures, if that takes more
---@field every integer the sample takes one row in so many. No multiple of 3, or it would miss the held-back ones
---@field accepts (fun(row: table): any)?
---@field core gpux.Core?
---@field plot table fields for `study:plot`
---@field plan fun(row: table): gpux.Plan the row's run at its real size
---@field simulate fun(row: table, arch: gpux.Arch, size: number): number its figure, from a shrunken run

---@class gpux.Curve
---@field number integer among its GPU's curves of the benchmark
---@field points gpux.Measurement[]

---@class gpux.Measurement
---@field benchmark string
---@field gpu string
---@field row table<string, any>
---@field x number
---@field measured number
---@field curve gpux.Curve
---@field position integer in its curve, from 1
---@field is_held_back boolean
---@field is_core boolean
---@field simulated number?

measurements.BENCHMARKS = {
  "latency",
  "stream",
  "cache",
  "l2_cache",
  "strides",
  "small_kernels",
  "dispatch",
  "incore",
  "ffma",
  "ffma_traces",
  "polybench",
}

local HELD_BACK_EVERY = 3

---@param name string
---@return gpux.Benchmark
function measurements.benchmark(name)
  return (require("gpux.validation.benchmarks." .. check.one_of("benchmark", name, measurements.BENCHMARKS)))
end

---@param row table
---@param columns string[]
---@return string
function measurements.label(row, columns)
  local values = tables.map(columns, function(column)
    return tostring(row[column])
  end)
  return table.concat(values, " ")
end

---@param row table
---@param column string
---@param value any
local function check_number(row, column, value)
  local what = ("%s: %s"):format(row.place, column)
  if math.abs(check.type(what, value, "number")) == math.huge then
    check.wrong(what, value, "a finite number")
  end
end

---@param name string the benchmark's
---@param row table
---@return gpux.Measurement
local function point_of(name, row)
  local benchmark, x = measurements.benchmark(name), nil
  for _, column in ipairs(tables.join({ "gpu" }, benchmark.curves, benchmark.needs)) do
    if row[column] == nil then
      check.fail("%s has no %s", row.place, column)
    end
  end
  for _, column in ipairs(tables.join(benchmark.curves, benchmark.needs, { "clock_mhz", "sms", "spread_pct" })) do
    if row[column] ~= nil and not sheet.has_words(column) then
      check_number(row, column, row[column])
    end
  end
  for _, column in ipairs(tables.listed(benchmark.x)) do
    x = x or row[column]
  end
  local measured = row[benchmark.figure]
  if type(measured) ~= "number" or measured <= 0 or measured == math.huge then
    check.wrong(("%s: %s"):format(row.place, benchmark.figure), measured, "a positive number")
  end
  check_number(row, tables.listed(benchmark.x)[1], x)
  if tables.find(benchmark.curves, "profiler") and not profiler.FIXED_CYCLES[row.profiler] then
    check.wrong(
      row.place .. ": profiler",
      row.profiler,
      table.concat(tables.sorted_keys(profiler.FIXED_CYCLES), " or ")
    )
  end
  return { benchmark = name, gpu = tostring(row.gpu), row = row, x = x, measured = measured }
end

---@param name string the benchmark's
---@param rows table[]
---@return gpux.Measurement[]
function measurements.of_rows(name, rows)
  local benchmark, points, curves, counts = measurements.benchmark(name), {}, {}, {}
  for _, row in ipairs(benchmark.accepts and tables.keep(rows, benchmark.accepts) or rows) do
    local point = point_of(name, row)
    local key = point.gpu .. " " .. measurements.label(row, benchmark.curves)
    if not curves[key] then
      counts[point.gpu] = (counts[point.gpu] or 0) + 1
      curves[key] = { number = counts[point.gpu], points = {} }
    end
    point.curve, point.position = curves[key], #curves[key].points + 1
    point.is_held_back = point.position % HELD_BACK_EVERY == 0
    point.curve.points[point.position], points[#points + 1] = point, point
  end
  for _, point in ipairs(points) do
    point.is_core = benchmark.core ~= nil and benchmark.core.has(point)
  end
  return points
end

---@param folder string
---@param names? string[] of benchmarks; all unless given
---@return gpux.Measurement[]
function measurements.read(folder, names)
  local points = {}
  for _, name in ipairs(names or measurements.BENCHMARKS) do
    local pattern, rows = measurements.benchmark(name).file, {}
    for _, file in ipairs(files.list(folder)) do
      rows = file:lower():find(pattern) and tables.join(rows, sheet.rows(folder .. "/" .. file)) or rows
    end
    for _, row in ipairs(rows) do
      row.folder = folder
    end
    points = tables.join(points, measurements.of_rows(name, rows))
  end
  if #points == 0 then
    check.fail("%s has no measurements of %s", folder, table.concat(names or measurements.BENCHMARKS, ", "))
  end
  return points
end

---Evenly spaced points of each curve. Each of a GPU's curves starts one row later than the one before.
---@param points gpux.Measurement[]
---@param every? integer instead of each benchmark's own spacing
---@return gpux.Measurement[]
function measurements.sample(points, every)
  return tables.keep(points, function(point)
    return (point.position - point.curve.number) % (every or measurements.benchmark(point.benchmark).every) == 0
  end)
end

return measurements
