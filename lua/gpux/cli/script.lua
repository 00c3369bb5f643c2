-- Runs a user's script as `lua` would, but repeatably.
local Queue = require "gpux.runtime.queue"
local check = require "gpux.base.check"
local inputs = require "gpux.reuse.inputs"
local options = require "gpux.base.options"
local script_text = require "gpux.cli.script_text"
local tables = require "gpux.base.tables"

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

---@param given gpux.Script
function script.run(given)
  local code = given.text:gsub("^\u{FEFF}", ""):gsub("^#[^\r\n]*", "")
  local chunk, problem = load(code, "@" .. given.path, "t")
  if not chunk then
    local advice = script_text.advice(given)
    check.fail("%s", advice and ("%s is not Lua (%s); %s"):format(given.path, problem, advice) or problem)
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
  assert(chunk)(table.unpack(given.arguments))
  Queue.drain_all()
end

return script
