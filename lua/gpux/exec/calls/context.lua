-- The device as a whole: waiting for it, resetting it, and its limits and preferences.
local errors = require "gpux.exec.errors"
local launch_options = require "gpux.launch_options"

---@type table<string, gpux.Call>
local calls = {}

function calls.cudaDeviceSynchronize(p)
  p:synchronise { op = "sync" }
end

function calls.cudaDeviceReset(p)
  p:reset()
end

-- By cudaLimit: the stack, printf's buffer, malloc's heap, two for device-side launches, and two for L2.
local LIMITS = { [0] = 1024, 1 << 20, 8 << 20, 2, 2048, 64, 0 }

function calls.cudaDeviceGetLimit(p, result, limit)
  p.peer:put(result, "j", p.context.settings[limit] or errors.unless(LIMITS[limit], "UnsupportedLimit"))
end

function calls.cudaDeviceSetLimit(p, limit, value)
  errors.unless(LIMITS[limit], "UnsupportedLimit")
  errors.unless(value >= 0 and (limit ~= 0 or value <= launch_options.LARGEST_STACK))
  p.context.settings[limit] = value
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
preference("cudaGetDeviceFlags", "cudaSetDeviceFlags", 8, 0xFF)

for _, name in ipairs { "cudaProfilerStart", "cudaProfilerStop", "cudaCtxResetPersistingL2Cache" } do
  calls[name] = function() end
end

-- The names from before CUDA 4.
calls.cudaThreadExit = calls.cudaDeviceReset
for _, name in ipairs { "Synchronize", "GetLimit", "SetLimit", "GetCacheConfig", "SetCacheConfig" } do
  calls["cudaThread" .. name] = calls["cudaDevice" .. name]
end

return calls
