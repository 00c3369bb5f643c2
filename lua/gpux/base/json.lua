-- JSON whose bytes depend only on the value: keys are sorted, and floats are exact.
local check = require "gpux.base.check"
local dkjson = require "dkjson"
local format = require "gpux.base.format"
local tables = require "gpux.base.tables"

-- An empty table is an object, but for these.
local LISTS = { carveouts = true, launches = true, arguments = true, axes = true, derived = true }

local DEEPEST = 200
local TOO_DEEP = ("it is nested too deeply: the limit is %d levels"):format(DEEPEST)

---@param text string
---@return table # which dkjson writes as that text
local function verbatim(text)
  return setmetatable({}, {
    __tojson = function()
      return text
    end,
  })
end

---@param value any
---@param key any under which it stands
---@param depth integer
---@return any
local function prepared(value, key, depth)
  if math.type(value) == "float" and math.abs(value) < math.huge then
    return verbatim(format.exact(value))
  elseif value == nil or type(value) == "boolean" or type(value) == "number" then
    return value
  elseif type(value) ~= "table" or getmetatable(value) then
    return format.exact(value)
  elseif depth > DEEPEST then
    check.fail("cannot write a table as JSON: it holds itself, or %s", TOO_DEEP)
  end
  local copy, order, is_list = {}, {}, tables.is_list(value) and (#value > 0 or LISTS[key])
  -- dkjson writes a list's gaps as nulls, unless it is mostly gaps.
  local has_only_places = is_list or tables.gap(value)
  for i, own_name in ipairs(tables.sorted_keys(value)) do
    local name = has_only_places and own_name or format.exact(own_name)
    if copy[name] ~= nil then
      check.fail("cannot write a table as JSON: two of its keys read '%s'", name)
    end
    copy[name], order[i] = prepared(value[own_name], name, depth + 1), name
  end
  if #order == 1 and type(copy.n) == "number" then -- dkjson would take it for a list's length
    copy.n = verbatim(dkjson.encode(copy.n) --[[@as string]])
  end
  return setmetatable(copy, { __jsontype = is_list and "array" or "object", __jsonorder = order })
end

---Puts back the bytes that `json.lossless` wrote as surrogates, which dkjson reads as three bytes each.
---@param value any
---@param depth integer
---@return any
local function restored(value, depth)
  if type(value) == "string" then
    return (
      value:gsub("\xED[\xB2\xB3][\x80-\xBF]", function(surrogate)
        return string.char(utf8.codepoint(surrogate, 1, 1, true) & 0xFF)
      end)
    )
  elseif type(value) ~= "table" then
    return value
  end
  assert(depth <= DEEPEST)
  local copy = {}
  for name, item in pairs(value) do
    copy[restored(name, depth)] = restored(item, depth + 1)
  end
  return copy
end

local json = {}

---On one line.
---@param value any
---@return string
function json.encode(value)
  return format.utf8(dkjson.encode(prepared(value, nil, 1)) --[[@as string]])
end

---@param value any
---@param spelling? string as for format.utf8
---@return string
function json.indented(value, spelling)
  return format.utf8(dkjson.encode(prepared(value, nil, 1), { indent = true }) --[[@as string]], spelling)
end

---Indented, and `json.decode` gives back every byte: one that is not UTF-8 is a lone surrogate, \udc80 to \udcff.
---@param value any
---@return string
function json.lossless(value)
  return json.indented(value, "\\udc%02x")
end

---@param text string
---@return any value nil for malformed text
---@return string? problem
function json.decode(text)
  local parsed, value, problem = pcall(function()
    local read, _, fault = dkjson.decode(text, 1, nil, nil, nil)
    return restored(read, 1), fault
  end)
  if not parsed then
    return nil, TOO_DEEP
  end
  return value, problem
end

return json
