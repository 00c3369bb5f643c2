-- Every counter and derived field of a result, on a design that models them all.
local common = require "common"
local gpux = require "gpux"

local same = common.same

local COUNTERS = [[
  warp_instructions thread_instructions cycles sm_cycles resident_cycles warp_cycles states.selected
  states.not_selected states.wait states.short_scoreboard states.long_scoreboard states.math_pipe_throttle
  states.lg_throttle states.mio_throttle states.branch_resolving states.no_instruction states.barrier
  states.membar states.drain states.throttled units.tensor.instructions units.tensor.busy_cycles
  units.fp16.instructions units.fp16.busy_cycles units.custom.instructions units.custom.busy_cycles
  units.fp32.instructions units.fp32.busy_cycles units.int.instructions units.int.busy_cycles
  units.fp64.instructions units.fp64.busy_cycles units.sfu.instructions units.sfu.busy_cycles
  units.ldst.instructions units.ldst.busy_cycles icache.l0_fills icache.l1_fills register_file.reads
  register_file.reuses register_file.conflicts shared.requests shared.passes shared.conflicts
  constant.requests constant.passes constant.misses l1.local_loads l1.local_stores l1.spill_loads
  l1.spill_stores l1.async_copies l1.requests l1.sectors l1.hits l1.misses l1.merged l1.fetched_sectors
  l1.written_sectors l1.busy_cycles l1.bypassed_lines l1.prefetched_sectors tlb.misses crossbar.request_bytes
  crossbar.reply_bytes dram.read_bytes dram.write_bytes dram.requests dram.row_hits l2.requests l2.sectors
  l2.hits l2.misses l2.merged l2.fetched_sectors l2.written_sectors l2.remote_sectors l2.port_bytes
  l3.requests l3.sectors l3.hits l3.misses l3.merged l3.fetched_sectors l3.written_sectors l3.port_bytes
  cluster.requests cluster.bytes cluster.barriers links.requests links.wait_cycles links.pcie_bytes
  links.nvlink_bytes]]
local DERIVED = {
  integer = [[
    blocks registers l1.capacity l2.capacity l3.capacity occupancy.warps_per_sm occupancy.blocks_per_sm
    occupancy.carveout]],
  number = [[
    seconds ipc thread_ipc simd_efficiency issue_utilization units.fp32.utilization units.int.utilization
    units.fp64.utilization units.sfu.utilization units.ldst.utilization units.fp16.utilization
    units.tensor.utilization units.custom.utilization register_file.utilization shared.utilization l1.utilization
    crossbar.utilization l2.utilization l3.utilization dram.utilization l1.hit_rate l2.hit_rate l3.hit_rate
    dram.bytes_per_second dram.row_hit_rate occupancy.theoretical occupancy.achieved occupancy.waves
    links.utilization]],
  string = "bottleneck occupancy.limiter registers_from",
}

local everything = gpux.arch("h100"):with {
  sms = 2,
  l1 = { prefetcher = "next_line", bypass = gpux.bypass { name = "never", bypass = function() end } },
  l2 = { size = "256KiB", slices = 2, domains = 2 },
  l3 = { size = "1MiB", slices = 2 },
  sm = {
    scheduler = "warp_limiting",
    register_file = { banks = 2 },
    icache = { l0 = { size = "12KiB" } },
    units = {
      custom = {
        cores = 8,
        instruction = gpux.instruction {
          name = "zero",
          compute = function()
            return 0
          end,
        },
      },
    },
  },
  ["tlb.entries"] = 4,
  ["cluster.sms"] = 2,
  ["dram.channels"] = 2,
}

local CONSTANT = [[
  .version 7.0 .target sm_75 .address_size 64
  .const .u32 table[2] = { 3, 4 };
  .entry look(.param .u64 out) {
    .reg .u32 %r; .reg .u64 %a<3>;
    mov.u32 %r, %tid.x; mul.wide.u32 %a0, %r, 4; mov.u64 %a1, table; add.u64 %a1, %a1, %a0;
    ld.const.u32 %r, [%a1]; ld.param.u64 %a2, [out]; st.global.u32 [%a2], %r;
  }]]

local gather = gpux.kernel("gather", { "own:i32*", "peer:i32*", "host:i32*" }, function(k, own, peer, host)
  local i = k.block.x * 32 + k.thread.x
  k:cluster_barrier()
  own[i] = peer[i] + host[i] + k:custom(i)
end)

local r = gpux.run(
  everything,
  gpux.workload {
    name = "everything",
    run = function(gpu)
      local pair <close> = gpux.system { arch = gpu.arch, gpus = 2, link = "nvlink" }
      local left, right = pair.gpus[1], pair.gpus[2]
      local own = left:array("i32", 64)
      left:launch(gpux.ptx({ text = CONSTANT }):kernel(), { grid = 1, block = 1, args = { own } })
      same(own:get(0), 3)
      local args = { own, right:array("i32", 64, 1), left:host_array("i32", 64, 2) }
      left:launch(gather, { grid = 2, block = 32, cluster = 2, args = args })
      same(own:get(63), 3)
      return { answer = 42 }
    end,
  }
)
common.has(r, { integer = COUNTERS })
common.has(r, DERIVED)
same({ r.metrics.answer, #r.launches, r.gpus }, { 42, 2, 2 })
same({ r.launches[2].kernel, r.launches[2].grid, r.launches[2].block }, { "gather", { 2, 1, 1 }, { 32, 1, 1 } })

local in_states = 0
for _, cycles in pairs(r.states) do
  in_states = in_states + cycles
end
same(in_states, r.warp_cycles)
for _, cache in ipairs { r.l1, r.l2, r.l3 } do
  same(cache.hits + cache.misses, cache.sectors)
end
assert(r.links.nvlink_bytes >= 4 * 64 and r.links.pcie_bytes >= 4 * 64)
