-- Matrix Market files (math.nist.gov/MatrixMarket/formats.html), in which SuiteSparse gives its matrices.
local Entries = require "gpux.data.entries"
local Lines = require "gpux.data.lines"

local matrix_market = {}

---Even an empty row takes memory. So beyond this many, there must be entries in proportion.
matrix_market.MOST_BARE_ROWS = 1 << 24
local ROWS_PER_ENTRY = 64

-- How many numbers make a value. SciPy adds unsigned-integer to NIST's fields.
local PARTS = { pattern = 0, real = 1, double = 1, integer = 1, ["unsigned-integer"] = 1, complex = 2 }
local VALUE_WORDS = { [0] = "nothing more", "a number", "two numbers" }

-- What an entry's real and imaginary parts are multiplied by across the diagonal.
local MIRRORS = { general = false, symmetric = { 1, 1 }, hermitian = { 1, -1 }, ["skew-symmetric"] = { -1, -1 } }

local BANNER = "^%s*%%+%s*matrixmarket"

---@class gpux.MarketHeader
---@field is_vector boolean with one index, and read as a column
---@field is_array boolean
---@field parts integer
---@field mirror integer[]|false
---@field height integer
---@field width integer
---@field count integer of the entries that are listed

---@param lines gpux.Lines
---@return string? # in lower case; nil if none of the comments at the top is one
local function find_banner(lines)
  while lines:next " " do
    local line = lines:current():lower()
    if line:find(BANNER) or not Lines.comment(line) then
      return line:find(BANNER) and line or nil
    end
  end
  return nil
end

---@param lines gpux.Lines
---@return boolean
function matrix_market.recognises(lines)
  return lines.path:lower():find "%.mtx$" ~= nil or find_banner(lines:copy()) ~= nil
end

---@param lines gpux.Lines
---@return table
local function read_banner(lines)
  local object, layout, field, symmetry = (find_banner(lines) or ""):match(BANNER .. ("%s+(%S+)"):rep(4) .. "%s*$")
  local is_known = (object == "matrix" or object == "vector") and PARTS[field] and MIRRORS[symmetry] ~= nil
  if not is_known or layout ~= "coordinate" and (layout ~= "array" or field == "pattern") then
    lines:wrong "%%MatrixMarket matrix, coordinate or array, then real, integer, complex or pattern, then the symmetry"
  end
  local is_vector, is_array = object == "vector", layout == "array"
  return { is_vector = is_vector, is_array = is_array, parts = PARTS[field], mirror = MIRRORS[symmetry] }
end

---@param lines gpux.Lines
---@return gpux.MarketHeader
local function read_header(lines)
  local header = read_banner(lines)
  local sizes = lines:next(" ", true) or lines:fail "the file ends before its line of rows, columns and entries"
  if header.is_vector then
    table.insert(sizes, math.min(2, #sizes + 1), 1)
  end
  local names = { "rows", "columns", not header.is_array and "entries" or nil }
  local numbers = {}
  for i, name in ipairs(names) do
    if (tonumber(sizes[i] or "") or 0) > Entries.MOST then
      lines:fail("there are %s %s, and the limit is %d", tostring(sizes[i]):sub(1, 30), name, Entries.MOST)
    end
    numbers[i] = #sizes == #names and Lines.whole(sizes[i])
      or lines:wrong(
        header.is_array and "the numbers of rows and columns" or "the numbers of rows, columns and entries"
      )
  end
  local height, width, count = table.unpack(numbers)
  if header.mirror and height ~= width then
    lines:fail("a symmetric matrix must be square, and this is %d x %d", height, width)
  end
  -- A symmetric array lists its lower triangle, and a skew-symmetric one leaves out the diagonal.
  count = count or header.mirror and height * (height + header.mirror[1]) // 2 or height * width
  if height > math.max(matrix_market.MOST_BARE_ROWS, ROWS_PER_ENTRY * count) then
    local message = "the matrix is %d x %d with only %d entries, and the limit is %d rows, or else %d an entry"
    lines:fail(message, height, width, count, matrix_market.MOST_BARE_ROWS, ROWS_PER_ENTRY)
  end
  header.height, header.width, header.count = height, width, count
  return header
end

local NOT_FINITE = { inf = math.huge, infinity = math.huge, nan = 0 / 0 }

---Fortran's exponents may have D or Q for E, and lose the letter if they have three digits.
---@param word string|number|nil
---@return number?
local function value_of(word)
  local value = word
  if type(word) == "string" then
    local sign, name = word:lower():gsub("^([+-]?nan)%b()$", "%1"):match "^([+-]?)(.*)"
    value = NOT_FINITE[name] or tonumber((name:gsub("^([%d.]+)[dq]", "%1e"):gsub("^(%d*%.%d*)([+-]%d%d%d)$", "%1e%2")))
    value = value and name:find "^[^+-]" and (sign == "-" and -value or value)
  end
  return value and value + 0.0 or nil
end

---@alias gpux.MarketReader fun(): integer?, integer?, number?, number? a row, a column and a value's parts

---@param lines gpux.Lines
---@param header gpux.MarketHeader
---@return gpux.MarketReader
local function coordinates(lines, header)
  local parts = header.parts
  return function()
    local words, is_plain = lines:next(" ", true) ---@type any[]?, boolean?
    if not words then
      return nil
    elseif header.is_vector then
      table.insert(words, math.min(2, #words + 1), 1)
    elseif is_plain and #words == 2 + parts then
      return words[1], words[2], (words[3] or 1) + 0.0, (words[4] or 0) + 0.0
    end
    local row, column = Lines.whole(words[1]), Lines.whole(words[2])
    local real, imaginary = value_of(words[3] or 1), parts < 2 and 0 or value_of(words[4])
    if not (row and column and real and imaginary) or #words ~= 2 + parts then
      lines:wrong("a row, a column and " .. VALUE_WORDS[parts])
    end
    return row, column, real, imaginary
  end
end

---Column after column, with any number of values on a line.
---@param lines gpux.Lines
---@param header gpux.MarketHeader
---@return gpux.MarketReader
local function array(lines, header)
  local words, taken = {}, 0
  local function next_value()
    if taken == #words then
      words, taken = lines:next(" ", true) or {}, 0
    end
    taken = math.min(taken + 1, #words)
    return words[taken] and (value_of(words[taken]) or lines:wrong "numbers")
  end
  local below = header.mirror and header.mirror[1] < 0 and 1 or 0
  local row, column = below, 1
  return function()
    row = row + 1
    if row > header.height then
      column = column + 1
      row = header.mirror and column + below or 1
    end
    local real, imaginary = next_value(), header.parts < 2 and 0 or next_value()
    return real and imaginary and row or nil, column, real, imaginary
  end
end

---@param lines gpux.Lines
---@param is_graph boolean values are dropped, and it must be square
---@param is_undirected boolean every entry is mirrored
---@return gpux.SparseMatrix
function matrix_market.read(lines, is_graph, is_undirected)
  local header = read_header(lines)
  local height, width, is_array = header.height, header.width, header.is_array
  if is_graph and height ~= width then
    lines:fail("a graph must be square, and this is %d x %d", height, width)
  end
  local mirror = header.mirror or is_undirected and MIRRORS.symmetric
  local next_entry = (is_array and array or coordinates)(lines, header)
  local entries, is_lower = Entries.new(lines, header.parts > 0 and not is_graph), nil
  local imaginaries = header.parts == 2 and not is_graph and Entries.new(lines, true)
  for done = 0, header.count - 1 do
    local row, column, value, imaginary = next_entry()
    if not (row and column) then
      return lines:fail("the file ends after %d of its %d entries", done, header.count)
    elseif row < 1 or row > height or column < 1 or column > width then
      lines:wrong(("a row from 1 to %d and a column from 1 to %d"):format(height, width))
    elseif not is_array or value ~= 0 or imaginary ~= 0 then
      entries:add(row - 1, column - 1, value)
      if imaginaries then
        imaginaries:add(row - 1, column - 1, imaginary)
      end
      if mirror and row ~= column then
        if entries.values and is_lower == (row < column) then -- mirroring both would double them
          lines:fail "a symmetric matrix lists one side of its diagonal, and this has both; call it general"
        end
        is_lower = row > column
        entries:add(column - 1, row - 1, value * mirror[1])
        if imaginaries then
          imaginaries:add(column - 1, row - 1, imaginary * mirror[2])
        end
      end
    end
  end
  if next_entry() then
    lines:fail("there are more entries than the %d that the file declares", header.count)
  end
  local matrix = entries:compress(height, width)
  matrix.imaginary = imaginaries and imaginaries:compress(height, width).values or nil
  return matrix
end

return matrix_market
