/* Latency and bandwidth beyond L1. */
#include "memory/interleave.h"
#include "memory_timing.h"

#include <stdlib.h>

TEST(each_level_has_its_load_to_use_latency) {
    assert_int_equal(load_to_use("", "", "ld.global", 256), DRAM_LATENCY);
    assert_int_equal(load_to_use("", WARM, "ld.global.cg", 256), L2_LATENCY);
    assert_int_equal(load_to_use("", WARM, "ld.volatile.global", 256), L2_LATENCY);
    assert_int_equal(load_to_use("", WARM, "ld.global", 256), L1_LATENCY);
    assert_int_equal(load_to_use("l1.size=0", WARM, "ld.global", 256), L2_LATENCY);
}

TEST(an_open_row_saves_its_activation) {
    assert_int_equal(load_to_use("", WARM, "ld.global", 256 + 32), DRAM_LATENCY - ROW_MISS);
    assert_int_equal(load_to_use("l1.size=0 l2.size=0", WARM, "ld.global", 256),
                     DRAM_LATENCY - ROW_MISS);
}

TEST(a_level_moves_those_behind_it) {
    assert_int_equal(load_to_use("l1.latency=38", "", "ld.global", 256), DRAM_LATENCY + 10);
    assert_int_equal(load_to_use("l1.latency=38 dram.latency=500", "", "ld.global", 256), 500);
    assert_int_equal(load_to_use("clock=2760MHz", "", "ld.global", 256),
                     L2_LATENCY + 2 * (DRAM_LATENCY - L2_LATENCY));
}

TEST(a_last_level_cache_sits_between_l2_and_dram) {
    const char *arch = "l1.size=0 l2.size=0 l3.size=4MiB l3.latency=300 dram.latency=600";
    assert_int_equal(load_to_use(arch, "", "ld.global", 256), 600);
    assert_int_equal(load_to_use(arch, WARM, "ld.global", 256), 300);
}

TEST(behind_a_perfect_stage_everything_hits) {
    assert_int_equal(load_to_use("l2.stage=perfect", "", "ld.global", 256), L2_LATENCY);
    assert_int_equal(load_to_use("dram.stage=perfect", "", "ld.global", 256), L2_LATENCY);
    assert_int_equal(
        load_to_use("l3.size=4MiB l3.latency=300 l3.stage=perfect", "", "ld.global", 256), 300);
    const struct outcome *o =
        run(.arch = "l2.stage=perfect", .body = "red.global.add.u32 [%data], 3;");
    assert_int_equal(o->data.u32[0], 32 * 3);
    assert_int_equal(counter(o, "l2.requests"), 0);
}

TEST(the_next_line_stage_brings_one_more_line_to_the_level_behind_it) {
    assert_int_equal(load_to_use("l2.stage=next_line", WARM, "ld.global", 256 + 128), L2_LATENCY);
    assert_true(load_to_use("l2.stage=next_line", WARM, "ld.global", 256 + 256) > L2_LATENCY);
    assert_int_equal(
        load_to_use("l3.size=4MiB l3.latency=300 l3.stage=next_line", WARM, "ld.global", 256 + 128),
        300);
}

TEST(half_of_the_lines_are_far_from_an_sm_until_it_has_a_copy) {
    const char *arch = "l2.domains=2 l2.remote_latency=100";
    /* Of two neighbouring 4 KiB pages, one has its home in each domain. */
    uint32_t first = load_to_use(arch, "", "ld.global", 256);
    uint32_t second = load_to_use(arch, "", "ld.global", 4096 + 256);
    assert_int_equal(first + second, 2 * DRAM_LATENCY + 100);
    assert_int_equal(abs((int)first - (int)second), 100);
    assert_int_equal(load_to_use(arch, "ld.global.u32 %r8, [%data+4352];", "ld.global.cg", 4352),
                     L2_LATENCY);
}

TEST(a_very_slow_dram_is_not_a_deadlock) {
    assert_int_equal(load_to_use("dram.latency=200000", "", "ld.global", 256), 200000);
}

TEST(the_narrowest_link_sets_the_bandwidth) {
    assert_moves(run(.arch = "sms=8 clock=1GHz dram.bandwidth=16GB/s", READS), 16);
    assert_moves(run(.arch = "sms=8 l2.bandwidth=8B/cycle", READS), 8);
    assert_moves(run(.arch = "sms=8 l3.size=4MiB l3.bandwidth=8B/cycle", READS), 8);
    assert_moves(run(.arch = "crossbar.width=8", READS), 8);
    assert_moves(run(.arch = "crossbar.width=8", WRITES), 8);
    assert_moves(run(.arch = "l1.width=8", READS), 8);
}

TEST(odd_counts_of_sets_slices_and_channels_keep_their_bandwidth) {
    static const unsigned sets[] = {1, 3, 48, 1024}, channels[] = {3, 5, 80, 144};
    for (size_t i = 0; i < 4; i++) {
        const char *arch =
            text("sms=16 clock=1GHz dram.bandwidth=32GB/s dram.channels=%u l2.slices=5 l2.size=%u",
                 channels[i], sets[i] * 5 * 16 * 128);
        const struct outcome *o = run(.arch = arch, READS);
        assert_moves(o, 32);
        assert_int_equal(o->info.l2_capacity, sets[i] * 5 * 16 * 128);
        assert_int_equal(counter(o, "dram.read_bytes"), DATA_BYTES);
    }
}

static void assert_spreads(uint64_t places, uint64_t first, uint64_t stride, uint64_t slack) {
    enum { EACH = 400 };
    static uint32_t landed[1024];
    for (uint64_t i = 0; i < places; i++)
        landed[i] = 0;
    for (uint64_t i = 0; i < EACH * places; i++) {
        struct interleaved dealt = interleave(interleave_over(places), first + i * stride);
        assert_int_equal(dealt.round, (first + i * stride) / places);
        assert_true(dealt.place < places);
        landed[dealt.place]++;
    }
    for (uint64_t i = 0; i < places; i++)
        assert_in_range(landed[i], EACH - slack, EACH + slack);
}

TEST(streams_spread_evenly_over_any_count) {
    static const uint64_t counts[] = {1, 3, 5, 48, 80, 144, 1024};
    for (size_t i = 0; i < 7; i++) {
        assert_spreads(counts[i], 0, 1, 0);
        assert_spreads(counts[i], bit(50) + 7, 1, 1);
        assert_spreads(counts[i], 0, 1024, 100); /* five standard deviations */
    }
}

TEST(l2_writes_back_only_what_it_evicts) {
    const struct outcome *o = run(.arch = "l2.size=256KiB", WRITES);
    assert_int_equal(counter(o, "dram.write_bytes"), DATA_BYTES - 256 * 1024);
    assert_int_equal(counter(o, "dram.read_bytes"), 0);
    assert_int_equal(counter(run(WRITES), "dram.write_bytes"), 0);
}

TEST(a_sector_that_is_written_in_part_is_fetched_when_read) {
    const char *read = "ld.global.u32 %r1, [%data+4];";
    const char *whole = text("%s st.global.u32 [%%rd0], %%r0; %s", OWN_4_BYTES, read);
    const char *part = text("%s st.global.u32 [%%rd0], %%r0; %s", OWN_8_BYTES, read);
    assert_int_equal(counter(run(.body = whole), "dram.read_bytes"), 0);
    assert_int_equal(counter(run(.body = part), "dram.read_bytes"), 32);
}

TEST(fr_fcfs_serves_an_open_row_first) {
    /* One bank gets rows 0 1 0 1 0 1 0 1, all before its first activation is over. */
    const char *body = "", *arch = "dram.channels=1 dram.banks=1 sm.units.ldst.cores=32";
    for (unsigned i = 0; i < 8; i++)
        body = text("%s ld.global.u32 %%r2, [%%data+%u];", body, i % 2 * 2048 + i * 128);
    assert_int_equal(counter(run(.arch = arch, .body = body), "dram.row_hits"), 6);
    assert_int_equal(
        counter(run(.arch = text("%s dram.scheduler=fcfs", arch), .body = body), "dram.row_hits"),
        0);
    assert_int_equal(
        counter(run(.arch = text("%s dram.queue=1", arch), .body = body), "dram.row_hits"), 0);
    assert_int_equal(
        counter(run(.arch = text("%s dram.row_size=4KiB", arch), .body = body), "dram.row_hits"),
        7);
}

TEST(a_refresh_stops_one_bank_or_all) {
    /* Refreshes begin 1000 cycles after the first load, or 500 for the other of two banks that take
     * turns. The second load needs the first one's value and an addition, so it comes just after
     * 1100. */
#define TWO_BANKS                                                        \
    "clock=1GHz dram.channels=1 dram.banks=2 dram.refresh.interval=1us " \
    "dram.latency=1100 dram.row_miss=0 dram.refresh.duration=%s dram.refresh.scope=%s"
    uint64_t waits[2] = {0};
    for (unsigned row = 0; row < 2; row++) {
        const char *load = text("ld.global.u64 %%rd1, [%%data+256]; add.u64 %%rd1, %%rd1, %%data;"
                                "ld.global.u32 %%r1, [%%rd1+%u];",
                                row * 2048);
        uint64_t usual = cycles_of(.arch = text(TWO_BANKS, "0", "bank"), .body = load);
        waits[0] += cycles_of(.arch = text(TWO_BANKS, "300ns", "bank"), .body = load) - usual;
        waits[1] += cycles_of(.arch = text(TWO_BANKS, "300ns", "channel"), .body = load) - usual;
    }
    assert_in_range(waits[0], 190, 200);
    assert_int_equal(waits[1], 2 * waits[0]);
}

TEST(a_channels_refresh_takes_its_share_of_the_bandwidth) {
    assert_moves(run(.arch = "sms=8 clock=1GHz dram.bandwidth=32GB/s dram.channels=1 dram.banks=1 "
                             "dram.row_miss=0 dram.refresh.scope=channel dram.refresh.interval=1us "
                             "dram.refresh.duration=250ns",
                     READS),
                 24);
}

TEST(a_bus_turns_round_once_for_each_batch_of_writes) {
    const char *step = "ld.global.u32 %r1, [%data]; st.global.u32 [%data+256], %r1;";
#define ONE_BUS                                                             \
    "clock=1GHz l1.size=0 l2.size=0 dram.channels=1 dram.bandwidth=32GB/s " \
    "dram.write_batch=%u dram.turnaround=%uns"
    for (unsigned batch = 1; batch <= 4; batch *= 4) {
        uint64_t slow = cycles_of(.arch = text(ONE_BUS, batch, 300), .body = repeat(25, step));
        uint64_t quick = cycles_of(.arch = text(ONE_BUS, batch, 200), .body = repeat(25, step));
        assert_int_equal(slow - quick, 25 / batch * 100);
    }
}

TEST(a_page_that_the_tlb_lacks_adds_its_miss_latency) {
    const char *arch = "tlb.entries=2 tlb.page=4KiB tlb.miss_latency=50";
    const char *two = "ld.global.u32 %r8, [%data+256]; ld.global.u32 %r8, [%data+4096];";
    const char *three = text("%s ld.global.u32 %%r8, [%%data+8192];", two);
    assert_int_equal(load_to_use(arch, two, "ld.global.cg", 256), L2_LATENCY);
    assert_int_equal(load_to_use(arch, three, "ld.global.cg", 256), L2_LATENCY + 50);
    assert_int_equal(load_to_use(arch, three, "ld.global", 256), L1_LATENCY);
    assert_int_equal(counter(run(.arch = "tlb.entries=256 tlb.page=4KiB", READS), "tlb.misses"),
                     DATA_BYTES / 4096);
}

TEST(random_placement_overfills_some_sets) {
    const char *arch = "l2.size=1MiB l2.ways=1 l2.slices=1";
    assert_int_equal(counter(run(.arch = arch, WRITES), "dram.write_bytes"), 0);
    /* As many lines as sets leave 1/e of the sets empty. */
    assert_in_range(
        counter(run(.arch = text("%s l2.placement=random", arch), WRITES), "dram.write_bytes"),
        DATA_BYTES * 35 / 100, DATA_BYTES * 385 / 1000);
}

TEST(global_atomics_on_one_word_take_a_cycle_each) {
    assert_int_equal(cycles_a_step("", 256, "", "red.global.add.u32 [%data], 1;"), 256);
}

TEST(an_idle_bank_can_close_its_row) {
    assert_int_equal(load_to_use("dram.page_policy=closed", WARM, "ld.global", 256 + 32),
                     DRAM_LATENCY);
}

#define ONE_CHANNEL "clock=1GHz dram.latency=430 dram.channels=1 "

TEST(a_channel_keeps_its_activates_apart) {
    const char *four_banks = "and.b32 %r0, %tid.x, 3; mad.wide.u32 %rd0, %r0, 2048, %data;";
    assert_int_equal(cycles_to_use(ONE_CHANNEL "dram.activate_interval=100ns", four_banks,
                                   "ld.global.u32 %r2, [%rd0];"),
                     DRAM_LATENCY + 3 * 100);
}

TEST(a_row_closes_only_when_it_has_recovered_from_a_write) {
    for (unsigned row = 0; row < 2; row++) {
        const char *body =
            text(AS_WRITTEN "st.global.u32 [%%data], 1; ld.global.u32 %%r1, [%%data+%u];",
                 128 + row * 2048);
#define RECOVERY(time) ONE_CHANNEL "dram.banks=1 l2.size=0 dram.write_recovery=" time
        assert_int_equal(cycles_of(.arch = RECOVERY("100ns"), .body = body) -
                             cycles_of(.arch = RECOVERY("0"), .body = body),
                         row * 100);
    }
}

TEST(a_write_can_take_more_of_the_bus_than_a_read) {
    const char *arch = "sms=8 clock=1GHz l2.size=0 dram.bandwidth=12GB/s dram.write_overhead=50";
    assert_moves(run(.arch = arch, WRITES), 12 * 100 / 150);
    assert_moves(run(.arch = arch, READS), 12);
}

int test_memory(void) {
    const struct CMUnitTest tests[] = {
        RUN(each_level_has_its_load_to_use_latency),
        RUN(an_open_row_saves_its_activation),
        RUN(a_level_moves_those_behind_it),
        RUN(a_last_level_cache_sits_between_l2_and_dram),
        RUN(behind_a_perfect_stage_everything_hits),
        RUN(the_next_line_stage_brings_one_more_line_to_the_level_behind_it),
        RUN(half_of_the_lines_are_far_from_an_sm_until_it_has_a_copy),
        RUN(a_very_slow_dram_is_not_a_deadlock),
        RUN(the_narrowest_link_sets_the_bandwidth),
        RUN(odd_counts_of_sets_slices_and_channels_keep_their_bandwidth),
        RUN(streams_spread_evenly_over_any_count),
        RUN(l2_writes_back_only_what_it_evicts),
        RUN(a_sector_that_is_written_in_part_is_fetched_when_read),
        RUN(fr_fcfs_serves_an_open_row_first),
        RUN(a_refresh_stops_one_bank_or_all),
        RUN(a_channels_refresh_takes_its_share_of_the_bandwidth),
        RUN(a_bus_turns_round_once_for_each_batch_of_writes),
        RUN(a_page_that_the_tlb_lacks_adds_its_miss_latency),
        RUN(random_placement_overfills_some_sets),
        RUN(global_atomics_on_one_word_take_a_cycle_each),
        RUN(an_idle_bank_can_close_its_row),
        RUN(a_channel_keeps_its_activates_apart),
        RUN(a_row_closes_only_when_it_has_recovered_from_a_write),
        RUN(a_write_can_take_more_of_the_bus_than_a_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
