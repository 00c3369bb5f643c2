-- Accel-Sim traces as files: versions, packings, lists, sweeps and faults.
local Project = require "project"
local core = require "gpux.core"
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local tables = require "gpux.base.tables"
local traces = require "traces"

local T = {}

local arch, run, warp = traces.arch, traces.run, traces.warp
local FMA = "R0 = FFMA R0 R0 R0"

-- A load that L1 serves from the second trip on, and an FMA that needs it.
local function chain(trips, spec)
  local load = { "R0 = LDG.E R0", mask = 0x11, at = { traces.GLOBAL + 8, traces.GLOBAL }, mode = 2, pc = 0 }
  return tables.merge({ warp(trips, load, FMA, "BRA") }, spec)
end

local function assert_follows_the_keys(pack, spec, name)
  local few, many = run(pack(chain(3, spec)), {}, name), run(pack(chain(300, spec)), {}, name)
  local trip = arch.l1.latency + 1 + arch.sm.branch_latency
  lu.assertEquals(many.cycles - few.cycles, 297 * trip)
  lu.assertEquals({ many.warp_instructions, many.thread_instructions, many.l1.sectors }, { 901, 300 * 66 + 32, 300 })
end

local VERSIONS = {
  { version = 3 },
  { version = 4, without_immediates = true },
  { version = 4, lineinfo = true },
  { version = 5 },
  { version = 6 },
  { version = 6, lineinfo = true, values = "Val 1 0x3f800000 32" .. (" 0xff"):rep(32) },
}

function T.test_every_version_runs_as_text_and_as_tracez()
  for _, spec in ipairs(VERSIONS) do
    assert_follows_the_keys(traces.text, spec, "kernel-1.traceg")
    assert_follows_the_keys(traces.tracez, spec, "kernel-1.tracez")
  end
  assert_follows_the_keys(traces.tracez, { skips_counts = true, per_chunk = 1 }, "KERNEL-1.TRACEZ")
end

function T.test_every_version_runs_as_xz()
  helpers.skip_without "xz"
  for _, spec in ipairs(VERSIONS) do
    assert_follows_the_keys(function(made)
      return traces.xz(traces.text(made))
    end, spec, "kernel-1.traceg.xz")
  end
  local packed = traces.xz(traces.text(chain(3000)))
  lu.assertEquals(run(packed, {}, "k.traceg.xz").warp_instructions, 9001)
  helpers.fails(function()
    run(packed:sub(1, -20), {}, "k.traceg.xz")
  end, "k.traceg.xz:", "cut short")
  helpers.fails(function()
    run(packed:sub(1, 99) .. "xx" .. packed:sub(102), {}, "k.traceg.xz")
  end, "k.traceg.xz:", "corrupt")
end

function T.test_a_tracez_uses_its_dictionary()
  helpers.skip_without "zstd"
  local spec = { version = 6, per_chunk = 500, dictionary = traces.text(chain(2, { version = 6 })) }
  assert_follows_the_keys(traces.tracez, spec, "kernel-1.tracez")
end

function T.test_windows_text_unknown_settings_and_any_order_change_nothing()
  local text = traces.text { warp(5, FMA), warp(2, FMA), blocks = 2 }
  local expected = run(text)
  local others = {
    "\u{FEFF}" .. text:gsub("\n", "\r\n"),
    (text:gsub("\n+", "\n"):gsub(" \n", "\n"):gsub("\n$", "")),
    (text:gsub("thread block = [^\n]*\n", "cluster id = 0,0,0\n%0cluster rank = 1\n# a note\n")),
    (text:gsub("block = (%d),", function(x)
      return ("block = %d,"):format(1 - tonumber(x))
    end)),
    (text:gsub("(warp = 0.-)(warp = 1.-)#END", "%2%1#END")),
  }
  for _, other in ipairs(others) do
    lu.assertNotEquals(other, text)
    lu.assertEquals(run(other), expected)
  end
end

function T.test_many_blocks_each_get_their_own_warps()
  local blocks = 0
  local text = traces.text({ { FMA, "EXIT" }, { "EXIT" }, { "EXIT" }, blocks = 3000 }):gsub(
    "0000 ffffffff 1",
    function()
      blocks = blocks + 1
      return ("0000 %08x 1"):format(blocks > 2000 and 1 or 0)
    end
  )
  local r = run(text, { sms = 3 })
  lu.assertEquals({ r.blocks, r.warp_instructions, r.thread_instructions }, { 3000, 12000, 9000 * 32 + 1000 })
end

function T.test_memory_does_not_grow_with_a_warp()
  local project = Project.new [[
    print(gpux.run(small, arg[1]).warp_instructions, require("gpux.core").peak_memory())
  ]]
  local function peak(count)
    local text = traces.text { { "NOP", "EXIT" } }
    project:write("k.traceg", (text:gsub("insts = 2\n(.-\n)", function(line)
      return ("insts = %d\n%s"):format(count + 1, line:rep(count))
    end)))
    local issued, bytes = project:run("s.lua k.traceg"):match "(%d+)%s+(%d+)"
    lu.assertEquals(tonumber(issued), count + 1)
    return tonumber(bytes)
  end
  lu.assertTrue(peak(1000000) - peak(20000) < 2 << 20) -- its text is 24 MB, and its spool 8
end

function T.test_missing_warps_and_exits_end_early_with_a_warning()
  local r, warnings = run({ { FMA, FMA }, {}, { "BAR.SYNC", "EXIT" }, threads = 256, blocks = 20 }, {}, "cut.traceg")
  lu.assertEquals({ r.warp_instructions, r.occupancy.warps_per_sm }, { 80, 64 })
  lu.assertStrContains(warnings, "cut.traceg: 140 warps are missing or end in no EXIT")
end

function T.test_lenient_lets_missing_blocks_and_unknown_opcodes_pass()
  local cases = {
    { { warp(1, FMA), grid = 1000000, blocks = 2 }, "has 2 of its grid's 1000000 blocks", 0 },
    { { warp(2, "R1 = FFMA2.F32 R2") }, "FFMA2 is no opcode of Volta to Hopper", 2, "timing of FFMA2 is" },
    { { warp(1, { "UTMALDG.2D UR4", at = 0 }, "R1 = TEX.LL R2") }, "UTMALDG is a bulk copy", 0, "UTMALDG, TEX is" },
  }
  for _, case in ipairs(cases) do
    local work = gpux.workload(helpers.write("odd.traceg", traces.text(case[1])))
    helpers.fails(function()
      gpux.run(arch, work)
    end, case[2], "lenient = true")
    local _, warnings = helpers.capture(function()
      local r = gpux.run(arch, work:with { lenient = true })
      lu.assertEquals({ r.warp_instructions, r.units.int.instructions }, { #case[1][1] * r.blocks, case[3] })
    end)
    lu.assertStrContains(warnings, case[4] or "")
  end
end

function T.test_a_fault_names_its_line()
  local text = traces.text { { { "R1 = LDG.E R2", at = 64 }, FMA, "EXIT" }, { "EXIT" }, grid = 2, blocks = 2 }
  -- What to change, into what, and the message; the fault is on the changed line unless one is given.
  local cases = {
    { "version = 5", "version = 1.2", "version is '1.2', and gpux reads 3 to 6" },
    { "\n-kernel id", "\r-kernel id", "carriage return alone", 1 },
    { "version = 5", "version = 7", "version is '7'" },
    { "-nregs = 32", "-nregs = 99999999999999999999999", "can be at most 255" },
    { "-nregs = 32", "-nregs = 3 2", "expected the end of the line" },
    { "-nregs = 32", "-other = 32", "no line '-nregs = ...'", 15 },
    { "(64,1,1)", "(64,64,1)", "at most 1024 threads" },
    { "(64,1,1)", "(64,0,1)", "a dimension is 0" },
    { "(2,1,1)", "(2147483647,2147483647,2147483647)", "too large" },
    { "(2,1,1)", "(2;1;1)", "expected a dimension" },
    { "#BEGIN_TB", "0 0 0 0 0000 ffffffff 0 EXIT 0 0", "raw output" },
    { "block = 1,0,0", "block = 2,0,0", "outside the grid" },
    { "block = 1,0,0", "block = 0,0,0", "some block twice", 48 },
    { "(2,1,1)", "(1,1,1)", "more blocks", 33 },
    { "warp = 1", "warp = 2", "can be at most 1" },
    { "warp = 1", "warp = 0", "warp 0 comes twice" },
    { "insts = 3", "insts = 9000000000000000000", "should have 9000000000000000000 instructions, and has 3", 27 },
    { "insts = 3", "insts = 2", "after the warp's last instruction", 25 },
    { "insts = 3", "insts = -3", "got '-3'" },
    { "0010 ffffffff", "0010 1ffffffff", "can be at most ffffffff" },
    { "0010 ffffffff", "00g0 ffffffff", "expected a PC, got '00g0'" },
    { "1 R0 FFMA 3", "1 R0 FFMA 4000000000", "count of sources" },
    { "1 R0 FFMA", "1 R256 FFMA", "at most 255" },
    { "1 R0 FFMA", "1 X\27 FFMA", "expected a register, got 'X?'" },
    { "1 R0 FFMA", "0 R0 FFMA", "R0 is no opcode" },
    { "FFMA 3", "HMMA.F32 3", "names no shape" },
    { "FFMA 3", "FFMA\0 3", "zero byte" },
    { "FFMA 3", "FFMA" .. (" "):rep(2 << 20) .. "3", "longer than" },
    { "4 1 0x40 4 0", "4 3 0x40 4 0", "address mode" },
    { "4 1 0x40 4 0", "4 0 0x40 0x44", "an address for each lane, and the line ends" },
    { "4 1 0x40 4 0", "4 2 0x40 4 4", "a difference for each lane" },
    { "4 1 0x40 4 0", "0 0", "LDG.E has no addresses" },
    { "4 1 0x40 4 0", "4096 1 0x40 4 0", "not 4096" },
  }
  for _, case in ipairs(cases) do
    local from, to = text:find(case[1], 1, true)
    local line = case[4] or select(2, text:sub(1, from):gsub("\n", "")) + 1
    helpers.fails(function()
      run(text:sub(1, from - 1) .. case[2] .. text:sub(to + 1), {}, "bad.traceg")
    end, ("bad.traceg:%d: "):format(line), case[3])
  end
end

function T.test_a_small_file_cannot_stand_for_endless_text()
  local spec = { warp(40, FMA), blocks = 3, per_chunk = 99 }
  local packed = traces.tracez(spec)
  local index = string.unpack("=I8", packed, #packed - 7)
  local first_block = packed:sub(index + 5, index + 68)
  helpers.fails(function()
    local header = packed:sub(1, index):gsub("%(3,1,1%)", "(9,1,1)")
    run(header .. string.pack("=I4", 9) .. first_block:rep(9) .. packed:sub(-8), {}, "k.tracez")
  end, "k.tracez:", "several warps the same data")

  local comment = "#" .. ("-"):rep(1022) .. "\n"
  local function with_comments(count)
    return (traces.text({ warp(0) }):gsub("#BEGIN_TB", comment:rep(count) .. "%0"))
  end
  lu.assertEquals(run(with_comments(16000)).warp_instructions, 1)
  helpers.fails(function()
    run(with_comments(16600))
  end, "mostly not instructions", "at most 16 MiB")
end

function T.test_a_file_cut_anywhere_is_refused()
  local spec = { { { "R1 = LDG.E R2", at = 64 }, "EXIT" }, blocks = 2 }
  local whole = { ["cut.traceg"] = traces.text(spec):gsub("\n+$", ""), ["cut.tracez"] = traces.tracez(spec) }
  for name, bytes in pairs(whole) do
    for length = #bytes - 1, 0, -3 do
      lu.assertStrMatches(
        helpers.fails(function()
          run(bytes:sub(1, length), {}, name)
        end),
        ".*/cut%.trace.:%d+: .*"
      )
    end
  end
end

function T.test_the_engine_holds_a_launch_to_its_trace()
  local file <close> = assert(io.open(helpers.write("two.traceg", traces.text { warp(500, FMA), blocks = 2 })))
  local handle, spool = core.trace(file, "two", false, false)
  local kernel = require("gpux.cuda.kernel").of_variant("two", { handle = handle, info = handle:describe() })
  local gpu <close> = gpux.device(arch)
  local function launch(options)
    return function()
      return gpu:launch(kernel, tables.merge({ grid = 1, block = 32 }, options))
    end
  end
  helpers.fails(launch { grid = 3 }, "only 2 blocks, of {32, 1, 1} threads")
  helpers.fails(launch { block = 64 }, "only 2 blocks, of {32, 1, 1} threads")
  helpers.fails(launch { timing = false }, "cannot run without timing")
  helpers.fails(launch { cluster = 1 }, "cannot run in clusters")
  helpers.fails(launch { max_cycles = 1000 }, "did not end within max_cycles", "FFMA")
  lu.assertEquals(launch {}().warp_instructions, 501)
  do
    local _ <close> = spool
  end
  helpers.fails(launch {}, "two: the trace was closed")
end

function T.test_a_list_or_its_folder_runs_the_chosen_kernels()
  local folder = traces.folder("three", { { warp(0) }, { warp(9, FMA) }, { warp(99, FMA) } })
  for _, path in ipairs { folder, folder .. "/", folder .. "/kernelslist.g" } do
    lu.assertEquals(gpux.workload(path).name, "three")
    lu.assertEquals(gpux.run(arch, path).warp_instructions, 111)
  end
  local function issued(kernels)
    return gpux.run(arch, gpux.workload(folder):with { kernels = kernels }).warp_instructions
  end
  lu.assertEquals({ issued(2), issued "1,3", issued "2-", issued "1 - 2", issued { 3, 1 } }, { 10, 101, 110, 11, 101 })
  for _, wrong in ipairs { 0, 4, 1.5, "", "3-1", "1-99999999999999999999", "first", "none", {}, true } do
    helpers.fails(function()
      issued(wrong)
    end, "parameter kernels", "from 1 to 3")
  end
  local status, output = helpers.cli "run v100 three workload.kernels=2-3 sms=1 --json"
  lu.assertEquals(status, 0)
  lu.assertStrContains(output, '"warp_instructions":110')
end

function T.test_a_later_kernel_finds_what_an_earlier_left_in_l2()
  local load = { warp(1, { "R1 = LDG.E R2", at = traces.GLOBAL }) }
  local l2 = gpux.run(arch, traces.folder("twice", { load, load })).l2
  lu.assertEquals({ l2.misses, l2.hits }, { 4, 4 })
end

function T.test_a_list_runs_every_kernel_that_it_names()
  local folder = traces.folder("named", { { warp(0) } })
  files.make_folder(folder .. "/more")
  for _, name in ipairs { "more/kernel-2-ctx_0x55e3.traceg", "my gemm.traceg", "Kernel-3.TRACEG", "plain" } do
    helpers.write("named/" .. name, traces.text { warp(0) })
  end
  local kernels = {
    "./kernel-1.traceg",
    "../named/kernel-1.traceg",
    folder .. "/kernel-1.traceg",
    "\u{FEFF}kernel-1.traceg", -- where two lists were joined
    "kernel-1.traceg.xz", -- since unpacked
    "more/kernel-2-ctx_0x55e3.traceg",
    "my gemm.traceg",
    "Kernel-3.TRACEG",
    "plain",
  }
  local others = "\nMemcpyDtoH,0x7f00,4\n# kernel-9.traceg\ncudaMalloc,0x7f00,4\nncclGroupStart\n"
  helpers.write("named/kernelslist.g", table.concat(kernels, others))
  lu.assertEquals(gpux.run(arch, folder).warp_instructions, #kernels)
end

function T.test_a_folder_with_several_contexts_does_not_stand_for_one()
  local folder = traces.folder("contexts", { { warp(0) } })
  helpers.write("contexts/kernelslist_ctx_0x55e3.g", "kernel-1.traceg\nkernel-1.traceg\n")
  helpers.fails(function()
    gpux.workload(folder)
  end, "only one CUDA context", "kernelslist_ctx_0x55e3.g")
  lu.assertEquals(gpux.run(arch, folder .. "/kernelslist.g").warp_instructions, 1)
  lu.assertEquals(gpux.run(arch, folder .. "/kernelslist_ctx_0x55e3.g").warp_instructions, 2)
end

function T.test_a_bad_list_is_refused()
  local folder = traces.folder("listed", { { warp(0) } })
  local function load(list)
    return function()
      helpers.write("listed/kernelslist.g", list)
      return gpux.run(arch, folder)
    end
  end
  lu.assertEquals(load "\u{FEFF}kernel-1.traceg \r\n  kernel-1.traceg"().warp_instructions, 2)
  helpers.fails(load "kernel-1.traceg\nkernel-2.traceg\n", "kernelslist.g:2: there is no file", "kernel-2.traceg")
  helpers.fails(load "MemcpyHtoD,0x0,4\n", "kernelslist.g:1: no line names a kernel")
  for _, line in ipairs { "/absent/kernel-1.traceg", "old/first.traceg.xz", '"kernel-1.traceg"', "2,Kernel-7" } do
    helpers.fails(load("kernel-1.traceg\n" .. line), "kernelslist.g:2: there is no file", line)
  end
  helpers.write("listed/kernel-3.traceg.gz", "")
  helpers.fails(load "kernel-3.traceg\n", "kernel-3.traceg.gz is packed with gzip")
  helpers.fails(function()
    gpux.workload "absent.traceg"
  end, "cannot read absent.traceg")
end

function T.test_a_sweep_recomputes_the_points_whose_trace_changed()
  local project = Project.new [[
    local study = gpux.sweep { name = "s", arch = small, workloads = "app", vary = { ["workload.kernels"] = { 1, 2 } } }
    print(study.computed, study.rows[2].result.thread_instructions)
  ]]
  project:write("app/kernelslist.g", "kernel-1.traceg\nkernel-2.traceg\n")
  project:write("app/kernel-1.traceg", traces.text { warp(0) })
  project:write("app/kernel-2.traceg", traces.text { warp(0) })
  lu.assertEquals(project:run(), "2\t32")
  lu.assertEquals(project:run(), "0\t32")
  project:edit("app/kernel-2.traceg", "ffffffff 0 EXIT", "0000ffff 0 EXIT")
  lu.assertEquals(project:run(), "1\t16")
  project:write("app/kernelslist.g", "kernel-2.traceg\nkernel-1.traceg\n")
  lu.assertEquals(project:run(), "2\t32")
end

function T.test_a_sweep_marks_wide_warps_infeasible()
  local project = Project.new [[
    local vary = { ["sm.warp_size"] = { 32, 64 } }
    local study = gpux.sweep { name = "s", arch = small, workloads = "k.traceg", vary = vary }
    print(study.rows[1].status, study.rows[2].status)
  ]]
  project:write("k.traceg", traces.text { warp(0) })
  lu.assertEquals(project:run(), "ok\tinfeasible")
end

---The instruction lines in a folder's traces, and the bits in their masks.
local function count_lines(folder)
  local lines, lanes = 0, 0
  for _, name in ipairs(files.list(folder)) do
    for mask in (name:find "%.traceg$" and files.read(folder .. "/" .. name) or ""):gmatch "\n%x+ (%x+) " do
      lines = lines + 1
      for lane = 0, 31 do
        lanes = lanes + (tonumber(mask, 16) >> lane & 1)
      end
    end
  end
  return { lines, lanes }
end

function T.test_real_traces_issue_exactly_their_lines()
  local samples = helpers.home .. "/../shared/traces"
  local folders = tables.keep(files.list(samples), function(name)
    return files.exists(("%s/%s/kernelslist.g"):format(samples, name))
  end)
  lu.skipIf(#folders == 0, "there are no sample traces in ../shared/traces")
  helpers.capture(function()
    for _, name in ipairs(folders) do
      local r = gpux.run("a100", samples .. "/" .. name)
      lu.assertEquals({ r.warp_instructions, r.thread_instructions }, count_lines(samples .. "/" .. name), name)
    end
  end)
end

return T
