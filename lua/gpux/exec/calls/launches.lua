-- Launching kernels.
local Limits = require "gpux.exec.limits"
local capture = require "gpux.exec.capture"
local errors = require "gpux.exec.errors"
local launch_config = require "gpux.exec.launch_config"
local registered = require "gpux.exec.registered"
local registry = require "gpux.exec.registry"
local tables = require "gpux.base.tables"

---@type table<string, gpux.Call>
local calls = {}

---@param p gpux.Process
---@param parameters gpux.Parameter[]
---@param list integer the address of a pointer to each
---@return string
local function arguments_at(p, parameters, list)
  local pointers, bytes = { p.peer:get(list, ("j"):rep(#parameters)) }, ""
  p.peer:peek_each(#parameters, function(i)
    return pointers[i], parameters[i].size
  end, function(i, value)
    bytes = bytes .. ("\0"):rep(parameters[i].offset - #bytes) .. value
  end)
  return bytes
end

---By the engine's message. CUDA's own rules are checked before, but for the size of a cooperative grid.
---@type [string, gpux.CudaError][]
local REFUSALS = {
  { "resident at once", "CooperativeLaunchTooLarge" },
  { "cluster", "InvalidClusterSize" },
  { " needs the %w+ unit", "NoKernelImageForDevice" },
  { " needs tensor cores", "NoKernelImageForDevice" },
  { "fit", "LaunchOutOfResources" },
}

---@param p gpux.Process
---@param command gpux.MachineCommand
---@param kernel gpux.Kernel
local function perform(p, command, kernel)
  for _, allocation in ipairs(p.machine.allocations:named_in(command.arguments)) do
    p.session.polled = allocation.kind == "pinned" and { process = p, since = 0 } or p.session.polled
  end
  local succeeded, problem = pcall(p.perform, p, command)
  if not succeeded and p.machine.schedule.fault then
    error(problem, 0)
  elseif not succeeded then
    local reason = problem:gsub("kernel %b'': ", "", 1):gsub("kernel %b''", "it", 1)
    local name = tables.first_match(problem:gsub("kernel %b''", ""), REFUSALS) or "InvalidValue"
    errors.refuse(name ~= "CooperativeLaunchTooLarge", name, "kernel '%s' was not launched: %s", kernel.name, reason)
  end
end

---@param p gpux.Process
---@param address integer the kernel's
---@param shape gpux.LaunchShape
---@param list integer
local function launch(p, address, shape, list)
  local limits = Limits.of(p, address)
  limits:check(shape, p.version)
  local command = {
    op = "launch",
    module = select(2, registry.module_of(p, limits.symbol)),
    kernel = limits.symbol.name,
    grid = shape.grid,
    block = shape.block,
    cluster = shape.cluster or limits:cluster() or { 0, 0, 0 },
    shared = shape.shared,
    carveout = limits:carveout(p),
    cooperative = shape.cooperative or false,
    stack = p.context.settings[0] or 0,
    arguments = arguments_at(p, limits.info.parameters, list),
  }
  if registered.is_named_in(p, command.arguments) then
    local note = "kernel '%s' was not launched: it cannot reach memory from cudaHostRegister; use cudaHostAlloc"
    errors.raise("NotSupported", note, limits.kernel.name)
  end
  capture.submit(p, p:stream(shape.stream), function(stream)
    command.stream = stream
    perform(p, command, limits.kernel)
    limits.was_launched = true
  end)
end

function calls.cudaLaunchKernel(p, kernel, list, shared, stream, ...)
  local dimensions = { ... }
  launch(p, kernel, {
    grid = { table.unpack(dimensions, 1, 3) },
    block = { table.unpack(dimensions, 4, 6) },
    shared = shared,
    stream = stream,
    cooperative = p.request.name == "cudaLaunchCooperativeKernel",
  }, list)
end

calls.__cudaLaunchKernel = calls.cudaLaunchKernel
calls.cudaLaunchCooperativeKernel = calls.cudaLaunchKernel

function calls.cudaLaunchKernelExC(p, config, kernel, list)
  launch(p, kernel, launch_config(p, config), list)
end

return calls
