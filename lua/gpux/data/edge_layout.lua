-- What the top of an edge list says about the rest: its comments, its heading and its first rows.
local cells = require "gpux.data.cells"
local check = require "gpux.base.check"
local edge_columns = require "gpux.data.edge_columns"
local tables = require "gpux.base.tables"

local edge_layout = {}

local SAMPLE_ROWS = 1000
local MOST_TITLES = 20

-- Whether an edge leads both ways, by its cell in Gephi's column `Type`, or in one named `directed`.
local TYPES = { [""] = false, directed = false, undirected = true, mutual = true }
local ANSWERS = { [""] = false, ["true"] = false, ["1"] = false, ["false"] = true, ["0"] = true }

---@class gpux.EdgeLayout
---@field separator string
---@field from integer the column
---@field to integer
---@field type integer? the column of directions
---@field is_mutual table<string, boolean>? by that column's cell, in lower case
---@field width integer? the heading's, where a stray separator could move the nodes
---@field heading string? its line
---@field has_names boolean
---@field first_row string[]
---@field direction "directed"|"undirected"|"bipartite"|"unclear"|nil bipartite as in KONECT
---@field says_bipartite boolean?

local KONECT = { sym = "undirected", asym = "directed", bip = "bipartite" }

---The first line that begins with a mark decides.
---@param layout table
---@param text string a comment or a title
local function note_direction(layout, text)
  text = text:lower():gsub("un%-directed", "undirected"):gsub("^is[ _]?", ""):gsub("^symmetric%f[%A]", "undirected")
  local first, rest = text:match "^%W*(%a*)(.*)"
  local is_denied = rest:find "^%W*false" or rest:find "^%W*no%f[%W]" or rest:find "^%s*[:=]%s*0"
  if layout.is_marked then
    return
  elseif KONECT[first] then
    layout.direction, layout.is_marked = KONECT[first], true
  elseif first == "directed" or first == "undirected" then
    layout.direction, layout.is_marked = (first == "undirected") == not is_denied and "undirected" or "directed", true
  elseif text:find "undirected" then
    local is_qualified = text:find "%f[%a]directed" or text:find "%f[%a]not?%f[%A]" or text:find "false"
    layout.direction = is_qualified and "unclear" or "undirected"
  end
  layout.says_bipartite = layout.says_bipartite or text:find "bipartite" ~= nil
end

---@param line string
---@return string[]? # nil unless the line could be a heading
local function names_in(line)
  local names = cells.split(line, cells.commonest_separator(line))
  local numbers = tables.keep(names, function(name)
    return tonumber(name)
  end)
  local is_pandas = line:find '^"?"?[,;]%d' and #numbers == #names - 1 -- its columns have numbers for names
  return #names > 0 and (#numbers == 0 or is_pandas) and names or nil
end

---@param line string
---@return boolean
local function is_edge(line)
  local row = cells.split(line, cells.first_separator(line))
  return cells.whole(row[1]) ~= nil and cells.whole(row[2]) ~= nil
end

---@param lines gpux.Lines
---@return { text: string, number: integer }[] top the lines that are no comments, as far as they are looked at
---@return string[] comments above the first edge
local function read_top(lines)
  local top, comments, has_edge = {}, {}, false
  local ahead = lines:copy()
  while #top < SAMPLE_ROWS and ahead:next() do
    local line = ahead:whole()
    local comment = cells.comment(line)
    if comment and not has_edge then
      comments[#comments + 1] = comment
    elseif not comment and line:find '[^%s,;"]' then
      top[#top + 1], has_edge = { text = line, number = ahead.number }, has_edge or is_edge(line)
    end
  end
  return top, comments
end

---The last line of names above the edges. Only one with known names can have several titles above it,
---as they could be edges between nodes with names.
---@param top { text: string }[]
---@return integer # its place; 0 for none
local function find_heading(top)
  local named, unnamed = 0, 0
  for i = 1, math.min(#top, MOST_TITLES) do
    local names = names_in(top[i].text)
    if is_edge(top[i].text) or named > 0 and not names then
      break
    end
    named = names and edge_columns.named(names) and i or named
    unnamed = names and i <= 2 and (i == 1 or not tonumber(names[2] or "")) and i or unnamed
  end
  return named > 0 and named or unnamed
end

---SNAP and NumPy write the heading as a comment.
---@param comments string[]
---@param width integer of the first row
---@return string[]?
local function names_in_comments(comments, width)
  for i = #comments, 1, -1 do
    local names = names_in((comments[i]:gsub("^[%a ]+:%s*", ""))) or {}
    local sources, targets = edge_columns.named(names)
    local is_prose = sources and names[sources[1]]:lower() == "from" and targets[1] == sources[1] + 2
    if sources and not is_prose and (#names == width or sources[1] + targets[1] == 3) then
      return names
    end
  end
  return nil
end

---@param layout table
---@param names string[]
---@param rows string[][]
local function note_column_of_directions(layout, names, rows)
  for column, name in ipairs(tables.map(names, string.lower)) do
    local meanings = name:find "^i?s?_?directed$" and ANSWERS or (name:find "type$" or name == "direction") and TYPES
    for _, row in ipairs(meanings and rows or {}) do
      local cell = (row[column] or ""):lower()
      if cell ~= "" and meanings[cell] ~= nil then
        layout.type, layout.is_mutual = column, meanings
        return
      end
    end
  end
end

---@param layout table
---@param line string a row
---@return string[]
local function row_of(layout, line)
  return cells.split(line, edge_layout.separator_for(layout, line))
end

---The heading's separator, unless the row was typed with another.
---@param layout gpux.EdgeLayout
---@param line string
---@return string
function edge_layout.separator_for(layout, line)
  local is_kept = layout.heading and layout.separator ~= " " and line:find(layout.separator, 1, true)
  return is_kept and layout.separator or cells.first_separator(line)
end

---@param path string
---@param doubt string
---@return any
function edge_layout.refuse(path, doubt)
  return check.fail("%s is ambiguous as an edge list: %s. To settle it, %s", path, doubt, edge_columns.ADVICE)
end

---R's write.table gives its column of row names no heading.
---@param lines gpux.Lines
---@param heading string?
---@param first_row string
---@param names string[]
---@param rows string[][]
---@return boolean
local function has_row_names(lines, heading, first_row, names, rows)
  if not heading then
    return #rows[1] > 2 and first_row:find '^"%d+"[%s,;]+%d' ~= nil
  elseif not edge_columns.may_have_row_names(names, rows) then
    return false
  elseif heading:find '^"' and first_row:find '^"' or heading:find "^%s" and not first_row:find "^%s" then
    return true
  elseif edge_columns.may_be_index(rows, 1) and rows[1][1] == "1" and rows[#rows][1] == tostring(#rows) then
    return true
  end
  local sources, targets = edge_columns.named(names)
  for _, row in ipairs(rows) do
    if not (cells.whole(row[(sources or { 1 })[1] + 1]) and cells.whole(row[(targets[1] or 2) + 1])) then
      return false
    end
  end
  return edge_layout.refuse(lines.path, "the heading is one name short, for either the first column or the last")
end

---@param lines gpux.Lines at the start; it is left past the heading
---@return gpux.EdgeLayout
function edge_layout.read(lines)
  local top, comments = read_top(lines)
  local place, layout = find_heading(top), {}
  local first_row = (top[place + 1] or check.fail("%s has no edges", lines.path)).text
  for _, text in ipairs(comments) do
    note_direction(layout, text)
  end
  for i = 1, place - 1 do
    note_direction(layout, top[i].text)
  end
  while place > 0 and lines.number < top[place].number do
    lines:next()
  end
  layout.heading = place > 0 and #names_in(top[place].text) > 1 and top[place].text or nil -- one word is a title
  layout.separator = cells.commonest_separator(layout.heading or "")
  layout.separator = edge_layout.separator_for(layout, first_row)
  local rows = {}
  for i = place + 1, #top do
    rows[#rows + 1] = top[i].text ~= layout.heading and row_of(layout, top[i].text) or nil
  end
  rows[1] = rows[1] or {}

  local names = layout.heading and names_in(layout.heading) or names_in_comments(comments, #rows[1]) or {}
  if has_row_names(lines, layout.heading, first_row, names, rows) then
    table.insert(names, 1, "")
  elseif #names == 0 and KONECT[(comments[1] or ""):match "^%a*"] then
    names = { "source", "target" }
  elseif #names == 0 and #rows[1] > 2 and cells.whole(rows[1][3]) then
    local words = names_in(comments[#comments] or "") or {}
    if #words == #rows[1] and not words[1]:find ":$" and edge_columns.may_label(words[1]) then
      edge_layout.refuse(lines.path, "its last comment could be a heading, by which the first column holds no nodes")
    end
  end
  local from, to = edge_columns.find(names, rows)
  layout.from, layout.to = from or edge_layout.refuse(lines.path, to --[[@as string]]), to
  layout.has_names, layout.first_row = #names > 0, rows[1]
  layout.width = layout.heading and layout.from + layout.to > 3 and #names or nil
  note_column_of_directions(layout, names, rows)
  return layout
end

return edge_layout
