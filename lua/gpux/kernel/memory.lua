-- Device arrays inside a kernel: indexing, shared and local memory, vector and volatile accesses.
local builder = require "gpux.kernel.builder"
local check = require "gpux.base.check"
local operand = require "gpux.kernel.operand"
local types = require "gpux.kernel.types"

local memory = {}

---`x[i]` loads where it stands, and `x[i] = v` stores. Indices count from 0.
---@class gpux.Pointer
---@field [gpux.Operand] any
---@operator add(gpux.Operand): gpux.Pointer

---@class gpux.Pointee
---@field writer gpux.Writer
---@field element gpux.Type
---@field space "global"|"shared"|"shared::cluster"|"local"
---@field base gpux.Value the address of element 0: 32 bits for shared memory, 64 for the others
---@field symbol string? of a shared array

local Pointer = { __name = "device array" }
---@type table<any, gpux.Pointee>
local pointees = setmetatable({}, { __mode = "k" })
local next_in_ipairs = ipairs {}

---@param writer gpux.Writer
---@param element gpux.Type
---@param base gpux.Value
---@param symbol? string of the shared array that it points into
---@param space? "global"|"shared"|"shared::cluster"|"local"
---@return gpux.Pointer
function memory.pointer(writer, element, base, symbol, space)
  local pointer = setmetatable({}, Pointer)
  space = space or symbol and "shared" or "global"
  pointees[pointer] = { writer = writer, element = element, space = space, base = base, symbol = symbol }
  return pointer
end

---@param value any
---@return gpux.Value? address nil unless it is an array
function memory.base_of(value)
  return value ~= nil and pointees[value] and pointees[value].base or nil
end

---@param array any
---@return gpux.Pointee
local function pointee_of(array)
  return array ~= nil and pointees[array] or check.wrong("array", array, "an array parameter or a k:shared")
end

---@param p gpux.Pointee
---@param index any
---@return gpux.Value address
---@return integer offset in bytes
local function locate(p, index)
  local writer, size = p.writer, p.element.size
  local is_shared = p.space:find "^shared"
  local address_type = is_shared and types.u32 or types.u64
  if type(index) == "number" then
    local offset = check.whole("an index", index, -(1 << 40), 1 << 40) * size
    if math.abs(offset) < 1 << 31 then
      return p.base, offset
    end
    return p.base + offset, 0
  end
  local h = operand.held(index)
  if not h or h.type.kind ~= "integer" then
    return check.wrong("an index", index, 'an integer; convert a float with v:to("i32")'), 0
  end
  local base, offset = operand.split(writer, index)
  local opcode = "mad.lo." .. address_type.ptx
  if not is_shared and h.type.size == 4 then
    opcode = "mad.wide." .. h.type.ptx
  elseif is_shared and h.type.size == 8 then
    base = base:to "i32"
  end
  local operands = { base, size, operand.as(p.base, address_type) }
  return operand.instruction(writer, address_type, opcode, assert(operand.held(base)).type, operands), offset * size
end

---Call it last, just before the access is written.
---@param p gpux.Pointee
---@param index any
---@return string
local function address(p, index)
  local base, offset = locate(p, index)
  local register = operand.text(p.writer, base, assert(operand.held(base)).type)
  -- With several shared arrays, the engine must be told which one an index may not leave.
  p.writer:emit_later(function()
    return p.symbol and p.writer.counts["$shared"] > 1 and ('.pragma "gpux within %s"'):format(p.symbol) or nil
  end)
  return offset == 0 and "[" .. register .. "]" or ("[%s+%d]"):format(register, offset)
end

memory.pointee_of, memory.address = pointee_of, address

---A narrow element takes a 32-bit integer of either sign, and keeps its low bits.
---@param p gpux.Pointee
---@param value any
---@return string
local function stored_text(p, value)
  local h, element = operand.held(value), p.element
  if type(value) == "number" and element.kind == "half" then
    value = operand.instruction(p.writer, types.f32, "mov.f32", types.f32, { value }):to(element.name)
  end
  local is_narrowed = h and element.held ~= element and h.type.kind == "integer" and h.type.size == 4
  return operand.text(p.writer, value, h and is_narrowed and h.type or element)
end

---@param array any
---@param index any
---@param count integer
---@param order string
---@return gpux.Value ...
local function load(array, index, count, order)
  local p, registers, values = pointee_of(array), {}, {}
  local from = address(p, index)
  for i = 1, count do
    registers[i] = p.writer:register(p.element)
    values[i] = operand.new(p.writer, p.element, registers[i])
  end
  local list = count == 1 and registers[1] or "{" .. table.concat(registers, ", ") .. "}"
  p.writer:emit(
    "ld%s.%s%s.%s %s, %s",
    p.space == "local" and "" or order,
    p.space,
    count > 1 and ".v" .. count or "",
    types.stored(p.element),
    list,
    from
  )
  return table.unpack(values)
end

---@param array any
---@param index any
---@param values table
---@param order string
local function store(array, index, values, order)
  local p, texts = pointee_of(array), {}
  for i = 1, values.n do
    texts[i] = stored_text(p, values[i])
  end
  local list = values.n == 1 and texts[1] or "{" .. table.concat(texts, ", ") .. "}"
  order = p.space == "local" and "" or order
  local vector = values.n > 1 and ".v" .. values.n or ""
  p.writer:emit("st%s.%s%s.%s %s, %s", order, p.space, vector, types.stored(p.element), address(p, index), list)
end

local function refuse_walking()
  check.fail "a device array has no length for ipairs, pairs or #; write k:range(0, n, function(i) ... end)"
end

function Pointer:__index(index)
  if debug.getinfo(2, "f").func == next_in_ipairs then
    refuse_walking()
  elseif type(index) == "string" then
    check.fail("a kernel's array has no '%s'; read it with x[i] and write it with x[i] = v", index)
  end
  return (load(self, index, 1, ""))
end

function Pointer:__newindex(index, value)
  store(self, index, table.pack(value), "")
end

---The array from that element on.
function Pointer.__add(array, index)
  if not pointees[array] then
    array, index = index, array
  end
  local p = pointee_of(array)
  local base, offset = locate(p, index)
  return memory.pointer(p.writer, p.element, offset == 0 and base or base + offset, p.symbol, p.space)
end

function Pointer.__sub(array, index)
  local h = operand.held(index)
  if not pointees[array] or not (h or type(index) == "number") then
    check.fail "an array minus an index is another array; to use an element, index it, as in x[i]"
  end
  return array + -(h and h.type == types.u32 and index:to "i64" or index)
end

Pointer.__len, Pointer.__pairs = refuse_walking, refuse_walking

function Pointer:__tostring()
  return ("an array of %s where a value belongs; index it, as in x[i]"):format(pointees[self].element.name)
end

---@class gpux.Builder
local K = builder.methods

---An array in the block's shared memory. Without a length it is the launch's `shared` bytes.
---@param element string
---@param length? integer
---@return gpux.Pointer
function K:shared(element, length)
  local writer, t = builder.writer(self), types.named(element)
  local name = writer:name "$shared"
  if length == nil then
    table.insert(writer.module_lines, (".extern .shared .align 16 .b8 %s[];"):format(name))
  else
    local bytes = check.whole("the length of a k:shared", length, 1, 1 << 27) * t.size
    table.insert(writer.declarations, ("  .shared .align 16 .b8 %s[%d];"):format(name, bytes))
  end
  return memory.pointer(writer, t, operand.instruction(writer, types.u32, "mov.u32", t, { operand.raw(name) }), name)
end

---An array of the thread's own, in local memory. Unlike a Lua table of k:var, it takes a device index.
---@param element string
---@param length integer
---@return gpux.Pointer
function K:private(element, length)
  local writer, t = builder.writer(self), types.named(element)
  local name, bytes = writer:name "$local", check.whole("the length of a k:private", length, 1, 1 << 19) * t.size
  table.insert(writer.declarations, ("  .local .align 16 .b8 %s[%d];"):format(name, bytes))
  return memory.pointer(
    writer,
    t,
    operand.instruction(writer, types.u64, "mov.u64", t, { operand.raw(name) }),
    nil,
    "local"
  )
end

---Caps the thread's registers, as .maxnreg does. What does not fit is spilled.
---@param count integer
function K:max_registers(count)
  builder.writer(self).max_registers = check.whole("k:max_registers", count, 1, 65536)
end

---The global array at an address that the kernel computed or loaded.
---@param element string
---@param at gpux.Value
---@return gpux.Pointer
function K:pointer(element, at)
  local writer = builder.writer(self)
  if operand.use(writer, at).type.size ~= 8 or at.type == "f64" then
    check.wrong("k:pointer", at, "an address of type u64")
  end
  return memory.pointer(writer, types.named(element), at:to "u64")
end

---@param array any
---@param count any
local function check_vector(array, count)
  if (count ~= 2 and count ~= 4) or count * pointee_of(array).element.size > 16 then
    check.wrong("a vector's length", count, "2 or 4, and at most 16 bytes in all")
  end
end

---Loads `count` elements in one instruction. The first must be aligned to their total size.
---@param array gpux.Pointer
---@param index gpux.Operand
---@param count integer
---@return gpux.Value ...
function K.load_vector(_, array, index, count)
  check_vector(array, count)
  return load(array, index, math.floor(count), "")
end

---@param array gpux.Pointer
---@param index gpux.Operand
---@param ... gpux.Operand two or four values
function K.store_vector(_, array, index, ...)
  check_vector(array, select("#", ...))
  store(array, index, table.pack(...), "")
end

---A load that sees other blocks' writes: it goes to L2 every time.
---@param array gpux.Pointer
---@param index gpux.Operand
---@return gpux.Value
function K.load_volatile(_, array, index)
  return (load(array, index, 1, ".volatile"))
end

---@param array gpux.Pointer
---@param index gpux.Operand
---@param value gpux.Operand
function K.store_volatile(_, array, index, value)
  store(array, index, table.pack(value), ".volatile")
end

return memory
