-- The gnuplot commands for a chart on its page, the same for every file format.
local axis = require "gpux.figure.axis"
local draw = require "gpux.figure.draw"
local format = require "gpux.base.format"
local key = require "gpux.figure.key"
local layout = require "gpux.figure.layout"
local style = require "gpux.figure.style"
local tables = require "gpux.base.tables"
local text = require "gpux.figure.text"
local tick_labels = require "gpux.figure.tick_labels"

local RULE = style.line(style.INK, 0.5)
local CLEAR = "unset label; unset arrow; unset object; unset logscale"
local BAR_STEPS = 64

---@param name string "x", "y" or "cb"
---@param along gpux.Axis
---@return string
local function range(name, along)
  local limits = ("set %srange [%.12g:%.12g]"):format(name, along.least, along.most)
  return limits .. (along.is_log and "; set logscale " .. name or "")
end

---Only the marks: their labels are placed apart.
---@param name string "x" or "y"
---@param ticks gpux.Tick[]
---@return string
local function tick_marks(name, ticks)
  local places = tables.map(ticks, function(tick)
    return ('"" %s%s'):format(format.exact(tick.at), tick.label and "" or " 1")
  end)
  local command = "set %stics scale 2*tick,1.2*tick nomirror out (%s)"
  return #places > 0 and command:format(name, table.concat(places, ", ")) or ("unset %stics"):format(name)
end

---@param box gpux.Box
---@return string
local function margins(box)
  local command = "set margins at screen X(%.2f), at screen X(%.2f), at screen Y(%.2f), at screen Y(%.2f)"
  return command:format(box.left, box.left + box.width, box.bottom, box.bottom + box.height)
end

---@param panel gpux.Panel
---@param frame gpux.Frame
---@return string[]
local function panel_commands(panel, frame)
  local plots, notes = panel.draw(frame)
  local middle, top = frame.left + frame.width / 2, frame.bottom + frame.height
  if #plots == 0 then
    plots = { "NaN" }
    local note = draw.text("no data", middle, top - frame.height / 2, { colour = style.GREY })
    notes = frame.y.is_categorical and notes or tables.join(notes or {}, { note })
  end
  local grid = frame.y.is_categorical and "" or (frame.x.ticks and "; set grid ytics" or "; set grid xtics ytics")
  return tables.join(
    {
      "",
      CLEAR,
      margins(frame),
      range("x", frame.x),
      range("y", frame.y),
      tick_marks("x", frame.below.ticks),
      tick_marks("y", frame.beside.ticks),
      "unset grid" .. (grid ~= "" and ("%s back linetype 1 %s"):format(grid, style.line(style.GRID, 0.4)) or ""),
    },
    frame.shows_x and tick_labels.draw_below(frame.below, frame) or {},
    frame.shows_y and tick_labels.draw_beside(frame.beside, frame, "left") or {},
    draw.lines(frame.title, middle, top + 2 + #frame.title * text.SIZE * text.LEADING, {}),
    notes or {},
    { "plot " .. table.concat(plots, ", \\\n     ") }
  )
end

---@param chart gpux.Chart
---@param page gpux.Page
---@return string[]
local function colour_bar(chart, page)
  local area, commands = page.area, {}
  local bar = tables.merge(area, { left = area.left + area.width + layout.BAR_GAP, width = layout.BAR_WIDTH })
  -- Each step reaches the top and the next covers it, as viewers show seams between boxes that only touch.
  for i = 1, BAR_STEPS do
    local below = bar.height * (i - 1) / BAR_STEPS
    local step = tables.merge(bar, { bottom = bar.bottom + below, height = bar.height - below })
    commands[i] = draw.box(step, ("fillcolor palette frac %.3f fillstyle solid noborder"):format((i - 0.5) / BAR_STEPS))
  end
  for _, tick in ipairs(page.bar.ticks) do
    local x, y = bar.left + bar.width, bar.bottom + bar.height * axis.share(chart.z, tick.at)
    commands[#commands + 1] = draw.rule(x, y, x + (tick.label and 2 or 1.2), y, RULE)
  end
  local label_left = page.width - layout.EDGE - #page.zlabel * text.LARGE * text.LEADING
  return tables.join(
    commands,
    tick_labels.draw_beside(page.bar, bar, "right"),
    draw.lines(page.zlabel, label_left, bar.bottom + bar.height / 2, { size = text.LARGE, angle = 90 })
  )
end

---What the panels share is one more plot, of nothing, over the whole page.
---@param chart gpux.Chart
---@param page gpux.Page
---@return string[]
local function surroundings(chart, page)
  local area, edge = page.area, layout.EDGE
  local middle = area.left + area.width / 2
  local key_left = math.min(middle - page.key.width / 2, page.width - edge - page.key.width)
  return tables.join(
    { "", CLEAR, "unset border; unset tics; unset grid; set margins 0,0,0,0" },
    draw.lines(page.title, page.width / 2, page.height - edge, { size = text.LARGE, is_bold = true }),
    draw.lines(page.xlabel, middle, edge + #page.xlabel * text.LARGE * text.LEADING, { size = text.LARGE }),
    draw.lines(page.ylabel, edge, area.bottom + area.height / 2, { size = text.LARGE, angle = 90 }),
    key.draw(page.key, math.max(key_left, edge), page.height - page.key_top),
    chart.z and colour_bar(chart, page) or {},
    { "plot [0:1][0:1] NaN" .. (chart.z and " linecolor palette frac 0" or "") }
  )
end

---@return string
local function palette()
  local stops = tables.map(style.RAMP, function(colour, i)
    return ('%d "%s"'):format(i, colour)
  end)
  return ("set palette defined (%s)"):format(table.concat(stops, ", "))
end

---@param chart gpux.Chart
---@param page gpux.Page
---@return string
return function(chart, page)
  local parts = {
    ("X(points) = points / %d.; Y(points) = points / %d."):format(page.width, page.height),
    "set border 3 front " .. RULE,
    "unset key; unset colorbox; set clip two",
    "set multiplot",
  }
  if chart.z then
    parts[#parts + 1] = palette()
  end
  for i, panel in ipairs(chart.panels) do
    local commands = panel_commands(panel, page.frames[i])
    if chart.z then
      table.insert(commands, #commands, range("cb", chart.z))
    end
    parts[#parts + 1] = table.concat(commands, "\n")
  end
  return table.concat(tables.join(parts, surroundings(chart, page), { "unset multiplot", "" }), "\n")
end
