-- Every form of the kernel language.
local common = require "common"
local gpux = require "gpux"

local same = common.same
local gpu <close> =
  gpux.device(gpux.arch("h100"):with { sms = 2, l2 = { size = "256KiB", slices = 2 }, ["cluster.sms"] = 2 })

-- One warp runs the body, which hands `expect` each device value with what lane 5 must have in it.
local function in_lane_5(name, body, launch)
  local wanted = {}
  local kernel = gpux.kernel(name, { "x:i32*", "out:f64*" }, function(k, x, out)
    local function expect(value, right)
      value = value.type == "condition" and k:select(value, 1, 0) or value
      k:when(k.thread.x:eq(5) & k.block.x:eq(0), function()
        out[#wanted] = value:to "f64"
      end)
      wanted[#wanted + 1] = right
    end
    body(k, expect, k.thread.x, x)
  end)
  local x = gpu:array("i32", 64, function(i)
    return 10 * i
  end)
  local out = gpu:array("f64", #wanted, -99)
  launch = launch or {}
  launch.grid, launch.block, launch.args = launch.grid or 1, 32, { x, out }
  gpu:launch(kernel, launch)
  for i, right in ipairs(wanted) do
    assert(
      math.abs(out:get(i - 1) - right) < 1e-5,
      ("%s: value %d is %s, and should be %s"):format(name, i, out:get(i - 1), right)
    )
  end
end

in_lane_5("places", function(k, expect)
  expect(k.thread.x + k.thread.y + k.thread.z, 5)
  expect(k.block.x + k.block.y + k.block.z, 0)
  expect(k.block_dim.x * k.block_dim.y * k.block_dim.z, 32)
  expect(k.grid_dim.x * k.grid_dim.y * k.grid_dim.z, 3)
  expect(k.lane, 5)
  local before = k:clock()
  expect(k:clock():ge(before), 1)
end, { grid = 3 })

in_lane_5("arithmetic", function(k, expect, i)
  local f = i:to "f32"
  for _, case in ipairs {
    { i + 2, 7 },
    { 2 - i, -3 },
    { i * i, 25 },
    { f / 2, 2.5 },
    { -i // 2, -2 },
    { -i % 3, -2 },
    { i ^ 3, 125 },
    { i & 6, 4 },
    { i | 2, 7 },
    { i ~ 1, 4 },
    { ~i, -6 },
    { i << 2, 20 },
    { i >> 1, 2 },
    { i:lt(5), 0 },
    { i:le(5), 1 },
    { i:gt(5), 0 },
    { i:ge(5), 1 },
    { i:eq(5), 1 },
    { i:ne(5), 0 },
    { i:lt(3) | i:gt(4), 1 },
    { i:lt(3) & i:gt(4), 0 },
    { ~i:lt(3), 1 },
    { k:select(i:gt(1), 1.5, 2), 1.5 },
    { (-i):to "u32", 2 ^ 32 - 5 },
    { i:to "i64" << 32, 5 * 2 ^ 32 },
    { i:to "u64", 5 },
    { (f / 2):to "i32", 2 },
    { k:fma(f, 2, 1), 11 },
    { k:min(i, 3), 3 },
    { k:max(i, 3), 5 },
    { k:abs(-f), 5 },
    { k:sqrt(f * f), 5 },
    { k:rsqrt(f - 1), 0.5 },
    { k:floor(-f / 2), -3 },
    { k:ceil(f / 2), 3 },
    { k:trunc(-f / 2), -2 },
    { k:round(f / 2), 2 },
    { k:popcount(i), 2 },
    { k:leading_zeros(i), 29 },
    { k:exp(f - 4), math.exp(1) },
    { k:exp2(f), 32 },
    { k:log(f), math.log(5) },
    { k:log2(f + 3), 3 },
    { k:sin(f), math.sin(5) },
    { k:cos(f), math.cos(5) },
    { k:tanh(f - 5), 0 },
    { f:to "f16" * 2 + 1, 11 },
    { f:to "bf16" - 1, 4 },
  } do
    expect(case[1], case[2])
  end
  local pair = k:pair(f:to "f16", (f + 1):to "f16")
  local low, high = k:unpair(pair * pair)
  same({ pair.type, low.type }, { "f16x2", "f16" })
  expect(low, 25)
  expect(high, 36)
end)

in_lane_5("control", function(k, expect, i, x)
  k:max_registers(64)
  k:as_written()
  k:when(i:gt(20), function()
    k:exit()
  end)
  local sum, side, halved = k:var("i32", 0), k:var "i32", k:var("i32", 40)
  k:range(0, i, function(j)
    k:no_unroll()
    sum:set(sum + x[j])
  end)
  k:range(6, 0, -2, function(j)
    sum:set(sum + j)
  end)
  k:when(i:lt(5), function()
    side:set(1)
  end, function()
    side:set(2)
  end)
  k:loop(function()
    return halved:gt(i)
  end, function()
    halved:set(halved // 2)
  end)
  expect(sum, 112)
  expect(side, 2)
  expect(halved, 5)
end)

in_lane_5("memories", function(k, expect, i, x)
  local fixed, dynamic, own = k:shared("i32", 128), k:shared "i32", k:private("i32", 32)
  expect((x + 2)[i], 70)
  local a, b = k:load_vector(x, 2 * i, 2)
  k:store_vector(dynamic, 2 * i, b, a)
  own[i] = a
  k:copy_async(fixed, 4 * i, x, 4 * i, 4, i:lt(16))
  k:commit_copies()
  k:wait_copies(0)
  k:wait_copies()
  k:barrier()
  expect(dynamic[2], 30)
  expect(own[i], 100)
  expect(fixed[63], 630)
  expect(fixed[64], 0)
end, { shared = 256 })

in_lane_5("atomics", function(k, expect, i, x)
  expect(k:atomic_add(x, i, 1), 50)
  expect(k:atomic_min(x, i, 7), 51)
  expect(k:atomic_max(x, i, 12), 7)
  expect(k:atomic_and(x, i, 6), 12)
  expect(k:atomic_or(x, i, 1), 4)
  expect(k:atomic_xor(x, i, 3), 5)
  expect(k:atomic_exchange(x, i, 8), 6)
  expect(k:atomic_cas(x, i, 8, 9), 8)
  expect(k:load_volatile(x, i), 9)
  k:store_volatile(x, i, 3)
  k:fence()
  expect(k:load_volatile(x, i), 3)
end)

in_lane_5("together", function(k, expect, i)
  expect(k:shuffle(i, 9), 9)
  expect(k:shuffle_up(i, 2), 3)
  expect(k:shuffle_down(i, 2), 7)
  expect(k:shuffle_xor(i, 1), 4)
  expect(k:any(i:eq(31)), 1)
  expect(k:all(i:lt(31)), 0)
  expect(k:ballot(i:lt(3)), 7)
  k:sync_warp()
  k:barrier(1, 32)
  k:barrier_arrive(2, 32)
  expect(k:barrier_count(i:lt(7)), 7)
  expect(k:barrier_all(i:lt(7)), 0)
  expect(k:barrier_any(i:lt(7)), 1)
end)

in_lane_5("clusters", function(k, expect, i)
  local mine = k:shared("i32", 32)
  mine[i] = 100 * k.cluster_rank + i
  k:cluster_barrier()
  expect(k:cluster_shared(mine, 1)[i], 105)
  k:cluster_arrive()
  k:cluster_wait()
  expect(k.cluster.x + k.cluster.y + k.cluster.z, 0)
  expect(k.cluster_dim.x * k.cluster_dim.y * k.cluster_dim.z + k.cluster_size, 4)
end, { grid = 2, cluster = 2 })

in_lane_5("grid", function(k, expect, _, x)
  k:atomic_add(x, 0, 1)
  k:grid_barrier()
  expect(k:load_volatile(x, 0), 64)
end, { grid = 2, cooperative = true })

local follow = gpux.kernel("follow", { "address:u64", "narrow:u8*" }, function(k, address, narrow)
  narrow[0] = k:pointer("i32", address)[1] + 256
end)
local byte = gpu:array("u8", 1)
gpu:launch(follow, { grid = 1, block = 1, args = { gpu:array("i32", { 1, 2, 3 }):address(1), byte } })
same(byte:get(0), 3)

local tiles = gpux.kernel("tiles", { "x:f16*", "y:f32*", "rows:f32*" }, function(k, x, y, rows)
  local b = k:load_tile("b", x, 0, { rows = 16, columns = 16, stride = 16, order = "column" })
  local first, second = k:sum_tile("f32", 16, 16, 1), k:load_tile("sum", y, 0, { rows = 16, columns = 16 })
  k:mma(first, k:load_tile("a", x, 0, { rows = 16, columns = 16 }), b)
  first:update(function(value, _, row, column)
    return value + (row + column):to "f32"
  end)
  k:mma(second, first:to "f16", b)
  k:store_tile(y, 0, second, { stride = 16, order = "row" })
  rows[k.thread.x] = first:reduce_rows(function(p, q)
    return k:max(p, q)
  end)[1]
end)
local y, rows = gpu:array("f32", 256, 2), gpu:array("f32", 32)
gpu:launch(tiles, { grid = 1, block = 32, args = { gpu:array("f16", 256, 1), y, rows } })
same({ y:get(0), y:get(255), rows:get(0) }, { 2 + 16 * 17 + 120, 2 + 16 * 32 + 120, 32 })

local width = gpux.kernel("width", { "out:i32*" }, function(k, out)
  out[0] = k.warp_size
end)
for _, lanes in ipairs { 4, 8, 16, 32, 64 } do
  local other <close> = gpux.device(common.small:with { sm = { warp_size = lanes, issue_width = 4 } })
  local out = other:array("i32", 1)
  other:launch(width, { grid = 1, block = 1, args = { out } })
  same(out:get(0), lanes)
end
common.contains(width:ptx(), ".entry width")
common.contains(width:ptx(8), '.pragma "gpux warp_size 8"')
same(width.name, "width")
common.has(width:info(), { integer = "registers shared instructions", string = "registers_from", table = "parameters" })
