-- Which columns of an edge list hold its nodes. The heading says so, or else the rows must leave no doubt.
local cells = require "gpux.data.cells"
local tables = require "gpux.base.tables"

local edge_columns = {}

---@param words string
---@return table<string, true>
local function set_of(words)
  local set = {}
  for word in words:gmatch "%S+" do
    set[word] = true
  end
  return set
end

-- Names for the two ends of an edge. An earlier pair wins, as `start` and `end` may be times.
local ENDS = {
  { set_of "source src from origin", set_of "target tgt trg dst dest destination to sink" },
  { set_of "sender follower citing parent", set_of "receiver recipient followee followed cited child" },
  { set_of "caller pre init", set_of "callee post term" },
  { set_of "u i row", set_of "v j col column" },
  { set_of "u", set_of "i" },
  { set_of "start", set_of "end" },
  { set_of "1 a", set_of "2 b" },
}
local FILLERS = { "index", "number", "n?idx?", "node", "vertex", "user" }

local ROW_NUMBERS = set_of "index idx edge edgeid eid rowid"
local ATTRIBUTES = set_of "weight w value time timestamp date year rating score sign label type count cost distance"

-- Two nodes, a weight and a time.
local USUAL_COLUMNS = 4

-- So many first nodes in rising order, none of them twice, are no chance.
local LONG_RISE = 16

-- Columns that are compared in pairs.
local MOST_CANDIDATES = 64

edge_columns.ADVICE = "put a heading above the edges that names every column, and two of them source and target"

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

---@param names string[]
---@param wanted table<string, true>
---@return integer[]
local function places(names, wanted)
  local found = {}
  for i, name in ipairs(names) do
    found[#found + 1] = wanted[stem(name)] and i or nil
  end
  return found
end

---@param names string[]
---@return integer[]? sources nil unless the heading names both ends
---@return integer[] targets
function edge_columns.named(names)
  for _, pair in ipairs(ENDS) do
    local sources, targets = places(names, pair[1]), places(names, pair[2])
    if #sources > 0 and #targets > 0 then
      return sources, targets
    end
  end
  return nil, {}
end

---@param rows string[][]
---@param column integer
---@return integer[]? # nil unless every row has a whole number there
local function wholes(rows, column)
  local list = {}
  for i, row in ipairs(rows) do
    list[i] = cells.whole(row[column])
    if not list[i] then
      return nil
    end
  end
  return list
end

---Whether the first column could be a data frame's index as well as the first node, also after its rows
---were shuffled or filtered. A path or a ring is the usual exception.
---@param rows string[][]
---@param first integer the column
---@return boolean
function edge_columns.may_be_index(rows, first)
  local numbers, seconds = wholes(rows, first), wholes(rows, first + 1)
  if not (numbers and seconds and wholes(rows, first + 2)) or #rows < 2 then
    return false
  end
  local least, most = math.min(table.unpack(numbers)), math.max(table.unpack(numbers))
  local is_path, is_rising, is_first, is_second = true, true, {}, {}
  for i, second in ipairs(seconds) do
    if is_first[numbers[i]] then
      return false
    end
    is_rising = is_rising and (i == 1 or numbers[i] > numbers[i - 1])
    is_path = is_path and not is_second[second] and second ~= numbers[i]
    is_first[numbers[i]], is_second[second] = true, true
  end
  if least <= 1 and most - least == #rows - 1 then
    return not (is_path and math.max(table.unpack(seconds)) <= most + 1)
  end
  return is_rising and #rows >= LONG_RISE and not is_path
end

---Why columns without names might not be two nodes and their attributes.
---@param rows string[][]
---@param first integer the column
---@return string?
local function doubt_about(rows, first)
  local width
  for _, row in ipairs(rows) do
    local count = 0
    while tonumber(row[first + count] or "") do
      count = count + 1
    end
    if width and count ~= width and count > 0 and cells.whole(row[first + 2] or rows[1][first + 2]) then
      return "its lines differ in length, as in an adjacency list or after a line of counts"
    end
    width = width or count
  end
  if width > USUAL_COLUMNS or width > 2 and width == #rows and wholes(rows, first + width - 1) then
    return ("its %d columns of numbers could be a dense matrix, which needs Matrix Market's format"):format(width)
  end
  return edge_columns.may_be_index(rows, first) and "its first column could number the rows" or nil
end

---Whether each row has a name of its own before the columns of the heading, as from R's write.table.
---@param names string[]
---@param rows string[][]
---@return boolean
function edge_columns.may_have_row_names(names, rows)
  local seen = {}
  for _, row in ipairs(rows) do
    if seen[row[1]] or #row > #names + 1 then
      return false
    end
    seen[row[1] or ""] = true
  end
  return #rows[1] == #names + 1
end

---Whether the names are the ones that pandas and R give to columns that had none.
---@param names string[]
---@param first integer
---@return boolean
local function are_automatic(names, first)
  for i = first, #names do
    local place = i - first
    if names[i] ~= tostring(place) and not names[i]:find(("^[VX]%d$"):format(place + 1)) then
      return false
    end
  end
  return true
end

---Whether a column of this name, at the start of a row, may well be no node.
---@param name string
---@return boolean
function edge_columns.may_label(name)
  return name == "" or plain(name) == "id" or ROW_NUMBERS[plain(name)] or ATTRIBUTES[plain(name)] or false
end

---@param name string
---@return string[] # "Person1Id" is person, 1 and id
local function words_of(name)
  local words = {}
  for word in name:gsub("(%l)(%u)", "%1 %2"):gsub("%d+", " %0 "):lower():gmatch "%w+" do
    words[#words + 1] = word
  end
  return words
end

---Whether the names differ in one word, which says that the first is where an edge begins, as do
---`origin_airport` and `dest_airport`. `start_time` and `end_time` are no nodes.
---@param from string
---@param to string
---@return boolean
local function are_ends(from, to)
  local firsts, seconds, differences, is_pair = words_of(from), words_of(to), 0, false
  for i, first in ipairs(#firsts == #seconds and firsts or {}) do
    if ATTRIBUTES[first] then
      return false
    end
    differences = differences + (first == seconds[i] and 0 or 1)
    for _, pair in ipairs(ENDS) do
      is_pair = is_pair or pair[1][first] and pair[2][seconds[i]] or false
    end
  end
  return is_pair and differences == 1
end

---@param names string[]
---@param columns integer[] that could be nodes
---@return integer? from nil unless just one pair are ends, with no two columns before it
---@return integer? to
local function only_ends(names, columns)
  local found = {}
  for _, from in ipairs(columns) do
    for _, to in ipairs(columns) do
      found[#found + 1] = are_ends(names[from], names[to]) and { from, to } or nil
    end
  end
  if #found == 1 and math.min(table.unpack(found[1])) <= columns[2] then
    return found[1][1], found[1][2]
  end
  return nil
end

---@param names string[] with no pair that is known
---@param rows string[][]
---@return integer? from nil if it stays open which columns are the nodes
---@return integer? to
local function by_elimination(names, rows)
  local left = {}
  for i, name in ipairs(names) do
    local is_index = name == "" or name:find "^Unnamed: " or #left == 0 and #names > 2 and ROW_NUMBERS[plain(name)]
    if not (is_index or #names > 2 and ATTRIBUTES[plain(name)]) and (#left < 2 or wholes(rows, i)) then
      left[#left + 1] = i
    end
  end
  local from, to = only_ends(names, #left <= MOST_CANDIDATES and left or {})
  if from then
    return from, to
  elseif #left ~= 2 or ATTRIBUTES[plain(names[left[1]])] or ATTRIBUTES[plain(names[left[2]])] then
    return nil
  elseif ENDS[1][2][stem(names[left[1]])] or ENDS[1][1][stem(names[left[2]])] then
    return left[2], left[1]
  end
  return left[1], left[2]
end

---Of `source` and `source_id`, one may hold names.
---@param columns integer[]
---@param rows string[][]
---@return integer[] # those of whole numbers, if there are any
local function numbered(columns, rows)
  local kept = tables.keep(columns, function(column)
    return cells.whole(rows[1][column])
  end)
  return #kept > 0 and kept or columns
end

---@param names string[] of the columns; none without a heading
---@param rows string[][] the first ones
---@return integer? from nil if it is in doubt
---@return integer|string to or the doubt
function edge_columns.find(names, rows)
  local first = names[1] == "" and 2 or 1
  if #names > 3 and first == 2 and rows[1][1] == names[2] and (rows[2] or {})[1] == names[3] then
    return nil, "its rows and columns have the same names, as in a dense matrix, which needs Matrix Market's format"
  elseif are_automatic(names, first) then
    local doubt = doubt_about(rows, first)
    return not doubt and first or nil, doubt or first + 1
  end
  local sources, targets = edge_columns.named(names)
  if sources then
    sources, targets = numbered(sources, rows), numbered(targets, rows)
  end
  if sources and #sources + #targets > 2 then
    local rivals = tables.map(#sources > 1 and sources or targets, function(i)
      return names[i]
    end)
    return nil, ("the columns %s name the same end of an edge"):format(table.concat(rivals, " and "))
  elseif sources then
    return sources[1], targets[1]
  end
  local from, to = by_elimination(names, rows)
  return from, to or "its heading does not say which two columns hold the nodes"
end

return edge_columns
