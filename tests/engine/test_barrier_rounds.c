/* A barrier with a count, at which more threads arrive than that: they meet in several rounds. */
#include "machines.h"

/* The first 4 threads of each 32 are early, so some wait while other warps complete a round. A lone
 * 4 that went on with those would leave the rest of their 32 waiting for ever. */
#define SOME_ARE_LATE                                                          \
    AS_WRITTEN "setp.lt.u32 %p1, %laneid, 4; setp.lt.u32 %p0, %r0, 96;"        \
               "@%p1 bra EARLY; mov.u32 %r5, 0;"                               \
               "LATE: atom.add.u32 %r6, [%data+4096], 1; add.u32 %r5, %r5, 1;" \
               "setp.le.u32 %p2, %r5, %r0; @%p2 bra LATE;"

static const char *meeting(const char *barrier) {
    return text("%s %s bra END; EARLY: %s END: barrier.sync 0;", SOME_ARE_LATE, barrier, barrier);
}

TEST(each_32_threads_wait_for_their_own_round) {
    assert_each(meeting("barrier.sync 1, 32; mov.u32 %r1, 7;"), 7, .blocks = 1);
}

TEST(a_vote_counts_only_the_threads_of_its_round) {
    assert_each(meeting("barrier.red.popc.u32 %r1, 1, 32, %p0;"), 32, .blocks = 1);
    assert_each(meeting("barrier.red.popc.u32 %r1, 1, 32, %p1;"), 4, .blocks = 1);
    assert_each(meeting("setp.ge.u32 %p3, %r0, 32; barrier.red.or.pred %p3, 1, 32, %p3;"
                        "selp.u32 %r1, 1, 0, %p3;"),
                t >= 32, .blocks = 1);
    assert_each(meeting("setp.lt.u32 %p3, %r0, 32; barrier.red.and.pred %p3, 1, 32, %p3;"
                        "selp.u32 %r1, 1, 0, %p3;"),
                t < 32, .blocks = 1);
}

TEST(four_groups_meet_two_at_a_time) {
    uint32_t wanted[128];
    for (size_t t = 0; t < COUNT(wanted); t++)
        wanted[t] = 2 * 4;
    assert_words(wanted, .threads = 128,
                 .body = text("%s %s st.u32 [%%rd0], %%r1;", OWN_4_BYTES,
                              meeting("barrier.red.popc.u32 %r1, 1, 64, %p1;")));
}

int test_barrier_rounds(void) {
    const struct CMUnitTest tests[] = {
        RUN(each_32_threads_wait_for_their_own_round),
        RUN(a_vote_counts_only_the_threads_of_its_round),
        RUN(four_groups_meet_two_at_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
