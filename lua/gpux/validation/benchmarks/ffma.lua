-- Every thread runs `iters` iterations of 128 dependent FP32 multiply-adds.
local kit = require "gpux.workloads.common"
local plan = require "gpux.validation.plan"
local profiler = require "gpux.validation.profiler"
local shrink = require "gpux.validation.shrink"
local tables = require "gpux.base.tables"

local STEPS, SMS = 128, 2

---@param row table
---@return gpux.Plan
local function plan_of(row)
  local kernel = kit.kernel("ffma", { "x:f32*", "a:f32", "b:f32", "iterations:i32" }, function(k, x, a, b, iterations)
    local value = k:var("f32", k.thread.x:to "f32")
    k:range(0, iterations, function()
      for _ = 1, STEPS do
        value:set(k:fma(value, a, b))
      end
    end)
    k:when(value:eq(-1), function()
      x[0] = value
    end)
  end)
  local args = { "x", 0.5, 1, row.iters }
  return {
    arrays = { x = { type = "f32", length = 1 } },
    launches = { { kernel = kernel, grid = row.grid_blocks, block = row.block_threads, args = args } },
    figure = plan.in_cycles,
  }
end

---@type gpux.Benchmark
return {
  file = "_micro%.csv$",
  figure = "time_cycles",
  x = "grid_blocks",
  needs = { "block_threads", "iters" },
  curves = { "profiler" },
  plotted_curves = { "profiler", "block_threads", "iters" },
  every = 5,
  accepts = function(row)
    return row.kernel == "ffmakernel"
  end,
  plot = { xlabel = "blocks", ylabel = "cycles", logx = true, logy = true },
  plan = plan_of,
  simulate = function(row, arch, size)
    local part, share = shrink.part(arch, SMS * size)
    local timed = plan_of(tables.merge(row, { grid_blocks = math.ceil(row.grid_blocks * share) }))
    return timed.figure(profiler.seconds(part, timed, row.profiler), arch.clock)
  end,
}
