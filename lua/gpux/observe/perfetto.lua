-- A timeline in the JSON trace format that Perfetto opens. A cycle is written as a microsecond, the
-- format's unit: in real time it would be finer than Perfetto's nanoseconds, and slices would blur.
local json = require "gpux.base.json"
local source = require "gpux.observe.source"
local tables = require "gpux.base.tables"
local tracks = require "gpux.observe.tracks"

---Events are written as text, since json.encode is slow for so many.
---@class gpux.Trace
---@field events string[]
---@field process integer
---@field thread integer
---@field quoted table<any, string> names and instructions that were encoded before
local Trace = {}
Trace.__index = Trace

---@param event table
function Trace:add(event)
  event.pid = self.process
  table.insert(self.events, json.encode(event))
end

---Processes and threads share their numbers, as they would on a real system.
---@param name string
function Trace:start_process(name)
  self.thread = self.thread + 1
  self.process = self.thread
  self:add { ph = "M", name = "process_name", args = { name = name } }
  self:add { ph = "M", name = "process_sort_index", args = { sort_index = self.process } }
end

---@param name string
function Trace:start_track(name)
  self.thread = self.thread + 1
  self:add { ph = "M", tid = self.thread, name = "thread_name", args = { name = name } }
  self:add { ph = "M", tid = self.thread, name = "thread_sort_index", args = { sort_index = self.thread } }
end

---@param name string
---@param slice gpux.Slice
function Trace:slice(name, slice)
  local quoted, instruction = self.quoted, slice.instruction
  quoted[name] = quoted[name] or json.encode(name)
  if instruction and not quoted[instruction] then
    local args = { opcode = instruction.opcode, line = source.label(instruction) }
    args.sass = instruction.sass and source.address(instruction.address) .. " " .. instruction.sass
    quoted[instruction] = ',"args":' .. json.encode(args)
  end
  self.events[#self.events + 1] = ('{"ph":"X","pid":%d,"tid":%d,"ts":%d,"dur":%d,"name":%s%s}'):format(
    self.process,
    self.thread,
    slice.from,
    slice.to - slice.from,
    quoted[name],
    quoted[instruction] or ""
  )
end

---@param name string of the tracks, which are numbered if it takes several
---@param slices gpux.Slice[]
---@param name_of fun(slice: gpux.Slice): string
function Trace:tracks(name, slices, name_of)
  local spread = tracks(slices)
  for i, track in ipairs(spread) do
    self:start_track(#spread > 1 and ("%s %d"):format(name, i - 1) or name)
    for _, slice in ipairs(track) do
      self:slice(name_of(slice), slice)
      for _, state in ipairs(slice.states or {}) do
        self:slice(state.state, state)
      end
    end
  end
end

---Each value holds until the next, so the area under a track is its counter's bytes.
---@param timeline gpux.Timeline
function Trace:bandwidth(timeline)
  local step = timeline.bandwidth.step
  for _, name in ipairs(tables.sorted_keys(timeline.bandwidth.bytes)) do
    local function sample(cycle, rate)
      self:add { ph = "C", name = name, ts = cycle, args = { ["per cycle"] = rate } }
    end
    for i, bytes in ipairs(timeline.bandwidth.bytes[name]) do
      local from = timeline.from + (i - 1) * step
      sample(from, bytes / math.min(step, timeline.to - from))
    end
    sample(timeline.to, 0)
  end
end

---@param slices gpux.Slice[]
---@param selector gpux.Selector
---@return table<any, gpux.Slice[]>
local function by(slices, selector)
  local groups = {}
  tables.group(slices, selector, groups)
  return groups
end

---@param arch gpux.Arch
---@param warps gpux.Slice[]
---@param units gpux.Slice[]
function Trace:partitions(arch, warps, units)
  local WHOLE_SM = -1
  local warps_in = by(warps, "partition")
  local units_in = by(units, function(slice)
    return slice.serves_sm and WHOLE_SM or slice.partition
  end)
  for partition = WHOLE_SM, arch.sm.partitions - 1 do
    local prefix = partition == WHOLE_SM and "" or ("partition %d: "):format(partition)
    local by_unit = by(units_in[partition] or {}, "unit")
    for _, unit in ipairs(tables.sorted_keys(by_unit)) do
      self:tracks(prefix .. unit .. " pipe", by_unit[unit], function(slice)
        return slice.instruction.opcode
      end)
    end
    self:tracks(prefix .. "warp slot", warps_in[partition] or {}, function(slice)
      return ("block %d warp %d"):format(slice.block, slice.warp)
    end)
  end
end

---@param arch gpux.Arch
---@param timeline gpux.Timeline
---@return string
return function(arch, timeline)
  local trace = setmetatable({ events = {}, process = 0, thread = 0, quoted = {} }, Trace)
  trace:start_process(arch.name .. " (1 us = 1 cycle)")
  trace:tracks("launches", timeline.launches, function(slice)
    return slice.kernel
  end)
  trace:tracks("cut", { timeline.cut and { from = timeline.cut, to = timeline.to } }, function()
    return "the SMs are not shown from here on: too many slices"
  end)
  trace:bandwidth(timeline)

  local blocks, warps, units = by(timeline.blocks, "sm"), by(timeline.warps, "sm"), by(timeline.units, "sm")
  for _, sm in ipairs(timeline.sms) do
    trace:start_process("SM " .. sm)
    trace:tracks("block slot", blocks[sm] or {}, function(slice)
      return "block " .. slice.block
    end)
    trace:partitions(arch, warps[sm] or {}, units[sm] or {})
  end
  return '{"traceEvents":[\n' .. table.concat(trace.events, ",\n") .. "\n]}\n"
end
