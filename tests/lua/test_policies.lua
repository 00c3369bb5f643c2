-- The other hooks: events, ticks, caches, dispatch, placement and the custom unit.
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local policy = require "gpux.policy"
local tables = require "gpux.base.tables"

local T = {}

local one = helpers.small:with { sms = 1 }

local function observing(fields, base)
  return (base or helpers.small):with { ["sm.observer"] = gpux.observer(tables.merge({ name = "watcher" }, fields)) }
end

-- One thread reads these lines of x, each once the one before has come.
local function walk(arch, lines, seen)
  local kernel = gpux.kernel("walk", { "x:i32*" }, function(k, x)
    local zero = k:var("i32", 0)
    for _, line in ipairs(lines) do
      zero:set(x[zero + line * 32])
    end
    x[zero + 4095] = zero
  end)
  local gpu <close> = gpux.device(arch)
  gpu:array("i32", 1000)
  local x = gpu:array("i32", 4096)
  if seen then
    seen.base = x:address()
  end
  return gpu:launch(kernel, { grid = 1, block = 1, args = { x } })
end

local one_set = one:with { l1 = { size = 512, ways = 4, unified = false } }

function T.test_events_agree_with_the_counters_and_change_nothing()
  local on = {}
  for _, name in ipairs(policy.EVENTS) do
    on[name] = function(self, event)
      self:count(name)
      self:count("lanes", name == "issue" and event.lanes or 0)
      self:count("sectors", event.sectors or 0)
      assert(event.cycle >= (self.cycle or 0))
      self.cycle = event.cycle
    end
  end
  local work = gpux.workload("cache_thrash"):with { n = 768, block = 64, row = 32, passes = 2 }
  local tight = helpers.small:with { l1 = { size = "4KiB", unified = false } }
  local r, plain = gpux.run(observing({ on = on }, tight), work), gpux.run(tight, work)
  local c = r.counters
  lu.assertEquals({ r.cycles, r.states, r.l1 }, { plain.cycles, plain.states, plain.l1 })
  lu.assertEquals({ c.launch_start, c.block_start, c.block_end, c.warp_start, c.warp_end }, { 3, 12, 12, 24, 24 })
  lu.assertEquals({ c.issue, c.lanes }, { r.warp_instructions, r.thread_instructions })
  lu.assertEquals({ c.l1_hit + c.l1_miss, c.sectors }, { 768 * 32 * 2, 768 * 32 * 2 })
  lu.assertEquals({ c.l1_miss, c.l1_fill - c.l1_evict }, { r.l1.fetched_sectors, 3 * 4096 // 128 })
  lu.assertNil(plain.counters)
end

function T.test_a_branch_says_how_its_lanes_part()
  local kernel = gpux.kernel("parts", { "x:i32*" }, function(k, x)
    k:as_written()
    k:when(k.thread.x:lt(40), function()
      x[k.thread.x] = 1
    end)
    x[64] = 2
  end)
  local seen = {}
  local function branch(_, event)
    seen[event.warp.index + 1] = { event.lanes, event.taken, event.diverges }
  end
  local gpu <close> = gpux.device(observing { on = { branch = branch } })
  gpu:launch(kernel, { grid = 1, block = 80, args = { gpu:array("i32", 65) } })
  lu.assertEquals(seen, { { 32, 0, false }, { 32, 24, true }, { 16, 16, false } }) -- it jumps over the body
end

function T.test_an_eviction_names_the_warp_that_filled_the_line_even_after_its_end()
  local kernel = gpux.kernel("own_line", { "x:i32*" }, function(k, x)
    x[k.block.x * 32] = x[k.block.x * 32] + 1
  end)
  local evicted, base = {}, 0
  local on = {
    warp_end = function(_, event)
      event.warp.mark = "ended"
    end,
    l1_evict = function(_, event)
      table.insert(evicted, { (event.address - base) // 128, event.warp.block, event.warp.mark, event.warp.state })
    end,
  }
  local scheduler = gpux.scheduler {
    name = "s",
    on = on,
    pick = function(_, ready)
      return ready[1]
    end,
  }
  local gpu <close> = gpux.device(one_set:with { ["sm.scheduler"] = scheduler, ["sm.max_blocks"] = 1 })
  local x = gpu:array("i32", 6 * 32)
  base = x:address()
  gpu:launch(kernel, { grid = 6, block = 1, args = { x } })
  lu.assertEquals(evicted, { { 0, 0, "ended", "exited" }, { 1, 1, "ended", "exited" } })
end

function T.test_ticks_come_on_time_with_their_own_sms_counts()
  local issued, ticks = {}, 0
  local function issue(self)
    issued[self.sm.id] = (issued[self.sm.id] or 0) + 1
  end
  local function tick(self, counters, cycle)
    lu.assertEquals(
      { counters.warp_instructions, counters.states.selected },
      { issued[self.sm.id] or 0, issued[self.sm.id] or 0 }
    )
    lu.assertEquals(cycle - self.last, 37)
    lu.assertNil(counters.dram)
    issued[self.sm.id], self.last, ticks = 0, cycle, ticks + 1
  end
  local function launch_start(self, event)
    self.last = event.cycle
  end
  local arch = observing { period = 37, tick = tick, on = { issue = issue, launch_start = launch_start } }
  local r = gpux.run(arch, gpux.workload("triad"):with { n = 2048, block = 256 })
  lu.assertAlmostEquals(ticks, r.sm_cycles / 37, 3)
end

function T.test_ticks_and_instructions_count_for_their_own_launch_and_hold_no_other_up()
  local function tick(self)
    self:count "ticks"
    self:limit_blocks(nil)
  end
  local function compute(self, a)
    self:count "lanes"
    return a
  end
  local custom = { cores = 32, latency = 10, instruction = gpux.instruction { name = "same", compute = compute } }
  local kernel = gpux.kernel("chain", { "n:i32" }, function(k, n)
    k:as_written()
    k:range(0, n, function(i)
      k:custom(i)
    end)
  end)
  local function side_by_side(arch)
    local gpu <close> = gpux.device(arch:with { ["sm.units.custom"] = custom })
    for _, n in ipairs { 10, 100 } do
      gpu:stream():launch(kernel, { grid = 1, block = 32, args = { n } })
    end
    return gpu:sync().launches
  end
  local plain = side_by_side(helpers.small)
  for i, r in ipairs(side_by_side(observing { period = 1, tick = tick })) do
    lu.assertEquals({ r.cycles, r.counters.lanes }, { plain[i].cycles, 32 * 10 ^ i })
    lu.assertEquals(r.counters.ticks, r.sm_cycles - 1) -- the first comes a period after the block
  end
end

function T.test_a_deadlock_is_still_one_with_ticks()
  local stuck = gpux.ptx { text = ".entry stuck() { bar.sync 0, 64; }" }
  local gpu <close> = gpux.device(observing { period = 10, tick = function() end })
  helpers.fails(function()
    gpu:launch(stuck:kernel(), { grid = 1, block = 32 })
  end, "deadlock")
end

function T.test_a_block_limit_holds_and_can_change()
  local most = {}
  local function start(self)
    self.blocks, self.ended = 0, 0
    self:limit_blocks(2)
  end
  local on = {
    block_start = function(self)
      self.blocks = self.blocks + 1
      most[self.ended // 10 + 1] = math.max(most[self.ended // 10 + 1] or 0, self.blocks)
    end,
    block_end = function(self)
      self.blocks, self.ended = self.blocks - 1, self.ended + 1
      self:limit_blocks(({ 2, 5, 1 })[self.ended // 10 + 1])
    end,
  }
  local arch = observing({ start = start, on = on }, one:with { ["sm.max_blocks"] = 8, ["dispatch.block_latency"] = 1 })
  gpux.run(arch, gpux.workload("vecadd"):with { n = 60 * 32, block = 32 })
  lu.assertEquals({ most[1], most[2], most[3], most[4] }, { 2, 5, 1, 8 })
end

function T.test_bypassed_lines_neither_hit_nor_take_a_place()
  local seen = {}
  local function odd_lines(_, load)
    return (load.address - seen.base) // 128 % 2 == 1
  end
  local arch = one_set:with { ["l1.bypass"] = gpux.bypass { name = "odd", bypass = odd_lines } }
  local lines = { 0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7 }
  local r = walk(arch, lines, seen)
  lu.assertEquals({ r.l1.bypassed_lines, r.l1.hits, walk(one_set, lines).l1.hits }, { 8, 4, 0 })
end

function T.test_replacement_policies_keep_what_they_should()
  local hot_and_scan, cycle = { 0, 1, 0, 1, 2, 3, 4, 5, 0, 1 }, { 0, 1, 2, 3, 4, 0, 1, 2, 3, 4 }
  local function hits(replacement, lines, seen)
    return walk(one_set:with { ["l1.replacement"] = replacement }, lines, seen).l1.hits
  end
  lu.assertEquals({ hits("lru", hot_and_scan), hits("rrip", hot_and_scan) }, { 2, 4 })
  local seen, victims = {}, {}
  local highest = gpux.replacement {
    name = "highest",
    victim = function(_, lines)
      table.sort(lines, function(a, b)
        return a.address > b.address
      end)
      table.insert(victims, (lines[1].address - seen.base) // 128)
      return lines[1]
    end,
  }
  lu.assertEquals({ hits("lru", cycle), hits(highest, cycle, seen), victims }, { 0, 3, { 3, 4, 3 } })
end

function T.test_lru_in_lua_is_lru_at_every_level()
  local function stamp(_, line, tick)
    line.stamp = tick
  end
  local function victim(_, lines)
    local oldest = lines[1]
    for _, line in ipairs(lines) do
      oldest = line.stamp < oldest.stamp and line or oldest
    end
    return oldest
  end
  local lru = gpux.replacement { name = "lua_lru", fill = stamp, hit = stamp, victim = victim }
  local tight = helpers.small:with { l1 = { size = "4KiB", unified = false }, ["l2.size"] = "16KiB" }
  tight = tight:with { l3 = { size = "32KiB", slices = 2 } }
  local work = gpux.workload("spmv"):with { n = 1024 }
  local mine =
    gpux.run(tight:with { ["l1.replacement"] = lru, ["l2.replacement"] = lru, ["l3.replacement"] = lru }, work)
  lu.assertEquals(mine, gpux.run(tight, work))
end

function T.test_prefetched_lines_hit_and_their_traffic_adds_up()
  local lines = { 0, 1, 2, 3, 4, 5, 6, 7 }
  local plain, native = walk(one, lines), walk(one:with { ["l1.prefetcher"] = "next_line" }, lines)
  lu.assertEquals({ native.l1.hits, native.l1.prefetched_sectors, plain.l1.hits }, { 7, 8 * 4, 0 })
  lu.assertEquals(native.l2.sectors, native.l1.fetched_sectors + native.l1.written_sectors + 8 * 4)
  local function l1_miss(self, event)
    for ahead = -200, 7 do -- those before the array are dropped
      self:prefetch(event.address + ahead * 128)
    end
  end
  local eager =
    walk(one:with { ["l1.prefetcher"] = gpux.prefetcher { name = "all", on = { l1_miss = l1_miss } } }, lines)
  lu.assertEquals(eager.l1.prefetched_sectors, 7 * 4)
  lu.assertAlmostEquals(plain.cycles - eager.cycles, 7 * (one.dram.latency - one.l1.latency), 7 * 50)
  lu.assertNil(plain.l1.prefetched_sectors)
end

function T.test_a_chain_of_prefetches_ends_with_the_block()
  local over = false
  local on = {
    block_end = function()
      over = true
    end,
    l1_evict = function(self, event)
      self:count("late", over and 1 or 0)
      self.evictions = (self.evictions or 0) + 1
      assert(self.evictions < 1000, "the launch does not end")
      self:prefetch(event.address)
    end,
  }
  local r = walk(one_set:with { ["l1.prefetcher"] = gpux.prefetcher { name = "again", on = on } }, { 0, 1, 2, 3, 4 })
  lu.assertTrue(r.counters.late <= 1) -- five lines in four ways leave one on its way
end

local function sms_of_blocks(dispatcher, blocks)
  local sms = {}
  local function block_start(self, event)
    sms[event.block + 1] = self.sm.id
  end
  local arch = observing { on = { block_start = block_start } }
  gpux.run(
    arch:with { ["dispatch.policy"] = dispatcher, ["sm.max_blocks"] = 2 },
    gpux.workload("vecadd"):with { n = blocks * 32, block = 32 }
  )
  return sms
end

function T.test_dispatchers_choose_the_sm()
  local function dispatcher(pick)
    return gpux.dispatcher { name = "mine", pick = pick }
  end
  local function last_alone(_, sms)
    return sms[#sms].id == 2 and sms[#sms].blocks == 0 and sms[#sms] or nil
  end
  lu.assertEquals(sms_of_blocks("spread", 5), { 0, 1, 2, 0, 1 })
  lu.assertEquals(sms_of_blocks("packed", 5), { 0, 0, 1, 1, 2 })
  lu.assertEquals(sms_of_blocks(dispatcher(last_alone), 4), { 2, 2, 2, 2 })
  helpers.fails(function()
    sms_of_blocks(dispatcher(function() end), 4)
  end, "is starved: dispatch.policy 'mine' places no block")
  helpers.fails(function()
    sms_of_blocks(dispatcher(table.pack), 4)
  end, "expected one of the SMs that have room")
end

local function partitions_of_warps(placement, changes)
  local partitions = {}
  local function warp_start(_, event)
    partitions[event.warp.id] = event.warp.partition
  end
  local arch = observing({ on = { warp_start = warp_start } }, one):with(changes or {})
  gpux.run(arch:with { ["sm.placement"] = placement }, gpux.workload("vecadd"):with { n = 512, block = 512 })
  return partitions
end

function T.test_placements_choose_among_partitions_with_room()
  local first = gpux.placement {
    name = "first",
    pick = function(_, partitions, warp)
      assert(partitions[1].warps == warp.index % 6)
      lu.assertEquals({ warp.state, warp.lanes, warp.pc }, { "active", 32, 0 })
      return partitions[1]
    end,
  }
  local packed = { 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2 }
  lu.assertEquals(partitions_of_warps(first, { ["sm.max_warps"] = 24 }), packed)
  local in_turn, hashed = partitions_of_warps "in_turn", partitions_of_warps "hashed"
  lu.assertNotEquals(hashed, in_turn)
  for round = 0, 3 do
    lu.assertEquals({ table.unpack(in_turn, 4 * round + 1, 4 * round + 4) }, { 0, 1, 2, 3 })
    lu.assertItemsEquals({ table.unpack(hashed, 4 * round + 1, 4 * round + 4) }, { 0, 1, 2, 3 })
  end
end

local function run_custom(unit, element, value, times, timing)
  local kernel = gpux.kernel("custom", { ("x:%s*"):format(element) }, function(k, x)
    local v = k:var(element, x[k.thread.x])
    for _ = 1, times do
      v:set(k:custom(v, 3))
    end
    x[k.thread.x] = v
  end)
  local gpu <close> = gpux.device(one:with { ["sm.units.custom"] = unit })
  local x = gpu:array(element, 32, value)
  return gpu:launch(kernel, { grid = 1, block = 32, args = { x }, timing = timing }), x:get(31)
end

function T.test_a_custom_instruction_computes_in_lua_and_takes_its_units_time()
  local product = gpux.instruction {
    name = "product",
    compute = function(_, a, b)
      return a * b
    end,
  }
  local unit = { cores = 4, latency = 11, instruction = product }
  for element, case in pairs {
    i32 = { -2, -18 },
    u32 = { 1 << 31, 1 << 31 },
    i64 = { 1 << 40, 9 << 40 },
    f32 = { 0.5, 4.5 },
    f64 = { 0.1, 0.1 * 3 * 3 },
  } do
    lu.assertEquals(select(2, run_custom(unit, element, case[1], 2)), case[2], element)
    lu.assertEquals(select(2, run_custom(unit, element, case[1], 2, false)), case[2], element)
  end
  local function step(changes)
    local changed = tables.merge(unit, changes)
    return (run_custom(changed, "f32", 1, 30).cycles - run_custom(changed, "f32", 1, 10).cycles) / 20
  end
  lu.assertEquals({ step {}, step { cores = 2 }, step { latency = 40 } }, { 11, 16, 40 })
  lu.assertEquals(step { shares = "fp64", cores = 32, latency = 1 }, 32 // one.sm.units.fp64.cores)
  local per_sm, own = run_custom(tables.merge(unit, { per = "sm" }), "f32", 1, 5), run_custom(unit, "f32", 1, 5)
  lu.assertAlmostEquals(per_sm.units.custom.utilization, one.sm.partitions * own.units.custom.utilization, 1e-12)
  lu.assertEquals(run_custom(unit, "f32", 1, 5).units.custom.busy_cycles, 5 * 32 // 4)
  for expected, wrong in pairs {
    ["sm.units.custom.cores is 0"] = { instruction = product },
    ["needs a meaning"] = { cores = 4 },
    ["compute returned a table, expected a whole number"] = {
      cores = 4,
      instruction = gpux.instruction { name = "x", compute = table.pack },
    },
  } do
    helpers.fails(function()
      run_custom(wrong, "i32", 1, 1)
    end, expected)
  end
end

return T
