-- Performs a CUDA program's commands on a device, whether they come from the program or from its
-- recording. docs/programs.md lists them.
local Allocations = require "gpux.exec.allocations"
local Module = require "gpux.exec.module"
local Schedule = require "gpux.exec.schedule"
local Warming = require "gpux.exec.warming"
local check = require "gpux.base.check"
local core = require "gpux.core"
local format = require "gpux.base.format"
local launch_options = require "gpux.runtime.launch_options"
local transfers = require "gpux.exec.transfers"

---@class gpux.MachineCommand
---@field op string
---@field [string] any

---@class gpux.MachineOptions
---@field timed table<integer, true>? launches by number; all unless given
---@field timed_copies boolean?
---@field serial boolean? launches never overlap
---@field flush_caches boolean? before each launch, so they are serial too

---@class gpux.Machine
---@field gpu gpux.Device
---@field memory gpux.core.Memory
---@field allocations gpux.Allocations
---@field schedule gpux.Schedule
---@field warming gpux.Warming
---@field transfers gpux.Transfers the copies and memsets that were not simulated
---@field modules gpux.ProgramModule[]
---@field launches integer so far
---@field used integer bytes of the device's memory
---@field package pinned integer bytes of the host's
---@field output string[] what kernels have printed
---@field staging integer the size of the pinned array that timed copies of the program's own memory go through
---@field options gpux.MachineOptions
---@field package last_timed integer the number of a launch
---@field package has_workspaces boolean?
local Machine = {}
Machine.__index = Machine

---Bytes at a time, as dram.size bounds the other kinds.
Machine.MOST_PINNED = 512 << 30

-- Frames are larger than ptxas's, so a limit that was enough on hardware is doubled, to this at least.
local LEAST_STACK = 4096

---@param gpu gpux.Device one that has had no arrays
---@param options gpux.MachineOptions
---@return gpux.Machine
function Machine.new(gpu, options)
  local allocations, last_timed = Allocations.new(), options.timed and 0 or math.maxinteger
  for number in pairs(options.timed or {}) do
    last_timed = math.max(last_timed, number)
  end
  local self = setmetatable({
    gpu = gpu,
    memory = core.memory(gpu.handle),
    allocations = allocations,
    schedule = Schedule.new(gpu.queue, allocations, options.serial == true or options.flush_caches == true),
    transfers = {},
    last_timed = last_timed,
    staging = 0,
    modules = {},
    launches = 0,
    used = 0,
    pinned = 0,
    output = {},
    options = options,
  }, Machine)
  self.warming = Warming.new(self)
  return self
end

---Whether a later launch may depend on what the caches hold now.
---@return boolean
function Machine:can_find_warm_caches()
  return self.launches < self.last_timed and not self.options.flush_caches
end

---@param address integer
---@return gpux.Allocation
function Machine:allocation_at(address)
  return self.allocations:find(address) or check.fail("nothing is allocated at 0x%x", address)
end

---@param self gpux.Machine
---@param c gpux.MachineCommand
---@return gpux.ProgramModule
local function module_of(self, c)
  return self.modules[c.module] or check.fail("there is no module %d", c.module)
end

---@param self gpux.Machine
---@param kind gpux.MemoryKind
---@param bytes integer fewer than none for what is freed
local function count_memory(self, kind, bytes)
  local counter = kind == "pinned" and "pinned" or "used"
  self[counter] = self[counter] + bytes
end

---@alias gpux.Perform fun(m: gpux.Machine, c: gpux.MachineCommand): any

---@type table<string, gpux.Perform>
local perform = {}

function perform.allocate(m, c)
  if m.has_workspaces then -- a cooperative launch keeps an array, which may be where this one goes
    m.schedule:finish_all()
    m.has_workspaces = false
  end
  local allocation = { address = c.address, size = c.size, slack = c.slack, kind = c.kind }
  local start, size = Allocations.extent(allocation)
  if c.kind == "pinned" and m.pinned + size > Machine.MOST_PINNED then
    local total, most = format.bytes(m.pinned + size), format.bytes(Machine.MOST_PINNED)
    check.fail("pinned memory would come to %s, and the limit is %s", total, most)
  end
  m.memory:place(start, size, c.kind ~= "device", c.kind == "pinned")
  m.allocations:add(allocation)
  count_memory(m, c.kind, size)
  return allocation
end

-- The engine frees nothing while it has work, so that may have to wait.
function perform.free(m, c)
  local allocation = m:allocation_at(c.address)
  local start, size = Allocations.extent(allocation)
  allocation.is_freed = true
  count_memory(m, allocation.kind, -size)
  m.schedule:when_idle(function()
    m.memory:release(start)
  end)
end

function perform.module(m, c)
  table.insert(m.modules, Module.new(c, m.gpu))
  return #m.modules
end

perform.sass_module = perform.module

function perform.variables(m, c)
  local module = module_of(m, c)
  for name, offset in pairs(module.offsets) do
    -- ptxas may add variables of its own, which the program never names.
    if c.offsets[name] ~= offset and (c.offsets[name] or not module.machine_code) then
      check.fail("the variables of %s are not laid out as they were; record the program anew", module.file)
    end
  end
  local start, size = Allocations.extent(m:allocation_at(c.address))
  if module.variable_bytes > start + size - c.address then
    check.fail("the variables of %s do not fit at 0x%x; record the program anew", module.file, c.address)
  end
  module.handle:initialise(m.gpu.handle, c.address)
  module.address = c.address
end

function perform.launch(m, c)
  local module = module_of(m, c)
  local kernel = module:kernel(c.kernel)
  local options = {
    grid = c.grid,
    block = c.block,
    cluster = c.cluster[1] > 0 and c.cluster or nil,
    shared = c.shared,
    carveout = c.carveout,
    cooperative = c.cooperative,
    args = Module.arguments(kernel, c.arguments),
    timing = not m.options.timed or m.options.timed[m.launches + 1] == true,
    variables = module.address,
    stack = math.min(math.max(2 * c.stack, LEAST_STACK), launch_options.LARGEST_STACK),
    print = function(text)
      table.insert(m.output, text)
    end,
  }
  m.warming:apply()
  m.schedule:add(c.stream, function(after)
    if m.options.flush_caches then
      m.gpu:flush()
    end
    return m.gpu:queue_launch(kernel, options, after)
  end)
  if not options.timing then -- so that a program never divides by a time of 0
    m.schedule:skip(m.gpu.arch.dispatch.launch_latency)
  end
  m.launches, m.has_workspaces = m.launches + 1, m.has_workspaces or c.cooperative
end

function perform.stream(m, c)
  m.schedule:open(c.stream, c.blocking)
end

function perform.record(m, c)
  m.schedule:record(c.stream, c.event)
end

function perform.wait(m, c)
  m.schedule:await(c.stream, c.event)
end

function perform.sync(m)
  m.schedule:finish_all()
end

function perform.sync_stream(m, c)
  m.schedule:finish(c.stream)
end

function perform.sync_event(m, c)
  return m.schedule:seconds_at(c.event)
end

---@param command gpux.MachineCommand
---@return any
function Machine:perform(command)
  return (perform[command.op] or transfers[command.op])(self, command)
end

---Work that is left over must not outlive the memory that it uses.
function Machine:__close()
  self.gpu.queue:drop "the program was stopped"
end

return Machine
