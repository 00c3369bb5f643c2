-- Edge lists as SNAP, KONECT, Gephi, networkx, pandas and R write them: an edge a line.
local Entries = require "gpux.data.entries"
local cells = require "gpux.data.cells"
local check = require "gpux.base.check"
local edge_layout = require "gpux.data.edge_layout"

local edge_list = {}

---Numbers the nodes from 0 in their own order, as files leave gaps and start anywhere.
---@param ... integer[] lists of nodes, which are changed
---@return integer[] ids
local function renumber(...)
  local indices, ids = {}, {}
  for _, ends in ipairs { ... } do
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
  for _, ends in ipairs { ... } do
    for i = 1, #ends do
      ends[i] = indices[ends[i]]
    end
  end
  return ids
end

---The long way through a line whose nodes are not plain digits between the usual separators.
---@param lines gpux.Lines
---@param layout gpux.EdgeLayout
---@return integer? from nil if the line is no row
---@return integer? to
---@return string? type
local function parse_line(lines, layout)
  local line = lines:whole()
  local row = cells.split(line, layout.separator)
  local from, to = cells.whole(row[layout.from]), cells.whole(row[layout.to])
  if not (from and to) or layout.from + layout.to > 3 then
    if cells.comment(line) or not line:find '[^%s,;"]' or line == layout.heading then
      return nil
    end
    row = cells.split(line, edge_layout.separator_for(layout, line))
    from, to = cells.whole(row[layout.from]), cells.whole(row[layout.to])
  end
  if not (from and to) then
    local where = layout.from + layout.to > 3 and (" in columns %d and %d"):format(layout.from, layout.to) or ""
    lines:wrong(("two nodes%s, as whole numbers from 0 to 2^63 - 1"):format(where))
  elseif layout.width and (#row > layout.width or #row < layout.width and layout.separator == " ") then
    lines:wrong(("the heading's %d cells; put quotes round one that holds the separator"):format(layout.width))
  end
  return from, to, row[layout.type]
end

---@param lines gpux.Lines
---@param layout gpux.EdgeLayout
---@param is_undirected boolean
---@return gpux.Entries
---@return integer rows
local function read_edges(lines, layout, is_undirected)
  local entries, rows, width = Entries.new(lines, false), 0, layout.width
  local separator, first, second, third = layout.separator, layout.from, layout.to, layout.type
  local is_labelled = math.min(first, second) > 1
  while true do
    local count, from, to, kind = lines:edge(separator, first, second, third)
    if not count then
      return entries, rows
    elseif is_labelled and lines:whole():find '^"?[Tt][Oo][Tt][Aa][Ll][Ss]?"?[%s,;|]' then
      lines:wrong "an edge; remove the row of totals"
    elseif not from or width and count ~= width then
      from, to, kind = parse_line(lines, layout)
    end
    if from and to then
      local is_mutual = third and layout.is_mutual[(kind or ""):lower()]
      if third and is_mutual == nil then
        lines:wrong(("a direction in column %d, as in the other rows"):format(third))
      end
      rows = rows + 1
      entries:add(from, to)
      if is_undirected or is_mutual then
        entries:add(to, from)
      end
    end
  end
end

---Without a heading, a first line of numbers that is no edge passes for one.
---@param lines gpux.Lines
---@param layout gpux.EdgeLayout
---@param entries gpux.Entries
---@param rows integer
local function check_first_edge(lines, layout, entries, rows)
  local row = layout.first_row
  local first, second, last = cells.whole(row[1]), cells.whole(row[2]), cells.whole(row[#row])
  -- An undirected edge may be listed or counted twice.
  local is_twice = first and last and last > first and (last == 2 * (rows - 1) or 2 * last == rows - 1)
  local may_count = (last == rows - 1 or is_twice) and (#row == 2 or #row == 3 and first == second)
  local may_name = first == 0 and second == 1 and layout.separator == ","
  local least, most = math.maxinteger, 0
  for i = entries.count // rows + 1, (may_count or may_name) and entries.count or 0 do
    least = math.min(least, entries.rows[i], entries.columns[i])
    most = math.max(most, entries.rows[i], entries.columns[i])
  end
  if rows > 1 and (may_count and most <= first or may_name and least > 1) then
    local what = may_name and least > 1 and "be pandas' names for the columns" or "count the nodes and edges"
    edge_layout.refuse(lines.path, ("its first line could %s; if so, remove it"):format(what))
  end
end

---@param entries gpux.Entries
---@return boolean
local function sides_share_a_number(entries)
  local is_left = {}
  for _, id in ipairs(entries.rows) do
    is_left[id] = true
  end
  for _, id in ipairs(entries.columns) do
    if is_left[id] then
      return true
    end
  end
  return false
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
  if rows == 0 then
    check.fail("%s has no edges", lines.path)
  elseif direction == "bipartite" and not is_graph then
    local height, width = #renumber(entries.rows), #renumber(entries.columns)
    return entries:compress(height, width), {}
  elseif direction == "bipartite" then
    join_sides(entries, lines.path)
  elseif layout.says_bipartite and not direction and not is_undirected and sides_share_a_number(entries) then
    local advice = 'begin it with "% bip" if each side has numbers of its own, or else "# Directed" or "# Undirected"'
    check.fail("%s is called bipartite, and has a number in both columns; %s", lines.path, advice)
  elseif not layout.has_names then
    check_first_edge(lines, layout, entries, rows)
  end
  local ids = renumber(entries.rows, entries.columns)
  return entries:compress(#ids, #ids), ids
end

return edge_list
