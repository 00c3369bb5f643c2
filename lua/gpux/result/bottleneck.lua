-- Names what limits a run: its cycles are divided among their causes, and the largest share wins.
local network = require "gpux.arch.network"

-- The constants are fitted to what relieving each resource gains; see tests/lua/reliefs.lua.
local DRAM_PEAK = 0.9 -- of its bandwidth, after refreshes and turnarounds
local EXPOSED = 0.7 -- of a wait while other warps work, the part that lengthens the run

local bottleneck = {}

bottleneck.explanations = {
  pcie = "a PCIe link is moving about as many bytes as it can",
  nvlink = "a GPU's NVLinks are moving about as many bytes as they can",
  copies = "most of the time goes to copies that fill neither a link nor the memory",
  dram = "DRAM is moving about as many bytes as it can",
  l3 = "the L3 slices are moving about as many bytes as they can",
  l2 = "the L2 slices are moving about as many bytes as they can",
  crossbar = "the links between the SMs and L2 are full",
  l1 = "global accesses keep the L1 stage busy",
  shared = "shared-memory accesses keep the banks busy",
  issue = "the schedulers issue in nearly every cycle",
  fp32 = "the fp32 unit is busy",
  int = "the integer unit is busy",
  fp64 = "the fp64 unit is busy",
  fp16 = "the fp16 unit is busy",
  custom = "the custom unit is busy",
  tensor = "the tensor cores are busy",
  sfu = "the special-function unit is busy",
  ldst = "the load/store lanes are busy",
  dispatch = "the SMs mostly wait for blocks to start",
  memory_latency = "too few accesses are under way to hide the latency of global memory",
  memory_queues = "accesses wait for MSHRs or write buffers",
  execution_latency = "too few independent instructions hide the latency of arithmetic and shared memory",
  branch_latency = "warps mostly wait for branches",
  register_file = "the register banks are reading about as many operands as they can",
  instruction_fetch = "warps mostly wait for their instructions",
  scheduler = "warps mostly wait for a scheduler that holds them back",
  sleep = "warps mostly sleep",
  barrier = "warps mostly wait for each other at barriers",
}

local UNITS = { "fp32", "int", "fp64", "sfu", "fp16", "tensor", "custom" }
local PIPES = { "imad", table.unpack(UNITS) }

-- What shortens each state. A warp at a barrier mostly waits for whatever its block's others do.
local STALLS = {
  { "long_scoreboard", "memory_latency" },
  { "lg_throttle", "memory_latency" },
  { "membar", "memory_latency" },
  { "drain", "memory_latency" },
  { "wait", "execution_latency" },
  { "short_scoreboard", "execution_latency" },
  { "branch_resolving", "branch_latency" },
  { "no_instruction", "instruction_fetch" },
  { "sleeping", "sleep" },
  { "throttled", "scheduler" },
}

---@alias gpux.Amounts table<string, number> by the names of bottlenecks

---@param amounts gpux.Amounts
---@param name string
---@param amount number
local function add(amounts, name, amount)
  amounts[name] = (amounts[name] or 0) + amount
end

---@param amounts gpux.Amounts
---@return string
local function largest(amounts)
  local best, most = next(amounts)
  for name, amount in pairs(amounts) do
    if amount > most or amount == most and name < best then
      best, most = name, amount
    end
  end
  return best --[[@as string]]
end

---Integer multiplies on the fp32 lanes are limited by whichever of the two units has fewer cores.
---@param sm table
---@return string
local function multiplier_of(sm)
  return sm.units.int.cores < sm.units.fp32.cores and "int" or "fp32"
end

---Lanes that several units share are as busy as all of them make them, under the busiest's name.
---@param r gpux.Result
---@param sm table
---@return gpux.Amounts
local function unit_loads(r, sm)
  local loads, totals, leaders = { ldst = r.units.ldst.utilization }, {}, {}
  for _, name in ipairs(UNITS) do
    local unit, config = r.units[name], sm.units[name]
    if unit and unit.instructions > 0 then
      local owner = name ~= "tensor" and config.shares ~= "none" and config.shares or name
      loads[name] = unit.utilization
      add(totals, owner, unit.utilization * config.cores / sm.units[owner].cores)
      local leader = leaders[owner]
      leaders[owner] = leader and r.units[leader].instructions >= unit.instructions and leader or name
    end
  end
  local imad, limit = r.units.imad, multiplier_of(sm)
  if imad and imad.instructions > 0 then
    loads[limit] = math.max(loads[limit] or 0, imad.utilization)
    add(totals, "fp32", imad.utilization * sm.units.int.cores / sm.units.fp32.cores)
    leaders.fp32 = leaders.fp32 or limit
  end
  for owner, leader in pairs(leaders) do
    loads[leader] = math.max(loads[leader], totals[owner])
  end
  return loads
end

---By Little's law, from the latencies of an idle chip.
---@param r gpux.Result
---@param arch gpux.Arch
---@return number of_sms the share of L1's MSHRs or write buffers that is in use
---@return number of_slices the same of L2's MSHRs
local function queue_loads(r, arch)
  local l1, l2 = arch.l1, arch.l2
  if r.l2.sectors == 0 then
    return 0, 0
  end
  local lines_a_sector = r.l2.requests / r.l2.sectors
  local fetches = r.dram.read_bytes / l2.sector * lines_a_sector * (arch.dram.latency - l2.latency)
  local cycles_a_sector = lines_a_sector * l1.sector / l2.sector * (l2.latency - l1.latency)
  local reads, writes = r.l1.fetched_sectors * cycles_a_sector + fetches, r.l1.written_sectors * cycles_a_sector
  return math.max(reads / l1.mshrs, writes / l1.write_buffers) / (arch.sms * r.cycles),
    fetches / (l2.mshrs * l2.slices * r.cycles)
end

---No counter has the bytes at these ports. They are the links', less the padding of short requests and
---what merged or joined on the way.
---@param r gpux.Result
---@param arch gpux.Arch
---@return number of_gpcs the share of the busier direction of the GPCs' ports that is in use
---@return number of_slices the same of the rate at which L2 takes requests
local function port_loads(r, arch)
  if r.l2.requests == 0 then
    return 0, 0
  end
  local joined, merged = r.gpc and r.gpc.joined_reads or 0, r.crossbar.merged_writes or 0
  local all = r.l2.requests + joined + merged
  local sent = math.min(r.crossbar.request_bytes, r.l1.written_sectors * arch.l1.sector + all * arch.crossbar.header)
  local requests, replies = sent * r.l2.requests / all, r.crossbar.reply_bytes * (all - joined) / all
  local gpcs, inlet = network.gpcs(arch), arch.l2.request_share / 100 * arch.l2.bandwidth / arch.clock
  local at_gpcs = math.max(requests / arch.gpc.request_width, replies / arch.gpc.width)
  return gpcs > 0 and at_gpcs / (gpcs * r.cycles) or 0, inlet > 0 and requests / (inlet * r.cycles) or 0
end

---@param r gpux.Result
---@param arch gpux.Arch
---@return number # the share that is in use of the bus, of the banks or of the rate of activates
local function dram_load(r, arch)
  local dram = arch.dram
  local bytes = r.dram.read_bytes + r.dram.write_bytes * (1 + dram.write_overhead / 100)
  local opening = (r.dram.requests - r.dram.row_hits) * math.max(dram.row_miss / dram.banks, dram.activate_interval)
  return math.max(bytes / dram.bandwidth / DRAM_PEAK, opening / dram.channels) * arch.clock / r.cycles
end

---@param r gpux.Result
---@return "l1"|"shared" # the two share one stage
local function stage_of(r)
  return r.l1.busy_cycles >= r.shared.passes and "l1" or "shared"
end

---How busy each resource is while it has work.
---@param r gpux.Result
---@param arch gpux.Arch
---@param running number the share of the time that follows the first block's start
---@param active number the same for an SM, which may have no block for much of it
---@return gpux.Amounts
local function loads_of(r, arch, running, active)
  local loads, sm = unit_loads(r, arch.sm), arch.sm
  local queues_of_sms, queues_of_slices = queue_loads(r, arch)
  local ports_of_gpcs, ports_of_slices = port_loads(r, arch)
  if loads.tensor then -- an instruction may hold its core for longer than its FLOPs take
    loads.tensor = r.units.tensor.busy_cycles / (1.0 * arch.sms * sm.partitions * sm.units.tensor.cores * r.cycles)
  end
  loads.issue = r.issue_utilization
  loads.crossbar = r.crossbar.utilization
  loads.register_file = r.register_file and r.register_file.utilization
  loads[stage_of(r)] = r.l1.utilization + r.shared.utilization
  for name, load in pairs(loads) do
    loads[name] = load / active
  end
  loads.crossbar = math.max(loads.crossbar, ports_of_gpcs / running)
  loads.dram = dram_load(r, arch) / running
  loads.l2 = math.max(r.l2.utilization, ports_of_slices) / running
  loads.l3 = r.l3 and r.l3.utilization / running
  loads.memory_queues = math.max(queues_of_sms / active, queues_of_slices / running)
  return loads
end

---No counter has the barriers, but they are among the instructions that take no unit and do not jump.
---@param r gpux.Result
---@param sm table
---@return number
local function barrier_latency_cycles(r, sm)
  local others = r.units.ldst.instructions + r.states.branch_resolving / math.max(sm.branch_latency - 1, 1)
  for _, name in ipairs(PIPES) do
    others = others + (r.units[name] and r.units[name].instructions or 0)
  end
  return math.min(r.states.barrier, math.max(r.warp_instructions - others, 0) * sm.barrier_latency)
end

---The warps' cycles, by what they wait for.
---@param r gpux.Result
---@param arch gpux.Arch
---@param loads gpux.Amounts
---@return gpux.Amounts
---@return number total
local function waits_of(r, arch, loads)
  local states, waits, total = r.states, {}, r.states.selected
  local function wait(name, cycles)
    add(waits, name, cycles)
    total = total + cycles
  end
  for _, stall in ipairs(STALLS) do
    wait(stall[2], states[stall[1]] or 0)
  end
  wait("barrier", barrier_latency_cycles(r, arch.sm))
  wait("issue", EXPOSED * states.not_selected)
  local stage = stage_of(r)
  wait(loads.ldst > loads[stage] and "ldst" or stage, EXPOSED * states.mio_throttle)

  -- The wait for a unit grows with how busy it is, and with how long each instruction holds it.
  local weights, sum = {}, 0
  for _, name in ipairs(PIPES) do
    local unit = r.units[name]
    if unit and unit.instructions > 0 then
      local weight = unit.busy_cycles * math.sqrt(unit.busy_cycles / unit.instructions)
      add(weights, name == "imad" and multiplier_of(arch.sm) or name, weight)
      sum = sum + weight
    end
  end
  for _, name in ipairs(sum > 0 and UNITS or {}) do
    wait(name, EXPOSED * states.math_pipe_throttle * (weights[name] or 0) / sum)
  end
  return waits, total
end

---Divides a run's cycles among their causes, and adds them to `costs`.
---@param costs gpux.Amounts
---@param r gpux.Result with its rates
---@param arch gpux.Arch
---@param launches integer
---@param held integer cycles in which an SM held one of its blocks, summed
local function add_costs(costs, r, arch, launches, held)
  local dispatch = arch.dispatch
  local tick = dispatch.clock > 0 and arch.clock / dispatch.clock or 1
  local latency = dispatch.block_latency * tick
  local start = math.min(launches, 1) * math.min(latency, r.cycles - 1)
  local body = r.cycles - start
  local loads = loads_of(r, arch, body / r.cycles, math.max(held, 1) / (arch.sms * r.cycles))
  local refills = 0
  if r.blocks > 0 then
    local fit = r.occupancy
    local of_block = fit.warps_per_sm / fit.blocks_per_sm * math.max(dispatch.warp_interval, dispatch.warp_setup) * tick
    local first = math.min(r.blocks, arch.sms * fit.blocks_per_sm)
    local intervals = first / dispatch.first_wave + r.blocks - first
    local starting = math.max(intervals * dispatch.block_interval, math.ceil(r.blocks / arch.sms) * of_block)
    loads.dispatch = starting / body
    -- The first wave's mean block waits for half of that wave, and each later one for the latency.
    local waves = math.max(fit.waves, 1)
    refills = math.min((starting / waves / 2 + EXPOSED * (waves - 1) * latency) / body, 1)
  end

  -- The busiest resource takes over from the latencies as it fills.
  local busiest = largest(loads)
  local load = math.min(loads[busiest], 1)
  local bound = body * load * load * load
  add(costs, busiest, bound)
  add(costs, "dispatch", start + (body - bound) * refills)
  local waits, total = waits_of(r, arch, loads)
  for name, cycles in pairs(total > 0 and waits or {}) do
    add(costs, name, (body - bound) * (1 - refills) * cycles / total)
  end
end

---Of one launch, or of the sums of work that overlaps.
---@param r gpux.Result with its rates
---@param arch gpux.Arch
---@param launches integer
---@param held integer cycles in which an SM held one of its blocks, summed
---@return string
function bottleneck.name(r, arch, launches, held)
  local costs = {}
  add_costs(costs, r, arch, launches, held)
  return largest(costs)
end

---Of timed launches that each had their GPU to themselves. Their mean rates would hide what each lacks.
---@param launches gpux.Result[]
---@param arch gpux.Arch
---@return string
function bottleneck.of_sequence(launches, arch)
  local costs = {}
  for _, r in ipairs(launches) do
    if r.bottleneck == "pcie" or r.bottleneck == "nvlink" then
      add(costs, r.bottleneck, r.cycles)
    else
      add_costs(costs, r, arch, 1, r.resident_cycles)
    end
  end
  return largest(costs)
end

return bottleneck
