-- Policies as values: in archs, on the command line, as axes, in keys and in stored studies.
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"

local T = {}

local function first(_, ready)
  return ready[1]
end
local mine = gpux.scheduler { name = "mine", params = { depth = 1 }, pick = first }

function T.test_an_arch_holds_a_policy_until_its_key_is_set_again()
  local arch = helpers.small:with { sm = { scheduler = mine } }
  lu.assertIs(arch.sm.scheduler, mine)
  lu.assertIs(arch:with({ sms = 1 })["sm.scheduler"], mine)
  lu.assertIs(gpux.arch({ sm = arch.sm }).sm.scheduler, mine)
  lu.assertEquals(arch:with({ ["sm.scheduler"] = "lrr" }).sm.scheduler, "round_robin")
  lu.assertEquals({ tostring(mine:with { depth = 2.0 }), mine.params.depth }, { "mine(depth=2)", 1 })
end

function T.test_mistakes_are_named_at_their_line()
  helpers.fails_here(function()
    gpux.scheduler { name = "x", pik = first } -- here
  end, "did you mean 'pick'")
  helpers.fails_here(function()
    gpux.scheduler { name = "x" } -- here
  end, "scheduler 'x': pick: got nil, expected a function")
  local function selfless(ready)
    return ready[1]
  end
  helpers.fails_here(function()
    gpux.scheduler { name = "x", pick = selfless } -- here
  end, "pick: self comes first, as in function(self, ready)")
  helpers.fails_here(function()
    gpux.observer { name = "x", on = { l1_mis = first } } -- here
  end, "did you mean 'l1_miss'")
  helpers.fails_here(function()
    gpux.observer { name = "x", tick = first } -- here
  end, "period: got nil")
  helpers.fails_here(function()
    mine:with { dept = 2 } -- here
  end, "did you mean 'depth'")
  helpers.fails_here(function()
    helpers.small:with { ["l1.bypass"] = mine } -- here
  end, "got the scheduler 'mine', which belongs in sm.scheduler")
  helpers.fails_here(function()
    helpers.small:with { ["sm.scheduler"] = first } -- here
  end, "make one with gpux.scheduler")
end

function T.test_a_file_serves_as_a_policy_on_the_command_line()
  helpers.write(
    "mine.lua",
    [[return require("gpux").scheduler { name = "filed", pick = function(self, ready)
    self:count "picks" return ready[1] end }]]
  )
  local status, output, errors = helpers.cli "run v100 vecadd workload.n=64 sm.scheduler=mine.lua"
  lu.assertEquals(status, 0, errors)
  lu.assertStrMatches(output, ".*filed scheduler.*Counted by policies and stages\n +picks +%d+.*")
  lu.assertStrMatches(select(2, helpers.cli "show v100 sm.scheduler=mine.lua"), ".*\nsm.scheduler +filed .*")
end

local STUDY = [[
local gpux = require "gpux"
local place = PLACE
local nth = gpux.scheduler { name = "nth", params = { n = 1 }, pick = function(self, ready)
  self:count "picks"
  return ready[math.min(#ready, self.params.n + place)]
end }
local broken = gpux.scheduler { name = "broken", pick = function() return 3 end }
local study = gpux.sweep {
  name = "policies",
  arch = gpux.arch { sms = 1, ["sm.observer"] = OBSERVER },
  workloads = { gpux.workload("triad"):with { n = 2048 } },
  vary = { ["sm.scheduler"] = { "oldest_first", nth, nth:with { n = 3 }, EXTRA } },
}
study:filter({ status = "ok" }):plot { kind = "bar", x = "sm.scheduler", y = "cycles" }
io.write("\n", study.computed, " computed")
]]

local function study(place, extra, observer)
  helpers.write(
    "policies.lua",
    (STUDY:gsub("%u%u+", { PLACE = place, EXTRA = extra or "", OBSERVER = observer or "nil" }))
  )
  local status, output, errors = helpers.cli "policies.lua"
  return tonumber(output:match "(%d+) computed"), status, errors
end

function T.test_a_policy_is_an_axis_and_part_of_the_key()
  lu.assertEquals({ study "0", study "0", (study "1") }, { 3, 0, 2 })
  lu.assertEquals(study("0", "", 'gpux.observer { name = "o" }'), 3)
  lu.assertEquals(helpers.cli "verify results/policies", 0)

  local loaded = gpux.load(helpers.scratch .. "/results/policies")
  local rows = loaded.rows
  lu.assertEquals(rows[2].result.cycles, rows[1].result.cycles)
  lu.assertEquals(rows[2].result.counters.picks, rows[2].result.warp_instructions)
  lu.assertEquals(#loaded:filter({ ["sm.scheduler"] = "nth(n=3)", ["sm.observer"] = "o", sms = 1 }).rows, 1)
  lu.assertEquals(loaded.manifest.policies["sm.scheduler"]["nth(n=3)"].params, { n = 3 })
  lu.assertStrMatches(files.read(loaded.csv), "[^\n]*,counters.picks,.*,nth%(n=3%),ok,.*")

  local computed, status, errors = study("0", "broken")
  lu.assertEquals({ computed, status }, { 1, 1 })
  lu.assertStrContains(errors, "pick returned 3")
end

return T
