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
    static const gpux_launch_config configs[] = {{.window = 1}, {.window = 17, .portable = true}};
    uint32_t tickets[TOTAL];
    uint64_t counters[MAX_COUNTERS];
    for (uint64_t seed = 0; seed < MACHINES; seed++) {
        struct trial trial = {.body = DRAWS_TICKET, .threads = THREADS, .blocks = BLOCKS};
        const struct outcome *o = attempt_on_random_arch(&trial, 1000 + seed);
        assert_int_equal(o->error.status, GPUX_OK);
        memcpy(tickets, o->data.u32, sizeof tickets);
        memcpy(counters, o->counters, sizeof counters);
        assert_each_drawn_once(tickets);
        for (size_t i = 0; i < sizeof configs / sizeof *configs; i++) {
            trial.config = configs[i];
            assert_same_counters(o = run_trial(trial), counters);
            assert_memory_equal(o->data.u32, tickets, sizeof tickets);
        }
    }
}

int test_invariants(void) {
    const struct CMUnitTest tests[] = {
        RUN(neither_the_window_nor_the_vector_path_changes_a_counter_or_who_wins_an_atomic)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
