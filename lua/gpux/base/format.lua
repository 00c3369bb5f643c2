-- Numbers and tables for people to read.
local tables = require "gpux.base.tables"

local format = {}

---@param integer integer
---@return string
local function with_commas(integer)
  local sign, digits = ("%d"):format(integer):match "^(-?)(%d+)$"
  return sign .. digits:reverse():gsub("%d%d%d", "%0,"):reverse():match "^,?(.*)"
end

---Whole numbers in full; others to three or four significant digits.
---@param value any
---@return string
function format.number(value)
  if type(value) ~= "number" then
    return tostring(value)
  end
  local size = math.abs(value)
  if math.type(value) == "integer" or (size >= 1000 and size < 1e15) then
    return with_commas(math.type(value) == "integer" and value or math.floor(value + 0.5))
  elseif size ~= 0 and not (size >= 0.01 and size < 1000) then
    return ("%.3g"):format(value)
  end
  return (size >= 100 and "%.1f" or size >= 10 and "%.2f" or "%.3f"):format(value)
end

---@param value number
---@return string
local function shortest(value)
  if value ~= value then
    return "nan" -- the C library may give it a sign
  end
  local text = ("%.15g"):format(value)
  if tonumber(text) ~= value then
    text = ("%.16g"):format(value)
    return tonumber(text) == value and text or ("%.17g"):format(value)
  end
  return text
end

-- An address would differ from run to run, so what has no name is numbered as it is met.
local numbers, numbered = setmetatable({}, { __mode = "k" }), 0

-- Beyond these, a table within a table is numbered too. Tables that hold each other have no end.
local DEEPEST, MOST_ITEMS = 4, 1000000

---@param value any
---@param depth integer within tables
---@param room { left: integer }? for items
---@return string
local function exact(value, depth, room)
  local kind = type(value)
  if kind == "number" then
    return math.type(value) == "float" and shortest(value) or tostring(value)
  elseif kind == "table" and not getmetatable(value) and depth < DEEPEST and (not room or room.left > 0) then
    local is_list = tables.is_list(value)
    room = room or { left = MOST_ITEMS }
    local parts = tables.map(tables.sorted_keys(value), function(key)
      room.left = room.left - 1
      return (is_list and "" or exact(key, depth + 1, room) .. "=") .. exact(value[key], depth + 1, room)
    end)
    return table.concat(parts, " ")
  elseif kind == "string" or not tostring(value):find ": 0x%x+$" then
    return tostring(value)
  elseif not numbers[value] then
    numbered = numbered + 1
    numbers[value] = numbered
  end
  return ("%s #%d"):format(kind, numbers[value])
end

---Text that depends only on the value. A number has the fewest digits that read back the same.
---@param value any
---@return string
function format.exact(value)
  return exact(value, 0)
end

---The text with a substitute for each byte that is not UTF-8, which other programs would refuse.
---@param text string
---@param spelling? string a format for the byte's value; U+FFFD unless given
---@return string
function format.utf8(text, spelling)
  local parts, from = {}, 1
  while true do
    local _, bad = utf8.len(text, from)
    if not bad then
      return from == 1 and text or table.concat(parts) .. text:sub(from)
    end
    parts[#parts + 1], from = text:sub(from, bad - 1) .. (spelling or "\u{FFFD}"):format(text:byte(bad)), bad + 1
  end
end

local ESCAPES = { ["\n"] = "\\n", ["\r"] = "\\r", ["\t"] = "\\t" }

---@param bytes string
---@return string
local function escaped(bytes)
  return ESCAPES[bytes] or ("\\x%02X"):rep(#bytes):format(bytes:byte(1, -1))
end

---One line for a terminal. What it would act on, or could not show, is spelt as in Lua.
---@param text string
---@return string
function format.printable(text)
  if not text:find "[^ -~]" then
    return text
  end
  return (format.utf8(text, "\\x%02X"):gsub("[\0-\31\127]", escaped):gsub("\xC2[\x80-\x9F]", escaped))
end

---The same for a message, whose line ends and tabs stay.
---@param text string
---@return string
function format.message(text)
  return (text:gsub("[^\n\t]+", format.printable))
end

---@param share number
---@return string
function format.percent(share)
  return ("%.1f%%"):format(100 * share)
end

---@param value number
---@param step number
---@param units string[] each `step` times the one before
---@return string
local function scaled(value, step, units)
  local index = 1
  while value >= step and index < #units do
    value, index = value / step, index + 1
  end
  return ("%.4g %s"):format(value, units[index])
end

---@param bytes number
---@return string
function format.bytes(bytes)
  return scaled(bytes, 1024, { "B", "KiB", "MiB", "GiB", "TiB" })
end

---@param bytes_a_second number
---@return string
function format.rate(bytes_a_second)
  return (bytes_a_second < 1e12 and "%.4g GB/s" or "%.0f GB/s"):format(bytes_a_second / 1e9)
end

---@param seconds number
---@return string
function format.seconds(seconds)
  return scaled(seconds * 1e9, 1000, { "ns", "us", "ms", "s" })
end

---@param hertz number
---@return string
function format.hertz(hertz)
  return ("%g MHz"):format(hertz / 1e6)
end

local BY_UNIT = {
  bytes = format.bytes,
  hertz = format.hertz,
  seconds = format.seconds,
  ["bytes/s"] = format.rate,
  cycles = function(cycles)
    return format.number(cycles) .. " cycles"
  end,
}

---The value of an arch key.
---@param value any
---@param unit string
---@return string
function format.quantity(value, unit)
  if type(value) ~= "table" then
    return (BY_UNIT[unit] or format.number)(value)
  elseif getmetatable(value) then -- a policy
    return tostring(value)
  end
  local items = {}
  for i, item in ipairs(value) do
    items[i] = format.quantity(item, unit)
  end
  return table.concat(items, ", ")
end

---@param share number
---@param width integer
---@return string
function format.bar(share, width)
  local filled = math.floor(math.min(share, 1) * width + 0.5)
  return ("#"):rep(filled) .. ("."):rep(width - filled)
end

-- A longer cell pushes the rest of its own line to the right, and no other.
local WIDEST_COLUMN = 1000

---Lines up rows of text in columns, for a terminal.
---@param given string[][]
---@param right? table<integer, boolean> the columns to align on the right
---@return string[]
function format.columns(given, right)
  local widths, rows = {}, {}
  for r, row in ipairs(given) do
    rows[r] = tables.map(row, format.printable)
    for i, cell in ipairs(rows[r]) do
      local width = utf8.len(cell)
      widths[i] = math.max(widths[i] or 0, width <= WIDEST_COLUMN and width or 0)
    end
  end
  return tables.map(rows, function(row)
    local cells = tables.map(row, function(cell, i)
      local padding = (" "):rep(widths[i] - utf8.len(cell))
      return right and right[i] and padding .. cell or cell .. padding
    end)
    return table.concat(cells, "  "):match "^.*[^ ]" or ""
  end)
end

return format
