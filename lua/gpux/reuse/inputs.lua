-- What a script or a point takes from outside while it runs: files, folders, modules, the
-- environment. Lua's own functions are replaced by ones that note each input with a hash of it.
local bytecode = require "gpux.reuse.bytecode"
local core = require "gpux.core"
local data_file = require "gpux.data_file"
local files = require "gpux.files"
local fingerprint = require "gpux.reuse.fingerprint"
local lfs = require "lfs"
local literal = require "gpux.literal"
local nvcc = require "gpux.cuda.nvcc"
local options = require "gpux.options"
local tables = require "gpux.tables"

local inputs = {}

---@alias gpux.Inputs table<string, table<string, string>> hashes by kind and name

---@class gpux.InputLog
---@field seen gpux.Inputs
---@field written table<string, true> files that it made itself
---@field cache table
---@field globals table? as the point found them
---@field search_path string? likewise
---@field doubt string?
---@field is_point boolean?
---@field has_own_input boolean? it has called io.input
local log = { seen = {}, written = {}, cache = {} }
local quiet_depth = 0

local QUIET = setmetatable({}, {
  __close = function()
    quiet_depth = quiet_depth - 1
  end,
})

---For the library's own reading and writing: nothing is noted until the value is closed.
---@return table
function inputs.quiet()
  quiet_depth = quiet_depth + 1
  return QUIET
end

inputs.ABSENT = "absent"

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
  attributes = function(path)
    return (fingerprint.of { lfs.attributes(path, "size"), lfs.attributes(path, "modification") })
  end,
  folder = function(path)
    return core.hash(table.concat(files.list(path), "/"))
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
    return fingerprint.of(package.loaded[name] or package.preload[name])
  end,
  cuda = function(request)
    local _ <close> = inputs.quiet()
    return nvcc.key(literal.decode(request)) or inputs.ABSENT
  end,
  -- Which file a name stands for can depend on where the script is.
  place = function()
    local search_path = (log.search_path or package.path):gsub("[^;]+", files.shipped_name)
    return core.hash(files.way_between(".", options.script_folder()) .. search_path)
  end,
}

local IS_OF_A_PATH = { file = true, mode = true, attributes = true, folder = true }

---@param kind string
---@param name string
---@return string
---@return string? doubt
local function measure(kind, name)
  return MEASURES[kind](IS_OF_A_PATH[kind] and files.path_of_name(name) or name)
end

---@param reason string?
function inputs.doubt(reason)
  log.doubt = log.doubt or reason
end

---@param kind string
---@param name any
---@param state? string where the caller knows it
local function note(kind, name, state)
  name = type(name) == "number" and tostring(name) or name
  name = IS_OF_A_PATH[kind] and type(name) == "string" and files.shipped_name(name) or name
  local is_kept = log.is_point or kind == "file" or kind == "variable"
  if is_kept and type(name) == "string" and not (log.seen[kind] or {})[name] then
    local doubt
    if not state then
      state, doubt = measure(kind, name)
    end
    log.seen[kind] = log.seen[kind] or {}
    log.seen[kind][name] = state
    inputs.doubt(doubt)
  end
end

---For library code that works quietly, and knows what it depends on.
inputs.add = note

---@param path any
---@return boolean
local function is_outside(path)
  local is_in_library = type(path) == "string" and path:sub(1, #files.library + 1) == files.library .. "/"
  return type(path) == "string" and not log.written[path] and not (is_in_library and path:find "%.lua$")
end

---@param kind string
---@param path any
local function note_path(kind, path)
  if is_outside(path) then
    note(kind, path)
    note("place", "")
  end
end

---Code that is loaded within a point reaches globals that the point's key knows nothing of.
---@param chunk function?
local function note_globals(chunk)
  for _, reach in ipairs(chunk and select(2, bytecode.read(chunk)) or {}) do
    note("global", literal.encode(reach.path))
  end
end

---@param path any nil for the default input
local function reads(path)
  if path == nil and not log.has_own_input then
    inputs.doubt "it reads standard input"
  end
  note_path("file", path)
end

---@param path any
local function runs(path)
  reads(path)
  if log.is_point and (is_outside(path) or log.written[path or ""]) and lfs.attributes(path, "mode") == "file" then
    note_globals((loadfile(path)))
  end
end

---Notes every place that package.searchpath looks at.
---@param ... any its arguments
---@return string? path
local function searches(...)
  local name, templates = ...
  for template in (pcall(package.searchpath, ...) and templates or ""):gmatch "[^;]+" do
    local here, missed = package.searchpath(name, template, select(3, ...))
    note_path("mode", here or (missed or ""):match "'(.*)'")
    if here then
      return here
    end
  end
  return nil
end

---@param name any
local function requires(name)
  if type(name) ~= "string" or name:find "^gpux%." then
    return
  end
  note("module", name)
  local path = not package.loaded[name] and (searches(name, package.path) or searches(name, package.cpath))
  if path then
    runs(path)
  end
end

---@param reason string
---@return function
local function doubts(reason)
  return function()
    inputs.doubt(reason)
  end
end

local LISTENERS = {
  io = {
    open = function(path, mode)
      mode = tostring(mode or "r")
      if mode:find "^w" and path then
        log.written[path] = true
      elseif mode:find "[r+]" then
        note_path("file", path)
      end
    end,
    lines = reads,
    input = function(path)
      reads(path)
      log.has_own_input = log.has_own_input or path ~= nil
    end,
    read = function()
      reads(nil)
    end,
    output = function(path)
      log.written[path or ""] = path and true
    end,
    popen = doubts "it runs another program",
  },
  os = {
    getenv = function(name)
      note("variable", name)
    end,
    rename = function(from, to) -- to itself, it asks whether the file exists
      note_path("mode", from == to and from)
    end,
    execute = doubts "it runs another program",
    time = doubts "it reads the time",
    date = doubts "it reads the time",
  },
  package = { searchpath = searches },
  math = {
    randomseed = function(seed)
      inputs.doubt(seed == nil and "it seeds math.random at random" or nil)
    end,
  },
  lfs = {
    attributes = function(path, field)
      note_path("mode", path)
      note_path("attributes", field ~= "mode" and path)
    end,
    dir = function(path)
      note_path("folder", path)
    end,
    symlinkattributes = doubts "it looks at a link",
    currentdir = doubts "it depends on the current folder",
    chdir = doubts "it changes the current folder",
  },
  _G = {
    loadfile = runs,
    dofile = runs,
    load = function(source)
      inputs.doubt(type(source) == "function" and "it loads code piece by piece" or nil)
      note_globals(log.is_point and type(source) == "string" and load(source) or nil)
    end,
    require = requires,
  },
}

for name, listeners in pairs(LISTENERS) do
  local module = package.loaded[name]
  for field, listener in pairs(listeners) do
    module[field] = core.spy(module[field], function(first, ...)
      local path = data_file.path_of(first)
      if quiet_depth == 0 then
        local _ <close> = inputs.quiet()
        listener(path or first, ...)
      end
      return path
    end)
  end
end
-- Only now, so that a function kept from before, which notes nothing, cannot be hashed.
for _, name in ipairs { "_G", "coroutine", "debug", "io", "lfs", "math", "os", "package", "string", "table", "utf8" } do
  fingerprint.name_functions(name, package.loaded[name])
end

---Starts a new log: of a script, or of the point that this process computes.
---@param is_point boolean
function inputs.start(is_point)
  log, quiet_depth = { seen = {}, written = {}, cache = {}, is_point = is_point }, 0
  if is_point then
    log.globals, log.search_path = tables.merge(_G), package.path
  end
end

---A place for what was made from files. A point starts with an empty one, and so reads them itself.
---@return table
function inputs.cache()
  return log.cache
end

---@return gpux.Inputs
---@return string? doubt why they may not be all
function inputs.seen()
  return log.seen, log.doubt
end

---A test of whether a point's inputs are still as it found them. It looks at each only once.
---@return fun(seen: gpux.Inputs): boolean
function inputs.checker()
  local states = {}
  return function(seen)
    for kind, hashes in pairs(seen) do
      for name, hash in pairs(hashes) do
        local input = kind .. " " .. name
        states[input] = states[input] or measure(kind, name)
        if states[input] ~= hash then
          return false
        end
      end
    end
    return true
  end
end

return inputs
