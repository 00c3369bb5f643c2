-- Runs a user's script as `lua` would, but repeatably.
local check = require "gpux.check"
local inputs = require "gpux.reuse.inputs"
local options = require "gpux.options"
local tables = require "gpux.tables"

local script = {}

---@param given gpux.Script
function script.run(given)
  local code = given.text:gsub("^\u{FEFF}", ""):gsub("^#[^\r\n]*", "")
  local chunk, problem = load(code, "@" .. given.path, "t")
  local folder = given.path:match "^(.*)/" or "."
  package.path = folder:find "[;?]" and package.path or ("%s;%s/?.lua"):format(package.path, folder)
  -- A workload may read `arg`, so it must be the same in a task on a cluster.
  _G.arg = tables.merge(given.arguments, { [0] = given.path, [-1] = options.program })
  options.script = given
  inputs.start(false)
  math.randomseed(1);
  (chunk or check.fail("%s", problem))(table.unpack(given.arguments))
end

return script
