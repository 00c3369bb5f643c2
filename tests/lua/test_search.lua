-- Samples, lists of designs, and the search for a Pareto front.
local fronts = require "gpux.study.fronts"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local tables = require "gpux.base.tables"

local T = {}

local function upto(count)
  local list = {}
  for i = 1, count do
    list[i] = i
  end
  return list
end

-- Zitzler, Deb and Thiele's shape of problem: the front is where b and c are both 1, for every a.
local valley = gpux.workload {
  name = "valley",
  params = { a = 1, b = 1, c = 1, scale = 1 },
  run = function(_, p)
    return { gain = p.scale * p.a, cost = p.scale * p.a * (p.b + p.c) }
  end,
}
local AXES = { workload = { a = upto(8), b = upto(20), c = upto(20) } }

local function run(make, spec)
  local study
  local _, errors = helpers.capture(function()
    study = make(tables.merge({ name = "search", arch = helpers.small, workloads = valley, vary = AXES }, spec))
  end)
  return study, errors
end

local function designs(study)
  return tables.map(study.rows, function(row)
    return ("%02d %02d %02d"):format(row.point["workload.a"], row.point["workload.b"], row.point["workload.c"])
  end)
end

local function assert_within(small, large)
  for _, design in ipairs(designs(small)) do
    lu.assertTableContains(designs(large), design)
  end
end

function T.test_a_larger_sample_keeps_the_earlier_designs()
  local small, large =
    run(gpux.sweep, { name = "grows", sample = 10 }), run(gpux.sweep, { name = "grows", sample = 25 })
  lu.assertEquals({ #small.rows, #large.rows, large.reused }, { 10, 25, 10 })
  assert_within(small, large)
  local order = designs(large)
  for i = 2, #order do
    lu.assertTrue(order[i - 1] < order[i])
  end
  lu.assertNotEquals(designs(run(gpux.sweep, { sample = 10, seed = 2 })), designs(small))
end

function T.test_a_sample_counts_the_designs_that_are_kept_and_runs_every_workload()
  local study = run(gpux.sweep, {
    workloads = { valley, valley:with { scale = 2 } },
    sample = 6,
    where = function(point)
      return point["workload.b"] == 3
    end,
  })
  local all = designs(study)
  lu.assertEquals({ #all, #study:filter({ ["workload.b"] = 3 }).rows }, { 12, 12 })
  lu.assertEquals({ table.unpack(all, 1, 6) }, { table.unpack(all, 7) })
  lu.assertEquals(#run(gpux.sweep, { sample = 100, vary = { ["workload.a"] = upto(5) } }).rows, 5)
end

function T.test_a_sample_is_even_and_needs_no_list_of_the_space()
  local vary = { ["workload.a"] = upto(2) }
  for _, key in ipairs {
    "sms",
    "sm.max_warps",
    "sm.max_blocks",
    "sm.branch_latency",
    "l1.mshrs",
    "l2.mshrs",
    "dram.queue",
  } do
    vary[key] = upto(1000)
  end
  local ones = #run(gpux.sweep, { sample = 100, vary = vary }):filter({ ["workload.a"] = 1 }).rows
  lu.assertAlmostEquals(ones, 50, 15) -- three standard deviations
  helpers.fails(function()
    run(gpux.sweep, { vary = vary })
  end, "2e+21 designs", "sample")
end

function T.test_a_list_of_designs_is_one_axis()
  local study = run(gpux.sweep, {
    vary = { ["workload.c"] = { 1, 3 } },
    designs = { { name = "plain" }, { sms = 7, workload = { a = 2 } } },
  })
  lu.assertEquals({ study.axes, study.derived }, { { "design", "workload.c" }, { "sms", "workload.a" } })
  local function described(compared)
    return tables.map(compared.rows, function(row)
      return ("%s: %d, %g"):format(row.point.design, row.result.metrics.cost, row.speedup)
    end)
  end
  local expected = { "plain: 2, 1", "plain: 4, 1", "sms=7 workload.a=2: 4, 0.5", "sms=7 workload.a=2: 8, 0.5" }
  lu.assertEquals(described(study:speedup { baseline = { design = "plain" }, by = "cost" }), expected)
  lu.assertEquals(described(study:speedup { baseline = { sms = 3 }, by = "cost" }), expected)
end

function T.test_wrong_requests_stop_before_anything_runs()
  for _, case in ipairs {
    { gpux.sweep, { sample = 0 }, "at least 1" },
    { gpux.sweep, { designs = {} }, "one or more" },
    { gpux.sweep, { designs = { { smz = 1 } } }, "did you mean 'sms'" },
    { gpux.sweep, { designs = { { sms = 1 }, { sms = 1 } } }, "twice" },
    { gpux.sweep, { designs = { { ["workload.a"] = 1 } } }, "`vary` sets too" },
    { gpux.sweep, { designs = { helpers.small } }, "list archs in `arch`" },
    { gpux.sweep, { slurm = { queue = "a" } }, "slurm field 'queue'" },
    { gpux.search, { budget = 5 }, "minimize or maximize" },
    { gpux.search, { minimize = "cost" }, "budget" },
    { gpux.search, { minimize = "cost", budget = 5, arch = { "v100", "a100" } }, "one arch" },
    { gpux.search, { minimize = "cots", budget = 2 }, "unknown column 'cots'" },
  } do
    helpers.fails(function()
      run(case[1], case[2])
    end, case[3])
  end
end

local SEARCH = { minimize = "cost", maximize = "gain", population = 12 }

function T.test_a_search_finds_a_front_that_a_sample_misses()
  local function on_true_front(study)
    return #study:filter(function(row)
      return row.point["workload.b"] + row.point["workload.c"] == 2
    end).rows
  end
  -- Of 3,200 designs 8 are on the front, so 240 at random would find 0.6 of them.
  local study = run(gpux.search, tables.merge(SEARCH, { budget = 240 }))
  lu.assertEquals(#study.rows, 240)
  lu.assertTrue(on_true_front(study.front) >= 6)
  lu.assertEquals(designs(study.front), designs(study:pareto { minimize = "cost", maximize = "gain" }))
end

function T.test_a_search_repeats_and_a_larger_budget_goes_on_from_it()
  local first = run(gpux.search, tables.merge(SEARCH, { name = "goes on", budget = 30 }))
  local longer = run(gpux.search, tables.merge(SEARCH, { name = "goes on", budget = 40 }))
  lu.assertEquals({ longer.computed, longer.reused }, { 10, 30 })
  assert_within(first, longer)
  lu.assertEquals(designs(gpux.load(longer.folder).front), designs(longer.front))
end

function T.test_a_search_keeps_to_where_and_judges_by_the_mean_of_its_workloads()
  local study = run(gpux.search, {
    workloads = { valley, valley:with { scale = 4 } },
    vary = { workload = { a = upto(4), b = upto(2) }, sms = { 1, 2 } },
    where = function(point)
      return point["workload.a"] <= 3
    end,
    columns = {
      price = function(row, arch)
        return row.result.metrics.cost * arch.sms
      end,
    },
    minimize = "price",
    maximize = "gain",
    budget = 99,
  })
  lu.assertEquals({ #study.rows, #study.front.rows }, { 2 * 12, 3 })
  for a, row in ipairs(study.front.rows) do
    lu.assertEquals({ row.workload, row.point.sms, row.point["workload.a"] }, { "geomean", 1, a })
    lu.assertAlmostEquals({ row.gain, row.price }, { 2 * a, 4 * a }, 1e-9)
  end
end

function T.test_an_objective_may_be_zero()
  local spec = { workloads = { valley, valley:with { scale = 0 } }, minimize = "cost", budget = 3 }
  lu.assertEquals(run(gpux.search, spec).front.rows[1].cost, 0)
end

function T.test_fronts_agree_with_the_definition()
  math.randomseed(5)
  for objectives = 1, 4 do
    local items = tables.map(upto(200), function()
      return { costs = tables.map(upto(objectives), function()
        return math.random(6)
      end) }
    end)
    local unbeaten = tables.keep(items, function(item)
      return #tables.keep(items, function(other)
        local worse, better = false, false
        for i, cost in ipairs(item.costs) do
          worse, better = worse or other.costs[i] > cost, better or other.costs[i] < cost
        end
        return better and not worse
      end) == 0
    end)
    lu.assertEquals(fronts.split(items), unbeaten)
  end
end

return T
