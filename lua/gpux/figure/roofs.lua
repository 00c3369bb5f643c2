-- Draws a roofline's roofs, and writes along them what they are.
local axis = require "gpux.figure.axis"
local style = require "gpux.figure.style"
local tables = require "gpux.base.tables"
local text = require "gpux.figure.text"

local ROOF_COLOUR = "#333333"

---@class gpux.Roof
---@field peak number
---@field bandwidth number
---@field name string
---@field series integer|false the only one under it

---The visible ends of a roof's slope and of its flat, on the page.
---@param frame gpux.Frame
---@param roof gpux.Roof
---@return number[]? slope from the top
---@return number[]? flat from the right
local function segments(frame, roof)
  local x, y, ridge = frame.x, frame.y, roof.peak / roof.bandwidth
  local function segment(from, to)
    local x1, y1 = axis.locate(frame, from, math.min(roof.peak, from * roof.bandwidth))
    return { x1, y1, axis.locate(frame, to, math.min(roof.peak, to * roof.bandwidth)) }
  end
  local start, finish = math.max(x.least, y.least / roof.bandwidth), math.min(ridge, x.most, y.most / roof.bandwidth)
  return start < finish and segment(finish, start) or nil,
    ridge < x.most and axis.holds(y, roof.peak) and segment(x.most, math.max(ridge, x.least)) or nil
end

---@param frame gpux.Frame
---@param roofs gpux.Roof[]
---@param unit string of the peaks
---@param labels gpux.Labeller
---@return string[] plots
return function(frame, roofs, unit, labels)
  local captions, namesakes = {}, tables.group(roofs, "name")
  local plots = tables.map(roofs, function(roof)
    local colour = #namesakes < #roofs and roof.series and style.colour(roof.series) or ROOF_COLOUR
    local slope, flat = segments(frame, roof)
    captions[#captions + 1] = slope
        and frame.x.is_log == frame.y.is_log
        and { ("DRAM %s GB/s"):format(text.number(roof.bandwidth, 3, 1)), slope }
      or nil
    captions[#captions + 1] = flat and { ("%s %s %s"):format(roof.name, text.number(roof.peak, 3, 1), unit), flat }
      or nil
    local line = style.line(colour, 0.9, roof.name == "FP64" and 2 or 1)
    return ("(x*%.9g < %.9g ? x*%.9g : %.9g) with lines %s"):format(
      roof.bandwidth,
      roof.peak,
      roof.bandwidth,
      roof.peak,
      line
    )
  end)
  for _, caption in ipairs(captions) do
    labels:avoid_line(table.unpack(caption[2]))
  end
  for _, same in ipairs(tables.group(captions, 1)) do
    labels:label_line(same[1][1], ROOF_COLOUR, table.unpack(same[1][2]))
  end
  return plots
end
