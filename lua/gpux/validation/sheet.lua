-- A CSV file of measurements, as a program or a spreadsheet in any country saves it.
local check = require "gpux.base.check"
local csv = require "gpux.columns.csv"
local source = require "gpux.data.source"
local tables = require "gpux.base.tables"

local sheet = {}

local KEY_COLUMN = "gpu"

-- What the key column holds in a further header, and in a spreadsheet's last row.
local NO_GPUS = { [KEY_COLUMN] = true, total = true }

-- Columns of words that the benchmarks know, and the letter case that they know them in.
local CASES = { op = string.upper }
for _, column in ipairs { "benchmark", "gpu", "kernel", "mode", "pattern", "profiler", "version" } do
  CASES[column] = string.lower
end

---@param column string
---@return boolean
function sheet.has_words(column)
  return CASES[column] ~= nil
end

---@param cell string
---@return string
local function trimmed(cell)
  if not cell:find "[^!-~]" then
    return cell
  end
  local spaced = cell:gsub("\u{A0}", " "):gsub("\u{202F}", " ")
  return spaced:match("^.*%S", spaced:find "%S" or 1) or ""
end

---@param cell string
---@return string
local function name_of(cell)
  return (trimmed(cell):lower():gsub("[%s-]+", "_"))
end

---The header is the first line with the key column, so titles may come before it.
---@param text string
---@return string[] names
---@return string[][] lines below it, without empty ones, comments, totals and further headers
---@return string? separator nil if there is no header
local function find_table(text)
  for _, separator in ipairs { ",", ";", "\t" } do
    local names, key, lines = nil, nil, {}
    for _, cells in ipairs(csv.read(text, separator)) do
      cells = tables.map(cells, trimmed)
      if not names then
        local as_names = tables.map(cells, name_of)
        key = #cells > 1 and tables.find(as_names, KEY_COLUMN) or nil
        names = key and as_names
      elseif table.concat(cells) ~= "" and not cells[1]:find "^#" and not NO_GPUS[name_of(cells[key] or "")] then
        lines[#lines + 1] = cells
      end
    end
    if names then
      return names, lines, separator
    end
  end
  return {}, {}, nil
end

---@param cell string
---@param mark string the decimal one; the other one, or a space, may group thousands
---@return number?
local function number_with(cell, mark)
  if not cell:find(mark == "." and "[, ']" or "[,. ']") then
    return tonumber(cell)
  end
  local group = mark == "." and "[, ']" or "[. ']"
  local sign, whole, rest = cell:match("^([+-]?)([%d" .. group:sub(2) .. "*)(.*)")
  local is_grouped = whole:gsub(group .. "%d%d%d", "_"):find "^[1-9]%d?%d?_+$"
  if (is_grouped or not whole:find "%D") and not rest:find(group) then
    return tonumber(sign .. whole:gsub("%D", "") .. rest:gsub(",", "."))
  end
  return nil
end

---The mark that the file's numbers show to be the decimal one, if they agree.
---@param lines string[][]
---@param separator string
---@return string?
local function decimal_mark(lines, separator)
  local has_point, has_comma = false, false
  for _, cells in ipairs(lines) do
    for _, cell in ipairs(cells) do
      local with_point, with_comma = number_with(cell, ".") ~= nil, number_with(cell, ",") ~= nil
      has_point, has_comma = has_point or with_point and not with_comma, has_comma or with_comma and not with_point
    end
  end
  if has_comma then
    return not has_point and "," or nil
  end
  return (has_point or separator == ",") and "." or nil
end

---@param cell string
---@param mark string?
---@param place string
---@param column string
---@return number|string
local function value_of(cell, mark, place, column)
  local with_point, with_comma = number_with(cell, "."), number_with(cell, ",")
  if with_point and with_comma and with_point ~= with_comma and not mark then
    local choices = ("%s or %s"):format(with_point, with_comma)
    check.fail(
      "%s: %s: %s may be %s; write it with no thousands mark, or a fourth decimal",
      place,
      column,
      cell,
      choices
    )
  end
  local number = mark == "," and with_comma or with_point or with_comma
  return number and (math.tointeger(number) or number) or cell
end

---Each row has its values by column, and its `place` for messages.
---@param path string
---@return table<string, any>[]
function sheet.rows(path)
  local names, lines, separator = find_table((source.text(path)))
  if not separator then
    return check.fail("%s has no header with a %s column, between commas, semicolons or tabs", path, KEY_COLUMN)
  end
  local mark = decimal_mark(lines, separator)
  return tables.map(lines, function(cells, number)
    local place, row = ("%s, row %d"):format(path, number), {}
    for i, cell in ipairs(cells) do
      local name = names[i]
      if cell ~= "" and not name then
        check.fail("%s has more cells than the header; quote those that hold a '%s'", place, separator)
      elseif cell ~= "" and name ~= "" then
        local value = value_of(CASES[name] and CASES[name](cell) or cell, mark, place, name)
        if row[name] ~= nil and row[name] ~= value then
          check.fail("%s has two values for %s", place, name)
        end
        row[name] = value
      end
    end
    row.place = place
    return row
  end)
end

return sheet
