-- Copies and memsets. Each is a box of rows, whatever call asks for it.
local Allocations = require "gpux.exec.allocations"
local capture = require "gpux.exec.capture"
local errors = require "gpux.exec.errors"
local registry = require "gpux.exec.registry"

---@type table<string, gpux.Call>
local calls = {}

---@class gpux.CopyEnd one end of a copy
---@field address integer
---@field pitch integer? bytes from row to row
---@field rows integer? from slice to slice
---@field allocation gpux.Allocation? none for the program's own memory

---@alias gpux.Extent [integer, integer?, integer?] bytes, rows and slices

local HOST_TO_HOST, HOST_TO_DEVICE, DEVICE_TO_HOST, DEVICE_TO_DEVICE, BY_ADDRESS = 0, 1, 2, 3, 4
local TOO_LARGE = 2.0 ^ 47
local FREED = "the graph uses memory that was freed"

---Rows that touch at every end become one.
---@param extent gpux.Extent
---@param ... gpux.CopyEnd
---@return integer width
---@return integer count
---@return fun(box: gpux.CopyEnd, row: integer): integer address of a row, counting from 1
local function rows_of(extent, ...)
  local width, height, depth = extent[1], extent[2] or 1, extent[3] or 1
  local is_solid = true
  errors.unless(width >= 0 and height >= 0 and depth >= 0)
  for _, box in ipairs { ... } do
    local pitch, rows = box.pitch or width, box.rows or height
    errors.unless(pitch >= width or height * depth <= 1)
    errors.unless((rows >= height or depth <= 1) and 1.0 * pitch * math.max(rows, height) * depth < TOO_LARGE)
    is_solid = is_solid and pitch == width and (rows == height or depth == 1)
  end
  local count = width > 0 and height * depth or 0
  return is_solid and width * count or width,
    is_solid and math.min(count, 1) or count,
    function(box, row)
      return box.address + ((row - 1) // height * (box.rows or height) + (row - 1) % height) * (box.pitch or 0)
    end
end

---@param p gpux.Process
---@param first integer
---@param after integer
---@param must_be_known boolean
---@return gpux.Allocation? # nil for the program's own memory
local function allocation_of(p, first, after, must_be_known)
  local allocation = p.machine.allocations:find(first)
  if allocation and after > allocation.address + allocation.size then
    local over = after - allocation.address - allocation.size
    errors.raise("InvalidValue", "%s goes %d bytes past %s", p.request.name, over, Allocations.describe(allocation))
  elseif not allocation and (must_be_known or first <= 0 or first >= Allocations.STAGING) then
    errors.raise("InvalidValue", "%s got an address that is in no allocation of the device", p.request.name)
  end
  return allocation
end

---@param p gpux.Process
---@param number integer of the row, counting from 1
---@param command gpux.MachineCommand
---@return any
local function perform_row(p, number, command)
  command.is_later_row = number > 1
  return p:perform(command)
end

---@param p gpux.Process
---@param stream integer
---@param to gpux.CopyEnd
---@param from gpux.CopyEnd
---@param width integer as from rows_of, like the next two
---@param count integer
---@param row fun(box: gpux.CopyEnd, row: integer): integer
local function move(p, stream, to, from, width, count, row)
  local source, target = from.allocation, to.allocation
  errors.unless(not (source and source.is_freed or target and target.is_freed), nil, FREED)
  if not (source and target) then
    p:synchronise { op = "sync_stream", stream = stream }
  end
  if source then
    for i = 1, count do
      if target then
        perform_row(p, i, { op = "copy", stream = stream, to = row(to, i), from = row(from, i), size = width })
      else
        local bytes = perform_row(p, i, { op = "read", stream = stream, address = row(from, i), size = width })
        p.peer:poke(row(to, i), bytes)
      end
    end
  else
    p.peer:peek_each(count, function(i)
      return row(from, i), width
    end, function(i, bytes)
      if target then
        perform_row(p, i, { op = "write", stream = stream, address = row(to, i), bytes = bytes })
      else
        p.peer:poke(row(to, i), bytes)
      end
    end)
  end
end

---@param p gpux.Process
---@param to gpux.CopyEnd
---@param from gpux.CopyEnd
---@param extent gpux.Extent
---@param direction integer
---@param handle integer of the stream
local function copy(p, to, from, extent, direction, handle)
  local stream, rows = p:stream(handle), (extent[2] or 1) * (extent[3] or 1)
  if extent[1] == 0 or rows == 0 then
    return
  end
  errors.unless(direction >= HOST_TO_HOST and direction <= BY_ADDRESS, "InvalidMemcpyDirection")
  local pitch = math.min(to.pitch or extent[1], from.pitch or extent[1])
  errors.unless(pitch >= extent[1], rows > 1 and "InvalidPitchValue" or "InvalidValue")
  local width, count, row = rows_of(extent, to, from)
  local is_inside = direction == DEVICE_TO_DEVICE
  local target = allocation_of(p, to.address, row(to, count) + width, is_inside or direction == HOST_TO_DEVICE)
  local source = allocation_of(p, from.address, row(from, count) + width, is_inside or direction == DEVICE_TO_HOST)
  to.allocation, from.allocation = target, source
  local is_blocking = not p.request.name:find "Async"
  if is_blocking then
    capture.refuse_on(p, stream)
  end
  capture.submit(p, stream, function(actual)
    move(p, actual, to, from, width, count, row)
  end)
  if source and target and (source.kind ~= "device" or target.kind ~= "device") and is_blocking then
    p:synchronise { op = "sync_stream", stream = stream }
  end
end

---@param p gpux.Process
---@param to gpux.CopyEnd
---@param value integer
---@param extent gpux.Extent
---@param handle integer of the stream
local function fill(p, to, value, extent, handle)
  local stream, width, count, row = p:stream(handle), rows_of(extent, to)
  if count == 0 then
    return
  end
  local target = assert(allocation_of(p, to.address, row(to, count) + width, true))
  capture.submit(p, stream, function(actual)
    errors.unless(not target.is_freed, nil, FREED)
    for i = 1, count do
      perform_row(p, i, { op = "fill", stream = actual, address = row(to, i), size = width, value = value & 0xFF })
    end
  end)
  if target.kind ~= "device" and not p.request.name:find "Async" then
    p:synchronise { op = "sync_stream", stream = stream }
  end
end

-- Each serves its blocking form too, which passes no stream and so gets 0.

function calls.cudaMemcpyAsync(p, to, from, size, direction, stream)
  copy(p, { address = to }, { address = from }, { size }, direction, stream)
end

function calls.cudaMemcpy2DAsync(p, to, to_pitch, from, from_pitch, width, height, direction, stream)
  local target, source = { address = to, pitch = to_pitch }, { address = from, pitch = from_pitch }
  copy(p, target, source, { width, height }, direction, stream)
end

---@param p gpux.Process
---@param address integer of an array, a position and a pitched pointer
---@return gpux.CopyEnd
local function box_at(p, address)
  local array, x, y, z, start, pitch, _, rows = p.peer:get(address, "jjjjjjjj")
  errors.unless(array == 0 and start ~= 0)
  return { address = start + (z * rows + y) * pitch + x, pitch = pitch, rows = rows }
end

function calls.cudaMemcpy3DAsync(p, parameters, stream)
  local from, to = box_at(p, parameters), box_at(p, parameters + 64)
  local width, height, depth, direction = p.peer:get(parameters + 128, "jjji")
  copy(p, to, from, { width, height, depth }, direction, stream)
end

function calls.cudaMemcpy3DPeerAsync(p, parameters, stream)
  local from, to = box_at(p, parameters), box_at(p, parameters + 72)
  errors.unless(p.peer:get(parameters + 64, "i") == 0 and p.peer:get(parameters + 136, "i") == 0, "InvalidDevice")
  local width, height, depth = p.peer:get(parameters + 144, "jjj")
  copy(p, to, from, { width, height, depth }, DEVICE_TO_DEVICE, stream)
end

function calls.cudaMemcpyPeerAsync(p, to, to_device, from, from_device, size, stream)
  errors.unless(to_device == 0 and from_device == 0, "InvalidDevice")
  calls.cudaMemcpyAsync(p, to, from, size, DEVICE_TO_DEVICE, stream)
end

function calls.cudaMemsetAsync(p, to, value, size, stream)
  fill(p, { address = to }, value, { size }, stream)
end

function calls.cudaMemset2DAsync(p, to, pitch, value, width, height, stream)
  fill(p, { address = to, pitch = pitch }, value, { width, height }, stream)
end

function calls.cudaMemset3DAsync(p, to, pitch, rows, value, width, height, depth, stream)
  fill(p, { address = to, pitch = pitch, rows = rows }, value, { width, height, depth }, stream)
end

---@param p gpux.Process
---@param symbol integer
---@param offset integer
---@param size integer
---@return integer
local function address_in(p, symbol, offset, size)
  local address, room = registry.variable(p, symbol)
  if offset < 0 or size < 0 or size > room - offset then
    errors.raise("InvalidValue", "%s goes past the end of a variable of %d bytes", p.request.name, room)
  end
  return address + offset
end

function calls.cudaMemcpyToSymbolAsync(p, symbol, from, size, offset, direction, stream)
  if size ~= 0 then
    local to = address_in(p, symbol, offset, size)
    errors.unless(direction ~= HOST_TO_HOST and direction ~= DEVICE_TO_HOST, "InvalidMemcpyDirection")
    calls.cudaMemcpyAsync(p, to, from, size, direction, stream)
  end
end

function calls.cudaMemcpyFromSymbolAsync(p, to, symbol, size, offset, direction, stream)
  if size ~= 0 then
    local from = address_in(p, symbol, offset, size)
    errors.unless(direction ~= HOST_TO_HOST and direction ~= HOST_TO_DEVICE, "InvalidMemcpyDirection")
    calls.cudaMemcpyAsync(p, to, from, size, direction, stream)
  end
end

for name in ("cpy cpy2D cpy3D cpyPeer cpy3DPeer cpyToSymbol cpyFromSymbol set set2D set3D"):gmatch "%S+" do
  calls["cudaMem" .. name] = calls["cudaMem" .. name .. "Async"]
end

return calls
