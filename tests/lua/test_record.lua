-- gpux record, and recordings as workloads.
local binaries = require "binaries"
local core = require "gpux.core"
local encoding = require "gpux.exec.encoding"
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local tolerance = require "gpux.exec.tolerance"
local lu = require "luaunit"
local programs = require "cuda_programs"
local recording = require "gpux.exec.recording"
local tables = require "gpux.base.tables"

local T = {}

local FORMAT_1 = helpers.home .. "/tests/data/recordings/format_1.gpux"

local function record(scene, options)
  local path = ("%s/%s.gpux"):format(helpers.scratch, scene)
  local status, _, errors =
    programs.gpux(("record -o %s.gpux %s -- %s"):format(scene, options or "", programs.plain(scene)))
  return path, status, errors
end

local function replay(path, params, arch)
  return gpux.run(arch or helpers.small, gpux.workload(path):with(params or {}))
end

---A copy of the recording in which `change` has had each output's bytes.
local function altered(path, change)
  local copy, outputs = helpers.scratch .. "/altered.gpux", 0
  local writer <close> = recording.create(copy)
  recording.each_command(path, function(command)
    if command.op == "about" then
      return writer:finish(command)
    elseif command.op == "read" or command.op == "expect" then
      outputs = outputs + 1
      command.bytes = change(outputs, command.bytes) or command.bytes
    end
    writer:add(command)
  end)
  return copy, outputs
end

function T.test_a_replay_takes_as_long_as_the_program_did()
  local path = record "every_command"
  local ways = { [""] = {}, ["--timed-copies"] = { timed_copies = true }, ["--serial"] = { serial = true } }
  ways["--flush-caches"] = { flush_caches = true }
  for flag, params in pairs(ways) do
    local live = programs.pass("--arch v100 sms=8 " .. flag, programs.plain "every_command")
    local r = replay(path, params, gpux.arch("v100"):with { sms = 8 })
    lu.assertEquals({ r.cycles, r.seconds, r.l2.sectors }, { live.cycles, live.seconds, live.l2.sectors }, flag)
  end
end

-- H100's carve-outs round 100%, 50% and 25% of 228 KiB up to 228, 132 and 64. At 0%, 8 KiB hold eight blocks'
-- reserved KiB. Without a preference, the driver makes room for all 32.
function T.test_launches_and_their_replays_obey_the_preferred_carveout()
  local live = programs.pass("--arch h100 sms=8", programs.plain "preferences")
  local replayed = replay(record "preferences", {}, gpux.arch("h100"):with { sms = 8 })
  for _, r in ipairs { live, replayed } do
    local fits = tables.map(r.launches, function(launch)
      return { launch.occupancy.carveout // 1024, launch.occupancy.blocks_per_sm }
    end)
    lu.assertEquals(fits, { { 32, 32 }, { 228, 32 }, { 132, 32 }, { 64, 32 }, { 8, 8 }, { 32, 32 } })
  end
end

function T.test_the_first_format_still_opens()
  for _, warp_size in ipairs { 32, 64 } do
    local r = replay(FORMAT_1, {}, helpers.small:with { ["sm.warp_size"] = warp_size })
    lu.assertEquals({ #r.launches, r.launches[1].kernel, r.launches[15].kernel }, { 15, "scale", "stamp" })
    lu.assertEquals(r.metrics.outputs.unchecked, 1) -- the time
  end
end

function T.test_every_wrong_output_is_caught_but_a_time()
  local _, outputs = altered(FORMAT_1, function() end)
  for wrong = 1, outputs do
    local path = altered(FORMAT_1, function(number, bytes)
      return number == wrong and bytes:sub(1, -3) .. string.char(bytes:byte(-2) ~ 0x40) .. bytes:sub(-1)
    end)
    local passed, message = pcall(replay, path, { timed = "none" })
    lu.assertEquals(passed, wrong == outputs - 1, wrong)
    if not passed then
      lu.assertStrContains(message, ("output %d differs"):format(wrong))
      replay(path, { timed = "none", unchecked = wrong .. "-" })
    end
  end
end

function T.test_the_order_of_atomics_may_show()
  local path = record("atomics", "--code ptx")
  -- Two orders of a sum may well round alike, so find an arch on which they do not.
  local arch, outputs
  for sms = 2, 12 do
    arch = helpers.small:with { sms = sms }
    outputs = replay(path, {}, arch).metrics.outputs
    if outputs.rounded > 0 then
      break
    end
  end
  lu.assertEquals(outputs, { reordered = 1, rounded = 1, unchecked = 1, exact = 2 })
  helpers.fails(function()
    replay(path, { tolerance = 0 }, arch)
  end, "output 3 differs", "the order of atomics does not explain")
end

function T.test_a_race_fails_until_it_is_named()
  local path = record "races"
  helpers.fails(function()
    replay(path)
  end, "after kernel 'race'", "was 0x00000007", "unchecked=1")
  lu.assertEquals(replay(path, { unchecked = 1 }).metrics.outputs.unchecked, 1)
end

function T.test_close_means_close_in_that_type()
  local function is_close(type, format, ...)
    local values = { ... }
    local got, recorded = format:pack(table.unpack(values, 1, 3)), format:pack(table.unpack(values, 4, 6))
    return tolerance.is_close(got, recorded, type, 1e-3)
  end
  lu.assertTrue(is_close("f32", "fff", 100, 200, 1e-5, 100.05, 200.1, -1e-5))
  lu.assertFalse(is_close("f32", "fff", 100, 200, 1e9, 100.5, 200, 1.0001e9 + 1e7))
  lu.assertFalse(is_close("f32", "fff", 1, 2, 0 / 0, 1, 2, 3))
  lu.assertFalse(is_close("f32", "iii", 1, 2, 100000, 1, 2, 100001))
  lu.assertTrue(is_close("f64", "ddd", 1, 2, 3, 1, 2, 3 + 1e-12))
  lu.assertFalse(is_close("f64", "ddd", 1, 2, 3, 1, 2, 3 + 1e-6))
  lu.assertTrue(is_close("f16", "HHH", 0, 0, 0x3C00, 0, 0, 0x3C04))
  lu.assertFalse(is_close("f16", "HHH", 0, 0, 0x3C00, 0, 0, 0x3D00))
end

function T.test_launches_are_chosen_by_number_and_name()
  local function timed(choice)
    local numbers = {}
    for number, launch in ipairs(replay(FORMAT_1, { timed = choice }).launches) do
      numbers[#numbers + 1] = launch.cycles and number
    end
    return numbers
  end
  lu.assertEquals(timed "2, 4-5,stamp", { 2, 4, 5, 15 })
  lu.assertEquals(timed { 1, "14-" }, { 1, 14, 15 })
  lu.assertEquals(#timed "scale(int*, int*, int)", 13)
  for choice, message in pairs { ["16"] = "from 1 to 15", [""] = "from 1 to 15", stamb = "did you mean 'stamp'" } do
    helpers.fails(function()
      timed(choice)
    end, message)
  end
end

function T.test_a_damaged_file_is_refused()
  local whole = files.read(FORMAT_1)
  local function refused(bytes, ...)
    local path = helpers.write("damaged.gpux", bytes)
    helpers.fails(function()
      gpux.workload(path)
    end, "the recording " .. path, ...)
  end
  for _, length in ipairs { 5, 18, 20, 100, #whole // 2, #whole - 48, #whole - 1 } do
    refused(whole:sub(1, length), "cut short")
  end
  for at = 21, #whole, 97 do
    refused(whole:sub(1, at - 1) .. string.char(whole:byte(at) ~ 1) .. whole:sub(at + 1))
  end
  refused(whole .. "x", "is damaged")
  refused((whole:gsub("\n", "\r\n")), "is damaged")
  refused(whole:sub(1, 16) .. "\3" .. whole:sub(18), "has format 3", "update gpux")
end

local ABOUT = { op = "about", program = "p", arch = "a", version = "1", outputs = 0, kernels = {}, launches = "" }
local ADDRESS = (257 << 40) + 4096
local ALLOCATE = { op = "allocate", address = ADDRESS, size = 8, slack = 4096, kind = "device" }

---A recording with sound hashes. Its frames are lists of commands, or else as for binaries.recording.
local function forged(...)
  local frames = tables.map({ ... }, function(frame)
    return type(frame[1]) == "table" and table.concat(tables.map(frame, encoding.encode)) or frame
  end)
  return helpers.write("forged.gpux", binaries.recording(frames))
end

local function module_of(declarations)
  local ptx = ".version 8.3\n.target sm_75\n.address_size 64\n" .. declarations
  return { op = "module", name = "m", ptx = ptx, registers = {} }
end

local function launch_with(arguments)
  local command = { op = "launch", stream = 0, module = 1, kernel = "k", grid = { 1, 1, 1 }, block = { 1, 1, 1 } }
  return tables.merge(command, { cluster = { 0, 0, 0 }, shared = 0, stack = 0, arguments = arguments })
end

function T.test_wrong_commands_are_refused_in_plain_words()
  local variables = { op = "variables", module = 1, address = ADDRESS, offsets = { v = 0 } }
  for _, case in ipairs {
    { "is damaged", { tables.merge(ALLOCATE, { size = -1 }) } },
    { "is damaged", { tables.merge(ALLOCATE, { slack = math.maxinteger }) } },
    { "is damaged", { tables.merge(ALLOCATE, { kind = "other" }) } },
    { "is damaged", { ALLOCATE, { op = "fill", stream = 0, address = ADDRESS, size = -1, value = 0 } } },
    { "nothing is allocated at", { ALLOCATE, { op = "expect", address = ADDRESS - 4, bytes = "x" } } },
    { "nothing is allocated at", { module_of ".global .u32 v;", variables } },
    { "variables of m do not fit", { ALLOCATE, module_of ".global .u32 v[9999];", variables } },
    { "end before argument 1", { module_of ".entry k(.param .u64 p) { ret; }", launch_with "1234" } },
  } do
    helpers.fails_here(function()
      gpux.run(helpers.small, forged(case[2], { ABOUT })) -- here
    end, case[1])
  end
end

function T.test_an_argument_may_be_wider_than_an_integer()
  local commands = { module_of ".entry k(.param .b128 p) { ret; }", launch_with(("x"):rep(16)) }
  lu.assertEquals(#replay(forged(commands, { ABOUT })).launches, 1)
end

---A zstd frame of zeros, at 4 bytes for each 128 KiB.
local function zeros(size)
  local block = ("<I3"):pack(1 << 20 | 2) .. "\0"
  return { "\x28\xB5\x2F\xFD\0\x58" .. block:rep(size >> 17) .. "\1\0\0", size }
end

function T.test_a_small_file_cannot_take_all_memory()
  for _, case in ipairs {
    { "is damaged", { tables.merge(ABOUT, { outputs = 1 << 40 }) } },
    { "is damaged", { { op = "sync" }, ABOUT } },
    { "is damaged", { "x", 1 << 40 }, { ABOUT } },
    { "of dram.size's", zeros(3 << 30), { ABOUT } },
    { "forged.gpux needs more memory than the host gives", zeros(1 << 30), { ABOUT } },
  } do
    forged(table.unpack(case, 2))
    local _, _, errors = helpers.capped "run v100 forged.gpux sms=1 dram.size=1GiB workload.unchecked=all"
    lu.assertStrContains(errors, case[1])
  end
end

function T.test_a_failed_program_leaves_the_old_file()
  local path = helpers.write("crashes.gpux", "old")
  local _, status, errors = record "crashes"
  lu.assertEquals({ status, files.read(path) }, { 128 + 11, "old" })
  lu.assertStrContains(errors, "was not written")
  lu.assertEquals(select(2, record "wrong_calls"), 1)
  lu.assertNotStrContains(table.concat(files.list(helpers.scratch), " "), ".partial")
  lu.assertEquals(#replay((record("strays", "--keep"))).launches, 2)
end

function T.test_recording_twice_gives_the_same_bytes()
  local first = core.hash_file((record "shared_memory"))
  lu.assertEquals(core.hash_file((record "shared_memory")), first)
end

function T.test_a_sweep_knows_a_recording_by_its_content()
  local path = helpers.scratch .. "/swept.gpux"
  helpers.write(
    "recorded.lua",
    [[local study = require("gpux").sweep { name = "recorded", arch = "v100", workloads = { "swept.gpux" },
        vary = { sms = { 2 }, ["workload.timed"] = { "1", "all" } } }
      print(study.computed, study.rows[2].result.blocks)]]
  )
  local function sweep(scene)
    files.write(path, files.read((record(scene))))
    return (select(2, programs.gpux "recorded.lua"))
  end
  lu.assertEquals({ sweep "basics", sweep "basics", sweep "streams" }, { "2\t8\n", "0\t8\n", "2\t24\n" })
end

return T
