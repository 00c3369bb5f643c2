-- The kernels and variables that a program registers as it starts. Their PTX is read when one of
-- them is first used.
local check = require "gpux.base.check"
local core = require "gpux.core"
local errors = require "gpux.exec.errors"
local fatbin = require "gpux.cuda.fatbin"
local names = require "gpux.cuda.names"
local properties = require "gpux.exec.properties"
local ptxas = require "gpux.cuda.ptxas"
local tables = require "gpux.base.tables"
local toolkit = require "gpux.cuda.toolkit"

---@class gpux.Binary
---@field wrapper integer its address in the program
---@field managed gpux.Symbol[]
---@field sources gpux.Source[]? once it has been read

---The PTX of one source file, or why it cannot be used.
---@class gpux.Source
---@field text string?
---@field parsed gpux.core.Module|string|nil or the error, once a symbol has been looked for in it
---@field problem gpux.Refusal?

---@class gpux.Symbol
---@field binary gpux.Binary
---@field name string
---@field name_address integer
---@field host integer
---@field source gpux.Source? once it is known

---@class gpux.Registry
---@field binaries table<integer, gpux.Binary> by wrapper
---@field kernels table<integer, gpux.Symbol> by their addresses in the program, as are variables
---@field variables table<integer, gpux.Symbol>

local registry = {}

local LINKED, MALLOC_HEAP_LIMIT = 2, 2

---@param p gpux.Process
---@param start integer
---@return gpux.Source
local function source_at(p, start)
  local text, reason = fatbin.ptx(function(size)
    return p.peer:peek(start, size)
  end, properties.capability(p.arch))
  if text and reason then
    check.warn(reason)
  end
  return { text = text, problem = not text and { name = "NoKernelImageForDevice", note = reason } or nil }
end

---With -rdc=true the linked binary is machine code, and lists the ones that it was made from.
---@param p gpux.Process
---@param wrapper integer
---@return gpux.Source[]
local function sources_in(p, wrapper)
  local _, version, start, parts = p.peer:get(wrapper, "iijj")
  local sources = {}
  while version == LINKED and parts ~= 0 and p.peer:get(parts + 8 * #sources, "j") ~= 0 do
    sources[#sources + 1] = source_at(p, (p.peer:get(parts + 8 * #sources, "j")))
  end
  return #sources > 0 and sources or { source_at(p, start) }
end

---@param p gpux.Process
---@param symbol gpux.Symbol
---@return gpux.Source
local function source_of(p, symbol)
  local sources = symbol.binary.sources or sources_in(p, symbol.binary.wrapper)
  symbol.binary.sources = sources
  for _, source in ipairs(#sources > 1 and sources or {}) do
    source.parsed = source.parsed or select(2, pcall(core.module, source.text, ""))
    if type(source.parsed) == "userdata" and source.parsed:defines(symbol.name) then
      return source
    end
  end
  return sources[1]
end

---For the modules that are loaded already. No kernel may have called malloc yet.
---@param p gpux.Process
---@param size integer
function registry.grow_heaps(p, size)
  local numbers = {}
  for _, number in pairs(tables.merge(p.context.loaded, p.persistent)) do
    numbers[number] = true
  end
  for _, number in ipairs(tables.sorted_keys(numbers)) do
    local module = p.machine.modules[number]
    if module.heap_offset and module.heap_offset + size > module.variable_bytes then
      local pointer = string.pack("<j", p:allocate(size, "device"))
      p:perform { op = "write", stream = 0, address = module.address + module.heap_offset, bytes = pointer }
    end
  end
end

---@param p gpux.Process
---@param number integer
local function place_variables(p, number)
  local module = p.machine.modules[number]
  local heap_end = module.heap_offset and module.heap_offset + (p.context.settings[MALLOC_HEAP_LIMIT] or 0)
  local size = math.max(module.variable_bytes, heap_end or 0)
  if size > 0 then
    local address = p:allocate(size, module.is_managed and "managed" or "device")
    p:perform { op = "variables", module = number, address = address, offsets = module.offsets }
    p.context.owned[address] = not module.is_managed and p.context.owned[address] or nil
  end
end

---@param p gpux.Process
---@param source gpux.Source
local function load(p, source)
  local count = #p.machine.modules
  local name = ("%s%s.ptx"):format(p.session.program, count > 0 and "." .. count + 1 or "")
  local counts = ptxas.count(source.text, name, toolkit.find "ptxas")
  local text = counts and ptxas.attach_spills(source.text, counts.spills) or source.text
  local command = { op = "module", name = name, ptx = text, registers = counts and counts.registers or {} }
  local succeeded, number = pcall(p.perform, p, command)
  if succeeded then
    place_variables(p, number)
    local loaded = p.machine.modules[number].is_managed and p.persistent or p.context.loaded
    loaded[source] = number
  else
    source.problem = { name = "InvalidPtx", note = number }
  end
end

---@param p gpux.Process
---@param symbol gpux.Symbol
---@return gpux.ProgramModule
---@return integer number
function registry.module_of(p, symbol)
  local source = symbol.source or source_of(p, symbol)
  symbol.source = source
  if not (source.problem or p.persistent[source] or p.context.loaded[source]) then
    load(p, source)
  end
  if source.problem then
    errors.raise(source.problem.name, "cannot use '%s': %s", names.short(symbol.name), source.problem.note)
  end
  local number = p.persistent[source] or p.context.loaded[source]
  return p.machine.modules[number], number
end

---@param p gpux.Process
---@param address integer a kernel's, in the program
---@return gpux.Symbol
function registry.symbol(p, address)
  return errors.unless(p.registry.kernels[address], "InvalidDeviceFunction")
end

---@param p gpux.Process
---@param symbol gpux.Symbol
---@return gpux.Kernel
function registry.kernel(p, symbol)
  local module = registry.module_of(p, symbol)
  local succeeded, kernel = pcall(module.kernel, module, symbol.name)
  if not succeeded then
    errors.raise("InvalidPtx", "kernel '%s' cannot run: %s", names.short(symbol.name), kernel)
  end
  return kernel
end

---@param p gpux.Process
---@param address integer the variable's, in the program
---@return integer address on the device
---@return integer size
function registry.variable(p, address)
  local symbol = p.registry.variables[address]
    or errors.raise("InvalidSymbol", "%s needs a __device__ or __constant__ variable itself", p.request.name)
  local module = registry.module_of(p, symbol)
  local found = module.variables[symbol.name]
    or errors.raise("InvalidSymbol", "%s has no variable '%s'", module.ptx.file, symbol.name)
  return module.address + found.offset, found.size
end

return registry
