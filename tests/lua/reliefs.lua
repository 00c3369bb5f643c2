-- For each name of a bottleneck, the keys that relieve it: twice the rate, or half the latency.
local gpux = require "gpux"
local tables = require "gpux.base.tables"

local reliefs = {}

local DOUBLED = {
  dram = { "dram.bandwidth", "dram.banks" },
  l3 = { "l3.bandwidth" },
  l2 = { "l2.bandwidth" },
  crossbar = { "crossbar.width", "crossbar.request_width", "gpc.width", "gpc.request_width" },
  l1 = { "l1.width", "l1.banks", "l1.tag_banks" },
  shared = { "sm.shared.banks" },
  issue = { "sm.issue_width" },
  register_file = { "sm.register_file.ports" },
  ldst = { "sm.units.ldst.cores" },
  memory_queues = { "l1.mshrs", "l1.write_buffers", "l2.mshrs", "l2.write_buffers" },
  instruction_fetch = { "sm.icache.l1.width" },
}

local HALVED = {
  dram = { "dram.turnaround", "dram.activate_interval" },
  dispatch = { "dispatch.block_latency", "dispatch.block_interval", "dispatch.warp_interval", "dispatch.warp_setup" },
  memory_latency = { "l1.latency", "l2.latency", "l2.remote_latency", "l3.latency", "dram.latency", "dram.row_miss" },
  execution_latency = { "sm.shared.latency", "sm.constant.latency" },
  branch_latency = { "sm.branch_latency" },
  barrier = { "sm.barrier_latency" },
  instruction_fetch = { "sm.icache.l1.latency" },
}

for _, unit in ipairs { "fp32", "int", "fp64", "fp16", "sfu", "tensor" } do
  DOUBLED[unit] = { ("sm.units.%s.cores"):format(unit) }
  table.insert(HALVED.execution_latency, ("sm.units.%s.latency"):format(unit))
end

reliefs.names = tables.sorted_keys(tables.merge(DOUBLED, HALVED))

function reliefs.apply(arch, name)
  local values, changes = arch:table(), {}
  for _, key in ipairs(DOUBLED[name] or {}) do
    changes[key] = 2 * tables.get(values, key)
  end
  local lender = values.sm.units[name] and values.sm.units[name].shares or "none"
  if lender ~= "none" then
    changes[DOUBLED[lender][1]] = 2 * values.sm.units[lender].cores
  end
  for _, key in ipairs(HALVED[name] or {}) do
    local value = tables.get(values, key)
    changes[key] = math.type(value) == "integer" and (value + 1) // 2 or value / 2
  end
  return arch:with(changes)
end

---The run, and the speed-up from each relief. Units that it leaves idle are not tried.
function reliefs.measure(arch, workload)
  local r, speedups = gpux.run(arch, workload), {}
  for _, name in ipairs(reliefs.names) do
    local resource = r.units[name] or r[name]
    local is_idle = resource and resource.utilization == 0 or name == "l3" and not r.l3
    speedups[name] = is_idle and 1 or r.cycles / gpux.run(reliefs.apply(arch, name), workload).cycles
  end
  return r, speedups
end

return reliefs
