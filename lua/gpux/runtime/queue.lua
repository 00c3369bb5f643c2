-- The host's side of a system: the work that it has queued, and waiting for that work. The host
-- takes no time, so the clock moves only while it waits.
local archs = require "gpux.arch"
local check = require "gpux.base.check"
local core = require "gpux.core"
local defer = require "gpux.base.defer"
local host_policies = require "gpux.policy.host"
local links = require "gpux.result.links"
local progress = require "gpux.runtime.progress"
local concurrent_result = require "gpux.result.concurrent"
local tables = require "gpux.base.tables"

---A launch or a copy. It is unfinished while it has a handle, and then has `ended` or a `problem`.
---@class gpux.Queued
---@field handle gpux.core.Launch?
---@field gpu integer
---@field kernel string? nil for a copy
---@field outcome (fun(): table)? makes the result while the handle is open
---@field report (fun(r: table))? called once the result is complete
---@field result any waits when it is read too early
---@field counters table? of a copy
---@field is_alone boolean? it is in no sync's result, as nothing was queued around it
---@field before gpux.Reading? when it was queued
---@field link_bytes table<integer, integer>? by the link's place in a reading
---@field ready integer?
---@field started integer?
---@field ended integer?
---@field problem string?

---@class gpux.Reading
---@field cycle integer
---@field links gpux.Link[]

---@class gpux.Queue
---@field arch gpux.Arch
---@field gpus integer
---@field handle gpux.core.System
---@field log gpux.Queued[]? where it is set, all work is added to it
---@field leftovers (gpux.Array|{ free: fun() })[] to free once nothing is queued
---@field is_host_idle (fun(): boolean)? whether a CUDA program is sure to leave its managed and pinned memory alone
---@field package number integer of all queues
---@field package pending gpux.Queued[]
---@field package unsynced gpux.Queued[]
---@field package users table<integer, gpux.Queued[]> by array, the work that names it
---@field package latest gpux.Reading?
---@field package is_closed boolean?
local Queue = {}
Queue.__index = Queue

-- The engine returns to Lua this often, so that hooks and interrupts work during a long kernel.
local INSTRUCTIONS_AT_A_TIME = 1 << 18
local ARRAY_SHIFT = 40

-- Those with unfinished work are kept here, so that it runs even if its device is forgotten.
---@type table<integer, gpux.Queue>
local busy, made = {}, 0

---@param arch gpux.Arch
---@param gpus integer
---@param link string
---@return gpux.Queue
function Queue.new(arch, gpus, link)
  local self =
    setmetatable({ arch = arch, gpus = gpus, pending = {}, unsynced = {}, users = {}, leftovers = {} }, Queue)
  made = made + 1
  self.number = made
  local function await(address, all, is_failing)
    if is_failing then
      return self:drop "an error closed an array"
    end
    local users = all and self.pending or self.users[address >> ARRAY_SHIFT]
    self.users[address >> ARRAY_SHIFT] = nil
    if users then
      self:wait(users)
    end
  end
  self.handle = core.system(archs.handle(arch), gpus, link, await, host_policies(arch, archs.policies(arch) or {}))
  return self
end

---@param works gpux.Queued[]
---@return gpux.Queued[]
function Queue.unfinished(works)
  return tables.keep(works, "handle")
end

---@param works gpux.Queued[]
---@return gpux.core.Launch[] # of those that are unfinished
function Queue.handles(works)
  return tables.map(Queue.unfinished(works), "handle")
end

---The clock, and what each link has carried. After closing, the last of it.
---@return gpux.Reading
function Queue:reading()
  if not self.is_closed and (not self.latest or self.latest.cycle ~= self.handle:now()) then
    self.latest = { cycle = self.handle:now(), links = self.handle:links() }
  end
  return self.latest
end

---An empty table that waits for the work when it is read.
---@param self gpux.Queue
---@param work gpux.Queued
---@return table
local function promise(self, work)
  local function settle(r)
    self:wait { work }
    return work.problem and check.fail("there is no result, as the work was dropped: %s", work.problem) or r
  end
  return setmetatable({}, {
    __index = function(r, name)
      return settle(r)[name]
    end,
    __pairs = function(r)
      return next, settle(r)
    end,
  })
end

---@param work gpux.Queued
---@param addresses integer[] in the arrays that it uses
---@param is_in_stream boolean
---@return gpux.Queued
function Queue:add(work, addresses, is_in_stream)
  work.result, work.before = promise(self, work), self:reading()
  work.is_alone = not is_in_stream and #self.unsynced == 0
  table.insert(self.pending, work)
  busy[self.number] = self
  if not work.is_alone then
    table.insert(self.unsynced, work)
  end
  if self.log then
    table.insert(self.log, work)
  end
  for _, address in ipairs(addresses) do
    local users = self.users[address >> ARRAY_SHIFT] or {}
    users[#users + 1], self.users[address >> ARRAY_SHIFT] = work, users
  end
  return work
end

---Work that only keeps its place in a stream: it has no result, and no sync counts it.
---@param handle gpux.core.Launch
---@param gpu integer
---@return gpux.Queued
function Queue:add_untimed(handle, gpu)
  local work = { handle = handle, gpu = gpu }
  table.insert(self.pending, work)
  return work
end

---@param self gpux.Queue
---@param work gpux.Queued
local function fill_in(self, work)
  local r = setmetatable(work.result, nil)
  for name, value in pairs(work.outcome()) do
    r[name] = value
  end
  work.link_bytes = work.handle:link_bytes()
  if r.links then
    links.judge(r, self.arch, links.busiest({ work }, self:reading(), 1))
  end
  if not work.is_alone then
    r.gpu, r.started, r.ended = work.gpu, work.started, work.ended
  end
end

---Completes the work that has finished. With a problem, drops the rest.
---@param self gpux.Queue
---@param problem string?
local function collect(self, problem)
  local finished = {}
  for _, work in ipairs(self.pending) do
    work.ready, work.started, work.ended = work.handle:times()
    if work.ended and work.result then
      fill_in(self, work)
      finished[#finished + 1] = work
    end
    if work.ended or problem then
      work.handle:close()
      work.handle, work.outcome, work.problem = nil, nil, not work.ended and problem or nil
    end
  end
  self.pending = Queue.unfinished(self.pending)
  for _, work in ipairs(finished) do
    local report = work.report
    work.report = nil
    report(work.result)
  end
  if #self.pending == 0 then
    self.users, busy[self.number] = {}, nil
    while #self.leftovers > 0 do
      table.remove(self.leftovers):free()
    end
  end
end

---Gives up all unfinished work.
---@param problem string
function Queue:drop(problem)
  collect(self, problem)
end

---@param self gpux.Queue
---@param work gpux.Queued
local function run_to_end(self, work)
  self.handle:set_host_idle(false)
  if work.handle:run(INSTRUCTIONS_AT_A_TIME) then
    return
  end
  local started, report_progress = core.wall_clock(), progress(self.pending)
  repeat
    self.handle:set_host_idle(not self.is_host_idle or self.is_host_idle())
    report_progress(core.wall_clock() - started)
  until work.handle:run(INSTRUCTIONS_AT_A_TIME)
end

---Runs everything until these have ended. An error drops all unfinished work.
---@param works gpux.Queued[]
function Queue:wait(works)
  works = Queue.unfinished(works)
  if #works == 0 then
    return
  end
  self.handle:now() -- fails within a policy, before anything is dropped
  local _ <close> = defer(function(problem)
    collect(self, problem and tostring(problem))
  end)
  for _, work in ipairs(works) do
    run_to_end(self, work)
  end
end

---@param works gpux.Queued[]
---@param gpu integer?
---@return gpux.Queued[] own all of them, without a GPU
---@return gpux.Queued[] others
local function part(works, gpu)
  local own, others = {}, {}
  for _, work in ipairs(works) do
    table.insert((not gpu or work.gpu == gpu) and own or others, work)
  end
  return own, others
end

---@param gpu integer? nil for all
function Queue:drain(gpu)
  self:wait((part(self.pending, gpu)))
end

---Runs all the work that no one has waited for, so that its faults and its output are not lost.
---@param first? gpux.Queue leaves out the queues that are older than this one
function Queue.drain_all(first)
  for _, number in ipairs(tables.sorted_keys(busy)) do
    if busy[number] and (not first or number >= first.number) then
      busy[number]:drain()
    end
  end
end

---@param gpu integer? nil for all
---@return gpux.Result
function Queue:sync(gpu)
  self.handle:now() -- fails if it was closed
  self:drain(gpu)
  local works
  works, self.unsynced = part(self.unsynced, gpu)
  return concurrent_result(self.arch, { { works = works, gpus = gpu and 1 or self.gpus, after = self:reading() } })
end

---@param problem any an error that is on its way up, in which case the queued work is not worth running
function Queue:close(problem)
  local _ <close> = defer(function()
    self:reading()
    self.is_closed = true
    self.handle:close()
  end)
  if problem ~= nil then
    self:drop "the device was closed"
  end
  self:drain()
end

return Queue
