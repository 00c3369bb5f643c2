/* The host's shortcuts change nothing on any machine, even where threads race. Kernels that are
 * free of races are in test_random_programs.c. */
#include "laws.h"
#include "random_arch.h"

#include <string.h>

enum { THREADS = 96, BLOCKS = 12, TOTAL = THREADS * BLOCKS, MACHINES = 16 };

/* After a load, which spreads them out in time, the threads each draw a ticket. */
#define DRAWS_TICKET                                                                               \
    "mad.lo.u32 %r1, %ctaid.x, 96, %tid.x; mad.wide.u32 %rd0, %r1, 4, %data;"                      \
    "ld.global.u32 %r3, [%rd0]; add.u32 %r3, %r3, 1; atom.global.add.u32 %r2, [%data+65536], %r3;" \
    "st.global.u32 [%rd0], %r2;"

static void assert_each_drawn_once(const uint32_t *tickets) {
    bool is_drawn[TOTAL] = {0};
    for (size_t i = 0; i < TOTAL; i++) {
        assert_true(tickets[i] < TOTAL && !is_drawn[tickets[i]]);
        is_drawn[tickets[i]] = true;
    }
}

TEST(neither_the_window_nor_the_vector_path_changes_a_counter_or_who_wins_an_atomic) {
    uint32_t tickets[TOTAL];
    uint64_t counters[MAX_COUNTERS];
    for (uint64_t seed = 0; seed < MACHINES; seed++) {
        struct trial trial = {.body = DRAWS_TICKET, .threads = THREADS, .blocks = BLOCKS};
        const struct outcome *o = attempt_on_random_arch(&trial, 1000 + seed);
        assert_int_equal(o->error.status, GPUX_OK);
        memcpy(tickets, o->data.u32, sizeof tickets);
        memcpy(counters, o->counters, sizeof counters);
        assert_each_drawn_once(tickets);
        for (int portable = 0; portable < 2; portable++) {
            trial.config = (gpux_launch_config){.window = portable ? 17 : 1, .portable = portable};
            assert_same_counters(o = run_trial(trial), counters);
            assert_memory_equal(o->data.u32, tickets, sizeof tickets);
        }
    }
}

/* A prefetched line evicts dirty local ones, and no warp waits for it. */
TEST(observers_hear_of_the_write_backs_that_a_prefetch_causes) {
    const char *settings = "l1.size=1KiB l1.unified=false l1.prefetcher=next_line";
    const char *body = AS_WRITTEN OWN_4_BYTES
        ".local .b32 own[64]; mov.u32 %r1, 0; TOP: mad.wide.u32 %rd1, %r1, 4, own;"
        "st.local.u32 [%rd1], %r1; mad.wide.u32 %rd2, %r1, 512, %rd0; ld.global.u32 %r2, [%rd2];"
        "add.u32 %r1, %r1, %r2; add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 64; @%p0 bra TOP;";
    const struct outcome *o = run(.arch = settings, .body = body,
                                  .config = {.observers = peak_observer(), .observer_count = 1});
    assert_law(counter(o, "l1.prefetched_sectors"), >, 0);
    assert_law(counter(o, "l1.written_sectors"), >, 0);
    gpux_arch *arch;
    assert_int_equal(arch_from_text(NULL, settings, &arch, &(gpux_error){0}), GPUX_OK);
    assert_peaks(arch, o);
    gpux_arch_free(arch);
}

/* Each thread's atomics follow each other to one word, so any other order leaves another value. */
#define IN_ORDER                                                                                  \
    "st.volatile.global.u32 [%rd0], 3; red.global.add.u32 [%rd0], 2; red.global.xor.b32 [%rd0], " \
    "6; red.global.add.u32 [%rd0], 4;"                                                            \
    "ld.volatile.global.u32 %r2, [%rd0]; red.global.max.u32 [%rd0], 9; add.u32 %r3, %r3, %r2;"

TEST(atomics_on_one_word_stay_in_order_through_narrow_links) {
    enum { ROUNDS = 8 };
    for (unsigned n = 0; n < 64; n++) {
        const char *body = text(
            "%s %s st.global.u32 [%%rd0+65536], %%r3;",
            AS_WRITTEN "mad.lo.u32 %r1, %ctaid.x, 96, %tid.x; mad.wide.u32 %rd0, %r1, 4, %data;",
            repeat(ROUNDS, IN_ORDER));
        const char *link = n % 2 ? text("gpc.sms=4 gpc.request_width=%u", 40 + 8 * n)
                                 : text("l2.slices=1 l2.request_share=%u l2.latency_spread=%u",
                                        2 + n / 2, n % 4 * 20);
        const struct outcome *o =
            run(.arch = text(
                    "sms=4 crossbar.header=8 crossbar.request_width=512 sm.units.ldst.cores=32 %s",
                    link),
                .body = body, .threads = THREADS, .blocks = BLOCKS);
        for (size_t i = 0; i < TOTAL; i++) {
            assert_int_equal(o->data.u32[i], 9);
            assert_int_equal(o->data.u32[65536 / 4 + i], ROUNDS * (((3 + 2) ^ 6) + 4));
        }
    }
}

int test_invariants(void) {
    const struct CMUnitTest tests[] = {
        RUN(neither_the_window_nor_the_vector_path_changes_a_counter_or_who_wins_an_atomic),
        RUN(observers_hear_of_the_write_backs_that_a_prefetch_causes),
        RUN(atomics_on_one_word_stay_in_order_through_narrow_links),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
