local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"

local T = {}
local v100 = gpux.arch "v100"

function T.test_with_makes_a_new_value()
  local wide = v100:with {
    name = "wide-volta",
    sm = { partitions = 2, warp_size = 64, scheduler = "oldest_first", units = { fp32 = { cores = 32, latency = 4 } } },
    ["l2.size"] = "12MiB",
  }
  lu.assertEquals(
    { wide.name, wide.sm.warp_size, wide.l2.size, wide.clock },
    { "wide-volta", 64, 12 << 20, 1380000000 }
  )
  lu.assertEquals({ wide["sm.units.fp32.cores"], wide.sm.max_warps, wide.totals.fp32_cores }, { 32, 64, 80 * 2 * 32 })
  lu.assertEquals({ v100.sm.warp_size, v100.l2.size }, { 32, 6 << 20 })
  helpers.fails_here(function()
    v100.sm.warp_size = 64 -- here
  end, "never changes", '["sm.warp_size"]')
end

function T.test_values_take_units()
  local function read(key, value)
    return v100:with({ [key] = value, ["l1.unified"] = false })[key]
  end
  lu.assertEquals(read("l1.size", "64KB"), 65536)
  lu.assertEquals(read("l1.size", "64kB"), 64000)
  lu.assertEquals(read("l2.size", "1.5 MiB"), 3 << 19)
  lu.assertEquals(read("clock", "1.38 GHz"), 1380000000)
  lu.assertEquals(read("dram.bandwidth", "1.555TB/s"), 1555000000000)
  lu.assertEquals(read("l2.bandwidth", "1000B/cycle"), 1380000000000)
  lu.assertEquals(read("dram.latency", "500ns"), 690)
  lu.assertEquals(read("dispatch.launch_latency", "2.5us"), 2.5e-6)
  lu.assertEquals(read("sm.scheduler", "GTO"), "greedy")
  lu.assertEquals(read("sm.scheduler", "round-robin"), "round_robin")
  lu.assertEquals(read("sm.shared.carveouts", { 0, "8KiB", 2 ^ 16 }), { 0, 8192, 65536 })
  lu.assertEquals(math.type(read("sm.max_warps", 128 / 4)), "integer")
end

function T.test_a_wrong_value_names_the_key_what_it_got_and_what_is_allowed()
  local cases = {
    { "sm.warp_size", 48, "sm.warp_size: got 48, expected a power of two from 4 to 64" },
    { "sm.partitions", 2.5, "got 2.5, expected a whole number from 1 to 64" },
    { "sms", 0, "got 0" },
    { "sms", 0 / 0, "nan" },
    { "sms", true, "got true" },
    { "sms", { 1, 2 }, "{1,2}" },
    { "sms", print, "got a function" },
    { "sm.scheduler", "fastest", '"greedy" ("gto"), "round_robin"' },
    { "clock", 1380, "got 1380, expected 1MHz to 100GHz" },
    { "l2.size", "6 parsecs", '"6 parsecs"' },
    { "l2.size", "6Mb", '"6Mb"' },
    { "l2.size", "1e99", '"1e99"' },
    { "l2.size", 1024, "l2.line x l2.ways x l2.slices" },
    { "l2.latency", 20, "more than the 28 cycles" },
    { "l2.domains", 3, "l2.slices (32)" },
    { "l1.line", 256, "l2.line (128)" },
    { "sm.shared.size", "200KiB", "l1.size (131072" },
    { "sm.units.fp32.shares", "fp32", "none of its own" },
    { "dram.bandwidth", "900GB", "the units are PB/s TB/s GB/s" },
    { "totals.fp32_cores", 1, "read-only" },
    { "sm", 4, "a group of keys" },
  }
  for _, case in ipairs(cases) do
    helpers.fails_here(function()
      v100:with { [case[1]] = case[2] } -- here
    end, case[1], case[3])
  end
end

function T.test_a_misspelt_name_gets_a_suggestion()
  helpers.fails_here(function()
    gpux.arch { sm = { warpsize = 64 } } -- here
  end, "'sm.warpsize'", "did you mean 'sm.warp_size'")
  helpers.fails(function()
    gpux.arch { partitions = 2 }
  end, "did you mean 'sm.partitions'")
  helpers.fails(function()
    print(v100.l2.sise)
  end, "did you mean 'l2.size'")
  helpers.fails(function()
    gpux.arch "v1000"
  end, "did you mean 'v100'")
  helpers.fails(function()
    gpux.arch "aldebran"
  end, "did you mean 'aldebaran'")
  helpers.fails(function()
    v100:with { sm = { warp_size = 64 }, ["sm.warp_size"] = 32 }
  end, "set twice")
  helpers.fails(function()
    v100.with { sms = 1 }
  end, "colon")
end

function T.test_a_latency_changes_only_what_its_level_adds()
  local slower = v100:with { ["l1.latency"] = 38 }
  lu.assertEquals({ slower.l2.latency, slower.dram.latency }, { 222, v100.dram.latency + 10 })
  local pinned = v100:with { l1 = { latency = 38 }, dram = { latency = 430 } }
  lu.assertEquals({ pinned.l2.latency, pinned.dram.latency }, { 222, 430 })
end

function T.test_the_clock_moves_the_chip_and_not_dram()
  local faster = v100:with { clock = "2760MHz" }
  lu.assertEquals({ faster.l2.latency, faster.dram.latency }, { 212, 212 + 2 * (v100.dram.latency - 212) })
  lu.assertEquals({ faster.l2.bandwidth, faster.dram.bandwidth }, { 2 * v100.l2.bandwidth, 900000000000 })
end

function T.test_totals_are_kept_when_their_parts_change()
  local cut = v100:with { l2 = { slices = 5 }, dram = { channels = 144 }, ["sm.partitions"] = 3 }
  for _, key in ipairs { "l2.size", "l2.bandwidth", "dram.bandwidth", "sm.max_warps", "sm.registers" } do
    lu.assertEquals(cut[key], v100[key], key)
  end
end

function T.test_an_arch_comes_from_a_file()
  lu.assertEquals(gpux.arch(helpers.write("mine.lua", "return { sms = 7 }")).name, "mine")
  lu.assertEquals(gpux.arch(helpers.write("b.lua", 'return require("gpux").arch("t4"):with { sms = 7 }')).sms, 7)
  helpers.fails(function()
    gpux.arch(helpers.write("empty.lua", ""))
  end, "empty.lua must return an arch")
  helpers.fails(function()
    gpux.arch(helpers.write("wrong.lua", 'return require("gpux").arch { sms = 0 }'))
  end, "sms: got 0", "wrong.lua")
end

function T.test_cores_that_cannot_be_fed_earn_a_warning()
  local _, errors = helpers.capture(function()
    v100:with { ["sm.units.fp32.cores"] = 65 }
    v100:with { ["sm.units.int.cores"] = 64, ["sm.issue_width"] = 2 }
  end)
  lu.assertStrContains(errors, "sm.units.fp32.cores is 65")
  lu.assertNotStrContains(errors, "int")
end

function T.test_a_row_miss_longer_than_the_latency_earns_a_warning()
  helpers.capture(function()
    local slow_rows = v100:with { dram = { latency = 430, row_miss = "1us" } }
    lu.assertStrContains(slow_rows:warnings()[1], "only 157 ns of its 1000")
  end)
end

function T.test_occupancy_agrees_with_nvidias_calculator()
  local archs, rows = {}, 0
  for line in io.lines(helpers.home .. "/tests/data/occupancy.csv") do
    local name, block, registers, shared, blocks, limits = line:match "^(%w+),(%d+),(%d+),(%d+),(%d+),(%S+)"
    if name then
      archs[name], rows = archs[name] or gpux.arch(name), rows + 1
      local answer = gpux.occupancy(archs[name], { block = block + 0, registers = registers + 0, shared = shared + 0 })
      lu.assertEquals({ answer.blocks_per_sm, table.concat(answer.limiters, "+") }, { blocks + 0, limits }, line)
    end
  end
  lu.assertEquals(rows, 1000)
end

function T.test_registers_are_counted_by_partition()
  local answer = gpux.occupancy("h100", { block = 256, registers = 33 })
  lu.assertEquals({ answer.blocks_per_sm, answer.theoretical, answer.limiter }, { 6, 0.75, "registers" })
end

function T.test_a_preferred_carveout_rounds_up_to_one_that_holds_a_block()
  local function fit(arch, percent, kib)
    local answer = gpux.occupancy(arch, { block = 64, shared = kib * 1024, carveout = percent })
    return { answer.carveout // 1024, answer.blocks_per_sm }
  end
  lu.assertEquals(fit("h100", 50, 10), { 132, 132 // 11 }) -- a block also takes a reserved KiB
  lu.assertEquals(fit("h100", 0, 40), { 64, 1 })
  lu.assertEquals(fit("h100", 100, 0), { 228, 32 })
  lu.assertEquals(fit(v100:with { ["l1.unified"] = false }, 0, 8), { 96, 12 })
  helpers.fails(function()
    fit("h100", 101, 0)
  end, "carveout")
end

-- Nsight Compute's launch__shared_mem_config_size on an H100. Its shared bytes include the reserved KiB.
function T.test_the_drivers_carveout_is_an_h100s()
  for name, row in pairs { -- threads, registers, shared, carve-out
    batched_solve = { 128, 208, 1024, 32768 },
    hash_join_512 = { 512, 16, 1024, 16384 },
    hash_join_1024 = { 1024, 16, 1024, 8192 },
    bitonic_sort = { 512, 18, 5120, 65536 },
    crc32 = { 256, 23, 5120, 102400 },
    fft = { 256, 21, 9216, 135168 },
    hgemm_mma = { 256, 122, 50176, 135168 },
    hash_join_196 = { 256, 16, 25088, 200704 },
  } do
    local answer = gpux.occupancy("h100", { block = row[1], registers = row[2], shared = row[3] - 1024 })
    lu.assertEquals(answer.carveout, row[4], name)
  end
end

function T.test_the_tighter_of_warps_and_threads_is_full_occupancy()
  local answer = gpux.occupancy(v100:with { ["sm.warp_size"] = 64 }, { block = { 16, 16 } })
  lu.assertEquals({ answer.warps_per_sm, answer.theoretical, answer.limiter }, { 32, 1, "threads" })
  lu.assertEquals(gpux.occupancy(v100, { block = 2048 }).blocks_per_sm, 0)
end

function T.test_names_of_systems_and_cost_tables_are_as_free_as_presets()
  local system <close> = gpux.system "DGX-A100"
  lu.assertEquals({ system.name, gpux.estimate.costs("12NM GDDR6").name }, { "dgx_a100", "12nm_gddr6" })
end

function T.test_settings_that_contain_themselves_are_refused()
  local unit, endless = { cores = 8 }, {}
  lu.assertEquals(gpux.arch({ sm = { units = { int = unit, sfu = unit } } }).sm.units.sfu.cores, 8)
  endless.a, endless.b = endless, endless
  helpers.fails(function()
    gpux.arch { sm = endless }
  end, "sm.a is a table that contains itself")
end

return T
