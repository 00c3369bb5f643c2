-- An axis: its range, and where its ticks go.
local check = require "gpux.base.check"
local format = require "gpux.base.format"
local limits = require "gpux.figure.limits"
local tables = require "gpux.base.tables"
local text = require "gpux.figure.text"

local axis = {}

-- Beyond these, ticks overflow, or the script's twelve digits cannot tell an axis's ends apart.
local LARGEST, NARROWEST = 1e305, 1e-11

local FEWEST_LABELS, MOST_STEPS_TRIED = 3, 200

---@class gpux.Tick
---@field at number
---@field label string? a minor tick has none

---@class gpux.Axis
---@field least number
---@field most number
---@field is_log boolean?
---@field is_percent boolean?
---@field is_categorical boolean?
---@field ticks gpux.Tick[]? in rising order; round numbers unless given
---@field groups gpux.Tick[]? a second row of labels
---@field finite number? where the scale ends, if there are infinite values
---@field infinity number? where they are drawn, beyond that

---@class gpux.Scale
---@field name string "x", "y" or "z"
---@field is_log boolean?
---@field range { [1]: number?, [2]: number? }? the user's
---@field include number[]? values that the range must reach
---@field margin number? beyond the values, as a share of their span; there is none beyond zero

---@param value any
---@param is_log? boolean
---@return boolean
function axis.can_show(value, is_log)
  return type(value) == "number" and math.abs(value) < math.huge and (value > 0 or not is_log)
end

---@param values number[]
---@param scale gpux.Scale
---@return number least
---@return number most both as logarithms on such a scale
local function extent(values, scale)
  local least, most = math.huge, -math.huge
  for _, value in ipairs(tables.join(values, scale.include or {})) do
    if axis.can_show(value, scale.is_log) then
      local position = scale.is_log and math.log(value, 10) or value + 0.0
      least, most = math.min(least, position), math.max(most, position)
    end
  end
  if least > most or (least == 0 and most == 0 and not scale.is_log) then
    return 0, 1
  elseif most - least <= 1e-9 * math.max(math.abs(most), scale.is_log and 1 or 0) then
    local half = scale.is_log and 0.3 or math.abs(most) / 2
    return least - half, most + half
  end
  local margin = (most - least) * (scale.margin or 0.06)
  if scale.is_log then
    return least - margin, most + margin
  end
  local keeps_zero = tables.find(scale.include or {}, 0)
  return keeps_zero and least == 0 and 0 or least - margin, keeps_zero and most == 0 and 0 or most + margin
end

---@param least number
---@param most number
---@param scale gpux.Scale
local function check_span(least, most, scale)
  local size = math.max(math.abs(least + 0.0), math.abs(most + 0.0))
  local is_in_reach = size <= LARGEST and (scale.is_log and least or size) >= 1 / LARGEST
  if not (is_in_reach and most + 0.0 - least >= NARROWEST * size) then
    local message =
      "plot: the %s axis cannot run from %s to %s: the limits are sizes of %g to %g, and ends %g of that apart"
    check.fail(message, scale.name, format.exact(least), format.exact(most), 1 / LARGEST, LARGEST, NARROWEST)
  end
end

---An axis that holds the values. With none, it has no ticks.
---@param values number[]
---@param scale gpux.Scale
---@return gpux.Axis
function axis.numeric(values, scale)
  local least, most = extent(values, scale)
  local range, is_log = scale.range or {}, scale.is_log
  local shown = tables.keep(values, function(value)
    return axis.can_show(value, is_log)
  end)
  if is_log then
    least, most = 10 ^ least, 10 ^ most
    if (range[1] or 1) <= 0 or (range[2] or 1) <= 0 then
      check.fail("plot: %srange must be above 0 on a logarithmic scale", scale.name)
    end
    if #shown < #tables.keep(values, axis.can_show) then
      check.warn(("plot: the logarithmic %s axis leaves out values of 0 or less"):format(scale.name))
    end
  end
  least, most = range[1] or least, range[2] or most
  -- One given end may lie beyond all of a panel's values.
  if least >= most and range[1] then
    most = is_log and 10 * least or least + math.max(math.abs(least), 1)
  elseif least >= most then
    least = is_log and most / 10 or most - math.max(math.abs(most), 1)
  end
  check_span(least, most, scale)
  return { least = least, most = most, is_log = is_log, ticks = #shown == 0 and not scale.range and {} or nil }
end

---@param spec gpux.PlotSpec
---@param name string "x", "y" or "z"
---@param defaults? table what the kind wants where the spec is silent
---@return gpux.Scale
function axis.scale(spec, name, defaults)
  return tables.merge(defaults or {}, { name = name, is_log = spec["log" .. name], range = spec[name .. "range"] })
end

---@param range number[]? the user's
---@param value number
---@return boolean
function axis.allows(range, value)
  return not range or (value >= (range[1] or value) and value <= (range[2] or value))
end

---@param spec gpux.PlotSpec
---@param name string "x", "y" or "z"
---@param values number[] of the whole figure, since a range may be meant to leave one panel empty
function axis.warn_if_all_outside(spec, name, values)
  local range, least, most = spec[name .. "range"], math.huge, -math.huge
  for _, value in ipairs(range and tables.keep(values, axis.can_show) or {}) do
    if axis.allows(range, value) then
      return
    end
    least, most = math.min(least, value), math.max(most, value)
  end
  if least <= most then
    local message = "plot: %srange holds none of the values, which are from %s to %s"
    check.warn(message:format(name, format.number(least), format.number(most)))
  end
end

---An axis of names, at 1, 2, 3 and so on.
---@param ticks gpux.Tick[]
---@param margin number
---@return gpux.Axis
function axis.categorical(ticks, margin)
  limits.check("names along an axis", #ticks)
  return { least = 1 - margin, most = #ticks + margin, ticks = ticks, is_categorical = true }
end

---How far along the axis the value is, from 0 to 1.
---@param along gpux.Axis
---@param value number
---@return number
function axis.share(along, value)
  if along.is_log then
    return math.log(value / along.least) / math.log(along.most / along.least)
  end
  return (value - along.least) / (along.most - along.least)
end

---@param along gpux.Axis
---@param value number
---@return boolean
function axis.holds(along, value)
  return axis.can_show(value, along.is_log) and math.abs(axis.share(along, value) - 0.5) <= 0.5 + 1e-9
end

---@param along gpux.Axis
---@param count number of steps, at most
---@return gpux.Tick[]
local function linear_ticks(along, count)
  local rough = (along.most - along.least) / count
  local step, ticks = 10 ^ math.floor(math.log(rough, 10)), {}
  for _, factor in ipairs { 1, 2, along.is_percent and 2.5 or 5, 5, 10 } do
    if factor * step >= rough * (1 - 1e-9) then
      step = factor * step
      break
    end
  end
  local first, last = math.ceil(along.least / step - 1e-9), math.floor(along.most / step + 1e-9)
  local largest = math.max(math.abs(first), math.abs(last)) * step
  for i = first, last do
    local label = along.is_percent and text.number(100 * i * step, 12) .. "%" or text.number(i * step, 12, largest)
    ticks[#ticks + 1] = { at = i * step, label = label }
  end
  return #ticks < 2 and count < 20 and linear_ticks(along, count + 1) or ticks
end

---@param along gpux.Axis
---@param count number of labels, roughly
---@return gpux.Tick[]
local function log_ticks(along, count)
  local low, high = math.log(along.least, 10), math.log(along.most, 10)
  local per_decade, stride, ticks = count / (high - low), math.ceil((high - low) / (count + 1)), {}
  local named = (per_decade >= 2.7 or high - low < 2) and { 1, 2, 5 } or { 1 }
  for decade = math.floor(low), math.floor(high + 1e-9) do
    for digit = 1, stride > 1 and 1 or 9 do
      local at = digit * 10.0 ^ decade
      local is_named = tables.find(named, digit) and decade % stride == 0
      ticks[#ticks + 1] = axis.holds(along, at) and { at = at, label = is_named and text.number(at, 3) or nil } or nil
    end
  end
  return high - low < 0.8 and linear_ticks(along, count) or ticks
end

---@param along gpux.Axis
---@param count number how many labels there is room for
---@return gpux.Tick[]
function axis.ticks(along, count)
  local ticks = along.ticks or (along.is_log and log_ticks or linear_ticks)(along, math.max(count, 2))
  ticks = tables.keep(ticks, function(tick)
    return axis.holds(along, tick.at) and tick.at <= (along.finite or math.huge)
  end)
  return tables.join(ticks, { along.infinity and { at = along.infinity, label = "∞" } or nil })
end

---The ticks that a step labels, if every multiple of it within their range is one of them.
---@param ticks gpux.Tick[]
---@param step number
---@return gpux.Tick[]?
local function at_multiples(ticks, step)
  local labelled = 0
  local kept = tables.map(ticks, function(tick)
    local is_multiple = math.abs(tick.at / step - math.floor(tick.at / step + 0.5)) < 1e-9
    labelled = labelled + (is_multiple and 1 or 0)
    return { at = tick.at, label = is_multiple and tick.label or nil }
  end)
  local multiples = math.floor(ticks[#ticks].at / step + 1e-9) - math.ceil(ticks[1].at / step - 1e-9) + 1
  return labelled == multiples and labelled >= FEWEST_LABELS and kept or nil
end

---Labels only the first tick and its doublings, unless those are too few.
---@param ticks gpux.Tick[]
---@return gpux.Tick[]?
local function at_doublings(ticks)
  local kept = tables.map(ticks, function(tick)
    local doublings = math.log(tick.at / ticks[1].at, 2)
    return { at = tick.at, label = math.abs(doublings - math.floor(doublings + 0.5)) < 1e-9 and tick.label or nil }
  end)
  return #tables.keep(kept, "label") >= FEWEST_LABELS and kept or nil
end

---For a setting's values that are too close to be labelled: some at even steps, or else round numbers.
---@param along gpux.Axis
---@param ticks gpux.Tick[]
---@param count number how many labels there is room for
---@return gpux.Tick[]? # nil for names, and where there is no such choice
function axis.fewer_ticks(along, ticks, count)
  if along.is_categorical then
    return nil
  elseif along.is_log then
    return at_doublings(ticks)
  end
  for _, tick in ipairs(#ticks <= MOST_STEPS_TRIED and ticks or {}) do
    local fewer = tick.at * count >= along.most - along.least and at_multiples(ticks, tick.at)
    if fewer then
      return fewer
    end
  end
  local is_plain = tonumber(ticks[#ticks].label)
  return is_plain and axis.ticks({ least = along.least, most = along.most }, count / 1.5) or nil
end

---@param frame gpux.Frame
---@param x number
---@param y number
---@return number x
---@return number y on the page
function axis.locate(frame, x, y)
  return frame.left + frame.width * axis.share(frame.x, x), frame.bottom + frame.height * axis.share(frame.y, y)
end

return axis
