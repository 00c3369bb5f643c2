-- Asynchronous copies from global to shared memory.
local builder = require "gpux.kernel.builder"
local check = require "gpux.base.check"
local memory = require "gpux.kernel.memory"
local operand = require "gpux.kernel.operand"
local types = require "gpux.kernel.types"

---@class gpux.Builder
local K = builder.methods

local SINCE = 80 -- the compute capability that brought these copies

---Starts to copy `count` elements: 4, 8 or 16 bytes, aligned to that size at both ends.
---@param to gpux.Pointer a shared array
---@param to_index gpux.Operand
---@param from gpux.Pointer a global array
---@param from_index gpux.Operand
---@param count integer
---@param condition? gpux.Value where it is false, nothing is read and zeros arrive
function K:copy_async(to, to_index, from, from_index, count, condition)
  local writer, target, source = builder.writer(self, SINCE), memory.pointee_of(to), memory.pointee_of(from)
  local bytes = check.whole("k:copy_async's count", count, 1, 16) * source.element.size
  if target.space ~= "shared" or source.space ~= "global" or target.element ~= source.element then
    check.fail "k:copy_async copies to a k:shared from a global array of the same type"
  elseif bytes ~= 4 and bytes ~= 8 and bytes ~= 16 then
    check.wrong("k:copy_async's count", count, "elements that make 4, 8 or 16 bytes")
  end
  local length = ""
  if condition ~= nil then
    length = ", " .. operand.text(writer, self:select(condition, bytes, 0), types.i32)
  end
  local origin = memory.address(source, from_index)
  writer:emit(
    "cp.async.%s.shared.global %s, %s, %d%s",
    bytes == 16 and "cg" or "ca",
    memory.address(target, to_index),
    origin,
    bytes,
    length
  )
end

---Makes a group of the thread's copies since the last one.
function K:commit_copies()
  builder.writer(self, SINCE):emit "cp.async.commit_group"
end

---Waits until at most `groups` of the latest groups are under way; without it, for every copy.
---@param groups? integer
function K:wait_copies(groups)
  groups = check.optional_whole("k:wait_copies", groups, 0, 64)
  builder.writer(self, SINCE):emit(groups and "cp.async.wait_group " .. groups or "cp.async.wait_all")
end
