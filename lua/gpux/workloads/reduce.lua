local kit = require "gpux.workloads.common"

---Each warp sums its lanes by shuffles, and the first thread sums the warps.
---@param threads integer
---@return gpux.Kernel
local function reduce(threads)
  return kit.kernel("reduce", { "n:i32", "values:i32*", "total:i32*" }, function(k, n, values, total)
    local warps = kit.blocks(threads, k.warp_size)
    local of_warp, i, sum = k:shared("i32", warps), kit.global_id(k), k:var("i32", 0)
    k:when(i:lt(n), function()
      sum:set(values[i])
    end)

    local distance = k.warp_size // 2
    while distance > 0 do
      local other = k:shuffle_down(sum, distance)
      if threads % k.warp_size ~= 0 then -- the last warp lacks some lanes
        other = k:select((k.thread.x + distance):lt(threads), other, 0)
      end
      sum:set(sum + other)
      distance = distance // 2
    end
    k:when(k.lane:eq(0), function()
      of_warp[k.thread.x // k.warp_size] = sum
    end)
    k:barrier()

    k:when(k.thread.x:eq(0), function()
      for warp = 1, warps - 1 do
        sum:set(sum + of_warp[warp])
      end
      k:atomic_add(total, 0, sum)
    end)
  end)
end

return kit.workload {
  name = "reduce",
  description = "sums n integers with shuffles, shared memory and an atomic a block",
  params = { n = 1 << 20, block = 256 },
  run = function(gpu, p)
    local sum = 0
    local values = gpu:array("i32", p.n, function(i)
      sum = sum + (i % 17 - 7)
      return i % 17 - 7
    end)
    local total = gpu:array("i32", 1)
    gpu:launch(reduce(p.block), { grid = kit.blocks(p.n, p.block), block = p.block, args = { p.n, values, total } })
    kit.verify("reduce", total, function()
      return sum
    end)
  end,
}
