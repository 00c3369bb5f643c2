-- gnuplot commands that put one thing on the page, in points from its bottom left corner.
local style = require "gpux.figure.style"
local tables = require "gpux.base.tables"
local text = require "gpux.figure.text"

local draw = {}

---@class gpux.Box
---@field left number
---@field bottom number
---@field width number
---@field height number

---@class gpux.Lettering
---@field align "left"|"center"|"right"|nil centred unless given
---@field angle number? degrees
---@field size number?
---@field colour string?
---@field is_bold boolean?

---@param x number
---@param y number
---@return string
local function place(x, y)
  return ("screen X(%.2f), Y(%.2f)"):format(x, y)
end

---@param line string
---@param x number
---@param y number of the middle of the letters
---@param how? gpux.Lettering
---@return string
function draw.text(line, x, y, how)
  how = how or {}
  local font = (how.size or how.is_bold)
    and ("Helvetica%s,%g"):format(how.is_bold and " Bold" or "", how.size or text.SIZE)
  return ("set label %s at %s %s front%s%s%s"):format(
    text.quote(text.clean(line)),
    place(x, y),
    how.align or "center",
    how.angle and how.angle ~= 0 and (" rotate by %.0f"):format(how.angle) or "",
    font and (' font "%s"'):format(font) or "",
    how.colour and (' textcolor rgb "%s"'):format(how.colour) or ""
  )
end

---Lines of text, level or at 90 degrees.
---@param lines string[]
---@param x number
---@param y number of the edge above the first line; at 90 degrees that edge is x
---@param how gpux.Lettering
---@return string[]
function draw.lines(lines, x, y, how)
  return tables.map(lines, function(line, i)
    local down = (i - 0.5) * text.LEADING * (how.size or text.SIZE)
    return how.angle and draw.text(line, x + down, y, how) or draw.text(line, x, y - down, how)
  end)
end

---@param x1 number
---@param y1 number
---@param x2 number
---@param y2 number
---@param line string from style.line
---@return string
function draw.rule(x1, y1, x2, y2, line)
  return ("set arrow from %s to %s nohead front %s"):format(place(x1, y1), place(x2, y2), line)
end

---@param x number
---@param y number
---@param mark string from style.mark
---@return string
function draw.mark(x, y, mark)
  return ('set label "" at %s front point %s'):format(place(x, y), mark)
end

---@param box gpux.Box
---@param fill_style string such as one of style.fill_styles
---@return string
function draw.box(box, fill_style)
  local far = place(box.left + box.width, box.bottom + box.height)
  return ("set object rectangle from %s to %s noclip %s"):format(place(box.left, box.bottom), far, fill_style)
end

---Stands where a row has no value, so that nobody reads the gap as zero.
draw.MISSING = style.mark(style.GREY, style.CROSS, 3)

return draw
