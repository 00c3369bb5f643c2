-- One thread follows dependent loads round a random cycle of 128-byte lines.
local archs = require "gpux.arch"
local kit = require "gpux.workloads.common"
local shrink = require "gpux.validation.shrink"
local steady = require "gpux.validation.steady"

local LINE, WORDS, UNROLL = 128, 16, 32
local MOST_LINES, FEW_LINES, FEW_LAPS = 4096, 128, 8
local SHORTEST_ROW, FEWEST_BANKS = 256, 8

---@return gpux.Kernel
local function chase()
  return kit.kernel("chase", { "lines:u64*", "iterations:i32", "last:u64*" }, function(k, lines, iterations, last)
    local at = k:var("u64", lines[0])
    k:range(0, iterations, function()
      for _ = 1, UNROLL do
        at:set(k:pointer("u64", at)[0])
      end
    end)
    last[0] = at
  end)
end

---Lap k goes through word k mod 16 of every line, from line 0 on.
---@param lines integer
---@param link fun(from: integer, to: integer)
local function link_laps(lines, link)
  local random, order = kit.random(4), { [0] = 0 }
  for i = 1, lines - 1 do
    local j = 1 + random(i)
    order[i] = order[j]
    order[j] = i
  end
  for word = 0, WORDS - 1 do
    for i = 0, lines - 2 do
      link(order[i] * WORDS + word, order[i + 1] * WORDS + word)
    end
    link(order[lines - 1] * WORDS + word, (word + 1) % WORDS)
  end
end

---@param row table
---@return gpux.Plan
local function plan_of(row)
  local iterations = row.hops // UNROLL
  local function links(link)
    link_laps(row.lines_128b, link)
  end
  return {
    arrays = {
      lines = { type = "u64", length = row.lines_128b * WORDS, links = links },
      last = { type = "u64", length = 1 },
    },
    launches = { { kernel = chase(), grid = 1, block = 1, args = { "lines", iterations, "last" }, carveout = 0 } },
    figure = function(seconds, hertz)
      return seconds * hertz / (iterations * UNROLL)
    end,
  }
end

---One thread needs no slices, and without them a small cache keeps its exact size.
---@param arch gpux.Arch
---@param share number
---@return gpux.Arch
local function for_one_thread(arch, share)
  local settings = { sms = arch.l2.domains, ["l2.slices"] = arch.l2.domains, ["l3.slices"] = 1 }
  -- As much of the data is in open rows as on the whole chip. The rows are short, so that the banks are
  -- several: the chain would fall into step with the refreshes of a single one.
  local open_rows = arch.dram.channels * arch.dram.banks * share * arch.dram.row_size / SHORTEST_ROW
  settings.dram = {
    channels = 1,
    row_size = SHORTEST_ROW,
    banks = math.max(FEWEST_BANKS, math.min(shrink.multiple(open_rows, 1), 1024)),
    bandwidth = arch.dram.bandwidth / arch.dram.channels,
  }
  return shrink.pages(shrink.capacity(archs.derive(arch, settings), share), share)
end

---@param row table
---@param arch gpux.Arch
---@param size number
---@return number
local function simulate(row, arch, size)
  local lines, share = row.lines_128b, 1
  while lines > math.max(MOST_LINES, 4 * arch.l1.size // LINE) * size do
    lines, share = lines // 2, share / 2
  end
  local function hops(count)
    return plan_of { lines_128b = lines, hops = count }
  end
  local small = for_one_thread(arch, share)
  if share == 1 then -- each launch finds L1 empty, which the real run has time to forget
    local count = lines < FEW_LINES and WORDS * FEW_LINES or 2 * lines // UNROLL * UNROLL
    return hops(count).figure(steady.difference(small, hops(count), hops(2 * count)), arch.clock)
  end
  -- A run that ends within a lap leaves some lines fresher than others, which shows only if laps are few.
  local laps = row.hops / row.lines_128b
  local timed = hops(math.floor((laps < FEW_LAPS and laps or 2) * lines))
  return timed.figure(steady.warm_cycles(small, timed) / arch.clock, arch.clock)
end

---@type gpux.Benchmark
return {
  file = "^latency%.csv$",
  figure = "latency_median_cycles",
  x = "footprint_kib",
  needs = { "lines_128b", "hops" },
  curves = {},
  every = 4,
  core = require "gpux.validation.plateau",
  plot = { xlabel = "footprint, KiB", ylabel = "cycles a load", logx = true },
  plan = plan_of,
  simulate = simulate,
}
