-- PTX modules, and kernels that are ready to launch.
local calls = require "gpux.base.calls"
local check = require "gpux.base.check"
local core = require "gpux.core"
local data_file = require "gpux.data.file"
local files = require "gpux.base.files"
local names = require "gpux.cuda.names"
local ptxas_options = require "gpux.cuda.ptxas_options"
local tables = require "gpux.base.tables"

local ptx = { WARP_SIZES = { 4, 8, 16, 32, 64 } }

local MAX_MIB = 256 -- as in the engine, which cannot stop a file from being read

---@class gpux.Variant the kernel for one warp size
---@field text string
---@field bare gpux.BareText? of a Lua kernel
---@field handle gpux.core.Kernel
---@field info gpux.KernelInfo
---@field properties gpux.KernelProperties
---@field sources table<string, string>? the text of source files that are on no disk, by base name
---@field module gpux.core.Module

---@class gpux.Declared a parameter of a Lua kernel
---@field name string
---@field type string
---@field is_array boolean

---@class gpux.Kernel
---@field name string
---@field declared gpux.Declared[]?
---@field ptxas_registers integer?
---@field ptxas_spills integer? bytes of stores and loads
---@field variant fun(warp_size: integer): gpux.Variant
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
  for _, warp_size in ipairs(ptx.WARP_SIZES) do
    local is_written, variant = pcall(self.variant, warp_size)
    if warp_size == 32 or variant ~= usual then
      texts[warp_size] = is_written and (variant.bare or variant.text)
    end
  end
  return tables.merge(self, { variant = texts })
end

---@param self gpux.Kernel
---@param warp_size any
---@return gpux.Variant
local function variant_for(self, warp_size)
  if warp_size ~= nil and not tables.find(ptx.WARP_SIZES, warp_size) then
    check.wrong("warp size", warp_size, "4, 8, 16, 32 or 64")
  end
  return self.variant(warp_size or 32)
end

---@param warp_size? integer 32 unless given
---@return string
function Kernel:ptx(warp_size)
  return variant_for(self, warp_size).text
end

---Its registers, static shared memory, lowered instructions and parameters.
---@param warp_size? integer
---@return gpux.KernelInfo
function Kernel:info(warp_size)
  local info = variant_for(self, warp_size).handle:describe()
  info.registers = self.ptxas_registers or info.registers
  info.registers_from = self.ptxas_registers and "ptxas" or "estimate"
  return info
end

---@param module gpux.core.Module
---@param name string
---@param text string
---@param compilation? table the fields of gpux_compilation
---@return gpux.Variant
function ptx.lower(module, name, text, compilation)
  local handle = module:kernel(name, compilation or {})
  return { text = text, handle = handle, info = handle:describe(), properties = handle:properties(), module = module }
end

---@param name string
---@param variant fun(warp_size: integer): gpux.Variant
---@param declared? gpux.Declared[]
---@return gpux.Kernel
function ptx.new_kernel(name, variant, declared)
  return setmetatable({ name = name, variant = variant, declared = declared }, Kernel)
end

---@param value any
---@return boolean
function ptx.is_kernel(value)
  return getmetatable(value) == Kernel
end

---@class gpux.Module
---@field file string
---@field sources table<string, string>? the text of source files that are on no disk, by base name
---@field package registers table<string, integer> by kernel, where ptxas has counted them
---@field package spills table<string, integer> likewise
---@field package text string
---@field handle gpux.core.Module
local Module = {}
Module.__index = Module

function Module:__tostring()
  return "the PTX module " .. self.file
end

---@return any
function Module:__identity()
  return tables.merge(self, { handle = false, file = false })
end

---@return string[]
function Module:kernels()
  return self.handle:names()
end

---The kernels' names as C++ spells them, in the same order.
---@return string[]
function Module:signatures()
  return tables.map(self:kernels(), names.demangle)
end

---Its `__device__` and `__constant__` variables.
---@return gpux.Variable[]
function Module:variables()
  return self.handle:variables()
end

---@param name string as in the PTX, or in C++ with its scopes
---@return gpux.Variable
function Module:variable(name)
  check.type("the variable's name", name, "string")
  local variables = self:variables()
  if #variables == 0 then
    check.fail("%s has no __device__ or __constant__ variables", self.file)
  end
  local spellings = {}
  for i, variable in ipairs(variables) do
    spellings[i] = names.demangle(variable.name)
    if name == variable.name or name == spellings[i] then
      return variable
    end
  end
  return check.unknown("variable", name, spellings)
end

---The initial bytes of all its variables, for a device that sees them at this address.
---@param address integer
---@return string
function Module:image(address)
  return self.handle:image(check.whole("the address", address, 0))
end

---@param value any
---@return boolean
function ptx.is_module(value)
  return getmetatable(value) == Module
end

---@param name? string as in the PTX or in C++; may be left out when the module has one kernel
---@return gpux.Kernel
function Module:kernel(name)
  local is_symbol = type(name) == "string" and self.handle:defines(name) == "kernel"
  local symbol = is_symbol and name or names.find(self:kernels(), name, self.file)
  local compilation = ptxas_options.for_engine(ptxas_options.attached(self.text))
  compilation.registers, compilation.spill_bytes = self.registers[symbol], self.spills[symbol]
  local variant = ptx.lower(self.handle, symbol, self.text, compilation)
  variant.sources = self.sources
  local kernel = ptx.new_kernel(name or names.short(symbol), function()
    return variant
  end)
  kernel.ptxas_registers, kernel.ptxas_spills = self.registers[symbol], self.spills[symbol]
  return kernel
end

---@param field string
---@param counts any
---@param least integer
---@return table<string, integer>
local function counts_of(field, counts, least)
  local checked = {}
  for _, name in ipairs(tables.sorted_keys(check.type("gpux.ptx: " .. field, counts, "table"))) do
    check.type("gpux.ptx: a kernel's name in " .. field, name, "string")
    checked[name] = check.whole(("gpux.ptx: the %s of %s"):format(field, name), counts[name], least, 0xFFFFFFFF)
  end
  return checked
end

---@class gpux.PtxText
---@field text string
---@field name string? for messages
---@field registers table<string, integer>? ptxas's counts, by the kernels' symbols
---@field spills table<string, integer>? likewise, its bytes of spill stores and loads together

---@param source string|gpux.PtxText a path, or the text itself
---@return gpux.Module
function ptx.load(source)
  local text, file
  local registers, spills = {}, {}
  source = data_file.path_of(source) or source
  if type(source) == "table" then
    check.fields("gpux.ptx", source, { "text", "name", "registers", "spills" })
    registers, spills = counts_of("registers", source.registers or {}, 1), counts_of("spills", source.spills or {}, 0)
    for _, name in ipairs(tables.sorted_keys(spills)) do
      if not registers[name] then
        check.fail("gpux.ptx: the spills of %s need its registers too", name)
      end
    end
    text = check.type("gpux.ptx: text", source.text, "string")
    file = check.type("gpux.ptx: name", source.name or "ptx", "string")
  elseif tostring(check.type("gpux.ptx", source, "string")):find "\n" then
    check.fail "gpux.ptx takes a path; pass PTX itself as gpux.ptx { text = ... }"
  else
    ---@cast source string
    file = files.find(source) or source
    text = files.read(file, MAX_MIB, "a module")
  end
  local handle = core.module(text, file)
  return setmetatable({ file = file, text = text, handle = handle, registers = registers, spills = spills }, Module)
end

calls.seal(calls.guard(Kernel, "kernel:"), "a kernel", "set it in the launch", { "ptxas_registers", "ptxas_spills" })
calls.seal(calls.guard(Module, "module:"), "a module", "give settings to gpux.ptx or gpux.cuda", { "sources" })

return ptx
