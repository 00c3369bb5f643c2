-- Kernels' names as C++ spells them.
local check = require "gpux.base.check"
local core = require "gpux.core"
local tables = require "gpux.base.tables"

local names = {}

---The whole signature, without `void`: "blas::scale<float, 4>(float*, int)". A C name stays as it is, and so
---does a symbol that the demangler refuses.
---@param symbol string
---@return string
function names.demangle(symbol)
  return ((symbol:find "^_Z" and core.demangle(symbol) or symbol):gsub("^void ", ""))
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

---The types of its parameters, as C++ spells them. A C name has none.
---@param symbol string
---@return string[]
function names.parameters(symbol)
  local list, types = select(3, split(names.demangle(symbol))):sub(2, -2), {}
  for name in list:gsub("%b<>", "<>"):gsub("%b()", "()"):gmatch " *([^,]+)" do
    types[#types + 1] = name
  end
  return types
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
