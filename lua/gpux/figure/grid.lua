-- Rows as a table for each panel, with a line for each x and a column for each series: what lines and bars draw.
local axis = require "gpux.figure.axis"
local check = require "gpux.base.check"
local columns = require "gpux.columns"
local draw = require "gpux.figure.draw"
local limits = require "gpux.figure.limits"
local rows = require "gpux.figure.rows"
local style = require "gpux.figure.style"
local tables = require "gpux.base.tables"
local text = require "gpux.figure.text"

local grid = {}

local MOST_NAMED_TICKS = 12

---@class gpux.GridPanel
---@field title string
---@field cells table<integer, table<integer, gpux.Row>> by tick, then series

---@class gpux.Grid
---@field rows gpux.Row[]
---@field ticks gpux.Tick[]
---@field is_numeric boolean
---@field by string[] the series' columns
---@field series gpux.Row[] one of each
---@field labels string[] of the series
---@field panels gpux.GridPanel[]

---A tick for each value of a column. Numbers can be sorted; others stay in the order of the rows.
---@param list gpux.Row[]
---@param name string
---@param numbers "as names"|"in order"|"to scale"
---@return gpux.Tick[]
---@return table<gpux.Row, integer> tick_of
---@return boolean is_to_scale
function grid.ticks(list, name, numbers)
  local groups, is_numeric, tick_of = columns.group(list, { name }), numbers ~= "as names", {}
  local order = tables.map(groups, function(group)
    local value = columns.resolved(group[1], name)
    is_numeric = is_numeric and type(value) == "number"
    return { rows = group, value = value }
  end)
  order = is_numeric and tables.sorted(order, "value") or order
  local is_to_scale = is_numeric and numbers == "to scale"
  local ticks = tables.map(order, function(place, i)
    for _, row in ipairs(place.rows) do
      tick_of[row] = i
    end
    return { label = rows.text(place.rows[1], name), at = is_to_scale and place.value or i }
  end)
  return ticks, tick_of, is_to_scale
end

---An axis for the values of a setting, which are its ticks if they are few or have units.
---@param ticks gpux.Tick[]
---@param spec gpux.PlotSpec
---@param name string "x" or "y"
---@return gpux.Axis
function grid.axis(ticks, spec, name)
  local least, most = ticks[1].at, ticks[#ticks].at
  -- Values that double, as most settings do, are evenly spaced on a logarithmic scale.
  local doubles = least > 0
    and most / least >= math.max(4, 1.5 * #ticks)
    and ((spec[name .. "range"] or {})[1] or 1) > 0
  local values = tables.map(ticks, "at")
  local along = axis.numeric(values, axis.scale(spec, name, { is_log = doubles, margin = 0.05 }))
  along.ticks = (#ticks <= MOST_NAMED_TICKS or not tonumber(ticks[#ticks].label)) and ticks or nil
  return along
end

---@param study gpux.Study
---@param spec gpux.PlotSpec
---@param numbers "as names"|"to scale"
---@return gpux.Grid
function grid.of(study, spec, numbers)
  local x = spec.x --[[@as string]]
  local by, apart = columns.check_list(study, spec.series), columns.check_list(study, spec.panels)
  local list = rows.one_a_mark(study, { x }, tables.join(by, apart))
  local ticks, tick_of, is_numeric = grid.ticks(list, x, numbers)
  local series_of, series, labels = rows.series(list, by)
  local panels = rows.panels(list, apart)
  limits.check("places for a value", #panels * #series * #ticks)
  if not is_numeric and (spec.logx or spec.xrange) then
    check.fail("plot: logx and xrange need numbers along x, and '%s' has names", x)
  end
  local function panel_of(panel)
    local cells = tables.map(ticks, function()
      return {}
    end)
    for _, row in ipairs(panel.rows) do
      cells[tick_of[row]][series_of[row]] = row
    end
    return { title = panel.title, cells = cells }
  end
  return {
    rows = list,
    ticks = ticks,
    is_numeric = is_numeric,
    by = by,
    series = series,
    labels = labels,
    panels = tables.map(panels, panel_of),
  }
end

---A panel of one column's values, lacking only its x axis and its drawing.
---@param from gpux.Grid
---@param panel gpux.GridPanel
---@param spec gpux.PlotSpec
---@return gpux.Panel
---@return table<integer, table<integer, number>> values by tick, then series
function grid.panel(from, panel, spec)
  local y = spec.y --[[@as string]]
  local all, values = {}, {}
  local headings = #from.by > 0 and from.labels or { y }
  local data = { rows.data_heading(panel.title, tables.join({ spec.x }, headings)) }
  for t, tick in ipairs(from.is_numeric and {} or from.ticks) do
    data[t + 1] = ("# %d is %s"):format(t, text.clean(tick.label))
  end
  for t, tick in ipairs(from.ticks) do
    local line = { tick.at }
    values[t] = {}
    for s = 1, #from.series do
      local value = panel.cells[t][s] and rows.number(panel.cells[t][s], y)
      values[t][s], line[s + 1] = value, value
      all[#all + 1] = axis.allows(spec.xrange, tick.at) and value or nil
    end
    data[#data + 1] = rows.data_line(line, #from.series + 1)
  end
  local scale = axis.scale(spec, "y", { include = { 0, y == "speedup" and 1 or nil } })
  return { title = panel.title, y = axis.numeric(all, scale), data = data, is_empty = #all == 0 }, values
end

---@param from gpux.Grid
---@param spec gpux.PlotSpec
function grid.check_ranges(from, spec)
  local xs, ys = tables.map(from.ticks, "at"), {}
  for _, row in ipairs(spec.yrange and from.rows or {}) do
    ys[#ys + 1] = rows.number(row, spec.y --[[@as string]])
  end
  axis.warn_if_all_outside(spec, "x", xs)
  axis.warn_if_all_outside(spec, "y", ys)
end

---A speedup is read against 1, and values of both signs against 0.
---@param frame gpux.Frame
---@param spec gpux.PlotSpec
---@return string[]
function grid.reference_line(frame, spec)
  local level = spec.y == "speedup" and 1 or 0
  if not axis.holds(frame.y, level) or level == frame.y.least then
    return {}
  end
  local _, y = axis.locate(frame, frame.x.most, level)
  return { draw.rule(frame.left, y, frame.left + frame.width, y, style.line(style.INK, 0.5, level + 1)) }
end

---@param spec gpux.PlotSpec
---@return string
function grid.subject(spec)
  return ("%s by %s"):format(spec.y, spec.x)
end

return grid
