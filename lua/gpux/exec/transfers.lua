-- The commands that move a program's bytes, in stream order. Unless copies are timed, they take no
-- time and fill no cache, like the host's reads and writes in any workload.
local Allocations = require "gpux.exec.allocations"
local Queue = require "gpux.runtime.queue"
local copy_work = require "gpux.runtime.copy_work"

local STAGING = Allocations.STAGING

---@param m gpux.Machine
---@param address integer
---@return integer # 1 for pinned memory, else 0
local function on_host(m, address)
  return m:allocation_at(address).kind == "pinned" and 1 or 0
end

---@param m gpux.Machine
---@param size integer
local function make_staging(m, size)
  if size > m.staging then
    m.schedule:finish_all()
    if m.staging > 0 then
      m.memory:release(STAGING)
    end
    m.memory:place(STAGING, size, false, true)
    m.staging = size
  end
end

---@param m gpux.Machine
---@param stream integer
---@param to integer
---@param from integer
---@param size integer
local function queue_timed(m, stream, to, from, size)
  local gpu = m.gpu
  if gpu.observers then
    gpu.observers:refuse_timelines_of "timed copies"
  end
  m.schedule:add(stream, function(after)
    return gpu.queue:add(copy_work(gpu, to, from, size, after or {}), {}, after ~= nil)
  end)
end

---@param m gpux.Machine
---@param c gpux.MachineCommand a copy or a fill
local function move_untimed(m, c)
  local gpu, to = m.gpu, c.to or c.address
  if m.schedule:is_worth_queueing(c.stream) then
    m.schedule:add(c.stream, function(after)
      return gpu.queue:add_untimed(gpu.handle:copy(to, c.from, c.size, Queue.handles(after), true, c.value), gpu.number)
    end)
    return
  end
  m.schedule:finish(c.stream)
  if c.from then
    m.memory:move(to, c.from, c.size)
  else
    m.memory:fill(to, c.size, c.value)
  end
end

---Events still count the time of a copy that is not simulated.
---@param m gpux.Machine
---@param size integer
---@param ends_on_host integer
local function skip_copy_time(m, size, ends_on_host)
  local bandwidth = ({ [0] = m.gpu.arch.dram.bandwidth, m.gpu.arch.pcie.bandwidth, math.huge })[ends_on_host] / 2
  m.schedule:skip(size / bandwidth)
end

---@type table<string, gpux.Perform>
local perform = {}

function perform.write(m, c)
  local ends_on_host = 1 + on_host(m, c.address)
  if m.options.timed_copies and ends_on_host < 2 then
    make_staging(m, #c.bytes)
    m.memory:write(STAGING, c.bytes)
    queue_timed(m, c.stream, c.address, STAGING, #c.bytes)
    m.schedule:finish(c.stream)
  else
    m.schedule:finish(c.stream)
    m.memory:write(c.address, c.bytes)
    skip_copy_time(m, #c.bytes, ends_on_host)
  end
end

function perform.read(m, c)
  local ends_on_host, address = 1 + on_host(m, c.address), c.address
  if m.options.timed_copies and ends_on_host < 2 then
    make_staging(m, c.size)
    queue_timed(m, c.stream, STAGING, address, c.size)
    address = STAGING
  else
    skip_copy_time(m, c.size, ends_on_host)
  end
  m.schedule:finish(c.stream)
  return m.memory:read(address, c.size)
end

function perform.copy(m, c)
  local ends_on_host = on_host(m, c.to) + on_host(m, c.from)
  if m.options.timed_copies and ends_on_host < 2 then
    queue_timed(m, c.stream, c.to, c.from, c.size)
  else
    move_untimed(m, c)
    skip_copy_time(m, c.size, ends_on_host)
  end
end

function perform.fill(m, c)
  move_untimed(m, c)
  m.schedule:skip(c.size / m.gpu.arch.dram.bandwidth)
end

return perform
