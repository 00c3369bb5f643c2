-- The observers that a launch or a whole workload asks for. See docs/profiling.md.
local Pipeline = require "gpux.observe.pipeline"
local Profiler = require "gpux.observe.profile"
local Recorder = require "gpux.observe.timeline"
local check = require "gpux.base.check"
local files = require "gpux.base.files"
local output_file = require "gpux.observe.output_file"
local perfetto = require "gpux.observe.perfetto"

---Each field that is set gives the result a field of the same name.
---@class gpux.ObserveOptions
---@field profile boolean|"sass"|nil
---@field timeline (boolean|gpux.TimelineOptions)?
---@field pipeline (boolean|gpux.PipelineOptions)?

---@class gpux.Observer
---@field handle_for fun(self, kernel: string, variant: gpux.Variant): any what takes the engine's events, if anything
---@field after (fun(self, r: gpux.Result, variant: gpux.Variant))?
---@field outcome fun(self): any

---@class gpux.ObserverSet
---@field package arch gpux.Arch
---@field package by_name table<string, gpux.Observer>
---@field package file string?
---@field package unfinished integer launches that began and did not end
---@field package finished integer
local ObserverSet = { FIELDS = { "profile", "timeline", "pipeline" } }
ObserverSet.__index = ObserverSet

---@param name string
---@param options any
---@param fields string[]
---@return table?
local function options_of(name, options, fields)
  if not options or options == true then
    return options and {} or nil
  elseif type(options) ~= "table" then
    check.wrong(name, options, "true or a table")
  end
  check.fields(name, options, fields)
  return options
end

---@param arch gpux.Arch
---@param options gpux.ObserveOptions
---@param outer? gpux.ObserverSet those of the gpux.run that is under way
---@return gpux.ObserverSet? # nil when nothing is asked for
function ObserverSet.new(arch, options, outer)
  local timeline = options_of("timeline", options.timeline, { "from", "to", "sms", "max_slices", "file" })
  local pipeline = options_of("pipeline", options.pipeline, { "from", "to", "sm", "partition", "warps" })
  if options.profile and options.profile ~= true and options.profile ~= "sass" then
    check.wrong("profile", options.profile, 'a boolean or "sass"')
  end
  local by_name = {
    profile = options.profile and Profiler.new(options.profile) or nil,
    timeline = timeline and Recorder.new(arch, timeline),
    pipeline = pipeline and Pipeline.new(arch, pipeline),
  }
  local file = timeline and timeline.file
  if file ~= nil then
    output_file.check(check.type("the timeline's file", file, "string"), "timeline")
  end
  if file and outer and outer.file then
    output_file.keep_apart(file, outer.file, "this timeline and that of the whole run")
  end
  local self = { arch = arch, by_name = by_name, file = file, unfinished = 0, finished = 0 }
  return next(by_name) and setmetatable(self, ObserverSet)
end

---@param kernel string
---@param variant gpux.Variant
---@return any[]
function ObserverSet:handles_for(kernel, variant)
  local handles = {}
  for _, name in ipairs(ObserverSet.FIELDS) do
    local observer = self.by_name[name]
    handles[#handles + 1] = observer and observer:handle_for(kernel, variant)
  end
  return handles
end

---Timelines put launches end to end on one chip, so they cannot show work that overlaps.
---@param what string
function ObserverSet:refuse_timelines_of(what)
  if self.by_name.timeline or self.by_name.pipeline then
    check.fail("a timeline or a pipeline diagram cannot show %s, only gpu:launch on one GPU; a profile can", what)
  end
end

---The engine has accepted the launch.
function ObserverSet:began()
  self.unfinished = self.unfinished + 1
end

---@param r gpux.Result
---@param variant gpux.Variant
function ObserverSet:ended(r, variant)
  self.unfinished, self.finished = self.unfinished - 1, self.finished + 1
  for _, name in ipairs(ObserverSet.FIELDS) do
    local observer = self.by_name[name]
    if observer and observer.after then
      observer:after(r, variant)
    end
  end
end

---@param r gpux.Result
function ObserverSet:report_to(r)
  if self.unfinished > 0 then
    check.fail "a launch failed part of the way through, so a profile or timeline of all launches would not add up"
  elseif self.finished == 0 then
    check.warn "no launch was timed, so there is no profile, timeline or pipeline"
    return
  end
  for _, name in ipairs(ObserverSet.FIELDS) do
    r[name] = self.by_name[name] and self.by_name[name]:outcome()
  end
  if self.file then
    files.write(self.file, perfetto(self.arch, r.timeline))
    if r.timeline.cut then
      local message =
        "%s was cut: it shows the SMs only up to cycle %d of %d; choose a window, fewer SMs or more slices, up to %d"
      check.warn(message:format(self.file, r.timeline.cut, r.timeline.to, Recorder.MOST_SLICES))
    end
  end
end

return ObserverSet
