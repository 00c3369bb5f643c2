-- The steady state of a run that is too long to simulate, without its start and its end.
local archs = require "gpux.arch"
local device = require "gpux.runtime.device"
local plan = require "gpux.validation.plan"
local tables = require "gpux.base.tables"

local steady = {}

---What the longer plan takes beyond the shorter. Both use the longer one's arrays.
---@param arch gpux.Arch
---@param shorter gpux.Plan
---@param longer gpux.Plan
---@return number seconds
function steady.difference(arch, shorter, longer)
  local gpu <close> = device.new(arch)
  local arrays = plan.allocate(gpu, longer)
  if not shorter.is_cold then
    plan.cycles(gpu, shorter, arrays)
  end
  local few = plan.cycles(gpu, shorter, arrays)
  return (plan.cycles(gpu, longer, arrays) - few) / arch.clock
end

---The cycles of a plan's second run, which finds the caches warm.
---@param arch gpux.Arch
---@param timed gpux.Plan
---@return integer
function steady.warm_cycles(arch, timed)
  local gpu <close> = device.new(arch)
  local arrays = plan.allocate(gpu, timed)
  plan.cycles(gpu, timed, arrays)
  return plan.cycles(gpu, timed, arrays)
end

---The figure of a row whose one block goes round a loop, from the iterations in the middle of a run.
---@param plan_of fun(row: table): gpux.Plan which reads the row's `iterations`
---@param iterations integer that reach the steady state
---@return fun(row: table, arch: gpux.Arch, size: number): number
function steady.of_one_block(plan_of, iterations)
  return function(row, arch, size)
    local function times(count)
      return plan_of(tables.merge(row, { iterations = math.ceil(count * iterations * size) }))
    end
    return times(2).figure(steady.difference(archs.derive(arch, { sms = 1 }), times(1), times(3)), arch.clock)
  end
end

---The time that the blocks of `timed` take in the middle of a long grid. Three launches on separate
---streams act as one grid, since each gets only the places that the one before has no block for. So
---the time is from the start of the second to that of the third.
---@param arch gpux.Arch
---@param before gpux.Plan of one launch that fills the GPU and its caches
---@param timed gpux.Plan of one launch
---@return number seconds
function steady.mid_grid(arch, before, timed)
  local gpu <close> = device.new(arch)
  local arrays = plan.allocate(gpu, timed)
  gpu:stream():launch(plan.bind(before.launches[1], plan.allocate(gpu, before)))
  local kernel, options = plan.bind(timed.launches[1], arrays)
  gpu:stream():launch(kernel, options)
  options.grid = 1
  gpu:stream():launch(kernel, options)
  local launches = gpu:sync().launches
  return (launches[3].started - launches[2].started) / arch.clock
end

return steady
