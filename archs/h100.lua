-- NVIDIA H100 SXM. The tags in brackets are sources, listed in docs/presets.md.
local gpux = require "gpux"

return gpux.arch("gh100"):with {
  name = "h100",
  description = "NVIDIA H100 SXM (Hopper)",
  product_line = "Data Center",
  checked = "fitted to microbenchmarks, and compared on applications",
  sms = 132, -- [WH]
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
  },
}
