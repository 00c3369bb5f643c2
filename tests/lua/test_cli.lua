local dkjson = require "dkjson"
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"

local T = {}

local function assert_cli(arguments, expected_status, ...)
  local status, output, errors = helpers.cli(arguments)
  lu.assertEquals(status, expected_status, errors)
  for _, part in ipairs { ... } do
    lu.assertStrContains(status == 0 and output or errors, part)
  end
  return output
end

function T.test_a_path_that_is_no_workload_is_told_why()
  files.make_folder(helpers.scratch .. "/bare")
  for _, name in ipairs { "reduce.ptx", "reduce.cu", "empty.gpux" } do
    helpers.write(name, "")
  end
  for path, why in pairs {
    ["absent.gpux"] = "no such file or folder",
    ["reduce.ptx"] = "with gpux.ptx",
    ["reduce.cu"] = "with gpux.cuda",
    ["empty.gpux"] = "not a .lua file, a recording or a trace",
    bare = "the folder has no kernelslist.g",
  } do
    assert_cli("run v100 " .. path, 2, path, why)
  end
  local recording = files.shell_quote(helpers.home .. "/tests/data/recordings/format_1.gpux")
  local _, _, errors =
    helpers.shell(("cat %s | %s run v100 /dev/stdin"):format(recording, files.shell_quote(helpers.gpux)))
  lu.assertStrContains(errors, "must be a plain file")
end

function T.test_a_built_in_workload_that_hides_a_recording_is_warned_of()
  local function warnings()
    return select(3, helpers.cli "run v100 triad sms=1 workload.n=32")
  end
  local path = helpers.write("triad", "a program")
  lu.assertEquals(warnings(), "")
  files.write(path, files.read(helpers.home .. "/tests/data/recordings/format_1.gpux"))
  lu.assertStrContains(warnings(), "write ./triad")
  os.remove(path)
end

function T.test_new_writes_a_study_that_runs()
  assert_cli("new 'my work/first.lua'", 0, "gpux 'my work/first.lua'", "my work/.luarc.json")
  assert_cli("-j 1 'my work/first.lua'", 0, "spmv", "sgemm", ".svg")
  lu.assertEquals(#gpux.load(helpers.scratch .. "/results/first").rows, 12)
  local settings = dkjson.decode(files.read(helpers.scratch .. "/my work/.luarc.json"))
  lu.assertTrue(files.exists(settings["workspace.library"][1] .. "/gpux/core.d.lua"))
end

function T.test_new_overwrites_nothing()
  files.make_folder(helpers.scratch .. "/kept")
  local study, settings = helpers.write("kept/mine.lua", "mine"), helpers.write("kept/.luarc.json", "{}")
  helpers.shell "ln -s nowhere kept/link.lua"
  assert_cli("new kept/mine", 1, "kept/mine.lua exists already")
  assert_cli("new kept/link", 1, "kept/link.lua exists already")
  assert_cli("new 'kept/an other'", 0, "gpux 'kept/an other.lua'")
  lu.assertEquals({ files.read(study), files.read(settings) }, { "mine", "{}" })
  for _, name in ipairs { "''", "kept/", "..", "'a\"b'" } do
    assert_cli("new " .. name, 2, "a study's name")
  end
end

function T.test_listings()
  assert_cli("--version", 0, gpux.version)
  assert_cli("--help", 0, "SCRIPT.lua", "occupancy")
  assert_cli("run --help", 0, "workload.n=512")
  assert_cli("help run", 0, "workload.n=512")
  assert_cli("archs", 0, "v100", "mi210", "hypothetical")
  assert_cli("workloads", 0, "fma_chain", "ilp=1")
  assert_cli("show A100", 0, "l2.size", "40 MiB")
  assert_cli("occupancy h100 --block 256 --registers 33 --shared 0", 0, "blocks per SM  6", "75.0%", "registers")
  lu.assertEquals(dkjson.decode(assert_cli("show v100 sms=3 --json", 0)), gpux.arch("v100"):with({ sms = 3 }):table())
end

function T.test_archs_lists_products_with_their_chips()
  local listing = assert_cli("archs", 0, "product line", "checked against measurements", "ga100")
  lu.assertStrMatches(
    listing:match "\na100 [^\n]*",
    "\na100 +GA100 +Ampere +Data Center +108 .* 19.5 +9.7 +311.9 .* 2039 GB/s"
  )
  lu.assertNotNil(listing:find "\nk80 +NVIDIA Tesla K80[^\n]* no\n")
  lu.assertNotNil(listing:find "\nmi300x [^\n]*AMD's resources running PTX +fitted")
  lu.assertNil(listing:find "\nga100 ")
  lu.assertEquals(dkjson.decode(assert_cli("show GA100 --json", 0)).sms, 128)
end

function T.test_run_reports_in_text_and_json()
  local command = "run v100 sgemm sm.warp_size=64 workload.n=32 l2.size=1MiB"
  assert_cli(command, 0, "warp size 64", "Speed of light", "Warp states", "bottleneck")
  local printed = dkjson.decode(assert_cli(command .. " --json", 0))
  local r = gpux.run(
    gpux.arch("v100"):with { ["sm.warp_size"] = 64, ["l2.size"] = "1MiB" },
    gpux.workload("sgemm"):with { n = 32 }
  )
  r.arch, r.workload, r.params = "v100", "sgemm", { n = 32, block = 256 }
  lu.assertEquals(printed, r)
end

function T.test_the_heading_leaves_out_what_a_file_replaces()
  helpers.write("pair.txt", "1 2\n")
  assert_cli(
    "run v100 bfs sms=1 workload.graph=pair.txt",
    0,
    "bfs block=256 graph=pair.txt source=first undirected=false\n"
  )
  assert_cli("run v100 spmv sms=1 workload.matrix=pair.txt", 0, "spmv block=128 matrix=pair.txt\n")
  assert_cli("run v100 spmv sms=1 workload.n=2", 0, "spmv block=128 longest_row=32 matrix=random n=2\n")
end

function T.test_names_from_files_cannot_drive_the_terminal()
  helpers.write(
    "loud.lua",
    [[return { name = "a\27[2J", run = function() require("gpux.base.check").warn "b\27[2J" end }]]
  )
  local _, output, errors = helpers.cli "run v100 loud.lua sms=1 sm.partitions=1"
  lu.assertStrContains(output, "a\\x1B[2J \non v100: 1 SM at 1380 MHz, 1 partition,")
  lu.assertStrContains(errors, "b\\x1B[2J")
  helpers.write("louder.lua", [[error "c\27[2J"]])
  assert_cli("louder.lua", 1, "c\\x1B[2J")
end

function T.test_utf_16_is_named_in_any_lua_file()
  helpers.write("little.lua", "\xFF\xFE-\0-\0")
  helpers.write("big.lua", "\xFE\xFF\0-\0-")
  assert_cli("show little.lua", 2, "little.lua is binary or UTF-16; save it as UTF-8")
  assert_cli("show v100 sm.scheduler=big.lua", 2, "big.lua is binary or UTF-16")
  assert_cli("run v100 big.lua", 2, "big.lua is binary or UTF-16")
end

function T.test_wrong_usage_is_status_2()
  assert_cli("", 2, "Usage")
  assert_cli("rn v100 vecadd", 2, "did you mean 'run'")
  assert_cli("absent.lua", 2, "absent.lua")
  assert_cli("-j 0 x.lua", 2, "-j")
  assert_cli("--frobnicate", 2, "frobnicate")
  assert_cli("run v100", 2, "workload")
  assert_cli("run v100 vecadd sm.warpsize=64", 2, "sm.warp_size")
  assert_cli("run v100 vecadd 64", 2, "key=value")
  assert_cli("occupancy v100", 2, "--block")
  assert_cli("occupancy v100 --block 16x16", 2, "--block takes a plain number, as in 256")
  assert_cli("occupancy v100 --block 256 --shared 48KB", 2, "--shared takes a plain number, as in 49152")
end

function T.test_a_failure_is_status_1()
  assert_cli("run v100 vecadd workload.n=64 workload.block=2048", 1, "does not fit")
  helpers.write("broken.lua", "local function f()\n  require('gpux').arch { sms = 0 }\nend\nf()")
  assert_cli("broken.lua", 1, "broken.lua:2: sms: got 0", "called from broken.lua:4")
  helpers.write("unfinished.lua", "if")
  assert_cli("unfinished.lua", 1, "unfinished.lua:1:")
end

function T.test_only_a_failed_point_fails_a_sweep()
  helpers.write(
    "study.lua",
    [[local gpux = require "gpux"
      gpux.sweep { name = "s", arch = { sms = 1 }, workloads = gpux.workload("vecadd"):with { n = 64 },
        vary = { ["sm.max_warps"] = { tonumber(arg[1]), 8 } } }
      print(...)]]
  )
  assert_cli("-j 1 --out 'my out' study.lua 4 --help", 0, "4\t--help")
  lu.assertStrContains(files.read(helpers.scratch .. "/my out/s/results.csv"), "infeasible")
  assert_cli("--fresh study.lua 0", 1, "sm.max_warps: got 0")
end

function T.test_a_kernel_that_never_ends_is_stopped_without_being_asked()
  helpers.write(
    "endless.lua",
    [[local gpux = require "gpux"
      local endless = gpux.ptx { text = ".entry endless() {\nTOP: bra TOP; }" }:kernel()
      gpux.device("v100"):launch(endless, { grid = 1, block = 1, timing = false })]]
  )
  assert_cli("endless.lua", 1, "cannot end", "ptx:2: warp 0")
end

function T.test_an_output_replaces_no_file_of_the_users()
  local kept = {
    ["keep.lua"] = "return { sms = 1 }",
    ["keep.cu"] = "__global__ void k() {}",
    ["keep.txt"] = "1 2\n",
    ["keep.json"] = '{"size":4}',
    ["keep"] = "\x7FELF",
    ["keep.gpux"] = files.read(helpers.home .. "/tests/data/recordings/format_1.gpux"),
  }
  for name, text in pairs(kept) do
    helpers.write(name, text)
  end
  for _, command in ipairs {
    "run keep.lua vecadd --timeline keep.lua",
    "run v100 --timeline keep.lua vecadd",
    "run v100 --timeline keep.gpux vecadd",
    "run v100 spmv workload.matrix=keep.txt --timeline ./keep.txt",
    "exec --arch keep.lua --json keep.lua -- true",
    "exec --arch v100 --json keep.json -- true --config=keep.json",
    "exec --arch v100 --timeline keep.txt -- true keep.txt",
    "record -o keep.cu -- true",
    "record -o keep -- true",
  } do
    assert_cli(command, 2, "would replace", "keep")
  end
  helpers.fails(function()
    gpux.run(helpers.small, "vecadd", { timeline = { file = helpers.scratch .. "/keep.lua" } })
  end, "would replace")
  for name, text in pairs(kept) do
    lu.assertEquals(files.read(helpers.scratch .. "/" .. name), text)
  end
end

function T.test_an_output_replaces_an_earlier_one_of_any_name()
  helpers.write("stale.json", "stale")
  helpers.write("empty.trace", "")
  for _ = 1, 2 do
    assert_cli("run v100 vecadd sms=1 workload.n=32 --timeline empty.trace", 0)
    assert_cli("exec --arch v100 --json report.csv --timeline stale.json -- true report.csv", 0)
  end
end

return T
