-- NVIDIA GeForce RTX 2060. The tags in brackets are sources, listed in docs/presets.md.
local gpux = require "gpux"

return gpux.arch("tu106"):with {
  name = "rtx2060",
  description = "NVIDIA GeForce RTX 2060 (Turing)",
  product_line = "GeForce",
  checked = "no; L1 and shared-memory latencies are an RTX 2070's",
  sms = 30, -- [W]
  ["sm.units.tensor.f32_passes"] = 2, -- [W] as on all GeForce cards of Turing
  -- Three quarters of the die's memory system.
  l2 = {
    size = "3MiB", -- [W]
    slices = 24, -- estimate
    bandwidth = "768B/cycle", -- estimate
  },
  dram = {
    size = "6GiB", -- [W]
    channels = 12, -- estimate: [W]'s 192-bit bus in 16-bit GDDR6 channels
    bandwidth = "336GB/s", -- [W]
  },
}
