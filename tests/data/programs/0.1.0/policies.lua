-- Every kind of policy, and all that its functions are handed.
local common = require "common"
local gpux = require "gpux"

local same, has = common.same, common.has

local OF_BLOCK = { integer = "block warps blocks_per_sm", string = "kernel" }
local OF_LOAD = { integer = "pc address sectors lines warp.id" }
local EVENTS = {
  launch_start = OF_BLOCK,
  block_start = OF_BLOCK,
  block_end = OF_BLOCK,
  warp_start = { integer = "warp.id warp.block warp.index warp.sm warp.partition" },
  warp_end = { integer = "warp.id" },
  issue = { integer = "warp.id pc lanes mask", string = "instruction.opcode instruction.kind" },
  branch = { integer = "warp.id pc lanes mask taken", boolean = "diverges" },
  l1_hit = OF_LOAD,
  l1_miss = OF_LOAD,
  l1_fill = { integer = "address" },
  l1_evict = { integer = "address" },
}

-- Gives a policy of an SM all that one may have.
local function hearing(spec)
  spec.params, spec.period, spec.on = { depth = 1 }, 100, {}
  function spec.start(self)
    has(self, { integer = "params.depth arch.sms gpu sm.id", table = "resident" })
  end
  function spec.tick(self, counters, cycle)
    has(counters, { integer = "warp_instructions states.selected units.int.instructions shared.requests l1.misses" })
    same(math.type(cycle), "integer")
    self:count(spec.name .. "_ticks")
  end
  for name, fields in pairs(EVENTS) do
    spec.on[name] = function(self, event)
      has(event, fields)
      has(event, { integer = "cycle" })
      self:count(name, 1)
    end
  end
  return spec
end

local function start(self)
  has(self, { integer = "params.depth arch.sms gpu" })
end

local youngest = gpux.scheduler(hearing {
  name = "youngest",
  pick = function(self, ready, cycle)
    local warp = ready[#ready]
    has(warp, { integer = "id block index sm partition pc lanes", string = "state next.opcode next.kind" })
    same({ self.partition, self.params.depth }, { warp.partition, 2 })
    if not self.has_idled then
      self.has_idled = true
      return nil, cycle + 3
    end
    self:count(warp.next.unit == "ldst" and "to_ldst" or "to_others")
    return warp
  end,
})

local observer = hearing { name = "observer" }
function observer.on.launch_start(self)
  self:limit_blocks(1)
end

local prefetcher = hearing { name = "prefetcher" }
function prefetcher.on.l1_miss(self, event)
  self:prefetch(event.address + 256)
end

local least_used = gpux.replacement {
  name = "least_used",
  params = { depth = 1 },
  start = start,
  fill = function(self, line, tick)
    line.uses, line.filled = 0, assert(math.tointeger(tick))
    assert(line.address and (self.slice or self.sm.id))
  end,
  hit = function(_, line)
    line.uses = line.uses + 1
  end,
  victim = function(self, lines)
    self:count "victims"
    return lines[1].uses <= lines[#lines].uses and lines[1] or lines[#lines]
  end,
}

local arch = common.small:with {
  sm = {
    scheduler = youngest:with { depth = 2 },
    observer = gpux.observer(observer),
    placement = gpux.placement(hearing {
      name = "placement",
      pick = function(_, partitions, warp, cycle)
        assert(partitions[1].id and partitions[1].warps and warp.index and cycle)
        return partitions[#partitions]
      end,
    }),
  },
  l1 = {
    size = 512,
    unified = false,
    replacement = least_used,
    prefetcher = gpux.prefetcher(prefetcher),
    bypass = gpux.bypass(hearing {
      name = "bypass",
      bypass = function(self, load)
        has(load, OF_LOAD)
        self.loads = (self.loads or 0) + 1
        return self.loads == 1
      end,
    }),
  },
  ["l2.replacement"] = least_used,
  ["l3.replacement"] = least_used,
  ["dispatch.policy"] = gpux.dispatcher {
    name = "last",
    params = { depth = 1 },
    start = start,
    pick = function(self, sms, block, cycle)
      assert(sms[1].id and sms[1].blocks and block and cycle)
      self:count "dispatched"
      return sms[#sms]
    end,
  },
  ["sm.units.custom"] = {
    cores = 8,
    instruction = gpux.instruction {
      name = "multiply_add",
      params = { depth = 1 },
      start = start,
      compute = function(_, a, b, c)
        return a * b + c
      end,
    },
  },
}
same(tostring(arch.sm.scheduler), "youngest(depth=2)")

local sum_lines = gpux.kernel("sum_lines", { "lines:i32", "x:i32*", "out:i32*" }, function(k, lines, x, out)
  local sum = k:var("i32", 0)
  k:range(0, lines, function(line)
    sum:set(k:custom(x[32 * line + sum % 2], 2, sum))
    sum:set(sum + x[32 * line + sum % 2] - 1)
  end)
  out[k.block.x] = sum
end)
local gpu <close> = gpux.device(arch)
local out = gpu:array("i32", 2)
local r = gpu:launch(sum_lines, { grid = 2, block = 32, args = { 8, gpu:array("i32", 256, 1), out } })
same({ out:list(), r.counters.dispatched }, { { 16, 16 }, 2 })
for name in pairs(EVENTS) do
  assert(r.counters[name], name)
end
has(
  r.counters,
  { integer = "to_ldst victims youngest_ticks observer_ticks placement_ticks prefetcher_ticks bypass_ticks" }
)
assert(r.states.throttled > 0 and r.l1.bypassed_lines > 0 and r.l1.prefetched_sectors > 0)

common.write("first.lua", 'return require("gpux").scheduler { name = "first", pick = function(_, r) return r[1] end }')
same(tostring(common.small:with({ ["sm.scheduler"] = "first.lua" }).sm.scheduler), "first")
