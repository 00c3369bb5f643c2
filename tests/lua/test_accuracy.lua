-- The presets against a few measurements of real GPUs. docs/accuracy.md has the whole comparison.
-- The figures for h100_pcie's dispatch, ffma and polybench are from sarchlab/mgpusim (commits 7e8668b
-- and c572e88), and the others from RRZE-HPC/gpu-benches (commit 1038c5d).
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local tables = require "gpux.base.tables"
local validation = require "gpux.validation"

local T = {}

---Each case is a preset, what was measured on its GPU, and how.
local function assert_near(benchmark, tolerance, cases)
  for i, case in ipairs(cases) do
    local simulated = validation.simulate({ benchmark = benchmark, row = case[3] }, gpux.arch(case[1]))
    lu.assertAlmostEquals(simulated, case[2], tolerance * case[2], ("case %d, on %s"):format(i, case[1]))
  end
end

function T.test_latency_in_cycles()
  local function chain(lines)
    return { lines_128b = lines, hops = math.max(lines, 1000000) }
  end
  assert_near("latency", 0.03, {
    { "v100", 27.9, chain(63) },
    { "v100", 212.1, chain(8065) },
    { "v100", 433.6, chain(3615027) },
    { "a100", 552.0, chain(3615027) },
    { "gh200", 280.5, chain(8846) },
    { "gh200", 683.9, chain(3211142) },
    { "l40", 624.3, chain(3211142) },
    { "mi210", 685.5, chain(3333225) },
    { "mi300x", 879.5, chain(4381942) },
  })
  assert_near("latency", 0.05, { { "a100", 398.6, chain(232621) } }) -- the far half of L2
end

function T.test_stream_in_gigabytes_a_second()
  local function stream(kernel, threads, blocks)
    local bytes = ({ triad4 = 32, ["3pt"] = 16 })[kernel] or 8
    return { kernel = kernel, bytes_per_element = bytes, block_threads = threads, blocks_per_sm = blocks }
  end
  assert_near("stream", 0.07, {
    { "v100", 229, stream("init", 96, 1) },
    { "v100", 804, stream("3pt", 1024, 2) },
    { "a100", 123, stream("read", 96, 1) },
    { "a100", 1794, stream("triad4", 1024, 2) },
    { "gh200", 2775, stream("read", 1024, 2) },
    { "h100_pcie", 1672, stream("3pt", 960, 2) },
    { "l40", 483, stream("init", 96, 1) },
  })
  assert_near("stream", 0.12, {
    { "mi210", 188, stream("init", 96, 1) },
    { "mi210", 1370, stream("read", 1024, 2) },
    { "mi300x", 1148, stream("triad4", 96, 1) },
  })
end

function T.test_caches_in_gigabytes_a_second()
  assert_near("cache", 0.05, {
    { "a100", 18817, { version = "fma", element_bytes = 4, block_threads = 512, footprint_kib = 48 } },
    { "v100", 2452, { version = "sum", element_bytes = 8, block_threads = 256, footprint_kib = 1844 } },
  })
  assert_near(
    "l2_cache",
    0.1,
    { { "h100_pcie", 6921, { version = "sum", kib_per_block = 512, distinct_chunks = 46 } } }
  )
end

function T.test_strides_in_cycles_a_load()
  assert_near("strides", 0.1, {
    { "a100", 2.2, { element_bytes = 4, stride_elements = 5 } }, -- tags limit it
    { "a100", 8.0, { element_bytes = 4, stride_elements = 8 } }, -- banks do
  })
end

function T.test_arithmetic_and_dispatch_in_cycles()
  assert_near("incore", 0.05, {
    { "v100", 8.67, { op = "DFMA", warps = 1, chains = 1 } },
    { "v100", 1.08, { op = "DFMA", warps = 8, chains = 4 } },
  })
  local row = { profiler = "ncu", clock_mhz = 1093, grid_blocks = 1, block_threads = 32, iters = 40 }
  assert_near("ffma", 0.05, { { "h100_pcie", 25446, row } })
  row = { profiler = "ncu", clock_mhz = 1090, grid_blocks = 16384, block_threads = 256 }
  assert_near("dispatch", 0.05, { { "h100_pcie", 21062, row } })
end

function T.test_programs_in_cycles()
  assert_near("polybench", 0.15, {
    { "h100_pcie", 5855, { benchmark = "2dconv", n = 256, block_x = 32 } },
    { "h100_pcie", 52678, { benchmark = "gemm", n = 96, block_x = 16 } },
    { "h100_pcie", 24464, { benchmark = "syrk", n = 64, block_x = 32 } },
    { "h100_pcie", 119880, { benchmark = "atax", n = 160, block_x = 16 } },
  })
end

function T.test_registers_are_near_ptxass()
  local errors = { {}, {}, {} }
  for line in io.lines(helpers.home .. "/tests/data/registers.csv") do
    local name, counts = line:match "^([%w_]+),([%d,]+)$"
    for target, count in ipairs(name and { counts:match "(%d+),(%d+),(%d+)" } or {}) do
      local own = gpux.ptx(("%s/tests/kernels/%s.ptx"):format(helpers.home, name)):kernel(name):info().registers
      table.insert(errors[target], math.abs(own / count - 1))
    end
  end
  local medians = tables.map(errors, function(of_target)
    lu.assertEquals(#of_target, 11)
    table.sort(of_target)
    return of_target[6]
  end)
  lu.assertTrue(math.max(table.unpack(medians)) <= 0.2, table.concat(medians, " "))
end

return T
