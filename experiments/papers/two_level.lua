-- Narasiman, Shebanow, Lee, Miftakhutdinov, Mutlu and Patt, "Improving GPU Performance via Large Warps and
-- Two-Level Warp Scheduling", MICRO 2011.
--
-- The claim: under round-robin all warps reach their loads together, and then the SM idles. Groups of warps
-- that take turns stall at different times, and beat it. The paper's 19.1% includes its large warps.
--
-- Here: only the scheduler, on wide_gpu.lua, with gpux's own kernels and one that is made for the effect.
-- Round-robin here skips a warp that cannot issue, so warps drift apart by themselves in a long loop.
--
--   gpux experiments/papers/two_level.lua [quick]
local gpux = require "gpux"
local kit = require "gpux.workloads.common"
local paper = require "paper"

local FMAS, BLOCK = 16, 1024

-- One block fills an SM, and its warps alternate between a load from DRAM and arithmetic on the value.
local kernel = gpux.kernel("phases", { "n:i32", "one:f32", "x:f32*" }, function(k, n, one, x)
  k:range(kit.global_id(k), n, k.grid_dim.x * BLOCK, function(i)
    local value = x[i]
    for _ = 1, FMAS do
      value = k:fma(value, one, one)
    end
    x[i] = value
  end)
end)

---@param iterations integer of each thread
---@return gpux.Workload
local function phases(iterations)
  return gpux.workload {
    name = iterations .. "_phases",
    params = { n = paper.quick and 1 << 15 or 1 << 17 },
    run = function(gpu, p)
      local x = gpu:array("f32", p.n, 1)
      gpu:launch(kernel, { grid = p.n // iterations // BLOCK, block = BLOCK, args = { p.n, 1, x } })
      kit.verify("phases", x, function()
        return 1 + FMAS
      end)
    end,
  }
end

local designs = { { name = "round-robin", sm = { scheduler = "round_robin" } } }
for _, group in ipairs(paper.quick and { 8, 32 } or { 2, 4, 8, 16, 32 }) do
  table.insert(designs, { name = "groups of " .. group, sm = { scheduler = "two_level", warp_group = group } })
end
table.insert(designs, { name = "greedy", sm = { scheduler = "greedy" } })

local workloads = paper.workloads {
  { "reduce", n = 131072, quick = 16384 },
  { "histogram", n = 131072 },
  { "stencil", n = 384 },
  { "sgemm", n = 128 },
  { "transpose", n = 384 },
  { "triad", n = 131072 },
  { "mandelbrot", n = 128 },
  { "spmv", n = 4096 },
}
table.insert(workloads, 1, phases(2))
table.insert(workloads, 2, phases(paper.quick and 16 or 64))

local study = gpux.sweep { name = "two_level", arch = require "wide_gpu", workloads = workloads, designs = designs }
study = study:speedup { baseline = { design = "round-robin" }, by = "cycles" }

study:print { "speedup", across = "design" }
print()
study
  :filter({ design = { "round-robin", "groups of 8" } })
  :print { "occupancy.achieved", "l1.hit_rate", across = "design" }
print()
paper.print_mean(
  "Groups of 8, without phases and spmv",
  study:filter({ design = "groups of 8" }):filter(function(row)
    return not row.workload:find "phases" and row.workload ~= "spmv"
  end)
)
paper.plot_speedups(
  study:filter(function(row)
    return row.point.design ~= "round-robin"
  end),
  {
    file = "two_level.svg",
    title = "Two-level scheduling of 32 warps",
    series = "design",
    yrange = { 0, 1.6 },
    ylabel = "speedup over round-robin",
  }
)
