-- Architectures: values that never change, checked and resolved by the engine.
local calls = require "gpux.base.calls"
local check = require "gpux.base.check"
local core = require "gpux.core"
local files = require "gpux.base.files"
local lua_file = require "gpux.base.lua_file"
local policy = require "gpux.policy"
local tables = require "gpux.base.tables"

local arch = {}

---Any key reads as a field, nested or dotted: `arch.sm.warp_size`, `arch["l2.size"]`.
---@class gpux.Arch
---@field [string] any
local Arch = {}

---@alias gpux.ArchSpec gpux.Arch|string|table

local PRESETS = files.home .. "/archs"
local CHIPS = PRESETS .. "/chips"
local FAMILIES = PRESETS .. "/families"

---@type gpux.Key[]
arch.keys = require "gpux.base.arch_keys"

-- The names under each group's prefix, in the engine's order. The root's prefix is "".
---@type table<string, string[]>
local members = {}
---@type table<string, gpux.Key>
local described = {}
for _, key in ipairs(arch.keys) do
  described[key.name] = key
  local prefix = ""
  for name in key.name:gmatch "[^.]+" do
    members[prefix] = members[prefix] or {}
    if not tables.find(members[prefix], name) then
      table.insert(members[prefix], name)
    end
    prefix = prefix .. name .. "."
  end
end

-- An arch, and each group within it, is an empty table that stands for a handle and a prefix.
local View = {}
local handles = setmetatable({}, { __mode = "k" })
local prefixes = setmetatable({}, { __mode = "k" })

-- What has been read of each, as the engine's look-up is slow. Not lists, which a reader may change.
local known = setmetatable({}, { __mode = "k" })

-- By handle, the keys that Lua policies hold. The engine has the key's default there.
---@type table<gpux.core.Arch, table<string, gpux.Policy>>
local policies = setmetatable({}, { __mode = "k" })
local DEFAULTS = core.arch(nil, {}, {})

---@param handle gpux.core.Arch
---@param prefix string
---@return gpux.Arch
local function view(handle, prefix)
  local self = setmetatable({}, View)
  handles[self], prefixes[self], known[self] = handle, prefix, {}
  return self
end

function View:__index(name)
  local value = known[self][name]
  if value ~= nil then
    return value
  end
  local key = prefixes[self] .. tostring(name)
  if Arch[key] then
    return Arch[key]
  end
  local handle = handles[self]
  value = members[key .. "."] and view(handle, key .. ".") or (policies[handle] or {})[key] or handle:get(key)
  if type(value) ~= "table" or handles[value] then
    known[self][name] = value
  end
  return value
end

function View:__newindex(name)
  check.fail('an arch never changes; make another with arch:with { ["%s%s"] = ... }', prefixes[self], name)
end

function View:__pairs()
  local names, i = members[prefixes[self]], 0
  return function()
    i = i + 1
    if names[i] then
      return names[i], self[names[i]]
    end
  end
end

function View:__tostring()
  return prefixes[self] == "" and "arch " .. self.name or "the keys " .. prefixes[self] .. "*"
end

function View:__identity()
  local identity, own = prefixes[self] .. handles[self]:identity(), policies[handles[self]]
  return own and { identity, own } or identity
end

---@param key string
---@return boolean
function arch.has_key(key)
  return described[key] ~= nil
end

---@param key string
---@return gpux.Key? # its unit, range and help
function arch.describe(key)
  return described[key]
end

---Whether the key is free text that only describes the design.
---@param key string
---@return boolean
function arch.is_label(key)
  return described[key] ~= nil and described[key].allowed:find "^text" ~= nil
end

---@param value any
---@return boolean
function arch.is(value)
  return value ~= nil and prefixes[value] == ""
end

---@param self gpux.Arch
---@return gpux.core.Arch
function arch.handle(self)
  return handles[self]
end

---@param self gpux.Arch
---@return table<string, gpux.Policy>? # by key; nil if it has none
function arch.policies(self)
  return policies[handles[self]]
end

---Nested settings as dotted keys. A key that is set twice appears twice.
---@param settings table
---@return string[] keys
---@return any[] values
function arch.flatten(settings)
  if tables.is_list(settings) and #settings > 0 or check.is_object(settings) and not prefixes[settings] then
    local got = getmetatable(settings) and check.describe(settings) or "a list"
    check.fail('got %s, expected keys and their values, as in { ["l2.size"] = ... }', got)
  end
  local keys, values, is_open = {}, {}, {}
  local function add(t, prefix)
    if is_open[t] then
      check.fail("%s is a table that contains itself", prefix:sub(1, -2))
    end
    is_open[t] = true
    for _, name in ipairs(tables.sorted_keys(t)) do
      local key, value = prefix .. tostring(name), t[name]
      if described[key] or key:find "^workload%." then
        check.no_gap(key, value)
      end
      local is_list = tables.is_list(value) and not members[key .. "."]
      local is_group = type(value) == "table" and (not getmetatable(value) or (prefixes[value] or "") ~= "")
      if is_group and not is_list and not policy.KEYS[key] then
        add(value, key .. ".")
      else
        keys[#keys + 1] = key
        values[#keys] = value
      end
    end
    is_open[t] = nil
  end
  add(settings, "")
  return keys, values
end

---Like `base:with(settings)`, but it keeps quiet about a wasteful design.
---@param base gpux.Arch? nil for the defaults
---@param settings table
---@return gpux.Arch
function arch.derive(base, settings)
  local keys, values = arch.flatten(settings)
  local own = tables.merge(base and arch.policies(base) or {})
  for i, value in ipairs(values) do
    own[keys[i]] = policy.of_setting(keys[i], value)
    if own[keys[i]] then
      values[i] = DEFAULTS:get(keys[i])
    elseif tables.is_list(value) then
      local items = table.concat(tables.map(value, tostring), ",")
      values[i] = keys[i] == "sm.shared.carveouts" and items or "{" .. items .. "}"
    end
  end
  local handle = core.arch(base and handles[base], keys, values)
  policies[handle] = next(own) and own
  return view(handle, "")
end

---@param self gpux.Arch
---@return gpux.Arch
function arch.warn(self)
  for _, warning in ipairs(self:warnings()) do
    check.warn(warning)
  end
  return self
end

---A new arch with some keys changed.
---@param settings table
---@return gpux.Arch
function Arch:with(settings)
  return arch.warn(arch.derive(self, check.type("arch:with", settings, "table")))
end

---Every resolved key, in plain nested tables.
---@return table
function Arch:table()
  return tables.nested(arch.resolved(self))
end

---Every resolved key, by its dotted name.
---@param self gpux.Arch
---@return table<string, any>
function arch.resolved(self)
  local values = {}
  for _, key in ipairs(arch.keys) do
    values[key.name] = self[key.name]
  end
  return values
end

---The arch that has these resolved keys.
---@param values table<string, any>
---@return gpux.Arch
function arch.restore(values)
  local settings = {}
  for name, key in pairs(described) do
    if not key.read_only then
      settings[name] = values[name]
    end
  end
  return arch.derive(nil, settings)
end

---What is legal but wasteful in this design.
---@return string[]
function Arch:warnings()
  return handles[self]:warnings()
end

---The products' names.
---@return string[]
function arch.presets()
  return files.lua_names(PRESETS)
end

---The names of the full dies that the products are cut from.
---@return string[]
function arch.chips()
  return files.lua_names(CHIPS)
end

---@param spec? gpux.ArchSpec a preset's or a chip's name, a file's path, settings, or nothing for the defaults
---@return gpux.Arch
function arch.new(spec)
  if arch.is(spec) then
    return spec --[[@as gpux.Arch]]
  elseif spec == nil or (type(spec) == "table" and (prefixes[spec] or not check.is_object(spec))) then
    return arch.warn(arch.derive(nil, spec or {}))
  elseif type(spec) ~= "string" then
    return check.wrong("arch", spec, "a preset's name, a file's path or a table of settings")
  end
  local path = lua_file.locate("arch", spec, PRESETS, CHIPS, FAMILIES)
  local self = lua_file.load(path, "an arch", arch.new)
  return self.name == arch.new().name and self:with { name = path:match "([^/]+)%.[Ll][Uu][Aa]$" } or self
end

---For a question about an arch, where a nil is more likely a mistake than a wish for the defaults.
---@param what string
---@param spec? gpux.ArchSpec
---@return gpux.Arch
function arch.given(what, spec)
  return arch.new(spec or check.wrong(what, spec, "an arch; gpux.arch {} has the defaults"))
end

calls.guard(Arch, "arch:", View)

return arch
