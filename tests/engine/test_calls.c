/* Device functions. tests/cuda/calls.cu has the same as nvcc writes it. */
#include "harness.h"

static const char *const machines[] = {"", "sm.warp_size=64", "sm.divergence=stack",
                                       "sm.max_thread_registers=8"};
#define EACH_MACHINE(arch) \
    for (const char *const *(arch) = machines; (arch) < machines + 4; (arch)++)

#define FUNCTION(name) \
    ".func (.reg .b32 %out) " name "(.reg .b32 %in) { .reg .b32 %t<8>; .reg .pred %q<4>;"
#define STORE_R1 "st.u32 [%rd0], %r1;"

static const char fibonacci[] =
    FUNCTION("fib") "mov.u32 %out, %in; setp.lt.u32 %q0, %in, 2; @%q0 ret;"
                    "and.b32 %t3, %in, 1; setp.eq.u32 %q1, %t3, 1;"
                    "sub.u32 %t0, %in, 1; call (%t1), fib, (%t0);"
                    "sub.u32 %t0, %in, 2; call (%t2), fib, (%t0);"
                    "add.u32 %out, %t1, %t2; @%q1 add.u32 %out, %out, 100; ret; }";

static uint32_t expected_fibonacci(uint32_t n) {
    uint32_t values[16] = {0, 1};
    for (uint32_t i = 2; i <= n; i++)
        values[i] = values[i - 1] + values[i - 2] + i % 2 * 100;
    return values[n];
}

TEST(recursion_keeps_each_level_s_registers_and_predicates) {
    EACH_MACHINE (arch) {
        const struct outcome *o =
            run(.arch = *arch, .module = fibonacci, .threads = 70,
                .body = OWN_4_BYTES "rem.u32 %r2, %r0, 10; call (%r1), fib, (%r2);"
                                    "add.u32 %r1, %r1, %r0;" STORE_R1);
        for (uint32_t i = 0; i < 70; i++)
            assert_int_equal(o->data.u32[i], expected_fibonacci(i % 10) + i);
    }
}

TEST(lanes_reconverge_after_recursing_to_different_depths) {
    const struct outcome *o =
        run(.module = fibonacci, .body = OWN_4_BYTES "rem.u32 %r2, %r0, 9; call (%r2), fib, (%r2);"
                                                     "activemask.b32 %r1;" STORE_R1);
    for (uint32_t i = 0; i < 32; i++)
        assert_int_equal(o->data.u32[i], UINT32_MAX);
}

TEST(the_stack_is_as_large_as_the_launch_says) {
    const char *module = FUNCTION("down") "mov.u32 %out, 0; setp.eq.u32 %q0, %in, 0; @%q0 ret;"
                                          "sub.u32 %t0, %in, 1; call (%t1), down, (%t0);"
                                          "add.u32 %out, %t1, %in; ret; }";
    const char *body = OWN_4_BYTES "call (%r1), down, (1000);" STORE_R1;
    const struct outcome *o = attempt(.module = module, .body = body);
    assert_int_equal(o->error.status, GPUX_FAULT);
    assert_contains(o->error.message, "overflows its stack of 4096 bytes");
    o = run(.module = module, .body = body, .config.stack = 32000);
    assert_int_equal(o->data.u32[31], 1000 * 1001 / 2);
}

static const char three_functions[] = FUNCTION("twice") "add.u32 %out, %in, %in; ret; }" //
    FUNCTION("square") "mul.lo.u32 %out, %in, %in; ret; }"                               //
    FUNCTION("both") "call (%t0), twice, (%in); call (%t1), square, (%t0);"              //
                     "add.u32 %out, %t1, %in; ret; }"                                    //
                     ".func (.reg .b32 %out) same(.reg .b32 %in); .alias same, twice;"
                     ".global .u64 table[] = {same, square, both};";

TEST(each_lane_calls_its_own_pointer) {
    EACH_MACHINE (arch) {
        const struct outcome *o =
            run(.arch = *arch, .module = three_functions, .threads = 64,
                .body = OWN_8_BYTES "rem.u32 %r2, %r0, 3; mov.u64 %rd1, table;"
                                    "mad.wide.u32 %rd1, %r2, 8, %rd1; ld.global.u64 %rd2, [%rd1];"
                                    "shape: .callprototype (.reg .b32 _) _ (.reg .b32 _);"
                                    "call (%r1), %rd2, (%r0), shape; activemask.b32 %r3;"
                                    "st.v2.u32 [%rd0], {%r1, %r3};");
        for (size_t i = 0; i < 64; i++) {
            assert_int_equal(o->data.u32[2 * i], i % 3 == 0   ? 2 * i
                                                 : i % 3 == 1 ? i * i
                                                              : 4 * i * i + i);
            assert_int_equal(o->data.u32[2 * i + 1], UINT32_MAX);
        }
    }
}

TEST(a_guard_skips_the_call) {
    const struct outcome *o = run(.module = three_functions,
                                  .body = OWN_4_BYTES "mov.u32 %r1, 7; setp.lt.u32 %p0, %r0, 5;"
                                                      "@!%p0 call (%r1), square, (%r0);" STORE_R1);
    for (uint32_t i = 0; i < 32; i++)
        assert_int_equal(o->data.u32[i], i < 5 ? 7 : i * i);
}

TEST(parts_of_a_parameter_are_read_at_any_width_and_through_its_address) {
    static const char *const places[] = {"in", "%a"};
    for (size_t i = 0; i < 2; i++) {
        const char *module =
            text(".func (.param .align 8 .b8 out[16]) f(.param .align 8 .b8 in[16]) {"
                 ".reg .b64 %%a, %%w; .reg .b32 %%x, %%y; %s ld.param.s8 %%w, [%s+1];"
                 "ld.param.u16 %%x, [%s+2]; ld.param.u32 %%y, [%s+12];"
                 "st.param.b64 [out], %%w; st.param.v2.b32 [out+8], {%%x, %%y}; ret; }",
                 i ? "mov.u64 %a, in;" : "", places[i], places[i], places[i]);
        const struct outcome *o =
            run(.module = module, .body =
                                      "{ .param .align 8 .b8 p[16], r[16];"
                                      "st.param.v4.b8 [p], {1, 0xFE, 3, 0x84};"
                                      "st.param.b64 [p+8], 0x1122334455667788;"
                                      "call.uni (r), f, (p); ld.param.v2.b64 {%rd1, %rd2}, [r]; }"
                                      "st.v2.b64 [%data], {%rd1, %rd2};");
        assert_int_equal(o->data.u64[0], (uint64_t)-2);
        assert_int_equal(o->data.u64[1], 0x1122334400008403);
        assert_int_equal(o->kernel.local, i ? 32 : 0);
    }
}

TEST(a_kernel_s_parameter_has_an_address) {
    const struct outcome *o = run(.body = "mov.u64 %rd1, a; ld.param.u32 %r1, [%rd1+4];"
                                          "cvta.param.u64 %rd2, %rd1; ld.u64 %rd3, [%rd2];"
                                          "st.u32 [%rd3], %r1;");
    assert_int_equal(o->data.u32[0], 1 << 8); /* the first array is at 2^40 */
}

TEST(a_barrier_and_shared_memory_work_inside_a_function) {
    const char *module =
        FUNCTION("mirror") ".shared .b32 seats[96]; mov.u32 %t0, seats; mov.u32 %t1, %tid.x;"
                           "mad.lo.u32 %t2, %t1, 4, %t0; st.shared.u32 [%t2], %in; bar.sync 0;"
                           "mad.lo.s32 %t2, %t1, -4, %t0; ld.shared.u32 %out, [%t2+380]; ret; }";
    EACH_MACHINE (arch) {
        const struct outcome *o = run(.arch = *arch, .module = module, .threads = 96,
                                      .body = OWN_4_BYTES "call (%r1), mirror, (%r0);" STORE_R1);
        for (uint32_t i = 0; i < 96; i++)
            assert_int_equal(o->data.u32[i], 95 - i);
    }
}

TEST(lanes_that_spin_on_a_call_let_the_lock_s_holder_run) {
    const char *module = ".global .u32 lock;" FUNCTION("try") "atom.cas.b32 %out, [lock], 0, 1; }";
    const struct outcome *o =
        run(.module = module, .config.max_cycles = 10000000,
            .body = "again: call (%r1), try, (0); setp.ne.u32 %p0, %r1, 0; @%p0 bra again;"
                    "ld.volatile.u32 %r2, [%data]; add.u32 %r2, %r2, 1;"
                    "st.volatile.u32 [%data], %r2; membar.gl; atom.exch.b32 %r1, [lock], 0;");
    assert_int_equal(o->data.u32[0], 32);
}

TEST(alloca_gives_each_call_its_own_bytes_and_takes_them_back) {
    const char *module =
        FUNCTION("f") ".reg .b64 %a, %b, %n; cvt.u64.u32 %n, %in; alloca.u64 %a, %n, 64;"
                      "alloca.u64 %b, 4; st.local.u32 [%a], 5; st.local.u32 [%b], 6;"
                      "ld.local.u32 %t0, [%a]; cvt.u32.u64 %t1, %a; and.b32 %t1, %t1, 63;"
                      "add.u32 %out, %t0, %t1; ret; }";
    const struct outcome *o =
        run(.module = module, .body = OWN_4_BYTES
                              "mov.u32 %r1, 0;"
                              "again: call (%r2), f, (1000); add.u32 %r1, %r1, %r2;"
                              "setp.lt.u32 %p0, %r1, 100; @%p0 bra again;" STORE_R1);
    assert_int_equal(o->data.u32[9], 100);
}

TEST(a_number_fills_a_parameter_that_is_declared_in_bytes) {
    const char *module = ".func f(.param .b8 x[8], .reg .b64 %to) { .reg .b64 %t;"
                         "ld.param.u64 %t, [x]; st.u64 [%to], %t; }";
    assert_int_equal(run(.module = module, .body = "call f, (0x500000007, %data);")->data.u64[0],
                     0x500000007);
}

TEST(wrong_calls_say_what_is_wrong) {
    static const struct {
        const char *module, *body, *message;
        gpux_status status;
    } cases[] = {
        {three_functions, "call (%r1), twice, (1, 2);", "does not match", GPUX_INVALID},
        {three_functions, "mov.u64 %rd1, 8; call (%r1), %rd1, (1), p;", "calls 0x8", GPUX_FAULT},
        {".extern .func far();", "call far, ();", "'far', which the module does not",
         GPUX_UNSUPPORTED},
        {".extern .func cudaLaunchDeviceV2();", "call cudaLaunchDeviceV2;", "dynamic parallelism",
         GPUX_UNSUPPORTED},
        {"", "mov.u64 %rd1, test;", "dynamic parallelism", GPUX_UNSUPPORTED},
        {"", "st.param.u64 [a], 1;", "writes to the kernel's parameter", GPUX_INVALID},
        {".func f(.param .b32 x) { .reg .b32 %t; ld.param.b32 %t, [x+4]; }", "call f, (1);",
         "reads outside the parameter 'x'", GPUX_INVALID},
        {".func f(.param .b8 _[400], .param .b8 _[4]) {}",
         ".param .b8 x[400], y[4]; call f, (x, y);", "'_' is declared twice", GPUX_INVALID},
        {".func f(.reg .b128 x) {}", "call f, (1);", "must be passed in a .param", GPUX_INVALID},
        {".func f(.reg .b32 x[2]) {}", "call f, (%rd1);", "variable 'x'", GPUX_UNSUPPORTED},
        {".func f(.reg .b64 %outer) { .local .b32 own; .reg .b64 %p; .reg .pred %q;"
         "setp.ne.u64 %q, %outer, 0; @%q st.local.v4.b32 [%outer+16], {0, 0, 0, 0}; @%q ret;"
         "mov.u64 %p, own; call f, (%p); ret; }",
         "call f, (0);", "overwritten its return address", GPUX_FAULT}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const struct outcome *o = attempt(.module = cases[i].module, .body = cases[i].body);
        assert_contains(o->error.message, cases[i].message);
        assert_int_equal(o->error.status, cases[i].status);
    }
    run(.module = ".func unused() { nonsense.u32 %r1; }", .body = "ret;");
}

int test_calls(void) {
    const struct CMUnitTest tests[] = {
        RUN(recursion_keeps_each_level_s_registers_and_predicates),
        RUN(lanes_reconverge_after_recursing_to_different_depths),
        RUN(the_stack_is_as_large_as_the_launch_says),
        RUN(each_lane_calls_its_own_pointer),
        RUN(a_guard_skips_the_call),
        RUN(parts_of_a_parameter_are_read_at_any_width_and_through_its_address),
        RUN(a_kernel_s_parameter_has_an_address),
        RUN(a_barrier_and_shared_memory_work_inside_a_function),
        RUN(lanes_that_spin_on_a_call_let_the_lock_s_holder_run),
        RUN(alloca_gives_each_call_its_own_bytes_and_takes_them_back),
        RUN(a_number_fills_a_parameter_that_is_declared_in_bytes),
        RUN(wrong_calls_say_what_is_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
