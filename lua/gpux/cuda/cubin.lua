-- What a cubin's headers say. NVIDIA does not document them; this is what its tools write.
local core = require "gpux.core"
local isa = require "gpux.arch.isa"
local tables = require "gpux.base.tables"

local cubin = {}

local HEADER = "< c8 B xxxxxxx I2 I2 xxxxxxxxxxxxxxxxxxxxxxxxxxxx I4" -- the ABI's version, type, machine and flags
local EXECUTABLE, CUDA = 2, 190

-- From this version of the ABI on, the flags have the target in their second byte, and a note has the PTX's.
local ABI_WITH_NOTES, PTX_TARGET_IN_NOTE = 8, 0x1A

---@param bytes string
---@return { abi: integer, type: integer, machine: integer, flags: integer }
local function header_of(bytes)
  local _, abi, type, machine, flags = HEADER:unpack(bytes:sub(1, 64) .. ("\0"):rep(64))
  return { abi = abi, type = type, machine = machine, flags = flags }
end

---@param bytes string an ELF file's
---@return string? # why its code cannot run, as a predicate
function cubin.objection(bytes)
  local header, elf, problem = header_of(bytes), core.elf(bytes)
  local target = header.flags >> (header.abi >= ABI_WITH_NOTES and 8 or 0) & 0xFF
  if not elf then
    return ("is cut short or damaged (%s); copy or build it again"):format(problem)
  elseif header.machine ~= CUDA then
    return "is host code; run a program with gpux exec, or make a cubin with nvcc -cubin"
  elseif header.type ~= EXECUTABLE then
    return "is not linked; build it without -rdc=true, or link it with nvcc -dlink -cubin"
  elseif not tables.find(isa.TARGETS, target) then
    return ("is for sm_%d; build it for sm_%s, or as PTX"):format(target, table.concat(isa.TARGETS, ", sm_"))
  end
  return nil
end

---@param bytes string
---@return integer? # the target of the PTX that it was assembled from, which is what `__CUDA_ARCH__` was
function cubin.ptx_target(bytes)
  local header = header_of(bytes)
  if header.abi < ABI_WITH_NOTES then
    return header.flags >> 16 & 0xFF
  end
  local note = (core.elf(bytes) or { sections = {} }).sections[".note.nv.cuinfo"]
  return note and bytes:byte(note.offset + PTX_TARGET_IN_NOTE + 1)
end

return cubin
