-- Paths for a script's figures and tables, so that none replaces another.
local check = require "gpux.base.check"
local core = require "gpux.core"
local files = require "gpux.base.files"

local outputs = {}

---A hash of what this process has written to each path.
---@type table<string, string>
local written = {}

---The path, or else the first with a number before its ending, that holds none of this script's other outputs.
---@param path string
---@param content string? without it, the path must hold none at all
---@param is_free? fun(path: string): boolean a further condition
---@return string
function outputs.find(path, content, is_free)
  local stem, ending = path:match "^(.*)(%.%w+)$"
  local hash, found, number = content and core.hash(content), path, 1
  while (written[files.normalised(found)] or hash) ~= hash or is_free and not is_free(found) do
    number = number + 1
    found = ("%s_%d%s"):format(stem, number, ending)
  end
  return found
end

---The same for a path that the script gave.
---@param path string
---@param content string
---@return string
function outputs.find_given(path, content)
  local found = outputs.find(path, content)
  if found ~= path then
    check.warn(("%s holds another output of this script, so this one is in %s"):format(path, found))
  end
  return found
end

---@param path string
---@param content string
function outputs.note(path, content)
  written[files.normalised(path)] = core.hash(content)
end

return outputs
