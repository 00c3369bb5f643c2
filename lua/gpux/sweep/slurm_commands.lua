-- What gpux says to Slurm, and what it makes of the answers.
local check = require "gpux.check"
local files = require "gpux.files"
local options = require "gpux.options"
local tables = require "gpux.tables"

local commands = {}

local quote = files.shell_quote

---@class gpux.SlurmSpec
---@field partition string?
---@field account string?
---@field time string|integer|nil for one task, as sbatch takes it
---@field memory string|integer|nil for one task, as sbatch takes it
---@field jobs integer? the most tasks
---@field cpus integer? workers in each
---@field options string[]? more arguments for sbatch

local FLAGS = { partition = "--partition", account = "--account", time = "--time", memory = "--mem" }
local USUAL_TASKS, USUAL_ARRAY_LIMIT = 64, 1001
local NOT_FOUND = 127

-- In every other state a task may still run.
local ENDED =
  { "COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL", "OUT_OF_MEMORY", "BOOT_FAIL", "DEADLINE", "PREEMPTED" }

---@param spec gpux.SlurmSpec
function commands.check(spec)
  check.fields("slurm", spec, { "partition", "account", "time", "memory", "jobs", "cpus", "options" })
  for _, name in ipairs(tables.sorted_keys(FLAGS)) do
    if type(spec[name] or "") ~= "string" and not math.tointeger(spec[name]) then
      check.wrong("slurm " .. name, spec[name], "text or a whole number")
    end
  end
  check.optional_whole("slurm jobs", spec.jobs, 1)
  check.optional_whole("slurm cpus", spec.cpus, 1)
  if not tables.is_list(spec.options or {}) then
    check.wrong("slurm options", spec.options, 'a list such as { "--qos=long" }')
  end
  for _, option in ipairs(spec.options or {}) do
    check.type("a slurm option", option, "string")
  end
end

---@param words string[]
---@return string? output nil if it failed
---@return string problem
local function ask(words)
  local status, output = files.shell(table.concat(tables.map(words, quote), " "))
  if status == NOT_FOUND then
    check.fail("--slurm needs Slurm's %s, which is not on the PATH; for other batch systems there is --shard", words[1])
  end
  return status == 0 and output or nil, (output:gsub("%s+$", ""))
end

---@param spec gpux.SlurmSpec
---@param points integer
---@return integer
function commands.task_count(spec, points)
  local config = ask { "scontrol", "show", "config" } or ""
  local array_limit = tonumber(config:match "\nMaxArraySize%s*=%s*(%d+)") or USUAL_ARRAY_LIMIT
  local task_limit = tonumber(config:match "max_array_tasks=(%d+)") or array_limit
  local useful = -(-points // (spec.cpus or 1))
  return math.floor(math.max(1, math.min(useful, spec.jobs or USUAL_TASKS, array_limit, task_limit)))
end

---@param job_file string
---@param tasks integer
---@param cpus integer
---@return string
local function batch_script(job_file, tasks, cpus)
  local script = options.script or check.fail "--slurm needs a script"
  local before = { options.program, "-j", ("%d"):format(cpus), "--out=" .. options.out, "--job=" .. job_file }
  return ('#!/bin/sh\ncd %s || exit 1\nexec %s --shard "$SLURM_ARRAY_TASK_ID/%d" %s >/dev/null\n'):format(
    quote(files.absolute "."),
    table.concat(tables.map(before, quote), " "),
    tasks,
    table.concat(tables.map(tables.join({ script.path }, script.arguments), quote), " ")
  )
end

---A backslash anywhere turns Slurm's % patterns off, and then the tasks share one log.
---@param stem string
---@return string
local function log_pattern(stem)
  return stem:find "\\" and stem:gsub("\\", "\\\\") .. ".log" or stem:gsub("%%", "%%%%") .. "-%a.log"
end

---@param spec gpux.SlurmSpec
---@param stem string of the job's files, an absolute path that ends in its name
---@param tasks integer
---@return string? number Slurm's for the job; nil if it refused
---@return string problem
function commands.submit(spec, stem, tasks)
  files.write(stem .. ".sh", batch_script(stem .. ".job", tasks, spec.cpus or 1))
  local words = tables.join({ "sbatch" }, spec.options or {}, {
    "--parsable",
    "--job-name=" .. stem:match "[^/]*$",
    ("--array=0-%d"):format(tasks - 1),
    ("--cpus-per-task=%d"):format(spec.cpus or 1),
    "--open-mode=append",
    "--output=" .. log_pattern(stem),
  })
  for _, name in ipairs(tables.sorted_keys(FLAGS)) do
    local value = type(spec[name]) == "number" and math.tointeger(spec[name]) or spec[name]
    words[#words + 1] = value and FLAGS[name] .. "=" .. value or nil
  end
  local output, problem = ask(tables.join(words, { stem .. ".sh" }))
  return output and (("\n" .. output):match "\n(%d+)" or "?"), problem
end

---@param name string
---@return "queued"|"cancelled"|"ended"|nil state nil if Slurm does not answer
---@return string detail what its tasks ended with, or what went wrong
function commands.state(name)
  local output, problem =
    ask { "squeue", "--noheader", "--all", "--states=all", "--format=state %T", "--name=" .. name }
  if not output then
    return nil, problem
  end
  local states = {}
  for state in output:gmatch "state ([%u_]+)" do
    if not tables.find(ENDED, state) then
      return "queued", ""
    end
    states[state] = true
  end
  return states.CANCELLED and "cancelled" or "ended", table.concat(tables.sorted_keys(states), ", ")
end

return commands
