-- The kernel language's types, and how PTX spells them and their literals.
local check = require "gpux.base.check"

local types = {}

---@class gpux.Type
---@field name string
---@field ptx string
---@field size integer bytes
---@field kind "integer"|"float"|"half"|"condition"
---@field signed boolean?
---@field half gpux.Type? of a pair: the type of its two values
---@field pair gpux.Type? of f16 and bf16
---@field held gpux.Type the type of its values in registers: narrow integers widen, as in C
---@field registers string the prefix of their names

local NAMES = { "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f16", "bf16", "f32", "f64" }

---@type table<string, gpux.Type>
local by_name = {}
for _, name in ipairs(NAMES) do
  local letters, bits = name:match "(%a+)(%d+)"
  local size = math.floor(bits / 8)
  local kind = (letters == "i" or letters == "u") and "integer" or size == 2 and "half" or "float"
  local registers = kind == "half" and "%h" or (kind == "float" and "%f" or "%r") .. (size == 8 and "d" or "")
  local ptx = letters == "i" and "s" .. bits or name
  ---@diagnostic disable-next-line: missing-fields
  by_name[name] = { name = name, ptx = ptx, size = size, kind = kind, signed = letters == "i", registers = registers }
end
for _, t in pairs(by_name) do
  t.held = t.kind == "integer" and t.size < 4 and by_name[t.signed and "i32" or "u32"] or t
end

-- Pairs live only in registers, so they are not among the named types.
---@type table<string, gpux.Type>
types.pairs = {}
for _, half in ipairs { by_name.f16, by_name.bf16 } do
  local name = half.name .. "x2"
  ---@diagnostic disable-next-line: missing-fields
  half.pair = { name = name, ptx = name, size = 4, kind = "half", registers = "%r", half = half }
  half.pair.held, types.pairs[name] = half.pair, half.pair
end

types.i32, types.u32, types.i64, types.u64 = by_name.i32, by_name.u32, by_name.i64, by_name.u64
types.f32 = by_name.f32

---@type gpux.Type
---@diagnostic disable-next-line: missing-fields
types.condition = { name = "condition", ptx = "pred", size = 0, kind = "condition", registers = "%p" }
types.condition.held = types.condition

---Each register prefix with the type that declares it.
types.register_files = {
  { "%p", "pred" },
  { "%h", "b16" },
  { "%r", "b32" },
  { "%rd", "b64" },
  { "%f", "f32" },
  { "%fd", "f64" },
}

---@param name any
---@return gpux.Type
function types.named(name)
  return by_name[name]
    or check.fail("unknown type %s; the types are %s", check.describe(name), table.concat(NAMES, " "))
end

---For moves and bit operations, which take no sign.
---@param t gpux.Type
---@return string
function types.bits(t)
  return t.kind == "condition" and "pred" or "b" .. 8 * t.size
end

---For loads, stores and moves.
---@param t gpux.Type
---@return string
function types.stored(t)
  return t.kind == "half" and types.bits(t) or t.ptx
end

---@param t gpux.Type
---@param number number
---@return integer
function types.whole(t, number)
  local whole = math.tointeger(number)
  if not whole then
    return check.fail(
      '%s is not a whole number, and the other operand is %s; convert that with v:to("f32")',
      number,
      t.name
    )
  end
  -- Constants such as 0x9E3779B9 and -1 are welcome at either sign: they stand for their bits.
  if t.size < 8 and (whole < -(1 << 31) or whole >= 1 << 32) then
    check.fail('%d does not fit %s; convert the other operand with v:to("i64")', whole, t.name)
  end
  return whole
end

---For operations in which a literal's size matters, and not only its bits.
---@param t gpux.Type
---@param ... any operands
function types.check_exact(t, ...)
  local least, most = t.signed and -(1 << 31) or 0, t.signed and (1 << 31) - 1 or (1 << 32) - 1
  for _, value in ipairs(t.kind == "integer" and t.size == 4 and { ... } or {}) do
    if type(value) == "number" and (value < least or value > most) then
      check.fail('%s does not fit %s; convert the other operand with v:to("i64")', value, t.name)
    end
  end
end

---The bits of the nearest f16 or bf16, with ties to even.
---@param t gpux.Type
---@param number number
---@return integer
local function half_bits(t, number)
  local fraction = t.name == "f16" and 10 or 7
  local bias, bits = (1 << 14 - fraction) - 1, string.unpack("<i8", string.pack("<d", number))
  local sign, exponent = bits >> 63 << 15, math.max((bits >> 52 & 0x7FF) - 1023, 1 - bias)
  if exponent > bias then
    return number ~= number and 0x7FFF or sign | 2 * bias + 1 << fraction
  end
  local steps = math.floor(math.abs(number) * 2.0 ^ (fraction - exponent) + 2 ^ 52 - 2 ^ 52)
  return sign | (exponent + bias - 1 << fraction) + steps
end

---@param t gpux.Type
---@param number number
---@return string
function types.literal(t, number)
  if t.kind == "integer" then
    local whole = types.whole(t, number)
    return (whole == math.mininteger and "0x%X" or "%d"):format(whole)
  elseif t.kind == "half" then
    return ("0x%X"):format(t.half and half_bits(t.half, number) * 0x10001 or half_bits(t, number))
  elseif t.kind ~= "float" then
    check.fail("a number cannot stand for a value of type %s", t.name)
  elseif t.size == 4 then
    return ("0f%08X"):format((string.unpack("<I4", string.pack("<f", number))))
  end
  return ("0d%016X"):format((string.unpack("<i8", string.pack("<d", number))))
end

return types
