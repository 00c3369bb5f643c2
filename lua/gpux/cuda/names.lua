-- Kernels' names as C++ spells them.
local check = require "gpux.base.check"
local core = require "gpux.core"
local tables = require "gpux.base.tables"

local names = {}

local ANONYMOUS = "(anonymous namespace)"

---The scopes and the name at the start of a symbol. It serves where the C++ library is absent, or
---refuses a symbol, as it does any of more than 1024 characters.
---@param symbol string
---@return string?
local function outline(symbol)
  local parts, is_nested = {}, symbol:find "^_ZN"
  local at = is_nested and 4 or 3
  repeat
    local digits, from = symbol:match("^L?(%d%d?%d?%d?)()", at)
    if digits then
      at = from + tonumber(digits)
      local part = symbol:sub(from, at - 1)
      parts[#parts + 1] = part:find "^_GLOBAL__N" and ANONYMOUS or part
    end
  until not (digits and is_nested)
  local arguments = symbol:sub(at, at) == "I" and "<...>" or ""
  return #parts > 0 and at <= #symbol and table.concat(parts, "::") .. arguments .. "(...)" or nil
end

local MOST_HARMLESS_REFERENCES = 8

---A symbol refers back to its own parts. Each reference can double the name, and each expansion of a
---pack can multiply it, so 300 bytes could keep the C++ library busy for ever.
---@param symbol string
---@return boolean
local function may_explode(symbol)
  local references = select(2, symbol:gsub("%f[%dA-Z][%dA-Z]+_", ""))
  return references > MOST_HARMLESS_REFERENCES or references > 0 and symbol:find "[Ds]p" ~= nil
end

---By symbol, for those that may explode.
---@type table<string, string|false>
local decoded_apart = {}

---@param symbols string[]
---@return string? # the names of the first few, each with a zero byte; nil if no process could be had
local function decode_some(symbols)
  local file <close> = core.scratch_file()
  return core.demangle_apart(table.concat(symbols, "\0"), file) and file:seek "set" and file:read "a" or nil
end

---A process costs in proportion to gpux's memory, so one serves as many symbols as it can.
---@param symbols string[]
local function decode_risky(symbols)
  local left = tables.keep(symbols, function(symbol)
    return decoded_apart[symbol] == nil and may_explode(symbol) and not symbol:find "\0"
  end)
  while #left > 0 do
    local text, done = decode_some(left), 0
    if not text then -- a name must not depend on the host, so the risk is taken
      for _, symbol in ipairs(left) do
        decoded_apart[symbol] = core.demangle(symbol) or false
      end
      return
    end
    for name in text:gmatch "([^\0]*)\0" do
      done = done + 1
      decoded_apart[left[done]] = name ~= "" and name
    end
    if left[done + 1] then -- the one that took too long
      decoded_apart[left[done + 1]] = false
    end
    left = table.move(left, done + 2, #left, 1, {})
  end
end

---@param symbol string
---@return string|false|nil
local function decode(symbol)
  if not may_explode(symbol) then
    return core.demangle(symbol)
  end
  decode_risky { symbol }
  return decoded_apart[symbol]
end

---The whole signature, without `void`: "blas::scale<float, 4>(float*, int)". A C name stays as it is.
---@param symbol string
---@return string
function names.demangle(symbol)
  local text = symbol:find "^_Z" and (decode(symbol) or outline(symbol)) or symbol
  return (text:gsub("^void ", ""))
end

---@param symbols string[]
---@return string[]
function names.demangle_all(symbols)
  decode_risky(symbols)
  return tables.map(symbols, names.demangle)
end

---@param signature string
---@return string name with its scopes
---@return string arguments of its template, in their brackets
---@return string parameters in their parentheses
local function split(signature)
  local name, rest = signature:gsub("%(anonymous namespace%)::", ""):match "^([^<(]*)(.*)"
  local from_end = rest:reverse():match "^%b)(" or ""
  return name, rest:sub(1, #rest - #from_end), from_end:reverse()
end

---The name with its scopes and template arguments: "blas::scale<float, 4>".
---@param symbol string
---@return string
function names.short(symbol)
  local name, arguments = split(names.demangle(symbol))
  return name .. arguments
end

local SPELLINGS = {
  { "%f[%w_]const ([%w_: ]+)", "%1 const" },
  { "%f[%w_]unsigned *([,*&)>])", "unsigned int%1" },
  { "%f[%w_]unsigned const", "unsigned int const" },
  { "%f[%w_]size_t%f[^%w_]", "unsigned long" },
  { "%f[%w_](%d+)[uUlL]+%f[^%w_]", "%1" },
  { "%f[%w_]_*restrict_*%f[^%w_]", "" },
  { "%(void%)", "()" },
  { "%s", "" },
}

---One spelling of the several that C++ allows.
---@param signature string
---@return string
local function canonical(signature)
  signature = signature:gsub("^%s*void%s+", ""):gsub("%(anonymous namespace%)::", "")
  for _, spelling in ipairs(SPELLINGS) do
    signature = signature:gsub(spelling[1], spelling[2])
  end
  return signature
end

---How well a symbol answers to what was typed, which may leave out scopes, arguments or parameters.
---@param symbol string
---@param typed string
---@return integer # 0 for not at all
local function fit(symbol, typed)
  local name, arguments, parameters = split(canonical(names.demangle(symbol)))
  local typed_name, typed_arguments, typed_parameters = split(canonical(typed))
  local is_whole = typed_name == name or typed_name == "::" .. name
  local fits = (is_whole or name:sub(-#typed_name - 2) == "::" .. typed_name)
    and (typed_arguments == "" or typed_arguments == arguments)
    and (typed_parameters == "" or typed_parameters == parameters)
  return fits and (is_whole and 2 or 1) or 0
end

---@param symbols string[]
---@return string
local function listing(symbols)
  decode_risky(symbols)
  local lines = tables.map(tables.group(symbols, names.demangle), function(alike)
    -- Only their symbols tell apart kernels that read alike.
    return #alike > 1 and table.concat(alike, "\n  ") or names.demangle(alike[1])
  end)
  table.sort(lines)
  return "\n  " .. table.concat(lines, "\n  ")
end

---The one symbol that a name stands for.
---@param symbols string[]
---@param typed string? needless if there is one symbol
---@param file string
---@return string
function names.find(symbols, typed, file)
  if #symbols == 0 then
    check.fail("%s has no kernels; a template needs an explicit instantiation", file)
  elseif typed == nil then
    return #symbols == 1 and symbols[1] or check.fail("give the kernel's name; %s has:%s", file, listing(symbols))
  elseif tables.find(symbols, check.type("the kernel's name", typed, "string")) then
    return typed
  end
  ---@cast typed string
  local best, matches, last_word = 1, {}, split(canonical(typed)):match "[%w_]*$"
  local candidates = tables.keep(symbols, function(symbol)
    return symbol:find(last_word, 1, true)
  end)
  decode_risky(candidates)
  for _, symbol in ipairs(candidates) do
    local quality = fit(symbol, typed)
    if quality > best then
      best, matches = quality, {}
    end
    matches[#matches + 1] = quality == best and symbol or nil
  end
  if #matches > 1 then
    check.fail("several kernels of %s are called '%s'; name one of these:%s", file, typed, listing(matches))
  elseif #matches == 0 and (" " .. table.concat(symbols, " ")):find " _Z" then
    check.fail("%s has no kernel '%s'; the choices are:%s", file, typed, listing(symbols))
  end
  return matches[1] or typed -- among C names, the engine suggests the nearest
end

return names
