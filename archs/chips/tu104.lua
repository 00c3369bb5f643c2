-- NVIDIA TU104, the full die, with T4's clock and memory. [SJ] measured an RTX 2070, whose TU106
-- has the same SM. The tags in brackets are sources, listed in docs/presets.md.
local gpux = require "gpux"

return gpux.arch("modern_nvidia"):with {
  name = "tu104",
  description = "NVIDIA TU104, the full die",
  chip = "TU104",
  generation = "Turing",
  process = "12nm_gddr6", -- estimate: the nearest cost table
  checked = "no",
  sms = 48, -- [W]
  clock = "1590MHz", -- [W] the boost clock, which T4 cannot hold
  sm = {
    isa = "sm_75",
    partitions = 4, -- [HU]
    warp_size = 32, -- [OCC]
    max_warps = 32, -- [AS]
    max_threads = 1024, -- [AS]
    max_blocks = 16, -- [OCC]
    registers = 65536, -- [HU]
    register_unit = 8, -- [OCC] 256 a warp
    register_file = { banks = 2 }, -- [HU]
    units = {
      fp32 = { cores = 16, latency = 4 }, -- cores: [N]; latency: estimate
      int = { cores = 16, latency = 4, multiplier = "fp32" }, -- estimate
      fp64 = { cores = 2, per = "sm", latency = 48 }, -- cores: [N]; latency: estimate
      sfu = { cores = 4, latency = 21 }, -- cores: [N]; latency: [AS]
      fp16 = { cores = 16, latency = 6 }, -- cores: [W]; latency: estimate
      tensor = {
        cores = 2, -- [W]
        latency = 32, -- estimate
        flops = { f16 = 128, int8 = 256 }, -- f16: [WA]; int8: estimate
      },
      ldst = { cores = 4, queue = 5 }, -- cores: estimate; queue: [HU]
    },
    shared = {
      size = "64KiB", -- [OCC]
      unit = 256, -- [OCC]
      carveouts = { "32KiB", "64KiB" }, -- [OCC]
      banks = 32, -- [AS]
      latency = 23, -- [SJ]
    },
  },
  l1 = {
    size = "96KiB", -- [AS]
    line = 128, -- [AS]
    sector = 32, -- [AS]
    width = 64, -- estimate
    latency = 32, -- [SJ]
    banks = 32, -- estimate: as on GA100
    tag_banks = 4, -- estimate: likewise
  },
  l2 = {
    size = "4MiB", -- [W]
    slices = 32, -- estimate
    ways = 16, -- estimate
    bandwidth = "1024B/cycle", -- estimate
    latency = 188, -- estimate
    write_buffers = 128, -- estimate
  },
  dram = {
    size = "16GiB", -- [W]
    channels = 16, -- estimate: a 256-bit bus of 16-bit GDDR6 channels
    bandwidth = "320GB/s", -- [W]
    latency = 450, -- estimate
    write_batch = 96, -- estimate
    turnaround = "110ns", -- estimate: typical of the fitted chips
    refresh = { duration = "120ns" }, -- estimate: likewise
  },
  dispatch = {
    launch_latency = "0.7us", -- estimate: between AD102's and GH100's
    block_latency = 334, -- estimate: likewise
    clock = "1380MHz", -- estimate: a block takes as long to start as on GV100
    warp_interval = 4, -- estimate: likewise
  },
  pcie = { bandwidth = "32GB/s" }, -- [W] Gen3 x16
}
