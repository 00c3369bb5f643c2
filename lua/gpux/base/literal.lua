-- Plain data as one line of Lua. Unlike JSON it keeps every value exactly (integers apart from
-- floats, NaN, bytes, keys of any type).
local check = require "gpux.base.check"
local core = require "gpux.core"
local format = require "gpux.base.format"
local tables = require "gpux.base.tables"

local literal = {}

local DEEPEST = 32

---A table that is held twice is written twice, so a few small ones could fill any disk.
literal.MOST_VALUES = 1 << 24

local SPELT = { nan = "0/0", inf = "1/0", ["-inf"] = "-1/0" }

local RESERVED = [[and break do else elseif end false for function goto if in local nil not or repeat return then
  true until while]]

---@type table<string, true>
local KEYWORDS = {}
for word in RESERVED:gmatch "%a+" do
  KEYWORDS[word] = true
end

---@param character string
---@return string
local function escaped(character)
  return ("\\%03d"):format(character:byte())
end

---@class gpux.Encoder
---@field other (fun(value: any): any)?
---@field open table<table, true> those that are being written
---@field values integer in the tables so far

---@param encoder gpux.Encoder
---@param value any which is no plain data, or lies too deep
---@return any
local function substitute(encoder, value)
  if encoder.other then
    return encoder.other(value)
  elseif type(value) == "table" and not getmetatable(value) then
    return check.fail("a table holds itself, or is deeper than the limit of %d levels", DEEPEST)
  end
  return check.fail(
    "a workload's metrics are numbers, text, booleans and plain tables of them; got %s",
    check.describe(value)
  )
end

---@param value any
---@param encoder gpux.Encoder
---@param depth integer
---@return string
local function encode(value, encoder, depth)
  local kind = math.type(value) or type(value)
  if kind == "integer" or kind == "boolean" then
    return ("%q"):format(value)
  elseif kind == "float" then
    local text = format.exact(value)
    return SPELT[text] or (text:find "[.e]" and text or text .. ".0")
  elseif kind == "string" then
    return '"' .. value:gsub('[%c"\\]', escaped) .. '"'
  elseif kind ~= "table" or getmetatable(value) or depth > DEEPEST or encoder.open[value] then
    return encode(substitute(encoder, value), encoder, depth)
  end
  local fields, is_list = {}, tables.is_list(value)
  local keys = is_list and value or tables.sorted_keys(value)
  encoder.open[value], encoder.values = true, encoder.values + #keys
  if encoder.values > literal.MOST_VALUES then
    check.fail("a table holds more than %d values, which is the limit for storing one", literal.MOST_VALUES)
  end
  for i, key in ipairs(keys) do
    if is_list then
      fields[i] = encode(value[i], encoder, depth + 1)
    else
      local is_name = type(key) == "string" and key:find "^[%a_][%w_]*$" and not KEYWORDS[key]
      fields[i] = (is_name and key or "[" .. encode(key, encoder, depth + 1) .. "]")
        .. "="
        .. encode(value[key], encoder, depth + 1)
    end
  end
  encoder.open[value] = nil
  return "{" .. table.concat(fields, ",") .. "}"
end

---@param value any
---@param other? fun(value: any): any a substitute for what is not plain data, which is otherwise an error
---@return string
function literal.encode(value, other)
  return encode(value, { other = other, open = {}, values = 0 }, 0)
end

---Nothing is run, so this is safe on a stranger's file.
---@param text string
---@return any value nil unless the text is as `encode` writes it
function literal.decode(text)
  return (core.read_literal(text))
end

return literal
