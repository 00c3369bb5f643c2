-- Finds the axes of a study that changed nothing: usually a key that another one overrides.
local columns = require "gpux.study.columns"
local format = require "gpux.format"
local result = require "gpux.result"
local tables = require "gpux.tables"

---What happened in the row, leaving out what merely restates its design.
---@param row gpux.Row
---@return string
local function behaviour(row)
  local measured =
    tables.join(result.counters, { "seconds" }, columns.leaves((row.result or {}).metrics or {}, "metrics."))
  return row.status
    .. table.concat(
      tables.map(measured, function(name)
        return format.exact(row.result and tables.get(row.result, name))
      end),
      " "
    )
end

---@param study gpux.Study
---@return string[]
return function(study)
  local behaviours, idle = {}, {}
  for _, row in ipairs(study.rows) do
    behaviours[row] = behaviour(row)
  end
  for _, axis in ipairs(study.axes) do
    local compared, differs = false, false
    for _, rows in ipairs(columns.group(study.rows, columns.without(study:identity(), { axis }))) do
      for i = 2, #rows do
        compared = compared or rows[i].status == "ok"
        differs = differs or behaviours[rows[i]] ~= behaviours[rows[1]]
      end
    end
    idle[#idle + 1] = compared and not differs and axis or nil
  end
  return idle
end
