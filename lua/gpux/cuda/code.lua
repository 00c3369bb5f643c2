-- Which code runs: a kernel's machine code, or its PTX. docs/cuda.md has the rules.
local archs = require "gpux.arch"
local check = require "gpux.base.check"
local core = require "gpux.core"
local isa = require "gpux.arch.isa"
local tables = require "gpux.base.tables"

local code = {}

---@alias gpux.Code "sass"|"ptx"

---What compiled kernels ran as, where nothing was asked for.
---@class gpux.CodeChoices
---@field sass true?
---@field ptx true?
---@field warning string? the first

---@type gpux.CodeChoices?
local choices
local sweep_needs_ptx = false

---For the process that computes a sweep's point, whose sweep gives the warning.
---@param needs_ptx boolean? some other point cannot run machine code
---@return gpux.CodeChoices # which fills as the point runs
function code.start_point(needs_ptx)
  choices, sweep_needs_ptx = {}, needs_ptx == true
  return choices
end

---@param chosen gpux.Code
---@param warning string?
local function note(chosen, warning)
  if choices then
    choices[chosen], choices.warning = true, choices.warning or warning
  elseif warning then
    check.warn(warning)
  end
end

---@param what string
---@param value any
---@return gpux.Code?
function code.checked(what, value)
  if value ~= nil and value ~= "sass" and value ~= "ptx" then
    check.wrong(what, value, '"sass" or "ptx"')
  end
  return value
end

---@param parser table
function code.declare(parser)
  parser:option("--code", "Run machine code (the default for compiled kernels) or PTX."):argname "sass|ptx"
end

---@param arch gpux.Arch
---@return boolean
function code.has_narrow_warps(arch)
  return arch.sm.warp_size < 32
end

-- What ptxas counts on, for every target.
local THREAD_REGISTERS, SM_REGISTERS = 255, 64 << 10

---@param arch gpux.Arch
---@return boolean # whether it can run the machine code of every kernel
function code.suits_all(arch)
  local sm = arch.sm
  return not code.has_narrow_warps(arch)
    and sm.max_thread_registers >= THREAD_REGISTERS
    and sm.registers >= SM_REGISTERS
end

---Its own compiler would have used fewer registers if they pass a thread's limit, or the kernel's launch bounds.
---@param variant gpux.Variant
---@param arch gpux.Arch
---@return boolean
local function has_registers_for(variant, arch)
  local needs = { threads = variant.properties.max_threads, registers = variant.info.registers }
  if needs.registers > arch.sm.max_thread_registers then
    return false
  elseif needs.threads == 0 or code.suits_all(arch) then
    return true
  end
  local occupancy = archs.handle(arch):occupancy(needs)
  return occupancy.blocks_per_sm > 0 or not tables.find(occupancy.limiters, "registers")
end

---@param sass gpux.Sass
---@param machine_code gpux.MachineCode
---@param arch gpux.Arch
---@return boolean
local function has_registers_for_all(sass, machine_code, arch)
  return code.suits_all(arch)
    or not tables.any(machine_code.handle:names(), function(symbol)
      local is_decoded, variant = pcall(sass.variant, sass, machine_code, symbol)
      return is_decoded and not has_registers_for(variant, arch)
    end)
end

---@param file string
---@param reason string why it has no machine code
---@return string # a warning, which names no file if it holds for all
function code.fallback_warning(file, reason)
  local subject = reason:find "neither on PATH" and "compiled kernels run" or file .. " runs"
  return ('%s from PTX, which is less accurate, as %s; code = "ptx" or --code ptx chooses that'):format(subject, reason)
end

---@param sass gpux.Sass
---@param arch gpux.Arch
---@param asked gpux.Code?
---@return gpux.MachineCode? # nil if all of the module runs from PTX
function code.of_module(sass, arch, asked)
  if asked == "ptx" and not sass.ptx then
    core.refuse(('%s has no PTX, only machine code; leave out code = "ptx" or --code ptx'):format(sass.file))
  elseif asked == "sass" or not sass.ptx then
    local machine_code, reason = sass:code(isa.target(arch))
    return machine_code or check.fail("%s cannot run as machine code, as %s", sass.file, reason)
  elseif asked or sass.prefers_ptx then
    return nil
  elseif sweep_needs_ptx or code.has_narrow_warps(arch) then
    return note "ptx"
  end
  local machine_code, reason = sass:code(isa.target(arch))
  if not machine_code then
    return note("ptx", code.fallback_warning(sass.file, reason or ""))
  elseif machine_code.is_exclusive and not has_registers_for_all(sass, machine_code, arch) then
    return note "ptx"
  end
  return machine_code
end

---@param kernel gpux.Kernel
---@param arch gpux.Arch
---@param asked gpux.Code?
---@return gpux.Variant
function code.of_kernel(kernel, arch, asked)
  local sass = kernel.sass and kernel.sass(arch.sm.warp_size)
  local machine_code = sass and code.of_module(sass, arch, asked)
  if sass and machine_code then
    local is_default = sass.ptx and not asked
    if is_default then
      note "sass" -- before decoding, so that a sweep tries a kernel that fails here again if it turns to PTX
    end
    local variant = sass:variant(machine_code, kernel.symbol)
    if not is_default or has_registers_for(variant, arch) then
      variant.sources = kernel.sources
      return variant
    end
    note "ptx"
  end
  return kernel.variant(arch.sm.warp_size)
end

return code
