local dkjson = require "dkjson"
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local profile_text = require "gpux.observe.profile_text"
local result = require "gpux.result"
local tables = require "gpux.base.tables"

local T = {}

local WORKLOADS = {
  bfs = { n = 600 },
  histogram = { n = 3000 },
  mandelbrot = { n = 24 },
  reduce = { n = 3000 },
  sgemm = { n = 40 },
  spmv = { n = 300 },
  transpose = { n = 70 },
}

local function line_with(profile, text)
  local found = tables.keep(profile, function(line)
    return (line.text or ""):find(text, 1, true)
  end)
  lu.assertEquals(#found, 1, text)
  return found[1]
end

local function profile_of(kernel, block, warp_size)
  local gpu <close> = gpux.device(helpers.small:with { ["sm.warp_size"] = warp_size or 32 })
  gpu.code = "ptx"
  return gpu:launch(kernel, { grid = 1, block = block, args = { gpu:array("f32", 8192) }, profile = true }).profile
end

function T.test_lines_add_up_to_the_counters_and_change_none()
  for _, name in ipairs(tables.sorted_keys(WORKLOADS)) do
    for _, warp_size in ipairs { 4, 32, 64 } do
      local arch, work = helpers.at_width(warp_size), gpux.workload(name):with(WORKLOADS[name])
      local r = gpux.run(arch, work, { profile = true, timeline = { sms = 1, to = 2000 }, pipeline = true })
      for _, counter in ipairs(result.counters) do
        if
          counter:find "^states"
          or counter:find "^units"
          or counter:find "^l1"
          or counter:find "^shared"
          or counter:find "^warp"
          or counter:find "^thread"
        then
          local sum = 0
          for _, line in ipairs(r.profile) do
            sum = sum + (tables.get(line, counter) or 0)
          end
          lu.assertEquals(sum, tables.get(r, counter) or 0, name .. " " .. counter)
        end
      end
      for _, line in ipairs(r.profile) do
        lu.assertStrContains(line.file, "workloads/" .. name .. ".lua")
      end
      r.profile, r.timeline, r.pipeline = nil, nil, nil
      lu.assertEquals(r, gpux.run(arch, work))
    end
  end
end

function T.test_sectors_conflicts_and_lanes_follow_from_theory()
  local kernel = gpux.kernel("theory", { "x:f32*" }, function(k, x)
    local t, tile = k.thread.x, k:shared("f32", 4096)
    local dense = x[t]
    local strided = x[t * 8]
    local broadcast = x[7]
    tile[t] = dense
    tile[t * 4 + 1024] = strided
    k:when((t & 3):eq(0), function()
      x[t + 4096] = broadcast
    end)
    k:when(t:gt(1000), function()
      x[0] = 1
    end)
  end)
  for _, lanes in ipairs { 32, 64 } do
    local profile, warps = profile_of(kernel, 128, lanes), 128 // lanes
    lu.assertEquals(line_with(profile, "local dense").l1.sectors, 128 * 4 // 32)
    lu.assertEquals(line_with(profile, "local dense").l1.requests, warps)
    lu.assertEquals(line_with(profile, "local strided").l1.sectors, 128)
    lu.assertEquals(line_with(profile, "local broadcast").l1.sectors, warps)
    lu.assertEquals(line_with(profile, "tile[t] =").shared.conflicts, 0)
    -- Every 32 threads reach 8 of the 32 banks: four passes where one would do.
    lu.assertEquals(line_with(profile, "tile[t * 4").shared.conflicts, 128 // 32 * 3)
    local quarter = line_with(profile, "x[t + 4096]")
    lu.assertEquals(quarter.thread_instructions / quarter.warp_instructions, lanes / 4)
    lu.assertEquals(line_with(profile, "x[0] = 1").warp_instructions, 0)
  end
end

function T.test_a_stall_is_on_the_line_that_waits()
  local kernel = gpux.kernel("stall", { "x:f32*" }, function(k, x)
    local loaded = x[0]
    local used = loaded + 1
    k:barrier()
    x[1] = used
  end) -- the threads return here
  local profile = profile_of(kernel, 32)
  lu.assertEquals(line_with(profile, "local loaded").states.long_scoreboard, 0)
  lu.assertEquals(line_with(profile, "local used").states.long_scoreboard, helpers.small.dram.latency - 1)
  lu.assertEquals(line_with(profile, "x[1] = used").states.barrier, helpers.small.sm.barrier_latency - 1)
  lu.assertEquals(line_with(profile, "the threads return here").warp_instructions, 1)
end

local CUDA = [[
__device__ float twice(float v) { return v + v; }
__device__ float fetch(float *p) { return twice(*p); }
__global__ void k(float *x) {
	float a = fetch(x);
	x[64] = a + fetch(x + 32);
}]]

local PTX = [[
.entry k(.param .u64 x) {
  .reg .b64 %rd<2>; .reg .f32 %f<6>;
  ld.param.u64 %rd1, [x];
  .loc 1 2 43, function_name $fetch, inlined_at 1 4 12
  ld.global.f32 %f1, [%rd1];
  .loc 1 1 35, function_name $twice + 4, inlined_at 1 2 43
  add.f32 %f2, %f1, %f1;
  .loc 1 2 43, function_name $fetch, inlined_at 1 5 14
  ld.global.f32 %f3, [%rd1+128];
  .loc 1 1 35, function_name $twice + 4, inlined_at 1 2 43
  add.f32 %f4, %f3, %f3;
  .loc 1 5 2
  add.f32 %f5, %f2, %f4;
  st.global.f32 [%rd1+256], %f5;
  .loc 1 6 1
  ret;
}
.file 1 "/another/machine/NAME"]]

local function places(profile)
  return tables.map(profile, function(line)
    return line.line .. (line.inlined_at and " at " .. line.inlined_at.line or "")
  end)
end

function T.test_inlined_cuda_is_listed_under_the_kernels_own_line()
  helpers.write("inlined.cu", CUDA)
  local profile = profile_of(gpux.ptx(helpers.write("inlined.ptx", (PTX:gsub("NAME", "inlined.cu")))):kernel(), 32)
  lu.assertEquals(places(profile), { "1 at 4", "2 at 4", "5", "1 at 5", "2 at 5", "6" })
  lu.assertEquals(profile[2].l1.sectors, 1)
  lu.assertEquals(profile[3].warp_instructions, 2)
  lu.assertEquals(profile[6].text, "}")
  local text = table.concat(profile_text(profile), "\n")
  lu.assertStrMatches(text, ".*\n +4 +float a = fetch%(x%);\n +1 +32%.0 [^\n]*> inlined.cu:1  __device__ float twice.*")
end

function T.test_nvcc_with_lineinfo()
  helpers.skip_without "nvcc"
  helpers.write("real.cu", CUDA)
  lu.assertEquals(helpers.shell "nvcc -ptx -lineinfo -arch=compute_75 real.cu -o real.ptx", 0)
  local loads = tables.keep(profile_of(gpux.ptx(helpers.scratch .. "/real.ptx"):kernel(), 32), function(line)
    return line.l1.fetched_sectors > 0
  end)
  lu.assertEquals(places(loads), { "2 at 4", "2 at 5" })
end

function T.test_a_missing_source_leaves_the_figures()
  local profile = profile_of(gpux.ptx({ text = (PTX:gsub("NAME", "absent.cu")) }):kernel(), 32)
  lu.assertEquals(#profile, 6)
  lu.assertNil(profile[3].text)
  lu.assertStrContains(table.concat(profile_text(profile), "\n"), "absent.cu has no such lines, or cannot be read")
end

function T.test_ptx_without_locations_is_its_own_source()
  local profile = profile_of(gpux.ptx({ text = (PTX:gsub("  %.loc[^\n]*\n", "")) }):kernel(), 32)
  lu.assertEquals(places(profile), { "4", "5", "6", "7", "8", "9", "10" })
  lu.assertEquals(line_with(profile, "st.global.f32").l1.written_sectors, 1)
end

function T.test_only_timed_launches_that_ended_count()
  local kernel = gpux.kernel("store", { "i:i32", "x:f32*" }, function(_, i, x)
    x[i] = 1
  end)
  local function run(second)
    local function launches(gpu)
      local options = { grid = 1, block = 1, args = { 0, gpu:array("f32", 1) } }
      lu.assertEquals(#gpu:launch(kernel, tables.merge(options, { profile = true })).profile, 2)
      pcall(gpu.launch, gpu, kernel, tables.merge(options, second(gpu)))
    end
    return gpux.run(helpers.small, { name = "two", run = launches }, { profile = true }).profile[1].l1.requests
  end
  local function with(fields)
    return function()
      return fields
    end
  end
  lu.assertEquals({ run(with {}), run(with { timing = false }), run(with { block = 4096 }) }, { 2, 1, 1 })
  helpers.fails(function()
    run(with { max_cycles = 1 })
  end, "a launch failed")
end

function T.test_wrong_requests()
  local gpu <close> = gpux.device(helpers.small)
  local kernel = gpux.kernel("nothing", {}, function() end)
  local wrong = {
    { { profile = "yes" }, 'profile: got "yes"' },
    { { profile = true, timing = false }, "timing = false" },
    { { timeline = "out.json" }, "true or a table" },
    { { timeline = { form = 1 } }, "did you mean 'from'" },
    { { timeline = { from = 5, to = 5 } }, "the window's end: got 5" },
    { { timeline = { sms = { 3 } } }, "from 0 to 2" },
    { { timeline = { file = helpers.scratch } }, "ordinary file" },
    { { timeline = { file = helpers.scratch .. "/a\0b" } }, "zero byte" },
    { { pipeline = { partition = 4 } }, "partition: got 4" },
  }
  for _, case in ipairs(wrong) do
    helpers.fails_here(function()
      gpu:launch(kernel, tables.merge({ grid = 1, block = 1 }, case[1])) -- here
    end, case[2])
  end
  helpers.fails(function()
    gpux.run("v100", "vecadd", { profil = true })
  end, "did you mean 'profile'")
end

function T.test_the_command_line_prints_a_table_a_kernel_or_json()
  local command = "run v100 bfs sms=2 workload.n=300 --profile"
  local _, text = helpers.cli(command)
  lu.assertStrMatches(text, ".*Summary.*Profile of bfs_expand.*edges%[edge%].*Profile of bfs_advance.*")
  for line in text:gmatch "[^\n]+" do
    lu.assertTrue(#line <= 120, line)
  end
  local r = gpux.run(gpux.arch("v100"):with { sms = 2 }, gpux.workload("bfs"):with { n = 300 }, { profile = true })
  lu.assertEquals(dkjson.decode((select(2, helpers.cli(command .. " --json")))).profile, r.profile)
end

function T.test_nsight_compute_knows_every_metric_in_the_docs()
  helpers.skip_without "ncu"
  local _, known = helpers.shell "ncu --query-metrics --chip ga100"
  for metric in files.read(helpers.home .. "/docs/results.md"):gmatch "`(%w+__[%w_]+)%." do
    lu.assertNotNil(known:find("\n" .. metric .. " ", 1, true), metric)
  end
end

return T
