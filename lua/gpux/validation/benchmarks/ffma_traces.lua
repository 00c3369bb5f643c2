-- The rows of ffma that were also traced, replayed from their machine code. The traces are in
-- ../traces, seen from the measurements.
local ffma = require "gpux.validation.benchmarks.ffma"
local gpux = require "gpux"
local profiler = require "gpux.validation.profiler"
local tables = require "gpux.base.tables"
local trace_list = require "gpux.data.trace_list"

---@param row table
---@return string?
local function trace_of(row)
  local was_traced = ffma.accepts(row) and row.profiler == "ncu" and row.grid_blocks == 1 and row.block_threads == 32
  return was_traced and trace_list.locate(("%s/../traces/v5_sm90_ffma_%s"):format(row.folder, row.iters)) or nil
end

---@type gpux.Benchmark
return tables.merge(ffma, {
  x = "iters",
  plotted_curves = { "profiler" },
  every = 1,
  accepts = trace_of,
  plot = { xlabel = "iterations", ylabel = "cycles", logx = false },
  simulate = function(row, arch)
    local trace = trace_of(row) --[[@as string]]
    return gpux.run(arch, gpux.workload(trace)).cycles + profiler.added_cycles(arch, row.profiler)
  end,
})
