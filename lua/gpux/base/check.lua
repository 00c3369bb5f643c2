-- Checks on what users pass in. Every failure names the user's line, not the library's.
local core = require "gpux.core"
local format = require "gpux.base.format"
local tables = require "gpux.base.tables"

local check = {}

local LIBRARY = debug.getinfo(1, "S").source:match "^(.*/)base/"
core.set_library(LIBRARY)

---@param template string
---@param ... any
---@return any
function check.fail(template, ...)
  return core.fail(template:format(...))
end

---A message on standard error.
---@param template string
---@param ... any
function check.say(template, ...)
  io.stderr:write("gpux: ", format.message(template:format(...)), "\n")
end

local warned = {}

---Prints each warning once.
---@param message string
function check.warn(message)
  if not warned[message] then
    warned[message] = true
    check.say("warning: %s", message)
  end
end

---For an error's message. A class whose `__tostring` would not do there has a `__describe`.
---@param value any
---@return string
function check.describe(value)
  if type(value) == "string" then
    return '"' .. value .. '"'
  end
  local metatable = getmetatable(value)
  if type(metatable) == "table" and (metatable.__describe or metatable.__tostring) then
    return (metatable.__describe or tostring)(value)
  end
  if type(value) == "table" or type(value) == "function" or type(value) == "userdata" then
    return "a " .. type(value)
  end
  return tostring(value)
end

---Whether the value is one of the library's, such as a workload, and so no table of fields.
---@param value any
---@return boolean
function check.is_object(value)
  local class = getmetatable(value)
  local show = type(class) == "table" and rawget(class, "__tostring")
  return type(show) == "function" and debug.getinfo(show, "S").source:sub(1, #LIBRARY) == LIBRARY
end

---@param a string
---@param b string
---@return integer
local function edit_distance(a, b)
  local row = {}
  for j = 0, #b do
    row[j] = j
  end
  for i = 1, #a do
    local diagonal = row[0]
    row[0] = i
    for j = 1, #b do
      local replaced = diagonal + (a:byte(i) == b:byte(j) and 0 or 1)
      diagonal = row[j]
      row[j] = math.min(replaced, row[j] + 1, row[j - 1] + 1)
    end
  end
  return row[#b]
end

---The nearest known name, or else all of them.
---@param name any
---@param known string[]
---@param shown? string[] a shorter list to give
---@return string
function check.suggestion(name, known, shown)
  local typed = tostring(name):sub(1, 100)
  local best, least = nil, 2 + #typed // 3
  for _, candidate in ipairs(known) do
    local distance = edit_distance(typed:lower(), candidate:lower())
    if candidate:sub(-#typed - 1) == "." .. typed then
      distance = 1
    end
    if distance < least then
      best, least = candidate, distance
    end
  end
  local hint = #known > 0 and "the choices are " .. table.concat(shown or known, ", ") or "there are none"
  return best and ("did you mean '%s'?"):format(best) or hint
end

---@param what string such as "launch field"
---@param name any
---@param known string[]
---@return any
function check.unknown(what, name, known)
  return check.fail("unknown %s '%s'; %s", what, tostring(name):sub(1, 100), check.suggestion(name, known))
end

---@generic T
---@param what string
---@param name T
---@param known string[]
---@return T
function check.one_of(what, name, known)
  return tables.find(known, name) and name or check.unknown(what, name, known)
end

---The known name that differs only in letter case, spaces, `-` and `_`; otherwise as `unknown`.
---@param what string
---@param name string
---@param known string[]
---@return string
function check.name(what, name, known)
  local function bare(text)
    return (text:lower():gsub("[ _-]", ""))
  end
  return known[tables.find(tables.map(known, bare), bare(name))] or check.unknown(what, name, known)
end

---@param what string
---@param value any
---@param expected string
---@return any
function check.wrong(what, value, expected)
  return check.fail("%s: got %s, expected %s", what, check.describe(value), expected)
end

---@generic T
---@param what string
---@param value T
---@param expected type
---@return T
function check.type(what, value, expected)
  if type(value) ~= expected then
    check.wrong(what, value, expected == "string" and "text" or "a " .. expected)
  end
  return value
end

---@param what string such as "launch"
---@param t any
---@param known string[]
function check.fields(what, t, known)
  check.type(what, t, "table")
  for _, key in ipairs(tables.sorted_keys(t)) do
    if not tables.find(known, key) then
      if check.is_object(t) then
        check.wrong(what, t, "a table of fields")
      end
      check.unknown(what .. " field", key, known)
    end
  end
end

---A list with a nil in it would pass for a table of fields.
---@generic T
---@param what string
---@param value T
---@return T
function check.no_gap(what, value)
  local gap = tables.gap(value)
  return gap and check.fail("%s: item %d is nil; is a variable's name misspelt?", what, gap) or value
end

---A whole float serves as an integer.
---@param what string
---@param value any
---@param least integer
---@param most? integer
---@return integer
function check.whole(what, value, least, most)
  local whole = type(value) == "number" and math.tointeger(value)
  if not whole or whole < least or whole > (most or math.maxinteger) then
    local range = most and ("from %d to %d"):format(least, most) or ("of at least %d"):format(least)
    return check.wrong(what, value, "a whole number " .. range)
  end
  return whole
end

---@param what string
---@param value any
---@param least integer
---@param most? integer
---@return integer?
function check.optional_whole(what, value, least, most)
  return value ~= nil and check.whole(what, value, least, most) or nil
end

---A workload's or a policy's parameters with some changed. A number stays a number.
---@param owner string
---@param old table<string, any>
---@param changes table<string, any>
---@return table<string, any>
function check.changed_parameters(owner, old, changes)
  local params = tables.merge(old)
  for _, name in ipairs(tables.sorted_keys(changes)) do
    local new = changes[name]
    if old[name] == nil then
      check.unknown(owner .. " parameter", name, tables.sorted_keys(old))
    elseif type(old[name]) == "number" then
      check.type(owner .. " parameter " .. name, new, "number")
      new = math.type(old[name]) == "integer" and math.tointeger(new) or new
    end
    params[name] = new
  end
  return params
end

return check
