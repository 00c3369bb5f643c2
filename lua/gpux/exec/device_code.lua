-- From a program's fat binary to the command that loads its code.
local check = require "gpux.base.check"
local code = require "gpux.cuda.code"
local core = require "gpux.core"
local cubin = require "gpux.cuda.cubin"
local fatbin = require "gpux.cuda.fatbin"
local isa = require "gpux.arch.isa"
local names = require "gpux.cuda.names"
local nvdisasm = require "gpux.cuda.nvdisasm"
local ptxas = require "gpux.cuda.ptxas"
local tables = require "gpux.base.tables"
local toolkit = require "gpux.cuda.toolkit"

---The device code of one source file.
---@class gpux.Source
---@field read fun(size: integer): string its fat binary
---@field text string? its PTX
---@field remark string? why it has none; or else a warning, for when that runs
---@field parsed gpux.core.Module|string|nil or the error, once that has been needed
---@field ptx_target integer? what `__CUDA_ARCH__` was for the code that runs, once it is loaded
---@field problem gpux.Refusal?

local device_code = {}

---@param p gpux.Process
---@param start integer the address of a fat binary
---@return gpux.Source
function device_code.at(p, start)
  local bytes = "" -- kept, as another process may be the next to load it
  local function read(size)
    bytes = size > #bytes and p.peer:peek(start, size) or bytes
    return size < #bytes and bytes:sub(1, size) or bytes
  end
  local text, remark = fatbin.ptx(read, isa.own(p.arch))
  return { read = read, text = text, remark = remark }
end

---@param source gpux.Source
---@return gpux.core.Module? # nil unless it has sound PTX
function device_code.parsed(source)
  source.parsed = source.parsed or select(2, pcall(core.module, source.text, ""))
  return type(source.parsed) == "userdata" and source.parsed --[[@as gpux.core.Module]] or nil
end

local FROM_THE_DRIVER = tables.as_set { "vprintf", "__assertfail", "malloc", "free" }
local OTHER_FILES_VARIABLE = "its file uses '%s' of another file, which only linked machine code can do; "
  .. "that needs nvdisasm and warps of 32 lanes or more, or else compile the program as one file, without -rdc"

---@param source gpux.Source
---@return string[] # the functions and variables that it takes from the program's other files
local function externals_of(source)
  local module = device_code.parsed(source)
  return tables.keep(module and module:externals() or {}, function(name)
    return not FROM_THE_DRIVER[name]
  end)
end

---Neither code runs dynamic parallelism, and only the refusal of PTX names it.
---@param source gpux.Source
---@return boolean
local function uses_device_runtime(source)
  return tables.any(externals_of(source), function(name)
    return name:find "^_*cuda"
  end) ~= nil
end

---What runs of a program that was built with -rdc=true. Only the files have PTX, which any arch can run, but gpux
---does not link that.
---@param p gpux.Process
---@param linked gpux.Source
---@param parts gpux.Source[] the files that it was made from
---@return gpux.Source[]
function device_code.choose_linked(p, linked, parts)
  local needs_linking = #parts > 1 and tables.any(parts, function(part)
    return externals_of(part)[1]
  end)
  local is_linked = needs_linking
    and p.machine.gpu.code ~= "ptx"
    and not code.has_narrow_warps(p.arch)
    and not tables.any(parts, uses_device_runtime)
    and toolkit.tool "nvdisasm"
    and fatbin.cubin(linked.read, isa.target(p.arch))
  if is_linked or not tables.any(parts, "text") then
    return { linked }
  end
  for _, part in ipairs(needs_linking and parts or {}) do
    local module, is_external = device_code.parsed(part), tables.as_set(externals_of(part))
    for _, variable in ipairs(module and module:variables() or {}) do
      if is_external[variable.name] then -- its kernels would use a copy of their own
        part.problem = { name = "InvalidPtx", note = OTHER_FILES_VARIABLE:format(names.demangle(variable.name)) }
      end
    end
  end
  return parts
end

---@param source gpux.Source
---@return integer?
local function target_of_ptx(source)
  local module = device_code.parsed(source)
  return module and isa.number(module:describe().target)
end

---As a driver does, it takes the program's own machine code where that suits, and otherwise assembles the PTX.
---@param source gpux.Source
---@param target integer
---@param is_alike? boolean takes no machine code that was made from other PTX
---@return gpux.Listing
---@return integer? ptx_target of the program's own machine code
local function listing_for(source, target, is_alike)
  local bytes, suits = fatbin.cubin(source.read, target)
  local made_from = bytes and cubin.ptx_target(bytes)
  if bytes and (not source.text or suits and (not is_alike or made_from == target_of_ptx(source))) then
    return nvdisasm.of_cubin(bytes), made_from
  end
  local module = device_code.parsed(source)
  return module and nvdisasm.of_ptx(assert(source.text), module:describe(), target) or {}
end

---A recording keeps every target's code, so that no replay needs the toolkit. The program may have copied a
---function's address, however, which holds for one target only.
---@param source gpux.Source
---@param own integer the target that runs
---@param listing string its code
---@return table<string, string> # listings by their targets, as in "sm_80 sm_86"
---@return string? key that of `listing`
local function all_listings(source, own, listing)
  local is_sound, module = pcall(core.sass_module, listing, "", device_code.parsed(source))
  local is_portable = source.text and is_sound and not module:describe().has_function_pointers
  local targets, listings = {}, {}
  for _, target in ipairs(isa.TARGETS) do
    local text = target ~= own and is_portable and listing_for(source, target, true).text or listing
    targets[text] = (targets[text] and targets[text] .. " sm_" or "sm_") .. target
  end
  for text, key in pairs(targets) do
    listings[key] = text
  end
  return listings, targets[listing]
end

---@param p gpux.Process
---@return boolean
local function is_being_recorded(p)
  return p.session.performer ~= p.machine
end

---@param p gpux.Process
---@param source gpux.Source
---@param name string
---@return string? # nil if its PTX runs, or if it has a problem
---@return string? reason that it has warned of
local function own_listing(p, source, name)
  local asked, is_recorded = p.machine.gpu.code, is_being_recorded(p)
  local is_needed = asked == "sass" or not source.text
  if asked == "ptx" or not (is_needed or is_recorded) and code.has_narrow_warps(p.arch) then
    return nil
  end
  local listing, made_from = listing_for(source, isa.target(p.arch))
  source.ptx_target = made_from
  if listing.reason and is_needed then
    source.problem = { name = "NoKernelImageForDevice", note = "it cannot run as machine code, as " .. listing.reason }
  elseif listing.reason then
    check.warn(code.fallback_warning(name, listing.reason))
  end
  return listing.text, listing.reason
end

---@param p gpux.Process
---@param source gpux.Source gains a problem if there is no command
---@param name string the module's, without an ending
---@return gpux.MachineCommand?
function device_code.command(p, source, name)
  local listing, reason = own_listing(p, source, name)
  local is_recorded = is_being_recorded(p)
  if source.problem or not (listing or source.text) then
    source.problem = source.problem or { name = "NoKernelImageForDevice", note = source.remark }
    return nil
  end
  local command =
    { op = "module", name = name .. (source.text and ".ptx" or ""), ptx = source.text or "", registers = {} }
  local is_all_sass = listing and (code.suits_all(p.arch) or p.machine.gpu.code == "sass" or not source.text)
  if source.text and source.remark and not is_all_sass then
    check.warn(source.remark)
  end
  local assembler, absence = toolkit.tool "ptxas"
  local counts = source.text and (is_recorded or not is_all_sass) and ptxas.count(source.text, command.name, assembler)
  if counts then
    command.ptx, command.registers = ptxas.attach_spills(source.text, counts.spills), counts.registers
  elseif absence and not is_all_sass and not (reason or ""):find(absence, 1, true) then
    check.warn("registers and spills are estimated, as " .. absence)
  end
  if listing then
    local listings, key = { [""] = listing }, "" ---@type table<string, string>, string?
    if is_recorded then
      listings, key = all_listings(source, isa.target(p.arch), listing)
    end
    command.op, command.listings, command.recorded = "sass_module", listings, is_all_sass and key or "ptx"
  end
  return command
end

---@param source gpux.Source
---@param module gpux.ProgramModule its
---@return integer # what libraries such as CUB take for the `__CUDA_ARCH__` of its kernels
function device_code.ptx_version(source, module)
  return module.machine_code and source.ptx_target or target_of_ptx(source) or isa.number(module.target) or 0
end

return device_code
