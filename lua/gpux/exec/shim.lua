-- Loads the shim in place of the real CUDA runtime, and checks beforehand that a program can use it.
local check = require "gpux.base.check"
local core = require "gpux.core"
local file_type = require "gpux.base.file_type"
local files = require "gpux.base.files"
local tables = require "gpux.base.tables"
local toolkit = require "gpux.cuda.toolkit"

local shim = {}

local RUNTIMES = { "libcudart.so.11.0", "libcudart.so.12", "libcudart.so.13" }

-- NVIDIA's libraries hold machine code, and talk to the driver.
local LIBRARIES = {
  cublas = "cuBLAS",
  cublasLt = "cuBLAS",
  cudnn = "cuDNN",
  cufft = "cuFFT",
  cupti = "CUPTI",
  curand = "cuRAND's host API",
  cusolver = "cuSOLVER",
  cusparse = "cuSPARSE",
  cutensor = "cuTENSOR",
  nccl = "NCCL",
  nppc = "NPP",
  nvjpeg = "nvJPEG",
  nvrtc = "NVRTC",
}

---@param runtime string
---@return string
local function path_of(runtime)
  local path = core.shim_folder .. "/" .. runtime
  return files.exists(path) and path or check.fail("%s is missing; build gpux again", path)
end

---@param name string
---@param first string
---@return string
local function prefixed(name, first)
  local rest = os.getenv(name) or ""
  return ("%s=%s%s"):format(name, first, rest ~= "" and ":" .. rest or "")
end

---Preloading wins even over a path that is built into the program, but cannot take spaces.
---@return string[] # as NAME=value
function shim.environment()
  local paths = table.concat(tables.map(RUNTIMES, path_of), ":")
  return {
    prefixed("LD_LIBRARY_PATH", core.shim_folder),
    prefixed("ASAN_OPTIONS", "verify_asan_link_order=0"),
    not core.shim_folder:find "[ :]" and prefixed("LD_PRELOAD", paths) or nil,
  }
end

---@param program string
---@return string
local function find(program)
  if program:find "/" then
    return files.exists(program) and program or check.fail("there is no program %s", program)
  end
  local folders = (":%s:"):format(os.getenv "PATH" or ""):gsub("::", ":.:") -- as execvp reads it
  local hint = files.exists(program) and "; write ./" .. program or ""
  return toolkit.find(program, folders) or check.fail("there is no program %s on the PATH%s", program, hint)
end

---@param path string
---@return gpux.Elf? # nil for any other file, such as a script
local function read_elf(path)
  if files.peek(path, 4) ~= file_type.ELF then
    return nil
  end
  local file <close> = files.open(path)
  local elf, problem = core.elf(file)
  return elf or check.fail("%s is cut short or damaged (%s); copy or build it again", path, problem)
end

---@param elf gpux.Elf
---@return string? # a clause
local function reason_to_refuse(elf)
  local runtime
  for _, library in ipairs(elf.libraries) do
    local title = LIBRARIES[library:match "^lib(%a+)"]
    if title then
      local advice = "use kernels that are built from source, and do not link it"
      return ("needs %s (%s), which gpux cannot run; %s"):format(title, library, advice)
    end
    runtime = library:find "^libcudart%." and library or runtime
  end
  if runtime and not tables.find(RUNTIMES, runtime) then
    return ("needs %s, and gpux has the runtimes of CUDA 11 to 13; build it with one of those"):format(runtime)
  elseif elf.sections[".nvFatBinSegment"] and not runtime then
    return "has the CUDA runtime linked in statically, which is nvcc's default; build it with nvcc -cudart shared"
  end
  local exports = runtime and assert(read_elf(path_of(runtime))).exports
  for _, name in ipairs(elf.imports) do
    if name:find "^cu%u" and tables.find(elf.libraries, "libcuda.so.1") then
      return ("calls %s, and gpux has no driver API; use the runtime API"):format(name)
    elseif exports and name:find "^_*cuda%u" and not exports[name] then
      return ("calls %s, which gpux does not know; build it without that, or with an earlier CUDA"):format(name)
    end
  end
  return nil
end

---Fails with what to do, where the loader's own message would not help.
---@param program string
function shim.check(program)
  local elf = read_elf(find(program))
  local clause = elf and reason_to_refuse(elf)
  if clause then
    check.fail("%s %s", program, clause)
  end
end

return shim
