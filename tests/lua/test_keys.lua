-- Every arch key has an effect, and every counter counts. test_system.lua has those of the links,
-- tests/engine/test_clusters.c those of clusters, test_policies.lua those of policies, and test_code.lua sm.isa.
local arch = require "gpux.arch"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local result = require "gpux.result"
local tables = require "gpux.base.tables"

local T = {}

local everything = gpux.kernel("everything", { "x:i32*", "y:f64*" }, function(k, x, y)
  local i, tile = k.block.x * k.block_dim.x + k.thread.x, k:shared("i32", 1024)
  local sum, product, wide = k:var "i32", k:var("f32", 1), k:var("f64", 1)
  k:range(0, (i & 3) + 3, function(step)
    local at = (i * 97 + step * 1031) & 16383
    sum:set(sum + x[at] + x[at & 255])
    product:set(k:exp2(k:sin(product) * product * product))
    wide:set(wide * wide * wide)
    y[at] = wide
  end)
  tile[k.thread.x * 2], tile[k.thread.x * 2 + 1] = sum, sum
  k:fence()
  k:barrier()
  k:atomic_add(x, 16384, tile[k.thread.x] + product:to "i32")
  y[i] = wide
end)

-- A constant, a copy, a chain of fp16 instructions and one for each tensor type, in too few registers.
local function on_halves()
  local lines = {
    ".const .u32 one = 1; .shared .u32 tile; mov.u32 %r1, one; ld.const.u32 %r1, [%r1]; ld.param.u64 %x, [x];",
    "cp.async.ca.shared.global [tile], [%x], 4; cp.async.wait_all;",
    ("fma.rn.f16x2 %r0, %r0, %r0, %r0; fma.rn.f32 %r9, %r1, %r1, %r1;"):rep(9),
  }
  for _, form in ipairs { "k8 f32.f16.f16.f32", "k8 f32.bf16.bf16.f32", "k4 f32.tf32.tf32.f32", "k16 s32.s8.s8.s32" } do
    local mma = "mma.sync.aligned.m16n8" .. form:gsub(" ", ".row.col.") .. " {%r2,%r3,%r4,%r5}, {%r0,%r0}, {%r0}, "
    table.insert(lines, (mma .. "{%r2,%r3,%r4,%r5}; fma.rn.f32 %r9, %r1, %r1, %r1;"):rep(4))
  end
  return table.concat(lines)
end
local halves = gpux
  .ptx({ text = ".entry halves(.param .u64 x) .maxnreg 7 { .reg .b64 %x; .reg .b32 %r<10>;\n" .. on_halves() .. "}" })
  :kernel()

-- Long code that reads many registers and constants.
local function on_supplies()
  local lines = { ".const .u32 table[128]; .reg .b32 %r<9>; mov.u32 %r0, table; mov.u32 %r8, 0; again:" }
  for i = 0, 39 do
    table.insert(lines, ("ld.const.u32 %%r7, [%%r0+%d];"):format(({ 0, 64, 0, 128, 192, 32, 320, 0 })[i % 8 + 1]))
    for sum = 4, 6 do
      table.insert(lines, ("fma.rn.f32 %%r%d, %%r1, %%r2, %%r7;"):format(sum))
    end
  end
  return table.concat(lines) .. "add.u32 %r8, %r8, 1; setp.lt.u32 %p, %r8, 2; @%p bra again;"
end
local supplies = gpux.ptx({ text = ".entry supplies() { .reg .pred %p;\n" .. on_supplies() .. "}" }):kernel()

-- What is rare: a sleep, a fence for the system, a return, wide shared accesses, a constant for each lane,
-- floating-point atomics, and stores to one word in each L2 domain.
local rarities = gpux.ptx({
  text = [[
.func again(.param .u32 depth) {
  .reg .pred %p; .reg .b32 %r;
  ld.param.u32 %r, [depth]; sub.u32 %r, %r, 1; setp.eq.u32 %p, %r, 0; @%p ret;
  { .param .u32 less; st.param.u32 [less], %r; call again, (less); }
}
.entry rarities(.param .u64 x) {
  .reg .b64 %x; .reg .b32 %r<5>; .shared .align 16 .b8 tile[4096]; .const .u32 table[32];
  ld.param.u64 %x, [x]; nanosleep.u32 0;
  { .param .u32 depth; st.param.u32 [depth], 3; call again, (depth); }
  mov.u32 %r0, %tid.x; and.b32 %r0, %r0, 7; mov.u32 %r1, tile; mad.lo.u32 %r0, %r0, 16, %r1;
  ld.shared.v4.u32 {%r1, %r2, %r3, %r4}, [%r0];
  mov.u32 %r0, %laneid; mov.u32 %r1, table; mad.lo.u32 %r0, %r0, 4, %r1;
  ld.const.u32 %r1, [%r0]; and.b32 %r1, %r1, 0; add.u32 %r0, %r0, %r1; ld.const.u32 %r1, [%r0];
  red.global.add.f32 [%x], %r1; red.global.add.f32 [%x+4096], %r4;
  st.global.u32 [%x], %r1; st.global.u32 [%x], %r2; st.global.u32 [%x+4096], %r1; st.global.u32 [%x+4096], %r2;
  fence.sc.sys; st.global.u32 [%x], %r3;
}]],
}):kernel()

-- Small enough that every resource is short.
local base = gpux.arch {
  sms = 2,
  sm = {
    max_blocks = 3,
    barrier_interval = 2,
    register_file = { banks = 1 },
    constant = { size = 256, ways = 2, l2 = { size = 512, line = 64 } },
    icache = { l0 = { size = 512 }, l1 = { size = "2KiB" }, ways = 2, prefetch = 2 },
    shared = { size = "16KiB" },
    units = {
      int = { multiplier = "fp32" },
      fp64 = { cores = 2 },
      sfu = { cores = 2 },
      fp16 = { cores = 8 },
      tensor = { flops = { bf16 = 128, tf32 = 64, int8 = 256 } },
    },
  },
  crossbar = { write_merging = 8 },
  gpc = { sms = 2, width = 64, request_width = 64, multicast = 2 },
  l1 = { size = "20KiB", mshrs = 64, banks = 32, tag_banks = 4 },
  tlb = { entries = 8, page = "8KiB" },
  l2 = { size = "16KiB", slices = 2, domains = 2, ways = 4, bandwidth = "64B/cycle", latency_spread = 100 },
  l3 = { size = "64KiB", slices = 2, ways = 4, line = 256, sector = 64, bandwidth = "64B/cycle", latency = 400 },
  dram = {
    channels = 2,
    banks = 2,
    bandwidth = "60GB/s",
    write_batch = 4,
    turnaround = "20ns",
    refresh = { duration = "200ns" },
  },
}

local function run(design)
  local gpu <close> = gpux.device(design)
  return result.sum(design, {
    gpu:launch(everything, { grid = 8, block = 192, args = { gpu:array("i32", 16385), gpu:array("f64", 16384) } }),
    gpu:launch(halves, { grid = 3, block = 192, args = { gpu:array("i32", 1) } }),
    gpu:launch(supplies, { grid = 2, block = 192, args = {} }),
    gpu:launch(rarities, { grid = 2, block = 64, args = { gpu:array("i32", 1025) }, stack = 1024 }),
  })
end

local function outcome(design)
  local ran, r = pcall(run, design)
  return ran and { r.seconds, r.states } or r
end

local lock = gpux.kernel("lock", { "x:i32*" }, function(k, x)
  k:loop(function()
    return k:atomic_cas(x, 0, 0, 1):ne(0)
  end, function() end)
  k:atomic_exchange(x, 0, 0)
end)

local function finishes_a_lock(design)
  local gpu <close> = gpux.device(design)
  return (pcall(gpu.launch, gpu, lock, { grid = 1, block = 2, args = { gpu:array("i32", 1) }, max_cycles = 1e5 }))
end

-- Other keys take the value of the rule for their last word, or are halved, or grow if that would do nothing.
local OTHER = {
  ["sm.warp_size"] = 64,
  ["sm.issue_width"] = 2,
  ["sm.scheduler"] = "round_robin",
  ["sm.placement"] = "hashed",
  ["l1.prefetcher"] = "next_line",
  ["dispatch.policy"] = "packed",
  ["sm.divergence"] = "stack",
  ["sm.max_warps"] = 12,
  ["sm.max_threads"] = 384,
  ["sm.max_block_threads"] = 128,
  ["sm.registers"] = 8192,
  ["sm.max_thread_registers"] = 8,
  ["sm.register_unit"] = 256,
  ["sm.icache.l1.size"] = "8KiB",
  ["sm.icache.l0.starts_warm"] = false,
  ["sm.constant.l2.line"] = 128,
  ["sm.system_fence_latency"] = 5000,
  ["sm.register_file.ports"] = 2,
  ["sm.register_file.reuse"] = false,
  ["sm.units.fp32.shares"] = "int",
  ["sm.units.tensor.f32_passes"] = 2,
  ["sm.units.int.multiplier"] = "own",
  ["sm.shared.unit"] = "8KiB",
  ["sm.shared.reserved"] = "2KiB",
  ["sm.shared.carveouts"] = { "16KiB" },
  ["sm.shared.lane_groups"] = true,
  ["sm.shared.carveout_choice"] = "driver",
  ["crossbar.write_merging"] = 0,
  ["l1.reserved"] = "4KiB",
  ["l1.allocation"] = "on_miss",
  ["l1.stores"] = "write_through",
  ["crossbar.header"] = 32,
  ["l1.size"] = "16KiB",
  ["l1.unified"] = false,
  ["l2.line"] = 256,
  ["l2.slices"] = 4,
  ["l2.private"] = true,
  ["l2.clock"] = "500MHz",
  ["l2.atomics.sector_interval"] = 100,
  ["l2.access_size"] = 128,
  ["l2.fetch_size"] = 128,
  ["l2.interleave"] = 1024,
  ["l2.reads_partial_sectors"] = true,
  ["dram.page_policy"] = "closed",
  ["dram.activate_interval"] = "50ns",
  ["dram.write_recovery"] = "50ns",
  ["dram.size"] = "64KiB",
  ["dram.scheduler"] = "fcfs",
  ["dram.queue"] = 1,
  ["dram.refresh.scope"] = "channel",
  ["dispatch.block_interval"] = 50,
  ["dispatch.first_wave"] = 4,
  ["dispatch.gpc_run"] = 1,
  ["dispatch.clock"] = "1GHz",
  ["dispatch.store_drain"] = 50,
}
local BY_LAST_WORD = {
  per = "sm",
  shares = "fp32",
  placement = "random",
  replacement = "random",
  stage = "perfect",
  mshrs = 1,
  write_buffers = 1,
  sector = 128,
}

-- What a key needs beside it to matter.
local BESIDE = {
  ["sm.shared.carveout_choice"] = { ["sm.max_blocks"] = 1 },
  ["l2.interleave"] = { ["l2.slices"] = 4 },
  ["dispatch.gpc_run"] = { sms = 4 },
}

local function other_value(key)
  local value, word = OTHER[key.name], key.name:match "[^.]*$"
  if value == nil then
    value = BY_LAST_WORD[word]
  end
  if value ~= nil then
    return value
  end
  value = base[key.name]
  if key.unit == "seconds" then
    return value / 2
  end
  return (word:find "latency$" or value == 0 or value <= 1 and word:find "interval$") and value + 9 or value // 2
end

local function is_of_policies(name)
  for _, part in ipairs { "custom", "bypass", "prefetched", "observer", "throttled", "warp_group", "warp_limit" } do
    if name:find("%." .. part) then
      return true
    end
  end
end

function T.test_every_key_has_an_effect()
  local usual = outcome(base)
  lu.assertEquals(outcome(base:with { name = "renamed" }), usual)
  lu.assertIsTable(usual)
  local idle = {}
  for _, key in ipairs(arch.keys) do
    if
      not key.read_only
      and not arch.is_label(key.name)
      and not is_of_policies(key.name)
      and not key.name:find "^pcie%."
      and not key.name:find "^nv"
      and not key.name:find "^cluster%."
      and key.name ~= "sm.isa"
      and key.name ~= "sm.reconvergence_latency"
    then
      local before = base:with(BESIDE[key.name] or {})
      local changed = before:with { [key.name] = other_value(key) }
      if key.name == "sm.divergence" then
        lu.assertEquals({ finishes_a_lock(base), finishes_a_lock(changed) }, { true, false })
      elseif pcall(lu.assertEquals, outcome(changed), BESIDE[key.name] and outcome(before) or usual) then
        table.insert(idle, key.name)
      end
    end
  end
  lu.assertEquals(idle, {})
end

function T.test_reconvergence_takes_time_in_machine_code()
  helpers.skip_without "ptxas"
  helpers.skip_without "nvdisasm"
  local function resolving(latency)
    local gpu <close> = gpux.device(base:with { sm = { isa = "sm_90", reconvergence_latency = latency } })
    local args = { gpu:array("i32", 16385), gpu:array("f64", 16384) }
    return gpu:launch(everything, { grid = 1, block = 32, args = args, code = "sass" }).states.branch_resolving
  end
  lu.assertTrue(resolving(0) < 1000 and resolving(2000) >= 2000 - 1)
end

function T.test_every_counter_counts()
  local r = run(base)
  for _, name in ipairs(result.counters) do
    lu.assertTrue(
      name:find "^links%." ~= nil or name:find "^cluster%." ~= nil or is_of_policies(name) or tables.get(r, name) > 0,
      name
    )
  end
end

function T.test_no_share_passes_one()
  local function check(t, path)
    for name, value in pairs(t) do
      if type(value) == "table" then
        check(value, path .. name .. ".")
      elseif type(name) == "string" and (name:find "utilization" or name:find "rate" or name == "achieved") then
        lu.assertTrue(value > 0 and value <= 1, path .. name)
      end
    end
  end
  check(run(base), "")
  for _, narrow in ipairs { "dram.bandwidth", "l2.bandwidth", "l3.bandwidth" } do
    check(run(base:with { [narrow] = "100MB/s" }), narrow .. ": ")
  end
  check(run(base:with { ["crossbar.width"] = 1 }), "crossbar: ")
end

return T
