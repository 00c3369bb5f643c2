-- A line for each series. With two series columns, the first picks the colour and the second the dash.
local axis = require "gpux.figure.axis"
local grid = require "gpux.figure.grid"
local rows = require "gpux.figure.rows"
local style = require "gpux.figure.style"
local tables = require "gpux.base.tables"

local LINE_WIDTH, MARK = 0.9, 3.4

---@param study gpux.Study
---@param spec gpux.PlotSpec
---@return gpux.Chart
local function arrange(study, spec)
  local from = grid.of(study, spec, "to scale")
  grid.check_ranges(from, spec)
  local x = from.is_numeric and grid.axis(from.ticks, spec, "x") or axis.categorical(from.ticks, 0.4)
  local colour_of = rows.number_by(from.series, { from.by[1] })
  local dash_of = rows.number_by(from.series, { table.unpack(from.by, 2) })
  local key = tables.map(from.series, function(row, s)
    local colour, shape = style.colour(colour_of[row]), style.shape(colour_of[row], dash_of[row] % 2 == 0)
    return {
      label = from.labels[s],
      line = style.line(colour, LINE_WIDTH, dash_of[row]),
      mark = style.mark(colour, shape, MARK),
      colour = colour,
      shape = shape,
    }
  end)

  local panels = tables.map(from.panels, function(cells)
    local panel = grid.panel(from, cells, spec)
    panel.x = x
    function panel.draw(frame)
      -- Crowded marks would hide the line, but a value between two gaps has nothing else.
      local size, plots = math.max(math.min(MARK, frame.width / #from.ticks / 2), 1.2), {}
      for s, entry in ipairs(panel.is_empty and {} or key) do
        local source = ("%s using 1:%d with "):format(frame.data, s + 1)
        plots[2 * s - 1] = source .. "lines " .. entry.line
        plots[2 * s] = source .. "points " .. style.mark(entry.colour, entry.shape, size)
      end
      return plots, tables.join(grid.reference_line(frame, spec), spec.connect and { "set datafile missing NaN" } or {})
    end
    return panel
  end)
  return { panels = panels, key = key, xlabel = spec.x, ylabel = spec.y }
end

---@type gpux.Kind
return {
  fields = { "x", "y", "series", "connect", "logx", "logy", "xrange", "yrange" },
  required = { "x", "y" },
  subject = grid.subject,
  arrange = arrange,
}
