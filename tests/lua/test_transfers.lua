-- A CUDA program's copies and memsets: what they leave in the caches, and their time.
local Machine = require "gpux.exec.machine"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local programs = require "cuda_programs"

local T = {}

-- Each thread reads a word, and keeps it only if it is one that no array holds.
local PTX = [[
.version 7.0 .target sm_75 .address_size 64
.visible .entry read(.param .u64 from) {
  .reg .pred %p; .reg .b32 %r<3>; .reg .b64 %rd;
  ld.param.u64 %rd, [from];
  mov.u32 %r0, %ctaid.x; mov.u32 %r1, %tid.x; mad.lo.u32 %r0, %r0, 64, %r1;
  mad.wide.u32 %rd, %r0, 4, %rd;
  ld.global.u32 %r2, [%rd];
  setp.eq.u32 %p, %r2, 1; @%p st.global.u32 [%rd], 2;
}]]

local L2 = helpers.small.l2.size
local SMALL, SECTOR = L2 // 16, helpers.small.l2.sector

---Performs commands as a program would, and gives the result of the last `read`.
---@param settings table of the arch
---@param play fun(p: table)
---@param options? gpux.MachineOptions
---@return gpux.Result
local function last_read(settings, play, options)
  local function run(gpu)
    local m <close> = Machine.new(gpu, options or {})
    local p = { stream = 0 }
    function p.perform(op, command)
      command.op, command.stream = op, command.stream or p.stream
      return m:perform(command)
    end
    function p.allocate(size, kind)
      return p.perform("allocate", m.allocations:plan(size, kind or "device")).address
    end
    function p.upload(address, size)
      p.perform("write", { address = address, bytes = ("x"):rep(size) })
    end
    function p.fill(address, size)
      p.perform("fill", { address = address, size = size, value = 7 })
    end
    function p.read(address, size)
      local c = { module = 1, kernel = "read", grid = { size // 256, 1, 1 }, block = { 64, 1, 1 } }
      c.cluster, c.shared, c.stack, c.arguments = { 0, 0, 0 }, 0, 0, string.pack("<j", address)
      p.perform("launch", c)
    end
    gpu.code = "ptx"
    p.perform("module", { name = "read.ptx", ptx = PTX, registers = {} })
    play(p)
    p.perform("sync", {})
  end
  local launches = gpux.run(helpers.small:with(settings), gpux.workload { name = "program", run = run }).launches
  return launches[#launches]
end

---@param play fun(p: table)
---@param options? gpux.MachineOptions
---@return integer # the bytes that the last `read` took from DRAM
local function missed(play, options)
  return last_read({}, play, options).dram.read_bytes
end

function T.test_uploads_stay_if_together_they_fit_a_sixteenth_of_l2()
  for _, kind in ipairs { "pageable", "pinned" } do
    for size, expected in pairs { [SMALL] = 0, [SMALL + 512] = SMALL + 512 } do
      local function in_two_halves(p)
        local array, pinned = p.allocate(size), p.allocate(size, "pinned")
        for _, offset in ipairs { size // 2, 0 } do
          if kind == "pinned" then
            p.perform("copy", { to = array + offset, from = pinned, size = size // 2 })
          else
            p.upload(array + offset, size // 2)
          end
        end
        p.read(array, size)
      end
      lu.assertEquals(missed(in_two_halves), expected, kind)
    end
  end
end

function T.test_each_launch_makes_room_for_more_uploads()
  local function in_turn(p)
    local array = p.allocate(2 * SMALL)
    p.upload(array, SMALL)
    p.read(array, 256)
    p.upload(array + SMALL, SMALL)
    p.read(array, 2 * SMALL)
  end
  lu.assertEquals(missed(in_turn), 0)
end

function T.test_a_large_upload_and_a_download_neither_fill_nor_empty_l2()
  local function around(p)
    local array = p.allocate(4 * L2)
    p.read(array, SMALL)
    p.upload(array, 4 * L2)
    p.perform("read", { address = array, size = 2 * SMALL })
    p.read(array, 2 * SMALL)
  end
  lu.assertEquals(missed(around), SMALL)
end

function T.test_a_copy_on_the_device_leaves_both_its_ends()
  local function copy(p)
    local array = p.allocate(6 * SMALL)
    p.perform("copy", { to = array + 2 * SMALL, from = array, size = 2 * SMALL })
    p.read(array, 6 * SMALL)
  end
  lu.assertEquals(missed(copy), 2 * SMALL)
end

function T.test_a_large_memset_leaves_only_its_end_and_nothing_to_write_back()
  local size = 16 * L2
  for _, rows in ipairs { 1, 256 } do
    for offset, expected in pairs { [0] = L2 // 4, [size - L2 // 4] = 0 } do
      local r = last_read({}, function(p)
        local array = p.allocate(size)
        p.read(array, L2 // 4)
        for row = 0, rows - 1 do
          p.fill(array + row * size // rows, size // rows)
        end
        p.read(array + offset, L2 // 4)
      end)
      lu.assertEquals({ r.dram.read_bytes, r.dram.write_bytes }, { expected, 0 })
    end
  end
end

function T.test_the_gaps_between_rows_stay_cold()
  local function rows(p)
    local array = p.allocate(SMALL)
    for offset = 0, SMALL - 1, 1024 do
      p.fill(array + offset, 256)
    end
    p.read(array, SMALL)
  end
  lu.assertEquals(missed(rows), SMALL * 3 // 4)
end

-- The one SM that runs is in one domain, and of two pages in a row one has its home in the other.
function T.test_a_write_drops_the_other_domains_copies_of_its_bytes()
  local two_pages, one_sm = 8192, { sms = 1, ["l2.domains"] = 2 }
  local writes = {
    { "fill", 0, two_pages, stale = 4096 },
    { "upload", 0, two_pages, stale = 4096 },
    { "upload", 0, L2 // 2, stale = 4096 },
    { "upload", 0, 2 * L2, stale = 4096 },
    { "upload", two_pages, L2 // 2, stale = 0 },
    { "upload", two_pages, 2 * L2, stale = 0 },
  }
  for i, write in ipairs(writes) do
    local r = last_read(one_sm, function(p)
      local array = p.allocate(4 * L2)
      p.read(array, two_pages)
      p[write[1]](array + write[2], write[3])
      p.read(array, two_pages)
    end)
    lu.assertEquals({ r.l2.remote_sectors, r.dram.read_bytes }, { write.stale // SECTOR, 0 }, i)
  end
end

function T.test_l3_is_filled_too_and_stages_see_nothing()
  local l3 = { ["l3.size"] = 16 * L2, ["l3.slices"] = 4 }
  for _, stage in ipairs { "none", "next_line" } do
    l3["l2.stage"], l3["l3.stage"], l3["dram.stage"] = stage, stage, stage
    local r = last_read(l3, function(p)
      local array = p.allocate(4 * L2)
      p.fill(array, 4 * L2)
      p.read(array, SMALL)
    end)
    lu.assertEquals(r.dram.read_bytes, 0, stage)
    lu.assertTrue(r.l3.hits >= SMALL // SECTOR, stage)
  end
end

function T.test_a_memset_takes_effect_in_its_streams_order()
  local function behind_a_sweep(p)
    local array, other = p.allocate(SMALL), p.allocate(4 * L2)
    p.stream = 1
    p.perform("stream", { blocking = false })
    p.read(other, 4 * L2)
    p.fill(array, SMALL)
    p.read(array, SMALL)
  end
  lu.assertEquals(missed(behind_a_sweep), 0)
end

function T.test_either_end_may_be_freed_before_the_next_launch()
  local function frees(p)
    local first, second = p.allocate(SMALL), p.allocate(SMALL)
    p.fill(first, SMALL)
    p.perform("copy", { to = second, from = first, size = SMALL })
    p.perform("free", { address = first })
    p.read(second, SMALL)
  end
  lu.assertEquals(missed(frees), 0)
end

function T.test_flushing_leaves_nothing_of_copies_or_launches()
  local function twice(p)
    local array = p.allocate(SMALL)
    p.read(array, SMALL)
    p.upload(array, SMALL // 2)
    p.read(array, SMALL)
  end
  lu.assertEquals(missed(twice), 0)
  lu.assertEquals(missed(twice, { flush_caches = true }), SMALL)
  lu.assertEquals(missed(twice, { flush_caches = true, timed_copies = true }), SMALL)
end

function T.test_a_replacement_policy_can_count_and_fail_in_a_memset()
  local function with(victim)
    return last_read({ ["l2.replacement"] = gpux.replacement { name = "own", victim = victim } }, function(p)
      local array = p.allocate(2 * L2)
      p.fill(array, 2 * L2)
      p.read(array + 2 * L2 - 256, 256)
    end)
  end
  with(function(self, lines)
    self:count "victims"
    return lines[1]
  end)
  helpers.fails(function()
    with(function()
      error "no victim"
    end)
  end, "no victim")
end

local ARCH = "--arch v100 sms=8 pcie.bandwidth=2GB/s pcie.latency=3us dispatch.launch_latency=2us"

function T.test_the_report_and_events_count_a_latency_a_call_and_every_byte()
  local v100 = gpux.arch "v100"
  local over_pcie, in_dram = 2e-6 + 3e-6, 2e-6 + v100.dram.latency / v100.clock
  local expected = {
    host_to_device = { calls = 2, bytes = 1024 + 512, seconds = 2 * over_pcie + (1024 + 512) / 1e9 },
    device_to_host = { calls = 1, bytes = 512, seconds = over_pcie + 512 / 1e9 },
    device_to_device = { calls = 1, bytes = 512, seconds = in_dram + 2 * 512 / v100.dram.bandwidth },
    memset = { calls = 1, bytes = 1024, seconds = in_dram + 1024 / v100.dram.bandwidth },
  }
  local r, output = programs.pass(ARCH, programs.plain "transfers")
  local seconds = r.seconds
  for kind, sum in pairs(expected) do
    lu.assertAlmostEquals(r.transfers[kind], sum, 1e-15, kind)
    seconds = seconds + sum.seconds
  end
  lu.assertAlmostEquals(r.program_seconds, seconds, 1e-15)
  lu.assertAlmostEquals(tonumber(output:match "%S+") / 1000, seconds, 1e-11)

  local _, _, text = programs.gpux(("exec %s -- %s"):format(ARCH, programs.plain "transfers"))
  lu.assertStrMatches(text, ".*\nhost to device +2 +11%.5%d* us .*\nmemset +1 .*The program takes .*")
end

function T.test_simulated_copies_are_not_counted_twice()
  local r = programs.pass(ARCH .. " --timed-copies", programs.plain "transfers")
  lu.assertEquals(r.transfers, { memset = r.transfers.memset })
  lu.assertAlmostEquals(r.program_seconds, r.seconds + r.transfers.memset.seconds, 1e-15)
end

return T
