-- Rogers, Johnson, O'Connor and Keckler, "A Variable Warp Size Architecture", ISCA 2015.
--
-- The claim: small warps help divergent kernels (by 35% in their design), and hurt convergent ones,
-- whose threads drift apart and no longer share their memory accesses.
--
-- Here: the SM of wide_gpu.lua is cut into 1 to 8 slices, each with a scheduler and warps as wide as it is.
-- The paper's remedy, ganging small warps together while they agree, is not modelled, and L1 and shared
-- memory take one warp's request a cycle however narrow it is. The kernels are gpux's own.
--
--   gpux experiments/papers/variable_warp_size.lua [quick]
local gpux = require "gpux"
local paper = require "paper"
local tables = require "gpux.base.tables"

local LANES = 32

local divergent = paper.workloads {
  { "mandelbrot", n = 128, quick = 48 },
  { "bfs", n = 8192 },
  { "spmv", n = 8192 },
}
local convergent = paper.workloads {
  { "fma_chain", n = 4096, quick = 2048 },
  { "sgemm", n = 128, quick = 64 },
  { "stencil", n = 384 },
  { "triad", n = 131072, quick = 16384 },
  { "transpose", n = 384 },
}

local study = gpux.sweep {
  name = "variable_warp_size",
  arch = require("wide_gpu"):with { ["dispatch.warp_interval"] = 0 }, -- or narrow warps would start later
  workloads = tables.join(divergent, convergent),
  vary = { ["sm.warp_size"] = paper.quick and { 4, 32 } or { 4, 8, 16, 32 } },
  derive = function(point)
    local width = point["sm.warp_size"]
    local all, quarter = { cores = width }, { cores = width // 4 }
    local units = { fp32 = all, int = all, ldst = all, sfu = quarter, fp64 = quarter, fp16 = quarter }
    return { sm = { partitions = LANES // width, units = units } }
  end,
}
study = study:speedup { baseline = { ["sm.warp_size"] = LANES }, by = "cycles" }

study:print { "speedup", across = "sm.warp_size" }
print()
study
  :filter({ ["sm.warp_size"] = { 4, LANES } })
  :print { "simd_efficiency", "l1.hit_rate", "bottleneck", across = "sm.warp_size" }
print()
---@param workload gpux.Workload
---@return string
local function name_of(workload)
  return workload.name
end
local narrowest = study:filter { ["sm.warp_size"] = 4 }
paper.print_mean("4 lanes, on divergent kernels", narrowest:filter { workload = tables.map(divergent, name_of) })
paper.print_mean("4 lanes, on convergent kernels", narrowest:filter { workload = tables.map(convergent, name_of) })
paper.plot_speedups(study, {
  file = "variable_warp_size.svg",
  title = "Narrow warps on three divergent kernels and five convergent ones",
  series = "sm.warp_size",
  ylabel = "speedup over 32 lanes",
})
