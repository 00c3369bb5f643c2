/* Divergence, barriers and locks: what must complete does, and what cannot is reported. */
#include "timing.h"

static const char *const schedulers[] = {"greedy", "round_robin", "oldest_first",
                                         "greedy_youngest"};

/* Eight machines, and the untimed executor at both widths. */
enum { MACHINES = 10 };

static struct trial on_machine(unsigned n, const char *more, struct trial trial) {
    trial.arch =
        text("sm.scheduler=%s sm.warp_size=%d %s", schedulers[n / 2 % 4], n % 2 ? 64 : 32, more);
    trial.config.untimed = n >= 8;
    return trial;
}

#define run_on(n, more, ...) run_trial(on_machine(n, more, (struct trial){__VA_ARGS__}))
#define attempt_on(n, more, ...) attempt_trial(on_machine(n, more, (struct trial){__VA_ARGS__}))

TEST(both_sides_of_a_branch_run_and_then_meet) {
    const char *body =
        text("mov.u32 %%r0, %%tid.x; setp.lt.u32 %%p0, %%r0, 10; @%%p0 bra LOW;"
             "%s bra DONE; LOW: %s DONE: %s",
             repeat(3, DEPENDENT_FMA), repeat(5, DEPENDENT_FMA), repeat(7, DEPENDENT_FMA));
    const struct outcome *o = run(.body = body);
    assert_int_equal(counter(o, "warp_instructions"), 3 + (3 + 1) + 5 + (7 + 1));
    assert_int_equal(counter(o, "thread_instructions"),
                     3 * 32 + (3 + 1) * 22 + 5 * 10 + (7 + 1) * 32);
}

TEST(a_loop_runs_as_long_as_its_slowest_lane) {
    /* Thread t makes t + 1 iterations of three instructions. */
    const char *body =
        AS_WRITTEN "mov.u32 %r0, %tid.x; TOP: sub.s32 %r0, %r0, 1; setp.ge.s32 %p0, %r0, 0; "
                   "@%p0 bra TOP;" DEPENDENT_FMA;
    const struct outcome *o = run(.body = body, .threads = 64);
    assert_int_equal(counter(o, "warp_instructions"), (3 + 3 * 32) + (3 + 3 * 64));
    assert_int_equal(counter(o, "thread_instructions"), 3 * 64 + 3 * (64 * 65 / 2));
    o = run(.body = body, .threads = 64, .arch = "sm.warp_size=64");
    assert_int_equal(counter(o, "warp_instructions"), 3 + 3 * 64);
    assert_int_equal(counter(o, "thread_instructions"), 3 * 64 + 3 * (64 * 65 / 2));
}

TEST(an_early_return_does_not_keep_the_rest_apart) {
    /* How lane 31 leaves, and what follows the kernel's own return. */
    static const char *const ways[][2] = {
        {"@%p1 bra END;", ""},
        {"@!%p1 bra STAY; exit; STAY:", ""},
        {"@!%p1 bra STAY; st.global.u32 [%rd0], 5; bra END; STAY:", ""},
        {"@%p1 bra COLD;", "COLD: st.global.u32 [%rd0], 5; bra END;"}};
    for (size_t i = 0; i < 4; i++) {
        const struct outcome *o =
            run(.body = text("%s setp.lt.u32 %%p0, %%r0, 16; @%%p0 bra MEET;"
                             "setp.eq.u32 %%p1, %%r0, 31; %s %s MEET: activemask.b32 %%r1;"
                             "st.global.u32 [%%rd0], %%r1; END: ret; %s",
                             OWN_4_BYTES, ways[i][0], DEPENDENT_FMA, ways[i][1]));
        assert_int_equal(o->data.u32[0], 0x7FFFFFFF);
        assert_int_equal(o->data.u32[30], 0x7FFFFFFF);
    }
}

/* The first 32 threads leave. The rest pass values round a ring 20 times. */
#define BARRIER_LOOP                                                                              \
    "mov.u32 %r0, %tid.x; setp.lt.u32 %p0, %r0, 32; @%p0 ret;"                                    \
    "sub.u32 %r0, %r0, 32; add.u32 %r1, %r0, 1; rem.u32 %r1, %r1, 96;"                            \
    "mad.lo.u32 %r2, %r0, 4, tile; mad.lo.u32 %r3, %r1, 4, tile; mov.u32 %r4, %r0; mov.u32 %r5, " \
    "0;"                                                                                          \
    "TOP: st.shared.u32 [%r2], %r4; bar.sync 0; ld.shared.u32 %r4, [%r3]; bar.sync 0;"            \
    "add.u32 %r5, %r5, 1; setp.lt.u32 %p1, %r5, 20; @%p1 bra TOP;"                                \
    "mad.lo.u32 %r6, %ctaid.x, 96, %r0; mad.wide.u32 %rd0, %r6, 4, %data; st.global.u32 [%rd0], " \
    "%r4;"

TEST(a_barrier_loop_completes_when_a_warp_exits_early) {
    static const unsigned limits[] = {4, 9, 64};
    for (unsigned n = 0; n < 3 * MACHINES; n++) {
        const struct outcome *o =
            run_on(n % MACHINES, text("sms=2 sm.max_warps=%u", limits[n / MACHINES]),
                   .body = BARRIER_LOOP, .threads = 128, .blocks = 60);
        for (uint32_t i = 0; i < 60 * 96; i++)
            assert_int_equal(o->data.u32[i], (i + 20) % 96);
    }
}

TEST(lanes_reach_one_barrier_from_both_sides_of_a_branch) {
    const char *body =
        OWN_4_BYTES "and.b32 %r1, %r0, 1; setp.eq.u32 %p0, %r1, 0; mad.lo.u32 %r2, %r0, 4, tile;"
                    "sub.u32 %r3, 99, %r0; mad.lo.u32 %r3, %r3, 4, tile; @%p0 bra EVEN;"
                    "st.shared.u32 [%r2], %r0; barrier.sync 0; ld.shared.u32 %r4, [%r3]; bra DONE;"
                    "EVEN: st.shared.u32 [%r2], %r0; barrier.sync 0; ld.shared.u32 %r4, [%r3];"
                    "DONE: st.global.u32 [%rd0], %r4;";
    for (unsigned n = 0; n < MACHINES; n++) {
        const struct outcome *o = run_on(n, "", .body = body, .threads = 100);
        for (uint32_t i = 0; i < 100; i++)
            assert_int_equal(o->data.u32[i], 99 - i);
    }
}

TEST(the_halves_of_a_wide_warp_can_wait_at_different_barriers) {
    /* Groups 0 and 2 pair up at barrier 1, and groups 1 and 3 at barrier 2. */
    const char *body = OWN_4_BYTES "mad.lo.u32 %r1, %r0, 4, tile; st.shared.u32 [%r1], %r0;"
                                   "bfe.u32 %r2, %r0, 5, 1; add.u32 %r2, %r2, 1; bar.sync %r2, 64;"
                                   "xor.b32 %r3, %r0, 64; mad.lo.u32 %r3, %r3, 4, tile;"
                                   "ld.shared.u32 %r4, [%r3]; st.global.u32 [%rd0], %r4;";
    for (unsigned n = 0; n < MACHINES; n++) {
        const struct outcome *o = run_on(n, "", .body = body, .threads = 128);
        for (uint32_t i = 0; i < 128; i++)
            assert_int_equal(o->data.u32[i], i ^ 64);
    }
}

TEST(a_shuffle_waits_for_its_members) {
    /* The lanes get through the lock one at a time. */
    const char *body = "TRY: atom.shared.cas.b32 %r1, [tile], 0, 1; setp.ne.u32 %p0, %r1, 0;"
                       "@%p0 bra TRY; st.volatile.shared.u32 [tile], 0; mov.u32 %r0, %tid.x;"
                       "shfl.sync.bfly.b32 %r3, %r0, 1, 31, -1;"
                       "mad.wide.u32 %rd0, %r0, 4, %data; st.global.u32 [%rd0], %r3;";
    for (unsigned n = 0; n < MACHINES; n++) {
        const struct outcome *o = run_on(n, "", .body = body, .threads = 64);
        for (uint32_t i = 0; i < 64; i++)
            assert_int_equal(o->data.u32[i], i ^ 1);
    }
}

/* Every thread takes the lock, and adds 1 to the array's second word with a plain load and store.
 */
static const char *locked_increment(const char *space, const char *lock) {
    return text("TRY: atom.%s.cas.b32 %%r1, [%s], 0, 1; setp.ne.u32 %%p0, %%r1, 0; @%%p0 bra TRY;"
                "membar.gl; ld.global.u32 %%r2, [%%data+4]; add.u32 %%r2, %%r2, 1;"
                "st.global.u32 [%%data+4], %%r2; membar.gl; atom.%s.exch.b32 %%r3, [%s], 0;",
                space, lock, space, lock);
}

TEST(all_lanes_can_contend_for_one_lock) {
    for (unsigned n = 0; n < MACHINES; n++) {
        const struct outcome *o = run_on(n, "sms=3", .body = locked_increment("global", "%data"),
                                         .threads = 64, .blocks = 3);
        assert_int_equal(o->data.u32[1], 3 * 64);
    }
}

TEST(spinning_warps_do_not_starve_the_lock_holder) {
    for (unsigned n = 0; n < MACHINES; n++) {
        const struct outcome *o = run_on(n, "sm.partitions=1 sm.units.ldst.queue=1",
                                         .body = locked_increment("shared", "tile"), .threads = 512,
                                         .config.max_cycles = 50000000);
        assert_int_equal(o->data.u32[1], 512);
    }
}

TEST(a_block_can_wait_for_a_later_one) {
    const char *body =
        "mov.u32 %r0, %ctaid.x; setp.eq.u32 %p0, %r0, 3; @%p0 bra SIGNAL;"
        "WAIT: ld.volatile.global.u32 %r1, [%data]; setp.eq.u32 %p1, %r1, 0; @%p1 bra WAIT;"
        "ld.global.u32 %r2, [%data+8]; red.global.add.u32 [%data+4], %r2; ret;"
        "SIGNAL: st.global.u32 [%data+8], 7; st.release.gpu.global.u32 [%data], 1;";
    for (unsigned n = 0; n < MACHINES; n++)
        assert_int_equal(run_on(n, "sms=2", .body = body, .blocks = 4)->data.u32[1], 3 * 32 * 7);
}

TEST(a_thread_sees_its_own_atomics_and_its_blocks) {
    const char *body = OWN_4_BYTES
        "red.global.add.u32 [%rd0+1024], 5; ld.global.u32 %r1, [%rd0+1024];"
        "red.global.add.u32 [%data+4096], 1; bar.sync 0; ld.global.u32 %r2, [%data+4096];"
        "add.u32 %r1, %r1, %r2; st.global.u32 [%rd0], %r1;";
    for (unsigned n = 0; n < MACHINES; n++) {
        const struct outcome *o = run_on(n, "", .body = body, .threads = 256);
        for (uint32_t i = 0; i < 256; i++)
            assert_int_equal(o->data.u32[i], 5 + 256);
    }
}

TEST(the_first_atomic_to_arrive_wins_whatever_its_sm) {
    /* The higher a block's number, the less it dawdles. */
    const char *body =
        AS_WRITTEN "mov.u32 %r0, %ctaid.x; sub.s32 %r1, 3, %r0;"
                   "TOP: sub.s32 %r1, %r1, 1; setp.ge.s32 %p0, %r1, 0; @%p0 bra TOP;"
                   "atom.global.add.u32 %r2, [%data+64], 1; mad.wide.u32 %rd0, %r0, 4, %data; "
                   "st.global.u32 [%rd0], %r2;";
    const struct outcome *o = run(.arch = "sms=4", .body = body, .threads = 1, .blocks = 4);
    for (uint32_t block = 0; block < 4; block++)
        assert_int_equal(o->data.u32[block], 3 - block);
    /* Arriving in the same cycle, they go by SM. */
    o = run(.arch = "sms=4 dispatch.block_interval=0", .threads = 1, .blocks = 4,
            .body = "atom.global.add.u32 %r2, [%data+64], 1; mad.wide.u32 %rd0, %smid, 4, %data; "
                    "st.global.u32 [%rd0], %r2;");
    for (uint32_t sm = 0; sm < 4; sm++)
        assert_int_equal(o->data.u32[sm], sm);
}

TEST(a_barrier_that_never_fills_names_its_warps) {
    const char *body = "mov.u32 %r0, %tid.x; setp.lt.u32 %p0, %r0, 64; @%p0 bra OTHER;\n"
                       "bar.sync 1; ret;\n"
                       "OTHER: bar.sync 2;";
    for (unsigned n = 0; n < MACHINES; n++) {
        const struct outcome *o = attempt_on(n, "", .body = body, .threads = 128);
        assert_int_equal(o->error.status, GPUX_HANG);
        assert_contains(o->error.message, "deadlock");
        assert_contains(o->error.message, "test.ptx:3: warp 0 of block (0, 0, 0)");
        assert_contains(o->error.message,
                        "waits at barrier 2, which 64 of 128 threads have reached");
        assert_contains(o->error.message, "test.ptx:2: warp");
    }
    assert_contains(attempt(.body = "bar.sync 0, 64;")->error.message, "which 32 of 64 threads");
}

TEST(a_kernel_that_never_ends_stops_at_max_cycles) {
    for (unsigned n = 0; n < MACHINES; n++) {
        const struct outcome *o =
            attempt_on(n, "", .body = "\nTOP: bra TOP;", .threads = 5, .config.max_cycles = 9999);
        assert_int_equal(o->error.status, GPUX_HANG);
        assert_contains(o->error.message, "max_cycles (9999)");
        assert_contains(o->error.message, "test.ptx:2: warp 0 of block (0, 0, 0), lanes 0x0");
        assert_contains(o->error.message, "1f, is running bra");
    }
    assert_int_equal(attempt(.body = "", .config.max_cycles = START + 1)->error.status, GPUX_OK);
    assert_int_equal(attempt(.body = "", .config.max_cycles = START)->error.status, GPUX_HANG);
}

int test_progress(void) {
    const struct CMUnitTest tests[] = {
        RUN(both_sides_of_a_branch_run_and_then_meet),
        RUN(a_loop_runs_as_long_as_its_slowest_lane),
        RUN(an_early_return_does_not_keep_the_rest_apart),
        RUN(a_barrier_loop_completes_when_a_warp_exits_early),
        RUN(lanes_reach_one_barrier_from_both_sides_of_a_branch),
        RUN(the_halves_of_a_wide_warp_can_wait_at_different_barriers),
        RUN(a_shuffle_waits_for_its_members),
        RUN(all_lanes_can_contend_for_one_lock),
        RUN(spinning_warps_do_not_starve_the_lock_holder),
        RUN(a_block_can_wait_for_a_later_one),
        RUN(a_thread_sees_its_own_atomics_and_its_blocks),
        RUN(the_first_atomic_to_arrive_wins_whatever_its_sm),
        RUN(a_barrier_that_never_fills_names_its_warps),
        RUN(a_kernel_that_never_ends_stops_at_max_cycles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
