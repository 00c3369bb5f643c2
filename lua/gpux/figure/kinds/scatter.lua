-- A mark for each row, at any two of its numbers.
local axis = require "gpux.figure.axis"
local check = require "gpux.base.check"
local cloud = require "gpux.figure.cloud"
local grid = require "gpux.figure.grid"
local style = require "gpux.figure.style"
local tables = require "gpux.base.tables"

---Both axes hold both columns, so that equal values lie on the frame's diagonal.
---@param from gpux.Cloud
---@param panel gpux.CloudPanel
---@param headings string[]
---@return gpux.Panel
local function with_diagonal(from, panel, headings)
  local values = tables.join(tables.map(panel.dots, "x"), tables.map(panel.dots, "y"))
  panel.x = axis.numeric(values, axis.scale(from.spec, "x"))
  panel.y = axis.numeric(values, axis.scale(from.spec, "y"))
  return cloud.panel(from, panel, headings, function()
    return { "x with lines " .. style.line(style.INK, 0.5, 2) }
  end)
end

---@param study gpux.Study
---@param spec gpux.PlotSpec
---@return gpux.Chart
local function arrange(study, spec)
  local from = cloud.of(study, spec)
  local panel_of = check.type("plot: diagonal", spec.diagonal or false, "boolean") and with_diagonal or cloud.panel
  local panels = tables.map(from.panels, function(panel)
    return panel_of(from, panel, { spec.x, tostring(spec.y) })
  end)
  return { panels = panels, key = from.key, xlabel = spec.x, ylabel = spec.y, panel_height = cloud.panel_height }
end

---@type gpux.Kind
return {
  fields = tables.join({ "x", "y", "diagonal" }, cloud.FIELDS),
  required = { "x", "y" },
  subject = grid.subject,
  arrange = arrange,
}
