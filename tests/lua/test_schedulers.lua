-- Schedulers in Lua: the same cycles as the built-in ones, gating, and what goes wrong.
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local tables = require "gpux.base.tables"

local rewritten = dofile(helpers.home .. "/experiments/policies/schedulers.lua")

local T = {}

local function with(scheduler, changes)
  return helpers.small:with(tables.merge({ ["sm.scheduler"] = scheduler }, changes or {}))
end

local function picking(pick, more)
  return with(
    gpux.scheduler(tables.merge({ name = "mine", pick = pick }, more or {})),
    { sms = 1, ["sm.partitions"] = 1 }
  )
end

local function without_throttled(r)
  return { r.cycles, tables.merge(r.states, { throttled = r.states.throttled or 0 }), r.l1, r.l2, r.dram }
end

local chain = gpux.kernel("chain", { "x:f32*" }, function(k, x)
  local value = k:var("f32", 1)
  for _ = 1, 20 do
    value:set(value * value)
  end
  x[k.thread.x] = value
end)

local function launch(arch, options)
  local gpu <close> = gpux.device(arch)
  return gpu:launch(chain, tables.merge({ grid = 1, block = 128, args = { gpu:array("f32", 128) } }, options or {}))
end

function T.test_each_built_in_scheduler_has_its_twin_on_every_workload()
  local allowed, twins = nil, 0
  for _, key in ipairs(require("gpux.arch").keys) do
    allowed = key.name == "sm.scheduler" and key.allowed:gsub("%b()", "") or allowed
  end
  local crowded = { sms = 1, ["sm.partitions"] = 2, ["nvlink.links"] = 2 }
  for name in allowed:gmatch '"(.-)"' do
    for _, workload in ipairs(gpux.workloads()) do
      local work = helpers.small_workload(workload)
      local native, twin = gpux.run(with(name, crowded), work), gpux.run(with(rewritten[name], crowded), work)
      lu.assertEquals(without_throttled(twin), without_throttled(native), name .. " on " .. workload)
    end
    twins = twins + 1
  end
  lu.assertEquals(twins, #tables.sorted_keys(rewritten))
end

function T.test_twins_agree_with_wide_issue_and_many_warps()
  local work = gpux.workload("reduce"):with { n = 20000 }
  for _, sm in ipairs { { issue_width = 2 }, { warp_size = 16, partitions = 1 }, { warp_size = 64 } } do
    for name, twin in pairs(rewritten) do
      lu.assertEquals(
        gpux.run(with(twin, { sm = sm }), work).cycles,
        gpux.run(with(name, { sm = sm }), work).cycles,
        name
      )
    end
  end
end

function T.test_a_gated_lock_holder_still_gets_its_turn()
  local lock = gpux.kernel("lock", { "x:i32*" }, function(k, x)
    k:when(k.thread.x:lt(96), function()
      k:loop(function()
        return k:atomic_add(x, 0, 0):eq(0)
      end, function() end)
    end, function()
      k:atomic_exchange(x, 0, 1)
    end)
  end)
  for _, scheduler in ipairs { "warp_limiting", rewritten.warp_limiting:with { limit = 1 } } do
    local gpu <close> = gpux.device(with(scheduler, { sm = { warp_limit = 1, partitions = 1 } }))
    local x = gpu:array("i32", 1)
    gpu:launch(lock, { grid = 1, block = 128, args = { x }, max_cycles = 1e6 })
    lu.assertEquals(x:get(0), 1)
  end
end

function T.test_idle_cycles_count_as_throttled_for_each_ready_warp()
  local passed_over, held_until = 0, nil
  local function every_third(_, ready, cycle)
    passed_over = passed_over + (cycle % 3 == 0 and 0 or #ready)
    return cycle % 3 == 0 and ready[1] or nil
  end
  local r = launch(picking(every_third):with { ["dispatch.block_latency"] = 1 }, { profile = true, timeline = true })
  lu.assertEquals(r.states.throttled, passed_over)
  lu.assertEquals(r.bottleneck, "scheduler")
  local all, in_lines, in_slices = 0, 0, 0
  for _, cycles in pairs(r.states) do
    all = all + cycles
  end
  for _, line in ipairs(r.profile) do
    in_lines = in_lines + line.states.throttled
  end
  for _, warp in ipairs(r.timeline.warps) do
    for _, slice in ipairs(warp.states) do
      in_slices = in_slices + (slice.state == "throttled" and slice.to - slice.from or 0)
    end
  end
  lu.assertEquals({ all, in_lines, in_slices }, { r.warp_cycles, passed_over, passed_over })
  lu.assertNil(launch(helpers.small).states.throttled)

  local calls = 0
  local function after_a_nap(_, ready, cycle)
    held_until, calls = held_until or cycle + 5000, calls + 1
    return cycle >= held_until and ready[1] or nil, held_until
  end
  local one_warp = { block = 32 }
  local late, prompt = launch(picking(after_a_nap), one_warp), launch(picking(rewritten.oldest_first.pick), one_warp)
  lu.assertEquals({ late.cycles - prompt.cycles, late.states.throttled }, { 5000, 5000 })
  lu.assertEquals(calls, late.warp_instructions + 1)
end

function T.test_a_limit_of_one_runs_warps_one_after_another()
  local arch = with("swl", { sms = 1, sm = { partitions = 1, warp_limit = 1 }, ["dispatch.warp_interval"] = 0 })
  local alone = launch(arch, { block = 32 }).warp_cycles
  lu.assertEquals(launch(arch).warp_cycles, alone * (1 + 2 + 3 + 4))
end

function T.test_warps_say_who_they_are_and_what_comes_next()
  local kinds, firsts = {}, {}
  local function pick(self, ready)
    local warp = ready[1]
    lu.assertEquals(
      { warp.state, warp.lanes, warp.partition, self.resident[1].sm },
      { "active", 32, self.partition, 0 }
    )
    lu.assertEquals(warp.pc, warp.issued or 0)
    warp.issued, firsts[warp.id] = warp.pc + 1, { warp.block, warp.index }
    kinds[warp.next.kind .. " " .. warp.next.unit] = true
    return warp
  end
  launch(picking(pick), { grid = 2, block = 64 })
  lu.assertEquals(firsts, { { 0, 0 }, { 0, 1 }, { 1, 0 }, { 1, 1 } })
  lu.assertEquals(tables.sorted_keys(kinds), { "exit none", "math fp32", "math int", "store ldst" })
end

function T.test_a_call_allocates_nothing()
  local calls, before, after = 0, 0, 0
  local function pick(self, ready)
    calls = calls + 1
    before, after =
      calls == 2000 and collectgarbage "count" or before, calls == 6000 and collectgarbage "count" or after
    self:count "calls"
    return ready[#ready].next.kind and ready[1].state and ready[1].pc and ready[1]
  end
  local on = { issue = function() end }
  local arch, work = picking(pick, { on = on }), gpux.workload("fma_chain"):with { n = 256, fmas = 1024 }
  gpux.run(arch, work) -- an opcode's table is made once, when it is first met
  calls = 0
  collectgarbage "stop"
  local r = gpux.run(arch, work)
  collectgarbage "restart"
  lu.assertEquals(r.counters.calls, r.warp_instructions)
  lu.assertTrue(after > 0 and after - before < 1) -- KiB in 4,000 calls
end

function T.test_an_error_stops_the_run_with_a_traceback_and_spares_the_device()
  local fails = true
  local function inner(ready)
    return fails and ready.missing.field or ready[1]
  end
  local gpu <close> = gpux.device(picking(function(_, ready)
    return (inner(ready))
  end))
  local function go()
    return gpu:launch(chain, { grid = 1, block = 32, args = { gpu:array("f32", 32) } })
  end
  local message = helpers.fails(go, "sm.scheduler 'mine': ", "field 'missing'", "stack traceback:", "'inner'")
  lu.assertEquals(select(2, message:gsub("\n\t[^\n]*test_schedulers.lua:%d+", "")), 2)
  fails = false
  lu.assertEquals(go().cycles, launch(helpers.small, { block = 32 }).cycles)
end

function T.test_wrong_answers_are_errors()
  local stale
  for expected, pick in pairs {
    ["pick returned 1, expected one of the ready warps, or nil"] = function()
      return 1
    end,
    ["pick returned warp 1, which is not ready"] = function(_, ready)
      stale = stale or ready[1]
      return stale
    end,
    ['pick returned "soon", expected a cycle'] = function()
      return nil, "soon"
    end,
    ["call it with a colon"] = function(self)
      self.count "x"
    end,
    ["letters, digits and underscores"] = function(self)
      self:count "a.b"
    end,
    ["got 0.5, expected a whole number"] = function(self)
      self:count("half", 0.5)
    end,
    ["at most 256 counters"] = function(self)
      for i = 1, 300 do
        self:count("c" .. i)
      end
    end,
    ["yield"] = function()
      coroutine.yield()
    end,
  } do
    helpers.fails(function()
      launch(picking(pick))
    end, "sm.scheduler 'mine'", expected, "test_schedulers.lua:", "stack traceback:")
  end
end

function T.test_a_policy_cannot_use_its_gpu()
  for _, use in ipairs { "close", "flush", "sync", "get", "free", "launch" } do
    local gpu, x
    gpu = gpux.device(picking(function()
      local owner = (use == "get" or use == "free") and x or gpu
      local arguments = { get = { 0 }, launch = { chain, { grid = 1, block = 1, args = { x } } } }
      owner[use](owner, table.unpack(arguments[use] or {}))
    end))
    x = gpu:array("f32", 32, 7)
    helpers.fails(function()
      gpu:launch(chain, { grid = 1, block = 32, args = { x } })
    end, "a policy cannot use a GPU")
    lu.assertEquals(x:get(0), 7)
    gpu:close()
  end
end

function T.test_starving_every_warp_is_reported_as_that()
  local function never() end
  local function asleep()
    return nil, math.huge
  end
  for _, arch in ipairs { picking(never), picking(asleep), picking(asleep, { period = 100, tick = never }) } do
    helpers.fails(function()
      launch(arch)
    end, "kernel 'chain' is starved: sm.scheduler 'mine' passes over every warp")
  end
  local function patient(_, ready, cycle)
    return cycle > 100000 and ready[1] or nil
  end
  lu.assertTrue(launch(picking(patient), { max_cycles = 1e6 }).cycles > 90000)
end

return T
