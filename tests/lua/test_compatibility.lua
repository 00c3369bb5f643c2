-- What users stored with each release still opens. tests/data/README.md lists the files.
local Project = require "project"
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local tables = require "gpux.base.tables"

local T = {}

local DATA = helpers.home .. "/tests/data"

-- tests/lua/test_provenance.lua compares every cell. Here the study is put to use.
function T.test_a_stored_study_can_be_analysed_and_drawn()
  local project = Project.new()
  project:shell(("cp -r %s/studies/format_1 old"):format(files.shell_quote(DATA)))
  local study = gpux.load(project:path "old")
  study:add("bytes", function(_, arch)
    return arch.l2.size
  end)
  local ran = study:filter({ status = "ok" }):speedup { baseline = { ["l2.size"] = "1MiB" }, by = "bytes" }
  lu.assertEquals({ ran.rows[1].speedup, ran.rows[2].speedup }, { 1, 0.5 })
  lu.assertStrContains(files.read(ran:plot { x = "l2.size", y = "estimated.energy" }), "<svg")
  study:report()
  lu.assertStrContains(project:read "old/report.html", "infeasible")
end

-- Its cycles may have been corrected since, but its script runs, and gives the same points.
function T.test_a_stored_study_can_be_verified()
  local project = Project.new()
  project:shell(("mkdir results; cp -r %s/studies/format_1 results"):format(files.shell_quote(DATA)))
  local _, output, errors = project:gpux "-j 1 verify results/format_1"
  lu.assertNotNil(output:find "\nformat_1: [NOT ]*reproduced", errors)
  lu.assertNil(output:find "status was" or output:find "results.lua is missing", output)
end

function T.test_a_stored_recording_has_every_command()
  local recording, seen = require "gpux.exec.recording", {}
  for format, codes in ipairs { 18, 19 } do -- as in docs/programs.md
    recording.each_command(("%s/recordings/format_%d.gpux"):format(DATA, format), function(command)
      seen[command.op] = true
    end)
    lu.assertEquals(#tables.sorted_keys(seen), codes)
  end
end

function T.test_a_recording_of_format_2_replays_in_every_code()
  for _, case in ipairs { { "sm_75" }, { "sm_80" }, { "sm_86" }, { "sm_89" }, { "sm_90" }, { "sm_90", "ptx" } } do
    local arch = helpers.small:with { ["sm.isa"] = case[1] }
    local r = gpux.run(arch, DATA .. "/recordings/format_2.gpux", { code = case[2] })
    lu.assertEquals({ r.isa or r.code, #r.launches, r.metrics.outputs.unchecked }, { case[2] or case[1], 15, 1 })
  end
end

return T
