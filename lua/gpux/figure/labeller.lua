-- Finds free places in a panel for the labels of marks and lines. Lengths are points on the page.
local draw = require "gpux.figure.draw"
local style = require "gpux.figure.style"
local tables = require "gpux.base.tables"
local text = require "gpux.figure.text"

local CELL, SIZE, LONGEST = 1.5, text.SMALL + 0.5, 110
local BESIDE, AWAY = { 4.5 }, { 4.5, 9, 14, 21, 30, 42 }

-- In one panel. Looking in vain for a place is slow.
local MOST_CAPTIONS = 2000

-- What it costs to cover a cell, as against a point of distance. A label covers only the first, and a
-- leader anything but text.
local MINOR, SOLID, TEXT = 5, 1e3, math.huge
local CROSSING = 2
local DIRECTIONS = { { 1, 0 }, { -1, 0 }, { 0, 1 }, { 0, -1 }, { -1, 1 }, { 1, -1 }, { 1, 1 }, { -1, -1 } }

---A raster of the panel, with the cost of covering each cell.
---@class gpux.Labeller
---@field frame gpux.Box
---@field costs table<integer, number>
---@field commands string[]
local Labeller = {}
Labeller.__index = Labeller

---The cells under a level box.
---@param x number of its middle
---@param y number
---@param width number
---@param height number
---@param cells? integer[] to add to
---@return integer[]
local function cells_of(x, y, width, height, cells)
  cells = cells or {}
  for column = math.floor((x - width / 2) / CELL), math.floor((x + width / 2) / CELL) do
    for row = math.floor((y - height / 2) / CELL), math.floor((y + height / 2) / CELL) do
      cells[#cells + 1] = column * 100000 + row
    end
  end
  return cells
end

---@param x1 number
---@param y1 number
---@param x2 number
---@param y2 number
---@param thickness number
---@return integer[]
local function cells_along(x1, y1, x2, y2, thickness)
  local steps, cells = math.min(math.ceil(math.sqrt((x2 - x1) ^ 2 + (y2 - y1) ^ 2)), 4000) + 1, {}
  for i = 0, steps do
    cells_of(x1 + (x2 - x1) * i / steps, y1 + (y2 - y1) * i / steps, thickness, thickness, cells)
  end
  return cells
end

---@param self gpux.Labeller
---@param cells integer[]
---@param cost number
local function cover(self, cells, cost)
  for _, cell in ipairs(cells) do
    self.costs[cell] = math.max(self.costs[cell] or 0, cost)
  end
end

---@param self gpux.Labeller
---@param cells integer[]
---@param is_leader? boolean
---@return number
local function cost_of(self, cells, is_leader)
  local sum = 0.0
  for _, cell in ipairs(cells) do
    local cost = self.costs[cell] or 0
    sum = sum + (cost ~= SOLID and cost or is_leader and CROSSING or math.huge)
  end
  return sum
end

---@param self gpux.Labeller
---@param x number
---@param y number
---@param width number
---@param height number
---@return boolean
local function is_inside(self, x, y, width, height)
  local frame = self.frame
  return math.abs(x - frame.left - frame.width / 2) <= (frame.width - width) / 2 - 0.5
    and math.abs(y - frame.bottom - frame.height / 2) <= (frame.height - height) / 2
end

---Keeps labels off a mark.
---@param x number
---@param y number
---@param diameter number
---@param is_minor? boolean a label may cover it if nowhere else is free
function Labeller:avoid_mark(x, y, diameter, is_minor)
  cover(self, cells_of(x, y, diameter, diameter), is_minor and MINOR or SOLID)
end

---@param x1 number
---@param y1 number
---@param x2 number
---@param y2 number
function Labeller:avoid_line(x1, y1, x2, y2)
  cover(self, cells_along(x1, y1, x2, y2, 0), SOLID)
end

---@class gpux.Caption
---@field text string
---@field x number of its mark
---@field y number

---@class gpux.Spot
---@field x number
---@field y number
---@field cost number
---@field leader number[]?

---@param self gpux.Labeller
---@param caption gpux.Caption
---@param width number
---@param distance number
---@param way integer[]
---@return gpux.Spot
local function spot_at(self, caption, width, distance, way)
  local scale = way[1] * way[2] == 0 and 1 or 0.75
  local function out(length)
    return caption.x + way[1] * scale * length, caption.y + way[2] * scale * length
  end
  local near_x, near_y = out(distance)
  local spot = { x = near_x + way[1] * width / 2, y = near_y + way[2] * SIZE / 2, cost = math.huge }
  if is_inside(self, spot.x, spot.y, width, SIZE) then
    -- Clear beyond its far end too, or it would seem to belong to a mark there.
    spot.cost = distance + cost_of(self, cells_of(spot.x + 2.5 * way[1], spot.y, width + 6, SIZE - 1))
  end
  if spot.cost < math.huge and distance > BESIDE[1] then
    local x, y = out(2.2)
    spot.leader = { x, y, out(distance - 0.7) }
    spot.cost = spot.cost + cost_of(self, cells_along(x, y, near_x, near_y, 0), true)
  end
  return spot
end

---@param self gpux.Labeller
---@param caption gpux.Caption
---@param distances number[]
---@param limit number on the cost
---@return boolean has_room
local function place(self, caption, distances, limit)
  local line = text.shorten(caption.text, math.min(LONGEST, self.frame.width))
  local width, best = text.width(line, SIZE), { cost = limit }
  for _, distance in ipairs(distances) do
    for _, way in ipairs(distance < best.cost and DIRECTIONS or {}) do
      local spot = spot_at(self, caption, width, distance, way)
      best = spot.cost < best.cost and spot or best
    end
  end
  if best.x then
    cover(self, cells_of(best.x, best.y, width + 2, SIZE - 1), TEXT)
    table.insert(self.commands, draw.text(line, best.x, best.y, { size = SIZE }))
  end
  if best.leader then
    local x1, y1, x2, y2 = table.unpack(best.leader)
    self:avoid_line(x1, y1, x2, y2)
    table.insert(self.commands, draw.rule(x1, y1, x2, y2, style.line(style.GREY, 0.3)))
  end
  return best.x ~= nil
end

---First those that have a free place beside their marks, then the rest at the end of a leader.
---@param captions gpux.Caption[]
---@return integer left_out
function Labeller:label(captions)
  local untried = math.max(#captions - MOST_CAPTIONS, 0)
  captions = table.move(captions, 1, #captions - untried, 1, {})
  for _, distances in ipairs { BESIDE, AWAY } do
    captions = tables.keep(captions, function(caption)
      return not place(self, caption, distances, distances == BESIDE and BESIDE[1] + MINOR or math.huge)
    end)
  end
  return #captions + untried
end

---Writes along a line, above it or else below, as near to its first end as is free.
---@param line string
---@param colour string
---@param x1 number
---@param y1 number
---@param x2 number
---@param y2 number
function Labeller:label_line(line, colour, x1, y1, x2, y2)
  local width, length = text.width(line, SIZE), math.sqrt((x2 - x1) ^ 2 + (y2 - y1) ^ 2)
  local way = x2 > x1 and 1 or -1
  local angle = math.atan(way * (y2 - y1), way * (x2 - x1))
  local cos, sin = math.cos(angle), math.sin(angle)
  for _, lift in ipairs { 5, -5.5 } do
    for along = width / 2 + 2, length - width / 2, 3 do
      local x, y = x1 + way * along * cos - lift * sin, y1 + way * along * sin + lift * cos
      local dx, dy = (width / 2 - 1) * cos, (width / 2 - 1) * sin
      local cells = cells_along(x - dx, y - dy, x + dx, y + dy, 3)
      if is_inside(self, x, y, width * cos + SIZE * sin, width * sin + SIZE * cos) and cost_of(self, cells) == 0 then
        cover(self, cells_along(x - dx, y - dy, x + dx, y + dy, SIZE - 1), TEXT)
        table.insert(self.commands, draw.text(line, x, y, { size = SIZE, angle = math.deg(angle), colour = colour }))
        return
      end
    end
  end
end

---@param frame gpux.Box
---@return gpux.Labeller
return function(frame)
  return setmetatable({ frame = frame, costs = {}, commands = {} }, Labeller)
end
