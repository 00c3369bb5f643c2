-- Figures of a study. A kind turns rows into a chart, the layout gives it a page, and gnuplot draws that.
local columns = require "gpux.columns"
local gnuplot = require "gpux.figure.gnuplot"
local layout = require "gpux.figure.layout"
local limits = require "gpux.figure.limits"
local outputs = require "gpux.base.output_paths"
local script = require "gpux.figure.script"
local specs = require "gpux.figure.spec"
local tables = require "gpux.base.tables"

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

---An unnamed figure replaces none of this script's, nor one that another script has drawn.
---@param study gpux.Study
---@param spec gpux.PlotSpec
---@param subject string
---@param author string?
---@return string path
local function locate(study, spec, subject, author)
  if spec.file then
    return spec.file:find "^/" and spec.file or study.folder .. "/" .. spec.file
  end
  local stem = study.folder .. "/" .. subject:gsub("[^%w_]", "_"):sub(1, LONGEST_STEM)
  return outputs.find(stem .. ".svg", nil, function(path)
    return gnuplot.may_replace(path, author)
  end)
end

---The path that `figure.plot` would give next. Nothing is drawn or written.
---@param study gpux.Study
---@param spec gpux.PlotSpec
---@param author string?
---@return string
function figure.path(study, spec, author)
  return locate(study, spec, specs.check(spec).subject(spec), author)
end

---@param study gpux.Study
---@param spec gpux.PlotSpec
---@param author string? the command that draws, if another made the study
---@return string path
---@return { title: string, file: string, svg: string } shown for a report
function figure.plot(study, spec, author)
  local kind = specs.check(spec)
  limits.check("rows", #study.rows)
  for _, field in ipairs(kind.required) do
    columns.check(study, spec[field])
  end
  local chart = kind.arrange(study, spec)
  chart = tables.merge(chart, { xlabel = spec.xlabel, ylabel = spec.ylabel, zlabel = spec.zlabel })
  local page = layout.page(chart, spec.title, specs.inches(spec, #chart.panels))
  local blocks = tables.map(chart.panels, function(panel)
    return table.concat(panel.data, "\n") .. "\n"
  end)
  local data = table.concat(blocks, "\n\n")
  local drawing = { page = page, commands = script(chart, page), data = data, author = author }
  local content = drawing.commands .. data
  local path = outputs.find_given(locate(study, spec, kind.subject(spec), author), content)
  -- Figures in different formats may differ in more than that.
  local script_path = outputs.find((path:gsub("%w+$", "gp")), content)
  local svg = gnuplot.draw(drawing, path, script_path)
  outputs.note(path, content)
  outputs.note(script_path, content)
  return path, { title = spec.title or kind.subject(spec), file = path:match "[^/]*$", svg = svg }
end

return figure
