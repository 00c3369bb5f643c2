-- The device as a whole: waiting for it, resetting it, and its limits and preferences.
local capture = require "gpux.exec.capture"
local errors = require "gpux.exec.errors"
local isa = require "gpux.arch.isa"
local launch_options = require "gpux.runtime.launch_options"
local properties = require "gpux.exec.properties"
local registry = require "gpux.exec.registry"

---@type table<string, gpux.Call>
local calls = {}

function calls.cudaDeviceSynchronize(p)
  capture.refuse_any(p)
  p:synchronise { op = "sync" }
end

function calls.cudaDeviceReset(p)
  p:reset()
end

local STACK, PRINTF_BUFFER, HEAP, SYNC_DEPTH, PENDING_LAUNCHES, L2_FETCH, PERSISTING_L2 = 0, 1, 2, 3, 4, 5, 6
local STACK_UNIT, LARGEST_FETCH = 16, 128

---@param arch gpux.Arch
---@param limit integer
---@return integer
local function default_limit(arch, limit)
  local defaults = {
    [STACK] = 1024,
    [PRINTF_BUFFER] = arch.sms << 16,
    [HEAP] = 8 << 20,
    [SYNC_DEPTH] = 2,
    [PENDING_LAUNCHES] = 2048,
    [L2_FETCH] = 64,
    [PERSISTING_L2] = 0,
  }
  errors.unless(limit ~= SYNC_DEPTH or isa.capability(arch) < 90, "UnsupportedLimit")
  return errors.unless(defaults[limit])
end

function calls.cudaDeviceGetLimit(p, result, limit)
  p.peer:put(result, "j", p.context.settings[limit] or default_limit(p.arch, limit))
end

-- A limit is fixed once a kernel with this property has been launched.
local USERS = { [PRINTF_BUFFER] = "prints", [HEAP] = "uses_heap" }

function calls.cudaDeviceSetLimit(p, limit, value)
  default_limit(p.arch, limit)
  capture.refuse_unsafe(p)
  errors.unless(value >= 0)
  for _, kernel in pairs(USERS[limit] and p.context.limits or {}) do
    errors.unless(
      not (kernel.was_launched and kernel.own[USERS[limit]]),
      nil,
      "a kernel that uses it has been launched"
    )
  end
  if limit == STACK then
    errors.unless(value <= launch_options.LARGEST_STACK)
    value = (value + STACK_UNIT - 1) // STACK_UNIT * STACK_UNIT
  elseif limit == HEAP and value > (p.context.settings[HEAP] or 0) then
    registry.grow_heaps(p, value)
  elseif limit == L2_FETCH then
    errors.unless(value <= LARGEST_FETCH)
  elseif limit == PERSISTING_L2 then
    local most = properties.most_persisting(p.arch)
    errors.unless(most > 0, "UnsupportedLimit")
    value = math.min(value, most)
  end
  p.context.settings[limit] = value
end

local SCHEDULING, MAP_HOST, ALL_FLAGS, FLAGS_ARE_VALID = 7, 8, 0xFF, 1

function calls.cudaGetDeviceFlags(p, result)
  p.peer:put(result, "I", (p.context.settings.flags or 0) | MAP_HOST)
end

function calls.cudaSetDeviceFlags(p, flags)
  local scheduling = flags & SCHEDULING
  errors.unless(flags <= ALL_FLAGS and scheduling & scheduling - 1 == 0)
  p.context.settings.flags = flags
end

function calls.cudaInitDevice(p, device, device_flags, flags)
  errors.unless(device == 0, "InvalidDevice")
  errors.unless(flags <= FLAGS_ARE_VALID)
  if flags == FLAGS_ARE_VALID then
    calls.cudaSetDeviceFlags(p, device_flags)
  end
end

---Two calls for a value that is only remembered.
---@param getter string
---@param setter string
---@param initial integer
---@param most integer
local function preference(getter, setter, initial, most)
  calls[getter] = function(p, result)
    p.peer:put(result, "i", p.context.settings[setter] or initial)
  end
  calls[setter] = function(p, value)
    errors.unless(value >= 0 and value <= most)
    p.context.settings[setter] = value
  end
end

preference("cudaDeviceGetCacheConfig", "cudaDeviceSetCacheConfig", 0, 3)
preference("cudaDeviceGetSharedMemConfig", "cudaDeviceSetSharedMemConfig", 1, 2)

for _, name in ipairs { "cudaProfilerStart", "cudaProfilerStop", "cudaCtxResetPersistingL2Cache" } do
  calls[name] = function() end
end

-- The names from before CUDA 4.
calls.cudaThreadExit = calls.cudaDeviceReset
for _, name in ipairs { "Synchronize", "GetLimit", "SetLimit", "GetCacheConfig", "SetCacheConfig" } do
  calls["cudaThread" .. name] = calls["cudaDevice" .. name]
end

return calls
