-- Kernels that are ready to launch.
local calls = require "gpux.base.calls"
local check = require "gpux.base.check"
local tables = require "gpux.base.tables"

local kernels = { WARP_SIZES = { 4, 8, 16, 32, 64 } }

---@class gpux.Variant the kernel in one code, for one warp size or target
---@field code gpux.Code|"trace"
---@field text string
---@field bare gpux.BareText? of a Lua kernel
---@field handle gpux.core.Kernel
---@field info gpux.KernelInfo
---@field properties gpux.KernelProperties
---@field sources table<string, string>? the text of source files that are on no disk, by base name
---@field module gpux.core.Module that of its PTX, if it has any
---@field machine_code gpux.MachineCode? that it is part of

---@class gpux.Declared a parameter of a Lua kernel
---@field name string
---@field type string
---@field is_array boolean

---@class gpux.KernelSpec
---@field name string
---@field variant fun(warp_size: integer): gpux.Variant its PTX, or else the only code that it has
---@field sass (fun(warp_size: integer): gpux.Sass)? where it may also run as machine code
---@field symbol string? its name there
---@field sources table<string, string>? as in a variant
---@field declared gpux.Declared[]?
---@field ptxas_registers integer?
---@field ptxas_spills integer? bytes of stores and loads

---@class gpux.Kernel: gpux.KernelSpec
local Kernel = {}
Kernel.__index = Kernel

function Kernel:__call()
  check.fail("run a kernel with gpu:launch(%s, { grid = ..., block = ..., args = { ... } })", self.name)
end

function Kernel:__tostring()
  return "kernel " .. self.name
end

---Its code at each warp size, without the lines that it came from.
---@return any
function Kernel:__identity()
  local texts, usual = {}, self.variant(32)
  for _, warp_size in ipairs(kernels.WARP_SIZES) do
    local is_written, variant = pcall(self.variant, warp_size)
    if warp_size == 32 or variant ~= usual then
      texts[warp_size] = is_written and (variant.bare or variant.text)
    end
  end
  return tables.merge(self, { variant = texts, sass = self.sass and self.sass(32), sources = false })
end

---@param self gpux.Kernel
---@param warp_size any
---@return gpux.Variant
local function variant_for(self, warp_size)
  if warp_size ~= nil and not tables.find(kernels.WARP_SIZES, warp_size) then
    check.wrong("warp size", warp_size, "4, 8, 16, 32 or 64")
  end
  return self.variant(warp_size or 32)
end

---@param warp_size? integer 32 unless given
---@return string
function Kernel:ptx(warp_size)
  local variant = variant_for(self, warp_size)
  return variant.code == "ptx" and variant.text or check.fail("kernel '%s' has no PTX, only machine code", self.name)
end

---Its registers, static shared memory, lowered instructions and parameters.
---@param warp_size? integer
---@return gpux.KernelInfo
function Kernel:info(warp_size)
  local variant = variant_for(self, warp_size)
  local info = variant.handle:describe()
  info.registers = self.ptxas_registers or info.registers
  info.registers_from = (self.ptxas_registers or variant.code == "sass") and "ptxas" or "estimate"
  return info
end

---@param module gpux.core.Module
---@param name string
---@param text string
---@param compilation? table the fields of gpux_compilation
---@return gpux.Variant
function kernels.lower(module, name, text, compilation)
  local handle = module:kernel(name, compilation or {})
  local info, properties = handle:describe(), handle:properties()
  return { code = "ptx", text = text, handle = handle, info = info, properties = properties, module = module }
end

---@param spec gpux.KernelSpec
---@return gpux.Kernel
function kernels.new(spec)
  return setmetatable(spec, Kernel) --[[@as gpux.Kernel]]
end

---@param name string
---@param variant gpux.Variant
---@return gpux.Kernel # which runs nothing else
function kernels.of_variant(name, variant)
  return kernels.new {
    name = name,
    variant = function()
      return variant
    end,
  }
end

---@param value any
---@return boolean
function kernels.is(value)
  return getmetatable(value) == Kernel
end

calls.seal(calls.guard(Kernel, "kernel:"), "a kernel", "set it in the launch", { "ptxas_registers", "ptxas_spills" })

return kernels
