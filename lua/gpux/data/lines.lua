-- The lines of a matrix's or an edge list's file, and their cells.
local check = require "gpux.base.check"
local core = require "gpux.core"
local format = require "gpux.base.format"
local source = require "gpux.data.source"
local tables = require "gpux.base.tables"

---A cell of plain digits is an integer. The empty cells at a line's end are left out.
---@alias gpux.Cells (string|number)[]

---@class gpux.Lines
---@field path string
---@field number integer of the current line
---@field package text string
---@field package from integer where the current line starts
---@field package at integer where the next one does
---@field package row gpux.Cells
local Lines = {}
Lines.__index = Lines

---@param given string|gpux.File
---@return gpux.Lines
function Lines.open(given)
  local text, path = source.text(given)
  return setmetatable({ text = text, path = path, number = 0, from = 1, at = 1, row = {} }, Lines)
end

---Goes to the next line that has any cells.
---@param separator string " " for any run of spaces and tabs
---@param is_market? boolean a % ends a line, and decimals are numbers too
---@return gpux.Cells? # the same list each time
---@return boolean? is_plain as `core.read_cells` says; most lines are, and need no look at each cell
function Lines:next(separator, is_market)
  while self.at <= #self.text do
    local after, is_plain = core.read_cells(self.row, self.text, self.at, separator, is_market)
    self.from, self.at, self.number = self.at, after, self.number + 1
    if self.row[1] then
      return self.row, is_plain
    end
  end
  return nil
end

---For looking ahead.
---@return gpux.Lines
function Lines:copy()
  return setmetatable(tables.merge(self), Lines)
end

---@param ahead gpux.Lines a copy
function Lines:go_to(ahead)
  self.number, self.from, self.at = ahead.number, ahead.from, ahead.at
end

---@return string
function Lines:current()
  return (self.text:match("^[^\n]*", self.from))
end

---@param message string
---@param ... any
---@return any
function Lines:fail(message, ...)
  return check.fail("%s:%d: %s", self.path, math.max(self.number, 1), message:format(...))
end

---@param expected string what the current line should have been
---@return any
function Lines:wrong(expected)
  local line = self:current():match "^%s*(.*)"
  local shown = format.utf8(line:sub(1, 60)):gsub("%c", " ")
  return self:fail('got "%s%s", expected %s', shown, #line > 60 and "..." or "", expected)
end

---@param line string
---@param separator string
---@return gpux.Cells
function Lines.split(line, separator)
  local cells = {}
  core.read_cells(cells, line, 1, separator)
  return cells
end

---NumPy's savetxt writes 7 as 7.000000000000000000e+00, but 7.000 may be seven thousand.
---@param cell string|number|nil
---@return integer?
function Lines.whole(cell)
  if type(cell) ~= "string" then
    return cell and cell >= 0 and math.tointeger(cell) or nil
  end
  local number = cell:find "^%+?%d[%d.eE+]*$" and not cell:find "^[1-9]%d?%d?%.%d%d%d$" and tonumber(cell)
  local is_exact = number and (math.type(number) == "integer" or number < 2 ^ 53)
  return is_exact and math.tointeger(number) or nil
end

---A spreadsheet's #N/A or #REF! is none.
---@param line string
---@return string? # the text after its mark; nil unless the line is a comment
function Lines.comment(line)
  local is_error = line:find '^%s*"?#N/A' or line:find '^%s*"?#%u[%u/0]*[!?]%f[%s,;"\0]'
  return not is_error and line:match '^%s*"?[#%%]+%s*(.*)' or nil
end

return Lines
