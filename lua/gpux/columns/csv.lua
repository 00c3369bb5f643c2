-- CSV: one row a point, with dotted column names. An absent value is an empty cell.
local columns = require "gpux.columns"
local format = require "gpux.base.format"
local tables = require "gpux.base.tables"

local csv = {}

-- A spreadsheet would run such text as a formula, unless a ' comes first. Text that already has some
-- gets one more, so that taking one away always gives what was written. report/csv.js does that too.
local FORMULA = "^'*%s*[=+%-@\t\r]"

---@param value any
---@return string
local function cell(value)
  if type(value) == "number" then
    return format.exact(value)
  end
  local text = format.utf8(format.exact(value)):gsub("%z", "\u{FFFD}")
  if text:find(FORMULA) and not tonumber(text) then
    text = "'" .. text
  end
  return text:find '[",\r\n]' and '"' .. text:gsub('"', '""') .. '"' or text
end

---@param text string a cell, as `csv.read` gives it
---@return string # without the ' that kept it from being a formula
function csv.unguarded(text)
  return text:find "^'" and text:find(FORMULA) and text:sub(2) or text
end

---@param values any[]
---@return string # without a line end
function csv.line(values)
  return table.concat(tables.map(values, cell), ",")
end

---@param rows gpux.Row[]
---@param names string[]
---@return string
function csv.write(rows, names)
  -- Most values come again and again, and finding a float's digits is the slow part.
  local texts = { [0] = "0" } -- also for -0.0
  local lines, read = { csv.line(names) }, columns.reader(names)
  for _, row in ipairs(rows) do
    local cells = read(row)
    for i = 1, #names do
      local value = cells[i]
      local text = value == nil and "" or texts[value] or cell(value)
      if value ~= nil and value == value then
        texts[value] = text
      end
      cells[i] = text
    end
    lines[#lines + 1] = table.concat(cells, ",")
  end
  lines[#lines + 1] = ""
  return table.concat(lines, "\n")
end

---@param text string
---@param at integer just past an opening quote
---@return string content
---@return integer next
local function quoted(text, at)
  local closing = text:find('"', at, true) or #text
  while text:sub(closing + 1, closing + 1) == '"' do
    closing = text:find('"', closing + 2, true) or #text
  end
  return text:sub(at, closing - 1):gsub('""', '"'), closing + 1
end

---@param text string with plain line ends
---@param separator? string a comma unless given
---@return string[][] lines the header first, without blank ones
function csv.read(text, separator)
  separator = separator or ","
  local endings = "[" .. separator .. "\n]"
  local lines, cells, at = {}, {}, 1
  while at <= #text + 1 do
    local content, inside = "", text:match('^ *"()', at)
    if inside then
      content, at = quoted(text, inside)
    end
    local ending = text:find(endings, at) or #text + 1
    cells[#cells + 1], at = content .. text:sub(at, ending - 1), ending + 1
    if text:sub(ending, ending) ~= separator then
      lines[#lines + 1], cells = (#cells > 1 or cells[1]:find "%S") and cells or nil, {}
    end
  end
  return lines
end

return csv
