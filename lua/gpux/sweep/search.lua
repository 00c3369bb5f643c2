-- gpux.search: evolves designs towards a Pareto front, in the manner of NSGA-II (Deb et al., 2002).
local Run = require "gpux.sweep.run"
local analysis = require "gpux.study.analysis"
local check = require "gpux.base.check"
local fronts = require "gpux.study.fronts"
local random = require "gpux.sweep.random"
local tables = require "gpux.base.tables"
local unfinished = require "gpux.sweep.unfinished"

---@class gpux.SearchSpec: gpux.SweepSpec, gpux.Objectives
---@field columns table<string, fun(row: gpux.Row, arch: gpux.Arch): number>? more to choose from
---@field budget integer how many designs to simulate
---@field population integer? designs in a generation

---@class gpux.Candidate
---@field choice gpux.Choice
---@field points gpux.Point[]
---@field costs number[]? lower is better

local FIELDS = tables.join(Run.FIELDS, { "minimize", "maximize", "columns", "budget", "population" })
local USUAL_POPULATION, LARGEST_POPULATION = 24, 10000
local TRIES_FOR_A_CHILD = 200

---Each axis from either parent. About one then moves: mostly to a neighbouring value.
---@param space gpux.Space
---@param parents gpux.Candidate[] the best first
---@param draw fun(count: integer): integer
---@return gpux.Choice
local function breed(space, parents, draw)
  local function tournament()
    return parents[math.min(draw(#parents), draw(#parents))].choice
  end
  local couple = { tournament(), tournament() }
  return tables.map(space.values, function(values, axis)
    local position = couple[draw(2)][axis]
    if draw(#space.values) > 1 then
      return position
    end
    return draw(4) == 1 and draw(#values) or math.max(1, math.min(#values, position + 2 * draw(2) - 3))
  end)
end

---@param plan gpux.SweepPlan
---@param parents gpux.Candidate[]
---@param draw fun(count: integer): integer
---@return gpux.Candidate?
local function new_candidate(plan, parents, draw)
  for _ = 1, #parents > 0 and TRIES_FOR_A_CHILD or 0 do
    local choice = breed(plan.space, parents, draw)
    local points = plan:take(choice)
    if points then
      return { choice = choice, points = points }
    end
  end
  local points, choice = plan:take_random(draw)
  return points and { choice = choice, points = points }
end

---@param spec gpux.SearchSpec
---@param study gpux.Study
---@return gpux.Study
local function with_columns(spec, study)
  for _, name in ipairs(tables.sorted_keys(spec.columns or {})) do
    study:add(name, spec.columns[name])
  end
  return study
end

---Those of the candidates that ran every workload, with their costs.
---@param run gpux.Run
---@param spec gpux.SearchSpec
---@param generation gpux.Candidate[]
---@param points gpux.Point[] theirs
---@return gpux.Candidate[]
local function scored(run, spec, generation, points)
  local study, by_settings = with_columns(spec, run:study(points)), {}
  for _, candidate in ipairs(generation) do
    by_settings[candidate.points[1].row.point] = candidate
  end
  return tables.map(analysis.ranked(study, spec, analysis.designs(study, spec, #run.plan.workloads)), function(item)
    return tables.merge(by_settings[item.row.point], { costs = item.costs })
  end)
end

---Earlier generations have new results once a workload turns to PTX.
---@param run gpux.Run
---@param spec gpux.SearchSpec
---@param candidates gpux.Candidate[] all so far
---@return gpux.Candidate[]
local function scored_again(run, spec, candidates)
  for _, point in ipairs(run.plan.points) do
    for name in pairs(spec.columns or {}) do
      point.row[name] = nil
    end
  end
  return scored(run, spec, candidates, run.plan.points)
end

---@param spec gpux.SearchSpec
local function check_spec(spec)
  check.fields("search", spec, FIELDS)
  if #tables.listed(spec.minimize) + #tables.listed(spec.maximize) == 0 then
    check.fail "a search needs columns to minimize or maximize"
  elseif #tables.listed(spec.arch) > 1 then
    check.fail "a search starts from one arch"
  end
  for name, compute in pairs(check.type("search columns", spec.columns or {}, "table")) do
    check.type(("search column '%s'"):format(name), compute, "function")
  end
end

---@param spec gpux.SearchSpec
---@return gpux.Study study of every design that was tried, with the best in `front`
return function(spec)
  check_spec(spec)
  local budget = check.whole("search budget", spec.budget, 1)
  local population = check.whole("search population", spec.population or USUAL_POPULATION, 2, LARGEST_POPULATION)
  local run <close> = Run.new(spec)
  local plan, draw, parents, candidates, tried = run.plan, random(run.seed), {}, {}, 0
  plan:check_size(budget)
  run:start(math.floor(math.min(budget, plan.space.size)) * #plan.workloads)

  repeat
    local generation, first = {}, #plan.points + 1
    while #generation < population and tried < budget do
      local candidate = new_candidate(plan, parents, draw)
      generation[#generation + 1], tried = candidate, candidate and tried + 1 or budget
    end
    local points = table.move(plan.points, first, #plan.points, 1, {})
    local is_complete, ran_again = run:settle(points)
    if not is_complete then
      return unfinished(run)
    end
    table.move(generation, 1, #generation, #candidates + 1, candidates)
    local rivals = ran_again and scored_again(run, spec, candidates)
      or tables.join(parents, scored(run, spec, generation, points))
    parents = fronts.best(rivals, population)
  until tried == budget

  plan:sort()
  run.progress.total = #plan.points
  return run:finish {
    search = {
      minimize = spec.minimize and tables.listed(spec.minimize),
      maximize = spec.maximize and tables.listed(spec.maximize),
      budget = budget,
      population = population,
    },
  }
end
