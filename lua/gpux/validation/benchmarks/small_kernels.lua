-- A short kernel that scales an array, run again and again with its source and target swapped.
local kit = require "gpux.workloads.common"
local shrink = require "gpux.validation.shrink"
local steady = require "gpux.validation.steady"
local tables = require "gpux.base.tables"

local MOST_ELEMENTS, LEAST_SMS = 1 << 18, 12

---@param row table
---@return gpux.Plan
local function plan_of(row)
  local kernel = kit.kernel("scale", { "to:f64*", "from:f64*", "n:i32" }, function(k, to, from, n)
    local i = kit.global_id(k)
    k:when(i:lt(n), function()
      to[i] = from[i] * 0.25
    end)
  end)
  local array, grid = { type = "f64", length = row.elements }, kit.blocks(row.elements, row.block_threads)
  return {
    arrays = { a = array, b = array },
    launches = {
      { kernel = kernel, grid = grid, block = row.block_threads, args = { "a", "b", row.elements } },
      { kernel = kernel, grid = grid, block = row.block_threads, args = { "b", "a", row.elements } },
    },
    figure = function(seconds)
      return seconds / 2 * 1e6
    end,
  }
end

---@param row table
---@param arch gpux.Arch
---@param size number
---@return number
local function simulate(row, arch, size)
  local most = MOST_ELEMENTS * size
  local part, share = shrink.part(arch, math.max(arch.sms * most / row.elements, LEAST_SMS * size))
  local elements = row.elements * share
  local function warm_cycles(design, count)
    return steady.warm_cycles(design, plan_of(tables.merge(row, { elements = math.ceil(count) })))
  end
  local cycles
  if elements <= 1.5 * most then
    cycles = warm_cycles(part, elements)
  else -- the time is a straight line in the size, while the caches hold the same share of the data
    local half = warm_cycles(shrink.capacity(part, most / 2 / elements), most / 2)
    local whole = warm_cycles(shrink.capacity(part, most / elements), most)
    cycles = whole + (whole - half) * (elements - most) / (most / 2)
  end
  return plan_of(row).figure(cycles / arch.clock + 2 * arch.dispatch.launch_latency, arch.clock)
end

---@type gpux.Benchmark
return {
  file = "^small_kernels%.csv$",
  figure = "time_per_pass_us",
  x = "elements",
  needs = { "block_threads" },
  curves = {},
  every = 5,
  plot = { xlabel = "elements", ylabel = "µs a kernel", logx = true, logy = true },
  plan = plan_of,
  simulate = simulate,
}
