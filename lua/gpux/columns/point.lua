-- A study's rows, and the design that stands behind each.
local arch = require "gpux.arch"
local workload = require "gpux.workload"

local Point = {}

---The axis that an explicit list of designs makes.
Point.DESIGN = "design"

---@class gpux.Row
---@field arch string
---@field workload string
---@field point table<string, any> the axes' values, and the settings derived from them
---@field status "ok"|"infeasible"|"failed"|nil
---@field result gpux.Result?
---@field error string?
---@field [string] any columns that were added to the study

---@class gpux.Point
---@field row gpux.Row
---@field arch gpux.Arch? absent for a design that cannot exist
---@field base gpux.Arch? what the row's settings change
---@field identity string? of its arch
---@field policies table<string, gpux.Policy>? the rest of that identity
---@field workload gpux.Workload?
---@field costs gpux.Costs?
---@field estimated table<string, number>?
---@field place string? sorts it among a sample's points
---@field key string?
---@field needs_ptx boolean? some point of its workload cannot run machine code
---@field was_reused boolean?
---@field no_reuse string? why its key may miss a change
---@field literal string? its result, as it is stored

---@param settings table<string, any>
---@return table<string, any> arch_changes
---@return table<string, any> workload_changes
function Point.split(settings)
  local arch_changes, work_changes = {}, {}
  for key, value in pairs(settings) do
    local parameter = workload.parameter_of(key);
    (parameter and work_changes or arch_changes)[parameter or key] = value
  end
  arch_changes[Point.DESIGN] = nil
  return arch_changes, work_changes
end

-- An arch is most of a point's memory, and the less the sweep holds, the quicker it forks. So a
-- point makes its arch again when that is first needed.
local LAZY_ARCH = {
  __index = function(point, field)
    if field == "arch" and point.base then
      local exists, design = pcall(arch.derive, point.base, (Point.split(point.row.point)))
      point.arch, point.base = exists and design or nil, nil
    end
    return rawget(point, field)
  end,
}

---@param fields gpux.Point
---@return gpux.Point
function Point.new(fields)
  return setmetatable(fields, LAZY_ARCH)
end

return Point
