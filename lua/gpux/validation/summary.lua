-- The error of simulated points: as figures, as a table and as curves.
local csv = require "gpux.columns.csv"
local files = require "gpux.base.files"
local format = require "gpux.base.format"
local measurements = require "gpux.validation.measurements"
local study = require "gpux.study"
local tables = require "gpux.base.tables"

local summary = {}

---@class gpux.Errors
---@field count integer
---@field mean number of |simulated - measured| / measured
---@field median number
---@field worst number
---@field correlation number? Pearson's, unless either side is constant

---@param points gpux.Measurement[]
---@param a string
---@param b string
---@return number
local function covariance(points, a, b)
  local mean_a, mean_b = tables.sum(points, a) / #points, tables.sum(points, b) / #points
  return tables.sum(points, function(point)
    return (point[a] - mean_a) * (point[b] - mean_b)
  end) / #points
end

---@param point gpux.Measurement
---@return number
local function error_of(point)
  return math.abs(point.simulated / point.measured - 1)
end

---@param points gpux.Measurement[] at least one
---@return gpux.Errors
function summary.errors(points)
  local sorted = tables.map(points, error_of)
  table.sort(sorted)
  local spread = math.sqrt(covariance(points, "measured", "measured") * covariance(points, "simulated", "simulated"))
  return {
    count = #points,
    mean = tables.sum(points, error_of) / #points,
    median = (sorted[(#sorted + 1) // 2] + sorted[#sorted // 2 + 1]) / 2,
    worst = sorted[#sorted],
    correlation = spread > 0 and covariance(points, "measured", "simulated") / spread or nil,
  }
end

---@param points gpux.Measurement[]
---@param flag string
---@return string # the mean error of the points that have the flag
local function mean_where(points, flag)
  local some = tables.keep(points, flag)
  return #some > 0 and format.percent(summary.errors(some).mean) or ""
end

---@param points gpux.Measurement[]
---@param fields string[]
---@return gpux.Measurement[][]
local function grouped(points, fields)
  return tables.group(points, function(point)
    return measurements.label(point, fields)
  end)
end

---A line for each benchmark and GPU.
---@param points gpux.Measurement[]
---@return string
function summary.table(points)
  local lines = { { "benchmark", "gpu", "rows", "mean", "median", "worst", "correlation", "held back", "part", "" } }
  for _, group in ipairs(grouped(points, { "benchmark", "gpu" })) do
    local errors, core = summary.errors(group), measurements.benchmark(group[1].benchmark).core
    lines[#lines + 1] = {
      group[1].benchmark,
      group[1].gpu,
      tostring(errors.count),
      format.percent(errors.mean),
      format.percent(errors.median),
      format.percent(errors.worst),
      errors.correlation and ("%.3f"):format(errors.correlation) or "",
      mean_where(group, "is_held_back"),
      mean_where(group, "is_core"),
      core and core.name or "",
    }
  end
  return table.concat(format.columns(lines, { false, false, true, true, true, true, true, true, true }), "\n")
end

---@param point gpux.Measurement
---@return string
local function curve_name(point)
  local benchmark = measurements.benchmark(point.benchmark)
  return measurements.label(point.row, benchmark.plotted_curves or benchmark.curves)
end

---Every point, as CSV.
---@param points gpux.Measurement[]
---@return string
function summary.csv(points)
  local lines = tables.map(points, function(point)
    local simulated, off_by = ("%.6g"):format(point.simulated), ("%.4f"):format(point.simulated / point.measured - 1)
    local cells = { point.benchmark, point.gpu, curve_name(point), point.x, point.measured, simulated, off_by }
    return csv.line(tables.map(tables.join(cells, { point.is_held_back, point.is_core }), tostring)) .. "\n"
  end)
  return "benchmark,gpu,curve,x,measured,simulated,error,held_back,in_part\n" .. table.concat(lines)
end

---A panel for each GPU, unless there is one, with many curves: then one for each value of their first column.
---@param points gpux.Measurement[] of one benchmark
---@return gpux.Row[] rows
---@return string axis what tells a panel's curves apart
local function plotted_rows(points)
  local rows, seen = {}, {}
  local benchmark = measurements.benchmark(points[1].benchmark)
  local first = #grouped(points, { "gpu" }) == 1 and benchmark.curves[1]
  local axis = table.concat(benchmark.plotted_curves or benchmark.curves, "/", first and 2 or 1)
  axis = axis == "" and "curve" or axis
  for _, point in ipairs(points) do
    local panel, curve = point.gpu, curve_name(point)
    if first then
      panel, curve = panel .. " " .. point.row[first], curve:gsub("^%S+ ?", "")
    end
    local key = table.concat({ panel, curve, point.x }, ",")
    for _, source in ipairs(seen[key] and {} or { "measured", "simulated" }) do
      local settings = { [axis] = curve, source = source, x = point.x }
      local result = { metrics = { y = point[source] } }
      rows[#rows + 1] = { arch = panel, workload = point.benchmark, point = settings, status = "ok", result = result }
    end
    seen[key] = true
  end
  return rows, axis
end

---Draws each benchmark's simulated curves over the measured ones.
---@param points gpux.Measurement[]
---@param folder string
---@return string[] paths
function summary.plot(points, folder)
  files.make_folder(folder)
  return tables.map(grouped(points, { "benchmark" }), function(group)
    local name, rows, axis = group[1].benchmark, plotted_rows(group)
    local axes = { axis, "source", "x" }
    local curves = study.new { name = name, folder = folder, rows = rows, axes = axes, derived = {}, reused = 0 }
    local series = rows[1].point[axis] == "" and "source" or { axis, "source" }
    local spec =
      { file = name .. ".svg", title = name, x = "x", y = "y", series = series, panels = "arch", connect = true }
    return curves:plot(tables.merge(spec, measurements.benchmark(name).plot))
  end)
end

return summary
