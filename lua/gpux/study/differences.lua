-- What differs between a stored study and the same study computed again, as lines of text.
local csv = require "gpux.columns.csv"
local format = require "gpux.base.format"
local json = require "gpux.base.json"
local tables = require "gpux.base.tables"

local differences = {}

---@class gpux.Sheet
---@field names string[]
---@field order string[] each row's description
---@field rows table<string, table<string, string>> by description, then column
---@field is_junk table<table, true> the rows that end before their status

---@param cell string
---@return string # without any ' that guards a formula, of which earlier releases wrote fewer
local function bare(cell)
  return csv.unguarded(cell) ~= cell and cell:match "^'*(.*)" or cell
end

---@param text string
---@param axes string[]
---@return gpux.Sheet
local function read_sheet(text, axes)
  local lines = tables.map(csv.read(text), function(cells)
    return tables.map(cells, bare)
  end)
  local sheet = { names = table.remove(lines, 1) or {}, order = {}, rows = {}, is_junk = {} }
  for _, cells in ipairs(lines) do
    local row = {}
    for i, name in ipairs(sheet.names) do
      row[name] = cells[i]
    end
    local description = ("%s %s"):format(row.arch or "", row.workload or "")
    for _, axis in ipairs(axes) do
      description = ("%s %s=%s"):format(description, axis, row[axis] or "")
    end
    if not row.status and #cells < #sheet.names then
      description = ('the line "%s"'):format(table.concat(cells, ","):sub(1, 60))
      sheet.is_junk[row] = true
    end
    while sheet.rows[description] do -- two spellings of one value
      description = description .. " again"
    end
    sheet.order[#sheet.order + 1], sheet.rows[description] = description, row
  end
  return sheet
end

---@param name string
---@param old string
---@param new string
---@return boolean
local function is_same(name, old, new)
  if name == "error" then -- its files and lines may move
    return old:gsub("[^%s:]*:%d+:", "") == new:gsub("[^%s:]*:%d+:", "")
  end
  return old == new or (tonumber(old) ~= nil and tonumber(old) == tonumber(new))
end

---@param names string[]
---@param old table<string, string>
---@param new table<string, string>
---@return string?
local function of_row(names, old, new)
  local is_refused = old.status == "infeasible" and new.status == "infeasible" -- in whatever words
  local changed = tables.keep(names, function(name)
    return not (is_refused and name == "error") and not is_same(name, old[name] or "", new[name] or "")
  end)
  local first = tables.find(changed, "status") and "status" or tables.find(changed, "cycles") and "cycles" or changed[1]
  local function shown(text)
    return text ~= "" and text or "empty"
  end
  return first
    and ("%s was %s, and is %s"):format(first, shown(old[first]), shown(new[first]))
      .. (#changed > 1 and ("; %d more columns differ"):format(#changed - 1) or "")
end

---Earlier releases left a metric's column empty if a key in its name was no string, or had a dot.
---@param sheet gpux.Sheet
---@return string[]
local function filled_names(sheet)
  return tables.keep(sheet.names, function(name)
    local own = name:match "^metrics%.(.*)" or ""
    local is_filled = not (own:find "%." or tonumber(own) or own == "true" or own == "false")
    for _, row in pairs(is_filled and {} or sheet.rows) do
      is_filled = is_filled or row[name] ~= ""
    end
    return is_filled
  end)
end

---@param stored string a results.csv
---@param computed string another
---@param axes string[]
---@return string[] found
---@return string[] new_columns which a later release may add, and which are no fault
function differences.of_results(stored, computed, axes)
  if stored == computed then
    return {}, {}
  end
  local old, new, found, new_columns = read_sheet(stored, axes), read_sheet(computed, axes), {}, {}
  local names = filled_names(old)
  for _, description in ipairs(old.order) do
    local row = new.rows[description]
    local absence = old.is_junk[old.rows[description]] and "it is in results.csv, and is no point"
      or "the script no longer makes this point"
    local difference = not row and absence or of_row(names, old.rows[description], row)
    found[#found + 1] = difference and description .. ": " .. difference
  end
  for _, description in ipairs(new.order) do
    found[#found + 1] = not old.rows[description] and description .. ": results.csv lacks this point" or nil
  end
  for i, name in ipairs(tables.without(filled_names(new), names)) do
    new_columns[i] = "the column " .. name .. " is new"
  end
  return tables.map(found, format.printable), tables.map(new_columns, format.printable)
end

-- They follow from the rest, or say nothing about the results.
local IGNORED = {
  files = true,
  points = true,
  format = true,
  ["script.text"] = true,
  ["script.folder"] = true,
  ["script.relative"] = true,
}

---@param old any
---@param new any
---@param name string?
---@param found string[]
---@return string[] found
local function of_values(old, new, name, found)
  if IGNORED[name] then
    return found
  elseif type(old) == "table" and type(new) == "table" and not (old[1] ~= nil or new[1] ~= nil) then
    for _, key in ipairs(tables.sorted_keys(tables.merge(old, new))) do
      of_values(old[key], new[key], name and name .. "." .. key or key, found)
    end
  elseif format.exact(old) ~= format.exact(new) then
    local function shown(value)
      return value == nil and "absent"
        or format.exact(value):gsub("^(" .. ("%x"):rep(8) .. ")" .. ("%x"):rep(24) .. "$", "%1")
    end
    found[#found + 1] = ("%s was %s, and is %s"):format(name, shown(old), (shown(new)))
  end
  return found
end

---@param stored table
---@param computed table
---@return string[]
function differences.of_manifests(stored, computed)
  local found = of_values(stored, json.decode(json.lossless(computed)), nil, {})
  return tables.map(found, function(line)
    return (
      format
        .printable(line)
        :gsub("^script%.hash", "the script " .. format.printable(stored.script.path):gsub("%%", "%%%%"))
        :gsub("^(sources)%.", "the source ")
        :gsub("^data%.", "the data file ")
    )
  end)
end

return differences
