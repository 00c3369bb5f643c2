-- Text in a figure: how wide it is, how it breaks, and how it stays text in a script. Lengths are points.
local format = require "gpux.base.format"
local limits = require "gpux.figure.limits"
local tables = require "gpux.base.tables"

local text = {}

text.SIZE, text.LARGE, text.SMALL = 7, 8, 6

---From one baseline to the next, in font sizes.
text.LEADING = 1.2

-- Helvetica's advance widths, in hundredths of the font size. Other Latin letters and the digits are 56.
local CHARACTERS_OF_WIDTH = {
  [23] = "ijl'",
  [28] = " !,./:;I[\\]ft|",
  [34] = '()-r`{}"',
  [50] = "*^Jcksvxyz",
  [61] = "+<=>~FTZ",
  [67] = "&ABEKPSVXY",
  [73] = "CDHNRUw",
  [78] = "GOQ",
  [84] = "Mm",
  [102] = "%@W",
}
local WIDTHS = {}
for width, characters in pairs(CHARACTERS_OF_WIDTH) do
  for _, code in utf8.codes(characters) do
    WIDTHS[code] = width
  end
end

-- In characters. No page has room for more, and measuring them takes time.
local LONGEST = limits.LONGEST_TEXT

---@param whole string
---@param kept integer characters at each end
---@return string
local function without_middle(whole, kept)
  return whole:sub(1, utf8.offset(whole, kept + 1) - 1) .. "…" .. whole:sub(utf8.offset(whole, -kept))
end

---One line of characters that XML allows.
---@param given string
---@return string
function text.clean(given)
  local line = format.utf8(given):gsub("[\0-\31\127]", " "):gsub("\xEF\xBF[\xBE\xBF]", "\u{FFFD}")
  return #line > LONGEST and utf8.len(line) > LONGEST and without_middle(line, LONGEST // 2 - 1) or line
end

---@param line string
---@param size? number
---@return number
function text.width(line, size)
  local hundredths = 0
  for _, code in utf8.codes(text.clean(line)) do
    hundredths = hundredths + (WIDTHS[code] or code < 0xC0 and 56 or code < 0x2000 and 70 or 100)
  end
  return hundredths / 100 * (size or text.SIZE)
end

---@param lines string[]
---@param size? number
---@return number
function text.widest(lines, size)
  return tables.max(lines, function(line)
    return text.width(line, size)
  end)
end

---The pieces between which a line may break: words, else the parts of a name, else characters.
---@param line string
---@param room number
---@param size? number
---@return string[]
local function pieces(line, room, size)
  local found = {}
  for word in line:gmatch " *[^ ]+" do
    for part in word:gmatch(text.width(word, size) > room and "[^_./]*[_./]*" or ".+") do
      for piece in part:gmatch(text.width(part, size) > room and utf8.charpattern or ".+") do
        found[#found + 1] = piece
      end
    end
  end
  return found
end

---Breaks at newlines, and wherever a line would be wider than the room. No text gives no lines.
---@param given string?
---@param room number
---@param size? number
---@return string[]
function text.wrap(given, room, size)
  local lines = {}
  for paragraph in (given or ""):gmatch "[^\n]+" do
    local line
    for _, piece in ipairs(pieces(text.clean(paragraph), room, size)) do
      if line and text.width(line .. piece, size) > room then
        lines[#lines + 1], line = line, nil
      end
      line = line and line .. piece or piece:match "^ *(.*)"
    end
    lines[#lines + 1] = line
  end
  return lines
end

---Drops the middle of a line that is too wide, as names mostly differ at their ends.
---@param given string
---@param room number
---@return string
function text.shorten(given, room)
  local whole = text.clean(given)
  local line, kept = whole, math.min(utf8.len(whole) // 2, 100)
  while kept > 1 and text.width(line) > room do
    kept = kept - 1
    line = without_middle(whole, kept)
  end
  return line
end

---A gnuplot string. Backticks and @ expand before gnuplot parses a line, and it misreads some runs of
---doubled single quotes, so all that it could act on goes as octal escapes.
---@param given string
---@return string
function text.quote(given)
  local escaped = given:gsub("[%c\"'`@\\]", function(character)
    return ("\\%03o"):format(character:byte())
  end)
  return '"' .. escaped .. '"'
end

local PREFIXES = { [-4] = "p", [-3] = "n", [-2] = "µ", [-1] = "m", [0] = "", "k", "M", "G", "T", "P" }

---A short number, such as 0.25, 1500 or 20M.
---@param value number
---@param digits integer significant ones, at most
---@param like? number picks the prefix, so that an axis has only one
---@return string
function text.number(value, digits, like)
  local size = math.abs(like or value)
  if value == 0 then
    return "0"
  end
  local thousands = (size >= 1e4 or size < 0.999e-3) and math.floor(math.log(size, 10) / 3 + 1e-9) or 0
  local prefix = PREFIXES[thousands]
  local rounded = tonumber(("%." .. digits .. "g"):format(prefix and value / 1000.0 ^ thousands or value))
  return (("%.15g"):format(rounded):gsub("^%-", "−")) .. (prefix or "")
end

---The same with its trailing zeros, for numbers that stand side by side. A small count has none.
---@param value number
---@param digits integer
---@return string
function text.padded(value, digits)
  local short = text.number(value, digits)
  local sign, whole, fraction, prefix = short:match "^(%D*)(%d+)%.?(%d*)(%D*)$"
  if not whole or value == 0 or (math.type(value) == "integer" and prefix == "") then
    return short
  end
  fraction = fraction .. ("0"):rep(digits - #(whole .. fraction):match "^0*(.*)")
  return sign .. whole .. (fraction ~= "" and "." .. fraction or "") .. prefix
end

return text
