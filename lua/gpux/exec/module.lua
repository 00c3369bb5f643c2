-- The PTX of one source file of a CUDA program.
local check = require "gpux.base.check"
local freedom_of = require "gpux.exec.freedom"
local names = require "gpux.cuda.names"
local ptx = require "gpux.cuda.ptx"
local ptxas = require "gpux.cuda.ptxas"

---@class gpux.ProgramModule
---@field text string
---@field ptx gpux.Module
---@field variables integer? their address
---@field package kernels table<string, gpux.Kernel>
---@field package freedoms table<string, gpux.Freedom>
local Module = {}
Module.__index = Module

---@param name string
---@param annotated string PTX, perhaps with its spills attached
---@param registers table<string, integer> by kernel, where ptxas has counted them
---@return gpux.ProgramModule
function Module.new(name, annotated, registers)
  local text, spills = ptxas.detach_spills(annotated)
  local module = ptx.load { text = text, name = name, registers = registers, spills = spills }
  return setmetatable({ text = text, ptx = module, kernels = {}, freedoms = {} }, Module)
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

---@param symbol string
---@return string directives those between its parameters and its body
---@return string body
function Module:source_of(symbol)
  local pattern = "%.entry%s+" .. symbol:gsub("%p", "%%%0") .. "%f[%s(]([^{;]*)(%b{})"
  local directives, body = self.text:match(pattern)
  return directives or "", body or self.text
end

---@param symbol string
---@return gpux.Freedom
function Module:freedom(symbol)
  if not self.freedoms[symbol] then
    local functions, bodies = {}, { (select(2, self:source_of(symbol))) }
    for header, body in self.text:gmatch "%.func%f[%s(]([^{;]*)(%b{})" do
      functions[header:gsub("%b()", ""):gsub("%.%w+", ""):match "[%w_$]+" or ""] = body
    end
    for _, body in ipairs(bodies) do -- which grows by the functions that they name
      for word in body:gmatch "[%w_$]+" do
        bodies[#bodies + 1], functions[word] = functions[word], nil
      end
    end
    self.freedoms[symbol] = freedom_of(table.concat(bodies, ";"), self:kernel(symbol):info().parameters)
  end
  return self.freedoms[symbol]
end

---@return table<string, integer> # where each variable is among the others
function Module:offsets()
  local offsets = {}
  for _, variable in ipairs(self.ptx:variables()) do
    offsets[variable.name] = variable.offset
  end
  return offsets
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
