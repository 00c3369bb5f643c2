-- Performs a recording's commands, and checks every output. docs/programs.md has the rule.
local Allocations = require "gpux.exec.allocations"
local check = require "gpux.base.check"
local core = require "gpux.core"
local tolerance = require "gpux.exec.tolerance"
local names = require "gpux.cuda.names"
local tables = require "gpux.base.tables"

---@class gpux.Replay
---@field counts { exact: integer, rounded: integer, reordered: integer, unchecked: integer } of outputs
---@field package machine gpux.Machine
---@field package rule { path: string, tolerance: number, unchecked: table<integer, true> }
---@field package outputs integer so far
---@field package kernel string? the latest
---@field package rounds boolean? the rounding of some launch so far varies
---@field package is_other_code boolean? some module or launch so far has other code than was recorded
---@field package reorders boolean? likewise, the order of its results
---@field package floats table<string, true> the types that were added since either became true
---@field package timed table<gpux.Allocation, true> those that hold values of %clock, %smid or the like
local Replay = {}
Replay.__index = Replay

---@param machine gpux.Machine
---@param rule { path: string, tolerance: number, unchecked: table<integer, true> }
---@return gpux.Replay
function Replay.new(machine, rule)
  local counts = { exact = 0, rounded = 0, reordered = 0, unchecked = 0 }
  return setmetatable({ machine = machine, rule = rule, counts = counts, outputs = 0, floats = {}, timed = {} }, Replay)
end

---@param self gpux.Replay
---@param c gpux.MachineCommand
local function allow_nondeterminism(self, c)
  local module = self.machine.modules[c.module]
  local variant = module:kernel(c.kernel).variant(32)
  local own = variant.properties
  self.kernel, self.rounds, self.reorders =
    c.kernel, self.rounds or own.rounding_varies, self.reorders or own.order_varies
  self.is_other_code = self.is_other_code or module.recorded ~= (variant.machine_code and variant.text or "")
  if self.rounds or self.reorders or self.is_other_code then
    self.floats = tables.merge(self.floats, own.added_floats)
  end
  local pointers = { string.pack("<i8", own.has_timed_variables and module.address or 0) }
  for i, parameter in ipairs(variant.info.parameters) do
    pointers[i + 1] = own.timed_parameters[i]
        and c.arguments:sub(parameter.offset + 1, parameter.offset + parameter.size)
      or ""
  end
  for _, bytes in ipairs(pointers) do
    for _, allocation in ipairs(self.machine.allocations:named_in(bytes)) do
      self.timed[allocation] = true
    end
  end
end

---@param self gpux.Replay
---@param got string
---@param c gpux.MachineCommand
---@return string? # how it counts; nil if it is wrong
local function compare(self, got, c)
  if not self.machine.memory:is_valid(c.address) then
    return "unchecked"
  elseif got == c.bytes then
    return "exact"
  elseif self.reorders and tolerance.is_reordered(got, c.bytes) then
    return "reordered"
  end
  for type in pairs(self.floats) do
    if tolerance.is_close(got, c.bytes, type, self.rule.tolerance) then
      return "rounded"
    end
  end
  local is_unchecked = self.rule.unchecked[self.outputs] or self.timed[self.machine.allocations:find(c.address)]
  return is_unchecked and "unchecked" or nil
end

---@param self gpux.Replay
---@param got string
---@param c gpux.MachineCommand
local function check_output(self, got, c)
  self.outputs = self.outputs + 1
  local verdict = compare(self, got, c)
  if verdict then
    self.counts[verdict] = self.counts[verdict] + 1
    return
  end
  local allocation = self.machine:allocation_at(c.address)
  local at = core.differences(c.bytes, got, math.maxinteger)[1] // 4 * 4
  local function word(bytes)
    return string.unpack("<I4", bytes:sub(at + 1, at + 4) .. "\0\0\0")
  end
  check.fail(
    "output %d differs from the recording %s%s: offset %d of %s holds 0x%08x, and was 0x%08x%s.%s "
      .. "If the program has a race there, set the workload's parameter unchecked=%d",
    self.outputs,
    self.rule.path,
    self.kernel and (", after kernel '%s'"):format(names.short(self.kernel)) or "",
    c.address + at - allocation.address,
    Allocations.describe(allocation),
    word(got),
    word(c.bytes),
    (self.rounds or self.reorders) and ", which the order of atomics does not explain" or "",
    self.is_other_code and " It was recorded from other code; record it again with this run's --arch and --code." or "",
    self.outputs
  )
end

---@param c gpux.MachineCommand
function Replay:perform(c)
  local machine = self.machine
  if c.op == "read" then
    check_output(self, machine:perform(tables.merge(c, { size = #c.bytes })), c)
  elseif c.op == "expect" then
    machine:perform { op = "sync" }
    check_output(self, machine.memory:read(c.address, #c.bytes), c)
    machine.memory:write(c.address, c.bytes) -- the program's later stores are changes to these
  elseif c.op == "store" then
    machine.memory:write(c.address, c.bytes)
  else
    machine:perform(c.op == "about" and { op = "sync" } or c)
  end
  if c.op == "sass_module" then -- its variables may hold the addresses of functions
    local module = machine.modules[#machine.modules]
    self.is_other_code = self.is_other_code or module.recorded ~= (module.machine_code or {}).listing
  elseif c.op == "launch" then
    allow_nondeterminism(self, c)
  elseif c.op == "copy" and self.timed[machine.allocations:find(c.from)] then
    self.timed[machine.allocations:find(c.to)] = true
  end
  machine.output = {}
end

return Replay
