local gpux = require "gpux"
local helpers = require "helpers"
local kit = require "gpux.workloads.common"
local lu = require "luaunit"
local tables = require "gpux.base.tables"

local T = {}

local ON_TENSOR_CORES = { attention = true, hgemm = true }

local small = helpers.small_workload

-- Each workload checks its own output.
function T.test_every_workload_is_right_at_both_widths_and_odd_blocks()
  lu.assertTrue(#gpux.workloads() >= 13)
  for _, name in ipairs(gpux.workloads()) do
    for _, block in
      ipairs(
        name == "sgemm" and { 16, 64, 256 } or ON_TENSOR_CORES[name] and { 32, 64, 128, 256 } or { 1, 33, 96, 1024 }
      )
    do
      for _, width in ipairs { 32, 64 } do
        local r = gpux.run(helpers.small:with { ["sm.warp_size"] = width }, small(name):with { block = block })
        lu.assertEquals(r.states.selected, r.warp_instructions)
      end
    end
  end
end

function T.test_a_sweep_over_sizes_can_run_past_the_largest()
  for name, too_large in pairs { sgemm = { n = 65536 }, spmv = { n = 1 << 30 }, vecadd = { block = 1 << 17 } } do
    local work = gpux.workload(name):with(too_large)
    helpers.capture(function()
      local study = gpux.sweep { name = "large", arch = helpers.small, workloads = work }
      lu.assertEquals(study.rows[1].status, "infeasible", name)
    end)
  end
end

function T.test_a_built_in_workloads_fields_make_another()
  for _, name in ipairs(gpux.workloads()) do
    lu.assertEquals(gpux.workload(tables.merge(gpux.workload(name), { name = "mine" })).name, "mine")
  end
end

function T.test_on_narrow_warps_each_is_right_or_refused()
  for _, name in ipairs(gpux.workloads()) do
    for width, block in
      pairs(name == "sgemm" and { [4] = 256, [8] = 16, [16] = 64 } or { [4] = 1024, [8] = 33, [16] = 90 })
    do
      if ON_TENSOR_CORES[name] then
        helpers.fails(function()
          gpux.run(helpers.at_width(width), small(name))
        end, "kernel '" .. name, "spans 32 lanes, and sm.warp_size is " .. width)
      else
        local r = gpux.run(helpers.at_width(width), small(name):with { block = block })
        lu.assertEquals(r.states.selected, r.warp_instructions)
      end
    end
  end
end

function T.test_a_wrong_output_is_caught()
  local gpu <close> = gpux.device(helpers.small)
  helpers.fails(function()
    kit.verify("demo", gpu:array("i32", { 0, 1, 7 }), math.abs)
  end, "element 2 is 7, expected 2")
  kit.verify("demo", gpu:array("f32", { 0, 1.25 }), math.abs, 0.25)
  helpers.fails(function()
    kit.verify("demo", gpu:array("f32", { 0, 0 / 0 }), math.abs, 0.25)
  end, "element 1")
end

function T.test_a_run_sums_its_launches_and_takes_rates_from_the_sums()
  local r = gpux.run(helpers.small, small "bfs")
  local cycles, seconds, instructions, hits, sectors = 0, 0, 0, 0, 0
  for _, launch in ipairs(r.launches) do
    cycles, seconds = cycles + launch.cycles, seconds + launch.seconds
    instructions, hits, sectors =
      instructions + launch.warp_instructions, hits + launch.l2.hits, sectors + launch.l2.sectors
  end
  lu.assertEquals({ #r.launches, r.cycles, r.warp_instructions }, { 2 * r.metrics.levels, cycles, instructions })
  lu.assertAlmostEquals(
    { r.seconds, r.ipc, r.l2.hit_rate },
    { seconds, instructions / cycles / 3, hits / sectors },
    1e-12
  )
end

function T.test_parameters_are_checked()
  lu.assertEquals(math.type(gpux.workload("vecadd"):with({ n = 2 ^ 10 }).params.n), "integer")
  lu.assertEquals(gpux.workload("vecadd").params.n, 1 << 20)
  helpers.fails_here(function()
    gpux.workload("vecadd"):with { blok = 1 } -- here
  end, "did you mean 'block'")
  helpers.fails_here(function()
    gpux.run("v100", "vecad") -- here
  end, "did you mean 'vecadd'")
  helpers.fails_here(function()
    gpux.run("v100", "vecadd", { n = 64 }) -- here
  end, ":with { n = 64 }")
  helpers.fails_here(function()
    gpux.run("v100", gpux.workload("vecadd"):with { n = 0.5 }) -- here
  end, "parameter n: got 0.5")
end

function T.test_a_chase_measures_each_presets_latencies()
  for _, preset in ipairs { "v100", "a100", "mi210" } do
    local arch = gpux.arch(preset)
    local function cycles_a_step(n, steps)
      local function cycles(count)
        return gpux.run(arch, gpux.workload("pointer_chase"):with { n = n, steps = count, block = 1 }).cycles
      end
      return (cycles(2 * steps) - cycles(steps)) / steps
    end
    lu.assertAlmostEquals(cycles_a_step(16, 64), arch.l1.latency, 0.01)
    lu.assertAlmostEquals(cycles_a_step(8192, 8192), arch.l2.latency, 0.02 * arch.l2.latency)
    local refresh = arch.dram.refresh -- a load that meets one waits for half of it, on average
    local from_dram = arch.dram.latency + refresh.duration / refresh.interval * refresh.duration / 2 * arch.clock
    lu.assertAlmostEquals(cycles_a_step(1 << 16, 512), from_dram, 0.03 * from_dram)
  end
end

function T.test_the_bottleneck_is_what_theory_says()
  local one = gpux.arch { sms = 1 }
  local function bottleneck(arch, name, params)
    return gpux.run(arch, gpux.workload(name):with(params)).bottleneck
  end
  lu.assertEquals(bottleneck(one, "fma_chain", { n = 2048 }), "fp32")
  lu.assertEquals(bottleneck("v100", "fma_chain", { n = 1024, block = 1024 }), "fp32")
  lu.assertEquals(bottleneck(one:with { ["sm.units.fp32.cores"] = 32 }, "fma_chain", { n = 2048 }), "issue")
  lu.assertEquals(bottleneck(one, "fma_chain", { n = 32, block = 32 }), "execution_latency")
  local wide = one:with {
    sm = { issue_width = 2, units = { fp32 = { cores = 64 } }, register_file = { banks = 1, reuse = false } },
  }
  lu.assertEquals(bottleneck(wide, "fma_chain", { n = 2048 }), "register_file")
  local starved = one:with { sm = { icache = { l0 = { size = 0 }, l1 = { latency = 500 } } } }
  lu.assertEquals(bottleneck(starved, "fma_chain", { n = 32, block = 32 }), "instruction_fetch")
  lu.assertEquals(bottleneck(one, "hgemm", { n = 256, tile = 128 }), "tensor")
  lu.assertEquals(bottleneck(one, "pointer_chase", { n = 256, steps = 256 }), "memory_latency")
  lu.assertEquals(bottleneck(one:with { ["dram.bandwidth"] = "5GB/s" }, "vecadd", { n = 1 << 14 }), "dram")
  lu.assertEquals(bottleneck(one:with { ["crossbar.width"] = 2 }, "vecadd", { n = 1 << 14 }), "crossbar")
  lu.assertEquals(bottleneck(one:with { ["dispatch.block_latency"] = 1e5 }, "vecadd", { n = 1 << 14 }), "dispatch")
end

return T
