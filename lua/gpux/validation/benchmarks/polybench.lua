-- Six PolyBench/GPU programs on n x n floats. Their pointers may alias, so a sum is stored on every step.
local archs = require "gpux.arch"
local check = require "gpux.base.check"
local kit = require "gpux.workloads.common"
local plan = require "gpux.validation.plan"
local profiler = require "gpux.validation.profiler"
local tables = require "gpux.base.tables"

local PARAMETERS = { "n:i32", "a:f32*", "b:f32*", "c:f32*" }
local ALPHA, BETA = 32412, 2123
local USUAL_WIDTH = 32 -- the suite's own, for rows whose recorded block_x made no difference to their time
local WEIGHTS = { 0.2, 0.5, -0.8, -0.3, 0.6, -0.9, 0.4, 0.7, 0.1 }

---@param k gpux.Builder
---@param n gpux.Value
---@param out any the array from the sum's element on
---@param first gpux.Operand
---@param term fun(step: gpux.Value): gpux.Value
local function accumulate(k, n, out, first, term)
  local sum = k:var("f32", first)
  k:range(0, n, function(step)
    sum:set(sum + term(step))
    out[0] = sum
  end)
end

---@return gpux.Kernel
local function convolution()
  return kit.kernel("convolution", PARAMETERS, function(k, n, a, _, c)
    local column, row = kit.global_id(k, "x"), kit.global_id(k, "y")
    k:when(row:gt(0) & row:lt(n - 1) & column:gt(0) & column:lt(n - 1), function()
      local sum
      for i, weight in ipairs(WEIGHTS) do
        local term = weight * a[(row + ((i - 1) // 3 - 1)) * n + column + ((i - 1) % 3 - 1)]
        sum = sum and sum + term or term
      end
      c[row * n + column] = sum
    end)
  end)
end

---c += a b, with a thread for each element of c.
---@param how { scales: boolean?, transposes: boolean? }
---@return gpux.Kernel
local function matrix_product(how)
  return kit.kernel("matrix_product", PARAMETERS, function(k, n, a, b, c)
    local column, row = kit.global_id(k, "x"), kit.global_id(k, "y")
    k:when(row:lt(n) & column:lt(n), function()
      local out = c + (row * n + column)
      local first = how.scales and out[0] * BETA or out[0]
      if how.scales then
        out[0] = first
      end
      accumulate(k, n, out, first, function(step)
        local left = a[row * n + step]
        return (how.scales and ALPHA * left or left) * b[how.transposes and column * n + step or step * n + column]
      end)
    end)
  end)
end

---c += a b for a vector b, with a thread for each element of c.
---@param how { transposes: boolean?, zeroes: boolean? }
---@return gpux.Kernel
local function vector_product(how)
  return kit.kernel("vector_product", PARAMETERS, function(k, n, a, b, c)
    local i = kit.global_id(k)
    k:when(i:lt(n), function()
      if how.zeroes then
        c[i] = 0
      end
      accumulate(k, n, c + i, how.zeroes and 0 or c[i], function(step)
        return a[how.transposes and step * n + i or i * n + step] * b[step]
      end)
    end)
  end)
end

---A launch is its kernel's maker, that one's argument, and its three arrays.
local PROGRAMS = {
  ["2dconv"] = { { convolution, {}, "aab" } },
  gemm = { { matrix_product, { scales = true }, "abc" } },
  ["2mm"] = { { matrix_product, {}, "abc" }, { matrix_product, {}, "cde" } },
  syrk = { { matrix_product, { scales = true, transposes = true }, "aac" } },
  atax = { { vector_product, {}, "abc" }, { vector_product, { transposes = true }, "acd" } },
  bicg = {
    { vector_product, { transposes = true, zeroes = true }, "abc" },
    { vector_product, { zeroes = true }, "ade" },
  },
}

---@param row table
---@return gpux.Plan
local function plan_of(row)
  local program = PROGRAMS[row.benchmark] or check.unknown("program", row.benchmark, tables.sorted_keys(PROGRAMS))
  local n, array = row.n, { type = "f32", length = row.n * row.n }
  local width = row.block_x_trusted == 0 and USUAL_WIDTH or row.block_x
  local launches = tables.map(program, function(launch)
    local make, how, arrays = table.unpack(launch)
    local is_flat = make == vector_product
    return {
      kernel = make(how),
      grid = { kit.blocks(n, width), is_flat and 1 or kit.blocks(n, 8) },
      block = { width, is_flat and 1 or 8 },
      args = { n, arrays:match "(.)(.)(.)" },
    }
  end)
  return {
    arrays = { a = array, b = array, c = array, d = array, e = array },
    launches = launches,
    is_cold = true,
    figure = plan.in_cycles,
  }
end

---@type gpux.Benchmark
return {
  file = "_polybench%.csv$",
  figure = "sum_of_kernel_cycles",
  x = "n",
  needs = { "block_x" },
  curves = { "benchmark" },
  plotted_curves = { "benchmark", "block_x" },
  every = 2,
  plot = { xlabel = "n", ylabel = "cycles", logx = false },
  plan = plan_of,
  simulate = function(row, arch)
    local timed, slowed = plan_of(row), archs.derive(arch, { clock = (row.clock_mhz or profiler.NCU_MHZ) * 1e6 })
    return timed.figure(profiler.seconds(slowed, timed, "ncu"), slowed.clock)
  end,
}
