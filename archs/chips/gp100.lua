-- NVIDIA GP100, the full die, with the clock and memory of P100 SXM2.
-- The tags in brackets are sources, listed in docs/presets.md.
local gpux = require "gpux"

return gpux.arch {
  name = "gp100",
  description = "NVIDIA GP100, the full die",
  chip = "GP100",
  generation = "Pascal",
  process = "12nm", -- estimate: the nearest cost table
  checked = "no",
  sms = 60, -- [W]
  clock = "1480MHz", -- [W] the boost clock
  sm = {
    isa = "sm_60",
    partitions = 2, -- [OCC]
    issue_width = 2, -- estimate: two warps stand for two instructions of one warp
    warp_size = 32, -- [OCC]
    scheduler = "greedy", -- estimate
    divergence = "stack", -- lanes cannot run apart before Volta
    max_warps = 64, -- estimate
    max_threads = 2048, -- estimate
    max_blocks = 32, -- [OCC]
    registers = 65536, -- [W]
    register_unit = 8, -- [OCC] 256 a warp
    icache = { instruction_size = 8 }, -- estimate
    units = {
      fp32 = { cores = 32, latency = 6 }, -- cores: [W]; latency: estimate
      int = { cores = 32, shares = "fp32", latency = 6 }, -- estimate
      fp64 = { cores = 16, latency = 8 }, -- cores: [W]; latency: estimate
      sfu = { cores = 8, latency = 20 }, -- estimate
      fp16 = { cores = 32, shares = "fp32", latency = 6 }, -- cores: [W]; latency: estimate
      tensor = { cores = 0 }, -- none before Volta
      ldst = { cores = 8 }, -- estimate
    },
    shared = {
      size = "64KiB", -- [W]
      unit = 256, -- [OCC]
      banks = 32, -- estimate
      latency = 25, -- estimate
    },
  },
  l1 = {
    size = "24KiB", -- estimate
    unified = false, -- [W]
    width = 64, -- estimate
    latency = 80, -- estimate
  },
  l2 = {
    size = "4MiB", -- [W]
    slices = 32, -- estimate
    ways = 16, -- estimate
    bandwidth = "1024B/cycle", -- estimate
    latency = 230, -- estimate
    write_buffers = 128, -- estimate
  },
  dram = {
    size = "16GiB", -- [W]
    channels = 32, -- estimate: four HBM2 stacks of eight
    bandwidth = "732GB/s", -- [W]
    latency = 500, -- estimate
    write_batch = 96, -- estimate
    turnaround = "110ns", -- estimate: typical of the fitted chips
    refresh = { duration = "120ns" }, -- estimate: likewise
  },
  dispatch = {
    launch_latency = "2us", -- estimate
    block_latency = 334, -- estimate: likewise
    clock = "1380MHz", -- estimate: a block takes as long to start as on GV100
    warp_interval = 4, -- estimate: likewise
  },
  pcie = { bandwidth = "32GB/s" }, -- estimate: Gen3 x16
  nvlink = { links = 4, link_bandwidth = "40GB/s" }, -- estimate
}
