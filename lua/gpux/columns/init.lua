-- A study's rows seen as columns: "arch", "workload", "status", a setting, a result field, a metric.
local arch = require "gpux.arch"
local check = require "gpux.base.check"
local dotted = require "gpux.columns.dotted"
local estimate = require "gpux.estimate"
local format = require "gpux.base.format"
local policy = require "gpux.policy"
local tables = require "gpux.base.tables"
local unknown_column = require "gpux.columns.unknown"
local workload = require "gpux.workload"

local columns = {}

---A row's own fields. Any other that it has is a column that was added.
columns.OF_ROW = { "arch", "workload", "status", "error", "point", "result" }

local ESTIMATES = { "estimated.area", "estimated.sm_area", "estimated.energy", "estimated.power" }

---@type table<gpux.Row, gpux.Point>
local designs = setmetatable({}, { __mode = "k" })

---Lets the row's arch keys and workload parameters serve as columns.
---@param point gpux.Point
function columns.remember(point)
  designs[point.row] = point
end

---@param row gpux.Row
---@return gpux.Row
function columns.copy(row)
  local copy = tables.merge(row)
  designs[copy] = designs[row]
  return copy
end

---For a row that stands for several workloads.
---@param row gpux.Row
---@param other gpux.Row
function columns.share_arch(row, other)
  designs[row] = { row = row, arch = columns.arch_of(other), costs = (designs[other] or {}).costs }
end

---@param row gpux.Row
---@return gpux.Arch?
function columns.arch_of(row)
  return (designs[row] or {}).arch
end

---The row's `estimated` columns, by their last names.
---@param row gpux.Row
---@return table<string, number>?
function columns.estimates(row)
  local design = designs[row]
  if design and design.arch and not design.estimated then
    local area = estimate.area(design.arch, design.costs)
    local energy = row.result and row.result.cycles and estimate.energy(design.arch, row.result, design.costs) or {}
    design.estimated = { area = area.total, sm_area = area.sm, energy = energy.total, power = energy.power }
  end
  return design and design.estimated
end

---@param value any
---@return any # a policy's name for a policy
local function labelled(value)
  return policy.is(value) and tostring(value) or value
end

---An arch key or "workload.PARAMETER" as the run saw it: "1MiB" in bytes, "gto" as "greedy".
---@param row gpux.Row
---@param name string
---@return any
local function design_value(row, name)
  local design, parameter = designs[row], workload.parameter_of(name)
  if design and parameter then
    return design.workload and design.workload.params[parameter]
  end
  if design and arch.has_key(name) and design.arch then
    return labelled(design.arch[name])
  end
  return tables.find(ESTIMATES, name) and (columns.estimates(row) or {})[name:match "[^.]*$"] or nil
end

---A setting is as it was typed.
---@param row gpux.Row
---@param name string
---@return any
function columns.value(row, name)
  if row[name] ~= nil then
    return row[name]
  end
  local value = labelled(row.point[name])
  if value == nil and row.result then
    value = dotted.get(row.result, name)
  end
  if value == nil and row.result then
    value = dotted.get(row.result.metrics, name)
  end
  if value == nil then
    return design_value(row, name)
  end
  return value
end

---The same, but an arch setting is in its key's own unit.
---@param row gpux.Row
---@param name string
---@return any
function columns.resolved(row, name)
  local typed = row.point[name]
  return typed ~= nil and math.type(typed) ~= "integer" and design_value(row, name) or columns.value(row, name)
end

---Copies a table's values to the places that a tree of the same shape gives.
---@param t table
---@param places table
---@param values any[]
local function scatter(t, places, values)
  for key, place in next, places do
    local value = t[key]
    if type(place) == "number" then
      values[place] = value
    elseif type(value) == "table" then
      scatter(value, place, values)
    end
  end
end

---Like `resolved` for many columns at once, and several times quicker on a result's fields.
---@param names string[]
---@return fun(row: gpux.Row): any[] read into the same list each time
function columns.reader(names)
  local places, position, values = {}, {}, {}
  for i, name in ipairs(names) do
    position[name] = i
    dotted.set(places, name, i)
  end
  return function(row)
    table.move({}, 1, #names, 1, values)
    scatter(row.result or {}, places, values)
    for _, own in ipairs { row, row.point } do
      for name in pairs(own) do
        values[position[name] or 0] = nil
      end
    end
    for i = 1, #names do
      if values[i] == nil then
        values[i] = columns.resolved(row, names[i])
      end
    end
    return values
  end
end

---Whether the row has the value, however that is spelt.
---@param row gpux.Row
---@param name string
---@param wanted any
---@return boolean
function columns.matches(row, name, wanted)
  if name == "arch" or name == "workload" then
    return row[name]:lower() == tostring(type(wanted) == "table" and wanted.name or wanted):lower()
  elseif format.exact(columns.value(row, name)) == format.exact(wanted) then
    return true
  end
  local own = arch.has_key(name) and (designs[row] or {}).arch
  if not own then
    return false
  end
  local exists, other = pcall(arch.derive, own, { [name] = wanted })
  return exists and format.exact(other[name]) == format.exact(own[name])
end

---The result fields and metrics that any of the rows has, sorted.
---@param rows gpux.Row[]
---@return string[]
function columns.measured(rows)
  local results = tables.map(tables.keep(rows, "result"), "result")
  return tables.sorted_keys(tables.as_set(dotted.names(results, "")))
end

---Every column that the rows hold: their settings, their results, and what was added.
---@param study gpux.Study
---@return string[]
function columns.all(study)
  local estimates, added = study.has_costs and ESTIMATES or {}, {}
  local own =
    tables.join(study:identity(), study.derived, { "status", "error" }, columns.measured(study.rows), estimates)
  for _, row in ipairs(study.rows) do
    for name in pairs(row) do
      added[name] = true
    end
  end
  return tables.join(own, tables.without(tables.sorted_keys(added), tables.join(own, columns.OF_ROW)))
end

-- They are empty where PTX ran, which a host without nvdisasm may decide.
local OF_MACHINE_CODE = tables.as_set { "isa", "native_isa" }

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
    elseif value ~= nil then
      check.fail("'%s' is a group of columns, such as '%s'", name, dotted.names({ value }, name .. ".")[1])
    end
  end
  -- With no results at all there is no telling a misspelt field from a missing one.
  if has_results and not tables.find(settings, name) and not OF_MACHINE_CODE[name] then
    local estimates = study.has_costs and {} or ESTIMATES
    local others = tables.without(tables.join(columns.all(study), estimates), tables.join(settings, { name }))
    unknown_column.refuse(study, name, settings, others)
  end
  return name
end

---@param study gpux.Study
---@param given any one name, a list of them, or nil
---@return string[]
function columns.check_list(study, given)
  return tables.map(tables.listed(check.no_gap("the columns", given)), function(name)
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
  return tables.keep(names, function(name)
    return #columns.group(rows, { name }) > 1
  end)
end

return columns
