-- Turns rows' plans into the kernels and the tables that experiments/measure/measure.cu includes.
local COLUMNS = require("gpux.measuring.suite").COLUMNS
local measurements = require "gpux.validation.measurements"
local tables = require "gpux.base.tables"

local sources = {}

local C_TYPES = { u64 = "uint64_t", s32 = "int32_t" }
local ELEMENT_BYTES = { u64 = 8, f64 = 8, f32 = 4 }

---The kernel's PTX as the whole body of a CUDA kernel. nvcc passes it to ptxas as it stands, for any
---target and with no call that loads code. Only its line numbers and its parameters' names go.
---@param kernel gpux.Kernel
---@return string # with KERNEL for its name
local function wrapped(kernel)
  local types, names = {}, {}
  for i, parameter in ipairs(kernel:info().parameters) do
    types[i], names[parameter.name] = assert(C_TYPES[parameter.type]), ("KERNEL_param_%d"):format(i - 1)
  end
  local template = 'extern "C" __global__ void KERNEL(%s) {\n    asm volatile(R"(%s)");\n}\n'
  return template:format(
    table.concat(types, ", "),
    (table.concat(kernel.variant(32).bare.body, "\n"):gsub("[%w_]+", names))
  )
end

---@class gpux.WrappedKernels
---@field [integer] string each one's source
---@field names table<string, string> by what `wrapped` gives

---@param kernels gpux.WrappedKernels gains the kernel, unless it has the same
---@param kernel gpux.Kernel
---@return string
local function name_of(kernels, kernel)
  local text = wrapped(kernel)
  if not kernels.names[text] then
    kernels.names[text] = ("%s_%d"):format(kernel.name, #kernels + 1)
    kernels[#kernels + 1] = text:gsub("KERNEL", kernels.names[text])
  end
  return kernels.names[text]
end

---@param items any[]
---@return string
local function braced(items)
  return "{" .. table.concat(items, ", ") .. "}"
end

---@param launch gpux.PlanLaunch
---@param arrays string[] the plan's, in order
---@param kernels gpux.WrappedKernels
---@return string
local function launch_of(launch, arrays, kernels)
  local block = tables.listed(launch.block)
  local arguments = tables.map(launch.args, function(value)
    local array = tables.find(arrays, value)
    return braced { array and "ARRAY" or "NUMBER", ("%d"):format(array and array - 1 or value) }
  end)
  local shape = ("%d, %d, %d, %d"):format(launch.grid, block[1], block[2] or 1, launch.max_blocks_per_sm or 0)
  return braced { "(const void *)" .. name_of(kernels, launch.kernel), shape, braced(arguments) }
end

---Every figure is a constant times powers of the time and of the clock.
---@param figure fun(seconds: number, hertz: number): number
---@return string
local function figure_of(figure)
  local scale = figure(1, 1)
  local function power(doubled)
    return math.floor(math.log(doubled / scale, 2) + 0.5)
  end
  return ("{%.17g, %d, %d}"):format(scale, power(figure(2, 1)), power(figure(1, 2)))
end

---@param row gpux.SuiteRow
---@param plan gpux.Plan
---@param columns string[]
---@param kernels gpux.WrappedKernels
---@return string
local function plan_of(row, plan, columns, kernels)
  local names = tables.sorted_keys(plan.arrays)
  local cells = tables.map(columns, function(column)
    return row[column] or ""
  end)
  local arrays = tables.map(names, function(name)
    local array = plan.arrays[name]
    assert(not array.fill and not plan.is_cold, "measure.cu has only zeroed arrays and warm caches")
    return braced { ("%d"):format(array.length * ELEMENT_BYTES[array.type]), array.links and "CHAIN" or "ZEROS" }
  end)
  local launches = tables.map(plan.launches, function(launch)
    return launch_of(launch, names, kernels)
  end)
  local how = ("%s, %d, %s"):format(row.sms ~= nil, row.graph_passes or 0, figure_of(plan.figure))
  return ('    {"%s",\n     %s, %s,\n     %s},\n'):format(
    table.concat(cells, ","),
    how,
    braced(arrays),
    braced(launches)
  )
end

local HEADER = "// Written by experiments/measure.lua.\n#pragma once\n\n"
local CONSTANTS = "const int REPEATS = %d;\nconst uint64_t PROBE_NS = %d, WAKING_NS = %d;\n"

---@param suite gpux.Suite
---@return string kernels kernels.cuh
---@return string plans plans.cuh
function sources.of(suite)
  local kernels, plans, benchmarks = { names = {} }, {}, {}
  for _, name in ipairs(tables.sorted_keys(suite.rows)) do
    local benchmark, rows = measurements.benchmark(name), suite.rows[name]
    local columns = tables.keep(COLUMNS[name], function(column)
      return tables.any(rows, column)
    end)
    local entries = tables.map(rows, function(row)
      return plan_of(row, benchmark.plan(row), columns, kernels)
    end)
    table.insert(plans, ("const Plan %s_plans[] = {\n%s};\n"):format(name, table.concat(entries)))
    local entry = '    {"%s", "%s", "%s", %s_plans, %d},\n'
    table.insert(benchmarks, entry:format(name, table.concat(columns, ","), benchmark.figure, name, #rows))
  end
  local parts = tables.join(
    { '#include "kernels.cuh"\n#include "plan.cuh"\n' },
    { CONSTANTS:format(suite.repeats, suite.probe_ns, suite.waking_ns) },
    plans,
    { ("const Benchmark BENCHMARKS[] = {\n%s};\n"):format(table.concat(benchmarks)) }
  )
  return HEADER .. "#include <cstdint>\n\n" .. table.concat(kernels, "\n"), HEADER .. table.concat(parts, "\n")
end

return sources
