-- Fits a design's physical parameters to one GPU's measurements, a few keys at a time. It never sees
-- the rows that are held back.
local archs = require "gpux.arch"
local measurements = require "gpux.validation.measurements"
local solver = require "gpux.validation.solver"
local tables = require "gpux.base.tables"
local validation = require "gpux.validation"

local fit = {}

---@class gpux.FitStage
---@field name string
---@field rows table<string, integer> the most points of each benchmark
---@field only_core boolean?
---@field keys string[] numbers to fit. One that is 0, or whose part the design lacks, stays as it is
---@field choices table<string, any[]>? keys whose values are each tried

---@type gpux.FitStage[]
fit.STAGES = {
  {
    name = "l2",
    rows = { cache = 10, l2_cache = 14 },
    only_core = true,
    keys = { "l2.bandwidth" },
  },
  {
    name = "latency",
    rows = { latency = 48 },
    keys = { "l1.latency", "l2.latency", "l2.remote_latency", "l3.latency", "dram.latency", "tlb.miss_latency" },
    choices = { ["l2.placement"] = { "even", "random" } },
  },
  {
    name = "stream",
    rows = { stream = 28 },
    keys = {
      "dispatch.block_latency",
      "dispatch.warp_interval",
      "dispatch.store_drain",
      "l2.mshrs",
      "l3.mshrs",
      "dram.row_miss",
      "dram.refresh.duration",
      "dram.turnaround",
    },
    choices = { ["dram.refresh.scope"] = { "bank", "channel" } },
  },
  { name = "dispatch", rows = { dispatch = 24 }, only_core = true, keys = { "dispatch.block_interval" } },
  { name = "launch", rows = { small_kernels = 12 }, keys = { "dispatch.launch_latency" } },
}

local PROBE, PROBE_OF_LATENCY = 0.3, 0.05
local WIDEST_SPREAD = 20 -- per cent between the repeats of a row

---@param arch gpux.Arch
---@param key string
---@return boolean
local function is_in_use(arch, key)
  local has_part = {
    ["l2.remote_latency"] = arch.l2.domains > 1 and not arch.l2.private,
    ["l3.latency"] = arch.l3.size > 0,
    ["l3.mshrs"] = arch.l3.size > 0,
    ["l2.mshrs"] = arch.l3.size == 0,
    ["tlb.miss_latency"] = arch.tlb.entries > 0,
  }
  return arch[key] > 0 and has_part[key] ~= false
end

---@param stage gpux.FitStage
---@param points gpux.Measurement[]
---@return gpux.Measurement[] # evenly spread over each benchmark's curves
local function points_of(stage, points)
  local chosen = {}
  for _, name in ipairs(tables.sorted_keys(stage.rows)) do
    local usable = tables.keep(points, function(point)
      local is_repeatable = (point.row.spread_pct or 0) <= WIDEST_SPREAD
      return point.benchmark == name
        and is_repeatable
        and not point.is_held_back
        and (point.is_core or not stage.only_core)
    end)
    local by_curve = tables.group(usable, function(point)
      return measurements.label(point.row, measurements.benchmark(name).curves)
    end)
    usable = tables.join(table.unpack(by_curve))
    local count = math.min(stage.rows[name], #usable)
    for i = 1, count do
      chosen[#chosen + 1] = usable[math.ceil((i - 0.5) * #usable / count)]
    end
  end
  return chosen
end

---@param arch gpux.Arch
---@param variants table[] settings
---@param points gpux.Measurement[]
---@param size number
---@return gpux.Residuals[]
local function residuals_of(arch, variants, points, size)
  local by_variant = tables.map(variants, function(settings)
    local is_possible, design = pcall(archs.derive, arch, settings)
    return not is_possible and {}
      or tables.map(points, function(point)
        return { point = point, arch = design }
      end)
  end)
  validation.run(tables.join(table.unpack(by_variant)), size)
  return tables.map(by_variant, function(trials)
    return #trials > 0
      and tables.map(trials, function(trial)
        return math.log(trial.simulated / trial.point.measured)
      end)
  end)
end

---@class gpux.Fitted
---@field settings table<string, any>
---@field rows integer
---@field before number the mean error on those rows
---@field after number

---@param stage gpux.FitStage
---@param arch gpux.Arch
---@param all gpux.Measurement[] of one GPU
---@param how { size: integer, rounds: integer }
---@return gpux.Fitted? # nil without measurements for the stage
function fit.stage(stage, arch, all, how)
  local points, settings = points_of(stage, all), {}
  if #points == 0 then
    return nil
  end
  local residuals = residuals_of(arch, { {} }, points, how.size)[1] --[[@as number[] ]]
  local before = solver.mean_error(residuals)
  for _, key in ipairs(tables.sorted_keys(stage.choices or {})) do
    settings[key] = arch[key]
    for _, value in ipairs(stage.choices[key]) do
      local other = tables.merge(settings, { [key] = value })
      local tried = value ~= arch[key] and residuals_of(arch, { other }, points, how.size)[1]
      if tried and solver.mean_error(tried) < solver.mean_error(residuals) then
        settings, residuals = other, tried
      end
    end
  end

  local keys = tables.keep(stage.keys, function(key)
    return is_in_use(arch, key)
  end)
  local function settings_of(values)
    local named = tables.merge(settings)
    for i, key in ipairs(keys) do
      named[key] = values[i]
    end
    return named
  end
  local unknowns = tables.map(keys, function(key)
    local is_fine = key:find "latency$" or key:find "block_interval$"
    local is_whole = assert(archs.describe(key)).allowed:find "whole" ~= nil
    return { value = arch[key], probe = is_fine and PROBE_OF_LATENCY or PROBE, is_whole = is_whole }
  end)
  local values, left = solver.minimize(unknowns, function(candidates)
    return residuals_of(arch, tables.map(candidates, settings_of), points, how.size)
  end, residuals, how.rounds)
  return { settings = settings_of(values), rows = #points, before = before, after = solver.mean_error(left) }
end

---A value as an arch file writes it.
---@param key string
---@param value any
---@return string
function fit.spelt(key, value)
  local unit = (archs.describe(key) or {}).unit
  if type(value) == "number" and unit == "seconds" then
    value = ("%.4gns"):format(value * 1e9)
  elseif type(value) == "number" and unit == "bytes/s" then
    value = ("%.0fGB/s"):format(value / 1e9)
  end
  return type(value) == "string" and ("%q"):format(value) or tostring(value)
end

return fit
