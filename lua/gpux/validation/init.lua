-- Compares designs with measurements of real GPUs. See docs/accuracy.md.
local archs = require "gpux.arch"
local check = require "gpux.base.check"
local core = require "gpux.core"
local literal = require "gpux.base.literal"
local measurements = require "gpux.validation.measurements"
local options = require "gpux.base.options"
local workers = require "gpux.sweep.workers"

local validation = { read = measurements.read, sample = measurements.sample }

---The row's figure on this design, at the row's own clock if it has one.
---@param point gpux.Measurement
---@param arch gpux.Arch
---@param size? number above 1 shrinks the run less
---@return number
function validation.simulate(point, arch, size)
  local clocked = point.row.clock_mhz and archs.derive(arch, { clock = point.row.clock_mhz * 1e6 }) or arch
  return measurements.benchmark(point.benchmark).simulate(point.row, clocked, size or 1)
end

---@class gpux.Trial
---@field point gpux.Measurement
---@field arch gpux.Arch
---@field simulated number?

---Fills in each trial's `simulated`, with a process for each.
---@param trials gpux.Trial[]
---@param size? number
---@param on_done? fun(trial: gpux.Trial)
function validation.run(trials, size, on_done)
  workers.each(trials, {
    jobs = options.jobs or core.cores(),
    work = function(trial)
      local ran, outcome = pcall(validation.simulate, trial.point, trial.arch, size)
      return literal.encode { ran and outcome or tostring(outcome) }
    end,
    done = function(trial, text, problem)
      local outcome = text and literal.decode(text)[1] or problem
      if type(outcome) ~= "number" then
        check.fail("%s: %s", trial.point.row.place, outcome)
      end
      trial.simulated = outcome
      if on_done then
        on_done(trial)
      end
    end,
  })
end

return validation
