-- From a sweep's description to its points, in their fixed order.
local arch = require "gpux.arch"
local check = require "gpux.check"
local format = require "gpux.format"
local tables = require "gpux.tables"
local workload = require "gpux.workload"

local points = {}

---@class gpux.Row
---@field arch string
---@field workload string
---@field point table<string, any> the axes' values, and the settings derived from them
---@field status "ok"|"infeasible"|"failed"|nil
---@field result gpux.Result?
---@field error string?
---@field [string] any columns that were added to the study

---@class gpux.Point
---@field row gpux.Row
---@field arch gpux.Arch?
---@field workload gpux.Workload?

---@class gpux.Plan
---@field points gpux.Point[]
---@field axes string[]
---@field derived string[]

local parameter_of = workload.parameter_of

---Labels that tell the items apart: their names, with more where two share one.
---@param items (gpux.Arch|gpux.Workload)[]
---@return string[]
local function labels_of(items)
  local labels, taken = {}, {}
  for i, item in ipairs(items) do
    local differences = {}
    for _, name in ipairs(arch.is(item) and {} or tables.sorted_keys(item.params)) do
      for _, other in ipairs(items) do
        if other.name == item.name and other.params[name] ~= item.params[name] then
          differences[#differences + 1] = name .. "=" .. format.exact(item.params[name])
          break
        end
      end
    end
    local label = item.name .. (#differences > 0 and "(" .. table.concat(differences, " ") .. ")" or "")
    taken[label] = (taken[label] or 0) + 1
    labels[i] = taken[label] > 1 and label .. "#" .. taken[label] or label
  end
  return labels
end

---@param key string
---@param values any
---@param base gpux.Arch
---@param workloads gpux.Workload[]
local function check_axis(key, values, base, workloads)
  local parameter = parameter_of(key)
  if not parameter then
    workload.check_not_parameter(workloads[1], key)
    arch.handle(base):get(key)
  end
  for _, work in ipairs(parameter and workloads or {}) do
    if work.params[parameter] == nil then
      check.unknown(work.name .. " parameter", parameter, tables.sorted_keys(work.params))
    end
  end
  if not tables.is_list(values) or #values == 0 then
    check.wrong(('vary["%s"]'):format(key), values, "a list of one or more values")
  end
  local seen = {}
  for _, value in ipairs(values) do
    local text = format.exact(value)
    if seen[text] then
      check.fail('vary["%s"] lists %s twice', key, text)
    end
    seen[text] = true
  end
end

---@param axes string[]
---@param values any[][]
---@return table<string, any>[] the last axis changes fastest
local function combinations(axes, values)
  local all = { {} }
  for i, axis in ipairs(axes) do
    local longer = {}
    for _, partial in ipairs(all) do
      for _, value in ipairs(values[i]) do
        longer[#longer + 1] = tables.merge(partial, { [axis] = value })
      end
    end
    all = longer
  end
  return all
end

---Fills in the point's arch and workload, and says whether `where` keeps it.
---@param spec gpux.SweepSpec
---@param point gpux.Point
---@param base gpux.Arch
---@param work gpux.Workload
---@return boolean
local function resolve(spec, point, base, work)
  local settings, arch_changes, work_changes = point.row.point, {}, {}
  local derived = spec.derive and spec.derive(tables.merge(settings)) or {}
  local keys, values = arch.flatten(check.type("what derive returned", derived, "table"))
  for i, key in ipairs(keys) do
    if settings[key] ~= nil then
      check.fail("derive sets %s, which is already set", key)
    end
    settings[key] = values[i]
  end
  for key, value in pairs(settings) do
    (parameter_of(key) and work_changes or arch_changes)[parameter_of(key) or key] = value
  end
  -- `where` may drop a design that cannot exist, as long as it does not look inside it.
  local exists, design = pcall(arch.derive, base, arch_changes)
  local function refuse()
    error(design, 0)
  end
  local shown = exists and design or setmetatable({}, { __index = refuse })
  if spec.where and not spec.where(tables.merge(settings), shown) then
    return false
  end
  point.arch, point.workload = exists and design or refuse(), work:with(work_changes)
  arch.warn(point.arch)
  return true
end

---@param what string
---@param given any
---@param make function
---@return any[]
local function one_or_more(what, given, make)
  local list = tables.map(tables.listed(given), make)
  return #list > 0 and list or check.fail("a sweep needs `%s`", what)
end

---A misspelt axis is an error here. A design that cannot exist is a failed row.
---@param spec gpux.SweepSpec
---@return gpux.Plan
function points.plan(spec)
  local archs, workloads =
    one_or_more("arch", spec.arch, arch.new), one_or_more("workloads", spec.workloads, workload.new)
  local keys, lists = arch.flatten(check.type("sweep vary", spec.vary or {}, "table"))
  local vary = {}
  for i, key in ipairs(keys) do
    check_axis(key, lists[i], archs[1], workloads)
    vary[key] = vary[key] and check.fail("vary has %s twice", key) or lists[i]
  end
  local axes = tables.sorted_keys(vary)
  local designs = combinations(
    axes,
    tables.map(axes, function(axis)
      return vary[axis]
    end)
  )

  local planned, derived = {}, {}
  local arch_labels, workload_labels = labels_of(archs), labels_of(workloads)
  for a, base in ipairs(archs) do
    for w, work in ipairs(workloads) do
      for _, design in ipairs(designs) do
        ---@type gpux.Point
        local point = { row = { arch = arch_labels[a], workload = workload_labels[w], point = tables.merge(design) } }
        local exists, kept = pcall(resolve, spec, point, base, work)
        if not exists then
          point.row.status, point.row.error = "failed", tostring(kept)
        end
        planned[#planned + 1] = kept and point or nil
        for key in pairs(point.row.point) do
          derived[key] = not vary[key] or nil
        end
      end
    end
  end
  return { points = planned, axes = axes, derived = tables.sorted_keys(derived) }
end

return points
