-- What a profiler adds to the time of each kernel that it measures.
local device = require "gpux.runtime.device"
local kernel = require "gpux.kernel"
local plan = require "gpux.validation.plan"

local profiler = {}

---What each reports for a kernel that does nothing, by the notes that come with the measurements.
---@type table<string, integer>
profiler.FIXED_CYCLES = { ncu = 4300, nsys = 2850 }

---Nsight Compute lowers the clock to about this.
profiler.NCU_MHZ = 1090

---@return gpux.Kernel
function profiler.empty_kernel()
  return kernel("empty", {}, function() end)
end

---Its fixed cost includes an empty kernel's time, which a simulated kernel already has.
---@param arch gpux.Arch
---@param name string the profiler's
---@return integer
function profiler.added_cycles(arch, name)
  local gpu <close> = device.new(arch)
  return profiler.FIXED_CYCLES[name] - gpu:launch(profiler.empty_kernel(), { grid = 1, block = 32 }).cycles
end

---Runs a plan once, and gives the time that the profiler would report.
---@param arch gpux.Arch
---@param timed gpux.Plan
---@param name string the profiler's
---@return number seconds
function profiler.seconds(arch, timed, name)
  local gpu <close> = device.new(arch)
  local cycles = plan.cycles(gpu, timed, plan.allocate(gpu, timed))
  return (cycles + #timed.launches * profiler.added_cycles(arch, name)) / arch.clock
end

return profiler
