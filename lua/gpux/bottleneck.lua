-- Names what limits a run: a resource that is nearly saturated, or else what the warps wait for.
local tables = require "gpux.tables"

local SATURATED = 0.7
local MOSTLY_EMPTY = 0.5

local bottleneck = { SATURATED = SATURATED }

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
  memory_queues = "accesses wait for miss registers or write buffers",
  execution_latency = "too few independent instructions hide the latency of arithmetic and shared memory",
  branch_latency = "warps mostly wait for branches",
  register_file = "the register banks are reading about as many operands as they can",
  instruction_fetch = "warps mostly wait for their instructions",
  scheduler = "warps mostly wait for a scheduler that holds them back",
  barrier = "warps mostly wait for each other at barriers",
}

local STALLS = {
  long_scoreboard = "memory_latency",
  membar = "memory_latency",
  drain = "memory_latency",
  lg_throttle = "memory_queues",
  mio_throttle = "shared",
  wait = "execution_latency",
  short_scoreboard = "execution_latency",
  branch_resolving = "branch_latency",
  no_instruction = "instruction_fetch",
  barrier = "barrier",
  throttled = "scheduler",
}

---@param amounts table<string, number>
---@return string
local function largest(amounts)
  local best
  for _, name in ipairs(tables.sorted_keys(amounts)) do
    if not best or amounts[name] > amounts[best] then
      best = name
    end
  end
  return best
end

---@param r gpux.Result with its rates
---@param arch gpux.Arch
---@param blocks number of a typical launch
---@param active number the share of the time for which an SM held one of its blocks
---@return string
function bottleneck.name(r, arch, blocks, active)
  -- An SM's resources are judged over the time for which it had work, so that a grid that fills
  -- one SM of many is still named after what that SM lacks.
  local units = {}
  for name, unit in pairs(r.units) do
    units[name] = unit.utilization / active
  end
  local of_chip = { dram = r.dram.utilization, l2 = r.l2.utilization, l3 = r.l3 and r.l3.utilization }
  local loads = tables.merge(units, of_chip, {
    crossbar = r.crossbar.utilization / active,
    issue = r.issue_utilization / active,
    register_file = r.register_file and r.register_file.utilization / active,
    -- These two share one stage.
    [r.l1.busy_cycles >= r.shared.passes and "l1" or "shared"] = (r.l1.utilization + r.shared.utilization) / active,
  })
  if of_chip[largest(of_chip)] >= SATURATED then
    return largest(loads)
  elseif active * arch.sms < MOSTLY_EMPTY * math.min(blocks, arch.sms) then
    return "dispatch"
  elseif loads[largest(loads)] >= SATURATED then
    return largest(loads)
  end

  local waits = { [largest(units)] = r.states.math_pipe_throttle, issue = r.states.not_selected }
  for state, name in pairs(STALLS) do
    waits[name] = (waits[name] or 0) + (r.states[state] or 0)
  end
  return largest(waits)
end

return bottleneck
