-- The CUDA runtime's rules, and what `exec` and `record` make of a program's errors and threads.
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local programs = require "cuda_programs"
local properties = require "gpux.exec.properties"

local T = {}

local V100, plain, pass = "--arch v100 sms=8", programs.plain, programs.pass

local function record(options, command)
  os.remove(helpers.scratch .. "/made.gpux")
  local status, _, errors = programs.gpux(("record -o made.gpux %s -- %s"):format(options, command))
  return status, files.exists(helpers.scratch .. "/made.gpux"), errors
end

function T.test_calls_get_an_h100s_answers_and_mistakes_do_not_fail_the_run()
  local r = pass("--arch h100 sms=8", plain("answers", "13"))
  lu.assertEquals({ #r.problems, r.failures }, { 4, nil })
end

function T.test_a_capture_forbids_what_cuda_forbids()
  pass(V100, plain "capture_rules")
  lu.assertEquals({ table.unpack({ record(V100, plain "capture_rules") }, 1, 2) }, { 0, true })
end

function T.test_a_graph_keeps_its_branches_copies_and_host_functions()
  local live = pass(V100, plain "branching_graph")
  local first, second, third, next_first = table.unpack(live.launches)
  lu.assertTrue(second.started < first.ended and third.started > math.max(first.ended, second.ended))
  lu.assertTrue(next_first.started > third.ended)
  lu.assertEquals(record(V100, plain "branching_graph"), 0)
  lu.assertEquals(gpux.run(gpux.arch("v100"):with { sms = 8 }, helpers.scratch .. "/made.gpux").cycles, live.cycles)
end

function T.test_work_that_was_not_done_fails_a_program_that_never_looks()
  lu.assertNil(pass(V100, plain "careless").failures)
  for _, case in ipairs {
    { "faults_unseen", "", "outside its device allocation" },
    { "careless", "sm.max_block_threads=128", "a block cannot be 256" },
    { "careless", "sm.max_warps=4", "does not fit" },
  } do
    local options, command = V100 .. " " .. case[2], plain(case[1])
    local r = pass(options, command, 1)
    lu.assertEquals(r.exit_status, 0)
    lu.assertStrContains(r.failures[1], case[3])
    lu.assertEquals(programs.gpux(("exec %s -- %s"):format(options, command)), 1)
    lu.assertEquals({ table.unpack({ record(options, command) }, 1, 2) }, { 1, false })
  end
  lu.assertEquals({ table.unpack({ record("--keep", plain "strays") }, 1, 2) }, { 1, true })
end

function T.test_only_threads_in_no_fixed_order_make_a_run_unrepeatable()
  local in_turn = "sh -c " .. files.shell_quote(plain "careless" .. " >/dev/null && " .. plain "careless")
  for command, repeatable in pairs {
    [plain "threads_in_turn"] = true,
    [in_turn] = true,
    [plain "threads_at_once"] = false,
    [plain "threads_and_forks"] = false,
  } do
    local r, _, errors = pass(V100, command)
    lu.assertEquals({ r.repeatable, not errors:find "no fixed order" }, { repeatable, repeatable }, command)
    lu.assertEquals(not select(3, record(V100, command)):find "no fixed order", repeatable, command)
  end
end

function T.test_mallocs_heap_grows_after_its_module_has_loaded()
  helpers.write(
    "heap.cu",
    [[#include <cstdio>
      __device__ int mebibytes, got;
      __global__ void take() { got = (malloc(mebibytes << 20) != nullptr) + 2 * (malloc(mebibytes << 20) != nullptr); }
      int main() {
        int value = 32;
        cudaMemcpyToSymbol(mebibytes, &value, sizeof value);
        cudaDeviceSetLimit(cudaLimitMallocHeapSize, 48 << 20);
        take<<<1, 1>>>();
        cudaMemcpyFromSymbol(&value, got, sizeof value);
        puts(value == 1 ? "CHECK PASS" : "CHECK FAIL");
      }]]
  )
  local program = programs.build("heap", "nvcc -cudart shared heap.cu")
  pass(V100, program)
  lu.assertEquals(record(V100, program), 0)
  lu.assertEquals(gpux.run("v100", helpers.scratch .. "/made.gpux").metrics.outputs.exact, 1)
end

function T.test_attributes_are_an_h100s()
  local attributes = properties.attributes(gpux.arch "h100")
  -- As the card answered, by cudaDeviceAttr.
  local card = [[4=64 21=131072 22=131072 26=16384 29=2048 36=2619000 37=5120 44=1 49=32768 54=2046 57=65536
    62=2048 68=2046 69=268435456 72=2097120 78=1 86=0 90=1 97=232448 108=32768000 109=134217728 126=4 129=1]]
  for number, value in card:gmatch "(%d+)=(%d+)" do
    lu.assertEquals(attributes[tonumber(number)], tonumber(value), number)
  end
  lu.assertNil(attributes[148])
end

-- From the data sheets and the programming guide.
function T.test_attributes_follow_the_arch()
  for name, expected in pairs {
    k80 = { bus = 384, shared = 48, registers = 65536, preemption = 0, persists = false },
    p100 = { bus = 4096, shared = 48, registers = 65536, preemption = 1, persists = false },
    v100 = { bus = 4096, shared = 96, registers = 65536, preemption = 1, persists = false },
    t4 = { bus = 256, shared = 64, registers = 65536, preemption = 1, persists = false },
    a100 = { bus = 5120, shared = 163, registers = 65536, preemption = 1, persists = true },
    l40 = { bus = 384, shared = 99, registers = 65536, preemption = 1, persists = true },
    h100_pcie = { bus = 5120, shared = 227, registers = 65536, preemption = 1, persists = true },
    b200 = { bus = 8192, shared = 227, registers = 65536, preemption = 1, persists = true },
  } do
    local a = properties.attributes(gpux.arch(name))
    local got = { bus = a[37], shared = a[97] >> 10, registers = a[12], preemption = a[90], persists = a[108] > 0 }
    lu.assertEquals(got, expected, name)
  end
end

return T
