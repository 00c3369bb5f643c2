-- One block of 1024 threads makes strided loads that all hit L1.
local kit = require "gpux.workloads.common"
local steady = require "gpux.validation.steady"

local BLOCK, LOADS, APART = 1024, 8, 4
local REAL_ITERATIONS, ITERATIONS = 100000, 12

---@param type string
---@return gpux.Kernel
local function kernel_of(type)
  local parameters = { ("x:%s*"):format(type), "stride:i32", "pitch:i32", "iterations:i32", "zero:i32" }
  return kit.kernel("strides", parameters, function(k, x, stride, pitch, iterations, zero)
    local sum, own = k:var(type), k:var("i32", (k.thread.x & 63) * stride + ((k.thread.y & 31) + 1) * pitch)
    k:range(0, iterations, function()
      k:no_unroll()
      own:set(own + zero)
      local from = x + own
      for load = 0, LOADS - 1, 2 do
        sum:set(k:fma(from[load * APART], from[(load + 1) * APART], sum))
      end
    end)
    k:when(sum:eq(123), function()
      x[own] = sum
    end)
  end)
end

---@param row table
---@return gpux.Plan
local function plan_of(row)
  local type, iterations = row.element_bytes == 8 and "f64" or "f32", row.iterations or REAL_ITERATIONS
  local stride, pitch, width = row.stride_elements or 1, row.row_pitch_elements or 0, row.block_x or BLOCK
  local args = { "x", stride, pitch, iterations, 0 }
  return {
    arrays = { x = { type = type, length = 64 * stride + 32 * pitch + LOADS * APART } },
    launches = { { kernel = kernel_of(type), grid = 1, block = { width, BLOCK // width }, args = args } },
    figure = function(seconds, hertz)
      return seconds * hertz / (iterations * LOADS * BLOCK / 32)
    end,
  }
end

---@type gpux.Benchmark
return {
  file = "^strides%.csv$",
  figure = "cycles_per_32_lane_load",
  x = { "stride_elements", "block_x" },
  needs = {},
  curves = { "pattern", "element_bytes" },
  every = 1,
  plot = { xlabel = "stride in elements, or block width", ylabel = "cycles a load of 32 lanes", logx = false },
  plan = plan_of,
  simulate = steady.of_one_block(plan_of, ITERATIONS),
}
