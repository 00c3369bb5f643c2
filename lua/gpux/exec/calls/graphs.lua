-- Graphs that are captured from streams. A launch does the captured work again.
local capture = require "gpux.exec.capture"
local errors = require "gpux.exec.errors"

---@type table<string, gpux.Call>
local calls = {}

local NONE, ACTIVE, INVALIDATED = 0, 1, 2
local AUTO_FREE, DEVICE_LAUNCH, NODE_PRIORITY = 1, 4, 8
local NON_BLOCKING = 1

---@param mode integer
---@return integer
local function checked_mode(mode)
  return errors.unless(mode >= capture.GLOBAL and mode <= capture.RELAXED and mode or nil)
end

function calls.cudaThreadExchangeStreamCaptureMode(p, address)
  local mode = checked_mode(p.peer:get(address, "i"))
  p.peer:put(address, "i", p.capture_modes[p.request.thread] or capture.GLOBAL)
  p.capture_modes[p.request.thread] = mode
end

function calls.cudaStreamBeginCapture(p, handle, mode)
  local stream = p:stream(handle)
  checked_mode(mode)
  errors.unless(stream ~= 0, "StreamCaptureUnsupported")
  errors.unless(not p.context.captures[stream], "IllegalState")
  p.context.captures[stream] = {
    id = p.session:new_handle(),
    origin = stream,
    mode = mode,
    thread = p.request.thread,
    nodes = {},
    clocks = { [stream] = {} },
  }
end

---@generic T
---@param p gpux.Process
---@param result integer
---@param kept table<integer, T>
---@param value T
local function give_handle(p, result, kept, value)
  local handle = p.session:new_handle()
  p.peer:put(result, "j", handle)
  kept[handle] = value
end

function calls.cudaStreamEndCapture(p, handle, result)
  local stream = p:stream(handle)
  local c = errors.unless(p.context.captures[stream], "IllegalState")
  p.peer:put_optional(result, "j", 0)
  if stream ~= c.origin then
    capture.invalidate(c, "StreamCaptureUnmatched")
  end
  local is_joined = capture.finish(p, c)
  errors.unless(c.mode == capture.RELAXED or c.thread == p.request.thread, "StreamCaptureWrongThread")
  errors.unless(not c.is_invalid, "StreamCaptureInvalidated")
  errors.unless(is_joined, "StreamCaptureUnjoined")
  if result ~= 0 then
    give_handle(p, result, p.context.graphs, c)
  end
end

function calls.cudaStreamGetCaptureInfo(p, handle, status, id, graph, dependencies)
  local c = capture.query(p, p:stream(handle))
  p.peer:put(status, "i", c and (c.is_invalid and INVALIDATED or ACTIVE) or NONE)
  if c and not c.is_invalid then
    local tells_nodes = p.version >= 13 or p.request.name:find "_v%d$"
    if tells_nodes and graph | dependencies ~= 0 then
      errors.raise("NotSupported", "%s cannot give a graph's nodes; pass null for them", p.request.name)
    end
    p.peer:put_optional(id, "j", c.id)
  end
end

calls.cudaStreamGetCaptureInfo_v2 = calls.cudaStreamGetCaptureInfo
calls.cudaStreamGetCaptureInfo_v3 = calls.cudaStreamGetCaptureInfo
calls.cudaStreamIsCapturing = calls.cudaStreamGetCaptureInfo

function calls.cudaGraphInstantiateWithFlags(p, result, graph, flags)
  errors.unless(flags & ~(AUTO_FREE | DEVICE_LAUNCH | NODE_PRIORITY) == 0)
  errors.unless(flags & AUTO_FREE == 0 or flags & DEVICE_LAUNCH == 0)
  give_handle(p, result, p.context.instances, { graph = errors.unless(p.context.graphs[graph]), streams = {} })
end

---CUDA 11's has no flags.
function calls.cudaGraphInstantiate(p, result, graph, flags)
  calls.cudaGraphInstantiateWithFlags(p, result, graph, p.version >= 12 and flags or 0)
end

function calls.cudaGraphUpload(p, instance, stream)
  errors.unless(p.context.instances[instance])
  capture.refuse_on(p, p:stream(stream))
end

---Each branch runs in a stream of the instance's own.
function calls.cudaGraphLaunch(p, handle, stream)
  local instance = errors.unless(p.context.instances[handle])
  local graph, streams = instance.graph, instance.streams
  streams[graph.origin] = p:stream(stream)
  capture.refuse_on(p, streams[graph.origin])
  for _, node in ipairs(graph.nodes) do
    streams[node.stream] = streams[node.stream] or p:new_stream(NON_BLOCKING)
    node.work(streams[node.stream])
  end
end

function calls.cudaGraphDestroy(p, graph)
  errors.unless(p.context.graphs[graph])
  p.context.graphs[graph] = nil
end

function calls.cudaGraphExecDestroy(p, instance)
  errors.unless(p.context.instances[instance])
  p.context.instances[instance] = nil
end

return calls
