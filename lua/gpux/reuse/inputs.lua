-- What a script or a point takes from outside while it runs: files, folders, modules, the
-- environment. Each is noted with a hash of it, when a function of shims.lua is called.
local core = require "gpux.core"
local defer = require "gpux.base.defer"
local files = require "gpux.base.files"
local fingerprint = require "gpux.reuse.fingerprint"
local lfs = require "lfs"
local library = require "gpux.reuse.library"
local literal = require "gpux.base.literal"
local options = require "gpux.base.options"
local tables = require "gpux.base.tables"

---@class gpux.InputNotes
local inputs = {}

---@alias gpux.Inputs table<string, table<string, string>> hashes by kind and name

---@class gpux.InputLog
---@field seen gpux.Inputs
---@field written table<string, true> files that it made itself
---@field appended table<string, true> files that it added to
---@field cache table
---@field globals table? as the point found them
---@field search_path string? likewise
---@field no_reuse string?
---@field is_point boolean?
---@field has_own_input boolean? it has called io.input
local log = { seen = {}, written = {}, appended = {}, cache = {} }
local quiet_depth = 0

---For the library's own reading and writing: nothing is noted until the value is closed.
---@return table
function inputs.quiet()
  quiet_depth = quiet_depth + 1
  return defer(function()
    quiet_depth = quiet_depth - 1
  end)
end

---The log to write in; nil while the library works quietly.
---@return gpux.InputLog?
function inputs.open_log()
  return quiet_depth == 0 and log or nil
end

inputs.ABSENT = "absent"

---Whether opening the file to write it would work. This changes nothing.
---@param path string
---@return boolean
function inputs.is_writable(path)
  local mode = lfs.attributes(path, "mode")
  if mode == "file" then
    local file <close> = io.open(path, "r+b")
    return file ~= nil
  end
  return mode ~= "directory" and lfs.attributes(path:match "^.*/" or ".", "mode") == "directory"
end

---@return string
local function search_paths()
  return ("%s;%s"):format(package.path, package.cpath)
end

---Each gives an input's state now, and perhaps why that may miss a change.
---@type table<string, fun(name: string): string, string?>
local MEASURES = {
  file = function(path)
    local mode = lfs.attributes(path, "mode")
    if mode == "file" then
      return core.hash_file(path) or "unreadable"
    end
    return mode or inputs.ABSENT,
      mode and mode ~= "directory" and ("it reads %s, which is no plain file"):format(path) or nil
  end,
  mode = function(path)
    return lfs.attributes(path, "mode") or inputs.ABSENT
  end,
  size = function(path)
    return tostring((lfs.attributes(path, "size")))
  end,
  modification = function(path)
    return tostring((lfs.attributes(path, "modification")))
  end,
  attributes = function(path)
    return (fingerprint.of((lfs.attributes(path))))
  end,
  writable = function(path)
    return tostring(inputs.is_writable(path))
  end,
  folder = function(path)
    return core.hash(("%s/%s"):format(lfs.attributes(path, "mode"), table.concat(files.list(path), "/")))
  end,
  variable = function(name)
    return os.getenv(name) and core.hash(os.getenv(name) --[[@as string]]) or inputs.ABSENT
  end,
  -- A point may have set it by now, and what counts is how it found it.
  global = function(text)
    local path = literal.decode(text)
    local first = table.remove(path, 1)
    local value = first and rawget(log.globals or _G, first)
    if value == nil and (first == nil or getmetatable(_G)) then
      return fingerprint.of(_G)
    end
    return fingerprint.of(value, path)
  end,
  module = function(name)
    return fingerprint.of { library.LOADED[name], library.PRELOAD[name] }
  end,
  -- Which file a name stands for can depend on where the script is.
  place = function()
    local search_path = (log.search_path or search_paths()):gsub("[^;]+", files.shipped_name)
    return core.hash(files.way_between(".", options.script_folder()) .. search_path)
  end,
}

local IS_OF_A_PATH =
  { file = true, mode = true, size = true, modification = true, attributes = true, writable = true, folder = true }

---@param kind string
---@param name string
---@return string
---@return string? no_reuse
local function measure(kind, name)
  return MEASURES[kind](IS_OF_A_PATH[kind] and files.path_of_name(name) or name)
end

---@param reason string?
function inputs.forbid_reuse(reason)
  log.no_reuse = log.no_reuse or reason
end

---@param kind string
---@param name any
---@param state? string where the caller knows it
function inputs.add(kind, name, state)
  name = type(name) == "number" and tostring(name) or name
  name = IS_OF_A_PATH[kind] and type(name) == "string" and files.shipped_name(name) or name
  local is_kept = log.is_point or kind == "file" or kind == "variable"
  if is_kept and type(name) == "string" and not (log.seen[kind] or {})[name] then
    local no_reuse
    if not state then
      state, no_reuse = measure(kind, name)
    end
    log.seen[kind] = log.seen[kind] or {}
    log.seen[kind][name] = state
    inputs.forbid_reuse(no_reuse)
  end
end

local randomseed = math.randomseed -- which a script may replace

---Starts a new log: of a script, or of the point that this process computes.
---@param is_point boolean
---@param seed? integer the point's
function inputs.start(is_point, seed)
  library.snapshot(not is_point)
  log, quiet_depth = { seen = {}, written = {}, appended = {}, cache = {}, is_point = is_point }, 0
  if is_point then
    randomseed(seed)
    log.globals, log.search_path = tables.merge(_G), search_paths()
  end
end

---A place for what was made from files. A point starts with an empty one, and so reads them itself.
---@return table
function inputs.cache()
  return log.cache
end

---@return gpux.Inputs
---@return string? no_reuse why they may not be all
function inputs.seen()
  return log.seen, log.no_reuse
end

---A test of whether a point's inputs are still as it found them. It looks at each only once.
---@param others table<string, fun(name: string): string> measures for the kinds that were added with their state
---@return fun(seen: gpux.Inputs): boolean
function inputs.checker(others)
  local states = {}
  return function(seen)
    for kind, hashes in pairs(seen) do
      for name, hash in pairs(hashes) do
        local input = kind .. " " .. name
        states[input] = states[input] or others[kind] and others[kind](name) or measure(kind, name)
        if states[input] ~= hash then
          return false
        end
      end
    end
    return true
  end
end

require("gpux.reuse.shims").install(inputs)

return inputs
