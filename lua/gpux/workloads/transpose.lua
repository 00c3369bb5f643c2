local kit = require "gpux.workloads.common"

local TILE = 32
local PITCH = TILE + 1 -- so that a column of the tile falls in different banks

---@param width integer
---@param height integer
---@return gpux.Kernel
local function transpose(width, height)
  return kit.kernel("transpose", { "n:i32", "from:i32*", "to:i32*" }, function(k, n, from, to)
    local tile = k:shared("i32", TILE * PITCH)
    local function each_element(top, left, body)
      k:range(k.thread.y, TILE, height, function(row)
        for step = 0, TILE - 1, width do
          local column = k.thread.x + step
          k:when((top + row):lt(n) & (left + column):lt(n), function()
            body(row, column, (top + row) * n + left + column)
          end)
        end
      end)
    end

    each_element(k.block.y * TILE, k.block.x * TILE, function(row, column, index)
      tile[row * PITCH + column] = from[index]
    end)
    k:barrier()
    each_element(k.block.x * TILE, k.block.y * TILE, function(row, column, index)
      to[index] = tile[column * PITCH + row]
    end)
  end)
end

return kit.workload {
  name = "transpose",
  description = "transposes n x n words, in 32 x 32 tiles through shared memory",
  params = { n = 1024, block = 256 },
  run = function(gpu, p)
    local n, width, height = p.n, kit.block_2d(p.block, TILE)
    local from = gpu:array("i32", kit.product("transpose: n x n", n, n), function(i)
      return i
    end)
    local to, tiles = gpu:array("i32", n * n, -1), kit.blocks(n, TILE)
    gpu:launch(transpose(width, height), { grid = { tiles, tiles }, block = { width, height }, args = { n, from, to } })
    kit.verify("transpose", to, function(i)
      return i % n * n + i // n
    end)
  end,
}
