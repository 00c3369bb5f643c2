-- A stack for each row, of its warp states or other columns. Series make a cluster of stacks at each x.
local axis = require "gpux.figure.axis"
local check = require "gpux.base.check"
local columns = require "gpux.columns"
local dotted = require "gpux.columns.dotted"
local draw = require "gpux.figure.draw"
local grid = require "gpux.figure.grid"
local limits = require "gpux.figure.limits"
local rows = require "gpux.figure.rows"
local style = require "gpux.figure.style"
local tables = require "gpux.base.tables"

local STATES = "states"

-- What the y axis says for each `per`: of warp states, and of other columns.
local UNITS = {
  total = { "share of warp cycles", "share of %s" },
  instruction = { "warp cycles per instruction", "%s per warp instruction" },
  run = { "warp cycles", "%s" },
}

---The columns that a name stands for: itself, or those of its group in any row.
---@param study gpux.Study
---@param name string
---@return string[]
local function expand(study, name)
  local found = {}
  for _, row in ipairs(study.rows) do
    local value = columns.value(row, name)
    for _, leaf in ipairs(type(value) == "table" and dotted.names({ value }, name .. ".") or {}) do
      found[leaf] = true
    end
  end
  local known = tables.keep(style.STATES, function(state)
    return found[state]
  end)
  local names = tables.join(known, tables.without(tables.sorted_keys(found), known))
  return (#names > 0 or name == STATES) and names or { columns.check(study, name) }
end

---@param spec gpux.PlotSpec
---@return string[]
local function given_names(spec)
  local names = tables.listed(spec.y or STATES)
  if #names == 0 then
    check.wrong("plot: y", spec.y, "a group of columns, or a list of at least one")
  end
  return tables.map(names, function(name)
    return check.type("plot: y", name, "string")
  end)
end

---The columns that are not zero everywhere, from the bottom up.
---@param study gpux.Study
---@param given string[]
---@return { name: string, label: string, fill: gpux.Fill }[]
---@return boolean are_states
local function layers_of(study, given)
  local names = tables.join(table.unpack(tables.map(given, function(name)
    return expand(study, name)
  end)))
  limits.check("layers in a stack", #names)
  local are_states = #tables.keep(names, function(name)
    return name:find "^states%."
  end) == #names
  local order = are_states and tables.join(style.STATES, tables.without(names, style.STATES)) or names
  local group = are_states and STATES or #given == 1 and given[1] ~= names[1] and given[1]
  local layers = tables.map(names, function(name)
    local fill = style.fill(tables.find(order, name) or 1, not are_states and #names or nil)
    return { name = name, label = group and name:sub(#group + 2) or name, fill = fill }
  end)
  return tables.keep(layers, function(layer)
    return tables.any(study.rows, function(row)
      return (rows.number(row, layer.name) or 0) ~= 0
    end)
  end),
    are_states
end

---Nil for a row without a stack. A column that only this row lacks, such as an L3's, adds nothing.
---@param row gpux.Row
---@param layers { name: string }[]
---@param per string
---@return number[]?
local function stack_of(row, layers, per)
  local values, total, has_any = {}, 0.0, false
  for i, layer in ipairs(layers) do
    local value = rows.number(row, layer.name)
    if not value and columns.value(row, layer.name) ~= nil then
      return nil
    end
    values[i], has_any = value or 0, has_any or value ~= nil
    total = total + math.abs(values[i])
  end
  local whole = per == "total" and total or per == "run" and 1 or rows.number(row, "warp_instructions") or 0
  return has_any
      and whole > 0
      and tables.map(values, function(value)
        return per == "run" and value or value / whole
      end)
    or nil
end

---Stacks are 1 apart, with a little more between clusters.
---@param from gpux.Grid
---@return gpux.Axis
local function x_axis(from)
  if #from.by == 0 then
    return axis.categorical(from.ticks, 0.6)
  end
  local count, ticks, groups = #from.series, {}, {}
  for t, tick in ipairs(from.ticks) do
    local start = (t - 1) * (count + 0.75)
    groups[t] = { at = start + (count + 1) / 2, label = tick.label }
    for s, row in ipairs(from.series) do
      ticks[#ticks + 1] = { at = start + s, label = table.concat(columns.texts(row, from.by), ", ") }
    end
  end
  return tables.merge(axis.categorical(ticks, 0.8), { most = ticks[#ticks].at + 0.8, groups = groups })
end

---Each layer starts where those of its sign before it end.
---@param frame gpux.Frame
---@param layers { fill: gpux.Fill }[]
---@return string[]
local function boxes(frame, layers)
  local half, plots = frame.x.groups and 0.44 or 0.36, {}
  for i, layer in ipairs(layers) do
    local using = ("1:(abs($N) > 0 ? 0 : NaN):($1-%g):($1+%g):(base(N)):(base(N)+$N)"):format(half, half)
    using = using:gsub("%f[%w]N%f[%W]", tostring(i + 1))
    for _, fill_style in ipairs(style.fill_styles(layer.fill, frame.width / frame.x.most > 3)) do
      plots[#plots + 1] = ("%s using %s with boxxyerror %s"):format(frame.data, using, fill_style)
    end
  end
  return plots
end

---@class gpux.Stacking
---@field from gpux.Grid
---@field x gpux.Axis
---@field layers { name: string, label: string, fill: gpux.Fill }[]
---@field per string
---@field name_of fun(row: gpux.Row): string

---@param stacking gpux.Stacking
---@param cells gpux.GridPanel
---@param spec gpux.PlotSpec
---@return gpux.Panel
local function panel_of(stacking, cells, spec)
  local from, layers, ends, gaps = stacking.from, stacking.layers, {}, {}
  local data = {
    rows.data_heading(cells.title, tables.join({ "place" }, tables.map(layers, "name"))),
  }
  for i, tick in ipairs(stacking.x.ticks) do
    local row = cells.cells[(i - 1) // #from.series + 1][(i - 1) % #from.series + 1]
    local stack, up, down = row and stack_of(row, layers, stacking.per), 0.0, 0.0
    for _, value in ipairs(stack or {}) do
      up, down = up + math.max(value, 0), down + math.min(value, 0)
    end
    ends[#ends + 1], ends[#ends + 2] = stack and up, stack and down
    gaps[#gaps + 1] = row and not stack and tick.at or nil
    local name = row and stacking.name_of(row)
    data[i + 1] = rows.data_line(tables.join({ tick.at }, stack or {}), #layers + 1, name)
  end
  local is_share = stacking.per == "total"
  local y = axis.numeric(
    ends,
    axis.scale(spec, "y", { include = { 0, is_share and 1 or nil }, margin = is_share and 0 or nil })
  )
  if is_share then
    -- Shares may add up to a rounding error over 1.
    y.is_percent, y.ticks, y.most = true, nil, spec.yrange and y.most or 1
  end
  local function draw_panel(frame)
    local notes = tables.map(gaps, function(at)
      return draw.mark(axis.locate(frame, at, y.least), frame.bottom + 3.5, draw.MISSING)
    end)
    notes[#notes + 1] = "base(n) = sum [i=2:n-1] (column(i)*column(n) > 0 ? column(i) : 0)"
    return #ends > 0 and boxes(frame, layers) or {}, tables.join(notes, grid.reference_line(frame, {}))
  end
  return { title = cells.title, x = stacking.x, y = y, data = data, draw = draw_panel }
end

---@param study gpux.Study
---@param spec gpux.PlotSpec
---@return gpux.Chart
local function arrange(study, spec)
  local given, from = given_names(spec), grid.of(study, spec, "as names")
  local layers, are_states = layers_of(study, given)
  local is_all_states = #given == 1 and given[1] == STATES
  local per = spec.per or is_all_states and "total" or "run"
  local unit = UNITS[per] or check.wrong("plot: per", per, '"total", "instruction" or "run"')
  local stacking = { from = from, x = x_axis(from), layers = layers, per = per }
  stacking.name_of = rows.labels(from.rows, tables.join({ spec.x }, from.by))
  local missing = tables.keep(from.rows, function(row)
    return not stack_of(row, layers, per)
  end)
  local tops = {}
  for _, row in ipairs(spec.yrange and from.rows or {}) do
    for i, value in ipairs(stack_of(row, layers, per) or {}) do
      tops[#tops + 1] = (i > 1 and tops[#tops] or 0) + math.max(value, 0)
    end
  end
  -- A range that ends below the tops still shows the lowest layers.
  axis.warn_if_all_outside({ yrange = { (spec.yrange or {})[1] } }, "y", tops)
  local subject = #given == 1 and given[1] or are_states and "these states' cycles" or "total"
  return {
    panels = tables.map(from.panels, function(cells)
      return panel_of(stacking, cells, spec)
    end),
    key = tables.join(layers, rows.explain_missing(missing)),
    xlabel = #from.by > 0 and ("%s, for each %s"):format(table.concat(from.by, ", "), spec.x) or spec.x,
    ylabel = (is_all_states or are_states and per ~= "total") and unit[1] or unit[2]:format(subject),
    panel_width = 30 + 9 * stacking.x.most,
  }
end

---@type gpux.Kind
return {
  fields = { "x", "y", "series", "per", "yrange" },
  required = { "x" },
  subject = function(spec)
    local names = given_names(spec)
    return ("%s by %s"):format(names[1] .. (#names > 1 and " and others" or ""), spec.x)
  end,
  arrange = arrange,
}
