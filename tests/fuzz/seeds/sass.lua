-- A whole listing, a small one with a little of everything, and the instructions in the engine's tests.
local files = require "gpux.base.files"

local seeds = {
  words = { "`(", "@srel", "32@hi(", "desc[UR4]", "c[0x3][", "STO_CUDA_MANAGED", ".nv.constant2.k", ".headerflags" },
  files.read(files.home .. "/tests/cuda/typed.sass"),
}

local function attribute(name, ...)
  local words = table.concat({ ... }, ", ")
  return ("// nvinfo : EIATTR_%s\n.short 4, %d\n.word %s\n"):format(name, 4 * select("#", ...), words)
end

-- R2 points into the array, and the other registers up to R11 have numbers from there.
local function add(target, code, sections, attributes)
  local arguments = target < 90 and 0x160 or 0x210
  table.insert(
    seeds,
    table.concat {
      (".target sm_%d\n.section .nv.info\n"):format(target),
      attribute("REGCOUNT", "index@(k)", "0x20"),
      attribute("FRAME_SIZE", "index@(k)", "0x10"),
      ".section .nv.info.k\n",
      attribute("PARAM_CBANK", 0, ("0x8%04x"):format(arguments)),
      attribute("KPARAM_INFO", 0, 0, "0x21f000"),
      attributes or "",
      ".section .nv.shared.k\n.zero 0x1000\n",
      sections or "",
      '.section .text.k\n.other k,@"STO_CUDA_ENTRY"\nk:\n',
      ("S2R R0, SR_TID.X\nLDC.64 R2, c[0x0][0x%x]\nIMAD.WIDE.U32 R2, R0, 0x10, R2\n"):format(arguments),
      "LDG.E.128 R4, [R2.64]\nLDG.E.128 R8, [R2.64+0x10]\nISETP.GT.AND P0, PT, R0, 0x4, PT\n",
      code,
      "\n.L_a:\nSTG.E.128 [R2.64], R12\nEXIT\n",
    }
  )
end

local DATA = [[
.section .nv.constant2.k
.word .L_a@srel, .L_b@srel
.section .nv.constant3
.type c,@object
.size c,(.L_c - c)
c:
.dword fun@R_CUDA_G64((g + 0x4))
.L_c:
.section .nv.constant4
.dword g, vprintf, malloc, f
.section .nv.global.init
.align 0x8
.type g,@object
.size g,0x10
g:
.byte 0x25, 0x64, 0x0, 0x0
.zero 0x4
.dword f
.type vprintf,@function
.type malloc,@function
.section .text.f
.size f,(.L_f - f)
f:
//## File "a.h", line 2 inlined at "a.cu", line 9
//## File "a.cu", line 9
IADD3 R1, R1, -0x8, RZ
STL [R1], R0
IADD3 R1, R1, 0x8, RZ
RET.ABS.NODEC R20 0x0
.L_f:
]]

local RETURN = "MOV R1, c[0x0][0x28]\nMOV R20, 32@lo((k + .L_b@srel))\n"
for _, code in ipairs {
  "LDC.64 R4, c[0x4][0x0]\nLDC.64 R10, c[0x4][RZ+0x8]\nCS2R R6, SRZ\nCALL.ABS.NOINC R10",
  "MOV R5, RZ\nCALL.ABS.NOINC `(malloc)\nCALL.ABS.NOINC `(vprintf)",
  "LDC.64 R4, c[0x3][R0]\nLD.E R12, [R4.64]",
  "BAR.ARV 0x1, 0x20\nBAR.RED.POPC R0, R0, P0\nB2R.RESULT R4\nMEMBAR.SC.GPU\nBAR.SYNC 0x0\nLDGDEPBAR",
  "LEPC R4, `(.L_b)\nELECT P1, UR4, PT\nMOVM.16.MT88 R4, R5\nFCHK P0, R4, R5",
  "IDP.4A.S8.U8 R4, R5, R6, R7\nIABS R4, R5\nVABSDIFF R4, R5, R6, R7\nBMSK R4, R5, R6\nSGXT R4, R5, R6\nFLO R4, R5",
  "FMNMX R4, R5, R6, P0\nDSETP.MIN.AND P0, P1, R4, R6, PT\nCCTL.IVALL\nUBLKCP.S.G [UR4], [UR8], UR6",
  RETURN .. "CALL.ABS.NOINC `(f)",
  RETURN .. "LDC.64 R4, c[0x4][0x18]\nCALL.ABS.NOINC R4",
  'LOP3.LUT R4, R0, 0x4, RZ, 0xc0, !PT\nLDC R4, c[0x2][R4]\nBRX R4 -0x90 (*"BRANCH_TARGETS .L_a,.L_b"*)',
  "BSSY B0, `(.L_b)\n.L_l:\nYIELD\nIADD3 R0, R0, -0x1, RZ\nISETP.GT.AND P0, PT, R0, RZ, PT\n@P0 BRA `(.L_l)\nBSYNC B0",
} do
  local attributes = attribute("SYSCALL_OFFSETS", "0x90") .. attribute("EXTERNS", "index@(vprintf)")
  for _, target in ipairs { 75, 90 } do
    add(target, code .. "\n.L_b:", DATA, attributes .. attribute("MAX_THREADS", "0x80", "0x1", "0x1"))
  end
end

local has_form = {}
for _, name in ipairs(files.list(files.home .. "/tests/engine")) do
  local source = name:find "^test_sass" and files.read(files.home .. "/tests/engine/" .. name) or ""
  for opcode, operands in source:gsub('"%s*"', ""):gmatch '%f[%w@_.](%u[%w_.]+)( [^;"%%=\n]*)%f[;"]' do
    local form = opcode .. operands:gsub("%d", "")
    if not has_form[form] then
      has_form[form] = true
      add(#seeds % 2 == 0 and 80 or 90, opcode .. operands:gsub("%.L_%w+", ".L_a"))
    end
  end
end

return seeds
