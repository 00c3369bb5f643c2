-- The shipped studies run, and show what they say that they show.
local files = require "gpux.base.files"
local helpers = require "helpers"
local lu = require "luaunit"

local T = {}

local function run(name)
  local status, output, errors =
    helpers.cli(files.shell_quote(("%s/experiments/sweep_%s.lua"):format(helpers.home, name)))
  lu.assertEquals(status, 0, errors)
  lu.assertNotStrContains(errors, "warning")
  local figures = 0
  for path in output:gmatch "%S+%.svg" do
    figures = figures + 1
    lu.assertStrContains(files.read(helpers.scratch .. "/" .. path), "</svg>")
  end
  lu.assertTrue(figures > 0)
  -- A row of the first printed table, by its labels.
  return function(labels)
    local values = {}
    for number in output:match("\n" .. labels:gsub(" ", " +") .. "( [^\n]*)"):gmatch "[%d.]+" do
      values[#values + 1] = tonumber(number)
    end
    return values
  end
end

function T.test_sweep_warps()
  local row = run "warps" -- for 2, 4, 8, 16, 32 and 64 warps
  local chase, fma = row "pointer_chase greedy 32", row "fma_chain greedy 32"
  lu.assertAlmostEquals(chase[4] / chase[1], 8, 0.3) -- latency hiding is linear in the warps, until DRAM queues
  lu.assertAlmostEquals(fma[4], 64, 6) -- until the 64 cores are busy
  lu.assertAlmostEquals(fma[6], 64, 6)
  -- At equal threads wide warps leave more lanes idle, but win most of that back by needing fewer issue slots.
  lu.assertTrue(row("mandelbrot greedy 64")[5] < 0.98 * row("mandelbrot greedy 32")[6])
  lu.assertTrue(row("cache_thrash round_robin 32")[6] < 0.5 * row("cache_thrash round_robin 32")[4])
  lu.assertTrue(row("cache_thrash greedy 32")[6] > 1.5 * row("cache_thrash round_robin 32")[6])
end

function T.test_sweep_partitions()
  local mandelbrot = run "partitions" "mandelbrot 64"
  lu.assertTrue(mandelbrot[4] < mandelbrot[1]) -- uneven work leaves partitions idle
end

function T.test_sweep_cores()
  local row = run "cores"
  lu.assertAlmostEquals(row("fma_chain 32")[3] / row("fma_chain 32")[1], 4, 0.2)
  lu.assertAlmostEquals(row("fma_chain 32")[4] / row("fma_chain 32")[3], 1.5, 0.1)
  lu.assertAlmostEquals(row("vecadd 32")[5] / row("vecadd 32")[1], 1, 0.02)
end

function T.test_pareto_sm()
  local status, output, errors = helpers.cli(files.shell_quote(helpers.home .. "/experiments/pareto_sm.lua") .. " 12")
  lu.assertEquals(status, 0, errors)
  local limit, last, designs = tonumber(output:match "estimated ([%d.]+) mm2"), 0, 0
  for area in output:gmatch "KiB[%d ]+ (%d+%.%d+) +[%d.]+\n" do
    lu.assertTrue(tonumber(area) >= last and tonumber(area) <= limit + 0.005) -- more speed costs more area
    last, designs = tonumber(area), designs + 1
  end
  lu.assertTrue(designs >= 2)
end

return T
