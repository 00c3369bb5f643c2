-- Concurrent kernels, events and timed copies on one GPU.
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local result = require "gpux.result"
local tables = require "gpux.base.tables"

local T = {}

-- A cycle is a nanosecond, and PCIe moves 8 bytes in each.
local LAUNCH, START, PCIE = 1000, 320, 500
local one = gpux.arch {
  sms = 1,
  clock = "1GHz",
  dispatch = { launch_latency = "1us", block_latency = START, block_interval = 0, warp_interval = 0 },
  pcie = { bandwidth = "16GB/s", latency = "500ns" },
}

local empty = gpux.kernel("empty", {}, function() end)

local axpy = gpux.kernel("axpy", { "a:i32", "x:i32*", "y:i32*" }, function(k, a, x, y)
  local i = k.block.x * k.block_dim.x + k.thread.x
  y[i] = a * x[i] + y[i]
end)

local function identity(i)
  return i
end

local function axpy_on(where, a, x, y, more)
  return where:launch(axpy, tables.merge({ grid = #x // 64, block = 64, args = { a, x, y } }, more or {}))
end

-- A block of `empty` holds its place for START cycles, and then one for each warp of a partition.
local function waves(arch, first, second)
  local gpu <close> = gpux.device(arch)
  gpu:stream():launch(empty, tables.merge({ grid = 1, block = 32 }, first))
  gpu:stream():launch(empty, tables.merge({ grid = 1, block = 32 }, second))
  return gpu:sync().cycles // START
end

function T.test_kernels_share_an_sm_exactly_when_their_blocks_fit_together()
  local cases = {
    { { ["sm.max_warps"] = 5 }, { block = 64 }, { block = 96 }, { block = 97 } },
    { { ["sm.max_threads"] = 160 }, { block = 64 }, { block = 96 }, { block = 97 } },
    { { ["sm.max_blocks"] = 3 }, { grid = 1 }, { grid = 2 }, { grid = 3 } },
    { {}, { shared = 32 << 10 }, { shared = 64 << 10 }, { shared = (64 << 10) + 1 } },
    { { ["sm.shared.reserved"] = 1024 }, { shared = 32 << 10 }, { shared = 62 << 10 }, { shared = (62 << 10) + 1 } },
    { {}, { block = 512, registers = 96 }, { block = 256, registers = 64 }, { block = 256, registers = 65 } },
  }
  for i, case in ipairs(cases) do
    local arch = one:with(case[1])
    lu.assertEquals({ i, waves(arch, case[2], case[3]), waves(arch, case[2], case[4]) }, { i, 1, 2 })
  end
end

function T.test_a_second_kernel_takes_the_empty_sms_first()
  local where = gpux
    .ptx({
      text = [[.version 7.0 .target sm_75 .address_size 64 .entry where(.param .u64 a) {
      .reg .b32 %r; .reg .b64 %rd; ld.param.u64 %rd, [a]; mov.u32 %r, %smid; st.global.u32 [%rd], %r; }]],
    })
    :kernel "where"
  local gpu <close> = gpux.device(one:with { sms = 3 })
  local sms = gpu:array("i32", 4, -1)
  for i = 0, 3 do
    gpu:stream():launch(where, { grid = 1, block = 1, args = { sms:address(i) } })
  end
  lu.assertEquals(sms:list(), { 0, 1, 2, 0 })
end

function T.test_one_stream_takes_as_long_as_launches_in_turn()
  local function run(is_queued)
    local gpu <close> = gpux.device(helpers.small)
    local x, y, where = gpu:array("i32", 8192, identity), gpu:array("i32", 8192), is_queued and gpu:stream() or gpu
    local launches = { axpy_on(where, 2, x, y), axpy_on(where, 3, y, x) }
    lu.assertEquals(x:get(5), 35)
    return is_queued and gpu:sync() or result.sum(gpu.arch, launches)
  end
  local queued, plain = run(true), run(false)
  for _, name in ipairs(result.counters) do
    lu.assertEquals(tables.get(queued, name), tables.get(plain, name), name)
  end
  lu.assertAlmostEquals(queued.seconds, plain.seconds, 1e-15)
  lu.assertNil(plain.links)
end

function T.test_overlapped_kernels_add_up_to_the_total()
  local gpu <close> = gpux.device(helpers.small)
  local x, y, z = gpu:array("i32", 1 << 16, identity), gpu:array("i32", 1 << 16), gpu:array("i32", 1 << 16)
  local a = axpy_on(gpu:stream(), 2, x, y, { max_blocks_per_sm = 4, profile = true })
  local b = axpy_on(gpu:stream(), 3, x, z, { max_blocks_per_sm = 6, shared = 4096 })
  local total = gpu:sync()
  lu.assertEquals({ y:get(777), z:get(777), total.launches }, { 1554, 2331, { a, b } })
  lu.assertEquals(b.started - a.started, 3 * 4 * gpu.arch.dispatch.block_interval)
  lu.assertEquals(total.cycles, math.max(a.ended, b.ended) - a.started)
  for _, name in ipairs(result.counters) do
    if name ~= "cycles" and tables.get(total, name) then
      lu.assertEquals(tables.get(a, name) + tables.get(b, name), tables.get(total, name), name)
    end
  end
  lu.assertTrue(total.sm_cycles <= 3 * total.cycles and total.occupancy.achieved <= (4 + 6) * 2 / 64)
  lu.assertEquals({ a.l1.requests, b.l1.requests }, { 3 * 2048, 3 * 2048 })
  local states, profiled = 0, 0
  for _, cycles in pairs(total.states) do
    states = states + cycles
  end
  for _, line in ipairs(a.profile) do
    profiled = profiled + line.warp_cycles
  end
  lu.assertEquals({ states, profiled }, { total.warp_cycles, a.warp_cycles })
end

local spin = gpux.kernel("spin", { "steps:i32", "x:f32*" }, function(k, steps, x)
  local v = k:var("f32", 0)
  k:range(0, steps, function()
    v:set(v * v + 1)
  end)
  x[0] = v
end)

function T.test_a_launch_that_shares_an_sm_is_judged_over_its_whole_stay()
  local gpu <close> = gpux.device(one)
  local x, launches = gpu:array("f32", 1), {}
  for i = 1, 8 do
    launches[i] = gpu:stream():launch(spin, { grid = 1, block = 32, args = { 400, x } })
  end
  local total, alone = gpu:sync(), gpu:launch(spin, { grid = 1, block = 32, args = { 400, x } })
  for _, r in ipairs(launches) do -- one warp in 64 slots, for all of its stay
    lu.assertEquals({ r.occupancy.achieved, r.resident_cycles }, { 1 / 64, r.warp_cycles })
    lu.assertEquals(r.bottleneck, alone.bottleneck)
  end
  lu.assertAlmostEquals(total.occupancy.achieved, 8 / 64, 0.005)
  lu.assertEquals(alone.resident_cycles, alone.sm_cycles)
end

function T.test_a_launchs_time_leaves_out_its_wait_for_room()
  local gpu <close> = gpux.device(one:with { ["sm.max_blocks"] = 1 })
  local function behind_ten_blocks(max_cycles)
    local first = gpu:stream():launch(empty, { grid = 10, block = 32 })
    return first, gpu:stream():launch(empty, { grid = 1, block = 32, max_cycles = max_cycles })
  end
  local first, second = behind_ten_blocks(START + 1)
  lu.assertEquals({ second.cycles, second.started, gpu:sync().cycles }, { START + 1, first.ended, 11 * (START + 1) })
  behind_ten_blocks(START - 1)
  helpers.fails(function()
    gpu:sync()
  end, "did not end within max_cycles")

  local slow <close> = gpux.device(one:with { ["dispatch.block_interval"] = 100 })
  first = slow:stream():launch(empty, { grid = 10, block = 32 })
  second = slow:stream():launch(empty, { grid = 1, block = 32 })
  lu.assertEquals({ second.cycles, second.started - first.started }, { START + 1, 10 * 100 })
end

local fill = gpux.kernel("fill", { "x:i32*" }, function(k, x)
  x[k.block.x * k.block_dim.x + k.thread.x] = 1
end)

local function fill_on(where, x)
  return where:launch(fill, { grid = #x // 64, block = 64, args = { x } })
end

local function assert_on_pcie(r, bytes)
  lu.assertAlmostEquals(r.links.utilization, bytes / 8 / r.cycles, 1e-9)
end

function T.test_a_kernel_that_fills_pcie_is_named_after_it()
  local gpu <close> = gpux.device(one)
  local host = gpu:host_array("i32", 1 << 15)
  for _, r in ipairs { fill_on(gpu, host), fill_on(gpu:stream(), host), gpu:sync() } do
    assert_on_pcie(r, 4 << 15)
    lu.assertEquals(r.bottleneck, "pcie")
  end
  assert_on_pcie(axpy_on(gpu, 1, host, gpu:array("i32", #host)), 4 << 15)
  local copied = gpu:stream():copy(host, gpu:array("i32", #host))
  assert_on_pcie(fill_on(gpu:stream(), gpu:host_array("i32", 64)), 256)
  assert_on_pcie(copied, 4 << 15)
end

function T.test_a_gpus_span_counts_its_own_traffic_over_its_own_time()
  local system <close> = gpux.system { arch = one, gpus = 3, link = "pcie" }
  local a, b, c = table.unpack(system.gpus)
  a:stream():copy(b:array("u8", 1 << 16), a:array("u8", 1 << 16))
  fill_on(c:stream(), c:host_array("i32", 64))
  assert_on_pcie(c:sync(), 256)
  c:launch(spin, { grid = 1, block = 1, args = { 5000, c:array("f32", 1) } })
  local late = a:sync()
  assert_on_pcie(late, 1 << 16)
  lu.assertEquals(late.bottleneck, "pcie")
end

function T.test_an_error_closes_an_array_without_running_the_queue()
  local gpu <close> = gpux.device(one)
  local r
  local function overrun(problem)
    local x <close> = gpu:array("i32", 8)
    r = gpu:stream():launch(fill, { grid = 1, block = 64, args = { x } })
    if problem then
      error(problem, 0)
    end
  end
  lu.assertEquals({ pcall(overrun, "mine") }, { false, "mine" })
  helpers.fails(function()
    return r.cycles
  end, "an error closed an array")
  helpers.fails(overrun, "outside array")
  lu.assertEquals(gpu:launch(empty, { grid = 1, block = 1 }).cycles, START + 1)
end

local walk = gpux.kernel("walk", { "steps:i32", "x:i32*" }, function(k, steps, x)
  local at = k:var("i32", 0)
  k:range(0, steps, function()
    at:set(x[at])
  end)
  x[1] = at
end)

function T.test_a_new_kernel_empties_l1_and_its_carveout_shrinks_it()
  local function misses(arch, lines, other)
    local gpu <close> = gpux.device(arch)
    local ring = gpu:array("i32", 32 * lines, function(i)
      return (i + 32) % (32 * lines)
    end)
    local walker = gpu:stream():launch(walk, { grid = 1, block = 1, args = { 400, ring } })
    local stream = gpu:stream()
    for _ = 1, other and 3 or 0 do -- by now the walker has been round
      stream:copy(gpu:array("u8", 1), { 0 })
    end
    if other then
      stream:launch(empty, tables.merge({ grid = 1, block = 1 }, other))
    end
    return walker.l1.fetched_sectors
  end
  local tiny = one:with { l1 = { size = 2048, ways = 16 }, ["sm.shared.size"] = 2048 }
  lu.assertEquals({ misses(tiny, 4), misses(tiny, 4, {}) }, { 4, 8 })
  lu.assertTrue(misses(tiny, 4, { shared = 2048 }) > 200) -- no L1 is left
  lu.assertEquals(misses(tiny:with { ["l1.unified"] = false }, 4, { shared = 2048 }), 8)
end

function T.test_an_event_orders_streams_and_times_them()
  local gpu <close> = gpux.device(one)
  local first, second, shape = gpu:stream(), gpu:stream(), { grid = 1, block = 32 }
  local begun = first:record()
  first:launch(empty, shape)
  second:wait(first:record())
  local late = second:launch(empty, shape)
  local done = second:record()
  local step = LAUNCH + START + 1
  lu.assertEquals({ done:cycle(), late.started, late.ended }, { 2 * step, step + LAUNCH, 2 * step })
  lu.assertAlmostEquals(done:since(begun), 2 * step * 1e-9, 1e-15)
  lu.assertEquals(first:record():cycle(), 2 * step)
  lu.assertAlmostEquals(gpu:sync().seconds, 2 * step * 1e-9, 1e-15)
  lu.assertEquals({ gpu:sync().cycles, gpu:sync().launches }, { 0, {} })
end

function T.test_the_host_goes_on_when_its_stream_has_ended()
  local gpu <close> = gpux.device(one)
  local long, short = gpu:stream(), gpu:stream()
  local copied = long:copy(gpu:array("u8", 1 << 16), gpu:host_array("u8", 1 << 16))
  local first = short:launch(empty, { grid = 1, block = 1 })
  short:sync()
  local second = short:launch(empty, { grid = 1, block = 1 })
  lu.assertEquals(second.started, first.ended + LAUNCH)
  lu.assertTrue(second.ended < copied.ended)
end

-- The last byte leaves after bytes / 8 cycles, crosses the link, and is written to L2.
local function copy_cycles(bytes)
  return bytes // 8 + PCIE + one.l2.latency - one.l1.latency
end

function T.test_host_copies_take_their_bytes_over_half_of_pcie()
  local gpu <close> = gpux.device(one)
  local host, back, x = gpu:host_array("i32", 16384, identity), gpu:host_array("i32", 16384), gpu:array("i32", 16384)
  local up = gpu:copy(x, host)
  local down = gpu:copy(back, x) -- from L2, where the first left it
  lu.assertEquals({ up.cycles, down.cycles, back:get(16383) }, { copy_cycles(65536), copy_cycles(65536), 16383 })
  lu.assertEquals({ up.bytes, up.links.pcie_bytes, up.links.requests, up.l2.sectors }, { 65536, 65536, 512, 2048 })
  lu.assertAlmostEquals(up.seconds, (LAUNCH + up.cycles) * 1e-9, 1e-15)

  local y = gpu:array("i32", 16384)
  gpu:stream():copy(y, host)
  gpu:stream():copy(back, x)
  local both_ways = gpu:sync()
  lu.assertAlmostEquals(both_ways.cycles, copy_cycles(65536), 4)
  lu.assertEquals({ both_ways.bottleneck, #both_ways.copies }, { "pcie", 2 })

  local first, second = gpu:stream():copy(x, host), gpu:stream():copy(y, host)
  lu.assertEquals({ second.started, gpu:sync().cycles }, { first.ended, 2 * copy_cycles(65536) })
end

function T.test_a_copy_within_a_gpu_reads_and_writes_its_dram()
  local gpu <close> = gpux.device(one:with { ["l2.size"] = "64KiB", ["dram.bandwidth"] = "64GB/s" })
  local bytes = 1 << 21
  local x, y = gpu:array("u8", bytes, 7), gpu:array("u8", bytes)
  local r = gpu:copy(y, x)
  lu.assertEquals({ y:get(bytes - 1), r.dram.read_bytes, r.links }, { 7, bytes, nil })
  lu.assertAlmostEquals(r.cycles, 2 * bytes / 64, 0.1 * 2 * bytes / 64)
end

function T.test_a_copy_takes_ranges_and_lists()
  local gpu <close> = gpux.device(one)
  local x, y, stream, out = gpu:array("u8", 999), gpu:array("u8", 999), gpu:stream(), {}
  stream:copy(x, { 1, 2, 3, 4 }, { to = 126 })
  stream:copy(y, x, { from = 1, to = 30, count = 900 })
  stream:copy(out, y, { from = 154, count = 6 })
  stream:sync()
  lu.assertEquals(out, { 0, 1, 2, 3, 4, 0 })
  local other <close> = gpux.device(one)
  for message, arguments in pairs {
    ["give a count"] = { x, { 1, 2 } },
    ["from 1 to 9"] = { x, y, { to = 990, count = 10 } },
    ["array of 999 i32"] = { x, gpu:array("i32", 999) },
    ["on another device"] = { x, other:array("u8", 999) },
    ["on a GPU at one end"] = { gpu:host_array("u8", 1), { 1 } },
    ["an array or a list"] = { x, 5 },
    ["nothing to copy"] = { x, {} },
    ["did you mean 'count'"] = { x, y, { cuont = 1 } },
  } do
    helpers.fails_here(function()
      stream:copy(table.unpack(arguments)) -- here
    end, message)
  end
end

function T.test_the_host_waits_before_it_touches_what_is_in_use()
  local gpu <close> = gpux.device(one)
  local x, y, stream = gpu:array("i32", 64, 1), gpu:array("i32", 64), gpu:stream()
  local actions = {
    function()
      x:set(1, 100)
    end,
    function()
      gpu:flush()
    end,
    function()
      gpu:array("i32", 1):free()
    end,
    function()
      gpu:launch(empty, { grid = 1, block = 1 })
    end,
  }
  for i, action in ipairs(actions) do
    local r = axpy_on(stream, 1, x, y)
    gpu:host_array("i32", 1, 5):get(0)
    gpu:array("i32", 8, 1):address(#x // 8)
    lu.assertNil(rawget(r, "cycles"))
    action()
    lu.assertEquals({ rawget(r, "kernel"), y:get(0), y:get(1) }, { "axpy", i, 100 * i - 99 })
  end
  lu.assertEquals(#gpu:sync().launches, 5)

  local host = gpu:host_array("i32", 64)
  axpy_on(stream, 1, x, y, { timing = false })
  stream:copy(host, y)
  lu.assertEquals(host:get(0), 5)
  local last = axpy_on(stream, 1, x, y)
  gpu:close()
  lu.assertEquals(last.blocks, 1)
  helpers.fails_here(function()
    stream:launch(empty, { grid = 1, block = 1 }) -- here
  end, "the device was closed")
end

function T.test_a_fault_drops_the_queued_work_and_leaves_the_device_usable()
  local gpu <close> = gpux.device(one)
  local x, y, stream = gpu:array("i32", 64, 1), gpu:array("i32", 64), gpu:stream()
  local good = axpy_on(stream, 1, x, y)
  axpy_on(stream, 1, x, gpu:array("i32", 8))
  local dropped, event = axpy_on(stream, 1, x, y), stream:record()
  helpers.fails_here(function()
    gpu:sync() -- here
  end, "axpy", "outside array")
  helpers.fails_here(function()
    return dropped.cycles -- here
  end, "the work was dropped", "outside array")
  helpers.fails_here(function()
    event:cycle() -- here
  end, "never happened")
  local again = axpy_on(stream, 1, x, y)
  lu.assertEquals({ gpu:sync().launches, y:get(0) }, { { good, again }, 2 })

  gpu:stream():launch(empty, { grid = 1, block = 1 })
  stream:launch(walk, { grid = 1, block = 1, args = { 1 << 30, x }, max_cycles = 5000 })
  helpers.fails(function()
    stream:sync()
  end, "kernel 'walk' did not end within max_cycles (5000)")
end

function T.test_an_error_closes_a_device_without_running_its_queue()
  local r
  helpers.fails(function()
    local gpu <close> = gpux.device(one)
    r = gpu:stream():launch(walk, { grid = 1, block = 1, args = { 1 << 30, gpu:array("i32", 2) } })
    error "mine"
  end, "mine")
  helpers.fails(function()
    return r.cycles
  end, "the device was closed")
  gpux.device(one):stream():launch(empty, { grid = 1, block = 1 })
  collectgarbage()
end

function T.test_a_workload_takes_the_time_of_its_span()
  local work = gpux.workload {
    name = "streams",
    params = { streams = 4 },
    run = function(gpu, p)
      gpu:launch(empty, { grid = 1, block = 1 })
      for _ = 1, p.streams do
        gpu:stream():launch(empty, { grid = 1, block = 1 })
      end
    end,
  }
  local r = gpux.run(one, work, { profile = true })
  lu.assertEquals({ r.cycles, r.warp_instructions, #r.launches }, { 2 * (START + 1), 5, 5 })
  lu.assertEquals(r.profile[1].warp_instructions, 5)
  lu.assertAlmostEquals(r.seconds, 2 * (LAUNCH + START + 1) * 1e-9, 1e-15)
  helpers.fails(function()
    gpux.run(one, work, { timeline = true })
  end, "cannot show streams")
end

function T.test_a_workload_that_only_copies_has_a_report()
  helpers.write(
    "copies.lua",
    [[return { name = "copies", run = function(gpu)
      gpu:copy(gpu:array("u8", 1 << 20), gpu:host_array("u8", 1 << 20))
    end }]]
  )
  local status, output, errors = helpers.cli "run v100 copies.lua"
  lu.assertEquals(status, 0, errors)
  lu.assertStrMatches(output, ".*bottleneck +pcie.*over PCIe +1 MiB.*")
  lu.assertNotStrContains(output .. select(2, helpers.cli "run v100 copies.lua --json"), "nan")
end

return T
