-- Streams and events, as in CUDA. See docs/streams.md.
local Queue = require "gpux.runtime.queue"
local calls = require "gpux.base.calls"
local check = require "gpux.base.check"
local copy = require "gpux.runtime.copy"
local tables = require "gpux.base.tables"

---A point in a stream: it happens when the work before it has ended.
---@class gpux.Event
---@field package queue gpux.Queue
---@field package after gpux.Queued[]
---@field package recorded integer the clock at the time
local Event = {}
Event.__index = Event
calls.seal(Event, "an event", "it has no settings")

---Waits for the event.
function Event:sync()
  self.queue:wait(self.after)
end

---Waits for the event, and gives its time on the system's clock.
---@return integer
function Event:cycle()
  self:sync()
  local cycle = self.recorded
  for _, work in ipairs(self.after) do
    cycle = math.max(cycle, work.ended or check.fail("the event never happened: %s", work.problem))
  end
  return cycle
end

---@param what string
---@param event any
---@param queue gpux.Queue
local function check_event(what, event, queue)
  if getmetatable(event) ~= Event then
    check.wrong(what, event, "an event from stream:record()")
  elseif event.queue ~= queue then
    check.fail("%s: the event is of another device, which is not of the same system", what)
  end
end

---Waits for both events, and gives the seconds from the earlier one to this.
---@param earlier gpux.Event
---@return number
function Event:since(earlier)
  check_event("event:since", earlier, self.queue)
  return (self:cycle() - earlier:cycle()) / self.queue.arch.clock
end

function Event.__tostring()
  return "an event"
end

---@class gpux.Stream
---@field package gpu gpux.Device
---@field package after gpux.Queued[] what its next work waits for
local Stream = {}
Stream.__index = Stream
calls.seal(Stream, "a stream", "give settings to each stream:launch")

---Queues a kernel. Reading the result waits for it.
---@param kernel gpux.Kernel
---@param options gpux.LaunchOptions
---@return gpux.Result
function Stream:launch(kernel, options)
  self.after = { self.gpu:queue_launch(kernel, options, self.after) }
  return self.after[1].result
end

---Queues a copy. Reading the result waits for it.
---@param to gpux.Array|table
---@param from gpux.Array|number[]
---@param options? gpux.CopyOptions
---@return gpux.CopyResult
function Stream:copy(to, from, options)
  self.after = { copy(self.gpu, to, from, options, self.after) }
  return self.after[1].result
end

---@return gpux.Event
function Stream:record()
  local queue = self.gpu.queue
  return setmetatable({ queue = queue, after = Queue.unfinished(self.after), recorded = queue.handle:now() }, Event)
end

---Makes the stream's later work wait for the event. The host goes on.
---@param event gpux.Event
function Stream:wait(event)
  check_event("stream:wait", event, self.gpu.queue)
  self.after = Queue.unfinished(tables.join(self.after, tables.without(event.after, self.after)))
end

---Waits for the stream. Others run meanwhile, and may be left unfinished.
function Stream:sync()
  self.gpu.queue:wait(self.after)
end

function Stream:__tostring()
  return "a stream of " .. tostring(self.gpu)
end

calls.guard(Event, "event:")
calls.guard(Stream, "stream:")

---@param gpu gpux.Device
---@return gpux.Stream
return function(gpu)
  return setmetatable({ gpu = gpu, after = {} }, Stream)
end
