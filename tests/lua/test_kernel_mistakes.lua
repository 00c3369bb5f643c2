-- Mistakes in a kernel's body get an error with their line and the form to use.
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"

local T = {}

local function mistake(body, ...)
  local function define()
    gpux.kernel("mistake", { "n:i32", "a:f32", "x:f32*" }, body)
  end
  local message, info = helpers.fails(define, ...), debug.getinfo(body, "S")
  -- The mistake is on the body's last line.
  lu.assertEquals(message:match "([%w_]+%.lua:%d+):", "test_kernel_mistakes.lua:" .. info.lastlinedefined - 1, message)
end

local function nothing() end

function T.test_luas_own_comparisons_are_mistakes()
  mistake(function(k, n)
    k:when(k.thread.x < n, nothing)
  end, "a:lt(b)")
  mistake(function(k, n)
    k:when(5 >= n, nothing)
  end, "a:le(b)")
  mistake(function(k, n)
    k:when(k.thread.x == n, nothing)
  end, "a:eq(b)")
  mistake(function(k, n)
    k:when(n == 0, nothing)
  end, "Lua boolean false", "a:eq(b)")
  mistake(function(k, n)
    k:when(n:gt(0) & true, nothing)
  end, "Lua boolean true")
  mistake(function(k, n)
    k:when(n, nothing)
  end, "type i32 as a condition")
end

function T.test_coordinates_without_an_axis_get_one_message()
  local message = helpers.fails(function()
    gpux.kernel("mistake", { "x:f32*" }, function(k, x)
      x[k.thread] = 1
    end)
  end)
  lu.assertStrMatches(message, "%S+ k.thread has three axes; write k.thread.x")
end

function T.test_a_body_without_k_is_a_mistake()
  local function body(n, x)
    x[0] = 2
    return n
  end
  helpers.fails(function()
    gpux.kernel("mistake", { "n:i32", "x:f32*" }, body)
  end, "k comes first in its body, as in function(k, n, ...)")
end

function T.test_an_unused_comparison_is_a_mistake()
  mistake(function(k, n)
    k:when(n:gt(0) and n:lt(9), nothing)
  end, "never used", "p & q")
  mistake(function(_, n, a, x)
    x[0] = n:gt(0) and a or 0
  end, "never used", "k:select")
end

function T.test_a_value_cannot_leave_its_body()
  mistake(function(k, n, _, x)
    local sum = 0
    k:range(0, n, function(i)
      sum = sum + x[i]
    end)
    x[0] = sum
  end, "inside k:range", "k:var")
  local stolen
  gpux.kernel("first", { "n:i32" }, function(_, n)
    stolen = n
  end)
  mistake(function(_, _, a, x)
    x[stolen] = a
  end, "another kernel")
end

function T.test_a_loop_cannot_carry_a_lua_variable()
  for _, start in ipairs { 0, "pointer" } do
    helpers.fails(function()
      gpux.kernel("prefix", { "n:i32", "x:i32*" }, function(k, n, x)
        local carried = start == 0 and 0 or x
        k:range(0, n, function(i)
          carried = carried + i
          x[i] = 1
        end)
      end)
    end, "test_kernel_mistakes.lua:", "next iteration", "k:var")
  end
end

function T.test_types_do_not_mix()
  mistake(function(k, n)
    k:when(n:lt(1 << 31), nothing)
  end, "2147483648 does not fit i32")
  mistake(function(k, n)
    k:range(n:to "u32", -1, -1, nothing)
  end, "-1 does not fit u32")
  mistake(function(_, n, a, x)
    x[0] = a + n
  end, "mixed types f32 and i32", ':to("f32")')
  mistake(function(_, n, _, x)
    x[0] = n
  end, "mixed types f32 and i32")
  mistake(function(_, n, a, x)
    x[n * 0.5] = a
  end, "0.5 is not a whole number")
  mistake(function(_, n, a, x)
    x[n / 2] = a
  end, "'/' on integers", "//")
  mistake(function(_, _, a, x)
    x[a] = a
  end, "an index")
  mistake(function(_, _, a, x)
    x[0] = a * x
  end, "index it")
end

function T.test_other_mistakes()
  mistake(function(_, _, a)
    print(math.sqrt(a))
  end, "k:sqrt")
  helpers.fails(function()
    gpux.kernel("unrolled", { "n:i32" }, function(_, n)
      for i = 0, n do
        print(i)
      end
    end)
  end, "k:range")
  mistake(function(_, _, _, x)
    print(ipairs(x)(x, 0))
  end, "ipairs", "k:range")
  mistake(function(k, _, _, x)
    k:range(0, #x, nothing)
  end, "no length")
  mistake(function(_, n)
    n:set(1)
  end, "k:var")
  mistake(function(k, n)
    k:loop(n:gt(0), nothing)
  end, "give it a function")
  mistake(function(k)
    k.barrier()
  end, "colon")
  mistake(function(k)
    k:barier()
  end, "did you mean 'barrier'")
  mistake(function(k, _, a, x)
    x[k.thread] = a
  end, "k.thread.x")
  mistake(function(_, _, a, x)
    x[0] = a + nil
  end, "got nil")
  helpers.fails(function()
    gpux.kernel("bad", { "x f32" }, nothing)
  end, '"name:type"')
end

return T
