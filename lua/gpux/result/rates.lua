-- The fields of a result that follow from its counters. Rates come from sums, never from other rates.
local bottleneck = require "gpux.result.bottleneck"
local network = require "gpux.arch.network"

local rates = {}

rates.units = { "fp32", "int", "imad", "fp64", "sfu", "ldst", "fp16", "tensor", "custom" }

---@param part number
---@param whole number
---@return number
local function share(part, whole)
  return whole > 0 and part / whole or 0.0
end

---For how long one tensor core would work on a run's FLOPs at its peak.
---@param r gpux.Result
---@param peak table<string, integer>
---@return number
local function tensor_cycles(r, peak)
  local cycles = 0.0
  for _, factors in ipairs { "f16", "bf16", "tf32", "int8" } do
    cycles = cycles + share(r.tensor[factors .. "_flops"], peak[factors])
  end
  return cycles
end

---@param r gpux.Result
---@param arch gpux.Arch
---@param held integer
local function add_sm_rates(r, arch, held)
  local sm, sm_cycles = arch.sm, 1.0 * arch.sms * r.cycles
  r.ipc = r.warp_instructions / sm_cycles
  r.thread_ipc = r.thread_instructions / sm_cycles
  r.issue_utilization = r.ipc / (sm.partitions * sm.issue_width)
  r.occupancy.achieved = share(r.warp_cycles, held * (arch.totals.warps / arch.sms))
  for _, name in ipairs(rates.units) do
    local config, unit = sm.units[name == "imad" and "int" or name], r.units[name]
    local copies = name ~= "ldst" and name ~= "tensor" and config.per == "sm" and 1 or sm.partitions
    if unit then
      local core_cycles = name == "tensor" and tensor_cycles(r, config.flops) or unit.instructions * sm.warp_size
      if name == "imad" then -- a wide product passes twice
        core_cycles = math.max(core_cycles, unit.busy_cycles * math.min(config.cores, sm.warp_size))
      end
      unit.utilization = share(core_cycles, copies * config.cores * sm_cycles)
    end
  end
  if r.register_file then
    local ports = sm.partitions * sm.register_file.banks * sm.register_file.ports
    r.register_file.utilization = r.register_file.reads / (ports * sm_cycles)
  end
  r.shared.utilization = r.shared.passes / sm_cycles
  r.l1.utilization = r.l1.busy_cycles / sm_cycles
  local requests = r.crossbar.request_bytes / network.request_width(arch)
  r.crossbar.utilization = math.max(requests, r.crossbar.reply_bytes / arch.crossbar.width) / sm_cycles
end

---@param r gpux.Result
---@param arch gpux.Arch
local function add_memory_rates(r, arch)
  local running = r.cycles / arch.clock
  for _, level in ipairs { "l1", "l2", "l3" } do
    local cache = r[level]
    if cache then
      cache.hit_rate = share(cache.hits, cache.sectors)
      cache.utilization = cache.utilization or cache.port_bytes / (arch[level].bandwidth * running)
    end
  end
  r.dram.bytes_per_second = (r.dram.read_bytes + r.dram.write_bytes) / running
  r.dram.utilization = r.dram.bytes_per_second / arch.dram.bandwidth
  r.dram.row_hit_rate = share(r.dram.row_hits, r.dram.requests)
end

---@param r gpux.Result
---@param arch gpux.Arch
---@param launches integer
---@param held integer? cycles in which an SM held one of its blocks; `sm_cycles` unless given
---@return gpux.Result
function rates.add(r, arch, launches, held)
  r.simd_efficiency = share(r.thread_instructions, r.warp_instructions * arch.sm.warp_size)
  if r.cycles then
    r.seconds = r.cycles / arch.clock + launches * arch.dispatch.launch_latency
    held = held or r.sm_cycles
    add_sm_rates(r, arch, held --[[@as integer]])
    add_memory_rates(r, arch)
    r.bottleneck = bottleneck.name(r, arch, launches, held --[[@as integer]])
  end
  return r
end

return rates
