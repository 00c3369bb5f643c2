-- What the top of an edge list says about the rest: its comments, its heading and its first rows.
local Lines = require "gpux.data.lines"
local check = require "gpux.base.check"
local edge_columns = require "gpux.data.edge_columns"
local tables = require "gpux.base.tables"

local edge_layout = {}

local SAMPLE_ROWS, MOST_TITLES = 1000, 20

-- Whether an edge leads both ways, by its cell in Gephi's column `Type`, or in one named `directed`.
local TYPES = { [""] = false, directed = false, undirected = true, mutual = true }
local ANSWERS = { [""] = false, ["true"] = false, ["1"] = false, ["false"] = true, ["0"] = true }

local KONECT = { sym = "undirected", asym = "directed", bip = "bipartite" }

---@class gpux.EdgeLayout
---@field heading string? its line
---@field separator string
---@field names string[] of the columns; none without a heading
---@field first_row gpux.Cells
---@field from integer the column
---@field to integer
---@field type integer? the column of directions
---@field is_mutual table<string, boolean>? by that column's cell, in lower case
---@field direction "directed"|"undirected"|"bipartite"|"unclear"|nil bipartite as in KONECT
---@field says_bipartite boolean?

---Names may have spaces in them, so any other separator comes first.
---@param line string
---@return string
local function commonest_separator(line)
  local bare, best, most = line:gsub('%b""', "x"):match "%S.*%S" or "", " ", 0
  for mark in (",;|\t"):gmatch "." do
    local count = select(2, bare:gsub(mark, ""))
    if count > most then
      best, most = mark, count
    end
  end
  return best
end

---Whether the line is a comment, has only empty cells, or repeats the heading.
---@param line string
---@param heading string?
---@return boolean
function edge_layout.is_no_row(line, heading)
  return Lines.comment(line) ~= nil or not line:find '[^%s,;"]' or line == heading
end

---The heading's, or else the one after the row's first cell: "1,5 2,5" is no edge from 1 to 5.
---@param line string a row
---@param heading string?
---@return string
function edge_layout.separator(line, heading)
  local usual = commonest_separator(heading or "")
  return usual ~= " " and line:find(usual, 1, true) and usual
    or line:match("^[^%s,;|]*%s*([,;|])", line:find "%S" or 1)
    or " "
end

---@param line string
---@return string[]? # nil unless the line could be a heading
local function names_in(line)
  local names = tables.map(Lines.split(line, commonest_separator(line)), tostring)
  local is_of_pandas = line:find '^"?"?[,;]0[,;]1' -- an index, and columns that have numbers for names
  return names[1] and (is_of_pandas or not tables.any(names, tonumber)) and names or nil
end

---The heading is the last line without numbers above the edges. More than one title can stand above it
---only if it names both ends, as they could be edges between nodes with names.
---@param lines gpux.Lines it is left past the heading
---@return string? heading
---@return string[] notes the comments and the titles
local function read_top(lines)
  local ahead, notes, count, heading, is_named = lines:copy(), {}, 0, nil, false
  while count < MOST_TITLES and ahead:next " " do
    local line = ahead:current()
    if Lines.comment(line) then
      notes[#notes + 1] = Lines.comment(line)
    elseif not edge_layout.is_no_row(line) then
      local row, names = Lines.split(line, edge_layout.separator(line)), names_in(line)
      if Lines.whole(row[1]) and Lines.whole(row[2]) or is_named and not names then
        break
      end
      count = count + 1
      if names and (count <= 2 and not is_named or edge_columns.named(names)) then
        notes[#notes + 1], heading, is_named = heading, line, edge_columns.named(names) ~= nil
        lines:go_to(ahead)
      end
    end
  end
  if heading and #names_in(heading) == 1 then -- one word is a title
    return nil, tables.join(notes, { heading })
  end
  return heading, notes
end

---The first note that begins with a mark decides.
---@param notes string[]
---@return "directed"|"undirected"|"bipartite"|"unclear"|nil
local function direction_in(notes)
  local direction
  for _, note in ipairs(notes) do
    note = note:lower():gsub("un%-directed", "undirected"):gsub("^is[ _]?", ""):gsub("^symmetric%f[%A]", "undirected")
    local first, rest = note:match "^%W*(%a*)(.*)"
    local is_denied = rest:find "^%W*false" or rest:find "^%W*no%f[%W]" or rest:find "^%s*[:=]%s*0"
    if KONECT[first] or first == "directed" or first == "undirected" then
      return KONECT[first] or (first == "undirected") == not is_denied and "undirected" or "directed"
    elseif note:find "undirected" then
      local is_qualified = note:find "%f[%a]directed" or note:find "%f[%a]not?%f[%A]" or note:find "false"
      direction = is_qualified and "unclear" or "undirected"
    end
  end
  return direction
end

---@param path string
---@param doubt string
---@return any
function edge_layout.refuse(path, doubt)
  local advice = "put a heading above the edges that names every column, and two of them source and target"
  return check.fail("%s is ambiguous as an edge list: %s. To settle it, %s", path, doubt, advice)
end

---SNAP and NumPy write the heading as a comment, and KONECT's first two columns are always the nodes.
---@param notes string[]
---@param row gpux.Cells the first
---@param path string
---@return string[]
local function names_in_notes(notes, row, path)
  for i = #notes, 1, -1 do
    local names = names_in((notes[i]:gsub("^[%a ]+:%s*", ""))) or {}
    local sources, targets = edge_columns.named(names)
    local is_prose = sources and names[sources[1]]:lower() == "from" and targets[1] == sources[1] + 2
    if sources and not is_prose and (#names == #row or sources[1] + targets[1] == 3) then
      return names
    end
  end
  local last = names_in(notes[#notes] or "") or {}
  if KONECT[(notes[1] or ""):match "^%a*"] then
    return { "source", "target" }
  elseif #last == #row and Lines.whole(row[3]) and not last[1]:find ":$" and edge_columns.is_no_node(last[1]) then
    edge_layout.refuse(path, "its last comment could be a heading, by which the first column holds no nodes")
  end
  return {}
end

---R's write.table gives its column of row names no heading. They are quoted, indented under it, or 1, 2, 3.
---@param layout gpux.EdgeLayout
---@param first_line string
---@param rows gpux.Cells[]
---@param path string
---@return boolean
local function has_row_names(layout, first_line, rows, path)
  local heading, is_counted, are_all_whole = layout.heading, true, true
  if not heading then
    return #rows[1] > 2 and first_line:find '^"%d+"[%s,;]+%d' ~= nil
  elseif #rows[1] ~= #layout.names + 1 or #tables.group(rows, 1) < #rows then
    return false
  end
  for i, row in ipairs(rows) do
    is_counted, are_all_whole = is_counted and row[1] == i, are_all_whole and Lines.whole(row[3]) ~= nil
  end
  if heading:find '^"' and first_line:find '^"' or heading:find "^%s" and not first_line:find "^%s" then
    return true
  elseif are_all_whole and not (is_counted and edge_columns.may_be_index(rows, 1)) then
    edge_layout.refuse(path, "the heading is one name short, for either the first column or the last")
  end
  return are_all_whole
end

---@param layout gpux.EdgeLayout
---@param rows gpux.Cells[]
local function find_column_of_directions(layout, rows)
  for column, name in ipairs(tables.map(layout.names, string.lower)) do
    local meanings = name:find "^i?s?_?directed$" and ANSWERS or (name:find "type$" or name == "direction") and TYPES
    for _, row in ipairs(meanings and rows or {}) do
      local cell = tostring(row[column] or ""):lower()
      if cell ~= "" and meanings[cell] ~= nil then
        layout.type, layout.is_mutual = column, meanings
        return
      end
    end
  end
end

---@param lines gpux.Lines at the start; it is left past the heading
---@return gpux.EdgeLayout
function edge_layout.read(lines)
  local heading, notes = read_top(lines)
  local ahead, rows, first_line = lines:copy(), {}, nil
  while #rows < SAMPLE_ROWS and ahead:next " " do
    local line = ahead:current()
    if not edge_layout.is_no_row(line, heading) then
      rows[#rows + 1], first_line = Lines.split(line, edge_layout.separator(line, heading)), first_line or line
    end
  end
  first_line = first_line or check.fail("%s has no edges", lines.path)
  local layout = {
    heading = heading,
    separator = edge_layout.separator(first_line, heading),
    names = heading and names_in(heading) or names_in_notes(notes, rows[1], lines.path),
    first_row = rows[1],
    direction = direction_in(notes),
    says_bipartite = table.concat(notes, " "):lower():find "bipartite" ~= nil,
  }
  if has_row_names(layout, first_line, rows, lines.path) then
    table.insert(layout.names, 1, "")
  end
  local from, to = edge_columns.find(layout.names, rows)
  layout.from, layout.to = from or edge_layout.refuse(lines.path, to --[[@as string]]), to
  find_column_of_directions(layout, rows)
  return layout
end

return edge_layout
