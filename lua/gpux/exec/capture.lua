-- Stream capture: which work goes into a graph, and which calls a capture forbids.
local errors = require "gpux.exec.errors"
local tables = require "gpux.base.tables"

local capture = { GLOBAL = 0, RELAXED = 2 }

---@alias gpux.StreamWork fun(stream: integer) does it in that stream

---@class gpux.Graph
---@field origin integer the stream in which its capture began
---@field nodes { stream: integer, work: gpux.StreamWork }[] in the order of their capture

---For each captured stream, how much of its work comes before.
---@alias gpux.CaptureClock table<integer, integer>

---@class gpux.Capture: gpux.Graph
---@field id integer
---@field mode integer
---@field thread integer the one that began it
---@field clocks table<integer, gpux.CaptureClock> by the streams that take part
---@field is_invalid boolean?
---@field has_ended boolean?

---@alias gpux.CapturedEvent { capture: gpux.Capture, clock: gpux.CaptureClock, event: integer }

---Invalidates the captures that forbid a call, and fails if there are any.
---@param p gpux.Process
---@param name gpux.CudaError
---@param reason string
---@param forbids fun(c: gpux.Capture, stream: integer): boolean?
local function forbid(p, name, reason, forbids)
  local is_allowed = true
  for stream, c in pairs(p.context.captures) do
    if forbids(c, stream) then
      c.is_invalid, is_allowed = true, false
    end
  end
  errors.unless(is_allowed, name, reason)
end

---@param c gpux.Capture
---@param name gpux.CudaError
function capture.invalidate(c, name)
  c.is_invalid = true
  errors.raise(name)
end

---The legacy stream waits for the blocking streams, and cannot wait for one that is being captured.
---@param p gpux.Process
---@param stream integer
---@return boolean
local function is_blocking(p, stream)
  return p.context.streams[stream].flags == 0
end

---The capture that a stream is in, for a call that only asks.
---@param p gpux.Process
---@param stream integer
---@return gpux.Capture?
function capture.query(p, stream)
  for other in pairs(stream == 0 and p.context.captures or {}) do
    errors.unless(not is_blocking(p, other), "StreamCaptureImplicit")
  end
  return p.context.captures[stream]
end

---The same for a call that uses the stream.
---@param p gpux.Process
---@param stream integer
---@return gpux.Capture?
function capture.of(p, stream)
  if stream == 0 and next(p.context.captures) then
    forbid(p, "StreamCaptureImplicit", "a blocking stream is being captured", function(_, other)
      return is_blocking(p, other)
    end)
  end
  local c = p.context.captures[stream]
  errors.unless(not (c and c.is_invalid), "StreamCaptureInvalidated")
  return c
end

---For a call on a stream that a graph cannot hold.
---@param p gpux.Process
---@param stream integer
function capture.refuse_on(p, stream)
  local c = capture.of(p, stream)
  if c then
    capture.invalidate(c, "StreamCaptureUnsupported")
  end
end

---For a call that would wait for every stream.
---@param p gpux.Process
function capture.refuse_any(p)
  forbid(p, "StreamCaptureUnsupported", "a stream is being captured", function()
    return true
  end)
end

---For the calls that CUDA names potentially unsafe: the thread's mode and the capture's decide.
---@param p gpux.Process
function capture.refuse_unsafe(p)
  local thread = p.request.thread
  local mode = p.capture_modes[thread] or capture.GLOBAL
  if mode ~= capture.RELAXED and next(p.context.captures) then
    forbid(p, "StreamCaptureUnsupported", "a stream is being captured, and not in the relaxed mode", function(c)
      return c.thread == thread and c.mode ~= capture.RELAXED or mode == capture.GLOBAL and c.mode == capture.GLOBAL
    end)
  end
end

---Does the work, or else adds it to the stream's capture.
---@param p gpux.Process
---@param stream integer
---@param work gpux.StreamWork
function capture.submit(p, stream, work)
  local c = capture.of(p, stream)
  if c then
    c.clocks[stream][stream] = (c.clocks[stream][stream] or 0) + 1
    table.insert(c.nodes, { stream = stream, work = work })
  else
    work(stream)
  end
end

---@param p gpux.Process
---@param c gpux.Capture
---@param stream integer
---@param op "record"|"wait"
---@param event integer
local function add_edge(p, c, stream, op, event)
  local function work(actual)
    p:perform { op = op, stream = actual, event = event }
  end
  table.insert(c.nodes, { stream = stream, work = work })
end

---A captured event only marks a place in the graph, so the graph records one of its own.
---@param p gpux.Process
---@param c gpux.Capture
---@param stream integer
---@return gpux.CapturedEvent
function capture.record(p, c, stream)
  local event = p.session:new_handle()
  add_edge(p, c, stream, "record", event)
  return { capture = c, clock = tables.merge(c.clocks[stream]), event = event }
end

---A stream that waits for a captured event takes part in its capture.
---@param p gpux.Process
---@param stream integer
---@param captured gpux.CapturedEvent
function capture.wait(p, stream, captured)
  local c, own = captured.capture, capture.of(p, stream)
  errors.unless(not c.has_ended, nil, "the event was last recorded in a capture")
  errors.unless(not c.is_invalid, "StreamCaptureInvalidated")
  if own and own ~= c then
    own.is_invalid = true
    capture.invalidate(c, "StreamCaptureMerge")
  elseif stream == 0 then
    capture.invalidate(c, "StreamCaptureImplicit")
  end
  local clock = c.clocks[stream] or {}
  for other, count in pairs(captured.clock) do
    clock[other] = math.max(clock[other] or 0, count)
  end
  p.context.captures[stream], c.clocks[stream] = c, clock
  add_edge(p, c, stream, "wait", captured.event)
end

---@param p gpux.Process
---@param c gpux.Capture
---@return boolean # whether the origin has waited for all the work of the other streams
function capture.finish(p, c)
  local is_joined = true
  for stream, clock in pairs(c.clocks) do
    is_joined = is_joined and c.clocks[c.origin][stream] == clock[stream]
    p.context.captures[stream] = nil
  end
  c.has_ended = true
  return is_joined
end

return capture
