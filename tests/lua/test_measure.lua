-- The program for measuring real GPUs, run under gpux exec on a design whose parameters are known.
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local measurements = require "gpux.validation.measurements"
local programs = require "cuda_programs"
local sources = require "gpux.measuring.sources"
local suite = require "gpux.measuring.suite"
local tables = require "gpux.base.tables"
local validation = require "gpux.validation"

local T = {}

local DESIGN = [[
return require("gpux").arch {
  name = "known",
  sms = 2,
  clock = "1200MHz",
  l1 = { size = "16KiB", unified = false, width = 32, latency = 40 },
  l2 = { size = "256KiB", slices = 2, bandwidth = "100GB/s", latency = 150 },
  dram = { channels = 1, bandwidth = "1GB/s" },
  dispatch = { block_latency = 5000, launch_latency = "2us" },
}]]

---Runs the program in a new folder; gives its status and its standard error.
local function measure(folder, settings, arguments)
  helpers.skip_without "nvcc"
  lu.assertEquals(helpers.cli(files.shell_quote(helpers.home .. "/experiments/measure.lua") .. " --quick kit"), 0)
  local program = programs.build("measure", "nvcc -cudart shared -arch=compute_75 kit/measure.cu")
  helpers.write("known.lua", DESIGN)
  local command = ("exec --arch known.lua %s -- env -C %s ../%s %s"):format(settings, folder, program, arguments)
  local status, _, errors = programs.gpux(command, ("mkdir -p %s &&"):format(folder))
  return status, errors
end

function T.test_it_measures_the_designs_parameters()
  local status, errors = measure("all", "", "mine")
  lu.assertEquals(status, 0, errors)
  lu.assertStrContains(files.read(helpers.scratch .. "/all/card.txt"), "card: gpux known\n")
  local points, arch = validation.read(helpers.scratch .. "/all"), gpux.arch(helpers.scratch .. "/known.lua")
  local one_block = 2 * 32 * 8 * 1.2 / 5000
  local expected = {
    { "latency", 40 },
    { "latency", 150 },
    { "stream", one_block },
    { "stream", 2 * one_block },
    { "stream", 1 },
    { "cache", 2 * 32 * 1.2 },
    { "l2_cache", 1 },
    { "strides", 32 },
    { "small_kernels", validation.simulate(points[#points], arch) },
  }
  lu.assertEquals(#points, #expected)
  for i, point in ipairs(points) do
    lu.assertEquals({ point.benchmark, point.gpu, point.row.sms }, { expected[i][1], "mine", 2 })
    lu.assertAlmostEquals(point.row.clock_mhz, 1200, 6)
    lu.assertAlmostEquals(point.measured / expected[i][2], 1, 0.05, point.row.place) -- each run also pays for a launch
  end
end

function T.test_it_leaves_out_what_the_card_cannot_run()
  local status, errors = measure("some", "sm.max_blocks=1 dram.size=1MiB", "mine stream")
  lu.assertEquals(status, 0, errors)
  lu.assertStrContains(errors, "as an SM cannot hold just that many blocks")
  lu.assertStrContains(errors, "as its arrays do not fit")
  lu.assertEquals(#validation.read(helpers.scratch .. "/some"), 1)
end

-- A run of the first row takes 8,192 loads of 40 cycles, and one of the second 2,048 of 400.
function T.test_a_run_that_is_cut_short_keeps_its_rows()
  local status, errors = measure("cut", "l2.latency=400 --max-cycles 500000", "mine latency")
  lu.assertNotEquals(status, 0)
  lu.assertStrContains(errors, "latency: row 2 of 2")
  lu.assertEquals(#validation.read(helpers.scratch .. "/cut"), 1)
end

function T.test_it_refuses_wrong_arguments()
  for arguments, advice in pairs { [""] = "usage:", ["a,b"] = "usage:", ["mine steam"] = "stream strides" } do
    local status, errors = measure("none", "", arguments)
    lu.assertEquals({ status, files.list(helpers.scratch .. "/none") }, { 1, {} })
    lu.assertStrContains(errors, advice)
  end
end

function T.test_the_full_suite_has_rows_that_the_validation_reads()
  local full = suite.full()
  local _, plans = sources.of(full)
  for name, rows in pairs(full.rows) do
    local figure = measurements.benchmark(name).figure
    local measured = tables.map(rows, function(row)
      return tables.merge(row, { gpu = "mine", [figure] = 1 })
    end)
    lu.assertEquals(#measurements.of_rows(name, measured), #rows)
    local given = tables.sorted_keys(tables.merge(table.unpack(rows)))
    lu.assertEquals(tables.without(given, tables.join(suite.COLUMNS[name], { "sms" })), {})
    lu.assertStrContains(plans, ('"%s", %s_plans, %d}'):format(figure, name, #rows))
  end
end

function T.test_columns_keep_the_released_order()
  local _, plans = sources.of(suite.quick())
  lu.assertStrContains(plans, '"strides", "element_bytes,pattern,stride_elements,iterations"')
  lu.assertStrContains(plans, '{"4,stride,8,32",')
  lu.assertStrContains(plans, '"cache", "block_threads,element_bytes,footprint_kib,iterations,version"')
  lu.assertStrContains(plans, '{"512,4,4,64,fma",')
end

-- The released program called `iterations` `trips`.
function T.test_measurements_are_read_by_their_headings()
  local arch, strides = gpux.arch { sms = 1 }, measurements.benchmark "strides"
  for i, text in ipairs {
    "gpu,element_bytes,pattern,stride_elements,trips,cycles_per_32_lane_load\nh,4,stride,8,32,8.5\nh,4,stride,2,32,2.5",
    "iterations,stride_elements,pattern,element_bytes,gpu,cycles_per_32_lane_load\n"
      .. "9,8,stride,4,h,8.5\n9,2,stride,4,h,2.5",
  } do
    files.make_folder(helpers.scratch .. "/order" .. i)
    helpers.write(("order%d/strides.csv"):format(i), text)
    local points = validation.read(helpers.scratch .. "/order" .. i)
    lu.assertEquals({ tables.map(points, "x"), tables.map(points, "measured") }, { { 8, 2 }, { 8.5, 2.5 } })
    for _, point in ipairs(points) do
      local row = { element_bytes = 4, stride_elements = point.x }
      lu.assertEquals(validation.simulate(point, arch), strides.simulate(row, arch, 1))
    end
  end
end

return T
