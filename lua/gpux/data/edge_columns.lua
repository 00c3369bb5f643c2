-- Which columns of an edge list hold its nodes. The heading says so, or else the rows must leave no doubt.
local Lines = require "gpux.data.lines"
local tables = require "gpux.base.tables"

local edge_columns = {}

-- Words for the two ends of an edge. An earlier pair wins, as `start` and `end` may be times.
local ENDS = {
  { " source src from origin ", " target tgt trg dst dest destination to sink " },
  { " sender follower citing parent ", " receiver recipient followee followed cited child " },
  { " caller pre init ", " callee post term " },
  { " u i row ", " v j col column " },
  { " u ", " i " },
  { " start ", " end " },
  { " 1 a ", " 2 b " },
}
local FILLERS = { "index", "number", "n?idx?", "node", "vertex", "user" }

local NO_NODES = [[ index idx edge edgeid eid rowid weight w value time timestamp date year rating score sign label type
  count cost distance ]]

-- Two nodes, a weight and a time.
local MOST_UNNAMED_COLUMNS = 4

-- So many first nodes in rising order, none of them twice, are no chance.
local LONG_RISE = 16

---@param words string each between spaces
---@param word string
---@return boolean
local function has(words, word)
  return words:find("%s" .. word .. "%s") ~= nil and word ~= ""
end

---@param name string
---@return string
local function plain(name)
  return (name:lower():gsub("%(.*", ""):gsub("%W", ""))
end

---"FromNodeId", "source_id" and "node1" are "from", "source" and "1".
---@param name string
---@return string
local function stem(name)
  name = plain(name)
  for _, filler in ipairs(FILLERS) do
    name = name:gsub("^" .. filler, ""):gsub(filler .. "$", "")
  end
  return name
end

---Whether the name is that of a data frame's index, or of an edge's number, weight or the like.
---@param name string
---@return boolean
function edge_columns.is_no_node(name)
  return name == "" or name:find "^Unnamed: " ~= nil or has(NO_NODES, plain(name))
end

---@param names string[]
---@param columns? integer[] to choose from; all unless given
---@return integer[]? sources nil unless both ends have names of their own, such as `src` and `dst`
---@return integer[] targets
function edge_columns.named(names, columns)
  for _, pair in ipairs(ENDS) do
    local ends = tables.map(pair, function(words)
      return tables.keep(columns or tables.sorted_keys(names), function(column)
        return has(words, stem(names[column]))
      end)
    end)
    if ends[1][1] and ends[2][1] then
      return ends[1], ends[2]
    end
  end
  return nil, {}
end

---The pairs of columns whose names differ only in a word for each end, as do `origin_airport` and
---`dest_airport`. `start_time` and `end_time` are no nodes.
---@param names string[]
---@param columns integer[]
---@return integer[][]
local function pairs_in_longer_names(names, columns)
  local by_rest = {}
  for _, column in ipairs(columns) do
    local words = names[column]:gsub("(%l)(%u)", "%1 %2"):gsub("%d+", " %0 "):lower()
    for start, word, after in words:gmatch "()(%w+)()" do
      local rest = words:sub(1, start - 1) .. words:sub(after)
      for i, pair in ipairs(has(NO_NODES, plain(rest)) and {} or ENDS) do
        local side, key = has(pair[1], word) and 1 or has(pair[2], word) and 2, ("%d %d %s"):format(i, start, rest)
        by_rest[key] = side and tables.merge(by_rest[key] or {}, { [side] = column }) or by_rest[key]
      end
    end
  end
  local found = {}
  for _, pair in pairs(by_rest) do
    found[#found + 1] = pair[1] and pair[2] and pair or nil
  end
  return found
end

---Whether the column could be a data frame's index before two nodes, also if rows were shuffled or dropped.
---Not so if each row leads to the next, as in a path or a ring.
---@param rows gpux.Cells[]
---@param column integer
---@return boolean
function edge_columns.may_be_index(rows, column)
  local seen, least, most, is_path, is_rising = {}, math.maxinteger, -1, true, true
  for i, row in ipairs(rows) do
    local number = Lines.whole(row[column])
    if not (number and Lines.whole(row[column + 2])) or seen[number] then
      return false
    end
    is_path = is_path and (i == 1 or Lines.whole(rows[i - 1][column + 1]) == number)
    is_rising, seen[number] = is_rising and number > most, true
    least, most = math.min(least, number), math.max(most, number)
  end
  return not is_path and (least <= 1 and most - least == #rows - 1 or is_rising and #rows >= LONG_RISE)
end

---Why columns without names might not be two nodes and their attributes.
---@param rows gpux.Cells[]
---@param first integer the column
---@return string?
local function doubt_about(rows, first)
  local width
  for _, row in ipairs(rows) do
    local count = 0
    while tonumber(row[first + count] or "") do
      count = count + 1
    end
    if width and count ~= width and count > 0 and Lines.whole(row[first + 2] or rows[1][first + 2]) then
      return "its lines differ in length, as in an adjacency list or after a line of counts"
    end
    width = width or count
  end
  if width > MOST_UNNAMED_COLUMNS or width > 2 and #rows <= MOST_UNNAMED_COLUMNS then
    return ("its %d columns of numbers could be a dense matrix, which needs Matrix Market's format"):format(width)
  end
  return edge_columns.may_be_index(rows, first) and "its first column could number the rows" or nil
end

---@param names string[] of the columns
---@param rows gpux.Cells[] the first ones
---@return integer? from nil if it is in doubt
---@return integer|string to or the doubt
local function by_heading(names, rows)
  -- Of `source` and `source_id`, one may hold names.
  local numbered = tables.keep(tables.sorted_keys(names), function(column)
    return Lines.whole(rows[1][column])
  end)
  local sources, targets = edge_columns.named(names, numbered)
  if not sources then
    sources, targets = edge_columns.named(names)
  end
  if sources and #sources + #targets > 2 then
    local rivals = #sources > 1 and sources or targets
    return nil, ("the columns %s and %s name the same end of an edge"):format(names[rivals[1]], names[rivals[2]])
  elseif sources then
    return sources[1], targets[1]
  end
  local left = tables.keep(numbered, function(column)
    return not edge_columns.is_no_node(names[column])
  end)
  local found = pairs_in_longer_names(names, left)
  -- After two other columns of nodes, as in buyer, seller, src_port, dst_port, a pair says nothing.
  if #found == 1 and math.min(found[1][1], found[1][2]) <= left[2] then
    return found[1][1], found[1][2]
  elseif #numbered < 2 then
    return 1, 2 -- and the first row is refused for what it holds
  elseif #left ~= 2 then
    return nil, "its heading does not say which two columns hold the nodes"
  elseif has(ENDS[1][2], stem(names[left[1]])) or has(ENDS[1][1], stem(names[left[2]])) then
    return left[2], left[1]
  end
  return left[1], left[2]
end

---@param names string[] of the columns; none without a heading
---@param rows gpux.Cells[] the first ones
---@return integer? from nil if it is in doubt
---@return integer|string to or the doubt
function edge_columns.find(names, rows)
  local first = names[1] == "" and 2 or 1
  if #names > 3 and first == 2 and tostring(rows[1][1]) == names[2] and tostring((rows[2] or {})[1]) == names[3] then
    return nil, "its rows and columns have the same names, as in a dense matrix, which needs Matrix Market's format"
  end
  for i = first, #names do
    -- pandas and R number the columns that had no names.
    if names[i] ~= tostring(i - first) and not names[i]:find(("^[VX]%d$"):format(i - first + 1)) then
      return by_heading(names, rows)
    end
  end
  local doubt = doubt_about(rows, first)
  return not doubt and first or nil, doubt or first + 1
end

return edge_columns
