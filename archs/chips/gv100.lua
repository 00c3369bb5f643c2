-- NVIDIA GV100, the full die, with V100 PCIe's clock and memory. [GB] measured that card.
-- The tags in brackets are sources, listed in docs/presets.md.
local gpux = require "gpux"

return gpux.arch("modern_nvidia"):with {
  name = "gv100",
  description = "NVIDIA GV100, the full die",
  chip = "GV100",
  generation = "Volta",
  process = "12nm", -- estimate: the nearest cost table
  checked = "no",
  sms = 84, -- [W]
  clock = "1380MHz", -- [GB]
  sm = {
    isa = "sm_70",
    partitions = 4, -- [HU]
    warp_size = 32, -- [OCC]
    max_warps = 64, -- [GB]
    max_threads = 2048, -- [GB]
    max_blocks = 32, -- [OCC]
    registers = 65536, -- [HU]
    register_unit = 8, -- [OCC] 256 a warp
    register_file = { banks = 2 }, -- [HU]
    units = {
      fp32 = { cores = 16, latency = 4 }, -- cores: [W]; latency: [N]
      int = { cores = 16, latency = 4, multiplier = "fp32" }, -- cores: [W]; latency: [N]
      fp64 = { cores = 8, latency = 8 }, -- [GB]
      sfu = { cores = 4, latency = 20 }, -- cores: estimate; latency: [AS]
      fp16 = { cores = 16, latency = 6 }, -- cores: [W]; latency: estimate
      tensor = {
        cores = 2, -- [W]
        latency = 32, -- estimate
        flops = { f16 = 128 }, -- [WA]
      },
      ldst = { cores = 8, queue = 5 }, -- cores: estimate; queue: [HU]
    },
    shared = {
      size = "96KiB", -- [OCC]
      unit = 256, -- [OCC]
      carveouts = { 0, "8KiB", "16KiB", "32KiB", "64KiB", "96KiB" }, -- [OCC]
      banks = 32, -- [AS]
      latency = 19, -- estimate
    },
  },
  l1 = {
    size = "128KiB", -- [AS]
    line = 128, -- [AS]
    sector = 32, -- [AS]
    latency = 28, -- [GB]
    banks = 32, -- estimate: as on GA100
    tag_banks = 4, -- estimate: likewise
  },
  tlb = { entries = 16, miss_latency = 9 }, -- [GB] latency rises from 32 MiB on
  l2 = {
    size = "6MiB", -- [AS]
    slices = 32, -- [N]
    ways = 16, -- estimate
    bandwidth = "1746B/cycle", -- [FIT] the peak is 2048 [WA]
    latency = 212, -- [GB]
    write_buffers = 128, -- estimate
  },
  dram = {
    size = "16GiB", -- [W]
    channels = 32, -- estimate: four HBM2 stacks of eight
    bandwidth = "900GB/s", -- [W] 897, which [GB] also measured
    latency = 409, -- [FIT]
    row_miss = "26ns", -- [FIT]
    write_batch = 24, -- [FIT]
    turnaround = "29ns", -- estimate
    refresh = { duration = "299ns", scope = "bank" }, -- [FIT]
  },
  dispatch = {
    launch_latency = "0.7us", -- estimate: between AD102's and GH100's
    block_latency = 334, -- [FIT]
    clock = "1380MHz", -- [GB] that of the measured GPU
    warp_interval = 4, -- [FIT]
  },
  pcie = { bandwidth = "32GB/s" }, -- [W] Gen3 x16
  nvlink = { links = 6, link_bandwidth = "50GB/s" }, -- estimate
}
