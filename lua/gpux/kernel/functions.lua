-- Mathematical functions. Lua numbers alone count as f32.
local builder = require "gpux.kernel.builder"
local check = require "gpux.base.check"
local operand = require "gpux.kernel.operand"
local types = require "gpux.kernel.types"

---@class gpux.Builder
local K = builder.methods

---@alias gpux.Function fun(k: gpux.Builder, ...: gpux.Operand): gpux.Value

local LN_2 = 0.6931471805599453

---@param name string
---@param count integer of operands
---@param opcodes table<string, string> by type name or kind; "%s" stands for the PTX type
---@param result? gpux.Type
---@return gpux.Function
local function define(name, count, opcodes, result)
  return function(k, ...)
    local writer, operands = builder.writer(k), table.pack(...)
    local t = operand.common_type(operands) or types.f32
    local opcode = opcodes[t.name] or opcodes[t.kind]
    if operands.n ~= count then
      check.fail("k:%s takes %d value%s, got %d", name, count, count == 1 and "" or "s", operands.n)
    elseif not opcode then
      check.fail('k:%s does not work on %s; convert with v:to("%s")', name, t.name, result and "u32" or "f32")
    end
    if name == "min" or name == "max" then
      types.check_exact(t, ...)
    end
    return operand.instruction(writer, result or t, opcode:format(result and types.bits(t) or t.ptx), t, operands)
  end
end

K.fma = define("fma", 3, { float = "fma.rn.%s", half = "fma.rn.%s", integer = "mad.lo.%s" })
K.min = define("min", 2, { float = "min.%s", half = "min.%s", integer = "min.%s" })
K.max = define("max", 2, { float = "max.%s", half = "max.%s", integer = "max.%s" })
K.abs = define("abs", 1, { float = "abs.%s", half = "abs.%s", i32 = "abs.%s", i64 = "abs.%s", integer = "mov.%s" })
K.sqrt = define("sqrt", 1, { float = "sqrt.rn.%s" })
K.rsqrt = define("rsqrt", 1, { float = "rsqrt.approx.%s" })

K.floor = define("floor", 1, { f32 = "cvt.rmi.f32.f32", f64 = "cvt.rmi.f64.f64" })
K.ceil = define("ceil", 1, { f32 = "cvt.rpi.f32.f32", f64 = "cvt.rpi.f64.f64" })
K.trunc = define("trunc", 1, { f32 = "cvt.rzi.f32.f32", f64 = "cvt.rzi.f64.f64" })
K.round = define("round", 1, { f32 = "cvt.rni.f32.f32", f64 = "cvt.rni.f64.f64" })

K.popcount = define("popcount", 1, { integer = "popc.%s" }, types.i32)
K.leading_zeros = define("leading_zeros", 1, { integer = "clz.%s" }, types.i32)

-- These are the hardware's approximations, as CUDA's __expf and its kin are.
K.exp2 = define("exp2", 1, { f32 = "ex2.approx.f32" })
K.log2 = define("log2", 1, { f32 = "lg2.approx.f32" })
K.sin = define("sin", 1, { f32 = "sin.approx.f32" })
K.cos = define("cos", 1, { f32 = "cos.approx.f32" })
K.tanh = define("tanh", 1, { f32 = "tanh.approx.f32" })

local exp2_for_exp = define("exp", 1, { f32 = "ex2.approx.f32" })
local log2_for_log = define("log", 1, { f32 = "lg2.approx.f32" })

---@param x gpux.Operand
---@return gpux.Value
function K:exp(x)
  local is_f32 = type(x) == "number" or (operand.held(x) or {}).type == types.f32
  return exp2_for_exp(self, is_f32 and x * (1 / LN_2) or x)
end

---@param x gpux.Operand
---@return gpux.Value
function K:log(x)
  return log2_for_log(self, x) * LN_2
end

---The arch's own instruction, on one to three values of one type, which its result has too.
---@param ... gpux.Operand
---@return gpux.Value
function K:custom(...)
  local writer, operands = builder.writer(self), table.pack(...)
  local t = operand.common_type(operands) or types.f32
  if operands.n < 1 or operands.n > 3 then
    check.fail("k:custom takes one to three values, got %d", operands.n)
  elseif t.kind ~= "float" and t.kind ~= "integer" then
    check.fail("k:custom does not work on %s; it takes 32-bit or 64-bit numbers", t.name)
  end
  return operand.instruction(writer, t, "custom." .. t.ptx, t, operands)
end

---Two f16 or bf16 values in one register, an f16x2 or bf16x2, on which arithmetic works at once.
---@param low gpux.Operand
---@param high gpux.Operand
---@return gpux.Value
function K:pair(low, high)
  local writer, t = builder.writer(self), operand.common_type(table.pack(low, high))
  if not (t and t.pair) then
    return check.wrong("k:pair", t and t.name or low, "two values of type f16 or bf16")
  end
  local both = ("{%s, %s}"):format(operand.text(writer, low, t), operand.text(writer, high, t))
  return operand.instruction(writer, t.pair, "mov.b32", t, { operand.raw(both) })
end

---@param pair gpux.Value
---@return gpux.Value low
---@return gpux.Value high
function K:unpair(pair)
  local writer = builder.writer(self)
  local t = operand.use(writer, pair).type
  local half = t.half or check.wrong("k:unpair", pair, "a value from k:pair")
  local low, high = writer:register(half), writer:register(half)
  writer:emit("mov.b32 {%s, %s}, %s", low, high, operand.text(writer, pair, t))
  return operand.new(writer, half, low), operand.new(writer, half, high)
end
