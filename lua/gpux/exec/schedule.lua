-- CUDA's rules for streams and events, over a device's queue. Stream 0 is the legacy default stream:
-- it waits for the blocking streams, and they wait for it.
local Queue = require "gpux.runtime.queue"
local check = require "gpux.base.check"
local names = require "gpux.cuda.names"
local tables = require "gpux.base.tables"

---@class gpux.Schedule
---@field fault string? why the latest wait failed, until someone takes it
---@field package skipped number seconds
---@field package queue gpux.Queue
---@field package allocations gpux.Allocations
---@field package streams table<integer, { after: gpux.Queued[], is_blocking: boolean }>
---@field package is_serial boolean
---@field package may_overlap boolean? once there is a stream besides stream 0
---@field package blocking gpux.Queued[] what stream 0 has yet to follow
---@field package alone gpux.Queued? the launch that has the device to itself
---@field package events table<integer, { after: gpux.Queued[], cycle: integer, skipped: number }>
---@field package queued gpux.Queued[]
local Schedule = {}
Schedule.__index = Schedule

-- A real host also stops when its GPU is about this far behind.
local MOST_QUEUED = 1024

---@param queue gpux.Queue
---@param allocations gpux.Allocations
---@param is_serial boolean nothing overlaps
---@return gpux.Schedule
function Schedule.new(queue, allocations, is_serial)
  return setmetatable({
    queue = queue,
    allocations = allocations,
    streams = { [0] = { after = {}, is_blocking = false } },
    is_serial = is_serial,
    blocking = {},
    events = {},
    queued = {},
    skipped = 0,
  }, Schedule)
end

---@param self gpux.Schedule
---@param works gpux.Queued[]
local function wait(self, works)
  local succeeded, problem = pcall(self.queue.wait, self.queue, works)
  self.queued = Queue.unfinished(self.queued)
  if not succeeded then
    self.fault = self.allocations:reword(tostring(problem)):gsub("%f[%w_]_Z[%w_]+", names.short)
    error(self.fault, 0)
  end
end

---@param ... gpux.Queued[]
---@return gpux.Queued[] # the unfinished ones, each once
local function union(...)
  local seen = {}
  return tables.keep(Queue.unfinished(tables.join(...)), function(work)
    local is_new = not seen[work]
    seen[work] = true
    return is_new
  end)
end

---What the stream's next work has to follow.
---@param self gpux.Schedule
---@param number integer
---@return gpux.Queued[]
local function dependences_of(self, number)
  local stream = self.streams[number] or check.fail("there is no stream %d", number)
  return union(stream.after, number == 0 and self.blocking or stream.is_blocking and self.streams[0].after or {})
end

---@param self gpux.Schedule
---@param number integer
---@param after gpux.Queued[]
local function set_tail(self, number, after)
  self.streams[number].after = after
  if number == 0 then
    self.blocking = {}
  elseif self.streams[number].is_blocking then
    self.blocking = union(self.blocking, after)
  end
end

---@param number integer
---@param is_blocking boolean
function Schedule:open(number, is_blocking)
  self.streams[number], self.may_overlap = { after = {}, is_blocking = is_blocking }, not self.is_serial
end

---@return boolean
function Schedule:is_idle()
  return #self.queued == 0
end

---Whether waiting for the stream now could keep work from overlapping.
---@param number integer
---@return boolean
function Schedule:is_worth_queueing(number)
  return self.may_overlap == true and not self:has_finished(number)
end

---Until a program makes a stream, its launches run as `gpu:launch` does, so timelines can show them.
---@param number integer
---@param start fun(after: gpux.Queued[]?): gpux.Queued gets nil for work that is to run alone
function Schedule:add(number, start)
  local is_alone = not self.may_overlap
  if is_alone or #self.queued >= MOST_QUEUED or (self.alone and self.alone.handle) then
    self:finish_all()
  end
  local after = dependences_of(self, number)
  local work = start(not is_alone and after or nil)
  self.alone, self.queued[#self.queued + 1] = is_alone and work or nil, work
  set_tail(self, number, { work })
end

---Work that takes no time, and ends with the stream's work so far. Nothing has to wait for it.
---@param number integer
---@param start fun(after: gpux.Queued[]): gpux.Queued
function Schedule:accompany(number, start)
  if self.alone and self.alone.handle then
    self:finish_all()
  end
  local after = dependences_of(self, number)
  local work = start(after)
  if #after == 0 then
    wait(self, { work })
  end
end

---@param number integer
---@return boolean
function Schedule:has_finished(number)
  return #dependences_of(self, number) == 0
end

---@param number integer
function Schedule:finish(number)
  wait(self, dependences_of(self, number))
end

function Schedule:finish_all()
  wait(self, self.queued)
end

---Tells later events of time that is not simulated.
---@param seconds number
function Schedule:skip(seconds)
  self.skipped = self.skipped + seconds
end

---@param action fun()
function Schedule:when_idle(action)
  if self:is_idle() then
    action()
  else
    table.insert(self.queue.leftovers, { free = action })
  end
end

---@param number integer
---@param event integer
function Schedule:record(number, event)
  local after = dependences_of(self, number)
  self.events[event] = { after = after, cycle = self.queue.handle:now(), skipped = self.skipped }
  set_tail(self, number, after)
end

---@param self gpux.Schedule
---@param number integer
---@return table
local function event_of(self, number)
  return self.events[number] or check.fail("event %d was never recorded", number)
end

---@param number integer
---@param event integer
function Schedule:await(number, event)
  set_tail(self, number, union(dependences_of(self, number), event_of(self, event).after))
end

---@param number integer
---@return boolean
function Schedule:has_happened(number)
  return #Queue.unfinished(event_of(self, number).after) == 0
end

---Waits for the event.
---@param number integer
---@return number
function Schedule:seconds_at(number)
  local event = event_of(self, number)
  wait(self, event.after)
  for _, work in ipairs(event.after) do
    event.cycle = math.max(event.cycle, work.ended or 0)
  end
  return event.cycle / self.queue.arch.clock + event.skipped
end

return Schedule
