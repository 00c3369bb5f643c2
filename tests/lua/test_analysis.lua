local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local tables = require "gpux.base.tables"

local T = {}
local empty = gpux.kernel("empty", {}, function() end)

-- `times` has its metric `time` on 1, 2 and 4 SMs. A time of 0 does not fit, and a negative one fails.
local function timed(name, times)
  return gpux.workload {
    name = name,
    run = function(gpu)
      local time = times[gpu.arch.sms // 2 + 1]
      assert(time >= 0, "on purpose")
      gpu:launch(empty, { grid = 4, block = time == 0 and 2048 or 1, max_blocks_per_sm = 1 })
      return { time = time }
    end,
  }
end

local function study_of(...)
  local workloads, study = { ... }, nil
  helpers.capture(function()
    local arch = { ["dispatch.launch_latency"] = 0, ["dispatch.block_interval"] = 0 }
    study = gpux.sweep { name = "analysis", arch = arch, workloads = workloads, vary = { sms = { 1, 2, 4 } } }
  end)
  return study
end

local function values(study, name)
  return tables.map(study.rows, function(row)
    return row[name] or row.point[name] or row.status
  end)
end

local BY_TIME = { baseline = { sms = 1 }, by = "time" }

function T.test_speedup_compares_each_row_with_its_own_baseline()
  local study = study_of(timed("a", { 8, 4, 1 }), timed("b", { 4, 8, 2 }))
  lu.assertAlmostEquals(values(study:speedup(BY_TIME), "speedup"), { 1, 2, 8, 1, 0.5, 2 }, 1e-12)
  -- Four blocks, one at a time on each SM, take four waves, two and one.
  lu.assertAlmostEquals(values(study:speedup { baseline = { sms = 2 } }, "speedup"), { 0.5, 1, 2, 0.5, 1, 2 }, 1e-12)
  lu.assertNil(study.rows[1].speedup)
  helpers.fails(function()
    study:speedup { baseline = { sms = 3 } }
  end, "the values are 1, 2, 4")
  helpers.fails(function()
    study:speedup { baseline = { sms = { 1, 2 } } }
  end, "2 baselines")
end

function T.test_speedup_knows_which_way_a_column_is_better()
  local study = study_of(timed("a", { 8, 4, 1 }))
  local function by(column, better)
    return values(study:speedup { baseline = { sms = 1 }, by = column, better = better }, "speedup")
  end
  study:add("rate", function(row)
    return 1 / row.result.metrics.time
  end)
  lu.assertAlmostEquals(by("rate", "higher"), { 1, 2, 8 }, 1e-12)
  lu.assertAlmostEquals(by("rate", "lower"), { 1, 0.5, 0.125 }, 1e-12)
  for column, better in pairs { rate = false, sms = false, time = "more" } do
    helpers.fails(function()
      by(column, better or nil)
    end, '"higher"')
  end

  -- With the same work, a rate is the inverse of the time.
  helpers.capture(function()
    local work, vary = gpux.workload("vecadd"):with { n = 16384 }, { ["dram.latency"] = { 400, 2000 } }
    study = gpux.sweep { name = "rates", arch = helpers.small, workloads = work, vary = vary }
  end)
  local expected = study.rows[1].result.cycles / study.rows[2].result.cycles
  lu.assertTrue(expected < 0.9)
  for _, column in ipairs { "cycles", "ipc", "thread_ipc", "issue_utilization", "units.fp32.utilization" } do
    local slower = study:speedup({ baseline = { ["dram.latency"] = 400 }, by = column }).rows[2]
    lu.assertAlmostEquals(slower.speedup, expected, 1e-9, column)
  end
end

function T.test_every_built_in_column_has_a_direction()
  local columns, direction = require "gpux.columns", require "gpux.columns.direction"
  local work = { gpux.workload("vecadd"):with { n = 65536 }, gpux.workload("all_reduce"):with { n = 1024, gpus = 2 } }
  local study
  helpers.capture(function()
    local arch = gpux.arch("v100"):with { sms = 1 }
    study = gpux.sweep { name = "directions", arch = arch, workloads = work, costs = true, sampling = "skip" }
  end)
  local unknown = tables.keep(columns.all(study), function(name)
    local value = columns.value(study.rows[1], name) or columns.value(study.rows[2], name)
    return type(value) == "number" and not direction.of(name)
  end)
  lu.assertEquals(unknown, { "metrics.flops" }) -- a count here, and a rate to many
  for name, way in pairs { ["l2.hits"] = "higher", ["l2.misses"] = "lower", ["states.wait"] = "lower" } do
    lu.assertEquals(direction.of(name), way)
  end
end

function T.test_geomean_is_one_more_workload()
  local study = study_of(timed("a", { 8, 4, 1 }), timed("b", { 4, 8, 2 })):speedup(BY_TIME):geomean "speedup"
  lu.assertAlmostEquals(values(study:filter { workload = "geomean" }, "speedup"), { 1, 1, 4 }, 1e-12)
  lu.assertEquals(#study.rows, 9)
end

function T.test_a_mean_is_never_taken_over_fewer_workloads()
  local gap = study_of(timed("a", { 8, 0, 2 }), timed("b", { 2, 8, 2 })):geomean "time"
  lu.assertEquals(values(gap:filter { workload = "geomean" }, "status"), { "ok", "infeasible", "ok" })
  local failed = study_of(timed("a", { 8, -1, 2 }), timed("b", { 2, 8, 2 }))
  helpers.fails(function()
    failed:geomean "time"
  end, "a sms=2 failed", "filter")
  helpers.fails(function()
    failed:filter({ status = "ok" }):geomean "time"
  end, "lacks some of the workloads")
end

function T.test_add_and_pareto()
  local study = study_of(timed("a", { 8, 8, 1 }), timed("b", { 4, 0, 5 })):add("area", function(row)
    return 10 * row.point.sms
  end)
  lu.assertEquals(values(study, "area"), { 10, 20, 40, 10, "infeasible", 40 })
  lu.assertEquals(values(study:pareto { minimize = { "area", "time" } }, "area"), { 10, 40, 10 })
  lu.assertEquals(values(study:pareto { minimize = "sms", maximize = "time" }, "sms"), { 1, 1, 4 })
  helpers.fails(function()
    study:add("status", print)
  end, "already has")
end

return T
