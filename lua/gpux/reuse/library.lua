-- The library and Lua's own functions, as far as a key can cover them. Their versions cover them
-- as they were loaded. So the library's tables are copied then, and a key also covers what differs.
local core = require "gpux.core"
local defer = require "gpux.base.defer"
local files = require "gpux.base.files"
local options = require "gpux.base.options"
local tables = require "gpux.base.tables"

local library = {}

library.SOURCE = "@" .. files.library .. "/"

-- `require` keeps to these, whatever a script puts in their places.
library.LOADED, library.PRELOAD = package.loaded, package.preload

---A name for each object that the versions cover.
---@type table<any, string>
library.names = setmetatable({ [io.stdout] = "stdout", [io.stderr] = "stderr" }, { __mode = "k" })

local BASIC_FUNCTIONS = [[assert collectgarbage dofile error getmetatable ipairs load loadfile next pairs pcall print
  rawequal rawget rawlen rawset require select setmetatable tonumber tostring type warn xpcall]]
local STANDARD_MODULES = "coroutine debug io math os string table utf8"

-- How points are computed, which has no bearing on their results.
local RUN_OPTIONS = "jobs out fresh slurm shard job program script is_replay on_study failed_points"

local METATABLE = {} -- its key in a copy

local modules = {} ---@type table<string, any> the library's own, as they were loaded
local waiting = {} ---@type string[] those of them that are not copied yet
local unnamed = {} ---@type string[] those that are copied, and not named yet
local copies = {} ---@type table<table|function, table> of each table's fields; empty for a function
local foreign = {} ---@type table<string, function> others' functions that the library took as it loaded
local depth, has_snapshot, no_reuse = 0, false, nil

-- Lua's own, and not their shims.
local getinfo, getmetatable, getupvalue, searchpath =
  debug.getinfo, debug.getmetatable, debug.getupvalue, package.searchpath

---@param value any
---@return string? # nil unless it is a function of the library
function library.place(value)
  local info = type(value) == "function" and getinfo(value, "S")
  if info and info.source:sub(1, #library.SOURCE) == library.SOURCE then
    return info.source:sub(#library.SOURCE) .. info.linedefined
  end
  return nil
end

---@param path any
---@return boolean
function library.has_file(path)
  local is_within = type(path) == "string" and path:sub(1, #files.library + 1) == files.library .. "/"
  return is_within and path:find("^[^.]*%.lua$", #files.library + 1) ~= nil
end

---@param name any a module's
---@return boolean
function library.is_its_name(name)
  return name == "gpux" or type(name) == "string" and name:find "^gpux%." ~= nil
end

local function copy_waiting()
  local is_excluded = { [library.LOADED] = true, [library.names] = true }
  for name, module in pairs(library.LOADED) do
    is_excluded[module] = not modules[name] or name == "gpux.reuse.library" or nil
  end
  table.sort(waiting)
  core.snapshot(
    tables.map(waiting, function(name)
      return modules[name]
    end),
    copies,
    is_excluded,
    METATABLE
  )
  unnamed, waiting = tables.join(unnamed, waiting), {}
end

---Takes the library as it is now for what its version covers. Call it before a script can change it.
---@param is_alone? boolean no other code has run, so each module of its name is its own
function library.snapshot(is_alone)
  if has_snapshot then
    return
  end
  has_snapshot = true
  for name, module in pairs(library.LOADED) do
    local is_known = is_alone or module == core
    if library.is_its_name(name) and (is_known or library.has_file(searchpath(name, package.path))) then
      modules[name], waiting[#waiting + 1] = module, name
    end
  end
  for name, class in pairs(debug.getregistry()) do
    if library.is_its_name(name) and type(class) == "table" then -- of the engine's objects
      modules["class " .. name], waiting[#waiting + 1] = class, "class " .. name
    end
  end
  copy_waiting()
end

---@param loader function of one of the library's modules
---@return function # that also has the module copied
function library.with_snapshot(loader)
  return not has_snapshot and loader
    or function(name, path)
      depth = depth + 1
      local _ <close> = defer(function()
        depth = depth - 1
        if depth == 0 then -- not before, as modules add to each other's tables
          copy_waiting()
        end
      end)
      local module = loader(name, path)
      modules[name], waiting[#waiting + 1] = module or true, name
      return module
    end
end

---Names what was copied by the first of the shortest ways to it, which is the same in every run.
function library.name_objects()
  library.snapshot()
  local names, queue = library.names, {}
  local function reach(object, name)
    if not copies[object] or names[object] then
      return
    elseif type(object) == "function" and not library.place(object) and getinfo(object, "S").what ~= "C" then
      foreign[name] = object
    else
      names[object], queue[#queue + 1] = name, object
    end
  end
  for _, name in ipairs(unnamed) do
    reach(modules[name], name)
  end
  unnamed = {}
  for _, object in ipairs(queue) do
    local fields, name = copies[object], names[object]
    local keys = tables.keep(tables.sorted_keys(fields), function(key)
      return copies[fields[key]]
    end)
    for _, key in ipairs(keys) do
      reach(fields[key], ("%s.%s"):format(name, key == METATABLE and "(metatable)" or key))
    end
    for i = 1, type(object) == "function" and getinfo(object, "u").nups or 0 do
      local variable, held = getupvalue(object, i)
      if copies[held] then
        reach(held, name .. "/" .. variable)
      end
    end
  end
end

---@return table<string, any>
local function standard_library()
  local found = { searchers = package.searchers, lfs = library.LOADED.lfs, locale = os.setlocale() }
  for name in (BASIC_FUNCTIONS .. " " .. STANDARD_MODULES):gmatch "%S+" do
    found[name] = _G[name]
  end
  found.print = nil -- no result of the library's depends on it, and scripts do send it to a file
  found.metatables = { getmetatable(nil), getmetatable(true), getmetatable(0), getmetatable "", getmetatable(print) }
  found.file_methods = getmetatable(io.stderr)
  return found
end

---Names Lua's own functions as they are now, so that a later alias cannot pass for another.
function library.name_standard_functions()
  local function name(value, path)
    if type(value) == "function" and getinfo(value, "S").what == "C" then
      local other = library.names[value]
      library.names[value] = other and other < path and other or path
    end
  end
  for basic in BASIC_FUNCTIONS:gmatch "%S+" do
    name(_G[basic], basic)
  end
  local owners = { text = getmetatable "", file = getmetatable(io.stderr), ["file:"] = getmetatable(io.stderr).__index }
  for module in (STANDARD_MODULES .. " package lfs"):gmatch "%S+" do
    owners[module] = library.LOADED[module]
  end
  for owner, members in pairs(owners) do
    for key, value in pairs(members) do
      name(value, owner .. "." .. key)
    end
  end
  library.names[os.exit] = "os.exit" -- in whatever form, it ends the point
  for i, searcher in ipairs(package.searchers) do
    library.names[searcher] = "package.searchers." .. i
  end
end

---@param t table
---@param fields table its copy
---@return table<any, any[]> # each changed field's value, in a list as it may be nil
local function changes_to(t, fields)
  local changes = {}
  for key, value in next, t do
    if not rawequal(value, fields[key]) then
      changes[key] = { value }
    end
  end
  for key in next, fields do
    if key ~= METATABLE and rawget(t, key) == nil then
      changes[key] = {}
    end
  end
  for name in (t == options and RUN_OPTIONS or ""):gmatch "%S+" do
    changes[name] = nil
  end
  changes["(metatable)"] = not rawequal(getmetatable(t), fields[METATABLE]) and { getmetatable(t) } or nil
  return changes
end

---All that a script may have changed about the library and Lua's own functions.
---@return table
---@return string? no_reuse why no key can be trusted
function library.state()
  library.name_objects()
  local changed, replaced = {}, {}
  for object, fields in pairs(copies) do
    local changes = type(object) == "table" and library.names[object] and changes_to(object, fields)
    if changes and next(changes) ~= nil then
      changed[library.names[object]] = changes
    end
  end
  for place, held in pairs { loaded = library.LOADED, preload = library.PRELOAD } do
    for name, module in pairs(held) do
      local is_own = rawequal(library.LOADED[name], modules[name]) and modules[name]
      if library.is_its_name(name) and not is_own then
        replaced[place .. " " .. name] = module
      end
    end
  end
  return { standard_library(), changed, replaced, foreign }, no_reuse
end

---@param reason string why no key can be trusted any more
function library.forbid_reuse(reason)
  no_reuse = no_reuse or reason
end

return library
