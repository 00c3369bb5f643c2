-- For each row of docs/limits.md, the inputs that are just past it. A case has:
--   1       the row's first cell
--   2       a function of the row's figure, which gives gpux's arguments
--   3       a part of the message, in which # stands for the figure as the page has it, without commas
--   status  1 unless given
--   is_slow it takes seconds, so it runs only with GPUX_SLOW_TESTS set
local binaries = require "binaries"
local encoding = require "gpux.exec.encoding"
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

---A sampled launch, one block at a time, in which each thread adds `trips` times.
local function vast(settings, shape, trips)
  return script(([[local adding = gpux.kernel("adding", {}, function(k)
      local sum = k:var("f32", 0)
      k:range(0, %d, function() sum:set(sum + 1) end)
      k:shared("f32", 1)[0] = sum
    end)
    gpux.device(gpu.arch:with { ["sm.max_blocks"] = 1, %s })
      :launch(adding, { %s, sampling = "skip" })]]):format(trips, settings, shape))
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
  { "cycles of one transfer", command "show v100 dram.bandwidth=1MB/s dram.channels=4096", "of # cycles", status = 2 },
  { "tags of a system's caches", command "run v100 vecadd sms=257 l1.size=1GiB", "the limit is #" },

  { "an array", script 'gpux.device({ sms = 1, ["dram.size"] = "1TiB" }):array("u8", PAST - 1)', "each under #" },
  { "an array", script 'gpu:host_array("u8", PAST - 1)', "each under #" },
  {
    "arrays that a device makes",
    script 'for _ = 1, PAST do gpu:array("u8", 0):free() end',
    "at most # arrays",
    is_slow = true,
  },
  { "a dimension of a grid", launch "grid = { 1, PAST }, block = 1", "from 1 to #" },
  { "blocks of a grid", launch "grid = { 1 << 20, (1 << 20) + 1 }, block = 1", "the limit is # blocks" },
  {
    "cycles of a device",
    vast('["sm.units.fp32.latency"] = 100000', "grid = 1 << 23, block = 1", 11000),
    "limit of # cycles",
    is_slow = true,
  },
  { "a counter", vast("", "grid = { 1 << 20, 1 << 20 }, block = 1024", 1024), "limit of #" },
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
  { "`block`", workload("reduce", "block=PAST"), "the limit of #" },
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

---A file with what `bytes_of` makes of one more than the limit, and the arguments that read it.
local function reading(arguments, bytes_of)
  return function(limit)
    helpers.write("past", bytes_of(limit + 1))
    return type(arguments) == "string" and arguments or arguments(limit)
  end
end

local SPMV = "run v100 spmv sms=1 workload.matrix=past"

local function market(sizes)
  return reading(SPMV, function(past)
    return "%%MatrixMarket matrix coordinate real general\n" .. sizes:format(past)
  end)
end

local FAT_BINARY = script [[local file = io.open "past"
  assert(require("gpux.cuda.fatbin").ptx(function(size) return file:seek "set" and file:read(size) end, 75))]]

add {
  {
    "a matrix's or an edge list's file",
    function(limit)
      helpers.shell(("rm -f past; truncate -s %d past"):format(limit + 1))
      return SPMV
    end,
    "the limit for a text file is #",
  },
  { "a matrix's rows, columns or entries", market "%d 1 9999999", "rows, and the limit is #" },
  { "a matrix's rows, columns or entries", market "1 %d 9999999", "columns, and the limit is #" },
  { "a matrix's rows, columns or entries", market "1 1 %d", "entries, and the limit is #" },
  { "rows of a nearly empty Matrix Market matrix", market "%d 1 0", "the limit is # rows" },
  {
    "dimensions of a `.npy` file",
    reading(script 'gpux.npy "past"', function(past)
      local header = ("{'descr': '|u1', 'fortran_order': True, 'shape': (%s)}"):format(("1,"):rep(past))
      return "\x93NUMPY\1\0" .. ("<s2"):pack(header) .. "x"
    end),
    "the limit is #",
  },
  {
    "a recording's last frame",
    reading("run v100 past sms=1", function(past)
      return binaries.recording { { ("x"):rep(9999), past } }
    end),
    "the limit is #",
    status = 2,
  },
  {
    "a program's pinned memory",
    reading("run v100 past sms=1", function(past)
      local about = { op = "about", program = "", arch = "", version = "", outputs = 0, kernels = {}, launches = "" }
      local allocate = { op = "allocate", address = 32 << 40, size = past, slack = 0, kind = "pinned" }
      return binaries.recording { encoding.encode(allocate), encoding.encode(about) }
    end),
    "the limit is #",
  },
  {
    "a fat binary",
    reading(FAT_BINARY, function(past)
      return binaries.fat():sub(1, 8) .. ("<i8"):pack(past)
    end),
    "the limit is #",
  },
  {
    "PTX in a fat binary",
    reading(FAT_BINARY, function(past)
      return binaries.fat(binaries.image(1, 75, "x", 0x8000, past))
    end),
    "the limit is #",
  },
  {
    "nesting of a point's metrics",
    script [[local metrics = {}
      for _ = 2, PAST do metrics = { metrics } end
      local deep = gpux.workload { name = "deep", run = function() return metrics end }
      gpux.sweep { name = "past", arch = gpu.arch, workloads = deep }]],
    "the limit of # levels",
  },
}

add(require "limit_cases_ptx")
add(require "limit_cases_sass")

---A script with `upto`, `sweep` of a workload that returns `metrics`, and `plot` of rows with the columns i, a and b.
local function study(text)
  return script([[
    local function upto(n) local list = {} for i = 1, n do list[i] = i end return list end
    local function nested(n) return n > 1 and { x = nested(n - 1) } or { x = 1 } end
    local metrics, thousand = {}, upto(1000)
    local work = gpux.workload { name = "w", params = { a = 1, b = 1, c = 1, d = 1 }, run = function()
      return metrics
    end }
    local vast = { workload = { a = thousand, b = thousand, c = thousand, d = thousand } }
    local function sweep(spec, run)
      spec.name, spec.arch, spec.workloads = "past", gpu.arch, spec.workloads or work
      return (run or gpux.sweep)(spec)
    end
    local function plot(count, spec)
      local some = sweep {}
      for i = 1, count do
        some.rows[i] = { arch = "a", workload = "w", status = "ok", point = {}, i = i, a = 1, b = metrics }
      end
      spec.x, spec.y = spec.x or "a", spec.y or "a"
      some:plot(spec)
    end
  ]] .. text)
end

add {
  { "designs of a sweep", study "sweep { vary = vast }", "the limit is #" },
  { "designs of a sweep", study "sweep { vary = vast, where = print }", "the limit is #" },
  { "designs of a sweep", study "sweep { vary = vast, sample = PAST }", "the limit is #" },
  { "designs of a sweep", study 'sweep({ vary = vast, minimize = "x", budget = PAST }, gpux.search)', "limit is #" },
  {
    "points of a sweep",
    study "sweep { vary = vast, sample = PAST // 2 + 1, workloads = { work, work } }",
    "the limit is #",
  },
  {
    "a search's `population`",
    study 'sweep({ minimize = "x", budget = 1, population = PAST }, gpux.search)',
    "from 2 to #",
  },
  { "a sweep's `timeout`", study "sweep { timeout = PAST }", "up to #" },
  {
    "names of a study's results and metrics",
    study [[local function run() return table.move(upto(PAST), 1, PAST, 0, {}) end
      sweep { workloads = gpux.workload { name = "w", run = run } }]],
    "limit of #",
    is_slow = true,
  },
  { "nesting of a table as columns", study 'sweep({}):add("c", function() return nested(PAST) end):print "c"', "of #" },
  { "nesting of JSON", study 'sweep({}):add("c", function() return nested(PAST) end):export "t.json"', "is #" },
  {
    "nesting of JSON",
    study [[local folder = sweep({}).folder
      io.open(folder .. "/manifest.json", "w"):write(("["):rep(PAST), ("]"):rep(PAST)):close()
      gpux.load(folder)]],
    "the limit is #",
  },

  { "rows of a figure", study "plot(PAST, {})", "limit of #", is_slow = true },
  { "panels", study 'plot(PAST, { panels = "i" })', "limit of #" },
  { "series", study 'plot(PAST, { series = "i" })', "limit of #" },
  {
    "layers in a stack",
    study 'for i = 1, PAST do metrics["m" .. i] = i end plot(1, { kind = "stacked", y = "b" })',
    "limit of #",
  },
  { "names along an axis", study 'plot(PAST, { kind = "bar", x = "i" })', "limit of #", is_slow = true },
  { "places for a value", study 'plot(math.ceil(PAST ^ (1 / 3)), { x = "i", series = "i", panels = "i" })', "of #" },
  { "characters in a title or a label", study 'plot(1, { title = ("é"):rep(PAST) })', "limit of #" },
  { "inches of height", study 'plot(PAST, { panels = "i", width = 2 })', "limit of #", is_slow = true },
}

return cases
