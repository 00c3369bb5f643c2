-- Every arch key has an effect, and every counter counts. test_system.lua has those of the links,
-- tests/engine/test_clusters.c those of clusters, test_policies.lua those of policies, and test_code.lua sm.isa.
local arch = require "gpux.arch"
local gpux = require "gpux"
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
    table.insert(lines, (mma .. "{%r2,%r3,%r4,%r5};"):rep(4))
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

-- Small enough that every resource is short.
local base = gpux.arch {
  sms = 2,
  sm = {
    max_blocks = 3,
    register_file = { banks = 1 },
    constant = { size = 256, ways = 2 },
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
  l1 = { size = "20KiB", mshrs = 64, banks = 32, tag_banks = 4 },
  tlb = { entries = 8, page = "8KiB" },
  l2 = { size = "16KiB", slices = 2, domains = 2, ways = 4, bandwidth = "64B/cycle" },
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

-- Other keys are halved, or take the value of the rule for their last word.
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
  ["sm.register_file.ports"] = 2,
  ["sm.register_file.reuse"] = false,
  ["sm.units.fp32.shares"] = "int",
  ["sm.units.int.multiplier"] = "own",
  ["sm.shared.unit"] = "8KiB",
  ["sm.shared.reserved"] = "2KiB",
  ["sm.shared.carveouts"] = { "16KiB" },
  ["l1.size"] = "16KiB",
  ["l1.unified"] = false,
  ["l2.line"] = 256,
  ["l2.slices"] = 4,
  ["l2.private"] = true,
  ["dram.size"] = "64KiB",
  ["dram.scheduler"] = "fcfs",
  ["dram.queue"] = 1,
  ["dram.refresh.scope"] = "channel",
  ["dispatch.block_interval"] = 50,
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

local function other_value(key)
  local value, word = OTHER[key.name], key.name:match "[^.]*$"
  if value == nil then
    value = BY_LAST_WORD[word]
  end
  if value ~= nil then
    return value
  end
  return word == "latency" and base[key.name] + 9 or key.unit == "seconds" and base[key.name] / 2 or base[key.name] // 2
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
  for _, key in ipairs(arch.keys) do
    if
      not key.read_only
      and not arch.is_label(key.name)
      and not is_of_policies(key.name)
      and not key.name:find "^pcie%."
      and not key.name:find "^nv"
      and not key.name:find "^cluster%."
      and key.name ~= "sm.isa"
    then
      local changed = base:with { [key.name] = other_value(key) }
      if key.name == "sm.divergence" then
        lu.assertEquals({ finishes_a_lock(base), finishes_a_lock(changed) }, { true, false })
      else
        lu.assertNotEquals(outcome(changed), usual, key.name)
      end
    end
  end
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
