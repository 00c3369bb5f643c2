-- What every kind asks of a study's rows.
local axis = require "gpux.figure.axis"
local check = require "gpux.base.check"
local columns = require "gpux.columns"
local draw = require "gpux.figure.draw"
local format = require "gpux.base.format"
local limits = require "gpux.figure.limits"
local tables = require "gpux.base.tables"
local text = require "gpux.figure.text"

local rows = {}

---Numbers the distinct values of some columns.
---@param list gpux.Row[]
---@param names string[]
---@return table<gpux.Row, integer>
---@return gpux.Row[] a row with each value
function rows.number_by(list, names)
  local numbers, examples = {}, {}
  for i, group in ipairs(columns.group(list, names)) do
    examples[i] = group[1]
    for _, row in ipairs(group) do
      numbers[row] = i
    end
  end
  return numbers, examples
end

---A setting is as it was typed.
---@param row gpux.Row
---@param name string
---@return string
function rows.text(row, name)
  local value = columns.value(row, name)
  return math.type(value) == "float" and ("%.4g"):format(value) or format.exact(value)
end

---Whether the column's text speaks for itself, as "greedy" does, and "3pt" beside "triad"; "1MiB" does not.
---@param list gpux.Row[]
---@param name string
---@return boolean
local function has_words(list, name)
  if name == "arch" or name == "workload" then
    return true
  end
  for _, row in ipairs(list) do
    local value = columns.value(row, name)
    if type(value) == "string" and not value:find "^%d" then
      return true
    end
  end
  return false
end

---Labels rows by some columns. A bare number says nothing, so it comes with its key's last words.
---@param list gpux.Row[] all that the figure shows
---@param names string[]
---@return fun(row: gpux.Row): string
function rows.labels(list, names)
  local prefixes = tables.map(names, function(name)
    return { words = has_words(list, name), text = name:gsub("^sm%.", ""):gsub("^workload%.", "") .. " " }
  end)
  return function(row)
    local parts = tables.map(names, function(name, i)
      local value = columns.value(row, name)
      local is_word, exact = prefixes[i].words and type(value) == "string" and not tonumber(value), format.exact(value)
      return (is_word and "" or prefixes[i].text) .. (#exact > 12 and rows.text(row, name) or exact)
    end)
    return table.concat(parts, ", ")
  end
end

---@param list gpux.Row[]
---@param names string[] the columns that tell the panels apart
---@return { title: string, rows: gpux.Row[] }[]
function rows.panels(list, names)
  local groups, label_of = columns.group(list, names), rows.labels(list, names)
  limits.check("panels", #groups)
  return tables.map(groups, function(group)
    return { title = label_of(group[1]), rows = group }
  end)
end

---@param list gpux.Row[]
---@param names string[] the columns that tell the series apart
---@return table<gpux.Row, integer> series_of
---@return gpux.Row[] a row of each
---@return string[] labels
function rows.series(list, names)
  local series_of, examples = rows.number_by(list, names)
  limits.check("series", #examples)
  return series_of, examples, tables.map(examples, rows.labels(examples, names))
end

---Nil for a row that lacks the column, or has no finite number in it.
---@param row gpux.Row
---@param name string
---@return number?
function rows.number(row, name)
  local value = columns.resolved(row, name)
  return value ~= nil and axis.can_show(check.type("plot: " .. name, value, "number")) and value or nil
end

---@param list gpux.Row[]
---@return gpux.Row[]
function rows.at_least_one(list)
  return #list > 0 and list or check.fail "plot: there are no rows to draw"
end

---The rows that have a place, of which no two may have the same.
---@param study gpux.Study
---@param places string[] the columns along the axes
---@param others string[] those of the series and panels
---@return gpux.Row[]
function rows.one_a_mark(study, places, others)
  local placed = tables.keep(study.rows, function(row)
    return not tables.any(places, function(name)
      local value = columns.value(row, name)
      return value == nil or (type(value) == "number" and not axis.can_show(value))
    end)
  end)
  for _, mark in ipairs(columns.group(placed, tables.join(places, others))) do
    if #mark > 1 then
      local axes = table.concat(columns.varying(mark, study:identity()), " and ")
      check.fail("plot: %d rows stand behind one mark; filter on %s, or make it the series or the panels", #mark, axes)
    end
  end
  return rows.at_least_one(placed)
end

---The key's entry for the crosses that stand for these rows.
---@param missing gpux.Row[]
---@return gpux.KeyEntry[]
function rows.explain_missing(missing)
  local statuses = columns.group(missing, { "status" })
  local label = #statuses == 1 and missing[1].status ~= "ok" and missing[1].status or "no value"
  return { #missing > 0 and { label = label, mark = draw.MISSING } or nil }
end

---A line of the data file, with NaN for nil.
---@param values table<integer, number?>
---@param count integer
---@param comment? string
---@return string
function rows.data_line(values, count, comment)
  local cells = {}
  for i = 1, count do
    cells[i] = values[i] and format.exact(values[i]) or "NaN"
  end
  return table.concat(cells, " ") .. (comment and " # " .. text.clean(comment) or "")
end

---The comment that heads a block of the data file.
---@param title string
---@param headings string[]
---@return string
function rows.data_heading(title, headings)
  local names = table.concat(tables.map(headings, text.clean), "' '")
  return ("# %s: '%s'"):format(title == "" and "columns" or text.clean(title), names)
end

return rows
