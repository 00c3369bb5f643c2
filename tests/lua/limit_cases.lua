-- For each row of docs/limits.md, the inputs that are just past it. A case has:
--   1       the row's first cell
--   2       a function of the row's figure, which gives gpux's arguments
--   3       a part of the message, in which # stands for the figure as the page has it, without commas
--   status  1 unless given
--   is_slow it takes seconds, so it runs only with GPUX_SLOW_TESTS set
local helpers = require "helpers"

local cases = {}

local function add(list)
  table.move(list, 1, #list, #cases + 1, cases)
end

---A script with `gpux`, a device `gpu`, and PAST for one more than the limit.
local function script(text)
  return function(limit)
    local start = 'local gpux = require "gpux"; local gpu = gpux.device { sms = 1, ["l2.size"] = "64KiB" }; '
    helpers.write("past.lua", start .. text:gsub("PAST", limit + 1))
    return "past.lua"
  end
end

local function command(text)
  return function(limit)
    return (text:gsub("PAST", limit + 1))
  end
end

local function kernel(body)
  return script(('gpux.kernel("past", {}, function(k) %s end)'):format(body))
end

local function launch(fields)
  return script(('gpu:launch(gpux.kernel("idle", {}, function() end), { %s })'):format(fields))
end

local KEYS = [[sms sm.partitions sm.max_warps sm.max_block_threads sm.registers sm.max_thread_registers
  sm.shared.size l1.size l2.size l3.size dram.size]]
for key in KEYS:gmatch "%S+" do
  add { { ("`%s`"):format(key), command("show v100 " .. key .. "=PAST"), "to #", status = 2 } }
end

add {
  { "GPUs in a system", script "gpux.system { arch = gpu.arch, gpus = PAST }", "from 1 to #" },
  { "GPUs in a system", command "run v100 all_reduce sms=1 workload.gpus=PAST", "from 1 to #" },
  {
    "counters of a launch's policies",
    script [[local counting = gpux.observer { name = "counting", on = { warp_start = function(self)
        for i = 1, PAST do self:count("c" .. i) end
      end } }
      gpux.run(gpu.arch:with { ["sm.observer"] = counting }, gpux.workload("vecadd"):with { n = 1 })]],
    "#",
  },

  { "an array", script 'gpux.device({ sms = 1, ["dram.size"] = "1TiB" }):array("u8", PAST - 1)', "each under #" },
  { "an array", script 'gpu:host_array("u8", PAST - 1)', "each under #" },
  {
    "arrays that a device makes",
    script 'for _ = 1, PAST do gpu:array("u8", 0):free() end',
    "at most # arrays",
    is_slow = true,
  },
  { "a dimension of a grid", launch "grid = { 1, PAST }, block = 1", "from 1 to #" },
  { "a thread's `stack`", launch "grid = 1, block = 1, stack = PAST", "from 1 to #" },

  {
    "instructions of a Lua kernel",
    kernel "for _ = 1, PAST do k:fence() end",
    "can have # instructions",
    is_slow = true,
  },
  {
    "nesting of `k:when`, `k:range` and `k:loop`",
    kernel [[local p = k.lane:eq(0)
      local function nest(depth) if depth > 0 then k:when(p, function() nest(depth - 1) end) end end
      nest(PAST)]],
    "can nest # deep",
  },
  { "elements of a `k:shared`", kernel 'k:shared("u8", PAST)', "from 1 to #" },
  { "elements of a `k:private`", kernel 'k:private("u8", PAST)', "from 1 to #" },
  { "rows or columns of a tile", kernel 'k:sum_tile("f32", PAST, 8)', "from 1 to #" },
}

local function workload(name, settings)
  return command(("run v100 %s sms=1 %s"):format(name, settings:gsub("%S+", "workload.%0")))
end

---The least `n` whose product with `other` is past the limit; without `other`, whose square is.
local function product(name, other, settings)
  return function(limit)
    local n = (other and limit // other or math.floor(math.sqrt(limit))) + 1
    return workload(name, ("n=%d %s"):format(n, settings or ""))(limit)
  end
end

add {
  { "a parameter, such as `n`", workload("vecadd", "n=PAST"), "from 1 to #" },
  { "a parameter, such as `n`", workload("bfs", "n=1099511627776"), "from 1 to #" },
  { "`block`", workload("reduce", "block=PAST"), "from 1 to #" },
  { "entries of a random matrix or graph", product("spmv", 32), "the limit is #" },
  { "entries of a random matrix or graph", product("bfs", 12), "the limit is #" },
  { "`fma_chain`'s `fmas`", workload("fma_chain", "fmas=PAST"), "from 1 to #" },
  { "`fma_chain`'s `ilp`", workload("fma_chain", "ilp=PAST"), "from 1 to #" },
  { "`all_reduce`'s `n`", workload("all_reduce", "n=PAST"), "from 1 to #" },
  { "`all_reduce`'s `channels`", workload("all_reduce", "channels=PAST"), "from 1 to #" },
}
for _, input in ipairs {
  product "sgemm",
  product "hgemm",
  product "stencil",
  product "transpose",
  product "mandelbrot",
  product("attention", 64, "heads=1"),
  product("cache_thrash", 32),
  product("pointer_chase", 16),
} do
  add { { "elements of one array", input, "the limit is #" } }
end

return cases
