-- Linked GPUs: every key of the links has the effect that it names, and every counter counts.
local arch = require "gpux.arch"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local result = require "gpux.result"
local tables = require "gpux.base.tables"

local T = {}

-- A cycle is a nanosecond. Each way, PCIe moves 4 bytes in one, and each NVLink 2.
local base = helpers.small:with {
  clock = "1GHz",
  pcie = { bandwidth = "8GB/s", latency = "500ns" },
  nvlink = { links = 6, link_bandwidth = "4GB/s", latency = "300ns" },
  nvswitch = { latency = "100ns" },
}
local L2 = base.l2.latency - base.l1.latency

local function system(link, gpus, changes)
  return gpux.system { arch = base:with(changes or {}), gpus = gpus, link = link }
end

local move = gpux.kernel("move", { "to:i32*", "from:i32*" }, function(k, to, from)
  local i = k.block.x * k.block_dim.x + k.thread.x
  to[i] = from[i]
end)

local function move_on(where, to, from)
  return where:launch(move, { grid = #to // 256, block = 256, args = { to, from }, max_blocks_per_sm = 4 })
end

-- From the first GPU's L2 to the second's.
local function copy_cycles(link, gpus, changes)
  local linked <close> = system(link, gpus, changes)
  local a, b = linked.gpus[1], linked.gpus[2]
  local from, to = a:array("u8", 12288), b:array("u8", 12288)
  a:copy(from, a:host_array("u8", 12288, 9))
  local r = a:copy(to, from)
  lu.assertEquals(to:get(12287), 9)
  return r.cycles - 2 * L2
end

function T.test_every_key_has_the_effect_that_it_names()
  -- A switch takes in a whole line before it sends it on.
  local cases = {
    { "pcie", 2, {}, (12288 + 128) / 4 + 2 * 500 },
    { "pcie", 2, { ["pcie.bandwidth"] = "4GB/s" }, (12288 + 128) / 2 + 2 * 500 },
    { "pcie", 2, { ["pcie.latency"] = "700ns" }, (12288 + 128) / 4 + 2 * 700 },
    { "nvlink", 2, {}, 12288 / 12 + 300 },
    { "nvlink", 4, {}, 12288 / 4 + 300 },
    { "nvlink", 5, {}, 12288 / 2 + 300 },
    { "nvlink", 2, { ["nvlink.links"] = 2 }, 12288 / 4 + 300 },
    { "nvlink", 2, { ["nvlink.link_bandwidth"] = "2GB/s" }, 12288 / 6 + 300 },
    { "nvlink", 2, { ["nvlink.latency"] = "50ns" }, 12288 / 12 + 50 },
    { "nvswitch", 8, {}, (12288 + 128) / 12 + 2 * 300 + 100 },
    { "nvswitch", 8, { ["nvswitch.latency"] = "400ns" }, (12288 + 128) / 12 + 2 * 300 + 400 },
  }
  local changed = {}
  for i, case in ipairs(cases) do
    lu.assertAlmostEquals(copy_cycles(case[1], case[2], case[3]), case[4], 1.5, "case " .. i)
    changed[next(case[3]) or ""] = true
  end
  for _, key in ipairs(arch.keys) do
    lu.assertTrue(changed[key.name] or not (key.name:find "^pcie%." or key.name:find "^nv"), key.name)
  end
end

local walk = gpux.kernel("walk", { "steps:i32", "x:i32*", "out:i32*" }, function(k, steps, x, out)
  local at = k:var("i32", 0)
  k:range(0, steps, function()
    at:set(x[at])
  end)
  out[0] = at
end)

function T.test_a_peer_load_adds_the_way_there_and_back()
  local function cycles_a_step(link, owner)
    local linked <close> = system(link, 2, { ["l1.size"] = 0, ["nvlink.links"] = 8 })
    local gpu = linked.gpus[1]
    local x, out = owner and linked.gpus[owner]:array("i32", 1) or gpu:host_array("i32", 1), gpu:array("i32", 1)
    local function cycles(steps)
      return gpu:launch(walk, { grid = 1, block = 1, args = { steps, x, out } }).cycles
    end
    cycles(1)
    return (cycles(20) - cycles(10)) / 10
  end
  -- The reply is a sector of 32 bytes.
  local near = cycles_a_step("pcie", 1)
  lu.assertEquals(cycles_a_step("nvlink", 2) - near, 2 * 300 + 32 / 16)
  lu.assertEquals(cycles_a_step("nvswitch", 2) - near, 2 * (2 * 300 + 100) + 2 * 32 / 16)
  lu.assertEquals(cycles_a_step("pcie", 2) - near, 2 * 2 * 500 + 2 * 32 / 4)
  lu.assertEquals(cycles_a_step("nvlink", nil) - near, 2 * 500 + 32 / 4)
end

local N = 1 << 15

-- Each pair { reader or writer, owner } moves N elements; gives the time in units of one link's.
local function traffic(link, is_read, pairs_of_gpus)
  local linked <close> = system(link, 3, { ["nvlink.latency"] = "20ns", ["nvswitch.latency"] = 0 })
  local outputs = {}
  for i, pair in ipairs(pairs_of_gpus) do
    local gpu, owner = linked.gpus[pair[1]], linked.gpus[pair[2]]
    outputs[i] = (is_read and gpu or owner):array("i32", N)
    move_on(gpu:stream(), outputs[i], (is_read and owner or gpu):array("i32", N, i))
  end
  local r = linked:sync()
  for i, output in ipairs(outputs) do
    lu.assertEquals(output:get(N - 1), i)
  end
  return r.cycles / (4 * N / ({ pcie = 4, nvlink = 6, nvswitch = 12 })[link]), r
end

function T.test_links_are_shared_by_what_takes_the_same_way()
  for _, is_read in ipairs { true, false } do
    for link, into_one in pairs { pcie = 2, nvlink = 1, nvswitch = 2 } do
      for i, case in ipairs {
        { 1, { { 1, 2 } } },
        { 1, { { 1, 2 }, { 2, 1 } } },
        { 2, { { 1, 2 }, { 1, 2 } } },
        { into_one, { { 1, 3 }, { 2, 3 } } },
        { into_one, { { 3, 1 }, { 3, 2 } } },
      } do
        local time = traffic(link, is_read, case[2])
        lu.assertTrue(time >= case[1] and time < case[1] + 0.3, ("%s, case %d: %g"):format(link, i, time))
      end
    end
  end
end

function T.test_every_counter_counts_and_is_absent_without_its_link()
  local over_pcie, over_nvlink =
    select(2, traffic("pcie", true, { { 1, 2 } })), select(2, traffic("nvswitch", false, { { 1, 2 } }))
  lu.assertEquals({ over_pcie.links.pcie_bytes, over_pcie.links.nvlink_bytes }, { 4 * N, nil })
  lu.assertEquals({ over_nvlink.links.pcie_bytes, over_nvlink.links.nvlink_bytes }, { 0, 4 * N })
  lu.assertEquals({ over_pcie.links.requests, over_nvlink.links.requests }, { N // 32, N // 32 })
  lu.assertEquals({ over_pcie.bottleneck, over_nvlink.bottleneck, over_pcie.gpus }, { "pcie", "nvlink", 3 })
  lu.assertAlmostEquals(over_pcie.links.utilization, N / over_pcie.cycles, 1e-9)
  for _, name in ipairs(result.counters) do
    if name:find "^links%." then
      lu.assertTrue((tables.get(over_pcie, name) or 0) + tables.get(over_nvlink, name) > 0, name)
    end
  end
  local gpu <close> = gpux.device(base)
  lu.assertNil(move_on(gpu, gpu:array("i32", 256), gpu:array("i32", 256)).links)
end

local count = gpux.kernel("count", { "counter:i32*", "tickets:i32*" }, function(k, counter, tickets)
  tickets[k:atomic_add(counter, 0, 1)] = 1
end)

function T.test_atomics_from_every_gpu_meet_at_their_owner()
  local chiplets = { l2 = { domains = 2, private = true }, ["l3.size"] = "1MiB" }
  for _, changes in ipairs { {}, { ["l2.domains"] = 2 }, chiplets } do
    for _, make in ipairs { "array", "host_array" } do
      local linked <close> = system("nvswitch", 3, changes)
      local owner = linked.gpus[2]
      local counter, tickets = owner[make](owner, "i32", 1), owner:array("i32", 3 * 512)
      for _, gpu in ipairs(linked.gpus) do
        gpu:stream():launch(count, { grid = 4, block = 128, args = { counter, tickets } })
      end
      lu.assertEquals({ counter:get(0), math.min(table.unpack(tickets:list())) }, { 3 * 512, 1 })
    end
  end
end

function T.test_a_gpu_waits_only_for_its_own_streams()
  local linked <close> = system("nvlink", 2)
  local a, b = table.unpack(linked.gpus)
  local long = move_on(a:stream(), a:array("i32", N), b:array("i32", N))
  local short = move_on(b:stream(), b:array("i32", 256), b:array("i32", 256))
  lu.assertEquals(b:sync().launches, { short })
  lu.assertNil(rawget(long, "cycles"))
  lu.assertEquals({ linked:sync().launches, long.gpu, short.gpu, long.started }, { { long }, 1, 2, short.started })
end

function T.test_the_presets_have_their_data_sheets_links()
  lu.assertEquals(gpux.systems(), { "dgx_a100", "dgx_h100" })
  for name, expected in pairs { dgx_a100 = { 12, 600e9 }, DGX_H100 = { 18, 900e9 } } do
    local dgx <close> = gpux.system(name)
    lu.assertEquals(
      { #dgx.gpus, dgx.arch.nvlink.links, dgx.arch.totals.nvlink_bandwidth },
      { 8, table.unpack(expected) }
    )
    local each_way = tables.keep(dgx:links(), function(link)
      return link.kind == "nvlink" and link.bandwidth == expected[2] / 2
    end)
    lu.assertEquals(#each_way, 16)
  end
end

function T.test_a_wrong_system_is_refused()
  for message, spec in pairs {
    ["did you mean 'dgx_a100'"] = "dgx_a10",
    ["did you mean 'nvswitch'"] = { arch = base, gpus = 2, link = "nvswich" },
    ["from 1 to 64"] = { arch = base, gpus = 0 },
    ["the system's arch"] = { gpus = 2 },
    ["nvlink.links is 6 on small, and joining 8 GPUs directly takes 7"] = { arch = base, gpus = 8, link = "nvlink" },
    ["nvlink.links is 0"] = { arch = helpers.small, gpus = 2, link = "nvswitch" },
  } do
    helpers.fails_here(function()
      gpux.system(spec) -- here
    end, message)
  end
  local one <close>, other = system("pcie", 2), system("pcie", 2)
  helpers.fails_here(function()
    one.gpus[1]:stream():wait(other.gpus[1]:stream():record()) -- here
  end, "not of the same system")
  helpers.fails_here(function()
    one.gpus[2]:close() -- here
  end, "close the system")
end

function T.test_each_gpu_has_its_own_dram()
  local linked <close> = system("pcie", 2, { ["dram.size"] = 4096 })
  local full = linked.gpus[2]:array("u8", 4096)
  linked.gpus[1]:array("u8", 4096)
  helpers.fails(function()
    linked.gpus[2]:array("u8", 1)
  end, "does not fit")
  full:free()
  lu.assertEquals(#linked.gpus[2]:array("u8", 4096), 4096)
end

function T.test_an_all_reduce_approaches_the_bandwidth_of_its_links()
  local n = 3 << 16
  for link, each_way in pairs { pcie = 4e9, nvlink = 6e9, nvswitch = 12e9 } do
    local r = gpux.run(base, gpux.workload("all_reduce"):with { n = n, gpus = 3, link = link })
    local least = 2 * (3 - 1) / 3 * 4 * n / each_way
    lu.assertTrue(r.seconds > least and r.seconds < 1.1 * least, ("%s: %g"):format(link, r.seconds / least))
    lu.assertAlmostEquals(r.metrics.bus_bandwidth / each_way, least / r.seconds, 1e-9)
    lu.assertEquals(r.links.pcie_bytes + (r.links.nvlink_bytes or 0), 2 * (3 - 1) * 4 * n)
  end
end

function T.test_an_all_reduce_is_right_at_any_size_and_can_be_swept()
  for gpus = 2, 5 do
    for _, n in ipairs { 1, 31, 1000 } do
      gpux.run(base, gpux.workload("all_reduce"):with { n = n, gpus = gpus, block = 33, channels = gpus - 1 })
    end
  end
  helpers.write(
    "links.lua",
    [[local gpux = require "gpux"
    local study = gpux.sweep {
      name = "links", arch = gpux.arch { sms = 2 },
      workloads = { gpux.workload("all_reduce"):with { n = 1 << 15, gpus = 3, link = "nvlink" } },
      vary = { ["nvlink.links"] = { 1, 2, 4 } },
    }
    local rows = study.rows
    assert(rows[1].status == "infeasible" and rows[2].result.seconds > rows[3].result.seconds)]]
  )
  local status, _, errors = helpers.cli "links.lua"
  lu.assertEquals(status, 0, errors)
end

return T
