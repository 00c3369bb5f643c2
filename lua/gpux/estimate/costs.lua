-- Cost tables: values that never change, checked when they are made.
local calls = require "gpux.base.calls"
local check = require "gpux.base.check"
local files = require "gpux.base.files"
local inputs = require "gpux.reuse.inputs"
local lua_file = require "gpux.base.lua_file"
local tables = require "gpux.base.tables"

local costs = {}

---Any entry reads as a field, nested or dotted: `costs.area.lane.fp32`, `costs["scale.logic"]`.
---@class gpux.Costs
---@field [string] any
local Costs = {}

---@alias gpux.CostsSpec gpux.Costs|string|table

local SHIPPED = files.home .. "/archs/costs"
local DEFAULT = "12nm"

-- archs/costs/12nm.lua says what each entry means.
local GROUPS = {
  { "scale", "logic sram logic_energy sram_energy wire_energy" },
  { "area.sm", "partition issue_slot issue_lane warp thread block register_byte rest overhead" },
  { "area.sm", "port_lane reuse_lane warp_start warp_setup barrier_release path_byte" },
  { "area.lane", "fp32 int fp64 sfu fp16 custom multiplier ldst ldst_entry borrowed" },
  { "area.tensor", "core f16 bf16 tf32 int8 f32_sum shared" },
  { "area.shared", "bank crosspoint" },
  { "area.cache", "l1_byte l2_byte l3_byte tag sector way port_byte mshr write_buffer slice" },
  { "area.cache", "bank tag_bank tlb_entry queued_line inlet_byte atomic_sector" },
  { "area.chip", "link_byte block_start first_block joined_read rest" },
  { "area.link", "pcie nvlink nvlink_phy" },
  { "area.dram", "phy channel entry" },
  { "energy.sm", "instruction operands" },
  { "energy.lane", "fp32 int fp64 sfu fp16 ldst" },
  { "energy.tensor", "flop" },
  { "energy.sram", "byte growth" },
  { "energy.chip", "wire clock static" },
  { "energy.dram", "byte interface row_byte static" },
  { "voltage", "threshold per_ghz least supply" },
}

---Every entry's dotted name.
---@type string[]
costs.entries = {}
for _, group in ipairs(GROUPS) do
  for name in group[2]:gmatch "%S+" do
    table.insert(costs.entries, group[1] .. "." .. name)
  end
end

local KEYS = tables.join({ "name", "description" }, costs.entries)

local is_group = {}
for _, key in ipairs(KEYS) do
  for dot in key:gmatch "()%." do
    is_group[key:sub(1, dot - 1)] = true
  end
end

-- A cost table, and each group within it, is an empty table that stands for values and a prefix.
local View = {}
local contents = setmetatable({}, { __mode = "k" })
local prefixes = setmetatable({}, { __mode = "k" })

---@param values table<string, any> by dotted key
---@param prefix string
---@return gpux.Costs
local function view(values, prefix)
  local self = setmetatable({}, View)
  contents[self], prefixes[self] = values, prefix
  return self
end

function View:__index(name)
  local key, values = prefixes[self] .. tostring(name), contents[self]
  return Costs[key] or values[key] or is_group[key] and view(values, key .. ".") or check.unknown("cost", key, KEYS)
end

function View:__newindex(name)
  check.fail('a cost table never changes; make another with costs:with { ["%s%s"] = ... }', prefixes[self], name)
end

---@return any
function View:__identity()
  return { prefixes[self], contents[self] }
end

function View:__tostring()
  return prefixes[self] == "" and "costs " .. self.name or "the costs " .. prefixes[self] .. "*"
end

---@param key string
---@param value any
---@return number|string
local function checked(key, value)
  if is_group[key] then
    return check.wrong(key, value, "a table of costs")
  elseif not tables.find(KEYS, key) then
    return check.unknown("cost", key, KEYS)
  elseif key == "name" or key == "description" then
    return check.type(key, value, "string")
  elseif type(value) ~= "number" or not (value >= 0 and value < math.huge) then
    return check.wrong(key, value, "a finite number of at least 0")
  end
  return value + 0.0 -- so that no product wraps round
end

---Checks nested or dotted settings, and gathers them by dotted key.
---@param settings table
---@param prefix string
---@param gathered table<string, any>
---@return table<string, any>
local function gather(settings, prefix, gathered)
  for _, name in ipairs(tables.sorted_keys(settings)) do
    local key, value = prefix .. tostring(name), settings[name]
    if is_group[key] and type(value) == "table" and not getmetatable(value) then
      gather(value, key .. ".", gathered)
    elseif gathered[key] then
      check.fail("the cost %s is set twice", key)
    else
      gathered[key] = checked(key, value)
    end
  end
  return gathered
end

---@param settings table with an optional `base`; the default table supplies what is still missing
---@param name string for a table that gives none
---@param is_default? boolean
---@return gpux.Costs
local function from_settings(settings, name, is_default)
  local own = tables.merge({ name = name, description = "" }, settings)
  own.base = nil
  local values = tables.merge(is_default and {} or costs.values(settings.base), gather(own, "", {}))
  for _, key in ipairs(costs.entries) do
    if not values[key] then
      check.fail("the cost %s is missing", key)
    end
  end
  return view(values, "")
end

---@param path string
---@param is_default? boolean
---@return gpux.Costs
local function load_file(path, is_default)
  return lua_file.load(path, "a cost table", function(returned)
    if prefixes[returned] then
      return costs.new(returned)
    end
    local beside = type(returned.base) == "string" and (path:match "^.*/" or "") .. returned.base
    local settings = beside and files.exists(beside) and tables.merge(returned, { base = beside }) or returned
    return from_settings(settings, path:match "([^/]+)%.[Ll][Uu][Aa]$" or path, is_default)
  end)
end

---@param name string a shipped table's name or a file's path
---@return gpux.Costs
local function load_named(name)
  local path = lua_file.locate("cost table", name, SHIPPED)
  local loaded = load_file(path, path == ("%s/%s.lua"):format(SHIPPED, DEFAULT))
  inputs.cache()[SHIPPED .. name] = files.shipped_name(path) and loaded
  return loaded
end

---@param spec? gpux.CostsSpec a shipped table's name, a file's path, settings, or nothing for the default
---@return gpux.Costs
function costs.new(spec)
  if spec == nil then
    spec = DEFAULT
  end
  if prefixes[spec] == "" then
    return spec --[[@as gpux.Costs]]
  elseif type(spec) == "string" then
    return inputs.cache()[SHIPPED .. spec] or load_named(spec)
  elseif type(spec) ~= "table" or getmetatable(spec) then
    return check.wrong("costs", spec, "a cost table's name, a file's path or a table of costs")
  end
  return from_settings(spec, "custom")
end

---The table that prices a design: the one given, or else that of its process.
---@param arch gpux.Arch
---@param spec? gpux.CostsSpec
---@return gpux.Costs
function costs.of_arch(arch, spec)
  return costs.new(spec == nil and arch.process or spec)
end

---The entries by dotted key, for the formulas to read.
---@param spec? gpux.CostsSpec
---@return table<string, number>
function costs.values(spec)
  return contents[costs.new(spec)]
end

---A new cost table with some entries changed.
---@param settings table
---@return gpux.Costs
function Costs:with(settings)
  return view(tables.merge(contents[self], gather(check.type("costs:with", settings, "table"), "", {})), "")
end

---Every entry, in plain nested tables.
---@return table
function Costs:table()
  return tables.nested(contents[self])
end

calls.guard(Costs, "costs:", View)

return costs
