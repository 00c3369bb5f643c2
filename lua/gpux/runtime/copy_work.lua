-- A timed copy between two addresses, as work for a queue.
local Queue = require "gpux.runtime.queue"
local tables = require "gpux.base.tables"

---@class gpux.CopyResult
---@field bytes integer
---@field cycles integer
---@field seconds number with the launch latency
---@field bytes_per_second number over `seconds`
---@field [string] any

local COUNTED = { "cycles", "l2", "l3", "dram", "links", "counters" }

---@param arch gpux.Arch
---@param counters table nested
---@param bytes integer
---@return gpux.CopyResult
local function result_of(arch, counters, bytes)
  local seconds = counters.cycles / arch.clock + arch.dispatch.launch_latency
  local r = { bytes = bytes, seconds = seconds, bytes_per_second = bytes / seconds }
  for _, name in ipairs(COUNTED) do
    r[name] = counters[name]
  end
  return r
end

---@param gpu gpux.Device
---@param to integer
---@param from integer
---@param bytes integer
---@param after gpux.Queued[]
---@return gpux.Queued
return function(gpu, to, from, bytes, after)
  local handle = gpu.handle:copy(to, from, bytes, Queue.handles(after))
  local work = { handle = handle, gpu = gpu.number, report = function() end }
  function work.outcome()
    work.counters = tables.nested(handle:counters())
    return result_of(gpu.arch, work.counters, bytes)
  end
  return work
end
