/* Grids, waves and the cost of starting a block. */
#include "timing.h"

TEST(each_wave_pays_for_starting_its_blocks) {
    /* A block of one exit holds its place for a cycle, and the next takes START to get there. */
    assert_int_equal(cycles_of(.body = "", .blocks = 5, .config.max_blocks_per_sm = 1),
                     5 * (START + 1));
    assert_int_equal(cycles_of(.body = "", .blocks = 5,
                               .arch = "sm.max_blocks=1 sms=5 dispatch.block_interval=0"),
                     START + 1);
    /* The sixth block makes a second wave. */
    assert_int_equal(cycles_of(.body = "", .blocks = 6,
                               .arch = "sm.max_blocks=1 sms=5 dispatch.block_interval=0"),
                     2 * (START + 1));
}

TEST(blocks_leave_the_dispatcher_one_interval_apart) {
    assert_int_equal(
        cycles_of(.body = "", .blocks = 20, .arch = "sms=20 dispatch.block_interval=7"),
        19 * 7 + START + 1);
    assert_int_equal(
        cycles_of(.body = "", .blocks = 21, .arch = "sms=21 dispatch.block_interval=1.25"),
        25 + START + 1);
}

TEST(a_dispatcher_with_its_own_clock_keeps_its_speed) {
    const char *arch = "clock=2GHz dispatch.clock=1GHz dispatch.warp_interval=5";
    assert_int_equal(cycles_of(.body = "", .threads = 256, .arch = arch), 2 * (START + 7 * 5) + 1);
}

TEST(a_block_may_keep_its_place_until_its_stores_have_drained) {
    const char *store = "st.global.u32 [%data], 1;";
    uint64_t trip = L2_LATENCY - L1_LATENCY;
    /* The store issues in its first cycle, and the exit in its second. */
    assert_int_equal(cycles_of(.body = store, .blocks = 3, .arch = "sm.max_blocks=1"),
                     2 * (START + 2) + START + trip + 1);
    assert_int_equal(
        cycles_of(.body = store, .blocks = 3, .arch = "sm.max_blocks=1 dispatch.store_drain=70"),
        3 * (START + trip + 1 + 70));
    assert_int_equal(cycles_of(.body = "", .arch = "dispatch.store_drain=70"), START + 1);
}

TEST(warps_start_one_interval_apart) {
    const struct outcome *o = run(.body = "", .threads = 256, .arch = "dispatch.warp_interval=5");
    assert_int_equal(counter(o, "cycles"), START + 7 * 5 + 1);
    assert_int_equal(counter(o, "warp_cycles"), 8);
    assert_int_equal(counter(o, "sm_cycles"), 7 * 5 + 1);
}

TEST(the_first_wave_goes_round_the_sms) {
    const struct outcome *o =
        run(.arch = "sms=3", .blocks = 8, .threads = 1,
            .body = "mov.u32 %r0, %ctaid.x; mov.u32 %r1, %smid; mad.wide.u32 %rd0, %r0, 4, %data;"
                    "st.global.u32 [%rd0], %r1;");
    for (uint32_t block = 0; block < 8; block++)
        assert_int_equal(o->data.u32[block], block % 3);
}

/* Each thread adds 1 + its number to the word at its number, worked out from all twelve values. */
#define COUNT_THREADS                                                                        \
    "mov.u32 %r0, %ctaid.z; mad.lo.u32 %r0, %r0, %nctaid.y, %ctaid.y; mad.lo.u32 %r0, %r0, " \
    "%nctaid.x, %ctaid.x;"                                                                   \
    "mad.lo.u32 %r0, %r0, %ntid.z, %tid.z; mad.lo.u32 %r0, %r0, %ntid.y, %tid.y;"            \
    "mad.lo.u32 %r0, %r0, %ntid.x, %tid.x; mad.wide.u32 %rd0, %r0, 4, %data;"                \
    "ld.global.u32 %r1, [%rd0]; add.u32 %r1, %r1, %r0; add.u32 %r1, %r1, 1; st.global.u32 "  \
    "[%rd0], %r1;"

static void assert_each_thread_ran_once(const struct outcome *o, uint32_t threads) {
    for (uint32_t i = 0; i < threads; i++)
        assert_int_equal(o->data.u32[i], i + 1);
    assert_int_equal(o->data.u32[threads], 0);
}

TEST(grids_and_blocks_have_three_dimensions) {
    for (int untimed = 0; untimed < 2; untimed++) {
        gpux_launch_config shape = {.grid = {3, 4, 2}, .block = {5, 3, 7}, .untimed = untimed};
        assert_each_thread_ran_once(run(.arch = "sms=2", .body = COUNT_THREADS, .config = shape),
                                    24 * 105);
        assert_each_thread_ran_once(
            run(.arch = "sm.warp_size=64", .body = COUNT_THREADS, .config = shape), 24 * 105);
    }
}

TEST(odd_slots_partitions_and_blocks_give_the_right_output) {
    static const uint32_t slots[] = {1, 33, 65, 128}, threads[] = {1, 33, 65},
                          partitions[] = {1, 3, 8};
    for (uint32_t n = 0; n < 4 * 3 * 3 * 2; n++) {
        uint32_t warps = slots[n % 4], block = threads[n / 4 % 3], width = n < 36 ? 32 : 64;
        const char *arch =
            text("sm.max_warps=%u sm.partitions=%u sm.warp_size=%u sm.max_threads=8192 "
                 "sm.max_blocks=128 sm.registers=262144",
                 warps, partitions[n / 12 % 3], width);
        if (block > warps * width) {
            const struct outcome *o =
                attempt(.arch = arch, .body = COUNT_THREADS, .threads = block);
            assert_int_equal(o->error.status, GPUX_INFEASIBLE);
            assert_contains(o->error.message, "sm.max_warps (1)");
            continue;
        }
        const struct outcome *o =
            run(.arch = arch, .body = COUNT_THREADS, .threads = block, .blocks = 200);
        assert_each_thread_ran_once(o, 200 * block);
        assert_int_equal(o->info.occupancy.blocks_per_sm, warps / ((block + width - 1) / width));
    }
}

TEST(a_block_that_cannot_fit_says_why) {
    assert_contains(attempt(.body = "", .threads = 1025)->error.message,
                    "sm.max_block_threads is 1024");
    assert_contains(attempt(.body = "", .threads = 1024, .config.registers = 65)->error.message,
                    "sm.registers (65536) holds 28 of its 32 warps");
    assert_contains(attempt(.body = "", .config.registers = 256)->error.message,
                    "sm.max_thread_registers is 255");
    const struct outcome *o = attempt(.body = "", .config.shared = 96 * 1024 + 1);
    assert_contains(o->error.message, "sm.shared.size is 98304");
    assert_int_equal(o->error.status, GPUX_INFEASIBLE);
}

TEST(the_first_wave_can_leave_in_groups) {
    assert_int_equal(cycles_of(.body = "", .blocks = 20,
                               .arch = "sms=20 dispatch.block_interval=7 dispatch.first_wave=4"),
                     (20 / 4 - 1) * 7 + START + 1);
}

TEST(gpcs_take_turns_in_the_first_wave) {
    static const uint32_t sms[] = {0, 1, 3, 4, 2, 5};
    const struct outcome *o =
        run(.arch = "sms=6 gpc.sms=3 dispatch.gpc_run=2", .blocks = 6, .threads = 1,
            .body = "mov.u32 %r1, %smid; mad.wide.u32 %rd0, %ctaid.x, 4, %data; st.global.u32 "
                    "[%rd0], %r1;");
    assert_memory_equal(o->data.u32, sms, sizeof sms);
}

TEST(an_sm_sets_up_one_block_at_a_time_before_its_warps_start) {
    assert_int_equal(
        cycles_of(.body = "", .threads = 128, .blocks = 2, .arch = "dispatch.warp_setup=3"),
        START + 2 * 4 * 3 + 1);
}

int test_dispatch(void) {
    const struct CMUnitTest tests[] = {
        RUN(each_wave_pays_for_starting_its_blocks),
        RUN(blocks_leave_the_dispatcher_one_interval_apart),
        RUN(a_dispatcher_with_its_own_clock_keeps_its_speed),
        RUN(a_block_may_keep_its_place_until_its_stores_have_drained),
        RUN(warps_start_one_interval_apart),
        RUN(the_first_wave_goes_round_the_sms),
        RUN(grids_and_blocks_have_three_dimensions),
        RUN(odd_slots_partitions_and_blocks_give_the_right_output),
        RUN(a_block_that_cannot_fit_says_why),
        RUN(the_first_wave_can_leave_in_groups),
        RUN(gpcs_take_turns_in_the_first_wave),
        RUN(an_sm_sets_up_one_block_at_a_time_before_its_warps_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
