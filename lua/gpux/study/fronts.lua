-- Pareto fronts of items that have a list of `costs`, in which lower is better.
local tables = require "gpux.base.tables"

local fronts = {}

---@alias gpux.Ranked { costs: number[] }

---@param a number[]
---@param b number[]
---@return boolean
local function dominates(a, b)
  local is_better = false
  for i = 1, #a do
    if a[i] > b[i] then
      return false
    end
    is_better = is_better or a[i] < b[i]
  end
  return is_better
end

---@param items { costs: number[] }[]
---@param objective integer
---@return any[]
local function sorted_by(items, objective)
  return tables.sorted(items, function(item)
    return item.costs[objective]
  end)
end

---The items that no other dominates, and the rest. Both keep their order.
---@generic T: gpux.Ranked
---@param items T[]
---@return T[] front
---@return T[] rest
function fronts.split(items)
  -- In this order an item can be dominated only by an earlier one, and then by one on the front.
  local sorted, found, is_on_front, front, rest = items, {}, {}, {}, {}
  local first = items[1] ---@type gpux.Ranked?
  for objective = first and #first.costs or 0, 1, -1 do
    sorted = sorted_by(sorted, objective)
  end
  for _, item in ipairs(sorted) do
    local rival = #found
    while rival > 0 and not dominates(found[rival].costs, item.costs) do
      rival = rival - 1
    end
    found[#found + 1], is_on_front[item] = rival == 0 and item or nil, rival == 0
  end
  for _, item in ipairs(items) do
    table.insert(is_on_front[item] and front or rest, item)
  end
  return front, rest
end

---A front's ends first, then those with the widest gap between their neighbours.
---@param front gpux.Ranked[]
---@return gpux.Ranked[]
local function by_isolation(front)
  local gaps = {}
  for objective = 1, #front[1].costs do
    local line = sorted_by(front, objective)
    local span = line[#line].costs[objective] - line[1].costs[objective]
    for i, item in ipairs(line) do
      local is_inner = i > 1 and i < #line
      local gap = is_inner and (line[i + 1].costs[objective] - line[i - 1].costs[objective]) / span or math.huge
      gaps[item] = (gaps[item] or 0) + (gap == gap and gap or 0)
    end
  end
  return tables.sorted(front, function(item)
    return -gaps[item]
  end)
end

---Up to `count` items, the best first: front by front, and within one those that spread it most.
---@generic T: gpux.Ranked
---@param items T[]
---@param count integer
---@return T[]
function fronts.best(items, count)
  local best = {}
  while #best < count and #items > 0 do
    local front, rest = fronts.split(items)
    best, items = tables.join(best, by_isolation(front)), rest
  end
  return table.move(best, 1, math.min(count, #best), 1, {})
end

return fronts
