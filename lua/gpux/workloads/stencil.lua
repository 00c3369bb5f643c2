local kit = require "gpux.workloads.common"

local stencil = kit.kernel("stencil", { "n:i32", "from:f32*", "to:f32*" }, function(k, n, from, to)
  local x, y = kit.global_id(k, "x"), kit.global_id(k, "y")
  k:when(x:lt(n) & y:lt(n), function()
    local i = y * n + x
    k:when(x:gt(0) & y:gt(0) & x:lt(n - 1) & y:lt(n - 1), function()
      to[i] = 0.5 * from[i] + 0.125 * (from[i - 1] + from[i + 1] + from[i - n] + from[i + n])
    end, function()
      to[i] = from[i]
    end)
  end)
end)

return kit.workload {
  name = "stencil",
  description = "one 5-point step on n x n floats; the border is copied",
  params = { n = 1024, block = 256 },
  run = function(gpu, p)
    local n, width, height = p.n, kit.block_2d(p.block, 32)
    local from = gpu:array("f32", kit.product("stencil: n x n", n, n), function(i)
      return i % 97
    end)
    local to = gpu:array("f32", n * n, -1)
    local grid = { kit.blocks(n, width), kit.blocks(n, height) }
    gpu:launch(stencil, { grid = grid, block = { width, height }, args = { n, from, to } })
    kit.verify("stencil", to, function(i)
      local x, y = i % n, i // n
      if x == 0 or y == 0 or x == n - 1 or y == n - 1 then
        return i % 97
      end
      return 0.5 * (i % 97) + 0.125 * ((i - 1) % 97 + (i + 1) % 97 + (i - n) % 97 + (i + n) % 97)
    end)
    local inner = math.max(n - 2, 0)
    return { flops = 6 * inner * inner }
  end,
}
