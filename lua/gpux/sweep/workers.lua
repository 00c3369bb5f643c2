-- Runs each item in a forked process, so that closures just work and a crash costs one item.
local check = require "gpux.check"
local core = require "gpux.core"
local tables = require "gpux.tables"

local workers = {}

---@class gpux.Outcome
---@field status "ok"|"infeasible"|"failed"
---@field value any
---@field error string?

local DEEPEST = 32

---Lua source for plain data. "%q" keeps every number exact.
---@param value any
---@param depth integer
---@return string
local function serialise(value, depth)
  local kind = type(value)
  if kind == "number" or kind == "string" or kind == "boolean" then
    return ("%q"):format(value)
  elseif kind ~= "table" or getmetatable(value) or depth > DEEPEST then
    check.fail(
      "a workload's metrics are numbers, text, booleans and plain tables of them; got %s",
      check.describe(value)
    )
  end
  local fields = tables.map(tables.sorted_keys(value), function(key)
    return ("[%s]=%s"):format(serialise(key, depth + 1), serialise(value[key], depth + 1))
  end)
  return "{" .. table.concat(fields, ",") .. "}"
end

---@param work function
---@param item any
---@param channel file*
local function work_and_exit(work, item, channel)
  local finished, text = pcall(function()
    return serialise({ status = "ok", value = work(item) }, 0)
  end)
  if not finished then
    local message = type(text) == "string" and text or "the workload raised " .. check.describe(text)
    text = serialise({ status = core.is_infeasible(message) and "infeasible" or "failed", error = message }, 0)
  end
  core.end_worker(channel:write("return ", text) and channel:flush() and 0 or 1)
end

---@param channel file*
---@param ending string|integer
---@param timeout number?
---@return gpux.Outcome
local function collect(channel, ending, timeout)
  channel:seek "set"
  local chunk = ending == 0 and load(channel:read "a", "=outcome", "t", {})
  channel:close()
  local outcome = chunk and chunk()
  if outcome then
    return outcome
  elseif ending == "timeout" then
    return { status = "failed", error = ("timed out after %s s"):format(timeout) }
  end
  local how = type(ending) == "string" and "was killed: " .. ending
    or ("exited with status %d and no result"):format(ending)
  return { status = "failed", error = "the worker " .. how }
end

---@param items any[]
---@param how { jobs: integer, timeout: number?, work: function, done: fun(item: any, outcome: gpux.Outcome) }
function workers.each(items, how)
  local running, busy, started = {}, 0, 0
  while started < #items or busy > 0 do
    if started < #items and busy < how.jobs then
      started, busy = started + 1, busy + 1
      local channel = io.tmpfile() or check.fail "cannot make a temporary file for a worker"
      local child = core.fork(how.timeout)
      if child == 0 then
        pcall(work_and_exit, how.work, items[started], channel)
        core.end_worker(1)
      end
      running[child] = { item = items[started], channel = channel }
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
