-- What a program calls before main, and as it ends.
local errors = require "gpux.exec.errors"
local tables = require "gpux.base.tables"

---@type table<string, gpux.Call>
local calls = {}

---A forked process has what its parent registered.
function calls.hello(p, version, parent)
  local inherited = p.session.registries[parent] or { binaries = {}, kernels = {}, variables = {} }
  p.version = version
  p.registry = {
    binaries = tables.merge(inherited.binaries),
    kernels = tables.merge(inherited.kernels),
    variables = tables.merge(inherited.variables),
  }
  table.insert(p.session.registries, p.registry)
  p.number, p.parent, p.began_after = #p.session.registries, parent, p.session.order.count
  return p.number
end

function calls.__cudaRegisterFatBinary(p, wrapper)
  p.registry.binaries[wrapper] = { wrapper = wrapper, managed = {} }
end

---@param p gpux.Process
---@param wrapper integer
---@param host integer
---@param name integer
---@return gpux.Symbol
local function symbol_of(p, wrapper, host, name)
  local binary = errors.unless(p.registry.binaries[wrapper])
  return { binary = binary, name = p.peer:text(name), name_address = name, host = host }
end

function calls.__cudaRegisterFunction(p, wrapper, host, _, name)
  p.registry.kernels[host] = symbol_of(p, wrapper, host, name)
end

function calls.__cudaRegisterVar(p, wrapper, host, _, name)
  p.registry.variables[host] = symbol_of(p, wrapper, host, name)
end

function calls.__cudaRegisterManagedVar(p, wrapper, host, _, name)
  local symbol = symbol_of(p, wrapper, host, name)
  p.registry.variables[host] = symbol
  table.insert(symbol.binary.managed, symbol)
end

---A kernel's handle is its address.
function calls.__cudaGetKernel(p, handle, kernel)
  p.peer:put(handle, "j", kernel)
end

-- Registering these is harmless; using a texture or a surface is what fails.
for _, name in ipairs { "FatBinaryEnd", "HostVar", "UnifiedTable", "Texture", "Surface" } do
  calls["__cudaRegister" .. name] = function() end
end

---A library that is loaded later may get the same addresses, and then registers them anew.
function calls.__cudaUnregisterFatBinary(p, wrapper)
  p.registry.binaries[wrapper] = nil
end

return calls
