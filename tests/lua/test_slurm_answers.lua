-- What gpux makes of Slurm's answers, from mocks of its commands that follow their man pages.
local Project = require "project"
local files = require "gpux.base.files"
local lu = require "luaunit"

local T = {}

local SCRIPT = [[
require("gpux.sweep.slurm").LISTING_LAG = tonumber(os.getenv "LAG")
local study = gpux.sweep { name = "s", arch = small, workloads = tiny(function() end), slurm = { options = { ... } } }
print(study.rows[1].status)
]]

-- The job is on the cluster $ON, and stays pending until squeue has been asked about it there.
local MOCKS = {
  scontrol = 'echo "$*" >>scontrol.log; printf "\\nClusterName = %s\\n" "${HOME_CLUSTER:-near}"',
  sbatch = [[
for script; do :; done
echo >>submissions
[ -n "$LOST" ] || cp "$script" spooled.sh
echo "$REPLY"; exit "${STATUS:-0}"]],
  squeue = [[
cluster=${SLURM_CLUSTERS:-${HOME_CLUSTER:-near}}
for word; do case $word in --clusters=*) cluster=${word#*=} ;; esac; done
echo "$cluster" >>asked
[ "$(wc -l <asked)" -lt 40 ] || { kill "$(cat pid)"; exit; }
[ -z "$KILL" ] || { kill -KILL "$(cat pid)"; exit; }
[ "$(wc -l <asked)" -gt "${BLIND:-0}" ] || { echo "$NOISE"; exit; }
case ",$cluster," in *",${ON:-near},"*) ;; *) exit ;; esac
[ -f spooled.sh ] && [ -z "$SQUEUE_PARTITION$SQUEUE_USERS$SQUEUE_ACCOUNT" ] || exit 0
echo "state RUNNING"
SLURM_ARRAY_TASK_ID=0 sh spooled.sh]],
}

local TIMEOUT = "STATUS=1 REPLY='sbatch: error: Batch job submission failed: Socket timed out on send/recv operation' "

local function new_project()
  local project = Project.new(SCRIPT)
  for name, text in pairs(MOCKS) do
    project:write("bin/" .. name, "#!/bin/sh\n" .. text .. "\n")
  end
  project:write("bin/start", '#!/bin/sh\necho $$ >pid; exec "$@"\n')
  project:shell "chmod +x bin/*"
  return project
end

local function run(project, environment, options)
  local command = 'env LAG=0 REPLY=41 PATH="$PWD/bin:$PATH" %s start "$GPUX" --slurm s.lua %s'
  return project:shell(command:format(environment, options or ""))
end

local function assert_done_by_one_job(project, environment, options)
  local status, output, errors = run(project, environment, options)
  lu.assertEquals({ status, output, project:read "submissions" }, { 0, "ok\n", "\n" }, environment .. errors)
  lu.assertEquals(files.list(project:path "results/s/slurm"), {})
end

function T.test_a_job_is_followed_to_its_cluster()
  local project = new_project()
  assert_done_by_one_job(project, "ON=far 'REPLY=41;far'", "--clusters=other,far")
  lu.assertEquals(project:read "asked", "far\n")
  lu.assertStrContains(project:read "scontrol.log", "--clusters=far show config")
  assert_done_by_one_job(new_project(), "ON=far 'REPLY=41;far'") -- as a site's filter may choose
end

function T.test_variables_do_not_hide_a_job()
  assert_done_by_one_job(new_project(), "SQUEUE_PARTITION=gpu SQUEUE_USERS=nobody SQUEUE_ACCOUNT='a b'")
end

function T.test_a_job_is_found_after_sbatch_failed()
  for _, case in ipairs {
    { TIMEOUT .. "BLIND=2 LAG=60" },
    { TIMEOUT .. "ON=far", "-M far" },
    { TIMEOUT .. "ON=far", "-Mother --clusters far" },
    { TIMEOUT .. "ON=far SBATCH_CLUSTERS=far" },
    { TIMEOUT .. "ON=far SLURM_CLUSTERS=other,far" },
    { "STATUS=137 REPLY= BLIND=1 LAG=60" },
  } do
    assert_done_by_one_job(new_project(), case[1], case[2])
  end
end

function T.test_a_restart_finds_the_job_wherever_it_went()
  for first, second in pairs {
    ["'REPLY=41;far' SBATCH_CLUSTERS=far"] = "ON=far",
    ["REPLY=41"] = "SLURM_CLUSTERS=far",
    ["HOME_CLUSTER=far"] = "ON=far",
    [TIMEOUT .. "LAG=60"] = "BLIND=2 LAG=60",
  } do
    local project = new_project()
    run(project, first .. " KILL=1")
    assert_done_by_one_job(project, second)
  end
end

function T.test_an_error_with_status_0_is_no_answer()
  local project = new_project()
  run(project, "KILL=1")
  local status, _, errors = run(project, "BLIND=2 NOISE='squeue: error: far cannot be reached now'")
  lu.assertEquals({ status, project:read "submissions" }, { 1, "\n" })
  lu.assertStrContains(errors, "Slurm does not answer")
  assert_done_by_one_job(project, "")
end

function T.test_a_job_that_never_shows_fails_no_point_and_keeps_its_files()
  local project = new_project()
  local status, output, errors = run(project, TIMEOUT .. "LOST=1")
  lu.assertEquals({ status, output, project:read "submissions" }, { 1, "", "\n" })
  lu.assertStrContains(errors, "Slurm does not list the job; run the same command")
  lu.assertEquals(#files.list(project:path "results/s/slurm"), 2)
  lu.assertEquals(select(2, run(project, "")), "ok\n")
end

return T
