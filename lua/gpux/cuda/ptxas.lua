-- NVIDIA's assembler: its machine code, how many registers it gives each kernel, and how much it spills.
local cache = require "gpux.cuda.cache"
local check = require "gpux.base.check"
local core = require "gpux.core"
local decode = require("gpux.base.text").decode
local files = require "gpux.base.files"
local isa = require "gpux.arch.isa"
local new_scratch = require "gpux.base.scratch"
local ptxas_options = require "gpux.cuda.ptxas_options"
local tables = require "gpux.base.tables"
local toolkit = require "gpux.cuda.toolkit"

local ptxas = {}

---By the kernels' names in the PTX.
---@class gpux.PtxasCounts
---@field registers table<string, integer>
---@field spills table<string, integer> bytes of spill stores and loads

---The functions that a kernel calls are listed after it.
---@param report string what `ptxas --verbose` prints
---@return gpux.PtxasCounts
local function counts_in(report)
  local registers, spills, kernel = {}, {}, nil
  for line in report:gmatch "[^\n]+" do
    kernel = line:match "Compiling entry function '([^']+)'" or kernel
    local used = line:match "Used (%d+) registers"
    local stores, loads = line:match " (%d+) bytes spill stores, (%d+) bytes spill loads"
    if kernel and used then
      registers[kernel] = registers[kernel] or math.max(math.tointeger(used) or 1, 1)
    elseif kernel and stores then
      spills[kernel] = (spills[kernel] or 0) + tonumber(stores) + tonumber(loads)
    end
  end
  return { registers = registers, spills = spills }
end

---@param program string
---@param text string PTX, perhaps with options attached
---@param is_debug boolean
---@param target string? ptxas's default unless given
---@return string? cubin
---@return string report
local function run(program, text, is_debug, target)
  local scratch <close> = new_scratch()
  local input, output = scratch.folder .. "/kernels.ptx", scratch.folder .. "/kernels.cubin"
  -- ptxas takes only ASCII, even in comments, and nvcc writes a path's other bytes like this.
  local ascii = decode(text:gsub("%z", " "), input):gsub("[\128-\255]", function(byte)
    return ("\\%o"):format(byte:byte())
  end)
  files.write(input, ascii)
  local options = ptxas_options.attached(text)
  options["device-debug"] = is_debug or options["device-debug"]
  local words = tables.join({ program, "--verbose", input, "-o", output }, ptxas_options.words(options))
  local status, report = toolkit.run(tables.join(words, { target and "--gpu-name=" .. target }))
  return status == 0 and (files.peek(output) or "") or nil, (report:gsub(input:gsub("%p", "%%%0") .. ", ", ""))
end

---@param report string
---@return string
local function first_error(report)
  return (report:match "[^\n]*error +:[^\n]*" or report:match "[^\n]*fatal +:[^\n]*" or report:match "[^\n]*"):gsub(
    " +:",
    ":"
  )
end

---@param program string
---@param text string
---@return gpux.PtxasCounts?
---@return string? reason nil for text that is no PTX, which whoever loads it reports
local function count(program, text)
  local is_ptx, module = pcall(core.module, text, "")
  if not is_ptx then
    return nil
  end
  local info = module:describe()
  local cubin, report = run(program, text, info.is_debug, info.target)
  if not cubin and report:find "gpu%-name" then -- it has dropped that GPU, so take its default
    cubin, report = run(program, text, info.is_debug)
  end
  return cubin and counts_in(report), not cubin and first_error(report) or nil
end

---ptxas refuses PTX whose `.target` is later than the GPU, even if it uses nothing later. So that directive is
---lowered, and if the instructions do need a later GPU, the nearest that has them is taken.
---@param program string
---@param text string
---@param info gpux.ModuleInfo the text's
---@param target integer
---@return string? cubin
---@return string? reason
---@return boolean? is_lasting the text is at fault, and not the host
function ptxas.assemble(program, text, info, target)
  local own, cubin, report = isa.number(info.target) or 0, nil, ""
  for _, number in ipairs(isa.TARGETS) do
    if not cubin and (number == target or number > target and number <= own) then
      local name = "sm_" .. number .. (number == 90 and own >= 90 and info.target:match "a$" or "")
      local lowered = own > number and text:gsub("(%.target%s+)" .. info.target, "%1" .. name) or text
      cubin, report = run(program, lowered, info.is_debug, name)
    end
  end
  if cubin then
    return cubin
  end
  return nil,
    first_error(report),
    report:find "error" ~= nil or report:find "line %d" ~= nil or report:find "Unresolved" ~= nil
end

---Warns if ptxas refuses the text.
---@param text string PTX, perhaps with options attached
---@param name string for the warning
---@param program string? the ptxas to use, if there is one
---@return gpux.PtxasCounts?
function ptxas.count(text, name, program)
  if not program then
    return nil
  end
  local key =
    { "counts", core.hash_file(files.library .. "/cuda/ptxas.lua"), toolkit.identity(program), core.hash(text) }
  local counts, reason = cache.get(key, function()
    return count(program, text)
  end)
  if reason then
    check.warn(("the registers of %s are estimated, because of this: %s"):format(name, reason))
  end
  return counts
end

local SPILLS = "\n// Bytes of spill stores and loads, by ptxas:\n"

---A recording has no field for spills, so they follow its PTX as comments.
---@param text string
---@param spills table<string, integer>
---@return string
function ptxas.attach_spills(text, spills)
  return text
    .. SPILLS
    .. table.concat(tables.map(tables.sorted_keys(spills), function(kernel)
      return ("// %s %d\n"):format(kernel, spills[kernel])
    end))
end

---@param text string
---@return string text as it was
---@return table<string, integer> spills
function ptxas.detach_spills(text)
  local at, spills = text:find(SPILLS, 1, true) or #text + 1, {}
  for kernel, bytes in text:gmatch("\n// (%S+) (%d+)%f[\n]", at) do
    spills[kernel] = tonumber(bytes)
  end
  return text:sub(1, at - 1), spills
end

return ptxas
