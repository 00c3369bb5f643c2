-- gpux.sweep: every combination of archs, workloads and settings, or a sample of them.
local Run = require "gpux.sweep.run"
local check = require "gpux.base.check"
local idle_axes = require "gpux.sweep.idle_axes"
local random = require "gpux.sweep.random"
local tables = require "gpux.base.tables"
local unfinished = require "gpux.sweep.unfinished"
local workers = require "gpux.sweep.workers"

---@class gpux.SweepSpec
---@field name string names the study's folder
---@field arch gpux.ArchSpec|gpux.ArchSpec[]
---@field workloads (gpux.Workload|string)[]|gpux.Workload|string
---@field vary table<string, any>? lists of values, by arch key or "workload.PARAMETER"
---@field designs table[]? settings that go together, each with an optional `name`
---@field derive (fun(point: table<string, any>): table?)? settings that follow from the point
---@field where (fun(point: table<string, any>, arch: gpux.Arch): any)? keep this design?
---@field sample integer? this many designs, at random
---@field seed integer? for the sample, and for math.random in each point
---@field timeout number? seconds a point
---@field sampling gpux.SamplingSpec? times part of each point's work, and estimates the rest
---@field code gpux.Code? unless given, each workload runs machine code if all of its points can
---@field costs gpux.CostsSpec|true|nil for the `estimated` columns, which are then saved too
---@field slurm gpux.SlurmSpec?

---A sample's designs come from one sequence, so a larger one begins with a smaller one's.
---@param run gpux.Run
---@param size integer? of the sample
local function choose_designs(run, size)
  local _ <close> = workers.keep_heap_small()
  run.plan:check_size(size)
  if not size then
    run.plan:take_all()
    return
  end
  local draw = random(run.seed)
  for _ = 1, size do
    if not run.plan:take_random(draw) then
      break
    end
  end
  run.plan:sort()
end

---@param spec gpux.SweepSpec
---@return gpux.Study
return function(spec)
  check.fields("sweep", spec, tables.join(Run.FIELDS, { "sample" }))
  local sample = check.optional_whole("sweep sample", spec.sample, 1)
  local run <close> = Run.new(spec)
  choose_designs(run, sample)
  run:start(#run.plan.points)
  if not run:settle(run.plan.points) then
    return unfinished(run)
  end

  local finished = run:finish { sample = sample }
  -- In a sample too few designs differ in one axis alone to tell.
  for _, axis in ipairs((not sample or run.plan.offered == run.plan.space.size) and idle_axes(finished) or {}) do
    check.warn(("sweep '%s': varying %s changed nothing"):format(spec.name, axis))
  end
  return finished
end
