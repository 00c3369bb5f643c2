-- A mark for each row, at any two of its numbers.
local cloud = require "gpux.figure.cloud"
local columns = require "gpux.columns"
local grid = require "gpux.figure.grid"
local labeller = require "gpux.figure.labeller"
local rows = require "gpux.figure.rows"
local tables = require "gpux.base.tables"

---@param study gpux.Study
---@param spec gpux.PlotSpec
---@return gpux.Chart
local function arrange(study, spec)
  local x, y = columns.check(study, spec.x), columns.check(study, spec.y)
  local from = cloud.of(study, spec, function(row)
    return rows.number(row, x), rows.number(row, y)
  end)
  local panels = tables.map(from.panels, function(panel)
    return {
      title = panel.title,
      x = cloud.axis(panel.dots, spec, "x"),
      y = cloud.axis(panel.dots, spec, "y"),
      data = cloud.data(from, panel, { x, y }),
      draw = function(frame)
        local labels = labeller(frame)
        cloud.avoid(labels, frame, panel.dots)
        cloud.label(labels, frame, panel.dots, from.label_of)
        return cloud.plots(frame, panel.dots, false), labels.commands
      end,
    }
  end)
  return { panels = panels, key = from.key, xlabel = x, ylabel = y, panel_height = cloud.panel_height }
end

---@type gpux.Kind
return {
  fields = tables.join({ "x", "y" }, cloud.FIELDS),
  required = { "x", "y" },
  subject = grid.subject,
  arrange = arrange,
}
