-- How far simulated cases are from the card. experiments/applications/README.md defines the errors.
local estimate = require "gpux.estimate"
local tables = require "gpux.base.tables"

local errors = {}

-- The card's cycles repeat to about 2%, so a smaller difference than CLEAR is no trend.
local CLEAR, NOISE = 1.10, 1.02

---@param case gpux.Case
---@return number
function errors.cycles(case)
  return case.launch.cycles / case.cycles - 1
end

---@param case gpux.Case
---@return number
function errors.instructions(case)
  return case.launch.warp_instructions / case.warp_instructions - 1
end

---@param arch gpux.Arch
---@param case gpux.Case
---@return number
function errors.power(arch, case)
  return estimate.energy(arch, case.launch).power / case.watts - 1
end

---The same if the launch took the card's time, which leaves the error of the prices alone.
---@param arch gpux.Arch
---@param case gpux.Case
---@return number
function errors.prices(arch, case)
  local cycles = (case.warm_seconds - arch["dispatch.launch_latency"]) * arch.clock
  local retimed = tables.merge(case.launch, { seconds = case.warm_seconds, cycles = cycles })
  return estimate.energy(arch, retimed).power / case.watts - 1
end

---Between every two points, both ways round.
---@param curve gpux.CaseCurve
---@return { measured: number, simulated: number }[]
local function speedups(curve)
  local found = {}
  for _, a in ipairs(curve.points) do
    for _, b in ipairs(tables.without(curve.points, { a })) do
      found[#found + 1] = { measured = a.cycles / b.cycles, simulated = a.launch.cycles / b.launch.cycles }
    end
  end
  return found
end

---@param curve gpux.CaseCurve
---@return number
function errors.speedup(curve)
  local all = speedups(curve)
  return tables.sum(all, function(pair)
    return math.max(pair.simulated / pair.measured, pair.measured / pair.simulated) - 1
  end) / #all
end

---@param curve gpux.CaseCurve
---@return boolean
function errors.goes_wrong_way(curve)
  return tables.any(speedups(curve), function(pair)
    return pair.measured > CLEAR and pair.simulated < 1 / NOISE
  end) ~= nil
end

return errors
