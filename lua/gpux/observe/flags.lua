-- The flags of `gpux run` that ask for observers.
local ObserverSet = require "gpux.observe"
local Pipeline = require "gpux.observe.pipeline"
local Recorder = require "gpux.observe.timeline"
local check = require "gpux.base.check"
local output_file = require "gpux.observe.output_file"
local tables = require "gpux.base.tables"

local flags = {}

---@param parser table
function flags.declare(parser)
  local function option(name, argument, help, ...)
    parser:option(name, help:format(...)):argname(argument)
  end
  parser:flag("--profile", "Add executions, lanes, stalls, sectors and conflicts for each source line.")
  parser
    :flag("--profile-sass", "The same for each instruction of machine code.")
    :target("profile")
    :action(function(parsed)
      parsed.profile = "sass"
    end)
  option("--timeline", "FILE", "Write a trace for Perfetto: blocks, warp states, units and bandwidth.")
  parser:flag("--pipeline", "Draw a few warps cycle by cycle.")
  option("--window", "FROM:TO", "The cycles of a timeline or pipeline, counted over the timed launches.")
  option("--sms", "LIST", "The SMs of a timeline, as in 0,4-7 or all (default: 0). A pipeline shows the first.")
  option("--max-slices", "N", "Where a timeline is cut (default: %d).", Recorder.USUAL_SLICES)
  option("--partition", "N", "The partition of a pipeline (default: 0).")
  option("--warps", "N", "The warps of a pipeline (default: %d).", Pipeline.WARPS)
end

-- Each flag that refines others, and those others.
local REFINES = {
  window = { "timeline", "pipeline" },
  sms = { "timeline", "pipeline" },
  max_slices = { "timeline" },
  partition = { "pipeline" },
  warps = { "pipeline" },
}

---@param parsed table
local function check_refinements(parsed)
  for _, name in ipairs(tables.sorted_keys(REFINES)) do
    local needed = REFINES[name]
    if parsed[name] and not (parsed[needed[1]] or parsed[needed[#needed]]) then
      check.fail("--%s needs --%s", name:gsub("_", "-"), table.concat(needed, " or --"))
    end
  end
end

---Text that is no number stays, for the error that names it.
---@param text string?
---@return any
local function number(text)
  return text and tonumber(text) or text
end

---@param text string
---@return integer?
---@return integer?
local function window(text)
  local from, to = text:match "^(%d*):(%d*)$"
  if not from then
    check.wrong("--window", text, "FROM:TO in cycles, as in 1000:3000; either may be left out")
  end
  return tonumber(from), tonumber(to)
end

---@param text string
---@param count integer
---@return integer[]
local function sm_list(text, count)
  local sms = {}
  for item in (text == "all" and "0-" .. count - 1 or text):gmatch "[^,]*" do
    local first, last = tonumber(item:match "^%d+"), tonumber(item:match "^%d+$" or item:match "^%d+%-(%d+)$")
    if not last or last < first then
      check.wrong("--sms", text, "a list such as 0,4-7, or all")
    end
    for sm = first, check.whole("an SM's number", last, 0, count - 1) do
      sms[#sms + 1] = sm
    end
  end
  return sms
end

---@param parsed table
---@param arch gpux.Arch
---@return gpux.ObserveOptions
function flags.options(parsed, arch)
  check_refinements(parsed)
  local sms, from, to = sm_list(parsed.sms or "0", arch.sms), window(parsed.window or ":")
  local options = {
    profile = parsed.profile,
    timeline = parsed.timeline
      and { file = parsed.timeline, from = from, to = to, sms = sms, max_slices = number(parsed.max_slices) },
    pipeline = parsed.pipeline
      and { from = from, to = to, sm = sms[1], partition = number(parsed.partition), warps = number(parsed.warps) },
  }
  ObserverSet.new(arch, options) -- a mistake found now counts as wrong usage
  if parsed.timeline then
    output_file.check(parsed.timeline, "timeline", output_file.inputs_of(parsed))
  end
  return options
end

---What is printed of a timeline, whose slices are in its file.
---@param timeline gpux.Timeline
---@param file string
---@return table
function flags.summary(timeline, file)
  return { file = file, from = timeline.from, to = timeline.to, cut = timeline.cut, sms = timeline.sms }
end

return flags
