-- A timeline: blocks, warps, units and bandwidth in a window of cycles, over any number of launches.
local archs = require "gpux.arch"
local check = require "gpux.base.check"
local core = require "gpux.core"
local result = require "gpux.result"
local source = require "gpux.observe.source"
local tables = require "gpux.base.tables"

---@class gpux.TimelineOptions
---@field from integer? 0 unless given
---@field to integer? excluded; the end unless given
---@field sms (integer|integer[]|"all")? SM 0 unless given
---@field max_slices integer?
---@field file string? where to write it for Perfetto

---Cycles from `from` up to `to`, which is excluded.
---@class gpux.Slice
---@field from integer
---@field to integer
---@field [string] any

---Each list is in order of start. docs/profiling.md has the slices' fields.
---@class gpux.Timeline
---@field from integer
---@field to integer
---@field cut integer? where blocks, warps and units end early, because of max_slices
---@field sms integer[]
---@field launches gpux.Slice[]
---@field blocks gpux.Slice[]
---@field warps gpux.Slice[] each with its `states`
---@field units gpux.Slice[]
---@field bandwidth { step: integer, bytes: table<string, integer[]> }

---@class gpux.Recorder: gpux.Observer
---@field package arch gpux.Arch
---@field package options { from: integer, to: integer, max_slices: integer, sms: integer[] }
---@field package handle gpux.core.Recorder
---@field package launches { kernel: string, variant: gpux.Variant, from: integer, to: integer }[]
---@field package cycles integer of the launches so far
---@field package moved string[] the byte counters that they have
local Recorder = {
  USUAL_SLICES = 200000, -- unless more are asked for
  MOST_SLICES = 10000000, -- whatever is asked for: they take gigabytes
}
Recorder.__index = Recorder

local LAST_CYCLE = 1 << 60

---@param sms any
---@param count integer
---@return boolean[] by SM, from 1
local function chosen_sms(sms, count)
  local is_chosen = {}
  for sm = 1, count do
    is_chosen[sm] = sms == "all"
  end
  for _, sm in ipairs(sms ~= "all" and tables.listed(sms) or {}) do
    is_chosen[check.whole("an SM's number", sm, 0, count - 1) + 1] = true
  end
  return is_chosen
end

---@param arch gpux.Arch
---@param options gpux.TimelineOptions
---@return gpux.Recorder
function Recorder.new(arch, options)
  local from = check.optional_whole("the window's start", options.from, 0, LAST_CYCLE - 1) or 0
  local slices = check.optional_whole("max_slices", options.max_slices, 1, 1 << 32) or Recorder.USUAL_SLICES
  local checked = {
    from = from,
    to = check.optional_whole("the window's end", options.to, from + 1, LAST_CYCLE) or LAST_CYCLE,
    max_slices = math.min(slices, Recorder.MOST_SLICES),
    sms = {},
  }
  local is_chosen = chosen_sms(options.sms == nil and 0 or options.sms, arch.sms)
  for i, chosen in ipairs(is_chosen) do
    checked.sms[#checked.sms + 1] = chosen and i - 1 or nil
  end
  local handle = core.recorder(checked, is_chosen)
  return setmetatable(
    { arch = arch, options = checked, handle = handle, launches = {}, cycles = 0, moved = {} },
    Recorder
  )
end

---@return gpux.core.Recorder?
function Recorder:handle_for()
  self.handle:begin(#self.launches + 1, self.cycles)
  return self.cycles < self.options.to and self.handle or nil
end

---@param r gpux.Result
---@param variant gpux.Variant
function Recorder:after(r, variant)
  local from = self.cycles
  self.cycles = from + r.cycles
  table.insert(self.launches, { kernel = r.kernel, variant = variant, from = from, to = self.cycles })
  self.moved = tables.keep(result.counters, function(name)
    return (name:find "%.port_bytes$" or name:find "^dram%..*_bytes$") and tables.get(r, name)
  end)
end

---@param self gpux.Recorder
---@return fun(slice: gpux.core.Slice): gpux.Instruction
local function instruction_finder(self)
  local by_variant = {}
  return function(slice)
    local variant = self.launches[slice.launch].variant
    by_variant[variant] = by_variant[variant] or source.instructions(variant)
    return by_variant[variant][slice.instruction]
  end
end

---@param arch gpux.Arch
---@param unit string
---@return boolean
local function serves_sm(arch, unit)
  local key = "sm.units." .. (unit == "imad" and "int" or unit) .. ".per"
  return archs.has_key(key) and arch[key] == "sm"
end

---A warp comes before its states, as the recorder sorts them.
---@param self gpux.Recorder
---@param timeline gpux.Timeline
---@return integer cycle in which the slices end
local function add_slices(self, timeline)
  local instruction_of, states_of = instruction_finder(self), {}
  return self.handle:each(function(s)
    local slice, warp = { from = s.from, to = s.to }, ("%d %d %d"):format(s.launch, s.block, s.warp)
    if s.kind == "state" then
      slice.state, slice.instruction = s.counter:match "[^.]*$", instruction_of(s)
      table.insert(states_of[warp], slice)
      return
    end
    slice.launch, slice.sm, slice.block = s.launch, s.sm, s.block
    if s.kind == "block" then
      table.insert(timeline.blocks, slice)
      return
    end
    slice.partition, slice.warp = s.partition, s.warp
    if s.kind == "warp" then
      slice.states = {}
      states_of[warp] = slice.states
      table.insert(timeline.warps, slice)
    else
      slice.unit, slice.instruction = s.counter:match "%.(.*)%.", instruction_of(s)
      slice.serves_sm = serves_sm(self.arch, slice.unit)
      table.insert(timeline.units, slice)
    end
  end)
end

---@return gpux.Timeline
function Recorder:outcome()
  local from = self.options.from
  local to = math.max(from, math.min(self.options.to, self.cycles))
  local timeline = { from = from, to = to, sms = self.options.sms, launches = {}, blocks = {}, warps = {}, units = {} }
  for number, launch in ipairs(self.launches) do
    local slice = { launch = number, kernel = launch.kernel }
    slice.from, slice.to = math.max(launch.from, from), math.min(launch.to, to)
    timeline.launches[#timeline.launches + 1] = slice.from < slice.to and slice or nil
  end
  local slices_end = add_slices(self, timeline)
  timeline.cut = slices_end < to and slices_end or nil
  timeline.bandwidth = { bytes = {} }
  for _, name in ipairs(self.moved) do
    timeline.bandwidth.bytes[name], timeline.bandwidth.step = self.handle:bytes(name, to)
  end
  return timeline
end

return Recorder
