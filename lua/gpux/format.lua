-- Numbers and tables for people to read.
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

---The fewest digits that read back as the same value.
---@param value any
---@return string
function format.exact(value)
  if type(value) == "table" and not getmetatable(value) then
    local parts = {}
    for i, item in ipairs(value) do
      parts[i] = format.exact(item)
    end
    return table.concat(parts, " ")
  elseif math.type(value) ~= "float" then
    return tostring(value)
  elseif value ~= value then
    return "nan" -- the C library may give it a sign
  end
  for digits = 15, 16 do
    local text = ("%." .. digits .. "g"):format(value)
    if tonumber(text) == value then
      return text
    end
  end
  return ("%.17g"):format(value)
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

---@param text string
---@return integer
local function width_of(text)
  return utf8.len(text) or #text
end

---Lines up rows of text in columns.
---@param rows string[][]
---@param right? table<integer, boolean> the columns to align on the right
---@return string[]
function format.columns(rows, right)
  local widths, lines = {}, {}
  for _, row in ipairs(rows) do
    for i, cell in ipairs(row) do
      widths[i] = math.max(widths[i] or 0, width_of(cell))
    end
  end
  for r, row in ipairs(rows) do
    local cells = {}
    for i, cell in ipairs(row) do
      local padding = (" "):rep(widths[i] - width_of(cell))
      cells[i] = right and right[i] and padding .. cell or cell .. padding
    end
    lines[r] = table.concat(cells, "  "):match "^(.-) *$"
  end
  return lines
end

return format
