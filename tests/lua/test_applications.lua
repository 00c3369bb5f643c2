-- The comparison with a real H100: its arithmetic on invented cases, and a few of the real ones.
local cases = require "gpux.validation.applications.cases"
local errors = require "gpux.validation.applications.errors"
local files = require "gpux.base.files"
local helpers = require "helpers"
local lu = require "luaunit"
local programs = require "cuda_programs"
local report = require "gpux.validation.applications.report"
local tables = require "gpux.base.tables"
local toolkit = require "gpux.cuda.toolkit"

local T = {}

-- Cheap ones from one file, so that little is compiled. None is held back.
local QUICK = { "hash_insert", "hash_join", "radix_scatter", "scan_blocks" }
local MOST_MEAN_ERROR = 0.07

local SCRIPT = files.shell_quote(helpers.home .. "/experiments/applications.lua")

local function invented(name, measured, simulated, is_held_back)
  local curve, x = name:match "^(.*)%.(%d+)$"
  local case = { name = name, curve = curve, x = tonumber(x), is_held_back = is_held_back or false }
  local launch = { cycles = simulated, warp_instructions = 1 }
  return tables.merge(case, { cycles = measured, warp_instructions = 1, launch = launch })
end

local function curve_of(measured, simulated)
  return cases.curves(tables.map(measured, function(cycles, i)
    return invented("k.warps." .. i, cycles, simulated[i])
  end))[1]
end

function T.test_every_third_kernel_is_held_back_with_its_sweeps()
  local all = cases.read()
  local kernels = tables.sorted_keys(tables.as_set(tables.map(cases.read { "^[^.]*$" }, "name")))
  lu.assertEquals({ #all, #kernels, #cases.curves(all), #tables.keep(all, "watts") }, { 143, 41, 19, 33 })
  for _, case in ipairs(all) do
    local kernel = case.name:match "^[^.]*"
    lu.assertEquals(case.is_held_back, tables.find(kernels, kernel) % 3 == 0, case.name)
    lu.assertStrContains(files.read(cases.FOLDER .. "/" .. case.source), "CASE(" .. kernel)
  end
end

function T.test_the_plain_case_is_a_point_of_the_block_curve()
  local curves = cases.curves(cases.read { "^maxsim$", "^maxsim%.block", "^maxsim%.warps%.04" })
  lu.assertEquals({ #curves, tables.map(curves[1].points, "x") }, { 1, { 32, 64, 128, 256, 512, 1024 } })
end

function T.test_a_hash_must_be_equal_and_a_sum_close()
  local hash, sum = { checksum = "0x0123456789abcdef" }, { checksum = "1000", tolerance = 1e-3 }
  lu.assertEquals({ cases.agrees(hash, hash.checksum), cases.agrees(hash, "0x0123456789abcdee") }, { true, false })
  for printed, agrees in pairs { ["1000.9"] = true, ["998.9"] = false, nan = false } do
    lu.assertEquals(cases.agrees(sum, printed), agrees, printed)
  end
end

function T.test_speedups_ignore_a_constant_factor()
  lu.assertEquals(errors.speedup(curve_of({ 400, 200, 100 }, { 1200, 600, 300 })), 0)
  -- Two of the three pairs are off by a factor of two.
  lu.assertAlmostEquals(errors.speedup(curve_of({ 400, 200, 100 }, { 400, 200, 200 })), 2 / 3, 1e-12)
end

function T.test_only_a_clear_trend_can_go_the_wrong_way()
  lu.assertTrue(errors.goes_wrong_way(curve_of({ 100, 50, 60 }, { 100, 50, 45 })))
  lu.assertFalse(errors.goes_wrong_way(curve_of({ 100, 50, 54 }, { 100, 50, 45 })))
  lu.assertFalse(errors.goes_wrong_way(curve_of({ 100, 50, 60 }, { 100, 50, 50 })))
end

function T.test_held_back_kernels_are_reported_apart_and_sweeps_are_no_kernels()
  local text = report.timing {
    invented("a", 100, 110),
    invented("b", 100, 70),
    invented("c", 100, 150, true),
    invented("c.warps.1", 100, 400, true),
    invented("c.warps.2", 200, 200, true),
  }
  for _, line in ipairs {
    "cycles fitted 2 20.0% 30.0% b",
    "cycles held back 1 50.0% 50.0% c",
    "cycles all 3 30.0% 50.0% c",
    "speed-ups all 1 300.0% 300.0% c.warps",
    "the wrong way: c.warps (held back)",
  } do
    lu.assertStrContains((text:gsub(" +", " ")), line)
  end
end

function T.test_mistakes_are_named_before_anything_runs()
  local other = helpers.write("nvcc", '#!/bin/sh\necho "Cuda compilation tools, release 12.4, V12.4.131"; exit 1\n')
  helpers.shell("chmod +x " .. files.shell_quote(other))
  for _, case in ipairs {
    { "--only nothing", "--only matches no case" },
    { "l1.wayz=2", "did you mean 'l1.ways'" },
    { "--code cubin", "--code" },
    { "", "the kernels need nvcc", "PATH=/none CUDA_HOME=/none" },
    { "--only fft", "the code of nvcc 13.0, and this is 12.4", 'PATH="$PWD:$PATH"' },
  } do
    local status, _, said = programs.gpux(SCRIPT .. " " .. case[1], case[3])
    lu.assertEquals(status, 1, said)
    lu.assertStrContains(said, case[2])
  end
end

function T.test_a_few_kernels_against_the_card()
  local nvcc = toolkit.find "nvcc" or lu.skip "nvcc is not installed"
  lu.skipIf(not toolkit.identity(nvcc):find "release 13%.0,", "the card ran the code of nvcc 13.0")
  lu.skipIf(not toolkit.tool "nvdisasm", "nvdisasm is not installed")
  local only = files.shell_quote("^" .. table.concat(QUICK, "$,^") .. "$")
  local status, output, said = programs.gpux(("%s --code sass --only %s"):format(SCRIPT, only))
  lu.assertEquals(status, 0, said)
  lu.assertStrContains(output, ("%d of %d cases gave the card's checksum"):format(#QUICK, #QUICK))
  lu.assertTrue(output:match "\ncycles +all +%d+ +([%d.]+)%%" / 100 <= MOST_MEAN_ERROR, output)
  lu.assertStrContains(files.read(helpers.scratch .. "/results/applications/cycles.svg"), "</svg>")
end

return T
