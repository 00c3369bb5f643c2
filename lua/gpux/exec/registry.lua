-- The kernels and variables that a program registers as it starts. Their code is read when one of
-- them is first used.
local device_code = require "gpux.exec.device_code"
local errors = require "gpux.exec.errors"
local names = require "gpux.cuda.names"
local tables = require "gpux.base.tables"

---@class gpux.Binary
---@field wrapper integer its address in the program
---@field managed gpux.Symbol[]
---@field sources gpux.Source[]? once it has been read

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

---With -rdc=true the linked binary is machine code, and lists the ones that it was made from.
---@param p gpux.Process
---@param wrapper integer
---@return gpux.Source[]
local function sources_in(p, wrapper)
  local _, version, start, parts = p.peer:get(wrapper, "iijj")
  local sources = {}
  while version == LINKED and parts ~= 0 and p.peer:get(parts + 8 * #sources, "j") ~= 0 do
    sources[#sources + 1] = device_code.at(p, (p.peer:get(parts + 8 * #sources, "j")))
  end
  return device_code.choose_linked(p, device_code.at(p, start), sources)
end

---@param p gpux.Process
---@param symbol gpux.Symbol
---@return gpux.Source
local function source_of(p, symbol)
  local sources = symbol.binary.sources or sources_in(p, symbol.binary.wrapper)
  symbol.binary.sources = sources
  for _, source in ipairs(#sources > 1 and sources or {}) do
    local module = device_code.parsed(source)
    if module and module:defines(symbol.name) then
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
      local address = module.address + module.heap_offset
      p:perform { op = "write", stream = 0, address = address, bytes = pointer, is_internal = true }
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
  local command = device_code.command(p, source, p.session.program .. (count > 0 and "." .. count + 1 or ""))
  if not command then
    return
  end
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
    or errors.raise("InvalidSymbol", "%s has no variable '%s'", module.file, symbol.name)
  return module.address + found.offset, found.size
end

return registry
