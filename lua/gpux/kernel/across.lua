-- What blocks do together: a cluster's barrier and shared memory, and a barrier for the whole grid.
local builder = require "gpux.kernel.builder"
local check = require "gpux.base.check"
local memory = require "gpux.kernel.memory"
local operand = require "gpux.kernel.operand"
local types = require "gpux.kernel.types"

---@class gpux.Builder
local K = builder.methods

local SINCE = 90 -- the compute capability that brought clusters

---Says that this thread's earlier writes are ready for the cluster, without waiting for the others.
function K:cluster_arrive()
  builder.writer(self, SINCE):emit "barrier.cluster.arrive"
end

---Waits until every thread of the cluster has arrived.
function K:cluster_wait()
  builder.writer(self, SINCE):emit "barrier.cluster.wait"
end

function K:cluster_barrier()
  self:cluster_arrive()
  self:cluster_wait()
end

---The same shared array in the cluster's block of that rank.
---@param array gpux.Pointer
---@param rank gpux.Operand
---@return gpux.Pointer
function K:cluster_shared(array, rank)
  local writer, p = builder.writer(self, SINCE), memory.pointee_of(array)
  local rank_type = operand.common_type { rank } or types.u32
  if not p.space:find "^shared" or rank_type.kind ~= "integer" or rank_type.size ~= 4 then
    check.fail "k:cluster_shared takes a k:shared and a block's rank, a 32-bit integer"
  end
  local operands = { p.base, operand.as(rank, rank_type) }
  local base = operand.instruction(writer, types.u32, "mapa.shared::cluster.u32", types.u32, operands)
  return memory.pointer(writer, p.element, base, nil, "shared::cluster")
end

---The word that a cooperative launch provides for its barrier.
---@param k gpux.Builder
---@return gpux.Pointer
local function barrier_word(k)
  local halves = {}
  for i = 1, 2 do
    local half =
      operand.instruction(builder.writer(k), types.u32, "mov.u32", types.u32, { operand.raw("%envreg" .. i) })
    halves[i] = half:to "u64"
  end
  return k:pointer("i32", halves[1] << 32 | halves[2]) + 1
end

---Waits for every thread of the grid. One thread of each block adds to a counter, and the first
---block adds so much that the sign flips with the last arrival: nothing need reset it.
function K:grid_barrier()
  self:fence()
  self:barrier()
  self:when((self.thread.x | self.thread.y | self.thread.z):eq(0), function()
    local word, grid = barrier_word(self), self.grid_dim
    local is_first = (self.block.x | self.block.y | self.block.z):eq(0)
    local before = self:atomic_add(word, 0, self:select(is_first, -0x7FFFFFFF - grid.x * grid.y * grid.z, 1))
    self:loop(function()
      return (self:load_volatile(word, 0) ~ before):ge(0)
    end, function() end)
  end)
  self:barrier()
end
