-- What a finished sweep leaves in its folder. docs/studies.md describes the format; load.lua reads it.
local arch = require "gpux.arch"
local columns = require "gpux.columns"
local core = require "gpux.core"
local csv = require "gpux.columns.csv"
local files = require "gpux.base.files"
local fingerprint = require "gpux.reuse.fingerprint"
local folder = require "gpux.study.folder"
local format = require "gpux.base.format"
local inputs = require "gpux.reuse.inputs"
local json = require "gpux.base.json"
local keys = require "gpux.reuse.keys"
local literal = require "gpux.base.literal"
local policy = require "gpux.policy"
local stored = require "gpux.study.stored"
local tables = require "gpux.base.tables"

local content = {}

---@class gpux.Content
---@field manifest table
---@field csv string
---@field rows string the text of results.lua

local SOURCE_ENDINGS = { lua = true, ptx = true, cu = true, cuh = true, cubin = true }

local MOST_ITEMS = 100

---Whether the value is small, and of a shape that JSON can hold.
---@param value any
---@param room { left: integer }
---@return boolean
local function is_simple(value, room)
  room.left = room.left - 1
  if type(value) ~= "table" or getmetatable(value) or room.left < 0 then
    return room.left >= 0
  end
  local is_list = tables.is_list(value)
  for key, item in pairs(value) do
    if not (is_list or type(key) == "string") or not is_simple(item, room) then
      return false
    end
  end
  return true
end

---A copy in which a hash stands for each value that is a large or odd table.
---@param settings table
---@param hashes table<table, string> that are known
---@return table
local function summarised(settings, hashes)
  local copy = {}
  for name, value in pairs(settings) do
    if type(value) == "table" and not hashes[value] and not is_simple(value, { left = MOST_ITEMS }) then
      hashes[value] = "table " .. fingerprint.of(value)
    end
    copy[name] = type(value) == "table" and hashes[value] or value
  end
  return copy
end

---Adds the hash of all that the script has read so far, and of all that the points read.
---@param manifest table
---@param run gpux.Run
local function add_inputs(manifest, run)
  local of_script = inputs.seen()
  manifest.sources, manifest.data = {}, {}
  for path, hash in pairs(tables.merge(of_script.file or {}, run.seen.file)) do
    manifest[SOURCE_ENDINGS[path:match "%.(%w+)$"] and "sources" or "data"][path] = hash
  end
  manifest.environment = tables.merge(of_script.variable or {}, run.seen.variable)
  manifest.tools = next(run.seen.tool) and run.seen.tool
  manifest.script, manifest.arguments = folder.script_from(run.folder)
  if manifest.script and run.occurrence > 1 then
    manifest.script.occurrence = run.occurrence
  end
end

---The policies of the archs and the points: by key and name, their parameters and their code's hash.
---@param plan gpux.SweepPlan
---@return table?
local function policies_of(plan)
  local described = {}
  local function add(settings)
    for key, value in pairs(settings or {}) do
      if policy.is(value) and not (described[key] or {})[tostring(value)] then
        described[key] = described[key] or {}
        described[key][tostring(value)] = { params = summarised(value.params, {}), code = (fingerprint.of(value)) }
      end
    end
  end
  for _, base in ipairs(plan.archs) do
    add(arch.policies(base))
  end
  for _, point in ipairs(plan.points) do
    add(point.row.point)
    add(point.policies)
  end
  return next(described) and described
end

---@param run gpux.Run
---@param study gpux.Study
---@return table
local function manifest_of(run, study)
  local plan = run.plan
  local manifest = {
    format = stored.FORMAT,
    name = study.name,
    versions = keys.versions(),
    seed = run.seed,
    sampling = run.options.sampling,
    code = run.options.code,
    points = #study.rows,
    axes = study.axes,
    derived = study.derived,
    values = {},
    archs = {},
    workloads = {},
    policies = policies_of(plan),
    costs = run.costs and run.costs:table(),
    own_costs = run.has_costs and not run.costs or nil,
  }
  for i, axis in ipairs(study.axes) do
    manifest.values[axis] = summarised(plan.space.values[i], {})
  end
  for i, label in ipairs(plan.arch_labels) do
    manifest.archs[label] = arch.resolved(plan.archs[i])
  end
  for i, label in ipairs(plan.workload_labels) do
    local work = plan.workloads[i]
    manifest.workloads[label] =
      { name = work.name, params = summarised(work.params, {}), code = fingerprint.of(work.run) }
  end
  add_inputs(manifest, run)
  return manifest
end

---@param run gpux.Run
---@return string
local function rows_text(run)
  local lines, hashes = { "return {\n" }, {}
  for _, point in ipairs(run.plan.points) do
    local row = point.row
    local fields = tables.merge(row, { estimated = run.has_costs and columns.estimates(row) or nil })
    fields.point, fields.result = summarised(row.point, hashes), nil
    local parts = { literal.encode(fields, format.exact):sub(1, -2), ",result=", point.literal or "nil", "},\n" }
    table.move(parts, 1, #parts, #lines + 1, lines)
    point.literal = nil
  end
  lines[#lines + 1] = "}\n"
  return table.concat(lines)
end

---The folder's results.csv, if it was made from the same rows and designs. Writing it is a third of
---the time that repeating a large study takes.
---@param study gpux.Study
---@param manifest table
---@return string?
local function unchanged_csv(study, manifest)
  local function origin(of)
    return json.encode { of.versions, of.archs, of.workloads, of.axes, of.files["results.lua"] }
  end
  local is_same, text = pcall(function()
    local old, old_csv = stored.manifest(study.folder), files.read(study.csv)
    return origin(old) == origin(manifest) and core.hash(old_csv) == old.files["results.csv"] and old_csv
  end)
  return is_same and text or nil
end

---Nothing here depends on the time, the host or how the points were computed.
---@param run gpux.Run
---@param study gpux.Study
---@param method table how its designs were chosen
---@return gpux.Content
function content.of(run, study, method)
  local _ <close> = inputs.quiet()
  local manifest = tables.merge(manifest_of(run, study), method)
  local rows = rows_text(run)
  manifest.files = { ["results.lua"] = core.hash(rows) }
  local text = not run.is_fresh and unchanged_csv(study, manifest) or csv.write(study.rows, columns.all(study))
  manifest.files["results.csv"] = core.hash(text)
  return { manifest = manifest, csv = text, rows = rows }
end

return content
