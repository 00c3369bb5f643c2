-- gpux.kernel: runs a Lua function that writes PTX. See docs/kernels.md.
local Sass = require "gpux.cuda.sass"
local Writer = require "gpux.kernel.writer"
local builder = require "gpux.kernel.builder"
local calls = require "gpux.base.calls"
local check = require "gpux.base.check"
local core = require "gpux.core"
local kernels = require "gpux.cuda.kernel"
local memory = require "gpux.kernel.memory"
local operand = require "gpux.kernel.operand"
local tables = require "gpux.base.tables"
local types = require "gpux.kernel.types"

require "gpux.kernel.value"
require "gpux.kernel.control"
require "gpux.kernel.functions"
require "gpux.kernel.atomics"
require "gpux.kernel.together"
require "gpux.kernel.across"
require "gpux.kernel.copies"
require "gpux.kernel.tiles"
require "gpux.kernel.tile_memory"
calls.guard(builder.methods, "k:", builder.class)

---@param signature any
---@return gpux.Declared[]
local function parse_parameters(signature)
  if not tables.is_list(signature) then
    check.wrong("a kernel's parameters", signature, 'a list such as { "n:i32", "x:f32*" }')
  end
  local seen = {}
  return tables.map(signature, function(text)
    local name, type_name, star = tostring(text):match "^%s*([%a_][%w_]*)%s*:%s*(%w+)%s*(%*?)%s*$"
    if not name then
      check.wrong("a kernel's parameter", text, '"name:type" or "name:type*", as in "x:f32*"')
    elseif seen[name] then
      check.fail("two parameters are named '%s'", name)
    elseif types.named(type_name).kind == "half" and star == "" then
      check.fail("parameter '%s': pass a single %s as an f32", name, type_name)
    end
    seen[name] = true
    return { name = name, type = type_name, is_array = star == "*" }
  end)
end

---@param writer gpux.Writer
---@param symbol string
---@param declared gpux.Declared
---@return gpux.Value|gpux.Pointer
---@return string declaration
local function load_parameter(writer, symbol, declared)
  local element = types.named(declared.type)
  local t = declared.is_array and types.u64 or element
  local value = operand.instruction(writer, t, "ld.param." .. t.ptx, t, { operand.raw("[" .. symbol .. "]") })
  local declaration = (".param .%s %s"):format(t.ptx, symbol)
  if not declared.is_array then
    return value, declaration
  end
  return memory.pointer(writer, element, operand.instruction(writer, t, "cvta.to.global.u64", t, { value })),
    declaration
end

---@param writer gpux.Writer
local function check_for_mistakes(writer)
  if writer.carried then
    local message = "%s:%d: a Lua variable cannot carry this value to the loop's next iteration, as the body runs only "
      .. "once, to write the PTX; declare v = k:var(type, initial) before the loop and call v:set(...) inside"
    error(message:format(writer.carried.file, writer.carried.line), 0)
  end
  for _, condition in ipairs(writer.conditions) do
    if not condition.is_used then
      local message = "%s:%d: this comparison is never used. Lua's `if`, `while`, `and`, `or` and `not` cannot see "
        .. "device values: write k:when(p, body), k:loop(cond_fn, body), p & q, p | q, ~p or k:select(p, a, b)"
      error(message:format(condition.place.file, condition.place.line), 0)
    end
  end
end

-- What Lua's own errors about device values most likely mean.
local HINTS = {
  {
    "'for'.*device value",
    "a Lua `for` unrolls, so it needs Lua numbers; write k:range(from, to, function(i) ... end)",
  },
  { "number expected, got device value", "Lua's functions cannot see device values; use k:sqrt, k:min and their kin" },
  { "attempt to .* device array", "index it first, as in x[i]" },
  { "concatenate a device value", "it has no value until the kernel runs; store it in an array to look at it" },
}

---@param problem any
---@return any
local function with_hint(problem)
  for _, hint in ipairs(type(problem) == "string" and HINTS or {}) do
    if problem:find(hint[1]) then
      return problem .. "; " .. hint[2]
    end
  end
  return problem
end

---@param name string
---@param declared gpux.Declared[]
---@param body function
---@param warp_size integer
---@return gpux.Variant
---@return boolean reads_warp_size
local function write(name, declared, body, warp_size)
  local writer, values, declarations = Writer.new(warp_size), {}, {}
  for i, parameter in ipairs(declared) do
    values[i], declarations[i] = load_parameter(writer, name .. "_" .. parameter.name, parameter)
  end
  local ran, problem = xpcall(body, with_hint, builder.new(writer), table.unpack(values))
  if not ran then
    error(problem, 0)
  end
  check_for_mistakes(writer)
  local text, bare = writer:finish(name, declarations, body)
  local variant = kernels.lower(core.module(text, name .. ".ptx"), name, text)
  variant.bare = bare
  return variant, writer.reads_warp_size
end

---@param name string
---@param signature string[] such as `{ "n:i32", "x:f32*" }`
---@param body fun(k: gpux.Builder, ...: any)
---@return gpux.Kernel
return function(name, signature, body)
  if type(name) ~= "string" or not name:find "^[%a_][%w_]*$" or name == "_" then
    check.wrong("a kernel's name", name, "letters, digits and underscores")
  end
  local declared = parse_parameters(signature)
  local shape = debug.getinfo(check.type("a kernel's body", body, "function"), "u")
  local first = debug.getlocal(body, 1)
  if shape.nparams > #declared + 1 then
    check.fail("the body takes %d arguments after k, and the kernel declares %d", shape.nparams - 1, #declared)
  elseif first and first ~= "k" and shape.nparams <= #declared and first == declared[1].name then
    check.fail("kernel '%s': k comes first in its body, as in function(k, %s, ...)", name, first)
  end

  local usual, reads_warp_size = write(name, declared, body, 32)
  -- Written now, while whatever the body captured is as it was; a mistake that only shows at another
  -- width is kept for the launch that needs it.
  local variants, mistakes = { [32] = usual }, {}
  for _, warp_size in ipairs(reads_warp_size and kernels.WARP_SIZES or {}) do
    if not variants[warp_size] then
      local is_written, outcome = pcall(write, name, declared, body, warp_size)
      local kept = is_written and variants or mistakes
      kept[warp_size] = outcome
    end
  end
  local function variant(warp_size)
    if mistakes[warp_size] then
      error(mistakes[warp_size], 0)
    end
    return variants[warp_size] or usual
  end
  local machine_codes = {}
  local function sass(warp_size)
    local own = variant(warp_size)
    if not machine_codes[own] then
      machine_codes[own] = Sass.of_ptx(name .. ".ptx", own.text, own.module)
      machine_codes[own].prefers_ptx = true
    end
    return machine_codes[own]
  end
  return kernels.new { name = name, symbol = name, variant = variant, sass = sass, declared = declared }
end
