-- The device code of one source file of a CUDA program.
local check = require "gpux.base.check"
local code = require "gpux.cuda.code"
local kernels = require "gpux.cuda.kernel"
local names = require "gpux.cuda.names"
local ptx = require "gpux.cuda.ptx"
local ptxas = require "gpux.cuda.ptxas"
local tables = require "gpux.base.tables"

---@class gpux.ProgramModule: gpux.ModuleInfo
---@field file string
---@field handle gpux.core.Module of the code that lays out its variables
---@field machine_code gpux.MachineCode? unless all of it runs from PTX
---@field recorded string? the listing, or "" for the PTX, that all of its kernels ran from when it was recorded
---@field address integer? of its variables
---@field variables table<string, gpux.Variable>
---@field offsets table<string, integer> of the same
---@field constant_bytes integer
---@field is_managed boolean? some variable is
---@field package source gpux.Module
---@field package gpu gpux.Device
---@field package kernels table<string, gpux.Kernel>
local Module = {}
Module.__index = Module

---@param c gpux.MachineCommand
---@return gpux.Module
local function source_of(c)
  local first = c.listings and c.listings[tables.sorted_keys(c.listings)[1]]
  if first and c.ptx == "" then
    return ptx.of_listing(c.name, first)
  end
  local text, spills = ptxas.detach_spills(c.ptx)
  local spec = ptx.checked_counts(c.registers, spills)
  spec.listing_for = first
    and function(target)
      for _, targets in ipairs(tables.sorted_keys(c.listings)) do
        if targets:find("sm_" .. target, 1, true) then
          return { text = c.listings[targets] }
        end
      end
      return { text = first }
    end
  local source = ptx.new_module(c.name, text, spec)
  source.sass.prefers_ptx = not first -- so that a replay is the same with any toolkit, or none
  return source
end

---@param c gpux.MachineCommand `module` or `sass_module`
---@param gpu gpux.Device
---@return gpux.ProgramModule
function Module.new(c, gpu)
  local source = source_of(c)
  local machine_code = code.of_module(source.sass, gpu.arch, gpu.code)
  local handle = machine_code and machine_code.handle or source.handle
  local self = tables.merge(handle:describe(), { kernels = {}, variables = {}, offsets = {}, constant_bytes = 0 })
  self.file, self.handle, self.machine_code, self.source, self.gpu = c.name, handle, machine_code, source, gpu
  self.recorded = not c.listings and "" or c.listings[c.recorded]
  for _, variable in ipairs(handle:variables()) do
    self.variables[variable.name], self.offsets[variable.name] = variable, variable.offset
    self.constant_bytes = self.constant_bytes + (variable.space == "const" and variable.size or 0)
    self.is_managed = self.is_managed or variable.is_managed
  end
  return setmetatable(self, Module)
end

---In the code that the device runs it as. Its results carry the name that the source has.
---@param symbol string
---@return gpux.Kernel
function Module:kernel(symbol)
  if not self.kernels[symbol] then
    local either = ptx.kernel_of(self.source, symbol, names.short(symbol))
    local variant = code.of_kernel(either, self.gpu.arch, self.gpu.code)
    self.kernels[symbol] = kernels.of_variant(either.name, variant)
    self.kernels[symbol].ptxas_registers = variant.code == "ptx" and either.ptxas_registers or nil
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
