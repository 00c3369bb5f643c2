-- Questions about the device and about errors.
local errors = require "gpux.exec.errors"
local properties = require "gpux.exec.properties"

---@type table<string, gpux.Call>
local calls = {}

-- The last release of each runtime that the shim follows.
local VERSIONS = { [11] = 11080, [12] = 12090, [13] = 13000 }

local BUS_ID = "0000:01:00.0"

---@param device integer
local function check_device(device)
  errors.unless(device == 0, "InvalidDevice")
end

---@param value integer
---@return gpux.Call
local function constant(value)
  return function(p, result)
    p.peer:put(result, "i", value)
  end
end

function calls.cudaPeekAtLastError(p)
  return p.last_errors[p.request.thread]
end

function calls.cudaGetLastError(p)
  local code = calls.cudaPeekAtLastError(p)
  p.last_errors[p.request.thread] = nil
  return code
end

function calls.cudaRuntimeGetVersion(p, result)
  p.peer:put(result, "i", VERSIONS[p.version])
end

calls.cudaDriverGetVersion = calls.cudaRuntimeGetVersion
calls.cudaGetDeviceCount = constant(1)
calls.cudaGetDevice = constant(0)

function calls.cudaChooseDevice(p, result, wanted)
  errors.unless(wanted ~= 0)
  calls.cudaGetDevice(p, result)
end

function calls.cudaSetDevice(_, device)
  check_device(device)
end

function calls.cudaSetValidDevices(p, list, count)
  errors.unless(count == 0 or count == 1)
  check_device(count == 1 and p.peer:get(list, "i") or 0)
end

function calls.cudaGetDeviceProperties(p, result, device)
  check_device(device)
  local is_of_11 = p.version == 12 and not p.request.name:find "_v2$"
  p.peer:poke(result, properties.struct(p.arch, is_of_11 and 11 or p.version))
end

calls.cudaGetDeviceProperties_v2 = calls.cudaGetDeviceProperties

function calls.cudaDeviceGetAttribute(p, result, attribute, device)
  check_device(device)
  p.attributes = p.attributes or properties.attributes(p.arch)
  p.peer:put(result, "i", errors.unless(p.attributes[attribute]))
end

function calls.cudaDeviceGetPCIBusId(p, result, size, device)
  check_device(device)
  errors.unless(size > 0)
  p.peer:poke(result, BUS_ID:sub(1, size - 1) .. "\0")
end

---The domain or the function may be left out.
function calls.cudaDeviceGetByPCIBusId(p, result, address)
  errors.unless(address ~= 0)
  local id = p.peer:text(address)
  errors.unless(id:find "^%x+:%x+:%x+%.?%x*$" or id:find "^%x+:%x+%.%x+$")
  errors.unless(id:find "^0+:0*1:0+%.?0*$" or id:find "^0*1:0+%.0+$", "InvalidDevice")
  calls.cudaGetDevice(p, result)
end

function calls.cudaDeviceCanAccessPeer(p, result, device, peer)
  check_device(device)
  check_device(peer)
  p.peer:put(result, "i", 0)
end

-- There is no other device, and none is its own peer.

function calls.cudaDeviceEnablePeerAccess(_, peer, flags)
  check_device(peer)
  errors.unless(flags == 0)
  errors.raise "PeerAccessUnsupported"
end

function calls.cudaDeviceDisablePeerAccess(_, peer)
  check_device(peer)
  errors.raise "PeerAccessNotEnabled"
end

function calls.cudaDeviceGetP2PAttribute()
  errors.raise "InvalidDevice"
end

function calls.cudaDeviceGetStreamPriorityRange(p, least, greatest)
  p.peer:put_optional(least, "i", 0)
  p.peer:put_optional(greatest, "i", properties.GREATEST_PRIORITY)
end

return calls
