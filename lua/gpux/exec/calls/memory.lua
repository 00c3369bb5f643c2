-- Allocating, freeing and asking about memory.
local capture = require "gpux.exec.capture"
local errors = require "gpux.exec.errors"
local registered = require "gpux.exec.registered"

---@type table<string, gpux.Call>
local calls = {}

local PITCH_UNIT, DEFAULT_POOL = 512, 0x10
local PORTABLE, MAPPED, HOST_ALLOC_FLAGS, HOST_REGISTER_FLAGS = 1, 2, 7, 15

---@param p gpux.Process
---@param result integer
---@param size integer
---@param kind gpux.MemoryKind
---@return integer
local function allocate(p, result, size, kind)
  p.peer:put(result, "j", 0)
  capture.refuse_unsafe(p)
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
  errors.unless(flags <= HOST_ALLOC_FLAGS)
  p.context.host_flags[allocate(p, result, size, "pinned")] = flags | MAPPED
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
  return size > 0 and pitch or 0
end

function calls.cudaMallocPitch(p, result, pitch, width, height)
  errors.unless(pitch ~= 0)
  p.peer:put(pitch, "j", allocate_rows(p, result, width, height))
end

function calls.cudaMalloc3D(p, result, width, height, depth)
  p.peer:put(result + 8, "jjj", allocate_rows(p, result, width, height, depth), width, height)
end

---@param p gpux.Process
---@param handle integer of a stream
local function refuse_in_capture(p, handle)
  local c = capture.of(p, p:stream(handle))
  if c then
    c.is_invalid = true
    errors.raise("NotSupported", "gpux cannot capture %s; allocate and free outside the graph", p.request.name)
  end
end

function calls.cudaMallocAsync(p, result, size, stream)
  refuse_in_capture(p, stream)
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
    capture.refuse_unsafe(p)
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
  refuse_in_capture(p, stream)
  free(p, address, false, false)
end

---Copies treat it as any other memory of the program's.
function calls.cudaHostRegister(p, address, size, flags)
  errors.unless(address ~= 0 and size > 0 and flags <= HOST_REGISTER_FLAGS and not p.machine.allocations:find(address))
  errors.unless(not registered.find(p, address, size), "HostMemoryAlreadyRegistered")
  capture.refuse_unsafe(p)
  p.context.registered[address] = { size = size, flags = flags == 0 and PORTABLE | MAPPED or flags | MAPPED }
end

function calls.cudaHostUnregister(p, address)
  errors.unless(address ~= 0 and not p.machine.allocations:find(address))
  errors.unless(registered.find(p, address, 1), "HostMemoryNotRegistered")
  errors.unless(p.context.registered[address])
  capture.refuse_unsafe(p)
  p:synchronise { op = "sync" }
  p.context.registered[address] = nil
end

function calls.cudaHostGetDevicePointer(p, result, address, flags)
  local range = registered.find(p, address, 1)
  errors.unless(flags == 0 and (range or errors.unless(p.machine.allocations:find(address)).kind ~= "device"))
  p.peer:put(result, "j", address)
  if range then
    range.is_for_kernels = true
  end
end

function calls.cudaHostGetFlags(p, result, address)
  local range = registered.find(p, address, 1)
  local flags = range and range.flags
    or p.context.host_flags[errors.unless(p.machine.allocations:find(address)).address]
  p.peer:put(result, "I", errors.unless(flags))
end

function calls.cudaMemGetInfo(p, free_bytes, total)
  p.peer:put_optional(free_bytes, "j", p.arch.dram.size - p.machine.used)
  p.peer:put_optional(total, "j", p.arch.dram.size)
end

local MEMORY_TYPES, NO_DEVICE = { pinned = 1, device = 2, managed = 3 }, -2

function calls.cudaPointerGetAttributes(p, result, address)
  local kind = (p.machine.allocations:find(address) or {}).kind or registered.find(p, address, 1) and "pinned"
  local memory_type, device = MEMORY_TYPES[kind] or 0, kind and 0 or NO_DEVICE
  p.peer:put(result, "iijj", memory_type, device, kind and address or 0, kind == "device" and 0 or address)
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
