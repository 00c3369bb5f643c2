-- A trace's instructions take the time that the arch's keys say.
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local tables = require "gpux.base.tables"
local traces = require "traces"

local T = {}

local arch, run, warp = traces.arch, traces.run, traces.warp
local GLOBAL, SHARED, LOCAL = traces.GLOBAL, traces.SHARED, traces.LOCAL
local START = arch.dispatch.block_latency
local FMA = "R0 = FFMA R0 R0 R0"

---The cycles that one more copy of the steps adds to a warp.
local function cycles_a_step(settings, ...)
  local few, many = run({ warp(8, ...), version = 6 }, settings), run({ warp(16, ...), version = 6 }, settings)
  return (many.cycles - few.cycles) / 8
end

local function once(...)
  return (run { warp(1, ...) })
end

---Whether the second instruction waits for a register of the first.
local function depends(first, second)
  local slow = { ["sm.units.tensor.flops.int8"] = 256, ["sm.units.tensor.flops.tf32"] = 64 }
  for _, unit in ipairs { "fp32", "int", "fp64", "sfu", "tensor" } do
    slow["sm.units." .. unit .. ".latency"] = 100
  end
  local states = run({ warp(1, first, second), version = 6 }, slow).states
  return states.wait + states.short_scoreboard + states.long_scoreboard > 0
end

function T.test_a_dependent_chain_runs_at_the_latency()
  lu.assertEquals(run({ warp(10, FMA) }).cycles, START + 9 * arch.sm.units.fp32.latency + 2)
  lu.assertEquals(cycles_a_step({ ["sm.units.fp32.latency"] = 11 }, FMA), 11)
end

function T.test_each_class_of_opcode_has_its_unit()
  local opcodes = {
    fp32 = { "FADD", "FMUL.FTZ" },
    int = { "IADD3", "FSETP.GT.AND", "LOP3.LUT", "S2R", "F2FP.F16.E4M3.UNPACK_B", "F2IP.U8.F32", "I2FP" },
    fp64 = { "DFMA", "DSETP.LT.AND" },
    fp16 = { "HFMA2.MMA", "HADD2_32I" },
    sfu = { "MUFU.RCP", "I2F", "POPC" },
    tensor = { "HMMA.16816.F32" },
    ldst = { "SHFL.BFLY", "LDC" },
  }
  for unit, names in pairs(opcodes) do
    lu.assertEquals(once(table.unpack(names)).units[unit].instructions, #names, unit)
  end
  local multiplies = run({ warp(1, "IMAD.MOV.U32", "VIADD", "IMAD.WIDE") }, { ["sm.units.int.multiplier"] = "fp32" })
  lu.assertEquals(multiplies.units.imad.busy_cycles, 2 + 2 + 4)
  lu.assertEquals(once("UIADD3", "ULDC.64", "NOP", "BSSY").cycles, START + 5)
  helpers.fails(function()
    run({ warp(1, "R0 = DADD R0 R2") }, { ["sm.units.fp64.cores"] = 0 })
  end, "DADD", "sm.units.fp64.cores is 0")
end

function T.test_zero_registers_are_no_dependence()
  lu.assertFalse(depends("R255 = FADD R1 R2", "R3 = IADD3 R255"))
  lu.assertFalse(depends("UR63 = S2UR", "R3 = FADD UR63"))
  lu.assertTrue(depends("UR4 = S2UR", "R3 = FADD UR4"))
  lu.assertFalse(depends("UR4 = S2UR", "R3 = FADD R4"))
  lu.assertFalse(depends("R254 = DADD R0 R2", "R3 = IADD3 R255"))
end

function T.test_wide_results_cover_their_registers()
  local widths = {
    { "R8 = FADD R0", 1 },
    { "R8 = DADD R0 R2", 2 },
    { "R8 = IMAD.WIDE.U32 R0 R1", 2 },
    { "R8 = CS2R", 2 },
    { "R8 = CS2R.32", 1 },
    { "R8 = F2F.F64.F32 R0", 2 },
    { "R8 = F2F.F32.F64 R0", 1 },
    { "R8 = F2I.S64.TRUNC R0", 2 },
    { "R8 = F2I.F64.TRUNC R0", 1 },
    { "R8 = I2F.F64 R0", 2 },
    { "R8 = I2F.U64 R0", 1 },
    { "R8 = LDC.64", 2 },
    { { "R8 = LDG.E.128 R0", at = GLOBAL, width = 16, stride = 16 }, 4 },
    { { "R8 = LDG.E.LTC128B R0", at = GLOBAL }, 1 },
    { { "R8 = LDSM.16.M88.2 R0", at = 0, width = 2, stride = 16 }, 2 },
    { "R8 = HMMA.16816.F32 R0 R4 R255", 4 },
    { "R8 = HMMA.16816.F16 R0 R4 R255", 2 },
    { "R8 = HMMA.884.F32.F32.STEP0 R0 R4 R255", 2 },
    { "R8 = IMMA.8816.S8.S8 R0 R4 R255", 2 },
    { "R8 = QMMA.16832.F32.E4M3.E4M3 R0 R4 R255", 4 },
    { "R8 = QMMA.16832.F16.E5M2.E4M3 R0 R4 R255", 2 },
    { { "R8 = ATOMG.E.ADD.F32x4.FTZ.RN.STRONG.GPU R0 R4", at = GLOBAL, stride = 16 }, 4 },
    { "R8 = DMMA.884 R0 R4 R255", 4 },
  }
  for _, case in ipairs(widths) do
    local instruction, width = table.unpack(case)
    lu.assertTrue(depends(instruction, "R40 = HADD2 R" .. 7 + width), instruction)
    lu.assertFalse(depends(instruction, "R40 = HADD2 R" .. 8 + width), instruction)
  end
end

function T.test_wide_sources_cover_their_registers()
  local readers = {
    "R20 = DMUL R0 R8",
    "R20 = IMAD.WIDE R0 R1 R8",
    "R20 = F2F.F32.F64 R8",
    "R20 = HMMA.16816.F32 R0 R8 R255",
    "R20 = HMMA.1688.F32.TF32 R6 R0 R255",
    { "R20 = LDG.E R8", at = GLOBAL },
    { "STG.E.128 R0 R6", at = GLOBAL, width = 16, stride = 16 },
    { "LDGSTS.E R0 R8", at = GLOBAL },
  }
  for _, reader in ipairs(readers) do
    lu.assertTrue(depends("R9 = FADD R1", reader), reader)
    lu.assertFalse(depends("R10 = FADD R1", reader), reader)
  end
  lu.assertFalse(depends("R9 = FADD R1", { "R20 = LDS.64 R8", at = 0, width = 8, stride = 8 }))
end

function T.test_a_result_behind_a_predicate_is_written()
  lu.assertTrue(depends("SHFL.DOWN R6 R9 R4", "R1 = FADD R6"))
  lu.assertFalse(depends("SHFL.DOWN R6 R9 R4", "R1 = FADD R9"))
  lu.assertTrue(depends({ "ATOMG.E.ADD.STRONG.GPU R6 R2 R4", at = GLOBAL }, "R1 = FADD R6"))
  lu.assertFalse(depends({ "RED.E.ADD.STRONG.GPU R6 R2", at = GLOBAL }, "R1 = FADD R6"))
  lu.assertTrue(depends("P0 = LOP3.LUT R6 R9", "R1 = FADD R6"))
end

function T.test_a_branch_waits_for_the_latest_comparison_and_costs_when_taken()
  lu.assertTrue(depends("ISETP.GE.AND R1", { "BRA", mask = 0 }))
  lu.assertEquals(once({ "BRA", mask = 0 }, "NOP").states.branch_resolving, 0)
  lu.assertEquals(cycles_a_step({ ["sm.branch_latency"] = 17 }, { "NOP", pc = 0 }, "BRA"), 1 + 17)
end

function T.test_an_empty_mask_issues_and_does_nothing()
  local r = once(
    { "R1 = LDG.E R2", mask = 0, at = 0, stride = 0 },
    { "R3 = FADD R1", mask = 0x7 },
    { "EXIT", mask = 0 }
  )
  lu.assertEquals({ r.warp_instructions, r.thread_instructions, r.l1.requests }, { 4, 3 + 32, 0 })
  lu.assertEquals(r.cycles, START + 4)
end

function T.test_register_numbers_choose_the_banks()
  local function conflicts(reuse, ...)
    local settings = { ["sm.register_file"] = { banks = 2, ports = 1, reuse = reuse } }
    return run({ warp(20, ...) }, settings).register_file
  end
  lu.assertEquals(conflicts(false, "R9 = FFMA R0 R1 R255", "R11 = FFMA R0 R1 R255").conflicts, 0)
  lu.assertTrue(conflicts(false, "R9 = FFMA R0 R2 R4", "R11 = FFMA R0 R2 R4").conflicts > 0)
  local reused = conflicts(true, "R9 = FFMA R0 R2 R4", "R11 = FFMA R0 R2 R4")
  lu.assertEquals({ reused.reads, reused.reuses }, { 3, 3 * 39 })
end

function T.test_tensor_instructions_take_their_flops()
  local settings = { ["sm.units.tensor"] = { cores = 1, latency = 1, flops = { f16 = 128, bf16 = 64, int8 = 512 } } }
  local flops_over_rate = {
    ["HMMA.16816.F32"] = 2 * 16 * 8 * 16 / 128,
    ["HMMA.1688.F32.BF16"] = 2 * 16 * 8 * 8 / 64,
    ["HMMA.SP.16832.F32"] = 2 * 16 * 8 * 16 / 128,
    ["HMMA.884.F32.F32.STEP1"] = 2 * 8 * 8 * 4 / 128,
    ["HMMA.884.F16.F16.STEP1"] = 2 * 2 * 8 * 8 * 4 / 128,
    ["IMMA.16832.S8.S8"] = 2 * 16 * 8 * 32 / 512,
    ["IMMA.16864.S4.S4"] = 2 * 16 * 8 * 32 / 512,
    ["QMMA.16832.F32.E4M3.E5M2"] = 2 * 16 * 8 * 32 / 512,
    ["QMMA.SP.16864.F32.E4M3.E4M3"] = 2 * 16 * 8 * 32 / 512,
    ["HGMMA.64x256x16.F32"] = 2 * 16 * 256 * 16 / 128,
  }
  for opcode, cycles in pairs(flops_over_rate) do
    lu.assertEquals(cycles_a_step(settings, "R8 = " .. opcode .. " R0 R4 R8"), cycles, opcode)
  end
  lu.assertTrue(depends("R24 = HGMMA.64x8x16.F32 UR4 R24", "WARPGROUP.DEPBAR.LE"))
  lu.assertFalse(depends("R24 = HGMMA.64x8x16.F32 UR4 R24", { "WARPGROUP.DEPBAR.LE", imm = { 1 } }))
end

function T.test_loads_take_the_latency_of_their_level()
  lu.assertEquals(cycles_a_step({}, { "R2 = LDG.E R2", at = GLOBAL }), arch.l1.latency)
  lu.assertEquals(cycles_a_step({}, { "R2 = LDG.E.SYS R2", at = GLOBAL }), arch.l1.latency)
  lu.assertEquals(cycles_a_step({}, { "R2 = LDG.E.STRONG.GPU R2", at = GLOBAL, stride = 0 }), arch.l2.latency)
  lu.assertEquals(cycles_a_step({}, { "R2 = LDS R2", at = 0 }), arch.sm.shared.latency)
  lu.assertEquals(cycles_a_step({}, "R2 = LDC R2"), arch.sm.constant.latency)
end

function T.test_addresses_coalesce_into_sectors()
  local function sectors(opcode, stride, width)
    return once({ "R8 = " .. opcode .. " R2", at = GLOBAL + 4096, stride = stride, width = width }).l1.sectors
  end
  lu.assertEquals(
    { sectors("LDG.E", 0), sectors("LDG.E", 4), sectors("LDG.E", 8), sectors("LDG.E", 1 << 20) },
    { 1, 4, 8, 32 }
  )
  lu.assertEquals(sectors("LDG.E", -4), 5)
  lu.assertEquals({ sectors("LDG.E.S8", 1, 4), sectors("LDG.E.S16", 2, 4), sectors("LDG.E.128", 16, 16) }, { 1, 2, 16 })
  for mode = 0, 2, 2 do
    local at = { GLOBAL + 64, GLOBAL, GLOBAL + 4, GLOBAL + 4096 }
    lu.assertEquals(once({ "R8 = LDG.E R2", mask = 0x80010005, at = at, mode = mode, imm = { 1 << 20 } }).l1.sectors, 3)
    lu.assertEquals(once({ "R8 = LDG.E R2", mask = 0x100, at = { GLOBAL }, mode = mode }).l1.sectors, 1)
  end
end

function T.test_shared_accesses_conflict_in_the_banks()
  local function passes(instruction, stride, width)
    return once({ instruction, at = 0, stride = stride, width = width }).shared.passes
  end
  lu.assertEquals({ passes("R1 = LDS R2", 0), passes("R1 = LDS R2", 4), passes("STS R2 R3", 8) }, { 1, 1, 2 })
  lu.assertEquals({ passes("R1 = LDS R2", 128), passes("R1 = LDS R2", 132) }, { 32, 1 })
  lu.assertEquals(passes("R1 = ATOMS.ADD R2 R3", 0), 32)
  lu.assertEquals({ passes("R4 = LDSM.16.M88.4 R2", 16, 2), passes("R4 = LDSM.16.M88 R2", 16, 2) }, { 4, 1 })
  lu.assertEquals(passes("R4 = LDSM.16.MT88.2 R2", 128, 2), 16)
end

function T.test_generic_accesses_go_by_the_windows()
  local function requests(at, mask)
    local r = once { "R1 = LD.E R2", at = at, mask = mask }
    return { r.shared.requests, r.l1.local_loads, r.l1.requests }
  end
  lu.assertEquals(requests(SHARED + 64), { 1, 0, 0 })
  lu.assertEquals(requests(LOCAL + 0xfff000), { 0, 1, 1 })
  lu.assertEquals(requests(LOCAL + 0x2000000), { 0, 0, 1 }) -- between the windows
  lu.assertEquals(requests({ SHARED, GLOBAL }, 3), { 0, 0, 1 })
end

function T.test_each_lane_has_its_own_local_memory()
  local steps = warp(
    1,
    { "STL R1 R2", at = 0xfffc80, stride = 0 },
    { "R3 = LD.E R4", at = LOCAL + 0xfffc80, stride = 0 }
  )
  local l1 = run({ steps, steps }).l1
  lu.assertEquals({ l1.local_stores, l1.local_loads, l1.sectors, l1.fetched_sectors }, { 2, 2, 16, 0 })
  local loads = warp(1, { "R3 = LDL R1", at = 0xfffc80, stride = 0 })
  lu.assertEquals(run({ loads, loads }).l1.fetched_sectors, 8)
end

function T.test_atomics_go_to_l2_and_hold_up_what_they_overlap()
  local atomic = { "RED.E.ADD.STRONG.GPU R2 R4", at = GLOBAL, stride = 0 }
  lu.assertEquals(once(atomic, atomic).l2.requests, 2)
  lu.assertTrue(once(atomic, { "R8 = LDG.E R2", at = GLOBAL }).states.membar >= arch.l2.latency - 2)
  lu.assertEquals(once(atomic, { "R8 = LDG.E R2", at = GLOBAL + 128, stride = 8 }).states.membar, 0)
  lu.assertTrue(once({ "STG.E R2 R4", at = GLOBAL }, "MEMBAR.SC.GPU").states.membar > 0)
end

function T.test_a_wait_for_copies_leaves_its_latest_groups_open()
  local function waited(open)
    local copy = { "LDGSTS.E.BYPASS.128 R1 R2", at = GLOBAL, width = 16, stride = 16 }
    local r = once(copy, "LDGDEPBAR", { "DEPBAR.LE", imm = { open } })
    lu.assertEquals({ r.l1.async_copies, r.l1.sectors, r.shared.passes }, { 1, 16, 4 })
    return r.states.long_scoreboard
  end
  lu.assertTrue(waited(0) > arch.l2.latency)
  lu.assertEquals(waited(1), 0)
end

local function copy_line(pc, at, mask)
  return { "LDGSTS.E.BYPASS.128 R1 R2", pc = pc, at = at, mask = mask, width = 16, stride = 16 }
end

function T.test_a_copy_counts_once_whether_it_has_one_line_or_two()
  -- Two trips of a loop, with a copy under a false guard and one whose halves have diverged.
  local copies = { { 0, 0xffffffff }, { 16, 0 }, { 0, 0xffffffff }, { 16, 0xffff }, { 16, 0xffff0000 } }
  local function steps(shared, is_reversed)
    local lines = {}
    for i, copy in ipairs(copies) do
      lines[#lines + 1] = copy_line(copy[1], GLOBAL + 512 * i, copy[2])
      if shared then
        table.insert(lines, #lines + (is_reversed and 1 or 0), copy_line(copy[1], shared, copy[2]))
      end
    end
    return warp(1, table.unpack(lines))
  end
  for version = 3, 6 do
    local function replayed(lines)
      return (run { lines, lines, version = version, shmem = 512, lineinfo = version == 5 })
    end
    local one = replayed(steps())
    lu.assertEquals({ one.warp_instructions, one.l1.async_copies, one.dram.read_bytes }, { 2 * 6, 2 * 4, 3 * 512 })
    for _, shared in ipairs { 0, 1024, SHARED } do
      lu.assertEquals(replayed(steps(shared)), one)
      lu.assertEquals(replayed(steps(shared, true)), one)
    end
  end
end

function T.test_a_copy_that_lost_its_global_addresses_is_refused()
  helpers.fails(function()
    run { warp(1, "NOP", copy_line(16, 0)), shmem = 512 }
  end, "kernel-1.traceg:24:", "the line with its global ones is missing")
end

local function after(count, ...)
  local steps = warp(count, "NOP")
  return table.move({ ... }, 1, select("#", ...), count + 1, steps)
end

function T.test_a_barrier_waits_for_the_last_warp_that_still_runs()
  local latency = arch.sm.barrier_latency
  lu.assertEquals(run({ after(0, "BAR.SYNC", "EXIT"), after(50, "BAR.SYNC", "EXIT") }).cycles, START + 50 + latency + 1)
  lu.assertEquals(run({ after(0, "BAR.SYNC", "EXIT"), after(50, "EXIT") }).cycles, START + 50 + latency + 1)
  local halves = after(0, { "BAR.SYNC", mask = 0xffff }, { "BAR.SYNC", mask = 0xffff0000 }, "EXIT")
  lu.assertEquals(run({ halves, after(50, "BAR.SYNC", "EXIT") }).states.barrier, (50 - 2 + latency) + (latency - 1))
  lu.assertEquals(run({ after(0, { "BAR.SYNC", mask = 0 }, "EXIT"), after(50, "EXIT") }).states.barrier, 0)
end

function T.test_a_barrier_with_a_count_leaves_other_warps_out()
  local sync, arrive = { "BAR.SYNC", imm = { 1, 64 } }, { "BAR.ARV", imm = { 1, 64 } }
  for version = 5, 6 do
    local r = run { after(0, sync, "EXIT"), after(30, arrive, "EXIT"), after(200, "EXIT"), version = version }
    lu.assertEquals(r.states.barrier, 30 + arch.sm.barrier_latency - 1)
  end
end

function T.test_barriers_that_cannot_complete_let_go()
  local r = run {
    after(0, { "BAR.SYNC", imm = { 1, 64 } }, "EXIT"),
    after(9, { "BAR.SYNC", imm = { 2, 64 } }, "EXIT"),
    version = 6,
  }
  lu.assertEquals(r.cycles, START + 9 + arch.sm.barrier_latency + 1)
end

function T.test_instructions_are_fetched_by_their_pc()
  local settings = { ["sm.icache.prefetch"] = 0 }
  local function waited(pc)
    return run({ { "BRA", { "EXIT", pc = pc } } }, settings).states.no_instruction
  end
  lu.assertEquals(waited(arch.sm.icache.l0.size - 16), 0)
  lu.assertEquals(waited(arch.sm.icache.l0.size), arch.sm.icache.l1.latency - arch.sm.branch_latency)
  lu.assertTrue(waited(0xfffffff0) > arch.l2.latency - arch.l1.latency)
end

function T.test_the_header_sets_the_occupancy()
  local function blocks(spec)
    return run(tables.merge({ { "EXIT" }, { "EXIT" }, { "EXIT" }, { "EXIT" } }, spec)).occupancy.blocks_per_sm
  end
  lu.assertEquals(blocks { nregs = 128 }, arch.sm.registers // (128 * 128))
  lu.assertEquals(blocks { shmem = 32768 }, arch.sm.shared.size // 32768)
  helpers.fails(function()
    run({ { "EXIT" }, nregs = 80 }, { ["sm.max_thread_registers"] = 63 })
  end, "uses 80 registers", "sm.max_thread_registers is 63")
end

function T.test_other_warp_sizes_are_refused()
  helpers.fails(function()
    run({ { "EXIT" } }, { ["sm.warp_size"] = 64 })
  end, "what warps of 32 lanes did", "sm.warp_size is 64")
end

function T.test_a_profile_has_a_line_for_each_instruction()
  local steps = { { "CALL.ABS", pc = 0x10 }, { FMA, pc = 0 }, FMA, { "RET", mask = 0 }, { "EXIT", pc = 0x20 } }
  local r =
    gpux.run(arch, helpers.write("called.traceg", traces.text { steps, steps }), { profile = true, timeline = true })
  local lines = tables.map(r.profile, function(line)
    return ("%s: %d %d"):format(line.text, line.warp_instructions, line.thread_instructions)
  end)
  lu.assertEquals(lines, {
    "0000 FFMA R0, R0, R0, R0: 2 64",
    "0010 CALL.ABS: 2 64",
    "0010 FFMA R0, R0, R0, R0: 2 64",
    "0020 RET: 2 0",
    "0020 EXIT: 2 64",
  })
  local cycles = 0
  for _, line in ipairs(r.profile) do
    cycles = cycles + line.warp_cycles
  end
  lu.assertEquals(cycles, r.warp_cycles)
end

return T
