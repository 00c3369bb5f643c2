-- Finds the axes of a study that changed nothing: usually a key that another one overrides.
local format = require "gpux.base.format"
local literal = require "gpux.base.literal"
local result = require "gpux.result"
local tables = require "gpux.base.tables"

-- What happened in a run, leaving out what merely restates its design.
local BEHAVIOUR = tables.join({ "seconds" }, result.counters)

---@param a gpux.Row
---@param b gpux.Row
---@return boolean
local function behave_alike(a, b)
  if not (a.result and b.result) then
    return a.status == b.status
  end
  for _, name in ipairs(BEHAVIOUR) do
    if tables.get(a.result, name) ~= tables.get(b.result, name) then
      return false
    end
  end
  return literal.encode { a.result.metrics, a.result.counters }
    == literal.encode { b.result.metrics, b.result.counters }
end

---@param study gpux.Study
---@param axis string
---@return boolean
local function is_idle(study, axis)
  local others, firsts, compared = tables.without(study.axes, { axis }), {}, false
  for _, row in ipairs(study.rows) do
    local rest = row.arch .. "\0" .. row.workload
    for _, other in ipairs(others) do
      rest = rest .. "\0" .. format.exact(row.point[other])
    end
    if firsts[rest] and not behave_alike(row, firsts[rest]) then
      return false
    end
    compared = compared or (firsts[rest] ~= nil and row.status == "ok")
    firsts[rest] = firsts[rest] or row
  end
  return compared
end

---@param study gpux.Study
---@return string[]
return function(study)
  return tables.keep(study.axes, function(axis)
    return is_idle(study, axis)
  end)
end
