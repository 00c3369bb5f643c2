local check = require "gpux.base.check"
local kit = require "gpux.workloads.common"

local TILE = 16

---A block computes one tile of C; a thread computes every `rows`-th element of one of its columns.
---@param rows integer the block's height
---@return gpux.Kernel
local function sgemm(rows)
  return kit.kernel("sgemm", { "n:i32", "a:f32*", "b:f32*", "c:f32*" }, function(k, n, a, b, c)
    local tile_a, tile_b = k:shared("f32", TILE * TILE), k:shared("f32", TILE * TILE)
    local x, y = k.thread.x, k.thread.y
    local top, column = k.block.y * TILE + y, k.block.x * TILE + x
    local sums = {}
    for row = 0, TILE - 1, rows do
      sums[row] = k:var("f32", 0)
    end

    local function element_or_zero(matrix, row, col)
      local value = k:var("f32", 0)
      k:when(row:lt(n) & col:lt(n), function()
        value:set(matrix[row * n + col])
      end)
      return value
    end

    k:range(0, n, TILE, function(start)
      for row = 0, TILE - 1, rows do
        local from_a, from_b = element_or_zero(a, top + row, start + x), element_or_zero(b, start + y + row, column)
        tile_a[(y + row) * TILE + x], tile_b[(y + row) * TILE + x] = from_a, from_b
      end
      k:barrier()
      for i = 0, TILE - 1 do
        local from_b = tile_b[i * TILE + x]
        for row = 0, TILE - 1, rows do
          sums[row]:set(k:fma(tile_a[(y + row) * TILE + i], from_b, sums[row]))
        end
      end
      k:barrier()
    end)

    for row = 0, TILE - 1, rows do
      k:when((top + row):lt(n) & column:lt(n), function()
        c[(top + row) * n + column] = sums[row]
      end)
    end
  end)
end

return kit.workload {
  name = "sgemm",
  description = "C = A * B on n x n floats, in 16 x 16 tiles through shared memory",
  params = { n = 256, block = 256 },
  run = function(gpu, p)
    local n, rows = p.n, p.block // TILE
    if p.block % TILE ~= 0 or TILE % rows ~= 0 then
      check.wrong("sgemm parameter block", p.block, "16, 32, 64, 128 or 256")
    end
    local elements = kit.product("sgemm: n x n", n, n)
    local a, b, product = kit.factors(gpu, "f32", n, n)
    local c, tiles = gpu:array("f32", elements, 0.5), kit.blocks(n, TILE)
    gpu:launch(sgemm(rows), { grid = { tiles, tiles }, block = { TILE, rows }, args = { n, a, b, c } })
    kit.verify("sgemm", c, product)
    return { flops = 2 * n * n * n }
  end,
}
