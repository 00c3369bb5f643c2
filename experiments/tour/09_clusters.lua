local gpux = require "gpux"
local lesson = require "lesson"

local h100 = gpux.arch "h100"
local BLOCKS, LOADS_AN_ITERATION = 16, 64

-- Each block puts its number in its shared memory, and adds up those of its whole cluster.
local gather = gpux.kernel("gather", { "sums:i32*" }, function(k, sums)
  local own, sum = k:shared("i32", 1), k:var "i32"
  own[0] = k.block.x + 1
  k:cluster_barrier()
  k:range(0, k.cluster_size, function(rank)
    sum:set(sum + k:cluster_shared(own, rank)[0])
  end)
  k:cluster_barrier() -- no block may end while another still reads it
  sums[k.block.x] = sum
end)

local gpu <close> = gpux.device(h100)
local sums = gpu:array("i32", BLOCKS)
gpu:launch(gather, { grid = BLOCKS, block = 1, cluster = BLOCKS, args = { sums } })
lesson.compare("the sum of 1 to 16, from 16 blocks", BLOCKS * (BLOCKS + 1) // 2, sums:get(BLOCKS - 1), 0)

---@param is_remote boolean
---@return number cycles of one load and the multiply-add that makes the next address
local function chase(is_remote)
  local kernel = gpux.kernel("chase", { "iterations:i32" }, function(k, iterations)
    local own, at = k:shared("i32", 1), k:var "i32"
    local zero = is_remote and k:cluster_shared(own, k.cluster_rank ~ 1) or own
    k:cluster_barrier()
    k:range(0, iterations, function()
      for _ = 1, LOADS_AN_ITERATION do
        at:set(zero[at])
      end
    end)
    k:cluster_barrier()
  end)
  return lesson.cycles_each(h100, 4, function(device, iterations)
    return device:launch(kernel, { grid = 2, block = 1, cluster = 2, args = { iterations } })
  end) / LOADS_AN_ITERATION
end

local address = h100.sm.units.int.latency
lesson.compare("cycles a load, own shared memory", h100.sm.shared.latency + address, chase(false), 0.02)
lesson.compare("cycles a load, another block's", h100.l1.latency + h100.cluster.latency + address, chase(true), 0.02)

lesson.report(([[
9. Clusters

On H100 up to %d blocks can form a cluster. They run at the same time on neighbouring SMs, so they can
wait for each other and read each other's shared memory. That takes longer than reading their own, but
less than the %d cycles of going through L2.
]]):format(h100.cluster.max_blocks, h100.l2.latency))
