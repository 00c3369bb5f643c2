-- The error for a column that no row has, with the likely cause.
local check = require "gpux.base.check"
local tables = require "gpux.base.tables"

local unknown_column = {}

---The names given to `add`, by the list of axes, which a study shares with all that come from it.
---@type table<string[], table<string, true>>
local added_to = setmetatable({}, { __mode = "k" })

---@param study gpux.Study
---@param name string
function unknown_column.note_added(study, name)
  added_to[study.axes] = tables.merge(added_to[study.axes] or {}, { [name] = true })
end

---@param names string[]
---@return string[] # with the columns of a group as one, such as "l1.*"
local function abridged(names)
  local groups = tables.group(names, function(name)
    return name:match "^[^.]*%.?"
  end)
  return tables.map(groups, function(group)
    return #group > 1 and group[1]:match "^[^.]*" .. ".*" or group[1]
  end)
end

---@param study gpux.Study
---@param name string
---@param settings string[] the columns that say which point a row is
---@param others string[] all the rest
function unknown_column.refuse(study, name, settings, others)
  if (added_to[study.axes] or {})[name] then
    check.fail("column '%s' is empty: its function gave nil for every row; results are in row.result", name)
  elseif name == "speedup" then
    check.fail "unknown column 'speedup'; it is in the study that :speedup { ... } returns, where the baseline ran"
  end
  local is_timed = tables.any(study.rows, function(row)
    return row.result and row.result.cycles
  end)
  local cause = is_timed and "" or " (no point made a timed launch)"
  local hint = check.suggestion(name, tables.join(settings, others), tables.join(settings, abridged(others)))
  check.fail("unknown column '%s'%s; %s", name:sub(1, 100), cause, hint)
end

return unknown_column
