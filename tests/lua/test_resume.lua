-- Sweeps that are killed, run out of disk, share a folder, or are split into shards.
local Project = require "project"
local files = require "gpux.base.files"
local lu = require "luaunit"

local T = {}

-- Each point logs itself.
local SCRIPT = [[
local work = tiny(function(p) return p.n * p.n end)
local run = work.run
work.run = function(gpu, p)
  io.open("log", "a"):write(p.n, "\n"):close()
  return run(gpu, p)
end
local study = gpux.sweep { name = "s", arch = small, workloads = work,
  vary = { ["workload.n"] = upto(tonumber(arg[1])) } }
study:plot { x = "workload.n", y = "value" }
print(study.computed .. " " .. study.reused)
]]

local function lines_in(project, name)
  return select(2, project:read(name):gsub("\n", ""))
end

local function stored(project)
  return #require("gpux.base.tables").keep(files.list(project:path "results/s/points"), function(name)
    return name:find "^%x+$"
  end)
end

-- Starts the command, and signals it once the log has so many lines. `env` undoes the shell's
-- ignoring of SIGINT in the background.
local function signal_at(project, arguments, lines, signal)
  return project:shell(([[
touch log
env --default-signal=INT "$GPUX" %s & pid=$!
while kill -0 $pid && [ "$(wc -l <log)" -lt %d ]; do sleep 0.005; done
cat /proc/$pid/task/$pid/children >workers
kill -%s $pid; wait $pid]]):format(arguments, lines, signal))
end

function T.test_a_killed_sweep_loses_only_the_points_in_flight()
  local project, kills = Project.new(SCRIPT), 0
  for lines = 20, 200, 20 do
    kills = kills + (signal_at(project, "-j 2 s.lua 400", lines, "KILL") == 137 and 1 or 0)
  end
  lu.assertTrue(kills > 0)
  local kept = stored(project)
  lu.assertEquals(project:run "s.lua 400", ("%d %d"):format(400 - kept, kept))
  lu.assertTrue(lines_in(project, "log") <= 400 + 2 * kills)
  project:run "-j 1 --out unbroken s.lua 400"
  project:assert_same_study("results", "unbroken")
end

function T.test_no_worker_outlives_its_sweep()
  for signal, expected in pairs { INT = 130, TERM = 143, KILL = 137 } do
    local project = Project.new(SCRIPT:gsub("return run%(gpu, p%)", "while true do end"))
    local status, _, errors = signal_at(project, "-j 2 s.lua 9", 2, signal)
    lu.assertEquals(status, expected)
    lu.assertEquals(errors:find "finished points are kept" ~= nil, signal == "INT")
    lu.assertStrMatches(project:read "workers", "%d+ %d+ ")
    local wait =
      [[for w in $(cat workers); do while grep -qs '^State:.[RS]' /proc/$w/status; do sleep 0.01; done; done]]
    lu.assertEquals(project:shell("timeout 20 sh -c " .. files.shell_quote(wait)), 0, signal)
  end
end

function T.test_a_full_disk_is_a_clear_error_and_loses_nothing()
  local project = Project.new(SCRIPT)
  project:run "s.lua 3"
  local before = project:read "results/s/results.csv"
  -- Room for the points and the first files, and not for the report.
  local status, _, errors = project:shell 'ulimit -f 48; "$GPUX" s.lua 5'
  lu.assertEquals(status, 1)
  lu.assertStrContains(errors, "cannot write results/s-2/report.html: File too large")
  lu.assertEquals(project:read "results/s/results.csv", before)
  lu.assertEquals(select(2, project:shell "find results -name '*.partial'"), "")
  lu.assertEquals(project:run "s.lua 5", "0 5")
end

function T.test_a_store_that_takes_nothing_more_stops_the_sweep()
  local project = Project.new(
    SCRIPT:gsub("return run%(gpu, p%)", 'os.remove "results/s/points/claims" os.remove "results/s/points" %0')
  )
  local status, _, errors = project:gpux "-j 1 s.lua 50"
  lu.assertEquals({ status, lines_in(project, "log") }, { 1, 1 })
  lu.assertStrContains(errors, "cannot write results/s/points/")
end

function T.test_two_runs_share_a_folder_and_the_work()
  local project = Project.new(SCRIPT)
  local status, _, errors = project:shell '"$GPUX" -j 2 s.lua 300 & "$GPUX" -j 2 s.lua 300 && wait $!'
  lu.assertEquals(status, 0, errors)
  lu.assertTrue(lines_in(project, "log") <= 300 + 4) -- at the end each may repeat the other's last points
  project:run "--out alone s.lua 300"
  project:assert_same_study("results", "alone")
end

function T.test_shards_cover_every_sweep_once_counted_from_0_or_1()
  for first = 0, 1 do
    local project = Project.new(SCRIPT .. [[
local second = gpux.sweep { name = "t", arch = small, workloads = work, vary = { ["workload.n"] = { 21, 22, 23 } } }
print(second:speedup({ baseline = { ["workload.n"] = 21 } }).rows[3].result.metrics.value)]])
    for shard = first, first + 1 do
      lu.assertEquals(project:run(("--shard %d/3 s.lua 9"):format(shard)):match "^%d+", "3")
      lu.assertStrContains(project.errors, "stops here, where it needs every point of 't'")
      lu.assertFalse(files.exists(project:path "results/s/results.csv"))
    end
    project:run(("--shard %d/3 s.lua 9"):format(first + 2))
    lu.assertEquals({ project:run "s.lua 9", lines_in(project, "log") }, { "0 9\n529", 12 })
    project:run "--out whole s.lua 9"
    project:assert_same_study("results", "whole")
  end
end

function T.test_a_failed_point_does_not_keep_shards_from_the_next_sweep()
  local project = Project.new [[
local axis = { ["workload.n"] = upto(4) }
local first = gpux.sweep { name = "s", arch = small, workloads = tiny(function(p) assert(p.n > 1) end), vary = axis }
assert(#first.rows == 4)
print(gpux.sweep({ name = "t", arch = small, workloads = tiny(function() end), vary = axis }).computed)]]
  project:shell 'for shard in 0 1 0 1; do "$GPUX" --shard $shard/2 s.lua; done'
  lu.assertEquals((select(2, project:gpux "s.lua")), "0\n")
end

function T.test_a_wrong_shard_or_folder_is_wrong_usage()
  for _, flags in ipairs { "--shard 4/3", "--shard 0/0", "--shard a/b", "--shard 1/2 --slurm", "--out ''" } do
    local status, _, errors = Project.new(SCRIPT):gpux(flags .. " s.lua 1")
    lu.assertEquals(status, 2, flags)
    lu.assertStrContains(errors:match "^[^\n]*", flags:match "^%S+")
  end
end

return T
