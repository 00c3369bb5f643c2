-- AMD Aqua Vanjaram: eight full compute dies on four I/O dies, with MI300X's clock and memory. [GB]
-- measured that module. What is not set here is carried over from Aldebaran, and like it these are
-- AMD's resources running PTX. Without packed FP32, the FP32 peak is half of the data sheet's.
-- The tags in brackets are sources, listed in docs/presets.md.
local gpux = require "gpux"

return gpux.arch("aldebaran"):with {
  name = "aqua_vanjaram",
  description = "AMD Aqua Vanjaram, eight full dies, running PTX",
  chip = "Aqua Vanjaram",
  generation = "CDNA 3",
  process = "5nm", -- estimate: the nearest cost table
  sms = 320, -- [RO]
  clock = "2092MHz", -- [GB]
  ["sm.units.tensor.flops"] = { f16 = 512, bf16 = 512, tf32 = 256, int8 = 1024 }, -- [RO]
  l1 = {
    size = "32KiB", -- [RO]
    line = 128, -- estimate
    width = 64, -- [GB] 39333 GB/s over 304 compute units
    latency = 120, -- [GB] 116 to 120
  },
  ["sm.divergence"] = "stack", -- estimate
  tlb = { miss_latency = 100 }, -- [FIT]
  l2 = {
    size = "32MiB", -- [RO] 4 a die
    domains = 8, -- [RO]
    private = true, -- [RO] each die has its own
    slices = 128, -- estimate: sixteen a die
    mshrs = 192, -- estimate
    bandwidth = "13145B/cycle", -- [FIT]
    latency = 213, -- [GB]
    placement = "even", -- [FIT]
  },
  l3 = {
    size = "256MiB", -- [RO] the Infinity Cache
    slices = 128, -- estimate: one a memory channel
    sector = 64, -- estimate
    mshrs = 37, -- [FIT]
    bandwidth = "17000GB/s", -- [W]
    latency = 457, -- [FIT]
  },
  dram = {
    size = "192GiB", -- [W]
    channels = 128, -- [W]
    bandwidth = "5300GB/s", -- [RO]
    latency = 753, -- [FIT]
    row_miss = "23ns", -- [FIT]
    turnaround = "120ns", -- [FIT]
    refresh = { duration = "308ns" }, -- [FIT]
  },
  dispatch = {
    clock = "2092MHz", -- [GB] that of the measured GPU
    block_latency = 291, -- [FIT]
    warp_interval = 4, -- [FIT]
    store_drain = 189, -- [FIT]
  },
  pcie = { bandwidth = "128GB/s" }, -- [RO] Gen5 x16
  nvlink = { links = 7, link_bandwidth = "128GB/s" }, -- Infinity Fabric; links: [RO]; bandwidth: [W] 896 in all
}
