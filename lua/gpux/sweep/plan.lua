-- From a sweep's description to its points, in their fixed order.
local Point = require "gpux.columns.point"
local Space = require "gpux.sweep.space"
local arch = require "gpux.arch"
local check = require "gpux.base.check"
local code = require "gpux.cuda.code"
local labels_of = require "gpux.sweep.labels"
local tables = require "gpux.base.tables"
local workload = require "gpux.workload"

---@class gpux.SweepPlan
---@field spec gpux.SweepSpec
---@field space gpux.Space
---@field archs gpux.Arch[]
---@field workloads gpux.Workload[]
---@field arch_labels string[]
---@field workload_labels string[]
---@field points gpux.Point[]
---@field tried table<string, true> designs that were offered to `take`
---@field needs_ptx table<string, true> the labels of workloads that some point cannot run as machine code
---@field offered integer how many
local Plan = {}
Plan.__index = Plan

-- The designs that one sweep may consider, and the points that it may keep.
local MOST_DESIGNS, MOST_POINTS = 10000000, 10000000

-- A sample ends when this many designs in a row were not kept.
local MOST_REJECTIONS = 200000

---@param what string
---@param given any
---@param make function
---@return any[]
local function one_or_more(what, given, make)
  for key, item in pairs(type(given) == "table" and not getmetatable(given) and given or {}) do
    if type(key) == "string" and (arch.is(item) or workload.is(item)) then
      check.fail("sweep %s: expected a list, as in { a, b }; each goes by its own name", what)
    end
  end
  local list = tables.map(tables.listed(check.no_gap("sweep " .. what, given)), function(item)
    return make(item)
  end)
  return #list > 0 and list or check.fail("a sweep needs `%s`", what)
end

---A misspelt axis is an error here.
---@param spec gpux.SweepSpec
---@return gpux.SweepPlan plan with no points yet
function Plan.new(spec)
  local archs, workloads =
    one_or_more("arch", spec.arch, arch.new), one_or_more("workloads", spec.workloads, workload.new)
  local space = Space.new(spec, archs[1], workloads)
  return setmetatable({
    spec = spec,
    space = space,
    archs = archs,
    workloads = workloads,
    arch_labels = labels_of(archs),
    workload_labels = labels_of(workloads),
    points = {},
    tried = {},
    needs_ptx = {},
    offered = 0,
  }, Plan)
end

---Fills in the point's arch and workload, and says whether `where` keeps it.
---@param self gpux.SweepPlan
---@param point gpux.Point
---@param base gpux.Arch
---@param work gpux.Workload
---@return boolean
local function resolve(self, point, base, work)
  local spec, settings = self.spec, point.row.point
  local derived = spec.derive and spec.derive(tables.merge(settings)) or {}
  local keys, values = arch.flatten(check.type("what derive returned", derived, "table"))
  for i, key in ipairs(keys) do
    if settings[key] ~= nil then
      check.fail("derive sets %s, which is already set", key)
    end
    settings[key] = values[i]
  end
  local arch_changes, work_changes = Point.split(settings)
  -- `where` may drop a design that cannot exist, as long as it does not look inside it.
  local exists, design = pcall(arch.derive, base, arch_changes)
  local function refuse()
    error(design, 0)
  end
  local shown = exists and design or setmetatable({}, { __index = refuse })
  if spec.where and not spec.where(tables.merge(settings), shown) then
    return false
  end
  if not exists then
    refuse()
  end
  point.identity, point.policies = arch.handle(arch.warn(design)):identity(), arch.policies(design)
  point.base, point.workload = base, next(work_changes) and work:with(work_changes) or work
  if code.has_narrow_warps(design) then
    self.needs_ptx[point.row.workload] = true
  end
  return true
end

---@param name string the sweep's
---@param count number
local function check_points(name, count)
  if count > MOST_POINTS then
    check.fail("sweep '%s' has %.9g points on its archs and workloads, and the limit is %d", name, count, MOST_POINTS)
  end
end

---Adds a point, unless `where` drops it. A design that cannot exist is a failed row.
---@param a integer which arch
---@param w integer which workload
---@param choice gpux.Choice
---@return gpux.Point?
function Plan:add(a, w, choice)
  local row = { arch = self.arch_labels[a], workload = self.workload_labels[w], point = self.space:settings(choice) }
  local point = Point.new { row = row }
  local exists, kept = pcall(resolve, self, point, self.archs[a], self.workloads[w])
  if not exists then
    row.status, row.error = "failed", tostring(kept)
  end
  self.points[#self.points + 1] = kept and point or nil
  check_points(self.spec.name, #self.points)
  return kept and point or nil
end

---Refuses before any time is spent. What `where` keeps is known only later.
---@param wanted integer? designs; all unless given
function Plan:check_size(wanted)
  local name, designs = self.spec.name, math.min(wanted or math.huge, self.space.size)
  if designs > MOST_DESIGNS then
    local remedy = wanted and "ask for fewer" or "choose some with `sample` or gpux.search"
    check.fail("sweep '%s' has %.9g designs, and the limit is %d; %s", name, designs, MOST_DESIGNS, remedy)
  end
  check_points(name, self.spec.where and 0 or designs * #self.archs * #self.workloads)
end

function Plan:take_all()
  for a = 1, #self.archs do
    for w = 1, #self.workloads do
      for choice in self.space:each() do
        self:add(a, w, choice)
      end
    end
  end
end

---Adds a design on every arch and workload. Call `sort` after the last.
---@param choice gpux.Choice
---@return gpux.Point[]? points nil if it was offered before, or `where` drops it
function Plan:take(choice)
  local name, points = ("%08x"):rep(#choice):format(table.unpack(choice)), {}
  if self.tried[name] then
    return nil
  end
  self.tried[name], self.offered = true, self.offered + 1
  for a = 1, #self.archs do
    for w = 1, #self.workloads do
      local point = self:add(a, w, choice)
      if point then
        points[#points + 1], point.place = point, ("%08x%08x"):format(a, w) .. name
      end
    end
  end
  return points[1] and points
end

---Takes one more design at random, unless none is left to find.
---@param random fun(count: integer): integer
---@return gpux.Point[]? points
---@return gpux.Choice? choice
function Plan:take_random(random)
  local give_up_at = math.min(self.space.size, self.offered + MOST_REJECTIONS, MOST_DESIGNS)
  while self.offered < give_up_at do
    local choice = self.space:draw(random)
    local points = self:take(choice)
    if points then
      return points, choice
    end
  end
  if self.offered < self.space.size then
    local reason = self.offered == MOST_DESIGNS and ("the limit of %d designs were tried"):format(MOST_DESIGNS)
      or ("`where` dropped %d designs in a row"):format(MOST_REJECTIONS)
    check.warn(("sweep '%s': %s, so the search for more ends"):format(self.spec.name, reason))
  end
  return nil, nil
end

function Plan:sort()
  self.points = tables.sorted(self.points, "place")
end

---The settings that the points have beyond the axes.
---@return string[]
function Plan:derived()
  local keys = {}
  for _, point in ipairs(self.points) do
    for key in pairs(point.row.point) do
      keys[key] = true
    end
  end
  return tables.without(tables.sorted_keys(keys), self.space.axes)
end

return Plan
