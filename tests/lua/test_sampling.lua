-- Sampling. The reference is the same work in full detail.
local browser = require "browser"
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local json = require "gpux.base.json"
local lu = require "luaunit"
local options = require "gpux.base.options"
local programs = require "cuda_programs"

local T = {}

-- A wave is 8 blocks of 64 threads.
local TINY = { sms = 2, ["sm.max_blocks"] = 4, ["l2.size"] = "32KiB", ["l2.slices"] = 2, ["dram.channels"] = 2 }
local tiny = gpux.arch(TINY)
local BLOCK, BLOCKS = 64, 4000
local N = BLOCK * BLOCKS
local vecadd = gpux.workload("vecadd"):with { n = N - 5, block = BLOCK }

local function global_id(k)
  return k.block.x * k.block_dim.x + k.thread.x
end

local increment = gpux.kernel("increment", { "from:i32*", "to:i32*" }, function(k, from, to)
  to[global_id(k)] = from[global_id(k)] + 1
end)

local function launch(gpu, kernel, args, sampling, grid)
  return gpu:launch(kernel, { grid = grid or BLOCKS, block = BLOCK, args = args, sampling = sampling })
end

local function workload_of(run)
  return gpux.workload { name = "test", run = run }
end

local function assert_adds_up(r)
  local states = 0
  for _, cycles in pairs(r.states) do
    states = states + cycles
  end
  lu.assertEquals({ states, r.states.selected }, { r.warp_cycles, r.warp_instructions })
  lu.assertEquals({ r.l1.hits + r.l1.misses, r.l2.hits + r.l2.misses }, { r.l1.sectors, r.l2.sectors })
  lu.assertEquals({ r.l1.fetched_sectors + r.l1.written_sectors, r.l2.sectors }, { r.l1.misses, r.l1.misses })
  lu.assertEquals({ r.dram.read_bytes, r.dram.write_bytes }, { 32 * r.l2.fetched_sectors, 32 * r.l2.written_sectors })
  lu.assertTrue(r.sm_cycles <= r.cycles * tiny.sms and r.occupancy.achieved <= 1)
end

---Gives the sampled result, once it has been held against full detail.
local function compare(work, sampling, within, arch)
  local r, full = gpux.run(arch or tiny, work, { sampling = sampling }), gpux.run(arch or tiny, work)
  lu.assertNil(full.sampled)
  lu.assertAlmostEquals(r.cycles, full.cycles, math.min(r.sampled.error_cycles, within * full.cycles))
  lu.assertTrue(r.sampled.error <= 0.1)
  lu.assertEquals({ r.warp_instructions, r.thread_instructions }, { full.warp_instructions, full.thread_instructions })
  lu.assertEquals(r.blocks, full.blocks)
  assert_adds_up(r)
  return r, full
end

function T.test_a_few_waves_stand_for_a_regular_grid()
  local r, full = compare(vecadd, "skip", 0.03)
  lu.assertEquals({ r.sampled.method, r.sampled.outputs_valid }, { "waves", false })
  lu.assertTrue(r.sampled.timed_share < 0.2 and r.sampled.error < 0.1)
  lu.assertAlmostEquals(r.dram.read_bytes, 8 * N, 0.03 * 8 * N)
  lu.assertAlmostEquals(r.dram.write_bytes, full.dram.write_bytes, 0.05 * 4 * N)
  lu.assertEquals(gpux.run(tiny, vecadd, { sampling = "skip" }), r)

  local executed = compare(vecadd, true, 0.03).sampled -- and checked
  lu.assertEquals({ executed.method, executed.outputs_valid }, { "waves", true })
end

function T.test_every_block_runs_exactly_once_when_the_rest_is_executed()
  local count = gpux.kernel("count", { "own:i32*", "total:i32*" }, function(k, own, total)
    local i = (k.block.z * 20 + k.block.y) * 40 * BLOCK + global_id(k)
    own[i] = own[i] + 1
    k:when(k.thread.x:eq(0), function()
      k:atomic_add(total, 0, 1)
    end)
  end)
  local gpu <close> = gpux.device(tiny)
  local own, total = gpu:array("i32", N), gpu:array("i32", 1)
  lu.assertEquals(launch(gpu, count, { own, total }, "execute", { 40, 20, 5 }).sampled.method, "waves")
  lu.assertEquals(total:get(0), BLOCKS)
  lu.assertTrue(table.concat(own:list()) == ("1"):rep(N))
end

function T.test_a_few_iterations_stand_for_a_long_loop()
  local sum = gpux.kernel("sum", { "n:i32", "x:f32*", "out:f32*" }, function(k, n, x, out)
    local tile, total = k:shared("f32", BLOCK), k:var("f32", 0)
    k:range(0, n, function(i)
      tile[k.thread.x] = x[i + k.thread.x]
      k:barrier()
      total:set(k:fma(total, 0.5, tile[BLOCK - 1 - k.thread.x]))
      k:barrier()
    end)
    out[global_id(k)] = total
  end)
  local work = workload_of(function(gpu)
    launch(gpu, sum, { 1200, gpu:array("f32", 1200 + BLOCK), gpu:array("f32", 64 * BLOCK) }, nil, 64)
  end)
  local r = compare(work, "skip", 0.05)
  lu.assertEquals({ r.sampled.method, r.sampled.outputs_valid }, { "trips", false })
  lu.assertTrue(r.sampled.timed_share < 0.25)
end

function T.test_a_few_launches_stand_for_many_like_ones()
  local last
  local work = workload_of(function(gpu)
    local from, to = gpu:array("i32", 32 * BLOCK), gpu:array("i32", 32 * BLOCK)
    for _ = 1, 200 do
      launch(gpu, increment, { from, to }, nil, 32)
      from, to = to, from
    end
    last = from:is_valid() and from:get(77)
  end)
  local r = compare(work, "skip", 0.02)
  lu.assertEquals({ r.sampled.method, r.sampled.outputs_valid }, { "launches", false })
  lu.assertTrue(r.sampled.timed_share < 0.15)
  lu.assertEquals({ gpux.run(tiny, work, { sampling = "execute" }).sampled.method, last }, { "launches", 200 })
end

local spin = {}
for name, iterations in pairs {
  given = function(_, n)
    return n
  end,
  by_range = function(k)
    return k:select(k.block.x:ge(1201) & k.block.x:lt(1203), 20000, 2)
  end,
  by_equality = function(k)
    return k:select(k.block.x:eq(777), 20000, 2)
  end,
  by_box = function(k)
    return k:select(k.block.x:eq(7) & (k.block.y - 21):to("u32"):lt(2), 20000, 2)
  end,
  by_remainder = function(k)
    return k:select((k.block.x % 1500):eq(1000), 20000, 2)
  end,
  by_hash = function(k)
    return k:select((k.block.x * 1103515245 + 2000000000):to("u32"):lt(3000000), 20000, 2)
  end,
  by_data = function(k, _, table)
    return table[k.block.x]
  end,
  triangular = function(k)
    return k.block.x // 40
  end,
} do
  spin[name] = gpux.kernel("spin", { "n:i32", "table:i32*", "out:f32*" }, function(k, n, table, out)
    local x = k:var("f32", out[global_id(k)])
    k:range(0, iterations(k, n, table), function()
      x:set(k:fma(x, x, 0.25))
    end)
    out[global_id(k)] = x
  end)
end

function T.test_heavy_blocks_are_never_missed()
  for _, name in ipairs { "by_range", "by_equality", "by_box", "by_remainder", "by_hash", "by_data", "triangular" } do
    local work = workload_of(function(gpu)
      local table = gpu:array("i32", 2000, 2)
      table:set(1555, 20000)
      launch(gpu, spin[name], { 0, table, gpu:array("f32", N) }, nil, name == "by_box" and { 40, 50 } or 2000)
    end)
    compare(work, "skip", 0.04)
    compare(work, "skip", 0.04, tiny:with { ["dram.bandwidth"] = "8GB/s" }) -- which must warm after fast-forwards
  end
end

local make = dofile(helpers.home .. "/tests/bench/sampling_workloads.lua")

---Gives the reason, once every counter has been found to be that of full detail.
local function assert_whole(work, sampling, arch)
  local r, full = gpux.run(arch or tiny, work, { sampling = sampling }), gpux.run(arch or tiny, work)
  local sampled = r.sampled
  lu.assertEquals({ sampled.method, sampled.error, sampled.outputs_valid }, { "whole", 0, true })
  r.sampled, r.launches, full.launches = nil, nil, nil
  lu.assertEquals(r, full)
  return sampled.reason
end

function T.test_a_wide_estimate_is_rolled_back_with_its_writes()
  local halves = gpux.kernel("halves", { "x:i32*", "total:i32*" }, function(k, x, total)
    x[global_id(k)] = x[global_id(k)] + 1
    k:when(k.block.x:lt(BLOCKS // 2), function()
      for _ = 1, 6 do
        k:atomic_add(total, 0, 1)
      end
    end)
  end)
  local work = workload_of(function(gpu)
    local x, total = gpu:array("i32", N), gpu:array("i32", BLOCK)
    launch(gpu, increment, { x, gpu:array("i32", N) }, false, 100) -- so that the caches are not empty
    launch(gpu, halves, { x, total })
    launch(gpu, increment, { x, gpu:array("i32", N) }, false, 100)
    assert(table.concat(x:list()) == ("1"):rep(N) and total:get(0) == 6 * N // 2)
  end)
  for _, rest in ipairs { "skip", "execute" } do
    lu.assertStrContains(assert_whole(work, rest), "over 10% off")
  end
end

function T.test_a_product_of_under_a_wave_is_timed_whole()
  local arch = gpux.arch("h100"):with { sms = 16, ["l2.slices"] = 10, ["l2.size"] = "5MiB" }
  lu.assertStrContains(assert_whole(make.gemm(64, 8, 8, 1664), "skip", arch), "over 10% off")
end

function T.test_a_loop_with_phases_is_not_taken_for_its_start()
  compare(make.loop_phases(64, 600, 8), "skip", 0.05)
end

function T.test_a_part_of_the_grid_that_reuses_its_data_is_found()
  local starved = tiny:with { ["dram.bandwidth"] = "8GB/s" }
  compare(make.hot_middle(2400, 0), "skip", 0.05, starved)
  compare(make.wrapped_middle(4800, 2048), "skip", 0.05, starved)
end

function T.test_data_that_is_read_again_much_later_is_not_taken_for_misses()
  compare(make.table_rows(1500, 12), "skip", 0.05, tiny:with { ["l2.size"] = "512KiB" })
end

function T.test_later_launches_find_what_untimed_work_would_have_left_in_l2()
  local work, roomy = make.fill_then_walk(1 << 17, 1), tiny:with { ["l2.size"] = "2MiB" }
  local r, full = compare(work, "execute", 0.03, roomy)
  lu.assertEquals({ r.sampled.method, r.launches[2].dram.read_bytes }, { "waves", full.launches[2].dram.read_bytes })
  lu.assertStrContains(assert_whole(work, "skip", roomy), "ran again")
end

function T.test_some_of_the_benchmark()
  local cases = " 'vecadd(block=64' 'blur(1024)@t4' 'hashed(5000,1048576)@h100' 'iterated(16384,100)@v100'"
  local status, text = helpers.cli(files.shell_quote(helpers.home .. "/tests/bench/sampling.lua") .. cases)
  lu.assertEquals(status, 0, text)
  lu.assertStrMatches(text, ".*grids +4 +4 +0 .*launches +1 +1 +0 .*")
end

function T.test_executed_work_keeps_its_error_where_the_cache_is_not_lru()
  local bench = files.shell_quote(helpers.home .. "/tests/bench/sampling.lua")
  local status, text = helpers.cli(bench .. " execute 'attention(heads=120,n=128)@narrow'")
  lu.assertEquals(status, 0, text)
  lu.assertStrMatches(text, ".*held_out +1 .*")
end

function T.test_a_region_of_scattered_addresses_is_found()
  local strided = gpux.kernel("strided", { "from:i32*", "to:i32*" }, function(k, from, to)
    local is_scattered = k.block.x // 400 % 10 // 7 * (9 - k.block.x // 400) // 2 -- 1 from 2800 to 3199
    to[global_id(k)] = from[global_id(k) * (1 + 8 * is_scattered) % N]
  end)
  local work = workload_of(function(gpu)
    launch(gpu, strided, { gpu:array("i32", N), gpu:array("i32", N) })
  end)
  compare(work, "skip", 0.04)
end

function T.test_the_misses_after_a_fast_forward_are_not_taken_for_the_rule()
  local window = gpux.kernel("window", { "from:i32*", "to:i32*" }, function(k, from, to)
    local sum = k:var("i32", 0)
    for back = 0, 7 do
      sum:set(sum + from[global_id(k) + back * 8 * BLOCK])
    end
    to[global_id(k)] = sum
  end)
  local work = workload_of(function(gpu)
    launch(gpu, window, { gpu:array("i32", 2 * N), gpu:array("i32", N) })
  end)
  local r = compare(work, "skip", 0.03, tiny:with { ["l2.size"] = "64KiB", ["dram.bandwidth"] = "8GB/s" })
  lu.assertEquals(r.sampled.method, "waves")
end

function T.test_policies_counts_are_scaled()
  local counting = gpux.scheduler {
    name = "counting",
    pick = function(self, ready)
      self:count "picks"
      return ready[1]
    end,
  }
  local r = gpux.run(tiny:with { ["sm.scheduler"] = counting }, vecadd, { sampling = "skip" })
  lu.assertEquals({ r.sampled.method, r.counters.picks }, { "waves", r.warp_instructions })
  r = gpux.run(tiny:with { ["sm.scheduler"] = counting }, vecadd:with { n = 20000 }, { sampling = "execute" })
  lu.assertStrContains(r.sampled.reason, "not built in")
end

function T.test_a_launch_with_more_work_is_not_taken_for_the_others()
  local r = compare(
    workload_of(function(gpu)
      local table, out = gpu:array("i32", 16, 8), gpu:array("f32", N)
      for i = 1, 40 do
        table:set(5, i == 25 and 3000 or 8)
        launch(gpu, spin.by_data, { 0, table, out }, nil, 16)
        launch(gpu, spin.given, { i == 33 and 3000 or 8, table, out }, nil, 16)
      end
    end),
    "execute",
    0.02
  )
  lu.assertEquals({ r.launches[47].sampled.method, r.launches[49].sampled.method }, { "launches", "whole" })
end

function T.test_irregular_workloads_keep_their_outputs()
  local cases = { bfs = { n = 1 << 14 }, mandelbrot = { n = 128 }, spmv = { n = 1 << 15, longest_row = 4 } }
  for name, params in pairs(cases) do
    params.block = BLOCK
    lu.assertTrue(compare(gpux.workload(name):with(params), "skip", 0.04).sampled.outputs_valid, name)
  end
end

function T.test_skipped_outputs_cannot_be_read_and_taint_what_follows()
  local gpu <close> = gpux.device(tiny)
  local a, b, c, d = gpu:array("i32", N), gpu:array("i32", N), gpu:array("i32", N), gpu:array("i32", N)
  launch(gpu, increment, { a, b }, "skip")
  lu.assertEquals({ a:is_valid(), b:is_valid(), a:get(0) }, { true, false, 0 })
  for _, read in ipairs { b.get, b.list } do
    helpers.fails(function()
      read(b, read == b.get and 0 or nil)
    end, "not valid", "is_valid", '"execute"')
  end
  helpers.fails(function()
    gpu:copy({}, b, { count = 4 })
  end, "not valid")

  gpu:launch(increment, { grid = 1, block = BLOCK, args = { b, c }, timing = false })
  launch(gpu, increment, { a, d }, false, 1)
  lu.assertEquals({ c:is_valid(), d:get(0) }, { false, 1 })
  gpu:copy(d, c, { count = 1 })
  lu.assertFalse(d:is_valid())
  gpu:copy(d, a)
  lu.assertEquals({ d:get(0), c:fill(3):get(0) }, { 0, 3 })
end

function T.test_nothing_steers_by_skipped_data()
  local gather = gpux.kernel("gather", { "at:i32*", "from:i32*", "to:i32*" }, function(k, at, from, to)
    local tile = k:shared("i32", BLOCK)
    tile[k.thread.x] = at[global_id(k)]
    k:barrier()
    to[global_id(k)] = from[tile[BLOCK - 1 - k.thread.x]]
  end)
  local gpu <close> = gpux.device(tiny)
  local valid, skipped, out = gpu:array("i32", N), gpu:array("i32", N), gpu:array("i32", N)
  launch(gpu, increment, { valid, skipped }, "skip")
  launch(gpu, gather, { valid, skipped, out }, false, 4) -- it only carries the values
  lu.assertFalse(out:is_valid())
  helpers.fails(function()
    launch(gpu, gather, { skipped, valid, out }, false, 4)
  end, "kernel 'gather' takes an address from data that is not valid")
  helpers.fails(function()
    launch(gpu, spin.by_data, { 0, skipped, gpu:array("f32", N) }, "skip")
  end, "kernel 'spin' takes a branch from data that is not valid")

  local together = { grid = 2, block = BLOCK, args = { valid, valid }, cooperative = true }
  helpers.fails(function()
    gpu:launch(increment, together)
  end, "There is no telling, because it is cooperative")
  skipped:free()
  out:free()
  gpu:launch(increment, together)
end

function T.test_machine_code_divides_skipped_data_without_its_slow_path()
  helpers.skip_without "nvdisasm"
  helpers.skip_without "ptxas"
  local divide = gpux.kernel("divide", { "from:f32*", "to:f32*" }, function(k, from, to)
    to[global_id(k)] = 3 / from[global_id(k)] + 1
  end)
  local work = workload_of(function(gpu)
    local a, b, c = gpu:array("f32", N, 2), gpu:array("f32", N), gpu:array("f32", N)
    gpu.code = "sass"
    launch(gpu, divide, { a, b })
    launch(gpu, divide, { b, c }) -- most of `b` is still 0
  end)
  local r = compare(work, "skip", 0.04, tiny:with { ["sm.isa"] = "sm_80" })
  lu.assertEquals({ r.code, r.launches[1].sampled.method, r.launches[2].sampled.method }, { "sass", "waves", "waves" })
end

function T.test_what_cannot_be_sampled_is_timed_whole()
  local ticket = gpux.kernel("ticket", { "next:i32*", "out:i32*" }, function(k, next, out)
    k:when(k.thread.x:eq(0), function()
      out[k:atomic_add(next, 0, 1)] = k.block.x
    end)
  end)
  local turns = gpux.kernel("turns", { "turn:i32*", "out:i32*" }, function(k, turn)
    k:when(k.thread.x:eq(0), function()
      k:loop(function()
        return k:atomic_add(turn, 0, 0):ne(k.block.x)
      end, function() end)
      k:atomic_add(turn, 0, 1)
    end)
  end)
  for reason, case in pairs {
    ["depends on other blocks"] = { ticket, 1000 },
    ["wait for each other"] = { turns, 100 },
    ["cooperative"] = { increment, 8, cooperative = true },
    ["too few waves"] = { increment, 20 },
    ["memory of the host"] = { increment, 100, array = "host_array" },
    ["beside it"] = { increment, 400, streams = 2 },
  } do
    local work = workload_of(function(gpu)
      for _ = 1, case.streams or 1 do
        local args = { gpu[case.array or "array"](gpu, "i32", N), gpu:array("i32", N) }
        local place = case.streams and gpu:stream() or gpu
        place:launch(case[1], { grid = case[2], block = BLOCK, args = args, cooperative = case.cooperative })
      end
    end)
    lu.assertStrContains(assert_whole(work, "skip"), reason)
  end
end

function T.test_the_clock_moves_on_by_the_estimate()
  local gpu <close> = gpux.device(tiny)
  local stream, args = gpu:stream(), { gpu:array("i32", N), gpu:array("i32", N) }
  local r = stream:launch(increment, { grid = BLOCKS, block = BLOCK, args = args, sampling = "skip" })
  local after = stream:record()
  lu.assertEquals({ r.sampled.method, r.ended - r.started, after:cycle() }, { "waves", r.cycles, r.ended })
  lu.assertEquals(gpu:sync().sampled, r.sampled)
  helpers.fails(function()
    gpu:launch(increment, { grid = BLOCKS, block = BLOCK, args = args, sampling = "skip", max_cycles = r.cycles // 2 })
  end, "max_cycles")
end

function T.test_a_fault_in_a_skipped_block_is_found()
  local gpu <close> = gpux.device(tiny)
  helpers.fails(function()
    launch(gpu, increment, { gpu:array("i32", N - 1), gpu:array("i32", N) }, "skip")
  end, "outside array")
end

function T.test_wrong_settings_are_refused()
  for words, given in pairs {
    ['"execute" or "skip"'] = { sampling = "some" },
    ["tolerance"] = { sampling = { tolerance = 3 } },
    ["rest"] = { sampling = { rst = "skip" } },
    ["no profile"] = { sampling = true, profile = true },
  } do
    helpers.fails(function()
      gpux.run(tiny, vecadd:with { n = 64 }, given)
    end, words)
  end
  for _, flags in ipairs {
    "--sampling all",
    "--tolerance 0.1",
    "--sampling skip --profile",
    "--sampling skip --tolerance x",
  } do
    lu.assertEquals(helpers.cli("run v100 vecadd " .. flags), 2, flags)
  end
  lu.assertEquals(helpers.cli "exec --arch v100 --sampling skip -- true", 2)
end

function T.test_the_command_line_marks_its_report()
  local command = "run v100 vecadd sms=1 sm.max_blocks=4 l2.size=128KiB workload.n=200000 workload.block=64 --sampling "
  local status, text = helpers.cli(command .. "skip")
  lu.assertEquals(status, 0)
  lu.assertStrContains(text, "Sampled: the figures here are estimates")
  lu.assertStrContains(text, "work was skipped, so they were not checked")
  local sampled = json.decode((select(2, helpers.cli(command .. "execute --json")))).sampled
  lu.assertEquals({ sampled.method, sampled.outputs_valid }, { "waves", true })
end

function T.test_a_program_runs_sampled()
  local r = programs.pass("--arch v100 sms=8 --sampling execute", programs.plain "basics")
  lu.assertEquals(r.sampled.reason, "it has too few waves")
end

function T.test_a_recording_counts_skipped_outputs_as_unchecked()
  local recording = require "gpux.exec.recording"
  lu.assertEquals(programs.gpux("record -o basics.gpux -- " .. programs.plain "basics"), 0)
  local path, TIMES = helpers.scratch .. "/repeated.gpux", 12
  local writer <close> = recording.create(path)
  recording.each_command(helpers.scratch .. "/basics.gpux", function(command)
    if command.op == "about" then
      command.launches = command.launches:rep(TIMES)
      return writer:finish(command)
    end
    for _ = 1, command.op == "launch" and TIMES or 1 do
      writer:add(command)
    end
  end)
  local r = gpux.run(tiny, path, { sampling = "skip" })
  lu.assertEquals({ r.sampled.method, r.sampled.outputs_valid }, { "launches", false })
  lu.assertTrue(r.metrics.outputs.unchecked >= 2) -- the array, and the count of launches
  lu.assertTrue(r.metrics.outputs.exact > 0) -- of arrays that no kernel wrote
end

function T.test_a_runs_setting_reaches_its_systems()
  local work = workload_of(function(gpu)
    local pair <close> = gpux.system { arch = gpu.arch, gpus = 2 }
    launch(pair.gpus[2], increment, { pair.gpus[2]:array("i32", N), pair.gpus[2]:array("i32", N) })
  end)
  lu.assertEquals(compare(work, "skip", 0.03).sampled.method, "waves")
end

local function sweep(sampling)
  local out = options.out
  options.out = helpers.scratch
  local study
  helpers.capture(function()
    study = gpux.sweep { name = "sampled", arch = tiny, workloads = vecadd, sampling = sampling }
  end)
  options.out = out
  return study
end

function T.test_a_sweep_keys_and_marks_its_points()
  for i, sampling in ipairs { false, "execute", { rest = "skip", tolerance = 0.05 }, "skip" } do
    lu.assertEquals(sweep(sampling).computed, 1, i)
  end
  local study = sweep { rest = "skip" }
  lu.assertEquals({ study.reused, study.rows[1].result.sampled.method }, { 1, "waves" })
  lu.assertStrContains(files.read(study.csv), "sampled.error,sampled.error_cycles,sampled.method")
  local printed = helpers.capture(function()
    study:print { "cycles" }
  end)
  lu.assertStrContains(printed, "Sampled: 1 of 1 points are estimates")
  local page = files.read(study.folder .. "/report.html")
  local summary = browser.visit(page, "return document.getElementById('summary').textContent")
  lu.assertStrContains(summary, "Sampled: the results of 1 point are estimates")
  lu.assertStrContains(summary, "outputs were not checked")
end

return T
