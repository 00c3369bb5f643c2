local kit = require "gpux.workloads.common"

local BINS = 256

local histogram = kit.kernel("histogram", { "n:i32", "values:i32*", "bins:i32*" }, function(k, n, values, bins)
  local own = k:shared("i32", BINS)
  k:range(k.thread.x, BINS, k.block_dim.x, function(bin)
    own[bin] = 0
  end)
  k:barrier()
  k:range(kit.global_id(k), n, k.grid_dim.x * k.block_dim.x, function(i)
    k:atomic_add(own, values[i], 1)
  end)
  k:barrier()
  k:range(k.thread.x, BINS, k.block_dim.x, function(bin)
    k:atomic_add(bins, bin, own[bin])
  end)
end)

return kit.workload {
  name = "histogram",
  description = "counts n random values into 256 bins, with shared and then global atomics",
  params = { n = 1 << 20, block = 256, per_thread = 16 },
  run = function(gpu, p)
    local random, counts = kit.random(1), {}
    local values = gpu:array("i32", p.n, function()
      local bin = random(BINS)
      counts[bin] = (counts[bin] or 0) + 1
      return bin
    end)
    local bins, grid = gpu:array("i32", BINS), kit.blocks(p.n, p.block * p.per_thread)
    gpu:launch(histogram, { grid = grid, block = p.block, args = { p.n, values, bins } })
    kit.verify("histogram", bins, function(bin)
      return counts[bin] or 0
    end)
  end,
}
