-- The pipeline diagram: a few warps of one partition, its scheduler's choices and its pipes.
local Diagram = require "gpux.observe.diagram"
local Recorder = require "gpux.observe.timeline"
local check = require "gpux.base.check"
local format = require "gpux.base.format"
local tables = require "gpux.base.tables"

---@class gpux.PipelineOptions
---@field from integer? the diagram starts once the partition has a warp
---@field to integer?
---@field sm integer?
---@field partition integer?
---@field warps integer? how many to show, oldest first

---@class gpux.Pipeline: gpux.Observer
---@field package arch gpux.Arch
---@field package recorder gpux.Recorder
---@field package partition integer
---@field package warps integer
---@field package cycles integer the most to show
local Pipeline = { WARPS = 4 }
Pipeline.__index = Pipeline

local MOST_CYCLES = 10 * Diagram.PANEL

---@param arch gpux.Arch
---@param options gpux.PipelineOptions
---@return gpux.Pipeline
function Pipeline.new(arch, options)
  local sm = check.optional_whole("an SM's number", options.sm, 0, arch.sms - 1)
  return setmetatable({
    arch = arch,
    recorder = Recorder.new(arch, { from = options.from, to = options.to, sms = sm }),
    partition = check.optional_whole("partition", options.partition, 0, arch.sm.partitions - 1) or 0,
    warps = check.optional_whole("warps", options.warps, 1, 10) or Pipeline.WARPS,
    cycles = options.to and MOST_CYCLES or Diagram.PANEL,
  }, Pipeline)
end

---@return gpux.core.Recorder?
function Pipeline:handle_for()
  return self.recorder:handle_for()
end

---@param r gpux.Result
---@param variant gpux.Variant
function Pipeline:after(r, variant)
  self.recorder:after(r, variant)
end

---@return string
function Pipeline:outcome()
  local timeline = self.recorder:outcome()
  local where = ("Pipeline of SM %d, partition %d"):format(timeline.sms[1], self.partition)
  local warps = tables.where(timeline.warps, "partition", self.partition)
  if timeline.from == timeline.to then
    return ("%s: it has no warp, as cycle %d is after the run's end"):format(where, timeline.from)
  elseif #warps == 0 then
    return ("%s: it has no warp in cycles %d:%d"):format(where, timeline.from, timeline.cut or timeline.to)
  end
  local from = warps[1].from
  local to = math.min(from + self.cycles, timeline.cut or timeline.to)
  warps = tables.keep(warps, function(warp)
    return warp.from < to
  end)
  local diagram = Diagram.new(from, to)
  diagram:add_warps(warps, self.warps)
  diagram:add_units(tables.keep(timeline.units, function(slice)
    return slice.from < to and (slice.partition == self.partition or slice.serves_sm)
  end))
  local is_cut = self.cycles == MOST_CYCLES and to < timeline.to
  local title = ("%s, cycles %d:%d%s, %s scheduler"):format(
    where,
    from,
    to,
    is_cut and " (the window was cut)" or "",
    self.arch.sm.scheduler
  )
  return table.concat(tables.join({ format.printable(title) }, diagram:lines(#warps - self.warps)), "\n")
end

return Pipeline
