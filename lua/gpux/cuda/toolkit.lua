-- Finding and running the CUDA toolkit's programs.
local core = require "gpux.core"
local files = require "gpux.base.files"
local lfs = require "lfs"
local tables = require "gpux.base.tables"

local toolkit = {}

---@param name string or a path
---@param folders? string as in PATH; unless given, PATH and then the toolkit's usual home
---@return string? path
function toolkit.find(name, folders)
  local home = os.getenv "CUDA_HOME" or os.getenv "CUDA_PATH" or "/usr/local/cuda"
  folders = folders or ("%s:%s/bin"):format(os.getenv "PATH" or "", home)
  for folder in (name:find "/" and "." or folders):gmatch "[^:]+" do
    local path = name:find "/" and name or folder .. "/" .. name
    if files.exists(path) and lfs.attributes(path, "permissions"):find "x" then
      return files.absolute(path)
    end
  end
  return nil
end

---@param words string[] a program and its arguments
---@param environment? table<string, string> variables to set for it
---@return integer status
---@return string output with its errors
function toolkit.run(words, environment)
  local settings = tables.map(tables.sorted_keys(environment or {}), function(name)
    return name .. "=" .. files.shell_quote(assert(environment)[name])
  end)
  return files.shell(table.concat(tables.join(settings, tables.map(words, files.shell_quote)), " "))
end

-- A larger program is no script around another, and would take long to hash.
local LARGEST_SCRIPT = 1 << 20

---@type table<string, string>
local identities = {}

---What tells a program from its other versions, and from a script that gives it other options.
---@param program string
---@return string
function toolkit.identity(program)
  if not identities[program] then
    local size = lfs.attributes(program, "size") or 0
    local content = size <= LARGEST_SCRIPT and core.hash_file(program) or size
    identities[program] = select(2, toolkit.run { program, "--version" }) .. content
  end
  return identities[program]
end

return toolkit
