/* Policies through the C interface. The Lua tests cover each hook. */
#include "timing.h"

#define CHAIN "mov.u32 %r0, %clock; add.u32 %r1, %r0, 1;" OWN_4_BYTES "st.global.u32 [%rd0], %r1;"

static uint32_t youngest(gpux_site *site, gpux_candidates *c) {
    ++*(uint64_t *)site->policy->context;
    return 63 - (uint32_t)__builtin_clzll(c->ready[0]);
}

static uint32_t beyond(gpux_site *site, gpux_candidates *c) {
    (void)site;
    return c->count;
}

static uint32_t nothing(gpux_site *site, gpux_candidates *c) {
    (void)site, (void)c;
    return GPUX_IDLE;
}

static const struct outcome *attempt_with(const char *key, gpux_policy policy) {
    return attempt(.arch = "sm.partitions=1", .threads = 64, .body = CHAIN,
                   .policy = {key, &policy});
}

TEST(a_given_scheduler_decides_every_issue) {
    uint64_t calls = 0;
    const struct outcome *o = attempt_with(
        "sm.scheduler", (gpux_policy){.name = "y", .context = &calls, .pick = youngest});
    assert_int_equal(o->error.status, GPUX_OK);
    assert_int_equal(calls, counter(o, "warp_instructions"));
    assert_true(o->data.u32[32] < o->data.u32[0]);
}

TEST(wrong_policies_and_answers_are_refused) {
    static const struct {
        const char *key;
        gpux_policy policy;
        const char *message;
    } cases[] = {
        {"sm.scheduler", {.name = "p", .pick = beyond}, "sm.scheduler 'p': it picked what is no"},
        {"sm.scheduler", {.name = "p", .pick = nothing}, "may not idle"},
        {"sm.scheduler", {.name = "p", .pick = nothing, .may_idle = true}, "is starved"},
        {"sm.placement", {.name = "p", .pick = nothing, .may_idle = true}, "may not idle"},
        {"dispatch.policy", {.name = "p", .pick = beyond}, "dispatch.policy 'p': it picked"},
        {"sm.scheduler", {.name = "p"}, "needs a function to pick"},
        {"sm.scheduler", {.pick = beyond}, "has no name"},
        {"sm.observer", {.name = "p", .period = 5}, "one to tick"},
        {"l2.replacement", {.name = "p"}, "needs fill, hit and victim"},
        {"sm.warp_size", {.name = "p"}, "no key that takes a policy"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_contains(attempt_with(cases[i].key, cases[i].policy)->error.message,
                        cases[i].message);
}

/* Four warps each read the clock twice, and then wait at a barrier. */
static void assert_first_readings(unsigned group, const uint32_t *expected) {
    const struct outcome *o =
        run(.arch = text("sm.partitions=1 sm.units.int.cores=32 dispatch.launch_latency=0 "
                         "sm.scheduler=two_level sm.warp_group=%u",
                         group),
            .threads = 4 * 32,
            .body = AS_WRITTEN "mov.u32 %r1, %clock; mov.u32 %r2, %clock; bar.sync 0;" OWN_4_BYTES
                               "st.global.u32 [%rd0], %r1;");
    for (size_t warp = 0; warp < 4; warp++)
        assert_int_equal(o->data.u32[warp * 32] - START, expected[warp]);
}

TEST(two_level_takes_turns_within_the_leading_group) {
    assert_first_readings(1, (const uint32_t[]){0, 3, 6, 9});
    assert_first_readings(2, (const uint32_t[]){0, 1, 6, 7});
    assert_first_readings(4, (const uint32_t[]){0, 1, 2, 3});
}

/* Two warps of a block go to each of two partitions, and the blocks run one after another. */
static uint32_t check_ids(gpux_site *site, gpux_candidates *c) {
    unsigned *wrong = site->policy->context;
    for (uint32_t position = 0; position < c->count; position++) {
        uint64_t id = gpux_site_warp_id(site, position);
        gpux_warp warp;
        *wrong += !gpux_site_warp(site, id, &warp) || warp.position != position ||
                  id != 1 + 4 * warp.block + warp.index || (id - 1) % 2 != site->unit ||
                  (position && id <= gpux_site_warp_id(site, position - 1));
    }
    *wrong += gpux_site_warp_id(site, c->count) != 0 || gpux_site_warp_id(site, UINT32_MAX) != 0;
    return (uint32_t)__builtin_ctzll(c->ready[0]);
}

static uint32_t check_no_ids(gpux_site *site, gpux_candidates *c) {
    *(unsigned *)site->policy->context += gpux_site_warp_id(site, 0) != 0;
    return (uint32_t)__builtin_ctzll(c->ready[0]);
}

TEST(a_scheduler_learns_its_warps_ids_by_position) {
    unsigned wrong = 0;
    gpux_policy scheduler = {.name = "ids", .context = &wrong, .pick = check_ids};
    gpux_policy dispatcher = {.name = "no_ids", .context = &wrong, .pick = check_no_ids};
    struct trial trial = {
        .arch = "sm.partitions=2 sm.max_blocks=1", .threads = 128, .blocks = 3, .body = CHAIN};
    trial.policy = (gpux_policy_setting){"sm.scheduler", &scheduler};
    run_trial(trial);
    trial.policy = (gpux_policy_setting){"dispatch.policy", &dispatcher};
    run_trial(trial);
    assert_int_equal(wrong, 0);
}

int test_policies(void) {
    const struct CMUnitTest tests[] = {
        RUN(a_given_scheduler_decides_every_issue),
        RUN(a_scheduler_learns_its_warps_ids_by_position),
        RUN(wrong_policies_and_answers_are_refused),
        RUN(two_level_takes_turns_within_the_leading_group),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
