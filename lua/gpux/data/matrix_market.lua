-- Matrix Market's coordinate format, in which SuiteSparse gives its matrices.
local Entries = require "gpux.data.entries"

local matrix_market = {}

---Even an empty row takes memory. So beyond this many, entries must vouch for them.
matrix_market.MOST_BARE_ROWS = 1 << 24
local ROWS_PER_ENTRY = 64

-- What follows an entry's row and column.
local FIELDS = {
  pattern = { shape = "^(%d+)%s+(%d+)%s*$", words = "a row and a column" },
  real = { shape = "^(%d+)%s+(%d+)%s+(%S+)%s*$", words = "a row, a column and a finite number" },
  complex = { shape = "^(%d+)%s+(%d+)%s+(%S+)%s+%S+%s*$", words = "a row, a column and two numbers" },
}
FIELDS.integer, FIELDS.double = FIELDS.real, FIELDS.real

-- What an entry is multiplied by across the diagonal.
local MIRRORS = { general = false, symmetric = 1, hermitian = 1, ["skew-symmetric"] = -1 }

---@param lines gpux.Lines
---@return boolean
function matrix_market.recognises(lines)
  return lines.path:lower():find "%.mtx$" ~= nil or lines.text:sub(1, 256):lower():find "^%s*%%+%s*matrixmarket" ~= nil
end

---@param lines gpux.Lines
---@return string field
---@return integer|false mirror
local function read_banner(lines)
  local banner = (lines:next() or ""):lower()
  local layout, field, symmetry = banner:match "^%%+%s*matrixmarket%s+matrix%s+(%S+)%s+(%S+)%s+(%S+)%s*$"
  if layout == "array" then
    lines:fail "this is a dense array, and only the coordinate format is read"
  elseif layout ~= "coordinate" or not FIELDS[field] or MIRRORS[symmetry] == nil then
    lines:wrong "%%MatrixMarket matrix coordinate, then real, integer, pattern or complex, then the symmetry"
  end
  return field, MIRRORS[symmetry]
end

---@param lines gpux.Lines
---@return string?
local function next_data(lines)
  local line = lines:next()
  while line and line:find "^%%" do
    line = lines:next()
  end
  return line
end

---@param lines gpux.Lines
---@return integer height
---@return integer width
---@return integer count
local function read_sizes(lines)
  local line = next_data(lines) or lines:fail "the file ends before its line of rows, columns and entries"
  local sizes = { line:match "^(%d+)%s+(%d+)%s+(%d+)%s*$" }
  for i, name in ipairs { "rows", "columns", "entries" } do
    local size = tonumber(sizes[i]) or lines:wrong "the numbers of rows, columns and entries"
    if size > Entries.MOST then
      lines:fail("there are %s %s, and the limit is %d", sizes[i]:sub(1, 30), name, Entries.MOST)
    elseif size == 0 and name ~= "entries" then
      lines:fail("the matrix has no %s", name)
    end
    sizes[i] = size
  end
  local height, width, count = table.unpack(sizes)
  if height > math.max(matrix_market.MOST_BARE_ROWS, ROWS_PER_ENTRY * count) then
    local message = "the matrix is %d x %d with only %d entries, and the limit is %d rows, or else %d an entry"
    lines:fail(message, height, width, count, matrix_market.MOST_BARE_ROWS, ROWS_PER_ENTRY)
  end
  return height, width, count
end

---@param text string
---@return number? # nil unless it is finite
local function value_of(text)
  local value = tonumber(text) or tonumber((text:gsub("[dD]", "e"))) -- Fortran's exponent
  return value and math.abs(value) < math.huge and value + 0.0 or nil
end

---@param lines gpux.Lines
---@param field string
---@return number? row nil at the end of the file
---@return number? column
---@return number? value
local function next_entry(lines, field)
  if field ~= "complex" then
    local row, column, value = lines:numbers(field ~= "pattern")
    if row then
      return row, column, value or 1
    end
  end
  local line = next_data(lines)
  if not line then
    return nil
  end
  local row, column, text = line:match(FIELDS[field].shape)
  local value = row and value_of(text or "1") or lines:wrong(FIELDS[field].words)
  return tonumber(row), tonumber(column), value
end

---@param lines gpux.Lines
---@param is_graph boolean values are dropped, and it must be square
---@param is_undirected boolean every entry is mirrored
---@return gpux.SparseMatrix
function matrix_market.read(lines, is_graph, is_undirected)
  local field, mirror = read_banner(lines)
  if field == "complex" and not is_graph then
    lines:fail "a complex matrix serves only as a graph"
  end
  local height, width, count = read_sizes(lines)
  if height ~= width and (mirror or is_graph) then
    lines:fail("a %s must be square, and this is %d x %d", mirror and "symmetric matrix" or "graph", height, width)
  end
  local entries, is_lower = Entries.new(lines, field ~= "pattern" and not is_graph), nil
  for done = 0, count - 1 do
    local row, column, value = next_entry(lines, field)
    if not (row and column) then
      return lines:fail("the file ends after %d of its %d entries", done, count)
    elseif row < 1 or row > height or column < 1 or column > width then
      lines:wrong(("a row from 1 to %d and a column from 1 to %d"):format(height, width))
    end
    entries:add(row - 1, column - 1, value)
    if row ~= column and (mirror or is_undirected) then
      if entries.values and is_lower == (row < column) then -- mirroring both would double them
        lines:fail "a symmetric matrix lists one side of its diagonal, and this has both; call it general"
      end
      is_lower = row > column
      entries:add(column - 1, row - 1, value * (mirror or 1))
    end
  end
  if next_data(lines) then
    lines:fail("there are more entries than the %d that the file declares", count)
  end
  return entries:compress(height, width)
end

return matrix_market
