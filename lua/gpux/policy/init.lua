-- Policies: values that give an arch's decisions to Lua functions. See docs/policies.md.
local calls = require "gpux.base.calls"
local check = require "gpux.base.check"
local files = require "gpux.base.files"
local format = require "gpux.base.format"
local lua_file = require "gpux.base.lua_file"
local tables = require "gpux.base.tables"

local policy = {}

---@class gpux.PolicySpec
---@field name string
---@field params table<string, any>?
---@field start fun(self: table)?
---@field on table<string, fun(self: table, event: table)>?
---@field period integer? cycles between ticks
---@field tick fun(self: table, counters: table, cycle: integer)?
---@field pick function?
---@field bypass (fun(self: table, load: table): boolean?)?
---@field fill fun(self: table, line: table, tick: integer)?
---@field hit fun(self: table, line: table, tick: integer)?
---@field victim (fun(self: table, lines: table[], tick: integer): table)?
---@field compute (fun(self: table, ...: number): number)?

---@class gpux.Policy: gpux.PolicySpec
---@field kind string
---@field params table<string, any>
---@field defaults table<string, any> its parameters as it was written
local Policy = {}
Policy.__index = Policy
calls.seal(Policy, "a policy", "change its parameters with policy:with { ... }")

---@class gpux.PolicyKind
---@field needs string? the function that it must have
---@field may string[]? its other functions
---@field has_events boolean? it has events and ticks

---@type table<string, gpux.PolicyKind>
policy.KINDS = {
  scheduler = { needs = "pick", has_events = true },
  placement = { needs = "pick", has_events = true },
  bypass = { needs = "bypass", has_events = true },
  prefetcher = { has_events = true },
  observer = { has_events = true },
  replacement = { needs = "victim", may = { "fill", "hit" } },
  dispatcher = { needs = "pick" },
  instruction = { needs = "compute" },
}

---The kind that each key takes.
---@type table<string, string>
policy.KEYS = {}
for _, key in ipairs(require "gpux.base.arch_keys") do
  policy.KEYS[key.name] = key.policy
end

---In the order of the engine's bits.
policy.EVENTS = {
  "launch_start",
  "block_start",
  "block_end",
  "warp_start",
  "warp_end",
  "issue",
  "branch",
  "l1_hit",
  "l1_miss",
  "l1_fill",
  "l1_evict",
}

---@param value any
---@return boolean
function policy.is(value)
  return rawequal(getmetatable(value), Policy)
end

---Its name, and the parameters that were changed: `ccws(k=16)`.
---@return string
function Policy:__tostring()
  local changes = {}
  for _, name in ipairs(tables.sorted_keys(self.params)) do
    local text = format.exact(self.params[name])
    changes[#changes + 1] = text ~= format.exact(self.defaults[name]) and name .. "=" .. text or nil
  end
  return self.name .. (#changes > 0 and "(" .. table.concat(changes, " ") .. ")" or "")
end

---@return string
function Policy:__describe()
  return ("the %s '%s'"):format(self.kind, self.name)
end

---A new policy with some parameters changed.
---@param changes table<string, any>
---@return gpux.Policy
function Policy:with(changes)
  local params = check.changed_parameters(self.name, self.params, check.type("policy:with", changes, "table"))
  return setmetatable(tables.merge(self, { params = params }), Policy)
end

local SECOND_PARAMETERS = { "ready", "event", "counters", "load", "line", "lines", "sms", "partitions" }

---A function that leaves out `self` would take it for its list or event, and quietly do nothing.
---@param what string
---@param action any
local function check_function(what, action)
  local first = debug.getlocal(check.type(what, action, "function"), 1)
  if first and tables.find(SECOND_PARAMETERS, first) then
    check.fail("%s: self comes first, as in function(self, %s)", what, first)
  end
end

---@param what string
---@param spec gpux.PolicySpec
local function check_events(what, spec)
  for _, event in ipairs(tables.sorted_keys(check.type(what .. ": on", spec.on or {}, "table"))) do
    check.one_of("event", event, policy.EVENTS)
    check_function(("%s: on.%s"):format(what, event), spec.on[event])
  end
  if spec.period ~= nil or spec.tick ~= nil then
    check.whole(what .. ": period", spec.period, 1)
    check_function(what .. ": tick", spec.tick)
  end
end

---@param kind string
---@return fun(spec: gpux.PolicySpec): gpux.Policy
function policy.maker(kind)
  local traits = policy.KINDS[kind]
  local functions = tables.join({ "start" }, { traits.needs }, traits.may or {})
  return function(spec)
    check.fields(
      kind,
      spec,
      tables.join({ "name", "params" }, functions, traits.has_events and { "on", "period", "tick" } or {})
    )
    if type(spec.name) ~= "string" or not spec.name:find "^%C+$" then
      check.wrong(("the %s's name"):format(kind), spec.name, "a line of text")
    end
    local what = ("%s '%s'"):format(kind, spec.name)
    for _, name in ipairs(functions) do
      if spec[name] ~= nil or name == traits.needs then
        check_function(what .. ": " .. name, spec[name])
      end
    end
    check_events(what, spec)
    local params = tables.merge(check.type(what .. ": params", spec.params or {}, "table"))
    for name in pairs(params) do
      check.type(what .. ": a parameter's name", name, "string")
    end
    local fields = { kind = kind, params = params, defaults = params, on = spec.on and tables.merge(spec.on) }
    return setmetatable(tables.merge(spec, fields), Policy)
  end
end

---The policy that a setting gives, as itself or as the path of a file that returns it.
---@param key string
---@param value any
---@return gpux.Policy?
function policy.of_setting(key, value)
  local kind = policy.KEYS[key]
  if kind and type(value) == "string" and value:lower():find "%.lua$" then
    local path = files.find(value) or check.fail("%s: there is no file %s", key, value)
    value = lua_file.load(path, "a policy", function(returned)
      return policy.is(returned) and returned or check.wrong(key, returned, ("what gpux.%s makes"):format(kind))
    end)
  end
  if kind and (type(value) == "function" or (type(value) == "table" and not policy.is(value))) then
    check.fail("%s: got %s, which is no policy; make one with gpux.%s { ... }", key, check.describe(value), kind)
  elseif not policy.is(value) then
    return nil
  elseif value.kind ~= kind then
    local keys = tables.keep(tables.sorted_keys(policy.KEYS), function(other)
      return policy.KEYS[other] == value.kind
    end)
    check.fail("%s: got %s, which belongs in %s", key, check.describe(value), table.concat(keys, " or "))
  end
  return value
end

---What a stored study has in place of a policy: it has the name, and cannot run.
---@param key string
---@param label string
---@return gpux.Policy
function policy.placeholder(key, label)
  local function start()
    check.fail "a stored study keeps only a policy's name; run the study's script"
  end
  return setmetatable({ kind = policy.KEYS[key], name = label, params = {}, defaults = {}, start = start }, Policy)
end

calls.guard(Policy, "policy:")

return policy
