-- A mark for each row, at any two of its numbers.
local cloud = require "gpux.figure.cloud"
local grid = require "gpux.figure.grid"
local tables = require "gpux.base.tables"

---@param study gpux.Study
---@param spec gpux.PlotSpec
---@return gpux.Chart
local function arrange(study, spec)
  local from = cloud.of(study, spec)
  local panels = tables.map(from.panels, function(panel)
    return cloud.panel(from, panel, { spec.x, tostring(spec.y) })
  end)
  return { panels = panels, key = from.key, xlabel = spec.x, ylabel = spec.y, panel_height = cloud.panel_height }
end

---@type gpux.Kind
return {
  fields = tables.join({ "x", "y" }, cloud.FIELDS),
  required = { "x", "y" },
  subject = grid.subject,
  arrange = arrange,
}
