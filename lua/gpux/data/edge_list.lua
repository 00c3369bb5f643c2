-- Edge lists as SNAP writes them: two nodes' numbers a line, after comments.
local Entries = require "gpux.data.entries"
local check = require "gpux.check"

local edge_list = {}

-- Headings of a first column that holds where edges lead.
local TARGETS = { to = true, target = true, dst = true, destination = true }

---Without quotes. The line's first separator is its only one, so "1,5 2,5" is no edge from 1 to 5.
---@param line string
---@return string first
---@return string second
local function first_cells(line)
  local first, mark, rest = line:match "^([^%s,;]*)%s*([,;]?)%s*(.*)"
  local second = mark == "" and rest:match "^%S*" or rest:match("^[^" .. mark .. "]*"):match "^.*%S" or ""
  return first:match '^"(.*)"$' or first, second:match '^"(.*)"$' or second
end

---NumPy's savetxt writes 7 as 7.000000000000000000e+00, but 7.000 may be seven thousand.
---@param cell string
---@return integer?
local function node_of(cell)
  local number = cell:find "^%d[%d.eE+]*$" and not cell:find "^[1-9]%d?%d?%.%d%d%d$" and tonumber(cell)
  local is_exact = number and (math.type(number) == "integer" or number < 2 ^ 53)
  return is_exact and math.tointeger(number) or nil
end

---Such as #N/A or #REF!, which would pass for a comment.
---@param cell string
---@return boolean
local function is_spreadsheet_error(cell)
  return cell == "#N/A" or cell:find "^#%u[%u/0]*[!?]$" ~= nil
end

---Numbers the nodes from 0 in their own order, as files leave gaps and start anywhere.
---@param entries gpux.Entries
---@return integer[] ids
local function renumber(entries)
  local indices, ids = {}, {}
  for _, ends in ipairs { entries.rows, entries.columns } do
    for _, id in ipairs(ends) do
      if not indices[id] then
        indices[id], ids[#ids + 1] = 0, id
      end
    end
  end
  table.sort(ids)
  for index, id in ipairs(ids) do
    indices[id] = index - 1
  end
  for i, from in ipairs(entries.rows) do
    entries.rows[i], entries.columns[i] = indices[from], indices[entries.columns[i]]
  end
  return ids
end

---@class gpux.EdgeListTop what the lines before the first edge have said
---@field is_undirected boolean
---@field has_title boolean?
---@field heading string? of the first column

---@param line string
---@return boolean
local function is_heading(line)
  return line:find '^"?%a' ~= nil and not line:find '[%s,;]"?%d'
end

---Only a heading below tells a title from an edge between nodes with names.
---@param lines gpux.Lines
---@param line string the current one
---@return boolean
local function is_title(lines, line)
  return line:find "[^%s,;]" ~= nil and is_heading(lines:peek())
end

---@param lines gpux.Lines
---@param line string the current one, which is no edge
---@param top gpux.EdgeListTop? while there has been none
local function read_remark(lines, line, top)
  if line:find '^"?[#%%]' and not is_spreadsheet_error((first_cells(line))) then
    if top and line:lower():find '^"?[#%%]+%s*undirected' then
      top.is_undirected = true
    end
  elseif top and not (top.has_title or top.heading) and is_title(lines, line) then
    top.has_title = true
  elseif top and not top.heading and is_heading(line) then
    top.heading = first_cells(line):lower()
  elseif line:find "[^%s,;]" then
    lines:wrong "two nodes, as whole numbers from 0 to 2^63 - 1"
  end
end

---Whatever follows the two nodes, such as a weight or a time, is left out.
---@param lines gpux.Lines
---@param top gpux.EdgeListTop? while there has been no edge
---@return integer? from nil at the end of the file
---@return integer? to
local function next_edge(lines, top)
  local from, to = lines:numbers(false)
  if not from then
    from, to = lines:numbers(true)
  end
  if from then
    return from, to
  end
  for line in lines.next, lines do
    local first, second = first_cells(line)
    local start, finish = node_of(first), node_of(second)
    if start and finish then
      return start, finish
    end
    read_remark(lines, line, top)
  end
  return nil
end

-- Two nodes, a weight and a time.
local USUAL_COLUMNS = 4

---A dense matrix of whole numbers passes for an edge list with further columns.
---@param path string
---@param line string the first edge's
---@param rows integer
local function warn_if_dense(path, line, rows)
  local columns = 0
  for cell in line:gmatch "[^%s,;]+" do
    columns = columns + (tonumber(cell) and 1 or 0)
  end
  if columns > USUAL_COLUMNS or columns > 2 and columns == rows then
    local warning = "%s has %d columns of numbers, and only the first two are read, as an edge list; "
      .. "save a dense matrix in Matrix Market's coordinate format"
    check.warn(warning:format(path, columns))
  end
end

---@param lines gpux.Lines
---@param is_undirected boolean even if the file does not say so
---@return gpux.SparseMatrix
---@return integer[] ids each node's number in the file
function edge_list.read(lines, is_undirected)
  local entries, top = Entries.new(lines, false), { is_undirected = is_undirected }
  local from, to = next_edge(lines, top)
  local first_line, rows = lines:current(), 0
  while from and to do
    rows = rows + 1
    if TARGETS[top.heading] then
      from, to = to, from
    end
    entries:add(from, to)
    if top.is_undirected then
      entries:add(to, from)
    end
    from, to = next_edge(lines)
  end
  if entries.count == 0 then
    check.fail("%s has no edges", lines.path)
  elseif not top.heading then
    warn_if_dense(lines.path, first_line, rows)
  end
  local ids = renumber(entries)
  return entries:compress(#ids, #ids), ids
end

return edge_list
