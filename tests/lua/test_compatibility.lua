-- What users wrote and stored with each release still works. tests/data/README.md says how the set grows.
local Project = require "project"
local files = require "gpux.files"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local public_names = require "public_names"
local tables = require "gpux.tables"

local T = {}

local DATA = helpers.home .. "/tests/data"
local NOTING = files.shell_quote(helpers.home .. "/tests/lua/noting_options.lua")
local NOTE = "%[(%a+)%] ([^\n]*)"

local programs = {}
for _, release in ipairs(files.list(DATA .. "/programs")) do
  for _, name in ipairs(files.list(DATA .. "/programs/" .. release)) do
    programs[#programs + 1] = ("%s/programs/%s/%s"):format(DATA, release, name)
  end
end

local function ending_in(pattern)
  return tables.keep(programs, function(path)
    return path:find(pattern .. "$")
  end)
end

local runs = {}

---Runs a program in a folder of its own, once.
local function run(path)
  if not runs[path] then
    local project = Project.new()
    local status, output, errors =
      project:shell(('GPUX_CACHE=cache "$GPUX" -j 1 %s %s'):format(NOTING, files.shell_quote(path)))
    runs[path] = { status = status, output = output, errors = errors }
  end
  lu.assertEquals(runs[path].status, 0, (runs[path].errors:gsub("\n" .. NOTE .. "\n", "")))
  return runs[path]
end

local scripts = tables.keep(ending_in "%.lua", function(path)
  return not path:find "/common%.lua$"
end)

for _, path in ipairs(scripts) do
  T["test_" .. path:match("([^/]+/[^/]+)%.lua$"):gsub("%W", "_")] = function()
    local reason = run(path).output:match "^skipped: ([^\n]*)"
    lu.skipIf(reason, reason)
  end
end

local function assert_all_used(patterns, paths)
  local code = table.concat(tables.map(paths, files.read)):gsub("\n *%-%- [^\n]*", ""):gsub("/%*.-%*/", "")
  local unused = tables.keep(tables.sorted_keys(patterns), function(name)
    return not code:find(patterns[name])
  end)
  lu.assertEquals(unused, {}, "add a program to tests/data/programs that uses these")
end

function T.test_every_lua_name_is_used()
  assert_all_used(public_names.of_lua(), scripts)
end

function T.test_every_command_and_flag_is_used()
  assert_all_used(public_names.of_commands(), ending_in "/commands%.lua")
end

-- The C programs are suites of the engine's tests.
function T.test_every_c_declaration_is_used()
  assert_all_used(public_names.of_c(), ending_in "%.c")
end

function T.test_every_option_is_given()
  local is_given = {}
  for _, path in ipairs(scripts) do
    for given, name in run(path).errors:gmatch(NOTE) do
      is_given[name] = is_given[name] or given == "given"
    end
  end
  lu.assertTrue(is_given["launch field grid"])
  local patterns = {}
  for name in pairs(is_given) do
    -- The library passes options to itself too, so the name must also stand in a program.
    patterns[name] = is_given[name] and "%f[%w_]" .. name:match "%S+$" .. " ?[=,(]" or "^$"
  end
  assert_all_used(patterns, scripts)
end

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
  recording.each_command(DATA .. "/recordings/format_1.gpux", function(command)
    seen[command.op] = true
  end)
  lu.assertEquals(#tables.sorted_keys(seen), 18) -- the codes of format 1, in docs/programs.md
end

return T
