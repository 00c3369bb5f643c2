-- results.csv: one row a point, with dotted column names. An absent value is an empty cell.
local columns = require "gpux.study.columns"
local format = require "gpux.format"
local tables = require "gpux.tables"

---@param value any
---@return string
local function cell(value)
  local text = value == nil and "" or format.exact(value)
  if type(value) == "string" and text:find "^[=+%-@\t\r]" and not tonumber(text) then
    text = "'" .. text -- or a spreadsheet would run it as a formula
  end
  return text:find '[",\r\n]' and '"' .. text:gsub('"', '""') .. '"' or text
end

---@param study gpux.Study
---@return string
return function(study)
  local names = tables.join(study:identity(), study.derived, { "status", "error" }, columns.measured(study.rows))
  local lines = { table.concat(tables.map(names, cell), ",") }
  for _, row in ipairs(study.rows) do
    lines[#lines + 1] = table.concat(
      tables.map(names, function(name)
        return cell(columns.resolved(row, name))
      end),
      ","
    )
  end
  return table.concat(lines, "\n") .. "\n"
end
