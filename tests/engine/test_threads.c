/* Asynchronous copies, barriers that do not wait or that vote, and the divergence stack. */
#include "timing.h"

#define COPY_PLACES OWN_16_BYTES "mad.lo.u32 %r1, %r0, 16, tile;"
#define COPY(offset) "cp.async.cg.shared.global [%r1], [%rd0+" #offset "], 16;"
#define COMMIT "cp.async.commit_group;"

TEST(a_copy_reads_its_length_and_fills_the_rest_with_zeros) {
    uint8_t input[512];
    for (unsigned i = 0; i < sizeof input; i++)
        input[i] = (uint8_t)(i % 255 + 1);
    const struct outcome *o =
        run(.input = input, .input_bytes = sizeof input,
            .body =
                COPY_PLACES "st.shared.v4.b32 [%r1], {-1,-1,-1,-1}; shr.u32 %r2, %r0, 1;"
                            "cp.async.ca.shared.global [%r1], [%rd0], 16, %r2; cp.async.wait_all;"
                            "ld.shared.v4.b32 {%r4,%r5,%r6,%r7}, [%r1]; st.global.v4.b32 [%rd0], "
                            "{%r4,%r5,%r6,%r7};");
    for (unsigned i = 0; i < sizeof input; i++)
        assert_int_equal(o->data.u8[i], i % 16 < i / 32 ? input[i] : 0);
    assert_int_equal(counter(o, "l1.async_copies"), 1);
    assert_int_equal(counter(o, "shared.passes"), 3 * 4);
}

TEST(only_the_bytes_that_a_copy_reads_must_exist) {
    const char *format =
        "setp.eq.u32 %%p0, 1, 1; cp.async.ca.shared.global [tile], [%%data+%d], %s;";
    assert_int_equal(counter(run(.body = text(format, 1 << 24, "8, %p0")), "l1.sectors"), 0);
    run(.body = text(format, DATA_BYTES, "4, 0"));
    assert_contains(attempt(.body = text(format, DATA_BYTES, "4, !%p0"))->error.message,
                    "outside array #1");
    assert_contains(attempt(.body = text(format, 4, "16"))->error.message, "misaligned");
    assert_contains(attempt(.body = text(format, 0, "4, 5"))->error.message,
                    "reads 5 bytes for a copy of 4");
    assert_contains(attempt(.body = text(format, 0, "12"))->error.message, "4, 8 or 16 bytes");
}

static uint64_t stall_of(const char *code) {
    return counter(run(.body = text("%s %s", COPY_PLACES, code)), "states.long_scoreboard");
}

TEST(work_overlaps_a_copy_until_the_wait_for_its_group) {
    const char *load = "ld.global.cg.v4.b32 {%r4,%r5,%r6,%r7}, [%rd0]; add.u32 %r4, %r4, 1;";
    uint64_t whole = stall_of(load);
    assert_true(whole >= DRAM_LATENCY);
    assert_int_equal(stall_of(COPY(0) "cp.async.wait_all;"), whole);
    assert_int_equal(stall_of(COPY(0) COMMIT "cp.async.wait_group 0;"), whole - 1);
    assert_int_equal(stall_of(COPY(0) "cp.async.wait_group 0;"), 0);
    assert_int_equal(stall_of(COPY(0) COMMIT "cp.async.wait_group 1;"), 0);
    assert_int_equal(stall_of(COPY(0) COMMIT COMMIT "cp.async.wait_group 1;"), whole - 2);
    /* Fifty dependent FMAs issue over 49 latencies and a cycle. */
    assert_int_equal(stall_of(text("%s %s cp.async.wait_all;", COPY(0), repeat(50, DEPENDENT_FMA))),
                     whole - (49 * 4 + 1));
}

TEST(a_producer_arrives_and_goes_on_while_its_consumer_waits) {
    const char *format =
        "%s setp.lt.u32 %%p0, %%r0, 32; @%%p0 bra CONSUME; %s st.shared.u32 [tile], 7; bar.arrive "
        "3, 64; ret;"
        "CONSUME: %s bar.sync 3, 64; ld.shared.u32 %%r1, [tile]; st.global.u32 [%%rd0], %%r1;";
    const char *delay = repeat(100, DEPENDENT_FMA);
    for (unsigned n = 0; n < 4; n++) {
        const struct outcome *o =
            run(.arch = n % 2 ? "sm.warp_size=64" : "", .threads = 64, .blocks = 40,
                .config.untimed = n / 2, .body = text(format, OWN_4_BYTES, delay, ""));
        assert_int_equal(o->data.u32[31], 7);
    }
    /* The consumer comes last, so only it spends the barrier's latency. */
    const struct outcome *o = run(.threads = 64, .body = text(format, OWN_4_BYTES, "", delay));
    assert_int_equal(counter(o, "states.barrier"), 20 - 1);
    assert_int_equal(counter(run(.body = "bar.arrive 0, 32;"), "states.barrier"), 0);
}

TEST(a_barrier_counts_and_combines_votes) {
    const char *body = OWN_16_BYTES
        "setp.lt.u32 %p0, %r0, 37; setp.lt.u32 %p1, %r0, 999; bar.red.popc.u32 %r1, 0, !%p0;"
        "bar.red.and.pred %p2, 1, %p0; barrier.red.or.pred %p3, 0, 128, %p0; bar.red.and.pred %p4, "
        "0, %p1;"
        "selp.u32 %r2, 1, 0, %p2; selp.u32 %r3, 1, 0, %p3; selp.u32 %r4, 1, 0, %p4; "
        "st.global.v4.u32 [%rd0], {%r1,%r2,%r3,%r4};";
    for (unsigned width = 4; width <= 64; width *= 2) {
        const struct outcome *o =
            run(.arch = text("sm.warp_size=%u", width), .threads = 100, .body = body);
        for (size_t thread = 0; thread < 100; thread++)
            assert_memory_equal(&o->data.u32[4 * thread], ((uint32_t[]){100 - 37, 0, 1, 1}), 16);
    }
}

#define LOCKED_INCREMENT                                                                         \
    "TRY: atom.shared.cas.b32 %r1, [tile], 0, 1; setp.ne.u32 %p0, %r1, 0; @%p0 bra TRY;\n"       \
    "ld.volatile.global.u32 %r2, [%data]; add.u32 %r2, %r2, 1; st.volatile.global.u32 [%data], " \
    "%r2;"                                                                                       \
    "membar.gl; atom.shared.exch.b32 %r1, [tile], 0;"

TEST(a_lock_within_a_warp_hangs_on_a_stack) {
    for (unsigned untimed = 0; untimed < 2; untimed++) {
        assert_int_equal(run(.body = LOCKED_INCREMENT, .config.untimed = untimed)->data.u32[0], 32);
        const struct outcome *o = attempt(.arch = "sm.divergence=stack", .body = LOCKED_INCREMENT,
                                          .config.untimed = untimed);
        assert_int_equal(o->error.status, GPUX_HANG);
        assert_contains(o->error.message,
                        "test.ptx:1: warp 0 of block (0, 0, 0), lanes 0xfffffffe, is running");
        assert_contains(
            o->error.message,
            "test.ptx:2: warp 0 of block (0, 0, 0), lanes 0x00000001, waits for lanes 0xfffffffe");
    }
    assert_int_equal(
        run(.arch = "sm.divergence=stack", .body = LOCKED_INCREMENT, .threads = 1, .blocks = 1)
            ->data.u32[0],
        1);
}

TEST(a_lane_may_poll_for_as_long_as_another_warp_works) {
    const char *body =
        "mov.u32 %r0, %tid.x; setp.ge.u32 %p0, %r0, 32; @%p0 bra WORK;"
        "setp.ne.u32 %p0, %r0, 0; @%p0 bra MEET;"
        "POLL: ld.volatile.shared.u32 %r1, [tile]; setp.eq.u32 %p1, %r1, 0; @%p1 bra POLL;"
        "MEET: st.global.u32 [%data], 7; ret;"
        "WORK: add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 400000; @%p1 bra WORK;"
        "st.volatile.shared.u32 [tile], 1;";
    for (unsigned untimed = 0; untimed < 2; untimed++)
        assert_int_equal(run(.arch = "sm.divergence=stack", .body = body, .threads = 64,
                             .config.untimed = untimed)
                             ->data.u32[0],
                         7);
}

TEST(a_diverged_warp_arrives_when_its_last_lane_has_arrived_or_exited) {
    static const char *const halves[][2] = {
        {"barrier.arrive 1, 64; barrier.arrive 2, 64;",
         "barrier.arrive 1, 64; barrier.arrive 2, 64;"},
        {"barrier.arrive 1, 64; barrier.arrive 2, 64;", DEPENDENT_FMA},
        {DEPENDENT_FMA, "barrier.arrive 1, 64; barrier.arrive 2, 64;"}};
    for (unsigned i = 0; i < 3 * 5; i++)
        run(.arch = text("sm.warp_size=%u", 4U << i % 5), .threads = 64,
            .body = text("mov.u32 %%r0, %%tid.x; setp.ge.u32 %%p0, %%r0, 32; @%%p0 bra WAIT;"
                         "setp.ge.u32 %%p0, %%r0, 16; @%%p0 bra UPPER; %s ret; UPPER: %s ret;"
                         "WAIT: barrier.sync 1, 64; barrier.sync 2, 64;",
                         halves[i / 5][0], halves[i / 5][1]));
}

TEST(a_stack_does_not_leave_a_join_for_a_barrier) {
    const char *body = "mov.u32 %r0, %tid.x; setp.lt.u32 %p0, %r0, 8; @%p0 bra MEET; bar.sync 0; "
                       "MEET:" DEPENDENT_FMA;
    run(.body = body);
    const struct outcome *o = attempt(.arch = "sm.divergence=stack", .body = body);
    assert_contains(o->error.message, "lanes 0xffffff00, waits at barrier 0, which 24 of 32");
    assert_contains(o->error.message,
                    "lanes 0x000000ff, waits for lanes 0xffffff00 to reconverge with it");
}

TEST(a_stack_keeps_the_halves_of_a_wide_warp_apart) {
    /* The lower half waits, at a barrier or by polling, for what the upper does after the join. */
    static const char *const waits[][2] = {
        {"bar.sync 1, 64;", "bar.sync 1, 64;"},
        {"POLL: ld.volatile.shared.u32 %r1, [tile]; setp.eq.u32 %p1, %r1, 0; @%p1 bra POLL;",
         "st.volatile.shared.u32 [tile], 1;"}};
    for (size_t i = 0; i < 2; i++)
        run(.arch = "sm.divergence=stack sm.warp_size=64", .threads = 64,
            .body = text("mov.u32 %%r0, %%tid.x; setp.ge.u32 %%p0, %%r0, 32; @%%p0 bra MEET; %s "
                         "MEET: @%%p0 %s",
                         waits[i][0], waits[i][1]));
    assert_int_equal(attempt(.arch = "sm.divergence=stack sm.warp_size=64", .threads = 64,
                             .body = LOCKED_INCREMENT)
                         ->error.status,
                     GPUX_HANG);
}

TEST(a_copy_past_l1_takes_only_the_banks_time) {
    assert_int_equal(counter(run(.body = COPY_PLACES COPY(0)), "l1.busy_cycles"), 0);
    assert_int_equal(
        counter(run(.body = COPY_PLACES "cp.async.ca.shared.global [%r1], [%rd0], 16;"),
                "l1.busy_cycles"),
        512 / 128);
}

TEST(a_deadlock_shows_the_one_warp_that_waits_elsewhere) {
    const struct outcome *o =
        attempt(.threads = 1024, .body = "mov.u32 %r0, %warpid; setp.eq.u32 %p0, %r0, 31; @!%p0 "
                                         "bar.sync 0;\n@%p0 bar.sync 1;");
    assert_contains(o->error.message,
                    "test.ptx:2: warp 31 of block (0, 0, 0), lanes 0xffffffff, waits at barrier 1");
    assert_contains(o->error.message, "and 23 more warps");
}

int test_threads(void) {
    const struct CMUnitTest tests[] = {
        RUN(a_copy_reads_its_length_and_fills_the_rest_with_zeros),
        RUN(only_the_bytes_that_a_copy_reads_must_exist),
        RUN(work_overlaps_a_copy_until_the_wait_for_its_group),
        RUN(a_producer_arrives_and_goes_on_while_its_consumer_waits),
        RUN(a_barrier_counts_and_combines_votes),
        RUN(a_lock_within_a_warp_hangs_on_a_stack),
        RUN(a_lane_may_poll_for_as_long_as_another_warp_works),
        RUN(a_diverged_warp_arrives_when_its_last_lane_has_arrived_or_exited),
        RUN(a_stack_does_not_leave_a_join_for_a_barrier),
        RUN(a_stack_keeps_the_halves_of_a_wide_warp_apart),
        RUN(a_copy_past_l1_takes_only_the_banks_time),
        RUN(a_deadlock_shows_the_one_warp_that_waits_elsewhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
