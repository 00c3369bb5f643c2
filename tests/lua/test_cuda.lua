local files = require "gpux.base.files"
local gpux = require "gpux"
local helpers = require "helpers"
local lfs = require "lfs"
local lu = require "luaunit"
local names = require "gpux.cuda.names"

local T = {}

local SYMBOLS = {
  copy = "_Z4copyPi",
  copy_floats = "_Z4copyPKfPfj",
  inner_copy = "_ZN4blas4copyEPi",
  scale_4 = "_ZN4blas5scaleIfLj4EEEvPT_",
  scale_8 = "_ZN4blas5scaleIfLj8EEEvPT_",
  hidden = "_ZN12_GLOBAL__N_16hiddenEv",
  plain = "plain",
}

local function find(typed)
  local symbols = {}
  for _, symbol in pairs(SYMBOLS) do
    table.insert(symbols, symbol)
  end
  return names.find(symbols, typed, "m.cu")
end

function T.test_a_name_needs_only_what_tells_it_from_the_others()
  for typed, expected in pairs {
    ["copy(int *)"] = "copy",
    ["::copy(int*)"] = "copy",
    ["void copy(const float *__restrict__, float *, unsigned)"] = "copy_floats",
    ["blas::copy"] = "inner_copy",
    ["scale<float,4>"] = "scale_4",
    ["blas::scale<float, 8u>(float*)"] = "scale_8",
    ["hidden(void)"] = "hidden",
    ["(anonymous namespace)::hidden()"] = "hidden",
    plain = "plain",
    _Z4copyPi = "copy",
  } do
    lu.assertEquals(find(typed), SYMBOLS[expected], typed)
  end
end

function T.test_an_ambiguous_or_unknown_name_lists_the_choices()
  for typed, choices in pairs {
    copy = "name one of these:\n  copy(float const*, float*, unsigned int)\n  copy(int*)",
    scale = "these:\n  blas::scale<float, 4u>(float*)\n  blas::scale<float, 8u>(float*)",
    ["las::copy"] = "no kernel 'las::copy'; the choices are:\n  (anonymous namespace)::hidden()\n",
    ["scale<float, 5>"] = "\n  copy(int*)\n  plain",
  } do
    helpers.fails(function()
      find(typed)
    end, choices)
  end
end

local function module_of(entry)
  return (".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry %s { ret; }\n"):format(entry)
end

local function launch(arch, kernel, registers)
  local gpu <close> = gpux.device(arch)
  local r = gpu:launch(kernel, { grid = 1, block = 256, registers = registers, code = "ptx" })
  return { r.registers, r.registers_from, r.occupancy.blocks_per_sm }
end

function T.test_a_compilers_count_sets_occupancy_within_the_archs_limits()
  local arch = helpers.small:with { sm = { registers = 65536, max_threads = 2048, max_warps = 64 } }
  local function counted(directives)
    return gpux.ptx({ text = module_of("_Z4idlev()" .. directives), registers = { _Z4idlev = 128 } }):kernel "idle"
  end
  local kernel = counted ""
  lu.assertEquals({ kernel:info().registers, kernel:info().registers_from }, { 128, "ptxas" })
  lu.assertEquals(launch(arch, kernel), { 128, "ptxas", 2 })
  lu.assertEquals(launch(arch, kernel, 64), { 64, "launch", 4 })
  lu.assertEquals(launch(arch:with { ["sm.max_thread_registers"] = 64 }, kernel), { 64, "ptxas", 4 })
  local bounded = counted " .maxntid 256 .minnctapersm 2"
  lu.assertEquals(launch(arch:with { ["sm.registers"] = 32768 }, bounded), { 64, "ptxas", 2 })

  local module = gpux.ptx { text = module_of "_Z4idlev()" }
  lu.assertEquals(module:signatures(), { "idle()" })
  lu.assertEquals(
    { module:kernel():info().registers_from, launch(arch, module:kernel())[2] },
    { "estimate", "estimate" }
  )
end

function T.test_wrong_options_are_named()
  for message, options in pairs {
    ["did you mean 'defines'"] = { define = {} },
    ['target: got "volta"'] = { target = "volta" },
    ["as in { TILE = 16 }"] = { defines = { "N=4" } },
    ["one line of text"] = { defines = { N = "1\n2" } },
    ["there is no folder nowhere"] = { includes = "nowhere" },
    ["through a shell"] = { flags = "-DN=$HOME" },
    ['write target = "compute_80"'] = { flags = { "-arch=sm_80" } },
    ["debug: got 1"] = { debug = 1 },
    ["includes: a path cannot hold a zero byte"] = { includes = ".\0x" },
    ["there is no program ./nowhere"] = { nvcc = "./nowhere" },
  } do
    helpers.fails_here(function()
      gpux.cuda({ text = "" }, options) -- here
    end, message)
  end
  helpers.fails(function()
    gpux.cuda "__global__ void k() {}"
  end, "gpux.cuda { text = ... }")
end

-- It "compiles" PTX that has macros and includes, with the C preprocessor.
local MOCK_NVCC = [[#!/bin/sh
[ "$1" = --version ] && exec cat mock/version
phase=$1
[ "$phase" = --dryrun ] && exec cat mock/steps
[ "$phase" = --ptx ] && echo >>mock/compiled && sleep 0.1
while [ $# -gt 0 ]; do
  case $1 in -Xcompiler) options=$2 ;; -include) entry=$2 ;; -o) output=$2 ;; esac
  shift
done
[ "$phase" = --ptx ] && plain=-P
cc -E $plain "$options" -include "$entry" -x c /dev/null >"$output.all" || exit 1
grep -v gpux_cuda_module "$output.all" >"$output"
]]

local MOCK_PTXAS = [[#!/bin/sh
[ "$1" = --version ] && exec cat mock/registers
echo "ptxas info    : Compiling entry function 'mark' for 'sm_75'"
echo "ptxas info    : Used $(cat mock/registers) registers"
]]

local MARK = [[
#include "beside.h"
#include "value.h"
.version 7.0
.target sm_75
.address_size 64
.visible .entry mark(.param .u64 out) {
  .reg .b64 %p; .reg .b32 %v;
  ld.param.u64 %p, [out]; add.u32 %v, VALUE, OFFSET; st.global.u32 [%p], %v;
}
]]

local STUDY = [[
local gpux = require "gpux"
local function compile(offset)
  local includes = { "mock/first", "mock/second" }
  return gpux.cuda("mock/mark.cu", { defines = { OFFSET = offset }, includes = includes }):kernel()
end
local early = arg[1] == "early" and compile(10)
local work = gpux.workload { name = "mark", params = { offset = 10 }, run = function(gpu, p)
  local out = gpu:array("u32", 1)
  gpu:launch(early or compile(p.offset), { grid = 1, block = 1, args = { out } })
  return { value = out:get(0) }
end }
local study = gpux.sweep { name = arg[1], arch = gpux.arch {}, workloads = { work }, vary = { sms = { 1, 2, 3 } },
  code = "ptx" }
local r = study.rows[3].result
io.write(study.computed, " ", r.metrics.value, " ", r.registers)
]]

local function run(environment, arguments)
  return helpers.shell(("GPUX_CACHE=cache %s %s %s"):format(environment, files.shell_quote(helpers.gpux), arguments))
end

local function install_mock()
  helpers.skip_without "cc"
  helpers.shell "rm -rf mock cache; mkdir -p mock/first mock/second; : >mock/compiled"
  for name, text in pairs { nvcc = MOCK_NVCC, ptxas = MOCK_PTXAS, version = "1", registers = "40", steps = "" } do
    helpers.write("mock/" .. name, text)
  end
  helpers.write("mock/mark.cu", MARK)
  helpers.write("mock/beside.h", "")
  helpers.write("mock/second/value.h", "#define VALUE 1\n")
  helpers.write("marks.lua", STUDY)
  helpers.shell "chmod +x mock/nvcc mock/ptxas"
end

---Gives the points computed, the kernel's output and its registers; and the compilations so far.
local function sweep(when)
  local status, output, errors = run('PATH="$PWD/mock:$PATH"', "-j 3 marks.lua " .. when)
  lu.assertEquals(status, 0, errors)
  lu.assertNotStrContains(errors, "computed anew")
  return { output, #files.read(helpers.scratch .. "/mock/compiled") }
end

function T.test_sweeps_compile_once_and_reuse_only_what_is_current()
  for _, when in ipairs { "early", "late" } do
    install_mock()
    lu.assertEquals(sweep(when), { "3 11 40", 1 })
    lu.assertEquals(sweep(when), { "0 11 40", 1 })
    helpers.write("mock/second/value.h", "#define VALUE 2\n")
    lu.assertEquals(sweep(when), { "3 12 40", 2 })
    helpers.write("mock/first/value.h", "#define VALUE 3\n")
    lu.assertEquals(sweep(when), { "3 13 40", 3 })
    helpers.write("mock/registers", "48")
    lu.assertEquals(sweep(when)[1], "3 13 48")
    local manifest = files.read(("%s/results/%s/manifest.json"):format(helpers.scratch, when))
    lu.assertStrContains(manifest, '"mock/mark.cu"')
    lu.assertStrContains(manifest, '"mock/beside.h"')
    lu.assertStrContains(manifest, "mock/first/value.h")
  end
end

function T.test_a_new_nvcc_or_a_damaged_cache_compiles_again()
  install_mock()
  lu.assertEquals(sweep "versions", { "3 11 40", 1 })
  helpers.write("mock/version", "2")
  lu.assertEquals(sweep "versions", { "3 11 40", 2 })
  helpers.shell "sed -i s/add.u32/sub.u32/ cache/*; rm -r results/versions"
  lu.assertEquals(sweep "versions", { "3 11 40", 3 })
end

function T.test_what_nvcc_makes_of_its_options_is_part_of_the_key()
  install_mock()
  local steps = '#$ CICC_PATH=mock\n#$ "$CICC_PATH/cicc" %s @mock/more -o "tmpxft_%s_null.ptx"\n'
    .. '#$ fatbinary --cmdline="-optf=mock/assembling" --cicc-cmdline=""'
  helpers.write("mock/steps", steps:format("-fmad=1", "0a"))
  helpers.shell ": >mock/more; : >mock/assembling; : >mock/cicc; chmod +x mock/cicc"
  lu.assertEquals(sweep "steps", { "3 11 40", 1 })
  helpers.write("mock/steps", steps:format("-fmad=1", "0b"))
  lu.assertEquals(sweep "steps", { "0 11 40", 1 })
  for i, change in ipairs {
    "sed -i s/fmad=1/fmad=0/ mock/steps",
    "echo -O1 >mock/more",
    "echo -dlcm=cg >mock/assembling",
    "echo : >mock/cicc",
    "echo : >>mock/nvcc",
  } do
    helpers.shell(change)
    lu.assertEquals(sweep "steps", { "3 11 40", 1 + i }, change)
  end
end

function T.test_fresh_and_verify_compile_again_and_once()
  install_mock()
  helpers.shell [[: >mock/unseen; echo 'sh mock/unseen "$phase" "$output"' >>mock/nvcc]]
  lu.assertEquals(sweep "fresh", { "3 11 40", 1 })
  helpers.write("mock/unseen", '[ "$1" != --ptx ] || sed -i s/add.u32/mul.lo.u32/ "$2"')
  local status, output = run('PATH="$PWD/mock:$PATH"', "verify results/fresh")
  lu.assertEquals({ status, output:match "NOT reproduced" }, { 1, "NOT reproduced" })
  helpers.write("mock/unseen", '[ "$1" != --ptx ] || sed -i s/add.u32/min.u32/ "$2"')
  output = select(2, run('PATH="$PWD/mock:$PATH"', "-j 3 --fresh marks.lua fresh"))
  lu.assertEquals({ output, #files.read(helpers.scratch .. "/mock/compiled") }, { "3 1 40", 3 })
end

local ODD = [[-a "b" $(mkdir expanded) `mkdir expanded`,'\]] .. "\né"

function T.test_odd_folders_stay_text()
  install_mock()
  helpers.shell "mkdir @script script a=b; cp mock/nvcc a=b; : >@script/beside.h"
  files.make_folder(helpers.scratch .. "/" .. ODD)
  helpers.write(ODD .. "/value.h", "#define VALUE 7\n")
  local script = [[
    local options = { includes = %q, defines = { OFFSET = 5 }, nvcc = "a=b/nvcc", text = %q }
    local plan = assert(require("gpux.cuda.nvcc").plan(require "gpux.cuda.request"(options)))
    io.write(require("gpux.cuda.nvcc").ptx(plan):match "add.u32[^;]*", "|", table.concat(plan.headers, "|"))]]
  helpers.write("@script/odd.lua", script:format(ODD, MARK))
  local _, output, errors = run("GPUX_CACHE=" .. files.shell_quote(ODD), "@script/odd.lua")
  lu.assertEquals(output, ("add.u32 %%v, 7, 5|./%s/value.h|./@script/beside.h"):format(ODD), errors)
  lu.assertEquals(#files.list(helpers.scratch .. "/" .. ODD), 3) -- the header, the locks and the PTX
  lu.assertNil(lfs.attributes(helpers.scratch .. "/expanded"))
end

function T.test_folders_that_would_not_stay_text_are_refused()
  files.make_folder(helpers.scratch .. "/refused" .. ODD)
  local nvcc = helpers.write("refused" .. ODD .. "/nvcc", "#!/bin/sh\n")
  helpers.write("refused" .. ODD .. "/k.cu", "")
  helpers.write("within.lua", 'require("gpux").cuda "k.cu"')
  local _, _, errors = helpers.shell(
    ("cd refused* && chmod +x nvcc && PATH=.:$PATH %s ../within.lua"):format(files.shell_quote(helpers.gpux))
  )
  lu.assertStrContains(errors, "rename it without quotes and line breaks")
  helpers.fails(function()
    gpux.cuda { text = "", nvcc = nvcc }
  end, "its own folder through a shell")
end

function T.test_without_nvcc_it_says_what_to_install()
  helpers.write("bare.lua", 'require("gpux").cuda { text = "" }')
  local status, _, errors = run("PATH=/nowhere CUDA_HOME=/nowhere", "bare.lua")
  lu.assertEquals(status, 1)
  lu.assertStrContains(errors, "bare.lua:1: gpux.cuda needs nvcc")
  lu.assertStrContains(errors, "cuda-nvcc")
end

local function run_with_nvcc(script)
  helpers.skip_without "nvcc"
  helpers.write("real.lua", 'local gpux = require "gpux"\n' .. script)
  return run("", "real.lua")
end

function T.test_paths_and_macros_reach_nvcc_as_text()
  local folder = "a $(mkdir expanded) `b`, it's"
  files.make_folder(helpers.scratch .. "/" .. folder)
  helpers.write(folder .. "/type.h", "typedef unsigned char byte;")
  helpers.write(
    folder .. "/k $x.cu",
    [[#include <type.h>
      template <int N> __global__ void spell(byte *out) {
      #pragma unroll
        for (int i = 0; i < N; i++) out[i] = TEXT[i];
      }
      template __global__ void spell<TWICE(12)>(byte *);]]
  )
  local _, output, errors = run_with_nvcc(("local folder = %q\n"):format(folder) .. [[
    local defines = { TEXT = '"$(mkdir expanded), \\"\'\\\\ !"', ["TWICE(x)"] = "(2 * x)" }
    local kernel = gpux.cuda(folder .. "/k $x.cu", { defines = defines, includes = folder }):kernel "spell<24>"
    local gpu <close> = gpux.device(gpux.arch { sms = 1 })
    local out = gpu:array("u8", 24)
    local r = gpu:launch(kernel, { grid = 1, block = 1, args = { out } })
    io.write(r.registers_from, " ", string.char(table.unpack(out:list())))]])
  lu.assertEquals(output, [[ptxas $(mkdir expanded), "'\ !]], errors)
  lu.assertNil(lfs.attributes(helpers.scratch .. "/expanded"))
end

function T.test_options_reach_nvcc_and_its_output_does_not_vary()
  local script = [[
    local text = "namespace { __global__ void k(float *p) { *p /= p[1]; } }\nstatic void f() { k<<<1, 1>>>(0); }"
    io.write(gpux.cuda({ text = text, target = "sm_80", fast_math = true, debug = true }):kernel():ptx())]]
  local _, output, errors = run_with_nvcc(script)
  lu.assertStrContains(output, ".target sm_80, debug", false, errors)
  lu.assertStrContains(output, "div.approx")
  helpers.shell "rm -r cache"
  lu.assertEquals(select(2, run_with_nvcc(script)), output)
end

function T.test_options_from_the_environment_take_effect_and_are_never_stale()
  helpers.skip_without "nvcc"
  helpers.write(
    "options.lua",
    [[local gpux = require "gpux"
      local text = "__global__ void k(float *x) { x[1] = x[(int)x[0] + 1] * x[2] + x[3]; }"
      local gpu <close> = gpux.device(gpux.arch { sms = 1 })
      local x = gpu:array("f32", { 0, 1 + 2 ^ -12, 1 + 2 ^ -12, -1 })
      local r = gpu:launch(gpux.cuda({ text = text }):kernel(), { grid = 1, block = 1, args = { x } })
      io.write(("%a %s"):format(x:get(1), r.l1.hits > 0))]]
  )
  for _, case in ipairs {
    { "APPEND", "-O3", "0x1.0008p-11 true" },
    { "APPEND", "--fmad=false", "0x1p-11 true" },
    { "PREPEND", "-Xptxas -dlcm=cg", "0x1.0008p-11 false" },
  } do
    helpers.write("flags", case[2])
    local _, output, errors = run(("NVCC_%s_FLAGS='--options-file flags'"):format(case[1]), "options.lua")
    lu.assertEquals(output, case[3], errors)
  end
end

function T.test_a_compile_error_shows_nvccs_message()
  local status, _, errors = run_with_nvcc [[gpux.cuda { text = "\n__global__ void k() { oops = 1; }", name = "k.cu" }]]
  lu.assertEquals(status, 1)
  lu.assertStrContains(errors, "real.lua:2: nvcc cannot compile k.cu:\nk.cu(2): error")
  lu.assertStrContains(errors, '"oops" is undefined')
end

return T
