-- Run by the build, to write the file that lua/gpux/cli/compiled.lua reads.
local compiled = require "gpux.cli.compiled"
local files = require "gpux.base.files"

local paths = {}

---@param folder string
local function add(folder)
  for _, name in ipairs(files.list(folder)) do
    if name:find "^[^.]+%.lua$" then
      paths[#paths + 1] = folder .. "/" .. name
    elseif not name:find "%." then
      add(folder .. "/" .. name)
    end
  end
end

add(files.library)
for _, name in ipairs { "argparse", "dkjson" } do
  paths[#paths + 1] = package.searchpath(name, package.path)
end
files.write(arg[1], compiled.pack(paths))
