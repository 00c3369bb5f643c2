/* What barriers, reconvergence and indirect jumps cost beyond a branch. */
#include "timing.h"

enum { BRANCH_LATENCY = 10, BARRIER_LATENCY = 20 };

/* Four warps arrive together, each on its own partition. The last to arrive leaves last. */
TEST(warps_leave_a_barrier_one_interval_apart_and_the_youngest_first) {
    static const uint32_t turns[] = {2, 1, 0, 3};
    const struct outcome *o =
        run(.arch = "sm.barrier_interval=5 dispatch.launch_latency=0", .threads = 128,
            .body = AS_WRITTEN "bar.sync 0; mov.u32 %r1, %clock;" OWN_4_BYTES
                               "st.global.u32 [%rd0], %r1;");
    for (size_t warp = 0; warp < 4; warp++)
        assert_int_equal(o->data.u32[32 * warp], START + BARRIER_LATENCY + 5 * turns[warp]);
}

TEST(reconvergence_takes_its_latency_even_if_no_lane_left) {
    const char *sass = "BSSY B0, `(.L_a); BSYNC B0; .L_a:";
    assert_int_equal(counted("states.branch_resolving", .sass = sass), 0);
    assert_int_equal(
        counted("states.branch_resolving", .sass = sass, .arch = "sm.reconvergence_latency=50"),
        50 - 1);
}

TEST(a_jump_through_a_register_takes_longer_than_a_branch) {
    const char *arch = "sm.indirect_latency=30";
    assert_int_equal(
        counted("states.branch_resolving", .arch = arch, .sass = "BRA `(.L_a); NOP; .L_a:"),
        BRANCH_LATENCY - 1);
    assert_int_equal(counted("states.branch_resolving", .arch = arch,
                             .sass = "MOV R4, 0x30; MOV R5, RZ; RET.REL.NODEC R4 `(test);"),
                     BRANCH_LATENCY + 30 - 1);
}

TEST(a_wide_product_holds_its_warp_for_its_second_pass) {
    assert_int_equal(cycles_of(.sass = "{s3} IMAD R4, R6, R7, R8;"), START + 3 + 1);
    assert_int_equal(cycles_of(.sass = "{s3} IMAD.WIDE R4, R6, R7, R8;"), START + 3 + 2 + 1);
}

int test_control_latencies(void) {
    const struct CMUnitTest tests[] = {
        RUN(warps_leave_a_barrier_one_interval_apart_and_the_youngest_first),
        RUN(reconvergence_takes_its_latency_even_if_no_lane_left),
        RUN(a_jump_through_a_register_takes_longer_than_a_branch),
        RUN(a_wide_product_holds_its_warp_for_its_second_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
