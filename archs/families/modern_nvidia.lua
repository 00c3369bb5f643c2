-- What NVIDIA's chips from Volta on are taken to share. It was measured on an H100, and is an estimate for the others.
-- The tags in brackets are sources, listed in docs/presets.md.
local gpux = require "gpux"

return gpux.arch {
  name = "modern_nvidia",
  sm = {
    scheduler = "yielding", -- [H]
    reconvergence_latency = 13, -- [H]
    indirect_latency = 28, -- [H]
    barrier_latency = 14, -- [H]
    barrier_interval = 2, -- [H]
    fence_latency = 660, -- [H]
    system_fence_latency = 570, -- [H]
    constant = { latency = 27, interval = 2, replay_latency = 11, l2 = { size = "64KiB", latency = 70 } }, -- [H]
    units = { ldst = { operand_width = 64, wavefront_interval = 2 } }, -- [H]
    shared = { lane_groups = true, carveout_choice = "driver" }, -- [H]
  },
  l1 = {
    allocation = "on_miss", -- [H]
    stores = "write_through", -- [H]
    miss_queue = 4096, -- [FIT] to [H]'s k-means
    write_buffers = 256, -- [H] enough for a line every two cycles
  },
  crossbar = { request_width = 32, header = 32, write_merging = 12 }, -- [H]; the last is fitted
  l2 = {
    fetch_size = 64, -- [H]
    reads_partial_sectors = true, -- [H]
    atomics = { word_interval = 1.25, float_interval = 3, sector_interval = 1.03 }, -- [H]
  },
}
