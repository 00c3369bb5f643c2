-- NVIDIA H100 SXM. The tags in brackets are sources, listed in docs/presets.md.
local gpux = require "gpux"

return gpux.arch("gh100"):with {
  name = "h100",
  description = "NVIDIA H100 SXM (Hopper)",
  product_line = "Data Center",
  checked = "fitted to microbenchmarks, and compared on applications",
  sms = 132, -- [WH]
  gpc = { width = 540 }, -- [H]
  -- Five of the die's six memory stacks, and their L2.
  l2 = {
    size = "50MiB", -- [WH]
    slices = 80, -- [N]
    bandwidth = "4160B/cycle", -- [H]
  },
  dram = {
    size = "80GiB", -- [W]
    channels = 80, -- estimate: sixteen a stack
    bandwidth = "3352GB/s", -- [WH]
    latency = 655, -- [FIT]
    write_overhead = 18, -- [FIT] pure writes reach 85% of the peak
    write_batch = 128, -- [FIT]
    turnaround = "30ns", -- estimate
    refresh = { duration = "280ns" }, -- [FIT]
  },
  dispatch = { block_latency = 335, warp_setup = 6 }, -- [FIT]
}
