-- One block runs interleaved chains of dependent FP64 operations.
local check = require "gpux.base.check"
local kit = require "gpux.workloads.common"
local steady = require "gpux.validation.steady"
local tables = require "gpux.base.tables"

local STEPS, REAL_ITERATIONS, ITERATIONS = 128, 10000, 4

---@type table<string, fun(k: gpux.Builder, value: gpux.Value): gpux.Value>
local OPERATIONS = {
  DFMA = function(k, value)
    return k:fma(value, 0.9, 0.5)
  end,
  DDIV = function(_, value)
    return 0.1 / (value + 0.2)
  end,
  DSQRT = function(k, value)
    return k:sqrt(value + 0.2)
  end,
}

---Each iteration starts its chains afresh and tests their ends. The measurements' notes do not say what
---the loop's overhead is, but it grows by about two FP64 instructions with each chain.
---@param op string
---@param chains integer
---@return gpux.Kernel
local function kernel_of(op, chains)
  local step = OPERATIONS[op] or check.unknown("operation", op, tables.sorted_keys(OPERATIONS))
  return kit.kernel("incore", { "x:f64*", "seed:f64", "iterations:i32" }, function(k, x, seed, iterations)
    local own = seed + k.thread.x:to "f64"
    k:range(0, iterations, function(iteration)
      local values, first = {}, own + iteration:to "f64"
      for chain = 1, chains do
        values[chain] = first + (chain - 1)
      end
      for _ = 1, STEPS // chains do
        for chain = 1, chains do
          values[chain] = step(k, values[chain])
        end
      end
      for _, value in ipairs(values) do
        k:when(value:gt(1e9), function()
          x[0] = value
        end)
      end
    end)
  end)
end

---@param row table
---@return gpux.Plan
local function plan_of(row)
  local iterations = row.iterations or REAL_ITERATIONS
  local kernel = kernel_of(row.op, row.chains)
  return {
    arrays = { x = { type = "f64", length = 1 } },
    launches = { { kernel = kernel, grid = 1, block = 32 * row.warps, args = { "x", 0.32, iterations } } },
    figure = function(seconds, hertz)
      return seconds * hertz / (iterations * STEPS * row.warps)
    end,
  }
end

---@type gpux.Benchmark
return {
  file = "^incore.*%.csv$",
  figure = "cycles_per_warp_op",
  x = "warps",
  needs = {},
  curves = { "op", "chains" },
  every = 1,
  accepts = function(row) -- the notes trust no other rows
    return row.op == "DFMA" or row.chains == 1
  end,
  core = {
    name = "FMA",
    has = function(point)
      return point.row.op == "DFMA"
    end,
  },
  plot = { xlabel = "warps", ylabel = "cycles an operation", logx = true, logy = true },
  plan = plan_of,
  simulate = steady.of_one_block(plan_of, ITERATIONS),
}
