-- Has a batch's missing points computed by Slurm job arrays, and waits for them. A job is a file in
-- the study's slurm/ folder that lists its keys, so a later run can find it and wait in turn.
local check = require "gpux.base.check"
local commands = require "gpux.sweep.slurm_commands"
local core = require "gpux.core"
local files = require "gpux.base.files"
local format = require "gpux.base.format"
local lfs = require "lfs"
local literal = require "gpux.base.literal"
local record = require "gpux.sweep.record"
local tables = require "gpux.base.tables"

local slurm = { check = commands.check }

-- In seconds. The pause grows with the time waited, to spare the scheduler and the shared disk.
local SHORTEST_PAUSE, LONGEST_PAUSE = 0.25, 20
local LONGEST_SILENCE = 600
local SHARED_DISK_LAG = 5

---A busy controller may take so long to list a job, in seconds.
slurm.LISTING_LAG = 30

---@class gpux.SubmittedJob: gpux.Job
---@field clusters string? where it was sent, if not to `home`
---@field home string? the cluster of the host that submitted it
---@field submitted_at integer?
---@field sbatch_error string? what sbatch said, while nothing shows that Slurm took the job
---@field is_own boolean? submitted by this process, so that whatever it computed is up to date
---@field ended_at number?
---@field silent_since number?

---@class gpux.Monitor
---@field batch gpux.Batch
---@field folder string
---@field home string? this host's cluster
---@field jobs table<string, gpux.SubmittedJob> by id
---@field delivered table<string, true> the jobs that have finished a point
local Monitor = {}
Monitor.__index = Monitor

---@param text string
function Monitor:say(text)
  self.batch.run.progress:clear()
  check.say("sweep '%s': %s", self.batch.run.spec.name, format.printable(text))
end

---@param job gpux.Job
---@param keeps_logs boolean?
function Monitor:forget(job, keeps_logs)
  self.jobs[job.id] = nil
  for _, name in ipairs(files.list(self.folder)) do
    if name:sub(1, #job.id) == job.id and not (keeps_logs and name:find "%.log$") then
      os.remove(self.folder .. "/" .. name)
    end
  end
  lfs.rmdir(self.folder) -- if it is empty
end

---Those of the points that the job lists.
---@param job gpux.Job
---@param points gpux.Point[]
---@return gpux.Point[]
local function listed_by(job, points)
  local is_listed = tables.as_set(job.keys)
  return tables.keep(points, function(point)
    return is_listed[point.key]
  end)
end

---A job that Slurm does not list may be on its way there, or so long over that Slurm forgot it.
---@param job gpux.SubmittedJob
---@return "queued"|"cancelled"|"ended"|"unlisted"|nil state nil if Slurm does not answer
---@return string detail
function Monitor:state(job)
  local state, detail = commands.state(job.id, job.clusters or self.home and job.home ~= self.home and job.home or nil)
  job.sbatch_error = (not state or state == "unlisted") and job.sbatch_error or nil
  local is_new = os.time() - (job.submitted_at or 0) < slurm.LISTING_LAG
  return state == "unlisted" and is_new and "queued" or state, detail
end

---Takes over an earlier run's job if it is still at work on these points, and clears up after one
---that has ended.
---@param path string
function Monitor:reattach(path)
  local job = literal.decode(files.read(path)) or check.fail("%s is damaged; remove it", path)
  local state, detail = self:state(job)
  if not state then
    check.fail("Slurm does not answer (%s); try again, or remove %s if that job is over", detail, path)
  elseif state == "queued" and #listed_by(job, self.batch:unsettled()) > 0 then
    self.jobs[job.id] = job
    self:say(("waiting again for the Slurm job named %s"):format(job.id))
  elseif state ~= "queued" and (state ~= "unlisted" or files.is_abandoned(path)) then
    self:forget(job)
  end
end

---@param keys string[]
function Monitor:submit(keys)
  local name, spec = self.batch.run.spec.name, self.batch.run.spec.slurm or {}
  local tasks = commands.task_count(spec, #keys)
  local id = ("gpux-%s-%s"):format(name:gsub("[^%w_]", "_"):sub(1, 32), core.unique():sub(1, 12))
  local job = { id = id, sweep = name, keys = keys, clusters = commands.clusters(spec), home = self.home }
  local stem = self.folder .. "/" .. id
  local function save()
    job.submitted_at = os.time()
    files.make_folder(self.folder)
    files.write(stem .. ".job", literal.encode(job))
  end
  save()
  local asked, sent = pcall(commands.submit, spec, stem, tasks)
  if not asked or sent.outcome == "refused" and (commands.state(id, job.clusters) or "unlisted") == "unlisted" then
    self:forget(job)
    error(asked and "Slurm refused the job: " .. sent.output or sent, 0)
  end
  job.clusters = sent.cluster or job.clusters
  save()
  self.jobs[id] = tables.merge(job, { is_own = true, sbatch_error = sent.outcome ~= "accepted" and sent.output or nil })
  if sent.outcome == "accepted" then
    local where = sent.cluster and " on " .. sent.cluster or ""
    self:say(("submitted %d points as Slurm job %s%s, in %d tasks"):format(#keys, sent.number or id, where, tasks))
  else
    self:say(("sbatch failed (%s), but Slurm may have the job; looking for %s"):format(sent.output, id))
  end
end

---Settles the points whose files have arrived.
function Monitor:collect()
  local batch, present = self.batch, tables.as_set(files.list(self.batch.run.store.folder))
  for _, point in ipairs(batch:unsettled()) do
    local found = present[point.key] and batch.run.store:get(point.key)
    local job = found and self.jobs[found.job]
    if found and (job and job.is_own or (job or not batch.run.is_fresh) and batch:may_reuse(found)) then
      batch:settle(point, found, not job)
      self.delivered[found.job or ""] = true
    end
  end
end

---@param job gpux.Job
---@return string
function Monitor:last_complaint(job)
  for _, name in ipairs(files.list(self.folder)) do
    local line = name:sub(1, #job.id) == job.id
      and name:find "%.log$"
      and ("\n" .. files.read(self.folder .. "/" .. name)):match ".*\ngpux: ([^\n]*)"
    if line then
      return ": " .. line
    end
  end
  return ""
end

---Points that a job left are submitted again for as long as each job finishes some.
---@param job gpux.SubmittedJob
---@param detail string
function Monitor:close(job, detail)
  local left = listed_by(job, self.batch:unsettled())
  if #left > 0 and job.is_own and not self.delivered[job.id] then
    local message = ("its Slurm task ended (%s) with no result%s"):format(detail, self:last_complaint(job))
    for _, point in ipairs(left) do
      -- The tasks of later sweeps need to find it.
      self.batch.run.store:put(point.key, record.failure(message))
      self.batch:settle(point, record.failure(message), false)
    end
  end
  if #left > 0 and job.is_own then
    self:say(("a job ended (%s) with %d points left; its logs are in %s"):format(detail, #left, self.folder))
  end
  self:forget(job, #left > 0 and job.is_own)
end

---@param job gpux.SubmittedJob
function Monitor:check_on(job)
  local now, state, detail = core.wall_clock(), self:state(job)
  job.silent_since = not state and (job.silent_since or now) or nil
  job.ended_at = (state == "ended" or state == "unlisted") and (job.ended_at or now) or nil -- it may be requeued
  if not state and now - job.silent_since > LONGEST_SILENCE then
    check.fail("Slurm does not answer (%s); run the same command to wait again", detail)
  elseif state == "cancelled" then
    self:forget(job)
    check.fail "the Slurm job was cancelled. The finished points are kept; run the same command to go on"
  elseif job.ended_at and now - job.ended_at >= SHARED_DISK_LAG then
    self:collect()
    if job.sbatch_error and not self.delivered[job.id] then -- its files stay, in case it arrives after all
      check.fail(
        "sbatch failed (%s), and Slurm does not list the job; run the same command to try again",
        job.sbatch_error
      )
    elseif state == "unlisted" and not job.is_own then
      self.jobs[job.id] = nil
    else
      self:close(job, detail)
    end
  end
end

---Whether every task has done its share. If others computed the points, one may still be in the queue.
---@param job gpux.Job
---@return boolean
function Monitor:has_finished(job)
  return not tables.any(job.keys, function(key)
    return (self.batch.run.store:get(key) or {}).job ~= job.id
  end)
end

---The unsettled points' keys, but for those that a job is at work on.
---@return string[]
function Monitor:uncovered()
  local covered, keys = {}, {}
  for _, job in pairs(self.jobs) do
    for _, key in ipairs(job.keys) do
      covered[key] = true
    end
  end
  for _, point in ipairs(self.batch:unsettled()) do
    keys[#keys + 1], covered[point.key] = not covered[point.key] and point.key or nil, true
  end
  return keys
end

---@param batch gpux.Batch
function slurm.run(batch)
  local self = setmetatable(
    { batch = batch, folder = files.absolute(batch.run.folder) .. "/slurm", jobs = {}, delivered = {} },
    Monitor
  )
  self.home = #batch:unsettled() > 0 and commands.local_cluster() or nil
  local started = core.wall_clock()
  core.on_interrupt "\ngpux: interrupted. Slurm goes on: run the same command to wait again, or scancel the job.\n"
  for _, name in ipairs(files.list(self.folder)) do
    if name:find "%.job$" then
      self:reattach(self.folder .. "/" .. name)
    end
  end
  while #batch:unsettled() > 0 do
    local keys = self:uncovered()
    if #keys > 0 then
      self:submit(keys)
    end
    core.sleep(math.min(SHORTEST_PAUSE + (core.wall_clock() - started) / 20, LONGEST_PAUSE))
    self:collect()
    for _, id in ipairs(#batch:unsettled() > 0 and tables.sorted_keys(self.jobs) or {}) do
      self:check_on(self.jobs[id])
    end
  end
  for _, job in pairs(self.jobs) do
    if self:has_finished(job) then
      self:forget(job)
    end
  end
end

return slurm
