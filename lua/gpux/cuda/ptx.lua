-- Modules of kernels, from PTX or from a cubin.
local Sass = require "gpux.cuda.sass"
local calls = require "gpux.base.calls"
local check = require "gpux.base.check"
local core = require "gpux.core"
local cubin = require "gpux.cuda.cubin"
local data_file = require "gpux.data.file"
local fatbin = require "gpux.cuda.fatbin"
local file_type = require "gpux.base.file_type"
local files = require "gpux.base.files"
local inputs = require "gpux.reuse.inputs"
local kernels = require "gpux.cuda.kernel"
local names = require "gpux.cuda.names"
local nvdisasm = require "gpux.cuda.nvdisasm"
local ptxas_options = require "gpux.cuda.ptxas_options"
local tables = require "gpux.base.tables"
local toolkit = require "gpux.cuda.toolkit"

local ptx = {}

local MAX_MIB = 256 -- as in the engine, which cannot stop a file from being read

---@class gpux.Module
---@field file string
---@field sources table<string, string>? the text of source files that are on no disk, by base name
---@field package registers table<string, integer> by kernel, where ptxas has counted them
---@field package spills table<string, integer> likewise
---@field package text string
---@field handle gpux.core.Module of its PTX, if it has any
---@field sass gpux.Sass
local Module = {}
Module.__index = Module

function Module:__tostring()
  return (self.sass.ptx and "the PTX module " or "the module ") .. self.file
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

---@param self gpux.Module
---@param symbol string
---@return gpux.Variant
local function lower(self, symbol)
  if not self.sass.ptx then
    return self.sass:variant(assert(self.sass:code(0)), symbol)
  end
  local compilation = ptxas_options.for_engine(ptxas_options.attached(self.text))
  compilation.registers, compilation.spill_bytes = self.registers[symbol], self.spills[symbol]
  local variant = kernels.lower(self.handle, symbol, self.text, compilation)
  variant.sources = self.sources
  return variant
end

---Its PTX is lowered only when that is needed.
---@param self gpux.Module
---@param symbol string
---@param name string
---@return gpux.Kernel
function ptx.kernel_of(self, symbol, name)
  local variant
  return kernels.new {
    name = name,
    symbol = symbol,
    sources = self.sources,
    ptxas_registers = self.registers[symbol],
    ptxas_spills = self.spills[symbol],
    sass = function()
      return self.sass
    end,
    variant = function()
      variant = variant or lower(self, symbol)
      return variant
    end,
  }
end

---@param name? string as in the PTX or in C++; may be left out when the module has one kernel
---@return gpux.Kernel
function Module:kernel(name)
  local is_symbol = type(name) == "string" and self.handle:defines(name) == "kernel"
  local symbol = is_symbol and name or names.find(self:kernels(), name, self.file)
  local kernel = ptx.kernel_of(self, symbol, name or names.short(symbol))
  kernel.variant(32) -- for its errors
  return kernel
end

---@class gpux.ModuleSpec
---@field registers table<string, integer>?
---@field spills table<string, integer>?
---@field folder string? where to look first for ptxas and nvdisasm
---@field listing_for (fun(target: integer): gpux.Listing)? instead of those tools

---@param file string
---@param text string PTX
---@param spec gpux.ModuleSpec
---@return gpux.Module
function ptx.new_module(file, text, spec)
  local handle = core.module(text, file)
  local sass = spec.listing_for and Sass.new { file = file, ptx = handle, listing_for = spec.listing_for }
    or Sass.of_ptx(file, text, handle, spec.folder)
  local self = { file = file, text = text, handle = handle, sass = sass }
  self.registers, self.spills = spec.registers or {}, spec.spills or {}
  return setmetatable(self, Module)
end

---A module with no PTX, whose machine code every arch runs.
---@param file string
---@param listing string
---@return gpux.Module
function ptx.of_listing(file, listing)
  local sass = Sass.new {
    file = file,
    listing_for = function()
      return { text = listing }
    end,
  }
  local handle = assert(sass:code(0)).handle
  return setmetatable(
    { file = file, text = listing, handle = handle, sass = sass, registers = {}, spills = {} },
    Module
  )
end

---@param file string
---@param bytes string an ELF file's
---@return gpux.Module
local function load_cubin(file, bytes)
  local objection = cubin.objection(bytes)
  if objection then
    check.fail("%s %s", file, objection)
  end
  inputs.add("tool", "nvdisasm", toolkit.state "nvdisasm")
  local listing = nvdisasm.of_cubin(bytes)
  return ptx.of_listing(file, listing.text or check.fail("%s cannot be read, as %s", file, listing.reason))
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

---@param registers any
---@param spills any
---@return gpux.ModuleSpec
function ptx.checked_counts(registers, spills)
  local spec = { registers = counts_of("registers", registers, 1), spills = counts_of("spills", spills, 0) }
  for _, name in ipairs(tables.sorted_keys(spec.spills)) do
    if not spec.registers[name] then
      check.fail("gpux.ptx: the spills of %s need its registers too", name)
    end
  end
  return spec
end

---@class gpux.PtxText
---@field text string
---@field name string? for messages
---@field registers table<string, integer>? ptxas's counts, by the kernels' symbols
---@field spills table<string, integer>? likewise, its bytes of spill stores and loads together

---@param source string|gpux.PtxText the path of PTX or of a cubin, or the text itself
---@return gpux.Module
function ptx.load(source)
  local text, file
  local spec = {} ---@type gpux.ModuleSpec
  source = data_file.path_of(source) or source
  if type(source) == "table" then
    check.fields("gpux.ptx", source, { "text", "name", "registers", "spills" })
    spec = ptx.checked_counts(source.registers or {}, source.spills or {})
    text = check.type("gpux.ptx: text", source.text, "string")
    file = check.type("gpux.ptx: name", source.name or "ptx", "string")
  elseif tostring(check.type("gpux.ptx", source, "string")):find "\n" then
    check.fail "gpux.ptx takes a path; pass PTX itself as gpux.ptx { text = ... }"
  else
    ---@cast source string
    file = files.find(source) or source
    text = files.read(file, MAX_MIB, "a module")
  end
  if text:sub(1, 4) == file_type.ELF then
    return load_cubin(file, text)
  elseif fatbin.is(text) then
    check.fail("%s is a fat binary; make a cubin with nvcc -cubin, or PTX with nvcc -ptx", file)
  end
  local module = ptx.new_module(file, text, spec)
  -- No compiler wrote PTX with no target or with gpux's pragmas, and ptxas's figures serve only for running PTX.
  module.sass.prefers_ptx = module.handle:describe().target == ""
    or text:find('.pragma "gpux ', 1, true) ~= nil
    or next(module.registers) ~= nil
  return module
end

calls.seal(calls.guard(Module, "module:"), "a module", "give settings to gpux.ptx or gpux.cuda", { "sources" })

return ptx
