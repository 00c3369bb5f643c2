-- Which code runs: SASS or PTX, in launches, sweeps, programs and recordings.
local binaries = require "binaries"
local cubin = require "gpux.cuda.cubin"
local fatbin = require "gpux.cuda.fatbin"
local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local json = require "gpux.base.json"
local lu = require "luaunit"
local mock = require "mock_toolkit"
local programs = require "cuda_programs"
local recording = require "gpux.exec.recording"
local tables = require "gpux.base.tables"

local T = {}

local CUBIN = files.read(helpers.home .. "/tests/cuda/typed.cubin")

-- `scale` gives x * factor + 1, and counts its launches from 100.
local SCALE = [[
local module = gpux.ptx "plain.ptx"
local scale = module:kernel "scale"
local function launch(gpu, options)
  local x = gpu:array("i32", 64, 20)
  options = options or {}
  options.grid, options.block, options.args = 1, 64, { x, x, 0 }
  local r = gpu:launch(scale, options)
  assert(x:get(63) == 20 * gpu:variable(module, "factor", "i32"):get(0) + 1)
  return r
end
local work = gpux.workload { name = "scale", run = function(gpu) launch(gpu) end }
local function show(r) print(r.code, r.isa, r.native_isa) end
]]

local function words(text)
  return (text:gsub("%s+", " "))
end

local function plain(scene)
  return files.shell_quote(helpers.scratch) .. "/" .. programs.plain(scene)
end

local function failure_of(project, arguments)
  local status, _, errors = project:gpux(arguments or "s.lua")
  lu.assertEquals(status, 1, errors)
  return errors
end

function T.test_the_target_is_the_archs_own_or_the_nearest()
  local project = mock.project(SCALE .. [[
    for _, name in ipairs { "k80", "v100", "t4", "a100", "l4", "h100", "b200", "mi210" } do
      show(launch(gpux.device(gpux.arch(name):with { sms = 1 })))
    end
    show(launch(gpux.device(small:with { ["sm.isa"] = "sm_86" })))]])
  local expected = "sass sm_75 false sass sm_75 false sass sm_75 true sass sm_80 true sass sm_89 true "
    .. "sass sm_90 true sass sm_90 false sass sm_80 false sass sm_86 true"
  lu.assertEquals(words(project:run()), expected)
  lu.assertEquals(select(2, project:read("calls"):gsub("nvdisasm", "")), 5)
  project:write("calls", "")
  lu.assertEquals({ words(project:run()), project:read "calls", project.errors }, { expected, "", "" })
end

function T.test_the_innermost_choice_wins_and_both_codes_share_variables()
  local project = mock.project(SCALE .. [[
    local gpu = gpux.device(small)
    gpu:variable(module, "factor", "i32"):set(0, 3)
    print(launch(gpu).code, launch(gpu, { code = "ptx" }).code)
    gpu.code = "ptx"
    print(launch(gpu).code, launch(gpu, { code = "sass" }).code, gpu:variable(module, "launches", "i32"):get(0))
    print(gpux.run(small, work, { code = "ptx" }).code, gpux.run(small, tiny(function() end)).code)
    print(gpux.run(small, tiny(function(_, own) launch(own) end)).code)]])
  lu.assertEquals(words(project:run()), "sass ptx ptx sass 104 ptx ptx mixed")
  helpers.fails(function()
    gpux.run(helpers.small, "vecadd", { code = "SASS" })
  end, 'code: got "SASS", expected "sass" or "ptx"')
  lu.assertEquals(project:gpux "run v100 vecadd --code cubin", 2)
end

function T.test_a_design_that_cannot_run_machine_code_runs_ptx_unless_told()
  local project = mock.project(SCALE .. [[
    local registers = launch(gpux.device(small)).registers
    local most = "max_thread_registers"
    for _, sm in ipairs { { warp_size = 16 }, { [most] = registers - 1 }, { [most] = registers } } do
      local arch = small:with { sm = sm }
      print(gpux.run(arch, work).code, (pcall(gpux.run, arch, work, { code = "sass" })))
    end]])
  lu.assertEquals(words(project:run()), "ptx false ptx false sass true")
end

function T.test_ptx_for_a_later_gpu_is_assembled_for_the_earliest_that_takes_it()
  local project = mock.project(SCALE .. 'show(launch(gpux.device(small:with { ["sm.isa"] = "sm_80" })))')
  project:edit("plain.ptx", ".version 7.0\n.target sm_75", ".version 8.0\n.target sm_90")
  lu.assertEquals(words(project:run()), "sass sm_80 true")
  project:edit("plain.ptx", ".address_size", "// needs sm_90\n.address_size")
  lu.assertEquals(words(project:run()), "sass sm_90 false")
end

function T.test_a_missing_tool_is_named_once_and_is_an_error_if_sass_was_asked_for()
  local project = mock.project(SCALE .. [[
    local options = { code = arg[1] }
    print(gpux.run(small, work, options).code, gpux.run(small:with { sms = 2 }, work, options).code)]])
  for _, tool in ipairs { "nvdisasm", "ptxas" } do
    os.remove(project:path("tools/" .. tool))
    lu.assertEquals(project:run(), "ptx\tptx")
    lu.assertStrMatches(project.errors, "gpux: warning: [^\n]*" .. tool .. " is neither on PATH[^\n]*\n")
    lu.assertEquals({ project:run "s.lua ptx", project.errors }, { "ptx\tptx", "" })
    lu.assertStrContains(failure_of(project, "s.lua sass"), "cuda-nvdisasm)")
  end
end

function T.test_an_unknown_instruction_is_an_error_that_offers_ptx_if_that_runs()
  local project = mock.project(SCALE .. "launch(gpux.device(small))")
  project:write("listings/sm_75", (project:read("listings/sm_75"):gsub(" STG%.", " NOVEL.")))
  lu.assertStrMatches(failure_of(project), '.*NOVEL.*code = "ptx" or %-%-code ptx\n.*')
  project:write("plain.ptx", (project:read("plain.ptx"):gsub("st%.global", "multimem.st.global")))
  local program = plain("basics"):gsub(programs.source("plain.ptx"):gsub("%p", "%%%0"), "plain.ptx")
  local errors = failure_of(project, "exec --arch t4 sms=1 -- " .. program)
  lu.assertStrMatches(errors, ".*`NOVEL[^`]*` is not supported\n.*")
  lu.assertNotStrContains(errors, "--code ptx")
end

function T.test_a_fault_names_its_address_and_no_line_of_the_listing()
  local project = mock.project [[
    local gpu = gpux.device(small)
    local args = arg[1] == "plain.ptx" and { gpu:array("i32", 1), 0, 0 } or { 0, 2, 3, 1 }
    gpu:launch(gpux.ptx(arg[1]):kernel(arg[2]), { grid = 1, block = 1, args = args })]]
  for arguments, case in pairs {
    ["plain.ptx scale"] = { " plain.sass: kernel '_Z5scale[%w_]+'", "sm_75" },
    ["typed.cubin mangled"] = { "typed.cu:4: kernel '_Z7mangled%w+'", "typed" },
  } do
    local errors = failure_of(project, "s.lua " .. arguments)
    local address, opcode = errors:match(case[1] .. ", address 0x(%x+): (%S+): thread")
    lu.assertNotNil(address, errors)
    lu.assertStrContains(project:read("listings/" .. case[2]), ("/*%s*/ %s "):format(address, opcode))
  end
end

function T.test_a_lua_kernel_that_ptxas_cannot_take_says_why()
  local project = mock.project [[
    local kernel = gpux.kernel("k", { "x:i32*" }, function(k, x)
      x[0] = arg[1] == "custom" and k:custom(x[1]) or k.warp_size
    end)
    local gpu = gpux.device(small:with { ["sm.warp_size"] = 64 })
    gpu:launch(kernel, { grid = 1, block = 1, args = { gpu:array("i32", 2) }, code = "sass" })]]
  lu.assertStrContains(failure_of(project, "s.lua custom"), "k.ptx cannot run as machine code, as ptxas line 5; error")
  lu.assertStrContains(failure_of(project, "s.lua wide"), "warps of another size")
end

local SWEEP = SCALE
  .. [[
  local vary = { [arg[1] ] = load("return " .. arg[2])() }
  local workloads = { work, tiny(function() end) }
  local study = gpux.sweep { name = "s", arch = small, workloads = workloads, vary = vary, code = arg[3] }
  for _, row in ipairs(study:filter({ workload = "scale" }).rows) do io.write(row.result.code, " ") end
  print(study.computed, study.reused)]]

function T.test_a_sweep_runs_ptx_everywhere_if_one_design_needs_it()
  local project = mock.project(SWEEP)
  for _, case in ipairs {
    { "sm.warp_size {32,64}", "sass sass 4 0" },
    { "sm.warp_size {16,32,64}", "ptx ptx ptx 4 2" }, -- the Lua kernel's points hold
    { "sm.warp_size {32,64}", "sass sass 0 4" },
    { "sm.warp_size {32,64} ptx", "ptx ptx 4 0" },
    { "sm.max_thread_registers {64,7,128}", "ptx ptx ptx 6 0" },
    { "sm.max_thread_registers {64,7,128}", "ptx ptx ptx 0 6" },
    { "sm.max_thread_registers {64,128}", "sass sass 0 4" },
  } do
    lu.assertEquals(words(project:run("s.lua " .. case[1]:gsub("%b{}", "'%0'"))), case[2], case[1])
  end
end

function T.test_a_point_is_stale_once_a_tool_comes_or_changes()
  local project = mock.project(SWEEP)
  local function sweep()
    return words(project:run "s.lua sms '{1,2}'")
  end
  project:shell "mv tools/nvdisasm ."
  lu.assertEquals(sweep(), "ptx ptx 4 0")
  lu.assertEquals(select(2, project.errors:gsub("nvdisasm is neither", "")), 1)
  lu.assertEquals(sweep(), "ptx ptx 0 4")
  for _, change in ipairs { "mv nvdisasm tools", "echo : >>tools/ptxas", "echo : >>tools/nvdisasm" } do
    project:shell(change .. "; : >calls")
    lu.assertEquals(
      { sweep(), sweep(), project:read "calls" },
      { "sass sass 2 2", "sass sass 0 4", "ptxas sm_75\nnvdisasm\n" }
    )
  end
  lu.assertStrContains(project:run "verify results/s", "reproduced; all 4 points")
end

local TYPED = [[
local module, gpu = gpux.ptx "typed.cubin", gpux.device(small)
local out = gpu:array("f64", 1)
local function launch(name, options, ...)
  options.grid, options.block, options.args = 1, 1, { out, ... }
  return gpu:launch(module:kernel(name), options), out:get(0)
end
]]

function T.test_a_cubins_parameters_take_their_types_from_its_name_or_from_lua()
  local project = mock.project(TYPED .. [[
    local r, value = launch("mangled", {}, 2, 3.0, 1)
    print(r.code, r.isa, value, (select(2, launch("unmangled", {}, 2.0, 3, 0.5))))
    launch("mangled", { code = "ptx" }, 2, 3, 1)]])
  local status, output, errors = project:gpux "s.lua"
  lu.assertEquals({ status, words(output) }, { 1, "sass sm_90 7.0 6.5 " }, errors)
  lu.assertStrContains(errors, "typed.cubin has no PTX")
end

function T.test_the_stored_listing_is_what_nvdisasm_gives()
  helpers.skip_without "nvdisasm"
  local project = mock.project(TYPED .. 'print(launch("mangled", {}, 2, 3, 1).cycles, out:get(0))')
  lu.assertEquals(select(2, project:shell 'GPUX_CACHE=cache "$GPUX" s.lua'), project:run() .. "\n")
end

local function retargeted(number)
  return CUBIN:sub(1, 49) .. string.char(number) .. CUBIN:sub(51)
end

function T.test_a_file_that_is_no_cubin_of_a_known_target_is_told_what_to_do()
  lu.assertEquals({ cubin.objection(CUBIN), cubin.ptx_target(CUBIN) }, { nil, 90 })
  for advice, bytes in pairs {
    ["is cut short or damaged"] = CUBIN:sub(1, 1000),
    ["is host code"] = binaries.program("libc.so", "f"),
    ["is a fat binary"] = binaries.fat(binaries.image(2, 90, CUBIN)),
    ["is not linked"] = CUBIN:sub(1, 16) .. "\1" .. CUBIN:sub(18),
    ["is for sm_100; build it for sm_75, "] = retargeted(100),
  } do
    helpers.fails(function()
      gpux.ptx(helpers.write("k.cubin", bytes))
    end, "k.cubin " .. advice)
  end
end

function T.test_a_fat_binarys_machine_code_is_a_drivers_choice_or_the_nearest()
  local images = tables.map({ 70, 80, 86, 100 }, function(number)
    local bytes = retargeted(number)
    return binaries.image(2, number, require("gpux.core").compress(bytes), 0x8000, #bytes)
  end)
  local fat = binaries.fat(table.unpack(images))
  local by_target = { [75] = { 80, false }, [80] = { 80, true }, [89] = { 86, true }, [90] = { 86, false } }
  for target, expected in pairs(by_target) do
    local bytes, suits = fatbin.cubin(function(size)
      return fat:sub(1, size)
    end, target)
    lu.assertEquals({ bytes:byte(50), suits }, expected)
  end
end

function T.test_a_profile_is_by_source_line_or_by_instruction()
  local project = mock.project(TYPED .. [[
    local function profile(kind) return launch("mangled", { profile = kind }, 2, 3, 1) end
    io.write(require("gpux.base.json").encode { profile(true), (profile "sass") })]])
  project:write("typed.cu", files.read(helpers.home .. "/tests/cuda/typed.cu"))
  local by_line, by_instruction = table.unpack((json.decode(project:run())))
  for _, r in ipairs { by_line, by_instruction } do
    lu.assertEquals(tables.sum(r.profile, "warp_instructions"), r.warp_instructions)
  end
  local function store_of(r)
    return tables.any(r.profile, function(line)
      return line.l1.requests > 0
    end)
  end
  local line, store = store_of(by_line), store_of(by_instruction)
  lu.assertEquals({ line.line, line.text, line.sass }, { 4, "    out[threadIdx.x] = product + d;" })
  lu.assertEquals({ store.line, store.warp_instructions, store.sass:match "^STG" }, { 4, 1, "STG" })
  lu.assertEquals(by_instruction.profile[store.address // 16 + 1], store)
  local text = table.concat(require "gpux.observe.profile_text"(by_instruction.profile), "\n")
  lu.assertStrMatches(text, (".*// typed.cu:4  out.*\n *%04x +1 [^\n]*STG.*"):format(store.address))
end

function T.test_ptx_as_an_editor_saves_it_reaches_ptxas_as_plain_text()
  local project = mock.project(SCALE .. "show(launch(gpux.device(small)))")
  project:write("plain.ptx", "\u{FEFF}// caf\u{E9}\0\r\n" .. project:read("plain.ptx"):gsub("\n", "\r\n"))
  lu.assertEquals({ words(project:run()), project.errors }, { "sass sm_75 false", "" })
end

function T.test_shards_and_searches_turn_to_ptx_too()
  local project = mock.project(SWEEP)
  local arguments = "s.lua sm.max_thread_registers '{64,7,128}'"
  project:run("--shard 0/2 " .. arguments)
  project:run("--shard 1/2 " .. arguments)
  lu.assertStrMatches(words(project:run(arguments)), "ptx ptx ptx %d %d")
  project:script(SCALE .. [[
    local vary = { ["sm.max_thread_registers"] = { 7, 32, 48, 64, 96, 128 } }
    local spec = { name = "t", arch = small, workloads = work, vary = vary, minimize = "cycles", budget = 6 }
    spec.population = 2
    for _, row in ipairs(gpux.search(spec).rows) do io.write(row.result.code) end]])
  lu.assertEquals(project:run(), ("ptx"):rep(6))
end

function T.test_a_search_that_turns_to_ptx_scores_its_earlier_designs_again()
  local project = mock.project(SCALE .. [[
    local vary = { ["sm.max_thread_registers"] = { 7, 32, 48, 64, 96, 128 } }
    for seed = 1, 2 do
      local spec = { name = "t" .. seed, arch = small, workloads = work, vary = vary, budget = 6, population = 2 }
      spec.columns = { cost = function(row) return row.result.code == "ptx" and 1 or 0.5 end }
      spec.minimize, spec.seed = "cost", seed
      local search = gpux.search(spec)
      print(#search:filter({ cost = 1 }).rows, #search.front.rows)
    end]])
  lu.assertEquals(words(project:run()), "6 6 6 6")
end

function T.test_a_study_of_ptx_has_empty_columns_for_machine_code()
  local study = gpux.sweep { name = "lua", arch = helpers.small, workloads = gpux.workload("vecadd"):with { n = 32 } }
  lu.assertStrMatches(files.read(study:export("t.csv", { "code", "isa", "native_isa" })), ".*,ptx,,\r?\n")
end

function T.test_a_replay_without_tools_is_the_programs_run_in_either_code()
  local project, program = mock.project(), plain "basics"
  project:run("record -o p.gpux -- " .. program)
  local ways = { "h100 sms=2", "a100 sms=2", "v100 sms=2", "h100 sms=2 --code ptx", "v100 sms=2 sm.warp_size=16" }
  local live = tables.map(ways, function(way)
    project:run(("exec --json r.json --arch %s -- %s"):format(way, program))
    local r = json.decode(project:read "r.json")
    return { r.code, r.isa, r.cycles, r.registers }
  end)
  lu.assertEquals(
    tables.map(live, function(r)
      return r[2] or r[1]
    end),
    { "sm_90", "sm_80", "sm_75", "ptx", "ptx" }
  )
  project:shell "rm -r tools/* cache"
  for i, way in ipairs(ways) do
    local r = json.decode(project:run("run --json " .. way:gsub(" ", " p.gpux ", 1)))
    lu.assertEquals(
      { r.code, r.isa, r.cycles, r.registers, project.errors },
      { live[i][1], live[i][2], live[i][3], live[i][4], "" }
    )
  end
end

function T.test_a_report_names_the_code_and_a_program_warns_of_a_missing_tool()
  local project, exec = mock.project(), "exec --arch v100 sms=2 %s -- " .. plain "basics"
  project:run(exec:format "")
  lu.assertStrContains(project.errors, "\ncode: SASS for sm_75, in place of the arch's own sm_70\n")
  project:run(exec:gsub("v100", "mi210"):format "")
  lu.assertStrContains(project.errors, "\ncode: SASS for sm_80, as the arch has no target of its own\n")
  os.remove(project:path "tools/ptxas")
  project:run(exec:format "")
  lu.assertStrMatches(project.errors, "gpux: warning: [^\n]*ptxas is neither.*\ncode: PTX\n.*")
  lu.assertStrContains(failure_of(project, exec:format "--code sass"), "cannot run as machine code, as ptxas")
end

function T.test_a_recording_of_ptx_replays_it_unless_told()
  local project = mock.project()
  local run = "run --json h100 sms=2 " .. files.shell_quote(helpers.home .. "/tests/data/recordings/format_1.gpux")
  run = run:gsub("sms=2 (.*)", "%1 sms=2")
  lu.assertEquals({ json.decode(project:run(run)).code, project:read "calls" }, { "ptx", "" })
  lu.assertEquals(json.decode(project:run(run .. " --code sass")).code, "sass")
end

-- Only other code may round differently, and only where it adds floats.
function T.test_a_replay_in_other_code_still_checks_its_outputs()
  local path = helpers.scratch .. "/wrong.gpux"
  local writer <close> = recording.create(path)
  recording.each_command(mock.FORMAT_2, function(command)
    command.bytes = command.op == "read" and ("\1"):rep(#command.bytes) or command.bytes
    writer[command.op == "about" and "finish" or "add"](writer, command)
  end)
  for isa, hint in pairs { sm_90 = false, sm_80 = true } do
    local message = helpers.fails(function()
      gpux.run(helpers.small:with { ["sm.isa"] = isa }, path)
    end, "output 1 differs")
    lu.assertEquals(message:find "recorded from other code" ~= nil, hint)
  end
end

local ATTRIBUTES = [[#include <cstdio>
__global__ void k(int *x) { *x = __CUDA_ARCH_LIST__; }
int main() {
  int *x; cudaMallocManaged(&x, 4); k<<<1, 1>>>(x); cudaDeviceSynchronize();
  cudaFuncAttributes a; cudaFuncGetAttributes(&a, k);
  printf("%d %d %d %d", *x, a.ptxVersion, a.binaryVersion, a.numRegs);
}]]

function T.test_a_program_without_ptx_runs_records_and_replays()
  helpers.skip_without "nvdisasm"
  helpers.write("bare.cu", ATTRIBUTES)
  local program =
    programs.build("bare", "nvcc -cudart shared -gencode arch=compute_80,code=sm_86 -Xfatbin -compress-all bare.cu")
  local status, output, errors = programs.gpux("exec --arch l4 sms=1 --json r.json -- " .. program)
  lu.assertEquals(status, 0, errors)
  lu.assertEquals(output, "800 80 86 " .. json.decode(files.read(helpers.scratch .. "/r.json")).registers)
  lu.assertStrContains(select(3, programs.gpux("exec --arch l4 --code ptx -- " .. program)), "it has no PTX")
  lu.assertEquals(programs.gpux("record -o bare.gpux -- " .. program), 0)
  local r = gpux.run(helpers.small, helpers.scratch .. "/bare.gpux")
  lu.assertEquals({ r.isa, r.metrics.outputs.exact }, { "sm_86", 1 })
end

function T.test_a_module_with_function_pointers_runs_as_one_code_on_a_device()
  helpers.skip_without "nvcc"
  helpers.skip_without "nvdisasm"
  local project = mock.project [[
    local module = gpux.cuda { text = [=[
      __device__ int twice(int x) { return 2 * x; }
      __device__ int (*chosen)(int) = twice;
      __global__ void k(int *x) { *x = chosen(*x); }]=] }
    local function launch(gpu, code)
      local x = gpu:array("i32", 1, 21)
      io.write(gpu:launch(module:kernel(), { grid = 1, block = 1, args = { x }, code = code }).code, x:get(0), " ")
      return gpu
    end
    launch(gpux.device(small), "ptx")
    launch(launch(gpux.device(small)), "ptx")]]
  local _, output, errors = project:shell 'GPUX_CACHE=cache "$GPUX" s.lua'
  lu.assertEquals(output, "ptx42 sass42 ", errors)
  lu.assertStrContains(errors, "one device cannot run it as both")
end

function T.test_a_lua_kernel_runs_as_machine_code_when_asked()
  helpers.skip_without "ptxas"
  helpers.skip_without "nvdisasm"
  local status, output, errors = programs.gpux "run h100 vecadd sms=1 workload.n=100 sm.warp_size=64 --code sass"
  lu.assertEquals({ status, output:match "code: [^\n]*" }, { 0, "code: SASS for sm_90" }, errors)
end

return T
