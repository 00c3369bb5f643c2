-- Arrays from NumPy's .npy files, and from raw little-endian ones.
local check = require "gpux.base.check"
local core = require "gpux.core"
local file_type = require "gpux.base.file_type"
local source = require "gpux.data.source"
local unmarked = require("gpux.base.text").unmarked

local array_file = {}

local MAGIC = "\x93NUMPY"
local LONGEST_HEADER = 65535
local MOST_DIMENSIONS = 64 -- as in NumPy
local ELEMENTS_AT_ONCE = 1 << 18

local ELEMENTS = { b1 = "u8", f2 = "f16", f4 = "f32", f8 = "f64" }
for _, bytes in ipairs { 1, 2, 4, 8 } do
  ELEMENTS["i" .. bytes], ELEMENTS["u" .. bytes] = "i" .. 8 * bytes, "u" .. 8 * bytes
end

---@class gpux.ArrayLayout
---@field type string of its elements
---@field shape integer[]
---@field length integer
---@field is_big_endian boolean?
---@field is_column_major boolean?

---@param file file* past the magic
---@param path string
---@return string
local function read_header(file, path)
  local version = (file:read(2) or "\1"):byte()
  if version < 1 or version > 3 then
    check.fail("%s has .npy version %d, and gpux reads 1 to 3", path, version)
  end
  local width = version == 1 and 2 or 4
  local bytes = file:read(width) or ""
  local length = #bytes == width and string.unpack("<I" .. width, bytes) or math.huge
  local header = length <= LONGEST_HEADER and file:read(length) or ""
  return #header == length and header:gsub('"', "'") or check.fail("%s is damaged: its header is not whole", path)
end

---@param sides string as in the header
---@param path string
---@return integer[] shape
---@return number length as a float, which cannot wrap round
local function shape_of(sides, path)
  local shape, length = {}, 1.0
  for digits in sides:gmatch "%d+" do
    local side = math.tointeger(tonumber(digits)) or check.fail("%s is damaged: its shape has a side past 2^63", path)
    shape[#shape + 1], length = side, length * side
  end
  if #shape > MOST_DIMENSIONS then
    check.fail("%s has %d dimensions, and the limit is %d", path, #shape, MOST_DIMENSIONS)
  end
  return shape, length
end

---@param file file* past the magic; it is left at the first element
---@param path string
---@param bytes integer the whole file's
---@return gpux.ArrayLayout
local function npy_layout(file, path, bytes)
  local header = read_header(file, path)
  local described, sides = header:match "'descr'%s*:%s*'?([^',]*)", header:match "'shape'%s*:%s*%(([%d%s,L]*)%)"
  local order = header:match "'fortran_order'%s*:%s*(%a+)"
  if not described or not sides or order ~= "True" and order ~= "False" then
    check.fail("%s is damaged: its header lacks descr, fortran_order or shape", path)
  end
  local element = ELEMENTS[described:match "^[<>|=]?(.*)"]
  if not element then
    local what = described:find "^%[" and "records" or ("'%s'"):format(described:sub(1, 20))
    check.fail("%s holds %s; gpux reads booleans, integers and floats of up to 64 bits", path, what)
  end
  local shape, length = shape_of(sides, path)
  local needed, left = length * core.element_size(element), bytes - file:seek()
  if needed ~= left then
    check.fail("%s is damaged: its shape needs %.0f bytes, and it has %d", path, needed, left)
  end
  return {
    type = element,
    shape = shape,
    length = left // core.element_size(element),
    is_big_endian = described:find "^>" ~= nil,
    is_column_major = order == "True" and #shape > 1,
  }
end

---Raw numbers may by chance be printable, as 0.7 is "333?" in f32. So text must look like numbers or words.
---@param start string a file's first bytes
---@param width integer of an element. Bytes may well be meant to hold words
---@return boolean
local function is_text(start, width)
  local text = unmarked(start)
  local numbers = text:lower():gsub("nan", "0"):gsub("inf", "0")
  if not numbers:find "[^-+.,;|%ded%s%[%]]" then
    local is_one = width > 1 and (numbers:find "%d%s+$" or #text <= 24 and tonumber(text))
    if is_one or numbers:find "%d%.?[%s,;|]+[-+.]*%d" then
      return true
    end
  end
  local high = select(2, text:gsub("[\x80-\xFF]", ""))
  local is_encoded = high <= #text // 8 and text:find "\n" or utf8.len((text:gsub("[\xC0-\xFF][\x80-\xBF]*$", "")))
  local is_long = #text >= 16 or #text >= 8 and high == 0 and text:find "\n$"
  local is_constant = #start > width and start:sub(width + 1) == start:sub(1, -width - 1)
  local has_words = text:find "[%s,;]" and not text:find "[\0-\8\14-\25\27-\31\127]"
  return width > 1 and is_encoded and is_long and has_words and not is_constant or false
end

---@param file file*
---@param path string
---@param element string
local function check_raw(file, path, element)
  file:seek "set"
  local start, width = file:read(file_type.FIRST_BYTES) or "", core.element_size(element)
  local known = width > 1 and file_type.name(start) or is_text(start, width) and "text"
  if known then
    check.fail("%s looks like %s, not raw %s; save it as .npy, or give its values as a list", path, known, element)
  end
end

---@param file file*
---@param path string
---@param bytes integer
---@param element string? what a raw file holds; nil if it must be .npy
---@return gpux.ArrayLayout
local function layout_of(file, path, bytes, element)
  if file:read(#MAGIC) == MAGIC then
    return npy_layout(file, path, bytes)
  elseif not element or path:lower():find "%.npy$" then
    return check.fail("%s is not a .npy file", path)
  end
  local ending = path:lower():match "%.(%a+)$"
  if ending == "txt" or ending == "csv" or ending == "tsv" or ending == "mtx" then
    check.fail("%s is text by its name, and an array comes from a .npy file or raw bytes", path)
  end
  check_raw(file, path, element)
  if bytes % core.element_size(element) ~= 0 then
    check.fail("%s has %d bytes, which is no whole number of %s", path, bytes, element)
  end
  file:seek "set"
  local length = bytes // core.element_size(element)
  return { type = element, shape = { length }, length = length }
end

---What a .npy file holds, without reading its elements.
---@param given string|gpux.File
---@return { type: string, shape: integer[], length: integer }
function array_file.describe(given)
  source.check_path("gpux.npy", given)
  local file <close>, path, bytes = source.open(given)
  local layout = layout_of(file, path, bytes)
  return { type = layout.type, shape = layout.shape, length = layout.length }
end

---Where an element of a column-major file goes.
---@param position integer
---@param shape integer[]
---@return integer
local function row_major(position, shape)
  local index = 0
  for _, side in ipairs(shape) do
    index, position = index * side + position % side, position // side
  end
  return index
end

---@param array gpux.Array
---@param file file* at its first element
---@param path string
---@param layout gpux.ArrayLayout
local function fill(array, file, path, layout)
  local step, width = layout.is_column_major and 1 or ELEMENTS_AT_ONCE, core.element_size(layout.type)
  for position = 0, layout.length - 1, step do
    local wanted = math.min(step, layout.length - position) * width
    local bytes = file:read(wanted) or ""
    if #bytes < wanted then
      check.fail("cannot read all of %s", path)
    end
    local first = layout.is_column_major and row_major(position, layout.shape) or position
    local index, value = core.store_bytes(array, first, layout.type, bytes, layout.is_big_endian)
    if index then
      array:free()
      check.fail("%s: element %d: an array of %s cannot hold %s", path, index, array.type, value)
    end
  end
end

---@param given string|gpux.File
---@param element string the array's
---@param length integer? that the file must have
---@param allocate fun(length: integer): gpux.Array
---@return gpux.Array
function array_file.read(given, element, length, allocate)
  local file <close>, path, bytes = source.open(given)
  local layout = layout_of(file, path, bytes, element)
  if length and length ~= layout.length then
    check.fail("%s has %d values, and the array %d elements", path, layout.length, length)
  end
  local array = allocate(layout.length)
  fill(array, file, path, layout)
  return array
end

return array_file
