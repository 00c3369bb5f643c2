-- Columns and rows that follow from a study's results. Each function gives the new study's rows.
local arch = require "gpux.arch"
local check = require "gpux.check"
local columns = require "gpux.study.columns"
local tables = require "gpux.tables"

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

---Each row's time against that of the row which differs from it only in having the baseline's values.
---@param study gpux.Study
---@param spec { baseline: table<string, any>, by: string? }
---@return gpux.Row[]
function analysis.speedup(study, spec)
  check.fields("speedup", spec, { "baseline", "by" })
  local axes = arch.flatten(check.type("speedup: baseline", spec.baseline, "table"))
  local by, is_baseline, speedups = columns.check(study, spec.by or "seconds"), {}, {}
  for _, axis in ipairs(axes) do
    if not tables.find(study:identity(), axis) then
      check.unknown("axis", axis, study:identity())
    end
  end
  for _, row in ipairs(study:filter(spec.baseline).rows) do
    is_baseline[row] = true
  end

  for _, rows in ipairs(columns.group(study.rows, columns.without(study:identity(), axes))) do
    local baselines = tables.keep(rows, function(row)
      return is_baseline[row]
    end)
    if #baselines ~= 1 then
      check.fail("speedup: %s has %d baselines, and needs one", study:describe(rows[1]), #baselines)
    end
    local before = number_in(baselines[1], by)
    for _, row in ipairs(rows) do
      local after = number_in(row, by)
      speedups[row] = before and after and before / after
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
---@return number? mean nil when a workload has no value: a mean of the rest would mislead
local function geometric_mean(study, rows, name)
  local logarithms, is_complete = 0, true
  for _, row in ipairs(rows) do
    local value = number_in(row, name)
    if row.status == "failed" then
      check.fail("geomean: %s failed; filter on workload, or on its axes, to leave it out", study:describe(row))
    elseif value and (value <= 0 or value ~= value) then
      check.wrong(("geomean: %s of %s"):format(name, study:describe(row)), value, "a positive number")
    end
    logarithms, is_complete = logarithms + math.log(value or 1), is_complete and value ~= nil
  end
  return is_complete and math.exp(logarithms / #rows) or nil
end

---The rows, and after them one for each design with its mean over the workloads.
---@param study gpux.Study
---@param given string|string[]
---@return gpux.Row[]
function analysis.geomean(study, given)
  local names = columns.check_list(study, given or check.wrong("geomean", given, "a column's name"))
  local workloads = columns.group(study.rows, { "workload" })
  local means = tables.map(columns.group(study.rows, columns.without(study:identity(), { "workload" })), function(rows)
    if rows[#rows].workload == MEAN then
      check.fail 'geomean: the study already has its means; give several columns at once, as in geomean { "a", "b" }'
    elseif #rows < #workloads then
      check.fail("geomean: the design of %s lacks some of the workloads", study:describe(rows[1]))
    end
    ---@type gpux.Row
    local mean = { arch = rows[1].arch, workload = MEAN, point = rows[1].point, status = "ok" }
    for _, name in ipairs(names) do
      mean[name] = geometric_mean(study, rows, name)
      mean.status = mean[name] and mean.status or "infeasible"
    end
    columns.share_arch(mean, rows[1])
    return mean
  end)
  return tables.join(study.rows, means)
end

---@param a number[]
---@param b number[]
---@return boolean
local function dominates(a, b)
  local is_better = false
  for i = 1, #a do
    if a[i] > b[i] then
      return false
    end
    is_better = is_better or a[i] < b[i]
  end
  return is_better
end

---The rows that no other of the same workload beats in one column without losing in another.
---@param study gpux.Study
---@param spec { minimize: string|string[]?, maximize: string|string[]? }
---@return gpux.Row[]
function analysis.pareto(study, spec)
  check.fields("pareto", spec, { "minimize", "maximize" })
  local minimized = columns.check_list(study, spec.minimize)
  local names, costs = tables.join(minimized, columns.check_list(study, spec.maximize)), {}
  if #names == 0 then
    check.fail "pareto needs columns to minimize or maximize"
  end
  local candidates = tables.keep(study.rows, function(row)
    costs[row] = {}
    for i, name in ipairs(names) do
      local value = number_in(row, name)
      if not value or value ~= value then
        return false
      end
      costs[row][i] = i <= #minimized and value or -value
    end
    return row.status == "ok"
  end)
  return tables.keep(candidates, function(row)
    for _, other in ipairs(candidates) do
      if other.workload == row.workload and dominates(costs[other], costs[row]) then
        return false
      end
    end
    return true
  end)
end

return analysis
