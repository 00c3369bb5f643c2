-- The kernels and variables that a program registers as it starts. Their PTX is read when one of
-- them is first used.
local check = require "gpux.base.check"
local errors = require "gpux.exec.errors"
local fatbin = require "gpux.cuda.fatbin"
local names = require "gpux.cuda.names"
local properties = require "gpux.exec.properties"
local ptxas = require "gpux.cuda.ptxas"
local tables = require "gpux.base.tables"

---@class gpux.Binary
---@field wrapper integer its address in the program
---@field managed gpux.Symbol[]
---@field sources gpux.Source[]? once it has been read

---The PTX of one source file, or why it cannot be used.
---@class gpux.Source
---@field text string?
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
local USUAL_HEAP = 16 << 20 -- as gpux_module_variable_bytes counts it

---@param p gpux.Process
---@param start integer
---@return gpux.Source
local function source_at(p, start)
  local text, reason = fatbin.fetch_ptx(function(size)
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
    for line in (source.text or ""):gmatch "\n%.[^\n]*" do
      if not line:find "^\n%.extern" and (line .. " "):find("%s" .. symbol.name:gsub("%p", "%%%0") .. "[^%w_$]") then
        return source
      end
    end
  end
  return sources[1]
end

---@param module gpux.ProgramModule
---@return integer? # where its heap begins among its variables, if it calls malloc
local function heap_offset(module)
  local has_heap = module.text:find "%.extern%s+%.func%s*%b()%s*malloc%f[%s(]"
  return has_heap and select(2, module.ptx.handle:variables()) - USUAL_HEAP or nil
end

---For the modules that are loaded already. No kernel may have called malloc yet.
---@param p gpux.Process
---@param size integer
function registry.grow_heaps(p, size)
  if size <= USUAL_HEAP then
    return
  end
  local numbers = {}
  for _, number in pairs(tables.merge(p.context.loaded, p.lasting)) do
    numbers[number] = true
  end
  for _, number in ipairs(tables.sorted_keys(numbers)) do
    local module = p.machine.modules[number]
    local offset = heap_offset(module)
    if offset then
      local heap = p:allocate(size, "device")
      p:perform { op = "write", stream = 0, address = module.variables + offset, bytes = string.pack("<j", heap) }
    end
  end
end

---@param p gpux.Process
---@param number integer
---@return boolean is_managed
local function place_variables(p, number)
  local module = p.machine.modules[number]
  local size, is_managed, heap = select(2, module.ptx.handle:variables()), false, heap_offset(module)
  for _, variable in ipairs(module.ptx:variables()) do
    is_managed = is_managed or variable.is_managed
  end
  if heap then
    size = math.max(size, heap + (p.context.settings[MALLOC_HEAP_LIMIT] or 0))
  end
  if size > 0 then
    local address = p:allocate(size, is_managed and "managed" or "device")
    p:perform { op = "variables", module = number, address = address, offsets = module:offsets() }
    p.context.owned[address] = not is_managed and p.context.owned[address] or nil
  end
  return is_managed
end

---@param p gpux.Process
---@param source gpux.Source
local function load(p, source)
  local count = #p.machine.modules
  local name = ("%s%s.ptx"):format(p.session.program, count > 0 and "." .. count + 1 or "")
  local counts, refusal = ptxas.count(source.text)
  if refusal then
    check.warn(("the registers of %s are estimated, because of this: %s"):format(name, refusal))
  end
  local text = counts and ptxas.attach_spills(source.text, counts.spills) or source.text
  local command = { op = "module", name = name, ptx = text, registers = counts and counts.registers or {} }
  local succeeded, number = pcall(p.perform, p, command)
  if succeeded then
    (place_variables(p, number) and p.lasting or p.context.loaded)[source] = number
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
  if not (source.problem or p.lasting[source] or p.context.loaded[source]) then
    load(p, source)
  end
  if source.problem then
    errors.raise(source.problem.name, "cannot use '%s': %s", names.short(symbol.name), source.problem.note)
  end
  local number = p.lasting[source] or p.context.loaded[source]
  return p.machine.modules[number], number
end

---@param p gpux.Process
---@param address integer
---@return gpux.Kernel
---@return gpux.Symbol
function registry.kernel(p, address)
  local symbol = errors.unless(p.registry.kernels[address], "InvalidDeviceFunction")
  local module = registry.module_of(p, symbol)
  local succeeded, kernel = pcall(module.kernel, module, symbol.name)
  if not succeeded then
    errors.raise("InvalidPtx", "kernel '%s' cannot run: %s", names.short(symbol.name), kernel)
  end
  return kernel, symbol
end

---@param p gpux.Process
---@param address integer the variable's, in the program
---@return integer address on the device
---@return integer size
function registry.variable(p, address)
  local symbol = p.registry.variables[address]
    or errors.raise("InvalidSymbol", "%s needs a __device__ or __constant__ variable itself", p.request.name)
  local module = registry.module_of(p, symbol)
  local found
  for _, variable in ipairs(module.ptx:variables()) do
    found = found or variable.name == symbol.name and variable
  end
  found = found or errors.raise("InvalidSymbol", "%s has no variable '%s'", module.ptx.file, symbol.name)
  return module.variables + found.offset, found.size
end

return registry
