-- NVIDIA GF100, the full die, with Tesla M2070's clock and memory. Cycles are those of the shader
-- clock. Fermi's schedulers run at half of that, so it issues less than this model can.
-- The tags in brackets are sources, listed in docs/presets.md.
local gpux = require "gpux"

return gpux.arch {
  name = "gf100",
  description = "NVIDIA GF100, the full die",
  chip = "GF100",
  generation = "Fermi",
  process = "40nm_gddr5", -- estimate: the nearest cost table
  checked = "no",
  sms = 16, -- [W]
  clock = "1150MHz", -- [W]
  sm = {
    isa = "sm_20",
    partitions = 2, -- estimate
    warp_size = 32, -- [PG]
    scheduler = "greedy", -- estimate
    divergence = "stack", -- lanes cannot run apart before Volta
    max_warps = 48, -- estimate
    max_threads = 1536, -- estimate
    max_blocks = 8, -- estimate
    registers = 32768, -- estimate
    max_thread_registers = 63, -- estimate
    register_unit = 2, -- estimate: 64 a warp
    icache = { instruction_size = 8 }, -- estimate
    units = {
      fp32 = { cores = 16, latency = 22 }, -- [PG]
      int = { cores = 16, shares = "fp32", latency = 22 }, -- [PG]
      fp64 = { cores = 8, shares = "fp32", latency = 22 }, -- cores: [PG]; latency: estimate
      sfu = { cores = 4, per = "sm", latency = 40 }, -- cores: [PG]; latency: estimate
      fp16 = { cores = 0 }, -- none before Pascal
      tensor = { cores = 0 }, -- none before Volta
      ldst = { cores = 8 }, -- estimate
    },
    shared = {
      size = "48KiB", -- estimate
      unit = 128, -- estimate
      carveouts = { "16KiB", "48KiB" }, -- estimate
      banks = 32, -- estimate
      latency = 50, -- estimate
    },
  },
  l1 = {
    size = "64KiB", -- [W]
    line = 128, -- estimate
    sector = 128, -- estimate: a miss fetches the whole line
    mshrs = 64, -- estimate
    width = 64, -- estimate
    latency = 50, -- estimate
  },
  ["crossbar.width"] = 32, -- estimate
  l2 = {
    size = "768KiB", -- [W]
    slices = 12, -- estimate
    ways = 16, -- estimate
    bandwidth = "192B/cycle", -- estimate
    latency = 300, -- estimate
    write_buffers = 128, -- estimate
  },
  dram = {
    size = "6GiB", -- [W]
    channels = 12, -- estimate: [W]'s 384-bit bus in 32-bit GDDR5 channels
    bandwidth = "150.3GB/s", -- [W]
    latency = 600, -- estimate
    write_batch = 96, -- estimate
    turnaround = "110ns", -- estimate: typical of the fitted chips
    refresh = { duration = "120ns" }, -- estimate: likewise
  },
  dispatch = {
    launch_latency = "3us", -- estimate
    block_latency = 334, -- estimate: likewise
    clock = "1380MHz", -- estimate: a block takes as long to start as on GV100
    warp_interval = 4, -- estimate: likewise
  },
  pcie = { bandwidth = "16GB/s" }, -- [W] Gen2 x16
}
