-- NVIDIA GH100, the full die, with the clock and memory stacks of H100 SXM. [GB] measured GH200.
-- The tags in brackets are sources, listed in docs/presets.md.
local gpux = require "gpux"

return gpux.arch {
  name = "gh100",
  description = "NVIDIA GH100, the full die",
  chip = "GH100",
  generation = "Hopper",
  checked = "no",
  sms = 144, -- [WH]
  clock = "1980MHz", -- [WH]
  sm = {
    isa = "sm_90",
    partitions = 4, -- [HU]
    warp_size = 32, -- [OCC]
    scheduler = "greedy_youngest", -- estimate: as [HU] found on Ampere
    max_warps = 64, -- [GB]
    max_threads = 2048, -- [GB]
    max_blocks = 32, -- [OCC]
    registers = 65536, -- [HU]
    register_unit = 8, -- [OCC] 256 a warp
    register_file = { banks = 2 }, -- [HU]
    units = {
      fp32 = { cores = 32, latency = 4 }, -- cores: [WH]; latency: [MG]
      int = { cores = 16, latency = 4, multiplier = "fp32" }, -- cores: [WH]; latency: estimate
      fp64 = { cores = 16, latency = 8 }, -- cores: [WH]; latency: estimate
      sfu = { cores = 4, latency = 23 }, -- cores: [N]; latency: estimate
      fp16 = { cores = 32, shares = "fp32", latency = 6 }, -- cores: [W]; the rest: estimate
      -- A real GH100 needs wgmma to reach this peak. Here mma and wmma reach it too.
      tensor = {
        cores = 1, -- [W]
        latency = 32, -- estimate
        flops = { f16 = 1024, bf16 = 1024, tf32 = 512, int8 = 2048 }, -- f16: [WH]; the rest: [W]
      },
      ldst = { cores = 8, queue = 5 }, -- cores: [GB]; queue: [HU]
    },
    shared = {
      size = "228KiB", -- [OCC]
      unit = 128, -- [OCC]
      reserved = "1KiB", -- [OCC]
      carveouts = { 0, "8KiB", "16KiB", "32KiB", "64KiB", "100KiB", "132KiB", "164KiB", "196KiB", "228KiB" }, -- [OCC]
      banks = 32, -- [AS]
      latency = 23, -- estimate
    },
  },
  l1 = {
    size = "256KiB", -- [WH]
    line = 128, -- [AS]
    sector = 32, -- [AS]
    mshrs = 512, -- estimate
    latency = 32, -- [GB]
    banks = 32, -- [GB] its strided loads
    tag_banks = 4, -- [GB] likewise
  },
  l2 = {
    size = "60MiB", -- [GB]
    domains = 2, -- [N]
    slices = 96, -- estimate: H100's, for six memory stacks instead of five
    ways = 20, -- [AS]
    bandwidth = "5030B/cycle", -- [FIT] 52.4 a slice
    latency = 280, -- [GB]
    remote_latency = 163, -- [FIT]
    write_buffers = 128, -- estimate
  },
  dram = {
    size = "96GiB", -- estimate: six of H100's five stacks
    channels = 96, -- estimate: six HBM3 stacks of sixteen
    bandwidth = "4022.4GB/s", -- estimate: six of H100's five stacks; [GB] measured 3944
    latency = 678, -- [FIT]
    row_miss = "31ns", -- [FIT]
    write_batch = 96, -- estimate
    turnaround = "129ns", -- [FIT]
    refresh = { duration = "119ns", scope = "bank" }, -- [FIT]
  },
  dispatch = {
    launch_latency = "0.79us", -- [FIT]
    block_latency = 424, -- [FIT]
    block_interval = 1.04, -- [FIT] to [MG]
    clock = "1980MHz", -- [GB] that of the measured GPU
    warp_interval = 6, -- [FIT]
  },
  cluster = { max_blocks = 16, sms = 16 }, -- estimate: 16 needs an opt-in, and 132 SMs make 8 groups
  pcie = { bandwidth = "128GB/s" }, -- [W] Gen5 x16
  nvlink = { links = 18, link_bandwidth = "50GB/s" }, -- [W] 900 in all
}
