-- Each row's rate of work against its work per DRAM byte, under the roofs of its arch.
local axis = require "gpux.figure.axis"
local check = require "gpux.base.check"
local cloud = require "gpux.figure.cloud"
local columns = require "gpux.columns"
local draw = require "gpux.figure.draw"
local draw_roofs = require "gpux.figure.roofs"
local rows = require "gpux.figure.rows"
local style = require "gpux.figure.style"
local tables = require "gpux.base.tables"

local GIGA, MOST_LABELS = 1e9, 30

---What counts as work.
---@class gpux.Effort
---@field column string
---@field xlabel string
---@field ylabel string
---@field unit string
---@field peak fun(row: gpux.Row): number, string a second, and the name of that roof

---@param row gpux.Row
---@param name string
---@return number
local function number(row, name)
  return rows.number(row, name) or 0
end

---@type gpux.Effort
local INSTRUCTIONS = {
  column = "thread_instructions",
  xlabel = "thread instructions per DRAM byte",
  ylabel = "G thread instructions/s",
  unit = "G/s",
  peak = function(row)
    return 1.0 * number(row, "totals.issue_slots") * number(row, "sm.warp_size") * number(row, "clock"), "issue"
  end,
}

---@param row gpux.Row
---@return number
---@return string
local function floating_point_peak(row)
  if number(row, "units.tensor.instructions") > 0 then
    return number(row, "totals.tensor_flops"), "Tensor"
  end
  local unit = number(row, "units.fp64.instructions") > number(row, "units.fp32.instructions") and "fp64" or "fp32"
  return number(row, ("totals.%s_flops"):format(unit)), unit:upper()
end

---FLOPs if every row has them. The two kinds of work cannot share axes.
---@param study gpux.Study
---@param timed gpux.Row[]
---@param spec gpux.PlotSpec
---@return gpux.Effort
local function work_of(study, timed, spec)
  local column = spec.flops and columns.check(study, spec.flops) or "flops"
  local lacking = tables.keep(timed, function(row)
    return spec.flops == false or number(row, column) <= 0
  end)
  local names = tables.map(columns.group(lacking, { "workload" }), function(members)
    return members[1].workload
  end)
  if #lacking > 0 and (spec.flops or #lacking < #timed) then
    local outcome = spec.flops and "leaves that out" or 'counts instructions; flops = "flops" draws the others alone'
    check.warn(("plot: no %s from %s, so the roofline %s"):format(column, table.concat(names, ", "), outcome))
  end
  local work = #lacking > 0 and not spec.flops and INSTRUCTIONS
    or {
      column = column,
      xlabel = "FLOPs per DRAM byte",
      ylabel = "GFLOP/s",
      unit = "GFLOP/s",
      peak = floating_point_peak,
    }
  local peak = spec.peak and columns.check(study, spec.peak)
  return tables.merge(work, {
    peak = peak and function(row)
      return number(row, peak), "peak"
    end or nil,
  })
end

---Infinite intensity for a row that never reached DRAM. The time is the kernels' own, as for DRAM's utilization.
---@param row gpux.Row
---@param work gpux.Effort
---@return number? intensity
---@return number? rate
local function locate(row, work)
  local done, cycles = number(row, work.column), number(row, "cycles")
  if done <= 0 or cycles <= 0 then
    return nil, nil
  end
  local bytes = number(row, "dram.read_bytes") + number(row, "dram.write_bytes")
  return done / bytes, done / (cycles / number(row, "clock")) / GIGA
end

---@param dots gpux.Dot[]
---@param work gpux.Effort
---@return gpux.Roof[]
local function roofs_of(dots, work)
  local roofs, by_name = {}, {}
  for _, dot in ipairs(dots) do
    local peak, name = work.peak(dot.row)
    local roof =
      { peak = peak / GIGA, bandwidth = number(dot.row, "dram.bandwidth") / GIGA, name = name, series = dot.series }
    local id = ("%s %a %a"):format(name, roof.peak, roof.bandwidth)
    if by_name[id] then
      by_name[id].series = by_name[id].series == dot.series and dot.series
    elseif peak > 0 then
      by_name[id], roofs[#roofs + 1] = roof, roof
    end
  end
  return roofs
end

---Both axes, for all panels alike: they hold every mark and every ridge, with some roof on either side.
---@param dots gpux.Dot[]
---@param work gpux.Effort
---@param spec gpux.PlotSpec
---@return gpux.Axis
---@return gpux.Axis
local function axes_of(dots, work, spec)
  local xs, ys = tables.map(dots, "x"), tables.map(dots, "y")
  local has_infinite = tables.find(xs, math.huge)
  for _, roof in ipairs(roofs_of(dots, work)) do
    local ridge = roof.peak / roof.bandwidth
    xs, ys = tables.join(xs, { ridge / 8, ridge * 8 }), tables.join(ys, { roof.peak / 8, roof.peak * 1.4 })
  end
  local x = axis.numeric(xs, axis.scale(spec, "x", { is_log = true, margin = 0.08 }))
  if has_infinite then
    local span = x.is_log and x.most / x.least or x.most - x.least
    x.finite = x.most
    x.infinity = x.is_log and x.finite * span ^ 0.07 or x.finite + span * 0.07
    x.most = x.is_log and x.finite * span ^ 0.14 or x.finite + span * 0.14
  end
  return x, axis.numeric(ys, axis.scale(spec, "y", { is_log = true, margin = 0.1 }))
end

---Colour tells the roofs apart, or else the workloads if each has several marks.
---@param timed gpux.Row[]
---@param open string[] the columns in which a panel's rows differ
---@return string[]
local function default_series(timed, open)
  local limits = columns.varying(timed, { "dram.bandwidth", "totals.fp32_flops", "totals.issue_slots", "clock" })
  for _, name in ipairs(#limits > 0 and open or {}) do
    if #columns.group(timed, { name }) == #columns.group(timed, tables.join({ name }, limits)) then
      return { name }
    end
  end
  return { #open > 1 and open[1] or nil }
end

---Labels say what the series and panels do not, while the marks are few.
---@param timed gpux.Row[]
---@param study gpux.Study
---@param spec gpux.PlotSpec
---@return gpux.PlotSpec
local function with_defaults(timed, study, spec)
  local panels = columns.check_list(study, spec.panels)
  local open = tables.without(columns.varying(timed, study:identity()), panels)
  local series = spec.series and columns.check_list(study, spec.series) or default_series(timed, open)
  local label = tables.without(open, series)
  if #label == 0 and not tables.find(tables.join(series, panels), "workload") then
    label = { "workload" }
  end
  local is_crowded = #timed > MOST_LABELS * #columns.group(timed, panels)
  return tables.merge({ series = series, label = not is_crowded and label }, spec)
end

---@param study gpux.Study
---@param given gpux.PlotSpec
---@return gpux.Chart
local function arrange(study, given)
  local timed = tables.keep(study.rows, function(row)
    return row.result and row.result.cycles
  end)
  local spec, work = with_defaults(timed, study, given), work_of(study, timed, given)
  local from = cloud.of(study, spec, function(row)
    return locate(row, work)
  end)
  local x, y = axes_of(tables.join(table.unpack(tables.map(from.panels, "dots"))), work, spec)
  local panels = tables.map(from.panels, function(panel)
    panel.x, panel.y = x, y
    return cloud.panel(from, panel, { work.xlabel, work.ylabel }, function(frame, labels)
      table.insert(labels.commands, "set samples 400")
      if x.finite then
        local edge = axis.locate(frame, x.finite, y.most)
        local rule = draw.rule(edge, frame.bottom, edge, frame.bottom + frame.height, style.line(style.GREY, 0.5, 3))
        table.insert(labels.commands, rule)
      end
      return draw_roofs(frame, roofs_of(panel.dots, work), work.unit, labels)
    end)
  end)
  return {
    panels = panels,
    key = from.key,
    xlabel = work.xlabel,
    ylabel = work.ylabel,
    panel_width = 160,
    panel_height = cloud.panel_height,
  }
end

---@type gpux.Kind
return {
  fields = tables.join({ "flops", "peak" }, cloud.FIELDS),
  required = {},
  subject = function()
    return "roofline"
  end,
  arrange = arrange,
}
