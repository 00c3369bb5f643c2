-- The folder for a study's files: NAME, or NAME-2 and so on where that holds another study. They all
-- share the points in NAME.
local check = require "gpux.base.check"
local core = require "gpux.core"
local files = require "gpux.base.files"
local json = require "gpux.base.json"
local options = require "gpux.base.options"
local stored = require "gpux.study.stored"
local tables = require "gpux.base.tables"

local folder = {}

---A hash of the rows that this process has put in each folder.
---@type table<string, string>
local taken = {}

---Where its latest sweep of each name went, by the path that ends in that name.
---@type table<string, string>
local latest = {}

---@param path string
---@return string
function folder.latest(path)
  return latest[path] or path
end

---The running script, as a manifest in the folder names it.
---@param path string of the folder
---@return table? script
---@return string[]? arguments
function folder.script_from(path)
  local script = options.script
  if not (script or options.program) and type(arg) == "table" and files.exists(tostring(arg[0])) then -- under stock Lua
    script = { path = arg[0], text = files.read(arg[0]), arguments = table.move(arg, 1, #arg, 1, {}) }
  end
  return script and {
    path = script.path,
    hash = core.hash(script.text),
    text = options.script and script.text, -- which `gpux verify` may run
    folder = files.way_between(path, "."),
    relative = script.path:find "^/" and files.way_between(".", script.path) or nil,
  },
    script and script.arguments
end

---A script that is no longer where it was has moved, if this one has its text or its name.
---@param path string of the folder
---@param old table its manifest's `script`
---@param new table
---@return boolean
local function is_same_script(path, old, new)
  local place = files.normalised(("%s/%s/%s"):format(path, old.folder, old.relative or old.path))
  if files.same(place, new.path) or old.path:find "^/" and files.same(old.path, new.path) then
    return true
  end
  return not files.exists(place) and (old.hash == new.hash or old.path:match "[^/]*$" == new.path:match "[^/]*$")
end

---@param path string
---@return table? manifest nil if it is missing or damaged
local function manifest_in(path)
  local is_read, manifest = pcall(stored.manifest, path)
  return is_read and manifest or nil
end

---@param path string
---@param old table the manifest there
---@param script table?
---@param arguments string[]?
---@return string? # nil if the same command made it
local function other_command(path, old, script, arguments)
  if not (old.script and old.script.path) then
    return options.script and "the study of another script"
  elseif not (script and is_same_script(path, old.script, script)) then
    return "the study of " .. old.script.path
  end
  return json.encode(old.arguments or {}) ~= json.encode(arguments) and "this script's study with other arguments"
    or nil
end

---The running command, if another made the folder's study.
---@param path string
---@return string?
function folder.other_author(path)
  local script, old = options.script, not taken[path] and manifest_in(path)
  local is_own = taken[path] or old and not other_command(path, old, folder.script_from(path))
  return script and not is_own and json.encode(tables.join({ files.way_between(path, script.path) }, script.arguments))
    or nil
end

---@param path string
---@param new table the manifest to be written
---@return "own"|"free"|string # or else what it holds
local function state_of(path, new)
  if taken[path] then
    return taken[path] == new.files["results.lua"] and "own" or "an earlier sweep of this script"
  end
  local old = manifest_in(path)
  if not old then
    local hash = core.hash_file(path .. "/results.csv")
    return not hash and "free" or hash == new.files["results.csv"] and "own" or "a study with no manifest"
  elseif old.name ~= new.name then
    return ("the study '%s'"):format(old.name)
  end
  local other = other_command(path, old, new.script, new.arguments)
  local is_same = other or old.files["results.lua"] == new.files["results.lua"]
  for name, hash in pairs(not is_same and old.environment or {}) do
    other = (new.environment[name] or hash) ~= hash and "this script's study in another environment" or other
  end
  return other or "own"
end

---@param first string the folder of the sweep's name
---@param manifest table
---@return string
local function find_other(first, manifest)
  local parent, name = first:match "^(.*)/([^/]*)$"
  local numbers = {}
  for _, entry in ipairs(files.list(parent)) do
    numbers[#numbers + 1] = entry:sub(1, #name) == name
        and math.tointeger(tonumber(entry:match("^%-(%d+)$", #name + 1)))
      or nil
  end
  table.sort(numbers)
  for _, number in ipairs(numbers) do
    if state_of(("%s-%d"):format(first, number), manifest) == "own" then
      return ("%s-%d"):format(first, number)
    end
  end
  if state_of(first, manifest) == "free" then
    return first
  end
  local number = 2
  while tables.find(numbers, number) do
    number = number + 1
  end
  return ("%s-%d"):format(first, number)
end

---Other runs must wait until the study is written.
---@param first string the folder of the sweep's name
---@param manifest table the study's
---@return string
function folder.choose(first, manifest)
  local state = state_of(first, manifest)
  local path = state == "own" and first or find_other(first, manifest)
  if path ~= first and not options.is_replay then
    local reason = state == "free" and "" or (", because %s holds %s"):format(first, state)
    check.warn(("sweep '%s' is in %s%s"):format(manifest.name, path, reason))
  end
  taken[path], latest[first] = manifest.files["results.lua"], path
  return path
end

return folder
