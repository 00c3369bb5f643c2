-- How one point ended, as three lines: a checksum, what is needed to reuse it, and its result.
local check = require "gpux.base.check"
local code = require "gpux.cuda.code"
local core = require "gpux.core"
local inputs = require "gpux.reuse.inputs"
local literal = require "gpux.base.literal"
local workload = require "gpux.workload"

local record = {}

---@class gpux.Ending
---@field status "ok"|"infeasible"|"failed"
---@field error string?
---@field inputs gpux.Inputs
---@field no_reuse string? why it cannot be reused
---@field choices gpux.CodeChoices? if it ran compiled kernels
---@field job string? the Slurm job that computed it

---@class gpux.Record: gpux.Ending
---@field result string a literal
---@field text string all three lines

local CHECKSUM_BYTES = 33

---@param ending gpux.Ending
---@param result string
---@return string
local function text_of(ending, result)
  local body = literal.encode(ending) .. "\n" .. result .. "\n"
  return core.hash(body) .. "\n" .. body
end

---Runs the point. This is for a process that ends afterwards.
---@param point gpux.Point
---@param seed integer
---@param job string?
---@param options gpux.RunOptions
---@return string text
function record.compute(point, seed, job, options)
  inputs.start(true, seed)
  local choices = code.start_point(point.needs_ptx)
  local finished, outcome = pcall(function()
    return literal.encode(workload.run(point.arch, point.workload, options))
  end)
  local seen, no_reuse = inputs.seen()
  ---@type gpux.Ending
  local ending = { status = "ok", inputs = seen, no_reuse = point.no_reuse or no_reuse, job = job }
  ending.choices = next(choices) and choices
  if finished and outcome:find "%.lua:%d+:" then -- no key covers line numbers
    ending.no_reuse = ending.no_reuse or "its result names a line of code, as a caught error does"
  elseif not finished then
    ending.error = type(outcome) == "string" and outcome or "the workload raised " .. check.describe(outcome)
    ending.status = core.is_infeasible(ending.error) and "infeasible" or "failed"
  end
  if ending.status == "infeasible" then
    -- The script's line is not to blame, and may have moved by the time that this is reused.
    ending.error = ending.error:gsub("^[^\n]-:%d+: ", "", 1)
  end
  return text_of(ending, finished and outcome or "nil")
end

---@param text string?
---@return gpux.Record? record nil for a damaged one
function record.parse(text)
  if not text or text:sub(1, CHECKSUM_BYTES) ~= core.hash(text:sub(CHECKSUM_BYTES + 1)) .. "\n" then
    return nil
  end
  local line_end = text:find("\n", CHECKSUM_BYTES + 1, true) or #text
  local self = literal.decode(text:sub(CHECKSUM_BYTES + 1, line_end))
  if self then
    self.result, self.text = text:sub(line_end + 1, -2), text
  end
  return self
end

---@param message string
---@param job string?
---@return gpux.Record
function record.failure(message, job)
  return assert(record.parse(text_of({ status = "failed", error = message, inputs = {}, job = job }, "nil")))
end

return record
