-- The validation's own arithmetic and shrinking. test_accuracy.lua holds the presets to measurements.
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local measurements = require "gpux.validation.measurements"
local plan = require "gpux.validation.plan"
local summary = require "gpux.validation.summary"
local tables = require "gpux.base.tables"

local T = {}

local function assert_gives(benchmark, row, arch, expected, tolerance)
  local figure = measurements.benchmark(benchmark).simulate(row, gpux.arch(arch), 1)
  lu.assertAlmostEquals(figure / expected, 1, tolerance or 0.01)
end

function T.test_latency_finds_each_level()
  for lines, cycles in pairs { [64] = 28, [3000] = 212, [1 << 15] = 212, [1 << 24] = 430 } do
    assert_gives("latency", { lines_128b = lines, hops = math.max(lines, 1000000) }, {}, cycles, 0.03)
  end
end

function T.test_stream_finds_the_narrowest_link()
  local row = { kernel = "init", bytes_per_element = 8, block_threads = 256, blocks_per_sm = 2 }
  assert_gives("stream", row, { ["dram.bandwidth"] = "100GB/s" }, 100, 0.03)
  local slow_start = { ["dispatch.block_latency"] = 100000, ["dispatch.block_interval"] = 0 }
  assert_gives("stream", row, slow_start, 80 * 512 * 8 * 1.38 / 100000)
end

function T.test_cache_finds_l1_and_l2()
  local row = { version = "fma", sms = 80, element_bytes = 4, block_threads = 512, footprint_kib = 32 }
  assert_gives("cache", row, { ["l1.width"] = 32 }, 80 * 32 * 1.38, 0.02)
  row.footprint_kib = 4096
  assert_gives("cache", row, { ["l2.bandwidth"] = "500GB/s" }, 500, 0.05)
end

function T.test_l2_cache_finds_l2_and_dram()
  local row = { version = "fma_f64", kib_per_block = 64, distinct_chunks = 64 }
  local arch = { ["l2.bandwidth"] = "500GB/s", ["dram.bandwidth"] = "100GB/s", ["l1.size"] = 0 }
  assert_gives("l2_cache", row, arch, 500, 0.05)
  row.distinct_chunks = 10000
  assert_gives("l2_cache", row, arch, 100, 0.05)
end

function T.test_core_benchmarks_find_their_units()
  assert_gives("strides", { element_bytes = 4, stride_elements = 32 }, { ["l1.width"] = 32 }, 32)
  assert_gives("incore", { op = "DFMA", chains = 1, warps = 1 }, { ["sm.units.fp64.latency"] = 100 }, 100, 0.04)
  local row = { profiler = "nsys", grid_blocks = 80, block_threads = 32, iters = 10 }
  assert_gives("ffma", row, { ["sm.units.fp32.latency"] = 100 }, 2850 + 10 * 128 * 100)
  row = { profiler = "ncu", grid_blocks = 1000, block_threads = 32 }
  assert_gives("dispatch", row, { ["dispatch.block_interval"] = 100 }, 4300 + 1000 * 100)
end

function T.test_small_kernels_pay_for_each_launch_and_each_byte()
  local arch = { ["dispatch.launch_latency"] = "500us", ["dram.bandwidth"] = "160GB/s" }
  assert_gives("small_kernels", { elements = 4096, block_threads = 256 }, arch, 500)
  assert_gives("small_kernels", { elements = 100000000, block_threads = 256 }, arch, 500 + 1e8 * 16 / 160e3, 0.05)
end

function T.test_polybench_computes_its_products()
  local n = 8
  for name, expected in pairs { gemm = 2123 + 32412 * n, syrk = 2123 + 32412 * n, ["2mm"] = 1 + n, bicg = n } do
    local gpu <close> = gpux.device(helpers.small)
    local program = measurements.benchmark("polybench").plan { benchmark = name, n = n, block_x = 8 }
    program.arrays.a.fill = 1 -- the arrays share this description
    local arrays = plan.allocate(gpu, program)
    plan.cycles(gpu, program, arrays)
    lu.assertEquals(arrays.c:get(n - 1), expected, name)
  end
end

function T.test_errors()
  local errors = summary.errors {
    { measured = 1, simulated = 1.5 },
    { measured = 2, simulated = 2 },
    { measured = 3, simulated = 1.5 },
    { measured = 2, simulated = 2.2 },
  }
  lu.assertAlmostEquals(errors, { count = 4, mean = 0.275, median = 0.3, worst = 0.5, correlation = 0 }, 1e-9)
  local opposed = summary.errors { { measured = 1, simulated = 5 }, { measured = 2, simulated = 3 } }
  lu.assertAlmostEquals(opposed.correlation, -1, 1e-9)
end

local function latency_folder(name, gpu, figures)
  local lines = tables.map(figures, function(cycles, i)
    return ("%s,%d,%d,1000000,%s\n"):format(gpu, i, 8 * i, cycles)
  end)
  files.make_folder(helpers.scratch .. "/" .. name)
  local header = "gpu,footprint_kib,lines_128b,hops,latency_median_cycles\n"
  return helpers.write(name .. "/latency.csv", header .. table.concat(lines)):match "^(.*)/"
end

function T.test_sample_held_back_rows_and_plateaus()
  local points = measurements.read(latency_folder("knee", "v100", { 9, 9, 9, 9, 9, 9, 50, 50, 50, 50 }))
  local function positions(some, flag)
    local chosen = tables.keep(some, function(point)
      return point[flag]
    end)
    return tables.map(chosen, function(point)
      return point.position
    end)
  end
  lu.assertEquals(positions(measurements.sample(points), "x"), { 1, 5, 9 })
  lu.assertEquals(positions(points, "is_held_back"), { 3, 6, 9 })
  lu.assertEquals(positions(points, "is_core"), { 1, 2, 3, 4, 9, 10 })
end

local function validate(arguments)
  return helpers.cli(("%s %s"):format(files.shell_quote(helpers.home .. "/experiments/validate.lua"), arguments))
end

function T.test_the_script_compares_another_gpu()
  latency_folder("mine", "my_card", { 40, 40, 40 })
  local status, output, errors = validate "mine --all --arch v100 --set l1.latency=50"
  lu.assertEquals(status, 0, errors)
  lu.assertStrMatches(output, ".*latency +my_card +3 +25.0%% +25.0%% +25.0%%.*")
  lu.assertStrContains(files.read(helpers.scratch .. "/" .. output:match "%S+%.svg"), "simulated")
  lu.assertStrContains(select(3, validate "mine"), "no preset has that name")
end

function T.test_bad_measurements_are_named()
  helpers.fails(function()
    measurements.read(latency_folder("bad", "v100", { 28, "fast" }))
  end, "latency.csv, row 2", "a positive number")
  for changes, message in pairs {
    [{ profiler = "nvprof" }] = "expected ncu or nsys",
    [{ time_cycles = math.huge }] = "time_cycles: got inf, expected a positive number",
    [{ grid_blocks = math.huge }] = "grid_blocks: got inf, expected a finite number",
  } do
    local row = { gpu = "h100", kernel = "emptykernel", profiler = "ncu", grid_blocks = 1, block_threads = 32 }
    helpers.fails(function()
      measurements.of_rows("dispatch", { tables.merge(row, { time_cycles = 5000, place = "here" }, changes) })
    end, message)
  end
  helpers.fails(function()
    measurements.read(helpers.scratch .. "/nowhere")
  end, "has no measurements")
  helpers.fails(function()
    measurements.read(helpers.scratch, { "straem" })
  end, "stream")
end

return T
