-- From CUDA C++ to PTX. nvcc pastes its arguments into shell commands, so it sees none of the
-- user's paths and macros: they go to its preprocessor in files.
local cache = require "gpux.cuda.cache"
local check = require "gpux.base.check"
local core = require "gpux.core"
local files = require "gpux.base.files"
local lfs = require "lfs"
local literal = require "gpux.base.literal"
local new_scratch = require "gpux.base.scratch"
local ptxas_options = require "gpux.cuda.ptxas_options"
local tables = require "gpux.base.tables"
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
---@field ptxas_options gpux.PtxasOptions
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
    return ('#line 1 "%s"\n%s\n'):format(request.file:gsub('["\\]', "\\%0"), request.text)
  end
  return ('#include "%s"\n'):format(files.absolute(request.file))
end

---@param word string
---@return string # as a line of a compiler's @file
local function escaped(word)
  return word:gsub("[%s'\"\\]", "\\%0") .. "\n"
end

---The main file is /dev/null because its name goes into the PTX, which must not vary between runs.
---@param program string
---@param request gpux.CudaRequest
---@param phase "--preprocess"|"--ptx"|"--dryrun"
---@return string? output for a dry run, the steps that would make a fat binary
---@return string messages
local function run(program, request, phase)
  local scratch <close> = new_scratch()
  local folder = scratch.folder
  local entry, response, output = folder .. "/gpux.cuda", folder .. "/options", folder .. "/output"
  files.write(entry, ANCHOR .. entry_of(request))
  files.write(response, table.concat(tables.map(request.preprocessor, escaped)))
  local words = tables.join(
    { program, phase, "-Xcompiler", "@" .. response },
    { phase == "--dryrun" and "--fatbin" or nil },
    request.flags,
    { "-include", entry, "-x", "cu", "/dev/null", "-o", output }
  )
  local status, messages = toolkit.run(words, { TMPDIR = folder, SOURCE_DATE_EPOCH = "0" })
  messages = scratch:strip(messages):gsub(' in the compilation of "/dev/null"', "")
  messages = messages:gsub("In file included from gpux.cuda:2,\n%s*from <command%-line>:\n", ""):gsub("%s+$", "")
  if status == 0 and phase == "--dryrun" then
    return messages:gsub("tmpxft_[%x_]+", ""), ""
  end
  return status == 0 and files.exists(output) and scratch:strip(files.read(output)) or nil, messages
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

---@param options string
---@return table<string, string> # the hashes of the files that they name
local function files_named(options)
  local hashes = {}
  for _, pattern in ipairs { '[^%s"=,@]+', '"@?([^"]+)"' } do
    for path in options:gmatch(pattern) do
      hashes[path] = lfs.attributes(path, "mode") == "file" and core.hash_file(path) or nil
    end
  end
  return hashes
end

---nvcc's steps show what it makes of its options, whether they come from flags, variables, options
---files, its profile or a script around it.
---@param steps string
---@return table # what bears on the PTX, given the preprocessed source
local function compiler_state(steps)
  local program, options = steps:match '#%$ (%S*cicc"?) ([^\n]*)'
  local folder, library = steps:match ".*#%$ CICC_PATH=([^\n]*)", steps:match ".*#%$ NVVMIR_LIBRARY_DIR=([^\n]*)"
  local cicc = program and toolkit.find(folder and folder .. "/cicc" or "cicc")
  return {
    steps = steps:gsub("#%$ [%u_]+=[^\n]*", ""),
    files = files_named(options or ""),
    cicc = cicc and toolkit.identity(cicc),
    library = library and core.hash_file(library .. "/libdevice.10.bc"),
  }
end

---@param steps string
---@return gpux.PtxasOptions?
---@return string? unread
local function assembler_options(steps)
  return ptxas_options.parse(steps:match "#%$ ptxas ([^\n]*)" or steps:match ' %-%-cmdline="(.-)" ' or "", true)
end

---The two paths that no quoting protects.
---@param program string
---@param request gpux.CudaRequest
---@return string?
local function reason_to_refuse(program, request)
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
  local problem = reason_to_refuse(program, request)
  if problem then
    return nil, problem
  end
  local steps, messages = run(program, request, "--dryrun")
  local preprocessed
  if steps then
    preprocessed, messages = run(program, request, "--preprocess")
  end
  if not (steps and preprocessed) then
    return nil, ("nvcc cannot compile %s:\n%s"):format(request.file, messages)
  end
  local options, unread = assembler_options(steps)
  if not options then
    return nil, ("gpux.cuda: cannot read ptxas's options file %s"):format(unread)
  end
  local assembler = toolkit.find(program:match "^.*/" .. "ptxas") or toolkit.find "ptxas"
  local key = literal.encode {
    source = core.hash(preprocessed),
    flags = request.flags,
    files = files_named(table.concat(request.flags, " ")),
    compiler = compiler_state(steps),
    nvcc = toolkit.identity(program),
    ptxas = assembler and toolkit.identity(assembler),
    ptxas_options = options,
    variables = tables.map(VARIABLES, function(name)
      return os.getenv(name) or ""
    end),
    method = core.hash_file(files.library .. "/cuda/nvcc.lua"),
  }
  return {
    request = request,
    nvcc = program,
    ptxas = assembler,
    ptxas_options = options,
    key = core.hash(key),
    headers = own_headers(preprocessed, request),
  }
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
  return ptxas_options.attach(text, plan.ptxas_options)
end

---@param plan gpux.CudaPlan
---@return string
function nvcc.ptx(plan)
  return (cache.get({ "ptx", plan.key }, function()
    return compile(plan)
  end))
end

return nvcc
