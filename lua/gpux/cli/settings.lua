-- Reads a command's arch, its workload and its key=value settings.
local arch = require "gpux.arch"
local check = require "gpux.base.check"
local files = require "gpux.base.files"
local lfs = require "lfs"
local options = require "gpux.base.options"
local text = require "gpux.base.text"
local workload = require "gpux.workload"

---A study that is given in place of an arch, a policy or a workload must not run. Any other file counts as
---the script of the sweeps that it makes.
---@param path string
---@param what string such as "workload"
---@return string path
local function checked_file(path, what)
  local chunk = path:lower():find "%.lua$" and lfs.attributes(path, "mode") == "file" and loadfile(path, "t")
  if chunk and not require("gpux.reuse.bytecode").returns_a_value(chunk) then
    check.fail("%s must return its %s, and returns nothing; if it is a study, run it with: gpux %s", path, what, path)
  elseif chunk then
    options.script = { path = path, text = files.read(path), arguments = {} }
    require("gpux.reuse.library").snapshot()
  end
  return path
end

---@param parsed table
---@return gpux.Arch
---@return gpux.Workload work if the command takes one
return function(parsed)
  local work = parsed.workload and workload.new(checked_file(parsed.workload, "workload"))
  local keys, parameters = {}, {}
  for _, setting in ipairs(parsed.settings) do
    local key, word = setting:match "^([^=]+)=(.*)$"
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
    into[name] = arch.is_label(key) and word or text.value(into == keys and checked_file(word, "policy") or word)
  end
  return arch.new(checked_file(parsed.arch, "arch")):with(keys), work and work:with(parameters)
end
