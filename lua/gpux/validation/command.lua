-- What the command lines of experiments/validate.lua and fit.lua share.
local archs = require "gpux.arch"
local argparse = require "argparse"
local check = require "gpux.base.check"

local command = {}

---@param script string
---@param description string
---@return table parser
function command.parser(script, description)
  local parser = argparse("gpux experiments/" .. script, description)
  parser:argument("folder", "The measurements: CSV files as docs/accuracy.md describes them.")
  parser:option("--set", "Change an arch key first, as in l2.latency=200."):argname("<key=value>"):count "*"
  parser:option("--size", "Shrink the runs this many times less.", "1"):convert(math.tointeger)
  return parser
end

---@param list string? names with commas between
---@return string[]?
function command.names(list)
  local names = {}
  for name in (list or ""):gmatch "[^,]+" do
    names[#names + 1] = name
  end
  return list and names
end

---@param settings string[] key=value
---@return table<string, string>
function command.settings(settings)
  local keys = {}
  for _, setting in ipairs(settings) do
    local key, value = setting:match "^([^=]+)=(.*)$"
    keys[key or check.wrong("a setting", setting, "key=value")] = value
  end
  return keys
end

---@param spec string a preset's name or an arch file
---@param settings string[] key=value
---@return gpux.Arch
function command.arch(spec, settings)
  return archs.new(spec):with(command.settings(settings))
end

return command
