local kit = require "gpux.workloads.common"

local triad = kit.kernel("triad", { "n:i32", "s:f64", "a:f64*", "b:f64*", "c:f64*" }, function(k, n, s, a, b, c)
  k:range(kit.global_id(k), n, k.grid_dim.x * k.block_dim.x, function(i)
    a[i] = b[i] + s * c[i]
  end)
end)

return kit.workload {
  name = "triad",
  description = "STREAM's a = b + s * c on n doubles, per_thread to a thread",
  params = { n = 1 << 20, block = 256, per_thread = 4 },
  run = function(gpu, p)
    local a = gpu:array("f64", p.n, -1)
    local b = gpu:array("f64", p.n, function(i)
      return i % 1000
    end)
    local c = gpu:array("f64", p.n, function(i)
      return 0.5 * (i % 333)
    end)
    local grid = kit.blocks(p.n, p.block * p.per_thread)
    gpu:launch(triad, { grid = grid, block = p.block, args = { p.n, 3, a, b, c } })
    kit.verify("triad", a, function(i)
      return i % 1000 + 1.5 * (i % 333)
    end)
    return { flops = 2 * p.n }
  end,
}
