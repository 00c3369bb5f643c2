-- A kernel whose warps have roles: every `period`-th warp of a block does `ratio` times the arithmetic of
-- the others, as the leaders of a warp-specialised kernel do.
local gpux = require "gpux"
local kit = require "gpux.workloads.common"

local CHAINS, FMAS_AN_ITERATION = 4, 32

local signature = { "period:i32", "ratio:i32", "iterations:i32", "one:f32", "sums:f32*" }
local uneven = gpux.kernel("uneven_warps", signature, function(k, period, ratio, iterations, one, sums)
  local chains = {}
  for chain = 1, CHAINS do
    chains[chain] = k:var("f32", 0)
  end
  k:range(0, k:select((k.thread.x // 32 % period):eq(0), ratio * iterations, iterations), function()
    for step = 0, FMAS_AN_ITERATION - 1 do
      local x = chains[step % CHAINS + 1]
      x:set(k:fma(x, one, one))
    end
  end)
  sums[kit.global_id(k)] = chains[1] + chains[2] + chains[3] + chains[4]
end)

return gpux.workload {
  name = "uneven_warps",
  params = { blocks = 64, block = 512, period = 4, ratio = 8, iterations = 4 },
  run = function(gpu, p)
    local sums = gpu:array("f32", p.blocks * p.block)
    gpu:launch(uneven, { grid = p.blocks, block = p.block, args = { p.period, p.ratio, p.iterations, 1, sums } })
    kit.verify("uneven_warps", sums, function(i)
      return FMAS_AN_ITERATION * p.iterations * (i % p.block // 32 % p.period == 0 and p.ratio or 1)
    end)
  end,
}
