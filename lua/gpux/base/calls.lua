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
  code = "to a launch, gpux.run or gpux.sweep",
  threads = "to a launch or gpux.run",
  max_cycles = "to a launch",
}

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
    local is_read, text = pcall(files.read, caller.source:match "^@(.*)")
    local rest = is_read and text:gsub("[^\n]*\n", "", caller.currentline - 1) or ""
    local list = (rest:match("^[^\n]-%f[%w_]" .. name:gsub("%p", "%%%0") .. "%s*(%b())") or "(...)"):sub(2, -2)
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

---Makes each public function of a module or a class refuse more arguments than it declares, and a
---dot in place of a colon or the other way round.
---@generic T: table
---@param members T
---@param prefix string such as "gpux." or, for methods, "gpu:"
---@param class? table the metatable of the methods' objects, unless that is `members`
---@return T
function calls.guard(members, prefix, class)
  class = prefix:find ":$" and (class or members)
  for key, action in pairs(members) do
    if type(action) == "function" and key:find "^%a" then
      local name, shape = prefix .. key, debug.getinfo(action, "u")
      members[key] = function(...)
        local count, first = select("#", ...), ...
        if class and not rawequal(getmetatable(first), class) then
          check.fail("call it with a colon, as in %s(...)", name)
        elseif count > 0 and first == nil then
          check.fail("%s: got nil; is a variable's name misspelt?", name)
        elseif count > 0 and rawequal(first, package.loaded.gpux) then
          check.fail("call it with a dot, as in %s(...)", name)
        elseif count > shape.nparams and not shape.isvararg then
          calls.refuse_surplus(name, shape.nparams, ...)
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

return calls
