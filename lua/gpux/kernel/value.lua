-- The operators and methods of device values, and the errors for what Lua cannot overload.
local calls = require "gpux.base.calls"
local check = require "gpux.base.check"
local memory = require "gpux.kernel.memory"
local operand = require "gpux.kernel.operand"
local tables = require "gpux.base.tables"
local types = require "gpux.kernel.types"

---A value that each thread computes on the device.
---@class gpux.Value
---@operator add(gpux.Operand): gpux.Value
---@operator sub(gpux.Operand): gpux.Value
---@operator mul(gpux.Operand): gpux.Value
---@operator div(gpux.Operand): gpux.Value
---@operator idiv(gpux.Operand): gpux.Value
---@operator mod(gpux.Operand): gpux.Value
---@operator pow(integer): gpux.Value
---@operator unm: gpux.Value
---@operator band(gpux.Operand): gpux.Value
---@operator bor(gpux.Operand): gpux.Value
---@operator bxor(gpux.Operand): gpux.Value
---@operator bnot: gpux.Value
---@operator shl(gpux.Operand): gpux.Value
---@operator shr(gpux.Operand): gpux.Value
---@field type string
---@field lt fun(self, other: gpux.Operand): gpux.Value
---@field le fun(self, other: gpux.Operand): gpux.Value
---@field gt fun(self, other: gpux.Operand): gpux.Value
---@field ge fun(self, other: gpux.Operand): gpux.Value
---@field eq fun(self, other: gpux.Operand): gpux.Value
---@field ne fun(self, other: gpux.Operand): gpux.Value
local methods = {}

---@alias gpux.Operand gpux.Value|number

local Value = operand.Value
local LARGEST_OFFSET = 1 << 23

---@param symbol string
---@param ... any
---@return gpux.Type
---@return gpux.Writer
local function number_type(symbol, ...)
  local t, writer = operand.common_type(table.pack(...))
  assert(t and writer)
  if t.kind == "condition" then
    check.fail(
      "'%s' does not work on a condition; join conditions with &, | and ~, or use k:select(cond, a, b)",
      symbol
    )
  elseif t.kind == "half" and (symbol == "/" or (t.half and symbol:find "%a")) then
    check.fail(
      "'%s' does not work on %s; %s",
      symbol,
      t.name,
      t.half and "part it with k:unpair" or 'convert it with v:to("f32")'
    )
  end
  return t, writer
end

---Whether a constant added to this can wait: signed indices are taken not to overflow, as in C.
---@param value any
---@return boolean
local function takes_offset(value)
  local h = operand.held(value)
  return h ~= nil and h.type.signed == true and not h.is_variable
end

---@param value gpux.Value one that takes an offset
---@param offset integer
---@return gpux.Value
local function shifted(value, offset)
  local h = assert(operand.held(value))
  local base, own = operand.split(h.writer, value)
  local total = own + offset
  if total <= -LARGEST_OFFSET or total >= LARGEST_OFFSET then
    local wrapped = h.type.size == 4 and total & 0xFFFFFFFF or total
    return operand.instruction(h.writer, h.type, "add." .. h.type.ptx, h.type, { base, wrapped })
  end
  return operand.new(h.writer, h.type, h.register, h.home, total)
end

function Value.__add(a, b)
  if memory.base_of(b) then
    return b + a
  end
  local t, writer = number_type("+", a, b)
  if type(a) == "number" and t.kind == "integer" then
    a, b = b, a
  end
  if takes_offset(a) and type(b) == "number" then
    return shifted(a, types.whole(t, b))
  elseif t.signed and operand.held(a) and operand.held(b) then
    local base_a, offset_a = operand.split(writer, a)
    local base_b, offset_b = operand.split(writer, b)
    return shifted(operand.instruction(writer, t, "add." .. t.ptx, t, { base_a, base_b }), offset_a + offset_b)
  end
  return operand.instruction(writer, t, "add." .. t.ptx, t, table.pack(a, b))
end

function Value.__sub(a, b)
  local t, writer = number_type("-", a, b)
  if takes_offset(a) and type(b) == "number" then
    return shifted(a, -types.whole(t, b))
  end
  return operand.instruction(writer, t, "sub." .. t.ptx, t, table.pack(a, b))
end

function Value.__mul(a, b)
  local t, writer = number_type("*", a, b)
  if t.kind ~= "integer" then
    return operand.instruction(writer, t, "mul." .. t.ptx, t, table.pack(a, b))
  elseif type(a) == "number" then
    a, b = b, a
  end
  if takes_offset(a) and type(b) == "number" then
    local base, offset = operand.split(writer, a)
    return shifted(operand.instruction(writer, t, "mul.lo." .. t.ptx, t, { base, b }), offset * types.whole(t, b))
  end
  return operand.instruction(writer, t, "mul.lo." .. t.ptx, t, table.pack(a, b))
end

function Value.__div(a, b)
  local t, writer = number_type("/", a, b)
  if t.kind == "integer" then
    check.fail '\'/\' on integers; write a // b to truncate, or a:to("f32") / b:to("f32")'
  end
  return operand.instruction(writer, t, "div.rn." .. t.ptx, t, table.pack(a, b))
end

---@param symbol string
---@param opcode string
---@return fun(a: any, b: any): gpux.Value
local function integer_division(symbol, opcode)
  return function(a, b)
    local t, writer = number_type(symbol, a, b)
    if t.kind ~= "integer" then
      check.fail("'%s' needs integers; for %s use a / b and k:trunc", symbol, t.name)
    elseif b == 0 then
      check.fail("'%s' by zero", symbol)
    end
    types.check_exact(t, a, b)
    return operand.instruction(writer, t, opcode .. "." .. t.ptx, t, table.pack(a, b))
  end
end

Value.__idiv, Value.__mod = integer_division("//", "div"), integer_division("%", "rem")

function Value.__unm(a)
  local t, writer = number_type("-", a)
  return operand.instruction(writer, t, "neg." .. t.ptx:gsub("u", "s"), t, { a })
end

function Value.__pow(a, b)
  local power = type(b) == "number" and math.tointeger(b)
  if not power or power < 1 or power > 64 then
    check.fail "'^' is a power, by a whole Lua number from 1 to 64; use k:exp and k:log for others, and ~ for xor"
  end
  local product = a
  for _ = 2, power do
    product = product * a
  end
  return product
end

---@param symbol string
---@param opcode string
---@return fun(a: any, b: any): gpux.Value
local function bitwise(symbol, opcode)
  return function(a, b)
    local operands = opcode == "not" and table.pack(a) or table.pack(a, b)
    local t, writer = operand.common_type(operands)
    assert(t and writer)
    if t.kind ~= "integer" and t.kind ~= "condition" then
      check.fail("'%s' needs integers or conditions, and got %s", symbol, t.name)
    end
    local value = operand.instruction(writer, t, opcode .. "." .. types.bits(t), t, operands)
    return t.kind == "condition" and operand.expect_use(value) or value
  end
end

Value.__band, Value.__bor = bitwise("&", "and"), bitwise("|", "or")
Value.__bxor, Value.__bnot = bitwise("~", "xor"), bitwise("~", "not")

---@param symbol string
---@return fun(a: any, b: any): gpux.Value
local function shift(symbol)
  return function(a, b)
    local t, writer = number_type(symbol, operand.held(a) and a or b)
    local distance_type = operand.held(b) and assert(operand.held(b)).type or types.u32
    if t.kind ~= "integer" or distance_type.kind ~= "integer" then
      check.fail("'%s' needs integers", symbol)
    elseif type(b) == "number" then
      check.whole("the distance of a shift", b, 0)
    elseif distance_type.size == 8 then
      b, distance_type = b:to "u32", types.u32
    end
    local opcode = symbol == "<<" and "shl." .. types.bits(t) or "shr." .. t.ptx
    return operand.instruction(writer, t, opcode, t, table.pack(a, operand.as(b, distance_type)))
  end
end

Value.__shl, Value.__shr = shift "<<", shift ">>"

for _, name in ipairs { "lt", "le", "gt", "ge", "eq", "ne" } do
  methods[name] = function(a, b)
    local t, writer = number_type(name, a, b)
    if b == nil then
      check.fail("%s needs something to compare with, and a colon, as in a:%s(b)", name, name)
    end
    if name ~= "eq" and name ~= "ne" then
      types.check_exact(t, a, b)
    end
    -- As in C, a NaN differs from everything.
    local opcode = ("setp.%s.%s"):format(name == "ne" and t.kind ~= "integer" and "neu" or name, t.ptx)
    return operand.expect_use(operand.instruction(writer, types.condition, opcode, t, { a, b }))
  end
end

---Converts as C does: a float becomes an integer by truncation.
---@param name string
---@return gpux.Value
function methods:to(name)
  local h, to = assert(operand.held(self)), types.named(name)
  local from = h.type
  if from == to then
    return operand.snapshot(h.writer, self)
  elseif from.kind == "condition" then
    check.fail "a condition is not a number; turn it into one with k:select(cond, a, b)"
  elseif from.half then
    check.fail("a value of type %s is two numbers; part it with k:unpair", from.name)
  elseif (from.kind == "half" or to.kind == "half") and from ~= types.f32 and to ~= types.f32 then
    return self:to("f32"):to(name)
  end
  local rounding = ""
  if to.kind == "integer" then
    rounding = from.kind == "float" and ".rzi" or ""
  elseif from.kind == "integer" or to.size < from.size then
    rounding = ".rn"
  end
  h.writer:needs((from.name == "bf16" or to.name == "bf16") and 90 or 0)
  return operand.instruction(h.writer, to, ("cvt%s.%s.%s"):format(rounding, to.ptx, from.ptx), from, { self })
end

---Assigns to a k:var.
---@param value gpux.Operand
function methods:set(value)
  local h = assert(operand.held(self))
  if not operand.use(h.writer, self).is_variable then
    check.fail "only a variable can be set; declare one with k:var(type, initial)"
  end
  h.writer:emit("mov.%s %s, %s", types.stored(h.type), h.register, operand.text(h.writer, value, h.type))
end

calls.guard(methods, "v:", Value)

function Value:__index(name)
  if name == "type" then
    return assert(operand.held(self)).type.name
  elseif type(name) ~= "string" then
    check.fail('%s is not an array; an array parameter\'s type ends in *, as in "x:f32*"', tostring(self))
  end
  return methods[name] or check.unknown("method of a device value", name, tables.sorted_keys(methods))
end

function Value:__newindex()
  check.fail("%s is not an array; assign to a k:var with v:set(...)", tostring(self))
end

Value.__name = "device value"

function Value:__tostring()
  return "a device value of type " .. self.type
end

function Value.__lt()
  check.fail "Lua cannot overload '<' or '>' for device values; write a:lt(b) or a:gt(b)"
end

function Value.__le()
  check.fail "Lua cannot overload '<=' or '>=' for device values; write a:le(b) or a:ge(b)"
end

function Value.__eq()
  check.fail "Lua cannot overload '==' or '~=' for device values; write a:eq(b) or a:ne(b)"
end
