-- What stands behind a device value, and how instructions are made from values and Lua numbers.
local check = require "gpux.base.check"
local types = require "gpux.kernel.types"

local operand = {}

---@class gpux.Held
---@field writer gpux.Writer
---@field type gpux.Type
---@field register string
---@field offset integer still to be added, so that an index's constant part can go into its address
---@field scope gpux.Scope where the program made it
---@field home gpux.Scope where its register is written: there, or further out
---@field place gpux.Place
---@field is_variable boolean?
---@field is_used boolean?

---The metatable of device values. value.lua gives it its operators.
operand.Value = {}

-- Users hold empty tables, so that no field of theirs can clash with the language's.
---@type table<any, gpux.Held>
local held = setmetatable({}, { __mode = "k" })

---@param value any
---@return gpux.Held?
function operand.held(value)
  return value ~= nil and held[value] or nil
end

---@param writer gpux.Writer
---@param t gpux.Type
---@param register string
---@param home? gpux.Scope
---@param offset? integer
---@return gpux.Value
function operand.new(writer, t, register, home, offset)
  local value = setmetatable({}, operand.Value)
  held[value] = {
    writer = writer,
    type = t.held,
    register = register,
    offset = offset or 0,
    scope = writer.scope,
    home = home or writer.scope,
    place = writer.place(),
  }
  return value
end

---The result of a comparison or of logic on conditions, which it is a mistake not to use.
---@param value gpux.Value
---@return gpux.Value
function operand.expect_use(value)
  table.insert(held[value].writer.conditions, held[value])
  return value
end

---@param writer gpux.Writer
---@param value any
---@return gpux.Held
function operand.use(writer, value)
  local h = operand.held(value)
  if not h then
    local hint = type(value) == "table" and getmetatable(value) and "" or ", expected a device value or a number"
    return check.fail("got %s%s", check.describe(value), hint)
  elseif h.writer ~= writer then
    check.fail("this value was made at %s:%d, for another kernel", h.place.file, h.place.line)
  elseif not h.scope.is_open then
    check.fail(
      "this value was made inside %s at line %d, and is used outside that body; "
        .. "to carry one out, declare v = k:var(type, initial) before it and call v:set(...) inside",
      h.scope.what,
      h.place.line
    )
  end
  h.is_used = true
  return h
end

---The type that the device values among the operands share, and their kernel's writer.
---@param operands table
---@return gpux.Type?
---@return gpux.Writer?
function operand.common_type(operands)
  local first
  for i = 1, operands.n or #operands do
    local h = operand.held(operands[i])
    first = first or h
    if h and h.type ~= first.type then
      operand.refuse_mix(first.type, h.type)
    end
  end
  return first and first.type, first and first.writer
end

---@param a gpux.Type
---@param b gpux.Type
function operand.refuse_mix(a, b)
  if a.kind == "condition" or b.kind == "condition" then
    check.fail "mixed types: a condition is not a number; turn it into one with k:select(cond, a, b)"
  end
  check.fail('mixed types %s and %s; convert one, as in v:to("%s")', a.name, b.name, a.name)
end

---What an instruction's operands have in common, gathered while they are spelled.
---@class gpux.Sources
---@field needs table<gpux.Scope, boolean>
---@field may_change boolean?

---The operand as PTX, which must be of type `t`.
---@param writer gpux.Writer
---@param value any
---@param t gpux.Type
---@param sources? gpux.Sources
---@return string
function operand.text(writer, value, t, sources)
  if t.kind == "condition" and not operand.held(value) then
    local got = type(value) == "boolean" and "the Lua boolean " .. tostring(value) or check.describe(value)
    check.fail(
      "got %s as a condition; write a:eq(b) for a == b, a:ne(b) for a ~= b and ~p for not p, "
        .. "or use a Lua `if` for what is known before the launch",
      got
    )
  elseif type(value) == "number" and t.kind == "half" then -- PTX has no literals of these
    return (writer:compute_once(t, "mov." .. types.bits(t), types.literal(t, value), {}))
  elseif type(value) == "number" then
    return types.literal(t.held, value)
  end
  local h = operand.use(writer, value)
  if h.type ~= t.held then
    if t.kind == "condition" then
      check.fail("got a value of type %s as a condition; compare it, as in v:ne(0)", h.type.name)
    end
    operand.refuse_mix(t.held, h.type)
  end
  local register, home = h.register, h.home
  if h.offset ~= 0 then
    register, home = writer:compute_once(t, "add." .. h.type.ptx, register .. ", " .. h.offset, { [home] = true })
  end
  if sources then
    sources.needs[home] = true
    sources.may_change = sources.may_change or h.is_variable
  end
  return register
end

---One instruction with a new result. Operands are of `operand_type`, unless they come from
---operand.as or operand.raw.
---@param writer gpux.Writer
---@param t gpux.Type of the result
---@param opcode string
---@param operand_type gpux.Type
---@param operands table
---@param each_time? boolean the result does not follow from the operands alone
---@return gpux.Value
function operand.instruction(writer, t, opcode, operand_type, operands, each_time)
  local sources, texts = { needs = {} }, {}
  for i = 1, operands.n or #operands do
    local given = operands[i]
    local is_typed = type(given) == "table" and not getmetatable(given) and given.as
    texts[i] = is_typed and (given.text or operand.text(writer, given[1], given.as, sources))
      or operand.text(writer, given, operand_type, sources)
  end
  local list = table.concat(texts, ", ")
  if operand_type.kind == "half" and not opcode:find "^cvt" then
    writer:needs(opcode:find "bf16" and 90 or (opcode:find "^min" or opcode:find "^max") and 80 or 0)
  end
  -- Only integer arithmetic is shared and moved, as a compiler does with addresses. Floating-point
  -- work stays as it is written, so that a microbenchmark measures what it says.
  if t.kind == "integer" and not each_time and not sources.may_change then
    return operand.new(writer, t, writer:compute_once(t, opcode, list, sources.needs))
  end
  local register = writer:register(t)
  writer:emit("%s %s%s", opcode, register, list == "" and "" or ", " .. list)
  return operand.new(writer, t, register)
end

---An operand of a type of its own, for operand.instruction.
---@param value any
---@param t gpux.Type
---@return table
function operand.as(value, t)
  return { value, as = t }
end

---An operand that is already PTX, for operand.instruction.
---@param text string
---@return table
function operand.raw(text)
  return { text = text, as = true }
end

---A value whose pending offset is set apart. A variable has none, and is its own base.
---@param writer gpux.Writer
---@param value gpux.Value
---@return gpux.Value base
---@return integer offset
function operand.split(writer, value)
  local h = operand.use(writer, value)
  return h.offset == 0 and value or operand.new(writer, h.type, h.register, h.home), h.offset
end

---A value that keeps what `value` is now, even if that is a variable.
---@param writer gpux.Writer
---@param value any
---@return any
function operand.snapshot(writer, value)
  local h = operand.held(value)
  if h and h.is_variable then
    return operand.instruction(writer, h.type, "mov." .. types.stored(h.type), h.type, { value })
  end
  return value
end

return operand
