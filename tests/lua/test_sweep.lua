local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local options = require "gpux.base.options"
local tables = require "gpux.base.tables"

local T = {}
local vecadd = gpux.workload("vecadd"):with { n = 2000 }

local function sweep(spec)
  local study
  local _, errors = helpers.capture(function()
    study = gpux.sweep(tables.merge({ name = "test", arch = helpers.small, workloads = vecadd }, spec))
  end)
  return study, errors
end

local function column(study, read)
  return table.concat(tables.map(study.rows, read), " ")
end

local function statuses(study)
  return column(study, function(row)
    return row.status
  end)
end

local function grid(name)
  return (
    sweep {
      name = name,
      arch = { helpers.small, "t4" },
      workloads = { vecadd, gpux.workload("reduce"):with { n = 500 } },
      vary = { ["workload.block"] = { 128, 64 }, sm = { warp_size = { 32, 64 } } },
    }
  )
end

function T.test_rows_come_in_a_fixed_order_and_match_single_runs()
  local study = grid "order"
  lu.assertEquals({ #study.rows, study.computed, study.reused }, { 16, 16, 0 })
  lu.assertStrContains(
    column(study, function(row)
      return ("%s/%s/%d/%d"):format(row.arch, row.workload, row.point["sm.warp_size"], row.point["workload.block"])
    end),
    "small/vecadd/32/128 small/vecadd/32/64 small/vecadd/64/128 small/vecadd/64/64 small/reduce/32/128"
  )
  lu.assertEquals(
    study.rows[12].result,
    gpux.run(gpux.arch("t4"):with { ["sm.warp_size"] = 64 }, vecadd:with { block = 64 })
  )
end

function T.test_the_csv_does_not_depend_on_the_job_count()
  local random = gpux.workload {
    name = "random",
    params = { n = 1 },
    run = function(gpu, p)
      vecadd.run(gpu, { n = math.random(1000) * p.n, block = 64 })
      return { draw = math.random(), note = '=a,"b"' }
    end,
  }
  local texts = {}
  for _, jobs in ipairs { 1, 8 } do
    options.jobs = jobs
    texts[#texts + 1] =
      files.read(sweep({ name = "jobs" .. jobs, workloads = random, vary = { ["workload.n"] = { 3, 1, 2 } } }).csv)
  end
  options.jobs = nil
  lu.assertEquals(texts[1], texts[2])
  lu.assertStrMatches(texts[1], "arch,workload,workload%.n,status,error,.*,cycles,.*,l1%.hit_rate,.*metrics%.draw.*")
  lu.assertStrContains(texts[1], [[,"'=a,""b""",]])
  lu.assertEquals(select(2, texts[1]:gsub("\n", "")), 4)
end

function T.test_a_bad_point_costs_one_row()
  local endless = gpux.kernel("endless", { "x:i32*" }, function(k, x)
    k:loop(function()
      return x[0]:ge(0)
    end, function()
      x[0] = x[0] + 1
    end)
  end)
  local troubles = {
    function() end,
    function()
      error "on purpose"
    end,
    function()
      os.execute "kill -KILL $PPID"
    end,
    function(gpu)
      gpu:launch(endless, { grid = 1, block = 1, args = { gpu:array("i32", 1) }, max_cycles = 1 << 60 })
    end,
    function(gpu)
      gpu:launch(endless, { grid = 1, block = 1, args = { gpu:array("i32", 0) } })
    end,
    function()
      return { f = print }
    end,
    function(gpu)
      gpu:launch(endless, { grid = 1, block = 2000, args = { gpu:array("i32", 1) } })
    end,
  }
  local work = gpux.workload {
    name = "trouble",
    params = { kind = 1 },
    run = function(gpu, p)
      return troubles[p.kind](gpu)
    end,
  }
  local study, errors = sweep { workloads = work, vary = { ["workload.kind"] = { 1, 2, 3, 4, 5, 6, 7 } }, timeout = 2 }
  lu.assertEquals(statuses(study), "ok failed failed failed failed failed infeasible")
  for i, part in ipairs { "on purpose", "killed", "timed out", "outside array", "metrics", "does not fit" } do
    lu.assertStrContains(study.rows[i + 1].error, part)
  end
  lu.assertStrContains(errors, "failed: small trouble workload.kind=2")
  lu.assertEquals(statuses(sweep { vary = { ["sm.warp_size"] = { 48, 64 } } }), "failed ok")
end

function T.test_a_misspelt_sweep_stops_before_it_starts()
  local cases = {
    { { vary = { ["sm.max_warp"] = { 8 } } }, "did you mean 'sm.max_warps'" },
    { { vary = { ["workload.size"] = { 8 } } }, "vecadd parameter 'size'" },
    { { vary = { n = { 8 } } }, "did you mean 'workload.n'" },
    { { vary = { sms = 8 } }, "a list" },
    { { vary = { sms = {} } }, "a list" },
    { { vary = { sms = { 1, 1.0 } } }, "twice" },
    { { varry = {} }, "did you mean 'vary'" },
    { { name = "../up" }, "folder" },
    { { workloads = {} }, "workloads" },
  }
  for _, case in ipairs(cases) do
    helpers.fails(function()
      sweep(case[1])
    end, case[2])
  end
end

function T.test_derive_and_where()
  local study = sweep {
    vary = { ["sm.partitions"] = { 1, 2, 4, 8 } },
    derive = function(point)
      return { sm = { units = { int = { cores = 32 // point["sm.partitions"] } } } }
    end,
    where = function(_, arch)
      return arch.sm.units.int.cores >= 8
    end,
  }
  lu.assertEquals(
    column(study, function(row)
      return row.point["sm.units.int.cores"]
        .. ":"
        .. row.result.units.int.busy_cycles // row.result.units.int.instructions
    end),
    "32:1 16:2 8:4"
  )
end

function T.test_where_can_drop_a_design_that_cannot_exist()
  local study = sweep {
    vary = { ["l1.size"] = { "16KiB", "32KiB", "128KiB" } },
    where = function(point)
      return point["l1.size"] ~= "16KiB"
    end,
  }
  lu.assertEquals(statuses(study), "failed ok")
  lu.assertStrContains(select(2, sweep { where = function() end }), "kept no design")
end

function T.test_a_setting_counts_by_its_value_however_it_is_spelt()
  local study = sweep { vary = { ["l2.size"] = { "1MiB", "128KiB" }, ["sm.scheduler"] = { "gto" } } }
  local found = study:filter { l2 = { size = 1 << 20 }, ["sm.scheduler"] = "greedy", workload = vecadd }
  lu.assertEquals({ #found.rows, found.rows[1].point["l2.size"] }, { 1, "1MiB" })
  lu.assertStrContains(files.read(study.csv), "small,vecadd,131072,greedy,ok")
  local path = study:plot { x = "l2.size", y = "workload.n" }
  lu.assertStrContains(files.read((path:gsub("svg$", "dat"))), "\n131072 2000\n1048576 2000\n")
  lu.assertStrContains(files.read(path), "128KiB")
end

function T.test_an_axis_that_changes_nothing_earns_a_warning()
  local _, errors = sweep { vary = { ["sm.max_warps"] = { 64, 128 }, sms = { 1, 2 } } }
  lu.assertStrContains(errors, "varying sm.max_warps changed nothing")
  lu.assertNotStrContains(errors, "varying sms")
  lu.assertStrContains(errors, "4/4 points")
end

function T.test_filter_and_print()
  local study = grid()
  local some = study:filter { arch = "t4", ["workload.block"] = 64 }
  lu.assertEquals({ #some.rows, #study.rows, #study:filter({ workload = { "reduce", "vecadd" } }).rows }, { 4, 16, 16 })
  local printed = helpers.capture(function()
    some:print { "blocks" }
    some:print { "blocks", across = "sm.warp_size" }
  end)
  lu.assertStrContains(
    printed,
    "workload  sm.warp_size  blocks\n" .. ("-"):rep(30) .. "\nvecadd              32      32\n"
  )
  lu.assertStrContains(printed, "reduce     8   8\n")
  helpers.fails(function()
    study:filter { ["sm.warp_size"] = 16 }
  end, "the values are 32, 64")
  helpers.fails(function()
    study:print { "hit_rate" }
  end, "did you mean 'l1.hit_rate'")
end

function T.test_a_plot_is_a_file_with_its_script_and_data()
  local study = sweep { vary = { ["sm.max_warps"] = { 4, 8, 16 }, ["workload.block"] = { 128, 256 } } }
  local title = "it's `touch pwned` <b>"
  local path =
    study:plot { x = "sm.max_warps", y = "blocks", series = "workload.block", panels = "workload", title = title }
  lu.assertStrContains(files.read(path), "it's `touch pwned` &lt;b>")
  lu.assertStrContains(files.read(path), "block 256")
  -- The block that does not fit is a gap.
  lu.assertStrContains(files.read((path:gsub("svg$", "dat"))), "\n4 16 NaN\n8 16 8\n16 16 8\n")
  lu.assertTrue(files.exists((path:gsub("svg$", "gp"))))
  lu.assertFalse(files.exists(study.folder .. "/pwned"))

  local bars = study:plot { kind = "bar", x = "workload.block", y = "ipc", series = "sm.max_warps", file = "bars.pdf" }
  lu.assertEquals(files.read(bars):sub(1, 4), "%PDF")
  helpers.fails(function()
    study:plot { x = "sm.max_warps", y = "ipc" }
  end, "filter on workload.block")
end

return T
