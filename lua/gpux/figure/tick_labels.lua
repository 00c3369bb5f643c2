-- Fits the labels of ticks along an axis: level if they can be, else broken or turned, else fewer of them.
local axis = require "gpux.figure.axis"
local check = require "gpux.base.check"
local draw = require "gpux.figure.draw"
local tables = require "gpux.base.tables"
local text = require "gpux.figure.text"

local tick_labels = {}

local LONG, LONGEST, MOST_LINES, GAP, SLANT = 60, 100, 4, 3, 40
local LINE, ROW = text.SIZE * 1.05, text.SIZE * text.LEADING
local X_SPACING, Y_SPACING = 27, 13

---From the axis to its labels, past the ticks.
local OFFSET = 3.5

---@class gpux.TickLabel
---@field whole string
---@field text string shortened
---@field lines string[]? if it is broken instead
---@field offset number along the axis
---@field width number

---@class gpux.LabelRow
---@field labels gpux.TickLabel[]
---@field angle number
---@field depth number away from the axis
---@field left_out integer? names

---@class gpux.Ruler
---@field ticks gpux.Tick[]
---@field rows gpux.LabelRow[]
---@field depth number
---@field before number how far labels reach past the axis's start
---@field after number

---@param along gpux.Axis
---@param ticks gpux.Tick[]
---@param length number
---@param longest number
---@return gpux.TickLabel[]
local function labels_of(along, ticks, length, longest)
  local labels = {}
  for _, tick in ipairs(ticks) do
    if tick.label then
      local line = text.shorten(tick.label, longest)
      labels[#labels + 1] =
        { whole = tick.label, text = line, offset = length * axis.share(along, tick.at), width = text.width(line) }
    end
  end
  return labels
end

---Leaves out each label that is too near the one before.
---@param labels gpux.TickLabel[]
---@param pitch? number from one label to the next; what their widths need unless given
---@return gpux.TickLabel[]
local function thinned(labels, pitch)
  local last
  return tables.keep(labels, function(label)
    local halves = last and (label.width + last.width) / 2
    if last and label.offset - last.offset < (pitch or halves + math.min(GAP, 0.3 * halves)) then
      return false
    end
    last = label
    return true
  end)
end

---Long names stay whole and level, if a few lines each will hold them.
---@param labels gpux.TickLabel[] evenly spaced
---@param length number
---@return gpux.LabelRow?
local function broken(labels, length)
  local room, most = (labels[2] and labels[2].offset - labels[1].offset or length) - 2 * GAP, 1
  local wrapped = tables.map(labels, function(label)
    local lines = text.wrap(text.clean(label.whole), room)
    most = math.max(most, #lines)
    return tables.merge(label, { lines = lines, width = text.widest(lines) })
  end)
  return room > LONG / 2 and most <= MOST_LINES and { labels = wrapped, angle = 0, depth = most * ROW } or nil
end

---@param labels gpux.TickLabel[]
---@return gpux.LabelRow?
local function slanted(labels)
  local sine, overhang = math.sin(math.rad(SLANT)), 0.0
  for _, label in ipairs(labels) do
    overhang = math.max(overhang, label.width * math.cos(math.rad(SLANT)) - label.offset)
  end
  local fits = #thinned(labels, LINE / sine) == #labels and overhang < 36
  return fits and { labels = labels, angle = SLANT, depth = tables.max(labels, "width") * sine + 0.8 * LINE } or nil
end

---A reader can count between numbers, but not between names.
---@param labels gpux.TickLabel[]
---@return gpux.LabelRow?
local function upright(labels)
  local kept = thinned(labels, 0.95 * text.SIZE)
  local row = { labels = kept, angle = 90, depth = tables.max(kept, "width") + 2, left_out = #labels - #kept }
  return (#kept == #labels or not tonumber(labels[#labels].whole)) and row or nil
end

---@param labels gpux.TickLabel[]
---@param along gpux.Axis
---@param length number
---@param is_last boolean no row stands below it
---@return gpux.LabelRow
local function fit(labels, along, length, is_last)
  local level = { labels = thinned(labels), angle = 0, depth = ROW }
  local is_crowded = along.ticks and #level.labels < #labels
  if is_crowded then
    level.labels = thinned(labels, tables.max(labels, "width") + GAP)
  end
  return along.is_categorical and tables.max(labels, "width") > LONG and broken(labels, length)
    or is_crowded and is_last and slanted(labels)
    or is_crowded and along.is_categorical and upright(labels)
    or level
end

---A setting's values are labelled at even steps, where they cannot all be.
---@param along gpux.Axis
---@param length number
---@return gpux.Tick[]
local function ticks_below(along, length)
  local ticks = axis.ticks(along, length / X_SPACING)
  if not along.ticks or along.is_categorical then
    return ticks
  end
  local labels = labels_of(along, ticks, length, LONGEST)
  local is_crowded = #thinned(labels) < #labels and not slanted(labels)
  return is_crowded and axis.fewer_ticks(along, ticks, length / (tables.max(labels, "width") + GAP)) or ticks
end

---@param along gpux.Axis
---@param length number
---@return gpux.Ruler
function tick_labels.below(along, length)
  local ticks = ticks_below(along, length)
  local ruler = { ticks = ticks, rows = {}, depth = OFFSET, before = 0, after = 0 }
  for i, named in ipairs { ticks, along.groups } do
    local row = fit(labels_of(along, named, length, LONGEST), along, length, named == (along.groups or ticks))
    ruler.rows[i], ruler.depth = row, ruler.depth + row.depth
    for _, label in ipairs(row.labels) do
      local right = row.angle == 0 and label.width / 2 or LINE / 2
      local left = row.angle == SLANT and label.width * math.cos(math.rad(SLANT)) + 2 or right
      ruler.before = math.max(ruler.before, left - label.offset)
      ruler.after = math.max(ruler.after, label.offset + right - length)
    end
  end
  return ruler
end

---@param along gpux.Axis
---@param length number
---@param room number for one label
---@return gpux.Ruler
function tick_labels.beside(along, length, room)
  local ticks = axis.ticks(along, math.min(length / Y_SPACING, 8))
  local all = labels_of(along, ticks, length, math.min(LONGEST, room))
  local fewer = along.ticks and #thinned(all, LINE) < #all and axis.fewer_ticks(along, ticks, length / LINE)
  local labels = thinned(fewer and labels_of(along, fewer, length, math.min(LONGEST, room)) or all, LINE)
  local row = { labels = labels, angle = 0, depth = tables.max(labels, "width") }
  return { ticks = fewer or ticks, rows = { row }, depth = OFFSET + row.depth + 1, before = 0, after = 0 }
end

---@param ruler gpux.Ruler
---@param box gpux.Box
---@return string[]
function tick_labels.draw_below(ruler, box)
  local commands, top = {}, box.bottom - OFFSET
  for _, row in ipairs(ruler.rows) do
    local y = top - (row.angle == 0 and ROW / 2 or row.angle == SLANT and 2.5 or 0.5)
    local how = { angle = row.angle, align = row.angle == 0 and "center" or "right" }
    for _, label in ipairs(row.labels) do
      for i, line in ipairs(label.lines or { label.text }) do
        commands[#commands + 1] = draw.text(line, box.left + label.offset, y - (i - 1) * ROW, how)
      end
    end
    if (row.left_out or 0) > 0 then
      check.warn(("plot: there is no room for %d of the names along x; give a larger width"):format(row.left_out))
    end
    top = top - row.depth
  end
  return commands
end

---@param ruler gpux.Ruler
---@param box gpux.Box
---@param side "left"|"right"
---@return string[]
function tick_labels.draw_beside(ruler, box, side)
  local x = side == "left" and box.left - OFFSET or box.left + box.width + OFFSET
  return tables.map(ruler.rows[1].labels, function(label)
    return draw.text(label.text, x, box.bottom + label.offset, { align = side == "left" and "right" or "left" })
  end)
end

return tick_labels
