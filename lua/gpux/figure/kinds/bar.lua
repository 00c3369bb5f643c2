-- A group of bars for each x, with a bar for each series.
local axis = require "gpux.figure.axis"
local draw = require "gpux.figure.draw"
local grid = require "gpux.figure.grid"
local rows = require "gpux.figure.rows"
local style = require "gpux.figure.style"
local tables = require "gpux.base.tables"
local text = require "gpux.figure.text"

---A bar that the range cuts off says how long it is.
---@param frame gpux.Frame
---@param x number on the page
---@param value number
---@param fill gpux.Fill
---@return string
local function cut_off(frame, x, value, fill)
  local how = { angle = 90, align = "right", size = text.SMALL, colour = style.ink_on(fill.colour) }
  return draw.text(text.number(value, 3), x, frame.bottom + frame.height - 1.5, how)
end

---@param from gpux.Grid
---@param cells gpux.GridPanel
---@param spec gpux.PlotSpec
---@return gpux.Panel
local function panel_of(from, cells, spec)
  local panel, values = grid.panel(from, cells, spec)
  local count = #from.series
  local width = (count == 1 and 0.6 or 0.8) / count
  panel.x = axis.categorical(from.ticks, math.max(0.6, 2 - #from.ticks * count / 2))
  function panel.draw(frame)
    local points = width * frame.width / (frame.x.most - frame.x.least)
    local plots, notes = {}, grid.reference_line(frame, spec)
    for s = 1, count do
      local shift, fill = (s - (count + 1) / 2) * width, style.fill(s, count)
      for _, fill_style in ipairs(panel.is_empty and {} or style.fill_styles(fill, points > 2)) do
        plots[#plots + 1] = ("%s using ($1%+g):%d:(%g) with boxes %s"):format(
          frame.data,
          shift,
          s + 1,
          width,
          fill_style
        )
      end
      for t = 1, #from.ticks do
        local x, value = axis.locate(frame, t + shift, frame.y.least), values[t][s]
        if cells.cells[t][s] and not value then
          notes[#notes + 1] = draw.mark(x, frame.bottom + 3.5, draw.MISSING)
        elseif value and value > frame.y.most and points >= text.SMALL - 1 then
          notes[#notes + 1] = cut_off(frame, x, value, fill)
        end
      end
    end
    return plots, notes
  end
  return panel
end

---@param study gpux.Study
---@param spec gpux.PlotSpec
---@return gpux.Chart
local function arrange(study, spec)
  local y = spec.y --[[@as string]]
  local from = grid.of(study, spec, "as names")
  grid.check_ranges(from, spec)
  local key = tables.map(from.labels, function(label, s)
    return { label = label, fill = style.fill(s, #from.series) }
  end)
  local missing = tables.keep(from.rows, function(row)
    return not rows.number(row, y)
  end)
  return {
    panels = tables.map(from.panels, function(cells)
      return panel_of(from, cells, spec)
    end),
    key = tables.join(key, rows.explain_missing(missing)),
    xlabel = spec.x,
    ylabel = y,
    panel_width = 30 + #from.ticks * math.max(4 * #from.series + 2, 10),
  }
end

---@type gpux.Kind
return {
  fields = { "x", "y", "series", "logy", "yrange" },
  required = { "x", "y" },
  subject = grid.subject,
  arrange = arrange,
}
