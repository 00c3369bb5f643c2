-- The key above the panels, in as few rows as the width allows.
local draw = require "gpux.figure.draw"
local style = require "gpux.figure.style"
local tables = require "gpux.base.tables"
local text = require "gpux.figure.text"

local key = {}

local SWATCH, LINE_SAMPLE, GAP, COLUMN_GAP = 6, 17, 3, 8
local ROW = text.SIZE * text.LEADING

---@class gpux.KeyEntry
---@field label string
---@field fill gpux.Fill?
---@field line string? from style.line
---@field mark string? from style.mark

---@class gpux.KeyColumn
---@field entries gpux.KeyEntry[]
---@field lines string[][] of each entry's label
---@field sample number the width that the samples take
---@field width number
---@field height number

---@class gpux.LaidKey
---@field columns gpux.KeyColumn[]
---@field width number
---@field height number

---@param entries gpux.KeyEntry[]
---@param room number
---@return gpux.KeyColumn
local function column_of(entries, room)
  local column = { entries = entries, lines = {}, sample = SWATCH, width = 0, height = 0 }
  for _, entry in ipairs(entries) do
    column.sample = entry.line and LINE_SAMPLE or column.sample
  end
  for i, entry in ipairs(entries) do
    column.lines[i] = text.wrap(entry.label, room - column.sample - GAP)
    column.width = math.max(column.width, column.sample + GAP + text.widest(column.lines[i]))
    column.height = column.height + math.max(#column.lines[i], 1) * ROW
  end
  return column
end

---Entries without a label are left out.
---@param given gpux.KeyEntry[]
---@param room number
---@return gpux.LaidKey
function key.lay_out(given, room)
  local entries = tables.keep(given, function(entry)
    return entry.label ~= ""
  end)
  for rows = 1, #entries do
    local laid = { columns = {}, width = -COLUMN_GAP, height = 0 }
    for first = 1, #entries, rows do
      local column = column_of(table.move(entries, first, math.min(first + rows - 1, #entries), 1, {}), room)
      table.insert(laid.columns, column)
      laid.width, laid.height = laid.width + COLUMN_GAP + column.width, math.max(laid.height, column.height)
    end
    if laid.width <= room or rows == #entries then
      return laid
    end
  end
  return { columns = {}, width = 0, height = 0 }
end

---@param entry gpux.KeyEntry
---@param left number
---@param width number
---@param y number
---@return string[]
local function sample(entry, left, width, y)
  local swatch = { left = left + (width - SWATCH) / 2, bottom = y - SWATCH / 2, width = SWATCH, height = SWATCH }
  return tables.join(
    tables.map(entry.fill and style.fill_styles(entry.fill, true) or {}, function(fill_style)
      return draw.box(swatch, fill_style)
    end),
    { entry.line and draw.rule(left, y, left + width, y, entry.line) },
    { entry.mark and draw.mark(left + width / 2, y, entry.mark) }
  )
end

---@param laid gpux.LaidKey
---@param left number
---@param top number
---@return string[]
function key.draw(laid, left, top)
  local commands = {}
  for _, column in ipairs(laid.columns) do
    local y = top
    for i, entry in ipairs(column.entries) do
      local label = draw.lines(column.lines[i], left + column.sample + GAP, y, { align = "left" })
      commands = tables.join(commands, sample(entry, left, column.sample, y - ROW / 2), label)
      y = y - math.max(#label, 1) * ROW
    end
    left = left + column.width + COLUMN_GAP
  end
  return commands
end

return key
