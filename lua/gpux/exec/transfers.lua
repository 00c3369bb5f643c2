-- Moves a program's bytes in stream order. Unless copies are timed, they take no time and fill no
-- cache, like the host's reads and writes in any workload.
local Allocations = require "gpux.exec.allocations"
local Queue = require "gpux.runtime.queue"
local copy_work = require "gpux.runtime.copy_work"

---@class gpux.Transfers
---@field package gpu gpux.Device
---@field package memory gpux.core.Memory
---@field package schedule gpux.Schedule
---@field package are_timed boolean
---@field package staging integer the size of the pinned array that the program's own memory goes through
local Transfers = {}
Transfers.__index = Transfers

local STAGING = Allocations.STAGING

---@param gpu gpux.Device
---@param memory gpux.core.Memory
---@param schedule gpux.Schedule
---@param are_timed boolean
---@return gpux.Transfers
function Transfers.new(gpu, memory, schedule, are_timed)
  local self = { gpu = gpu, memory = memory, schedule = schedule, are_timed = are_timed, staging = 0 }
  return setmetatable(self, Transfers)
end

---@param self gpux.Transfers
---@param size integer
local function make_staging(self, size)
  if size > self.staging then
    self.schedule:finish_all()
    if self.staging > 0 then
      self.memory:release(STAGING)
    end
    self.memory:place(STAGING, size, false, true)
    self.staging = size
  end
end

---@param self gpux.Transfers
---@param stream integer
---@param to integer
---@param from integer
---@param size integer
local function queue_timed(self, stream, to, from, size)
  local gpu = self.gpu
  if gpu.observers then
    gpu.observers:refuse_timelines_of "timed copies"
  end
  self.schedule:add(stream, function(after)
    return gpu.queue:add(copy_work(gpu, to, from, size, after or {}), {}, after ~= nil)
  end)
end

---@param self gpux.Transfers
---@param stream integer
---@param to integer
---@param from integer? nil to fill
---@param size integer
---@param value? integer
local function move_untimed(self, stream, to, from, size, value)
  local gpu = self.gpu
  if self.schedule:is_worth_queueing(stream) then
    self.schedule:add(stream, function(after)
      return gpu.queue:add_untimed(gpu.handle:copy(to, from, size, Queue.handles(after), true, value), gpu.number)
    end)
    return
  end
  self.schedule:finish(stream)
  if from then
    self.memory:move(to, from, size)
  else
    self.memory:fill(to, size, value)
  end
end

---@param self gpux.Transfers
---@param size integer
---@param ends_on_host integer
local function skip_copy_time(self, size, ends_on_host)
  local arch = self.gpu.arch
  local bandwidth = ({ [0] = arch.dram.bandwidth, arch.pcie.bandwidth, math.huge })[ends_on_host] / 2
  self.schedule:skip(size / bandwidth)
end

---@param stream integer
---@param address integer
---@param bytes string
---@param is_on_host boolean
function Transfers:write(stream, address, bytes, is_on_host)
  if self.are_timed and not is_on_host then
    make_staging(self, #bytes)
    self.memory:write(STAGING, bytes)
    queue_timed(self, stream, address, STAGING, #bytes)
    self.schedule:finish(stream)
    return
  end
  self.schedule:finish(stream)
  self.memory:write(address, bytes)
  skip_copy_time(self, #bytes, is_on_host and 2 or 1)
end

---@param stream integer
---@param address integer
---@param size integer
---@param is_on_host boolean
---@return string
function Transfers:read(stream, address, size, is_on_host)
  if self.are_timed and not is_on_host then
    make_staging(self, size)
    queue_timed(self, stream, STAGING, address, size)
    address = STAGING
  else
    skip_copy_time(self, size, is_on_host and 2 or 1)
  end
  self.schedule:finish(stream)
  return self.memory:read(address, size)
end

---@param stream integer
---@param to integer
---@param from integer
---@param size integer
---@param ends_on_host integer
function Transfers:copy(stream, to, from, size, ends_on_host)
  if self.are_timed and ends_on_host < 2 then
    queue_timed(self, stream, to, from, size)
    return
  end
  move_untimed(self, stream, to, from, size)
  skip_copy_time(self, size, ends_on_host)
end

---@param stream integer
---@param address integer
---@param size integer
---@param value integer
function Transfers:fill(stream, address, size, value)
  move_untimed(self, stream, address, nil, size, value)
  self.schedule:skip(size / self.gpu.arch.dram.bandwidth)
end

return Transfers
