-- A long kernel runs to its end and shows its progress, unless it is given a limit. No fault goes unnoticed.
local core = require "gpux.core"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local programs = require "cuda_programs"

local T = {}

local COUNT = [[
.entry count(.param .u64 out, .param .u32 n) {
  .reg .u64 %a; .reg .u32 %i, %n; .reg .pred %p;
  ld.param.u64 %a, [out]; ld.param.u32 %n, [n]; mov.u32 %i, 0;
  TOP: .pragma "nounroll"; add.u32 %i, %i, 1; setp.lt.u32 %p, %i, %n; @%p bra TOP;
  st.global.u32 [%a], %i;
}]]

local function count_to(n)
  local gpu <close> = gpux.device(helpers.small)
  local out = gpu:array("u32", 1)
  gpu:launch(gpux.ptx({ text = COUNT }):kernel(), { grid = 1, block = 1, args = { out, n }, timing = false })
  return out:get(0)
end

function T.test_a_kernel_of_120_million_instructions_ends()
  lu.assertEquals(count_to(40000000), 40000000)
end

function T.test_progress_is_reported_ever_less_often()
  local wall_clock, now = core.wall_clock, 0
  core.wall_clock = function()
    now = now + 5
    return now
  end
  local errors = helpers.errors_of(count_to, 1000000) -- 3 million instructions, in 12 pieces
  core.wall_clock = wall_clock
  local times = {}
  for seconds in errors:gmatch "gpux: kernel 'count' is still running after (%d+) s: 0 of 1 blocks done" do
    times[#times + 1] = tonumber(seconds)
  end
  lu.assertEquals(times, { 10, 20, 40 })
end

function T.test_max_cycles_is_a_flag_of_run()
  -- One thread's 1,000 dependent loads take at least a cycle each, and under 1,000 each.
  local command = "run v100 pointer_chase workload.steps=1000 --max-cycles "
  lu.assertEquals(helpers.cli(command .. "2e6"), 0)
  local status, _, errors = helpers.cli(command .. "1000")
  lu.assertEquals(status, 1)
  lu.assertStrContains(errors, "did not end within max_cycles (1000)")
  lu.assertEquals(helpers.cli(command .. "0"), 2)
end

function T.test_max_cycles_is_a_flag_of_exec_and_record()
  for _, command in ipairs { "exec --arch v100", "record -o limited.gpux" } do
    local status, _, errors = programs.gpux(("%s --max-cycles 1 -- %s"):format(command, programs.plain "every_command"))
    lu.assertNotEquals(status, 0)
    lu.assertStrContains(errors, "did not end within max_cycles (1)")
  end
end

local WAITER = [[
#include <chrono>
#include <thread>
__global__ void wait_for(volatile int *flag) { while (!*flag); }
int main(int count, char **) {
    int *flag;
    cudaMallocManaged(&flag, sizeof *flag);
    wait_for<<<1, 32>>>(flag);
    if (count > 1)
        std::thread([=] { std::this_thread::sleep_for(std::chrono::seconds(1)); *flag = 1; }).detach();
    return cudaDeviceSynchronize();
}]]

function T.test_a_kernel_may_poll_for_as_long_as_a_host_thread_could_answer()
  helpers.write("waiter.cu", WAITER)
  local command = "exec --arch v100 sms=1 -- " .. programs.build("waiter", "nvcc -cudart shared waiter.cu")
  lu.assertEquals(programs.gpux(command .. " with_a_thread"), 0)
  local status, _, errors = programs.gpux(command, "ulimit -t 60;")
  lu.assertNotEquals(status, 0)
  lu.assertStrContains(errors, "only polls memory")
end

local FAULTS_LATER = [[
local gpux = require "gpux"
local function queue_fault()
  local gpu = gpux.device "v100"
  local k = gpux.kernel("k", { "x:f32*" }, function(k, x) x[1000] = 1 end)
  gpu:stream():launch(k, { grid = 1, block = 1, args = { gpu:array("f32", 4) } })
end
]]

function T.test_a_fault_in_work_that_no_one_waits_for_fails_the_script()
  for _, ending in ipairs {
    "queue_fault()",
    "queue_fault(); collectgarbage(); collectgarbage()",
    "queue_fault(); os.exit(0)",
    "queue_fault(); os.exit(true, true)",
    "gpux.sweep { name = 's', arch = 'v100', workloads = gpux.workload { name = 'w', run = queue_fault } }",
  } do
    helpers.write("later.lua", FAULTS_LATER .. ending)
    local status, _, errors = helpers.cli "later.lua"
    lu.assertEquals(status, 1, ending)
    lu.assertStrContains(errors, "kernel 'k'")
  end
end

return T
