-- Table helpers. Nothing in gpux may depend on the order of `pairs`.
local tables = {}

---@param a any
---@param b any
---@return boolean
local function precedes(a, b)
  if type(a) == "number" and type(b) == "number" then
    return a < b
  end
  return type(a) .. tostring(a) < type(b) .. tostring(b)
end

---@param t table
---@return any[]
function tables.sorted_keys(t)
  local keys, all_text = {}, true
  for key in pairs(t) do
    keys[#keys + 1], all_text = key, all_text and type(key) == "string"
  end
  table.sort(keys, not all_text and precedes or nil)
  return keys
end

---A function of a list's item, or the name of the field to take from it.
---@alias gpux.Selector string|integer|fun(item: any, index: integer): any

---@param selector gpux.Selector
---@return function
local function as_function(selector)
  return type(selector) == "function" and selector or function(item)
    return item[selector]
  end
end

---@param list any[]
---@param selector gpux.Selector
---@return any[]
function tables.map(list, selector)
  local mapped, transform = {}, as_function(selector)
  for i, item in ipairs(list) do
    mapped[i] = transform(item, i)
  end
  return mapped
end

---@param list any[]
---@param selector gpux.Selector
---@return any[]
function tables.keep(list, selector)
  local kept, accepts = {}, as_function(selector)
  for _, item in ipairs(list) do
    kept[#kept + 1] = accepts(item) and item or nil
  end
  return kept
end

---@param list table[]
---@param field string
---@param value any
---@return any[] # the items that have this value there
function tables.where(list, field, value)
  return tables.keep(list, function(item)
    return item[field] == value
  end)
end

---@param list any[]
---@param selector gpux.Selector
---@return any # the first item that it accepts, if any
function tables.any(list, selector)
  local accepts = as_function(selector)
  for _, item in ipairs(list) do
    if accepts(item) then
      return item
    end
  end
  return nil
end

---A stable sort of distinct items, into a new list.
---@param list any[]
---@param selector gpux.Selector
---@return any[]
function tables.sorted(list, selector)
  local sorted, key_of, keys, places = {}, as_function(selector), {}, {}
  for i, item in ipairs(list) do
    sorted[i], keys[item], places[item] = item, key_of(item), i
  end
  table.sort(sorted, function(a, b)
    return keys[a] < keys[b] or keys[a] == keys[b] and places[a] < places[b]
  end)
  return sorted
end

---@param list any[]
---@param selector gpux.Selector nil counts as 0
---@return any
function tables.sum(list, selector)
  local sum, value_of = 0, as_function(selector)
  for i, item in ipairs(list) do
    sum = sum + (value_of(item, i) or 0)
  end
  return sum
end

---@param list any[]
---@param selector gpux.Selector
---@return any # at least 0
function tables.max(list, selector)
  local most, value_of = 0, as_function(selector)
  for i, item in ipairs(list) do
    most = math.max(most, value_of(item, i))
  end
  return most
end

---@param list any[]
---@return table<any, true>
function tables.as_set(list)
  local set = {}
  for _, item in ipairs(list) do
    set[item] = true
  end
  return set
end

---The items that are not among the unwanted ones.
---@param list any[]
---@param unwanted any[]
---@return any[]
function tables.without(list, unwanted)
  local is_unwanted = tables.as_set(unwanted)
  return tables.keep(list, function(item)
    return not is_unwanted[item]
  end)
end

---@param list any[]
---@param wanted any
---@return integer?
function tables.find(list, wanted)
  for i, item in ipairs(list) do
    if item == wanted then
      return i
    end
  end
  return nil
end

---A shallow copy in which later tables win.
---@param ... table
---@return table
function tables.merge(...)
  local merged = {}
  for _, t in ipairs { ... } do
    for key, value in pairs(t) do
      merged[key] = value
    end
  end
  return merged
end

---@param ... any[]
---@return any[]
function tables.join(...)
  local joined = {}
  for _, list in ipairs { ... } do
    table.move(list, 1, #list, #joined + 1, joined)
  end
  return joined
end

---Whether the value is a plain table whose keys are 1 to n.
---@param value any
---@return boolean
function tables.is_list(value)
  if type(value) ~= "table" or getmetatable(value) then
    return false
  end
  local count = 0
  for _ in pairs(value) do
    count = count + 1
  end
  for i = 1, count do
    if value[i] == nil then
      return false
    end
  end
  return true
end

---The place of the first nil, if the value would be a list but for its nils.
---@param value any
---@return integer?
function tables.gap(value)
  if type(value) ~= "table" or getmetatable(value) or tables.is_list(value) then
    return nil
  end
  for key in pairs(value) do
    if math.type(key) ~= "integer" or key < 1 then
      return nil
    end
  end
  return #tables.map(value, type) + 1
end

---@param value any one thing, a list of them, or nil for none
---@return any[]
function tables.listed(value)
  return tables.is_list(value) and value or { value }
end

---The names in each dotted path that has been split so far.
---@type table<string, string[]>
local steps = setmetatable({}, {
  __index = function(known, path)
    known[path] = {}
    for name in path:gmatch "[^.]+" do
      table.insert(known[path], name)
    end
    return known[path]
  end,
})

---@param t table
---@param path string such as "l1.hits"
---@return any
function tables.get(t, path)
  ---@type any
  local value, names = t, steps[path]
  for i = 1, #names do
    if type(value) ~= "table" then
      return nil
    end
    value = value[names[i]]
  end
  return value
end

---@param t table
---@param path string
---@param value any
function tables.set(t, path, value)
  local names = steps[path]
  for i = 1, #names - 1 do
    t[names[i]] = t[names[i]] or {}
    t = t[names[i]]
  end
  t[names[#names]] = value
end

---@param values table<string, any> by dotted path
---@return table
function tables.nested(values)
  local nested = {}
  for path, value in pairs(values) do
    tables.set(nested, path, value)
  end
  return nested
end

---Groups items, keeping the order in which each group first appears.
---@param list any[]
---@param selector gpux.Selector
---@param by_key? table<any, any[]> gains the groups
---@return any[][]
function tables.group(list, selector, by_key)
  by_key = by_key or {}
  local groups, key_of = {}, as_function(selector)
  for _, item in ipairs(list) do
    local key = key_of(item)
    if not by_key[key] then
      by_key[key] = {}
      groups[#groups + 1] = by_key[key]
    end
    table.insert(by_key[key], item)
  end
  return groups
end

---@generic T
---@param text string
---@param rules [string, T][]
---@return T? # that of the first pattern in the text
function tables.first_match(text, rules)
  for _, rule in ipairs(rules) do
    if text:find(rule[1]) then
      return rule[2]
    end
  end
  return nil
end

return tables
