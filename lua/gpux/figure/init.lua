-- Figures of a study. A kind turns rows into a chart, the layout gives it a page, and gnuplot draws that.
local gnuplot = require "gpux.figure.gnuplot"
local layout = require "gpux.figure.layout"
local limits = require "gpux.figure.limits"
local script = require "gpux.figure.script"
local specs = require "gpux.figure.spec"
local tables = require "gpux.tables"

local figure = {}

---@class gpux.Panel
---@field title string
---@field x gpux.Axis
---@field y gpux.Axis
---@field data string[] the lines of its block in the data file
---@field is_empty boolean?
---@field draw fun(frame: gpux.Frame): string[], string[]? the parts of its plot command, and commands to go before it

---@class gpux.Chart
---@field panels gpux.Panel[]
---@field key gpux.KeyEntry[]
---@field xlabel string
---@field ylabel string
---@field zlabel string?
---@field z gpux.Axis? of a colour bar
---@field panel_width number? that a panel needs with its labels, in points
---@field panel_height (fun(width: number): number)? that suits it

-- In a name that gpux makes up. File systems take 255 bytes.
local LONGEST_STEM = 240

---The paths drawn so far, so that a script's unnamed figures overwrite no other.
local is_drawn = {}

---@param study gpux.Study
---@param spec gpux.PlotSpec
---@param subject string
---@return string path
local function locate(study, spec, subject)
  if spec.file then
    return spec.file:find "^/" and spec.file or study.folder .. "/" .. spec.file
  end
  local stem, number = study.folder .. "/" .. subject:gsub("[^%w_]", "_"):sub(1, LONGEST_STEM), 1
  local path = stem .. ".svg"
  while is_drawn[path] do
    number = number + 1
    path = ("%s_%d.svg"):format(stem, number)
  end
  return path
end

---The path that `figure.plot` would give next. Nothing is drawn or written.
---@param study gpux.Study
---@param spec gpux.PlotSpec
---@return string
function figure.path(study, spec)
  return locate(study, spec, specs.check(spec).subject(spec))
end

---@param study gpux.Study
---@param spec gpux.PlotSpec
---@return string path
---@return { title: string, file: string, svg: string } shown for a report
function figure.plot(study, spec)
  local kind = specs.check(spec)
  local path = locate(study, spec, kind.subject(spec))
  limits.check("rows", #study.rows)
  local chart = kind.arrange(study, spec)
  chart = tables.merge(chart, { xlabel = spec.xlabel, ylabel = spec.ylabel, zlabel = spec.zlabel })
  local page = layout.page(chart, spec.title, specs.inches(spec, #chart.panels))
  local blocks = tables.map(chart.panels, function(panel)
    return table.concat(panel.data, "\n") .. "\n"
  end)
  local svg = gnuplot.draw({ page = page, commands = script(chart, page), data = table.concat(blocks, "\n\n") }, path)
  is_drawn[path] = true
  return path, { title = spec.title or kind.subject(spec), file = path:match "[^/]*$", svg = svg }
end

return figure
