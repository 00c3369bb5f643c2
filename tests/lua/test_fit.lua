-- experiments/fit.lua finds parameters that are known.
local files = require "gpux.base.files"
local fit = require "gpux.validation.fit"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local measurements = require "gpux.validation.measurements"
local solver = require "gpux.validation.solver"
local tables = require "gpux.base.tables"
local validation = require "gpux.validation"

local T = {}

local function run_fit(arguments)
  return helpers.cli(("%s %s"):format(files.shell_quote(helpers.home .. "/experiments/fit.lua"), arguments))
end

-- Every third row is held back, so that it is wrong here must not matter.
local function write_latencies()
  local lines = { "gpu,footprint_kib,lines_128b,hops,latency_median_cycles\n" }
  for i, kib in ipairs { 2, 4, 8, 12, 300, 400, 500, 512 } do
    local cycles = i % 3 == 0 and 9999 or kib < 100 and 41 or 300
    lines[i + 1] = ("card,%d,%d,1000000,%d\n"):format(kib, 8 * kib, cycles)
  end
  files.make_folder(helpers.scratch .. "/card")
  helpers.write("card/latency.csv", table.concat(lines))
end

function T.test_the_script_writes_an_arch_with_the_measured_latencies()
  write_latencies()
  local status, output, errors = run_fit "card card --from v100 --set sms=40 --stages latency,stream"
  lu.assertEquals(status, 0, errors)
  lu.assertStrContains(output, "stream    has no measurements")
  local arch, v100 = gpux.arch(helpers.scratch .. "/card_fitted.lua"), gpux.arch "v100"
  lu.assertEquals({ arch.name, arch.sms, arch.l1.latency }, { "card", 40, 41 })
  lu.assertAlmostEquals(arch.l2.latency, 300, 2)
  lu.assertEquals(arch.dram.latency, v100.dram.latency) -- no row reaches it
end

function T.test_a_stage_recovers_a_changed_parameter()
  local real, rows = gpux.arch { ["dispatch.block_latency"] = 500 }, {}
  for i, threads in ipairs { 32, 64, 128, 256 } do
    rows[i] = { gpu = "card", kernel = "init", bytes_per_element = 8, block_threads = threads, blocks_per_sm = 1 }
    rows[i].threads_per_sm, rows[i].bandwidth_gb_s =
      threads, validation.simulate({ benchmark = "stream", row = rows[i] }, real)
  end
  local stage = { rows = { stream = 4 }, keys = { "dispatch.block_latency" } }
  local outcome = fit.stage(stage, gpux.arch {}, measurements.of_rows("stream", rows), { size = 1, rounds = 3 })
  lu.assertAlmostEquals(outcome.settings["dispatch.block_latency"], 500, 5)
  lu.assertTrue(outcome.before > 0.3 and outcome.after < 0.01)
end

function T.test_a_wild_point_does_not_lead_the_solver()
  local measured = { 5, 8, 11, 14, 170, 20 } -- 2 + 3 x, but for one
  local function model(candidates)
    return tables.map(candidates, function(values)
      return tables.map(measured, function(y, x)
        return math.log((values[1] + values[2] * x) / y)
      end)
    end)
  end
  local unknowns = { { value = 3, probe = 0.05 }, { value = 2, probe = 0.05 } }
  lu.assertAlmostEquals(solver.minimize(unknowns, model, model({ { 3, 2 } })[1], 6), { 2, 3 }, 0.1)
end

function T.test_mistakes_are_named()
  write_latencies()
  for arguments, message in pairs {
    ["card other --from v100"] = "no measurements of other",
    ["card card --from v100 --stages latncy"] = "latency",
    ["card card --from v100 --rounds 0"] = "--rounds",
  } do
    local status, _, errors = run_fit(arguments)
    lu.assertNotEquals(status, 0, arguments)
    lu.assertStrContains(errors, message)
  end
end

return T
