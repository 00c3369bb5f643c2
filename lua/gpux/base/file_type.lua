-- Recognises well-known kinds of file.
local tables = require "gpux.base.tables"

local file_type = { ELF = "\x7FELF", RECORDING = "\x89gpux recording" }

---So many bytes are enough to tell.
file_type.FIRST_BYTES = 4096

local PACKERS = {
  { "^\x1F\x8B\x08", "gunzip, or tar xf for a .tar.gz" },
  { "^\xFD7zXZ", "unxz" },
  { "^BZh%d1AY", "bunzip2" },
  { "^\x28\xB5\x2F\xFD", "unzstd" },
  { "^PK\3\4", "unzip" },
}

local FORMATS = {
  { "^" .. file_type.ELF, "a program" },
  { "^" .. file_type.RECORDING, "a recording" },
  { "^\x93NUMPY", "a .npy file" },
  { "^\x89HDF\r\n", "an HDF5 file" },
  { "^\x80[\4\5]\x95....\0\0\0\0", "a Python pickle" },
  { "^MATLAB %d%.%d MAT%-file", "a MATLAB file" },
  { "^" .. ("."):rep(257) .. "ustar", "a tar archive (unpack it with tar xf)" },
}

---@param start string
---@return string? # what the file is, as in "a program"
function file_type.name(start)
  return tables.first_match(start, FORMATS)
end

---@param start string
---@return string? # the command that unpacks it
function file_type.unpacker(start)
  return tables.first_match(start, PACKERS)
end

local USES = {
  cu = "build it with nvcc -cudart shared for gpux exec, or launch its kernels from Lua, with gpux.cuda",
  cubin = "launch its kernels from Lua, with gpux.ptx",
  gz = "unpack it first with gunzip",
  mtx = "give it to spmv as workload.matrix, or to bfs as workload.graph",
  ptx = "launch its kernels from Lua, with gpux.ptx",
}

---What to do with a file that was given in the wrong place, if its name tells.
---@param path string
---@return string?
function file_type.use(path)
  return USES[path:lower():match "%.(%w+)$"]
end

return file_type
