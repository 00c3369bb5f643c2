/* Sampling through the C interface. tests/lua/test_sampling.lua tries the methods. */
#include "harness.h"

#include <math.h>

enum { BLOCKS = 4000 };

#define COUNTS_ITSELF                                                                           \
    "mov.u32 %r0, %tid.x; mad.lo.u32 %r1, %ctaid.x, 32, %r0; mad.wide.u32 %rd0, %r1, 4, %data;" \
    "ld.global.u32 %r2, [%rd0]; add.u32 %r2, %r2, 1; st.global.u32 [%rd0], %r2;"

static const struct outcome *run_grid(const char *arch, gpux_sampling sampling) {
    return run(.arch = text("sm.max_blocks=4 l2.size=64KiB dram.channels=4 %s", arch),
               .body = COUNTS_ITSELF, .blocks = BLOCKS, .config.sampling = sampling);
}

static uint32_t blocks_that_ran_once(const struct outcome *o) {
    uint32_t count = 0;
    for (size_t block = 0; block < BLOCKS; block++)
        count += o->data.u32[32 * block] == 1;
    return count;
}

TEST(the_rest_is_executed_or_skipped_on_any_machine) {
    static const char *const archs[] = {"sm.warp_size=64", "sm.warp_size=8", "l2.domains=2 sms=2",
                                        "l3.size=128KiB", "sm.divergence=stack"};
    for (size_t i = 0; i < sizeof archs / sizeof *archs; i++) {
        double full = (double)counter(run_grid(archs[i], GPUX_FULL_DETAIL), "cycles");
        assert_int_equal(blocks_that_ran_once(run_grid(archs[i], GPUX_EXECUTE_REST)), BLOCKS);
        const struct outcome *o = run_grid(archs[i], GPUX_SKIP_REST);
        assert_true(blocks_that_ran_once(o) < BLOCKS / 2);
        assert_true(fabs((double)counter(o, "cycles") - full) < 0.03 * full);
    }
}

/* With many channels, a short interval meets mostly closed rows, and the whole launch open ones. */
TEST(a_detailed_interval_outlasts_the_opening_of_rows) {
    double cycles[2];
    for (unsigned i = 0; i < 2; i++)
        cycles[i] = (double)counter(run(.arch = "sm.max_blocks=4 dram.channels=32",
                                        .body = COUNTS_ITSELF, .blocks = BLOCKS,
                                        .config.sampling = i ? GPUX_SKIP_REST : GPUX_FULL_DETAIL),
                                    "cycles");
    assert_true(fabs(cycles[1] - cycles[0]) < 0.02 * cycles[0]);
}

TEST(wrong_settings_are_refused) {
    assert_contains(attempt(.body = "", .config.sampling = GPUX_SKIP_REST + 1)->error.message,
                    "no kind of sampling");
    assert_contains(attempt(.body = "", .config.tolerance = NAN)->error.message, "tolerance");
}

int test_sampling(void) {
    const struct CMUnitTest tests[] = {
        RUN(the_rest_is_executed_or_skipped_on_any_machine),
        RUN(a_detailed_interval_outlasts_the_opening_of_rows),
        RUN(wrong_settings_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
