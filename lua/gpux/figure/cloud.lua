-- A mark for each row, wherever its numbers put it: what scatters, Pareto fronts and rooflines share.
local axis = require "gpux.figure.axis"
local check = require "gpux.base.check"
local columns = require "gpux.columns"
local grid = require "gpux.figure.grid"
local labeller = require "gpux.figure.labeller"
local rows = require "gpux.figure.rows"
local style = require "gpux.figure.style"
local tables = require "gpux.base.tables"

local cloud = { FIELDS = { "series", "label", "mark", "marklabel", "logx", "logy", "xrange", "yrange" } }

local MARK, RING = 3.8, 8
local REFERENCE = style.mark(style.INK, style.shape(1, true), RING)

---@class gpux.Dot
---@field row gpux.Row
---@field x number
---@field y number
---@field series integer
---@field is_marked boolean
---@field is_faint boolean? smaller, paler and never labelled

---@alias gpux.CloudPanel { title: string, dots: gpux.Dot[], x: gpux.Axis?, y: gpux.Axis? }

---@class gpux.Cloud
---@field panels gpux.CloudPanel[]
---@field key gpux.KeyEntry[]
---@field label_of (fun(row: gpux.Row): string)? what is written beside a mark
---@field study gpux.Study
---@field spec gpux.PlotSpec

---@param study gpux.Study
---@param spec gpux.PlotSpec
---@return table<gpux.Row, boolean>
---@return gpux.KeyEntry[]
local function marked_rows(study, spec)
  if spec.mark == nil then
    return {}, {}
  elseif type(spec.mark) ~= "table" and type(spec.mark) ~= "function" then
    check.wrong("plot: mark", spec.mark, "what study:filter takes")
  end
  local marked = tables.as_set(study:filter(spec.mark).rows)
  if not next(marked) then
    check.fail "plot: no row matches mark"
  end
  return marked, { { label = spec.marklabel or "reference", mark = REFERENCE } }
end

---@param study gpux.Study
---@param spec gpux.PlotSpec
---@param locate? fun(row: gpux.Row): number?, number? by the columns x and y, unless given
---@return gpux.Cloud
function cloud.of(study, spec, locate)
  local by, panels = columns.check_list(study, spec.series), columns.check_list(study, spec.panels)
  local marked, marked_key = marked_rows(study, spec)
  local function at_columns(row)
    return rows.number(row, spec.x), rows.number(row, spec.y --[[@as string]])
  end
  local dot_of = {}
  local located = tables.keep(rows.at_least_one(study.rows), function(row)
    local x, y = (locate or at_columns)(row)
    dot_of[row] = row.status == "ok" and x and y and { row = row, x = x, y = y, is_marked = marked[row] or false }
      or nil
    return dot_of[row]
  end)
  for _, name in ipairs { "x", "y" } do
    local values = tables.map(located, function(row)
      return dot_of[row][name]
    end)
    axis.warn_if_all_outside(spec, name, values)
  end
  local series_of, _, labels = rows.series(located, by)
  local key = tables.map(labels, function(label, s)
    return { label = label, mark = style.mark(style.colour(s), style.shape(s), MARK) }
  end)
  local function panel_of(panel)
    local dots = {}
    for _, row in ipairs(panel.rows) do
      dots[#dots + 1] = dot_of[row] and tables.merge(dot_of[row], { series = series_of[row] })
    end
    return { title = panel.title, dots = dots }
  end
  local labelled_by = columns.check_list(study, spec.label or nil)
  return {
    panels = tables.map(rows.panels(study.rows, panels), panel_of),
    key = tables.join(key, marked_key),
    label_of = labelled_by[1] and rows.labels(located, labelled_by),
    study = study,
    spec = spec,
  }
end

---A setting has its values as ticks, as along a line plot; anything else has round numbers.
---@param all gpux.Dot[]
---@param spec gpux.PlotSpec
---@param name "x"|"y"
---@return gpux.Axis
local function axis_of(all, spec, name)
  local dots = tables.keep(all, function(dot)
    return axis.allows(spec.xrange, dot.x) and axis.allows(spec.yrange, dot.y)
  end)
  local column = spec[name] --[[@as string]]
  if dots[1] and dots[1].row.point[column] ~= nil then
    return grid.axis(grid.ticks(tables.map(dots, "row"), column, "to scale"), spec, name)
  end
  return axis.numeric(tables.map(dots, name), axis.scale(spec, name, { margin = spec.label and 0.1 or nil }))
end

---@param from gpux.Cloud
---@param panel gpux.CloudPanel
---@param headings string[] of x, y and what sets a mark apart from the faint ones
---@return string[]
local function data_of(from, panel, headings)
  local lines = tables.map(panel.dots, function(dot)
    local values = { dot.x, dot.y, dot.series, dot.is_faint and 0 or 1, dot.is_marked and 1 or 0 }
    return rows.data_line(values, 5, from.study:describe(dot.row))
  end)
  local heading =
    rows.data_heading(panel.title, { headings[1], headings[2], "series", headings[3] or "solid", "marked" })
  -- gnuplot does not count a block without data.
  return tables.join({ heading }, #lines > 0 and lines or { rows.data_line({}, 5) })
end

---The more marks, the smaller and the more transparent, so that their density shows.
---@param count integer
---@param is_faint boolean
---@return number diameter
---@return number opacity
local function weight(count, is_faint)
  local crowding = math.min(math.max(math.log(count / 40, 10) / 2, 0), 1)
  if is_faint then
    return 2.8 - 1.3 * crowding, 0.45 - 0.15 * crowding
  end
  return MARK - 2.2 * crowding, 1 - 0.55 * crowding
end

---@param frame gpux.Frame
---@param dots gpux.Dot[]
---@param is_faint boolean
---@return string[]
local function plots_of(frame, dots, is_faint)
  local chosen, present, has_marked = 0, {}, false
  for _, dot in ipairs(dots) do
    if (dot.is_faint or false) == is_faint then
      chosen, present[dot.series] = chosen + 1, true
    end
    has_marked = has_marked or dot.is_marked
  end
  local x = frame.x.infinity and ("($1 > 1e300 ? %.9g : $1)"):format(frame.x.infinity) or "1"
  local diameter, opacity = weight(chosen, is_faint)
  local plots = tables.map(tables.sorted_keys(present), function(s)
    local mark = style.mark(style.faded(style.colour(s), opacity), style.shape(s), diameter)
    return ("%s using %s:($3 == %d && $4 == %d ? $2 : NaN) with points %s"):format(
      frame.data,
      x,
      s,
      is_faint and 0 or 1,
      mark
    )
  end)
  if has_marked and not is_faint then
    plots[#plots + 1] = ("%s using %s:($5 == 1 ? $2 : NaN) with points %s"):format(frame.data, x, REFERENCE)
  end
  return plots
end

---Nil for a mark outside the frame.
---@param frame gpux.Frame
---@param dot gpux.Dot
---@return number? x
---@return number? y
local function place_of(frame, dot)
  local x = dot.x == math.huge and frame.x.infinity or dot.x
  if axis.holds(frame.x, x) and axis.holds(frame.y, dot.y) then
    return axis.locate(frame, x, dot.y)
  end
  return nil, nil
end

---@param labels gpux.Labeller
---@param frame gpux.Frame
---@param dots gpux.Dot[]
local function avoid(labels, frame, dots)
  for _, dot in ipairs(dots) do
    local x, y = place_of(frame, dot)
    if x and y then
      labels:avoid_mark(
        x,
        y,
        dot.is_marked and RING or dot.is_faint and 1 or MARK - 0.5,
        dot.is_faint and not dot.is_marked
      )
    end
  end
end

---Marks at one place with one label share it.
---@param labels gpux.Labeller
---@param frame gpux.Frame
---@param dots gpux.Dot[]
---@param label_of (fun(row: gpux.Row): string)?
local function add_labels(labels, frame, dots, label_of)
  local captions, seen = {}, {}
  for _, dot in ipairs(dots) do
    local x, y = place_of(frame, dot)
    if label_of and x and y and not dot.is_faint then
      local label = label_of(dot.row)
      local place = ("%s %.0f %.0f"):format(label, x / 3, y / 3)
      captions[#captions + 1], seen[place] = not seen[place] and { text = label, x = x, y = y } or nil, true
    end
  end
  local left_out = labels:label(captions)
  if left_out > 0 then
    check.warn(("plot: a panel has no room for %d of its labels; make it larger, or label less"):format(left_out))
  end
end

---@param width number
---@return number
function cloud.panel_height(width)
  return math.min(math.max(0.7 * width, 90), 150)
end

---The faint marks, then any lines, then the other marks. Unless the panel has axes, they fit its marks.
---@param from gpux.Cloud
---@param panel gpux.CloudPanel
---@param headings string[]
---@param draw_lines? fun(frame: gpux.Frame, labels: gpux.Labeller): string[]
---@return gpux.Panel
function cloud.panel(from, panel, headings, draw_lines)
  local dots = panel.dots
  return {
    title = panel.title,
    x = panel.x or axis_of(dots, from.spec, "x"),
    y = panel.y or axis_of(dots, from.spec, "y"),
    data = data_of(from, panel, headings),
    draw = function(frame)
      local labels = labeller(frame)
      avoid(labels, frame, dots)
      local lines = draw_lines and draw_lines(frame, labels) or {}
      add_labels(labels, frame, dots, from.label_of)
      return tables.join(plots_of(frame, dots, true), lines, plots_of(frame, dots, false)), labels.commands
    end,
  }
end

return cloud
