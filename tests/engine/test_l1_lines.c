/* Which lines L1 keeps, and how many can be on their way. */
#include "memory_timing.h"

#define SMALL_L1(bytes) "l1.unified=false l1.size=" #bytes " "

TEST(the_reserved_part_holds_no_lines) {
    assert_int_equal(run(.arch = SMALL_L1(8192) "l1.reserved=2048", .body = "")->info.l1_capacity,
                     8192 - 2048);
    assert_int_equal(load_to_use(SMALL_L1(8192) "l1.reserved=9000", WARM, "ld.global", 256),
                     L2_LATENCY);
}

TEST(a_load_that_does_not_allocate_bypasses_l1) {
    assert_int_equal(load_to_use("", WARM, "ld.global.L1::no_allocate", 256), L2_LATENCY);
    assert_int_equal(
        load_to_use("", "ld.global.L1::no_allocate.u32 %r8, [%data+256];", "ld.global", 256),
        L2_LATENCY);
}

#define THROUGH "l1.stores=write_through"

TEST(a_store_that_writes_through_stays_and_an_atomic_removes_its_line) {
    const char *store = OWN_4_BYTES "st.global.u32 [%rd0+256], %r0;";
    assert_int_equal(load_to_use("", store, "ld.global", 256), L2_LATENCY);
    assert_int_equal(load_to_use(THROUGH, store, "ld.global", 256), L1_LATENCY);
    assert_int_equal(load_to_use(THROUGH, text("%s red.global.add.u32 [%%data+320], 1;", store),
                                 "ld.global", 256),
                     L2_LATENCY);
}

TEST(local_stores_write_through_too) {
    const char *body = AS_WRITTEN ".local .b32 own[4]; st.local.u32 [own], 1;";
    assert_int_equal(counted("l2.sectors", .body = body), 0);
    assert_int_equal(counted("l2.sectors", .arch = THROUGH, .body = body), 32 * 4 / 32);
}

/* The lanes ask for 32 lines, which leave a cycle apart. */
static uint32_t scattered_load(const char *arch) {
    return cycles_to_use(text(PERFECT_L2 "%s", arch), OWN_PLACE(128), "ld.global.u32 %r2, [%rd0];");
}

TEST(lines_that_are_allocated_on_a_miss_limit_the_misses) {
    assert_int_equal(scattered_load(SMALL_L1(512)), L2_LATENCY + 31);
    assert_int_equal(scattered_load(SMALL_L1(512) "l1.allocation=on_miss"),
                     L2_LATENCY + (32 / 4 - 1) * L2_TRIP + 3);
    assert_int_equal(scattered_load(SMALL_L1(128) "l1.ways=1 l1.allocation=on_miss"),
                     L2_LATENCY + 31 * L2_TRIP);
    assert_int_equal(scattered_load(SMALL_L1(0) "l1.allocation=on_miss"), L2_LATENCY + 31);
}

TEST(a_load_waits_while_the_miss_queue_is_full) {
    const char *two = "ld.global.u32 %r5, [%data+256]; ld.global.u32 %r2, [%data+512];";
#define QUEUE(lines) PERFECT_L2 "sm.units.ldst.cores=32 l1.miss_queue=" #lines
    assert_int_equal(cycles_to_use(QUEUE(2), "", two), 1 + L2_LATENCY);
    assert_int_equal(cycles_to_use(QUEUE(1), "", two), L2_TRIP + L2_LATENCY);
    assert_int_equal(scattered_load("l1.miss_queue=1"), L2_LATENCY + 31);
}

int test_l1_lines(void) {
    const struct CMUnitTest tests[] = {
        RUN(the_reserved_part_holds_no_lines),
        RUN(a_load_that_does_not_allocate_bypasses_l1),
        RUN(a_store_that_writes_through_stays_and_an_atomic_removes_its_line),
        RUN(local_stores_write_through_too),
        RUN(lines_that_are_allocated_on_a_miss_limit_the_misses),
        RUN(a_load_waits_while_the_miss_queue_is_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
