-- Listings of machine code, from NVIDIA's disassembler and through the cache.
local cache = require "gpux.cuda.cache"
local core = require "gpux.core"
local files = require "gpux.base.files"
local inputs = require "gpux.reuse.inputs"
local new_scratch = require "gpux.base.scratch"
local ptxas = require "gpux.cuda.ptxas"
local tables = require "gpux.base.tables"
local toolkit = require "gpux.cuda.toolkit"

local nvdisasm = {}

---A listing, or else why there is none.
---@class gpux.Listing
---@field text string?
---@field reason string? a clause
---@field is_transient boolean? another try might succeed

-- The engine refuses a longer listing, so no more of one is read.
local LONGEST = 256 << 20

local UNUSED_SECTIONS = { "^%.debug", "^%.nv_debug", "^%.note" }

---Leaves out what the engine does not read, which is over half.
---@param path string
---@return string
local function read_compact(path)
  local lines, size, is_unused = {}, 0, false
  for line in io.lines(path) do
    if size > LONGEST then
      break
    end
    local section = line:match "^//%-%-+ (%S+)"
    is_unused = not section and is_unused
      or section and tables.any(UNUSED_SECTIONS, function(pattern)
        return section:find(pattern)
      end)
    if not is_unused and line:find "%S" then
      lines[#lines + 1] = line:find('"', 1, true) and line or line:gsub("%s%s+", " ")
      size = size + #lines[#lines] + 1
    end
  end
  return table.concat(lines, "\n") .. "\n"
end

---@param program string
---@param cubin string
---@return table? # for the cache
---@return string? reason
local function disassemble(program, cubin)
  local scratch <close> = new_scratch()
  files.write(scratch.folder .. "/code.cubin", cubin)
  local command = "%s -hex -gi %s/code.cubin >%s/code.sass"
  local status, report = files.shell(command:format(files.shell_quote(program), scratch.folder, scratch.folder))
  if status ~= 0 then
    local message = scratch:strip(report):gsub(" +:", ":"):match "[^\n]+"
    return nil, message or ("nvdisasm ended with status %d"):format(status)
  end
  local text = read_compact(scratch.folder .. "/code.sass")
  return { packed = core.compress(text), size = #text }
end

---@param key any[] what it depends on, beside nvdisasm and this file
---@param folder string? to look in first
---@param make fun(program: string): table?, string?
---@return gpux.Listing
local function cached(key, folder, make)
  local program, absence = toolkit.tool((folder or "") .. "nvdisasm")
  if not program then
    return { reason = absence }
  end
  local method = core.hash_file(files.library .. "/cuda/nvdisasm.lua")
  local made, reason = cache.get({ "sass", method, toolkit.identity(program), key }, function()
    return make(program)
  end)
  if not made then
    return { reason = reason, is_transient = true }
  end
  return { text = made.packed and core.decompress("zstd", made.packed, made.size), reason = made.reason }
end

---@param cubin string
---@return gpux.Listing
function nvdisasm.of_cubin(cubin)
  local _ <close> = inputs.quiet()
  return cached({ core.hash(cubin) }, nil, function(program)
    return disassemble(program, cubin)
  end)
end

---@param text string PTX, perhaps with options attached
---@param info gpux.ModuleInfo its
---@param target integer
---@param folder string? where to look first for the tools
---@return gpux.Listing
function nvdisasm.of_ptx(text, info, target, folder)
  local _ <close> = inputs.quiet()
  local assembler, absence = toolkit.tool((folder or "") .. "ptxas")
  if not assembler then
    local has_other = toolkit.tool((folder or "") .. "nvdisasm")
    return { reason = absence .. (has_other and "" or ", and nor is nvdisasm (cuda-nvdisasm)") }
  end
  local method = core.hash_file(files.library .. "/cuda/ptxas.lua")
  return cached({ core.hash(text), target, toolkit.identity(assembler), method }, folder, function(program)
    local cubin, reason, is_lasting = ptxas.assemble(assembler, text, info, target)
    if cubin then
      return disassemble(program, cubin)
    end
    return is_lasting and { reason = reason } or nil, reason
  end)
end

return nvdisasm
