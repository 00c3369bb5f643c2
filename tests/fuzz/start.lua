-- What lua.c runs first: loads the target that GPUX_FUZZ_TARGET names, and returns how to run an input
-- and how to change one.
local root, name = os.getenv "GPUX_FUZZ_ROOT", os.getenv "GPUX_FUZZ_TARGET"
for _, pattern in ipairs { "lua/?.lua", "lua/?/init.lua", "tests/fuzz/?.lua", "tests/lua/?.lua" } do
  package.path = ("%s/%s;%s"):format(root, pattern, package.path)
end
local core = require "gpux.core"
core.shim_folder = core.shim_folder or root .. "/build/fuzz/cudart"

local path = os.getenv "GPUX_FUZZ_WORK" .. "/input"
local target, open, remove = require("lua." .. name), io.open, os.remove

-- Data never runs code or changes a file. A library that caught this error would hide it, so it is noted too.
local trespass
local function forbid(what)
  trespass = debug.traceback("the input led to " .. what)
  error(trespass, 0)
end

for library, names in pairs {
  [_G] = { "load", "loadfile", "dofile" },
  [io] = { "popen", "output", "tmpfile" },
  [os] = { "execute", "remove", "rename", "exit" },
} do
  for _, forbidden in ipairs(names) do
    library[forbidden] = function()
      forbid(forbidden)
    end
  end
end
rawset(io, "open", function(file, mode)
  return (mode or ""):find "[wa+]" and forbid("writing " .. file) or open(file, mode)
end)

-- A new file each time, because emptying the old one makes the file system flush it.
local function save(bytes)
  remove(path)
  assert(open(path, "wb")):write(bytes):close()
  return path
end

local function run(bytes)
  target(bytes, save)
  assert(not trespass, trespass)
end

local own_mutator = package.searchpath("mutate_" .. name, package.path) and require("mutate_" .. name)

-- Gives nothing to leave the turn to libFuzzer.
local function mutate(bytes, mutate_bytes, seed)
  math.randomseed(seed)
  return own_mutator and math.random(4) > 1 and own_mutator(bytes, mutate_bytes) or nil
end

return run, mutate
