-- Area: what a design has of each thing, times what one costs. The formulas work in square microns.
local archs = require "gpux.arch"
local costs = require "gpux.estimate.costs"

local area = {}

---@class gpux.AreaEstimate
---@field total number mm2
---@field sm number mm2 of one SM
---@field parts table<string, number> mm2 over the whole chip; they sum to `total`
---@field is_estimate true

---@alias gpux.CostValues table<string, number>
---@alias gpux.AreaFormula fun(arch: gpux.Arch, cost: gpux.CostValues): number?

local UM2_PER_MM2 = 1e6

---@param arch gpux.Arch
---@param cost gpux.CostValues
---@return number
local function front_ends(arch, cost)
  local slot = cost["area.sm.issue_slot"] + arch["sm.warp_size"] * cost["area.sm.issue_lane"]
  return arch["sm.partitions"] * (cost["area.sm.partition"] + arch["sm.issue_width"] * slot) * cost["scale.logic"]
end

---Slots that the other limit keeps empty would not be built.
---@param arch gpux.Arch
---@param cost gpux.CostValues
---@return number
local function warp_slots(arch, cost)
  local lanes = arch["sm.warp_size"]
  local warps = math.min(arch["sm.max_warps"], arch["sm.max_threads"] // lanes)
  local blocks = math.min(arch["sm.max_blocks"], warps)
  local slot = cost["area.sm.warp"] + lanes * cost["area.sm.thread"]
  return (warps * slot + blocks * cost["area.sm.block"]) * cost["scale.logic"]
end

---@param arch gpux.Arch
---@param cost gpux.CostValues
---@return number
local function registers(arch, cost)
  return 4 * arch["sm.registers"] * cost["area.sm.register_byte"] * cost["scale.sram"]
end

---@param name string
---@return gpux.AreaFormula
local function math_unit(name)
  local unit, lane = "sm.units." .. name, "area.lane." .. name
  return function(arch, cost)
    local lanes, lender = arch[unit .. ".cores"], arch[unit .. ".shares"]
    local borrowed = lender == "none" and 0 or math.min(lanes, arch["sm.units." .. lender .. ".cores"])
    local copies = arch[unit .. ".per"] == "sm" and 1 or arch["sm.partitions"]
    return copies * (lanes - borrowed + borrowed * cost["area.lane.borrowed"]) * cost[lane] * cost["scale.logic"]
  end
end

local TENSOR_TYPES = { "f16", "bf16", "tf32", "int8" }

---The types share one array of multipliers, as large as the most demanding of them needs.
---@param arch gpux.Arch
---@param cost gpux.CostValues
---@return number
local function tensor_cores(arch, cost)
  local largest, sum = 0, 0
  for _, name in ipairs(TENSOR_TYPES) do
    local alone = arch["sm.units.tensor.flops." .. name] * cost["area.tensor." .. name]
    largest, sum = math.max(largest, alone), sum + alone
  end
  local core = cost["area.tensor.core"] + largest + (sum - largest) * cost["area.tensor.shared"]
  return arch["sm.partitions"] * arch["sm.units.tensor.cores"] * core * cost["scale.logic"]
end

---@param arch gpux.Arch
---@param cost gpux.CostValues
---@return number
local function load_store(arch, cost)
  local lanes = arch["sm.units.ldst.cores"] * cost["area.lane.ldst"]
  local queue = arch["sm.units.ldst.queue"] * arch["sm.warp_size"] * cost["area.lane.ldst_entry"]
  return arch["sm.partitions"] * (lanes + queue) * cost["scale.logic"]
end

---@param arch gpux.Arch
---@param cost gpux.CostValues
---@param level string
---@param slices integer
---@param port_bytes number a cycle, over all slices
---@return number
local function cache(arch, cost, level, slices, port_bytes)
  local size = arch[level .. ".size"]
  local arrays = size * cost["area.cache." .. level .. "_byte"]
    + size / arch[level .. ".line"] * cost["area.cache.tag"]
    + size / arch[level .. ".sector"] * cost["area.cache.sector"]
  local control = (size > 0 and arch[level .. ".ways"] or 0) * cost["area.cache.way"]
    + arch[level .. ".mshrs"] * cost["area.cache.mshr"]
    + arch[level .. ".write_buffers"] * cost["area.cache.write_buffer"]
  return arrays * cost["scale.sram"]
    + (slices * control + port_bytes * cost["area.cache.port_byte"]) * cost["scale.logic"]
end

---@param arch gpux.Arch
---@param cost gpux.CostValues
---@return number
local function l1(arch, cost)
  return cache(arch, cost, "l1", 1, arch["l1.width"])
end

---Whether shared memory lives in L1's array. A bypassed L1 has none to lend.
---@param arch gpux.Arch
---@return boolean
function area.is_unified(arch)
  return arch["l1.unified"] and arch["l1.size"] > 0
end

---@param arch gpux.Arch
---@param cost gpux.CostValues
---@return number
local function shared(arch, cost)
  local own_bytes = area.is_unified(arch) and 0 or arch["sm.shared.size"]
  local bank = cost["area.shared.bank"] + arch["sm.warp_size"] * cost["area.shared.crosspoint"]
  return own_bytes * cost["area.cache.l1_byte"] * cost["scale.sram"]
    + arch["sm.shared.banks"] * bank * cost["scale.logic"]
end

---@param _ gpux.Arch
---@param cost gpux.CostValues
---@return number
local function sm_rest(_, cost)
  return cost["area.sm.rest"] * cost["scale.logic"]
end

---@param arch gpux.Arch
---@param cost gpux.CostValues
---@param level string
---@return number
local function sliced_cache(arch, cost, level)
  local slices = arch[level .. ".slices"]
  return cache(arch, cost, level, slices, arch[level .. ".bandwidth"] / arch.clock)
    + slices * cost["area.cache.slice"] * cost["scale.logic"]
end

---@param arch gpux.Arch
---@param cost gpux.CostValues
---@return number
local function l2(arch, cost)
  return sliced_cache(arch, cost, "l2")
end

---@param arch gpux.Arch
---@param cost gpux.CostValues
---@return number?
local function l3(arch, cost)
  return arch["l3.size"] > 0 and sliced_cache(arch, cost, "l3") or nil
end

---A large chip's network is a hierarchy, so it grows with its ports, not with their product.
---@param arch gpux.Arch
---@param cost gpux.CostValues
---@return number
local function crossbar(arch, cost)
  local port_bytes = arch.sms * arch["crossbar.width"] + arch["l2.bandwidth"] / arch.clock
  return port_bytes * cost["area.chip.link_byte"] * cost["scale.logic"]
end

---@param arch gpux.Arch
---@param cost gpux.CostValues
---@return number
local function dram(arch, cost)
  local controller = cost["area.dram.channel"] + arch["dram.banks"] * arch["dram.queue"] * cost["area.dram.entry"]
  return arch["dram.bandwidth"] / 1e9 * cost["area.dram.phy"] + arch["dram.channels"] * controller * cost["scale.logic"]
end

---@param _ gpux.Arch
---@param cost gpux.CostValues
---@return number
local function chip_rest(_, cost)
  return cost["area.chip.rest"]
end

---@type [string, gpux.AreaFormula][]
local SM_PARTS = {
  { "front_ends", front_ends },
  { "warp_slots", warp_slots },
  { "registers", registers },
  { "fp32", math_unit "fp32" },
  { "int", math_unit "int" },
  { "fp64", math_unit "fp64" },
  { "sfu", math_unit "sfu" },
  { "fp16", math_unit "fp16" },
  { "tensor", tensor_cores },
  { "ldst", load_store },
  { "l1", l1 },
  { "shared", shared },
  { "sm_rest", sm_rest },
}

---@type [string, gpux.AreaFormula][]
local CHIP_PARTS = { { "crossbar", crossbar }, { "l2", l2 }, { "l3", l3 }, { "dram", dram }, { "rest", chip_rest } }

---@param spec gpux.ArchSpec
---@param cost_table? gpux.CostsSpec
---@return gpux.AreaEstimate
function area.of(spec, cost_table)
  local arch, cost = archs.given("gpux.estimate.area", spec), costs.values(cost_table)
  local sms, sm, parts = arch.sms, 0, {}
  for _, part in ipairs(SM_PARTS) do
    local mm2 = part[2](arch, cost) * cost["area.sm.overhead"] / UM2_PER_MM2
    parts[part[1]], sm = sms * mm2, sm + mm2
  end
  local total = sms * sm
  for _, part in ipairs(CHIP_PARTS) do
    local um2 = part[2](arch, cost)
    if um2 then
      parts[part[1]], total = um2 / UM2_PER_MM2, total + um2 / UM2_PER_MM2
    end
  end
  return { total = total, sm = sm, parts = parts, is_estimate = true }
end

return area
