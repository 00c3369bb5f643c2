/* A kernel that runs on is stopped if it provably cannot end, and never otherwise. */
#include "harness.h"

#define FLAG_IS_CLEAR "ld.volatile.global.u32 %r1, [%data]; setp.eq.u32 %p0, %r1, 0;"
#define POLL "POLL:" FLAG_IS_CLEAR "@%p0 bra POLL;"
#define SET_FLAG "st.volatile.global.u32 [%data], 1;"

/* Far more than the search takes to make up its mind. */
#define WORK "WORK: add.u32 %r9, %r9, 1; setp.lt.u32 %p9, %r9, 300000; @%p9 bra WORK;"

static const char *const machines[] = {"sms=2", "sms=2 sm.warp_size=64", "sms=2 sm.warp_size=8",
                                       "sms=2 sm.divergence=stack"};

/* Each machine timed, and then the first untimed. The limit only keeps a failure from hanging. */
enum { MACHINES = 5 };

static const struct outcome *attempt_on(unsigned n, struct trial trial) {
    trial.arch = text("%s %s", machines[n % 4], trial.arch ? trial.arch : "");
    trial.config.untimed = n == 4;
    trial.config.max_cycles = 1000000000;
    return attempt_trial(trial);
}

static void assert_stopped(const char *body, const char *why) {
    for (unsigned n = 0; n < MACHINES; n++) {
        const struct outcome *o =
            attempt_on(n, (struct trial){.body = body, .threads = 96, .blocks = 100});
        assert_int_equal(o->error.status, GPUX_HANG);
        assert_contains(o->error.message, why);
    }
}

static void assert_ends(struct trial trial) {
    for (unsigned n = 0; n < MACHINES; n++)
        assert_string_equal(attempt_on(n, trial)->error.message, "");
}

TEST(polling_for_what_no_one_will_write_is_a_deadlock) {
    static const char *const bodies[] = {
        POLL, "POLL: ld.global.cg.u32 %r1, [%data]; setp.eq.u32 %p0, %r1, 0; @%p0 bra POLL;",
        /* a store that is still on its way at every branch */
        "POLL:" FLAG_IS_CLEAR "st.volatile.global.u32 [%data+4], %r1; @%p0 bra POLL;",
        /* and a load, which steers nothing */
        "mov.u32 %r0, %tid.x; mad.wide.u32 %rd0, %r0, 128, %data; POLL: ld.volatile.global.u32 "
        "%r1, [%data];"
        "ld.volatile.global.u32 %r2, [%rd0]; setp.eq.u32 %p0, %r1, 0; @%p0 bra POLL; st.global.u32 "
        "[%rd0], %r2;",
        /* a count of the attempts, which steers nothing */
        "POLL: add.u32 %r2, %r2, 1;" FLAG_IS_CLEAR "@%p0 bra POLL; st.global.u32 [%data+4], %r2;",
        /* a lock that its holder never gives back */
        "TRY: atom.global.cas.b32 %r1, [%data], 0, 1; setp.ne.u32 %p0, %r1, 0; @%p0 bra TRY;",
        "TRY: atom.global.exch.b32 %r1, [%data], 1; setp.ne.u32 %p0, %r1, 0; @%p0 bra TRY;",
        /* backing off, and a delay between the attempts */
        "mov.u32 %r2, 8; POLL: nanosleep.u32 %r2; shl.b32 %r2, %r2, 1; min.u32 %r2, %r2, "
        "256;" FLAG_IS_CLEAR "@%p0 bra POLL;",
        AS_WRITTEN "POLL: mov.u32 %r2, 0; DELAY: add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 9;"
                   "@%p1 bra DELAY;" FLAG_IS_CLEAR "@%p0 bra POLL;",
        "POLL: mov.u32 %r2, %clock; setp.lt.u32 %p1, %r2, 4000; @%p1 bra LOOK; shr.u32 %r2, %r2, 2;"
        "nanosleep.u32 %r2; LOOK:" FLAG_IS_CLEAR "@%p0 bra POLL;",
        /* four flags in turn */
        "POLL: add.u32 %r2, %r2, 1; and.b32 %r2, %r2, 3; mad.wide.u32 %rd0, %r2, 4, %data;"
        "ld.volatile.global.u32 %r1, [%rd0]; setp.eq.u32 %p0, %r1, 0; @%p0 bra POLL;",
        /* a barrier of the whole grid, which has more blocks than fit */
        "mov.u32 %r0, %tid.x; setp.ne.u32 %p1, %r0, 0; @%p1 bra MEET; red.global.add.u32 [%data], "
        "1;"
        "POLL: ld.volatile.global.u32 %r1, [%data]; setp.lt.u32 %p0, %r1, 100; @%p0 bra POLL;"
        "MEET: bar.sync 0;",
        /* the block hears of the flag through shared memory, or by a vote */
        "POLL: ld.volatile.global.u32 %r1, [%data]; st.shared.u32 [tile], %r1; bar.sync 0;"
        "ld.shared.u32 %r2, [tile]; bar.sync 0; setp.eq.u32 %p0, %r2, 0; @%p0 bra POLL;",
        "POLL:" FLAG_IS_CLEAR "bar.red.and.pred %p1, 0, %p0; @%p1 bra POLL;"};
    for (size_t i = 0; i < sizeof bodies / sizeof *bodies; i++)
        assert_stopped(bodies[i], "only polls memory");
}

TEST(a_loop_that_cannot_be_left_is_named) {
    static const char *const bodies[] = {
        "TOP: bra TOP;",
        /* with no way out, whatever it does */
        "TOP: atom.global.add.u32 %r1, [%data], 1; setp.eq.u32 %p0, %r1, 7; @%p0 bra TOP;"
        "st.global.u32 [%data+4], %r1; bra TOP;",
        /* a counter with a step of 0, beside arithmetic and stores that go on changing */
        "mov.u32 %r3, %ctaid.y; TOP: mad.lo.u32 %r1, %r1, 3, 1; st.global.u32 [%data], %r1;"
        "add.u32 %r2, %r2, %r3; setp.lt.u32 %p0, %r2, 10; @%p0 bra TOP;",
        /* the same, with an atomic or a volatile store always in flight */
        "mov.u32 %r3, %ctaid.y; TOP: red.global.add.u32 [%data], 1;"
        "add.u32 %r2, %r2, %r3; setp.lt.u32 %p0, %r2, 10; @%p0 bra TOP;",
        "mov.u32 %r3, %ctaid.y; TOP: add.u32 %r1, %r1, 1; st.volatile.global.u32 [%data], %r1;"
        "add.u32 %r2, %r2, %r3; setp.lt.u32 %p0, %r2, 10; @%p0 bra TOP;",
        /* a counter that wraps before its bound */
        "TOP: add.u32 %r2, %r2, 1; and.b32 %r2, %r2, 15; setp.ne.u32 %p0, %r2, 20; @%p0 bra TOP;"};
    for (size_t i = 0; i < sizeof bodies / sizeof *bodies; i++)
        assert_stopped(bodies[i], "a loop that it can never leave");
}

TEST(a_long_loop_ends) {
    static const char *const bodies[] = {
        WORK,
        /* it looks at an atomic's result an iteration later */
        AS_WRITTEN "TOP: setp.lt.u32 %p0, %r1, 300000; atom.global.add.u32 %r1, [%data], 1;"
                   "@%p0 bra TOP;",
        /* its count is in memory, so that its registers repeat */
        "TOP: ld.shared.u32 %r1, [tile]; add.u32 %r1, %r1, 1; st.shared.u32 [tile], %r1;"
        "setp.lt.u32 %p0, %r1, 100000; mov.u32 %r1, 0; @%p0 bra TOP;",
        "TOP: atom.shared.add.u32 %r1, [tile], 1; setp.lt.u32 %p0, %r1, 150000; @%p0 bra TOP;",
        /* or it is the clock */
        "TOP: mov.u32 %r1, %clock; setp.lt.u32 %p0, %r1, 1500000; @%p0 bra TOP;",
        AS_WRITTEN
        "TOP: mov.u32 %r1, %clock; setp.lt.u32 %p0, %r1, 1500000; mov.u32 %r2, 0; @%p0 bra EARLY;"
        "mov.u32 %r2, 1; EARLY: setp.eq.u32 %p1, %r2, 0; @%p1 bra TOP;",
        AS_WRITTEN
        "TOP: mov.u32 %r1, %clock; setp.ge.u32 %p0, %r1, 1500000; mov.u32 %r2, 1; @%p0 bra LATE;"
        "mov.u32 %r2, 0; LATE: setp.eq.u32 %p1, %r2, 0; @%p1 bra TOP;",
        /* polling with a limit on the attempts */
        "POLL: ld.volatile.shared.u32 %r1, [tile]; setp.eq.u32 %p0, %r1, 0; add.u32 %r2, %r2, 1;"
        "setp.lt.and.u32 %p0, %r2, 100000, %p0; @%p0 bra POLL;",
        /* the count reaches the branch only an iteration later */
        AS_WRITTEN "TOP: setp.eq.u32 %p0, %r3, 0; add.u32 %r2, %r2, 1; shr.u32 %r3, %r2, 17;"
                   "@%p0 bra TOP;",
        /* its stores change nothing until the last */
        "TOP: add.u32 %r2, %r2, 1; shr.u32 %r3, %r2, 17; st.shared.u32 [tile], %r3;"
        "ld.volatile.shared.u32 %r1, [tile]; setp.eq.u32 %p0, %r1, 0; @%p0 bra TOP;"};
    for (size_t i = 0; i < sizeof bodies / sizeof *bodies; i++)
        assert_ends((struct trial){.body = bodies[i], .threads = 1});
}

TEST(warps_may_poll_for_as_long_as_another_works) {
    assert_ends((struct trial){.threads = 1,
                               .blocks = 3,
                               .body = "mov.u32 %r0, %ctaid.x; setp.eq.u32 %p1, %r0, 2;"
                                       "@%p1 bra WORK;" POLL "ret;" WORK SET_FLAG});
}

TEST(a_block_may_poll_until_a_later_one_has_arrived) {
    const char *body = "mov.u32 %r0, %ctaid.x; setp.eq.u32 %p1, %r0, 1; @%p1 bra SIGNAL;"
                       "POLL: ld.global.cg.u32 %r1, [%data]; setp.eq.u32 %p0, %r1, 0;"
                       "@%p0 bra POLL; ret; SIGNAL:" SET_FLAG;
    for (unsigned n = 0; n < MACHINES; n += 4)
        assert_string_equal(attempt_on(n, (struct trial){.arch = "dispatch.block_interval=1000000",
                                                         .body = body,
                                                         .threads = 1024,
                                                         .blocks = 2})
                                ->error.message,
                            "");
}

/* Each 32 threads repeat themselves after 5, 7, 9, 11 or 13 votes, but agree only after 45,045. */
TEST(warps_that_vote_out_of_step_end) {
    assert_ends((struct trial){
        .threads = 160,
        .body = "mov.u32 %r0, %tid.x; shr.u32 %r0, %r0, 5; mad.lo.u32 %r3, %r0, 2, 5;"
                "TOP: add.u32 %r2, %r2, 1; setp.eq.u32 %p0, %r2, %r3; selp.u32 %r2, 0, %r2, %p0;"
                "bar.red.and.pred %p2, 0, %p0; @!%p2 bra TOP;"});
}

TEST(a_long_sleep_is_no_deadlock) {
    assert_ends((struct trial){
        .body = "setp.eq.u32 %p1, %ctaid.x, 0; @%p1 bra POLL; nanosleep.u32 1000000;" SET_FLAG
                "ret;" POLL,
        .blocks = 2,
        .threads = 1024});
}

/* The flag's slice is busy with sums for far longer than the search takes, and the poller reads its
 * own domain's copy. */
TEST(a_reduction_may_still_come_from_a_warp_that_has_ended) {
    const char *format = AS_WRITTEN "setp.eq.u32 %%p1, %%ctaid.x, %u; @%%p1 bra POLL; setp.ge.u32 "
                                    "%%p1, %%tid.x, 32; @%%p1 ret; nanosleep.u32 1000; %s"
                                    "red.global.add.u32 [%%data], 1; ret;"
                                    "%s";
    const char *sums = repeat(1000, "red.global.add.u32 [%data+32], 1;");
    for (unsigned poller = 0; poller < 2; poller++)
        run(.arch = "sms=2 l1.write_buffers=1024 l2.domains=2 l2.atomics.word_interval=100",
            .body = text(format, poller, sums, POLL), .blocks = 2, .threads = 1024);
}

int test_livelock(void) {
    const struct CMUnitTest tests[] = {
        RUN(polling_for_what_no_one_will_write_is_a_deadlock),
        RUN(a_loop_that_cannot_be_left_is_named),
        RUN(a_long_loop_ends),
        RUN(warps_may_poll_for_as_long_as_another_works),
        RUN(a_block_may_poll_until_a_later_one_has_arrived),
        RUN(warps_that_vote_out_of_step_end),
        RUN(a_long_sleep_is_no_deadlock),
        RUN(a_reduction_may_still_come_from_a_warp_that_has_ended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
