-- Runs each item in a forked process, so that closures just work and a crash costs one item.
local check = require "gpux.base.check"
local core = require "gpux.core"
local defer = require "gpux.base.defer"

local workers = {}

-- Each holds a file open, and most systems allow 1,024 of those.
local MOST_WORKERS = 1000

local KIB_BEFORE_COLLECTING = 8 * 1024
local USUAL_PAUSE, SHORT_PAUSE = 200, 125

---A fork takes time in proportion to the heap, garbage included. This collects more often until its
---result is closed.
---@return table
function workers.keep_heap_small()
  collectgarbage("incremental", SHORT_PAUSE)
  return defer(function()
    collectgarbage("incremental", USUAL_PAUSE)
  end)
end

---@class gpux.WorkerSpec
---@field jobs integer
---@field timeout number?
---@field is_wanted (fun(item: any): any)? asked just before the item would start
---@field work fun(item: any): string in the worker
---@field done fun(item: any, text: string?, problem: string?)

---@param how gpux.WorkerSpec
---@param item any
---@param channel file*
local function work_and_exit(how, item, channel)
  -- A collection writes to every object, and so would copy all of the parent's heap. A negative step
  -- puts off the next one, even if the parent was in the middle of its own.
  collectgarbage "restart"
  collectgarbage("incremental", USUAL_PAUSE)
  collectgarbage("step", -KIB_BEFORE_COLLECTING)
  local worked, text = pcall(how.work, item)
  core.end_worker(worked and channel:write(text) and channel:flush() and 0 or 1)
end

---@param channel file*
---@param ending string|integer
---@param timeout number?
---@return string? text
---@return string? problem
local function collect(channel, ending, timeout)
  channel:seek "set"
  local text = channel:read "a"
  channel:close()
  if ending == 0 and text ~= "" then
    return text, nil
  elseif ending == "timeout" then
    return nil, ("timed out after %s s"):format(timeout)
  elseif type(ending) == "string" then
    return nil, "the worker was killed: " .. ending
  end
  return nil, ("the worker exited with status %d and no result"):format(ending)
end

---@param items any[]
---@param how gpux.WorkerSpec
function workers.each(items, how)
  local running, busy, started = {}, 0, 0
  -- After a fork, the first write to each page is a fault. Collecting in steps would meet a page again
  -- after every fork, so this stops that, and collects all at once.
  local was_collecting, due_kib = collectgarbage "isrunning", 0
  collectgarbage "stop"
  local _ <close> = defer(function()
    collectgarbage(was_collecting and "restart" or "stop")
    for child in pairs(running) do -- after an error
      core.kill(child)
    end
  end)
  if math.min(how.jobs, #items) > MOST_WORKERS then
    check.warn(("the limit is %d workers at once, so %d jobs count as that many"):format(MOST_WORKERS, how.jobs))
  end
  while started < #items or busy > 0 do
    if started < #items and busy < math.min(how.jobs, MOST_WORKERS) then
      started = started + 1
      if collectgarbage "count" >= due_kib then
        collectgarbage()
        due_kib = collectgarbage "count" * SHORT_PAUSE / 100
      end
      if not how.is_wanted or how.is_wanted(items[started]) then
        local channel = core.unnamed_file()
        local child = core.fork(how.timeout)
        if child == 0 then
          work_and_exit(how, items[started], channel)
        end
        running[child], busy = { item = items[started], channel = channel }, busy + 1
      end
    else
      local child, ending = core.wait()
      local worker = running[child]
      if worker then
        running[child], busy = nil, busy - 1
        how.done(worker.item, collect(worker.channel, ending, how.timeout))
      end
    end
  end
end

return workers
