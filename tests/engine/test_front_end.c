/* Instruction and constant caches. Unless a test says otherwise, a line has 8 instructions. */
#include "timing.h"

enum { FETCH_LATENCY = 20 };

#define QUICK_FMA "sm.units.fp32.cores=32 sm.units.fp32.latency=1 "
#define ONE_LINE_L0 QUICK_FMA "sm.icache.l0.size=128 sm.icache.prefetch=0 "

/* With the exit, exactly this many lines. */
static const char *lines_of_code(unsigned lines) {
    return repeat(8 * lines - 1, INDEPENDENT_FMA);
}

static uint64_t stalled(const char *arch, const char *body, uint32_t threads) {
    return counter(run(.arch = arch, .body = body, .threads = threads), "states.no_instruction");
}

TEST(a_kernel_that_fits_never_waits) {
    const char *arch = QUICK_FMA "sm.icache.l0.size=1KiB sm.icache.prefetch=0";
    assert_int_equal(stalled(arch, lines_of_code(8), 32), 0);
    assert_int_equal(stalled(arch, repeat(64, INDEPENDENT_FMA), 32), FETCH_LATENCY - 1);
    assert_int_equal(stalled(text("%s sm.icache.instruction_size=8", arch), lines_of_code(16), 32),
                     0);
}

/* A line is asked for as the instruction before it issues, and every line but the first misses. */
TEST(each_miss_costs_the_latency_of_the_level_that_has_the_line) {
    const struct outcome *o = run(.arch = ONE_LINE_L0, .body = lines_of_code(10));
    assert_int_equal(counter(o, "cycles"), START + 80 + 9 * (FETCH_LATENCY - 1));
    assert_int_equal(counter(o, "icache.l0_fills"), 9);
    assert_int_equal(counter(o, "icache.l1_fills"), 0);

    o = run(.arch = ONE_LINE_L0 "sm.icache.l1.size=512", .body = lines_of_code(10));
    assert_int_equal(counter(o, "cycles"), START + 80 + 9 * (FETCH_LATENCY - 1) + 6 * L2_TRIP);
    assert_int_equal(counter(o, "icache.l1_fills"), 6);

    assert_int_equal(
        stalled(ONE_LINE_L0 "sm.icache.line=256 sm.icache.l1.latency=50", lines_of_code(10), 32),
        4 * 49);
}

TEST(the_prefetcher_hides_all_but_the_first_miss) {
    const char *arch = QUICK_FMA "sm.icache.l0.size=1KiB";
    assert_int_equal(stalled(text("%s sm.icache.prefetch=3", arch), lines_of_code(40), 32),
                     FETCH_LATENCY - 1);
    /* With one line ahead, every second line is asked for 7 instructions after its forerunner came.
     */
    uint64_t few =
        cycles_of(.arch = text("%s sm.icache.prefetch=1", arch), .body = lines_of_code(20));
    uint64_t many =
        cycles_of(.arch = text("%s sm.icache.prefetch=1", arch), .body = lines_of_code(40));
    assert_int_equal(many - few, 10 * (FETCH_LATENCY + 7));
}

TEST(a_loop_that_outgrows_l0_misses_on_every_trip) {
    const char *loop = "mov.u32 %%r0, 0; again: %s add.u32 %%r0, %%r0, 1;"
                       "setp.lt.u32 %%p0, %%r0, 10; @%%p0 bra again;";
    const char *arch = "sm.icache.l0.size=1KiB sm.icache.ways=8 sm.icache.prefetch=0";
    /* LRU keeps none of 9 lines in 8 places; the first trip finds 8 of them there. */
    const struct outcome *o = run(.arch = arch, .body = text(loop, repeat(66, INDEPENDENT_FMA)));
    assert_int_equal(counter(o, "icache.l0_fills"), 10 * 9 - 8);
    /* Direct-mapped, only the first and the last line evict each other. */
    o = run(.arch = "sm.icache.l0.size=1KiB sm.icache.ways=1 sm.icache.prefetch=0",
            .body = text(loop, repeat(66, INDEPENDENT_FMA)));
    assert_int_equal(counter(o, "icache.l0_fills"), 10 * 2 - 1);
}

TEST(partitions_have_their_own_l0_and_share_the_port_of_l1) {
    const char *arch = ONE_LINE_L0 "sm.icache.l1.width=4"; /* 32 cycles a line */
    const struct outcome *o = run(.arch = arch, .body = lines_of_code(10), .threads = 128);
    assert_int_equal(counter(o, "icache.l0_fills"), 4 * 9);
    uint64_t few = counter(o, "cycles");
    assert_int_equal(cycles_of(.arch = arch, .body = lines_of_code(20), .threads = 128) - few,
                     10 * 4 * 32);
}

#define TABLE ".const .align 64 .u32 table[256]; mov.u32 %r1, %laneid; mov.u32 %r3, table;"

/* Each load's address follows from the last one's zero, by an add of 4 cycles. */
static const char *chase(unsigned lines, unsigned rounds) {
    const char *round = "";
    for (unsigned line = 0; line < lines; line++)
        round =
            text("%s ld.const.u32 %%r0, [%%r3+%u]; add.u32 %%r3, %%r3, %%r0;", round, 64 * line);
    return text("%s %s", TABLE, repeat(rounds, round));
}

TEST(a_constant_costs_a_trip_to_l2_until_it_is_cached) {
    const char *arch = "sm.constant.size=256 sm.constant.latency=30";
    assert_int_equal(cycles_of(.arch = arch, .body = chase(4, 3)) -
                         cycles_of(.arch = arch, .body = chase(4, 2)),
                     4 * (30 + 4));
    assert_int_equal(counter(run(.arch = arch, .body = chase(4, 3)), "constant.misses"), 4);
    /* LRU keeps none of 5 lines in 4 places. */
    assert_int_equal(cycles_of(.arch = arch, .body = chase(5, 3)) -
                         cycles_of(.arch = arch, .body = chase(5, 2)),
                     5 * (30 + 4 + L2_TRIP));
    assert_int_equal(
        counter(run(.arch = text("%s sm.constant.line=128", arch), .body = chase(4, 3)),
                "constant.misses"),
        2);
}

TEST(lanes_that_read_different_constants_take_turns) {
    const char *setup = TABLE "and.b32 %r0, %r1, 7; mad.lo.u32 %r0, %r0, 4, %r3;";
    assert_int_equal(cycles_a_step("", 32, setup, "ld.const.u32 %r2, [%r0];"), 8);
    assert_int_equal(
        counter(run(.body = text("%s ld.const.u32 %%r2, [%%r0];", setup)), "constant.passes"), 8);
}

#define COLD_L0 QUICK_FMA "sm.icache.l0.starts_warm=false sm.icache.prefetch=0 "

TEST(cold_code_comes_from_dram_first_and_then_from_l1) {
    assert_int_equal(stalled(COLD_L0, lines_of_code(4), 32),
                     DRAM_LATENCY - L1_LATENCY + FETCH_LATENCY + 3 * (FETCH_LATENCY - 1));
}

TEST(partitions_can_share_one_l0) {
    const char *body = lines_of_code(5);
    assert_int_equal(counted("icache.l0_fills", .arch = COLD_L0, .body = body, .threads = 128),
                     4 * 5);
    assert_int_equal(counted("icache.l0_fills", .arch = COLD_L0 "sm.icache.l0.per=sm", .body = body,
                             .threads = 128),
                     5);
}

#define EIGHT_ADDRESSES AS_WRITTEN TABLE "and.b32 %r0, %r1, 7; mad.lo.u32 %r0, %r0, 4, %r3;"

TEST(each_address_of_a_constant_has_an_interval_and_a_latency) {
    const char *load = "ld.const.u32 %r2, [%r0];";
    assert_int_equal(cycles_a_step("sm.constant.interval=3", 32, EIGHT_ADDRESSES, load), 8 * 3);
    const char *body = EIGHT_ADDRESSES "ld.const.u32 %r2, [%r0]; add.u32 %r0, %r0, %r2; "
                                       "ld.const.u32 %r2, [%r0]; st.global.u32 [%data], %r2;";
    /* The first load's miss hides its replays. */
    assert_int_equal(cycles_of(.arch = "sm.constant.replay_latency=10", .body = body) -
                         cycles_of(.body = body),
                     7 * (10 - 1));
}

TEST(a_second_constant_cache_answers_the_misses_of_the_first) {
#define TWO_LEVELS                                                          \
    "sm.constant.size=256 sm.constant.latency=30 sm.constant.l2.size=4KiB " \
    "sm.constant.l2.latency=50 "
    assert_int_equal(cycles_of(.arch = TWO_LEVELS, .body = chase(5, 3)) -
                         cycles_of(.arch = TWO_LEVELS, .body = chase(5, 2)),
                     5 * (30 + 4 + 50));
    /* Its first long line brings three more of the short ones. */
    assert_int_equal(cycles_of(.arch = TWO_LEVELS "sm.constant.l2.line=64", .body = chase(4, 1)) -
                         cycles_of(.arch = TWO_LEVELS, .body = chase(4, 1)),
                     3 * (L2_TRIP - 50));
}

int test_front_end(void) {
    const struct CMUnitTest tests[] = {
        RUN(a_constant_costs_a_trip_to_l2_until_it_is_cached),
        RUN(lanes_that_read_different_constants_take_turns),
        RUN(a_kernel_that_fits_never_waits),
        RUN(each_miss_costs_the_latency_of_the_level_that_has_the_line),
        RUN(the_prefetcher_hides_all_but_the_first_miss),
        RUN(a_loop_that_outgrows_l0_misses_on_every_trip),
        RUN(partitions_have_their_own_l0_and_share_the_port_of_l1),
        RUN(cold_code_comes_from_dram_first_and_then_from_l1),
        RUN(partitions_can_share_one_l0),
        RUN(each_address_of_a_constant_has_an_interval_and_a_latency),
        RUN(a_second_constant_cache_answers_the_misses_of_the_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
