-- Memory stages, with everything else that a launch can do.
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"

local T = {}

local prefetching = helpers.small:with { sms = 4, ["l2.stage"] = "next_line" }

function T.test_every_workload_is_right_behind_every_stage()
  for _, key in ipairs { "l2.stage", "l3.stage", "dram.stage" } do
    for _, stage in ipairs { "perfect", "next_line" } do
      local arch = helpers.small:with { [key] = stage, ["l3.size"] = "1MiB", ["nvlink.links"] = 2 }
      for _, name in ipairs(gpux.workloads()) do
        lu.assertTrue(gpux.run(arch, helpers.small_workload(name)).cycles > 0, name) -- it checks its own outputs
      end
    end
  end
end

-- vecadd reads two lines of 128 bytes for each warp.
function T.test_a_stage_counts_the_same_on_any_number_of_threads()
  local work = gpux.workload("vecadd"):with { n = 32 * 100 }
  local one = gpux.run(prefetching, work)
  lu.assertEquals(one.counters.next_line_prefetches, 2 * 100)
  lu.assertEquals(gpux.run(prefetching, work, { threads = 2 }), one)
end

function T.test_a_copy_has_its_stages_counts()
  local gpu <close> = gpux.device(prefetching)
  local from, to = gpu:array("f32", 32 * 10, 1), gpu:array("f32", 32 * 10)
  lu.assertEquals(gpu:copy(to, from).counters.next_line_prefetches, 10)
  local stream = gpu:stream()
  stream:copy(to, from)
  stream:copy(from, to)
  lu.assertEquals(gpu:sync().counters.next_line_prefetches, 20)
end

function T.test_a_launch_with_a_stage_is_not_sampled()
  local work = gpux.workload("vecadd"):with { n = 1 << 20 }
  lu.assertEquals(gpux.run(helpers.small, work, { sampling = "execute" }).sampled.method, "waves")
  local r = gpux.run(prefetching, work, { sampling = "execute" })
  lu.assertStrContains(r.launches[1].sampled.reason, "stage")
  lu.assertEquals(r.counters.next_line_prefetches, 2 * (1 << 20) // 32)
end

return T
