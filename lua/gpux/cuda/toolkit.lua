-- Finding and running the CUDA toolkit's programs.
local core = require "gpux.core"
local files = require "gpux.base.files"
local inputs = require "gpux.reuse.inputs"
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

---@param name string
---@return string?
local function beside_the_others(name)
  for _, other in ipairs { "nvcc", "ptxas" } do
    local path = toolkit.find(other)
    path = path and toolkit.find((core.real_path(path) or path):match "^.*/" .. name)
    if path then
      return path
    end
  end
  return nil
end

---@param tool string a name, perhaps after the folder to try first
---@return string? path
local function locate(tool)
  local name = tool:match "[^/]*$"
  return toolkit.find(tool) or toolkit.find(name) or beside_the_others(name)
end

---@type table<string, string>
local states = {}

---For telling whether a stored point is stale.
---@param tool string as for `toolkit.tool`
---@return string
function toolkit.state(tool)
  if not states[tool] then
    local _ <close> = inputs.quiet()
    local path = locate(tool)
    states[tool] = path and core.hash(toolkit.identity(path)) or inputs.ABSENT
  end
  return states[tool]
end

local PACKAGES = { ptxas = "cuda-nvcc", nvdisasm = "cuda-nvdisasm" }

---@param tool string "ptxas" or "nvdisasm", perhaps after the folder to try first
---@return string? path
---@return string? reason a clause, with what to install
function toolkit.tool(tool)
  local path, name = locate(tool), tool:match "[^/]*$"
  local reason = "%s is neither on PATH nor in $CUDA_HOME/bin (install the CUDA toolkit, or conda-forge's %s)"
  return path, not path and reason:format(name, PACKAGES[name]) or nil
end

return toolkit
