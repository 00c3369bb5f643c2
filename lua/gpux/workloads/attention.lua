local check = require "gpux.base.check"
local kit = require "gpux.workloads.common"

local WIDTH = 64 -- of a head
local QUERIES, KEYS = 16, 64 -- of each 32 threads, and of a step
local SLICE = 16 -- of the width: keys and values come a slice at a time, to save registers
local STRIDE = WIDTH + 8 -- padded against bank conflicts
local STAGE = 2 * KEYS * STRIDE
local OF_KEYS = { rows = SLICE, columns = KEYS, stride = STRIDE, order = "column" }
local OF_VALUES = { rows = KEYS, columns = SLICE, stride = STRIDE }
local SCALE = 1 / 8 -- one over the root of the width
local LOG2_E = 1.4426950408889634

local function add(a, b)
  return a + b
end

---@param tiles gpux.Tile[]
---@param factors gpux.Value[] by row
local function scale_rows(tiles, factors)
  for _, tile in ipairs(tiles) do
    tile:update(function(value, slot)
      return value * factors[slot]
    end)
  end
end

---Turns a step's scores into weights, and rescales what the earlier steps summed to the new peak.
---@param k gpux.Builder
---@param scores gpux.Tile
---@param out gpux.Tile[] by slice
---@param peaks gpux.Value[] of each row so far
---@param totals gpux.Value[] of each row's weights
local function soften(k, scores, out, peaks, totals)
  local decays, shifts = {}, {}
  local step_peaks = scores:reduce_rows(function(a, b)
    return k:max(a, b)
  end)
  for slot, step_peak in ipairs(step_peaks) do
    local peak = k:max(peaks[slot], step_peak * (SCALE * LOG2_E))
    decays[slot], shifts[slot] = k:exp2(peaks[slot] - peak), -peak
    peaks[slot]:set(peak)
  end
  scores:update(function(score, slot)
    return k:exp2(k:fma(score, SCALE * LOG2_E, shifts[slot]))
  end)
  for slot, total in ipairs(scores:reduce_rows(add)) do
    totals[slot]:set(k:fma(totals[slot], decays[slot], total))
  end
  scale_rows(out, decays)
end

---The scores never leave the registers. `padded` is the rows that each head has in the arrays.
---@param threads integer
---@return gpux.Kernel
local function attention(threads)
  local parameters = { "n:i32", "padded:i32", "queries:f16*", "keys:f16*", "values:f16*", "outputs:f32*" }
  return kit.kernel("attention", parameters, function(k, n, padded, queries, keys, values, outputs)
    local stages, head = k:shared("f16", 2 * STAGE), k.block.y * padded * WIDTH
    local own = head + (kit.global_id(k) >> 5) * (QUERIES * WIDTH)
    local function fetch(stage, start)
      kit.copy_rows(k, threads, stages + stage, STRIDE, keys + (head + start * WIDTH), WIDTH, KEYS, WIDTH)
      kit.copy_rows(
        k,
        threads,
        stages + stage + KEYS * STRIDE,
        STRIDE,
        values + (head + start * WIDTH),
        WIDTH,
        KEYS,
        WIDTH
      )
    end

    fetch(0, 0)
    local query, out = {}, {}
    for i = 1, WIDTH // SLICE do
      query[i] = k:load_tile("a", queries, own + (i - 1) * SLICE, { rows = QUERIES, columns = SLICE, stride = WIDTH })
      out[i] = k:sum_tile("f32", QUERIES, SLICE)
    end
    local peaks, totals = { k:var("f32", -math.huge), k:var("f32", -math.huge) }, { k:var "f32", k:var "f32" }
    k:range(0, n, KEYS, function(start)
      local stage, scores = k:select((start & KEYS):eq(0), 0, STAGE), k:sum_tile("f32", QUERIES, KEYS)
      k:wait_copies()
      k:barrier()
      k:when((start + KEYS):lt(n), function()
        fetch(STAGE - stage, start + KEYS)
      end)
      for i, slice in ipairs(query) do
        k:mma(scores, slice, k:load_tile("b", stages + stage, (i - 1) * SLICE, OF_KEYS))
      end
      k:when((start + KEYS):gt(n), function()
        scores:update(function(score, _, _, column)
          return k:select(column:lt(n - start), score, -math.huge)
        end)
      end)
      soften(k, scores, out, peaks, totals)
      local weights = scores:to "f16"
      for i, slice in ipairs(out) do
        k:mma(slice, weights, k:load_tile("b", stages + stage, KEYS * STRIDE + (i - 1) * SLICE, OF_VALUES))
      end
    end)
    scale_rows(out, { 1 / totals[1], 1 / totals[2] })
    for i, slice in ipairs(out) do
      k:store_tile(outputs, own + (i - 1) * SLICE, slice, { stride = WIDTH })
    end
  end)
end

-- Rows repeat with these periods, so that checking takes n steps and not n^2. A head starts
-- further into the same sequences.
local QUERY_PERIOD, KEY_PERIOD = 23, 83

---@param seed integer
---@param period integer
---@return number[][] rows from 0, of multiples of 1/4 that an f16 holds exactly
local function random_rows(seed, period)
  local random, rows = kit.random(seed), {}
  for row = 0, period - 1 do
    rows[row] = {}
    for i = 0, WIDTH - 1 do
      rows[row][i] = (random(17) - 8) / 4
    end
  end
  return rows
end

---@param query number[]
---@param keys number[][]
---@param values number[][]
---@param first integer the head's first key
---@param n integer
---@return number[]
local function attend(query, keys, values, first, n)
  local out, total = {}, 0
  for step = 0, math.min(n, KEY_PERIOD) - 1 do
    local row, score = (first + step) % KEY_PERIOD, 0
    for i = 0, WIDTH - 1 do
      score = score + query[i] * keys[row][i]
    end
    local weight = kit.blocks(n - step, KEY_PERIOD) * math.exp(score * SCALE)
    total = total + weight
    for i = 0, WIDTH - 1 do
      out[i] = (out[i] or 0) + weight * values[row][i]
    end
  end
  for i = 0, WIDTH - 1 do
    out[i] = out[i] / total
  end
  return out
end

return kit.workload {
  name = "attention",
  description = "softmax(Q K^T / 8) V over n tokens in heads of width 64, fused, on the tensor cores",
  params = { n = 512, heads = 10, block = 128 },
  run = function(gpu, p)
    if p.block ~= 32 and p.block ~= 64 and p.block ~= 128 and p.block ~= 256 then
      check.wrong("attention parameter block", p.block, "32, 64, 128 or 256")
    end
    local per_block = p.block // 32 * QUERIES
    local unit = math.max(per_block, KEYS)
    local padded = kit.blocks(p.n, unit) * unit
    local elements = kit.product("attention: heads x n x 64 in whole tiles", p.heads, padded * WIDTH)
    local queries, keys, values = random_rows(1, QUERY_PERIOD), random_rows(2, KEY_PERIOD), random_rows(3, KEY_PERIOD)
    local function array_of(rows)
      return gpu:array("f16", elements, function(i)
        return rows[i // WIDTH % (#rows + 1)][i % WIDTH]
      end)
    end
    local outputs = gpu:array("f32", elements, 9)
    local args = { p.n, padded, array_of(queries), array_of(keys), array_of(values), outputs }
    gpu:launch(attention(p.block), { grid = { padded // per_block, p.heads }, block = p.block, args = args })

    -- A weight is rounded to 11 bits, and a value is at most 2.
    local known, tolerance = {}, 2 ^ -9
    kit.verify("attention", outputs, function(i)
      local head, query = i // WIDTH // padded, i // WIDTH % QUERY_PERIOD
      local key = head * QUERY_PERIOD + query
      known[key] = known[key] or attend(queries[query], keys, values, head * padded, p.n)
      return known[key][i % WIDTH]
    end, tolerance)
    return { flops = 4 * p.heads * p.n * p.n * WIDTH }
  end,
}
