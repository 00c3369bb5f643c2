-- NVIDIA GA100, the full die, with the clock and memory stacks of A100 80 GB. [GB] measured that card.
-- The tags in brackets are sources, listed in docs/presets.md.
local gpux = require "gpux"

return gpux.arch("modern_nvidia"):with {
  name = "ga100",
  description = "NVIDIA GA100, the full die",
  chip = "GA100",
  generation = "Ampere",
  process = "7nm", -- estimate: the nearest cost table
  checked = "no",
  sms = 128, -- [N]
  clock = "1410MHz", -- [WH]
  sm = {
    isa = "sm_80",
    partitions = 4, -- [HU]
    warp_size = 32, -- [OCC]
    max_warps = 64, -- [GB]
    max_threads = 2048, -- [GB]
    max_blocks = 32, -- [OCC]
    registers = 65536, -- [HU]
    register_unit = 8, -- [OCC] 256 a warp
    register_file = { banks = 2 }, -- [HU]
    units = {
      fp32 = { cores = 16, latency = 4 }, -- cores: [WH]; latency: [AS]
      int = { cores = 16, latency = 4, multiplier = "fp32" }, -- cores: [WH]; latency: [AS]
      fp64 = { cores = 8, latency = 8 }, -- cores: [WH]; latency: estimate
      sfu = { cores = 4, latency = 23 }, -- cores: [N]; latency: [AS]
      fp16 = { cores = 32, latency = 6 }, -- cores: [W]; latency: estimate
      tensor = {
        cores = 1, -- [W]
        latency = 24, -- estimate: what ptxas allows
        flops = { f16 = 512, bf16 = 512, tf32 = 256, int8 = 1024 }, -- f16: [WA]; the rest: [W]
      },
      ldst = { cores = 8, queue = 5 }, -- cores: [GB]; queue: [HU]
    },
    shared = {
      size = "164KiB", -- [OCC]
      unit = 128, -- [OCC]
      reserved = "1KiB", -- [OCC]
      carveouts = { 0, "8KiB", "16KiB", "32KiB", "64KiB", "100KiB", "132KiB", "164KiB" }, -- [OCC]
      banks = 32, -- [AS]
      latency = 23, -- estimate
    },
  },
  l1 = {
    size = "192KiB", -- [WH]
    line = 128, -- [AS]
    sector = 32, -- [AS]
    mshrs = 512, -- estimate
    latency = 33, -- [GB]
    banks = 32, -- [GB] its strided loads
    tag_banks = 4, -- [GB] likewise
  },
  l2 = {
    size = "48MiB", -- estimate: A100's, for six memory stacks instead of five
    domains = 2, -- [WA]
    slices = 96, -- estimate: likewise
    ways = 16, -- [AS]
    bandwidth = "4608B/cycle", -- [FIT] 48 a slice, whose peak is 64 [WA]
    latency = 205, -- [FIT]
    remote_latency = 141, -- [FIT]
    write_buffers = 128, -- estimate
  },
  dram = {
    size = "96GiB", -- estimate: six of A100's five stacks
    channels = 48, -- estimate: six HBM2e stacks of eight
    bandwidth = "2446.8GB/s", -- estimate: six of A100's five stacks
    latency = 539, -- [FIT]
    row_miss = "20ns", -- [FIT]
    write_batch = 26, -- [FIT]
    turnaround = "30ns", -- estimate
    refresh = { duration = "252ns", scope = "channel" }, -- [FIT]
  },
  dispatch = {
    launch_latency = "0.7us", -- estimate: between AD102's and GH100's
    block_latency = 348, -- [FIT]
    clock = "1410MHz", -- [GB] that of the measured GPU
    warp_interval = 8, -- [FIT]
  },
  pcie = { bandwidth = "64GB/s" }, -- [W] Gen4 x16
  nvlink = { links = 12, link_bandwidth = "50GB/s" }, -- estimate
}
