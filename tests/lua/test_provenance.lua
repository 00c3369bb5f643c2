-- What a study leaves in its folder: the manifest, loading it again, and `gpux verify`.
local Project = require "project"
local arch = require "gpux.arch"
local columns = require "gpux.columns"
local core = require "gpux.core"
local differences = require "gpux.study.differences"
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local json = require "gpux.base.json"
local literal = require "gpux.base.literal"
local lu = require "luaunit"

local T = {}

local SCRIPT = [[
local scale = require "scale"
local work = tiny(function(p) return p.n * scale * io.open("data.txt"):read "n" * tonumber(arg[1]) end)
local study = gpux.sweep { name = "s", arch = { small, "t4" }, workloads = work, seed = 7,
  vary = { ["workload.n"] = { 1, 2 }, ["l2.size"] = { "1MiB" } } }
study:plot { x = "workload.n", y = "value", series = "arch", title = "before" }
]]

local function finished()
  local project = Project.new(SCRIPT)
  project:write("scale.lua", "return 10")
  project:write("data.txt", "3")
  project:run "s.lua 5"
  return project
end

function T.test_hashes_are_xxh128()
  lu.assertEquals(core.hash "", "99aa06d3014798d86001c324468d497f") -- from xxHash's own tests
  local text = ("0123456789"):rep(20000)
  lu.assertEquals(core.hash_file(helpers.write("long", text)), core.hash(text))
end

function T.test_the_manifest_says_where_the_results_came_from()
  local project = finished()
  local manifest = json.decode(project:read "results/s/manifest.json")
  lu.assertEquals({ manifest.format, manifest.seed, manifest.points, manifest.arguments }, { 1, 7, 4, { "5" } })
  lu.assertEquals({ manifest.versions.gpux, manifest.versions.engine }, { gpux.version, core.engine })
  lu.assertEquals(
    { manifest.script.text, manifest.script.hash },
    { project:read "s.lua", core.hash(project:read "s.lua") }
  )
  lu.assertEquals(manifest.data, { ["data.txt"] = core.hash "3" })
  lu.assertEquals(manifest.sources["./scale.lua"], core.hash "return 10")
  lu.assertEquals(manifest.sources["gpux:archs/t4.lua"], core.hash_file(helpers.home .. "/archs/t4.lua"))
  lu.assertEquals(manifest.archs.t4, arch.resolved(gpux.arch "t4"))
  lu.assertEquals(manifest.files["results.csv"], core.hash(project:read "results/s/results.csv"))
end

function T.test_an_arch_is_restored_from_its_resolved_keys()
  for _, name in ipairs(gpux.archs()) do
    local stored = json.decode(json.encode(arch.resolved(gpux.arch(name))))
    local changes = { ["l1.latency"] = 50, ["l2.slices"] = 16 }
    lu.assertEquals(arch.restore(stored):with(changes):table(), gpux.arch(name):with(changes):table())
  end
end

function T.test_a_repeat_mends_files_that_were_edited_or_lost()
  local project = finished()
  project:shell "cp -r results before"
  for _, damage in ipairs { "true", "sed -i s/,150,/,151,/ results/s/results.csv", "echo >results/s/manifest.json" } do
    project:shell(damage)
    project:run "s.lua 5"
    project:assert_same_study("before", "results")
  end
end

function T.test_verify_computes_again_and_writes_nothing()
  local project = finished()
  project:shell "cp -r results before; mkdir -p deep/er"
  lu.assertEquals(project:run "verify results/s", "s: reproduced; all 4 points give the same results.")
  lu.assertNotStrContains(project.errors, "reused")
  lu.assertEquals(project:shell 'cd deep/er && "$GPUX" verify ../../results/s/', 0)
  lu.assertEquals(project:shell "diff -r before results", 0)
end

function T.test_verify_follows_a_project_that_was_copied_or_whose_results_are_a_link()
  local project, copy = finished(), Project.new()
  project:shell "mkdir -p disk/scratch; mv results disk/scratch; ln -s disk/scratch/results results"
  lu.assertEquals(project:shell 'cd disk && "$GPUX" verify ../results/s', 0)

  project:run '"$PWD/s.lua" 5'
  copy:shell(("cp -rL %s/* ."):format(files.shell_quote(project.folder)))
  copy:edit("s.lua", "p.n * scale", "p.n + scale")
  lu.assertEquals({ (copy:gpux "verify results/s"), (project:gpux "verify results/s") }, { 1, 0 })
end

function T.test_verify_names_each_difference_and_its_cause()
  for _, case in ipairs {
    {
      "data.txt",
      "3",
      "4",
      1,
      "the data file data.txt was",
      "t4 tiny l2.size=1048576 workload.n=2: metrics.value was 300, and is 400",
    },
    { "scale.lua", "10", "20", 1, "the source ./scale.lua was", "metrics.value was 150, and is 300" },
    {
      "s.lua",
      "{ 1, 2 }",
      "{ 1, 3 }",
      1,
      "the script s.lua was",
      "n=2: the script no longer makes",
      "n=3: results.csv lacks",
    },
    { "s.lua", "sms = 1", "sms = 2", 1, "archs.custom.sms was 1, and is 2" },
    {
      "results/s/results.csv",
      ",150,",
      ",151,",
      1,
      "custom tiny l2.size=1048576 workload.n=1: metrics.value was 151, and is 150",
    },
    { "results/s/results.lua", "value=150", "value=151", 1, "results.lua is missing, or not the one" },
    { "results/s/manifest.json", core.engine, ("0"):rep(32), 0, "versions.engine was 00000000", ": reproduced" },
    { "s.lua", '"before"', '"after"', 0, "the script s.lua was", ": reproduced" },
  } do
    local project = finished()
    project:edit(case[1], case[2], case[3])
    local status, output = project:gpux "verify results/s"
    lu.assertEquals(status, case[4], output)
    for i = 5, #case do
      lu.assertStrContains(output, case[i])
    end
  end
end

function T.test_only_a_failures_words_must_stay_the_same()
  local function found(status)
    local sheet = "arch,workload,status,error\na,w," .. status .. ",%s\n"
    return #differences.of_results(sheet:format "too large", sheet:format "does not fit", {})
  end
  lu.assertEquals({ found "infeasible", found "failed" }, { 0, 1 })
end

function T.test_verify_finds_a_workload_that_does_not_repeat()
  local project = Project.new [[gpux.sweep { name = "s", arch = small, workloads = tiny(require("gpux.core").unique) }]]
  project:run()
  lu.assertEquals(project:gpux "verify results/s", 1)
end

function T.test_verify_needs_only_the_studys_folder()
  local project, reviewer =
    Project.new [[
gpux.sweep { name = "s", arch = small, workloads = tiny(function() return 1 end) }
gpux.sweep { name = "s", arch = small, workloads = tiny(function() return 2 end) }]], Project.new()
  project:run()
  reviewer:shell(
    ("rm s.lua; cp -r %s copy; rm -r copy/points; sed -i 's/$/\\r/' copy/*.*"):format(
      files.shell_quote(project:path "results/s")
    )
  )
  lu.assertStrMatches(reviewer:run "verify copy", "s.lua is gone.*reproduced.*")
  local status, _, errors = reviewer:gpux "verify nowhere"
  lu.assertEquals({ status, errors }, { 2, "gpux: there is no finished study in nowhere\n" })
end

local ODD = {
  whole = 2.0,
  third = 1 / 3,
  least = math.mininteger,
  huge = { math.huge, -math.huge, 5e-324 },
  ["not a name"] = { [true] = false, [1.5] = '\0\r\n"\\\255é1', ["end"] = {} },
  long = { ("x"):rep(200):byte(1, 200) },
}

function T.test_literals_are_exact_and_are_lua()
  local text = literal.encode(ODD)
  for _, value in ipairs { literal.decode(text), load("return " .. text)() } do
    lu.assertEquals(value, ODD)
    lu.assertEquals({ math.type(value.whole), math.type(value.least) }, { "float", "integer" })
  end
  lu.assertNaN(literal.decode(literal.encode(0 / 0)))
  lu.assertMinusZero(literal.decode(literal.encode(-0.0)))
  for length = 0, #text - 1 do
    lu.assertNil(literal.decode(text:sub(1, length)))
  end
  for _, bad in ipairs {
    "os.exit()",
    "{[nil]=1}",
    "{[0/0]=1}",
    "{a=1}x",
    '"\\9"',
    "{,}",
    "{1\0}",
    ("{"):rep(1e5),
    ("{["):rep(1e5),
  } do
    lu.assertNil(literal.decode(bad))
  end
end

function T.test_a_loaded_study_is_the_one_that_was_saved()
  local odd = gpux.workload {
    name = "odd",
    params = { n = 64, block = 32 },
    run = function(gpu, p)
      assert(p.block ~= 64, "on purpose")
      gpux.workload("vecadd").run(gpu, p)
      return ODD
    end,
  }
  local saved
  helpers.capture(function()
    local vary = { ["workload.block"] = { 32, 64, 2048 }, ["l2.size"] = { "1MiB", 1 } }
    saved = gpux.sweep { name = "saved", arch = helpers.small, workloads = odd, vary = vary, costs = "7nm" }
  end)
  local loaded = gpux.load "saved"
  lu.assertEquals({ loaded.rows, loaded.axes, loaded.computed }, { saved.rows, saved.axes, 0 })
  lu.assertEquals(files.read(loaded:export "again.csv"), files.read(saved.csv))
  local row = loaded:filter({ ["l2.size"] = 1 << 20, status = "ok" }).rows[1]
  lu.assertEquals(columns.texts(row, { "sms", "workload.n" }), { "3", "64" })
  lu.assertEquals(
    columns.value(row, "estimated.area"),
    gpux.estimate.area(helpers.small:with { ["l2.size"] = "1MiB" }, "7nm").total
  )
end

function T.test_a_damaged_or_later_study_is_refused()
  for _, case in ipairs {
    { "manifest.json", '"format":1', '"format":2', "has format 2" },
    { "manifest.json", "{", "[", "manifest.json is damaged" },
    { "manifest.json", '"axes"', '"axis"', "lacks 'axes'" },
    { "results.lua", "cycles=", "cycles=1", "not the one that manifest.json describes" },
  } do
    local project = finished()
    project:edit("results/s/" .. case[1], case[2], case[3])
    helpers.fails(function()
      gpux.load(project:path "results/s")
    end, case[4])
  end
end

function T.test_line_ends_do_not_matter_but_a_foreign_row_does()
  local stored = helpers.home .. "/tests/data/studies/"
  for _, ending in ipairs { "\r\n", "\r" } do
    local project = Project.new()
    for _, name in ipairs { "format_1/manifest.json", "format_1/results.lua", "csv_only/results.csv" } do
      project:write(name, "\u{FEFF}" .. files.read(stored .. name):gsub("\n", ending) .. ending)
    end
    lu.assertEquals({ #gpux.load(project:path "format_1").rows, #gpux.load(project:path "csv_only").rows }, { 4, 4 })
    project:write("csv_only/results.csv", project:read "csv_only/results.csv" .. "Total,,,,,,12")
    helpers.fails(function()
      gpux.load(project:path "csv_only")
    end, "row 5: status")
  end
end

-- tests/data/studies has what each release wrote. These files must never be changed.
function T.test_stored_studies_still_open()
  for _, name in ipairs { "csv_only", "format_1" } do
    local folder = helpers.home .. "/tests/data/studies/" .. name
    local study = gpux.load(folder)
    local exported = study:export(("%s/%s.csv"):format(helpers.scratch, name))
    lu.assertEquals(files.read(exported), files.read(folder .. "/results.csv"))
    local rows = study:filter({ ["l2.size"] = 1 << 20 }).rows
    lu.assertEquals(
      { #study.rows, rows[1].status, rows[2].status, rows[1].result.blocks },
      { 4, "ok", "infeasible", 4 }
    )
  end
  local row = gpux.load(helpers.home .. "/tests/data/studies/format_1").rows[1]
  lu.assertEquals(
    { row.result.launches[1].kernel, row.point["l2.size"], columns.value(row, "sms") },
    { "vecadd", "1MiB", 2 }
  )
end

return T
