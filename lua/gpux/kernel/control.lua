-- Variables, branches and loops on the device.
local builder = require "gpux.kernel.builder"
local check = require "gpux.base.check"
local memory = require "gpux.kernel.memory"
local operand = require "gpux.kernel.operand"
local types = require "gpux.kernel.types"

---@class gpux.Builder
local K = builder.methods

---A value that can be assigned with `v:set(...)`, and so carried through loops and branches.
---@param type_name string
---@param initial? gpux.Operand 0 unless given
---@return gpux.Value
function K:var(type_name, initial)
  local writer, t = builder.writer(self), types.pairs[type_name] or types.named(type_name)
  if t.held ~= t then
    check.fail("a variable is i32, u32, i64, u64 or of a floating-point type, not %s", t.name)
  end
  local variable = operand.new(writer, t, writer:register(t))
  operand.held(variable).is_variable = true
  variable:set(initial or 0)
  return variable
end

---@param condition gpux.Value
---@param body fun()
---@param else_body? fun()
function K:when(condition, body, else_body)
  local writer = builder.writer(self)
  local predicate, skip = operand.text(writer, condition, types.condition), writer:name "$L"
  check.type("the body of k:when", body, "function")
  local taken, other = writer:new_scope("k:when", false), writer:new_scope("k:when", false)
  writer:track_lanes(taken, writer.scope, predicate)
  writer:track_lanes(other, writer.scope, "!" .. predicate)
  writer:emit("@!%s bra %s", predicate, skip)
  writer:nest(taken, body)
  if else_body ~= nil then
    local after = writer:name "$L"
    writer:emit("bra %s", after)
    writer:mark(skip)
    writer:nest(other, check.type("the else body of k:when", else_body, "function"))
    skip = after
  end
  writer:mark(skip)
end

---Runs a loop's body, and notes a Lua variable to which it gives a new device value. That looks
---like carrying the value to the next iteration, but the body runs only once.
---@param writer gpux.Writer
---@param body function
---@param ... any
local function run_loop_body(writer, body, ...)
  local before = {}
  for i = 1, debug.getinfo(body, "u").nups do
    before[i] = select(2, debug.getupvalue(body, i))
  end
  body(...)
  for i = 1, debug.getinfo(body, "u").nups do
    local old, new = before[i], select(2, debug.getupvalue(body, i))
    local made = operand.held(memory.base_of(new) or new)
    local had_value = type(old) == "number" or operand.held(memory.base_of(old) or old)
    if made and had_value and not rawequal(old, new) then
      writer.carried = writer.carried or made.place
    end
  end
end

---Counts from `from` up to `to`, which is excluded. A negative Lua number as the step counts down.
---@param from gpux.Operand
---@param to gpux.Operand
---@param step gpux.Operand
---@param body fun(i: gpux.Value)
---@overload fun(self, from: gpux.Operand, to: gpux.Operand, body: fun(i: gpux.Value))
function K:range(from, to, step, body)
  local writer = builder.writer(self)
  if body == nil then
    step, body = 1, step --[[@as fun(i: gpux.Value)]]
  end
  check.type("the body of k:range(from, to [, step], body)", body, "function")
  local device_type = operand.common_type(table.pack(from, to, step))
  local t, is_uniform = device_type or types.i32, not device_type
  if t.kind ~= "integer" or step == 0 then
    check.fail "k:range counts in integers, with a step that is not 0"
  end
  types.check_exact(t, from, to, type(step) == "number" and math.abs(step))
  local counter, goes_on, top, after =
    writer:register(t), writer:register(types.condition), writer:name "$L", writer:name "$L"
  local limit = operand.text(writer, operand.snapshot(writer, to), t)
  local stride = operand.text(writer, operand.snapshot(writer, step), t)
  local counts_down = type(step) == "number" and step < 0
  local test = ("setp.%s.%s %s, %s, %s"):format(counts_down and "gt" or "lt", t.ptx, goes_on, counter, limit)

  writer:emit("mov.%s %s, %s", t.ptx, counter, operand.text(writer, from, t))
  local surely_runs = type(from) == "number" and type(to) == "number" and from ~= to and (from > to) == counts_down
  local scope = writer:new_scope("k:range", true)
  local function decide()
    writer:emit("%s", test)
    if not is_uniform then
      writer:track_lanes(scope, scope, goes_on)
    end
  end
  writer:track_lanes(scope, writer.scope)
  writer:nest(scope, function()
    if not surely_runs then
      decide()
      writer:emit("@!%s bra %s", goes_on, after)
    end
    writer:mark(top)
    run_loop_body(writer, body, operand.new(writer, t, counter))
    writer:emit("add.%s %s, %s, %s", t.ptx, counter, counter, stride)
    decide()
    writer:emit("@%s bra %s", goes_on, top)
  end)
  writer:mark(after)
end

---First in a loop's body, it keeps that loop from being unrolled.
function K:no_unroll()
  builder.writer(self):emit '.pragma "nounroll"'
end

---Keeps the whole kernel from being unrolled, predicated and reordered, as a microbenchmark may need.
function K:as_written()
  builder.writer(self):emit '.pragma "gpux as_written"'
end

---A while loop. The body may use the values that the condition's function made.
---@param condition fun(): gpux.Value
---@param body fun()
function K:loop(condition, body)
  local writer = builder.writer(self)
  if type(condition) ~= "function" then
    check.fail "k:loop tests on every iteration, so give it a function: k:loop(function() return i:lt(n) end, body)"
  end
  check.type("the body of k:loop", body, "function")
  local top, after = writer:name "$L", writer:name "$L"
  local scope = writer:new_scope("k:loop", true)
  writer:track_lanes(scope, writer.scope)
  writer:nest(scope, function()
    writer:mark(top)
    local goes_on = operand.text(writer, condition(), types.condition)
    writer:track_lanes(scope, scope, goes_on)
    writer:emit("@!%s bra %s", goes_on, after)
    run_loop_body(writer, body)
    writer:emit("bra %s", top)
  end)
  writer:mark(after)
end

---Both values are computed; two Lua numbers give an i32, or an f32 if either is a float.
---@param condition gpux.Value
---@param a gpux.Operand
---@param b gpux.Operand
---@return gpux.Value
function K:select(condition, a, b)
  local writer = builder.writer(self)
  local t = operand.common_type(table.pack(a, b))
    or (math.type(a) == "integer" and math.type(b) == "integer" and types.i32 or types.f32)
  if t.kind == "condition" then
    return (condition & a) | (~condition & b)
  end
  types.check_exact(t, a, b)
  return operand.instruction(
    writer,
    t,
    "selp." .. types.stored(t),
    t,
    table.pack(a, b, operand.as(condition, types.condition)),
    true
  )
end

---Ends the thread.
function K:exit()
  builder.writer(self):emit "exit"
end

---The cycle count, as a u64.
---@return gpux.Value
function K:clock()
  return operand.instruction(builder.writer(self), types.u64, "mov.u64", types.u64, { operand.raw "%clock64" }, true)
end
