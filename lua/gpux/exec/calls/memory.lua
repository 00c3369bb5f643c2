-- Allocating, freeing and asking about memory.
local errors = require "gpux.exec.errors"

---@type table<string, gpux.Call>
local calls = {}

local PITCH_UNIT, DEFAULT_POOL = 512, 0x10

---@param p gpux.Process
---@param result integer
---@param size integer
---@param kind gpux.MemoryKind
---@return integer
local function allocate(p, result, size, kind)
  p.peer:put(result, "j", 0)
  local address = p:allocate(size, kind)
  p.peer:put(result, "j", address)
  return address
end

function calls.cudaMalloc(p, result, size)
  allocate(p, result, size, "device")
end

function calls.cudaMallocManaged(p, result, size, flags)
  errors.unless(flags == 1 or flags == 2)
  allocate(p, result, size, "managed")
end

function calls.cudaHostAlloc(p, result, size, flags)
  errors.unless(flags < 8)
  p.context.host_flags[allocate(p, result, size, "pinned")] = flags
end

function calls.cudaMallocHost(p, result, size)
  calls.cudaHostAlloc(p, result, size, 0)
end

---@param p gpux.Process
---@param result integer
---@param width integer
---@param ... integer its other dimensions
---@return integer pitch
local function allocate_rows(p, result, width, ...)
  local pitch = (width + PITCH_UNIT - 1) // PITCH_UNIT * PITCH_UNIT
  local size = 1.0 * pitch
  for _, count in ipairs { ... } do
    size = size * errors.unless(count >= 0 and width >= 0 and count, "MemoryAllocation")
  end
  allocate(p, result, math.tointeger(size) or -1, "device")
  return pitch
end

function calls.cudaMallocPitch(p, result, pitch, width, height)
  errors.unless(pitch ~= 0)
  p.peer:put(pitch, "j", allocate_rows(p, result, width, height))
end

function calls.cudaMalloc3D(p, result, width, height, depth)
  p.peer:put(result + 8, "jjj", allocate_rows(p, result, width, height, depth), width, height)
end

function calls.cudaMallocAsync(p, result, size, stream)
  p:refuse_in_capture(p:stream(stream))
  allocate(p, result, size, "device")
end

function calls.cudaMallocFromPoolAsync(p, result, size, pool, stream)
  errors.unless(pool == DEFAULT_POOL)
  calls.cudaMallocAsync(p, result, size, stream)
end

---@param p gpux.Process
---@param address integer
---@param is_pinned boolean
---@param waits boolean
local function free(p, address, is_pinned, waits)
  if address ~= 0 then
    local allocation = errors.unless(p.context.owned[address], nil, "no live CUDA allocation starts at that address")
    errors.unless(
      (allocation.kind == "pinned") == is_pinned,
      nil,
      "cudaFreeHost frees pinned memory, and cudaFree the rest"
    )
    if waits then
      p:synchronise { op = "sync" }
    end
    p:free(allocation)
  end
end

function calls.cudaFree(p, address)
  free(p, address, false, true)
end

function calls.cudaFreeHost(p, address)
  free(p, address, true, true)
end

function calls.cudaFreeAsync(p, address, stream)
  p:refuse_in_capture(p:stream(stream))
  free(p, address, false, false)
end

---@param p gpux.Process
---@param address integer
---@param size integer
---@return boolean
local function is_registered(p, address, size)
  for start, length in pairs(p.context.registered) do
    if address < start + length and start < address + size then
      return true
    end
  end
  return false
end

---Copies treat it as any other memory of the program's.
function calls.cudaHostRegister(p, address, size)
  errors.unless(address ~= 0 and size > 0 and not p.machine.allocations:find(address))
  errors.unless(not is_registered(p, address, size), "HostMemoryAlreadyRegistered")
  p.context.registered[address] = size
end

function calls.cudaHostUnregister(p, address)
  errors.unless(p.context.registered[address], "HostMemoryNotRegistered")
  p:synchronise { op = "sync" }
  p.context.registered[address] = nil
end

function calls.cudaHostGetDevicePointer(p, result, address)
  if is_registered(p, address, 1) then
    errors.raise("NotSupported", "kernels cannot reach memory from cudaHostRegister; get it from cudaHostAlloc")
  end
  errors.unless(errors.unless(p.machine.allocations:find(address)).kind ~= "device")
  p.peer:put(result, "j", address)
end

function calls.cudaHostGetFlags(p, result, address)
  local allocation = errors.unless(p.machine.allocations:find(address))
  p.peer:put(result, "I", errors.unless(p.context.host_flags[allocation.address]))
end

function calls.cudaMemGetInfo(p, free_bytes, total)
  p.peer:put(free_bytes, "j", p.arch.dram.size - p.machine.used)
  p.peer:put(total, "j", p.arch.dram.size)
end

local MEMORY_TYPES, NO_DEVICE = { pinned = 1, device = 2, managed = 3 }, -2

function calls.cudaPointerGetAttributes(p, result, address)
  local kind = (p.machine.allocations:find(address) or {}).kind
  local memory_type = MEMORY_TYPES[kind] or is_registered(p, address, 1) and MEMORY_TYPES.pinned or 0
  local device = memory_type == 0 and NO_DEVICE or 0
  p.peer:put(result, "iijj", memory_type, device, kind and address or 0, kind == "device" and 0 or address)
end

---Managed memory is always on the device, so hints change nothing.
---@type gpux.Call
local function hint(p, address)
  errors.unless(errors.unless(p.machine.allocations:find(address)).kind == "managed")
end

for _, name in ipairs { "cudaMemAdvise", "cudaMemPrefetchAsync" } do
  calls[name], calls[name .. "_v2"] = hint, hint
end

function calls.cudaStreamAttachMemAsync(p, stream, address)
  p:stream(stream)
  hint(p, address)
end

function calls.cudaDeviceGetDefaultMemPool(p, result, device)
  errors.unless(device == 0, "InvalidDevice")
  p.peer:put(result, "j", DEFAULT_POOL)
end

calls.cudaDeviceGetMemPool = calls.cudaDeviceGetDefaultMemPool

---The pool keeps nothing, so there is nothing to tune.
function calls.cudaMemPoolTrimTo(_, pool)
  errors.unless(pool == DEFAULT_POOL)
end

calls.cudaMemPoolSetAttribute = calls.cudaMemPoolTrimTo

return calls
