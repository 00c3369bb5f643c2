-- Slips in calling gpux's functions, which Lua lets pass or reports without a hint.
local check = require "gpux.check"
local files = require "gpux.files"
local tables = require "gpux.tables"

local calls = {}

-- Where the settings go that a function does not take.
local ADVICE = {
  arch = '; write gpux.arch("v100"):with { ... }',
  device = '; write gpux.device(gpux.arch("v100"):with { ... })',
  system = "; write gpux.system { arch = ..., gpus = ... }",
  ["estimate.costs"] = "; write gpux.estimate.costs(name):with { ... }",
}

-- Methods that only the library calls.
local INTERNAL = { "queue_launch", "describe", "identity" }

---Only a table counts: `gsub`, `assert` and a map over a list all pass on something more.
---@param name string of the function, after "gpux."
---@param most integer arguments that it takes
---@param ... any those that it got
function calls.check(name, most, ...)
  if ... ~= nil and rawequal(..., package.loaded.gpux) then
    check.fail("call it with a dot, as in gpux.%s(...)", name)
  elseif type((select(most + 1, ...))) == "table" then
    check.warn(("gpux.%s ignores its argument %d%s"):format(name, most + 1, ADVICE[name] or ""))
  end
end

---Makes each of the module's functions that takes arguments check its calls.
---@generic T: table
---@param gpux T
---@return T
function calls.guard(gpux)
  for name, action in pairs(gpux) do
    local most = type(action) == "function" and debug.getinfo(action, "u").nparams or 0
    if most > 0 then
      gpux[name] = function(...)
        calls.check(name, most, ...)
        return action(...)
      end
    end
  end
  return gpux
end

---The table in which Lua looked for a method: it follows the nil that was found there.
---@param level integer of the function that made the call
---@return any
local function class_on_stack(level)
  for i = 1, math.huge do
    local name, found = debug.getlocal(level + 1, i)
    if not name or (name == "(temporary)" and found == nil) then
      local _, object = debug.getlocal(level + 1, i + 1)
      return name and type(object) ~= "string" and rawget(debug.getmetatable(object) or {}, "__index")
    end
  end
end

---`gpux` or `gpux.estimate`, if the line takes the field from it.
---@param level integer of the function that made the call
---@param field string
---@return any
local function module_in_line(level, field)
  local frame, gpux, number = debug.getinfo(level + 1, "Sl"), package.loaded.gpux, 0
  local is_read, text = pcall(files.read, frame.source:match "^@(.*)")
  for line in (gpux and is_read and text or ""):gmatch "[^\n]*" do
    number = number + 1
    if number == frame.currentline then
      return line:find("gpux%." .. field) and gpux or line:find("gpux%.estimate%." .. field) and gpux.estimate
    end
  end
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
