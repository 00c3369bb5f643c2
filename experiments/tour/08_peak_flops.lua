local gpux = require "gpux"
local lesson = require "lesson"

local h100 = gpux.arch("h100"):with { clock = "1GHz" }
local sm = h100.sm
local partitions = h100.sms * sm.partitions
local WARPS = 2 -- in every partition of the chip: one works while the other goes round its loop

---The cycles that a partition spends on each unit of work.
---@param arch gpux.Arch
---@param kernel gpux.Kernel
---@param amount integer
---@return number
local function cycles_each(arch, kernel, amount)
  return lesson.cycles_each(arch, amount, function(gpu, count)
    local block = WARPS * sm.partitions * sm.warp_size
    return gpu:launch(kernel, { grid = h100.sms, block = block, args = { count, gpu:array("f16", 1024, 1) } })
  end) / WARPS
end

local scalar = gpux.kernel("scalar", { "count:i32", "x:f16*" }, function(k, count)
  lesson.multiply_adds(k, count, 8)
end)
local cores = partitions * sm.units.fp32.cores
local at_work = partitions * sm.warp_size / cycles_each(h100, scalar, 512)
lesson.compare("FP32 cores at work", cores, at_work, 0.1)
lesson.compare("FP32 TFLOPS", 2 * cores * h100.clock / 1e12, 2 * at_work * h100.clock / 1e12, 0.1)

-- Each step adds the product of an M x K and a K x N matrix to the sums.
local M, N, K = 32, 32, 32
local matrix = gpux.kernel("matrix", { "count:i32", "x:f16*" }, function(k, count, x)
  local a, b = k:load_tile("a", x, 0, { rows = M, columns = K }), k:load_tile("b", x, 0, { rows = K, columns = N })
  local sums = k:sum_tile("f32", M, N)
  k:range(0, count, 4, function()
    for _ = 1, 4 do
      k:mma(sums, a, b)
    end
  end)
end)
local peak = partitions * sm.units.tensor.cores * sm.units.tensor.flops.f16
local mma_cycles = 2 * 16 * 8 * 16 / sm.units.tensor.flops.f16
for _, case in ipairs { { "tensor TFLOPS", 0 }, { "with mma's overhead", sm.units.tensor.overhead } } do
  local name, overhead = table.unpack(case)
  local arch = h100:with { ["sm.units.tensor.overhead"] = overhead }
  local reached = partitions * 2 * M * N * K / cycles_each(arch, matrix, 16)
  local share = mma_cycles / (mma_cycles + overhead)
  lesson.compare(name, share * peak * h100.clock / 1e12, reached * h100.clock / 1e12, 0.1)
end

lesson.report [[
8. Peak FLOPS

H100 has 132 SMs of 4 partitions, each with 32 FP32 cores: 16,896 in all, and a multiply-add counts
as two FLOPs. A partition also has a tensor core, which multiplies small matrices of halves at 1,024
FLOPs a cycle. At 1 GHz that is 540.672 TFLOPS, 16 times the FP32 peak. These kernels touch no memory
in their loops, so they come close to both, once sm.units.tensor.overhead is 0. On an H100, each mma
instruction holds its core for 2.2 cycles beyond the 4 of its FLOPs, and the peak needs wgmma.
]]
