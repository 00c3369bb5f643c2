local kit = require "gpux.workloads.common"

local WORDS_A_LINE = 16
local UNROLL = 8

---@param steps integer
---@return gpux.Kernel
local function chase(steps)
  return kit.kernel("pointer_chase", { "starts:u64*", "ends:u64*" }, function(k, starts, ends)
    local at = k:var("u64", starts[k.block.x])
    local function hop(times)
      for _ = 1, times do
        at:set(k:pointer("u64", at)[0])
      end
    end
    k:range(0, steps // UNROLL, function()
      hop(UNROLL)
    end)
    hop(steps % UNROLL)
    ends[kit.global_id(k)] = at
  end)
end

return kit.workload {
  name = "pointer_chase",
  description = "each block follows `steps` dependent loads round a random cycle of n 128-byte lines",
  params = { n = 1 << 16, block = 32, blocks = 1, steps = 4096 },
  run = function(gpu, p)
    local threads = kit.product("pointer_chase: blocks x block", p.blocks, p.block)
    local lines = gpu:array("u64", kit.product("pointer_chase: n x 16 words", p.n, WORDS_A_LINE))
    local random, order = kit.random(4), {}
    for i = 0, p.n - 1 do
      local j = random(i + 1)
      order[i] = order[j]
      order[j] = i
    end
    local function address(position)
      return lines:address(order[position % p.n] * WORDS_A_LINE)
    end
    for position = 0, p.n - 1 do
      lines:set(order[position] * WORDS_A_LINE, address(position + 1))
    end

    -- The blocks start evenly spaced round the cycle.
    local starts = gpu:array("u64", p.blocks, function(block)
      return address(block * p.n // p.blocks)
    end)
    local ends = gpu:array("u64", threads)
    local r = gpu:launch(chase(p.steps), { grid = p.blocks, block = p.block, args = { starts, ends } })
    kit.verify("pointer_chase", ends, function(thread)
      return address(thread // p.block * p.n // p.blocks + p.steps)
    end)
    return { cycles_per_step = r.cycles / p.steps }
  end,
}
