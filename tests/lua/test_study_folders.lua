-- No study, figure or table replaces another, a study that ran nothing fails, and a report keeps secrets.
local Project = require "project"
local core = require "gpux.core"
local files = require "gpux.base.files"
local helpers = require "helpers"
local lu = require "luaunit"

local T = {}

local SCRIPT = [[
local value = tonumber(arg[1] or os.getenv "VALUE" or 11)
local study = gpux.sweep { name = "s", arch = small, workloads = tiny(function() return value end) }
assert(gpux.load("s").rows[1].result.metrics.value == value)
print(study.folder .. " " .. study.computed)
]]

-- Each study's folder and its metric.
local function studies(project, out)
  local found = {}
  for _, name in ipairs(files.list(project:path(out or "results"))) do
    found[name] = tonumber(project:read(("%s/%s/results.lua"):format(out or "results", name)):match "value=(%d+)")
  end
  return found
end

function T.test_another_script_gets_another_folder_and_keeps_it()
  local project = Project.new(SCRIPT)
  project:write("b/s.lua", (project:read("s.lua"):gsub("11", "22")))
  lu.assertEquals({ project:run(), project:run "b/s.lua" }, { "results/s 1", "results/s-2 1" })
  lu.assertStrContains(project.errors, "because results/s holds the study of s.lua")
  project:edit("b/s.lua", "22", "33")
  lu.assertEquals({ project:run "./b/s.lua", project:run '"$PWD/s.lua"' }, { "results/s-2 1", "results/s 0" })
  lu.assertEquals(studies(project), { s = 11, ["s-2"] = 33 })
  lu.assertStrContains(project:run "verify results/s-2", "s: reproduced")

  project:shell "mv s.lua c.lua; sed -i s/11/44/ c.lua"
  lu.assertEquals(project:run "c.lua", "results/s-3 1")
end

function T.test_a_script_that_is_edited_renamed_or_moved_keeps_its_folder()
  local project = Project.new(SCRIPT)
  project:run()
  project:edit("s.lua", "11", "22")
  lu.assertEquals(project:run(), "results/s 1")
  project:shell "mv s.lua t.lua"
  lu.assertEquals(project:run "t.lua", "results/s 0")
  project:shell "mkdir a; mv t.lua results a; cp -r a b; echo >>b/t.lua"
  lu.assertEquals(select(2, project:shell 'cd b; "$GPUX" t.lua'), "results/s 0\n")
  project:shell "mkdir c; mv a/t.lua c; echo >>c/t.lua"
  lu.assertEquals(project:run "--out a/results c/t.lua", "a/results/s 0")
end

function T.test_arguments_and_variables_tell_studies_apart()
  local project = Project.new(SCRIPT)
  project:shell 'for n in 1 2 1; do "$GPUX" s.lua $n; done; for n in 3 4 3; do VALUE=$n "$GPUX" s.lua; done'
  lu.assertEquals(studies(project), { s = 1, ["s-2"] = 2, ["s-3"] = 3, ["s-4"] = 4 })
  lu.assertEquals(project:run "s.lua 4", "results/s-5 0")
end

function T.test_runs_at_once_lose_nothing()
  local project = Project.new(SCRIPT)
  project:shell 'for n in 1 2 3 4 5 6 7 8; do "$GPUX" s.lua $n & done; wait'
  local values = {}
  for _, value in pairs(studies(project)) do
    values[#values + 1] = value
  end
  lu.assertItemsEquals(values, { 1, 2, 3, 4, 5, 6, 7, 8 })
end

function T.test_sweeps_of_one_name_in_one_script_each_keep_their_files()
  local project = Project.new [[
for i, name in ipairs { "s", "s", "s-2" } do
  gpux.sweep { name = name, arch = small, workloads = tiny(function() return i end) }
end]]
  for _ = 1, 2 do
    project:run()
    lu.assertEquals(project:shell "grep -q value=1 results/s/results.lua && grep -q value=2 results/s-2/results.lua", 0)
    lu.assertEquals(studies(project), { s = 1, ["s-2"] = 2, ["s-2-2"] = 3 })
  end
  lu.assertEquals({ (project:gpux "verify results/s"), (project:gpux "verify results/s-2") }, { 0, 0 })
end

function T.test_a_stored_study_is_replaced_only_by_its_own_script()
  local stored = files.shell_quote(helpers.home .. "/tests/data/studies")
  for _, name in ipairs { "format_1", "csv_only" } do
    local project = Project.new(("gpux.sweep { name = %q, arch = small, workloads = tiny(type) }"):format(name))
    project:shell(("cp -r %s results"):format(stored))
    project:run()
    lu.assertEquals(project:shell(("diff -r -x points %s/%s results/%s"):format(stored, name, name)), 0)
  end
  local project = Project.new()
  project:shell(("cp -r %s results"):format(stored))
  local script = require("gpux.base.json").decode(project:read "results/format_1/manifest.json").script
  local path = files.normalised(project:path(("results/format_1/%s/%s"):format(script.folder, script.path)))
  files.write(path, script.text)
  project:run(files.shell_quote(path) .. " format_1 12nm")
  lu.assertEquals(files.list(project:path "results"), { "csv_only", "format_1" })
end

function T.test_no_figure_or_table_replaces_another()
  helpers.skip_without "gnuplot"
  local project = Project.new [[
local study = gpux.sweep { name = "s", arch = small, workloads = tiny(type), vary = { sms = { 1, 2 } } }
for _, file in ipairs { false, false, "cycles_by_sms.svg", "cycles_by_sms.pdf" } do
  study:plot { x = "sms", y = "cycles", file = file or nil, title = tostring(math.random(99999)) }
end
for _, column in ipairs { "ipc", "ipc", "cycles" } do study:export("./t.md", { column }) end]]
  project:write("p.lua", 'print(require("gpux").load("s"):plot { x = "sms", y = "cycles" })')
  for _ = 1, 2 do
    project:run()
    lu.assertEquals(project:run "p.lua", "results/s/cycles_by_sms_5.svg")
    local _, listing =
      project:shell "cd results/s; echo *.svg *.pdf *.md; cat *.gp | grep '^set output' | sort -u | wc -l"
    lu.assertEquals(
      listing:gsub("_by_sms", ""),
      "cycles.svg cycles_2.svg cycles_3.svg cycles_5.svg cycles.pdf t.md t_2.md\n5\n"
    )
  end
end

function T.test_a_study_that_ran_nothing_fails()
  local TOO_LARGE = 'workloads = gpux.workload("vecadd"):with { n = 64, block = 4096 }'
  for _, call in ipairs {
    ("sweep { %s"):format(TOO_LARGE),
    ('search { %s, minimize = "cycles", budget = 2'):format(TOO_LARGE),
    "sweep { workloads = tiny(error)",
    "sweep { workloads = tiny(type), where = function() end",
    "sweep { workloads = tiny(type), where = function() end, sample = 1",
    'search { workloads = tiny(type), where = function() end, minimize = "cycles", budget = 2',
  } do
    local project = Project.new(('gpux.%s, name = "s", arch = small, vary = { sms = { 1, 2 } } }'):format(call))
    lu.assertEquals({ (project:gpux "s.lua"), (project:gpux "s.lua") }, { 1, 1 }, call)
    local status, output = project:gpux "verify results/s"
    lu.assertEquals(status, 1, call)
    lu.assertStrContains(output, "None of its points runs")
  end
end

function T.test_a_shard_with_nothing_to_run_is_no_failure()
  local project = Project.new [[
gpux.sweep { name = "s", arch = small, workloads = gpux.workload("vecadd"):with { n = 64 },
  vary = { ["workload.block"] = { 4096, 64 } } }]]
  for _, shard in ipairs { 0, 1, 2, 3 } do
    project:run(("--shard %d/4 s.lua"):format(shard))
  end
end

function T.test_a_report_confirms_no_guess_at_a_secret()
  local project = Project.new [[
local pin = os.getenv "PIN" -- private remark
local function keyed() return #pin + #require "helper" + #io.open("data"):read "a" end
local large = upto(200)
large.pin = pin
local first = gpux.scheduler { name = "first", pick = function(self, warps) return pin and warps[1] end }
local study = gpux.sweep { name = "s", arch = small:with { ["sm.scheduler"] = first },
  workloads = tiny(keyed, { n = 1, held = large }) }
if arg[1] then study:report { script = true } end]]
  project:write("helper.lua", "return 'helper text'")
  project:write("again.lua", 'require("gpux").load("s"):report()')
  local function page(pin, script)
    project:write("data", pin)
    lu.assertEquals(project:shell(('rm -rf results; PIN=%s "$GPUX" s.lua && "$GPUX" %s'):format(pin, script)), 0)
    return project:read "results/s/report.html"
  end
  for _, script in ipairs { "--version", "again.lua" } do
    local html = page("1234", script)
    lu.assertTrue(html == page("4321", script))
    for _, secret in ipairs { core.hash "1234", "private remark", "helper text" } do
      lu.assertNil(html:find(secret, 1, true), secret)
    end
  end
  project:shell 'PIN=1 "$GPUX" --out asked s.lua with_script'
  lu.assertStrContains(project:read "asked/s/report.html", "private remark")
end

function T.test_a_report_of_a_stored_study_has_only_its_versions_hashes()
  local project = Project.new 'gpux.load("old"):report()'
  project:shell(("cp -r %s old"):format(files.shell_quote(helpers.home .. "/tests/data/studies/format_1")))
  project:run()
  local html = project:read "old/report.html"
  lu.assertEquals(select(2, html:gsub(("%x"):rep(32), "")), 2)
  lu.assertNil(html:find "gpux%.sweep")
end

return T
