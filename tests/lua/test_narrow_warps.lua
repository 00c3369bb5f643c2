-- Warps of 4, 8 and 16 lanes. tests/engine/test_narrow_warps.c has their timing.
local archs = require "gpux.arch"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"

local T = {}

local function narrowed(arch, width, more)
  return archs.derive(gpux.arch(arch), { ["sm.warp_size"] = width, sm = more or {} })
end

function T.test_an_sm_keeps_its_threads_unless_told_otherwise()
  for preset, threads in pairs { v100 = 2048, t4 = 1024, l40 = 1536 } do
    for _, width in ipairs { 4, 8, 16 } do
      local arch = narrowed(preset, width)
      lu.assertEquals({ arch.sm.max_warps, arch.sm.max_threads }, { threads // width, threads })
      lu.assertEquals(gpux.occupancy(arch, { block = 256, registers = 32 }).blocks_per_sm, threads // 256)
      lu.assertEquals(narrowed(arch, 32):table(), gpux.arch(preset):table())
      lu.assertEquals(narrowed(arch, 64).sm.max_warps, threads // 32)
    end
  end
  lu.assertEquals(narrowed("v100", 4, { max_warps = 64 }).sm.max_warps, 64)
  lu.assertEquals(narrowed("mi210", 32).sm.max_warps, 32)
  lu.assertEquals(narrowed({ ["sm.max_warps"] = 4000 }, 4).sm.max_warps, 4096)
end

function T.test_cores_that_a_narrow_warp_cannot_feed_earn_a_warning()
  lu.assertStrContains(table.concat(narrowed("v100", 4):warnings()), "sm.units.fp32.cores is 16, but")
  lu.assertEquals(narrowed("v100", 4, { issue_width = 4 }):warnings(), {})
end

function T.test_a_kernel_is_written_for_the_width_only_if_it_reads_it()
  local function swap(reads_width)
    return gpux.kernel("swap", { "out:i32*" }, function(k, out)
      out[k.thread.x] = k:shuffle_xor(k.thread.x, reads_width and k.warp_size - 1 or 3)
    end)
  end
  local gpu <close> = gpux.device(narrowed(helpers.small, 8))
  local out = gpu:array("i32", 16)
  gpu:launch(swap(true), { grid = 1, block = 16, args = { out } })
  lu.assertEquals(out:list(), { 7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8 })
  lu.assertStrContains(swap(true):ptx(8), '"gpux warp_size 8"')
  lu.assertEquals(swap(false):ptx(8), swap(false):ptx())
  helpers.fails(function()
    gpu:launch(swap(false), { grid = 1, block = 16, args = { out } })
  end, "test_narrow_warps.lua:", "kernel 'swap': shfl.sync.bfly.b32 spans 32 lanes, and sm.warp_size is 8 on small")
end

function T.test_a_mistake_at_one_width_waits_for_that_width()
  local kernel = gpux.kernel("eighths", {}, function(k)
    k:shared("i32", k.warp_size // 8)
  end)
  lu.assertStrContains(kernel:ptx(8), "eighths")
  lu.assertError(kernel.ptx, kernel, 4)
  helpers.fails(function()
    kernel:ptx(2)
  end, "4, 8, 16, 32 or 64")
end

function T.test_a_refused_kernel_is_a_gap_in_a_sweep()
  local study
  helpers.capture(function()
    study = gpux.sweep {
      name = "narrow",
      arch = helpers.small,
      workloads = { gpux.workload("hgemm"):with { n = 32 } },
      vary = { ["sm.warp_size"] = { 16, 32 } },
    }
  end)
  lu.assertEquals({ study.rows[1].status, study.rows[2].status }, { "infeasible", "ok" })
end

function T.test_narrow_warps_pay_for_more_instructions_and_slots()
  local work, wide = gpux.workload("fma_chain"):with { n = 256 }, helpers.small
  local narrow = narrowed(wide, 4)
  local before, after =
    gpux.estimate.energy(wide, gpux.run(wide, work)).parts, gpux.estimate.energy(narrow, gpux.run(narrow, work)).parts
  lu.assertAlmostEquals({ after.front_ends / before.front_ends, after.fp32 / before.fp32 }, { 8, 1 }, 1e-9)
  lu.assertTrue(gpux.estimate.area(narrow).parts.warp_slots > gpux.estimate.area(wide).parts.warp_slots)
end

return T
