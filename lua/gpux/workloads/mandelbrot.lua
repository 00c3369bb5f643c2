local kit = require "gpux.workloads.common"

local signature = { "n:i32", "step:f32", "limit:i32", "counts:i32*" }
local mandelbrot = kit.kernel("mandelbrot", signature, function(k, n, step, limit, counts)
  local pixel = kit.global_id(k)
  k:when(pixel:lt(n * n), function()
    local cr, ci = k:fma((pixel % n):to "f32", step, -2), k:fma((pixel // n):to "f32", step, -1.5)
    local zr, zi, count = k:var "f32", k:var "f32", k:var "i32"
    k:loop(function()
      return count:lt(limit) & k:fma(zr, zr, zi * zi):le(4)
    end, function()
      local twice, rest = zr + zr, k:fma(-zi, zi, cr)
      zr:set(k:fma(zr, zr, rest))
      zi:set(k:fma(twice, zi, ci))
      count:set(count + 1)
    end)
    counts[pixel] = count
  end)
end)

---Rounds to single precision, by Veltkamp's splitting.
---@param x number
---@return number
local function single(x)
  local scaled = x * ((1 << 29) + 1)
  return scaled - (scaled - x)
end

---a * b + c in single precision with one rounding. The product is exact in a double; the sum's
---own rounding matters only when it lands on a tie, and its error then says which way to go.
---@param a number
---@param b number
---@param c number
---@return number
local function fma(a, b, c)
  local product = a * b
  local sum = product + c
  local nudge = sum * 0x1p-50
  local above, below = single(sum + nudge), single(sum - nudge)
  if above == below then
    return above
  end
  local from_c = sum - product
  local lost = (product - (sum - from_c)) + (c - from_c)
  local past_tie = (sum - (above + below) / 2) + lost
  if past_tie == 0 then
    return (string.unpack("f", string.pack("f", sum)))
  end
  return past_tie > 0 and math.max(above, below) or math.min(above, below)
end

return kit.workload {
  name = "mandelbrot",
  description = "escape counts of n x n pixels, a warp along a row: its lanes diverge",
  params = { n = 256, block = 256, iterations = 64 },
  run = function(gpu, p)
    local n, step = p.n, string.unpack("f", string.pack("f", 3 / p.n))
    local counts = gpu:array("i32", kit.product("mandelbrot: n x n", n, n), -1)
    local grid = kit.blocks(#counts, p.block)
    gpu:launch(mandelbrot, { grid = grid, block = p.block, args = { n, step, p.iterations, counts } })
    local flops = 0
    kit.verify("mandelbrot", counts, function(pixel)
      local cr, ci, zr, zi, count = fma(pixel % n, step, -2), fma(pixel // n, step, -1.5), 0.0, 0.0, 0
      while count < p.iterations and fma(zr, zr, fma(zi, zi, 0)) <= 4 do
        zr, zi, count = fma(zr, zr, fma(-zi, zi, cr)), fma(zr + zr, zi, ci), count + 1
      end
      -- 4 to place the pixel, 7 a step, and 3 for each test, of which there is one more than steps.
      flops = flops + 4 + 7 * count + 3 * (count + 1)
      return count
    end)
    return { flops = flops }
  end,
}
