-- Streams, their attributes, and calls back to the host.
local capture = require "gpux.exec.capture"
local errors = require "gpux.exec.errors"
local properties = require "gpux.exec.properties"
local tables = require "gpux.base.tables"

---@type table<string, gpux.Call>
local calls = {}

-- By cudaStreamAttrID, as a new stream has them: the access policy window, the synchronisation policy, the
-- priority, the map of memory domains and the domain. All are hints.
local ATTRIBUTES = { [1] = ("\0"):rep(32), [3] = "\1\0\0\0", [8] = "\0\0\0\0", [9] = "\0\1", [10] = "\0\0\0\0" }
local PRIORITY = 8

---@param p gpux.Process
---@param handle integer
---@return table<integer, string>
local function attributes_of(p, handle)
  return p.context.streams[p:stream(handle)].attributes
end

---@param priority integer
---@return string
local function clamped(priority)
  return string.pack("i", math.max(math.min(priority, 0), properties.GREATEST_PRIORITY))
end

function calls.cudaStreamCreateWithPriority(p, result, flags, priority)
  errors.unless(result ~= 0 and flags <= 1)
  local stream = p:new_stream(flags)
  attributes_of(p, stream)[PRIORITY] = clamped(priority)
  p.peer:put(result, "j", stream)
end

calls.cudaStreamCreate = calls.cudaStreamCreateWithPriority
calls.cudaStreamCreateWithFlags = calls.cudaStreamCreateWithPriority

function calls.cudaStreamDestroy(p, stream)
  errors.unless(stream ~= 0 and p.context.streams[stream], "InvalidResourceHandle")
  local c = p.context.captures[stream]
  if c and c.origin == stream then
    capture.finish(p, c)
  end
  p.context.streams[stream], p.context.captures[stream] = nil, nil
end

---@param p gpux.Process
---@param handle integer
---@return integer stream
local function awaitable(p, handle)
  local stream = p:stream(handle)
  capture.refuse_on(p, stream)
  capture.refuse_unsafe(p)
  return stream
end

function calls.cudaStreamSynchronize(p, handle)
  p:synchronise { op = "sync_stream", stream = awaitable(p, handle) }
end

---The host takes no time, so a program that asks again is waiting.
function calls.cudaStreamQuery(p, handle)
  local stream = awaitable(p, handle)
  if p.context.queried[stream] or p.machine.schedule:has_finished(stream) then
    return calls.cudaStreamSynchronize(p, handle)
  end
  p.context.queried[stream] = true
  return errors.codes.NotReady
end

---The shim calls the function if `is_due` is set. A graph's is called in the middle of its launch.
function calls.cudaLaunchHostFunc(p, handle, address, data, is_due)
  errors.unless(address ~= 0)
  local is_captured = p.context.captures[p:stream(handle)] ~= nil
  capture.submit(p, p:stream(handle), function(stream)
    p:synchronise { op = "sync_stream", stream = stream }
    if is_captured then
      p.peer:call(address, data)
    else
      p.peer:put(is_due, "i", 1)
    end
  end)
end

---Unlike a host function, a callback is also called after a fault, and is told of it.
function calls.cudaStreamAddCallback(p, handle, has_callback, flags, outcome)
  errors.unless(has_callback ~= 0 and flags == 0)
  local stream = p:stream(handle)
  capture.refuse_on(p, stream)
  local succeeded, problem = pcall(p.synchronise, p, { op = "sync_stream", stream = stream })
  p.peer:put(outcome, "i", succeeded and 0 or p:code_for(problem))
end

function calls.cudaStreamGetFlags(p, stream, result)
  p.peer:put(result, "I", p.context.streams[p:stream(stream)].flags)
end

function calls.cudaStreamGetId(p, stream, result)
  p.peer:put(result, "j", p:stream(stream) + 1)
end

function calls.cudaStreamGetDevice(p, stream, result)
  p:stream(stream)
  p.peer:put(result, "i", 0)
end

function calls.cudaStreamGetAttribute(p, stream, id, result)
  p.peer:poke(result, attributes_of(p, stream)[id] or errors.unless(ATTRIBUTES[id]))
end

function calls.cudaStreamGetPriority(p, stream, result)
  calls.cudaStreamGetAttribute(p, stream, PRIORITY, result)
end

function calls.cudaStreamSetAttribute(p, stream, id, address)
  local attributes, value = attributes_of(p, stream), p.peer:peek(address, #errors.unless(ATTRIBUTES[id]))
  attributes[id] = id == PRIORITY and clamped((string.unpack("i", value))) or value
end

function calls.cudaStreamCopyAttributes(p, to, from)
  p.context.streams[p:stream(to)].attributes = tables.merge(attributes_of(p, from))
end

return calls
