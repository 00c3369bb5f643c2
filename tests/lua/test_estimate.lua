-- Expected values are counted by hand, for a tiny design and cost tables with one price in them.
local columns = require "gpux.columns"
local costs = require "gpux.estimate.costs"
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local tables = require "gpux.base.tables"

local T = {}
local estimate = gpux.estimate
local v100 = gpux.arch "v100"

local tiny = gpux.arch {
  sms = 2,
  clock = "1GHz",
  sm = {
    partitions = 2,
    issue_width = 3,
    max_warps = 16,
    max_threads = 512,
    max_blocks = 8,
    registers = 8192,
    register_file = { banks = 2, ports = 3 },
    icache = { line = 64, ways = 2, prefetch = 5, l0 = { size = "1KiB" }, l1 = { size = "8KiB", width = 24 } },
    constant = { size = 512, line = 32, ways = 4, interval = 2, l2 = { size = "2KiB", line = 128 } },
    barrier_interval = 2,
    units = {
      fp32 = { cores = 16 },
      int = { cores = 8 },
      fp64 = { cores = 5, per = "sm" },
      sfu = { cores = 2 },
      fp16 = { cores = 6 },
      custom = { cores = 7 },
      tensor = { cores = 3, flops = { f16 = 10, bf16 = 20, tf32 = 30, int8 = 40 }, f32_passes = 2 },
      ldst = { cores = 4, queue = 3, operand_width = 48, wavefront_interval = 4 },
    },
    shared = { size = "16KiB", banks = 16 },
  },
  l1 = { size = "64KiB", ways = 4, mshrs = 10, write_buffers = 5, width = 64, banks = 8, tag_banks = 2 },
  tlb = { entries = 9 },
  ["l1.miss_queue"] = 100,
  crossbar = { width = 32, request_width = 16, write_merging = 3 },
  gpc = { sms = 2, width = 48, request_width = 100, multicast = 4 },
  ["l2.request_share"] = 25,
  ["l2.atomics"] = { word_interval = 2, float_interval = 4, sector_interval = 0.5 },
  l2 = { size = "1MiB", slices = 4, ways = 8, mshrs = 6, write_buffers = 3, bandwidth = "128B/cycle" },
  l3 = { size = "2MiB", slices = 2, sector = 64, ways = 32, mshrs = 7, write_buffers = 2, bandwidth = "64B/cycle" },
  dram = { channels = 4, bandwidth = "100GB/s", banks = 8, queue = 2, row_size = "1KiB", write_batch = 5 },
  dispatch = { block_interval = 0.5, warp_interval = 4, warp_setup = 8, first_wave = 3 },
  cluster = { max_blocks = 2, sms = 2, width = 20 },
  pcie = { bandwidth = "16GB/s" },
  nvlink = { links = 3, link_bandwidth = "40GB/s" },
}

-- 20 lanes are active on average, and 10 instructions are branches.
local counted = {
  cycles = 2000,
  seconds = 2e-6,
  warp_instructions = 100,
  thread_instructions = 2000,
  units = {
    fp32 = { instructions = 40 },
    int = { instructions = 25 },
    fp64 = { instructions = 3 },
    sfu = { instructions = 7 },
    ldst = { instructions = 9 },
    fp16 = { instructions = 4 },
    tensor = { instructions = 2, busy_cycles = 7 },
  },
  shared = { passes = 9 },
  l1 = { sectors = 50, fetched_sectors = 20, written_sectors = 11 },
  l2 = { sectors = 31, fetched_sectors = 12, written_sectors = 4 },
  l3 = { sectors = 8, fetched_sectors = 3, written_sectors = 1 },
  dram = { read_bytes = 192, write_bytes = 64, requests = 4, row_hits = 1 },
}

local free = estimate.costs()
for _, entry in ipairs(costs.entries) do
  local is_factor = entry:find "^scale" or entry == "area.sm.overhead" or entry == "voltage.supply"
  free = free:with { [entry] = is_factor and 1 or 0 }
end

---The parts are those expected and otherwise 0, and the total is their sum.
local function assert_parts(estimated, expected, what)
  local sum = 0
  for name, value in pairs(tables.merge(estimated.parts, expected)) do
    local wanted = expected[name] or 0
    lu.assertAlmostEquals(estimated.parts[name], wanted, 1e-12 * value, what .. " in " .. name)
    sum = sum + wanted
  end
  lu.assertAlmostEquals(estimated.total, sum, 1e-12 * sum, what)
  lu.assertTrue(estimated.is_estimate)
end

local function times(parts, factor)
  local scaled = {}
  for name, value in pairs(parts) do
    scaled[name] = value * factor
  end
  return scaled
end

-- An entry, the scale that it follows, and how many of it `tiny` has in each part.
local AREAS = {
  { "sm.partition", "logic", { front_ends = 4 } },
  { "sm.issue_slot", "logic", { front_ends = 12 } },
  { "sm.issue_lane", "logic", { front_ends = 384 } },
  { "sm.warp", "logic", { warp_slots = 32 } },
  { "sm.thread", "logic", { warp_slots = 1024 } },
  { "sm.block", "logic", { warp_slots = 16 } },
  { "sm.register_byte", "sram", { registers = 65536 } },
  { "sm.port_lane", "logic", { registers = 4 * 2 * 3 * 32 } },
  { "sm.reuse_lane", "logic", { registers = 128 } },
  { "sm.warp_start", "logic", { front_ends = 0.5 } },
  { "sm.warp_setup", "logic", { front_ends = 0.25 } },
  { "sm.barrier_release", "logic", { front_ends = 1 } },
  { "sm.path_byte", "logic", { ldst = 4 * (48 + 128 / 4) } },
  { "sm.rest", "logic", { sm_rest = 2 } },
  { "lane.fp32", "logic", { fp32 = 64, l2 = 1 } },
  { "lane.int", "logic", { int = 32, l2 = 2 } },
  { "lane.fp64", "logic", { fp64 = 10 } },
  { "lane.sfu", "logic", { sfu = 8 } },
  { "lane.fp16", "logic", { fp16 = 24 } },
  { "lane.custom", "logic", { custom = 28 } },
  { "lane.multiplier", "logic", { int = 32 } },
  { "tensor.core", "logic", { tensor = 12 } },
  { "tensor.f16", "logic", { tensor = 120 } },
  { "tensor.bf16", "logic", { tensor = 240 } },
  { "tensor.tf32", "logic", { tensor = 360 } },
  { "tensor.int8", "logic", { tensor = 480 } },
  { "tensor.f32_sum", "logic", { tensor = 60 } },
  { "lane.ldst", "logic", { ldst = 16 } },
  { "lane.ldst_entry", "logic", { ldst = 384 } },
  { "shared.bank", "logic", { shared = 32 } },
  { "shared.crosspoint", "logic", { shared = 1024 } },
  { "cache.l1_byte", "sram", { l1 = 131072, icache = 20480, constant = 1024 + 4096 } },
  { "cache.l2_byte", "sram", { l2 = 1048576 } },
  { "cache.l3_byte", "sram", { l3 = 2097152 } },
  { "cache.tag", "sram", { l1 = 1024, l2 = 8192, l3 = 16384, icache = 320, constant = 32 + 32 } },
  { "cache.sector", "sram", { l1 = 4096, l2 = 32768, l3 = 32768 } },
  { "cache.way", "logic", { l1 = 8 + 6, l2 = 32, l3 = 64, icache = 8, constant = 8 } },
  { "cache.port_byte", "logic", { l1 = 128, l2 = 128, l3 = 64, icache = 48, shared = 40 } },
  { "cache.mshr", "logic", { l1 = 20, l2 = 24, l3 = 14, icache = 20 } },
  { "cache.write_buffer", "logic", { l1 = 10, l2 = 12, l3 = 4, dram = 20 } },
  { "cache.bank", "logic", { l1 = 16, constant = 1 } },
  { "cache.tag_bank", "logic", { l1 = 4 } },
  { "cache.tlb_entry", "sram", { l1 = 18 } },
  { "cache.queued_line", "sram", { l1 = 200 } },
  { "cache.inlet_byte", "logic", { l2 = 32 } },
  { "cache.atomic_sector", "logic", { l2 = 8 } },
  { "cache.slice", "logic", { l2 = 4, l3 = 2 } },
  { "chip.link_byte", "logic", { crossbar = (64 + 48 + 32 + 32) / 4 + 128 } }, -- two SMs cannot fill 100 bytes
  { "chip.joined_read", "logic", { crossbar = 3 } },
  { "chip.first_block", "logic", { rest = 3 } },
  { "chip.block_start", "logic", { rest = 2 } },
  { "chip.rest", "none", { rest = 1 } },
  { "link.pcie", "logic", { links = 16 } },
  { "link.nvlink", "logic", { links = 120 } },
  { "link.nvlink_phy", "none", { links = 3 } },
  { "dram.phy", "none", { dram = 100 } },
  { "dram.channel", "logic", { dram = 4 } },
  { "dram.entry", "logic", { dram = 64 } },
}

function T.test_area_counts_each_thing()
  for _, case in ipairs(AREAS) do
    local priced = free:with { ["area." .. case[1]] = 1e6, scale = { logic = 2, sram = 3 } }
    assert_parts(estimate.area(tiny, priced), times(case[3], ({ logic = 2, sram = 3, none = 1 })[case[2]]), case[1])
  end
end

function T.test_the_overhead_is_for_the_sm_only()
  local area = estimate.area(tiny, free:with { area = { sm = { overhead = 1.5 }, cache = { mshr = 1e6 } } })
  assert_parts(area, { l1 = 30, icache = 30, l2 = 24, l3 = 14 }, "overhead")
  lu.assertEquals(area.sm, 30)
end

local function part(name, settings, prices)
  return estimate.area(tiny:with(settings), free:with { area = prices }).parts[name]
end

function T.test_borrowed_lanes_cost_a_share()
  local prices = { lane = { int = 1e6, borrowed = 0.25 } }
  lu.assertEquals(part("int", { ["sm.units.int.shares"] = "fp32" }, prices), 4 * 2)
  -- Only 16 of these have a lender.
  lu.assertEquals(part("int", { ["sm.units.int"] = { shares = "fp32", cores = 24 } }, prices), 4 * (4 + 8))
end

function T.test_an_l0_for_the_whole_sm_is_paid_for_once()
  lu.assertEquals(part("icache", { ["sm.icache.l0.per"] = "sm" }, { cache = { l1_byte = 1e6 } }), 2 * (1024 + 8192))
end

function T.test_tensor_types_share_their_multipliers()
  lu.assertEquals(part("tensor", {}, { tensor = { f16 = 1e6, int8 = 1e6, shared = 0.5 } }), 12 * (40 + 5))
end

function T.test_shared_memory_is_paid_for_once()
  local prices = { cache = { l1_byte = 1e6 } }
  lu.assertEquals(part("shared", {}, prices), 0)
  lu.assertEquals(part("shared", { ["l1.unified"] = false }, prices), 32768)
  lu.assertEquals(part("shared", { ["l1.size"] = 0 }, prices), 32768)
end

function T.test_only_usable_slots_are_paid_for()
  local wide = { ["sm.warp_size"] = 64, ["sm.max_blocks"] = 32 } -- 512 threads are 8 warps
  lu.assertEquals(part("warp_slots", wide, { sm = { warp = 1e6 } }), 16)
  lu.assertEquals(part("warp_slots", wide, { sm = { thread = 1e6 } }), 1024)
  lu.assertEquals(part("warp_slots", wide, { sm = { block = 1e6 } }), 16)
  lu.assertNil(part("l3", { ["l3.size"] = 0 }, {}))
end

-- Prices, the scale that they follow, and the joules of `counted`. 1e12 pJ are a joule.
local ENERGIES = {
  { { ["sm.instruction"] = 1e12 }, "logic", { front_ends = 100 } },
  { { ["lane.fp32"] = 1e12 }, "logic", { fp32 = 800 } },
  { { ["lane.int"] = 1e12 }, "logic", { int = 500 } },
  { { ["lane.fp64"] = 1e12 }, "logic", { fp64 = 60 } },
  { { ["lane.sfu"] = 1e12 }, "logic", { sfu = 140 } },
  { { ["lane.ldst"] = 1e12 }, "logic", { ldst = 180 } },
  { { ["lane.fp16"] = 1e12 }, "logic", { fp16 = 80 } },
  { { ["tensor.flop"] = 1e12 }, "logic", { tensor = 7 * 60 } }, -- tf32 counts double
  -- Bytes: 90 x 20 lanes of 3 words, and fp64's 3 x 20 again; 9 passes of 16 words; 70, 47 and 12 sectors.
  {
    { ["sram.byte"] = 1e12, ["sm.operands"] = 3 },
    "sram",
    { registers = 22320, shared = 576, l1 = 2240, l2 = 1504, l3 = 768 },
  },
  -- The same bytes, from arrays of 16, 64, 64, 256 and 1,024 KiB.
  {
    { ["sram.growth"] = 1e12, ["sm.operands"] = 3 },
    "sram",
    { registers = 22320 * 4, shared = 576 * 8, l1 = 2240 * 8, l2 = 1504 * 16, l3 = 768 * 32 },
  },
  { { ["chip.wire"] = 1e12 }, "wire", { crossbar = 31 * 32 * 5 } }, -- half of a 10 mm side
  { { ["chip.static"] = 3 }, "none", { static = 300 * 2e-6 } },
  { { ["chip.clock"] = 1e12 }, "none", { clock = 100 * 2000 } },
  { { ["dram.static"] = 3 }, "none", { dram_static = 300 * 2e-6 } },
  { { ["dram.interface"] = 1e12 }, "none", { dram = 256 } },
  { { ["dram.byte"] = 1e12 }, "none", { dram = 256 } },
  { { ["dram.row_byte"] = 1e12 }, "none", { dram_rows = 3072 } },
}

function T.test_energy_counts_each_event()
  local scale = { logic_energy = 2, sram_energy = 3, wire_energy = 5 }
  for i, case in ipairs(ENERGIES) do
    local priced = free:with { energy = case[1], scale = scale, ["area.chip.rest"] = 100e6 }
    local energy = estimate.energy(tiny, counted, priced)
    assert_parts(energy, times(case[3], scale[case[2] .. "_energy"] or 1), "case " .. i)
    lu.assertEquals(energy.power, energy.total / 2e-6)
  end
  local apart = tiny:with { ["l1.unified"] = false } -- shared memory's own array has 16 KiB
  lu.assertEquals(estimate.energy(apart, counted, free:with { ["energy.sram.growth"] = 1e12 }).parts.shared, 576 * 4)
end

function T.test_voltage_follows_the_clock_unless_it_is_given()
  local curve = free:with { voltage = { threshold = 0.25, per_ghz = 0.5, least = 0.625, supply = 0 } }
  for clock, volts in pairs { ["500MHz"] = 0.625, ["1GHz"] = 0.75, ["2GHz"] = 1.25 } do
    local arch = tiny:with { clock = clock }
    lu.assertEquals(estimate.energy(arch, counted, curve).voltage, volts)
    lu.assertEquals(estimate.energy(arch, counted, curve:with { ["voltage.supply"] = 0.5 }).voltage, 0.5)
  end
end

function T.test_the_dies_energy_follows_its_voltage_and_drams_does_not()
  local function parts_at(volts)
    return estimate.energy(tiny, counted, { ["voltage.supply"] = volts }).parts
  end
  local half = parts_at(0.5)
  for name, joules in pairs(parts_at(1)) do
    lu.assertEquals(half[name] / joules, name:find "^dram" and 1 or name == "static" and 1 / 8 or 1 / 4, name)
  end
end

function T.test_a_design_is_priced_in_its_own_process()
  lu.assertEquals(estimate.area "h100", estimate.area("h100", "5nm"))
  lu.assertEquals(estimate.area(tiny), estimate.area(tiny, "12nm"))
  local shrunk = tiny:with { process = "7nm" }
  lu.assertEquals(estimate.energy(shrunk, counted), estimate.energy(tiny, counted, "7nm"))
  lu.assertEquals(estimate.area(shrunk, "12nm"), estimate.area(tiny))
  for _, name in ipairs(gpux.archs()) do
    lu.assertTrue(estimate.area(name).total > 0, name)
  end
  helpers.fails(function()
    estimate.area(tiny:with { process = "7mn" })
  end, "did you mean '7nm'?")
end

function T.test_a_study_saves_each_designs_own_estimates()
  local study
  helpers.capture(function()
    local work, vary = helpers.small_workload "vecadd", { process = { "12nm", "5nm" } }
    study = gpux.sweep { name = "processes", arch = helpers.small, workloads = work, vary = vary, costs = true }
  end)
  lu.assertStrContains(files.read(study.folder .. "/results.csv"), "estimated.area")
  local loaded = gpux.load(study.folder)
  lu.assertTrue(loaded.has_costs)
  for _, row in ipairs(loaded.rows) do
    lu.assertEquals(columns.value(row, "estimated.area"), estimate.area(helpers.small, row.point.process).total)
  end
end

function T.test_energy_of_a_real_run()
  local n = 4096
  local result = gpux.run(helpers.small, gpux.workload("vecadd"):with { n = n })
  local priced = free:with { energy = { lane = { fp32 = 1e12 }, dram = { byte = 1e12 } } }
  -- An add for each element, and two arrays read; the sums stay in L2.
  local energy = estimate.energy(helpers.small, result, priced)
  assert_parts(energy, { fp32 = n, dram = 8 * n }, "vecadd")
  lu.assertNil(energy.parts.l3)
end

function T.test_every_entry_has_an_effect()
  local arch, default = tiny:with { ["sm.units.int.shares"] = "fp32" }, estimate.costs()
  for _, entry in ipairs(costs.entries) do
    local doubled = default:with { [entry] = entry == "voltage.supply" and 1 or 2 * default[entry] }
    lu.assertTrue(estimate.energy(arch, counted, doubled).total > estimate.energy(arch, counted).total, entry)
    local is_of_area = not (entry:find "energy" or entry:find "^voltage")
    lu.assertEquals(estimate.area(arch, doubled).total > estimate.area(arch).total, is_of_area, entry)
  end
end

function T.test_energy_needs_a_timed_result()
  local nothing = gpux.kernel("nothing", {}, function() end)
  local gpu <close> = gpux.device(helpers.small)
  local untimed = gpu:launch(nothing, { grid = 1, block = 32, timing = false })
  helpers.fails_here(function()
    estimate.energy(helpers.small, untimed) -- here
  end, "needs a timed result")
  for _, wrong in ipairs { v100, {}, 7 } do
    helpers.fails(function()
      estimate.energy(v100, wrong)
    end, "expected the result of a launch")
  end
end

function T.test_a_cost_table_never_changes()
  local default = estimate.costs()
  local changed = default:with { area = { lane = { fp32 = 1 } }, ["area.lane"] = { int = 2 }, ["scale.sram"] = 3 }
  lu.assertEquals({ changed.area.lane.fp32, changed["area.lane.int"], changed:table().scale.sram }, { 1, 2, 3 })
  lu.assertEquals(changed.area.lane.fp64, default.area.lane.fp64)
  default:table().scale.sram = 5
  lu.assertEquals({ default.name, default.scale.sram }, { "12nm", 1 })
  lu.assertEquals(estimate.costs(changed:table()):table(), changed:table())
  helpers.fails_here(function()
    default.scale.sram = 2 -- here
  end, "never changes", '["scale.sram"]')
end

function T.test_bad_costs_are_refused()
  for _, case in ipairs {
    { { ["area.lane.fp33"] = 1 }, "did you mean 'area.lane.fp32'?" },
    { { area = { lane = { fp32 = -1 } } }, "area.lane.fp32: got -1, expected a finite number" },
    { { ["scale.logic"] = 0 / 0 }, "expected a finite number" },
    { { ["scale.logic"] = math.huge }, "expected a finite number" },
    { { ["scale.logic"] = "2" }, "expected a finite number" },
    { { scale = 2 }, "expected a table of costs" },
    { { name = 2 }, "expected text" },
    { { scale = { logic = 1 }, ["scale.logic"] = 2 }, "scale.logic is set twice" },
    { { base = "7mn" }, "did you mean '7nm'?" },
    { "none/such.lua", "there is no cost table file" },
    { 7, "expected a cost table's name" },
    { v100, "got arch v100" },
  } do
    helpers.fails_here(function()
      estimate.area(v100, case[1]) -- here
    end, case[2])
  end
end

function T.test_a_file_is_its_difference_from_a_base()
  helpers.write("lower.lua", 'return { base = "7nm", area = { lane = { fp32 = 1, int = 2 } } }')
  local path = helpers.write("upper.lua", 'return { base = "lower.lua", ["area.lane.int"] = 3 }')
  local upper = estimate.costs(path)
  lu.assertEquals({ upper.name, upper.area.lane.fp32, upper.area.lane.int }, { "upper", 1, 3 })
  lu.assertEquals(upper.scale.sram, 0.027 / 0.074)
  for text, message in pairs { ['{ base = "upper.lua" }'] = "loads itself", ["{ aera = {} }"] = "lower.lua" } do
    helpers.write("lower.lua", "return " .. text)
    helpers.fails(function()
      estimate.costs(path)
    end, message)
  end
  local copy = helpers.write("copy.lua", files.read(helpers.home .. "/archs/costs/12nm.lua"))
  lu.assertEquals(estimate.area("v100", copy), estimate.area(v100))
end

-- The held-out chips are far off. These bounds keep them from getting worse, and the manual true.
function T.test_the_comparison_with_real_chips()
  local status, output, errors = helpers.cli(files.shell_quote(helpers.home .. "/experiments/die_areas.lua"))
  lu.assertEquals(status, 0, errors)
  local manual = files.read(helpers.home .. "/docs/estimates.md")
  for _, preset in ipairs { "v100", "t4", "a100", "mi210", "h100", "l40" } do
    local area, published, off = output:match("\n" .. preset .. " [^\n]- (%d+) +(%d+) +([-+]%d+%%)")
    lu.assertNotNil(area, preset .. " is not compared")
    lu.assertAlmostEquals(area / published, 1, ({ v100 = 0.002, t4 = 0.3 })[preset] or 0.5, preset)
    lu.assertStrContains(manual, ("| %s | %s | %s |"):format(area, published, off))

    local fma, triad, tdp = output:match("\n" .. preset .. " +%d+%% +(%d+) +%d+%% +(%d+) +(%d+)\n")
    -- These two cards throttle far below the boost clocks of their presets.
    local most = (preset == "t4" or preset == "l40") and 2.2 or 1.1
    for _, watts in ipairs { fma, triad } do
      lu.assertTrue(watts / tdp > 0.5 and watts / tdp < most, preset)
    end
  end
end

return T
