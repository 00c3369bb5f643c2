/* Thread block clusters and cooperative launches. */
#include "timing.h"

enum { HOP = 170 }; /* cluster.latency */

#define HOPPER "cluster.max_blocks=16 dispatch.block_interval=0 "
#define SYNC "barrier.cluster.arrive; barrier.cluster.wait;"

/* The address of `tile` in the next block of the cluster, in %r3, and the block's rank in %r1. */
#define NEIGHBOUR                                                                         \
    "mov.u32 %r1, %cluster_ctarank; mov.u32 %r2, %cluster_nctarank; add.u32 %r3, %r1, 1;" \
    "rem.u32 %r3, %r3, %r2; mov.u32 %r4, tile; mapa.shared::cluster.u32 %r3, %r4, %r3;"

static struct trial pair(const char *keys, const char *body) {
    return (struct trial){
        .arch = text(HOPPER "sms=2 %s", keys), .body = body, .blocks = 2, .config.cluster = {2}};
}

/* What one more `step` adds, between two barriers. */
static uint64_t step_in_pair(const char *keys, const char *step) {
    uint64_t cycles[2];
    for (unsigned i = 0; i < 2; i++) {
        const char *body = text("%s %s %s %s", NEIGHBOUR, SYNC, repeat(16 + 16 * i, step), SYNC);
        cycles[i] = counter(run_trial(pair(keys, body)), "cycles");
    }
    assert_int_equal((cycles[1] - cycles[0]) % 16, 0);
    return (cycles[1] - cycles[0]) / 16;
}

/* The arrival is known in the cycle after it issues, and the next issues as the release comes. */
TEST(a_barrier_takes_a_round_trip_between_sms) {
    assert_int_equal(step_in_pair("", SYNC), 1 + HOP);
    assert_int_equal(step_in_pair("cluster.latency=50", SYNC), 1 + 50);
    assert_int_equal(step_in_pair("cluster.barrier_latency=30", SYNC), 1 + 30);
    assert_int_equal(counter(run_trial(pair("", repeat(3, SYNC))), "cluster.barriers"), 3);
}

TEST(work_between_arriving_and_waiting_hides_the_round_trip) {
    const char *work =
        text("barrier.cluster.arrive; %s barrier.cluster.wait;", repeat(20, DEPENDENT_FMA));
    assert_int_equal(step_in_pair("", work), 1 + HOP);
}

TEST(a_remote_load_adds_a_round_trip_to_l1s_latency) {
    const char *chase = "ld.shared::cluster.u32 %r5, [%r3]; add.u32 %r3, %r3, %r5;";
    assert_int_equal(step_in_pair("", chase), L1_LATENCY + HOP + 4);
    assert_int_equal(step_in_pair("cluster.latency=500", chase), L1_LATENCY + 500 + 4);
}

TEST(remote_stores_queue_for_the_owners_port) {
    const char *store =
        "mov.u32 %r0, %laneid; mad.lo.u32 %r6, %r0, 4, %r3; st.shared::cluster.u32 [%r6], %r0;";
    assert_int_equal(step_in_pair("cluster.width=2", store), 128 / 2);
    const struct outcome *o =
        run_trial(pair("", text("%s %s %s %s", NEIGHBOUR, SYNC, store, SYNC)));
    assert_int_equal(counter(o, "cluster.requests"), 2);
    assert_int_equal(counter(o, "cluster.bytes"), 2 * 128);
    assert_int_equal(counter(o, "l2.requests"), 0);
}

/* Each block adds its number, once a thread, to the next one's tile, and reports its own. */
#define PASS_ON                                                                          \
    NEIGHBOUR SYNC "mov.u32 %r7, %ctaid.x; red.shared::cluster.add.u32 [%r3], %r7;" SYNC \
                   "ld.shared.u32 %r8, [tile]; mad.wide.u32 %rd0, %r7, 8, %data;"        \
                   "mov.u32 %r9, %smid; st.global.v2.u32 [%rd0], {%r8, %r9};"

TEST(clusters_are_right_on_any_machine_and_in_any_window) {
    static const char *const machines[] = {
        "sms=1", "sms=7 cluster.sms=3 sm.max_blocks=2",
        "sms=5 sm.max_blocks=1 sm.warp_size=64 cluster.latency=900",
        "sms=9 cluster.sms=4 cluster.latency=1 sm.scheduler=round_robin"};
    static struct outcome usual;
    for (size_t m = 0; m < sizeof machines / sizeof *machines; m++) {
        for (unsigned way = 0; way < 3; way++) {
            const struct outcome *o =
                run(.arch = text(HOPPER "%s", machines[m]), .body = PASS_ON, .threads = 70,
                    .blocks = 60,
                    .config = {.cluster = {5}, .window = way == 1, .untimed = way == 2});
            for (size_t block = 0; block < 60; block++)
                assert_int_equal(o->data.u32[2 * block],
                                 70 * (block - block % 5 + (block + 4) % 5));
            if (way == 0)
                usual = *o;
            if (way == 1)
                assert_memory_equal(o->counters, usual.counters, sizeof usual.counters);
        }
    }
}

TEST(a_cluster_stays_within_one_group_and_spreads_over_it) {
    const struct outcome *o = run(.arch = HOPPER "sms=10 cluster.sms=5 sm.max_blocks=1",
                                  .body = PASS_ON, .blocks = 40, .config.cluster = {4});
    for (size_t first = 0; first < 40; first += 4) {
        unsigned used = 0;
        for (size_t block = first; block < first + 4; block++)
            used |= 1U << o->data.u32[2 * block + 1];
        assert_int_equal(__builtin_popcount(used), 4);
        assert_true(used < 32 || used % 32 == 0);
    }
}

TEST(threads_and_blocks_that_have_ended_count_as_arrived) {
    static const char *const leavers[] = {"mov.u32 %r0, %tid.x; setp.gt.u32 %p0, %r0, 40;",
                                          "mov.u32 %r0, %ctaid.x; setp.eq.u32 %p0, %r0, 1;"};
    for (unsigned i = 0; i < 4; i++)
        run(.arch = HOPPER "sms=2 sm.max_blocks=2", .threads = 96, .blocks = 24,
            .config = {.cluster = {3}, .untimed = i / 2},
            .body =
                text("%s %s @%%p0 ret; %s barrier.cluster.arrive;", leavers[i % 2], SYNC, SYNC));
}

TEST(mistakes_are_named) {
    static const struct {
        const char *arch, *body;
        uint32_t cluster;
        gpux_status status;
        const char *message;
    } cases[] = {
        {"", SYNC, 0, GPUX_INFEASIBLE, "cluster.max_blocks is 0"},
        {"cluster.max_blocks=2", "", 4, GPUX_INFEASIBLE,
         "clusters of 4, and cluster.max_blocks is 2"},
        {HOPPER "sm.max_blocks=2", "", 4, GPUX_INFEASIBLE, "does not fit a group of 1 SMs"},
        {HOPPER, "", 3, GPUX_INVALID, "no multiple of the cluster's 3"},
        {HOPPER,
         "mov.u32 %r0, tile; mapa.shared::cluster.u32 %r0, %r0, 2; ld.shared::cluster.u32 %r1, "
         "[%r0];",
         2, GPUX_FAULT, "block 2, which does not exist"},
        {HOPPER, NEIGHBOUR SYNC "ld.shared::cluster.u32 %r1, [%r3+16384];", 2, GPUX_FAULT,
         "outside the shared memory of its cluster's block"},
        {HOPPER,
         NEIGHBOUR "setp.eq.u32 %p0, %r1, 1; @%p0 ret;" SYNC "ld.shared::cluster.u32 %r1, [%r3];",
         2, GPUX_FAULT, "block 1, which is not running"},
        {HOPPER, "barrier.cluster.arrive; barrier.cluster.arrive;", 2, GPUX_FAULT, "arrives again"},
        {HOPPER, NEIGHBOUR "setp.eq.u32 %p0, %r1, 1; @%p0 bar.sync 1, 64;" SYNC, 2, GPUX_HANG,
         "cluster's barrier, which 1 of 2 blocks have reached"},
        {"", "mov.u32 %r0, %envreg1; setp.eq.u32 %p0, %r0, 0; @%p0 trap;", 0, GPUX_FAULT,
         "must be cooperative"},
        {"", "trap;", 0, GPUX_FAULT, "trap: thread (0, 0, 0)"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const struct outcome *o = attempt(.arch = cases[i].arch, .body = cases[i].body, .blocks = 4,
                                          .config.cluster = {cases[i].cluster});
        assert_contains(o->error.message, cases[i].message);
        assert_int_equal(o->error.status, cases[i].status);
    }
}

/* Unoptimised code reads the workspace's address wherever it calls this_grid(). */
TEST(any_launch_may_ask_for_the_workspace) {
    run(.body = "mov.u32 %r0, %envreg1; setp.ne.u32 %p0, %r0, 0; @%p0 trap;");
    run(.body = "mov.u32 %r0, %envreg1; setp.eq.u32 %p0, %r0, 0; @%p0 trap;",
        .config.cooperative = true);
}

TEST(a_cooperative_grid_must_fit_at_once) {
    run(.arch = "sms=3 sm.max_blocks=2", .body = "", .blocks = 6, .config.cooperative = true);
    const struct outcome *o = attempt(.arch = "sms=3 sm.max_blocks=2", .body = "", .blocks = 7,
                                      .config.cooperative = true);
    assert_int_equal(o->error.status, GPUX_INFEASIBLE);
    assert_contains(o->error.message, "needs its 7 blocks resident at once, and custom holds 6");
}

int test_clusters(void) {
    const struct CMUnitTest tests[] = {
        RUN(a_barrier_takes_a_round_trip_between_sms),
        RUN(work_between_arriving_and_waiting_hides_the_round_trip),
        RUN(a_remote_load_adds_a_round_trip_to_l1s_latency),
        RUN(remote_stores_queue_for_the_owners_port),
        RUN(clusters_are_right_on_any_machine_and_in_any_window),
        RUN(a_cluster_stays_within_one_group_and_spreads_over_it),
        RUN(threads_and_blocks_that_have_ended_count_as_arrived),
        RUN(mistakes_are_named),
        RUN(any_launch_may_ask_for_the_workspace),
        RUN(a_cooperative_grid_must_fit_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
