-- What a kernel's launches may ask for, by its own directives, its attributes and the architecture.
local archs = require "gpux.arch"
local errors = require "gpux.exec.errors"
local properties = require "gpux.exec.properties"
local registry = require "gpux.exec.registry"

---@class gpux.KernelLimits
---@field kernel gpux.Kernel
---@field symbol gpux.Symbol
---@field arch gpux.Arch
---@field info gpux.KernelInfo
---@field own gpux.KernelProperties
---@field machine_code gpux.MachineCode? unless its PTX runs
---@field bound number threads a block, by __launch_bounds__
---@field cluster_bound number blocks a cluster, likewise
---@field denied_shared integer? dynamic bytes that a real GPU would have allowed, and the arch did not
---@field was_launched boolean?
---@field attributes table<integer, integer> by cudaFuncAttribute
local Limits = {
  MAX_DYNAMIC_SHARED = 8,
  CARVEOUT = 9,
  NEEDS_CLUSTER = 10,
  CLUSTER_WIDTH = 11,
  CLUSTER_DEPTH = 13,
  LARGE_CLUSTERS = 14,
  CLUSTER_POLICY = 15,
}
Limits.__index = Limits

-- What every real GPU allows a block, and every one with clusters a cluster.
local CUDA_THREADS, CUDA_REGISTERS, PORTABLE_CLUSTER = 1024, 64 << 10, 8

-- The carve-out, in per cent, that each cudaFuncCache stands for.
local CACHE_CARVEOUTS = { 100, 0, 50 }

-- The engine rounds a thread's local memory up to this.
local FRAME_UNIT = 32

---@param shape integer[]
---@return number
function Limits.volume(shape)
  return 1.0 * shape[1] * shape[2] * shape[3]
end

---@param p gpux.Process
---@param address integer the kernel's, in the program
---@return gpux.KernelLimits
function Limits.of(p, address)
  local symbol = registry.symbol(p, address)
  if not p.context.limits[symbol] then
    local kernel = registry.kernel(p, symbol)
    local own = kernel.variant(32).properties
    local required = own.required_block and Limits.volume(own.required_block) or math.huge
    p.context.limits[symbol] = setmetatable({
      kernel = kernel,
      symbol = symbol,
      arch = p.arch,
      info = kernel:info(),
      own = own,
      machine_code = kernel.variant(32).machine_code,
      bound = own.max_threads > 0 and own.max_threads or required,
      cluster_bound = own.max_cluster_blocks > 0 and own.max_cluster_blocks or math.huge,
      attributes = {},
    }, Limits)
  end
  return p.context.limits[symbol]
end

---@return integer
function Limits:registers()
  return math.min(self.info.registers, self.arch.sm.max_thread_registers)
end

---@return integer
function Limits:most_dynamic_shared()
  local default = math.min(properties.DEFAULT_SHARED, properties.most_shared(self.arch))
  return self.attributes[Limits.MAX_DYNAMIC_SHARED] or math.max(default - self.info.shared, 0)
end

---Without the engine's padding, unless calls add their frames.
---@return integer
function Limits:local_bytes()
  local own = self.own.declared_local
  return self.info.local_bytes - own < FRAME_UNIT and own or self.info.local_bytes
end

---@param p gpux.Process
---@return integer? # the per cent of shared memory that the program prefers for this kernel, if it has said
function Limits:carveout(p)
  local percent = self.attributes[Limits.CARVEOUT] or -1
  return percent >= 0 and percent
    or CACHE_CARVEOUTS[p.context.cache_configs[self.symbol]]
    or CACHE_CARVEOUTS[p.context.settings.cudaDeviceSetCacheConfig]
end

---Like CUDA's answer, it takes no notice of launch bounds.
---@param threads integer
---@param shared integer dynamic bytes
---@param carveout integer? per cent; without it, shared memory is at its largest
---@return integer
function Limits:blocks_per_sm(threads, shared, carveout)
  local is_too_large = threads * self:registers() > properties.block_registers(self.arch)
  if is_too_large or shared < 0 or shared > self:most_dynamic_shared() then
    return 0
  end
  local needs = { threads = threads, registers = self:registers(), shared = self.info.shared + shared }
  needs.carveout = carveout
  return archs.handle(self.arch):occupancy(needs).blocks_per_sm
end

---@return integer
function Limits:most_threads()
  local threads = math.floor(math.min(self.bound, self.arch.sm.max_block_threads))
  while threads > 0 and self:blocks_per_sm(threads, 0) == 0 do
    threads = (threads - 1) // 32 * 32
  end
  return threads
end

---@return integer[]? # what every launch must have
function Limits:cluster()
  local set, first = self.attributes, Limits.CLUSTER_WIDTH
  return self.own.required_cluster
    or (set[first] or 0) > 0 and { set[first], set[first + 1] or 1, set[first + 2] or 1 }
    or nil
end

---@return boolean
function Limits:must_have_cluster()
  return self.own.needs_cluster or (self.attributes[Limits.NEEDS_CLUSTER] or 0) ~= 0
end

---@return integer
function Limits:largest_cluster()
  local most = math.floor(math.min(self.arch.cluster.max_blocks, self.cluster_bound))
  return (self.attributes[Limits.LARGE_CLUSTERS] or 0) ~= 0 and most or math.min(most, PORTABLE_CLUSTER)
end

---@class gpux.LaunchShape
---@field grid integer[]
---@field block integer[]
---@field shared integer
---@field stream integer
---@field cluster integer[]?
---@field cooperative boolean?

---@param a integer[]?
---@param b integer[]?
---@return boolean # whether both are given, and differ
function Limits.differ(a, b)
  return a ~= nil and b ~= nil and (a[1] ~= b[1] or a[2] ~= b[2] or a[3] ~= b[3])
end

---@param shape integer[]
---@return string
local function spelt(shape)
  return table.concat(shape, " x ")
end

---@param self gpux.KernelLimits
---@param is_failure boolean? only the arch is against the launch: a real GPU would have run it
---@param name gpux.CudaError
---@param reason string
---@param ... any for the reason's format
local function refuse(self, is_failure, name, reason, ...)
  errors.refuse(is_failure, name, "kernel '%s' was not launched: %s", self.kernel.name, reason:format(...))
end

---@param self gpux.KernelLimits
---@param grid integer[]
---@param asked integer[]?
local function check_cluster(self, grid, asked)
  local own, name = self:cluster(), "InvalidClusterSize"
  local cluster = asked or own
  if not cluster then
    if self:must_have_cluster() then
      refuse(self, false, name, "it must be given a cluster")
    end
    return
  end
  local size = Limits.volume(cluster)
  if Limits.differ(asked, own) then
    refuse(self, false, name, "its clusters must be %s", spelt(assert(own)))
  elseif size == 0 or grid[1] % cluster[1] + grid[2] % cluster[2] + grid[3] % cluster[3] > 0 then
    refuse(self, false, name, "a grid of %s is no whole number of clusters of %s", spelt(grid), spelt(cluster))
  elseif size > self:largest_cluster() then
    local is_legal = size <= math.min(self.cluster_bound, PORTABLE_CLUSTER)
    local reason = "it asks for clusters of %.0f blocks, and may have %d on %s"
    refuse(self, is_legal, name, reason, size, self:largest_cluster(), self.arch.name)
  end
end

---A real SM gives them out by eights, and to four warps at a time.
---@param threads number
---@param registers integer
---@return number
local function cuda_registers(threads, registers)
  return (threads + 127) // 128 * 128 * ((registers + 7) // 8 * 8)
end

---Raises what the real runtime returns.
---@param launch gpux.LaunchShape
---@param version integer the runtime's
function Limits:check(launch, version)
  local grid, block, shared = launch.grid, launch.block, launch.shared
  local threads, bad_shape = Limits.volume(block), version >= 13 and "InvalidValue" or "InvalidConfiguration"
  local is_grid_legal, is_block_legal = Limits.volume(grid) > 0, threads > 0 and block[3] <= properties.MAX_BLOCK_DEPTH
  for axis, most in ipairs(properties.MAX_GRID) do
    is_grid_legal = is_grid_legal and grid[axis] <= most
  end
  if not is_grid_legal then
    refuse(self, false, bad_shape, "a grid cannot be %s", spelt(grid))
  elseif not is_block_legal or threads > self.arch.sm.max_block_threads then
    local is_legal = is_block_legal and threads <= CUDA_THREADS
    refuse(self, is_legal, bad_shape, "a block cannot be %s on %s", spelt(block), self.arch.name)
  elseif threads > self.bound then
    refuse(
      self,
      false,
      "InvalidValue",
      "its launch bounds allow %d threads a block, and it got %d",
      self.bound,
      threads
    )
  elseif Limits.differ(block, self.own.required_block) then
    refuse(self, false, "InvalidValue", "its blocks must be %s", spelt(self.own.required_block))
  elseif shared < 0 or shared > self:most_dynamic_shared() then
    local legal = self.denied_shared or self.attributes[Limits.MAX_DYNAMIC_SHARED]
    local is_legal = shared >= 0 and shared <= (legal or properties.DEFAULT_SHARED - self.info.shared)
    local reason = "it asks for %d bytes of dynamic shared memory, and may have %d; see cudaFuncSetAttribute"
    refuse(self, is_legal, "InvalidValue", reason, shared, self:most_dynamic_shared())
  elseif cuda_registers(threads, self:registers()) > CUDA_REGISTERS and threads > self:most_threads() then
    local reason = "a block of %d threads with %d registers each does not fit"
    refuse(self, self.info.registers_from == "estimate", "LaunchOutOfResources", reason, threads, self:registers())
  end
  check_cluster(self, grid, launch.cluster)
end

return Limits
