-- The PTX of one source file of a CUDA program.
local check = require "gpux.base.check"
local names = require "gpux.cuda.names"
local ptx = require "gpux.cuda.ptx"
local ptxas = require "gpux.cuda.ptxas"
local tables = require "gpux.base.tables"

---@class gpux.ProgramModule: gpux.ModuleInfo
---@field ptx gpux.Module
---@field address integer? of its variables
---@field variables table<string, gpux.Variable>
---@field offsets table<string, integer> of the same
---@field constant_bytes integer
---@field is_managed boolean? some variable is
---@field package kernels table<string, gpux.Kernel>
local Module = {}
Module.__index = Module

---@param name string
---@param annotated string PTX, perhaps with its spills attached
---@param registers table<string, integer> by kernel, where ptxas has counted them
---@return gpux.ProgramModule
function Module.new(name, annotated, registers)
  local text, spills = ptxas.detach_spills(annotated)
  local module = ptx.load { text = text, name = name, registers = registers, spills = spills }
  local self = tables.merge(
    module.handle:describe(),
    { ptx = module, kernels = {}, variables = {}, offsets = {}, constant_bytes = 0 }
  )
  for _, variable in ipairs(module:variables()) do
    self.variables[variable.name], self.offsets[variable.name] = variable, variable.offset
    self.constant_bytes = self.constant_bytes + (variable.space == "const" and variable.size or 0)
    self.is_managed = self.is_managed or variable.is_managed
  end
  return setmetatable(self, Module)
end

---Its results carry the name that the source has.
---@param symbol string
---@return gpux.Kernel
function Module:kernel(symbol)
  if not self.kernels[symbol] then
    self.kernels[symbol] = self.ptx:kernel(symbol)
    self.kernels[symbol].name = names.short(symbol)
  end
  return self.kernels[symbol]
end

local FLOATS = { f32 = "<f", f64 = "<d" }

---What `gpu:launch` takes for a buffer of arguments.
---@param kernel gpux.Kernel
---@param bytes string
---@return any[]
function Module.arguments(kernel, bytes)
  local values = {}
  for i, parameter in ipairs(kernel.variant(32).info.parameters) do
    if parameter.offset + parameter.size > #bytes then
      check.fail("kernel '%s' got %d bytes of arguments, which end before argument %d does", kernel.name, #bytes, i)
    end
    local is_scalar = parameter.size <= 8 and parameter.size * 8 == tonumber(parameter.type:match "%d+")
    local layout = not is_scalar and "c" .. parameter.size or FLOATS[parameter.type] or "<i" .. parameter.size
    values[i] = string.unpack(layout, bytes, parameter.offset + 1)
  end
  return values
end

return Module
