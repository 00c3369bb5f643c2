local dkjson = require "dkjson"
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local tables = require "gpux.base.tables"

local T = {}

local bfs = gpux.workload("bfs"):with { n = 200, block = 64 }

local function add(sums, key, amount)
  sums[key] = (sums[key] or 0) + amount
end

local function traced(arch, work, options)
  local file = helpers.scratch .. "/trace.json"
  local r = gpux.run(arch, work, { timeline = tables.merge(options, { file = file }) })
  return r, dkjson.decode(files.read(file)).traceEvents
end

---The durations by name. Fails unless each track's slices nest.
local function slice_totals(events)
  local totals, open = {}, {}
  for _, event in ipairs(events) do
    if event.ph == "X" then
      local stack = open[event.tid] or { { ts = 0, dur = math.maxinteger, reached = 0 } }
      while stack[#stack].ts + stack[#stack].dur <= event.ts do
        table.remove(stack)
      end
      local parent = stack[#stack]
      assert(event.dur > 0 and event.ts >= parent.reached and event.ts + event.dur <= parent.ts + parent.dur)
      parent.reached, event.reached = event.ts + event.dur, event.ts
      stack[#stack + 1], open[event.tid] = event, stack
      add(totals, event.name:gsub("%d+", "N"), event.dur)
    end
  end
  return totals
end

local function areas(events)
  local area, last = {}, {}
  for _, event in ipairs(events) do
    if event.ph == "C" then
      local before = last[event.name]
      add(area, event.name, before and before.args["per cycle"] * (event.ts - before.ts) or 0)
      last[event.name] = event
    end
  end
  return area
end

function T.test_a_whole_trace_adds_up_to_the_counters()
  for _, keys in ipairs {
    {},
    { ["sm.warp_size"] = 64, ["sm.units.int.per"] = "sm", ["l3.size"] = "1MiB" },
    { sm = { warp_size = 8, issue_width = 2 } },
  } do
    local r, events = traced(helpers.small:with(keys), bfs, { sms = "all" })
    local totals, busy = slice_totals(events), {}
    for state, cycles in pairs(r.states) do
      lu.assertEquals(totals[state] or 0, cycles, state)
    end
    lu.assertEquals(totals["block N warp N"], r.warp_cycles)
    lu.assertEquals(totals.bfs_expand + totals.bfs_advance, r.cycles)
    for _, slice in ipairs(r.timeline.units) do
      add(busy, slice.unit, slice.to - slice.from)
    end
    lu.assertEquals(busy, { int = r.units.int.busy_cycles, ldst = r.units.ldst.busy_cycles })
    lu.assertEquals(#r.timeline.blocks, r.blocks)
    lu.assertEquals(areas(events)["l3.port_bytes"] ~= nil, r.l3 ~= nil)
  end
end

function T.test_the_area_under_a_bandwidth_track_is_its_counter()
  -- Slow enough that the steps have to widen, and too large for L2, so that DRAM is written.
  local arch = helpers.small:with { ["dram.bandwidth"] = "10GB/s", ["l2.size"] = "32KiB" }
  local r, events = traced(arch, gpux.workload("vecadd"):with { n = 1 << 15 }, { sms = {} })
  local area = areas(events)
  lu.assertEquals(tables.sorted_keys(area), { "dram.read_bytes", "dram.write_bytes", "l2.port_bytes" })
  lu.assertTrue(r.timeline.bandwidth.step > 16 and r.dram.write_bytes > 0)
  for name, bytes in pairs(area) do
    lu.assertAlmostEquals(bytes, tables.get(r, name), 1e-6)
  end
  -- Each channel's transfer is rounded to whole cycles, which can add a little.
  local bandwidth = r.timeline.bandwidth
  for i, read in ipairs(bandwidth.bytes["dram.read_bytes"]) do
    local rate = (read + bandwidth.bytes["dram.write_bytes"][i]) / bandwidth.step
    lu.assertTrue(rate <= 1.1 * arch.dram.bandwidth / arch.clock, rate)
  end
end

local function sums_of(options)
  local timeline, sums = gpux.run(helpers.small, bfs, { timeline = options }).timeline, {}
  for _, warp in ipairs(timeline.warps) do
    for _, slice in ipairs(warp.states) do
      assert(slice.from >= timeline.from and slice.to <= timeline.to)
      add(sums, "sm " .. warp.sm .. " " .. slice.state, slice.to - slice.from)
    end
  end
  for _, bytes in ipairs(timeline.bandwidth.bytes["dram.read_bytes"]) do
    add(sums, "bytes", bytes)
  end
  return sums
end

function T.test_two_windows_make_the_whole()
  local joined = sums_of { to = 2501, sms = { 0, 2 } }
  for key, amount in pairs(sums_of { from = 2501, sms = { 2, 0 } }) do
    add(joined, key, amount)
  end
  lu.assertEquals(joined, sums_of { sms = { 0, 2 } })
  lu.assertNil(joined["sm 1 selected"])
  lu.assertTrue(joined["sm 2 selected"] > 0)
  lu.assertEquals(sums_of { from = 1 << 40 }, {})
end

function T.test_a_cut_timeline_is_whole_up_to_the_cut_and_says_so()
  local r, events
  local _, errors = helpers.capture(function()
    r, events = traced(helpers.small, bfs, { max_slices = 700 })
  end)
  local cut, slices = r.timeline, 0
  lu.assertStrContains(errors, "only up to cycle " .. cut.cut)
  lu.assertEquals(slice_totals(events)["the SMs are not shown from here on: too many slices"], r.cycles - cut.cut)
  lu.assertAlmostEquals(areas(events)["dram.read_bytes"], r.dram.read_bytes, 1e-6)
  local short = gpux.run(helpers.small, bfs, { timeline = { to = cut.cut } }).timeline
  lu.assertEquals({ cut.blocks, cut.warps, cut.units }, { short.blocks, short.warps, short.units })
  lu.assertNil(short.cut)
  for _, warp in ipairs(cut.warps) do
    slices = slices + 1 + #warp.states
  end
  slices = slices + #cut.blocks + #cut.units
  lu.assertTrue(slices <= 700 and slices > 650, slices)
end

local chain = gpux
  .ptx({ text = ".entry chain() { .reg .f32 %f;\n" .. ("fma.rn.f32 %f, %f, %f, %f;"):rep(3) .. "\nret; }" })
  :kernel()

local function diagram(keys, block, options)
  local arch = gpux.arch { sms = 1, ["sm.partitions"] = 1, ["dispatch.warp_interval"] = 0 }
  local gpu <close> = gpux.device(arch:with(keys))
  local text, rows = gpu:launch(chain, { grid = 1, block = block, pipeline = options or true }).pipeline, {}
  local ruler, rest = text:match "\n(  cycle +)|[^\n]*\n(.-\n)\n"
  for line in (rest or ""):gmatch "(.-)\n" do
    rows[#rows + 1] = line:sub(#ruler + 1)
  end
  return rows, text
end

function T.test_the_picture_of_a_dependent_chain_follows_from_the_latency()
  for _, latency in ipairs { 2, 4, 7 } do
    local rows, text = diagram({ ["sm.units.fp32.latency"] = latency }, 32)
    local function thrice(issue, filler)
      return issue .. (filler:rep(latency - #issue) .. issue):rep(2)
    end
    lu.assertEquals(rows, { thrice("A", "-") .. "B", thrice("0", " ") .. "0", thrice("AA", " ") })
    lu.assertStrMatches(text, ".*A  fma.rn.f32  ptx:2.*B  ret.*%-  wait  waiting for a result.*")
  end
end

function T.test_the_picture_shows_the_schedulers_choice()
  -- The pipe takes an instruction every other cycle, so two warps fill a latency of 4.
  lu.assertEquals(diagram({ ["sm.scheduler"] = "oldest_first" }, 96), {
    "A---A---AB",
    ".mA---A---AB",
    ".m.m.m.m.m.mA---A---AB",
    "0 1 0 1 00112   2   22",
    "AAAAAAAAAAAAAA  AA  AA",
  })
  lu.assertEquals(diagram({ ["sm.scheduler"] = "round_robin" }, 96, { warps = 2, to = 329 }), {
    "A---.mA--",
    ".mA---.mA",
    "0 1 + 0 1",
    "AAAAAAAAA",
  })
  lu.assertStrContains(select(2, diagram({}, 32, { to = 100 })), "no warp in cycles 0:100")
end

function T.test_the_command_line()
  local command = "run v100 vecadd workload.n=4096 "
  local status, output = helpers.cli(command .. "--timeline t.json --window 400:900 --sms 1,3-4 --pipeline --warps 1")
  lu.assertEquals(status, 0)
  lu.assertStrMatches(output, ".*Pipeline of SM 1, partition 0, cycles 400:900.*t%.json.*SM 1, 3, 4.*")
  lu.assertStrContains(files.read(helpers.scratch .. "/t.json"), '"SM 4"')
  output = select(2, helpers.cli(command .. "--timeline t.json --window :700 --json"))
  lu.assertEquals(dkjson.decode(output).timeline, { file = "t.json", from = 0, to = 700, sms = { 0 } })
  output = select(2, helpers.cli(command .. "--timeline t.json --pipeline --window 900000:900100"))
  lu.assertEquals(select(2, output:gsub("900000 is after the run's end", "")), 2)
  local wrong = {
    { "--window 1:2", "--window needs --timeline or --pipeline" },
    { "--pipeline --window 100", "FROM:TO" },
    { "--pipeline --window 9:3", "the window's end" },
    { "--pipeline --warps many", 'got "many"' },
    { "--timeline t.json --sms 80", "from 0 to 79" },
    { "--timeline t.json --sms 3-1", "0,4-7" },
    { "--timeline t.json --sms 1,,2", "0,4-7" },
    { "--timeline absent/t.json", "no such folder" },
  }
  for _, case in ipairs(wrong) do
    local failure, _, errors = helpers.cli(command .. case[1])
    lu.assertEquals(failure, 2, case[1])
    lu.assertStrContains(errors, case[2])
  end
end

return T
