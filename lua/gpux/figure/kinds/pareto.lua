-- A scatter in which each workload's Pareto front stands out, and is joined.
local axis = require "gpux.figure.axis"
local check = require "gpux.base.check"
local cloud = require "gpux.figure.cloud"
local columns = require "gpux.columns"
local direction = require "gpux.columns.direction"
local style = require "gpux.figure.style"
local tables = require "gpux.base.tables"

-- Words in the name of a user's column that suggest which way is better. A gain's counts first.
local GAINS = "per_second per_watt per_joule per_area per_mm ipc speedup hit_rate efficiency"
local COSTS = "cycles seconds time latency energy edp joules power watts area cost misses conflicts _bytes instructions"
local FRONT_COLOUR, FRONT_WIDTH = "#333333", 0.7

---@param column string
---@param words string
---@return boolean
local function mentions(column, words)
  for word in words:gmatch "%S+" do
    if column:find(word, 1, true) then
      return true
    end
  end
  return false
end

---Without a hint, x is what is paid and y what it buys.
---@param spec gpux.PlotSpec
---@param name "x"|"y"
---@return boolean
local function is_cost(spec, name)
  local column = spec[name] --[[@as string]]
  local less = tables.find(tables.listed(spec.minimize), column)
  local more = tables.find(tables.listed(spec.maximize), column)
  if less and more then
    check.fail("plot: cannot both minimize and maximize '%s'", column)
  elseif less or more then
    return less ~= nil
  elseif direction.of(column) then
    return direction.of(column) == "lower"
  end
  local is_paid = not mentions(column, GAINS) and (mentions(column, COSTS) or name == "x")
  if spec[name .. "label"] then -- or else the label says so
    local way = is_paid and "lower" or "higher"
    check.warn(("plot: %s is taken to be better for '%s'; name it in `minimize` or `maximize`"):format(way, column))
  end
  return is_paid
end

---@param study gpux.Study
---@param spec gpux.PlotSpec
---@return { minimize: string[], maximize: string[] }
local function goals_of(study, spec)
  local named = tables.join(columns.check_list(study, spec.minimize), columns.check_list(study, spec.maximize))
  for _, name in ipairs(named) do
    if name ~= spec.x and name ~= spec.y then
      check.fail("plot: '%s' is neither x nor y; for a front in more columns, scatter study:pareto { ... }", name)
    end
  end
  local goals = { minimize = {}, maximize = {} }
  for _, name in ipairs { "x", "y" } do
    table.insert(is_cost(spec, name) and goals.minimize or goals.maximize, spec[name])
  end
  return goals
end

---Makes the other marks faint, and gives each workload's front from left to right.
---@param study gpux.Study
---@param dots gpux.Dot[]
---@param goals { minimize: string[], maximize: string[] }
---@return gpux.Dot[][]
local function find_fronts(study, dots, goals)
  local dot_of = {}
  for _, dot in ipairs(dots) do
    dot_of[dot.row], dot.is_faint = dot, true
  end
  local shown = study:filter(function(row)
    return dot_of[row]
  end)
  return tables.map(columns.group(shown:pareto(goals).rows, { "workload" }), function(members)
    local front = tables.map(members, function(row)
      dot_of[row].is_faint = false
      return dot_of[row]
    end)
    return tables.sorted(front, "x")
  end)
end

---@param frame gpux.Frame
---@param front gpux.Dot[]
---@param labels gpux.Labeller
local function avoid_front(frame, front, labels)
  local last
  for _, dot in ipairs(front) do
    if axis.can_show(dot.x, frame.x.is_log) and axis.can_show(dot.y, frame.y.is_log) then
      local here = { axis.locate(frame, dot.x, dot.y) }
      labels:avoid_line(here[1], here[2], table.unpack(last or here))
      last = here
    end
  end
end

---In the data, the fronts come first, each in the order in which it is joined.
---@param from gpux.Cloud
---@param panel gpux.CloudPanel
---@param spec gpux.PlotSpec
---@param goals { minimize: string[], maximize: string[] }
---@return gpux.Panel
local function panel_of(from, panel, spec, goals)
  local fronts = find_fronts(from.study, panel.dots, goals)
  panel.dots = tables.join(tables.join(table.unpack(fronts)), tables.keep(panel.dots, "is_faint"))
  return cloud.panel(from, panel, { spec.x, tostring(spec.y), "front" }, function(frame, labels)
    local first = 0
    return tables.map(fronts, function(front)
      local line = style.line(#fronts > 1 and style.colour(front[1].series) or FRONT_COLOUR, FRONT_WIDTH)
      avoid_front(frame, front, labels)
      first = first + #front
      return ("%s every ::%d::%d using 1:2 with lines %s"):format(frame.data, first - #front, first - 1, line)
    end)
  end)
end

---@param study gpux.Study
---@param spec gpux.PlotSpec
---@return gpux.Chart
local function arrange(study, spec)
  local goals, by = goals_of(study, spec), columns.check_list(study, spec.panels)
  -- Workloads do not compete, so they must be told apart.
  if not tables.find(tables.join(by, columns.check_list(study, spec.series)), "workload") then
    spec = tables.merge(spec, { panels = tables.join(by, columns.varying(study.rows, { "workload" })) })
  end
  local from = cloud.of(study, spec)
  local function with_direction(name)
    return ("%s (%s is better)"):format(name, tables.find(goals.minimize, name) and "lower" or "higher")
  end
  return {
    panels = tables.map(from.panels, function(panel)
      return panel_of(from, panel, spec, goals)
    end),
    key = tables.join(from.key, { { label = "Pareto front", line = style.line(FRONT_COLOUR, FRONT_WIDTH) } }),
    xlabel = with_direction(spec.x),
    ylabel = with_direction(spec.y),
    panel_width = spec.label and 160 or nil,
    panel_height = cloud.panel_height,
  }
end

---@type gpux.Kind
return {
  fields = tables.join({ "x", "y", "minimize", "maximize" }, cloud.FIELDS),
  required = { "x", "y" },
  subject = function(spec)
    return ("pareto of %s and %s"):format(spec.y, spec.x)
  end,
  arrange = arrange,
}
