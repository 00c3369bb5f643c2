-- NVIDIA GK210, the full die, with the clock and memory of one of K80's two GPUs.
-- Global loads go through L1 here, as they do on the chip only when a program asks for that.
-- The tags in brackets are sources, listed in docs/presets.md.
local gpux = require "gpux"

return gpux.arch {
  name = "gk210",
  description = "NVIDIA GK210, the full die",
  chip = "GK210",
  generation = "Kepler",
  process = "28nm_gddr5", -- estimate: the nearest cost table
  checked = "no",
  sms = 15, -- estimate: as GK110
  clock = "875MHz", -- [W] the highest boost clock
  sm = {
    isa = "sm_37",
    partitions = 4, -- [OCC]
    issue_width = 2, -- estimate: two warps stand for two instructions of one warp
    warp_size = 32, -- [OCC]
    scheduler = "greedy", -- estimate
    divergence = "stack", -- lanes cannot run apart before Volta
    max_warps = 64, -- estimate
    max_threads = 2048, -- estimate
    max_blocks = 16, -- [OCC]
    registers = 131072, -- [W] twice GK110's
    register_unit = 8, -- [OCC] 256 a warp
    icache = { instruction_size = 8 }, -- estimate
    units = {
      fp32 = { cores = 48, latency = 11 }, -- [PG] 192 an SM
      int = { cores = 40, shares = "fp32", latency = 11 }, -- [PG] 160 an SM
      fp64 = { cores = 16, latency = 11 }, -- cores: [W]; latency: estimate
      sfu = { cores = 8, latency = 20 }, -- cores: [PG]; latency: estimate
      fp16 = { cores = 0 }, -- none before Pascal
      tensor = { cores = 0 }, -- none before Volta
      ldst = { cores = 8 }, -- estimate
    },
    shared = {
      size = "112KiB", -- estimate
      unit = 256, -- [OCC]
      carveouts = { "80KiB", "96KiB", "112KiB" }, -- estimate
      banks = 32, -- estimate
      latency = 35, -- estimate
    },
  },
  l1 = {
    size = "128KiB", -- estimate
    line = 128, -- estimate
    sector = 128, -- estimate: a miss fetches the whole line
    latency = 35, -- estimate
  },
  l2 = {
    size = "1536KiB", -- estimate: as [W] gives for GK110
    slices = 24, -- estimate
    ways = 16, -- estimate
    bandwidth = "768B/cycle", -- estimate
    latency = 220, -- estimate
    write_buffers = 128, -- estimate
  },
  dram = {
    size = "12GiB", -- [W]
    channels = 12, -- estimate: [W]'s 384-bit bus in 32-bit GDDR5 channels
    bandwidth = "240GB/s", -- [W]
    latency = 450, -- estimate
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
}
