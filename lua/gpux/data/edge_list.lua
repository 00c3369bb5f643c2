-- Edge lists as SNAP, KONECT, Gephi, networkx, pandas and R write them: an edge a line.
local Entries = require "gpux.data.entries"
local Lines = require "gpux.data.lines"
local check = require "gpux.base.check"
local edge_layout = require "gpux.data.edge_layout"
local tables = require "gpux.base.tables"

local edge_list = {}

---Numbers the nodes from 0 in their own order, as files leave gaps and start anywhere.
---@param ... integer[] lists of nodes, which are changed
---@return integer[] ids
local function renumber(...)
  local indices, ids = {}, {}
  for _, ends in ipairs { ... } do
    for i = 1, #ends do
      local id = ends[i]
      if not indices[id] then
        indices[id], ids[#ids + 1] = 0, id
      end
    end
  end
  table.sort(ids)
  for index, id in ipairs(ids) do
    indices[id] = index - 1
  end
  for _, ends in ipairs { ... } do
    for i = 1, #ends do
      ends[i] = indices[ends[i]]
    end
  end
  return ids
end

---@param lines gpux.Lines
---@param layout gpux.EdgeLayout
---@param row gpux.Cells of the current line
---@return any[]? # with its nodes as integers; nil if the line is no row
local function checked_row(lines, layout, row)
  local line, from, to = lines:current(), layout.from, layout.to
  if edge_layout.is_no_row(line, layout.heading) then
    return nil
  elseif not (Lines.whole(row[from]) and Lines.whole(row[to])) then
    row = Lines.split(line, edge_layout.separator(line, layout.heading))
  end
  local is_elsewhere, width = from + to > 3, layout.heading and #layout.names
  if not (Lines.whole(row[from]) and Lines.whole(row[to])) then
    local where = is_elsewhere and (" in columns %d and %d"):format(from, to) or ""
    lines:wrong(("two nodes%s, as whole numbers from 0 to 2^63 - 1"):format(where))
  elseif line:lower():find '^"?totals?"?[%s,;|]' then
    lines:wrong "an edge; remove the row of totals"
  elseif is_elsewhere and width and (#row > width or #row < width and layout.separator == " ") then
    lines:wrong(("the heading's %d cells; put quotes round one that holds the separator"):format(width))
  end
  row[from], row[to] = Lines.whole(row[from]), Lines.whole(row[to])
  return row
end

---@param lines gpux.Lines
---@param layout gpux.EdgeLayout
---@param is_undirected boolean
---@return gpux.Entries
---@return integer rows
local function read_edges(lines, layout, is_undirected)
  local entries, rows, from, to = Entries.new(lines, false), 0, layout.from, layout.to
  local row, is_plain = lines:next(layout.separator) ---@type any[]?, boolean?
  while row do
    if from + to > 3 then
      is_plain = #row == #layout.names
        and type(row[from]) == "number"
        and type(row[to]) == "number"
        and not (type(row[1]) == "string" and row[1]:find '^"?[#%%Tt]') -- as a comment and a total begin
    end
    if not is_plain then
      row = checked_row(lines, layout, row)
    end
    if row then
      local is_mutual = layout.type and layout.is_mutual[tostring(row[layout.type] or ""):lower()]
      if layout.type and is_mutual == nil then
        lines:wrong(("a direction in column %d, as in the other rows"):format(layout.type))
      end
      local source, target = row[from], row[to]
      rows = rows + 1
      entries:add(source, target)
      if is_undirected or is_mutual then
        entries:add(target, source)
      end
    end
    row, is_plain = lines:next(layout.separator)
  end
  return entries, rows
end

---Without a heading, a first line of numbers that is no edge would pass for one.
---@param lines gpux.Lines
---@param layout gpux.EdgeLayout
---@param entries gpux.Entries
---@param rows integer
local function check_first_edge(lines, layout, entries, rows)
  local row = layout.first_row
  if row[1] == 0 and row[2] == 1 and (row[3] or 2) == 2 and layout.separator == "," then
    edge_layout.refuse(lines.path, "its first line could be pandas' names for the columns; if so, remove it")
  end
  -- An undirected edge may be listed or counted twice.
  local nodes, edges = Lines.whole(row[1]), Lines.whole(row[#row])
  local is_twice = edges and edges > nodes and (edges == 2 * (rows - 1) or 2 * edges == rows - 1)
  local may_count = rows > 1 and (edges == rows - 1 or is_twice) and (#row == 2 or #row == 3 and row[1] == row[2])
  for i = entries.count // rows + 1, may_count and entries.count or 0 do
    may_count = may_count and math.max(entries.rows[i], entries.columns[i]) <= nodes
  end
  if may_count then
    edge_layout.refuse(lines.path, "its first line could count the nodes and edges; if so, remove it")
  end
end

---KONECT counts each side of a bipartite graph from 1. As nodes, the right side follows the left.
---@param entries gpux.Entries
---@param path string
local function join_sides(entries, path)
  local offset = 0
  for _, id in ipairs(entries.rows) do
    offset = math.max(offset, id)
  end
  for i = 1, entries.count do
    local right = entries.columns[i] + offset
    if right <= offset then
      check.fail("%s: a bipartite graph's nodes count from 1, and both sides together to 2^63 - 1", path)
    end
    entries.columns[i] = right
    entries:add(right, entries.rows[i])
  end
end

---@param lines gpux.Lines
---@param is_graph boolean
---@param is_undirected boolean even if the file does not say so
---@return gpux.SparseMatrix
---@return integer[] ids each node's number in the file; none for a matrix with two sides
function edge_list.read(lines, is_graph, is_undirected)
  local layout = edge_layout.read(lines)
  local direction = layout.direction
  if direction == "unclear" and not is_undirected then
    check.fail('%s does not say plainly if it is directed; begin it with "# Directed" or "# Undirected"', lines.path)
  end
  is_undirected = direction ~= "bipartite" and (is_undirected or direction == "undirected")
  local entries, rows = read_edges(lines, layout, is_undirected)
  if direction == "bipartite" and not is_graph then
    local height, width = #renumber(entries.rows), #renumber(entries.columns)
    return entries:compress(height, width), {}
  elseif direction == "bipartite" then
    join_sides(entries, lines.path)
  elseif
    layout.says_bipartite
    and not direction
    and not is_undirected
    and #tables.without(entries.rows, entries.columns) < entries.count
  then
    local advice = 'begin it with "% bip" if each side has numbers of its own, or else "# Directed" or "# Undirected"'
    check.fail("%s is called bipartite, and has a number in both columns; %s", lines.path, advice)
  elseif not layout.names[1] then
    check_first_edge(lines, layout, entries, rows)
  end
  local ids = renumber(entries.rows, entries.columns)
  return entries:compress(#ids, #ids), ids
end

return edge_list
