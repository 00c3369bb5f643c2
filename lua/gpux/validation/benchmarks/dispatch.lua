-- A kernel that does nothing, so that its time is that of starting and ending its blocks.
local plan = require "gpux.validation.plan"
local profiler = require "gpux.validation.profiler"

---@param row table
---@return gpux.Plan
local function plan_of(row)
  return {
    arrays = {},
    launches = { { kernel = profiler.empty_kernel(), grid = row.grid_blocks, block = row.block_threads, args = {} } },
    figure = plan.in_cycles,
  }
end

---@type gpux.Benchmark
return {
  file = "_micro%.csv$",
  figure = "time_cycles",
  x = "block_threads",
  needs = { "grid_blocks" },
  curves = { "profiler" },
  plotted_curves = { "profiler", "grid_blocks" },
  every = 4,
  accepts = function(row)
    return row.kernel == "emptykernel"
  end,
  core = {
    name = "long runs", -- in which the profiler's own cost, known only roughly, is under a quarter
    has = function(point)
      return point.measured > 4 * profiler.FIXED_CYCLES[point.row.profiler]
    end,
  },
  plot = { xlabel = "threads a block", ylabel = "cycles", logx = false, logy = true },
  plan = plan_of,
  simulate = function(row, arch)
    local timed = plan_of(row)
    return timed.figure(profiler.seconds(arch, timed, row.profiler), arch.clock)
  end,
}
