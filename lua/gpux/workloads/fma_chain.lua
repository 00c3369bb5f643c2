local check = require "gpux.base.check"
local kit = require "gpux.workloads.common"

local FMAS_AN_ITERATION = 64

---@param ilp integer
---@param steps integer
---@return gpux.Kernel
local function fma_chain(ilp, steps)
  return kit.kernel("fma_chain", { "n:i32", "a:f32", "b:f32", "out:f32*" }, function(k, n, a, b, out)
    local i, chains = kit.global_id(k), {}
    for chain = 1, ilp do
      chains[chain] = k:var("f32", (i & 15):to "f32" + chain)
    end
    local function advance(times)
      for _ = 1, times do
        for _, x in ipairs(chains) do
          x:set(k:fma(x, a, b))
        end
      end
    end
    local unroll = math.max(FMAS_AN_ITERATION // ilp, 1)
    k:range(0, steps // unroll, function()
      advance(unroll)
    end)
    advance(steps % unroll)

    local sum = chains[1]
    for chain = 2, ilp do
      sum = sum + chains[chain]
    end
    k:when(i:lt(n), function()
      out[i] = sum
    end)
  end)
end

return kit.workload {
  name = "fma_chain",
  description = "each of n threads does `fmas` multiply-adds, in `ilp` independent chains",
  params = { n = 1 << 16, block = 256, ilp = 1, fmas = 1024 },
  run = function(gpu, p)
    -- Within these bounds every sum is a whole number that a float holds exactly.
    check.whole("fma_chain parameter ilp", p.ilp, 1, 128)
    check.whole("fma_chain parameter fmas", p.fmas, p.ilp, 1 << 23)
    local steps, out = p.fmas // p.ilp, gpu:array("f32", p.n)
    gpu:launch(fma_chain(p.ilp, steps), { grid = kit.blocks(p.n, p.block), block = p.block, args = { p.n, 1, 1, out } })
    kit.verify("fma_chain", out, function(i)
      return p.ilp * (i % 16 + steps) + p.ilp * (p.ilp + 1) // 2
    end)
    -- An add starts each chain, and ilp - 1 more sum them.
    return { flops = p.n * (2 * steps * p.ilp + 2 * p.ilp - 1) }
  end,
}
