-- The commands that move a program's bytes, in stream order. Unless copies are timed, they take no
-- cycles: their time and what they leave in the caches are estimated.
local Allocations = require "gpux.exec.allocations"
local Queue = require "gpux.runtime.queue"
local copy_work = require "gpux.runtime.copy_work"
local transfer_time = require "gpux.exec.transfer_time"

local STAGING = Allocations.STAGING

---@param m gpux.Machine
---@param address integer
---@return integer? # the address, unless it is in pinned memory
local function on_device(m, address)
  return m:allocation_at(address).kind ~= "pinned" and address or nil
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
  m.warming:apply()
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

---What a copy that is not simulated still does. Between two places on the host, that is nothing.
---@param m gpux.Machine
---@param c gpux.MachineCommand
---@param to integer? an address on the device, like `from`; nil for the host
---@param from integer?
local function estimate_copy(m, c, to, from)
  if to then
    transfer_time.charge(m, c, from and "device_to_device" or "host_to_device", not from)
    m.warming:note(c.stream, to, from or "host", c.size or #c.bytes)
  elseif from then
    transfer_time.charge(m, c, "device_to_host", true)
  end
end

---@type table<string, gpux.Perform>
local perform = {}

function perform.write(m, c)
  local to = on_device(m, c.address)
  if m.options.timed_copies and to then
    make_staging(m, #c.bytes)
    m.memory:write(STAGING, c.bytes)
    queue_timed(m, c.stream, to, STAGING, #c.bytes)
    m.schedule:finish(c.stream)
  else
    m.schedule:finish(c.stream)
    m.memory:write(c.address, c.bytes)
    estimate_copy(m, c, to, nil)
  end
end

function perform.read(m, c)
  local from, address = on_device(m, c.address), c.address
  if m.options.timed_copies and from then
    make_staging(m, c.size)
    queue_timed(m, c.stream, STAGING, from, c.size)
    address = STAGING
  else
    estimate_copy(m, c, nil, from)
  end
  m.schedule:finish(c.stream)
  return m.memory:read(address, c.size)
end

function perform.copy(m, c)
  local to, from = on_device(m, c.to), on_device(m, c.from)
  if m.options.timed_copies and (to or from) then
    queue_timed(m, c.stream, c.to, c.from, c.size)
  else
    move_untimed(m, c)
    estimate_copy(m, c, to, from)
  end
end

function perform.fill(m, c)
  move_untimed(m, c)
  local to = on_device(m, c.address)
  transfer_time.charge(m, c, "memset", not to)
  if to then
    m.warming:note(c.stream, to, nil, c.size)
  end
end

return perform
