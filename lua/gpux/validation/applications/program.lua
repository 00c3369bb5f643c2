-- Builds the application kernels' program, with the options of the one that was measured.
local cache = require "gpux.cuda.cache"
local cases = require "gpux.validation.applications.cases"
local check = require "gpux.base.check"
local core = require "gpux.core"
local files = require "gpux.base.files"
local options = require "gpux.base.options"
local tables = require "gpux.base.tables"
local toolkit = require "gpux.cuda.toolkit"
local workers = require "gpux.sweep.workers"

local program = {}

local MEASURED_RELEASE = "13.0"
local FLAGS = { "-O3", "-std=c++17", "-arch=sm_90", "-cudart", "shared" }

---@return string path
local function find_nvcc()
  local nvcc = toolkit.find "nvcc"
    or check.fail("the kernels need nvcc on PATH or in $CUDA_HOME/bin; install CUDA %s's toolkit", MEASURED_RELEASE)
  local release = toolkit.identity(nvcc):match "release (%d+%.%d+)"
  if release ~= MEASURED_RELEASE then
    local message = "the card ran the code of nvcc %s, and this is %s, so the errors include the compilers' differences"
    check.warn(message:format(MEASURED_RELEASE, release or "another"))
  end
  return nvcc
end

---@param words string[]
local function run(words)
  local status, output = toolkit.run(words)
  if status ~= 0 then
    check.fail("nvcc failed:\n%s", output)
  end
end

---@param nvcc string
---@param source string
---@param object string
local function compile(nvcc, source, object)
  local key = { toolkit.identity(nvcc), FLAGS, files.read(source), files.read(cases.FOLDER .. "/common.cuh") }
  local bytes = cache.get(key, function()
    run(tables.join({ nvcc, "-c", source, "-o", object }, FLAGS))
    return files.read(object)
  end)
  files.write(object, bytes)
end

---@param sources string[] the files whose kernels are wanted
---@param folder string where to build
---@param launches_twice? boolean
---@return string[] command to which a case's name is added
function program.build(sources, folder, launches_twice)
  local nvcc, path, names = find_nvcc(), folder .. "/applications", tables.join({ "main.cu" }, sources)
  local function object_of(name)
    return ("%s/%s.o"):format(folder, name)
  end
  workers.each(names, {
    jobs = options.jobs or core.cores(),
    work = function(name)
      local compiled, problem = pcall(compile, nvcc, cases.FOLDER .. "/" .. name, object_of(name))
      return compiled and "ok" or tostring(problem)
    end,
    done = function(name, outcome, problem)
      if outcome ~= "ok" then
        check.fail("%s: %s", name, outcome or problem)
      end
    end,
  })
  run(tables.join({ nvcc, "-o", path }, FLAGS, tables.map(names, object_of)))
  if not launches_twice then
    return { path }
  end
  local twice = folder .. "/twice.so"
  run { nvcc, "-shared", "-Xcompiler", "-fPIC", "-cudart", "none", cases.FOLDER .. "/twice.cpp", "-o", twice }
  return { "env", "LD_PRELOAD=" .. twice, path }
end

return program
