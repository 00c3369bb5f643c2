-- A ring all-reduce. Each GPU has one chunk's sum after gpus - 1 steps, and all of them after as
-- many again. In every step it stores one chunk into the next GPU's memory.
local check = require "gpux.base.check"
local kit = require "gpux.workloads.common"
local system = require "gpux.runtime.system"

local PER_THREAD = 4
local LINE = 32 -- elements; chunks start on a line
local PARAMETERS = { "from:i32", "to:i32", "own:f32*", "inbox:f32*", "onward:f32*" }

---@param name string
---@param adds boolean whether the previous GPU's partial sum joins in
---@param keeps boolean whether that completes the sum
---@return gpux.Kernel
local function step_kernel(name, adds, keeps)
  return kit.kernel(name, PARAMETERS, function(k, from, to, own, inbox, onward)
    k:range(from + kit.global_id(k), to, k.grid_dim.x * k.block_dim.x, function(i)
      local value = adds and own[i] + inbox[i] or own[i]
      onward[i] = value
      if keeps then
        own[i] = value
      end
    end)
  end)
end

local send = step_kernel("send", false, false)
local add_and_send = step_kernel("add_and_send", true, false)
local finish_and_send = step_kernel("finish_and_send", true, true)

---Queues the steps of one channel, which reduces the elements from `first` up to `last`.
---@param ranks { gpu: gpux.Device, data: gpux.Array, inbox: gpux.Array }[]
---@param first integer
---@param last integer
---@param block integer
---@return fun(step: integer)
local function channel(ranks, first, last, block)
  local count, streams, sent = #ranks, {}, {}
  local chunk = kit.blocks(last - first, count * LINE) * LINE
  for i, rank in ipairs(ranks) do
    streams[i] = rank.gpu:stream()
  end
  return function(step)
    local kernel = step == count - 1 and finish_and_send or step > 0 and step < count and add_and_send or send
    local received = sent
    sent = {}
    for i, rank in ipairs(ranks) do
      local following, from = ranks[i % count + 1], math.min(first + (i - step) % count * chunk, last)
      local onward = step < count - 1 and following.inbox or following.data
      if step > 0 then
        streams[i]:wait(received[(i - 2) % count + 1])
      end
      streams[i]:launch(kernel, {
        grid = math.max(1, kit.blocks(chunk, block * PER_THREAD)),
        block = block,
        args = { from, math.min(from + chunk, last), rank.data, rank.inbox, onward },
      })
      sent[i] = streams[i]:record()
    end
  end
end

return kit.workload {
  name = "all_reduce",
  description = "sums n floats over a ring of GPUs; link is auto, pcie, nvlink or nvswitch",
  params = { n = 1 << 19, block = 256, gpus = 4, link = "auto", channels = 2 },
  run = function(gpu, p)
    check.whole("all_reduce parameter n", p.n, 1, 1 << 30)
    check.whole("all_reduce parameter gpus", p.gpus, 2)
    check.whole("all_reduce parameter channels", p.channels, 1, 64)
    local ring <close> = system.new { arch = gpu.arch, gpus = p.gpus, link = p.link }
    local ranks = {}
    for number, member in ipairs(ring.gpus) do
      local data = member:array("f32", p.n, function(i)
        return number * (i % 1021) + number * number
      end)
      ranks[number] = { gpu = member, data = data, inbox = member:array("f32", p.n) }
    end

    -- While one channel waits for its neighbour, another keeps the link busy.
    local channels, share = {}, kit.blocks(p.n, p.channels * LINE) * LINE
    for first = 0, p.n - 1, share do
      channels[#channels + 1] = channel(ranks, first, math.min(first + share, p.n), p.block)
    end
    for step = 0, 2 * p.gpus - 3 do
      for _, queue_step in ipairs(channels) do
        queue_step(step)
      end
    end
    local seconds = ring:sync().seconds

    local sum = p.gpus * (p.gpus + 1) // 2
    local sum_of_squares = sum * (2 * p.gpus + 1) // 3
    for _, rank in ipairs(ranks) do
      kit.verify("all_reduce", rank.data, function(i)
        return sum * (i % 1021) + sum_of_squares
      end)
    end
    local bandwidth = 4 * p.n / seconds
    return { link = ring.link, algorithm_bandwidth = bandwidth, bus_bandwidth = bandwidth * 2 * (p.gpus - 1) / p.gpus }
  end,
}
