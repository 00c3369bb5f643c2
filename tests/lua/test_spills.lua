local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local programs = require "cuda_programs"
local ptxas_options = require "gpux.cuda.ptxas_options"

local T = {}

local ARCH = helpers.small:with { sm = { registers = 65536, max_threads = 2048, max_warps = 64 } }

---The lines for each N from 0, which may also name OFFSET.
local function each(count, lines)
  local all = {}
  for n = 0, count - 1 do
    all[n + 1] = lines:gsub("OFFSET", tostring(4 * n)):gsub("%f[N]N%f[%W]", tostring(n))
  end
  return table.concat(all, "\n")
end

local function ptx_of(body, directives, functions)
  return table.concat({
    ".version 8.0\n.target sm_80\n.address_size 64",
    functions or "",
    ".visible .entry k(.param .u64 data)",
    directives or "",
    "{ .reg .b64 %data; .reg .b32 %i, %t, %a<400>; .reg .f32 %sum, %x<400>, %y<400>; .reg .pred %p;",
    "ld.param.u64 %data, [data]; mov.u32 %t, %tid.x; mad.wide.u32 %data, %t, 4, %data;",
    "mov.f32 %sum, 0f00000000; mov.u32 %i, 0;",
    body,
    "st.global.f32 [%data], %sum; ret; }\n",
  }, "\n")
end

local TRIPS = 10

local function loop(body)
  local step = ("add.u32 %%i, %%i, 1; setp.lt.u32 %%p, %%i, %d; @%%p bra top;"):format(TRIPS)
  return 'top: .pragma "nounroll";' .. body .. step
end

local function loads(count)
  return each(count, "ld.global.f32 %xN, [%data+OFFSET];")
end

local function adds(count)
  return each(count, "add.f32 %sum, %sum, %xN;")
end

---Values that a loop updates, so that all are live at once in any order of the code.
local function carried(count)
  return loads(count) .. loop(each(count, "mul.f32 %xN, %xN, %xN;")) .. adds(count)
end

local function launch(source, settings)
  local gpu <close> = gpux.device(ARCH:with(settings or {}))
  gpu.code = "ptx"
  return gpu:launch(gpux.ptx(source):kernel(), { grid = 1, block = 32, args = { gpu:array("f32", 1024, 1) } })
end

local function spills(r)
  return r.l1.spill_stores + r.l1.spill_loads
end

function T.test_what_a_compiler_would_fit_does_not_spill()
  local swap = each(150, "mul.f32 %yN, %xN, %xN;") .. " bar.sync 0; " .. each(150, "mul.f32 %xN, %yN, %yN;")
  for name, body in pairs {
    ["loads long before their uses"] = loads(300) .. adds(300),
    ["loads that are summed before a barrier"] = loads(300) .. adds(300) .. "bar.sync 0;",
    ["guarded loads into variables that have no value yet"] = "setp.lt.u32 %p, %t, 64;"
      .. each(300, "@%p ld.global.f32 %xN, [%data+OFFSET]; add.f32 %sum, %sum, %xN;"),
    ["variables that take turns"] = loads(150) .. loop(swap) .. adds(150),
    ["addresses that can be made again"] = each(300, "xor.b32 %aN, %t, OFFSET;")
      .. loop(each(300, "st.global.u32 [%data], %aN;")),
    ["uniform counters"] = each(40, "mov.u32 %aN, %ctaid.x;") .. loads(230) .. loop(
      each(230, "mul.f32 %xN, %xN, %xN;") .. each(40, "add.u32 %aN, %aN, OFFSET;")
    ) .. each(40, "st.global.u32 [%data], %aN;") .. adds(230),
  } do
    lu.assertEquals(spills(launch { text = ptx_of(body) }), 0, name)
  end
end

function T.test_what_no_order_of_the_code_would_fit_spills()
  local callee = ".func f(.reg .b64 %data) { .reg .b32 %i; .reg .f32 %sum, %x<150>; .reg .pred %p; mov.u32 %i, 0; "
    .. "mov.f32 %sum, 0f00000000;"
    .. carried(150)
    .. "st.global.f32 [%data], %sum; ret; }"
  for name, text in pairs {
    ["a loop"] = ptx_of(carried(300)),
    ["a barrier"] = ptx_of(loads(300) .. "bar.sync 0;" .. adds(300)),
    ["a store"] = ptx_of(loads(300) .. "mad.wide.u32 %data, %t, 4, %data; st.global.f32 [%data], %sum;" .. adds(300)),
    ["a call"] = ptx_of(loads(150) .. "bar.sync 0; call f, (%data);" .. adds(150), "", callee),
  } do
    lu.assertTrue(launch({ text = text }).l1.spill_stores >= 300 - 255, name)
  end
end

local function with_options(text, line)
  return ptxas_options.attach(text, assert(ptxas_options.parse(line, false)))
end

function T.test_no_spills_by_ptxas_means_none_unless_the_arch_has_fewer_registers()
  local source = { text = ptx_of(carried(300)), registers = { k = 255 }, spills = { k = 0 } }
  lu.assertEquals(spills(launch(source)), 0)
  lu.assertTrue(launch(source, { ["sm.max_thread_registers"] = 200 }).l1.spill_stores >= TRIPS * (255 - 200))
end

function T.test_spills_by_ptxas_come_to_its_bytes()
  for _, bytes in ipairs { 8, 160, 400 } do -- without a loop, each store and load runs once
    local source = { text = ptx_of(loads(60) .. "bar.sync 0;" .. adds(60)), registers = { k = 128 } }
    source.spills = { k = bytes }
    lu.assertEquals(4 * spills(launch(source)), bytes)
  end
  local source = { text = ptx_of(carried(40)), registers = { k = 32 }, spills = { k = 160 } }
  local r = launch(source)
  lu.assertEquals(spills(r), 160 // 16 * (2 + 2 * TRIPS)) -- each value: a store and a load, and both in the loop
  lu.assertTrue(spills(launch(source, { ["sm.max_thread_registers"] = 24 })) >= spills(r) + 2 * TRIPS * 8)
  helpers.fails(function()
    gpux.ptx { text = source.text, spills = source.spills }
  end, "need its registers too")
end

-- As in a recording by the first release.
function T.test_a_count_without_spills_spills_only_at_a_limit()
  local text = ptx_of(carried(60))
  lu.assertEquals(spills(launch { text = text, registers = { k = 32 } }), 0)
  for _, limited in ipairs { with_options(text, "-maxrregcount=32"), ptx_of(carried(60), ".maxnreg 32") } do
    lu.assertTrue(launch({ text = limited, registers = { k = 32 } }).l1.spill_stores >= TRIPS * (60 - 32))
  end
end

function T.test_maxrregcount_holds_without_ptxas_and_yields_to_directives()
  local function limited(line, directives)
    local r = launch { text = with_options(ptx_of(carried(60), directives), line) }
    return { math.min(r.registers, 60), r.l1.spill_stores >= TRIPS * 12 }
  end
  lu.assertEquals(limited "-maxrregcount=32", { 32, true })
  lu.assertEquals(limited "-maxrregcount 8", { 24, true })
  lu.assertEquals(limited("-maxrregcount=32", ".maxnreg 48"), { 48, true })
  lu.assertEquals(limited("-maxrregcount=32", ".maxntid 256"), { 60, false })
end

-- What ptxas 13.0 makes of each load, by nvdisasm.
function T.test_cache_options_reach_the_loads_that_they_reach_in_ptxas()
  for line, passes_by in pairs {
    ["-dlcm=cg"] = { [".global"] = true, [""] = true, [".global.cg"] = true },
    ["-flcm=cg"] = { [".global"] = true, [""] = true, [".global.cg"] = true, [".global.ca"] = true },
    ["-dlcm=cg -flcm=ca"] = {},
    ["-dscm=cg"] = { [".global.cg"] = true },
  } do
    for _, form in ipairs { ".global", "", ".global.ca", ".global.cg", ".global.nc", ".global.L1::evict_last" } do
      local body = ("ld%s.u32 %%t, [%%data]; and.b32 %%t, %%t, 0; mad.wide.u32 %%data, %%t, 4, %%data;"):format(form)
      local r = launch { text = with_options(ptx_of(loop(body)), line) }
      lu.assertEquals(r.l1.hits < TRIPS, passes_by[form] == true, line .. " on ld" .. form)
    end
  end
end

function T.test_fmad_and_the_level_of_optimisation_take_effect()
  local function instructions(body, line)
    return gpux.ptx({ text = with_options(ptx_of(body), line) }):kernel():info().instructions
  end
  local product = loads(1) .. "mul.f32 %y0, %x0, %x0; add.f32 %sum, %y0, %x0;"
  lu.assertEquals(instructions(product, "--fmad false"), instructions(product, "--fmad true") + 1)
  local rolled = carried(2)
  local counted = rolled:gsub('.pragma "nounroll";', "")
  lu.assertEquals(instructions(counted, "-O0"), instructions(rolled, "-O3"))
  lu.assertTrue(instructions(counted, "-O3") > instructions(rolled, "-O3"))
end

local HEAVY = [[
  extern "C" __global__ void heavy(float *x, int n) {
    float a[48], sum = 0;
    for (int i = 0; i < 48; i++) a[i] = x[threadIdx.x + 32 * i];
    for (int j = 0; j < n; j++)
      for (int i = 0; i < 48; i++) a[i] = a[i] * x[j] + a[(i + 7) % 48];
    for (int i = 0; i < 48; i++) sum += a[i];
    x[threadIdx.x] = sum;
  }
  int main() {
    float *x;
    cudaMalloc(&x, 1 << 16);
    heavy<<<1, 32>>>(x, 1);
    return cudaDeviceSynchronize();
  }]]

function T.test_every_route_follows_ptxas_and_reports_it()
  helpers.skip_without "nvcc"
  helpers.write("heavy.cu", HEAVY)
  local _, _, said = helpers.shell "nvcc -cudart shared -maxrregcount=32 -Xptxas -v -o heavy heavy.cu"
  local stores, loaded = said:match "(%d+) bytes spill stores, (%d+) bytes spill loads"
  local reported = (stores + loaded) // 4
  helpers.write(
    "heavy.lua",
    [[local gpux = require "gpux"
      return gpux.workload { name = "heavy", run = function(gpu)
        local kernel = gpux.cuda("heavy.cu", { flags = "-maxrregcount=32" }):kernel()
        gpu:launch(kernel, { grid = 1, block = 32, args = { gpu:array("f32", 1 << 14), 1 } })
      end }]]
  )
  lu.assertEquals(programs.gpux "record -o heavy.gpux --code ptx -- ./heavy", 0)
  for _, command in ipairs { "exec --arch t4 -- ./heavy", "run t4 heavy.gpux", "run t4 heavy.lua" } do
    local _, output, errors = programs.gpux((command:gsub(" ", " --code ptx ", 1)))
    stores, loaded = (output .. errors):match "spills: (%d+) stores and (%d+) loads"
    lu.assertNotNil(stores, errors)
    lu.assertAlmostEquals(stores + loaded, reported, reported / 10, command)
  end
end

return T
