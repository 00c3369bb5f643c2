-- Whether the order of a program's commands was up to the host's scheduler.
--
-- The commands are numbered. Each thread carries the number of the latest one that it is known to come
-- after: its own, its creator's, or that of a thread which it has joined (bindings/cudart/threads.c). If every
-- command comes after the one before it, the program allows only one order.

---@class gpux.CallOrder
---@field count integer commands so far
---@field is_unrepeatable boolean?
---@field package latest gpux.Process? the one that gave the latest command
---@field package has_raced boolean?
local CallOrder = {}
CallOrder.__index = CallOrder

-- The order of these matters only to work that is queued or is still to come.
local PASSIVE = { allocate = true, free = true, variables = true, record = true, wait = true }
local SYNCS = { sync = true, sync_stream = true, sync_event = true }

---@return gpux.CallOrder
function CallOrder.new()
  return setmetatable({ count = 0 }, CallOrder)
end

---A process comes after one that ended before it began, and after a child that has ended.
---@param self gpux.CallOrder
---@param p gpux.Process
---@return boolean
local function is_ordered(self, p)
  local other = self.latest
  return not other
    or p.request.after == self.count
    or other.has_exited == true and (p.began_after == self.count or other.parent == p.number)
end

---Before the command is performed.
---@param p gpux.Process
---@param op string
function CallOrder:note(p, op)
  if op == "stream" or op:find "module$" or p.has_exited then
    return
  end
  local is_idle, is_sync = p.machine.schedule:is_idle(), SYNCS[op]
  self.has_raced = self.has_raced or not is_ordered(self, p)
  if is_idle and is_sync then
    return
  end
  self.is_unrepeatable = self.is_unrepeatable or self.has_raced and not (is_idle and PASSIVE[op]) or nil
  self.count, self.latest = self.count + 1, p
  p.request.after = self.count
end

return CallOrder
