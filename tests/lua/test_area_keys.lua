-- A search gets nothing free: every arch key costs area, or is listed here with its reason.
-- A new key fails until lua/gpux/estimate/resources.lua has a row for it, or FREE has its name.
local archs = require "gpux.arch"
local gpux = require "gpux"
local lu = require "luaunit"
local resources = require "gpux.estimate.resources"
local tables = require "gpux.base.tables"

local T = {}

-- Names, in which * stands for any text.
local FREE = {
  ["paid for in voltage"] = "clock dispatch.clock",
  ["a delay, which no count of hardware explains"] = "*latency l2.latency_spread dispatch.store_drain",
  ["a policy or its parameter"] = [[*.scheduler *.placement *.replacement *.stage *.policy sm.warp_group sm.warp_limit
    sm.observer sm.divergence sm.units.custom.instruction l1.bypass l1.prefetcher l1.allocation l1.stores
    l2.fetch_size dram.page_policy dispatch.gpc_run sm.icache.l0.starts_warm]],
  ["a loss from what is paid for in full"] = [[l1.reserved sm.units.tensor.overhead sm.units.tensor.dispatch
    crossbar.header l2.access_size l2.reads_partial_sectors dram.write_overhead]],
  ["a rule for software"] = [[sm.isa sm.max_block_threads sm.max_thread_registers sm.register_unit sm.shared.unit
    sm.shared.reserved sm.shared.carveouts sm.shared.carveout_choice
    sm.icache.instruction_size tlb.page]],
  ["the same hardware in another arrangement"] = [[l2.domains l2.private l2.interleave cluster.sms
    sm.shared.lane_groups]],
  ["in the DRAM chips"] = [[dram.size dram.row_size dram.row_miss dram.turnaround dram.refresh.*
    dram.activate_interval dram.write_recovery]],
}

-- Less of these is faster, or needs more hardware.
local HALVED = "*.line *.sector *interval gpc.sms dispatch.warp_setup"

-- It has some of everything, so that doubling means more.
local base = archs.derive(gpux.arch "v100", {
  sm = { register_file = { banks = 2 }, units = { custom = { cores = 4 } } },
  ["sm.units.tensor.flops"] = { bf16 = 32, tf32 = 32, int8 = 32 },
  l1 = { unified = false, banks = 16, tag_banks = 2 },
  tlb = { entries = 16 },
  gpc = { sms = 16, width = 256, request_width = 128 },
  l2 = { clock = "1GHz", request_share = 50 },
  l3 = { size = "8MiB" },
  dispatch = { block_interval = 1, warp_interval = 2, warp_setup = 2 },
  cluster = { max_blocks = 2 },
  nvlink = { links = 2 },
})

-- The keys that doubling does not suit: a cheaper value, a dearer one, and what else they need.
local STEPS = {
  { "sm.max_warps", 32, 64 },
  { "sm.max_threads", 1024, 2048 },
  { "l2.line", 128, 64, { ["l1.line"] = 64 } },
  { "l3.line", 256, 128 },
  { "l2.sector", 32, 16, { ["l1.sector"] = 16 } },
  { "l3.sector", 64, 32 },
  { "sm.*.per", "sm", "partition" },
  { "sm.units.tensor.f32_passes", 2, 1 },
  { "sm.units.fp32.shares", "fp64", "none", { sm = { units = { fp16 = { shares = "none" } } } } },
  { "sm.units.*.shares", "fp32", "none" },
  { "sm.units.int.multiplier", "fp32", "own" },
  { "sm.register_file.reuse", false, true },
  { "l1.unified", true, false },
  { "cluster.max_blocks", 0, 2 },
}

local function is_among(key, names)
  for name in names:gmatch "%S+" do
    if key:find("^" .. name:gsub("%.", "%%."):gsub("%*", ".*") .. "$") then
      return true
    end
  end
  return false
end

local function is_free(key)
  return tables.any(tables.sorted_keys(FREE), function(reason)
    return is_among(key, FREE[reason])
  end)
end

local function area_with(key, value, others)
  return gpux.estimate.area(archs.derive(base, tables.merge(others or {}, { [key] = value }))).total
end

local function step_of(key)
  local value = base[key]
  return tables.any(STEPS, function(step)
    return is_among(key, step[1])
  end) or type(value) == "number" and { key, value, is_among(key, HALVED) and value / 2 or 2 * value }
end

function T.test_no_key_that_gives_speed_is_free()
  local unpaid = tables.keep(archs.keys, function(key)
    if key.read_only or archs.is_label(key.name) or is_free(key.name) then
      return false
    end
    local step = step_of(key.name)
    return not step or area_with(key.name, step[3], step[4]) <= area_with(key.name, step[2], step[4])
  end)
  lu.assertEquals(tables.map(unpaid, "name"), {})
end

function T.test_lifting_a_limit_costs_as_much_as_the_highest_limit()
  for _, key in ipairs(archs.keys) do
    if key.help:find "0 for no limit" or key.help:find "0 for no conflicts" or key.help:find "0 for no misses" then
      local most = tonumber(key.allowed:match "(%d+)$")
      lu.assertTrue(is_free(key.name) or area_with(key.name, 0) >= area_with(key.name, most), key.name)
    end
  end
end

function T.test_every_resource_belongs_to_a_part()
  local parts = gpux.estimate.area(base).parts
  for _, resource in ipairs(resources) do
    lu.assertNotNil(parts[resource.part], resource.key)
    lu.assertNil(is_free(resource.key), resource.key)
  end
end

return T
