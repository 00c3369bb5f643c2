-- NVIDIA GM204, the full die, with the clock and memory of one of M60's two GPUs.
-- Global loads go through L1 here, as they do on the chip only when a program asks for that.
-- The tags in brackets are sources, listed in docs/presets.md.
local gpux = require "gpux"

return gpux.arch {
  name = "gm204",
  description = "NVIDIA GM204, the full die",
  chip = "GM204",
  generation = "Maxwell",
  process = "28nm_gddr5", -- estimate: the nearest cost table
  checked = "no",
  sms = 16, -- [W]
  clock = "1178MHz", -- [W] the boost clock
  sm = {
    isa = "sm_52",
    partitions = 4, -- [OCC]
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
      fp32 = { cores = 32, latency = 6 }, -- cores: [PG]; latency: estimate
      int = { cores = 32, shares = "fp32", latency = 6 }, -- cores: [PG]; latency: estimate
      fp64 = { cores = 4, per = "sm", latency = 48 }, -- cores: [W]; latency: estimate
      sfu = { cores = 8, latency = 20 }, -- cores: [PG]; latency: estimate
      fp16 = { cores = 0 }, -- none before Pascal
      tensor = { cores = 0 }, -- none before Volta
      ldst = { cores = 8 }, -- estimate
    },
    shared = {
      size = "96KiB", -- estimate
      unit = 256, -- [OCC]
      banks = 32, -- estimate
      latency = 25, -- estimate
    },
  },
  l1 = {
    size = "48KiB", -- [W]
    unified = false, -- estimate
    width = 64, -- estimate
    latency = 80, -- estimate
  },
  l2 = {
    size = "2MiB", -- [W]
    slices = 16, -- estimate
    ways = 16, -- estimate
    bandwidth = "512B/cycle", -- estimate
    latency = 210, -- estimate
    write_buffers = 128, -- estimate
  },
  dram = {
    size = "8GiB", -- [W]
    channels = 8, -- estimate: [W]'s 256-bit bus in 32-bit GDDR5 channels
    bandwidth = "160.4GB/s", -- [W]
    latency = 400, -- estimate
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
  pcie = { bandwidth = "32GB/s" }, -- [W] Gen3 x16
}
