-- A module's machine code, which is made for each target when that is first needed.
local core = require "gpux.core"
local inputs = require "gpux.reuse.inputs"
local nvdisasm = require "gpux.cuda.nvdisasm"
local toolkit = require "gpux.cuda.toolkit"

---The machine code of one target.
---@class gpux.MachineCode
---@field handle gpux.core.Module
---@field listing string
---@field target string such as "sm_90a"
---@field is_exclusive boolean its variables or function pointers are not those of its PTX
---@field variants table<string, gpux.Variant> by symbol

---@class gpux.SassSpec
---@field file string the module's
---@field ptx gpux.core.Module? the same kernels' PTX
---@field listing_for fun(target: integer): gpux.Listing
---@field prefers_ptx boolean? machine code runs only when it is asked for
---@field tools string[]? that the listings depend on

---@class gpux.Sass: gpux.SassSpec
---@field package listings table<integer, gpux.Listing> by target
---@field package parsed table<string, gpux.MachineCode> by listing
local Sass = {}
Sass.__index = Sass

---@param spec gpux.SassSpec
---@return gpux.Sass
function Sass.new(spec)
  local self = setmetatable(spec, Sass) --[[@as gpux.Sass]]
  self.listings, self.parsed = {}, {}
  return self
end

local OTHER_WARP_SIZE = "it is written for warps of another size than machine code's 32 lanes"

---@param file string
---@param text string PTX
---@param handle gpux.core.Module of that text
---@param folder string? where to look first for ptxas and nvdisasm
---@return gpux.Sass
function Sass.of_ptx(file, text, handle, folder)
  return Sass.new {
    file = file,
    ptx = handle,
    tools = { (folder or "") .. "ptxas", (folder or "") .. "nvdisasm" },
    listing_for = function(target)
      return text:find('"gpux warp_size ', 1, true) and { reason = OTHER_WARP_SIZE }
        or nvdisasm.of_ptx(text, handle:describe(), target, folder)
    end,
  }
end

---Its owner's identity has the text, and a point notes the tools as it uses them.
---@return any
function Sass:__identity()
  local identity = { prefers_ptx = self.prefers_ptx or false, tools = self.tools or false }
  for _, name in ipairs { "file", "ptx", "listing_for", "listings", "parsed" } do
    identity[name] = false
  end
  return identity
end

---Adds the way out to an error of the engine's, unless the PTX is refused too.
---@generic T
---@param self gpux.Sass
---@param symbol string? the kernel's, unless the action is on the whole module
---@param action fun(...): T
---@param ... any
---@return T
local function offering_ptx(self, symbol, action, ...)
  local succeeded, outcome = pcall(action, ...)
  if not succeeded then
    local ptx_runs = self.ptx and (not symbol or pcall(self.ptx.kernel, self.ptx, symbol, {}))
    error(ptx_runs and outcome .. '; to run its PTX instead, give code = "ptx" or --code ptx' or outcome, 0)
  end
  return outcome
end

---@param target integer
---@return gpux.MachineCode?
---@return string? reason a clause
function Sass:code(target)
  for _, tool in ipairs(self.tools or {}) do
    inputs.add("tool", tool, toolkit.state(tool))
  end
  self.listings[target] = self.listings[target] or self.listing_for(target)
  local listing = self.listings[target]
  local text = listing.text
  if not text then
    inputs.forbid_reuse(listing.is_transient and "ptxas or nvdisasm failed" or nil)
    return nil, listing.reason
  elseif not self.parsed[text] then
    local handle = offering_ptx(self, nil, core.sass_module, text, self.file:gsub("%.ptx$", ".sass"), self.ptx)
    local info = handle:describe()
    local is_exclusive = self.ptx ~= nil and (info.has_function_pointers or not info.shares_variables)
    self.parsed[text] =
      { handle = handle, listing = text, target = info.target, is_exclusive = is_exclusive, variants = {} }
  end
  return self.parsed[text]
end

---@param code gpux.MachineCode one of its own
---@param symbol string
---@return gpux.Variant
function Sass:variant(code, symbol)
  if not code.variants[symbol] then
    local handle = offering_ptx(self, symbol, code.handle.kernel, code.handle, symbol, {})
    code.variants[symbol] = {
      code = "sass",
      text = code.listing,
      handle = handle,
      info = handle:describe(),
      properties = handle:properties(),
      module = self.ptx or code.handle,
      machine_code = code,
    }
  end
  return code.variants[symbol]
end

return Sass
