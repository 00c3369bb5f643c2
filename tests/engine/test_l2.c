/* L2's slices: what a request costs them, their atomics, and the copies in their domains. */
#include "memory_timing.h"

TEST(slices_may_take_requests_more_slowly_than_they_answer) {
    const char *arch = "sms=8 l2.bandwidth=16B/cycle l2.request_share=50";
    assert_moves(run(.arch = arch, WRITES), 16 * 50 / 100);
    assert_moves(run(.arch = arch, READS), 16);
}

TEST(a_request_uses_whole_accesses_of_the_bandwidth) {
    const char *three_sectors = OWN_4_BYTES "ld.global.u32 %r1, [%rd0];";
    assert_int_equal(counted("l2.port_bytes", .body = three_sectors, .threads = 24), 3 * 32);
    assert_int_equal(
        counted("l2.port_bytes", .arch = "l2.access_size=64", .body = three_sectors, .threads = 24),
        2 * 64);
}

TEST(a_miss_fetches_its_neighbours_within_the_line) {
    assert_int_equal(counted("dram.read_bytes", .arch = "l2.fetch_size=16", .body = WARM), 32);
    assert_int_equal(counted("dram.read_bytes", .arch = "l2.fetch_size=64", .body = WARM), 64);
    assert_int_equal(counted("dram.read_bytes", .arch = "l2.fetch_size=256", .body = WARM), 128);
    assert_int_equal(load_to_use("l2.fetch_size=64", WARM, "ld.global", 256 + 32), L2_LATENCY);
    assert_int_equal(load_to_use("l2.fetch_size=64", WARM, "ld.global", 256 + 64),
                     DRAM_LATENCY - ROW_MISS);
}

/* Of four lines, where each slice takes a byte a cycle. */
static uint64_t cycles_a_store(unsigned interleave) {
    return cycles_a_step(text("l2.bandwidth=32B/cycle l2.interleave=%u", interleave), 32,
                         AS_WRITTEN OWN_16_BYTES, "st.global.v4.u32 [%rd0], {%r0, %r0, %r0, %r0};");
}

TEST(consecutive_lines_can_share_a_slice) {
    assert_int_equal(cycles_a_store(32), 128);
    assert_int_equal(cycles_a_store(256), 2 * 128);
    assert_int_equal(cycles_a_store(4096), 4 * 128);
    assert_int_equal(counted("dram.write_bytes", .arch = "l2.size=1MiB l2.interleave=512", WRITES),
                     0);
}

TEST(evicting_a_partly_written_sector_can_cost_a_read) {
#define ONE_LINE "l2.size=128 l2.slices=1 l2.ways=1 "
    const char *arch = ONE_LINE "l2.reads_partial_sectors=true";
    const char *body = OWN_4_BYTES "st.global.u32 [%rd0], 1; st.global.u32 [%rd0+128], 1;";
    const struct outcome *o = run(.arch = arch, .body = body, .threads = 8 + 1);
    assert_int_equal(counter(o, "dram.read_bytes"), 32);
    assert_int_equal(counter(o, "dram.write_bytes"), 2 * 32);
    assert_int_equal(counted("dram.read_bytes", .arch = arch, .body = body, .threads = 8), 0);
    assert_int_equal(counted("dram.read_bytes", .arch = ONE_LINE, .body = body, .threads = 9), 0);
}

#define INTEGER_SUM "red.global.add.u32 [%data], 1;"
#define FLOAT_SUM "red.global.add.f32 [%data], 1.0;"

/* The first store brings two lines into L2. */
static uint64_t cycles_a_sum(const char *arch, const char *sum) {
    return cycles_a_step(
        arch, 32, OWN_8_BYTES "st.global.u64 [%rd0], 0; mad.wide.u32 %rd1, %r0, 4, %data;", sum);
}

TEST(lanes_on_one_word_take_turns_in_the_clock_of_l2) {
    const char *arch = "l2.atomics.word_interval=1.5 l2.atomics.float_interval=3";
    assert_int_equal(cycles_a_sum(arch, INTEGER_SUM), 32 * 3 / 2);
    assert_int_equal(cycles_a_sum(arch, FLOAT_SUM), 32 * 3);
    assert_int_equal(cycles_a_sum("l2.clock=690MHz", INTEGER_SUM), 32 * 1380 / 690);
}

TEST(each_sector_of_an_atomic_takes_its_interval) {
    const char *arch = "l2.atomics.sector_interval=5";
    assert_int_equal(cycles_a_sum(arch, "red.global.add.u32 [%rd1], 1;"), 4 * 5);
    /* Two slices have a line each. */
    assert_int_equal(cycles_a_sum(arch, "red.global.add.f64 [%rd0], 1.0;"), 2 * 4 * 5);
}

TEST(an_atomic_is_answered_after_its_last_lane) {
    const char *sum = "atom.global.add.u32 %r2, [%data+256], 1;";
    assert_int_equal(cycles_to_use("", WARM, sum), L2_LATENCY + 31);
    assert_int_equal(cycles_to_use("l2.atomics.word_interval=2", WARM, sum), L2_LATENCY + 31 * 2);
    assert_int_equal(cycles_to_use("l2.clock=690MHz", WARM, sum), L2_LATENCY + 31 * 2);
}

/* Of two neighbouring 4 KiB pages, one has its home in each domain. */
#define DOMAINS "sms=2 l2.domains=2 l2.remote_latency=100"
#define READ_BOTH                                                                               \
    "ld.global.cg.u32 %r7, [%data+256]; ld.global.cg.u32 %r8, [%data+4352]; add.u32 %r8, %r8, " \
    "%r7;"
#define WRITE_BOTH \
    OWN_4_BYTES "st.global.u32 [%rd0+256], 1; st.global.u32 [%rd0+4352], 1; membar.gl;"

static uint32_t both_pages(const char *before, const char *load) {
    return load_to_use(DOMAINS, before, load, 256) + load_to_use(DOMAINS, before, load, 4352);
}

TEST(a_volatile_load_is_answered_by_its_own_domain) {
    assert_int_equal(both_pages(READ_BOTH, "ld.volatile.global"), 2 * L2_LATENCY);
}

TEST(a_volatile_load_follows_its_warps_atomic_to_the_home) {
    const char *body = AS_WRITTEN READ_BOTH
        "red.global.add.u32 [%data+256], 1; red.global.add.u32 [%data+4352], 2;"
        "ld.volatile.global.u32 %r1, [%data+256]; ld.volatile.global.u32 %r2, [%data+4352];"
        "st.global.v2.u32 [%data], {%r1, %r2};";
    const struct outcome *o = run(.arch = DOMAINS, .body = body);
    assert_int_equal(o->data.u32[0], 32);
    assert_int_equal(o->data.u32[1], 2 * 32);
}

TEST(a_write_leaves_a_copy_in_its_own_domain) {
    assert_int_equal(both_pages(WRITE_BOTH, "ld.global.cg"), 2 * L2_LATENCY);
}

/* Block 0 reads a sector of each page twice, and in between block 1 does something in the other
 * domain. */
static uint64_t crossings(const char *between) {
    const char *body = text(
        AS_WRITTEN "setp.eq.u32 %%p0, %%ctaid.x, 1; @%%p0 bra OTHER; %s nanosleep.u32 4096; %s ret;"
                   "OTHER: nanosleep.u32 2048; %s",
        READ_BOTH, READ_BOTH, between);
    return counted("l2.remote_sectors", .arch = DOMAINS, .body = body, .blocks = 2, .threads = 8);
}

TEST(a_write_drops_the_copies_of_other_domains) {
    assert_int_equal(crossings(""), 1);
    assert_int_equal(crossings(WRITE_BOTH), 1 + 1 + 1);
    assert_int_equal(
        crossings("red.global.add.u32 [%data+256], 1; red.global.add.u32 [%data+4352], 1;"),
        1 + 1 + 1);
}

TEST(a_clock_too_slow_for_an_atomic_is_refused) {
    assert_contains(attempt(.arch = "l2.clock=30Hz", .body = "")->error.message,
                    "one atomic would pass the limit");
}

int test_l2(void) {
    const struct CMUnitTest tests[] = {
        RUN(slices_may_take_requests_more_slowly_than_they_answer),
        RUN(a_request_uses_whole_accesses_of_the_bandwidth),
        RUN(a_miss_fetches_its_neighbours_within_the_line),
        RUN(consecutive_lines_can_share_a_slice),
        RUN(evicting_a_partly_written_sector_can_cost_a_read),
        RUN(lanes_on_one_word_take_turns_in_the_clock_of_l2),
        RUN(each_sector_of_an_atomic_takes_its_interval),
        RUN(an_atomic_is_answered_after_its_last_lane),
        RUN(a_volatile_load_is_answered_by_its_own_domain),
        RUN(a_volatile_load_follows_its_warps_atomic_to_the_home),
        RUN(a_write_leaves_a_copy_in_its_own_domain),
        RUN(a_write_drops_the_copies_of_other_domains),
        RUN(a_clock_too_slow_for_an_atomic_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
