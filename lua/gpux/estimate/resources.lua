-- The arch keys whose area is a plain count times a price. area.lua has the formulas for the others.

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

---@param line integer
---@param arch gpux.Arch
---@return number
local function instruction_lines(line, arch)
  return (arch["sm.partitions"] * arch["sm.icache.l0.size"] + arch["sm.icache.l1.size"]) / line
end

---@param line integer
---@param arch gpux.Arch
---@return number
local function constant_lines(line, arch)
  return arch["sm.constant.size"] / line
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

local PARTITIONS = "sm.partitions"

-- stylua: ignore
---@type gpux.Resource[]
return {
  { key = "sm.register_file.banks", part = "registers", price = "sm.port_lane", each = PARTITIONS, unlimited = 32,
    count = read_port_lanes },
  { key = "sm.register_file.reuse", part = "registers", price = "sm.reuse_lane", each = PARTITIONS,
    count = reuse_lanes },
  { key = "sm.units.int.multiplier", part = "int", price = "lane.multiplier", count = own_multipliers },

  { key = "sm.icache.l0.size", part = "icache", price = "cache.l1_byte", scale = "sram", each = PARTITIONS },
  { key = "sm.icache.l1.size", part = "icache", price = "cache.l1_byte", scale = "sram" },
  { key = "sm.icache.line", part = "icache", price = "cache.tag", scale = "sram", count = instruction_lines },
  { key = "sm.icache.ways", part = "icache", price = "cache.way", each = PARTITIONS },
  { key = "sm.icache.prefetch", part = "icache", price = "cache.mshr", each = PARTITIONS },
  { key = "sm.icache.l1.width", part = "icache", price = "cache.port_byte" },
  { key = "sm.constant.size", part = "constant", price = "cache.l1_byte", scale = "sram" },
  { key = "sm.constant.line", part = "constant", price = "cache.tag", scale = "sram", count = constant_lines },
  { key = "sm.constant.ways", part = "constant", price = "cache.way" },

  { key = "l1.banks", part = "l1", price = "cache.bank", unlimited = 64 },
  { key = "l1.tag_banks", part = "l1", price = "cache.tag_bank", unlimited = 16 },
  { key = "tlb.entries", part = "l1", price = "cache.tlb_entry", scale = "sram", unlimited = 4096 },
  { key = "cluster.width", part = "shared", price = "cache.port_byte", count = cluster_port },
  { key = "dispatch.warp_interval", part = "front_ends", price = "sm.warp_start", count = rate_up_to(4) },

  { key = "dispatch.block_interval", part = "rest", price = "chip.block_start", count = rate_up_to(16) },
  { key = "dram.write_batch", part = "dram", price = "cache.write_buffer", each = "dram.channels" },
  { key = "pcie.bandwidth", part = "links", price = "link.pcie", count = giga },
  { key = "nvlink.links", part = "links", price = "link.nvlink_phy", scale = "none" },
  { key = "nvlink.link_bandwidth", part = "links", price = "link.nvlink", count = giga, each = "nvlink.links" },
}
