-- What a Lua file's name and text show before it runs.
local check = require "gpux.base.check"
local files = require "gpux.base.files"
local lfs = require "lfs"
local options = require "gpux.base.options"
local tables = require "gpux.base.tables"

local script_text = {}

---@param text string
---@return boolean
function script_text.is_study(text)
  return (text:find "%.sweep%s*[{(]" or text:find "%.search%s*[{(]") ~= nil
end

---@param text string
---@param word string
---@return boolean
local function has_word(text, word)
  return text:find("%f[%w_]" .. word .. "%f[^%w_]") ~= nil
end

---@param text string
---@return boolean
local function loads_other_code(text)
  local rest = text:gsub("require%s*%(?%s*[\"']gpux[\"']", "")
  return has_word(rest, "require") or has_word(rest, "dofile") or has_word(rest, "loadfile")
end

---For a file that a command takes as an arch or a workload. A study there would rewrite its results.
---@param path string
---@param what string such as "workload"
function script_text.check_returns(path, what)
  local text = path:lower():find "%.lua$" and lfs.attributes(path, "mode") == "file" and files.read(path) or ""
  local is_study = script_text.is_study(text)
  local chunk = (is_study or loads_other_code(text)) and loadfile(path, "t")
  if chunk and not require("gpux.reuse.bytecode").returns_a_value(chunk) then
    local message = is_study and "%s is a study, and returns no %s; run it with: gpux %s"
      or "%s must return its %s, and returns nothing; if it is a study, run it with: gpux %s"
    check.fail(message, path, what, path)
  elseif chunk and (is_study or not options.script) then
    options.script = { path = path, text = text, arguments = {} } -- for its manifest
    require("gpux.reuse.library").snapshot()
  end
end

local OWN_OPTIONS = { "-j", "--jobs", "--out", "--fresh", "--slurm", "--shard" }

---Other code that it loads may read the arguments too.
---@param text string
---@return boolean
local function may_read_arguments(text)
  return has_word(text, "arg") or text:find("...", 1, true) ~= nil or loads_other_code(text)
end

---@param given gpux.Script
function script_text.warn_of_late_options(given)
  for _, word in ipairs(given.arguments) do
    local option = word:match "^(%-j)%d+$" or word:match "^[^=]*"
    if tables.find(OWN_OPTIONS, option) and not may_read_arguments(given.text) then
      check.warn(("%s does nothing after %s; gpux's own options go before the script"):format(option, given.path))
    end
  end
end

---What to do with a script that is not Lua.
---@param given gpux.Script
---@return string?
function script_text.advice(given)
  local path, ending = given.path, given.path:lower():match "[^/]%.(%w+)$"
  if given.text:find "^\x7FELF" then
    return ("a CUDA program runs with: gpux exec --arch ARCH -- %s"):format(path:find "/" and path or "./" .. path)
  elseif require("gpux.workload").loader_of(path) then
    return "a recording or a trace runs with: gpux run ARCH " .. path
  elseif ending == "cu" then
    return "build it with nvcc -cudart shared for gpux exec, or launch its kernels from Lua, with gpux.cuda"
  elseif ending == "ptx" then
    return "launch its kernels from Lua, with gpux.ptx"
  end
  return ending and ending ~= "lua" and "a script is written in Lua, and `gpux new NAME` writes one" or nil
end

return script_text
