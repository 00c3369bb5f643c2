local gpux = require "gpux"
local lesson = require "lesson"

-- An eighth of a V100, which is quicker to fill. With round robin, the warps all end together.
local v100 = gpux.arch("v100"):with {
  sms = 10,
  dram = { channels = 4, bandwidth = "112.5GB/s" },
  ["sm.scheduler"] = "round_robin",
}
local WORD, BLOCK, LOADS = 4, 256, 16
local lanes = v100.sm.warp_size

-- Neighbouring threads read words that are `stride` apart, and no word is read twice.
local from_dram = gpux.kernel("from_dram", { "x:f32*", "stride:i32" }, function(k, x, stride)
  local sum = 0
  for i = 0, LOADS - 1 do
    sum = sum + x[((k.block.x * LOADS + i) * BLOCK + k.thread.x) * stride]
  end
end)

for _, stride in ipairs { 1, 2, 8 } do
  local cycles = lesson.cycles_each(v100, 80, function(gpu, blocks)
    local x = gpu:array("f32", blocks * BLOCK * LOADS * stride)
    return gpu:launch(from_dram, { grid = blocks, block = BLOCK, args = { x, stride } })
  end)
  local used = math.max(1 / stride, WORD / v100.l2.sector) -- the share of each sector
  local measured = BLOCK * LOADS * WORD / cycles * v100.clock
  lesson.compare(
    ("DRAM, stride %d: useful GB/s"):format(stride),
    used * v100.dram.bandwidth / 1e9,
    measured / 1e9,
    0.05
  )
end

local from_shared = gpux.kernel("from_shared", { "iterations:i32", "stride:i32" }, function(k, iterations, stride)
  local words, sum = k:shared("f32", 2048), k:var("f32", 0)
  k:range(0, iterations, function()
    for i = 0, LOADS - 1 do
      sum:set(sum + words[k.lane * stride + i])
    end
  end)
end)

for _, stride in ipairs { 1, 2, 32, 33 } do
  local in_bank, fullest = {}, 0
  for lane = 0, lanes - 1 do
    local bank = lane * stride % v100.sm.shared.banks
    in_bank[bank] = (in_bank[bank] or 0) + 1
    fullest = math.max(fullest, in_bank[bank])
  end
  local cycles = lesson.cycles_each(v100, 32, function(gpu, iterations)
    return gpu:launch(from_shared, { grid = 1, block = 32 * lanes, args = { iterations, stride } })
  end)
  lesson.compare(("shared, stride %d: cycles a load"):format(stride), fullest, cycles / (32 * LOADS), 0.05)
end

lesson.report [[
6. Coalescing and bank conflicts

Memory moves in sectors of 32 bytes. When a warp reads neighbouring words, it uses all of each
sector; with a stride it fetches words that nobody wants, and useful bandwidth falls.
Shared memory has 32 banks that each serve one word a cycle, so lanes that meet in a bank take
turns. A stride of 32 puts them all in one; padding it to 33 spreads them out again.
]]
