-- Runs the application kernels' cases under `gpux exec`, each in a process of its own.
local cases = require "gpux.validation.applications.cases"
local check = require "gpux.base.check"
local core = require "gpux.core"
local files = require "gpux.base.files"
local json = require "gpux.base.json"
local options = require "gpux.base.options"
local program = require "gpux.validation.applications.program"
local scratch = require "gpux.base.scratch"
local tables = require "gpux.base.tables"
local toolkit = require "gpux.cuda.toolkit"
local workers = require "gpux.sweep.workers"

-- The card's caches were flushed before each timed launch.
local COLD = { "--flush-caches" }

---@class gpux.CaseOptions
---@field arguments string[] for `gpux exec`: the arch, its settings and the code
---@field folder string for each case's report
---@field is_warm boolean? take the second of two launches, as power was measured

---@param case gpux.Case
---@param output string the program's
---@param report string a path
---@param is_warm boolean? a second launch may change the output, so its checksum says nothing
local function take_outcome(case, output, report, is_warm)
  local checksum = ("\n" .. output):match("\n" .. case.name:gsub("%p", "%%%0") .. " (%S+) %S+\n")
  if not checksum then
    case.problem = output:match "^%s*(.-)%s*$"
    return
  end
  local launches = json.decode(files.read(report)).launches
  case.launch = launches[#launches]
  if not is_warm and not cases.agrees(case, checksum) then
    case.problem = ("its checksum is %s, and the card's %s"):format(checksum, case.checksum)
  end
  for warning in output:gmatch "gpux: warning: ([^\n]*)" do
    check.warn(warning)
  end
end

---Fills in each case's `launch`, its `problem`, or both.
---@param chosen gpux.Case[]
---@param how gpux.CaseOptions
return function(chosen, how)
  local build <close> = scratch()
  local sources = tables.sorted_keys(tables.as_set(tables.map(chosen, "source")))
  local command = program.build(sources, build.folder, how.is_warm)
  local exec = tables.join({ options.program, "exec", "--serial" }, how.is_warm and {} or COLD, how.arguments)
  local function report_of(case)
    return ("%s/%s.json"):format(how.folder, case.name)
  end
  files.make_folder(how.folder)
  workers.each(chosen, {
    jobs = options.jobs or core.cores(),
    work = function(case)
      local words = tables.join(exec, { "--json", report_of(case), "--" }, command, { case.name })
      local status, output = toolkit.run(words)
      return status == 0 and output or ("exit status %d: %s"):format(status, output:gsub("\n", " "))
    end,
    done = function(case, output, problem)
      take_outcome(case, output or problem or "", report_of(case), how.is_warm)
    end,
  })
end
