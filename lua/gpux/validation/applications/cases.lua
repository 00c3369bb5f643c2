-- The application kernels' cases, with what a real H100 gave. See experiments/applications/README.md.
local csv = require "gpux.columns.csv"
local files = require "gpux.base.files"
local tables = require "gpux.base.tables"
local text = require "gpux.base.text"

local cases = { FOLDER = files.home .. "/experiments/applications" }

---@class gpux.Case
---@field name string KERNEL, or KERNEL.AXIS.X for a point of a sweep
---@field curve string? KERNEL.AXIS
---@field x integer?
---@field source string the file that has its kernel
---@field is_held_back boolean
---@field cycles integer
---@field warp_instructions integer
---@field checksum string
---@field tolerance number? of a sum; a hash has none
---@field warm_seconds number?
---@field watts number?
---@field launch gpux.Result? the simulated one
---@field problem string? why it has no launch, or what is wrong with its output

---@param row table<string, string>
---@return gpux.Case
local function case_of(row)
  local curve, x = row.case:match "^(.*)%.(%d+)$"
  return {
    name = row.case,
    curve = curve,
    x = tonumber(x),
    source = row.source,
    is_held_back = row.held_back == "true",
    cycles = tonumber(row.cycles),
    warp_instructions = tonumber(row.warp_instructions),
    checksum = row.checksum,
    tolerance = tonumber(row.tolerance),
    warm_seconds = tonumber(row.warm_us) and row.warm_us * 1e-6,
    watts = tonumber(row.watts),
  }
end

---@param patterns? string[] Lua patterns, of which a name must match one
---@return gpux.Case[]
function cases.read(patterns)
  local lines = csv.read(text.read(cases.FOLDER .. "/h100.csv"))
  local header = table.remove(lines, 1)
  local all = tables.map(lines, function(cells)
    local row = {}
    for i, name in ipairs(header) do
      row[name] = cells[i]
    end
    return case_of(row)
  end)
  return tables.keep(all, function(case)
    return tables.any(patterns or { "" }, function(pattern)
      return case.name:find(pattern)
    end)
  end)
end

---@param case gpux.Case
---@param checksum string as the program printed it
---@return boolean
function cases.agrees(case, checksum)
  if not case.tolerance then
    return checksum == case.checksum
  end
  return math.abs((tonumber(checksum) or math.huge) / tonumber(case.checksum) - 1) <= case.tolerance
end

---@class gpux.CaseCurve
---@field name string
---@field is_held_back boolean
---@field points gpux.Case[] by rising x

local PLAIN_BLOCK = 256

---The sweeps that have two points or more. A kernel's plain case is a point of its `block` curve.
---@param some gpux.Case[]
---@return gpux.CaseCurve[]
function cases.curves(some)
  local curves = {}
  for _, points in ipairs(tables.group(tables.keep(some, "curve"), "curve")) do
    local name = points[1].curve
    local plain = tables.where(some, "name", name:match "^(.*)%.block$")[1]
    points[#points + 1] = plain and tables.merge(plain, { x = PLAIN_BLOCK })
    if #points > 1 then
      curves[#curves + 1] = { name = name, is_held_back = points[1].is_held_back, points = tables.sorted(points, "x") }
    end
  end
  return curves
end

return cases
