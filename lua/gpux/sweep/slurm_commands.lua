-- What gpux says to Slurm, and what it makes of the answers.
local check = require "gpux.base.check"
local files = require "gpux.base.files"
local inputs = require "gpux.reuse.inputs"
local options = require "gpux.base.options"
local tables = require "gpux.base.tables"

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

-- Slurm's words for a request that was sent and got no clear reply, so that it may have taken effect.
local NO_REPLY = { "timed? ?out", "zero bytes", "send fail", "receive fail", "shutdown fail", "unexpected m", "insane" }

-- The variables that would filter a command's answer, change its form, or take it to another cluster.
-- sbatch keeps the others, which are the user's settings for jobs.
local UNSET = {
  sbatch = "SBATCH_WAIT SLURM_EXIT_ERROR",
  scontrol = "SLURM_CLUSTERS",
  squeue = [[SLURM_CLUSTERS $(env | sed -n 's/^\(SQUEUE_[A-Z0-9_]*\)=.*/\1/p')]],
}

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
---@return boolean succeeded
---@return string output with its errors
local function ask(words)
  local command = table.concat(tables.map(words, quote), " ")
  local status, output = files.shell(("unset %s; %s"):format(UNSET[words[1]], command))
  if status == NOT_FOUND then
    check.fail("--slurm needs Slurm's %s, which is not on the PATH; for other batch systems there is --shard", words[1])
  end
  return status == 0, (output:gsub("%s+$", ""))
end

---@param cluster string? nil for this host's
---@return string
local function configuration(cluster)
  return (select(2, ask(tables.join({ "scontrol" }, { cluster and "--clusters=" .. cluster }, { "show", "config" }))))
end

---@return string? # the name of this host's cluster
function commands.local_cluster()
  return configuration():match "\nClusterName%s*=%s*(%S+)"
end

---The clusters that sbatch will choose from.
---@param spec gpux.SlurmSpec
---@return string? # between commas; nil for this host's
function commands.clusters(spec)
  local _ <close> = inputs.quiet()
  local named = table.concat(tables.join({ os.getenv "SBATCH_CLUSTERS" }, { os.getenv "SLURM_CLUSTERS" }), ",")
  for i, option in ipairs(spec.options or {}) do
    local attached = option:match "^%-%-clusters?=(.*)" or option:match "^%-M(.+)"
    named = attached or (option == "-M" or option:find "^%-%-clusters?$") and spec.options[i + 1] or named
  end
  return named:match "^,*(.*[^,])"
end

---@param spec gpux.SlurmSpec
---@param points integer
---@return integer
function commands.task_count(spec, points)
  local most = math.min(-(-points // (spec.cpus or 1)), spec.jobs or USUAL_TASKS)
  for cluster in (commands.clusters(spec) or "all"):gmatch "[^,]+" do
    local config = configuration(cluster ~= "all" and cluster or nil) -- scontrol takes one name
    local array_limit = tonumber(config:match "\nMaxArraySize%s*=%s*(%d+)") or USUAL_ARRAY_LIMIT
    most = math.min(most, array_limit, tonumber(config:match "max_array_tasks=(%d+)") or array_limit)
  end
  return math.floor(math.max(1, most))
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

---@class gpux.Submission
---@field outcome "accepted"|"refused"|"unknown"
---@field output string sbatch's
---@field number string? Slurm's for the job
---@field cluster string? that took it, unless it is this host's

---@param output string of an sbatch that failed
---@return boolean
local function is_refusal(output)
  local text = output:lower()
  return (text:find "error" or text:find "option") ~= nil
    and not tables.any(NO_REPLY, function(words)
      return text:find(words)
    end)
end

---@param spec gpux.SlurmSpec
---@param stem string of the job's files, an absolute path that ends in its name
---@param tasks integer
---@return gpux.Submission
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
  local succeeded, output = ask(tables.join(words, { stem .. ".sh" }))
  local submission = { output = output }
  for line in output:gmatch "[^\n]+" do
    submission.number = line:match "^(%d+)$" or line:match "^(%d+);%S+$" or submission.number
    submission.cluster = line:match "^%d+;(%S+)$" or submission.cluster
  end
  -- With --wait, sbatch fails when its job does. With --quiet, it gives no number.
  submission.outcome = (succeeded or submission.number) and "accepted" or is_refusal(output) and "refused" or "unknown"
  return submission
end

---@param name string
---@param clusters string? nil for this host's
---@return "queued"|"cancelled"|"ended"|"unlisted"|nil state nil if Slurm does not answer
---@return string detail what its tasks ended with, or what went wrong
function commands.state(name, clusters)
  local words = { "squeue", "--noheader", "--all", "--states=all", "--format=state %T", "--name=" .. name }
  local succeeded, output = ask(tables.join(words, { clusters and "--clusters=" .. clusters }))
  local states = {}
  for state in output:gmatch "state ([%u_]+)" do
    if not tables.find(ENDED, state) then
      return "queued", ""
    end
    states[state] = true
  end
  if succeeded and next(states) then
    return states.CANCELLED and "cancelled" or "ended", table.concat(tables.sorted_keys(states), ", ")
  elseif succeeded and not output:gsub("CLUSTER: %S+", ""):gsub("squeue: warning:[^\n]*", ""):find "%S" then
    return "unlisted", "Slurm does not list it"
  end
  return nil, output
end

return commands
