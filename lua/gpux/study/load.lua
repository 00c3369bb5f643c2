-- gpux.load: a finished study, from its folder and without simulating.
local Point = require "gpux.columns.point"
local arch = require "gpux.arch"
local check = require "gpux.base.check"
local columns = require "gpux.columns"
local csv = require "gpux.columns.csv"
local dotted = require "gpux.columns.dotted"
local estimate = require "gpux.estimate"
local files = require "gpux.base.files"
local options = require "gpux.base.options"
local policy = require "gpux.policy"
local stored = require "gpux.study.stored"
local study = require "gpux.study"
local study_folder = require "gpux.study.folder"
local tables = require "gpux.base.tables"
local text = require "gpux.base.text"

local load = {}

---@param given any a study's folder, a file in it, or its name under the output folder
---@return string
function load.folder(given)
  local path = check.type("the study's folder", given, "string"):gsub("(.)/+$", "%1")
  local beside = files.exists(path) and (path:match "^(.*)/" or ".") or study_folder.latest(path)
  for _, folder in ipairs { beside, study_folder.latest(options.out .. "/" .. path) } do
    local found = files.find(folder .. "/manifest.json") or files.find(folder .. "/results.csv")
    if found then
      return found:match "^(.*)/"
    end
  end
  local hint = #files.list(path .. "/points") > 0 and "; run its script to the end" or ""
  return check.fail("there is no finished study in %s%s", path, hint)
end

---Puts a placeholder for each policy in the place of its name.
---@param settings table<string, any>
---@param manifest table
---@return table<string, any> settings
local function restore_policies(settings, manifest)
  for key, described in pairs(manifest.policies or {}) do
    if described[settings[key]] then
      settings[key] = policy.placeholder(key, settings[key])
    end
  end
  return settings
end

---Lets every arch key and workload parameter serve as a column, as in the study that was saved.
---@param rows gpux.Row[]
---@param manifest table
local function restore_designs(rows, manifest)
  local bases, costs = {}, manifest.costs and estimate.costs(manifest.costs)
  for label, values in pairs(manifest.archs) do
    bases[label] = arch.restore(restore_policies(tables.merge(values), manifest))
  end
  for _, row in ipairs(rows) do
    restore_policies(row.point, manifest)
    local params =
      tables.merge((manifest.workloads[row.workload] or {}).params or {}, (select(2, Point.split(row.point))))
    local work = { name = row.workload, params = params, run = error }
    columns.remember(
      Point.new { row = row, base = bases[row.arch], workload = work, costs = costs, estimated = row.estimated }
    )
    row.estimated = nil
  end
end

---@param cell string
---@return any
local function cell_value(cell)
  if cell == "" then
    return nil
  end
  return text.value(csv.unguarded(cell))
end

---A study that has nothing but its results.csv. Every setting counts as an axis.
---@param folder string
---@return gpux.Study
local function from_csv(folder)
  local lines = csv.read(text.read(folder .. "/results.csv"))
  local names = tables.map(table.remove(lines, 1) or {}, csv.unguarded)
  local status = tables.find(names, "status")
  if names[1] ~= "arch" or names[2] ~= "workload" or not status then
    check.fail(
      "%s/results.csv is not as gpux wrote it: its first line must begin arch,workload, and name status",
      folder
    )
  end
  local rows = tables.map(lines, function(cells, number)
    if not tables.find({ "ok", "infeasible", "failed" }, cells[status]) then
      check.wrong(("%s/results.csv: row %d: status"):format(folder, number), cells[status], "ok, infeasible or failed")
    end
    local row =
      { arch = csv.unguarded(cells[1]), workload = csv.unguarded(cells[2]), point = {}, status = cells[status] }
    row.error, row.result = cell_value(cells[status + 1] or ""), row.status == "ok" and { metrics = {} } or nil
    for i = 3, math.min(#names, #cells) do
      if i < status then
        row.point[names[i]] = cell_value(cells[i])
      elseif i > status + 1 and row.result and cells[i] ~= "" then
        dotted.set(row.result, names[i], cell_value(cells[i]))
      end
    end
    return row
  end)
  local axes = table.move(names, 3, status - 1, 1, {})
  return study.new {
    name = folder:match "[^/]*$",
    folder = folder,
    rows = rows,
    axes = axes,
    derived = {},
    reused = #rows,
  }
end

---@param given string a study's folder, or its name under the output folder
---@return gpux.Study
function load.study(given)
  local folder = load.folder(given)
  if not files.exists(folder .. "/manifest.json") then
    return from_csv(folder)
  end
  local manifest = stored.manifest(folder)
  local rows = stored.rows(folder, manifest)
    or check.fail(
      "%s/results.lua is missing, or not the one that manifest.json describes; run the study's script again",
      folder
    )
  restore_designs(rows, manifest)
  return study.new {
    name = manifest.name,
    folder = folder,
    rows = rows,
    axes = manifest.axes,
    derived = manifest.derived,
    reused = #rows,
    has_costs = manifest.costs ~= nil or manifest.own_costs,
    manifest = manifest,
  }
end

return load
