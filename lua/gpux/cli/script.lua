-- Runs a user's script as `lua` would, but repeatably.
local Queue = require "gpux.runtime.queue"
local file_type = require "gpux.base.file_type"
local inputs = require "gpux.reuse.inputs"
local lua_file = require "gpux.base.lua_file"
local options = require "gpux.base.options"
local tables = require "gpux.base.tables"
local workload = require "gpux.workload"

local script = {}

local exit = os.exit

---A script cannot claim success before its queued work has run.
---@param status? boolean|integer
---@param closes? boolean
local function drain_and_exit(status, closes)
  if status == nil or status == true or status == 0 then
    Queue.drain_all()
  end
  exit(status, closes)
end

---What to do with a script that is not Lua.
---@param given gpux.Script
---@return string?
local function advice_for(given)
  local path = given.path
  if file_type.name(given.text) == "a program" then
    return ("a CUDA program runs with: gpux exec --arch ARCH -- %s"):format(path:find "/" and path or "./" .. path)
  elseif workload.loader_of(path) then
    return "a recording or a trace runs with: gpux run ARCH " .. path
  end
  return file_type.use(path) or not path:lower():find "%.lua$" and "a script is written in Lua" or nil
end

---@param given gpux.Script
function script.run(given)
  local is_lua, chunk = pcall(lua_file.compile, given.text, given.path)
  if not is_lua then
    local advice = advice_for(given)
    error(advice and ("%s is not Lua (%s); %s"):format(given.path, chunk, advice) or chunk, 0)
  end
  local folder = given.path:match "^(.*)/" or "."
  package.path = folder:find "[;?]" and package.path or ("%s;%s/?.lua"):format(package.path, folder)
  -- A workload may read `arg`, so it must be the same in a task on a cluster.
  _G.arg = tables.merge(given.arguments, { [0] = given.path, [-1] = options.program })
  options.script = given
  rawset(os, "exit", drain_and_exit)
  inputs.start(false)
  package.loaded.dkjson = nil -- the script gets its own copy, which a key covers like any other module
  math.randomseed(1)
  chunk(table.unpack(given.arguments))
  Queue.drain_all()
end

return script
