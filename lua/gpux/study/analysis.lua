-- Columns and rows that follow from a study's results. Each function gives the new study's rows.
local arch = require "gpux.arch"
local check = require "gpux.base.check"
local columns = require "gpux.columns"
local direction = require "gpux.columns.direction"
local fronts = require "gpux.study.fronts"
local tables = require "gpux.base.tables"
local unknown_column = require "gpux.columns.unknown"

local analysis = {}

local MEAN = "geomean"

---Nil for a row that lacks the column.
---@param row gpux.Row
---@param name string
---@return number?
local function number_in(row, name)
  local value = columns.resolved(row, name)
  return value ~= nil and check.type(name, value, "number") or nil
end

---Unlike the rest, it changes the study's own rows.
---@param study gpux.Study
---@param name string
---@param compute fun(row: gpux.Row, arch: gpux.Arch?): any
function analysis.add(study, name, compute)
  unknown_column.note_added(study, name)
  for _, row in ipairs(study.rows) do
    if row.result then
      local hidden = row[name] == nil and columns.value(row, name) or nil
      row[name] = compute(row, columns.arch_of(row))
      if hidden ~= nil and type(hidden) ~= "table" and hidden ~= row[name] then
        check.warn(("study:add: '%s' hides the column of that name"):format(name))
      end
    end
  end
end

---@class gpux.SpeedupSpec
---@field baseline table<string, any>
---@field by string? a column; `seconds` unless given
---@field better "lower"|"higher"|nil which way that column is, where gpux cannot know

---@param by string
---@param given any
---@return boolean
local function is_lower_better(by, given)
  local way = given or direction.of(by)
  if not way then
    check.fail('speedup: say which way \'%s\' is better, with better = "lower" or better = "higher"', by)
  elseif way ~= "lower" and way ~= "higher" then
    check.wrong("speedup: better", way, '"lower" or "higher"')
  end
  return way == "lower"
end

---Each row's time against that of the row which differs from it only in having the baseline's values.
---@param study gpux.Study
---@param spec gpux.SpeedupSpec
---@return gpux.Row[]
function analysis.speedup(study, spec)
  check.fields("speedup", spec, { "baseline", "by", "better" })
  local axes = arch.flatten(check.type("speedup: baseline", spec.baseline, "table"))
  local by, speedups = columns.check(study, spec.by or "seconds"), {}
  local is_cost = is_lower_better(by, spec.better)
  for i, axis in ipairs(axes) do
    local is_of_designs = tables.find(study.derived, axis) and tables.find(study.axes, "design")
    axes[i] = is_of_designs and "design" or check.one_of("axis", axis, study:identity())
  end
  local is_baseline = tables.as_set(study:filter(spec.baseline).rows)

  for _, rows in ipairs(columns.group(study.rows, tables.without(study:identity(), axes))) do
    local baselines = tables.keep(rows, function(row)
      return is_baseline[row]
    end)
    if #baselines ~= 1 then
      check.fail("speedup: %s has %d baselines, and needs one", study:describe(rows[1]), #baselines)
    end
    local before = number_in(baselines[1], by)
    for _, row in ipairs(rows) do
      local after = number_in(row, by)
      speedups[row] = before and after and (is_cost and before / after or after / before)
    end
  end
  return tables.map(study.rows, function(row)
    local copy = columns.copy(row)
    copy.speedup = speedups[row]
    return copy
  end)
end

---@param study gpux.Study
---@param rows gpux.Row[] of one design
---@param name string
---@param may_be_zero boolean?
---@return number? mean nil when a workload has no value: a mean of the rest would mislead
local function geometric_mean(study, rows, name, may_be_zero)
  local logarithms, is_complete, common = 0, true, number_in(rows[1], name)
  for _, row in ipairs(rows) do
    local value = number_in(row, name)
    common = value == common and common or nil
    if row.status == "failed" then
      check.fail("geomean: %s failed; filter on workload, or on its axes, to leave it out", study:describe(row))
    elseif value and (value < 0 or value ~= value or (value == 0 and not may_be_zero)) then
      check.wrong(("geomean: %s of %s"):format(name, study:describe(row)), value, "a positive number")
    end
    logarithms, is_complete = logarithms + math.log(value or 1), is_complete and value ~= nil
  end
  return common or is_complete and math.exp(logarithms / #rows) or nil
end

---@param study gpux.Study
---@param rows gpux.Row[] of one design
---@param names string[]
---@param may_be_zero boolean?
---@return gpux.Row
local function mean_row(study, rows, names, may_be_zero)
  ---@type gpux.Row
  local mean = { arch = rows[1].arch, workload = MEAN, point = rows[1].point, status = "ok" }
  for _, name in ipairs(names) do
    mean[name] = geometric_mean(study, rows, name, may_be_zero)
    mean.status = mean[name] and mean.status or "infeasible"
  end
  columns.share_arch(mean, rows[1])
  return mean
end

---The rows, and after them one for each design with its mean over the workloads.
---@param study gpux.Study
---@param given string|string[]
---@return gpux.Row[]
function analysis.geomean(study, given)
  local names = columns.check_list(study, given or check.wrong("geomean", given, "a column's name"))
  local workloads = columns.group(study.rows, { "workload" })
  local means = tables.map(columns.group(study.rows, tables.without(study:identity(), { "workload" })), function(rows)
    if rows[#rows].workload == MEAN then
      check.fail 'geomean: the study already has its means; give several columns at once, as in geomean { "a", "b" }'
    elseif #rows < #workloads then
      check.fail("geomean: the design of %s lacks some of the workloads", study:describe(rows[1]))
    end
    return mean_row(study, rows, names)
  end)
  return tables.join(study.rows, means)
end

---@class gpux.Objectives
---@field minimize string|string[]?
---@field maximize string|string[]?

---The rows that have every objective, each with those as `costs`: lower is better.
---@param study gpux.Study
---@param spec gpux.Objectives
---@param rows gpux.Row[]
---@return { row: gpux.Row, costs: number[] }[]
function analysis.ranked(study, spec, rows)
  local minimized = columns.check_list(study, spec.minimize)
  local names, ranked = tables.join(minimized, columns.check_list(study, spec.maximize)), {}
  if #names == 0 then
    check.fail "pareto needs columns to minimize or maximize"
  end
  for _, row in ipairs(rows) do
    local costs = {}
    for i, name in ipairs(row.status == "ok" and names or {}) do
      local value = number_in(row, name)
      costs[#costs + 1] = value and value == value and (i <= #minimized and value or -value) or nil
    end
    ranked[#ranked + 1] = #costs == #names and { row = row, costs = costs } or nil
  end
  return ranked
end

---The rows that no other of the same workload beats in one column without losing in another.
---@param study gpux.Study
---@param spec gpux.Objectives
---@return gpux.Row[]
function analysis.pareto(study, spec)
  check.fields("pareto", spec, { "minimize", "maximize" })
  local is_best = {}
  for _, items in
    ipairs(tables.group(analysis.ranked(study, spec, study.rows), function(item)
      return item.row.workload
    end))
  do
    for _, item in ipairs((fronts.split(items))) do
      is_best[item.row] = true
    end
  end
  return tables.keep(study.rows, function(row)
    return is_best[row]
  end)
end

---A row for each design that ran all the workloads: its own if there is but one, else their mean.
---@param study gpux.Study
---@param spec gpux.Objectives
---@param workloads integer
---@return gpux.Row[]
function analysis.designs(study, spec, workloads)
  local names = tables.join(columns.check_list(study, spec.minimize), columns.check_list(study, spec.maximize))
  local ran = tables.where(study.rows, "status", "ok")
  local designs = {}
  for _, rows in ipairs(columns.group(ran, study.axes)) do
    designs[#designs + 1] = #rows == workloads and (workloads == 1 and rows[1] or mean_row(study, rows, names, true))
      or nil
  end
  return designs
end

return analysis
