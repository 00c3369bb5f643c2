-- What threads do together: barriers, shuffles and votes.
local builder = require "gpux.kernel.builder"
local check = require "gpux.base.check"
local operand = require "gpux.kernel.operand"
local types = require "gpux.kernel.types"

---@class gpux.Builder
local K = builder.methods

---The lanes that take part: those that are in this branch, or this iteration of the loop.
---@param writer gpux.Writer
---@return table
local function members(writer)
  return operand.raw(writer:mask_of(writer.scope))
end

---Waits for the block's other threads, or at one of 16 numbered barriers for some of them.
---@param number? integer
---@param threads? integer a multiple of the warp size
function K:barrier(number, threads)
  local count = check.optional_whole("k:barrier's thread count", threads, 1, 65536)
  builder
    .writer(self)
    :emit("barrier.sync %d%s", check.whole("k:barrier's number", number or 0, 0, 15), count and ", " .. count or "")
end

---Counts the warp as arrived at a numbered barrier, without waiting for the others.
---@param number integer
---@param threads integer those that arrive and those that wait: a multiple of the warp size
function K:barrier_arrive(number, threads)
  builder.writer(self):emit(
    "barrier.arrive %d, %d",
    check.whole("k:barrier_arrive's number", number, 0, 15),
    check.whole("k:barrier_arrive's thread count", threads, 1, 65536)
  )
end

---@param operation string
---@param t gpux.Type
---@return fun(k: gpux.Builder, condition: gpux.Value): gpux.Value
local function voting_barrier(operation, t)
  return function(k, condition)
    local operands = table.pack(operand.raw "0", condition)
    local value =
      operand.instruction(builder.writer(k), t, "barrier.red." .. operation, types.condition, operands, true)
    return t == types.condition and operand.expect_use(value) or value
  end
end

-- Each is k:barrier(), and a vote of the whole block.
K.barrier_count = voting_barrier("popc.u32", types.i32)
K.barrier_all, K.barrier_any = voting_barrier("and.pred", types.condition), voting_barrier("or.pred", types.condition)

---Orders the memory accesses of the warp's lanes that are here.
function K:sync_warp()
  local writer = builder.writer(self)
  writer:emit("bar.warp.sync %s", writer:mask_of(writer.scope))
end

---@param mode string
---@return fun(k: gpux.Builder, value: gpux.Value, lane: gpux.Operand): gpux.Value
local function shuffle(mode)
  return function(k, value, lane)
    local writer = builder.writer(k)
    local t, lane_type = operand.use(writer, value).type, operand.common_type { lane } or types.i32
    if t.size < 4 or lane_type.kind ~= "integer" or lane_type.size ~= 4 then
      check.fail "a shuffle takes a 32- or 64-bit value and a 32-bit integer"
    end
    local mask, bound = members(writer), operand.as(mode == "up" and 0 or writer.warp_size - 1, types.u32)
    local function move(word, word_type)
      local operands = { word, operand.as(lane, lane_type), bound, mask }
      return operand.instruction(writer, word_type, ("shfl.sync.%s.b32"):format(mode), word_type, operands, true)
    end
    if t.size == 4 then
      return move(value, t)
    end
    local low, high = writer:register(types.u32), writer:register(types.u32)
    writer:emit("mov.b64 {%s, %s}, %s", low, high, operand.text(writer, value, t))
    local halves = {}
    for i, half in ipairs { low, high } do
      halves[i] = operand.text(writer, move(operand.new(writer, types.u32, half), types.u32), types.u32)
    end
    return operand.instruction(writer, t, "mov.b64", t, { operand.raw("{" .. table.concat(halves, ", ") .. "}") }, true)
  end
end

-- A lane whose source lies outside the warp keeps its own value.
K.shuffle, K.shuffle_xor = shuffle "idx", shuffle "bfly"
K.shuffle_up, K.shuffle_down = shuffle "up", shuffle "down"

---@param k gpux.Builder
---@param mode string
---@param condition any
---@return gpux.Value
local function vote(k, mode, condition)
  local writer = builder.writer(k)
  local t = mode == "ballot" and writer:mask_type() or types.condition
  local opcode = ("vote.sync.%s.%s"):format(mode, types.bits(t))
  local value = operand.instruction(writer, t, opcode, types.condition, table.pack(condition, members(writer)), true)
  return t == types.condition and operand.expect_use(value) or value
end

---@param condition gpux.Value
---@return gpux.Value
function K:any(condition)
  return vote(self, "any", condition)
end

---@param condition gpux.Value
---@return gpux.Value
function K:all(condition)
  return vote(self, "all", condition)
end

---A bit for each lane whose condition holds: a u32, or a u64 when k.warp_size is 64.
---@param condition gpux.Value
---@return gpux.Value
function K:ballot(condition)
  return vote(self, "ballot", condition)
end
