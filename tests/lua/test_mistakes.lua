-- A newcomer's mistakes in a script get an error or a warning that names the cause.
local differences = require "gpux.study.differences"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local tables = require "gpux.base.tables"

local T = {}
local errors_of, fails, small = helpers.errors_of, helpers.fails, helpers.small
local vecadd = gpux.workload("vecadd"):with { n = 512 }
local oldest = gpux.scheduler {
  name = "oldest",
  pick = function(_, ready)
    return ready[1]
  end,
}

local function refused(expected, action, ...)
  local arguments = table.pack(...)
  return fails(function()
    errors_of(action, table.unpack(arguments, 1, arguments.n))
  end, expected)
end

local function sweep(spec)
  return gpux.sweep(
    tables.merge({ name = "mistakes", arch = small, workloads = vecadd, vary = { sms = { 1, 2 } } }, spec)
  )
end

local function study_named(name)
  return (select(2, errors_of(sweep, { name = name })))
end

function T.test_a_workload_that_holds_one_function_differs_from_one_that_holds_another()
  local fingerprint, seen = require "gpux.reuse.fingerprint", {}
  for name, member in pairs(gpux) do
    local hash, doubt = fingerprint.of(member)
    lu.assertEquals({ name, seen[hash], doubt }, { name })
    seen[hash] = name
  end
end

function T.test_infeasible_points_say_why()
  local errors, study = errors_of(sweep, { name = "none", vary = { ["workload.block"] = { 2048, 4096 } } })
  lu.assertStrContains(errors, "every point is infeasible; small vecadd workload.block=2048: kernel 'vecadd': a block")
  lu.assertStrMatches(errors_of(study.print, study), "gpux: infeasible: .*2048 threads does not fit.*and 1 more.*")
  lu.assertNotStrContains(errors_of(sweep, { name = "some", vary = { ["workload.block"] = { 64, 4096 } } }), "warning")
end

function T.test_hiding_a_column_gets_a_warning()
  local study = study_named "hiding"
  for name, warns in pairs { cycles = true, ["l2.size"] = true, own = false, occupancy = false, [""] = false } do
    lu.assertEquals(errors_of(study.add, study, name, type):find "hides the column" ~= nil, warns, name)
  end
  lu.assertEquals(errors_of(study.add, study, "own", tostring), "")
end

function T.test_a_range_that_holds_nothing_gets_a_warning()
  helpers.skip_without "gnuplot"
  local study, far = study_named "ranges", { 1e8, 2e8 }
  -- Each has other values, since a warning is given once.
  for _, spec in ipairs {
    { x = "sms", y = "ipc", yrange = far },
    { x = "sms", y = "ipc", xrange = far },
    { kind = "bar", x = "sms", y = "cycles", yrange = far },
    { kind = "stacked", x = "sms", yrange = far },
    { kind = "scatter", x = "cycles", y = "ipc", xrange = far },
    { kind = "heatmap", x = "sms", y = "workload", z = "ipc", zrange = far },
  } do
    lu.assertStrContains(errors_of(study.plot, study, spec), "range holds none of the values")
  end
  lu.assertEquals(errors_of(study.plot, study, { x = "workload", y = "sms", panels = "sms", yrange = { 1.5 } }), "")
  lu.assertEquals(errors_of(study.plot, study, { kind = "stacked", x = "sms", yrange = { 0, 1e-6 } }), "")
end

function T.test_a_study_refuses_an_argument_too_many()
  local study = study_named "surplus"
  refused("study:geomean takes 1 argument", study.geomean, study, "cycles", "ipc")
end

function T.test_a_nil_in_a_list_is_named()
  refused("sweep workloads: item 2 is nil", sweep, { workloads = { vecadd, nil, "triad" } })
  refused("sweep arch: item 1 is nil", sweep, { arch = { nil, "a100" } })
  refused("sweep designs: item 2 is nil", sweep, { designs = { {}, nil, {} } })
  for _, key in ipairs { "sms", "sm.scheduler", "workload.n" } do
    refused(key .. ": item 2 is nil", sweep, { vary = { [key] = { 1, nil, 2 } } })
  end
  local study = study_named "gaps"
  refused("sms: item 2 is nil", study.filter, study, { sms = { 1, nil, 2 } })
  refused("the columns: item 2 is nil", study.geomean, study, { "ipc", nil, "cycles" })
  refused("the columns: item 2 is nil", study.print, study, { "ipc", nil, "cycles" })
  refused("the columns: item 2 is nil", study.print, study, { "ipc", [3] = "cycles" })
end

function T.test_the_wrong_kind_of_table_is_named()
  refused("sweep workloads: expected a list", sweep, { workloads = { vecadd = vecadd } })
  refused("parameters with :with", sweep, { workloads = { { "vecadd", n = 64 } } })
  refused("an axis lists its values", sweep, { vary = { sms = { from = 1, to = 4 } } })
  refused("got a list, expected keys", sweep, { vary = { "sms", { 1, 2 } } })
  refused("arch: got workload vecadd", sweep, { arch = vecadd })
  refused("arch: got the scheduler 'oldest'", gpux.arch, oldest)
  refused("got the scheduler 'oldest', expected keys", small.with, small, oldest)
  refused("sweep: got workload vecadd", gpux.sweep, vecadd)
  refused("call it with a dot, as in gpux.sweep(...)", gpux.sweep, gpux, {})
  lu.assertEquals(gpux.arch(setmetatable({ sms = 2 }, { __tostring = sweep })).sms, 2)
end

function T.test_a_forgotten_unit_is_named()
  for key, unit in pairs { clock = "hertz", ["dram.bandwidth"] = "bytes a second", ["dram.row_miss"] = "seconds" } do
    refused(("a bare number is in %s; the units are"):format(unit), gpux.arch, { [key] = 900 })
  end
  refused("a bare number is in bytes;", gpux.arch, { ["l2.size"] = 1.5 })
  lu.assertNotStrContains(refused("a power of two", gpux.arch, { ["l1.line"] = 100 }), "bare")
end

function T.test_an_unknown_column_has_its_cause()
  local study = study_named "columns"
  refused("the study that :speedup { ... } returns", study.print, study, { "speedup" })
  refused("'empty' is empty: its function gave nil", study.print, study:add("empty", function() end), { "empty" })
  refused("did you mean 'l1.hits'?", study.print, study, { "l1.hist" })
  lu.assertTrue(#refused(" l1.*, ", study.print, study, { "nothing like any" }) < 700)
  local _, idle = errors_of(sweep, { name = "idle", workloads = gpux.workload { name = "idle", run = function() end } })
  refused("'cycles' (no point made a timed launch)", idle.print, idle, { "cycles" })
end

function T.test_a_wrong_pick_is_named()
  for expected, pick in pairs {
    ["pick returned warp 1, which is not ready"] = function(self)
      return self.resident[1]
    end,
    ["pick returned the whole list"] = function(_, ready)
      return ready
    end,
  } do
    local scheduler = gpux.scheduler { name = "wrong", pick = pick }
    refused(expected, gpux.run, small:with { sms = 1, ["sm.scheduler"] = scheduler }, vecadd)
  end
end

function T.test_a_junk_line_in_results_is_named()
  local text = "arch,workload,sms,status\nv100,triad,1,ok\n"
  local found = differences.of_results(text .. "junk\n", text, { "sms" })
  lu.assertEquals(found, { 'the line "junk": it is in results.csv, and is no point' })
end

return T
