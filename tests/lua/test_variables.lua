-- What a kernel has beside its arguments: its module's variables, printf and a stack.
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"

local T = {}

local TEXT = [[.version 7.0 .target sm_75 .address_size 64
  .extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 values);
  .global .align 1 .b8 format[7] = {37, 100, 32, 37, 117, 10}; // "%d %u\n"
  .global .align 4 .u32 _ZN5stats5totalE = 100;
  .const .align 4 .u32 weights[3] = {1, 2, 3};

  .entry weigh() { .reg .b32 %r<2>; .reg .b64 %rd<2>;
    mov.u32 %r0, %tid.x; mov.u64 %rd0, weights; mad.wide.u32 %rd0, %r0, 4, %rd0; ld.const.u32 %r1, [%rd0];
    red.global.add.u32 [_ZN5stats5totalE], %r1; }

  .entry copy_weight(.param .u64 out) { .reg .b32 %r0; .reg .b64 %rd0;
    ld.param.u64 %rd0, [out]; ld.const.u32 %r0, [weights+4]; st.global.u32 [%rd0], %r0; }

  .entry greet(.param .u32 fails) { .local .align 8 .b8 values[8]; .reg .b32 %r<2>; .reg .b64 %rd<2>; .reg .pred %p;
    mov.u32 %r0, %tid.x; neg.s32 %r1, %r0; st.local.v2.u32 [values], {%r1, %r0};
    cvta.global.u64 %rd0, format; cvta.local.u64 %rd1, values;
    { .param .b64 a; .param .b64 b; .param .b32 n;
      st.param.b64 [a], %rd0; st.param.b64 [b], %rd1; call (n), vprintf, (a, b); }
    ld.param.u32 %r0, [fails]; setp.ne.u32 %p, %r0, 0; @%p trap; }

  .func (.reg .u32 sum) triangle(.reg .u32 n) { .reg .u32 %less; .reg .pred %p;
    mov.u32 sum, 0; setp.eq.u32 %p, n, 0; @%p ret;
    sub.u32 %less, n, 1; call (sum), triangle, (%less); add.u32 sum, sum, n; ret; }
  .entry recurse(.param .u32 depth) { .reg .u32 %r<2>;
    ld.param.u32 %r0, [depth]; call (%r1), triangle, (%r0); st.global.u32 [_ZN5stats5totalE], %r1; }]]

local module = gpux.ptx { text = TEXT, name = "m.ptx" }

function T.test_kernels_and_lua_share_a_variable()
  local gpu <close> = gpux.device(helpers.small)
  local total, weights = gpu:variable(module, "stats::total", "u32"), gpu:variable(module, "weights", "u32")
  lu.assertEquals({ total:list(), weights:list() }, { { 100 }, { 1, 2, 3 } })
  gpu:launch(module:kernel "weigh", { grid = 2, block = 3 })
  lu.assertEquals(total:get(0), 112)
  total:set(0, 1000)
  weights:fill { 10, 20, 30 }
  gpu:launch(module:kernel "weigh", { grid = 1, block = 3, timing = false })
  lu.assertEquals(gpu:variable(module, "_ZN5stats5totalE", "u16"):list(), { 1060, 0 })

  local other <close> = gpux.device(helpers.small)
  lu.assertEquals(other:variable(module, "stats::total", "u32"):get(0), 100)
end

function T.test_a_change_comes_after_queued_launches_and_yields_to_constants()
  local gpu <close> = gpux.device(helpers.small)
  local function queue(constants)
    local out = gpu:array("u32", 1)
    gpu:stream():launch(module:kernel "copy_weight", { grid = 1, block = 1, args = { out }, constants = constants })
    return out
  end
  local first = queue()
  local weights = gpu:variable(module, "weights", "u32")
  local second = queue()
  weights:set(1, 7)
  local third, fourth = queue(), queue { weights = string.pack("<I4I4", 8, 9) }
  lu.assertEquals({ first:get(0), second:get(0), third:get(0), fourth:get(0), weights:get(1) }, { 2, 2, 7, 9, 7 })
end

function T.test_a_launch_can_bring_its_own_variables()
  local gpu <close> = gpux.device(helpers.small)
  local copy = gpu:array("u8", #module:image(0))
  copy:fill { module:image(copy:address()):byte(1, -1) }
  gpu:launch(module:kernel "weigh", { grid = 1, block = 3, variables = copy:address() })
  lu.assertEquals(copy:get(module:variable("stats::total").offset), 106)
  lu.assertEquals(gpu:variable(module, "stats::total", "u32"):get(0), 100)
end

function T.test_a_wrong_variable_is_refused()
  local gpu <close> = gpux.device(helpers.small)
  local bare = gpux.ptx(helpers.home .. "/tests/kernels/vecadd.ptx")
  for message, given in pairs {
    ["unknown variable 'wieghts'; did you mean 'weights'"] = { module, "wieghts", "u32" },
    ["variable 'weights' has 12 bytes, which is no whole number of f64"] = { module, "weights", "f64" },
    ["unknown element type 'float'"] = { module, "weights", "float" },
    ["the variable's name"] = { module, 1, "u32" },
    ["got kernel weigh, expected a module"] = { module:kernel "weigh", "weights", "u32" },
    ["vecadd.ptx has no __device__ or __constant__ variables"] = { bare, "weights", "u32" },
  } do
    helpers.fails_here(function()
      gpu:variable(table.unpack(given)) -- here
    end, message)
  end
  helpers.fails(function()
    gpu:variable(module, "weights", "u32"):free()
  end, "cannot be freed")
end

function T.test_printf_goes_to_standard_output_or_to_the_launch_even_if_that_fails()
  local gpu <close> = gpux.device(helpers.small)
  local greet, pieces = module:kernel "greet", {}
  local function keep(text)
    pieces[#pieces + 1] = text
  end
  local printed = helpers.capture(function()
    gpu:launch(greet, { grid = 1, block = 3, args = { 0 } })
    gpu:launch(greet, { grid = 1, block = 2, args = { 0 }, print = keep, timing = false })
    helpers.fails(function()
      gpu:launch(greet, { grid = 1, block = 1, args = { 1 }, print = keep })
    end, "stops the kernel")
  end)
  lu.assertEquals({ printed, table.concat(pieces) }, { "0 0\n-1 1\n-2 2\n", "0 0\n-1 1\n0 0\n" })
end

function T.test_deep_recursion_needs_a_larger_stack()
  local gpu <close> = gpux.device(helpers.small)
  local recurse = module:kernel "recurse"
  helpers.fails(function()
    gpu:launch(recurse, { grid = 1, block = 1, args = { 2000 } })
  end, "stack")
  gpu:launch(recurse, { grid = 1, block = 1, args = { 2000 }, stack = 64 * 2000 })
  lu.assertEquals(gpu:variable(module, "stats::total", "u32"):get(0), 2000 * 2001 // 2)
end

return T
