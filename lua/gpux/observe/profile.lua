-- A profile: the counters of each line of source, summed over any number of launches.
local check = require "gpux.base.check"
local core = require "gpux.core"
local result = require "gpux.result"
local source = require "gpux.observe.source"
local tables = require "gpux.base.tables"

---A line, and its part of the launch's counters under their usual names.
---@class gpux.ProfileLine: gpux.SourceLine
---@field kernel string
---@field sass string? if it is one instruction of machine code
---@field address integer? of the same
---@field inlined_at gpux.SourceLine?
---@field warp_instructions integer
---@field thread_instructions integer
---@field warp_cycles integer
---@field states table<string, integer>
---@field [string] any

---@class gpux.Profiler: gpux.Observer
---@field package kernels { name: string, variant: gpux.Variant, handle: gpux.core.Profiler }[] by first launch
---@field package handles table<gpux.Variant, gpux.core.Profiler>
---@field package is_by_instruction boolean for machine code
local Profiler = {}
Profiler.__index = Profiler

-- What happens in an SM is traced to an instruction; what happens behind L1 is not.
local GROUPS = { "warp_instructions", "thread_instructions", "warp_cycles", "states", "units", "shared", "l1" }
local COUNTERS = tables.keep(result.counters, function(name)
  return tables.find(GROUPS, name:match "^[^.]+")
end)

-- Only some archs have these, so a profile has them only if they counted.
local OF_POLICIES = {
  "states.throttled",
  "units.custom.instructions",
  "units.custom.busy_cycles",
  "l1.bypassed_lines",
  "l1.prefetched_sectors",
}

---@param kind true|"sass"
---@return gpux.Profiler
function Profiler.new(kind)
  return setmetatable({ kernels = {}, handles = {}, is_by_instruction = kind == "sass" }, Profiler)
end

---@param name string
---@param variant gpux.Variant
---@return gpux.core.Profiler
function Profiler:handle_for(name, variant)
  if self.is_by_instruction and variant.code == "ptx" then
    check.warn "a kernel that runs from PTX is profiled by its source lines, and not by SASS"
  end
  if not self.handles[variant] then
    self.handles[variant] = core.profiler(variant.handle)
    table.insert(self.kernels, { name = name, variant = variant, handle = self.handles[variant] })
  end
  return self.handles[variant]
end

---@class gpux.Counted
---@field kernel string
---@field instruction gpux.Instruction
---@field counts table<string, integer>
---@field key string the same for one line of one kernel, and in the order of the source

---Keys sort by kernel and file as they first appear, and put inlined lines after their call.
---@param self gpux.Profiler
---@return gpux.Counted[]
local function counted_instructions(self)
  local counted, ranks, seen = {}, {}, 0
  local function rank(name)
    seen = seen + 1
    ranks[name] = ranks[name] or seen
    return ranks[name]
  end
  for _, kernel in ipairs(self.kernels) do
    local counts = kernel.handle:counts()
    for i, instruction in ipairs(source.instructions(kernel.variant)) do
      local call = instruction.inlined_at
      local outer = call or instruction
      local key = ("%010d"):rep(5):format(
        rank("kernel " .. kernel.name),
        rank("file " .. outer.file),
        outer.line,
        call and rank("file " .. instruction.file) or 0,
        instruction.line
      )
      if self.is_by_instruction and instruction.sass then
        key = ("%010d%010d%s"):format(rank("kernel " .. kernel.name), instruction.address, instruction.sass)
      elseif not source.is_bare(instruction) then
        instruction.sass, instruction.address = nil, nil
      end
      counted[#counted + 1] = { kernel = kernel.name, instruction = instruction, counts = counts[i], key = key }
    end
  end
  return counted
end

---@param group gpux.Counted[]
---@param names string[]
---@return gpux.ProfileLine
local function sum(group, names)
  local line = tables.merge(group[1].instruction, { kernel = group[1].kernel })
  local counts = tables.map(group, "counts")
  line.opcode = nil
  for _, name in ipairs(names) do
    tables.set(line, name, tables.sum(counts, name))
  end
  for _, cycles in pairs(line.states) do
    line.warp_cycles = line.warp_cycles + cycles
  end
  return line
end

---@return gpux.ProfileLine[]
function Profiler:outcome()
  local all = counted_instructions(self)
  local names = tables.keep(COUNTERS, function(name)
    return not tables.find(OF_POLICIES, name) or tables.any(tables.map(all, "counts"), name)
  end)
  return tables.map(tables.group(tables.sorted(all, "key"), "key"), function(group)
    return sum(group, names)
  end)
end

return Profiler
