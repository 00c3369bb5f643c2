-- Small traces with every kind of instruction, in each version, as text and as .tracez.
local traces = require "traces"

local GLOBAL, SHARED, LOCAL = traces.GLOBAL, traces.SHARED, traces.LOCAL

local WARPS = {
  { "R0 = FFMA R0 R1 R2", "R2 = DFMA R4 R6 R8", "P0 = ISETP.GE R1 UR4", "R2 = IMAD.WIDE R0 R1 R4", "BRA" },
  { "R2 = F2I.S64.F64 R4", "R1 = MUFU.RCP R2", "P0 = SHFL.IDX R1 R2", "R1 = TEX.LL R2", "MEMBAR.SC" },
  { "R0 = HMMA.16816.F32.BF16 R4 R8 R0", "R0 = IMMA.8816.S8 R4 R8 R0", "R8 = HGMMA.64x128x16.F32 UR4 R8" },
  { { "R1 = LDG.E.64 R2", at = GLOBAL, stride = 8 }, { "STG.E R2 R1", mask = 3, at = { GLOBAL, 64 }, mode = 2 } },
  { { "R1 = LD.E R2", mask = 7, at = { SHARED, LOCAL, LOCAL + 64 } }, { "STL.128 R1 R4", at = 32, stride = 0 } },
  { { "R4 = LDSM.16.M88.4 R0", at = 0, stride = 16 }, { "R1 = ATOMS.ADD R2 R3", at = 8 }, "R1 = LDC R2" },
  { { "P0 = ATOMG.E.ADD.STRONG.GPU R1 R2", at = GLOBAL }, { "R1 = LDG.E R2", at = GLOBAL }, "WARPSYNC" },
  { { "LDGSTS.E.BYPASS.128 R0 R2", at = GLOBAL, stride = 16 }, "LDGDEPBAR", { "DEPBAR.LE", imm = { 0 } } },
  { { "BAR.ARV", imm = { 1, 64 } }, { "BAR.SYNC", mask = 0xFFFF }, { "BAR.SYNC", mask = 0xFFFF0000, pc = 16 } },
}

local seeds = { words = { "#BEGIN_TB\n", "#END_TB\n", "warp = 1\n", "insts = 1\n", " R255", " UP0", ".SP", ".884" } }
for i, warp in ipairs(WARPS) do
  warp[#warp + 1] = "EXIT"
  seeds[#seeds + 1] = traces.text { warp, version = 3 + i % 4, lineinfo = i % 4 == 1 }
  seeds[#seeds + 1] = traces.text { warp, WARPS[1], version = 6, blocks = 2, shmem = 64 }
  seeds[#seeds + 1] = traces.tracez { warp, warp, version = 6, per_chunk = 3 }
end

return seeds
