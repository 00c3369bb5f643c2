-- Points that are settled together: from the store where they can be, and else by computing them.
local check = require "gpux.base.check"
local core = require "gpux.core"
local inputs = require "gpux.reuse.inputs"
local keys = require "gpux.reuse.keys"
local literal = require "gpux.base.literal"
local nvcc = require "gpux.cuda.nvcc"
local options = require "gpux.base.options"
local record = require "gpux.sweep.record"
local tables = require "gpux.base.tables"
local toolkit = require "gpux.cuda.toolkit"
local workers = require "gpux.sweep.workers"

-- About what a result takes in memory, with its text and its share of the study's files.
local BYTES_A_CHARACTER = 8

---@class gpux.Batch
---@field run gpux.Run
---@field points gpux.Point[]
---@field private is_current fun(seen: gpux.Inputs): boolean
---@field private spool file* the records so far. On Lua's heap, every later worker would inherit them
---@field private spooled gpux.Point[]
local Batch = {}
Batch.__index = Batch

---@param request string a literal, as gpux.cuda notes it
---@return string
local function cuda_key(request)
  local _ <close> = inputs.quiet()
  return nvcc.key(literal.decode(request)) or inputs.ABSENT
end

---@param run gpux.Run
---@param points gpux.Point[]
---@return gpux.Batch
function Batch.new(run, points)
  local possible = tables.keep(points, function(point)
    return not point.row.status
  end)
  local _ <close> = workers.keep_heap_small()
  for _, point in ipairs(possible) do
    point.needs_ptx = run.plan.needs_ptx[point.row.workload]
  end
  keys.assign(possible, run.seed, run.options)
  run.progress:skip(#points - #possible)
  local self = {
    run = run,
    points = possible,
    is_current = inputs.checker { cuda = cuda_key, tool = toolkit.state },
    spool = core.unnamed_file(),
    spooled = {},
  }
  return setmetatable(self, Batch)
end

function Batch:__close()
  self.spool:close()
end

---@param found gpux.Record
---@return boolean
local function is_lasting(found)
  return found.status ~= "failed" and not found.no_reuse
end

---@param found gpux.Record
---@return boolean
function Batch:may_reuse(found)
  return is_lasting(found) and self.is_current(found.inputs)
end

---@param point gpux.Point
---@param found gpux.Record
---@param is_reused boolean
function Batch:settle(point, found, is_reused)
  local _, problem = self.spool:write(found.result, "\n")
  if problem then
    check.fail("cannot write a temporary file: %s", problem)
  end
  self.spooled[#self.spooled + 1] = point
  point.row.status, point.row.error = found.status, found.error
  self.run:count(point, found, is_reused)
end

---A point that chose no code has the same result whether or not the others need PTX.
---@param self gpux.Batch
---@param point gpux.Point
---@return gpux.Record?
local function adopt_twin(self, point)
  local store = self.run.store
  local found = store:get(keys.twin(point))
  if not (found and not found.choices and self:may_reuse(found)) then
    return nil
  elseif not options.is_replay then
    store:put(point.key, found)
  end
  return found
end

---Settles the point if the store has a result for it that still holds.
---@param point gpux.Point
---@return boolean
function Batch:reuse(point)
  local found = not self.run.is_fresh and (self.run.store:get(point.key) or adopt_twin(self, point))
  if found and self:may_reuse(found) then
    self:settle(point, found, true)
  end
  return point.row.status ~= nil
end

---Settles the point if another shard has tried it, so that this one can go on to the next sweep.
---@param point gpux.Point
function Batch:take_from_shard(point)
  local found = not self:reuse(point) and self.run.store:get(point.key)
  if found and found.status == "failed" and self.is_current(found.inputs) then
    self:settle(point, found, true)
  end
end

---@return gpux.Point[]
function Batch:unsettled()
  return tables.keep(self.points, function(point)
    return not point.row.status
  end)
end

---@param points gpux.Point[]
---@param job string? the Slurm job that this is a task of
---@param is_wanted? fun(point: gpux.Point): any
function Batch:compute(points, job, is_wanted)
  local run = self.run
  workers.each(points, {
    jobs = options.jobs or core.cores(),
    timeout = run.spec.timeout,
    is_wanted = is_wanted,
    work = function(point)
      return record.compute(point, run.seed, job, run.options)
    end,
    done = function(point, text, problem)
      local found = record.parse(text) or record.failure(problem or "the worker's result was damaged", job)
      if options.shard or (is_lasting(found) and not options.is_replay) then -- other shards need to see failures
        run.store:put(point.key, found)
      end
      run.store:release(point.key)
      self:settle(point, found, false)
    end,
  })
end

---Computes the points, but leaves to the end those that another run in this folder is busy with.
---@param points gpux.Point[]
function Batch:share(points)
  local later = {}
  self:compute(points, nil, function(point)
    if not (self.run.is_fresh or options.is_replay or self.run.store:claim(point.key)) then
      later[#later + 1] = point
      return false
    end
    return not self:reuse(point)
  end)
  self:compute(later, nil, function(point)
    return not self:reuse(point)
  end)
end

---Gives the rows their results.
function Batch:load()
  -- None of what follows is garbage, so a negative step spares the collector from looking at it.
  collectgarbage("step", -math.min(self.spool:seek "end" * BYTES_A_CHARACTER // 1024, 1 << 30))
  self.spool:seek "set"
  for _, point in ipairs(self.spooled) do
    point.literal = self.spool:read "l" or check.fail "cannot read a temporary file back"
    point.row.result = literal.decode(point.literal)
  end
end

return Batch
