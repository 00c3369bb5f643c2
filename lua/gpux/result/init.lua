-- From the engine's counters to a result.
local bottleneck = require "gpux.result.bottleneck"
local core = require "gpux.core"
local rates = require "gpux.result.rates"
local sampling = require "gpux.result.sampling"
local tables = require "gpux.base.tables"

local result = {}

---Plain nested tables. docs/results.md lists every field.
---@class gpux.Result
---@field cycles integer
---@field seconds number
---@field warp_instructions integer
---@field thread_instructions integer
---@field ipc number
---@field thread_ipc number
---@field simd_efficiency number
---@field warp_cycles integer
---@field states table<string, integer>
---@field counters table<string, integer>? what the arch's policies and stages counted
---@field bottleneck string
---@field code gpux.Code|"trace"|"mixed"|nil
---@field isa string? the target of its machine code
---@field native_isa boolean? that is the arch's own
---@field sampled gpux.Sampled?
---@field profile gpux.ProfileLine[]?
---@field timeline gpux.Timeline?
---@field pipeline string?
---@field [string] any

---@type string[]
result.counters = tables.map(core.counters(), "name")

result.units = rates.units

---@param arch gpux.Arch
---@param counters table<string, integer>
---@param info table
---@return gpux.Result
function result.of_launch(arch, counters, info)
  local r = tables.nested(counters)
  r.blocks, r.registers, r.occupancy = info.blocks, info.registers, info.occupancy
  r.occupancy.waves = info.blocks / (arch.sms * info.occupancy.blocks_per_sm)
  r.occupancy.limiters = nil
  for _, level in ipairs { "l1", "l2", "l3" } do
    if r[level] then
      r[level].capacity = info[level .. "_capacity"]
    end
  end
  return rates.add(r, arch, 1, r.resident_cycles)
end

-- What cannot be added up is taken from the longest launch.
local OF_LONGEST = {
  "registers",
  "registers_from",
  "l1.capacity",
  "l2.capacity",
  "l3.capacity",
  "occupancy.theoretical",
  "occupancy.blocks_per_sm",
  "occupancy.warps_per_sm",
  "occupancy.limiter",
  "occupancy.carveout",
}
local SUMMED = tables.join(result.counters, { "blocks", "occupancy.waves" })

---@param states table<string, integer> warp cycles by state
---@return string[] # those that have any, the largest first
function result.largest_states(states)
  local names = tables.keep(tables.sorted_keys(states), function(name)
    return states[name] > 0
  end)
  return tables.sorted(names, function(name)
    return -states[name]
  end)
end

---Untimed launches are set-up, and count only when nothing was timed.
---@param launches gpux.Result[]
---@return gpux.Result[]
function result.counted(launches)
  local timed = tables.keep(launches, "cycles")
  return #timed > 0 and timed or launches
end

---@param launch gpux.Result
---@return integer # 0 for a copy, which has no blocks
local function length_of(launch)
  return launch.blocks and (launch.cycles or launch.warp_instructions) or 0
end

---@param total gpux.Result
---@param launch gpux.Result
local function add_code(total, launch)
  for _, name in ipairs { "code", "isa" } do
    local old, new = total[name], launch[name]
    total[name] = old and new and old ~= new and "mixed" or old or new
  end
  if launch.isa then
    total.native_isa = launch.native_isa and total.native_isa ~= false
  end
end

---The sums, without their rates.
---@param counted gpux.Result[]
---@return gpux.Result
function result.add_up(counted)
  ---@type any
  local total, longest = { warp_instructions = 0, thread_instructions = 0 }, counted[1]
  for _, launch in ipairs(counted) do
    if length_of(launch) > length_of(longest) then
      longest = launch
    end
    add_code(total, launch)
    for name, count in pairs(launch.counters or {}) do
      total.counters = total.counters or {}
      total.counters[name] = (total.counters[name] or 0) + count
    end
    for _, name in ipairs(SUMMED) do
      local count = tables.get(launch, name)
      if count then
        tables.set(total, name, (tables.get(total, name) or 0) + count)
      end
    end
  end
  for _, name in ipairs(longest and OF_LONGEST or {}) do
    local value = tables.get(longest, name)
    if value then
      tables.set(total, name, value)
    end
  end
  total.sampled = sampling.add_up(counted)
  sampling.add_shares(total)
  return total
end

---Of launches that ran one after another.
---@param arch gpux.Arch
---@param launches gpux.Result[]
---@return gpux.Result
function result.sum(arch, launches)
  local counted = result.counted(launches)
  local total = rates.add(result.add_up(counted), arch, #counted)
  total.bottleneck = total.bottleneck and bottleneck.of_sequence(counted, arch)
  return total
end

return result
