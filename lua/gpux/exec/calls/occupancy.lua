-- CUDA's answers about occupancy, by the rules of the toolkit's cuda_occupancy.h.
local Limits = require "gpux.exec.limits"
local errors = require "gpux.exec.errors"
local launch_config = require "gpux.exec.launch_config"
local occupancy = require "gpux.arch.occupancy"

---@type table<string, gpux.Call>
local calls = {}

-- An H100's answers allow an SM this many blocks of a launch with clusters.
local CLUSTERED_BLOCKS = 8

local DISABLE_CACHING_OVERRIDE = 1

function calls.cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(p, result, kernel, threads, shared, flags)
  local limits = Limits.of(p, kernel)
  errors.unless(threads > 0 and flags <= DISABLE_CACHING_OVERRIDE)
  p.peer:put(result, "i", limits:blocks_per_sm(threads, shared, limits:carveout(p)))
end

calls.cudaOccupancyMaxActiveBlocksPerMultiprocessor = calls.cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags

---Like CUDA's, the answer forgets the bytes that are reserved for each block.
function calls.cudaOccupancyAvailableDynamicSMemPerBlock(p, result, kernel, blocks, threads)
  local limits, shared = Limits.of(p, kernel), p.arch.sm.shared
  local percent, size = limits:carveout(p), shared.size
  errors.unless(blocks > 0 and threads > 0 and limits:blocks_per_sm(threads, 0, percent) >= blocks)
  if percent and blocks > 1 and p.arch.l1.unified then
    size = occupancy(p.arch, { block = threads, shared = 1, carveout = percent }).carveout
  end
  local share = size // blocks // shared.unit * shared.unit
  p.peer:put(result, "j", math.min(share - limits.info.shared, limits:most_dynamic_shared()))
end

---A cluster stays within one group of SMs, and the groups are as equal as can be.
---@param p gpux.Process
---@param limits gpux.KernelLimits
---@param shape gpux.LaunchShape
---@param size integer
---@return integer
local function resident_clusters(p, limits, shape, size)
  local threads, arch = math.tointeger(Limits.volume(shape.block)), p.arch
  local blocks = limits:blocks_per_sm(errors.unless(threads ~= 0 and threads or nil), shape.shared, limits:carveout(p))
  blocks = math.min(blocks, CLUSTERED_BLOCKS)
  local groups = math.max(arch.sms // arch.cluster.sms, 1)
  local sms, larger = arch.sms // groups, arch.sms % groups
  return larger * ((sms + 1) * blocks // size) + (groups - larger) * (sms * blocks // size)
end

function calls.cudaOccupancyMaxActiveClusters(p, result, kernel, config)
  local limits, shape = Limits.of(p, kernel), launch_config(p, config)
  local size = Limits.volume(errors.unless(shape.cluster or limits:cluster(), "InvalidClusterSize"))
  errors.unless(not Limits.differ(shape.cluster, limits:cluster()), "InvalidClusterSize")
  errors.unless(size > 0 and size <= limits:largest_cluster(), "InvalidClusterSize")
  p.peer:put(result, "i", resident_clusters(p, limits, shape, math.floor(size)))
end

function calls.cudaOccupancyMaxPotentialClusterSize(p, result, kernel, config)
  local limits, shape = Limits.of(p, kernel), launch_config(p, config)
  local own = limits:cluster()
  local size = own and math.floor(Limits.volume(own)) or limits:largest_cluster()
  while size > 0 and resident_clusters(p, limits, shape, size) == 0 do
    size = size - 1
  end
  p.peer:put(result, "i", size)
end

return calls
