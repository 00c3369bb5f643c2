local kit = require "gpux.workloads.common"

local vecadd = kit.kernel("vecadd", { "n:i32", "a:f32*", "b:f32*", "c:f32*" }, function(k, n, a, b, c)
  local i = kit.global_id(k)
  k:when(i:lt(n), function()
    c[i] = a[i] + b[i]
  end)
end)

return kit.workload {
  name = "vecadd",
  description = "c = a + b on n floats, one a thread",
  params = { n = 1 << 20, block = 256 },
  run = function(gpu, p)
    local a = gpu:array("f32", p.n, function(i)
      return i % 1000
    end)
    local b = gpu:array("f32", p.n, function(i)
      return 2 * (i % 333)
    end)
    local c = gpu:array("f32", p.n, -1)
    gpu:launch(vecadd, { grid = kit.blocks(p.n, p.block), block = p.block, args = { p.n, a, b, c } })
    kit.verify("vecadd", c, function(i)
      return i % 1000 + 2 * (i % 333)
    end)
    return { flops = p.n }
  end,
}
