/* Issue orders, worked out by hand. */
#include "timing.h"

/* Each warp reads the clock twice, waits 4 cycles for an add, reads it twice more, and stops at a
 * barrier. Call those A B, C, D E and the bar. */
#define FOUR_READINGS                                                    \
    "mov.u32 %r1, %clock; mov.u32 %r2, %clock; add.u32 %r5, %r2, 1;"     \
    "mov.u32 %r3, %clock; mov.u32 %r4, %clock; bar.sync 0;" OWN_16_BYTES \
    "st.global.v4.u32 [%rd0], {%r1, %r2, %r3, %r4};"

#define ONE_PARTITION "sm.partitions=1 sm.units.int.cores=32 dispatch.launch_latency=0"

static void assert_issue_cycles(const char *scheduler, const uint32_t expected[3][4]) {
    const struct outcome *o = run(.arch = text(ONE_PARTITION " sm.scheduler=%s", scheduler),
                                  .threads = 3 * 32, .body = FOUR_READINGS);
    for (size_t warp = 0; warp < 3; warp++)
        for (size_t reading = 0; reading < 4; reading++)
            assert_int_equal(o->data.u32[warp * 32 * 4 + reading] - START, expected[warp][reading]);
}

/* 0A 0B 1A 1B 2A 2B 0C 0D 0E 0bar 1C 1D 1E 1bar 2C 2D 2E: in cycle 5 it stays on warp 2. */
TEST(greedy_stays_on_a_warp_then_takes_the_oldest) {
    static const uint32_t cycles[3][4] = {{0, 1, 7, 8}, {2, 3, 11, 12}, {4, 5, 15, 16}};
    assert_issue_cycles("greedy", cycles);
    assert_issue_cycles("gto", cycles);
}

/* 0A 0B 1A 1B 2A 0C 0D 0E 0bar 1C 1D 1E 1bar 2B - - - 2C 2D 2E: in cycle 5 it goes back to 0. */
TEST(oldest_first_leaves_a_warp_for_an_older_one) {
    static const uint32_t cycles[3][4] = {{0, 1, 6, 7}, {2, 3, 10, 11}, {4, 13, 18, 19}};
    assert_issue_cycles("oldest_first", cycles);
}

/* 0A 1A 2A 0B 1B 2B - 0C 1C 2C 0D 1D 2D 0E 1E 2E */
TEST(round_robin_takes_turns) {
    static const uint32_t cycles[3][4] = {{0, 3, 10, 13}, {1, 4, 11, 14}, {2, 5, 12, 15}};
    assert_issue_cycles("round_robin", cycles);
    assert_issue_cycles("lrr", cycles);
}

/* Greedy's order, from the other end. */
TEST(greedy_youngest_stays_on_a_warp_then_takes_the_youngest) {
    static const uint32_t cycles[3][4] = {{4, 5, 15, 16}, {2, 3, 11, 12}, {0, 1, 7, 8}};
    assert_issue_cycles("greedy_youngest", cycles);
}

TEST(order_holds_beyond_64_warps_in_a_partition) {
    const char *big =
        ONE_PARTITION " sm.max_warps=130 sm.max_threads=8192 sm.max_block_threads=8192"
                      " sm.registers=262144";
    const char *body = "mov.u32 %r1, %clock; bar.sync 0;" OWN_4_BYTES "st.global.u32 [%rd0], %r1;";
    const struct outcome *o =
        run(.arch = text("%s sm.scheduler=round_robin", big), .threads = 130 * 32, .body = body);
    for (size_t warp = 0; warp < 130; warp++)
        assert_int_equal(o->data.u32[warp * 32], START + warp);
    o = run(.arch = text("%s sm.scheduler=greedy_youngest", big), .threads = 130 * 32,
            .body = body);
    for (size_t warp = 0; warp < 130; warp++)
        assert_int_equal(o->data.u32[warp * 32], START + 2 * (129 - warp));
}

/* Warp 0 exits at its third instruction, in cycle 6. The turn passes to warp 1, not over it. */
TEST(round_robin_keeps_its_place_when_a_warp_exits) {
    const struct outcome *o =
        run(.arch = ONE_PARTITION " sm.scheduler=round_robin sm.units.int.latency=1", .threads = 96,
            .body = "mov.u32 %r0, %tid.x; setp.lt.u32 %p0, %r0, 32; @%p0 ret;"
                    "mov.u32 %r1, %clock; mad.wide.u32 %rd0, %r0, 4, %data; st.global.u32 [%rd0], "
                    "%r1;");
    assert_int_equal(o->data.u32[32], START + 9);
    assert_int_equal(o->data.u32[64], START + 10);
}

/* Each instruction waits 3 cycles for the one before, so three warps can fill every slot. */
static uint32_t first_issue_of_the_oldest(const char *scheduler) {
    return run(.arch = text(ONE_PARTITION " sm.units.int.latency=3 sm.scheduler=%s", scheduler),
               .threads = 4 * 32,
               .body = AS_WRITTEN "mov.u32 %r1, %clock; xor.b32 %r2, %r1, 1; xor.b32 %r3, %r2, "
                                  "%r1; bar.sync 0;" OWN_4_BYTES "st.global.u32 [%rd0], %r1;")
               ->data.u32[0] -
           START;
}

TEST(a_warp_that_has_yielded_lets_every_other_go_first) {
    assert_int_equal(first_issue_of_the_oldest("greedy_youngest"), 3 * 4);
    assert_int_equal(first_issue_of_the_oldest("yielding"), 3);
}

/* A block's one warp has its next instruction 3 cycles on, so three blocks fill every slot until
 * they have issued their chain of three. */
TEST(the_yielding_scheduler_prefers_the_oldest_block) {
    const struct outcome *o =
        run(.arch = ONE_PARTITION " sms=1 sm.units.int.latency=3 sm.scheduler=yielding "
                                  "dispatch.block_interval=0",
            .blocks = 4, .threads = 32,
            .body = AS_WRITTEN "mov.u32 %r1, %clock; xor.b32 %r2, %r1, 1; xor.b32 %r3, %r2, %r1;"
                               "mov.u32 %r4, %ctaid.x; mad.wide.u32 %rd0, %r4, 4, %data;"
                               "st.global.u32 [%rd0], %r1;");
    for (uint32_t block = 0; block < 3; block++)
        assert_int_equal(o->data.u32[block], START + block);
    assert_true(o->data.u32[3] >= START + 3 * 3);
}

int test_schedulers(void) {
    const struct CMUnitTest tests[] = {
        RUN(greedy_stays_on_a_warp_then_takes_the_oldest),
        RUN(oldest_first_leaves_a_warp_for_an_older_one),
        RUN(round_robin_takes_turns),
        RUN(greedy_youngest_stays_on_a_warp_then_takes_the_youngest),
        RUN(order_holds_beyond_64_warps_in_a_partition),
        RUN(round_robin_keeps_its_place_when_a_warp_exits),
        RUN(a_warp_that_has_yielded_lets_every_other_go_first),
        RUN(the_yielding_scheduler_prefers_the_oldest_block),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
