-- NVIDIA Tesla T4. The tags in brackets are sources, listed in docs/presets.md. No measurement of
-- this part was at hand, so most of its figures are estimates.
local gpux = require "gpux"

return gpux.arch {
  name = "t4",
  description = "NVIDIA Tesla T4 (Turing)",
  sms = 40, -- estimate
  clock = "1590MHz", -- estimate: the boost clock, which the card cannot hold
  sm = {
    partitions = 4, -- [HU]
    warp_size = 32, -- [OCC]
    scheduler = "greedy_youngest", -- [HU]
    max_warps = 32, -- [AS]
    max_threads = 1024, -- [AS]
    max_blocks = 16, -- [OCC]
    registers = 65536, -- [HU]
    register_unit = 8, -- [OCC] 256 a warp
    units = {
      fp32 = { cores = 16, latency = 4 }, -- cores: [N]; latency: estimate
      int = { cores = 16, latency = 4 }, -- estimate
      fp64 = { cores = 2, per = "sm", latency = 48 }, -- cores: [N]; latency: estimate
      sfu = { cores = 4, latency = 21 }, -- cores: [N]; latency: [AS]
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
  },
  l2 = {
    size = "4MiB", -- estimate
    slices = 32, -- estimate
    ways = 16, -- estimate
    bandwidth = "1024B/cycle", -- estimate
    latency = 188, -- estimate
  },
  dram = {
    size = "16GiB", -- estimate
    channels = 16, -- estimate: a 256-bit bus of 16-bit GDDR6 channels
    bandwidth = "320GB/s", -- estimate
    latency = 450, -- estimate
  },
  dispatch = {
    launch_latency = "1.1us", -- estimate
    block_latency = 320, -- estimate: as on V100
  },
}
