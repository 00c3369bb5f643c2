-- A hash of a Lua value and of all that it can reach: fields, metatables, code, captured variables
-- and globals. A class of the library with state outside Lua says what identifies a value through
-- `__identity`.
local bytecode = require "gpux.reuse.bytecode"
local core = require "gpux.core"
local files = require "gpux.base.files"
local library = require "gpux.reuse.library"
local options = require "gpux.base.options"
local tables = require "gpux.base.tables"

local fingerprint = {}

local names = library.names

---Where the function's file is from the script's, since it finds other files from there.
---@param action function
---@return string
local function folder_of(action)
  local source = debug.getinfo(action, "S").source:match "^@(.*)"
  local folder = source and (source:match "^.*/" or ".")
  return folder and (files.shipped_name(folder) or files.way_between(options.script_folder(), folder)) or ""
end

---@class gpux.Walk
---@field parts string[] what is hashed in the end
---@field numbers table<any, integer> of the objects met so far
---@field count integer
---@field queue any[] objects whose contents are still to come, and the variable that led to each
---@field queued table<any, true>
---@field variable string|integer|nil the one being followed
---@field no_reuse string?
local Walk = {}
Walk.__index = Walk

---@param text string
function Walk:text(text)
  self.parts[#self.parts + 1] = string.pack("s8", text)
end

---@param what string
function Walk:cannot_hash(what)
  local where = self.variable and (" through '%s'"):format(self.variable) or ""
  self.no_reuse = self.no_reuse or ("it reaches a %s%s"):format(what, where)
end

---Which object it is, leaving aside what it holds.
---@param object any
function Walk:mention(object)
  if not self.numbers[object] then
    self.count = self.count + 1
    self.numbers[object] = self.count
  end
  self:text("object " .. self.numbers[object])
end

---@param value any
function Walk:value(value)
  local kind = math.type(value) or type(value)
  if kind == "integer" or kind == "float" then
    self.parts[#self.parts + 1] = string.pack(kind == "float" and "jn" or "jj", -#kind, value)
  elseif kind == "string" or kind == "boolean" or kind == "nil" then
    self:text(kind .. tostring(value))
  elseif names[value] then
    self:text("known " .. names[value])
  else
    self:mention(value)
    if not self.queued[value] then
      self.queued[value], self.queue[#self.queue + 1] = true, { value, self.variable }
    end
  end
end

---Only the field at the end of the path counts, so a setting next to it can change freely.
---@param value any
---@param path (string|integer)[]
function Walk:field(value, path)
  for _, key in ipairs(path) do
    if type(value) ~= "table" or (rawget(value, key) == nil and debug.getmetatable(value)) then
      break
    end
    self:mention(value)
    value = rawget(value, key)
  end
  self:value(value)
end

---@param action function
function Walk:closure(action)
  local place, outer = library.place(action), self.variable
  local code, reaches = place, {}
  if place then
    for i = 1, debug.getinfo(action, "u").nups do
      reaches[#reaches + 1] = debug.getupvalue(action, i) ~= "_ENV" and { upvalue = i, path = {} } or nil
    end
  else
    code, reaches = bytecode.read(action)
  end
  self:text(code --[[@as string]])
  self:text(place or folder_of(action))
  for _, reach in ipairs(reaches) do
    local name, value = debug.getupvalue(action, reach.upvalue)
    self.variable = place and outer or name == "_ENV" and reach.path[1] or name
    self:mention(debug.upvalueid(action, reach.upvalue)) -- closures may share a variable
    self:field(value, reach.path)
  end
end

---@param value any
---@return string? text nil for an object
local function plain_text(value)
  local kind = math.type(value) or type(value)
  local is_plain = kind == "string" or kind == "integer" or kind == "float" or kind == "boolean"
  return is_plain and ("%s %q"):format(kind, value) or nil
end

---What sorts an object among a table's keys: its number if it was met before, else a glance at it.
---@param key any
---@param value any
---@return string
function Walk:place_of(key, value)
  if self.numbers[key] or names[key] then
    return "known " .. (self.numbers[key] or names[key])
  end
  local fields = { type(key) == "function" and debug.getinfo(key, "S").what ~= "C" and bytecode.read(key) or "" }
  for name, field in next, type(key) == "table" and key or {} do
    fields[#fields + 1] = (plain_text(name) or "") .. (plain_text(field) or "")
  end
  table.sort(fields)
  return "object " .. (plain_text(value) or "") .. table.concat(fields)
end

---A shim logs when standard input is read. The library's modules count in every key, and no
---point runs argparse.
---@param t table
---@param key any
---@return boolean
local function is_covered(t, key)
  return t == io and key == "stdin" or t == library.LOADED and (library.is_its_name(key) or key == "argparse")
end

---@param t table
---@param length integer of its list part, which is left out
---@return any[]
function Walk:ordered_keys(t, length)
  local by_place = {}
  for key, value in next, t do
    local is_listed = math.type(key) == "integer" and key >= 1 and key <= length
    if not (is_listed or is_covered(t, key)) then
      local place = plain_text(key) or self:place_of(key, value)
      if by_place[place] ~= nil then
        self:cannot_hash "table with keys that cannot be told apart"
        return {}
      end
      by_place[place] = key
    end
  end
  return tables.map(tables.sorted_keys(by_place), function(place)
    return by_place[place]
  end)
end

---@param t table
function Walk:table(t)
  local length = 0
  while rawget(t, length + 1) ~= nil do
    length = length + 1
    self:value(rawget(t, length))
  end
  self:text "keys"
  for _, key in ipairs(self:ordered_keys(t, length)) do
    self:value(key)
    self:value(rawget(t, key))
  end
  self:text "metatable"
  self:value(debug.getmetatable(t))
end

---@param object any
function Walk:contents(object)
  local kind, class = type(object), debug.getmetatable(object) or {}
  self:text(kind)
  if library.place(rawget(class, "__identity")) then
    self:value(class)
    local identity, others = class.__identity(object), {}
    for key, value in next, kind == "table" and object or {} do
      if type(identity) ~= "table" or identity[key] == nil then
        others[key] = value
      end
    end
    self:value(identity)
    self:value(others)
  elseif kind == "table" then
    self:table(object)
  elseif kind == "function" and debug.getinfo(object, "S").what ~= "C" then
    self:closure(object)
  else
    self:cannot_hash(rawget(class, "__name") or (kind == "function" and "C function" or kind))
  end
end

---@param value any
---@param path? (string|integer)[] to the one field of it that counts
---@return string hash
---@return string? no_reuse why the hash may miss a change
function fingerprint.of(value, path)
  library.name_objects()
  local walk = setmetatable({ parts = {}, numbers = {}, count = 0, queue = {}, queued = {} }, Walk)
  walk:field(value, path or {})
  for _, entry in ipairs(walk.queue) do
    walk.variable = entry[2]
    walk:contents(entry[1])
  end
  return core.hash(table.concat(walk.parts)), walk.no_reuse
end

return fingerprint
