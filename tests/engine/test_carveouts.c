/* How much of a unified L1 becomes shared memory. */
#include "harness.h"

enum { KIB = 1024 };

#define STEPS "sm.shared.carveouts=0,8KiB,16KiB,32KiB,64KiB,96KiB "
#define DRIVER STEPS "sm.shared.carveout_choice=driver "

static gpux_occupancy occupancy_of(const char *settings, gpux_block_needs needs) {
    gpux_arch *arch;
    assert_int_equal(arch_from_text(NULL, settings, &arch, &(gpux_error){0}), GPUX_OK);
    gpux_occupancy occupancy = gpux_arch_occupancy(arch, &needs);
    gpux_arch_free(arch);
    return occupancy;
}

/* For four blocks, which fill the warp slots. */
static uint64_t kib_for(const char *settings, uint64_t kib_a_block) {
    return occupancy_of(settings, (gpux_block_needs){.threads = 512, .shared = kib_a_block * KIB})
               .carveout /
           KIB;
}

TEST(the_driver_doubles_the_need_up_to_half_of_l1) {
    assert_int_equal(kib_for(STEPS, 4), 4 * 4);
    assert_int_equal(kib_for(DRIVER, 4), 2 * 4 * 4);
    assert_int_equal(kib_for(DRIVER, 12), 128 / 2);
    assert_int_equal(kib_for(DRIVER, 24), 4 * 24);
}

TEST(it_leaves_room_for_four_times_the_blocks_that_have_no_shared_memory) {
    assert_int_equal(kib_for(STEPS "sm.shared.reserved=2KiB", 0), 4 * 2);
    assert_int_equal(kib_for(DRIVER "sm.shared.reserved=2KiB", 0), 4 * 4 * 2);
}

static gpux_occupancy preferring(const char *settings, uint8_t percent) {
    return occupancy_of(settings, (gpux_block_needs){.threads = 32,
                                                     .shared = (uint64_t)10 * KIB,
                                                     .carveout = {true, percent}});
}

TEST(a_preference_rounds_up_to_a_step_that_holds_a_block) {
    assert_int_equal(preferring(STEPS, 25).carveout, 32 * KIB);
    assert_int_equal(preferring(STEPS, 25).blocks_per_sm, 32 / 10);
    assert_int_equal(preferring(STEPS, 0).carveout, 16 * KIB);
    assert_int_equal(preferring(STEPS, 255).carveout, 96 * KIB);
    assert_int_equal(preferring(STEPS "l1.unified=false", 0).blocks_per_sm, 96 / 10);
}

TEST(a_launchs_preference_comes_out_of_l1) {
    assert_int_equal(
        run(.arch = STEPS, .body = "", .config.carveout = {true, 50})->info.l1_capacity,
        (128 - 64) * KIB);
}

int test_carveouts(void) {
    const struct CMUnitTest tests[] = {
        RUN(the_driver_doubles_the_need_up_to_half_of_l1),
        RUN(it_leaves_room_for_four_times_the_blocks_that_have_no_shared_memory),
        RUN(a_preference_rounds_up_to_a_step_that_holds_a_block),
        RUN(a_launchs_preference_comes_out_of_l1),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
