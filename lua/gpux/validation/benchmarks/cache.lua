-- One block an SM, and every block reads the same buffer over and over.
local kit = require "gpux.workloads.common"
local shrink = require "gpux.validation.shrink"
local steady = require "gpux.validation.steady"
local tables = require "gpux.base.tables"

local UNROLL, REAL_BYTES = 32, 1 << 30
local SMS, LEAST_BYTES, L1_BYTES = 12, 1 << 18, 1 << 20

---@class gpux.CacheShape
---@field type string
---@field width integer values in an element
---@field parts integer of the buffer; a step loads an element from each
---@field steps integer of a pass
---@field block integer
---@field passes integer in an iteration of the outer loop

---@param row table
---@return gpux.CacheShape
local function shape_of(row)
  local parts = tostring(row.version):find "^fma" and 2 or 1
  local steps = shrink.multiple(row.footprint_kib * 1024 / (parts * row.element_bytes * row.block_threads), 1)
  return {
    type = row.element_bytes == 8 and "f64" or "f32",
    width = row.element_bytes == 16 and 4 or 1,
    parts = parts,
    steps = steps,
    block = row.block_threads,
    passes = math.max(1, UNROLL // steps),
  }
end

---@param k gpux.Builder
---@param shape gpux.CacheShape
---@param sums gpux.Value[]
---@param from any the thread's first element
---@param steps integer
local function read_steps(k, shape, sums, from, steps)
  local function load(step)
    local at = step * shape.block * shape.width
    return shape.width == 1 and { from[at] } or { k:load_vector(from, at, shape.width) }
  end
  for step = 0, steps - 1 do
    local first, second = load(step), shape.parts == 2 and load(shape.steps + step)
    for i, sum in ipairs(sums) do
      sum:set(second and k:fma(first[i], second[i], sum) or sum + first[i])
    end
  end
end

---@param shape gpux.CacheShape
---@return gpux.Kernel
local function kernel_of(shape)
  local parameters = { ("x:%s*"):format(shape.type), "iterations:i32", "zero:i32" }
  return kit.kernel("cache", parameters, function(k, x, iterations, zero)
    local sums, own, step = {}, k:var("i32", k.thread.x * shape.width), shape.block * shape.width
    for i = 1, shape.width do
      sums[i] = k:var(shape.type)
    end
    local looped = shape.steps >= 2 * UNROLL and shape.steps // UNROLL * UNROLL or 0
    k:range(0, iterations, function()
      for _ = 1, shape.passes do
        own:set(own + zero) -- or a compiler would read the buffer only once
        local from = x + own
        if looped > 0 then
          k:range(0, looped * step, UNROLL * step, function(at)
            read_steps(k, shape, sums, from + at, UNROLL)
          end)
        end
        read_steps(k, shape, sums, from + looped * step, shape.steps - looped)
      end
    end)
    for _, sum in ipairs(sums) do
      k:when(sum:eq(123), function()
        x[own] = sum
      end)
    end
  end)
end

---@param row table
---@return gpux.Plan
local function plan_of(row)
  local shape = shape_of(row)
  local elements = shape.parts * shape.steps * shape.block
  local of_iteration = shape.passes * elements * row.element_bytes
  local iterations = row.iterations or math.ceil(REAL_BYTES / of_iteration)
  return {
    arrays = { x = { type = shape.type, length = elements * shape.width } },
    launches = {
      { kernel = kernel_of(shape), grid = row.sms, block = shape.block, args = { "x", iterations, 0 }, carveout = 0 },
    },
    figure = function(seconds)
      return iterations * of_iteration * row.sms / seconds / 1e9
    end,
  }
end

---@param row table
---@param arch gpux.Arch
---@param size number
---@return number
local function simulate(row, arch, size)
  local fits_l1 = row.footprint_kib * 1024 <= arch.l1.size
  local part, share = shrink.part(arch, (fits_l1 and 1 or SMS) * size, true)
  local kib = math.min(row.footprint_kib, math.max(3 * arch.l1.size, LEAST_BYTES) * size / 1024)
  part = shrink.pages(shrink.capacity(part, kib / row.footprint_kib), kib / row.footprint_kib)
  local small = tables.merge(row, { sms = part.sms, footprint_kib = kib })
  local function iterations(count)
    return plan_of(tables.merge(small, { iterations = count }))
  end
  local timed = math.ceil((fits_l1 and L1_BYTES or LEAST_BYTES) * size / (shape_of(small).passes * kib * 1024))
  -- A launch finds L1 empty, and early warps run several iterations ahead while the others wait for it to fill.
  local before = fits_l1 and timed or 1
  return iterations(timed).figure(steady.difference(part, iterations(before), iterations(before + timed)), arch.clock)
    / share
end

---@type gpux.Benchmark
return {
  file = "^cache%.csv$",
  figure = "bandwidth_gb_s",
  x = "footprint_kib",
  needs = { "version", "sms", "element_bytes", "block_threads" },
  curves = {},
  every = 2,
  core = require "gpux.validation.plateau",
  plot = { xlabel = "footprint, KiB", ylabel = "GB/s", logx = true },
  plan = plan_of,
  simulate = simulate,
}
