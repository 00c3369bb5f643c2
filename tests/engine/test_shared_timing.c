/* Wavefronts on their way to shared memory and back, and the instructions that take longer there.
 */
#include "timing.h"

/* Puts in %r5 an address in `tile`: the lane's number, shifted right and then scaled. */
#define AT(shift, bytes) \
    "shr.u32 %r5, %tid.x, " #shift "; mov.u32 %r6, tile; mad.lo.u32 %r5, %r5, " #bytes ", %r6;"
#define LOAD_8 "ld.shared.v2.u32 {%r2, %r3}, [%r5];"
#define LOAD_16 "ld.shared.v4.u32 {%r1, %r2, %r3, %r4}, [%r5];"

TEST(a_store_sends_its_address_and_data_through_the_operand_port) {
    const char *arch = "sm.units.ldst.operand_width=16", *setup = AS_WRITTEN OWN_4_BYTES AT(0, 4);
    assert_int_equal(cycles_a_step(arch, 32, setup, "st.shared.u32 [%r5], %r0;"),
                     32 * (4 + 4) / 16);
    assert_int_equal(cycles_a_step(arch, 32, setup, "st.global.u32 [%rd0], %r0;"),
                     32 * (8 + 4) / 16);
    assert_int_equal(cycles_a_step(arch, 32, setup, "ld.shared.u32 %r2, [%r5];"), 32 / 8);
    assert_int_equal(cycles_a_step(text("%s sm.units.ldst.cores=128", arch), 32, setup,
                                   "st.shared.u32 [%r5], %r0;"),
                     32 * (4 + 4) / 16);
}

TEST(wavefronts_return_to_each_partition_an_interval_apart) {
    const char *arch = "sm.units.ldst.wavefront_interval=10";
    assert_int_equal(
        cycles_to_use(arch, AS_WRITTEN AT(0, 8),
                      "ld.shared.u64 %rd1, [%r5+256]; ld.shared.u64 %rd2, [%r5+512];" LOAD_8),
        SHARED_LATENCY + (3 * 2 - 1) * 10);
    assert_int_equal(cycles_to_use(arch, AT(0, 8), LOAD_8), SHARED_LATENCY + 10);
}

static uint64_t in_groups(const char *body) {
    return counted("shared.passes", .arch = "sm.shared.lane_groups=true", .body = body);
}

TEST(wide_lanes_go_in_groups_which_are_twice_as_large_if_pairs_load_the_same) {
    assert_int_equal(counted("shared.passes", .body = AT(5, 16) LOAD_16), 1);
    assert_int_equal(in_groups(AT(5, 16) LOAD_16), 32 / 16);
    assert_int_equal(in_groups(AT(0, 16) LOAD_16), 32 / 8);
    assert_int_equal(in_groups(AT(0, 32) LOAD_16), 2 * 32 / 8);
    assert_int_equal(in_groups(AT(1, 8) LOAD_8), 1);
    assert_int_equal(in_groups(AT(1, 8) "st.shared.v2.u32 [%r5], {%r0, %r0};"), 32 / 16);
}

TEST(shared_atomics_take_longer_and_a_swap_takes_two_passes) {
    assert_int_equal(cycles_to_use("", AT(0, 4), "atom.shared.add.u32 %r2, [%r5], 1;"),
                     SHARED_LATENCY + 3);
    assert_int_equal(
        counted("shared.passes", .body = AT(0, 4) "atom.shared.cas.b32 %r2, [%r5], 0, 1;"), 2);
}

TEST(lanes_arrive_at_an_mbarrier_together) {
    const char *body =
        "mbarrier.init.shared.b64 [tile], 32; mbarrier.arrive.shared.b64 %rd1, [tile];";
    assert_int_equal(counted("shared.passes", .body = body, .target = 80), 1 + 1);
}

TEST(matches_and_reductions_take_longer_than_their_unit) {
    const char *arch = "sm.units.sfu.latency=30";
    assert_int_equal(cycles_a_step(arch, 32, "", "match.any.sync.b32 %r1, %r1, -1;"), 30 + 12);
    assert_int_equal(cycles_a_step(arch, 32, "", "redux.sync.add.u32 %r1, %r1, -1;"), 30 + 21);
}

int test_shared_timing(void) {
    const struct CMUnitTest tests[] = {
        RUN(a_store_sends_its_address_and_data_through_the_operand_port),
        RUN(wavefronts_return_to_each_partition_an_interval_apart),
        RUN(wide_lanes_go_in_groups_which_are_twice_as_large_if_pairs_load_the_same),
        RUN(shared_atomics_take_longer_and_a_swap_takes_two_passes),
        RUN(lanes_arrive_at_an_mbarrier_together),
        RUN(matches_and_reductions_take_longer_than_their_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
