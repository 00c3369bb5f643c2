-- Performs a program's commands one at a time, and writes them down with their data.
local Shadow = require "gpux.exec.shadow"
local core = require "gpux.core"
local tables = require "gpux.base.tables"

---A managed or pinned allocation. The device has changed `first` up to `after` since the last wait.
---@class gpux.Tracked
---@field allocation gpux.Allocation
---@field shadow gpux.Shadow
---@field first integer?
---@field after integer?

---@class gpux.ProgramRecorder
---@field outputs integer
---@field launches string[] each one's kernel, as a packed number
---@field package kernels table<string, integer> numbers by symbol
---@field package symbols integer
---@field package machine gpux.Machine
---@field package writer gpux.RecordingWriter
---@field package tracked table<integer, gpux.Tracked> by address
---@field package changed gpux.Tracked[]
local Recorder = {}
Recorder.__index = Recorder

-- Bridging this many equal bytes costs less than another command. An output starts and ends at such
-- a boundary, so that it holds whole elements.
local GRAIN = 256

---@param machine gpux.Machine
---@param writer gpux.RecordingWriter
---@return gpux.ProgramRecorder
function Recorder.new(machine, writer)
  local self = { machine = machine, writer = writer, tracked = {}, changed = {}, kernels = {}, launches = {} }
  self.outputs, self.symbols = 0, 0
  return setmetatable(self, Recorder)
end

---@alias gpux.TrackedRange [gpux.Tracked, integer, integer] with an address and a size

---The managed and pinned memory that the command can touch.
---@param self gpux.ProgramRecorder
---@param c gpux.MachineCommand
---@return gpux.TrackedRange[]
local function ranges_of(self, c)
  if c.op == "launch" or c.op == "variables" then
    return tables.map(tables.sorted_keys(self.tracked), function(address)
      return { self.tracked[address], address, self.tracked[address].allocation.size }
    end)
  end
  local ranges = {}
  for _, address in ipairs(c.stream and { c.address or c.to, c.from } or {}) do
    local tracked = self.tracked[self.machine.allocations:find(address).address]
    ranges[#ranges + 1] = tracked and { tracked, address, c.size or #c.bytes }
  end
  return ranges
end

---@param self gpux.ProgramRecorder
---@param range gpux.TrackedRange
local function note_stores(self, range)
  -- While the device's changes may be under way in a replay, a store must keep off them.
  range[1].shadow:update(range[2], range[3], range[1].first and 0 or GRAIN, function(address, bytes)
    self.writer:add { op = "store", address = address, bytes = bytes }
  end)
end

---@param self gpux.ProgramRecorder
---@param range gpux.TrackedRange
local function note_changes(self, range)
  local tracked = range[1]
  tracked.shadow:update(range[2], range[3], math.maxinteger, function(address, bytes)
    self.changed[#self.changed + 1] = not tracked.first and tracked or nil
    tracked.first = math.min(tracked.first or address, address)
    tracked.after = math.max(tracked.after or address, address + #bytes)
  end)
end

---Another thread may be filling pinned memory that the kernel was not given. Whoever changed it, a
---replay just takes the new bytes.
---@param self gpux.ProgramRecorder
---@param range gpux.TrackedRange
local function note_concurrent_stores(self, range)
  range[1].shadow:update(range[2], range[3], 0, function(address, bytes)
    self.writer:add { op = "sync" }
    self.writer:add { op = "store", address = address, bytes = bytes }
  end)
end

---The program is about to see what the device has changed.
---@param self gpux.ProgramRecorder
local function expect_changes(self)
  for _, tracked in ipairs(self.changed) do
    local allocation, first = tracked.allocation, tracked.first // GRAIN * GRAIN
    local after = math.min((tracked.after + GRAIN - 1) // GRAIN * GRAIN, allocation.address + allocation.size)
    if not allocation.is_freed then
      self.writer:add { op = "expect", address = first, bytes = tracked.shadow:between(first, after) }
      self.outputs = self.outputs + 1
    end
    tracked.first, tracked.after = nil, nil
  end
  self.changed = {}
end

---@param self gpux.ProgramRecorder
---@param symbol string
local function count_launch(self, symbol)
  if not self.kernels[symbol] then
    self.symbols = self.symbols + 1
    self.kernels[symbol] = self.symbols
  end
  table.insert(self.launches, string.pack("<I4", self.kernels[symbol]))
end

---@param c gpux.MachineCommand
---@return any
function Recorder:perform(c)
  local machine, ranges = self.machine, ranges_of(self, c)
  for _, range in ipairs(ranges) do
    note_stores(self, range)
  end
  local outcome = machine:perform(c)
  machine:perform { op = "sync" }
  self.writer:add(c.op == "read" and tables.merge(c, { bytes = outcome }) or c)

  local given = c.op == "launch" and machine.allocations:named_in(c.arguments) or {}
  for _, range in ipairs(ranges) do
    local allocation = range[1].allocation
    if c.op == "launch" and allocation.kind == "pinned" and not tables.find(given, allocation) then
      note_concurrent_stores(self, range)
    elseif c.op == "launch" or c.op == "fill" or range[2] == c.to then
      note_changes(self, range)
    elseif c.op == "write" or c.op == "variables" then
      range[1].shadow:update(range[2], range[3], math.maxinteger, function() end)
    end
  end

  if c.op == "allocate" and c.kind ~= "device" then
    self.tracked[c.address] = { allocation = outcome, shadow = Shadow.new(machine.memory, outcome) }
  elseif c.op == "free" then
    self.tracked[c.address] = nil
  elseif c.op == "read" then
    self.outputs = self.outputs + 1
  elseif c.op == "launch" then
    count_launch(self, c.kernel)
  elseif c.op:find "^sync" then
    expect_changes(self)
  end
  return outcome
end

---@param program string
function Recorder:finish(program)
  self.writer:finish {
    op = "about",
    program = program,
    arch = self.machine.gpu.arch.name,
    version = core.version,
    outputs = self.outputs,
    kernels = self.kernels,
    launches = table.concat(self.launches),
  }
end

return Recorder
