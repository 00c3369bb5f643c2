local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"

local T = {}
local written = {}

---Runs `body(k, i, out, given)` on `threads` threads at both warp sizes, and compares each output
---with `expected(i, warp_size)`. given[j] is 3 * j.
local function assert_computes(element, body, expected, threads, tolerance)
  threads = threads or 96
  local kernel = gpux.kernel("test", { "out:" .. element .. "*", "given:i32*" }, function(k, out, given)
    local value = body(k, k.thread.x, out, given)
    if value then
      out[k.thread.x] = value
    end
  end)
  written[#written + 1] = kernel
  for _, width in ipairs { 32, 64 } do
    local gpu <close> = gpux.device { sms = 1, ["sm.warp_size"] = width }
    local out, given =
      gpu:array(element, threads), gpu:array("i32", 4 * threads, function(j)
        return 3 * j
      end)
    gpu:launch(kernel, { grid = 1, block = threads, shared = 4 * threads, args = { out, given } })
    for i = 0, threads - 1 do
      lu.assertAlmostEquals(out:get(i), expected(i, width), tolerance or 0, ("thread %d of %d lanes"):format(i, width))
    end
  end
end

-- The same Lua expression runs on device values and on numbers.
local function assert_like_lua(element, expression)
  local f = load("local i = ... return " .. expression)
  assert_computes(element, function(_, i)
    return f(i:to(element))
  end, f)
end

function T.test_arithmetic_is_luas()
  for _, element in ipairs { "i32", "u32", "i64", "u64" } do
    assert_like_lua(element, "(i + 3) * 5 + (200 - i) + 7 * (i + 1) + (i + 2) * (i + 4)")
    assert_like_lua(element, "i // 7 + i % 5 + 1000 // (i + 1) + (i << 3) + (i >> 1) + (1 << i % 8)")
    assert_like_lua(element, "(i & 12) + (i | 33) + (i ~ 21) + (~i & 255)")
  end
  assert_like_lua("i64", "-i * (1 << 40) + (i + (1 << 33)) * 3")
  assert_like_lua("f32", "(i + 0.5) * 2 - i / 4 + -i + i ^ 2")
  assert_like_lua("f64", "1 / (i + 3)")
end

function T.test_integers_truncate_and_wrap_as_in_c()
  assert_computes("i32", function(_, i)
    return (i - 50) // 7 * 100 + (i - 50) % 7 + (i:to "f32" * -0.75):to "i32" * 10000
  end, function(i)
    return math.modf((i - 50) / 7) * 100 + math.fmod(i - 50, 7) - math.floor(i * 0.75) * 10000
  end)
  assert_computes("i32", function(_, i)
    return ((i + 12345) * 1664525 + 1013904223) * 0x9E3779B9
  end, function(i)
    return (string.unpack("<i4", string.pack("<i8", ((i + 12345) * 1664525 + 1013904223) * 0x9E3779B9)))
  end)
end

function T.test_narrow_and_half_elements()
  assert_computes("i8", function(_, i, out)
    out[i] = i * 3
    return out[i] // 2
  end, function(i)
    return (math.modf(((i * 3 + 128) % 256 - 128) / 2))
  end)
  for _, half in ipairs { "f16", "bf16" } do
    assert_computes(half, function(_, i, out)
      out[i] = i:to(half)
      return (out[i]:to "f32" * 0.5):to(half)
    end, function(i)
      return i / 2
    end)
  end
end

function T.test_functions()
  assert_computes("f32", function(k, i)
    local x = i:to "f32" / 32
    return k:sqrt(x) + k:exp(x) + k:log(x + 1) + k:sin(x) - k:cos(x) + k:tanh(x) + k:rsqrt(x + 1) + k:fma(x, x, 2)
  end, function(i)
    local x = i / 32
    local tanh = 1 - 2 / (math.exp(2 * x) + 1)
    return x ^ 0.5 + math.exp(x) + math.log(x + 1) + math.sin(x) - math.cos(x) + tanh + (x + 1) ^ -0.5 + x * x + 2
  end, 96, 2e-5)
  assert_computes("i32", function(k, i)
    local x = i:to "f64" / 4 - 10
    return k:min(i, 40) + k:max(i, 60) + k:abs(i - 50) + (k:floor(x) + 3 * k:ceil(x)):to "i32" + k:popcount(i & 3)
  end, function(i)
    local x = i / 4 - 10
    return math.min(i, 40)
      + math.max(i, 60)
      + math.abs(i - 50)
      + math.floor(x)
      + 3 * math.ceil(x)
      + (i & 1)
      + (i >> 1 & 1)
  end)
end

function T.test_conditions_and_branches()
  assert_computes("i32", function(k, i)
    local v = k:var("i32", 1000)
    k:when(i:gt(10) & ~i:ge(50) | i:eq(70), function()
      v:set(k:select((i % 2):ne(0), i, -1))
    end, function()
      k:when(i:le(3), function()
        k:exit()
      end)
    end)
    return v
  end, function(i)
    return (i > 10 and i < 50 or i == 70) and (i % 2 == 1 and i or -1) or i <= 3 and 0 or 1000
  end)
end

function T.test_loops()
  assert_computes("i32", function(k, i, _, given)
    local sum, limit = k:var "i32", k:var("i32", i % 5)
    k:range(0, limit, function(j)
      limit:set(limit + 1) -- the range has already read its end
      k:range(10, j, -3, function(m)
        sum:set(sum + given[m + 1] + i * 2)
      end)
    end)
    k:range(5, 5, function()
      sum:set(-1)
    end)
    return sum
  end, function(i)
    local sum = 0
    for j = 0, i % 5 - 1 do
      for m = 10, j + 1, -3 do
        sum = sum + 3 * (m + 1) + i * 2
      end
    end
    return sum
  end)
  assert_computes("i32", function(k, i)
    local n, steps = k:var("i32", i + 1), k:var "i32"
    k:loop(function()
      return n:ne(1)
    end, function()
      n:set(k:select((n & 1):eq(0), n >> 1, 3 * n + 1))
      steps:set(steps + 1)
    end)
    return steps
  end, function(i)
    local n, steps = i + 1, 0
    while n ~= 1 do
      n, steps = n % 2 == 0 and n // 2 or 3 * n + 1, steps + 1
    end
    return steps
  end)
end

function T.test_a_load_happens_where_it_stands()
  assert_computes("i32", function(k, i, _, given)
    local before, v = given[i], k:var("i32", 1)
    local doubled = v * 2
    given[i] = 5
    v:set(10)
    return before * 1000 + given[i] * 100 + doubled + v * 2
  end, function(i)
    return 3000 * i + 500 + 2 + 20
  end)
end

function T.test_shared_memory_vectors_and_pointers()
  assert_computes("i32", function(k, i, _, given)
    local fixed, dynamic = k:shared("i32", 4 * 96), k:shared "i32"
    local a, b, c, d = k:load_vector(given, 4 * i, 4)
    k:store_vector(fixed, 4 * i, d, c, b, a)
    dynamic[i] = i
    k:barrier()
    return (fixed + 4 * (95 - i))[1] + dynamic[(i + 1) % 96]
  end, function(i)
    return 3 * (4 * (95 - i) + 2) + (i + 1) % 96
  end)
end

function T.test_atomics()
  assert_computes("i32", function(k, i, out)
    k:atomic_add(out, 0, i)
    k:atomic_max(out, 1, i - 50)
    k:atomic_min(out, 2, i - 50)
    k:atomic_or(out, 3, 1 << i % 8)
    k:when(k:atomic_cas(out, 4, 0, 9):eq(0), function()
      k:atomic_add(out, 5, k:atomic_exchange(out, 6, 4) + 1)
    end)
  end, function(i)
    return ({ [0] = 95 * 48, 45, -50, 255, 9, 1, 4 })[i] or 0
  end)
end

function T.test_a_kernel_sees_32_lanes_unless_it_reads_the_warp_size()
  assert_computes("i32", function(k, i)
    return k.lane * 1000 + k:shuffle_down(i, 16)
  end, function(i)
    return i % 32 * 1000 + (i % 32 < 16 and i + 16 or i)
  end, 128)
  assert_computes("f64", function(k, i)
    return k:shuffle(i:to "f64", k.warp_size - 1) * 1000
      + k:shuffle_up(k.lane, 1):to "f64"
      + k:shuffle_xor(i, 1):to "f64" / 256
  end, function(i, width)
    return (i | width - 1) * 1000 + math.max(i % width - 1, 0) + (i ~ 1) / 256
  end, 128)
end

function T.test_votes_count_the_lanes_that_are_there()
  assert_computes("i32", function(k, i)
    local count = k:var("i32", k.warp_size)
    k:when((i % 4):eq(0), function()
      k:sync_warp()
      count:set(k:popcount(k:ballot(i:lt(48))) + k:select(k:any(i:eq(8)), 100, 0) + k:select(k:all(i:ge(32)), 1000, 0))
    end)
    return count
  end, function(i, width)
    local first = i - i % width
    local below = math.min(math.max(48 - first, 0), width) // 4
    return i % 4 ~= 0 and width or below + (first == 0 and 100 or 0) + (first >= 32 and 1000 or 0)
  end, 128)
end

function T.test_a_register_first_read_in_a_branch_is_right_after_it()
  assert_computes("i32", function(k, i, out)
    k:when(i:lt(5), function()
      out[i] = k.lane + k.block_dim.x
    end)
    return k.lane + k.block_dim.x
  end, function(i)
    return i % 32 + 96
  end)
end

function T.test_collectives_take_the_lanes_that_the_program_brings_there()
  local function sum_over_lanes(k)
    local sum = k:var("i32", 1)
    k:range(0, k.block_dim.y * 5, function(level)
      sum:set(sum + k:shuffle_xor(sum, 1 << level))
    end)
    return sum
  end
  local function all()
    return 32
  end
  assert_computes("i32", function(k, i)
    k:when(i:lt(16), function()
      k:when(i:gt(100), function()
        k:exit()
      end)
    end)
    return sum_over_lanes(k)
  end, all)
  assert_computes("i32", function(k, _, _, given)
    k:loop(function()
      return k:atomic_cas(given, 0, 0, 1):ne(0)
    end, function() end)
    k:atomic_exchange(given, 0, 0)
    return sum_over_lanes(k)
  end, all)

  -- In iteration j of either loop, the lanes with i % 4 > j are left.
  assert_computes("i32", function(k, i)
    local seen, iteration = k:var "i32", k:var "i32"
    local function count()
      seen:set(seen + k:popcount(k:ballot(i:ge(0))))
    end
    k:range(0, i % 4, count)
    k:loop(function()
      return iteration:lt(i % 4)
    end, function()
      count()
      iteration:set(iteration + 1)
    end)
    k:when((i % 4):eq(0), function() end, count)
    return seen
  end, function(i)
    return ({ 0, 2 * 24 + 24, 2 * 40 + 24, 2 * 48 + 24 })[i % 4 + 1]
  end)
end

function T.test_an_index_cannot_leave_one_shared_array_for_the_next()
  local gpu <close> = gpux.device { sms = 1 }
  local kernel = gpux.kernel("overrun", { "last:i32" }, function(k, last)
    local first, second = k:shared("i32", 4), k:shared("i32", 4)
    first[last] = 1
    k:atomic_add(2 + second - 1, 2, first[0])
  end)
  gpu:launch(kernel, { grid = 1, block = 1, args = { 3 } })
  helpers.fails(function()
    gpu:launch(kernel, { grid = 1, block = 1, args = { 4 } })
  end, "offset 16, outside its shared array (16 bytes)")
end

-- The suites' tests run in alphabetical order, so this one sees the kernels of all the others.
function T.test_zz_ptxas_accepts_what_the_language_writes()
  helpers.skip_without "ptxas"
  lu.assertTrue(#written > 20)
  for _, kernel in ipairs(written) do
    local path = helpers.write("written.ptx", kernel:ptx())
    local status, _, errors = helpers.shell("ptxas -arch=sm_90 -O0 -o written.cubin " .. path)
    lu.assertEquals(status, 0, errors .. kernel:ptx())
  end
end

return T
