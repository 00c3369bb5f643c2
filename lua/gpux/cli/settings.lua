-- Reads a command's arch and its key=value settings.
local arch = require "gpux.arch"
local check = require "gpux.base.check"
local script_text = require "gpux.cli.script_text"
local workload = require "gpux.workload"

---@param text string
---@return any
local function value_of(text)
  if text == "true" or text == "false" then
    return text == "true"
  end
  return tonumber(text) or text
end

---@param parsed table
---@param work? gpux.Workload
---@return gpux.Arch
---@return table<string, any> parameters
return function(parsed, work)
  local keys, parameters = {}, {}
  for _, setting in ipairs(parsed.settings) do
    local key, text = setting:match "^([^=]+)=(.*)$"
    local parameter = workload.parameter_of(key or check.wrong("a setting", setting, "key=value"))
    local into, name = keys, key
    if work and parameter then
      into, name = parameters, parameter
    elseif work then
      workload.check_not_parameter(work, key)
    end
    if into[name] ~= nil then
      check.fail("%s is set twice", key)
    end
    into[name] = text
    if not arch.is_label(key) then
      into[name] = value_of(text)
      if into == keys then
        script_text.check_returns(text, "policy")
      end
    end
  end
  script_text.check_returns(parsed.arch, "arch")
  return arch.new(parsed.arch):with(keys), parameters
end
