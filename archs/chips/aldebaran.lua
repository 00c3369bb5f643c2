-- AMD Aldebaran, one full die, with MI210's clock and memory. [GB] measured that card.
-- These are AMD's resources running PTX, with a compute unit as the SM and a SIMD as the partition.
-- The scalar unit and packed FP32 are not modelled. The tags in brackets are listed in docs/presets.md.
local gpux = require "gpux"

return gpux.arch {
  name = "aldebaran",
  description = "AMD Aldebaran, one full die, running PTX",
  chip = "Aldebaran",
  generation = "CDNA 2",
  process = "6nm", -- estimate: the nearest cost table
  checked = "no",
  sms = 112, -- estimate
  clock = "1700MHz", -- [GB]
  sm = {
    partitions = 4, -- [RO]
    warp_size = 64, -- [RO]
    scheduler = "oldest_first", -- estimate
    divergence = "independent", -- estimate: it has a stack, but scripts may rely on locks within a warp
    max_warps = 32, -- [GB]
    max_threads = 2048, -- [GB]
    max_blocks = 16, -- estimate
    registers = 131072, -- [RO] 512 KiB
    max_thread_registers = 512, -- estimate
    register_unit = 8, -- estimate
    icache = { instruction_size = 8 }, -- estimate
    units = {
      fp32 = { cores = 16, latency = 4 }, -- cores: [RO]; latency: estimate
      int = { cores = 16, shares = "fp32", latency = 4 }, -- cores: [RO]; latency: estimate
      fp64 = { cores = 16, shares = "fp32", latency = 8 }, -- cores: [RO]; latency: estimate
      sfu = { cores = 4, shares = "fp32", latency = 16 }, -- estimate
      fp16 = { cores = 16, shares = "fp32", latency = 4 }, -- estimate
      tensor = {
        cores = 1, -- [W] matrix cores
        latency = 32, -- estimate
        flops = { f16 = 256, bf16 = 256, int8 = 256 }, -- f16: [RO]; int8: [W]; bf16: estimate
      },
      ldst = { cores = 8 }, -- estimate
    },
    shared = {
      size = "64KiB", -- [RO]
      unit = 512, -- estimate
      banks = 32, -- estimate
      latency = 64, -- estimate
    },
  },
  l1 = {
    size = "16KiB", -- [RO]
    unified = false, -- [RO]
    line = 128, -- estimate
    sector = 64, -- estimate
    width = 64, -- [GB] 10556 GB/s over 104 compute units
    latency = 125, -- [GB]
  },
  tlb = { entries = 32, miss_latency = 113 }, -- entries: [GB] latency rises from 64 MiB on; latency: [FIT]
  l2 = {
    size = "8MiB", -- [RO]
    slices = 32, -- estimate
    line = 128, -- estimate
    sector = 64, -- estimate
    ways = 16, -- estimate
    bandwidth = "2988B/cycle", -- [FIT]
    latency = 252, -- [FIT]
    write_buffers = 128, -- estimate
    placement = "random", -- [FIT] misses begin at half of its size
    mshrs = 68, -- [FIT]
  },
  dram = {
    size = "64GiB", -- [W]
    channels = 32, -- estimate: four HBM2e stacks of eight
    bandwidth = "1600GB/s", -- [RO]
    latency = 572, -- [FIT]
    row_miss = "27ns", -- [FIT]
    write_batch = 96, -- estimate
    turnaround = "85ns", -- [FIT]
    refresh = { duration = "251ns", scope = "bank" }, -- [FIT]
  },
  dispatch = {
    launch_latency = "1.57us", -- [FIT]
    block_latency = 310, -- [FIT]
    clock = "1700MHz", -- [GB] that of the measured GPU
    warp_interval = 6, -- [FIT]
    store_drain = 238, -- [FIT]
  },
  pcie = { bandwidth = "64GB/s" }, -- [W] Gen4 x16
  nvlink = { links = 3, link_bandwidth = "100GB/s" }, -- Infinity Fabric; links: [W]; bandwidth: [RO]
}
