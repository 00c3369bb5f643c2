-- No output replaces another, and a run that is killed leaves no file.
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local programs = require "cuda_programs"

local T = {}

local function in_scratch(name)
  return helpers.scratch .. "/" .. name
end

function T.test_two_outputs_with_one_file_are_refused_before_anything_runs()
  helpers.shell "mkdir two; ln -s two also; ln -s ../two/x two/link; : >two/old; ln two/old two/hard"
  for _, command in ipairs {
    "exec --arch v100 --json two/x --timeline two/x -- touch ran",
    "exec --arch v100 --json ./two/../two//x --timeline also/x -- touch ran",
    "exec --arch v100 --json two/link --timeline two/x -- touch ran",
    "exec --arch v100 --json two/old --timeline two/hard -- touch ran",
    "exec --arch v100 --json /dev/fd/3 --timeline two/old -- touch ran 3>two/old",
    "exec --arch v100 --json two/old -- touch ran >two/hard",
    "exec --arch v100 --timeline two/old -- touch ran >two/old",
    "record -o two/old -- touch ran >>also/old",
    "run v100 vecadd --json --timeline two/old >two/old",
  } do
    local status, _, errors = helpers.shell(("(%s %s)"):format(files.shell_quote(helpers.gpux), command))
    lu.assertEquals(status, 2, command)
    lu.assertStrContains(errors, "are the same file")
  end
  lu.assertEquals(
    { files.list(in_scratch "two"), files.exists(in_scratch "ran") },
    { { "hard", "link", "old" }, false }
  )
end

function T.test_a_report_may_follow_a_programs_output()
  helpers.shell(
    ("(%s exec --arch v100 --json /dev/stdout -- echo first >both)"):format(files.shell_quote(helpers.gpux))
  )
  lu.assertStrMatches(files.read(in_scratch "both"), 'first\n{%s*"arch".*')
end

function T.test_a_launchs_timeline_cannot_be_the_runs()
  local kernel = gpux.kernel("k", {}, function() end)
  local function run(inner)
    local work = gpux.workload {
      name = "nested",
      run = function(gpu)
        gpu:launch(kernel, { grid = 1, block = 1, timeline = { file = in_scratch(inner) } })
      end,
    }
    gpux.run(helpers.small, work, { timeline = { file = in_scratch "outer.json" } })
  end
  helpers.fails(function()
    run "./outer.json"
  end, "are the same file")
  run "inner.json"
  lu.assertTrue(files.exists(in_scratch "inner.json") and files.exists(in_scratch "outer.json"))
end

-- A shell ignores SIGINT in what it starts with &, so the program sends the signal to gpux, its parent.
local SIGNALS = { INT = 2, TERM = 15, HUP = 1, KILL = 9 }

function T.test_an_interrupted_recording_leaves_the_old_one_and_nothing_else()
  files.make_folder(in_scratch "kept")
  local old = helpers.write("kept/r.gpux", "old")
  for name, number in pairs(SIGNALS) do
    local is_ignored = helpers.shell(("sh -c 'kill -%s $$'"):format(name)) == 0
    lu.skipIf(is_ignored, ("SIG%s is ignored, as under nohup or &"):format(name))
    local script = files.shell_quote(("%s; kill -%s $PPID; sleep 9"):format(programs.plain "basics", name))
    local _, output = programs.gpux(("record -o kept/r.gpux -- sh -c %s >/dev/null; echo $?"):format(script))
    lu.assertEquals(
      { tonumber(output), files.list(in_scratch "kept"), files.read(old) },
      { 128 + number, { "r.gpux" }, "old" }
    )
  end
end

function T.test_a_scratch_folder_goes_when_gpux_is_killed()
  files.make_folder(in_scratch "temporary")
  helpers.write(
    "killed.lua",
    [[local private <close> = require "gpux.base.scratch"()
      require("gpux.base.files").write(private.folder .. "/file", "text")
      io.stdout:write(private.folder):flush()
      os.execute("kill -" .. ... .. " $PPID")]]
  )
  for _, name in ipairs { "TERM", "KILL" } do
    local _, folder = programs.gpux("killed.lua " .. name, "TMPDIR=$PWD/temporary")
    lu.assertStrContains(folder, "/temporary/gpux.")
    helpers.shell(("for i in $(seq 300); do [ -e %s ] || break; sleep 0.1; done"):format(folder))
    lu.assertEquals(files.list(in_scratch "temporary"), {})
  end
end

return T
