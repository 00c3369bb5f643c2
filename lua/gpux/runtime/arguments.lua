-- Checks a launch's arguments against the kernel's parameters, and lays them out as bytes.
local check = require "gpux.base.check"
local core = require "gpux.core"
local names = require "gpux.cuda.names"
local tables = require "gpux.base.tables"

local FIRST_ARRAY_ADDRESS = 1 << 40
local FLOAT_FORMATS = { f32 = "<f", f64 = "<d" }

---@param what string
---@param value any
---@param size integer
---@param declared_type string? nil for PTX, which does not say whether a parameter is signed
---@return string
local function integer_bytes(what, value, size, declared_type)
  local least, most = math.mininteger, math.maxinteger
  if size < 8 then
    local half, kind = 1 << (8 * size - 1), declared_type and declared_type:sub(1, 1)
    least, most = kind == "u" and 0 or -half, kind == "i" and half - 1 or 2 * half - 1
  end
  return string.pack("<i8", check.whole(what, value, least, most)):sub(1, size)
end

---@param what string
---@param value any
---@param declared gpux.Declared?
---@param system gpux.core.System
---@return string
local function address_bytes(what, value, declared, system)
  local owner = core.system_of(value)
  if not owner then
    if math.type(value) ~= "integer" or value < FIRST_ARRAY_ADDRESS then
      check.wrong(what, value, "a device array, or an address within one")
    end
    return string.pack("<i8", value)
  elseif owner ~= system then
    check.fail("%s: the array is on another device, which is not of the same system", what)
  elseif declared and value.type ~= declared.type then
    check.fail("%s: got an %s, expected an array of %s", what, tostring(value), declared.type)
  end
  return string.pack("<i8", value:address())
end

---@param what string
---@param value any
---@param parameter gpux.Parameter
---@param declared gpux.Declared?
---@param system gpux.core.System
---@return string
local function bytes_of(what, value, parameter, declared, system)
  local is_struct = parameter.size * 8 ~= tonumber(parameter.type:match "%d+")
  if not declared and (is_struct or type(value) == "string") then
    local fits = type(value) == "string" and #value == parameter.size and (is_struct or parameter.type:find "^b")
    return fits and value
      or check.wrong(what, value, is_struct and parameter.size .. " bytes from string.pack" or "a number")
  elseif FLOAT_FORMATS[parameter.type] then
    return string.pack(FLOAT_FORMATS[parameter.type], check.type(what, value, "number"))
  elseif parameter.is_untyped and math.type(value) == "float" and parameter.size >= 4 then
    return string.pack(parameter.size == 4 and "<f" or "<d", value)
  elseif declared and declared.is_array or not declared and parameter.size == 8 and core.system_of(value) then
    return address_bytes(what, value, declared, system)
  end
  return integer_bytes(what, value, parameter.size, declared and declared.type)
end

local CPP_FLOATS = { float = "f32", double = "f64" }
local CPP_INTEGERS = tables.as_set { "bool", "char", "short", "int", "long" }

---Machine code has only their sizes. The types are those of its PTX, or else those in its C++ name.
---@param kernel gpux.Kernel
---@param variant gpux.Variant
---@return gpux.Parameter[]
local function parameters_of(kernel, variant)
  local own, first = variant.info.parameters, kernel.variant(32)
  if variant.code ~= "sass" or not kernel.symbol then
    return own
  end
  local spellings = first == variant and names.parameters(kernel.symbol) or {}
  return tables.map(own, function(parameter, i)
    local spelling = #spellings == #own and spellings[i] or ""
    return tables.merge(parameter, {
      type = first ~= variant and first.info.parameters[i].type or CPP_FLOATS[spelling],
      is_untyped = first == variant and not (CPP_INTEGERS[spelling:match "[^ ]*$"] or spelling:find "%*"),
    })
  end)
end

---@param kernel gpux.Kernel
---@param variant gpux.Variant
---@param args any
---@param system gpux.core.System
---@return string
return function(kernel, variant, args, system)
  local declared, parameters = kernel.declared or {}, parameters_of(kernel, variant)
  local labels = tables.map(parameters, function(parameter, i)
    local own = declared[i]
    return own and own.name .. ":" .. own.type .. (own.is_array and "*" or "") or parameter.type
  end)
  local given = 0
  for key in pairs(check.type("args", args, "table")) do
    given =
      math.max(given, math.type(key) == "integer" and key or check.fail "args is a list, in order and without names")
  end
  if given ~= #parameters then
    local plural = #parameters == 1 and "" or "s"
    check.fail(
      "kernel '%s' takes %d argument%s (%s), got %d",
      kernel.name,
      #parameters,
      plural,
      table.concat(labels, ", "),
      given
    )
  end

  local bytes = ""
  for i, parameter in ipairs(parameters) do
    local what = ("kernel '%s', argument %d (%s)"):format(kernel.name, i, labels[i])
    bytes = bytes .. ("\0"):rep(parameter.offset - #bytes) .. bytes_of(what, args[i], parameter, declared[i], system)
  end
  return bytes
end
