-- The arch keys whose area is a plain count times a price. area.lua has the formulas for the others.
local network = require "gpux.arch.network"

---@class gpux.Resource
---@field key string
---@field part string of the estimate. One of an SM's parts has the resource in every SM
---@field price string an entry under `area`
---@field count? fun(value: any, arch: gpux.Arch): number the key's value unless given
---@field each? string a key that counts the resource's copies
---@field unlimited? number where 0 lifts a limit, it is priced as this: the key's largest value
---@field scale? "sram"|"none" how it shrinks with the process; as logic unless given

---@param flag boolean
---@return integer
local function one_if(flag)
  return flag and 1 or 0
end

---@param value number a second
---@return number
local function giga(value)
  return value / 1e9
end

---@param most number what an interval of 0 is priced as
---@return fun(interval: number): number # events a cycle
local function rate_up_to(most)
  return function(interval)
    return math.min(1 / interval, most)
  end
end

---@param banks integer
---@param arch gpux.Arch
---@return number
local function read_port_lanes(banks, arch)
  return banks * arch["sm.register_file.ports"] * arch["sm.warp_size"]
end

---@param amount integer of one L0 instruction cache
---@param arch gpux.Arch
---@return number
local function in_every_l0(amount, arch)
  return amount * (arch["sm.icache.l0.per"] == "sm" and 1 or arch["sm.partitions"])
end

---@param line integer
---@param arch gpux.Arch
---@return number
local function instruction_lines(line, arch)
  return (in_every_l0(arch["sm.icache.l0.size"], arch) + arch["sm.icache.l1.size"]) / line
end

---@param size string a cache's key
---@return fun(line: integer, arch: gpux.Arch): number
local function lines_in(size)
  return function(line, arch)
    return arch[size] / line
  end
end

---A lane has at most 8 bytes of address and 16 of data, so a wider path would not be built.
---@param width integer
---@param arch gpux.Arch
---@return number
local function operand_bytes(width, arch)
  return math.min(width, 24 * arch["sm.warp_size"])
end

---@param interval integer
---@param arch gpux.Arch
---@return number
local function wavefront_bytes(interval, arch)
  return 4 * arch["sm.warp_size"] / interval
end

---@param passes integer
---@param arch gpux.Arch
---@return number
local function flops_with_f32_sums(passes, arch)
  return arch["sm.units.tensor.cores"] * arch["sm.units.tensor.flops.f16"] / passes
end

---@param per_cent integer
---@param arch gpux.Arch
---@return number
local function inlet_bytes(per_cent, arch)
  return per_cent / 100 * arch["l2.bandwidth"] / arch.clock
end

---@param reads integer that one reply serves
---@param arch gpux.Arch
---@return number
local function joined_reads(reads, arch)
  return (reads - 1) * network.gpcs(arch)
end

---@param owner string
---@param arch gpux.Arch
---@return number
local function own_multipliers(owner, arch)
  local copies = arch["sm.units.int.per"] == "sm" and 1 or arch["sm.partitions"]
  return one_if(owner == "own") * copies * arch["sm.units.int.cores"]
end

---@param width integer
---@param arch gpux.Arch
---@return number
local function cluster_port(width, arch)
  return one_if(arch["cluster.max_blocks"] > 0) * width
end

---@param has_reuse boolean
---@param arch gpux.Arch
---@return number
local function reuse_lanes(has_reuse, arch)
  return one_if(has_reuse) * arch["sm.warp_size"]
end

local PARTITIONS, SLICES = "sm.partitions", "l2.slices"

-- stylua: ignore
---@type gpux.Resource[]
return {
  { key = "sm.register_file.banks", part = "registers", price = "sm.port_lane", each = PARTITIONS, unlimited = 32,
    count = read_port_lanes },
  { key = "sm.register_file.reuse", part = "registers", price = "sm.reuse_lane", each = PARTITIONS,
    count = reuse_lanes },
  { key = "sm.units.int.multiplier", part = "int", price = "lane.multiplier", count = own_multipliers },
  { key = "sm.units.tensor.f32_passes", part = "tensor", price = "tensor.f32_sum", each = PARTITIONS,
    count = flops_with_f32_sums },
  { key = "sm.units.ldst.operand_width", part = "ldst", price = "sm.path_byte", each = PARTITIONS, unlimited = 65536,
    count = operand_bytes },
  { key = "sm.units.ldst.wavefront_interval", part = "ldst", price = "sm.path_byte", each = PARTITIONS,
    count = wavefront_bytes },
  { key = "sm.barrier_interval", part = "front_ends", price = "sm.barrier_release", count = rate_up_to(4) },

  { key = "sm.icache.l0.size", part = "icache", price = "cache.l1_byte", scale = "sram", count = in_every_l0 },
  { key = "sm.icache.l1.size", part = "icache", price = "cache.l1_byte", scale = "sram" },
  { key = "sm.icache.line", part = "icache", price = "cache.tag", scale = "sram", count = instruction_lines },
  { key = "sm.icache.ways", part = "icache", price = "cache.way", count = in_every_l0 },
  { key = "sm.icache.prefetch", part = "icache", price = "cache.mshr", count = in_every_l0 },
  { key = "sm.icache.l1.width", part = "icache", price = "cache.port_byte" },
  { key = "sm.constant.size", part = "constant", price = "cache.l1_byte", scale = "sram" },
  { key = "sm.constant.line", part = "constant", price = "cache.tag", scale = "sram",
    count = lines_in "sm.constant.size" },
  { key = "sm.constant.ways", part = "constant", price = "cache.way" },
  { key = "sm.constant.interval", part = "constant", price = "cache.bank", count = rate_up_to(1) },
  { key = "sm.constant.l2.size", part = "constant", price = "cache.l1_byte", scale = "sram" },
  { key = "sm.constant.l2.line", part = "constant", price = "cache.tag", scale = "sram",
    count = lines_in "sm.constant.l2.size" },

  { key = "l1.banks", part = "l1", price = "cache.bank", unlimited = 64 },
  { key = "l1.tag_banks", part = "l1", price = "cache.tag_bank", unlimited = 16 },
  { key = "l1.miss_queue", part = "l1", price = "cache.queued_line", scale = "sram", unlimited = 65536 },
  { key = "crossbar.write_merging", part = "l1", price = "cache.way" },
  { key = "tlb.entries", part = "l1", price = "cache.tlb_entry", scale = "sram", unlimited = 4096 },
  { key = "cluster.width", part = "shared", price = "cache.port_byte", count = cluster_port },
  { key = "dispatch.warp_interval", part = "front_ends", price = "sm.warp_start", count = rate_up_to(4) },
  { key = "dispatch.warp_setup", part = "front_ends", price = "sm.warp_setup", count = rate_up_to(4) },

  { key = "gpc.multicast", part = "crossbar", price = "chip.joined_read", count = joined_reads },
  { key = "l2.request_share", part = "l2", price = "cache.inlet_byte", unlimited = 1000, count = inlet_bytes },
  { key = "l2.atomics.word_interval", part = "l2", price = "lane.int", each = SLICES, count = rate_up_to(4) },
  { key = "l2.atomics.float_interval", part = "l2", price = "lane.fp32", each = SLICES, count = rate_up_to(4) },
  { key = "l2.atomics.sector_interval", part = "l2", price = "cache.atomic_sector", each = SLICES,
    count = rate_up_to(4) },
  { key = "dispatch.first_wave", part = "rest", price = "chip.first_block" },
  { key = "dispatch.block_interval", part = "rest", price = "chip.block_start", count = rate_up_to(16) },
  { key = "dram.write_batch", part = "dram", price = "cache.write_buffer", each = "dram.channels" },
  { key = "pcie.bandwidth", part = "links", price = "link.pcie", count = giga },
  { key = "nvlink.links", part = "links", price = "link.nvlink_phy", scale = "none" },
  { key = "nvlink.link_bandwidth", part = "links", price = "link.nvlink", count = giga, each = "nvlink.links" },
}
