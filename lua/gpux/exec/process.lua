-- One process of a CUDA program, as its runtime sees it.
local Allocations = require "gpux.exec.allocations"
local Peer = require "gpux.exec.peer"
local check = require "gpux.base.check"
local core = require "gpux.core"
local errors = require "gpux.exec.errors"
local format = require "gpux.base.format"
local tables = require "gpux.base.tables"

---@alias gpux.Call fun(p: gpux.Process, ...: integer): integer? gives a value other than success

---@class gpux.Process
---@field session gpux.Session
---@field peer gpux.Peer
---@field machine gpux.Machine
---@field arch gpux.Arch
---@field request gpux.Request the call under way
---@field version integer the runtime's major one
---@field attributes integer[]? the device's, once it has asked
---@field registry gpux.Registry
---@field context gpux.Context
---@field persistent table<gpux.Source, integer> as `loaded`; the program holds pointers to managed variables
---@field last_errors table<integer, integer> by thread
---@field capture_modes table<integer, integer> by thread
---@field number integer from 1
---@field parent integer the number of the process that it was forked from, or 0
---@field began_after integer the commands that other processes had given
---@field has_exited boolean?
---@field sticky integer? the code of a fault, which every later call returns
local Process = {}
Process.__index = Process

---What cudaDeviceReset forgets.
---@class gpux.Context
---@field owned table<integer, gpux.Allocation> by address
---@field host_flags table<integer, integer> of pinned allocations, by address
---@field registered table<integer, gpux.Registered> by address
---@field hints table<integer, gpux.Hint[]> by the address of their allocation
---@field streams table<integer, { flags: integer, attributes: table<integer, string> }>
---@field queried table<integer, true> the streams that were found busy, and have had no command since
---@field thread_streams table<integer, integer>
---@field events table<integer, gpux.ProgramEvent>
---@field settings table<string|integer, integer> limits by number, and preferences by name
---@field loaded table<gpux.Source, integer> the machine's number for each module
---@field limits table<gpux.Symbol, gpux.KernelLimits>
---@field cache_configs table<gpux.Symbol, integer>
---@field captures table<integer, gpux.Capture> those under way, by stream
---@field graphs table<integer, gpux.Graph> by handle
---@field instances table<integer, { graph: gpux.Graph, streams: table<integer, integer> }> the executable ones

---@return gpux.Context
local function new_context()
  return {
    owned = {},
    host_flags = {},
    registered = {},
    hints = {},
    streams = { [0] = { flags = 0, attributes = {} } },
    queried = {},
    thread_streams = {},
    events = {},
    settings = {},
    loaded = {},
    limits = {},
    cache_configs = {},
    captures = {},
    graphs = {},
    instances = {},
  }
end

---@param session gpux.Session
---@param socket integer
---@return gpux.Process
function Process.new(session, socket)
  return setmetatable({
    session = session,
    peer = Peer.new(socket),
    machine = session.machine,
    arch = session.machine.gpu.arch,
    context = new_context(),
    persistent = {},
    last_errors = {},
    capture_modes = {},
  }, Process)
end

---@param command gpux.MachineCommand
---@return any
function Process:perform(command)
  if command.stream then
    self.context.queried[command.stream] = nil
  end
  self.session.order:note(self, command.op)
  return self.session.performer:perform(command)
end

---Waits, and passes on what kernels have printed.
---@param command gpux.MachineCommand
---@return any
function Process:synchronise(command)
  local outcome = self:perform(command)
  self:pass_output()
  return outcome
end

function Process:pass_output()
  if #self.machine.output > 0 then
    self.peer:print(table.concat(self.machine.output))
    self.machine.output = {}
  end
end

local TOO_LARGE = 1 << 38

-- Managed and pinned memory can be as large as the host's. From this size on, a request is the program's mistake.
local BEYOND_HOSTS = 1 << 40

---@param size integer
---@param kind gpux.MemoryKind
---@return integer address 0 for no bytes
function Process:allocate(size, kind)
  if size == 0 then
    return 0
  end
  errors.unless(size > 0, "MemoryAllocation", "the size is negative, or has overflowed")
  local free = self.arch.dram.size - self.machine.used
  local plan = self.machine.allocations:plan(math.min(size, math.maxinteger // 2), kind)
  local start, extent = Allocations.extent(plan)
  local function refuse(reason)
    local is_too_much_for_cuda = extent > (kind == "device" and free or BEYOND_HOSTS)
    errors.refuse(
      not is_too_much_for_cuda,
      "MemoryAllocation",
      "%s cannot have %s: %s",
      self.request.name,
      format.bytes(size),
      reason
    )
  end
  if kind ~= "pinned" and extent > free then
    refuse(("%s of dram.size are free"):format(format.bytes(free)))
  elseif size >= TOO_LARGE then
    refuse "an allocation must be smaller than 256 GiB"
  elseif kind ~= "device" and not self.peer:map(start, extent) then
    refuse(("the program cannot map memory at 0x%x"):format(start))
  end
  local succeeded, allocation = pcall(self.perform, self, tables.merge(plan, { op = "allocate" }))
  if not succeeded then
    if kind ~= "device" then
      self.peer:unmap(start, extent)
    end
    if self.machine.schedule.fault then
      error(allocation, 0)
    end
    refuse(allocation)
  end
  self.context.owned[plan.address] = allocation
  return plan.address
end

---@param allocation gpux.Allocation
function Process:free(allocation)
  self.context.owned[allocation.address], self.context.hints[allocation.address] = nil, nil
  self:perform { op = "free", address = allocation.address }
  if allocation.kind ~= "device" then
    self.peer:unmap(Allocations.extent(allocation))
  end
end

function Process:reset()
  self:synchronise { op = "sync" }
  for _, address in ipairs(tables.sorted_keys(self.context.owned)) do
    self:free(self.context.owned[address])
  end
  self.context = new_context()
end

local LEGACY_STREAM, PER_THREAD_STREAM = 1, 2

---@param flags integer
---@return integer
function Process:new_stream(flags)
  local stream = self.session:new_handle()
  self:perform { op = "stream", stream = stream, blocking = flags & 1 == 0 }
  self.context.streams[stream] = { flags = flags, attributes = {} }
  return stream
end

---The machine's number for a stream that the program names.
---@param handle integer
---@return integer
function Process:stream(handle)
  if handle == PER_THREAD_STREAM or (handle == 0 and self.request.is_per_thread) then
    local own, thread = self.context.thread_streams, self.request.thread
    own[thread] = own[thread] or self:new_stream(0)
    return own[thread]
  elseif handle == 0 or handle == LEGACY_STREAM then
    return 0
  end
  return errors.unless(self.context.streams[handle] and handle, "InvalidResourceHandle")
end

---By the engine's message about a kernel that it stopped.
---@type [string, gpux.CudaError][]
local FAULTS = {
  { "assertion", "Assert" },
  { "stops the kernel", "LaunchFailure" },
  { "is misaligned", "MisalignedAddress" },
  { "outside ", "IllegalAddress" },
  { "which was freed", "IllegalAddress" },
  { "writes to constant memory", "IllegalAddress" },
}

---Tells the user, and gives the code for the program.
---@param problem any what a call raised
---@return integer
function Process:code_for(problem)
  local schedule = self.machine.schedule
  if schedule.fault then
    local name = tables.first_match(schedule.fault, FAULTS) or "LaunchFailure"
    self.session:report(name, schedule.fault, true)
    self.sticky, schedule.fault = errors.codes[name], nil
    self.session.has_faulted = true
    self:pass_output()
    return self.sticky
  elseif type(problem) ~= "table" or problem == Peer.GONE then
    error(problem, 0)
  elseif problem.note then
    self.session:report(problem.name, problem.note, problem.is_failure)
  else -- not among the problems: programs provoke such errors on purpose
    local reason = problem.reason and ": " .. problem.reason or ""
    check.warn(("%s failed with cudaError%s%s"):format(self.request.name, problem.name, reason))
  end
  return errors.codes[problem.name]
end

---Runs what the process left queued, and frees what it had.
function Process:exit()
  core.socket_close(self.peer.socket)
  self.has_exited = true
  self.peer.print = function(_, text)
    io.stdout:write(text):flush()
  end
  repeat
    local succeeded, problem = pcall(self.reset, self)
  until succeeded or not self:code_for(problem)
end

return Process
