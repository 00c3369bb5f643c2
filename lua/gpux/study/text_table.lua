-- A study as lines of text.
local check = require "gpux.base.check"
local columns = require "gpux.columns"
local format = require "gpux.base.format"
local tables = require "gpux.base.tables"

local text_table = {}

local USUAL = { "cycles", "ipc", "bottleneck" }

---@param row gpux.Row?
---@param name string
---@return string
local function cell(row, name)
  local value = row and columns.value(row, name)
  if value == nil then
    return row and row.status ~= "ok" and row.status or "-"
  end
  return type(value) == "table" and format.exact(value) or format.number(value)
end

---@param rows gpux.Row[]
---@param name string
---@return boolean
local function is_numeric(rows, name)
  for _, row in ipairs(rows) do
    if type(columns.value(row, name)) == "number" then
      return true
    end
  end
  return false
end

---@param study gpux.Study
---@param what any
---@return string[] shown
---@return string[] across
function text_table.request(study, what)
  what = type(what) == "string" and { what } or check.type("the columns", what, "table")
  for _, key in ipairs(tables.sorted_keys(what)) do
    if type(key) ~= "number" and key ~= "across" then
      check.unknown("print field", key, { "across" })
    elseif key ~= "across" and key > #what then
      check.fail("the columns: item %d is nil; is a variable's name misspelt?", #what + 1)
    end
  end
  local across = what.across ~= nil and check.one_of("axis", what.across, study:identity()) or nil
  return #what > 0 and columns.check_list(study, tables.join(what)) or USUAL, { across }
end

---@param study gpux.Study
---@param what any
---@return string[][] lines the header first
---@return boolean[] right which columns hold numbers
function text_table.cells(study, what)
  local shown, across = text_table.request(study, what)
  local labels = tables.without(columns.varying(study.rows, study:identity()), tables.join(across, shown))
  labels = #labels > 0 and labels or tables.without({ "workload" }, across)
  local sides = tables.map(columns.group(study.rows, across), function(rows)
    return columns.texts(rows[1], across)[1] or ""
  end)

  local header, right = tables.join(labels), {}
  for i, name in ipairs(labels) do
    right[i] = is_numeric(study.rows, name)
  end
  for _, name in ipairs(shown) do
    for _, side in ipairs(sides) do
      header[#header + 1] = not across[1] and name or #shown == 1 and side or name .. " " .. side
      right[#header] = is_numeric(study.rows, name)
    end
  end

  local lines = { header }
  for _, rows in ipairs(columns.group(study.rows, tables.without(study:identity(), across))) do
    local line, by_side = columns.texts(rows[1], labels), {}
    for _, row in ipairs(rows) do
      by_side[columns.texts(row, across)[1] or ""] = row
    end
    for _, name in ipairs(shown) do
      for _, side in ipairs(sides) do
        line[#line + 1] = cell(by_side[side], name)
      end
    end
    lines[#lines + 1] = line
  end
  return lines, right
end

---@param rows gpux.Row[]
---@return string?
local function sampling_note(rows)
  local count, widest = 0, 0
  for _, row in ipairs(rows) do
    local sampled = row.result and row.result.sampled
    if sampled and sampled.method ~= "whole" then
      count, widest = count + 1, math.max(widest, sampled.error)
    end
  end
  local note = "Sampled: %d of %d points are estimates, with errors of up to %s."
  return count > 0 and note:format(count, #rows, format.percent(widest)) or nil
end

---@param study gpux.Study
---@param what any
---@return string[]
function text_table.lines(study, what)
  local shown, across = text_table.request(study, what)
  local text = format.columns(text_table.cells(study, what))
  table.insert(text, 2, ("-"):rep(utf8.len(text[1]) or 0))
  if across[1] then
    table.insert(text, 1, format.printable(("%s by %s"):format(table.concat(shown, ", "), across[1])))
  end
  text[#text + 1] = sampling_note(study.rows)
  return text
end

---Says why the first infeasible row is, on standard error, so that the output is only the table.
---@param study gpux.Study
function text_table.explain_gaps(study)
  local rows = tables.keep(study.rows, function(row)
    return row.status == "infeasible" and row.error
  end)
  if rows[1] then
    local rest = #rows > 1 and (" (and %d more: see the column `error`)"):format(#rows - 1) or ""
    check.say("infeasible: %s: %s%s", format.printable(study:describe(rows[1])), rows[1].error, rest)
  end
end

return text_table
