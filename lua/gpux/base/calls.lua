-- Mistakes in using gpux's functions and objects, which Lua lets pass or reports without a hint.
local check = require "gpux.base.check"
local files = require "gpux.base.files"
local tables = require "gpux.base.tables"

local calls = {}

-- Where the settings go that a function does not take.
local ADVICE = {
  ["gpux.arch"] = '; write gpux.arch("v100"):with { ... }',
  ["gpux.device"] = '; write gpux.device(gpux.arch("v100"):with { ... })',
  ["gpux.system"] = "; write gpux.system { arch = ..., gpus = ... }",
  ["gpux.workload"] = '; set its parameters with :with, as in gpux.workload("vecadd"):with { n = 64 }',
  ["gpux.estimate.costs"] = "; write gpux.estimate.costs(name):with { ... }",
}
local ADVICE_FOR_WITH = "; put the changes in one table, or call :with twice"

local PLACES_OF_SETTINGS = {
  jobs = "on the command line, as -j N",
  out = "on the command line, as --out FOLDER",
  fresh = "on the command line, as --fresh",
  shard = "on the command line, as --shard I/N",
  slurm = "to gpux.sweep, with --slurm on the command line",
  seed = "to gpux.sweep",
  timeout = "to gpux.sweep",
  costs = "to gpux.sweep",
  sampling = "to a launch, gpux.run or gpux.sweep",
  threads = "to a launch or gpux.run",
  max_cycles = "to a launch",
}

-- Methods that only the library calls.
local INTERNAL = { "queue_launch", "describe", "identity" }

---@param frame debuginfo? with its source and line
---@return string # its file from that line on; empty if it has none
local function source_from(frame)
  local is_read, text = pcall(files.read, frame and frame.source:match "^@(.*)")
  local start = 1
  for _ = 2, frame and is_read and frame.currentline or 0 do
    start = text:match("\n()", start) or #text + 1
  end
  return is_read and text:sub(start) or ""
end

---By place, as a loop may make a call a million times.
---@type table<string, number>
local written_counts = {}

---How many arguments the script spells out in a call.
---@param name string? by which it calls the function
---@param caller debuginfo?
---@return number # infinite if its text does not show that
local function count_written(name, caller)
  if not (name and caller) then
    return math.huge
  end
  local place = ("%s:%d %s"):format(caller.source, caller.currentline, name)
  if not written_counts[place] then
    local list = source_from(caller):match("^[^\n]-%f[%w_]" .. name:gsub("%p", "%%%0") .. "%s*(%b())") or "(...)"
    list = list:sub(2, -2)
    for _, nested in ipairs { '%b""', "%b''", "%b()", "%b{}", "%b[]" } do
      list = list:gsub(nested, "")
    end
    local is_open = list:find "%.%.%.%s*$" or list:find "table%.unpack%s*$"
    written_counts[place] = is_open and math.huge or select(2, list:gsub(",", "")) + 1
  end
  return written_counts[place]
end

---Fails if an argument would be dropped. The spare results of a last argument such as `require "x"`,
---`s:gsub(...)` or `assert(x, "why")` are none, as the script did not ask to pass them. Nor is the index
---that a `map` gives to a function that it knows by another name.
---@param name string such as "gpux.arch" or "gpu:launch"
---@param most integer arguments that the function takes, with its `self`
---@param ... any those that it got
function calls.refuse_surplus(name, most, ...)
  local takes, count = most - (name:find ":" and 1 or 0), 0
  for i = most + 1, select("#", ...) do
    count = select(i, ...) == nil and count or i - most + takes
  end
  if count == 0 then
    return
  end
  local called, surplus = debug.getinfo(2, "n"), select(most + 1, ...)
  if called.name and called.name ~= name:match "[%w_]*$" and math.type(surplus) == "integer" then
    return
  end
  local written = count_written(called.name, debug.getinfo(3, "Sl")) + (called.namewhat == "method" and 1 or 0)
  if written > most or type(surplus) == "table" then
    local limit = takes == 0 and "no arguments" or takes == 1 and "1 argument" or takes .. " arguments"
    local advice = ADVICE[name] or name:find ":with$" and ADVICE_FOR_WITH or ""
    check.fail("%s takes %s, and got %d%s", name, limit, count, advice)
  end
end

---@param name string
---@param ... any the arguments of a function that is no method
local function check_first(name, ...)
  if ... == nil then
    check.fail("%s: got nil; is a variable's name misspelt?", name)
  elseif rawequal(..., package.loaded.gpux) then
    check.fail("call it with a dot, as in %s(...)", name)
  end
end

---Makes each public function of a module or a class refuse more arguments than it declares.
---@generic T: table
---@param members T
---@param prefix string such as "gpux." or, for methods, "gpu:"
---@return T
function calls.guard(members, prefix)
  local is_module = prefix:find "%.$"
  for key, action in pairs(members) do
    local shape = type(action) == "function" and key:find "^%a" and debug.getinfo(action, "u")
    if shape and not shape.isvararg and not tables.find(INTERNAL, key) then
      local name, most = prefix .. key, shape.nparams
      members[key] = function(...)
        local count = select("#", ...)
        if is_module and count > 0 then
          check_first(name, ...)
        end
        if count > most then
          calls.refuse_surplus(name, most, ...)
        end
        return action(...)
      end
    end
  end
  return members
end

---Makes a class's objects refuse a field that they do not have, since nothing would read it.
---@param class table
---@param what string such as "a device"
---@param advice string where such a setting belongs
---@param optional? string[] fields that may be absent, and take effect when they are set
function calls.seal(class, what, advice, optional)
  function class.__newindex(self, name, value)
    if not tables.find(optional or {}, name) then
      check.fail("cannot set '%s' of %s; %s", tostring(name), what, advice)
    end
    rawset(self, name, value)
  end
end

---Makes `gpux` refuse a setting, which nothing would read. A script may add anything else to it.
---@generic T: table
---@param gpux T
---@return T
function calls.refuse_settings(gpux)
  return setmetatable(gpux, {
    __newindex = function(_, name, value)
      if PLACES_OF_SETTINGS[name] then
        check.fail("cannot set gpux.%s; give it %s", name, PLACES_OF_SETTINGS[name])
      end
      rawset(gpux, name, value)
    end,
  })
end

---An `__index` for a sealed class whose objects keep their read-only fields in the table `fixed`. Lua
---tells a class only of assignments to fields that the object itself lacks.
---@param class table
---@return fun(self: table, name: any): any
function calls.index_fixed(class)
  return function(self, name)
    return self.fixed[name] or class[name]
  end
end

---The table in which Lua looked for a method: it follows the nil that was found there.
---@param level integer of the function that made the call
---@return any
local function class_on_stack(level)
  for i = 1, math.huge do
    local name, found = debug.getlocal(level + 1, i)
    if not name or (name == "(temporary)" and found == nil) then
      local _, object = debug.getlocal(level + 1, i + 1)
      local class = name and type(object) ~= "string" and debug.getmetatable(object) or {}
      return type(rawget(class, "__index")) == "table" and class.__index or class
    end
  end
end

---`gpux` or `gpux.estimate`, if the line takes the field from it.
---@param level integer of the function that made the call
---@param field string
---@return any
local function module_in_line(level, field)
  local line, gpux = source_from(debug.getinfo(level + 1, "Sl")):match "[^\n]*", package.loaded.gpux
  return gpux and (line:find("gpux%." .. field) and gpux or line:find("gpux%.estimate%." .. field) and gpux.estimate)
end

---Adds a suggestion to Lua's error for a function that is not there. A missing field must stay nil,
---so this is for a message handler, which still sees the stack.
---@param problem string
---@param level integer of the function that raised it, as the caller would give to debug.getinfo
---@return string
function calls.explain_missing(problem, level)
  local kind, name = problem:match "attempt to call a nil value %((%l+) '([%w_]+)'%)$"
  local owner = kind == "method" and class_on_stack(level + 1) or kind == "field" and module_in_line(level + 1, name)
  local known = tables.keep(type(owner) == "table" and tables.sorted_keys(owner) or {}, function(key)
    return type(owner[key]) == "function"
      and type(key) == "string"
      and key:find "^%a"
      and not tables.find(INTERNAL, key)
  end)
  return #known > 0 and problem .. "; " .. check.suggestion(name, known) or problem
end

return calls
