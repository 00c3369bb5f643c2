-- One run of a sweep or a search: settles its points, here or on a cluster, and makes the study.
local Batch = require "gpux.sweep.batch"
local Plan = require "gpux.sweep.plan"
local Progress = require "gpux.sweep.progress"
local Store = require "gpux.sweep.store"
local check = require "gpux.base.check"
local code = require "gpux.cuda.code"
local columns = require "gpux.columns"
local content = require "gpux.study.content"
local core = require "gpux.core"
local estimate = require "gpux.estimate"
local files = require "gpux.base.files"
local folder = require "gpux.study.folder"
local format = require "gpux.base.format"
local inputs = require "gpux.reuse.inputs"
local options = require "gpux.base.options"
local sampling = require "gpux.result.sampling"
local slurm = require "gpux.sweep.slurm"
local study = require "gpux.study"
local tables = require "gpux.base.tables"
local task = require "gpux.sweep.task"

---@class gpux.Run
---@field spec gpux.SweepSpec
---@field plan gpux.SweepPlan
---@field seed integer
---@field options gpux.RunOptions of each point
---@field chose_sass gpux.Point[] those that ran machine code without being asked to
---@field costs gpux.Costs? for every design, in place of its own process's
---@field has_costs boolean the estimates are saved
---@field occurrence integer among the script's sweeps of this name
---@field folder string of its name, which holds its points
---@field is_fresh boolean
---@field store gpux.Store
---@field progress gpux.Progress
---@field seen gpux.Inputs what its points read
---@field computed integer
---@field reused integer
local Run = {}
Run.__index = Run

Run.FIELDS = tables.join(
  { "name", "arch", "workloads", "vary", "designs", "derive", "where" },
  { "seed", "timeout", "code", "sampling", "costs", "slurm" }
)

local FAILURES_SHOWN = 5
local LONGEST_TIMEOUT = 100000000 -- seconds
local occurrences = {}

---@param spec gpux.SweepSpec
local function check_spec(spec)
  if type(spec.name) ~= "string" or spec.name:find "[/%c]" or not spec.name:find "^[^.]" then
    check.wrong("sweep name", spec.name, "text that can name a folder")
  end
  for _, name in ipairs { "derive", "where" } do
    check.type("sweep " .. name, spec[name] or print, "function")
  end
  local timeout = spec.timeout
  if timeout ~= nil and not (type(timeout) == "number" and timeout > 0 and timeout <= LONGEST_TIMEOUT) then
    check.wrong("sweep timeout", timeout, ("a positive number of seconds, up to %d"):format(LONGEST_TIMEOUT))
  end
  slurm.check(spec.slurm or {})
end

---@param spec gpux.SweepSpec
---@return gpux.Run
function Run.new(spec)
  check_spec(spec)
  inputs.forbid_reuse "it runs a sweep"
  if options.script then
    core.outlive_pipes()
  end
  local path = options.out .. "/" .. spec.name
  occurrences[spec.name] = (occurrences[spec.name] or 0) + 1
  return setmetatable({
    spec = spec,
    seed = check.whole("sweep seed", spec.seed or 1, math.mininteger),
    options = { sampling = sampling.new(spec.sampling), code = code.checked("sweep code", spec.code) },
    chose_sass = {},
    plan = Plan.new(spec),
    costs = spec.costs ~= true and spec.costs and estimate.costs(spec.costs --[[@as gpux.CostsSpec]]) or nil,
    has_costs = spec.costs and true or false,
    occurrence = occurrences[spec.name],
    folder = path,
    is_fresh = options.fresh == true or options.fresh == spec.name,
    store = Store.new(path),
    seen = { file = {}, variable = {}, tool = {} },
    computed = 0,
    reused = 0,
  }, Run)
end

---@param points integer how many are expected
function Run:start(points)
  local _ <close> = inputs.quiet()
  if not options.is_replay then
    self.store:prepare()
    files.remove_partials(self.folder)
    core.on_interrupt "\ngpux: interrupted. The finished points are kept; run the same command to go on.\n"
  end
  self.progress = Progress.new(self.spec.name, points, options.job ~= nil)
end

function Run:__close()
  core.on_interrupt()
  self.store:close()
  if self.progress then
    self.progress:finish()
  end
end

---@param self gpux.Run
---@param point gpux.Point
---@param choices gpux.CodeChoices
local function note_choices(self, point, choices)
  local label = point.row.workload
  self.chose_sass[#self.chose_sass + 1] = choices.sass and point or nil
  self.plan.needs_ptx[label] = self.plan.needs_ptx[label] or choices.ptx
  if choices.ptx and not options.is_replay then
    self.progress:clear()
    local warning = "sweep '%s': every point of %s runs from PTX, as some cannot run its machine code"
    check.warn(choices.warning or warning:format(self.spec.name, label))
  end
end

---@param point gpux.Point
---@param found gpux.Record
---@param is_reused boolean
function Run:count(point, found, is_reused)
  for kind, hashes in pairs(self.seen) do
    for name, hash in pairs(found.inputs[kind] or {}) do
      hashes[name] = hash
    end
  end
  if found.no_reuse and found.status ~= "failed" and not options.is_replay then
    self.progress:clear()
    check.warn(
      ("sweep '%s': %s is computed anew every time, because %s"):format(
        self.spec.name,
        point.row.workload,
        found.no_reuse
      )
    )
  end
  if found.choices then
    point.was_reused = is_reused
    note_choices(self, point, found.choices)
  end
  self.computed, self.reused = self.computed + (is_reused and 0 or 1), self.reused + (is_reused and 1 or 0)
  self.progress:advance(is_reused)
end

---@param points gpux.Point[]
---@return gpux.Point[]
local function own_shard(points)
  local own = {}
  for i, point in ipairs(points) do
    own[#own + 1] = i % options.shard.count == options.shard.index and not point.row.status and point or nil
  end
  return own
end

---@param self gpux.Run
---@param points gpux.Point[]
---@return boolean is_complete
local function settle_batch(self, points)
  local _ <close> = inputs.quiet()
  local batch <close> = Batch.new(self, points)
  for _, point in ipairs(options.job and {} or batch.points) do
    batch:reuse(point)
  end
  if options.job then
    task.run(batch)
  elseif options.slurm then
    slurm.run(batch)
  elseif options.shard then
    batch:share(own_shard(batch.points))
    for _, point in ipairs(batch:unsettled()) do
      batch:take_from_shard(point)
    end
  else
    batch:share(batch:unsettled())
  end
  if #batch:unsettled() > 0 then
    return false
  end
  batch:load()
  for _, point in ipairs(points) do
    point.costs = self.costs
    columns.remember(point)
  end
  return true
end

---Gives each point its status and result. Whether a kernel has too many registers for a design shows only as
---that point runs, and the workload's other points then run again from PTX.
---@param points gpux.Point[]
---@return boolean is_complete false if some are left to other shards
---@return boolean? ran_again some points did, which may be those of earlier calls
function Run:settle(points)
  if not settle_batch(self, points) then
    return false
  end
  local is_mixed = tables.as_set(tables.keep(self.chose_sass, function(point)
    return self.plan.needs_ptx[point.row.workload]
  end))
  if not next(is_mixed) then
    return true
  end
  local again = tables.keep(self.plan.points, function(point) -- in their fixed order, for shards
    return is_mixed[point]
  end)
  for _, point in ipairs(again) do
    local count = point.was_reused and "reused" or "computed"
    self[count], point.row.status, point.estimated = self[count] - 1, nil, nil
    self.progress:retract(point.was_reused)
  end
  self.chose_sass = tables.without(self.chose_sass, again)
  return settle_batch(self, again), true
end

---@param finished gpux.Study
function Run.report_failures(finished)
  local failed = options.job and {} or tables.where(finished.rows, "status", "failed")
  for i = 1, math.min(#failed, FAILURES_SHOWN) do
    check.say("failed: %s: %s", format.printable(finished:describe(failed[i])), failed[i].error or "")
  end
  if #failed > FAILURES_SHOWN then
    check.say("%d more points failed", #failed - FAILURES_SHOWN)
  end
  options.failed_points = options.failed_points + #failed
end

---A study that has no files.
---@param points? gpux.Point[] all so far, unless given
---@return gpux.Study
function Run:study(points)
  return study.new {
    name = self.spec.name,
    folder = self.folder,
    rows = tables.map(points or self.plan.points, "row"),
    axes = self.plan.space.axes,
    derived = self.plan:derived(),
    reused = self.reused,
    has_costs = self.has_costs,
  }
end

---@param finished gpux.Study
local function fail_if_nothing_ran(finished)
  local first = finished.rows[1]
  if #tables.where(finished.rows, "status", "infeasible") < #finished.rows then
    return -- a failed point is reported on its own
  end
  local reason = first and ("every point is infeasible; %s: %s"):format(finished:describe(first), first.error)
    or "`where` kept no design; it must return true for those to run"
  check.say("sweep '%s' ran nothing: %s", finished.name, reason)
  options.failed_points = options.failed_points + math.max(#finished.rows, 1)
end

---Saves the study.
---@param method table more for its manifest: how its designs were chosen
---@return gpux.Study
function Run:finish(method)
  self.progress:finish()
  local finished = self:study()
  fail_if_nothing_ran(finished)
  Run.report_failures(finished)
  local made = content.of(self, finished, method)
  local _ <close> = inputs.quiet()
  if not options.is_replay then
    self.store:claim_study()
  end
  finished.folder = folder.choose(self.folder, made.manifest)
  finished.csv = finished.folder .. "/results.csv"
  study.keep(finished, made)
  return finished
end

return Run
