/* The register ranges of timing info, on the scoreboard. */
#include "harness.h"
#include "sm/internal.h"

static uint64_t ready_at(const struct warp *warp, uint32_t first, uint32_t entries) {
    struct timing_info reader = {0};
    timing_add_wait(&reader, first, entries);
    return scoreboard_latest(warp, &reader) >> WAIT_KIND_BITS;
}

TEST(one_range_holds_back_the_readers_of_128_registers) {
    uint64_t scoreboard[256] = {0};
    struct warp warp = {.scoreboard = scoreboard};
    struct timing_info writer = {0};
    timing_add_write(&writer, 24, 128);
    scoreboard_set(&warp, &writer, 99, WAIT_LONG);
    for (uint32_t i = 0; i < 256; i++)
        assert_int_equal(ready_at(&warp, i, 1), i >= 24 && i < 24 + 128 ? 99 : 0);
    assert_int_equal(ready_at(&warp, 0, 256), 99);
}

TEST(more_ranges_than_fit_lose_no_register) {
    uint64_t scoreboard[256] = {0};
    struct warp warp = {.scoreboard = scoreboard};
    struct timing_info writer = {0};
    for (uint32_t i = 0; i < 2 * MAX_WRITES; i++)
        timing_add_write(&writer, 10 * i, 2);
    scoreboard_set(&warp, &writer, 99, WAIT_FIXED);
    for (uint32_t i = 0; i < 2 * MAX_WRITES; i++)
        assert_int_equal(ready_at(&warp, 10 * i + 1, 1), 99);
}

int test_register_ranges(void) {
    const struct CMUnitTest tests[] = {
        RUN(one_range_holds_back_the_readers_of_128_registers),
        RUN(more_ranges_than_fit_lose_no_register),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
