-- A study's rows seen as columns: "arch", "workload", "status", a setting, a result field, a metric.
local check = require "gpux.check"
local format = require "gpux.format"
local tables = require "gpux.tables"

local columns = {}

local OF_ROW = { arch = true, workload = true, status = true, error = true }

---@param row gpux.Row
---@param name string
---@return any
function columns.value(row, name)
  if OF_ROW[name] then
    return row[name]
  elseif row.point[name] ~= nil or not row.result then
    return row.point[name]
  end
  local value = tables.get(row.result, name)
  if value == nil then
    local metric = name:gsub("^metrics%.", "")
    value = row.result.metrics[metric]
    return value == nil and tables.get(row.result.metrics, metric) or value
  end
  return value
end

---The dotted names of a table's values, sorted. A list of plain values is one value.
---@param t table
---@param prefix string
---@return string[]
function columns.leaves(t, prefix)
  local names = {}
  for _, key in ipairs(tables.sorted_keys(t)) do
    local value, name = t[key], prefix .. tostring(key)
    if type(value) ~= "table" or (tables.is_list(value) and #value > 0 and type(value[1]) ~= "table") then
      names[#names + 1] = name
    elseif not tables.is_list(value) then
      local inner = columns.leaves(value, name .. ".")
      table.move(inner, 1, #inner, #names + 1, names)
    end
  end
  return names
end

---The result fields and metrics that any of the rows has.
---@param rows gpux.Row[]
---@return string[]
function columns.measured(rows)
  local names = {}
  for _, row in ipairs(rows) do
    for _, name in ipairs(columns.leaves(row.result or {}, "")) do
      names[name] = true
    end
  end
  return tables.sorted_keys(names)
end

---@param study gpux.Study
---@param name any
---@return string
function columns.check(study, name)
  check.type("a column's name", name, "string")
  local settings, has_results = tables.join(study:identity(), study.derived, { "status", "error" }), false
  for _, row in ipairs(study.rows) do
    local value = columns.value(row, name)
    has_results = has_results or row.result ~= nil
    if value ~= nil and (type(value) ~= "table" or tables.is_list(value)) then
      return name
    end
  end
  -- With no results at all there is no telling a misspelt field from a missing one.
  if has_results and not tables.find(settings, name) then
    check.unknown("column", name, tables.join(settings, columns.measured(study.rows)))
  end
  return name
end

---@param study gpux.Study
---@param given any one name, a list of them, or nil
---@return string[]
function columns.check_list(study, given)
  return tables.map(tables.listed(given), function(name)
    return columns.check(study, name)
  end)
end

---@param row gpux.Row
---@param names string[]
---@return string[]
function columns.texts(row, names)
  return tables.map(names, function(name)
    return format.exact(columns.value(row, name))
  end)
end

---The rows that agree in the named columns, in order of first appearance.
---@param rows gpux.Row[]
---@param names string[]
---@return gpux.Row[][]
function columns.group(rows, names)
  return tables.group(rows, function(row)
    return table.concat(columns.texts(row, names), "\0")
  end)
end

---Those of the named columns in which the rows differ.
---@param rows gpux.Row[]
---@param names string[]
---@return string[]
function columns.varying(rows, names)
  local varying = {}
  for _, name in ipairs(names) do
    varying[#varying + 1] = #columns.group(rows, { name }) > 1 and name or nil
  end
  return varying
end

---@param names string[]
---@param unwanted string[]
---@return string[]
function columns.without(names, unwanted)
  local kept = {}
  for _, name in ipairs(names) do
    kept[#kept + 1] = not tables.find(unwanted, name) and name or nil
  end
  return kept
end

return columns
