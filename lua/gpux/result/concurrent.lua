-- The result of work that may overlap: counters add up, and time is what has elapsed.
local bottleneck = require "gpux.result.bottleneck"
local links = require "gpux.result.links"
local rates = require "gpux.result.rates"
local result = require "gpux.result"
local sampling = require "gpux.result.sampling"
local tables = require "gpux.base.tables"

---Work on one clock.
---@class gpux.SystemWork
---@field works gpux.Queued[]
---@field gpus integer
---@field after gpux.Reading

local BEHIND_THE_SMS = { "dram", "l2", "l3", "pcie", "nvlink" }

---The cycles that lie within at least one of the works.
---@param works gpux.Queued[]
---@param from "ready"|"started"
---@return integer
local function covered(works, from)
  local cycles, reached = 0, 0
  for _, work in ipairs(tables.sorted(works, from)) do
    cycles = cycles + math.max(0, work.ended - math.max(reached, work[from]))
    reached = math.max(reached, work.ended)
  end
  return cycles
end

---@param systems gpux.SystemWork[]
---@return table
local function measure(systems)
  local time = { cycles = 0, gpu_cycles = 0, elapsed = 0, in_kernels = 0, gpus = 1, pcie = 0, nvlink = 0 }
  for _, system in ipairs(systems) do
    local works = tables.keep(system.works, function(work)
      return work.ended and work.result.cycles
    end)
    if #works > 0 then
      local cycles = covered(works, "started")
      local kind, busy = next(links.busiest(works, system.after, system.gpus))
      time.cycles, time.gpu_cycles = time.cycles + cycles, time.gpu_cycles + cycles * system.gpus
      time.elapsed = time.elapsed + covered(works, "ready")
      time.in_kernels = time.in_kernels + covered(tables.keep(works, "kernel"), "started")
      time.gpus, time[kind] = math.max(time.gpus, system.gpus), time[kind] + busy
    end
  end
  return time
end

---Rates are means over the GPUs, so they are worked out as if one GPU had done it all in turn.
---@param r gpux.Result
---@param arch gpux.Arch
---@param time table
---@param kernels gpux.Result[]
local function add_rates(r, arch, time, kernels)
  r.cycles, r.blocks, r.occupancy = time.gpu_cycles, r.blocks or 0, r.occupancy or {}
  rates.add(r, arch, #kernels)
  local is_mostly_copies = 2 * time.in_kernels < time.cycles
  if not is_mostly_copies and tables.sum(kernels, "cycles") <= time.gpu_cycles then
    r.bottleneck = bottleneck.of_sequence(kernels, arch)
  end
  r.cycles, r.seconds, r.gpus = time.cycles, time.elapsed / arch.clock, time.gpus
  sampling.add_shares(r)
  if r.links then
    links.judge(r, arch, time)
  end
  if is_mostly_copies and not tables.find(BEHIND_THE_SMS, r.bottleneck) then
    r.bottleneck = "copies"
  end
end

---@param arch gpux.Arch
---@param systems gpux.SystemWork[] one after another
---@return gpux.Result
return function(arch, systems)
  local launches, copies, copied = {}, {}, {}
  for _, system in ipairs(systems) do
    for _, work in ipairs(system.works) do
      if work.ended then
        table.insert(work.kernel and launches or copies, work.result)
        copied[#copied + 1] = work.counters
      end
    end
  end
  local time, counted = measure(systems), result.counted(tables.join(launches, copied))
  local r = result.add_up(counted)
  if time.cycles > 0 then
    add_rates(r, arch, time, tables.keep(counted, "kernel"))
  else
    rates.add(r, arch, #counted)
    r.cycles, r.seconds = 0, 0.0
  end
  r.launches, r.copies = launches, #copies > 0 and copies or nil
  return r
end
