-- The values of nested tables by dotted names. Users' keys may be numbers, or have dots of their own.
local check = require "gpux.base.check"
local format = require "gpux.base.format"
local tables = require "gpux.base.tables"

local dotted = {}

local DEEPEST, MOST_NAMES = 64, 500000
local BOOLEANS = { ["true"] = true, ["false"] = false }

---@param t table
---@param name string
---@return any # under the key that reads so
local function member(t, name)
  local value = t[name]
  if value ~= nil then
    return value
  end
  local key = tonumber(name) or BOOLEANS[name]
  if t[key] == nil and math.type(key) == "float" then -- a name has only 14 of its digits
    for other, its_value in pairs(t) do
      if tostring(other) == name then
        return its_value
      end
    end
  end
  return t[key]
end

---@param t table
---@param name string
---@return any
function dotted.get(t, name)
  local value, dot = member(t, name), name:find(".", 1, true)
  -- A key may be both a group and, with a dot, the start of another.
  while dot and value == nil do
    local inner = member(t, name:sub(1, dot - 1))
    if type(inner) == "table" then
      value = dotted.get(inner, name:sub(dot + 1))
    end
    dot = name:find(".", dot + 1, true)
  end
  return value
end

---Makes the groups on the way. Where a value is in a group's place, the rest of the name is one key.
---@param t table
---@param name string
---@param value any
function dotted.set(t, name, value)
  for _ = 1, DEEPEST - 1 do
    local group, rest = name:match "^([^.]+)%.(.+)"
    if not group or (t[group] ~= nil and type(t[group]) ~= "table") then
      break
    end
    t[group] = t[group] or {}
    t, name = t[group], rest
  end
  t[name] = value
end

---Marks a value in a tree of keys.
local LEAF = {}

---Adds the table's keys to a tree of them. A list of plain values is one value.
---@param t table
---@param tree table
---@param depth integer
---@param room { left: integer } for keys
local function add_keys(t, tree, depth, room)
  if depth > DEEPEST then
    check.fail("a table of metrics or columns holds itself, or is deeper than the limit of %d levels", DEEPEST)
  end
  for key, value in pairs(t) do
    local branch = tree[key]
    if not branch then
      branch, room.left = {}, room.left - 1
      tree[key] = branch
      if room.left < 0 then
        check.fail("the metrics have more names than the limit of %d; return a long series as a list", MOST_NAMES)
      end
    end
    if type(value) ~= "table" then
      branch[LEAF] = true
    elseif next(value) == nil or (value[1] ~= nil and tables.is_list(value)) then
      branch[LEAF] = branch[LEAF] or (value[1] ~= nil and type(value[1]) ~= "table") or nil
    else
      add_keys(value, branch, depth + 1, room)
    end
  end
end

---@param tree table
---@param prefix string
---@param names string[]
---@return string[] names
local function list_leaves(tree, prefix, names)
  for _, key in ipairs(tables.sorted_keys(tree)) do
    if key ~= LEAF then
      local name = prefix .. (type(key) == "table" and format.exact(key) or tostring(key))
      names[#names + 1] = tree[key][LEAF] and name
      list_leaves(tree[key], name .. ".", names)
    end
  end
  return names
end

---The names of the values that any of the tables has.
---@param list table[]
---@param prefix string
---@return string[]
function dotted.names(list, prefix)
  local tree, room = {}, { left = MOST_NAMES }
  for _, t in ipairs(list) do
    add_keys(t, tree, 1, room)
  end
  return list_leaves(tree, prefix, {})
end

return dotted
