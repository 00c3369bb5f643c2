-- gpux exec, on a plain C program and, where there is nvcc, on real CUDA.
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local programs = require "cuda_programs"

local T = {}

local V100, plain, pass = "--arch v100 sms=8", programs.plain, programs.pass

local function exec(command, before)
  return programs.gpux(("exec %s -- %s"):format(V100, command), before)
end

function T.test_each_runtime_copies_and_launches()
  for _, version in ipairs { "11.0", "12", "13" } do
    local r =
      pass(V100 .. " sm.warp_size=" .. ({ ["12"] = 64, ["13"] = 16, ["11.0"] = 32 })[version], plain("basics", version))
    lu.assertEquals({ #r.launches, #r.kernels, r.kernels[1].kernel, r.kernels[1].launch_count }, { 2, 1, "scale", 2 })
    lu.assertEquals(r.launches[1].grid, { 4, 1, 1 })
    lu.assertEquals(r.cycles, r.launches[1].cycles + r.launches[2].cycles)
    lu.assertEquals(r.dram.read_bytes, 64) -- the least fetch for a counter, as the arrays were copied into L2
  end
  local cold = pass(V100 .. " --flush-caches", plain "basics")
  lu.assertEquals(cold.dram.read_bytes, 2 * (1024 + 64))
end

-- The offsets and sizes are those of driver_types.h in CUDA 12.0, 12.9 and 13.0. The struct of 11 is
-- the start of that of 12.
function T.test_properties_have_each_runtimes_layout()
  local layouts = {
    ["11.0"] = { sms = 388, l2 = 616, blocks = 712, size = 728 },
    ["12"] = { sms = 388, l2 = 616, blocks = 712, size = 1032 },
    ["13"] = { sms = 384, l2 = 596, blocks = 688, size = 1008 },
  }
  for version, at in pairs(layouts) do
    local _, bytes = pass(V100 .. " sm.warp_size=64", plain("describes", version))
    local function int(offset)
      return (string.unpack("i", bytes, offset + 1))
    end
    lu.assertEquals(
      { string.unpack("z", bytes), int(308), int(360), int(at.sms), int(at.l2), int(at.blocks) },
      { "gpux v100", 32, 7, 8, 6 << 20, 32 }
    )
    lu.assertEquals(bytes:sub(at.size, at.size + 1), "\0\xEE", version)
  end
end

function T.test_kernels_reach_managed_and_pinned_memory()
  local r = pass(V100, plain "shared_memory")
  lu.assertEquals({ r.launches[1].links.pcie_bytes, r.launches[2].links.pcie_bytes }, { 0, 1024 })
  pass(V100, plain "polls")
  lu.assertEquals(pass(V100, plain "shared_memory"), r)
end

function T.test_streams_follow_the_default_streams_rules()
  local r, output = pass(V100, plain "streams")
  local first, second, legacy, apart, third, last = table.unpack(r.launches)
  lu.assertTrue(second.started < first.ended and apart.started < first.ended)
  lu.assertTrue(legacy.started > math.max(first.ended, second.ended))
  lu.assertTrue(third.started > legacy.ended and last.started > third.ended)
  -- The events also count one copy, at 16 GB/s after the latencies of a launch and of PCIe.
  local v100 = gpux.arch "v100"
  local copy = v100.dispatch.launch_latency + v100.pcie.latency + 1024 / 16e9
  lu.assertAlmostEquals(tonumber(output:match "%S+") / 1000, last.ended / 1380e6 + copy, 1e-11)

  local serial = pass(V100 .. " --serial", plain "streams")
  lu.assertEquals(serial.cycles, serial.kernels[1].cycles)
  local copying = pass(V100 .. " --timed-copies", plain "streams")
  lu.assertEquals({ #copying.copies, copying.links.pcie_bytes }, { 5, 5 * 1024 })
end

function T.test_a_captured_stream_runs_at_each_launch_of_its_graph()
  local r, _, errors = pass(V100, plain "graphs")
  lu.assertEquals(#r.launches, 2)
  lu.assertStrContains(errors, "cudaStreamSynchronize failed with cudaErrorStreamCaptureUnsupported")
end

function T.test_wrong_calls_get_cudas_errors_and_a_message()
  local r, _, errors = pass(V100 .. " --code ptx", plain "wrong_calls", 1)
  lu.assertEquals(#r.launches, 1)
  lu.assertStrContains(errors, "cudaGraphCreate is not supported: gpux has no CUDA graphs")
  lu.assertStrMatches(errors, ".*kernel 'textured' cannot run: [^\n]*tex%.1d.*")
  lu.assertStrContains(table.concat(r.problems), "textured")
  lu.assertStrContains(errors, "warning: cudaMalloc failed with cudaErrorMemoryAllocation: the size is negative")
  lu.assertStrContains(errors, "warning: cudaFree failed with cudaErrorInvalidValue: no live CUDA allocation")
  lu.assertStrContains(errors, "warning: cudaSetDevice failed with cudaErrorInvalidDevice\n")
  lu.assertNotStrContains(table.concat(r.problems), "cudaFree")
  lu.assertEquals({ #r.failures, r.exit_status }, { 2, 0 })
end

function T.test_a_small_overrun_passes_and_a_far_one_is_a_sticky_error()
  local r, _, errors = pass(V100 .. " --profile", plain "strays", 1)
  lu.assertEquals(#r.launches, 2)
  lu.assertStrMatches(errors, ".*reads 4 bytes at offset 419%d%d%d%d, outside its device allocation of 1,024 bytes.*")
  lu.assertStrContains(errors, "there is no profile")
end

function T.test_threads_forks_and_scripts_share_the_device()
  lu.assertEquals(#pass(V100, plain "threads_and_forks").launches, 25)
  local script = files.shell_quote(plain "basics" .. " >/dev/null && " .. plain("basics", "13"))
  lu.assertEquals(#pass(V100, "sh -c " .. script).launches, 4)
end

function T.test_the_program_keeps_its_input_output_and_status()
  lu.assertEquals({ table.unpack({ exec(plain "echoes", "printf 'a b' |") }, 1, 2) }, { 7, "a b" })
  local status, output, errors = exec(plain "crashes")
  lu.assertEquals({ status, output }, { 128 + 11, "" })
  lu.assertStrMatches(errors, ".*ended by a signal.*\nscale +1 .*")
  lu.assertEquals(exec(plain "leaves_in_a_call", "timeout 60 env"), 11)
end

function T.test_observers_see_a_programs_kernels()
  local r = pass(V100 .. " --profile --timeline timeline.json", plain "streams")
  local executions = 0
  for _, line in ipairs(r.profile) do
    executions = executions + line.warp_instructions
  end
  lu.assertEquals(executions, r.warp_instructions)
  lu.assertStrContains(files.read(helpers.scratch .. "/timeline.json"), "scale")
end

function T.test_what_cannot_run_is_told_what_to_do()
  local function program(name, text, libraries)
    return programs.build(name, ("cc %s %s"):format(files.shell_quote(helpers.write(name .. ".c", text)), libraries))
  end
  local function calling(name, library)
    local own = program(library, ("int %s(void) { return 0; }"):format(name), "-shared -Wl,-soname," .. library)
    return program(name, ("int %s(void); int main(void) { return %s(); }"):format(name, name), own)
  end
  local static = '__attribute__((section(".nvFatBinSegment"))) int wrapper = 1; int main(void) { return 0; }'
  for command, advice in pairs {
    [program("static", static, "")] = "build it with nvcc -cudart shared",
    [calling("cublasCreate_v2", "libcublas.so.12")] = "needs cuBLAS",
    [calling("cuMemAlloc_v2", "libcuda.so.1")] = "calls cuMemAlloc_v2, and gpux has no driver API",
    [calling("cudaMalloc", "libcudart.so.10.2")] = "has the runtimes of CUDA 11 to 13",
    [calling("cudaNovelty", "libcudart.so.13")] = "calls cudaNovelty, which gpux does not know",
    ["./absent"] = "there is no program ./absent",
    ["static"] = "write ./static",
  } do
    local status, _, errors = exec(command)
    lu.assertEquals(status, 1, command)
    lu.assertStrContains(errors, advice)
  end
  local initialises = "int cuInit(int); int main(void) { cuInit(0); return 0; }"
  local status, _, errors = exec("env " .. program("initialises", initialises, programs.library "libcuda.so.1"))
  lu.assertEquals({ status, errors:match "cuInit is not supported" }, { 1, "cuInit is not supported" })
  lu.assertStrContains(select(3, exec "true"), "never called the CUDA runtime")
  lu.assertStrContains(select(3, exec((plain("basics"):gsub("plain.ptx", "plain.h")))), "cudaErrorInvalidPtx")
  for _, usage in ipairs { "exec --arch v100", "exec -- true", "exec --arch v100 --json absent/x -- true" } do
    lu.assertEquals(programs.gpux(usage), 2, usage)
  end
end

local function nvcc(name, source, options)
  return programs.build(name, ("nvcc -cudart shared %s %s"):format(options, programs.source(source)))
end

function T.test_the_runtime_through_its_real_headers()
  local program, h100 =
    nvcc("runtime", "runtime.cu", "-arch=compute_90 -default-stream per-thread"), "--arch h100 sms=16"
  local _, output = pass(h100, program)
  lu.assertEquals(output, "before\nqueued\ntotal 72\nCHECK PASS\n")
  for how, name in pairs { assert = "Assert", trap = "LaunchFailure", misalign = "MisalignedAddress" } do
    lu.assertEquals(
      select(2, programs.gpux(("exec %s -- %s %s"):format(h100, program, how))),
      "cudaError" .. name .. "\n"
    )
  end
  lu.assertEquals(programs.gpux("record -o runtime.gpux --keep sms=16 -- " .. program), 0)
  local outputs = gpux.run(gpux.arch("h100"):with { sms = 16 }, helpers.scratch .. "/runtime.gpux").metrics.outputs
  lu.assertEquals(outputs.rounded + outputs.reordered + outputs.unchecked, 0)
end

function T.test_calls_agree_with_the_host_when_optimised_and_when_not()
  pass(V100, nvcc("calls", "calls.cu", "-arch=compute_75 -O3"))
  pass(V100, nvcc("debug_calls", "calls.cu", "-arch=compute_75 -G"))
end

return T
