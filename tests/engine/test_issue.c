/* Units, latencies and issue slots. */
#include "timing.h"

TEST(an_empty_kernel_takes_its_dispatch_and_one_exit) {
    assert_int_equal(cycles_of(.body = ""), START + 1);
    assert_int_equal(cycles_of(.body = "", .arch = "dispatch.block_latency=7"), 7 + 1);
}

TEST(a_dependent_chain_runs_at_the_latency) {
    /* The last FMA issues after 9 latencies, and the exit in the cycle after it. */
    const struct outcome *o = run(.body = repeat(10, DEPENDENT_FMA));
    assert_int_equal(counter(o, "cycles"), START + 9 * 4 + 2);
    assert_int_equal(counter(o, "states.wait"), 9 * 3);
    assert_int_equal(counter(o, "warp_cycles"), 9 * 4 + 2);
    assert_int_equal(cycles_a_step("sm.units.fp32.latency=11", 32, "", DEPENDENT_FMA), 11);
}

TEST(a_dependent_instruction_waits_for_a_pipe_slower_than_the_latency) {
    assert_int_equal(cycles_a_step("sm.units.fp32.cores=4", 32, "", DEPENDENT_FMA), 8);
    assert_int_equal(cycles_a_step("sm.units.fp32.cores=4", 32, "",
                                   "cvt.rzi.s32.f32 %f0, %r0; add.rn.f32 %r0, %f0, %f0;"),
                     20 + 8);
}

TEST(one_fp64_core_takes_a_cycle_a_lane) {
    const char *add = "add.f64 %fd1, %fd0, %fd0;";
    assert_int_equal(cycles_a_step("sm.units.fp64.cores=1", 32, "", add), 32);
    assert_int_equal(cycles_a_step("sm.units.fp64.cores=1 sm.warp_size=64", 64, "", add), 64);
}

/* IPC = partitions * min(1, cores / warp size), with two warps on each partition. */
TEST(independent_fmas_fill_the_pipes) {
    static const unsigned partitions[] = {1, 3, 4, 8}, cores[] = {4, 8, 16, 32, 64};
    for (unsigned width = 32; width <= 64; width *= 2) {
        for (size_t p = 0; p < 4; p++) {
            for (size_t c = 0; c < 5; c++) {
                const char *arch = text("sm.partitions=%u sm.units.fp32.cores=%u sm.warp_size=%u",
                                        partitions[p], cores[c], width);
                unsigned hold = (width + cores[c] - 1) / cores[c];
                assert_int_equal(
                    cycles_a_step(arch, 2 * partitions[p] * width, "", INDEPENDENT_FMA), 2 * hold);
            }
        }
    }
}

TEST(a_warp_behind_a_busy_pipe_is_throttled) {
    const struct outcome *o =
        run(.arch = "sm.units.fp32.cores=8", .body = repeat(10, INDEPENDENT_FMA));
    assert_int_equal(counter(o, "states.math_pipe_throttle"), 9 * 3);
    assert_int_equal(counter(o, "states.not_selected"), 0);
    assert_int_equal(counter(o, "units.fp32.instructions"), 10);
    assert_int_equal(counter(o, "units.fp32.busy_cycles"), 10 * 4);
}

TEST(a_warp_that_loses_the_issue_slot_is_not_selected) {
    /* The older warp issues its 10 FMAs and its exit while the younger one waits. */
    const struct outcome *o = run(.arch = "sm.partitions=1 sm.units.fp32.cores=32", .threads = 64,
                                  .body = repeat(10, INDEPENDENT_FMA));
    assert_int_equal(counter(o, "states.not_selected"), 11);
    assert_int_equal(counter(o, "states.math_pipe_throttle"), 0);
}

TEST(issue_width_feeds_further_pipes_from_different_warps) {
    const char *arch = "sm.partitions=1 sm.issue_width=2 sm.units.fp32.cores=64";
    assert_int_equal(cycles_a_step(arch, 32, "", INDEPENDENT_FMA), 1);
    assert_int_equal(cycles_a_step(arch, 64, "", INDEPENDENT_FMA), 1);
    assert_int_equal(cycles_a_step(arch, 128, "", INDEPENDENT_FMA), 2);
}

TEST(units_work_side_by_side_unless_they_share_lanes) {
    const char *pair = INDEPENDENT_FMA "add.s32 %r1, %r0, %r0;";
    assert_int_equal(cycles_a_step("", 32, "", pair), 2);
    assert_int_equal(cycles_a_step("sm.units.int.shares=fp32", 32, "", pair), 2 + 2);
}

#define MULTIPLY "mad.lo.s32 %r1, %r0, %r0, %r0;"
#define WIDE_MULTIPLY "mul.wide.u32 %rd1, %r0, %r0;"
#define ON_FP32_LANES "sm.units.int.multiplier=fp32 "

TEST(integer_multiplies_can_take_the_fp32_lanes_and_leave_the_int_unit_free) {
    const char *beside_logic = MULTIPLY "xor.b32 %r2, %r0, 5;";
    assert_int_equal(cycles_a_step("", 32, "", beside_logic), 2 + 2);
    assert_int_equal(cycles_a_step(ON_FP32_LANES, 32, "", beside_logic), 2);
    assert_int_equal(cycles_a_step("", 32, "", MULTIPLY INDEPENDENT_FMA), 2);
    assert_int_equal(cycles_a_step(ON_FP32_LANES, 32, "", MULTIPLY INDEPENDENT_FMA), 2 + 2);
    assert_int_equal(cycles_a_step(ON_FP32_LANES "sm.units.fp32.latency=9", 32, "",
                                   "mad.lo.s32 %r0, %r0, %r0, %r0;"),
                     9);
}

TEST(multiplies_on_half_of_the_fp32_lanes_leave_the_other_half_to_floats) {
    const char *arch = ON_FP32_LANES "sm.units.fp32.cores=32";
    assert_int_equal(cycles_a_step(arch, 32, "", MULTIPLY), 2);
    assert_int_equal(cycles_a_step(arch, 32, "", MULTIPLY INDEPENDENT_FMA), 2);
    assert_int_equal(cycles_a_step(arch, 32, "", WIDE_MULTIPLY), 2 * 2);

    const struct outcome *o = run(.arch = arch, .body = repeat(10, MULTIPLY WIDE_MULTIPLY));
    assert_int_equal(counter(o, "units.imad.instructions"), 20);
    assert_int_equal(counter(o, "units.imad.busy_cycles"), 10 * (2 + 4));
    assert_int_equal(counter(o, "units.fp32.instructions"), 0);
}

TEST(adds_alternate_between_the_int_unit_and_the_multiplier) {
    assert_int_equal(cycles_a_step("", 32, "", "add.s32 %r1, %r0, %r0;"), 2);
    assert_int_equal(cycles_a_step(ON_FP32_LANES, 32, "", "add.s32 %r1, %r0, %r0;"), 1);
}

TEST(float_comparisons_and_cheap_conversions_use_the_int_unit) {
    const struct outcome *o = run(.body = "setp.lt.f32 %p0, %f0, %f1; min.f32 %f2, %f0, %f1;"
                                          "cvt.rn.f32.s32 %f3, %r0; cvt.rn.f16x2.f32 %r1, %f0, %f1;"
                                          "cvt.rzi.s32.f32 %r2, %f0;");
    assert_int_equal(counter(o, "units.int.instructions"), 4);
    assert_int_equal(counter(o, "units.sfu.instructions"), 1);
}

TEST(a_unit_of_the_sm_serves_every_partition_in_turn) {
    const char *add = "add.f64 %fd1, %fd0, %fd0;";
    assert_int_equal(cycles_a_step("sm.units.fp64.cores=2", 128, "", add), 16);
    assert_int_equal(cycles_a_step("sm.units.fp64.cores=2 sm.units.fp64.per=sm", 128, "", add),
                     4 * 16);

    /* Taking turns, the four warps finish within one round of each other. */
    const struct outcome *o =
        run(.arch = "sm.units.fp64.cores=2 sm.units.fp64.per=sm", .threads = 128,
            .body = text("%s mov.u32 %%r1, %%clock; %s st.global.u32 [%%rd0], %%r1;",
                         repeat(20, add), OWN_4_BYTES));
    assert_int_equal(o->data.u32[96] - o->data.u32[0], 3 * 16);
}

/* Warp 1 times a chain on partition 1, while every fourth warp saturates partition 0. */
static uint32_t lone_warps_time(uint32_t threads) {
    const char *body = text("%s shr.u32 %%r1, %%r0, 5; and.b32 %%r2, %%r1, 3;"
                            "setp.eq.u32 %%p0, %%r2, 0; @%%p0 bra BUSY;"
                            "setp.ne.u32 %%p1, %%r1, 1; @%%p1 ret;"
                            "%s mov.u32 %%r3, %%clock; %s mov.u32 %%r4, %%clock;"
                            "sub.u32 %%r4, %%r4, %%r3; st.global.u32 [%%rd0], %%r4; ret; BUSY: %s",
                            OWN_4_BYTES, repeat(30, "add.f64 %fd0, %fd0, %fd0;"),
                            repeat(50, "add.rn.f32 %f5, %f5, %f5;"), repeat(400, INDEPENDENT_FMA));
    return run(.body = body, .threads = threads)->data.u32[32];
}

TEST(a_saturated_partition_does_not_slow_another) {
    assert_int_equal(lone_warps_time(64), 1 + 49 * 4 + 1);
    assert_int_equal(lone_warps_time(1024), 1 + 49 * 4 + 1);
}

/* With 13 cycles between them, results of latency 4 and 13 fall due in the same cycles. */
TEST(results_of_different_latencies_each_retire_once) {
    const char *pair = "add.u32 %r1, %r1, 1; add.f64 %fd1, %fd1, 0d3FF0000000000000;";
    const struct outcome *o =
        run(.arch = "sm.units.fp64.latency=13 sm.units.fp64.cores=16 sm.units.fp64.shares=int",
            .threads = 512,
            .body = text("mov.u32 %%r1, 0; mov.f64 %%fd1, 0d0000000000000000; %s %s"
                         "st.global.u32 [%%rd0], %%r1; st.global.f64 [%%rd0+8], %%fd1;",
                         repeat(50, pair), OWN_16_BYTES));
    assert_int_equal(counter(o, "units.fp64.instructions"), 16 * 50);
    for (size_t thread = 0; thread < 512; thread++) {
        assert_int_equal(o->data.u32[4 * thread], 50);
        assert_true(o->data.f64[2 * thread + 1] == 50);
    }
}

TEST(ten_instructions_on_five_lanes) {
    const struct outcome *o = run(.threads = 5, .body = text("%s ret;", repeat(9, DEPENDENT_FMA)));
    assert_int_equal(counter(o, "warp_instructions"), 10);
    assert_int_equal(counter(o, "thread_instructions"), 50);
}

TEST(a_taken_branch_costs_its_latency) {
    const char *jump = "{ bra NEXT; NEXT: " INDEPENDENT_FMA " }";
    assert_int_equal(cycles_a_step("", 32, "", jump), 10 + 1);
    assert_int_equal(cycles_a_step("sm.branch_latency=3", 32, "", jump), 3 + 1);
    assert_int_equal(counter(run(.body = repeat(5, jump)), "states.branch_resolving"), 5 * 9);
}

TEST(a_barrier_waits_for_the_last_warp) {
    assert_int_equal(cycles_a_step("", 128, "", "bar.sync 0;"), 20);
    /* The second warp of each partition arrives a cycle after the first. */
    assert_int_equal(cycles_a_step("sm.barrier_latency=7", 256, "", "barrier.sync 0;"), 1 + 7);
    assert_int_equal(counter(run(.body = "bar.sync 0;", .threads = 128), "states.barrier"), 4 * 19);
}

TEST(a_missing_unit_is_named_at_launch) {
    const struct outcome *o =
        attempt(.arch = "sm.units.fp64.cores=0", .body = "\nadd.f64 %fd1, %fd0, %fd0;");
    assert_int_equal(o->error.status, GPUX_INFEASIBLE);
    assert_contains(o->error.message, "test.ptx:2: kernel 'test': add.f64 needs the fp64 unit");
    run(.arch = "sm.units.fp64.cores=0", .body = DEPENDENT_FMA);
}

int test_issue(void) {
    const struct CMUnitTest tests[] = {
        RUN(an_empty_kernel_takes_its_dispatch_and_one_exit),
        RUN(a_dependent_chain_runs_at_the_latency),
        RUN(a_dependent_instruction_waits_for_a_pipe_slower_than_the_latency),
        RUN(one_fp64_core_takes_a_cycle_a_lane),
        RUN(independent_fmas_fill_the_pipes),
        RUN(a_warp_behind_a_busy_pipe_is_throttled),
        RUN(a_warp_that_loses_the_issue_slot_is_not_selected),
        RUN(issue_width_feeds_further_pipes_from_different_warps),
        RUN(units_work_side_by_side_unless_they_share_lanes),
        RUN(integer_multiplies_can_take_the_fp32_lanes_and_leave_the_int_unit_free),
        RUN(multiplies_on_half_of_the_fp32_lanes_leave_the_other_half_to_floats),
        RUN(adds_alternate_between_the_int_unit_and_the_multiplier),
        RUN(float_comparisons_and_cheap_conversions_use_the_int_unit),
        RUN(a_unit_of_the_sm_serves_every_partition_in_turn),
        RUN(a_saturated_partition_does_not_slow_another),
        RUN(results_of_different_latencies_each_retire_once),
        RUN(ten_instructions_on_five_lanes),
        RUN(a_taken_branch_costs_its_latency),
        RUN(a_barrier_waits_for_the_last_warp),
        RUN(a_missing_unit_is_named_at_launch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
