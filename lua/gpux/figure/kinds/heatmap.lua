-- A cell for each x and y, coloured by z on one scale for all panels.
local axis = require "gpux.figure.axis"
local check = require "gpux.base.check"
local columns = require "gpux.columns"
local draw = require "gpux.figure.draw"
local grid = require "gpux.figure.grid"
local rows = require "gpux.figure.rows"
local style = require "gpux.figure.style"
local tables = require "gpux.base.tables"
local text = require "gpux.figure.text"

---@class gpux.Cell
---@field x integer
---@field y integer
---@field value number?

---@param spec gpux.PlotSpec
---@return string
local function coloured_column(spec)
  if spec.z and spec.value then
    check.fail "plot: z and value are the same field; give one"
  end
  return check.type("plot: z", spec.z or spec.value, "string") --[[@as string]]
end

---The largest size and the most digits at which every value fits its cell.
---@param values number[]
---@param width number
---@param height number
---@return number? size
---@return integer? digits
local function lettering(values, width, height)
  for _, choice in ipairs { { text.SIZE, 3 }, { text.SMALL, 3 }, { text.SMALL, 2 } } do
    local size, digits = choice[1], choice[2]
    local texts = height >= size + 1.5
      and tables.map(values, function(value)
        return text.padded(value, digits)
      end)
    if texts and text.widest(texts, size) + 2.5 <= width then
      return size, digits
    end
  end
  return nil, nil
end

---@param frame gpux.Frame
---@param cells gpux.Cell[]
---@param z gpux.Axis
---@param values number[] of all panels, so that all are lettered alike
---@return string[]
---@return string[]
local function draw_cells(frame, cells, z, values)
  local width, height = frame.width / #frame.x.ticks, frame.height / #frame.y.ticks
  local size, digits = lettering(values, width, height)
  local notes, has_any = {}, false
  for _, cell in ipairs(cells) do
    local x, y = axis.locate(frame, cell.x, cell.y)
    has_any = has_any or cell.value ~= nil
    if cell.value and digits then
      local step = math.min(math.max(axis.share(z, cell.value), 0), 1) * (#style.RAMP - 1)
      local ink = style.ink_on(style.RAMP[math.floor(step + 0.5) + 1])
      notes[#notes + 1] = draw.text(text.padded(cell.value, digits), x, y, { size = size, colour = ink })
    elseif not cell.value and math.min(width, height) >= 4 then
      notes[#notes + 1] = draw.mark(x, y, draw.MISSING)
    end
  end
  -- Large cells get a white line between them. Small ones overlap a little, or viewers would show seams.
  local grow = math.min(width, height) >= 6 and -0.25 or 0.15
  local plot = "%s using 1:(%s ? $2 : NaN):(%.4f):(%.4f):3 with boxxyerror fillcolor palette fillstyle solid noborder"
  local has_value = z.is_log and "$3 > 0" or "$3 == $3"
  return { has_any and plot:format(frame.data, has_value, 0.5 + grow / width, 0.5 + grow / height) or nil }, notes
end

---Numbers rise, and names read from the top down.
---@param list gpux.Row[]
---@param name string
---@return gpux.Tick[]
---@return table<gpux.Row, integer>
local function y_ticks_of(list, name)
  local ticks, tick_of = grid.ticks(list, name, "in order")
  if type(columns.resolved(list[1], name)) == "number" then
    return ticks, tick_of
  end
  for _, row in ipairs(list) do
    tick_of[row] = #ticks + 1 - tick_of[row]
  end
  return tables.map(ticks, function(_, i)
    return { at = i, label = ticks[#ticks + 1 - i].label }
  end), tick_of
end

---@param study gpux.Study
---@param spec gpux.PlotSpec
---@return gpux.Chart
local function arrange(study, spec)
  local x, y, name = tostring(spec.x), tostring(spec.y), columns.check(study, coloured_column(spec))
  local by = columns.check_list(study, spec.panels)
  local list, values, missing = rows.one_a_mark(study, { x, y }, by), {}, {}
  local x_ticks, x_of = grid.ticks(list, x, "in order")
  local y_ticks, y_of = y_ticks_of(list, y)
  for _, row in ipairs(list) do
    local value = rows.number(row, name)
    values[#values + 1], missing[#missing + 1] = value, not axis.can_show(value, spec.logz) and row or nil
  end
  axis.warn_if_all_outside(spec, "z", values)
  local z = axis.numeric(values, axis.scale(spec, "z", { margin = 0 }))

  local place_of = rows.labels(list, { x, y })
  local function panel_of(panel)
    local data = { rows.data_heading(panel.title, { "column", "row", name }) }
    local cells = tables.map(panel.rows, function(row, i)
      local value = rows.number(row, name)
      data[i + 1] = rows.data_line({ x_of[row], y_of[row], value }, 3, place_of(row))
      return { x = x_of[row], y = y_of[row], value = axis.can_show(value, z.is_log) and value or nil }
    end)
    return {
      title = panel.title,
      x = axis.categorical(x_ticks, 0.5),
      y = axis.categorical(y_ticks, 0.5),
      data = data,
      draw = function(frame)
        return draw_cells(frame, cells, z, values)
      end,
    }
  end
  return {
    panels = tables.map(rows.panels(list, by), panel_of),
    key = rows.explain_missing(missing),
    xlabel = x,
    ylabel = y,
    zlabel = name,
    z = z,
    panel_width = 20 + math.min(19 * #x_ticks, 200),
    panel_height = function(width)
      return math.max(math.min(24 * #y_ticks, 0.7 * width, 130), math.min(9 * #y_ticks, 220), 72)
    end,
  }
end

---@type gpux.Kind
return {
  fields = { "x", "y", "z", "value", "zlabel", "logz", "zrange" },
  required = { "x", "y" },
  subject = function(spec)
    return ("%s by %s and %s"):format(coloured_column(spec), spec.x, spec.y)
  end,
  arrange = arrange,
}
