-- NVIDIA AD102, the full die, with L40's clock and memory. [GB] measured that card.
-- The tags in brackets are sources, listed in docs/presets.md.
local gpux = require "gpux"

return gpux.arch("modern_nvidia"):with {
  name = "ad102",
  description = "NVIDIA AD102, the full die",
  chip = "AD102",
  generation = "Ada",
  process = "5nm_gddr6", -- estimate: the nearest cost table
  checked = "no",
  sms = 144, -- [W]
  clock = "2490MHz", -- [GB]
  sm = {
    isa = "sm_89",
    partitions = 4, -- [HU]
    warp_size = 32, -- [OCC]
    max_warps = 48, -- [GB]
    max_threads = 1536, -- [GB]
    max_blocks = 24, -- [OCC]
    registers = 65536, -- [HU]
    register_unit = 8, -- [OCC] 256 a warp
    register_file = { banks = 2 }, -- [HU]
    units = {
      fp32 = { cores = 32, latency = 4 }, -- cores: [N]; latency: estimate
      int = { cores = 16, shares = "fp32", latency = 4, multiplier = "fp32" }, -- estimate
      fp64 = { cores = 2, per = "sm", latency = 64 }, -- cores: [N]; latency: estimate
      sfu = { cores = 4, latency = 21 }, -- cores: [N]; latency: estimate
      fp16 = { cores = 16, shares = "fp32", latency = 6 }, -- cores: [W]; the rest: estimate
      tensor = {
        cores = 1, -- [W]
        latency = 24, -- estimate: what ptxas allows
        flops = { f16 = 256, bf16 = 256, tf32 = 128, int8 = 512 }, -- [W] as L40S and L4 have
      },
      ldst = { cores = 4, queue = 5 }, -- cores: [GB]; queue: [HU]
    },
    shared = {
      size = "100KiB", -- [OCC]
      unit = 128, -- [OCC]
      reserved = "1KiB", -- [OCC]
      carveouts = { 0, "8KiB", "16KiB", "32KiB", "64KiB", "100KiB" }, -- [OCC]
      banks = 32, -- [AS]
      latency = 24, -- estimate: as [HU] found on Ampere
    },
  },
  l1 = {
    size = "128KiB", -- [GB]
    line = 128, -- [AS]
    sector = 32, -- [AS]
    latency = 34, -- [GB]
    banks = 32, -- estimate: as on GA100
    tag_banks = 4, -- estimate: likewise
  },
  tlb = { entries = 16, miss_latency = 9 }, -- [GB] latency rises from 32 MiB on
  l2 = {
    size = "96MiB", -- [GB]
    slices = 48, -- estimate
    ways = 16, -- estimate
    bandwidth = "2285B/cycle", -- [FIT]
    latency = 274, -- [GB]
    write_buffers = 128, -- estimate
  },
  dram = {
    size = "48GiB", -- [W]
    channels = 24, -- estimate: [W]'s 384-bit bus in 16-bit GDDR6 channels
    bandwidth = "864GB/s", -- [W]
    latency = 613, -- [FIT]
    row_miss = "60ns", -- [FIT]
    write_batch = 32, -- [FIT]
    turnaround = "23ns", -- estimate
    refresh = { duration = "92ns", scope = "bank" }, -- [FIT]
  },
  dispatch = {
    launch_latency = "0.66us", -- [FIT]
    block_latency = 504, -- [FIT]
    clock = "2490MHz", -- [GB] that of the measured GPU
    warp_interval = 9, -- [FIT]
  },
  pcie = { bandwidth = "64GB/s" }, -- [W] Gen4 x16
}
