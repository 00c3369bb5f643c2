-- How many registers NVIDIA's assembler gives each kernel, and how much it spills.
local cache = require "gpux.cuda.cache"
local check = require "gpux.base.check"
local core = require "gpux.core"
local files = require "gpux.base.files"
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
    local count = line:match "Used (%d+) registers"
    local stores, loads = line:match " (%d+) bytes spill stores, (%d+) bytes spill loads"
    if kernel and count then
      registers[kernel] = registers[kernel] or math.max(math.tointeger(count) or 1, 1)
    elseif kernel and stores then
      spills[kernel] = (spills[kernel] or 0) + tonumber(stores) + tonumber(loads)
    end
  end
  return { registers = registers, spills = spills }
end

---@param program string
---@param text string
---@return gpux.PtxasCounts?
---@return string? reason nil for text that is no PTX, which whoever loads it reports
local function assemble(program, text)
  local is_ptx, module = pcall(core.module, text, "")
  if not is_ptx then
    return nil
  end
  local scratch <close> = new_scratch()
  local words = { program, "--verbose", scratch.folder .. "/kernels.ptx", "-o", scratch.folder .. "/kernels.cubin" }
  files.write(words[3], text)
  local info, options = module:describe(), ptxas_options.attached(text)
  options["device-debug"] = info.is_debug or options["device-debug"]
  words = tables.join(words, ptxas_options.words(options))
  local status, report = toolkit.run(tables.join(words, { "--gpu-name=" .. info.target }))
  if status ~= 0 and report:find "gpu%-name" then -- it has dropped that GPU, so take its default
    status, report = toolkit.run(words)
  end
  return status == 0 and counts_in(report) or nil, status ~= 0 and report:match "[^\n]*" or nil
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
    return assemble(program, text)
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
