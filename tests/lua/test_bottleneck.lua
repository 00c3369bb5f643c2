-- The bottleneck is the resource whose relief gains most, or at least three quarters as much.
local gpux = require "gpux"
local lu = require "luaunit"
local reliefs = require "reliefs"

local T = {}

local function check(arch, workload)
  local r, speedups = reliefs.measure(arch, workload)
  for name, speedup in pairs(speedups) do
    local gain = speedups[r.bottleneck] - 1
    local message = "%s is named and gains %.2fx, but %s gains %.2fx"
    lu.assertTrue(gain >= 0.75 * (speedup - 1), message:format(r.bottleneck, gain + 1, name, speedup))
  end
  return r.bottleneck
end

local function built_in(keys, name, params)
  return check(gpux.arch("v100"):with({ sms = 2 }):with(keys), gpux.workload(name):with(params))
end

function T.test_sms_that_a_search_leaves_empty_are_not_waiting_for_blocks()
  lu.assertEquals(check(gpux.arch("h100"):with { sms = 16 }, gpux.workload("bfs"):with { n = 2048 }), "memory_latency")
end

function T.test_a_starved_resource_is_named()
  local few = { n = 1 << 13 }
  for _, case in ipairs {
    { "dram", { ["dram.bandwidth"] = "10GB/s" }, "triad", few },
    { "l2", { ["l2.bandwidth"] = "20GB/s" }, "vecadd", few },
    { "crossbar", { ["crossbar.width"] = 4 }, "stencil", { n = 96 } },
    { "crossbar", { ["crossbar.request_width"] = 2 }, "vecadd", few },
    { "crossbar", { gpc = { sms = 2, width = 4 } }, "vecadd", few },
    { "crossbar", { gpc = { sms = 2, request_width = 4 } }, "vecadd", few },
    { "l2", { l2 = { bandwidth = "200GB/s", request_share = 2 } }, "vecadd", few },
    { "dram", { dram = { channels = 1, activate_interval = "500ns" } }, "triad", few },
    { "tensor", { ["sm.units.tensor.overhead"] = 100 }, "hgemm", { n = 64 } },
    { "dispatch", { ["dispatch.warp_setup"] = 200 }, "vecadd", few },
    { "l1", { ["l1.width"] = 4 }, "vecadd", few },
    { "shared", { ["sm.shared.banks"] = 2 }, "transpose", { n = 64 } },
    { "ldst", { ["sm.units.ldst.cores"] = 1 }, "sgemm", { n = 32 } },
    { "int", { ["sm.units.int.cores"] = 1 }, "reduce", few },
    { "fp32", { ["sm.units.fp32.cores"] = 3 }, "mandelbrot", { n = 32 } },
    { "tensor", { ["sm.units.tensor.flops.f16"] = 16 }, "hgemm", { n = 64 } },
    { "memory_queues", { ["l1.mshrs"] = 4 }, "vecadd", few },
    { "dispatch", { ["dispatch.block_interval"] = 1000 }, "vecadd", few },
    { "dispatch", { ["dispatch.block_latency"] = 20000 }, "histogram", few },
    { "barrier", { ["sm.barrier_latency"] = 2000 }, "sgemm", { n = 32 } },
    { "branch_latency", { ["sm.branch_latency"] = 200 }, "mandelbrot", { n = 32 } },
    { "execution_latency", {}, "fma_chain", { n = 32, block = 32 } },
  } do
    lu.assertEquals(built_in(table.unpack(case, 2)), case[1])
  end
end

function T.test_a_kernel_that_sleeps_is_named_so()
  local nap = gpux.ptx({ text = ".entry nap() { nanosleep.u32 20000; nanosleep.u32 20000; }" }):kernel()
  local gpu <close> = gpux.device(gpux.arch("v100"):with { sms = 1, ["sm.sleep_latency"] = 5000 })
  lu.assertEquals(gpu:launch(nap, { grid = 1, block = 32 }).bottleneck, "sleep")
end

function T.test_launches_count_by_their_length()
  local arch = gpux.arch("v100"):with { sms = 2 }
  local function after_a_chase(fmas)
    local parts = {
      gpux.workload("pointer_chase"):with { n = 256, steps = 32 },
      gpux.workload("fma_chain"):with { n = 2048, fmas = fmas, ilp = 2 },
    }
    return gpux.workload {
      name = "both",
      run = function(gpu)
        for _, part in ipairs(parts) do
          part.run(gpu, part.params)
        end
      end,
    }
  end
  lu.assertEquals(check(arch, after_a_chase(256)), "memory_latency")
  lu.assertEquals(check(arch, after_a_chase(1536)), "fp32")
end

return T
