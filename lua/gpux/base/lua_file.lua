-- The Lua files that describe something: an arch, a system, a cost table, a policy or a workload.
local check = require "gpux.base.check"
local files = require "gpux.base.files"
local text = require "gpux.base.text"

local lua_file = {}

---@param bytes string which may begin with a line for the shell
---@param path string
---@return function
function lua_file.compile(bytes, path)
  local chunk, problem = load((text.decode(bytes, path):gsub("^#[^\n]*", "")), "@" .. path, "t")
  return chunk or error(problem, 0)
end

---@type table<string, true>
local loading = {}

---Runs a Lua file that returns a table, and makes something of that.
---@generic T
---@param path string
---@param what string such as "an arch"
---@param make fun(returned: table): T
---@return T
function lua_file.load(path, what, make)
  local is_lua, chunk = pcall(function()
    return lua_file.compile(text.read(path), path)
  end)
  if not is_lua then
    local advice = path:lower():find "%.lua$" and "" or "; expected a Lua file that returns " .. what
    error(chunk .. advice, 0)
  elseif loading[path] then
    check.fail("%s loads itself", path)
  end
  loading[path] = true
  local loaded, made = pcall(function()
    local returned = chunk()
    if type(returned) ~= "table" then
      check.fail("%s must return %s, and returned %s", path, what, check.describe(returned))
    end
    return make(returned)
  end)
  loading[path] = nil
  if not loaded then
    -- `return gpux.arch { ... }` is a tail call, which leaves no trace of the file.
    error(type(made) == "string" and not made:find(path, 1, true) and ("%s (in %s)"):format(made, path) or made, 0)
  end
  return made
end

---The path of a preset, by its name in any spelling, or else of the user's own file.
---@param what string such as "arch"
---@param given string
---@param ... string the folders of the presets
---@return string
function lua_file.locate(what, given, ...)
  local names, paths = {}, {}
  for _, folder in ipairs { ... } do
    for _, name in ipairs(files.lua_names(folder)) do
      names[#names + 1], paths[name] = name, ("%s/%s.lua"):format(folder, name)
    end
  end
  local path = paths[given:lower():gsub(" ", "_")] or files.find(given)
  if not path and (given:find "/" or given:lower():find "%.lua$") then
    check.fail("there is no %s file %s", what, given)
  end
  return path or paths[check.name(what, given, names)]
end

return lua_file
