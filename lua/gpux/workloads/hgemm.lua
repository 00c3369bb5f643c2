local check = require "gpux.base.check"
local kit = require "gpux.workloads.common"

local DEPTH = 32 -- of a step along k
local PADDING = 8 -- of a row in shared memory, against bank conflicts

---Halves a block's tile of C, down and across in turn, until each 32 threads have a part.
---@param side integer
---@param threads integer
---@return integer rows
---@return integer columns
local function part_of_warp(side, threads)
  if threads == 32 then
    return side, side
  end
  local rows, columns = part_of_warp(side, threads // 2)
  return rows == columns and rows // 2 or rows, rows
end

---While the tensor cores work on one stage of shared memory, the next one is on its way.
---@param side integer of a block's tile of C
---@param threads integer
---@return gpux.Kernel
local function hgemm(side, threads)
  local rows, columns = part_of_warp(side, threads)
  local a_stride, b_stride = DEPTH + PADDING, side + PADDING
  local stage_size = side * a_stride + DEPTH * b_stride
  return kit.kernel("hgemm", { "n:i32", "a:f16*", "b:f16*", "c:f32*" }, function(k, n, a, b, c)
    ---@cast a gpux.Pointer
    ---@cast b gpux.Pointer
    local stages, warp = k:shared("f16", 2 * stage_size), k.thread.x >> 5
    local top, left = k.block.y * side, k.block.x * side
    local row, column = (warp & side // rows - 1) * rows, warp * rows // side * columns
    local sum = k:sum_tile("f32", rows, columns)

    local function fetch(stage, start)
      kit.copy_rows(k, threads, stages + stage, a_stride, a + (top * n + start), n, side, DEPTH)
      kit.copy_rows(k, threads, stages + stage + side * a_stride, b_stride, b + (start * n + left), n, DEPTH, side)
    end

    fetch(0, 0)
    k:range(0, n, DEPTH, function(start)
      local stage = k:select((start & DEPTH):eq(0), 0, stage_size)
      k:wait_copies()
      k:barrier()
      k:when((start + DEPTH):lt(n), function()
        fetch(stage_size - stage, start + DEPTH)
      end)
      for i = 0, DEPTH - 1, 16 do
        local from_a =
          k:load_tile("a", stages + stage, row * a_stride + i, { rows = rows, columns = 16, stride = a_stride })
        local from_b = k:load_tile(
          "b",
          stages + stage,
          column + side * a_stride + i * b_stride,
          { rows = 16, columns = columns, stride = b_stride }
        )
        k:mma(sum, from_a, from_b)
      end
    end)
    k:store_tile(c, (top + row) * n + left + column, sum, { stride = n })
  end)
end

return kit.workload {
  name = "hgemm",
  description = "C = A * B on n x n halves with f32 sums, on the tensor cores; padded to whole tiles",
  params = { n = 768, block = 128, tile = 64 },
  run = function(gpu, p)
    if p.tile ~= 64 and p.tile ~= 128 then
      check.wrong("hgemm parameter tile", p.tile, "64 or 128")
    elseif p.block < 32 or p.block > 256 or p.block & p.block - 1 ~= 0 then
      check.wrong("hgemm parameter block", p.block, "32, 64, 128 or 256")
    end
    local tiles = kit.blocks(p.n, p.tile)
    local n = tiles * p.tile
    local elements = kit.product("hgemm: n x n in whole tiles", n, n)
    local a, b, product = kit.factors(gpu, "f16", p.n, n)
    local c = gpu:array("f32", elements, 0.5)
    gpu:launch(hgemm(p.tile, p.block), { grid = { tiles, tiles }, block = p.block, args = { n, a, b, c } })
    kit.verify("hgemm", c, product)
    return { flops = 2 * p.n * p.n * p.n }
  end,
}
