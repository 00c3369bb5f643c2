-- Shares out the page. gnuplot only guesses at the size of text, so every place is worked out here, in points.
local check = require "gpux.base.check"
local key = require "gpux.figure.key"
local limits = require "gpux.figure.limits"
local tables = require "gpux.base.tables"
local text = require "gpux.figure.text"
local tick_labels = require "gpux.figure.tick_labels"

local layout = { EDGE = 2, BAR_WIDTH = 6, BAR_GAP = 6 }

local EDGE, PANEL_GAP, SMALLEST_PANEL, USUAL_PANEL_WIDTH = layout.EDGE, 8, 20, 112
local LINE, LARGE_LINE = text.SIZE * text.LEADING, text.LARGE * text.LEADING

---One panel's plot area.
---@class gpux.Frame: gpux.Box
---@field x gpux.Axis
---@field y gpux.Axis
---@field data string names the panel's block of the data file in a plot command
---@field title string[]
---@field below gpux.Ruler
---@field beside gpux.Ruler
---@field shows_x boolean
---@field shows_y boolean

---@class gpux.Page
---@field inches { width: number, height: number }
---@field width integer whole points, as a PDF from gnuplot has
---@field height integer
---@field title string[]
---@field xlabel string[]
---@field ylabel string[]
---@field zlabel string[]
---@field key gpux.LaidKey
---@field key_top number
---@field area gpux.Box around all the frames
---@field frames gpux.Frame[]
---@field bar gpux.Ruler? of the colour bar

---@param chart gpux.Chart
---@param width number
---@return integer columns
---@return integer rows
local function grid_of(chart, width)
  local fitting = math.max((width - 10) // math.max(chart.panel_width or 0, USUAL_PANEL_WIDTH), 1)
  local rows = math.ceil(#chart.panels / fitting)
  return math.ceil(#chart.panels / rows), rows
end

---@param panels gpux.Panel[]
---@return boolean
local function share_y(panels)
  return not tables.any(panels, function(panel)
    return panel.y.least ~= panels[1].y.least or panel.y.most ~= panels[1].y.most
  end)
end

---The frames of a given size, not yet placed. Labels that would only repeat a neighbour's are left out.
---@param chart gpux.Chart
---@param page gpux.Page
---@param columns integer
---@param width number
---@param height number
---@return gpux.Frame[]
local function frames_of(chart, page, columns, width, height)
  local is_y_shared = share_y(chart.panels)
  return tables.map(chart.panels, function(panel, i)
    local below = tick_labels.below(panel.x, width)
    return {
      width = width,
      height = height,
      x = panel.x,
      y = panel.y,
      data = ("data index %d"):format(i - 1),
      title = text.wrap(panel.title, width + 4),
      below = below,
      beside = tick_labels.beside(panel.y, height, page.width / 3),
      shows_x = i + columns > #chart.panels or not panel.x.is_categorical or below.depth < 2 * LINE,
      shows_y = (i - 1) % columns == 0 or not is_y_shared,
    }
  end)
end

---@class gpux.Margins
---@field left number
---@field right number
---@field top number
---@field bottom number
---@field across number between columns of panels
---@field down number between rows

---What the text around the frames needs.
---@param page gpux.Page
---@param columns integer
---@return gpux.Margins
local function margins_of(page, columns)
  local outer, inner, between, before, after, below = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
  for i, frame in ipairs(page.frames) do
    before, after = math.max(before, frame.below.before), math.max(after, frame.below.after)
    below = math.max(below, frame.below.depth)
    if (i - 1) % columns == 0 then
      outer = math.max(outer, frame.beside.depth)
    elseif frame.shows_y then
      inner = math.max(inner, frame.beside.depth)
    end
    if frame.shows_x and i + columns <= #page.frames then
      between = math.max(between, frame.below.depth)
    end
  end
  local heading = 3 + LINE * tables.max(page.frames, function(frame)
    return #frame.title
  end)
  local bar = page.bar and layout.BAR_GAP + layout.BAR_WIDTH + page.bar.depth + 1 + #page.zlabel * LARGE_LINE or 0
  return {
    left = EDGE + math.max(#page.ylabel * LARGE_LINE + 1.5 + outer, before),
    right = EDGE + math.max(after, bar, 1),
    top = page.key_top + page.key.height + (page.key.height > 0 and 3 or 0) + heading,
    bottom = EDGE + #page.xlabel * LARGE_LINE + 1 + below,
    across = math.max(inner + PANEL_GAP, before + after + 3),
    down = between + heading + 4,
  }
end

---Sets the text for frames of about the given size.
---@param chart gpux.Chart
---@param page gpux.Page
---@param columns integer
---@param width number
---@param height number
local function set_text(chart, page, columns, width, height)
  page.frames = frames_of(chart, page, columns, width, height)
  page.xlabel = text.wrap(chart.xlabel, page.area.width, text.LARGE)
  page.ylabel = text.wrap(chart.ylabel, page.area.height + 8, text.LARGE)
  page.zlabel = text.wrap(chart.zlabel, page.area.height + 8, text.LARGE)
  page.bar = chart.z and tick_labels.beside(chart.z, page.area.height, page.width)
end

---@param chart gpux.Chart
---@param title string?
---@param inches { width: number, height: number? }
---@return gpux.Page
local function blank_page(chart, title, inches)
  local width = math.floor(72 * inches.width + 1e-6)
  -- Bold letters are wider.
  local lines = text.wrap(title, (width - 2 * EDGE) / 1.1, text.LARGE)
  return {
    inches = inches,
    width = width,
    title = lines,
    key = key.lay_out(chart.key, width - 2 * EDGE),
    key_top = EDGE + #lines * LARGE_LINE + (#lines > 0 and 2 or 0),
    area = { left = 0, bottom = 0, width = width, height = 100 },
  }
end

---@param chart gpux.Chart
---@param title string?
---@param inches { width: number, height: number? } without a height, the page grows to hold its text
---@return gpux.Page
function layout.page(chart, title, inches)
  local page = blank_page(chart, title, tables.merge(inches))
  local columns, rows = grid_of(chart, page.width)
  local width, height, margins = page.width / columns, 100.0, nil
  -- The text's size and the frames' depend on each other. Margins only grow after the first guesses, so this settles.
  for pass = 1, 8 do
    set_text(chart, page, columns, math.max(width, SMALLEST_PANEL), math.max(height, SMALLEST_PANEL))
    local needed = margins_of(page, columns)
    for side, size in pairs(pass > 3 and margins or {}) do
      needed[side] = math.max(needed[side], size)
    end
    margins = needed
    page.area.width = page.width - margins.left - margins.right
    width = (page.area.width - (columns - 1) * margins.across) / columns
    local text_height = margins.top + margins.bottom + (rows - 1) * margins.down
    local wanted = chart.panel_height and chart.panel_height(width) or math.min(math.max(0.6 * width, 72), 115)
    page.inches.height = inches.height or math.ceil((text_height + rows * wanted) / 0.72) / 100
    page.height = math.floor(72 * page.inches.height + 1e-6)
    height = (page.height - text_height) / rows
    page.area.height = math.max(page.height - margins.top - margins.bottom, SMALLEST_PANEL)
  end
  limits.check("inches of height", page.inches.height)
  if math.min(width, height) < SMALLEST_PANEL then
    local side = width < SMALLEST_PANEL and "width" or "height"
    check.fail(
      "plot: a %s of %g in leaves no room for the panels beside their text; give more",
      side,
      page.inches[side]
    )
  end
  page.area.left, page.area.bottom = margins.left, margins.bottom
  for i, frame in ipairs(page.frames) do
    frame.width, frame.height = width, height
    frame.left = margins.left + (i - 1) % columns * (width + margins.across)
    frame.bottom = margins.bottom + (rows - 1 - (i - 1) // columns) * (height + margins.down)
  end
  return page
end

return layout
