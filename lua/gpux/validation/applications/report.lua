-- The application kernels' errors, as tables.
local cases = require "gpux.validation.applications.cases"
local csv = require "gpux.columns.csv"
local errors = require "gpux.validation.applications.errors"
local format = require "gpux.base.format"
local tables = require "gpux.base.tables"

local report = {}

---@class gpux.ErrorMeasure
---@field name string
---@field items (gpux.Case|gpux.CaseCurve)[]
---@field error_of fun(item: any): number

---@param share number
---@return string
local function signed(share)
  return ("%+.1f%%"):format(100 * share)
end

---@param item gpux.Case|gpux.CaseCurve
---@return string
local function set_of(item)
  return item.is_held_back and "held back" or "fitted"
end

---@param header string[]
---@param rows string[][]
---@param last integer the last column of numbers, which start at the third
---@return string
local function layout(header, rows, last)
  local right = tables.map(header, function(_, i)
    return i >= 3 and i <= last
  end)
  return #rows > 0 and table.concat(format.columns(tables.join({ header }, rows), right), "\n") .. "\n\n" or ""
end

---@param measures gpux.ErrorMeasure[]
---@return string
local function summary(measures)
  local rows = {}
  for _, measure in ipairs(measures) do
    local function size(item)
      return math.abs(measure.error_of(item))
    end
    for _, set in ipairs { "fitted", "held back", "all" } do
      local items = tables.keep(tables.sorted(measure.items, size), function(item)
        return set == "all" or set == set_of(item)
      end)
      local worst = items[#items]
      if worst then
        local mean, most = format.percent(tables.sum(items, size) / #items), format.percent(size(worst))
        rows[#rows + 1] = { measure.name, set, tostring(#items), mean, most, worst.name }
      end
    end
  end
  return layout({ "error of", "kernels", "count", "mean", "worst", "" }, rows, 5)
end

---@param curve gpux.CaseCurve
---@param cycles_of string|fun(case: gpux.Case): number
---@return string # the speed-up at each point, over the first
local function shape(curve, cycles_of)
  local cycles = tables.map(curve.points, cycles_of)
  local speedups = tables.map(cycles, function(each)
    return ("%.2f"):format(cycles[1] / each)
  end)
  return table.concat(speedups, " ")
end

---@param curve gpux.CaseCurve
---@return string[]
local function curve_row(curve)
  local simulated = shape(curve, function(case)
    return case.launch.cycles
  end)
  return { curve.name, set_of(curve), format.percent(errors.speedup(curve)), shape(curve, "cycles"), simulated }
end

---@param ran gpux.Case[]
---@return string
function report.timing(ran)
  local kernels, curves = tables.without(ran, tables.keep(ran, "curve")), cases.curves(ran)
  local rows = tables.map(kernels, function(case)
    local cycles = tables.map({ case.cycles, case.launch.cycles }, format.number)
    local off_by = tables.map({ errors.cycles(case), errors.instructions(case) }, signed)
    return tables.join({ case.name, set_of(case) }, cycles, off_by)
  end)
  local wrong = tables.map(tables.keep(curves, errors.goes_wrong_way), function(curve)
    return ("%s (%s)"):format(curve.name, set_of(curve))
  end)
  local verdict = ("Curves that go the wrong way: %s\n"):format(wrong[1] and table.concat(wrong, ", ") or "none")
  return layout({ "kernel", "", "measured cycles", "simulated", "error", "of instructions" }, rows, 6)
    .. layout({ "curve", "", "error", "measured speed-ups", "simulated" }, tables.map(curves, curve_row), 3)
    .. summary {
      { name = "cycles", items = kernels, error_of = errors.cycles },
      { name = "instructions", items = kernels, error_of = errors.instructions },
      { name = "speed-ups", items = curves, error_of = errors.speedup },
    }
    .. (#curves > 0 and verdict or "")
end

---@param ran gpux.Case[]
---@param arch gpux.Arch
---@return string
function report.power(ran, arch)
  local function power(case)
    return errors.power(arch, case)
  end
  local function prices(case)
    return errors.prices(arch, case)
  end
  local rows = tables.map(ran, function(case)
    local measured, estimated = ("%.0f"):format(case.watts), ("%.0f"):format(case.watts * (1 + power(case)))
    return { case.name, set_of(case), measured, estimated, signed(power(case)), signed(prices(case)) }
  end)
  return layout({ "kernel", "", "measured W", "estimated", "error", "in the card's time" }, rows, 6)
    .. summary {
      { name = "power", items = ran, error_of = power },
      { name = "power in the card's time", items = ran, error_of = prices },
    }
end

---Every case's cycles, as CSV.
---@param ran gpux.Case[]
---@return string
function report.csv(ran)
  local lines = tables.map(ran, function(case)
    local off_by = ("%.4f"):format(errors.cycles(case))
    local cells = { case.name, case.is_held_back, case.cycles, case.launch.cycles, off_by }
    return csv.line(tables.map(cells, tostring)) .. "\n"
  end)
  return "case,held_back,measured,simulated,error\n" .. table.concat(lines)
end

return report
