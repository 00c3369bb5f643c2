-- A plan is what a GPU does for one row of measurements: arrays and launches, as plain data. It says
-- nothing about simulation, so it can as well be run on a real card.
local tables = require "gpux.base.tables"

local plan = {}

---@class gpux.PlanArray
---@field type string
---@field length integer
---@field fill number? every element's value; zero unless given
---@field links (fun(link: fun(from: integer, to: integer)))? makes element `from` hold the address of element `to`

---@class gpux.PlanLaunch
---@field kernel gpux.Kernel
---@field grid gpux.Shape
---@field block gpux.Shape
---@field args (number|string)[] text names one of the plan's arrays
---@field max_blocks_per_sm integer?
---@field carveout integer?

---@class gpux.Plan
---@field arrays table<string, gpux.PlanArray>
---@field launches gpux.PlanLaunch[] timed together, after one run that warms the caches
---@field is_cold boolean? instead, the caches are flushed before each launch
---@field figure fun(seconds: number, hertz: number): number the row's figure, from the launches' time

---The figure of a row that was measured in cycles.
---@param seconds number
---@param hertz number
---@return number
function plan.in_cycles(seconds, hertz)
  return seconds * hertz
end

---@param gpu gpux.Device
---@param self gpux.Plan
---@return table<string, gpux.Array>
function plan.allocate(gpu, self)
  local arrays = {}
  for _, name in ipairs(tables.sorted_keys(self.arrays)) do
    local spec = self.arrays[name]
    local array = gpu:array(spec.type, spec.length, spec.fill)
    if spec.links then
      spec.links(function(from, to)
        array:set(from, array:address(to))
      end)
    end
    arrays[name] = array
  end
  return arrays
end

---@param launch gpux.PlanLaunch
---@param arrays table<string, gpux.Array>
---@return gpux.Kernel
---@return gpux.LaunchOptions
function plan.bind(launch, arrays)
  local args = tables.map(launch.args, function(value)
    return arrays[value] or value
  end)
  return launch.kernel,
    {
      grid = launch.grid,
      block = launch.block,
      args = args,
      max_blocks_per_sm = launch.max_blocks_per_sm,
      carveout = launch.carveout,
    }
end

---Runs the launches once.
---@param gpu gpux.Device
---@param self gpux.Plan
---@param arrays table<string, gpux.Array>
---@return integer
function plan.cycles(gpu, self, arrays)
  local cycles = 0
  for _, launch in ipairs(self.launches) do
    if self.is_cold then
      gpu:flush()
    end
    cycles = cycles + gpu:launch(plan.bind(launch, arrays)).cycles
  end
  return cycles
end

return plan
