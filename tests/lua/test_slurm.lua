-- Sweeps on a real Slurm. `.ci/slurm start` makes a private one; no other cluster is ever used.
local Project = require "project"
local files = require "gpux.base.files"
local lu = require "luaunit"

local T = {}

local function project_with(script)
  local conf = os.getenv "SLURM_CONF"
  if not (conf and files.exists(conf) and files.read(conf):find "\nClusterName=gpux\n") then
    lu.skip "there is no test cluster; start one with: export SLURM_CONF=$(.ci/slurm start)"
  end
  return Project.new(script)
end

-- Its later points wait for the file `go`, in a way that no key notices.
local GATED = [[
local work = tiny(function(p)
  io.open("log", "a"):write(p.n, "\n"):close()
  local _ <close> = require("gpux.reuse.inputs").quiet()
  while p.n > 2 and not io.open "go" do end
  return p.n
end)
local study = gpux.sweep { name = "s", arch = small, workloads = work, vary = { ["workload.n"] = upto(6) },
  slurm = { jobs = 2 } }
print(study.rows[6].status)
]]

local START = [[
touch log
"$GPUX" --slurm s.lua >first 2>&1 & pid=$!
while kill -0 $pid && [ "$(wc -l <log)" -lt 4 ]; do sleep 0.05; done
]]

function T.test_a_cluster_gives_the_same_files_as_a_local_run()
  local project = project_with [[
local work = tiny(function(p) assert(p.n ~= 7, "on purpose") return io.open("data"):read "a" .. arg[1] end)
local first = gpux.sweep { name = "it's 100%j", arch = small, workloads = work, vary = { ["workload.n"] = upto(30) },
  slurm = { partition = "test", time = "5:00", memory = "200M" } }
first:plot { x = "workload.n", y = "cycles" }
local search = gpux.search { name = "then", arch = small,
  workloads = tiny(function() return #first:filter({ status = "ok" }).rows end),
  vary = { sms = upto(4), ["workload.n"] = upto(4) }, minimize = { "cycles", "estimated.area" },
  budget = 6, population = 3, slurm = { jobs = 1, cpus = 2 } }
print(first.computed .. " " .. search.computed .. " " .. search.rows[1].result.metrics.value)]]
  project:write("data", "text")
  local argument = [[ s.lua 'a "b" $c']]
  local status, output, errors = project:gpux("--slurm --out 'on %a cluster'" .. argument)
  lu.assertEquals({ status, output }, { 1, "30 6 29\n" }, errors)
  lu.assertStrMatches(errors, ".*submitted 30 points as Slurm job %d+, in 9 tasks.*on purpose.*")
  project:gpux(argument)
  project:assert_same_study("results", "'on %a cluster'")

  project:edit("s.lua", "upto(30)", "upto(32)")
  output, errors = select(2, project:gpux("--slurm --out 'on %a cluster'" .. argument))
  lu.assertEquals(output, "3 6 31\n")
  lu.assertStrContains(errors, "submitted 3 points")
end

function T.test_a_restart_waits_for_the_job_that_is_running()
  local project = project_with(GATED)
  local status, output, errors = project:shell(START .. [[
kill -KILL $pid
"$GPUX" --slurm s.lua 2>second & pid=$!
while kill -0 $pid && ! grep -q waiting second; do sleep 0.05; done
touch go; wait $pid]])
  lu.assertEquals({ status, output }, { 0, "ok\n" }, errors)
  lu.assertStrContains(project:read "second", "waiting again")
  lu.assertNotStrContains(project:read "second", "submitted")
  lu.assertEquals(select(2, project:read("log"):gsub("\n", "")), 6)
  lu.assertEquals(files.list(project:path "results/s/slurm"), {})
end

local JOB_NAME = [["$(basename results/s/slurm/*.job .job)"]]

function T.test_a_cancelled_job_stops_the_sweep_and_keeps_its_points()
  local project = project_with(GATED)
  lu.assertEquals(project:shell(START .. "scancel --name " .. JOB_NAME .. "; wait $pid"), 1)
  lu.assertStrContains(project:read "first", "was cancelled")
  project:write("go", "")
  project:run()
  lu.assertStrContains(project.errors, "(2 reused)")
end

function T.test_what_a_dead_task_left_is_submitted_again()
  local project = project_with(GATED)
  local kill = "scancel --batch --signal=USR1 --name " .. JOB_NAME .. "; sleep 1; touch go; wait $pid"
  lu.assertEquals(project:shell(START .. kill), 0)
  lu.assertStrMatches(project:read "first", ".*submitted 6 points.*with 4 points left.*submitted 4 points.*\nok\n")
end

function T.test_a_script_that_differs_on_the_cluster_gives_failed_rows()
  local project = project_with [[
local where = os.getenv "SLURM_JOB_ID"
print(gpux.sweep({ name = "s", arch = small, workloads = tiny(function() return where end) }).rows[1].error)]]
  local status, output = project:gpux "--slurm s.lua"
  lu.assertEquals(status, 1)
  lu.assertStrMatches(
    output,
    "its Slurm task ended %(FAILED%) with no result: .*has changed since the job was submitted\n"
  )
end

function T.test_a_backslash_in_the_path_turns_slurms_patterns_off()
  local project = project_with [[
print(gpux.sweep({ name = "a\\b %a", arch = small, workloads = tiny(function() end) }).rows[1].status)]]
  lu.assertEquals(project:run "--slurm s.lua", "ok")
end

function T.test_a_refusal_comes_with_slurms_reason()
  local project = project_with(GATED:gsub("jobs = 2", 'partition = "nowhere"'))
  local status, _, errors = project:gpux "--slurm s.lua"
  lu.assertEquals(status, 1)
  lu.assertStrMatches(errors, ".*Slurm refused the job: .*nvalid partition.*")
  lu.assertEquals(files.list(project:path "results/s/slurm"), {})
end

function T.test_without_slurm_it_says_so()
  local status, _, errors = Project.new(GATED):shell 'PATH=/nowhere "$GPUX" --slurm s.lua'
  lu.assertEquals(status, 1)
  lu.assertStrContains(errors, "--slurm needs Slurm's")
end

return T
