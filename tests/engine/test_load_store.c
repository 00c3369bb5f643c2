/* The SM's side of memory: banks, the coalescer, L1 and its queues. */
#include "timing.h"

/* Lane i's address in %r1 is tile + i * stride bytes. */
static const char *in_tile(unsigned stride) {
    return text("mov.u32 %%r0, %%tid.x; mad.lo.u32 %%r1, %%r0, %u, tile;", stride);
}

static const char *in_array(unsigned stride) {
    return text("mov.u32 %%r0, %%tid.x; mad.wide.u32 %%rd0, %%r0, %u, %%data;", stride);
}

#define SHARED_LOAD "ld.shared.u32 %r2, [%r1];"
#define GLOBAL_LOAD "ld.global.u32 %r2, [%rd0];"

static uint64_t conflicts(const char *arch, uint32_t threads, unsigned stride, const char *access) {
    const struct outcome *o =
        run(.arch = arch, .threads = threads, .body = text("%s %s", in_tile(stride), access));
    assert_int_equal(counter(o, "shared.requests"), 1);
    return counter(o, "shared.conflicts");
}

TEST(bank_conflicts_follow_the_stride) {
    assert_int_equal(conflicts("", 32, 4, SHARED_LOAD), 0);
    assert_int_equal(conflicts("", 32, 8, SHARED_LOAD), 1);
    assert_int_equal(conflicts("", 32, 128, SHARED_LOAD), 31);
    assert_int_equal(conflicts("", 32, 0, SHARED_LOAD), 0);
    assert_int_equal(conflicts("", 32, 132, SHARED_LOAD), 0);
    assert_int_equal(conflicts("", 32, 128, "st.shared.u32 [%r1], %r0;"), 31);
    assert_int_equal(conflicts("", 32, 1, "ld.shared.u8 %r2, [%r1];"), 0);
    assert_int_equal(conflicts("sm.shared.banks=33", 32, 128, SHARED_LOAD), 0);
}

TEST(passes_that_the_bytes_need_are_not_conflicts) {
    assert_int_equal(conflicts("sm.warp_size=64", 64, 4, SHARED_LOAD), 0);
    assert_int_equal(conflicts("sm.warp_size=64", 64, 8, SHARED_LOAD), 4 - 2);
    assert_int_equal(conflicts("", 32, 8, "ld.shared.u64 %rd2, [%r1];"), 0);
    assert_int_equal(conflicts("", 32, 32, "ld.shared.v4.u32 {%r2, %r3, %r4, %r5}, [%r1];"), 8 - 4);
}

TEST(shared_atomics_on_one_word_take_turns) {
    assert_int_equal(conflicts("", 32, 4, "red.shared.add.u32 [%r1], 1;"), 0);
    assert_int_equal(conflicts("", 32, 0, "red.shared.add.u32 [%r1], 1;"), 31);
}

TEST(shared_latency_grows_by_a_cycle_a_conflict) {
    /* Memory is zero, so the address stays; the add takes 4 cycles. */
    const char *hop = SHARED_LOAD "add.u32 %r1, %r1, %r2;";
    assert_int_equal(cycles_a_step("", 32, in_tile(4), hop), SHARED_LATENCY + 4);
    assert_int_equal(cycles_a_step("", 32, in_tile(128), hop), SHARED_LATENCY + 31 + 4);
    assert_int_equal(cycles_a_step("", 32, "", "shfl.sync.bfly.b32 %r1, %r1, 1, 31, -1;"),
                     SHARED_LATENCY + 2);
}

TEST(the_lanes_or_the_banks_limit_shared_throughput) {
    assert_int_equal(cycles_a_step("", 32, in_tile(4), SHARED_LOAD), 32 / 8);
    assert_int_equal(cycles_a_step("sm.units.ldst.cores=32", 128, in_tile(4), SHARED_LOAD), 4);
    assert_int_equal(cycles_a_step("", 128, in_tile(16), SHARED_LOAD), 4 * 4);
}

TEST(a_full_queue_throttles) {
    /* Each store takes 32 passes. With one entry, store k + 2 issues as store k + 1 starts. */
    const char *body = text("%s %s", in_tile(128), repeat(10, "st.shared.u32 [%r1], %r0;"));
    const struct outcome *o =
        run(.arch = "sm.units.ldst.queue=1 sm.units.ldst.cores=32", .body = body);
    assert_int_equal(counter(o, "states.mio_throttle"), 8 * 32 - 9);
    o = run(.arch = "sm.units.ldst.queue=9 sm.units.ldst.cores=32", .body = body);
    assert_int_equal(counter(o, "states.mio_throttle"), 0);
}

static void assert_coalesces(const char *arch, uint32_t threads, unsigned stride,
                             const char *access, uint64_t sectors, uint64_t lines) {
    const struct outcome *o =
        run(.arch = arch, .threads = threads, .body = text("%s %s", in_array(stride), access));
    assert_int_equal(counter(o, "l1.requests"), 1);
    assert_int_equal(counter(o, "l1.sectors"), sectors);
    assert_int_equal(counter(o, "l2.requests"), lines);
}

TEST(lanes_coalesce_into_sectors_and_lines) {
    assert_coalesces("", 32, 4, GLOBAL_LOAD, 4, 1);
    assert_coalesces("", 32, 4, "ld.global.u32 %r2, [%rd0+4];", 5, 2);
    assert_coalesces("", 32, 0, GLOBAL_LOAD, 1, 1);
    assert_coalesces("", 32, 8, GLOBAL_LOAD, 8, 2);
    assert_coalesces("", 32, 32, GLOBAL_LOAD, 32, 8);
    assert_coalesces("", 32, 128, "st.global.u32 [%rd0], %r0;", 32, 32);
    assert_coalesces("", 32, 1, "ld.global.u8 %r2, [%rd0];", 1, 1);
    assert_coalesces("", 32, 16, "ld.global.v4.u32 {%r2, %r3, %r4, %r5}, [%rd0];", 16, 4);
    assert_coalesces("", 9, 4, GLOBAL_LOAD, 2, 1);
    assert_coalesces("sm.warp_size=64", 64, 4, GLOBAL_LOAD, 8, 2);
    assert_coalesces("sm.warp_size=64", 64, 256, GLOBAL_LOAD, 64, 64);
    assert_coalesces("l1.line=64 l1.sector=64", 32, 4, GLOBAL_LOAD, 2, 2);
}

/* The next load's address depends on this one's result, which is 0. */
#define DEPENDENT_LOAD GLOBAL_LOAD "mad.wide.u32 %rd0, %r2, 1, %rd0;"

TEST(l1_passes_its_width_in_a_cycle) {
    assert_int_equal(cycles_a_step("", 32, in_array(4), DEPENDENT_LOAD), L1_LATENCY + 4);
    assert_int_equal(cycles_a_step("", 32, in_array(128), DEPENDENT_LOAD), L1_LATENCY + 7 + 4);
    assert_int_equal(cycles_a_step("l1.width=32", 32, in_array(4), DEPENDENT_LOAD),
                     L1_LATENCY + 3 + 4);
}

static uint64_t l1_cycles(const char *arch, unsigned stride, const char *access) {
    return counter(run(.arch = arch, .body = text("%s %s", in_array(stride), access)),
                   "l1.busy_cycles");
}

TEST(l1s_banks_each_serve_a_word_a_cycle) {
    const char *wide = "ld.global.u64 %rd1, [%rd0];";
    assert_int_equal(l1_cycles("l1.banks=32", 4, "ld.global.u32 %r2, [%rd0+4];"), 1);
    assert_int_equal(l1_cycles("l1.banks=32", 24, GLOBAL_LOAD), 2);
    assert_int_equal(l1_cycles("l1.banks=32", 128, GLOBAL_LOAD), 32);
    assert_int_equal(l1_cycles("l1.banks=32", 132, GLOBAL_LOAD), 1);
    assert_int_equal(l1_cycles("l1.banks=32", 32, wide), 8);
    assert_int_equal(l1_cycles("l1.banks=32", 0, wide), 2); /* 256 bytes for the lanes */
    assert_int_equal(l1_cycles("l1.banks=1", 12, GLOBAL_LOAD), 32);
    assert_int_equal(l1_cycles("l1.banks=64 l1.line=256 l2.line=256", 128, GLOBAL_LOAD), 16);
    assert_int_equal(cycles_a_step("l1.banks=32", 32, in_array(128), DEPENDENT_LOAD),
                     L1_LATENCY + 31 + 4);
}

TEST(l1s_tag_banks_each_look_up_a_line_a_cycle) {
    assert_int_equal(l1_cycles("l1.width=1024 l1.tag_banks=1", 128, GLOBAL_LOAD), 32);
    assert_int_equal(l1_cycles("l1.width=1024 l1.tag_banks=4", 128, GLOBAL_LOAD), 8);
    assert_int_equal(l1_cycles("l1.width=1024 l1.tag_banks=4", 512, GLOBAL_LOAD), 8);
    /* Lines 0, 5, 10 and 15 are 00, 11, 22 and 33 in base 4. */
    const char *same_bank = "shr.u32 %r1, %r0, 3; mad.wide.u32 %rd0, %r1, 640, %data;" GLOBAL_LOAD;
    assert_int_equal(l1_cycles("l1.width=1024 l1.tag_banks=4", 0, same_bank), 4);
}

TEST(loads_of_one_line_share_a_miss) {
    const struct outcome *o = run(.body = text("%s %s", in_array(4), repeat(3, GLOBAL_LOAD)));
    assert_int_equal(counter(o, "l1.misses"), 4);
    assert_int_equal(counter(o, "l1.merged"), 8);
    assert_int_equal(counter(o, "l2.sectors"), 4);
}

TEST(one_miss_register_serialises_and_retries_are_not_accesses) {
    const char *body = "";
    for (unsigned i = 0; i < 16; i++)
        body = text("%s ld.global.u32 %%r2, [%%data+%u];", body, 128 * i);
    const struct outcome *o = run(.arch = "l1.mshrs=1 dram.row_miss=0", .body = body);
    assert_int_equal(counter(o, "l1.requests"), 16);
    assert_int_equal(counter(o, "l1.sectors"), 16);
    assert_int_equal(counter(o, "l1.misses"), 16);
    /* The register is free again when the line arrives, an L1 latency before its use. */
    assert_int_equal(counter(o, "cycles"), START + 16 * (DRAM_LATENCY - L1_LATENCY) + 1);
    assert_true(counter(o, "states.lg_throttle") > UINT64_C(9) * (DRAM_LATENCY - L1_LATENCY));
    assert_true(counter(o, "states.drain") > UINT64_C(5) * (DRAM_LATENCY - L1_LATENCY));
}

TEST(write_buffers_bound_the_stores_under_way) {
    const char *store = "st.global.u32 [%data], %r0;";
    assert_int_equal(cycles_a_step("l1.write_buffers=1", 32, "", store), L2_LATENCY - L1_LATENCY);
    assert_int_equal(cycles_a_step("l1.write_buffers=2", 32, "", store),
                     (L2_LATENCY - L1_LATENCY) / 2);
    assert_int_equal(cycles_a_step("", 32, "", store), 32 / 8);
}

TEST(a_fence_waits_for_the_warps_stores) {
    const char *step = "st.global.u32 [%data], %r0; membar.gl;";
    assert_int_equal(cycles_a_step("", 32, "", step), L2_LATENCY - L1_LATENCY + 1);
    assert_int_equal(counter(run(.body = step), "states.membar"), L2_LATENCY - L1_LATENCY - 1);
}

/* Dependent loads of the numbered lines, in an L1 of one set of two. */
static uint64_t hits_among(const char *policy, const char *lines) {
    const char *body = "mov.u64 %rd0, %data;";
    for (; *lines; lines++)
        body = text("%s ld.global.u32 %%r2, [%%rd0+%d]; mad.wide.u32 %%rd0, %%r2, 1, %%rd0;", body,
                    128 * (*lines - '0'));
    const char *arch = text("l1.unified=false l1.size=256 l1.ways=2 l1.replacement=%s", policy);
    return counter(run(.arch = arch, .body = body), "l1.hits");
}

TEST(replacement_policies_choose_their_victims) {
    assert_int_equal(hits_among("lru", "01020"), 2);  /* 2 evicts 1 */
    assert_int_equal(hits_among("fifo", "01020"), 1); /* 2 evicts 0 */
    assert_int_equal(hits_among("lru", repeat(20, "012")), 0);
    /* In the long run a random victim gives a hit in three. */
    assert_in_range(hits_among("random", repeat(40, "012")), 25, 55);
}

TEST(the_carveout_comes_out_of_a_unified_l1) {
    const char *sizes = "sm.shared.carveouts=0,32KiB,64KiB,96KiB";
    gpux_launch_config two_blocks = {.shared = 20000, .max_blocks_per_sm = 2};
    assert_int_equal(run(.arch = sizes, .body = "")->info.l1_capacity, 128 * 1024);
    assert_int_equal(run(.arch = sizes, .body = "", .config = two_blocks)->info.l1_capacity,
                     64 * 1024);
    assert_int_equal(
        run(.arch = "l1.unified=false", .body = "", .config = two_blocks)->info.l1_capacity,
        128 * 1024);
    /* With no list it gives up 2 * 20,224 bytes, which are whole sets. */
    assert_int_equal(run(.body = "", .config = two_blocks)->info.l1_capacity,
                     128 * 1024 - 2 * 20224);
}

int test_load_store(void) {
    const struct CMUnitTest tests[] = {
        RUN(bank_conflicts_follow_the_stride),
        RUN(passes_that_the_bytes_need_are_not_conflicts),
        RUN(shared_atomics_on_one_word_take_turns),
        RUN(shared_latency_grows_by_a_cycle_a_conflict),
        RUN(the_lanes_or_the_banks_limit_shared_throughput),
        RUN(a_full_queue_throttles),
        RUN(lanes_coalesce_into_sectors_and_lines),
        RUN(l1_passes_its_width_in_a_cycle),
        RUN(l1s_banks_each_serve_a_word_a_cycle),
        RUN(l1s_tag_banks_each_look_up_a_line_a_cycle),
        RUN(loads_of_one_line_share_a_miss),
        RUN(one_miss_register_serialises_and_retries_are_not_accesses),
        RUN(write_buffers_bound_the_stores_under_way),
        RUN(a_fence_waits_for_the_warps_stores),
        RUN(replacement_policies_choose_their_victims),
        RUN(the_carveout_comes_out_of_a_unified_l1),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
