-- The Lua side of a system's policies: a record for each instance, which bindings/lua/policy.c reads.
local check = require "gpux.base.check"
local core = require "gpux.core"
local files = require "gpux.base.files"
local policy = require "gpux.policy"
local tables = require "gpux.base.tables"

local Self = { __index = core.policy_methods }

local BITS = {}
for i, event in ipairs(policy.EVENTS) do
  BITS[event] = 1 << (i - 1)
end

local COUNTERS = core.counters()

local function nothing(_) end

---The engine's events that the policy needs, some only to keep its warps' tables.
---@param p gpux.Policy
---@return integer
local function event_mask_of(p)
  local mask = policy.KINDS[p.kind].has_events and BITS.warp_start | BITS.warp_end or 0
  for event in pairs(p.on or {}) do
    mask = mask | BITS[event] | (event == "l1_evict" and BITS.l1_fill or 0)
  end
  return mask
end

---Hands the policy the engine's list of counts under the names that a result has.
---@param p gpux.Policy
---@return fun(self: table, counts: integer[], cycle: integer)
local function ticker(p)
  local counters, groups, names = {}, {}, {}
  for i, counter in ipairs(COUNTERS) do
    if counter.is_of_sm then
      tables.set(counters, counter.name, 0)
      local group, name = counter.name:match "^(.*)%.(.*)$"
      groups[i], names[i] = group and tables.get(counters, group) or counters, name or counter.name
    end
  end
  return function(self, counts, cycle)
    for i, group in pairs(groups) do
      group[names[i]] = counts[i]
    end
    p.tick(self, counters, cycle)
  end
end

---What all of a policy's records have in common.
---@param p gpux.Policy
---@return table
local function common_fields(p)
  local on, events = {}, { [0] = {} } -- the first is a load that may bypass
  for event, bit in pairs(BITS) do
    on[bit], events[bit] = (p.on or {})[event], {}
  end
  return {
    policy = p,
    pick = p.pick,
    bypass = p.bypass,
    fill = p.fill or nothing,
    hit = p.hit or nothing,
    victim = p.victim,
    compute = p.compute,
    tick = p.tick and ticker(p),
    on = on,
    events = events,
    counts = {},
    list = {},
  }
end

---@param count integer
---@return { id: integer }[]
local function places(count)
  local list = {}
  for i = 1, count do
    list[i] = { id = i - 1 }
  end
  return list
end

---The frames between the engine's call and the error.
---@return string
local function traceback()
  local lines, library = {}, "@" .. files.library .. "/"
  for level = 3, 40 do
    local frame = debug.getinfo(level, "Sln")
    if not frame or (frame.what == "C" and frame.name == "run") then
      break
    elseif frame.what ~= "C" and frame.source:sub(1, #library) ~= library then
      local place = ("%s:%d"):format(frame.source:match "^@(.*)" or frame.short_src, frame.currentline)
      local name = frame.name and ("'%s'"):format(frame.name) or "that starts on line " .. frame.linedefined
      lines[#lines + 1] = ("\n\t%s: in the function %s"):format(place, name)
    end
  end
  return #lines > 0 and "\nstack traceback:" .. table.concat(lines) or ""
end

---The tables that a policy is handed go by what they stand for.
---@param record table
---@param answer any
---@return string
local function describe(record, answer)
  local kind = record.policy.kind
  if (debug.getmetatable(answer) or {}).__name == "gpux.warp" then
    local why = tables.find(record.resident or {}, answer) and ", which is not ready"
      or ", which is not in this partition"
    return ("warp %s%s"):format(answer.id, kind == "scheduler" and why or "")
  elseif tables.find(record.places or {}, answer) then
    return ("%s %s, which has no room"):format(kind == "dispatcher" and "SM" or "partition", answer.id)
  end
  return rawequal(answer, record.list) and "the whole list" or check.describe(answer)
end

---@param record table
---@param name string of the function
---@param answer any
---@param expected string
local function refuse(record, name, answer, expected)
  local info = debug.getinfo(record[name], "S")
  local place = ("%s:%d"):format(info.source:match "^@(.*)" or info.short_src, info.linedefined)
  local problem = ("%s: %s returned %s, expected %s"):format(place, name, describe(record, answer), expected)
  error(("%s\nstack traceback:\n\t%s: in the function '%s'"):format(problem, place, name), 0)
end

---@param arch gpux.Arch
---@param policies table<string, gpux.Policy> by key
---@return table? host nil without policies
return function(arch, policies)
  local host, commons, chips, numbers = { records = {}, refuse = refuse }, {}, {}, {}
  for i, key in ipairs(tables.sorted_keys(policies)) do
    local p = policies[key]
    host[i] = { key = key, kind = p.kind, name = tostring(p), notices = event_mask_of(p), period = p.period }
    commons[i] = common_fields(p)
  end

  ---What an SM's policies share. A flush starts it anew.
  local function shared_by(gpu, sm, generation)
    if (chips[gpu] or {}).generation ~= generation then
      chips[gpu] = { generation = generation }
    end
    chips[gpu][sm] = chips[gpu][sm] or { sm = { id = sm }, warps = {}, fillers = {} }
    return chips[gpu][sm]
  end

  function host.start(number, gpu, sm, unit, generation)
    local key, p = host[number].key, commons[number].policy
    ---@type table<string, any>
    local self = setmetatable({ params = tables.merge(p.params), arch = arch, gpu = gpu + 1 }, Self)
    local record = tables.merge(commons[number], { self = self, lines = {} })
    if policy.KINDS[p.kind].has_events or key == "l1.replacement" then
      local shared = shared_by(gpu, sm, generation)
      self.sm, record.warps, record.fillers = shared.sm, shared.warps, shared.fillers
    elseif p.kind == "replacement" then
      self.slice = unit
    end
    if policy.KINDS[p.kind].has_events then
      self.partition, record.resident = p.kind == "scheduler" and unit or nil, {}
      self.resident = record.resident
    end
    record.places = p.kind == "dispatcher" and places(arch.sms) or p.kind == "placement" and places(arch.sm.partitions)
    if p.kind == "scheduler" then -- the array that policy.h describes
      record[1], record[2], record[3], record[4] = self, p.pick, record.list, {}
    end
    local instance = ("%d %d %d %d"):format(number, gpu, sm, unit)
    numbers[instance] = numbers[instance] or #host.records + 1
    host.records[numbers[instance]] = record;
    (p.start or nothing)(self)
    return numbers[instance]
  end

  function host.explain(problem, number)
    local text = tostring(problem)
    local whose = host[number] and ("%s '%s': "):format(host[number].key, host[number].name) or ""
    return whose .. text .. (text:find "\nstack traceback:" and "" or traceback())
  end

  return host[1] and host
end
