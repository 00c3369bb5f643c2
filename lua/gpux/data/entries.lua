-- A sparse matrix's entries in a file's order, and their conversion to compressed rows.

---@class gpux.Entries
---@field count integer
---@field rows integer[] from 0
---@field columns integer[]
---@field values number[]? none for a pattern
---@field package lines gpux.Lines where they come from
local Entries = {}
Entries.__index = Entries

local INDEX_BITS = 28

---Of rows, of columns and of entries.
Entries.MOST = 1 << INDEX_BITS

---@param lines gpux.Lines
---@param has_values boolean
---@return gpux.Entries
function Entries.new(lines, has_values)
  return setmetatable({ lines = lines, count = 0, rows = {}, columns = {}, values = has_values and {} or nil }, Entries)
end

---@param row integer
---@param column integer
---@param value number?
function Entries:add(row, column, value)
  local at = self.count + 1
  if at > Entries.MOST then
    self.lines:fail("there are more than %d entries, which is the limit", Entries.MOST)
  end
  self.count, self.rows[at], self.columns[at] = at, row, column
  if self.values then
    self.values[at] = value
  end
end

---A stable counting sort, which replaces each entry's row by its place in the order of rows.
---@param rows integer[]
---@param height integer
---@return integer[] ends each row's last place, with the row counted from 1
local function place_by_row(rows, height)
  local ends, before = {}, 0
  for row = 1, height do
    ends[row] = 0
  end
  for i = 1, #rows do
    local row = rows[i] + 1
    ends[row] = ends[row] + 1
  end
  for row = 1, height do
    ends[row], before = before, before + ends[row]
  end
  for i = 1, #rows do
    local row = rows[i] + 1
    local place = ends[row] + 1
    ends[row], rows[i] = place, place
  end
  return ends
end

---@param list any[]
---@param places integer[]
---@return any[]
local function placed(list, places)
  local moved = table.move(list, 1, #list, 1, {})
  for i = 1, #list do
    moved[places[i]] = list[i]
  end
  return moved
end

---Most files have each row in order already. Entries in one place keep their order, and so their sum.
---@param columns integer[]
---@param values number[]?
---@param first integer
---@param last integer
local function sort_row(columns, values, first, last)
  local ordered = first
  while ordered < last and columns[ordered] <= columns[ordered + 1] do
    ordered = ordered + 1
  end
  if ordered >= last then
    return
  end
  local keys, old = {}, values and table.move(values, first, last, 1, {})
  for at = first, last do
    keys[at - first + 1] = columns[at] << INDEX_BITS | at - first
  end
  table.sort(keys)
  for at = first, last do
    local key = keys[at - first + 1]
    columns[at] = key >> INDEX_BITS
    if values and old then
      values[at] = old[key % (1 << INDEX_BITS) + 1]
    end
  end
end

---@class gpux.SparseMatrix in compressed sparse rows. The lists count from 1, and the indices in them from 0
---@field height integer
---@field width integer
---@field starts integer[] where each row begins in `columns`, and where the last one ends
---@field columns integer[] rising within a row
---@field values number[]
---@field imaginary number[]? of a complex matrix, whose `values` are the real parts

---Entries in one place are summed; those of a pattern count once, as 1. This uses the entries up.
---@param height integer
---@param width integer
---@return gpux.SparseMatrix
function Entries:compress(height, width)
  local starts = place_by_row(self.rows, height) -- each end gives way to a start once its row is done
  self.columns = placed(self.columns, self.rows)
  self.values = self.values and placed(self.values, self.rows)
  local columns, given, count, first = self.columns, self.values, 0, 1
  local values = given or self.rows
  for row = 1, height do
    local last = starts[row]
    starts[row] = count
    sort_row(columns, given, first, last)
    for at = first, last do
      if at == first or columns[count] ~= columns[at] then
        count = count + 1
        columns[count], values[count] = columns[at], given and given[at] or 1
      elseif given then
        values[count] = values[count] + given[at]
      end
    end
    first = last + 1
  end
  starts[height + 1] = count
  for at = self.count, count + 1, -1 do
    columns[at], values[at] = nil, nil
  end
  return { height = height, width = width, starts = starts, columns = columns, values = values }
end

return Entries
