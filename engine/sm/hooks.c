/* The cycles of an SM that has hooks: its policies' ticks, notices and prefetches. */
#include "sm/internal.h"

#include <string.h>

enum { OTHER_SITES = 4 };

static struct policy_instance *site_at(const struct sm *sm, uint32_t index) {
    struct hooks *hooks = sm->hooks;
    struct policy_instance *others[OTHER_SITES] = {&hooks->placement, &hooks->observer,
                                                   &hooks->bypass, &hooks->prefetcher};
    return index < OTHER_SITES ? others[index] : &sm->partitions[index - OTHER_SITES].scheduler;
}

static uint32_t site_count(const struct sm *sm) {
    return OTHER_SITES + sm->partition_count;
}

static bool needs_hooks(const struct policy_set *policy_set) {
    bool needs = false;
    for (unsigned slot = 0; slot < SLOT_L1; slot++)
        needs |= !is_plain(policy_set->policies[slot]);
    return needs;
}

void hooks_init(struct sm *sm, struct policy_set *policy_set, struct arena *arena) {
    if (!needs_hooks(policy_set))
        return;
    struct hooks *hooks = sm->hooks = NEW(arena, struct hooks, 1);
    hooks->policy_set = policy_set;
    hooks->next_tick = NEVER;
    hooks->loads = NEW(arena, uint32_t, sm->partition_count);
    for (uint32_t i = 0; i < site_count(sm); i++) {
        struct policy_instance *site = site_at(sm, i);
        if (i < OTHER_SITES)
            instance_init(site, policy_set, SLOT_PLACEMENT + i, sm->id, 0, arena);
        site->sm = sm;
        hooks->notices |= site->seen.policy->notices;
        if (site->seen.policy->period && !hooks->counts)
            hooks->counts = NEW(arena, uint64_t, COUNTER_COUNT);
    }
    if (hooks->notices & (GPUX_ON_L1_FILL | GPUX_ON_L1_EVICT))
        hooks->lines =
            NEW(arena, struct filled_line, (size_t)(sm->arch->l1.size / sm->arch->l1.line));
}

/* What a policy has heard may change a scheduler's mind. */
static void rouse_idlers(struct sm *sm, uint64_t when) {
    for (uint32_t i = 0; i < sm->partition_count; i++) {
        if (sm->partitions[i].is_idling) {
            sm->wakes[i] = min_u64(sm->wakes[i], when);
            sm->wake = min_u64(sm->wake, when);
        }
    }
}

static bool tell_site(struct policy_instance *site, struct counters *counters,
                      const gpux_notice *notice) {
    if (!(site->seen.policy->notices & notice->kind))
        return false;
    site->counters = counters;
    site->seen.policy->hear(&site->seen, notice);
    return true;
}

void hooks_tell(struct sm *sm, struct partition *partition, struct counters *counters,
                gpux_notice *notice) {
    bool was_heard = false;
    notice->cycle = sm->hooks->now;
    for (uint32_t i = 0; i < (partition ? OTHER_SITES : site_count(sm)); i++)
        was_heard |= tell_site(site_at(sm, i), counters, notice);
    if (partition)
        was_heard |= tell_site(&partition->scheduler, counters, notice);
    if (was_heard)
        rouse_idlers(sm, notice->cycle + 1);
}

/* Launches count for the whole chip, but only one SM runs at a time. */
static void take_stock(const struct hooks *hooks, bool is_stopping) {
    if (hooks->counts)
        hooks->policy_set->add_counts(hooks->policy_set, hooks->counts,
                                      is_stopping ? 1 : UINT64_MAX);
}

static void tick_site(const struct hooks *hooks, struct policy_instance *site) {
    uint64_t gains[COUNTER_COUNT];
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        gains[i] = COUNTER_IS_OF_SM(i) ? hooks->counts[i] - site->counts_then[i] : 0;
    memcpy(site->counts_then, hooks->counts, sizeof gains);
    site->counters = NULL;
    site->seen.policy->tick(&site->seen, gains, hooks->now);
}

/* A tick that fell while the SM was empty is not made up for. */
static void tick(struct sm *sm, bool is_resuming) {
    struct hooks *hooks = sm->hooks;
    hooks->next_tick = NEVER;
    for (uint32_t i = 0; i < site_count(sm); i++) {
        struct policy_instance *site = site_at(sm, i);
        uint64_t period = site->seen.policy->period;
        if (period && site->next_tick <= hooks->now) {
            site->next_tick = hooks->now + min_u64(period, NEVER);
            if (!is_resuming)
                tick_site(hooks, site);
        }
        if (period)
            hooks->next_tick = min_u64(hooks->next_tick, site->next_tick);
    }
}

void hooks_run(struct sm *sm, uint64_t end) {
    struct hooks *hooks = sm->hooks;
    if (min_u64(sm_next(sm), hooks_next_tick(sm)) >= end)
        return;
    sm_foresee(sm, end);
    take_stock(hooks, false);
    for (uint64_t now; (now = min_u64(sm_next(sm), hooks_next_tick(sm))) < end;) {
        bool was_empty = !sm->blocks;
        hooks->now = now;
        if (hooks_next_tick(sm) == now) {
            take_stock(hooks, true);
            tick(sm, false);
            take_stock(hooks, false);
            rouse_idlers(sm, now);
        }
        sm_run(sm, now + 1);
        for (uint32_t i = 0; i < hooks->prefetch_count; i++)
            l1_prefetch(sm, hooks->prefetches[i].address, hooks->prefetches[i].counters, now);
        hooks->prefetch_count = 0;
        if (was_empty && hooks->counts)
            tick(sm, true);
    }
    take_stock(hooks, true);
}
