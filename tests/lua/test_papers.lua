-- Each study in experiments/papers runs in its quick form, draws its figure, and shows its main effect.
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"

local T = {}

---Gives a function that finds the result of the one row with these settings.
local function run(name)
  local status, output, errors =
    helpers.cli(files.shell_quote(("%s/experiments/papers/%s.lua"):format(helpers.home, name)) .. " quick")
  lu.assertEquals(status, 0, errors)
  lu.assertNotStrContains(errors, "warning")
  lu.assertStrContains(files.read(helpers.scratch .. "/" .. output:match "Figure: (%S+)"), "</svg>")
  local study = gpux.load(helpers.scratch .. "/results/" .. name)
  return function(settings)
    local rows = study:filter(settings).rows
    lu.assertEquals(#rows, 1)
    return rows[1].result
  end
end

local function assert_above(value, bound)
  lu.assertTrue(value > bound, ("%s is not above %s"):format(value, bound))
end

function T.test_volkov()
  local result, v100 = run "volkov", gpux.arch "v100"
  local function rate(warps, chains, intensity)
    return result({ workload = { warps = warps, chains = chains, intensity = intensity } }).metrics.loads_a_cycle
  end
  lu.assertAlmostEquals(rate(4, 1, 2) * v100.dram.latency / 4, 1, 0.1) -- Little's law
  lu.assertAlmostEquals(rate(8, 1, 2) / rate(4, 1, 2), 2, 0.2)
  lu.assertAlmostEquals(rate(4, 2, 2) / rate(8, 1, 2), 1, 0.1)
  lu.assertAlmostEquals(rate(64, 2, 2) * 128 * v100.sms * v100.clock / v100.dram.bandwidth, 0.9, 0.1)
  lu.assertAlmostEquals(rate(64, 2, 128) * 128 * 32 / 64, 0.9, 0.1) -- 64 cores
end

function T.test_variable_warp_size()
  local result = run "variable_warp_size"
  local function at(workload, width)
    return result { workload = workload, ["sm.warp_size"] = width }
  end
  local function speedup(workload)
    return at(workload, 32).cycles / at(workload, 4).cycles
  end
  assert_above(speedup "mandelbrot", 1.1)
  assert_above(at("mandelbrot", 4).simd_efficiency / at("mandelbrot", 32).simd_efficiency, speedup "mandelbrot")
  lu.assertAlmostEquals(speedup "fma_chain", 1, 0.02)
  assert_above(0.9, speedup "sgemm")
  lu.assertEquals(at("triad", 4).l1.requests, 8 * at("triad", 32).l1.requests)
end

function T.test_ccws()
  local result = run "ccws"
  local function cycles(workload, design)
    return result({ workload = workload, design = design }).cycles
  end
  assert_above(cycles("spmv", "round-robin"), 1.2 * cycles("spmv", "greedy"))
  assert_above(cycles("spmv", "greedy"), 1.2 * cycles("spmv", "CCWS"))
  assert_above(cycles("spmv", "limit 8"), cycles("spmv", "limit 3"))
  assert_above(cycles("stencil", "limit 3"), cycles("stencil", "limit 8"))
  lu.assertEquals(cycles("stencil", "CCWS"), cycles("stencil", "greedy")) -- with no lost lines it is greedy
end

function T.test_two_level()
  local result = run "two_level"
  local function cycles(design)
    return result({ workload = "2_phases", design = design }).cycles
  end
  assert_above(cycles "round-robin", 1.02 * cycles "groups of 8")
  lu.assertEquals(cycles "groups of 32", cycles "round-robin") -- one group of all the warps
end

function T.test_dyncta()
  local result = run "dyncta"
  local function speedup(workload, design)
    return result({ workload = workload, design = "at most 8" }).cycles
      / result({ workload = workload, design = design }).cycles
  end
  assert_above(speedup("spmv", "at most 1"), 1.2)
  assert_above(speedup("spmv", "DYNCTA"), 1.2)
  assert_above(0.7, speedup("stencil", "at most 1"))
  assert_above(speedup("stencil", "DYNCTA"), 0.9)
end

function T.test_partitioned_sms()
  local result = run "partitioned_sms"
  local function speedup(workload, design)
    return result({ workload = workload, design = "in turn" }).cycles
      / result({ workload = workload, design = design }).cycles
  end
  -- One partition of four gets all the warps that do 8 times the work, of a mean of 11 / 4.
  lu.assertAlmostEquals(speedup("uneven_warps", "joined"), 8 / (11 / 4), 0.3)
  assert_above(speedup("uneven_warps", "hashed"), 1.8)
  assert_above(speedup("many_operands", "no conflicts"), 1.1)
end

return T
