-- A design space: its axes and their values. A design is a choice of one value on each.
local Point = require "gpux.columns.point"
local arch = require "gpux.arch"
local check = require "gpux.base.check"
local format = require "gpux.base.format"
local tables = require "gpux.base.tables"
local workload = require "gpux.workload"

---@alias gpux.Choice integer[] a value's position on each axis

---@class gpux.Space
---@field axes string[] sorted
---@field values any[][]
---@field size number of designs
---@field private listed table<string, table<string, any>> the settings of each explicit design
local Space = {}
Space.__index = Space

---@param key string
---@param base gpux.Arch
---@param workloads gpux.Workload[]
local function check_key(key, base, workloads)
  local parameter = workload.parameter_of(key)
  local outer, field = key:match "^(.*)%.([^.]*)$"
  if outer and arch.has_key(outer) and not arch.has_key(key) then
    check.fail("%s has no field '%s'; an axis lists its values, as in sms = { 1, 2, 4 }", outer, field)
  elseif not parameter then
    workload.check_not_parameter(workloads[1], key)
    arch.handle(base):get(key)
  end
  for _, work in ipairs(parameter and workloads or {}) do
    check.one_of(work.name .. " parameter", parameter, tables.sorted_keys(work.params))
  end
end

---@param what string
---@param list any
local function check_list(what, list)
  if not tables.is_list(check.no_gap(what, list)) or #list == 0 then
    check.wrong(what, list, "a list of one or more values")
  end
end

---@param what string
---@param values any[]
---@return any[] values
local function distinct(what, values)
  local seen = {}
  for _, value in ipairs(values) do
    local text = format.exact(value)
    if seen[text] then
      check.fail("%s lists %s twice", what, text)
    end
    seen[text] = true
  end
  return values
end

---@param what string
---@param nested any
---@param base gpux.Arch
---@param workloads gpux.Workload[]
---@return table<string, any> by dotted key
local function settings_in(what, nested, base, workloads)
  if arch.is(nested) then
    check.fail("%s: got an arch, expected a table of settings; list archs in `arch`", what)
  end
  local settings, keys, values = {}, arch.flatten(check.type(what, nested, "table"))
  for i, key in ipairs(keys) do
    check_key(key, base, workloads)
    if settings[key] ~= nil then
      check.fail("%s has %s twice", what, key)
    end
    settings[key] = values[i]
  end
  return settings
end

---@param spec gpux.SweepSpec
---@param base gpux.Arch
---@param workloads gpux.Workload[]
---@return gpux.Space
function Space.new(spec, base, workloads)
  local vary, listed = settings_in("sweep vary", spec.vary or {}, base, workloads), {}
  for _, key in ipairs(tables.sorted_keys(vary)) do
    check_list(('vary["%s"]'):format(key), vary[key])
    distinct(('vary["%s"]'):format(key), vary[key])
  end
  if spec.designs ~= nil then
    check_list("sweep designs", spec.designs)
    vary[Point.DESIGN] = distinct(
      "`designs`",
      tables.map(spec.designs, function(design, i)
        local settings = settings_in(("designs[%d]"):format(i), design, base, workloads)
        local label = format.exact(settings.name or (next(settings) and settings or "base"))
        for _, key in ipairs(tables.sorted_keys(settings)) do
          if vary[key] then
            check.fail("designs[%d] sets %s, which `vary` sets too", i, key)
          end
        end
        listed[label], settings.name = settings, nil
        return label
      end)
    )
  end

  local self = setmetatable({ axes = tables.sorted_keys(vary), values = {}, size = 1.0, listed = listed }, Space)
  for i, axis in ipairs(self.axes) do
    self.values[i], self.size = vary[axis], self.size * #vary[axis]
  end
  return self
end

---@param choice gpux.Choice
---@return table<string, any>
function Space:settings(choice)
  local settings = {}
  for i, axis in ipairs(self.axes) do
    settings[axis] = self.values[i][choice[i]]
  end
  return settings[Point.DESIGN] and tables.merge(settings, self.listed[settings[Point.DESIGN]]) or settings
end

---Iterates over every design. The last axis changes fastest.
---@return fun(): gpux.Choice?
function Space:each()
  local number = -1
  return function()
    number = number + 1
    local choice, rest = {}, number
    for i = #self.axes, 1, -1 do
      choice[i], rest = rest % #self.values[i] + 1, rest // #self.values[i]
    end
    return rest == 0 and choice or nil
  end
end

---@param random fun(count: integer): integer
---@return gpux.Choice
function Space:draw(random)
  return tables.map(self.values, function(values)
    return random(#values)
  end)
end

return Space
