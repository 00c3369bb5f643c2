-- gpux.load: a finished study, from its folder and without simulating.
local Point = require "gpux.columns.point"
local arch = require "gpux.arch"
local check = require "gpux.base.check"
local columns = require "gpux.columns"
local content = require "gpux.study.content"
local core = require "gpux.core"
local csv = require "gpux.columns.csv"
local dotted = require "gpux.columns.dotted"
local estimate = require "gpux.estimate"
local files = require "gpux.base.files"
local json = require "gpux.base.json"
local literal = require "gpux.base.literal"
local options = require "gpux.base.options"
local policy = require "gpux.policy"
local shapes = require "gpux.study.shapes"
local study = require "gpux.study"
local study_folder = require "gpux.study.folder"
local tables = require "gpux.base.tables"

local load = {}

---A study's file as gpux wrote it, whatever an editor or git on Windows has done to its line ends.
---@param path string
---@return string
function load.text(path)
  local text = files.read(path)
  text = text:sub(1, 3) == "\u{FEFF}" and text:sub(4) or text
  if text:find "^[^\n]*\r" or text:sub(-2):find "^%s" or text:sub(-1) ~= "\n" then
    return (text:gsub("\r\n?", "\n"):match "^.*%S" or "") .. "\n"
  end
  return text
end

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

---@param folder string
---@return table
function load.manifest(folder)
  local path = folder .. "/manifest.json"
  local manifest, problem = json.decode(load.text(path))
  if type(manifest) ~= "table" or math.type(manifest.format) ~= "integer" then
    check.fail("%s is damaged: %s", path, problem or "it has no format version")
  elseif manifest.format > content.FORMAT then
    check.fail("%s has format %d, and this gpux reads up to %d; upgrade it", path, manifest.format, content.FORMAT)
  end
  shapes.check_manifest(manifest, path)
  return manifest
end

---@param folder string
---@param manifest table
---@return gpux.Row[]? rows nil unless the file is the one that the manifest describes
function load.rows(folder, manifest)
  local text = files.exists(folder .. "/results.lua") and load.text(folder .. "/results.lua") or ""
  return core.hash(text) == manifest.files["results.lua"] and literal.decode(text:sub(#"return " + 1)) or nil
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

---@param text string
---@return any
local function cell_value(text)
  if text == "true" or text == "false" then
    return text == "true"
  end
  return text ~= "" and (tonumber(text) or csv.unguarded(text)) or nil
end

---A study that has nothing but its results.csv. Every setting counts as an axis.
---@param folder string
---@return gpux.Study
local function from_csv(folder)
  local lines = csv.read(load.text(folder .. "/results.csv"))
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
  local manifest = load.manifest(folder)
  local rows = load.rows(folder, manifest)
    or check.fail(
      "%s/results.lua is missing, or not the one that manifest.json describes; run the study's script again",
      folder
    )
  shapes.check_rows(rows, folder .. "/results.lua")
  restore_designs(rows, manifest)
  return study.new {
    name = manifest.name,
    folder = folder,
    rows = rows,
    axes = manifest.axes,
    derived = manifest.derived,
    reused = #rows,
    has_costs = manifest.costs ~= nil,
    manifest = manifest,
  }
end

return load
