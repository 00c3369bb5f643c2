-- Recognises well-known kinds of file.
local file_type = { RECORDING = "\x89gpux recording" }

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
  { "^\x7FELF", "a program" },
  { "^" .. file_type.RECORDING, "a recording" },
  { "^\x93NUMPY", "a .npy file" },
  { "^\x89HDF\r\n", "an HDF5 file" },
  { "^\x80[\4\5]\x95....\0\0\0\0", "a Python pickle" },
  { "^MATLAB %d%.%d MAT%-file", "a MATLAB file" },
  { "^" .. ("."):rep(257) .. "ustar", "a tar archive (unpack it with tar xf)" },
}

---@param signatures [string, string][]
---@return fun(start: string): string?
local function matcher(signatures)
  return function(start)
    for _, signature in ipairs(signatures) do
      if start:find(signature[1]) then
        return signature[2]
      end
    end
    return nil
  end
end

---What the file is, as in "a program".
file_type.name = matcher(FORMATS)

---The command that unpacks it.
file_type.unpacker = matcher(PACKERS)

local USES = {
  cu = "build it with nvcc -cudart shared for gpux exec, or launch its kernels from Lua, with gpux.cuda",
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
