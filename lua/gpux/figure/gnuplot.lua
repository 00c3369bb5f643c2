-- Runs gnuplot. A figure's script and data stay beside it, for restyling.
local check = require "gpux.base.check"
local files = require "gpux.base.files"
local formats = require "gpux.figure.formats"
local scratch = require "gpux.base.scratch"
local text = require "gpux.figure.text"

local gnuplot = {}

---@class gpux.Drawing
---@field page gpux.Page
---@field commands string
---@field data string
---@field author string? the command that draws it, if another made its study

local DRAWN_BY = "\n# Drawn by "

---@param drawing gpux.Drawing
---@param format gpux.Format
---@param data_path string
---@param output_path string
---@return string
local function script(drawing, format, data_path, output_path)
  return table.concat({
    "# Written by gpux. To restyle the figure, edit this and run gnuplot on it in this folder."
      .. (drawing.author and DRAWN_BY .. drawing.author or ""),
    "set encoding utf8",
    ('set terminal %s noenhanced background "white"'):format(format.terminal(drawing.page)),
    "set output " .. text.quote(output_path),
    "data = " .. text.quote(data_path),
    ("mark = %g; tick = %g # one point, as a pointsize and as a tics scale"):format(format.mark, format.tick),
    drawing.commands,
  }, "\n")
end

---Draws from private copies, as another run may be replacing the script and data beside the figure.
---@param drawing gpux.Drawing
---@param format gpux.Format
---@param path string of the figure, for messages
---@return string bytes
local function render(drawing, format, path)
  local private <close> = scratch()
  local data, commands, output = private.folder .. "/data", private.folder .. "/commands", private.folder .. "/figure"
  files.write_all { { data, drawing.data }, { commands, script(drawing, format, data, output) } }
  local status, messages = files.shell("gnuplot -d " .. commands)
  if status == 127 then
    check.fail("cannot draw %s: install gnuplot (gnuplot-nox on Debian and Ubuntu)", path)
  elseif status ~= 0 then
    check.fail("gnuplot failed on the script of %s: %s", path, messages)
  end
  return format.finish(files.read(output), drawing.page)
end

---Whether the same command drew the figure that is there, if any.
---@param path string
---@param author string?
---@return boolean
function gnuplot.may_replace(path, author)
  local script_path = path:gsub("%w+$", "gp")
  return not files.exists(script_path) or files.read(script_path):match("^[^\n]*" .. DRAWN_BY .. "([^\n]*)") == author
end

---@param drawing gpux.Drawing
---@param path string
---@param script_path string in the same folder
---@return string svg of the same figure
function gnuplot.draw(drawing, path, script_path)
  local folder, name, ending = path:match "^(.*/)([^/]+%.(%w+))$"
  local format, data_name = formats[ending:lower()], script_path:match "([^/]+)%.gp$" .. ".dat"
  files.make_folder(folder)
  files.write_all {
    { folder .. data_name, drawing.data },
    { script_path, script(drawing, format, "./" .. data_name, "./" .. name) },
  }
  local bytes = render(drawing, format, path)
  files.write(path, bytes)
  return format == formats.svg and bytes or render(drawing, formats.svg, path)
end

return gnuplot
