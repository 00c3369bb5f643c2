-- Scripts on the command line: in the wrong place, with misplaced options, or not Lua at all.
local Project = require "project"
local files = require "gpux.base.files"
local lu = require "luaunit"

local T = {}

local STUDY = [[
local study = gpux.sweep { name = "s", arch = small, workloads = tiny(function() return 1 end) }
]]

local function assert_refused(project, arguments, expected_status, part)
  local status, _, errors = project:gpux(arguments)
  lu.assertEquals(status, expected_status, arguments)
  lu.assertStrContains(errors, part)
end

function T.test_a_study_given_to_a_command_does_not_run()
  local project = Project.new(STUDY)
  project:write("outer.lua", "dofile 's.lua'")
  for _, script in ipairs { "s.lua", "outer.lua" } do
    for _, command in ipairs { "run v100 ", "show ", "show v100 sm.scheduler=" } do
      assert_refused(project, command .. script, 2, "run it with: gpux " .. script)
    end
  end
  lu.assertFalse(files.exists(project:path "results/s/manifest.json"))
end

function T.test_a_study_that_returns_a_workload_can_be_verified()
  local project = Project.new(STUDY .. "return tiny(function() end)")
  project:write("outer.lua", "return dofile 's.lua'")
  for _, script in ipairs { "s.lua", "outer.lua" } do
    project:run("run v100 " .. script .. " sms=1")
    lu.assertStrContains(project:run "verify s", "s: reproduced")
  end
end

function T.test_options_after_a_script_that_reads_none_are_warned_of()
  local project = Project.new "print 'hello'"
  for _, option in ipairs { "--fresh", "--out x", "--out=x", "-j2" } do
    project:run("s.lua " .. option)
    lu.assertStrContains(project.errors, "options go before the script")
  end
  project:write("reader.lua", "print(arg[1])")
  for _, text in ipairs { "print(arg[1])", "print(...)", "require 'reader'" } do
    project:script(text)
    lu.assertEquals({ project:run "s.lua --fresh", project.errors }, { "--fresh", "" })
  end
end

function T.test_what_is_not_lua_gets_advice()
  local project = Project.new()
  for name, case in pairs {
    ["k.cu"] = { "// k\n", "nvcc -cudart shared" },
    ["k.ptx"] = { ".version 7.0", "gpux.ptx" },
    ["k.gpux"] = { "\x89gpux recording\n", "gpux run ARCH k.gpux" },
    ["k.traceg"] = { "-kernel name = k", "gpux run ARCH k.traceg" },
    ["k.py"] = { "import gpux", "written in Lua" },
    ["k"] = { "\x7FELF", "gpux exec --arch ARCH -- ./k" },
  } do
    project:write(name, case[1])
    assert_refused(project, name, 1, case[2])
    assert_refused(project, "show " .. name, 2, "a Lua file that returns an arch")
  end
  assert_refused(project, "s", 2, "did you mean s.lua?")
  files.make_folder(project:path "folder.lua")
  assert_refused(project, "folder.lua", 2, "is a folder")
end

---The reader is gone before gpux starts. Gives the status and what reached standard error.
local function into_closed_pipe(project, arguments)
  local command = [[rm -f gone; mkfifo gone
    { read _ <gone; env --default-signal=PIPE "$GPUX" %s; echo $? >status; } | { exec <&-; echo >gone; }]]
  local _, _, errors = project:shell(command:format(arguments))
  return tonumber(project:read "status"), errors
end

function T.test_a_closed_pipe_loses_no_results()
  local after = [[study:print { "cycles" }; print "more"
    io.open("last", "w"):write(select(3, os.execute "kill -PIPE $$")):close()]]
  local project = Project.new("print 'first'\n" .. STUDY .. after)
  project:write("outer.lua", "dofile 'inner.lua'")
  project:write("inner.lua", (project:read("s.lua"):gsub("print 'first'", "")))
  for _, script in ipairs { "s.lua", "outer.lua" } do
    project:shell "rm -rf results last"
    lu.assertEquals(into_closed_pipe(project, script .. " 2>&1"), 141)
    lu.assertTrue(files.exists(project:path "results/s/report.html"))
    lu.assertEquals(project:read "last", "13") -- its child died of the signal
  end
  lu.assertNotStrContains(select(2, into_closed_pipe(project, "--out other s.lua")), "gpux:")
end

function T.test_a_closed_pipe_ends_anything_else_quietly()
  local project = Project.new "print 'first'; io.open('last', 'w'):close()"
  lu.assertEquals({ into_closed_pipe(project, "show v100") }, { 141, "" })
  lu.assertEquals({ into_closed_pipe(project, "s.lua") }, { 141, "" })
  lu.assertFalse(files.exists(project:path "last"))
end

return T
