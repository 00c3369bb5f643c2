-- Colours, marks and dashes, as gnuplot spells them. Sizes are points.
local result = require "gpux.result"
local tables = require "gpux.base.tables"

local style = { INK = "#000000", GREY = "#666666", GRID = "#E6E6E6" }

---From Okabe and Ito's palette, which the colour-blind can tell apart.
style.COLOURS = { "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000" }

-- Greens for a warp that is ready, blues for memory. Every pair stays apart under simulated protanopia,
-- deuteranopia and tritanopia, which tests/lua/test_figures.lua checks.
local STATES = {
  { "selected", "#009158" },
  { "not_selected", "#ADF0A9" },
  { "wait", "#F0CB60" },
  { "short_scoreboard", "#6FCCF0" },
  { "long_scoreboard", "#1055D5" },
  { "math_pipe_throttle", "#CC6301" },
  { "lg_throttle", "#30197F" },
  { "mio_throttle", "#9A88F0" },
  { "branch_resolving", "#842561" },
  { "barrier", "#CE76A6" },
  { "membar", "#080808" },
  { "drain", "#E1E1E1" },
}

---@type string[]
style.DOZEN = tables.map(STATES, 2)

---Every warp state's column, in the order of their fills. Those without a colour above come last.
---@type string[]
style.STATES = tables.map(STATES, function(state)
  return "states." .. state[1]
end)
for _, name in ipairs(result.counters) do
  if name:find "^states%." and not tables.find(style.STATES, name) then
    table.insert(style.STATES, name)
  end
end

---Ten even steps of matplotlib's viridis, whose lightness rises steadily.
style.RAMP =
  { "#440154", "#482878", "#3E4989", "#31688E", "#26828E", "#1F9E89", "#35B779", "#6ECE58", "#B5DE2B", "#FDE725" }

-- Each open shape is the filled one less 1. Circle, square, triangle, diamond, triangle down, pentagon.
local SHAPES = { 7, 5, 9, 13, 11, 15 }
local DASHES = { "solid", "(5,3)", "(1.5,2.5)", "(7,2.5,1.5,2.5)", "(10,4)" }
style.CROSS = 2

---@generic T
---@param list T[]
---@param index integer
---@return T
local function cycled(list, index)
  return list[(index - 1) % #list + 1]
end

---@param index integer
---@return string
function style.colour(index)
  return cycled(style.COLOURS, index)
end

---There is one shape fewer than there are colours, so that the pairs repeat late.
---@param index integer
---@param is_open? boolean
---@return integer
function style.shape(index, is_open)
  return cycled(SHAPES, index) - (is_open and 1 or 0)
end

---@param colour string
---@param opacity number
---@return string
function style.faded(colour, opacity)
  return ("#%02X%s"):format(math.floor(255 * (1 - opacity)), colour:sub(2))
end

---@param colour string
---@param width number
---@param dash? integer
---@return string
function style.line(colour, width, dash)
  return ('linecolor rgb "%s" linewidth %g dashtype %s'):format(colour, width, cycled(DASHES, dash or 1))
end

---@param shape integer
---@param diameter number
---@return string
function style.point(shape, diameter)
  return ("pointtype %d pointsize %.3g*mark"):format(shape, diameter)
end

---@param colour string
---@param shape integer
---@param diameter number
---@return string
function style.mark(colour, shape, diameter)
  return ('linecolor rgb "%s" linewidth 0.7 %s'):format(colour, style.point(shape, diameter))
end

---Black or white, to be read on the colour.
---@param colour string
---@return string
function style.ink_on(colour)
  local luminance = 0.0
  for i, weight in ipairs { 0.2126, 0.7152, 0.0722 } do
    luminance = luminance + weight * (tonumber(colour:sub(2 * i, 2 * i + 1), 16) / 255) ^ 2.2
  end
  return luminance > 0.2 and style.INK or "#FFFFFF"
end

---@class gpux.Fill
---@field colour string
---@field is_hatched boolean

---Past the dozen, the colours come round again with hatching.
---@param index integer
---@param count? integer of fills in the figure; a few take the colours of lines
---@return gpux.Fill
function style.fill(index, count)
  local colours = count and count <= #style.COLOURS and style.COLOURS or style.DOZEN
  return { colour = cycled(colours, index), is_hatched = (index - 1) // #colours % 2 == 1 }
end

---What to paint a box with, in order.
---@param fill gpux.Fill
---@param is_outlined boolean
---@return string[]
function style.fill_styles(fill, is_outlined)
  local border = is_outlined and 'border linecolor rgb "#222222" linewidth 0.25' or "noborder"
  local hatching = ('fillcolor rgb "%s" fillstyle transparent pattern 6 noborder'):format(style.ink_on(fill.colour))
  return {
    ('fillcolor rgb "%s" fillstyle solid %s'):format(fill.colour, border),
    fill.is_hatched and hatching or nil,
  }
end

return style
