-- Presets, every key and named value, and occupancy.
local common = require "common"
local gpux = require "gpux"

local same = common.same

assert(gpux.version:find "^%d+%.%d+%.%d+")

local PRESETS = [[
  a100 b200 gh200 h100 h100_pcie hypothetical k80 l4 l40 m60 mi210 mi300x p100 rtx2060 t4 v100 x2070]]
local CHIPS = "ad102 ad104 aldebaran aqua_vanjaram ga100 gb100 gf100 gh100 gk210 gm204 gp100 gv100 tu104 tu106"
common.lists(gpux.archs(), PRESETS)
for name in (PRESETS .. " " .. CHIPS):gmatch "%S+" do
  same(gpux.arch(name).name, name)
end
same({ gpux.arch("H100-PCIe").name, gpux.arch("V100").sms, gpux.arch("ga100").sms }, { "h100_pcie", 80, 128 })

local KEYS = {
  integer = [[
    sms clock sm.partitions sm.issue_width sm.warp_size sm.warp_group sm.warp_limit sm.max_warps
    sm.max_threads sm.max_blocks sm.max_block_threads sm.registers sm.max_thread_registers sm.register_unit
    sm.register_file.banks sm.register_file.ports sm.icache.instruction_size sm.icache.line sm.icache.ways
    sm.icache.prefetch sm.icache.l0.size sm.icache.l1.size sm.icache.l1.latency sm.icache.l1.width
    sm.constant.size sm.constant.line sm.constant.ways sm.constant.latency sm.branch_latency
    sm.barrier_latency sm.units.fp32.cores sm.units.fp32.latency sm.units.int.cores sm.units.int.latency
    sm.units.fp64.cores sm.units.fp64.latency sm.units.sfu.cores sm.units.sfu.latency sm.units.fp16.cores
    sm.units.fp16.latency sm.units.custom.cores sm.units.custom.latency sm.units.tensor.cores
    sm.units.tensor.latency sm.units.tensor.flops.f16 sm.units.tensor.flops.bf16 sm.units.tensor.flops.tf32
    sm.units.tensor.flops.int8 sm.units.ldst.cores sm.units.ldst.queue sm.shared.size sm.shared.banks
    sm.shared.latency sm.shared.unit sm.shared.reserved l1.size l1.line l1.sector l1.ways l1.mshrs
    l1.write_buffers l1.width l1.banks l1.tag_banks l1.latency tlb.entries tlb.page tlb.miss_latency
    crossbar.width l2.size l2.slices l2.line l2.sector l2.ways l2.mshrs l2.write_buffers l2.domains
    l2.remote_latency l2.latency l3.size l3.slices l3.line l3.sector l3.ways l3.mshrs l3.write_buffers
    l3.latency dram.size dram.channels dram.banks dram.row_size dram.queue dram.write_batch dram.latency
    dispatch.clock dispatch.block_latency dispatch.warp_interval dispatch.store_drain cluster.max_blocks
    cluster.sms cluster.latency cluster.width nvlink.links]],
  number = [[
    l2.bandwidth l3.bandwidth dram.bandwidth dram.row_miss dram.turnaround dram.refresh.duration
    dram.refresh.interval dispatch.launch_latency dispatch.block_interval pcie.bandwidth pcie.latency
    nvlink.link_bandwidth nvlink.latency nvswitch.latency]],
  string = [[
    name description chip generation product_line checked sm.scheduler sm.placement sm.observer sm.divergence
    sm.units.fp32.per sm.units.fp32.shares sm.units.int.per sm.units.int.shares sm.units.fp64.per
    sm.units.fp64.shares sm.units.sfu.per sm.units.sfu.shares sm.units.fp16.per sm.units.fp16.shares
    sm.units.custom.per sm.units.custom.shares sm.units.custom.instruction l1.placement l1.replacement
    l1.bypass l1.prefetcher l2.placement l2.replacement l3.placement l3.replacement dram.scheduler
    dram.refresh.scope dispatch.policy]],
  boolean = [[
    sm.register_file.reuse l1.unified l2.private]],
  table = [[
    sm.shared.carveouts]],
}
local TOTALS = [[
  totals.fp32_cores totals.fp64_cores totals.tensor_cores totals.fp32_flops totals.fp64_flops
  totals.tensor_flops totals.nvlink_bandwidth totals.issue_slots totals.warps totals.threads]]
local default = gpux.arch {}
common.has(default, KEYS)
common.has(default:table(), KEYS)
common.has(default, { number = TOTALS })

-- Each key can be set, and reads back.
for _, names in pairs(KEYS) do
  for key in names:gmatch "%S+" do
    same(default:with({ [key] = default[key] })[key], default[key], key)
  end
end

local NAMED_VALUES = {
  ["sm.scheduler"] = "greedy gto round_robin lrr oldest_first greedy_youngest two_level warp_limiting swl",
  ["sm.placement"] = "emptiest in_turn hashed",
  ["sm.observer"] = "none",
  ["sm.divergence"] = "independent stack",
  ["sm.units.fp32.per"] = "partition sm",
  ["sm.units.fp32.shares"] = "none fp16 custom fp32 int fp64 sfu",
  ["sm.units.int.per"] = "partition sm",
  ["sm.units.int.shares"] = "none fp16 custom fp32 int fp64 sfu",
  ["sm.units.fp64.per"] = "partition sm",
  ["sm.units.fp64.shares"] = "none fp16 custom fp32 int fp64 sfu",
  ["sm.units.sfu.per"] = "partition sm",
  ["sm.units.sfu.shares"] = "none fp16 custom fp32 int fp64 sfu",
  ["sm.units.fp16.per"] = "partition sm",
  ["sm.units.fp16.shares"] = "none fp16 custom fp32 int fp64 sfu",
  ["sm.units.custom.per"] = "partition sm",
  ["sm.units.custom.shares"] = "none fp16 custom fp32 int fp64 sfu",
  ["sm.units.custom.instruction"] = "none",
  ["l1.placement"] = "even random",
  ["l1.replacement"] = "lru fifo random rrip srrip",
  ["l1.bypass"] = "none",
  ["l1.prefetcher"] = "none next_line",
  ["l2.placement"] = "even random",
  ["l2.replacement"] = "lru fifo random rrip srrip",
  ["l3.placement"] = "even random",
  ["l3.replacement"] = "lru fifo random rrip srrip",
  ["dram.scheduler"] = "fr_fcfs fcfs",
  ["dram.refresh.scope"] = "bank channel",
  ["dispatch.policy"] = "spread packed",
}
local ALIASES = { gto = "greedy", lrr = "round_robin", swl = "warp_limiting", srrip = "rrip" }
local lender = default:with { ["sm.units.custom.cores"] = 16 }
for key, values in pairs(NAMED_VALUES) do
  for value in values:gmatch "%S+" do
    if key ~= ("sm.units.%s.shares"):format(value) then
      same(lender:with({ [key] = value })[key], ALIASES[value] or value, key)
    end
  end
end

local wide = gpux.arch("v100"):with {
  name = "wide-volta",
  sm = { partitions = 2, warp_size = 2 ^ 6, scheduler = "Oldest-First", units = { fp32 = { cores = 32, latency = 4 } } },
  ["l2.size"] = "12MiB",
  clock = "1 GHz",
  l1 = { size = "128KB", latency = "30ns" },
  ["sm.icache.l0.size"] = "4kB",
  ["sm.shared.carveouts"] = { 0, "96KiB" },
  ["l2.bandwidth"] = "2048B/cycle",
  ["dram.bandwidth"] = "900GB/s",
  ["dispatch.launch_latency"] = "2us",
}
same({ wide.name, wide.sm.warp_size, wide.sm.scheduler }, { "wide-volta", 64, "oldest_first" })
same({ wide.l2.size, wide.l1.size, wide.sm.icache.l0.size }, { 12 << 20, 128 << 10, 4000 })
same({ wide.clock, wide.l1.latency, wide.dispatch.launch_latency }, { 1e9, 30, 2e-6 })
same({ wide.l2.bandwidth, wide.dram.bandwidth, wide.sm.shared.carveouts }, { 2048e9, 900e9, { 0, 96 << 10 } })
same({ wide.totals.fp32_cores, wide.totals.fp32_flops }, { 80 * 2 * 32, 2 * 80 * 2 * 32 * 1e9 })
same(wide:warnings(), {})
same(#gpux.arch({ ["sm.units.fp32.cores"] = 64 }):warnings(), 1)
assert(not pcall(function()
  wide.sms = 1
end))
assert(not pcall(gpux.arch, { sms = 0.5 }))

same(gpux.arch(common.write("mine.lua", 'return require("gpux").arch { sms = 3 }')).sms, 3)
same(gpux.arch(common.write("plain.lua", "return { sms = 5 }")).name, "plain")

local fit = gpux.occupancy("h100", { block = 256, registers = 33, shared = 0 })
same({ fit.blocks_per_sm, fit.warps_per_sm, fit.theoretical }, { 6, 48, 0.75 })
same({ fit.limiter, fit.limiters }, { "registers", { "registers" } })
same(gpux.occupancy(wide, { block = { 8, 8 }, max_blocks_per_sm = 2 }).limiter, "max_blocks_per_sm")
same(gpux.occupancy(wide, { block = 2048 }).blocks_per_sm, 0)
