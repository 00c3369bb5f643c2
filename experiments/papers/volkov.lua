-- Volkov, "Understanding Latency Hiding on GPUs", dissertation, UC Berkeley, 2016.
--
-- The claim: throughput rises with warps, by Little's law, until it meets a ceiling, and independent
-- instructions substitute for warps. How many warps it takes depends on the arithmetic intensity.
--
-- Here: a kernel of the same kind, which alternates a load from DRAM with dependent arithmetic, on a
-- slice of a simulated V100. Volkov measured real GPUs that are older. The intensity counts integer
-- instructions for each load, with that for its address and without the loop's own.
--
--   gpux experiments/papers/volkov.lua [quick]
local gpux = require "gpux"
local kit = require "gpux.workloads.common"
local paper = require "paper"

-- All integer work stays on the int cores, so that they are the one arithmetic ceiling.
local v100 = gpux.arch("../v100_slice.lua"):with { ["sm.units.int.multiplier"] = "own" }
local BLOCK, DURATION = 128, paper.quick and 20000 or 30000
local ENOUGH = 0.8

---Each chain loads the distance to its next place, and then adds zeros to that place. All warps stop
---at the same time, so that none runs on alone.
---@param chains integer
---@param intensity integer
---@return gpux.Kernel
local function kernel(chains, intensity)
  return gpux.kernel("mix", { "zero:i32", "hops:i32*", "ends:i32*" }, function(k, zero, hops, ends)
    local starts, places = {}, {}
    for chain = 1, chains do
      starts[chain] = kit.global_id(k) + k.grid_dim.x * BLOCK * (chain - 1)
      places[chain] = k:var("i32", starts[chain])
    end
    k:loop(function()
      return k:clock():lt(DURATION)
    end, function()
      for step = 2, intensity do
        for _, place in ipairs(places) do
          place:set(place + (step == 2 and hops[place] or zero))
        end
      end
    end)
    for chain, place in ipairs(places) do
      ends[starts[chain]] = place
    end
  end)
end

local mix = gpux.workload {
  name = "mix",
  params = { warps = 4, chains = 1, intensity = 2 },
  run = function(gpu, p)
    local arch, threads = gpu.arch, gpu.arch.sms * p.warps * 32
    local hop = threads * p.chains
    local hops, ends = gpu:array("i32", hop * (2 * DURATION // arch.dram.latency), hop), gpu:array("i32", hop)
    local r =
      gpu:launch(kernel(p.chains, p.intensity), { grid = threads // BLOCK, block = BLOCK, args = { 0, hops, ends } })
    local loads = 0
    for i = 0, hop - 1 do
      assert(ends:get(i) % hop == i, "a chain left its lane")
      loads = loads + ends:get(i) // hop / 32
    end
    return { loads_a_cycle = loads / arch.sms / (r.cycles - arch.dispatch.block_latency) }
  end,
}

---The cycles that a warp's iteration takes on an idle chip, and the most loads that an SM can do in a cycle.
---@param intensity integer
---@param chains integer
---@return number latency
---@return number ceiling
local function theory(intensity, chains)
  local int = v100.sm.units.int
  local of_dram = v100.dram.bandwidth / v100.clock / v100.sms / 128
  local of_cores = v100.sm.partitions * int.cores / 32 / intensity
  return v100.dram.latency + intensity * math.max(int.latency, chains * 32 / int.cores), math.min(of_dram, of_cores)
end

local WARPS = paper.quick and { 4, 8, 16, 64 } or { 4, 8, 12, 16, 20, 24, 28, 32, 40, 48, 56, 64 }
local CHAINS, INTENSITIES =
  paper.quick and { 1, 2 } or { 1, 2, 4 }, paper.quick and { 2, 128 } or { 2, 8, 32, 64, 128, 256 }
local study = gpux.sweep {
  name = "volkov",
  arch = v100,
  workloads = { mix },
  vary = { workload = { warps = WARPS, chains = CHAINS, intensity = INTENSITIES } },
}
study:add("share", function(row)
  return row.result.metrics.loads_a_cycle / select(2, theory(row.point["workload.intensity"], 1))
end)

print "Throughput as a share of the ceiling\n"
study:print { "share", across = "workload.warps" }
print(("\nWarps that reach %d%% of it: the first count that was tried, and by Little's law\n"):format(100 * ENOUGH))
for _, intensity in ipairs(INTENSITIES) do
  local line = ("intensity %3d:"):format(intensity)
  for _, chains in ipairs(CHAINS) do
    local latency, ceiling = theory(intensity, chains)
    local first = study:filter({ workload = { intensity = intensity, chains = chains } }):filter(function(row)
      return row.share >= ENOUGH
    end).rows[1]
    local warps = first and first.point["workload.warps"] or "--"
    line = line .. ("   %2s (%4.1f) at ILP %d"):format(warps, ENOUGH * latency * ceiling / chains, chains)
  end
  print(line)
end
print("\nFigure: " .. study:filter({ ["workload.intensity"] = paper.quick and INTENSITIES or { 2, 32, 128 } }):plot {
  file = "volkov.svg",
  title = "Throughput rises with warps to a ceiling, and independent chains substitute for warps",
  x = "workload.warps",
  y = "share",
  series = "workload.chains",
  panels = "workload.intensity",
  logx = false,
  yrange = { 0, 1 },
  xlabel = "warps per SM",
  ylabel = "share of the ceiling",
})
