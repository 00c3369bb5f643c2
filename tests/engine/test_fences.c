/* Fences, sleeps, and what a warp waits for before it exits. */
#include "memory_timing.h"

#define STORE "st.global.u32 [%data], 1;"
#define REDUCTION "red.global.add.u32 [%data], 1;"

static uint64_t in_fence(const char *arch, const char *body) {
    return counted("states.membar", .arch = text(PERFECT_L2 "%s", arch), .body = body,
                   .threads = 1);
}

/* The wait begins a cycle after the write issues. */
TEST(only_a_fence_beyond_the_block_waits_for_stores) {
    assert_int_equal(in_fence("", STORE "membar.cta;"), 0);
    assert_int_equal(in_fence("", STORE "fence.acq_rel.cta;"), 0);
    assert_int_equal(in_fence("", STORE "membar.gl;"), L2_TRIP - 1);
    assert_int_equal(in_fence("", STORE "fence.sc.sys;"), L2_TRIP - 1);
    assert_int_equal(in_fence("", STORE "st.release.gpu.global.u32 [%data+4], 1;"), L2_TRIP - 1);
    assert_int_equal(in_fence("", REDUCTION "membar.cta;"), L2_TRIP - 1);
}

/* The fence issues in one of its cycles. */
TEST(a_fence_takes_the_latency_of_its_scope_while_its_stores_land) {
    const char *arch = "sm.fence_latency=500 sm.system_fence_latency=300";
    assert_int_equal(in_fence(arch, "membar.cta;"), 0);
    assert_int_equal(in_fence(arch, "membar.gl;"), 500 - 1);
    assert_int_equal(in_fence(arch, "membar.sys;"), 500 + 300 - 1);
    assert_int_equal(in_fence(arch, STORE "membar.gl;"), 500 - 1);
    assert_int_equal(in_fence("sm.fence_latency=100", STORE "membar.gl;"), L2_TRIP - 1);
    assert_int_equal(in_fence(arch, "setp.ne.u32 %p0, %tid.x, 0; @%p0 membar.gl;"), 0);
}

TEST(machine_code_has_the_same_scopes) {
    const char *arch = "sm.fence_latency=500 sm.system_fence_latency=300";
    assert_int_equal(counted("states.membar", .arch = arch, .sass = "MEMBAR.SC.CTA;"), 0);
    assert_int_equal(counted("states.membar", .arch = arch, .sass = "MEMBAR.SC.GPU;"), 500 - 1);
    assert_int_equal(counted("states.membar", .arch = arch, .sass = "MEMBAR.SC.SYS;"),
                     500 + 300 - 1);
}

TEST(an_acquire_beyond_the_block_empties_an_l1_that_writes_through) {
    const char *arch = "l1.stores=write_through";
#define USED WARM "add.u32 %r8, %r8, 1;"
    assert_int_equal(load_to_use(arch, USED "fence.acq_rel.gpu;", "ld.global", 256), L2_LATENCY);
    assert_int_equal(
        load_to_use(arch, USED "ld.acquire.gpu.global.u32 %r8, [%data];", "ld.global", 256),
        L2_LATENCY);
    assert_int_equal(load_to_use(arch, USED "fence.acq_rel.cta;", "ld.global", 256), L1_LATENCY);
    assert_int_equal(load_to_use("", USED "fence.acq_rel.gpu;", "ld.global", 256), L1_LATENCY);
}

TEST(a_miss_outlasts_the_emptying_of_l1) {
    assert_int_equal(load_to_use("l1.stores=write_through l1.allocation=on_miss",
                                 WARM "fence.acq_rel.gpu;", "ld.global", 256),
                     L1_LATENCY);
}

/* Until the exit issues. A cycle is a nanosecond. */
static uint64_t awake_after(const char *arch, const char *body) {
    return cycles_of(.arch = text("clock=1GHz %s", arch), .body = body) - START - 1;
}

TEST(a_sleep_ends_at_the_next_multiple_of_a_power_of_two) {
    assert_int_equal(awake_after("", "nanosleep.u32 1000;"), 1024);
    assert_int_equal(awake_after("", "nanosleep.u32 1024;"), 1024);
    assert_int_equal(awake_after("", "nanosleep.u32 1025;"), 2048);
    assert_int_equal(awake_after("", "nanosleep.u32 200; nanosleep.u32 1000;"), 1024);
    assert_int_equal(awake_after("", "nanosleep.u32 1000; nanosleep.u32 200;"), 1024 + 256);
    assert_int_equal(awake_after("", "mul.lo.u32 %r0, %tid.x, 10; nanosleep.u32 %r0;"), 512);
    assert_int_equal(awake_after("", "nanosleep.u32 4000000000;"), 1 << 20);
    assert_int_equal(cycles_of(.arch = "clock=2GHz", .sass = "NANOSLEEP 0x400;"),
                     START + 2 * 1024 + 1);
}

TEST(a_short_sleep_takes_its_latency) {
    assert_int_equal(awake_after("", "nanosleep.u32 0;"), 70);
    assert_int_equal(awake_after("sm.sleep_latency=300", "nanosleep.u32 100;"), 300);
    assert_int_equal(counted("states.sleeping", .body = "nanosleep.u32 0;"), 70 - 1);
}

/* The reduction issues in a block's first cycle, and the exit in its second. */
TEST(a_block_ends_without_its_reductions_but_the_launch_does_not) {
    const struct outcome *o = run(.arch = PERFECT_L2 "sm.max_blocks=1 dispatch.block_latency=10",
                                  .body = REDUCTION, .threads = 1, .blocks = 3);
    assert_int_equal(counter(o, "cycles"), 2 * (10 + 2) + 10 + L2_TRIP + 1);
    assert_int_equal(counter(o, "states.drain"), 0);
    assert_int_equal(o->data.u32[0], 3);
}

int test_fences(void) {
    const struct CMUnitTest tests[] = {
        RUN(only_a_fence_beyond_the_block_waits_for_stores),
        RUN(a_fence_takes_the_latency_of_its_scope_while_its_stores_land),
        RUN(machine_code_has_the_same_scopes),
        RUN(an_acquire_beyond_the_block_empties_an_l1_that_writes_through),
        RUN(a_miss_outlasts_the_emptying_of_l1),
        RUN(a_sleep_ends_at_the_next_multiple_of_a_power_of_two),
        RUN(a_short_sleep_takes_its_latency),
        RUN(a_block_ends_without_its_reductions_but_the_launch_does_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
