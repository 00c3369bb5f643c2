-- How many registers NVIDIA's assembler gives each kernel.
local cache = require "gpux.cuda.cache"
local core = require "gpux.core"
local files = require "gpux.files"
local tables = require "gpux.tables"
local toolkit = require "gpux.cuda.toolkit"

local ptxas = {}

local LIMIT = "\n// ptxas --maxrregcount="

---A limit on registers is no part of PTX, so it travels with the text as a last comment.
---@param text string PTX
---@param options string those of nvcc or ptxas
---@return string
function ptxas.with_options(text, options)
  local most = options:match ".*%-maxrregcount[=, ]+(%d+)"
  return most and text .. LIMIT .. most .. "\n" or text
end

---@param report string what `ptxas --verbose` prints
---@return table<string, integer>
local function counts_in(report)
  local counts, kernel = {}, nil
  for line in report:gmatch "[^\n]+" do
    kernel = line:match "Compiling entry function '([^']+)'" or kernel
    local count = line:match "Used (%d+) registers"
    if kernel and count then
      counts[kernel], kernel = math.max(math.tointeger(count) or 1, 1), nil
    end
  end
  return counts
end

---@param program string
---@param text string
---@param target string
---@return table<string, integer>?
---@return string? reason
local function assemble(program, text, target)
  local scratch <close> = toolkit.scratch()
  local words = { program, "--verbose", scratch.folder .. "/kernels.ptx", "-o", scratch.folder .. "/kernels.cubin" }
  files.write(words[3], text)
  local most = text:sub(-100):match ".*\n// ptxas (%-%-maxrregcount=%d+)\n$"
  words = tables.join(words, { most }, { text:find "\n[ \t]*%.target[^\n]*debug" and "--device-debug" or nil })
  local status, report = toolkit.run(tables.join(words, { "--gpu-name=" .. target }))
  if status ~= 0 and report:find "gpu%-name" then -- it has dropped that GPU, so take its default
    status, report = toolkit.run(words)
  end
  return status == 0 and counts_in(report) or nil, status ~= 0 and report:match "[^\n]*" or nil
end

---@param text string PTX
---@param arch? string such as "sm_80"; the PTX's own target unless that is older
---@param program? string the ptxas to use
---@return table<string, integer>? # by the kernels' names in the PTX
---@return string? reason why ptxas refused; nil if there is none to ask
function ptxas.registers(text, arch, program)
  program = program or toolkit.find "ptxas"
  if not program then
    return nil
  end
  local target = text:match "%.target%s+(sm_%d+%a?)" or "sm_75"
  if arch and tonumber(arch:match "%d+") > tonumber(target:match "%d+") then
    target = arch
  end
  return cache.get({ "registers", toolkit.version(program), target, core.hash(text) }, function()
    return assemble(program, text, target)
  end)
end

return ptxas
