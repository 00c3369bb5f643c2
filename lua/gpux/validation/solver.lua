-- Finds the values that make a model's mean error least, in few runs of it: Gauss-Newton steps on the
-- values' logarithms, damped, and reweighted so that a few wild points do not lead.
local tables = require "gpux.base.tables"

local solver = {}

local DAMPING, LEAST_WEIGHED, REWEIGHINGS, LONGEST_STEP = 0.02, 0.005, 30, math.log(2)
local WORTH_A_CHANGE = 0.0005
local NOISE = 0.002 -- a point that a probe moves less says nothing about the unknown

---@class gpux.Unknown
---@field value number positive
---@field probe number the share by which to raise it, to see its effect
---@field is_whole boolean

---Each point's log(modelled / measured), or false if the values are impossible.
---@alias gpux.Residuals number[]|false

---@alias gpux.Model fun(candidates: number[][]): gpux.Residuals[]

---@param residuals gpux.Residuals
---@return number
function solver.mean_error(residuals)
  local sum = 0
  for _, residual in ipairs(residuals or {}) do
    sum = sum + math.abs(math.exp(residual) - 1)
  end
  return residuals and sum / #residuals or math.huge
end

---By elimination. The matrix is positive definite, and its last column is the right-hand side.
---@param rows number[][]
---@return number[]
local function solve_linear(rows)
  for i, pivot in ipairs(rows) do
    for _, row in ipairs(rows) do
      local factor = row == pivot and 0 or row[i] / pivot[i]
      for column = 1, #row do
        row[column] = row[column] - factor * pivot[column]
      end
    end
  end
  return tables.map(rows, function(row, i)
    return row[#row] / row[i]
  end)
end

---The least-squares step, with each point weighted by the inverse of the error that `step` leaves it.
---@param slopes number[][] by unknown and point
---@param residuals number[]
---@param step number[]
---@return number[]
local function better_step(slopes, residuals, step)
  local weights = tables.map(residuals, function(left, point)
    for i, change in ipairs(step) do
      left = left + slopes[i][point] * change
    end
    return 1 / math.max(math.abs(left), LEAST_WEIGHED) / #residuals
  end)
  local function product(a, b)
    local sum = 0
    for point, weight in ipairs(weights) do
      sum = sum + a[point] * b[point] * weight
    end
    return sum
  end
  return solve_linear(tables.map(slopes, function(own, i)
    local row = tables.map(slopes, function(other)
      return product(own, other)
    end)
    row[i], row[#row + 1] = row[i] + DAMPING, -product(own, residuals)
    return row
  end))
end

---@param slopes number[][]
---@param residuals number[]
---@return number[] # the change in each unknown's logarithm that would be best if the slopes held
local function best_step(slopes, residuals)
  local step = {}
  for _ = 1, REWEIGHINGS do
    step = better_step(slopes, residuals, step)
  end
  return step
end

---@param unknown gpux.Unknown
---@param value number
---@return number # whole, or with three digits
local function rounded(unknown, value)
  return unknown.is_whole and math.max(1, math.floor(value + 0.5)) or tonumber(("%.3g"):format(value)) --[[@as number]]
end

---@param unknowns gpux.Unknown[]
---@param values number[]
---@param residuals number[]
---@param model gpux.Model
---@return number[][]
local function slopes_at(unknowns, values, residuals, model)
  local probes = tables.map(unknowns, function(unknown, i)
    local raised = math.max(values[i] * (1 + unknown.probe), unknown.is_whole and values[i] + 1 or 0)
    return tables.merge(values, { [i] = rounded(unknown, raised) })
  end)
  return tables.map(model(probes), function(moved, i)
    return tables.map(residuals, function(residual, point)
      local change = moved and moved[point] - residual or 0
      return math.abs(change) > NOISE and change / math.log(probes[i][i] / values[i]) or 0
    end)
  end)
end

---@param unknowns gpux.Unknown[]
---@param model gpux.Model
---@param residuals number[] at the unknowns' own values
---@param rounds integer
---@return number[] values
---@return number[] residuals
function solver.minimize(unknowns, model, residuals, rounds)
  local values = tables.map(unknowns, "value")
  for _ = 1, #unknowns > 0 and rounds or 0 do
    local step, before = best_step(slopes_at(unknowns, values, residuals, model), residuals), values
    local candidates = tables.map({ 1, 0.5 }, function(part)
      return tables.map(unknowns, function(unknown, i)
        return rounded(unknown, values[i] * math.exp(part * math.max(-LONGEST_STEP, math.min(step[i], LONGEST_STEP))))
      end)
    end)
    for i, tried in ipairs(model(candidates)) do
      if tried and solver.mean_error(tried) < solver.mean_error(residuals) - WORTH_A_CHANGE then
        values, residuals = candidates[i], tried
      end
    end
    if values == before then
      break
    end
  end
  return values, residuals
end

return solver
