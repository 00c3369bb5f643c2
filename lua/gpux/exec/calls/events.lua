-- Events.
local capture = require "gpux.exec.capture"
local check = require "gpux.base.check"
local errors = require "gpux.exec.errors"

---@class gpux.ProgramEvent
---@field flags integer
---@field is_recorded boolean?
---@field captured gpux.CapturedEvent? if it was last recorded in a capture
---@field polled_by table<string, true> the calls that have found it unfinished

---@type table<string, gpux.Call>
local calls = {}

local DISABLE_TIMING, INTERPROCESS, ALL_FLAGS = 2, 4, 7

-- The flag that makes recording or waiting a node of a graph, which works on the event at each launch.
local EXTERNAL = 1

function calls.cudaEventCreateWithFlags(p, result, flags)
  errors.unless(flags <= ALL_FLAGS and (flags & INTERPROCESS == 0 or flags & DISABLE_TIMING ~= 0))
  local event = p.session:new_handle()
  p.peer:put(result, "j", event)
  p.context.events[event] = { flags = flags, polled_by = {} }
end

calls.cudaEventCreate = calls.cudaEventCreateWithFlags

---@param p gpux.Process
---@param event integer
---@return gpux.ProgramEvent
local function event_of(p, event)
  return errors.unless(p.context.events[event], "InvalidResourceHandle")
end

function calls.cudaEventDestroy(p, event)
  event_of(p, event)
  p.context.events[event] = nil
end

---@param p gpux.Process
---@param handle integer
---@param flags integer
---@return integer stream
---@return gpux.Capture?
local function stream_for(p, handle, flags)
  errors.unless(flags <= EXTERNAL)
  local stream = p:stream(handle)
  local c = capture.of(p, stream)
  errors.unless(c or flags == 0, "IllegalState", "the external flag is only for a capture")
  return stream, c
end

function calls.cudaEventRecordWithFlags(p, event, handle, flags)
  local state, stream, c = event_of(p, event), stream_for(p, handle, flags)
  if c and flags ~= EXTERNAL then
    state.captured = capture.record(p, c, stream)
    return
  end
  capture.submit(p, stream, function(actual)
    p:perform { op = "record", stream = actual, event = event }
    state.is_recorded, state.captured, state.polled_by = true, nil, {}
  end)
end

calls.cudaEventRecord = calls.cudaEventRecordWithFlags

function calls.cudaStreamWaitEvent(p, handle, event, flags)
  local state, stream, c = event_of(p, event), stream_for(p, handle, flags)
  if flags ~= EXTERNAL and state.captured then
    capture.wait(p, stream, state.captured)
  elseif flags ~= EXTERNAL and c and state.is_recorded then
    capture.invalidate(c, "StreamCaptureIsolation")
  elseif flags == EXTERNAL or state.is_recorded then
    capture.submit(p, stream, function(actual)
      if state.is_recorded then
        p:perform { op = "wait", stream = actual, event = event }
      end
    end)
  end
end

---@param p gpux.Process
---@param event integer
---@return gpux.ProgramEvent
local function uncaptured(p, event)
  local state = event_of(p, event)
  local c = state.captured and state.captured.capture
  if c and not c.has_ended then
    capture.invalidate(c, "CapturedEvent")
  end
  errors.unless(not c, nil, "the event was last recorded in a capture")
  return state
end

---The host takes no time, so a program that asks again is waiting.
---@param p gpux.Process
---@param event integer
---@return boolean
local function is_pending(p, event)
  local state, name = uncaptured(p, event), p.request.name
  local is_first = not state.polled_by[name]
  state.polled_by[name] = true
  return is_first and state.is_recorded == true and not p.machine.schedule:has_happened(event)
end

function calls.cudaEventSynchronize(p, event)
  local state = uncaptured(p, event)
  capture.refuse_unsafe(p)
  if state.is_recorded then
    p:synchronise { op = "sync_event", event = event }
  end
end

function calls.cudaEventQuery(p, event)
  local is_waiting = is_pending(p, event)
  capture.refuse_unsafe(p)
  return is_waiting and errors.codes.NotReady or calls.cudaEventSynchronize(p, event)
end

function calls.cudaEventElapsedTime(p, result, first, last)
  errors.unless(result ~= 0)
  for _, event in ipairs { first, last } do
    local state = uncaptured(p, event)
    errors.unless(state.is_recorded and state.flags & DISABLE_TIMING == 0, "InvalidResourceHandle")
  end
  local is_first_pending, is_last_pending = is_pending(p, first), is_pending(p, last)
  if is_first_pending or is_last_pending then
    check.warn "cudaEventElapsedTime failed with cudaErrorNotReady: the program has not waited for its events"
    return errors.codes.NotReady
  end
  local start = p:perform { op = "sync_event", event = first }
  p.peer:put(result, "f", 1000 * (p:perform { op = "sync_event", event = last } - start))
end

calls.cudaEventElapsedTime_v2 = calls.cudaEventElapsedTime

return calls
