-- What a program cannot use, and what to do about it.
local errors = require "gpux.exec.errors"
local tables = require "gpux.base.tables"

local NO_NODES = "gpux has no CUDA graphs of nodes; capture the work from streams, or launch it in them"

-- The first pattern that a function's name matches.
local ADVICE = {
  { "^cu%u", "gpux has no driver API; use the runtime API, and link it dynamically with nvcc -cudart shared" },
  { "Graphics", "gpux has no graphics; build the program without its display" },
  { "^cudaGL", "gpux has no graphics; build the program without its display" },
  { "Graph", NO_NODES },
  { "Capture", NO_NODES },
  { "Texture", "gpux has no textures; read the data through a pointer, as with __ldg" },
  { "Surface", "gpux has no surfaces; reach the data through a pointer" },
  { "Array", "gpux has no CUDA arrays, which serve textures; use cudaMallocPitch" },
  { "Ipc", "gpux shares no memory or events between processes; use threads" },
  { "MemPool", "gpux has only the default memory pool; use cudaMallocAsync" },
  { "Batch", "make the copies one by one" },
  { "Library", "gpux loads no code at run time; link the kernels into the program" },
  { "EntryPoint", "gpux has no driver API; use the runtime API" },
  { "ExportTable", "NVIDIA's libraries (cuBLAS, cuDNN ...) cannot run; use kernels that are built from source" },
}

---@param p gpux.Process
return function(p)
  local advice = tables.first_match(p.request.name, ADVICE) or "build the program without it"
  errors.raise("NotSupported", "%s is not supported: %s", p.request.name, advice)
end
