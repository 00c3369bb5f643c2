local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"

local T = {}

local saxpy = gpux.kernel("saxpy", { "n:i32", "a:f32", "x:f32*", "y:f32*" }, function(k, n, a, x, y)
  local i = k.block.x * k.block_dim.x + k.thread.x
  k:when(i:lt(n), function()
    y[i] = a * x[i] + y[i]
  end)
end)

local function launch_saxpy(gpu, n, options)
  local x, y = gpu:array("f32", n, function(i)
    return i
  end), gpu:array("f32", n, 1.0)
  options = options or {}
  options.grid, options.block, options.args = (n + 255) // 256, 256, { n, 2.0, x, y }
  return gpu:launch(saxpy, options), y, options
end

function T.test_a_launch_computes_and_counts()
  local gpu <close> = gpux.device "v100"
  local r, y = launch_saxpy(gpu, 4096)
  lu.assertEquals({ y:get(5), y:get(4095), #y, gpu.arch.name }, { 11, 8191, 4096, "v100" })
  lu.assertEquals({ r.units.fp32.instructions, r.l1.requests, r.l1.sectors }, { 128, 3 * 128, 12 * 128 })
  lu.assertEquals({ r.dram.read_bytes, r.dram.write_bytes, r.simd_efficiency }, { 2 * 4 * 4096, 0, 1 })
  lu.assertEquals({ r.l1.capacity, r.l2.capacity, r.occupancy.waves }, { 128 << 10, 6 << 20, 16 / (80 * 8) })
  lu.assertAlmostEquals(r.seconds, r.cycles / 1380e6 + gpu.arch.dispatch.launch_latency, 1e-15)
  lu.assertAlmostEquals(r.ipc, r.warp_instructions / r.cycles / 80, 1e-12)
  lu.assertAlmostEquals(r.thread_ipc, 32 * r.ipc, 1e-12)
  lu.assertEquals({ r.l3, r.l2.remote_sectors, getmetatable(r) }, {})
end

function T.test_l2_stays_warm_until_a_flush_and_l1_does_not()
  local gpu <close> = gpux.device "v100"
  local cold, _, options = launch_saxpy(gpu, 4096)
  local warm = gpu:launch(saxpy, options)
  lu.assertEquals({ warm.dram.read_bytes, warm.l2.hit_rate, warm.l1.hits }, { 0, 1, 0 })
  gpu:flush()
  lu.assertEquals(gpu:launch(saxpy, options), cold)
end

function T.test_an_untimed_launch_has_no_timing_fields()
  local gpu <close> = gpux.device "v100"
  local untimed, y, options = launch_saxpy(gpu, 1000, { timing = false })
  lu.assertEquals({ y:get(999), untimed.cycles, untimed.ipc, untimed.states, untimed.l1 }, { 1999 })
  options.timing = true
  local timed = gpu:launch(saxpy, options)
  local fetched = 2 * math.ceil(4000 / 64) * 64 -- l2.fetch_size
  lu.assertEquals({ timed.warp_instructions, timed.dram.read_bytes }, { untimed.warp_instructions, fetched })
end

function T.test_each_direction_of_the_crossbar_has_its_own_width()
  local gpu <close> = gpux.device(gpux.arch("v100"):with { sms = 1, ["crossbar.request_width"] = 8 })
  local r = launch_saxpy(gpu, 4096)
  local bytes = 4096 // 32 * (2 * 32 + 128) -- a warp sends two headers to read, and writes a line
  lu.assertAlmostEquals(r.crossbar.utilization, bytes / 8 / r.cycles, 1e-12)
end

function T.test_launch_options_limit_occupancy()
  local gpu <close> = gpux.device "v100"
  local function limit(options)
    local o = launch_saxpy(gpu, 256, options).occupancy
    return { o.blocks_per_sm, o.limiter }
  end
  lu.assertEquals(limit {}, { 8, "warps" })
  lu.assertEquals(limit { registers = 64 }, { 4, "registers" })
  lu.assertEquals(limit { shared = 32 * 1024 }, { 3, "shared" })
  lu.assertEquals(limit { max_blocks_per_sm = 2 }, { 2, "max_blocks_per_sm" })
  lu.assertEquals(limit { shared = 16 * 1024, carveout = 50 }, { 4, "shared" }) -- 48 KiB round up to 64
  lu.assertEquals(launch_saxpy(gpu, 256, { carveout = 50 }).l1.capacity, (128 - 64) << 10)
end

function T.test_every_element_type_holds_its_extremes()
  local gpu <close> = gpux.device(helpers.small)
  local cases = {
    i8 = { -128, 127 },
    u8 = { 0, 255 },
    i16 = { -32768, 32767 },
    u16 = { 0, 65535 },
    i32 = { -(1 << 31), (1 << 31) - 1 },
    u32 = { 0, (1 << 32) - 1 },
    i64 = { math.mininteger, math.maxinteger },
    u64 = { -1, math.maxinteger },
    f16 = { -65504, 2 ^ -24 },
    bf16 = { -2 ^ 127, 1 + 2 ^ -7 },
    f32 = { -math.huge, 2 ^ -149 },
    f64 = { 0.1, 2 ^ -1074 },
  }
  for name, values in pairs(cases) do
    local array = gpu:array(name, 2, values)
    lu.assertEquals({ array:list(), array.type }, { values, name })
    lu.assertEquals(array:address(1) - array:address(), name:match "%d+" // 8)
  end
  lu.assertEquals(gpu:array("f16", { 2049, 2051, 65520 }):list(), { 2048, 2052, math.huge })
  lu.assertEquals(gpu:array("i32", 2 ^ 2):list(), { 0, 0, 0, 0 })
end

function T.test_a_mistake_with_an_array_names_its_line()
  local gpu <close> = gpux.device(helpers.small)
  local y = gpu:array("u8", 4, 7)
  helpers.fails_here(function()
    y:get(4) -- here
  end, "index 4", "0 to 3")
  helpers.fails_here(function()
    y:set(1, 256) -- here
  end, "u8 cannot hold 256")
  helpers.fails_here(function()
    print(y[1]) -- here
  end, ":get(i)")
  helpers.fails_here(function()
    gpu:array("i32", 3, { 1, 2.5, 3 }) -- here
  end, "element 1", "2.5")
  helpers.fails_here(function()
    gpu:array("f32", 3, { 1, 2 }) -- here
  end, "2 values", "3 elements")
  helpers.fails_here(function()
    gpu:array("f32", { [0] = 1, 2, 3 }) -- here
  end, "[0]")
  helpers.fails_here(function()
    gpu:array("float", 3) -- here
  end, "'float'", "f32")
  helpers.fails_here(function()
    gpu:array("f32", -1) -- here
  end, "length", "-1")
  helpers.fails_here(function()
    gpu:array("f64", 1 << 40) -- here
  end, "dram.size")
  lu.assertEquals(y:list(), { 7, 7, 7, 7 })
end

function T.test_a_mistake_in_a_launch_names_its_line()
  local gpu <close>, other = gpux.device(helpers.small), gpux.device(helpers.small)
  local x = gpu:array("f32", 8)
  local cases = {
    { { args = { 8, 2, x } }, "takes 4 arguments (n:i32, a:f32, x:f32*, y:f32*), got 3" },
    { { args = { 8, 2, nil, x } }, "argument 3 (x:f32*): got nil" },
    { { args = { 8.5, 2, x, x } }, "argument 1 (n:i32): got 8.5" },
    { { args = { 1 << 31, 2, x, x } }, "argument 1" },
    { { args = { x, 2, x, x } }, "argument 1" },
    { { args = { 8, "2", x, x } }, "argument 2" },
    { { args = { 8, 2, 8, x } }, "expected a device array" },
    { { args = { 8, 2, x, gpu:array("i32", 8) } }, "expected an array of f32" },
    { { args = { 8, 2, x, other:array("f32", 8) } }, "another device" },
    { { args = { n = 8 } }, "without names" },
    { { gird = 1 }, "did you mean 'grid'" },
    { { grid = 0 }, "grid: got 0" },
    { { grid = 1.5 }, "grid: got 1.5" },
    { { block = { 1, 1, 1, 1 } }, "one to three dimensions" },
    { { block = { 64, 64 } }, "sm.max_block_threads" },
    { { timing = "no" }, "timing" },
    { { args = { 9, 2, x, x } }, "thread (8, 0, 0)" },
  }
  for _, case in ipairs(cases) do
    local options = { grid = 1, block = 32, args = { 8, 2, x, x } }
    for key, value in pairs(case[1]) do
      options[key] = value
    end
    helpers.fails_here(function()
      gpu:launch(saxpy, options) -- here
    end, case[2])
  end
  lu.assertEquals(select(2, launch_saxpy(gpu, 300)):get(299), 599)
end

function T.test_a_fault_names_the_kernels_own_line()
  local gpu <close> = gpux.device(helpers.small)
  local line = debug.getinfo(1, "l").currentline + 2
  local stray = gpux.kernel("stray", { "x:f32*" }, function(k, x)
    x[k.thread.x + 1] = 1
  end)
  helpers.fails(
    function()
      gpu:launch(stray, { grid = 1, block = 32, args = { gpu:array("f32", 32) } })
    end,
    ("test_device.lua:%d: kernel 'stray'"):format(line),
    "thread (31, 0, 0)",
    "offset 128, outside array #1 (128 bytes)"
  )
end

function T.test_an_array_keeps_its_device_alive_until_that_is_closed()
  local kept = gpux.device(helpers.small):array("i32", 4, 9)
  collectgarbage()
  lu.assertEquals(kept:get(3), 9)

  local gpu = gpux.device(helpers.small)
  local x, y = gpu:array("f32", 4), gpu:array("f32", 4)
  local address = x:address()
  x:free()
  helpers.fails(function()
    gpu:launch(saxpy, { grid = 1, block = 4, args = { 4, 1, address, y } })
  end, "array #1, which was freed")
  helpers.fails(function()
    gpu:array("f32", 4, function()
      gpu:close()
      return 1
    end)
  end, "closed")
  gpu:close()
  helpers.fails(function()
    y:get(0)
  end, "closed")
  helpers.fails(function()
    gpu:flush()
  end, "closed")
end

return T
