-- The application kernels' simulated figures, drawn over the measured ones.
local cases = require "gpux.validation.applications.cases"
local errors = require "gpux.validation.applications.errors"
local study = require "gpux.study"
local tables = require "gpux.base.tables"

local figures = {}

---@param name string a panel's or a mark's
---@param point table<string, any>
---@param metrics table<string, number>
---@return gpux.Row
local function row_of(name, point, metrics)
  return { arch = "h100", workload = name, point = point, status = "ok", result = { metrics = metrics } }
end

---@param rows gpux.Row[]
---@param spec gpux.PlotSpec
---@return string? path unless there is nothing to draw
local function plot(rows, spec)
  if #rows == 0 then
    return nil
  end
  local folder, name = assert(spec.file):match "^(.*)/(.*)$"
  local axes = tables.sorted_keys(rows[1].point)
  local drawn = study.new { name = name, folder = folder, rows = rows, axes = axes, derived = {}, reused = 0 }
  return drawn:plot(tables.merge(spec, { file = name }))
end

---@param kernels gpux.Case[]
---@param measure string the field of a case
---@param error_of fun(case: gpux.Case): number
---@param spec gpux.PlotSpec
---@return string? path
local function scatter(kernels, measure, error_of, spec)
  local fitted_first = tables.join(tables.where(kernels, "is_held_back", false), tables.keep(kernels, "is_held_back"))
  local rows = tables.map(fitted_first, function(case)
    local metrics = { measured = case[measure], simulated = case[measure] * (1 + error_of(case)) }
    return row_of(case.name, { kernels = case.is_held_back and "held back" or "fitted" }, metrics)
  end)
  local common = { kind = "scatter", x = "measured", y = "simulated", series = "kernels", diagonal = true, height = 3 }
  return plot(rows, tables.merge(common, spec))
end

---@param ran gpux.Case[]
---@param path string
---@return string? path
function figures.cycles(ran, path)
  local spec = { file = path, logx = true, logy = true, xlabel = "cycles on an H100", ylabel = "simulated cycles" }
  return scatter(tables.without(ran, tables.keep(ran, "curve")), "cycles", errors.cycles, spec)
end

---@param ran gpux.Case[]
---@param arch gpux.Arch
---@param path string
---@return string? path
function figures.power(ran, arch, path)
  return scatter(ran, "watts", function(case)
    return errors.power(arch, case)
  end, { file = path, xlabel = "watts on an H100", ylabel = "estimated watts" })
end

---@param ran gpux.Case[]
---@param path string
---@return string? path
function figures.warps(ran, path)
  local rows = {}
  for _, curve in ipairs(cases.curves(ran)) do
    local kernel, variant = curve.name:match "^(.*)%.warps(.*)$"
    for _, case in ipairs(kernel and curve.points or {}) do
      local title = kernel .. (variant ~= "" and ", small L1" or "") .. (curve.is_held_back and " (held back)" or "")
      rows[#rows + 1] = row_of(title, { source = "H100", warps = case.x }, { y = case.cycles / 1000 })
      rows[#rows + 1] = row_of(title, { source = "gpux", warps = case.x }, { y = case.launch.cycles / 1000 })
    end
  end
  return plot(rows, {
    file = path,
    x = "warps",
    y = "y",
    series = "source",
    panels = "workload",
    connect = true,
    logx = true,
    yrange = { 0 },
    xlabel = "resident warps per SM",
    ylabel = "thousands of cycles",
  })
end

return figures
