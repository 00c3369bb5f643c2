-- Which way a column is better.
local arch = require "gpux.arch"
local core = require "gpux.core"
local workload = require "gpux.workload"

local direction = {}

-- By the last part of a column's name: the results, the estimates, the built-in workloads' metrics, and
-- names that leave no doubt in a user's own column.
local NAMES = {
  higher = [[ipc thread_ipc simd_efficiency issue_utilization utilization hit_rate row_hit_rate bytes_per_second
    hits row_hits merged merged_writes joined_reads reuses capacity theoretical achieved warps_per_sm blocks_per_sm
    algorithm_bandwidth bus_bandwidth speedup throughput bandwidth gflops tflops]],
  lower = [[seconds waves carveout blocks registers started ended gpus area sm_area energy power
    error error_cycles timed_share timed_instructions cycles_per_step
    cycles time latency cost edp joules watts bytes size misses]],
}

---@type table<string, "lower"|"higher">
local known = {}
for way, names in pairs(NAMES) do
  for name in names:gmatch "%S+" do
    known[name] = way
  end
end

---@param column string
---@return "lower"|"higher"|nil # nil for a setting, and for a user's column of any other name
function direction.of(column)
  if arch.has_key(column) or workload.parameter_of(column) then
    return nil
  end
  local way = known[column:match "[^.]*$"]
  for _, counter in ipairs(way and {} or core.counters()) do
    way = counter.name == column and "lower" or way -- the rest count work or waiting
  end
  return way
end

return direction
