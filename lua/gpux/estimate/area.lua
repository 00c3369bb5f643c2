-- Area: what a design has of each thing, times what one costs. The formulas work in square microns.
local archs = require "gpux.arch"
local costs = require "gpux.estimate.costs"
local network = require "gpux.arch.network"
local resources = require "gpux.estimate.resources"

local area = {}

---@class gpux.AreaEstimate
---@field total number mm2
---@field sm number mm2 of one SM
---@field parts table<string, number> mm2 over the whole chip; they sum to `total`
---@field is_estimate true

---@alias gpux.CostValues table<string, number>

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
---@param name string
---@return number
local function math_unit(arch, cost, name)
  local unit, lane = arch.sm.units[name], cost["area.lane." .. name]
  local borrowed = unit.shares == "none" and 0 or math.min(unit.cores, arch.sm.units[unit.shares].cores)
  local copies = unit.per == "sm" and 1 or arch["sm.partitions"]
  return copies * (unit.cores - borrowed + borrowed * cost["area.lane.borrowed"]) * lane * cost["scale.logic"]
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

---@param arch gpux.Arch
---@param cost gpux.CostValues
---@param level string
---@return number
local function sliced_cache(arch, cost, level)
  local slices = arch[level .. ".slices"]
  return cache(arch, cost, level, slices, arch[level .. ".bandwidth"] / arch.clock)
    + slices * cost["area.cache.slice"] * cost["scale.logic"]
end

---Half of an SM's link is within its GPC, and the other half is no wider than the GPC's port.
---@param arch gpux.Arch
---@param of_sm integer bytes a cycle, one way
---@param of_gpc integer
---@return number
local function link_bytes(arch, of_sm, of_gpc)
  local within, gpcs = arch.sms * of_sm, network.gpcs(arch)
  return (within + (gpcs > 0 and math.min(gpcs * of_gpc, within) or within)) / 2
end

---A large chip's network is a hierarchy, so it grows with its ports, not with their product.
---@param arch gpux.Arch
---@param cost gpux.CostValues
---@return number
local function crossbar(arch, cost)
  local replies = link_bytes(arch, arch["crossbar.width"], arch["gpc.width"])
  local requests = link_bytes(arch, network.request_width(arch), arch["gpc.request_width"])
  local port_bytes = (replies + requests) / 2 + arch["l2.bandwidth"] / arch.clock
  return port_bytes * cost["area.chip.link_byte"] * cost["scale.logic"]
end

---@param arch gpux.Arch
---@param cost gpux.CostValues
---@return number
local function dram(arch, cost)
  local controller = cost["area.dram.channel"] + arch["dram.banks"] * arch["dram.queue"] * cost["area.dram.entry"]
  return arch["dram.bandwidth"] / 1e9 * cost["area.dram.phy"] + arch["dram.channels"] * controller * cost["scale.logic"]
end

---What the table of resources adds to each part.
---@param arch gpux.Arch
---@param cost gpux.CostValues
---@return table<string, number>
local function of_resources(arch, cost)
  local parts = {}
  for _, resource in ipairs(resources) do
    local value = arch[resource.key] == 0 and resource.unlimited or arch[resource.key]
    local copies = resource.each and arch[resource.each] or 1
    local count = copies * (resource.count and resource.count(value, arch) or value)
    local scale = resource.scale == "none" and 1 or cost["scale." .. (resource.scale or "logic")]
    parts[resource.part] = (parts[resource.part] or 0) + count * cost["area." .. resource.price] * scale
  end
  return parts
end

---@param spec gpux.ArchSpec
---@param cost_table? gpux.CostsSpec
---@return gpux.AreaEstimate
function area.of(spec, cost_table)
  local arch = archs.given("gpux.estimate.area", spec)
  local cost = costs.values(costs.of_arch(arch, cost_table))
  local listed = of_resources(arch, cost)
  local sms, sm, parts = arch.sms, 0, {}
  local function add_to_sm(name, um2)
    local mm2 = (um2 + (listed[name] or 0)) * cost["area.sm.overhead"] / UM2_PER_MM2
    parts[name], sm = sms * mm2, sm + mm2
  end
  add_to_sm("front_ends", front_ends(arch, cost))
  add_to_sm("warp_slots", warp_slots(arch, cost))
  add_to_sm("registers", 4 * arch["sm.registers"] * cost["area.sm.register_byte"] * cost["scale.sram"])
  for _, name in ipairs { "fp32", "int", "fp64", "sfu", "fp16" } do
    add_to_sm(name, math_unit(arch, cost, name))
  end
  if arch["sm.units.custom.cores"] > 0 then
    add_to_sm("custom", math_unit(arch, cost, "custom"))
  end
  add_to_sm("tensor", tensor_cores(arch, cost))
  add_to_sm("ldst", load_store(arch, cost))
  add_to_sm("l1", cache(arch, cost, "l1", 1, arch["l1.width"]))
  add_to_sm("shared", shared(arch, cost))
  add_to_sm("icache", 0)
  add_to_sm("constant", 0)
  add_to_sm("sm_rest", cost["area.sm.rest"] * cost["scale.logic"])

  local total = sms * sm
  local function add_to_chip(name, um2)
    parts[name] = (um2 + (listed[name] or 0)) / UM2_PER_MM2
    total = total + parts[name]
  end
  add_to_chip("crossbar", crossbar(arch, cost))
  for _, level in ipairs { "l2", arch["l3.size"] > 0 and "l3" or nil } do
    add_to_chip(level, sliced_cache(arch, cost, level))
  end
  add_to_chip("dram", dram(arch, cost))
  add_to_chip("links", 0)
  add_to_chip("rest", cost["area.chip.rest"])
  return { total = total, sm = sm, parts = parts, is_estimate = true }
end

return area
