-- NVIDIA H100 SXM. The tags in brackets are sources, listed in docs/presets.md.
-- The real GPU needs wgmma for its tensor peak, which the preset reaches with mma too.
local gpux = require "gpux"

return gpux.arch("gh100"):with {
  name = "h100",
  description = "NVIDIA H100 SXM (Hopper)",
  product_line = "Data Center",
  checked = "compared, with 14% error on applications; it has GH200's fit",
  sms = 132, -- [WH]
  -- Five of the die's six memory stacks, and their L2.
  l2 = {
    size = "50MiB", -- [WH]
    slices = 80, -- [N]
    bandwidth = "4160B/cycle", -- [H100]
    request_bandwidth = "2080B/cycle", -- [H100]
  },
  dram = {
    size = "80GiB", -- [W]
    channels = 80, -- estimate: sixteen a stack
    bandwidth = "3352GB/s", -- [WH]
  },
}
