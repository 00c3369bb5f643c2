-- The `sampling` setting of a launch, a run or a sweep, and the `sampled` part of a result. See
-- docs/sampling.md.
local check = require "gpux.base.check"
local tables = require "gpux.base.tables"

local sampling = {}

---@class gpux.Sampling
---@field rest "execute"|"skip"|nil what becomes of the work that is not timed; "execute" unless given
---@field tolerance number? how far samples may differ before more are taken

---@alias gpux.SamplingSpec boolean|"execute"|"skip"|gpux.Sampling

---@class gpux.Sampled
---@field method string "whole", or "waves", "trips" and "launches", joined by "+" in a sum
---@field reason string? why it was timed whole
---@field error number the share by which `cycles` may differ from full detail
---@field error_cycles integer
---@field timed_instructions integer
---@field timed_share number of its warp instructions
---@field outputs_valid boolean

-- In the order of the engine's gpux_sampling.
local RESTS = { "execute", "skip" }
local TOLERANCE, MOST_ERROR = 0.02, 0.1

---@param spec any
---@return gpux.Sampling? # with every field; nil for full detail
function sampling.new(spec)
  if not spec then
    return nil
  elseif type(spec) ~= "table" then
    spec = { rest = spec ~= true and spec or nil }
  end
  check.fields("sampling", spec, { "rest", "tolerance" })
  local rest, tolerance = spec.rest or RESTS[1], spec.tolerance or TOLERANCE
  if not tables.find(RESTS, rest) then
    check.wrong("sampling", rest, '"execute" or "skip", for the work that is not timed')
  elseif type(tolerance) ~= "number" or not (tolerance > 0 and tolerance < 1) then
    check.wrong("the sampling's tolerance", tolerance, "a share above 0 and below 1, such as 0.02")
  end
  return { rest = rest, tolerance = tolerance }
end

---@param config table of a launch, for the engine
---@param setting gpux.Sampling?
function sampling.configure(config, setting)
  config.sampling = setting and tables.find(RESTS, setting.rest)
  config.tolerance = setting and setting.tolerance
end

---@return any
function sampling.refuse_observers()
  return check.fail "sampling times only part of the work, so it has no profile, timeline or pipeline"
end

---@param parser table
---@param rests string what the option takes
---@param help string
function sampling.declare(parser, rests, help)
  parser:option("--sampling", "Time part of the work and estimate the rest, " .. help):argname(rests)
  parser
    :option("--tolerance", ("How far samples may differ before more are taken (default: %g)."):format(TOLERANCE))
    :argname "SHARE"
end

---@param parsed table
---@return gpux.Sampling?
function sampling.of_flags(parsed)
  if parsed.tolerance and not parsed.sampling then
    check.fail "--tolerance needs --sampling"
  elseif parsed.sampling and (parsed.profile or parsed.timeline or parsed.pipeline) then
    sampling.refuse_observers()
  end
  local tolerance = parsed.tolerance and (tonumber(parsed.tolerance) or parsed.tolerance)
  return sampling.new(parsed.sampling and { rest = parsed.sampling, tolerance = tolerance })
end

---The errors add up, as those of like launches lean the same way.
---@param launches gpux.Result[]
---@return gpux.Sampled? # without its shares; nil if none asked for sampling
function sampling.add_up(launches)
  local sum, methods, longest = { error_cycles = 0, timed_instructions = 0, outputs_valid = true }, {}, nil
  for _, launch in ipairs(launches) do
    local own = launch.sampled
    sum.timed_instructions = sum.timed_instructions + (own and own.timed_instructions or launch.warp_instructions or 0)
    if own then
      sum.error_cycles = sum.error_cycles + own.error_cycles
      sum.outputs_valid = sum.outputs_valid and own.outputs_valid
      methods[own.method] = true
      longest = longest and longest.cycles >= launch.cycles and longest or launch
    end
  end
  methods.whole = nil
  sum.method = next(methods) and table.concat(tables.sorted_keys(methods), "+") or "whole"
  sum.reason = longest and not next(methods) and longest.sampled.reason or nil
  return longest and sum
end

---@param r gpux.Result
function sampling.add_shares(r)
  local sampled = r.sampled
  if sampled then
    sampled.error = sampled.error_cycles / math.max(r.cycles, 1)
    sampled.timed_share = sampled.timed_instructions / math.max(r.warp_instructions, 1)
  end
end

---The engine rolls back a launch whose own estimate is too wide. What skipped work does to later
---launches shows too late for that.
---@param setting gpux.Sampling
---@param r gpux.Result
---@return boolean
function sampling.must_run_again(setting, r)
  local cycles = r.sampled and r.sampled.error_cycles or 0
  return setting.rest == "skip" and cycles > 0 and cycles > MOST_ERROR * (r.cycles - cycles)
end

---@param r gpux.Result of full detail
---@return gpux.Result
function sampling.mark_whole(r)
  r.sampled = {
    method = "whole",
    reason = "an estimate could have been over 10% off, so the workload ran again",
    error = 0.0,
    error_cycles = 0,
    timed_instructions = r.warp_instructions,
    timed_share = 1.0,
    outputs_valid = true,
  }
  return r
end

return sampling
