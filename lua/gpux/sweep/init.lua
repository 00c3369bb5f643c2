-- gpux.sweep: every combination of archs, workloads and settings, each in a process of its own.
local Progress = require "gpux.sweep.progress"
local check = require "gpux.check"
local core = require "gpux.core"
local files = require "gpux.files"
local idle_axes = require "gpux.sweep.idle_axes"
local options = require "gpux.options"
local points = require "gpux.sweep.points"
local study = require "gpux.study"
local tables = require "gpux.tables"
local workers = require "gpux.sweep.workers"
local workload = require "gpux.workload"

---@class gpux.SweepSpec
---@field name string names the study's folder
---@field arch gpux.ArchSpec|gpux.ArchSpec[]
---@field workloads (gpux.Workload|string)[]|gpux.Workload|string
---@field vary table<string, any>? lists of values, by arch key or "workload.PARAMETER"
---@field derive (fun(point: table<string, any>): table?)? settings that follow from the point
---@field where (fun(point: table<string, any>, arch: gpux.Arch): any)? keep this design?
---@field seed integer? for math.random in each point
---@field timeout number? seconds a point

local FIELDS = { "name", "arch", "workloads", "vary", "derive", "where", "seed", "timeout" }
local FAILURES_SHOWN = 5

---@param spec gpux.SweepSpec
local function check_spec(spec)
  check.fields("sweep", spec, FIELDS)
  if type(spec.name) ~= "string" or spec.name:find "[/%c]" or not spec.name:find "^[^.]" then
    check.wrong("sweep name", spec.name, "text that can name a folder")
  end
  for _, name in ipairs { "derive", "where" } do
    check.type("sweep " .. name, spec[name] or print, "function")
  end
  local timeout = spec.timeout
  if timeout ~= nil and not (type(timeout) == "number" and timeout > 0 and timeout <= 1e8) then
    check.wrong("sweep timeout", timeout, "a positive number of seconds")
  end
end

---@param plan gpux.Plan
---@param spec gpux.SweepSpec
---@param seed integer
local function run_points(plan, spec, seed)
  local pending = tables.keep(plan.points, function(point)
    return not point.row.status
  end)
  local progress = Progress.new(spec.name, #pending)
  workers.each(pending, {
    jobs = options.jobs or core.cores(),
    timeout = spec.timeout,
    work = function(point)
      math.randomseed(seed)
      return workload.run(point.arch, point.workload)
    end,
    done = function(point, outcome)
      local row = point.row
      row.status, row.result, row.error = outcome.status, outcome.value, outcome.error
      progress:advance()
    end,
  })
  progress:finish()
end

---@param finished gpux.Study
local function report_failures(finished)
  local failed = 0
  for _, row in ipairs(finished.rows) do
    failed = failed + (row.status == "failed" and 1 or 0)
    if row.status == "failed" and failed <= FAILURES_SHOWN then
      io.stderr:write(("gpux: failed: %s: %s\n"):format(finished:describe(row), row.error))
    end
  end
  if failed > FAILURES_SHOWN then
    io.stderr:write(("gpux: %d more points failed; see %s\n"):format(failed - FAILURES_SHOWN, finished.csv))
  end
  options.failed_points = options.failed_points + failed
end

---@param spec gpux.SweepSpec
---@return gpux.Study
return function(spec)
  check_spec(spec)
  local seed = check.whole("sweep seed", spec.seed or 1, math.mininteger)
  local plan = points.plan(spec)
  if #plan.points == 0 then
    check.warn(("sweep '%s': `where` kept no design; it must return true for those to run"):format(spec.name))
  end
  local folder = options.out .. "/" .. spec.name
  files.make_folder(folder)
  run_points(plan, spec, seed)

  local finished = study.new(spec.name, folder, plan)
  report_failures(finished)
  for _, axis in ipairs(idle_axes(finished)) do
    check.warn(("sweep '%s': varying %s changed nothing"):format(spec.name, axis))
  end
  study.save(finished)
  return finished
end
