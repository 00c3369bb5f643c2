-- What the engine tells of a module and its kernels, however their PTX is laid out.
local core = require "gpux.core"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"
local programs = require "cuda_programs"
local ptxas = require "gpux.cuda.ptxas"
local tables = require "gpux.base.tables"
local toolkit = require "gpux.cuda.toolkit"

local T = {}

local MODULE = [[.version 8.3 .target sm_90 .address_size 64
  .global .u64 v; .shared .u64 s;
  .extern .func (.param .b64 r) malloc(.param .b64 n);
  .extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 x);
  .func (.reg .b32 r) count(.reg .b64 p) { atom.global.add.u32 r, [p], 1; }
  .func stamp(.reg .b64 p) { .reg .b32 t; mov.u32 t, %%clock; st.global.u32 [p], t; }
  .func allocates() { .reg .b64 p; call (p), malloc, (8); }
  .entry k(.param .u64 a, .param .align 8 .b8 b[16]) %s {
    .reg .b64 %%a, %%b, %%c, %%t; .reg .b32 %%r, %%q; .reg .f32 %%f; .reg .pred %%p;
    ld.param.u64 %%a, [a]; ld.param.u64 %%b, [b+8];
    %s
  }]]

local PROTOTYPE = "P: .callprototype (.reg .b32 _) _ (.reg .b64 _);"

local function properties(body, directives)
  return core.module(MODULE:format(directives or "", body), "m"):kernel("k", {}):properties()
end

---In words, with the parameters and variables that get a time.
local function nondeterminism(body)
  local p, words = properties(body), {}
  local timed = p.timed_parameters
  local found = { rounding = p.rounding_varies, order = p.order_varies, a = timed[1], b = timed[2] }
  for word, is_found in pairs(tables.merge(found, { v = p.has_timed_variables })) do
    words[word] = is_found or nil
  end
  return table.concat(tables.sorted_keys(words), " ")
end

local function check(cases)
  for body, expected in pairs(cases) do
    lu.assertEquals(nondeterminism(body), expected, body)
  end
end

function T.test_atomics_and_polling_make_results_vary()
  check {
    ["atom.global.add.u32 %r, [%a], 1;"] = "",
    ["L: @!%p atom.global.add.f32 %f, [%a], 0f3F800000;"] = "rounding",
    ["ld.relaxed.gpu.u32 %r, [%a];"] = "rounding",
    ["ld.volatile.shared.u32 %r, [s]; st.u32 [%a], %r;"] = "",
    ["atom.global.inc.u32 %r, [%a], 9; setp.eq.u32 %p, %r, 9; @%p st.u32 [%b], 1;"] = "order",
    ["call (%r), count, (%a); st.u32 [%b], %r;"] = "order",
    [PROTOTYPE .. "mov.u64 %c, count; call (%r), %c, (%a), P; st.u32 [%b], %r;"] = "order",
  }
  local sums = "{ .reg .b32 h; add.rn.bf16x2 h, h, h; } mul.f32 %f, %f, %f; red.add.f64 [%a], 0d3FF0000000000000;"
  lu.assertEquals(properties(sums).added_floats, { bf16 = true, f64 = true })
end

function T.test_a_time_is_followed_to_where_it_is_stored()
  check {
    ["mov.u32 %r, %clock; setp.lt.u32 %p, %r, 9; st.u32 [%a], 1;"] = "",
    ["mov.u32 %r, %smid; mad.wide.u32 %c, %r, 4, %b; red.add.u32 [%c], 1;"] = "b",
    ["mov.u64 %t, %globaltimer; setp.ne.u64 %p, %b, 0; @%p add.u64 %a, %a, 8; st.u64 [%a], %t;"] = "a",
    ["mov.u64 %t, %clock64; st.global.u64 [v], %t;"] = "v",
    ["mov.u64 %c, b; ld.param.u64 %c, [%c]; mov.u64 %t, %clock64; st.global.u64 [%c], %t;"] = "b",
    ["call stamp, (%a);"] = "a",
    ["mov.u64 %t, %clock64; st.shared.u64 [s], %t;"] = "a b v",
  }
end

function T.test_comments_spacing_and_dead_code_change_nothing()
  check {
    [""] = "",
    ["/* red.add.f32 [%a], %f; } */ // mov.u32 %r, %clock; st.u32 [%a], %r;"] = "",
    ["/* } */ red.add.f32/*;*/[\r\t%a\f],%f\n;"] = "rounding",
    ["mov.u32\n%r,%clock;.loc 1 1 1 st.u32[%b],%r;"] = "b",
    ["ret; red.add.f32 [%a], %f; call stamp, (%a);"] = "",
    ["bra END; L: ld.volatile.u32 %r, [%a]; bra L; END:"] = "",
    ["atom.add.u32 %r, [%a], 1; add.u32 %q, %r, 1;"] = "",
    ["{ .reg .b32 %r; mov.u32 %r, %clock; } st.u32 [%a], %r;"] = "",
    ["{ .reg .b32 %clocks; mov.u32 %clocks, 1; st.u32 [%a], %clocks; }"] = "",
  }
end

function T.test_only_a_call_that_can_be_reached_prints_or_allocates()
  for body, expected in pairs {
    ["call(%r),vprintf,(%a,%b);"] = { true, false },
    ["call allocates;"] = { false, true },
    ["// call (%c), malloc, (8);\n exit; call (%r), vprintf, (%a, %b);"] = { false, false },
  } do
    lu.assertEquals({ properties(body).prints, properties(body).uses_heap }, expected, body)
  end
end

function T.test_directives_are_read_as_ptx_spells_them()
  local p = properties(
    ".local .u32 x[3], y; // __local_depot0[99]",
    "/* .reqntid 1 { */ .maxntid 0x10,\n4 // , 2\n .explicitcluster .maxclusterrank/**/4 .reqnctapercluster 2,1,2"
  )
  lu.assertEquals({ p.max_threads, p.max_cluster_blocks, p.needs_cluster, p.declared_local }, { 64, 4, true, 16 })
  lu.assertEquals({ p.required_cluster, p.required_block }, { { 2, 1, 2 } })
  p = properties("", ".reqntid 32, 2 // .explicitcluster\n")
  lu.assertEquals({ p.max_threads, p.required_block, p.needs_cluster }, { 0, { 32, 2, 1 }, false })
end

function T.test_a_module_defines_only_what_is_its_own()
  local module = core.module(
    [[// .target sm_52, debug
      .version 8.3 .target /* sm_70 */ sm_90a
      /*
.entry hidden() { } .extern .func (.param .b64 r) malloc(.param .b64 n); */
      .extern
      .global .u32 other; .extern .entry outside();  .visible .const .u32 first, second; .entry k() { ret; }]],
    "m"
  )
  local info = module:describe()
  lu.assertEquals({ info.target, info.is_debug, info.heap_offset }, { "sm_90a", false })
  for name, kind in pairs { hidden = false, other = false, outside = false, second = "variable", k = "kernel" } do
    lu.assertEquals(module:defines(name) or false, kind, name)
  end
  lu.assertEquals(core.module(MODULE:format("", ""), "m"):describe().heap_offset, 256)
end

function T.test_ptxas_is_given_the_target_and_not_a_comments()
  helpers.skip_without "ptxas"
  local text = "// .target sm_75\n.version 8.3\n.target sm_90\n.address_size 64\n"
    .. ".entry k() .reqnctapercluster 2 { ret; }"
  lu.assertIsNumber(ptxas.count(text, "m", toolkit.find "ptxas").registers.k)
end

-- With an argument, it also launches the kernel that needs the other file.
local function separately_compiled()
  helpers.write(
    "first.cu",
    [[extern __device__ int n;
      __device__ int twice(int);
      __global__ void grow() { n = twice(n); }
      void launch_grow() { grow<<<1, 1>>>(); }]]
  )
  helpers.write(
    "second.cu",
    [[#include <cstdio>
      __device__ int n = 4;
      __device__ int twice(int x) { return 2 * x; }
      __global__ void add() { n += 3; }
      void launch_grow();
      int main(int count, char **) {
        int value = 0;
        add<<<1, 1>>>();
        if (count > 1) launch_grow();
        cudaMemcpyFromSymbol(&value, n, sizeof value);
        puts(value == 7 * count ? "CHECK PASS" : "CHECK FAIL");
      }]]
  )
  return programs.build("separate", "nvcc -cudart shared -rdc=true first.cu second.cu")
end

function T.test_separately_compiled_files_each_give_their_own_symbols()
  programs.pass("--arch v100 sms=8 --code ptx", separately_compiled())
  local status, _, errors = programs.gpux("exec --arch v100 sms=8 --code ptx -- " .. separately_compiled() .. " grow")
  lu.assertEquals(status, 1)
  lu.assertStrContains(errors, "cannot use 'grow': its file uses 'n' of another file")
end

function T.test_files_that_refer_to_each_other_run_as_linked_machine_code()
  helpers.skip_without "nvdisasm"
  local report, _, errors = programs.pass("--arch a100 sms=8", separately_compiled() .. " grow")
  lu.assertEquals({ report.code, errors }, { "sass", "" })
end

function T.test_finding_a_kernel_by_its_symbol_does_not_list_the_others()
  local entries = {}
  for i = 1, 4000 do
    entries[i] = (".entry k%d() { ret; }"):format(i)
  end
  local module = gpux.ptx { text = table.concat(entries) }
  collectgarbage "stop"
  local before = collectgarbage "count"
  local name = module:kernel("k4000").name
  local kibibytes = collectgarbage "count" - before
  collectgarbage "restart"
  lu.assertEquals({ name, kibibytes < 16 }, { "k4000", true })
end

return T
