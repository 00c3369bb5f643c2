local kit = require "gpux.workloads.common"

-- Each thread walks a row of its own again and again, as k-means does with a point's features. A
-- warp's rows stay in L1 only while few other warps compete for it.
local signature = { "n:i32", "row:i32", "passes:i32", "rows:i32*", "sums:i32*" }
local cache_thrash = kit.kernel("cache_thrash", signature, function(k, n, row, passes, rows, sums)
  local i = kit.global_id(k)
  k:when(i:lt(n), function()
    local own, sum = rows + i * row, k:var("i32", 0)
    k:range(0, passes, function(pass)
      k:range(0, row, function(j)
        sum:set(sum + (own[j] ~ pass))
      end)
    end)
    sums[i] = sum
  end)
end)

return kit.workload {
  name = "cache_thrash",
  description = "each of n threads rereads its own `row` words: many warps thrash L1",
  params = { n = 1 << 15, block = 128, row = 32, passes = 4 },
  run = function(gpu, p)
    local rows = gpu:array("i32", kit.product("cache_thrash: n x row", p.n, p.row), function(i)
      return i % 251
    end)
    local sums, grid = gpu:array("i32", p.n, -1), kit.blocks(p.n, p.block)
    gpu:launch(cache_thrash, { grid = grid, block = p.block, args = { p.n, p.row, p.passes, rows, sums } })
    kit.verify("cache_thrash", sums, function(thread)
      local sum = 0
      for i = thread * p.row, (thread + 1) * p.row - 1 do
        for pass = 0, p.passes - 1 do
          sum = sum + (i % 251 ~ pass)
        end
      end
      return (sum + (1 << 31)) % (1 << 32) - (1 << 31) -- as an i32 wraps round
    end)
  end,
}
