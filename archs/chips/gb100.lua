-- NVIDIA GB100: the two full dies that act as one GPU, with B200's clock and memory. What is not
-- set here, every latency included, is an estimate carried over from GH100.
-- The tags in brackets are sources, listed in docs/presets.md.
local gpux = require "gpux"

return gpux.arch("gh100"):with {
  name = "gb100",
  description = "NVIDIA GB100, two full dies",
  chip = "GB100",
  generation = "Blackwell",
  sms = 160, -- [CC]
  clock = "1980MHz", -- [W]
  ["sm.isa"] = "sm_100",
  ["sm.units.int.cores"] = 32, -- [N] for additions; the chip multiplies on 16
  -- The peak needs tcgen05 instructions.
  ["sm.units.tensor.flops"] = { f16 = 2048, bf16 = 2048, tf32 = 1024, int8 = 4096 }, -- [W]
  gpc = { width = 1000, request_width = 640 }, -- estimate: what L2 can feed
  l2 = {
    size = "126MiB", -- [N]
    domains = 2, -- estimate: one a die
    slices = 192, -- estimate: twice GH100's
    ways = 21, -- estimate: what divides the size evenly
    bandwidth = "9984B/cycle", -- estimate: as much a slice as on GH100
  },
  dram = {
    size = "192GiB", -- [W]
    channels = 128, -- estimate: [W]'s eight HBM3e stacks, of sixteen
    bandwidth = "8000GB/s", -- [W]
  },
  pcie = { bandwidth = "256GB/s" }, -- [W] Gen6 x16
  nvlink = { links = 18, link_bandwidth = "100GB/s" }, -- [W] 1800 in all
}
