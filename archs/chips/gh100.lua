-- NVIDIA GH100, the full die, with the clock and memory stacks of H100 SXM. [GB] measured GH200.
-- The tags in brackets are sources, listed in docs/presets.md.
local gpux = require "gpux"

return gpux.arch {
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
    scheduler = "yielding", -- [H100]
    max_warps = 64, -- [GB]
    max_threads = 2048, -- [GB]
    max_blocks = 32, -- [OCC]
    registers = 65536, -- [HU]
    register_unit = 8, -- [OCC] 256 a warp
    register_file = { banks = 2 }, -- [HU]
    reconvergence_latency = 13, -- [H100]
    indirect_latency = 28, -- [H100]
    barrier_latency = 14, -- [H100]
    barrier_interval = 2, -- [H100]
    fence_latency = 660, -- [H100]
    system_fence_latency = 570, -- [H100]
    icache = {
      l0 = { size = "32KiB", per = "sm", starts_warm = false }, -- [H100]
      l1 = { size = "128KiB", latency = 160 }, -- size: [H100]; latency: [FIT] with 8 lines ahead
    },
    constant = { latency = 27, interval = 2, replay_latency = 11, l2 = { size = "64KiB", latency = 70 } }, -- [H100]
    units = {
      fp32 = { cores = 32, latency = 4 }, -- cores: [WH]; latency: [MG]
      int = { cores = 16, latency = 4, multiplier = "fp32" }, -- cores: [WH]; latency: estimate
      fp64 = { cores = 16, latency = 8 }, -- cores: [WH]; latency: estimate
      sfu = { cores = 4, latency = 17 }, -- [H100]
      fp16 = { cores = 32, shares = "fp32", latency = 6 }, -- cores: [W]; the rest: estimate
      tensor = {
        cores = 1, -- [W]
        latency = 24, -- [H100]
        overhead = 2.2, -- [H100] so mma reaches 65% of the peak, which needs wgmma
        dispatch = 5, -- [H100]
        flops = { f16 = 1024, bf16 = 1024, tf32 = 512, int8 = 2048 }, -- f16: [WH]; the rest: [W]
      },
      ldst = { cores = 8, queue = 5, operand_width = 64, wavefront_interval = 2 }, -- queue: [HU]; the rest: [H100]
    },
    shared = {
      size = "228KiB", -- [OCC]
      unit = 128, -- [OCC]
      reserved = "1KiB", -- [OCC]
      carveouts = { 0, "8KiB", "16KiB", "32KiB", "64KiB", "100KiB", "132KiB", "164KiB", "196KiB", "228KiB" }, -- [OCC]
      banks = 32, -- [AS]
      carveout_choice = "driver", -- [H100]
      lane_groups = true, -- [H100]
      latency = 23, -- [H100]
    },
  },
  l1 = {
    size = "256KiB", -- [WH]
    line = 128, -- [AS]
    sector = 32, -- [AS]
    reserved = "6656B", -- [H100]
    allocation = "on_miss", -- [H100]
    miss_queue = 4096, -- [FIT]
    stores = "write_through", -- [H100]
    mshrs = 2048, -- [H100] its lines are the limit
    write_buffers = 256, -- [H100] enough for a line a cycle
    latency = 32, -- [GB]
    banks = 32, -- [GB] its strided loads
    tag_banks = 4, -- [GB] likewise
  },
  crossbar = { width = 120, request_width = 32, header = 32, write_merging = 8 }, -- [H100]
  gpc = { sms = 16, width = 540, request_width = 345, multicast = 2 }, -- [H100]
  l2 = {
    size = "60MiB", -- [GB]
    domains = 2, -- [N]
    slices = 96, -- estimate: H100's, for six memory stacks instead of five
    ways = 20, -- [AS]
    clock = "1700MHz", -- [H100]
    bandwidth = "4992B/cycle", -- [H100] 50 a slice
    request_bandwidth = "2496B/cycle", -- [H100] 25 a slice
    access_size = 64, -- [H100]
    fetch_size = 64, -- [H100]
    interleave = 512, -- [H100]
    reads_partial_sectors = true, -- [H100]
    atomics = { word_interval = 1.25, float_interval = 3, sector_interval = 1.03 }, -- [H100]
    latency_spread = 60, -- [H100]
    latency = 280, -- [GB]
    remote_latency = 170, -- [H100]
    write_buffers = 128, -- estimate
  },
  dram = {
    size = "96GiB", -- estimate: six of H100's five stacks
    channels = 96, -- estimate: six HBM3 stacks of sixteen
    bandwidth = "4022.4GB/s", -- estimate: six of H100's five stacks; [GB] measured 3944
    latency = 670, -- [FIT]
    row_miss = "31ns", -- [FIT]
    row_size = "1KiB", -- [J]
    page_policy = "closed", -- [H100]
    activate_interval = "2.45ns", -- [H100]
    write_recovery = "16ns", -- [J]
    write_overhead = 15, -- [FIT]
    write_batch = 64, -- estimate
    turnaround = "25ns", -- [J]
    refresh = { duration = "350ns", scope = "bank" }, -- [J]
  },
  dispatch = {
    launch_latency = "0.79us", -- [FIT]
    block_latency = 330, -- [FIT]
    warp_setup = 5, -- [H100]
    block_interval = 1.19, -- [H100] a cycle of its system clock
    first_wave = 6, -- [H100]
    gpc_run = 8, -- [H100]
    clock = "1980MHz", -- [GB] that of the measured GPU
    warp_interval = 2, -- [FIT]
  },
  cluster = { max_blocks = 16, sms = 16, barrier_latency = 62, width = 26, latency = 160 }, -- estimate: 16 needs an opt-in, and 132 SMs make 8 groups
  pcie = { bandwidth = "128GB/s" }, -- [W] Gen5 x16
  nvlink = { links = 18, link_bandwidth = "50GB/s" }, -- [W] 900 in all
}
