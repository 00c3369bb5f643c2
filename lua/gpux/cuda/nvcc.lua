-- From CUDA C++ to PTX. nvcc pastes its arguments into shell commands, so it sees none of the
-- user's paths and macros: they go to its preprocessor in files.
local cache = require "gpux.cuda.cache"
local check = require "gpux.check"
local core = require "gpux.core"
local files = require "gpux.files"
local literal = require "gpux.literal"
local ptxas = require "gpux.cuda.ptxas"
local tables = require "gpux.tables"
local toolkit = require "gpux.cuda.toolkit"

local nvcc = {}

---@class gpux.CudaRequest plain data
---@field file string its path, or else its name
---@field text string? unless it is read from the file
---@field flags string[] for nvcc, free of a shell's special characters
---@field preprocessor string[] options
---@field nvcc string?

---@class gpux.CudaPlan
---@field request gpux.CudaRequest
---@field nvcc string
---@field ptxas string?
---@field key string a hash of all that bears on the PTX and its registers
---@field headers string[] the user's own

local VARIABLES = { "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN" }

-- nvcc names an anonymous namespace after the first external definition, or else after its process.
local ANCHOR = "void gpux_cuda_module() {}\n"

local NO_NVCC = "gpux.cuda needs nvcc, which is neither on PATH nor in $CUDA_HOME/bin. Install the CUDA toolkit "
  .. "(conda-forge: cuda-nvcc; Debian: nvidia-cuda-toolkit), which needs no GPU, or load PTX with gpux.ptx"

---@param request gpux.CudaRequest
---@return string
local function entry_of(request)
  if request.text then
    return ('#line 1 "%s"\n%s\n'):format(request.file:gsub('["\\]', "\\%0"), (request.text:gsub("^\u{FEFF}", "")))
  end
  return ('#include "%s"\n'):format(files.absolute(request.file))
end

---@param word string
---@return string # as a line of a compiler's @file
local function escaped(word)
  return word:gsub("[%s'\"\\]", "\\%0") .. "\n"
end

---@param text string
---@param folder string
---@return string
local function without(text, folder)
  return (text:gsub(folder:gsub("%p", "%%%0") .. "/", ""))
end

---The main file is /dev/null because its name goes into the PTX, which must not vary between runs.
---@param program string
---@param request gpux.CudaRequest
---@param phase "--preprocess"|"--ptx"
---@return string? output
---@return string messages
local function run(program, request, phase)
  local scratch <close> = toolkit.scratch()
  local folder = scratch.folder
  local entry, response, output = folder .. "/gpux.cuda", folder .. "/options", folder .. "/output"
  files.write(entry, ANCHOR .. entry_of(request))
  files.write(response, table.concat(tables.map(request.preprocessor, escaped)))
  local words = tables.join(
    { program, phase, "-Xcompiler", "@" .. response },
    request.flags,
    { "-include", entry, "-x", "cu", "/dev/null", "-o", output }
  )
  local status, messages = toolkit.run(words, { TMPDIR = folder, SOURCE_DATE_EPOCH = "0" })
  messages = without(messages, folder):gsub(' in the compilation of "/dev/null"', "")
  messages = messages:gsub("In file included from gpux.cuda:2,\n%s*from <command%-line>:\n", ""):gsub("%s+$", "")
  return status == 0 and files.exists(output) and without(files.read(output), folder) or nil, messages
end

---@param spelt string a path in the preprocessor's output
---@return string
local function unescaped(spelt)
  local path = spelt:gsub("\\([^0-3])", function(character)
    return ("\\%03o"):format((character == "n" and "\n" or character):byte())
  end)
  return (path:gsub("\\([0-3][0-7][0-7])", function(digits)
    return string.char(tonumber(digits, 8))
  end))
end

---@param preprocessed string
---@param request gpux.CudaRequest
---@return string[]
local function own_headers(preprocessed, request)
  local headers, is_inside, here = {}, false, files.absolute ""
  local home = preprocessed:match '\n# 1 "([^"\n]*/)cuda_runtime%.h"' or "\n"
  for spelt, flags in preprocessed:gmatch '\n# 1 "([^\n]*)"([ %d]*)%f[\n]' do
    local path = unescaped(spelt)
    is_inside = is_inside or path == "gpux.cuda"
    if is_inside and flags == " 1" and path:sub(1, #home) ~= home and files.exists(path) then
      -- Relative where it can be, so that a study still verifies after its project has moved.
      headers[path:sub(1, #here) == here and path:sub(#here + 1) or path] = not files.same(path, request.file) or nil
    end
  end
  return tables.sorted_keys(headers)
end

---@param flag string
---@return string # with the hash of any file that it names
local function flag_state(flag)
  local path = flag:match "[^=,@]*$"
  return flag .. " " .. (files.exists(path) and not path:find "^/dev/" and core.hash_file(path) or "")
end

---The two paths that no quoting protects.
---@param program string
---@param request gpux.CudaRequest
---@return string?
local function obstacle(program, request)
  local source = not request.text and files.absolute(request.file) or ""
  if source:find '["\r\n]' then
    return ("gpux.cuda: C++ cannot include %s; rename it without quotes and line breaks"):format(source)
  elseif program:find '[$`"\\]' then
    return ("gpux.cuda: nvcc would pass its own folder through a shell; move %s to a plain path"):format(program)
  end
  return nil
end

---Preprocesses, which settles what the compiler would read, however headers are found.
---@param request gpux.CudaRequest
---@return gpux.CudaPlan?
---@return string? problem
function nvcc.plan(request)
  local program = toolkit.find(request.nvcc or "nvcc")
  if not program then
    return nil, request.nvcc and ("gpux.cuda: nvcc: there is no program %s"):format(request.nvcc) or NO_NVCC
  end
  local problem = obstacle(program, request)
  if problem then
    return nil, problem
  end
  local preprocessed, messages = run(program, request, "--preprocess")
  if not preprocessed then
    return nil, ("nvcc cannot compile %s:\n%s"):format(request.file, messages)
  end
  local assembler = toolkit.find(program:match "^.*/" .. "ptxas") or toolkit.find "ptxas"
  local key = literal.encode {
    source = core.hash(preprocessed),
    flags = tables.map(request.flags, flag_state),
    nvcc = toolkit.version(program),
    ptxas = assembler and toolkit.version(assembler),
    variables = tables.map(VARIABLES, function(name)
      return os.getenv(name) or ""
    end),
    method = core.hash_file(files.library .. "/cuda/nvcc.lua"),
  }
  local headers = own_headers(preprocessed, request)
  return { request = request, nvcc = program, ptxas = assembler, key = core.hash(key), headers = headers }
end

---@param request gpux.CudaRequest
---@return string? # nil if it would not compile
function nvcc.key(request)
  local plan = nvcc.plan(request)
  return plan and plan.key
end

---@param plan gpux.CudaPlan
---@return string
local function compile(plan)
  local text, messages = run(plan.nvcc, plan.request, "--ptx")
  if not text then
    return check.fail("nvcc cannot compile %s:\n%s", plan.request.file, messages)
  elseif nvcc.key(plan.request) ~= plan.key then
    return check.fail("%s changed while it was compiled; try again", plan.request.file)
  elseif messages ~= "" then
    check.warn(messages)
  end
  return ptxas.with_options(text, table.concat(plan.request.flags, " "))
end

---@param plan gpux.CudaPlan
---@return string
function nvcc.ptx(plan)
  return (cache.get({ "ptx", plan.key }, function()
    return compile(plan)
  end))
end

return nvcc
