-- Which of NVIDIA's generations an arch counts as. Each is a compute capability times ten, such as 75.
local isa = {}

-- A chip that is not listed goes by its generation.
local CAPABILITIES = {
  Fermi = 20,
  Kepler = 35,
  GK210 = 37,
  Maxwell = 52,
  Pascal = 61,
  GP100 = 60,
  Volta = 70,
  Turing = 75,
  Ampere = 86,
  GA100 = 80,
  Ada = 89,
  Hopper = 90,
  Blackwell = 100,
}

---@param arch gpux.Arch
---@return integer?
local function named_capability(arch)
  return CAPABILITIES[arch.chip] or CAPABILITIES[arch.generation]
end

---Without a known name, the earliest that has its features.
---@param arch gpux.Arch
---@return integer
function isa.capability(arch)
  local by_features = arch.cluster.max_blocks > 0 and 90 or arch.sm.units.tensor.flops.bf16 > 0 and 80 or 70
  return named_capability(arch) or by_features
end

---@param target string such as "sm_90a"
---@return integer? # such as 90
function isa.number(target)
  return math.tointeger(target:match "%d+")
end

---@param arch gpux.Arch
---@return integer? # the target that its keys name; none for an AMD GPU
function isa.native(arch)
  return isa.number(arch.sm.isa) or named_capability(arch)
end

---That of its machine code.
---@param arch gpux.Arch
---@return integer
function isa.own(arch)
  return isa.native(arch) or isa.capability(arch)
end

---Those whose machine code the engine runs.
isa.TARGETS = { 75, 80, 86, 89, 90 }

---@param arch gpux.Arch
---@return integer # the target that is nearest to its own
function isa.target(arch)
  return math.max(isa.TARGETS[1], math.min(isa.own(arch), isa.TARGETS[#isa.TARGETS]))
end

return isa
