-- Shims for the functions that reach outside Lua. A callback here notes what a call depends on.
-- A point that calls a function with no callback, and that is not listed as harmless, is not reused.
local bytecode = require "gpux.reuse.bytecode"
local core = require "gpux.core"
local data_file = require "gpux.data.file"
local files = require "gpux.base.files"
local lfs = require "lfs"
local library = require "gpux.reuse.library"
local literal = require "gpux.base.literal"
local text = require "gpux.base.text"

local shims = {}

local inputs ---@type gpux.InputNotes
local log ---@type gpux.InputLog that of the call being logged

local STANDARD_INPUT = io.stdin
local IS_STANDARD_STREAM = { [io.stdin] = true, [io.stdout] = true, [io.stderr] = true }

---@param kind string
---@param path any
local function note_path(kind, path)
  path = type(path) == "number" and tostring(path) or path
  if type(path) ~= "string" or library.has_file(path) then
    return
  end
  for other in pairs(kind ~= "mode" and kind ~= "writable" and log.appended or {}) do
    inputs.forbid_reuse(files.same(path, other) and ("it reads %s, which it adds to"):format(path) or nil)
  end
  if not log.written[path] then
    inputs.add(kind, path)
    inputs.add("place", "")
  elseif kind == "modification" or kind == "attributes" then
    inputs.forbid_reuse "it reads the time"
  end
end

---Code that is loaded within a point reaches globals that the point's key knows nothing of.
---@param chunk function?
local function note_globals(chunk)
  for _, reach in ipairs(chunk and select(2, bytecode.read(chunk)) or {}) do
    inputs.add("global", literal.encode(reach.path))
  end
end

---@param path any nil for the default input
local function reads(path)
  if path == STANDARD_INPUT or path == nil and not log.has_own_input then
    inputs.forbid_reuse "it reads standard input"
  end
  note_path("file", path)
end

---@param path any
local function writes(path)
  if type(path) == "string" then
    note_path("writable", path)
    log.written[path] = inputs.is_writable(path) or nil
  end
end

---@param path any nil for standard input
local function reads_code(path)
  reads(path or STANDARD_INPUT)
  if type(path) == "string" then
    text.check_module(path)
  end
end

---@param path any nil for standard input
local function runs(path)
  reads_code(path)
  if log.is_point and type(path) == "string" and not library.has_file(path) then
    note_globals(lfs.attributes(path, "mode") == "file" and loadfile(path) or nil)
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

---@param path any
local function looks_for(path)
  note_path("mode", path)
end

---@param from any
---@param to any
local function moves(from, to)
  if from == to then -- it asks whether the file exists
    looks_for(from)
  elseif log.written[from or ""] then
    writes(to)
    log.written[from] = nil
  else
    inputs.forbid_reuse "it moves a file that it did not write"
  end
end

---@param reason string
---@return function
local function forbids_reuse(reason)
  return function()
    inputs.forbid_reuse(reason)
  end
end

-- Their results follow from their arguments. So do those of Lua's other modules, but for the callbacks below.
local HARMLESS = {
  debug = { getmetatable = true, setmetatable = true },
  io = { close = true, flush = true, tmpfile = true, type = true, write = true },
  lfs = {},
  os = { difftime = true, exit = true },
  package = {},
  ["gpux.core"] = { read_cells = true, shim = true }, -- the first is called for each line of a data file
}

-- No result depends on what these give the library itself.
local TRUSTED_IN_LIBRARY = {
  debug = true,
  ["gpux.core"] = true,
  collectgarbage = true,
  dump = true,
  rename = true,
  seek = true,
  symlinkattributes = true,
}

local CALLBACKS = {
  io = {
    open = function(path, mode)
      mode = tostring(mode or "r")
      if mode:find "^w%+?b*$" then
        return writes(path)
      elseif mode:find "[r+]" then
        note_path("file", path)
      end
      if mode:find "^a" and type(path) == "string" then
        note_path("writable", path)
        log.appended[path] = not log.written[path] or nil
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
      inputs.forbid_reuse(path == nil and io.output() ~= io.stdout and "it takes the script's output file" or nil)
      writes(path)
    end,
    popen = forbids_reuse "it runs another program",
  },
  os = {
    getenv = function(name)
      inputs.add("variable", name)
    end,
    remove = looks_for,
    setlocale = function() end, -- every key covers the script's
    rename = moves,
    execute = forbids_reuse "it runs another program",
    time = forbids_reuse "it reads the time",
    date = forbids_reuse "it reads the time",
    clock = forbids_reuse "it reads the time",
  },
  package = { searchpath = searches },
  math = {
    randomseed = function(seed)
      inputs.forbid_reuse(seed == nil and "it seeds math.random at random" or nil)
    end,
  },
  string = { dump = forbids_reuse "it calls string.dump" },
  lfs = {
    attributes = function(path, field)
      note_path((field == "mode" or field == "size" or field == "modification") and field or "attributes", path)
    end,
    dir = function(path)
      note_path("folder", path)
    end,
    mkdir = function(path)
      looks_for(path)
      note_path("writable", path)
    end,
  },
  _G = {
    collectgarbage = function(option)
      inputs.forbid_reuse(option == "count" and "it asks how much memory it uses" or nil)
    end,
    loadfile = runs,
    dofile = runs,
    load = function(source)
      inputs.forbid_reuse(type(source) == "function" and "it loads code piece by piece" or nil)
      note_globals(log.is_point and type(source) == "string" and load(source) or nil)
    end,
    require = function(name)
      if not library.is_its_name(name) then -- every key covers those
        inputs.add("module", name)
        local path = not (library.LOADED[name] or library.PRELOAD[name]) and searches(name, package.path)
        if path then -- now, as Lua's searcher does not return from a file that it cannot compile
          reads_code(path)
        end
      end
    end,
  },
}

---@param callback function
---@param first any
---@param ... any
local function log_call(callback, first, ...)
  local open = inputs.open_log()
  if open then
    local _ <close> = inputs.quiet()
    log = open
    callback(first, ...)
  end
end

---@param module table
---@param field string
---@param callback function
---@param name? string the module's
local function replace(module, field, callback, name)
  module[field] = core.shim(module[field], function(first, ...)
    local path = data_file.path_of(first)
    log_call(callback, path or first, ...)
    return path
  end, (TRUSTED_IN_LIBRARY[name or ""] or TRUSTED_IN_LIBRARY[field]) and library.SOURCE or nil)
end

---@param name string of a module
---@param field string
local function distrust(name, field)
  replace(package.loaded[name], field, function()
    inputs.forbid_reuse(("it calls %s.%s"):format(name, field))
    -- The others reach what the library keeps to itself, which no key covers.
    if name == "debug" and field ~= "getinfo" and field ~= "traceback" then
      library.forbid_reuse("the script calls debug." .. field)
    end
  end, name)
end

local function shim_open_files()
  local methods = getmetatable(STANDARD_INPUT).__index
  for _, name in ipairs { "read", "lines" } do
    methods[name] = core.shim(methods[name], function(file)
      if file == STANDARD_INPUT then
        log_call(reads, file)
      end
    end)
  end
  replace(methods, "seek", function(file)
    inputs.forbid_reuse(
      (IS_STANDARD_STREAM[file] or next(log.appended)) and "it may seek in a file that it adds to" or nil
    )
  end)
end

---@param name any
---@param loader any what a searcher found
---@param place any where
local function note_search(name, loader, place)
  local path = searches(name, package.path)
  if not path then
    searches(name, package.cpath)
  end
  if type(loader) ~= "function" or loader == library.PRELOAD[name] then
    return
  elseif path and place == path then
    runs(path)
  else
    inputs.forbid_reuse(("it loads the module %s, which is no Lua file"):format(name))
  end
end

local function shim_searchers()
  for i, search in ipairs(package.searchers) do
    package.searchers[i] = function(name)
      local loader, place = search(name)
      log_call(note_search, name, loader, place)
      local is_kept = library.has_file(place) and not (inputs.open_log() or {}).is_point
      return is_kept and library.with_snapshot(loader) or loader, place
    end
  end
end

---@param notes gpux.InputNotes
function shims.install(notes)
  inputs = notes
  for name, callbacks in pairs(CALLBACKS) do
    for field, callback in pairs(callbacks) do
      replace(package.loaded[name], field, callback)
    end
  end
  for name, harmless in pairs(HARMLESS) do
    for field, value in pairs(package.loaded[name]) do
      local is_known = (CALLBACKS[name] or {})[field] or harmless[field]
      if not is_known and type(value) == "function" and debug.getinfo(value, "S").what == "C" then
        distrust(name, field)
      end
    end
  end
  shim_open_files()
  shim_searchers()
  -- Only now, so that a function kept from before, which notes nothing, cannot be hashed.
  library.name_standard_functions()
end

return shims
