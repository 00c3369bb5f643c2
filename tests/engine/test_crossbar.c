/* The way between the SMs and L2: packets, merged writes, and GPCs. */
#include "memory_timing.h"

TEST(requests_can_have_a_width_of_their_own) {
    assert_moves(run(.arch = "crossbar.request_width=8", WRITES), 8);
    assert_moves(run(.arch = "crossbar.request_width=8 crossbar.width=16", READS), 16);
}

static uint64_t packet_of(const char *access, uint32_t threads) {
    return counted("crossbar.request_bytes", .arch = "crossbar.request_width=1 crossbar.header=16",
                   .body = text("%s %s", OWN_4_BYTES, access), .threads = threads);
}

TEST(a_request_has_a_header_unless_it_writes_several_whole_sectors) {
    const char *store = "st.global.u32 [%rd0], 1;", *sum = "red.global.add.u32 [%rd0], 1;";
    assert_int_equal(packet_of("ld.global.u32 %r1, [%rd0];", 32), 16);
    assert_int_equal(packet_of("ld.volatile.global.u32 %r1, [%rd0];", 32), 16);
    assert_int_equal(packet_of(store, 8), 16 + 32);
    assert_int_equal(packet_of(store, 31), 16 + 4 * 32);
    assert_int_equal(packet_of(store, 32), 4 * 32);
    assert_int_equal(packet_of(sum, 1), 16);
    assert_int_equal(packet_of(sum, 32), 16 + 4 * 32);
    assert_int_equal(packet_of("atom.global.cas.b32 %r1, [%rd0], 0, 1;", 32), 16 + 2 * 4 * 32);
}

/* Six stores 4 cycles apart, to two places in turn. L2 takes the first at once, and needs 32 cycles
 * for it. */
static uint64_t merged(unsigned depth, unsigned distance) {
    const char *two = text("st.global.u32 [%%data], 1; st.global.u32 [%%data+%u], 1;", distance);
    const struct outcome *o =
        run(.arch = text("l2.slices=1 l2.bandwidth=1B/cycle crossbar.write_merging=%u", depth),
            .body = text(AS_WRITTEN "%s membar.gl;", repeat(3, two)));
    assert_int_equal(counter(o, "crossbar.merged_writes") + counter(o, "l2.requests"), 6);
    return counter(o, "crossbar.merged_writes");
}

TEST(a_store_merges_into_a_recent_one_to_its_sector_that_still_waits) {
    assert_int_equal(merged(0, 4), 0);
    assert_int_equal(merged(1, 4), 6 - 2);
    assert_int_equal(merged(1, 32), 0);
    assert_int_equal(merged(2, 32), 6 - 3);
}

TEST(the_sms_of_a_gpc_share_its_links) {
    assert_moves(run(.arch = "sms=8 gpc.sms=4 gpc.width=4", READS), 4 + 4);
    assert_moves(run(.arch = "sms=8 gpc.sms=4 gpc.request_width=4", WRITES), 4 + 4);
    assert_moves(run(.arch = "sms=8 gpc.sms=5 gpc.width=4", READS), 4);
}

/* Four SMs read one word together. */
static uint64_t reads_in_l2(const char *arch) {
    const struct outcome *o = run(.arch = text("sms=4 %s", arch), .blocks = 4, .body = WARM);
    assert_int_equal(counter(o, "gpc.joined_reads") + counter(o, "l2.requests"), 4);
    assert_int_equal(counter(o, "crossbar.reply_bytes"), 4 * 32);
    return counter(o, "l2.requests");
}

TEST(one_reply_serves_several_reads_of_a_gpc) {
    assert_int_equal(reads_in_l2("gpc.multicast=4"), 4);
    assert_int_equal(reads_in_l2("gpc.sms=4"), 4);
    assert_int_equal(reads_in_l2("gpc.sms=4 gpc.multicast=4"), 1);
    assert_int_equal(reads_in_l2("gpc.sms=4 gpc.multicast=3"), 2);
    assert_int_equal(reads_in_l2("gpc.sms=2 gpc.multicast=4"), 2);
}

TEST(latencies_spread_evenly_around_that_of_l2) {
    enum { LINES = 64 };
    uint32_t least = UINT32_MAX, most = 0, sum = 0;
    for (unsigned line = 0; line < LINES; line++) {
        uint32_t latency =
            load_to_use(PERFECT_L2 "l2.latency_spread=100", "", "ld.global", 128 * line);
        least = latency < least ? latency : least;
        most = latency > most ? latency : most;
        sum += latency;
    }
    assert_in_range(least, L2_LATENCY - 50, L2_LATENCY - 40);
    assert_in_range(most, L2_LATENCY + 40, L2_LATENCY + 50);
    assert_in_range(sum / LINES, L2_LATENCY - 11, L2_LATENCY + 11); /* three standard deviations */
}

int test_crossbar(void) {
    const struct CMUnitTest tests[] = {
        RUN(requests_can_have_a_width_of_their_own),
        RUN(a_request_has_a_header_unless_it_writes_several_whole_sectors),
        RUN(a_store_merges_into_a_recent_one_to_its_sector_that_still_waits),
        RUN(the_sms_of_a_gpc_share_its_links),
        RUN(one_reply_serves_several_reads_of_a_gpc),
        RUN(latencies_spread_evenly_around_that_of_l2),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
