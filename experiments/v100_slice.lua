-- Two of a V100's 80 SMs with their share of L2 and DRAM. Each SM sees what it would on the whole
-- chip, and a workload a fortieth of the size fills it, so a point takes a fraction of a second.
local gpux = require "gpux"

local SMS = 2
local v100 = gpux.arch "v100"

return v100:with {
  name = "v100-slice",
  sms = SMS,
  l2 = { size = v100.l2.size * SMS // v100.sms, bandwidth = v100.l2.bandwidth * SMS / v100.sms, slices = 1 },
  dram = { bandwidth = v100.dram.bandwidth * SMS / v100.sms, channels = 1 },
}
