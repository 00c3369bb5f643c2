-- A task of a Slurm job. It runs the script again, takes earlier sweeps from their stores, and ends
-- the process once it has met the job's points and computed its share of them.
local check = require "gpux.base.check"
local files = require "gpux.base.files"
local literal = require "gpux.base.literal"
local options = require "gpux.base.options"

local task = {}

---@class gpux.Job
---@field id string
---@field sweep string
---@field keys string[]

---@return any
function task.fail()
  return check.fail "the script, or something that it reads, has changed since the job was submitted"
end

---@param batch gpux.Batch
---@param job gpux.Job
---@return gpux.Point[]? share nil if the job is for another batch
local function share_of(batch, job)
  local by_key, share = {}, {}
  for _, point in ipairs(batch.run.spec.name == job.sweep and batch.points or {}) do
    by_key[point.key] = point
  end
  for i, key in ipairs(job.keys) do
    if not by_key[key] then
      return nil
    end
    share[#share + 1] = (i - 1) % options.shard.count == options.shard.index and by_key[key] or nil
  end
  return share
end

---@param batch gpux.Batch
function task.run(batch)
  local store = batch.run.store
  local job = literal.decode(files.read(options.job)) or check.fail("%s is damaged", options.job)
  local share = share_of(batch, job)
  if share then
    batch:compute(share, job.id, function(point)
      return (store:get(point.key) or {}).job ~= job.id -- Slurm may start a task twice
    end)
    os.exit(true, true)
  end
  for _, point in ipairs(batch.points) do
    batch:settle(point, store:get(point.key) or task.fail(), true)
  end
end

return task
