-- All the work of one gpux.run: on the workload's device, and on the systems that it makes.
local Queue = require "gpux.runtime.queue"
local archs = require "gpux.arch"
local check = require "gpux.base.check"
local result = require "gpux.result"
local concurrent_result = require "gpux.result.concurrent"
local tables = require "gpux.base.tables"

---@class gpux.RunLog
---@field observers gpux.ObserverSet?
---@field sampling gpux.Sampling?
---@field code gpux.Code? for the launches that do not say, on any device
---@field package queues gpux.Queue[]
---@field package outer gpux.RunLog?
local RunLog = {}
RunLog.__index = RunLog

---@type gpux.RunLog?
local current

---@param observers gpux.ObserverSet?
---@param sampling gpux.Sampling?
---@param code gpux.Code?
---@return gpux.RunLog
function RunLog.open(observers, sampling, code)
  local self = { observers = observers, sampling = sampling, queues = {}, outer = current }
  self.code = code or current and current.code
  current = setmetatable(self, RunLog)
  return current
end

function RunLog:__close()
  current = self.outer
end

---That of the run under way, if there is one.
---@return gpux.RunLog?
function RunLog.current()
  return current
end

---@param queue gpux.Queue
function RunLog:follow(queue)
  queue.log = {}
  table.insert(self.queues, queue)
end

---Rates need one arch.
---@param queues gpux.Queue[]
---@return gpux.Arch?
local function arch_of_timed_work(queues)
  local arch
  for _, queue in ipairs(queues) do
    local is_timed = tables.any(queue.log, function(work)
      return work.ended and work.result.cycles
    end)
    if is_timed and arch and archs.handle(arch):identity() ~= archs.handle(queue.arch):identity() then
      check.fail "the workload timed work on two different archs, which cannot add up; build its system from gpu.arch"
    end
    arch = is_timed and queue.arch or arch
  end
  return arch
end

---Waits for whatever is still queued. Plain launches in turn just add up.
---@return gpux.Result
function RunLog:total()
  local systems, launches, is_plain = {}, {}, true
  Queue.drain_all(self.queues[1])
  for i, queue in ipairs(self.queues) do
    systems[i] = { works = queue.log, gpus = queue.gpus, after = queue:reading() }
    for _, work in ipairs(queue.log) do
      launches[#launches + 1] = work.ended and work.result
      if work.ended and not (work.is_alone and work.kernel and not work.result.links) then
        is_plain = false
      end
    end
  end
  local arch = arch_of_timed_work(self.queues)
  if arch and not is_plain then
    return concurrent_result(arch, systems)
  end
  local total = result.sum(arch or self.queues[1].arch, launches)
  total.launches = launches
  return total
end

return RunLog
