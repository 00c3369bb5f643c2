-- NVIDIA GH100, the full die, with the clock and memory stacks of H100 SXM. [H] measured that, and [GB] GH200.
-- The tags in brackets are sources, listed in docs/presets.md.
local gpux = require "gpux"

return gpux.arch("modern_nvidia"):with {
  name = "gh100",
  description = "NVIDIA GH100, the full die",
  chip = "GH100",
  generation = "Hopper",
  process = "5nm", -- estimate: the nearest cost table
  checked = "no",
  sms = 144, -- [WH]
  clock = "1980MHz", -- [WH]
  sm = {
    isa = "sm_90",
    partitions = 4, -- [HU]
    warp_size = 32, -- [OCC]
    max_warps = 64, -- [GB]
    max_threads = 2048, -- [GB]
    max_blocks = 32, -- [OCC]
    registers = 65536, -- [HU]
    register_unit = 8, -- [OCC] 256 a warp
    register_file = { banks = 2 }, -- [HU]
    icache = {
      l0 = { size = "32KiB", per = "sm", starts_warm = false }, -- [H]
      l1 = { size = "128KiB", latency = 160 }, -- size: [H]; latency: [FIT] with 8 lines ahead
    },
    units = {
      fp32 = { cores = 32, latency = 4 }, -- cores: [WH]; latency: [MG]
      int = { cores = 16, latency = 4, multiplier = "fp32" }, -- cores: [WH]; latency: estimate
      fp64 = { cores = 16, latency = 8 }, -- cores: [WH]; latency: estimate
      sfu = { cores = 4, latency = 17 }, -- [H]
      fp16 = { cores = 32, shares = "fp32", latency = 6 }, -- cores: [W]; the rest: estimate
      tensor = {
        cores = 1, -- [W]
        latency = 24, -- [H]
        overhead = 2.2, -- [H] so mma reaches 65% of the peak, which needs wgmma
        dispatch = 5, -- [H]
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
      latency = 23, -- [H]
    },
  },
  l1 = {
    size = "256KiB", -- [WH]
    line = 128, -- [AS]
    sector = 32, -- [AS]
    ways = 8, -- [FIT]
    reserved = "6656B", -- [H]
    mshrs = 2048, -- [H] its lines are the limit
    latency = 32, -- [GB]
    banks = 32, -- [GB] its strided loads
    tag_banks = 4, -- [GB] likewise
  },
  crossbar = { width = 120 }, -- [H]
  -- The card joins up to four reads, but its SMs drift apart where simulated ones keep step.
  gpc = { sms = 16, width = 660, request_width = 345, multicast = 2 }, -- width, multicast: [FIT]; the rest: [H]
  l2 = {
    size = "60MiB", -- [GB]
    domains = 2, -- [N]
    slices = 96, -- estimate: H100's, for six memory stacks instead of five
    ways = 20, -- [AS]
    clock = "1700MHz", -- [H]
    bandwidth = "4992B/cycle", -- [H] 52 a slice
    request_share = 50, -- [H]
    access_size = 64, -- [H]
    interleave = 512, -- [H]
    latency_spread = 60, -- [H]
    latency = 280, -- [GB]
    remote_latency = 190, -- [H]
    write_buffers = 128, -- estimate
  },
  dram = {
    size = "96GiB", -- estimate: six of H100's five stacks
    channels = 96, -- estimate: six HBM3 stacks of sixteen
    bandwidth = "4022.4GB/s", -- estimate: six of H100's five stacks; [GB] measured 3944
    latency = 674, -- [FIT]
    row_miss = "31ns", -- [FIT]
    row_size = "1KiB", -- estimate
    page_policy = "closed", -- [H]
    activate_interval = "2.45ns", -- [H]
    write_recovery = "16ns", -- estimate
    write_batch = 160, -- [FIT]
    turnaround = "25ns", -- estimate
    refresh = { duration = "140ns", scope = "bank" }, -- [FIT]
  },
  dispatch = {
    launch_latency = "0.79us", -- [FIT]
    block_latency = 395, -- [FIT]
    warp_setup = 3, -- [FIT]
    block_interval = 1.19, -- [H] a cycle of its system clock
    first_wave = 6, -- [H]
    gpc_run = 8, -- [H]
    clock = "1980MHz", -- [GB] that of the measured GPU
    warp_interval = 2, -- [H]
  },
  cluster = { max_blocks = 16, sms = 16, barrier_latency = 62, width = 26, latency = 160 }, -- [H]
  pcie = { bandwidth = "128GB/s" }, -- [W] Gen5 x16
  nvlink = { links = 18, link_bandwidth = "50GB/s" }, -- [W] 900 in all
}
