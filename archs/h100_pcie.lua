-- NVIDIA H100 PCIe. The tags in brackets are sources, listed in docs/presets.md.
-- The real GPU needs wgmma for its tensor peak, which the preset reaches with mma too.
local gpux = require "gpux"

return gpux.arch("gh100"):with {
  name = "h100_pcie",
  description = "NVIDIA H100 PCIe (Hopper)",
  product_line = "Data Center",
  checked = "fitted to microbenchmarks",
  sms = 114, -- [WH]
  clock = "1755MHz", -- [WH]
  gpc = { width = 560 }, -- [FIT]
  -- Five of the die's six memory stacks, of the slower HBM2e, and their L2.
  l2 = {
    size = "50MiB", -- [WH]
    slices = 80, -- [N]
    bandwidth = "4160B/cycle", -- [H]
  },
  dram = {
    size = "80GiB", -- estimate
    channels = 40, -- estimate: eight a stack
    bandwidth = "2039GB/s", -- [WH]
    latency = 620, -- [FIT]
    write_batch = 26, -- [FIT]
    turnaround = "33ns", -- estimate
    refresh = { duration = "180ns" }, -- [FIT]
  },
  dispatch = { clock = "1755MHz", block_interval = 1.04, warp_setup = 6 }, -- clock: [WH]; the rest: [FIT] to [MG]
  nvlink = { links = 12 }, -- estimate: 600 GB/s, over bridges to one other card
}
