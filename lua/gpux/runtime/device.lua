-- A simulated GPU: its arrays, launches and streams.
local ObserverSet = require "gpux.observe"
local RunLog = require "gpux.runtime.run_log"
local Queue = require "gpux.runtime.queue"
local Variables = require "gpux.runtime.variables"
local arch = require "gpux.arch"
local arguments = require "gpux.runtime.arguments"
local array_file = require "gpux.data.array_file"
local calls = require "gpux.base.calls"
local check = require "gpux.base.check"
local code = require "gpux.cuda.code"
local copy = require "gpux.runtime.copy"
local core = require "gpux.core"
local data_file = require "gpux.data.file"
local isa = require "gpux.arch.isa"
local kernels = require "gpux.cuda.kernel"
local launch_options = require "gpux.runtime.launch_options"
local new_stream = require "gpux.runtime.stream"
local ptx = require "gpux.cuda.ptx"
local result = require "gpux.result"
local sampling = require "gpux.result.sampling"
local tables = require "gpux.base.tables"

local device = {}

---@class gpux.Device
---@field arch gpux.Arch
---@field observers gpux.ObserverSet? where it is set, it observes every timed launch
---@field sampling gpux.SamplingSpec? for the launches that do not say
---@field threads integer? for the launches that do not say
---@field code gpux.Code? for the launches that do not say
---@field number integer in its system, from 1
---@field queue gpux.Queue its system's
---@field handle gpux.core.Device
---@field package variables gpux.DeviceVariables
local Device = {}
Device.__index = calls.index_fixed(Device)
calls.seal(
  Device,
  "a device",
  "a script sets only code, sampling and threads; for another design, write gpux.device(gpu.arch:with { ... })",
  { "code", "observers", "sampling", "threads" }
)

---@param queue gpux.Queue
---@param number integer
---@return gpux.Device
function device.of_system(queue, number)
  local handle = queue.handle:device(number - 1)
  local fixed = { arch = queue.arch, number = number }
  return setmetatable({ fixed = fixed, queue = queue, handle = handle, variables = Variables.new(handle) }, Device)
end

---@param spec gpux.ArchSpec
---@return gpux.Device
function device.new(spec)
  local resolved = arch.new(spec or check.wrong("gpux.device", spec, "an arch or a preset's name"))
  return device.of_system(Queue.new(resolved, 1, "pcie"), 1)
end

---@param value any
---@return boolean
local function is_file(value)
  return type(value) == "string" and not tonumber(value) or data_file.path_of(value) ~= nil
end

---@param self gpux.Device
---@param is_on_host boolean
---@param element string
---@param length any or, with nothing after it, a list or a file
---@param from any
---@return gpux.Array
local function new_array(self, is_on_host, element, length, from)
  if is_file(length) and from == nil then
    length, from = nil, length
  elseif type(length) == "table" and from == nil then
    if #length == 0 and next(length) ~= nil then
      check.wrong("the array's length", length, "a number, or a list of values that counts from 1")
    end
    length, from = #length, length
  end
  if is_file(from) then
    return array_file.read(from, element, check.optional_whole("the array's length", length, 0), function(count)
      return core.array(self.handle, element, count, is_on_host)
    end)
  end
  return core.array(self.handle, element, check.whole("the array's length", length, 0, 1 << 56), is_on_host, from)
end

---@param element string
---@param length integer
---@param from? gpux.Filler|gpux.File|string zeros unless given
---@return gpux.Array
---@overload fun(self, element: string, from: number[]|gpux.File|string): gpux.Array
function Device:array(element, length, from)
  return new_array(self, false, element, length, from)
end

---An array in the host's pinned memory, which copies and kernels reach over PCIe.
---@param element string
---@param length integer
---@param from? gpux.Filler|gpux.File|string zeros unless given
---@return gpux.Array
---@overload fun(self, element: string, from: number[]|gpux.File|string): gpux.Array
function Device:host_array(element, length, from)
  return new_array(self, true, element, length, from)
end

---@param self gpux.Device
---@return gpux.Code?
local function code_of(self)
  return code.checked("gpu.code", self.code) or (RunLog.current() or {}).code
end

---A `__device__` or `__constant__` variable as an array: what `cudaMemcpyToSymbol` and its kin reach.
---@param module gpux.Module
---@param name string
---@param element string
---@return gpux.Array
function Device:variable(module, name, element)
  if not ptx.is_module(module) then
    check.wrong("gpu:variable", module, "a module from gpux.ptx(...) or gpux.cuda(...)")
  end
  local variable, machine_code = module:variable(name), code.of_module(module.sass, self.arch, code_of(self))
  for _, own in ipairs(machine_code and machine_code.handle:variables() or {}) do
    variable = own.name == variable.name and own or variable
  end
  local all = assert(self.variables:of(module.handle, machine_code, true))
  local width = core.element_size(element)
  if variable.size % width ~= 0 then
    check.fail("variable '%s' has %d bytes, which is no whole number of %s", name, variable.size, element)
  end
  return core.view(all, variable.offset, element, variable.size // width)
end

---@param self gpux.Device
---@param options gpux.LaunchOptions
---@param is_queued boolean
---@return gpux.ObserverSet[] all
---@return gpux.ObserverSet? own
local function observer_sets_of(self, options, is_queued)
  local is_untimed, own =
    options.timing == false, ObserverSet.new(self.arch, options, (RunLog.current() or {}).observers)
  if own and is_untimed then
    check.fail "a launch with timing = false has no profile, timeline or pipeline"
  end
  local sets = is_untimed and {} or tables.join({ own }, { self.observers })
  for _, set in ipairs(is_queued and sets or {}) do
    set:refuse_timelines_of "streams"
  end
  return sets, own
end

---@param self gpux.Device
---@param options gpux.LaunchOptions
---@param is_observed boolean
---@return gpux.Sampling?
local function sampling_of(self, options, is_observed)
  local setting = sampling.new(options.sampling == nil and self.sampling or options.sampling)
  if options.sampling and options.timing == false then
    check.fail "a launch with timing = false has no time to sample"
  end
  return setting and is_observed and sampling.refuse_observers() or setting
end

---@param args any[]
---@return integer[] # whatever may be one
local function addresses_in(args)
  return tables.map(args, function(value)
    return core.system_of(value) and value:address() or math.type(value) == "integer" and value or 0
  end)
end

---@param self gpux.Device
---@param kernel gpux.Kernel
---@param options gpux.LaunchOptions
---@return gpux.Variant
local function variant_of(self, kernel, options)
  local asked = code.checked("code", options.code) or code_of(self)
  local variant = code.of_kernel(kernel, self.arch, asked)
  if options.variables and kernel.sass and variant.machine_code and variant.machine_code.is_exclusive then
    return not asked and kernel.variant(self.arch.sm.warp_size)
      or check.fail(
        "kernel '%s': module:image suits only its PTX; leave out `variables`, or code = \"sass\"",
        kernel.name
      )
  end
  return variant
end

---For streams, and for `launch`.
---@param kernel gpux.Kernel
---@param options gpux.LaunchOptions
---@param after gpux.Queued[]? nil to run alone, after the device's other work
---@return gpux.Queued
function Device:queue_launch(kernel, options, after)
  if not kernels.is(kernel) then
    local what = after and "stream:launch" or "gpu:launch"
    check.wrong(what, kernel, "a kernel from gpux.kernel(...) or gpux.ptx(...):kernel(name)")
  end
  local config, args = launch_options.checked(options), options.args or {}
  config.threads = check.optional_whole("threads", options.threads or self.threads, 1)
  config.threads = config.threads and math.min(config.threads, self.arch.sms)
  local variant = variant_of(self, kernel, options)
  config.compiled_registers = variant.code == "ptx" and kernel.ptxas_registers or nil
  if variant.module and not config.variables then
    local array = self.variables:of(variant.module, variant.machine_code, variant.info.needs_variables)
    config.variables = array and array:address()
  end
  local bytes = arguments(kernel, variant, args, self.queue.handle)
  local sets, own = observer_sets_of(self, options, after ~= nil)
  sampling.configure(config, sampling_of(self, options, #sets > 0))
  if not after then
    self.queue:drain(self.number)
  end
  local handles = {}
  for _, set in ipairs(sets) do
    handles = tables.join(handles, set:handles_for(kernel.name, variant))
  end
  local awaited, is_untimed = after and Queue.handles(after), options.timing == false
  local launch = self.handle:launch(variant.handle, config, bytes, is_untimed, awaited, table.unpack(handles))
  for _, set in ipairs(sets) do
    set:began()
  end

  local function outcome()
    local r = result.of_launch(self.arch, launch:counters(), launch:describe())
    r.kernel, r.grid, r.block = kernel.name, config.grid, config.block
    r.sampled = launch:estimate()
    sampling.add_shares(r)
    r.code, r.isa = variant.code, variant.machine_code and variant.machine_code.target
    r.native_isa = r.isa and isa.number(r.isa) == isa.native(self.arch)
    r.registers_from = config.registers and "launch" or (r.isa or config.compiled_registers) and "ptxas" or "estimate"
    return r
  end
  local function report(r)
    for _, set in ipairs(sets) do
      set:ended(r, variant)
    end
    if own then
      own:report_to(r)
    end
  end
  local work = { handle = launch, gpu = self.number, kernel = kernel.name, outcome = outcome, report = report }
  return self.queue:add(work, addresses_in(args), after ~= nil)
end

---Runs a kernel to its end, after the work in the device's streams.
---@param kernel gpux.Kernel
---@param options gpux.LaunchOptions
---@return gpux.Result
function Device:launch(kernel, options)
  local work = self:queue_launch(kernel, options)
  self.queue:wait { work }
  return work.result
end

---A timed copy, after the work in the device's streams.
---@param to gpux.Array|table
---@param from gpux.Array|number[]
---@param options? gpux.CopyOptions
---@return gpux.CopyResult
function Device:copy(to, from, options)
  local work = copy(self, to, from, options)
  self.queue:wait { work }
  return work.result
end

---@return gpux.Stream
function Device:stream()
  return new_stream(self)
end

---Waits for the device's streams, and gives the result of their work since the last sync.
---@return gpux.Result
function Device:sync()
  return self.queue:sync(self.number)
end

---Empties the caches, once all queued work is done.
function Device:flush()
  self.queue:drain()
  self.handle:flush()
end

---@param problem any why its scope is ending, if it is an error
function Device:__close(problem)
  if self.queue.gpus == 1 then
    self.queue:close(problem)
  elseif problem == nil then
    check.fail "a GPU of a system cannot close alone; close the system"
  end
end

---Finishes the queued work, and frees the device and its arrays.
function Device:close()
  self:__close()
end

function Device:__tostring()
  return "device " .. self.arch.name
end

calls.guard(Device, "gpu:")

return device
