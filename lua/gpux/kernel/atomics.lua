-- Atomic operations on device arrays, and the fence that orders other writes before them.
local builder = require "gpux.kernel.builder"
local check = require "gpux.base.check"
local memory = require "gpux.kernel.memory"
local operand = require "gpux.kernel.operand"
local types = require "gpux.kernel.types"

---@class gpux.Builder
local K = builder.methods

---Waits until the thread's earlier writes are visible to the whole device.
function K:fence()
  builder.writer(self):emit "membar.gl"
end

---@param name string
---@param operation string
---@return fun(k: gpux.Builder, array: gpux.Pointer, index: gpux.Operand, ...: gpux.Operand): gpux.Value
local function atomic(name, operation)
  return function(k, array, index, first, second)
    local writer, p = builder.writer(k), memory.pointee_of(array)
    local t, suffix = p.element, types.bits(p.element)
    local takes_floats = operation == "add" or operation == "exch" or operation == "cas"
    if p.space == "local" then
      check.fail("k:%s does not work on a k:private, which no other thread sees", name)
    elseif t.size < 4 or (t.kind == "float" and not takes_floats) then
      check.fail("k:%s does not work on an array of %s", name, t.name)
    elseif operation == "add" or operation == "min" or operation == "max" then
      suffix = operation == "add" and t == types.i64 and "u64" or t.ptx
    end
    local values = operand.text(writer, first, t)
      .. (operation == "cas" and ", " .. operand.text(writer, second, t) or "")
    local operands = { operand.raw(memory.address(p, index)), operand.raw(values) }
    return operand.instruction(writer, t, ("atom.%s.%s.%s"):format(p.space, operation, suffix), t, operands, true)
  end
end

-- Each gives the value that was there before.
K.atomic_add, K.atomic_exchange = atomic("atomic_add", "add"), atomic("atomic_exchange", "exch")
K.atomic_min, K.atomic_max = atomic("atomic_min", "min"), atomic("atomic_max", "max")
K.atomic_and, K.atomic_or = atomic("atomic_and", "and"), atomic("atomic_or", "or")
K.atomic_xor, K.atomic_cas = atomic("atomic_xor", "xor"), atomic("atomic_cas", "cas")
