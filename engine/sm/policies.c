#include "sm/internal.h"

#include <string.h>

struct policy_instance *policy_at(const struct sm *sm, uint32_t index) {
    struct sm_policies *policies = sm->policies;
    struct policy_instance *others[SM_WIDE_POLICIES] = {&policies->placement, &policies->observer,
                                                        &policies->bypass, &policies->prefetcher};
    return index < SM_WIDE_POLICIES ? others[index]
                                    : &sm->partitions[index - SM_WIDE_POLICIES].scheduler;
}

static uint32_t policy_count(const struct sm *sm) {
    return SM_WIDE_POLICIES + sm->partition_count;
}

static bool has_other_than_plain(const struct policy_set *policy_set) {
    bool has = false;
    for (unsigned slot = 0; slot < SLOT_L1; slot++)
        has |= !is_plain(policy_set->policies[slot]);
    return has;
}

void policies_init(struct sm *sm, struct policy_set *policy_set, struct arena *arena) {
    if (!has_other_than_plain(policy_set))
        return;
    struct sm_policies *policies = sm->policies = NEW(arena, struct sm_policies, 1);
    policies->policy_set = policy_set;
    policies->next_tick = NEVER;
    policies->loads = NEW(arena, uint32_t, sm->partition_count);
    for (uint32_t i = 0; i < policy_count(sm); i++) {
        struct policy_instance *instance = policy_at(sm, i);
        if (i < SM_WIDE_POLICIES)
            instance_init(instance, policy_set, SLOT_PLACEMENT + i, sm->id, 0, arena);
        instance->sm = sm;
        sm->observed |= instance->seen.policy->notices & (ON_L1_RESET - 1);
        if (instance->seen.policy->period && !policies->counts)
            policies->counts = NEW(arena, uint64_t, COUNTER_COUNT);
    }
    if (!(sm->observed & ON_L1_LINE))
        return;
    sm->observed |= ON_L1_RESET;
    policies->lines =
        NEW(arena, struct filled_line, (size_t)(sm->arch->l1.size / sm->arch->l1.line));
}

void wake_idling_schedulers(struct sm *sm, uint64_t when) {
    for (uint32_t i = 0; i < sm->partition_count; i++) {
        if (sm->partitions[i].is_idling) {
            sm->wakes[i] = min_u64(sm->wakes[i], when);
            sm->wake = min_u64(sm->wake, when);
        }
    }
}

struct partition *policies_place(struct sm *sm, const struct warp *warp) {
    struct sm_policies *policies = sm->policies;
    if (!policies->placement.seen.policy->pick)
        return NULL;
    uint64_t with_room = 0;
    for (uint32_t i = 0; i < sm->partition_count; i++) {
        policies->loads[i] = sm->partitions[i].slots_held;
        with_room |= (uint64_t)(policies->loads[i] < warp->block->order->launch->partition_warps)
                     << i;
    }
    if (!with_room) /* among launches that differ in their registers */
        return NULL;
    gpux_warp info = warp_describe(warp);
    info.id = sm->warps_started + 1;
    info.state = GPUX_WARP_ACTIVE;
    gpux_candidates candidates = {.ready = &with_room,
                                  .words = 1,
                                  .count = sm->partition_count,
                                  .after_last = policies->after_last_placed,
                                  .cycle = policies->now,
                                  .loads = policies->loads,
                                  .warp = &info};
    policies->placement.counters = warp->counters;
    policies->after_last_placed = instance_pick(&policies->placement, &candidates) + 1;
    return &sm->partitions[policies->after_last_placed - 1];
}

/* Local memory cannot bypass L1, which may hold its only copy. */
void policies_see_access(struct sm *sm, struct queued_access *access) {
    struct policy_instance *policy = &sm->policies->bypass;
    struct l1_access *l1 = &access->l1;
    resident_of(sm, access->warp)->latest_access_pc = l1->origin.pc;
    if (!policy->seen.policy->bypass || access->kind != ACCESS_LOAD || l1->is_local ||
        access->bypasses_l1)
        return;
    policy->counters = l1->origin.counters;
    for (uint32_t i = 0; i < l1->count; i++) {
        gpux_notice notice = notice_of_request(sm, access, i);
        notice.cycle = sm->policies->now;
        notice.warp = warp_describe(access->warp);
        notice.block = notice.warp.block;
        l1->bypassed |= (uint64_t)policy->seen.policy->bypass(&policy->seen, &notice) << i;
    }
    l1->origin.counters->count[COUNT_L1_BYPASSES] += count_bits(l1->bypassed);
}

/* Launches count for the whole chip, but only one SM runs at a time. */
static void update_counts(const struct sm_policies *policies, bool is_stopping) {
    if (policies->counts)
        policies->policy_set->add_counts(policies->policy_set, policies->counts,
                                         is_stopping ? 1 : UINT64_MAX);
}

static void tick_instance(const struct sm_policies *policies, struct policy_instance *instance) {
    uint64_t gains[COUNTER_COUNT];
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        gains[i] = COUNTER_IS_OF_SM(i) ? policies->counts[i] - instance->counts_then[i] : 0;
    memcpy(instance->counts_then, policies->counts, sizeof gains);
    instance->counters = NULL;
    instance->seen.policy->tick(&instance->seen, gains, policies->now);
}

/* A tick that fell while the SM was empty is not made up for. */
static void tick(struct sm *sm, bool is_resuming) {
    struct sm_policies *policies = sm->policies;
    policies->next_tick = NEVER;
    for (uint32_t i = 0; i < policy_count(sm); i++) {
        struct policy_instance *instance = policy_at(sm, i);
        uint64_t period = instance->seen.policy->period;
        if (period && instance->next_tick <= policies->now) {
            instance->next_tick = policies->now + min_u64(period, NEVER);
            if (!is_resuming)
                tick_instance(policies, instance);
        }
        if (period)
            policies->next_tick = min_u64(policies->next_tick, instance->next_tick);
    }
}

void policies_run(struct sm *sm, uint64_t end) {
    struct sm_policies *policies = sm->policies;
    if (min_u64(sm_next(sm), policies_next_tick(sm)) >= end)
        return;
    sm_host_prefetch(sm, end);
    update_counts(policies, false);
    for (uint64_t now; (now = min_u64(sm_next(sm), policies_next_tick(sm))) < end;) {
        bool was_empty = !sm->blocks;
        policies->now = now;
        if (policies_next_tick(sm) == now) {
            update_counts(policies, true);
            tick(sm, false);
            update_counts(policies, false);
            wake_idling_schedulers(sm, now);
        }
        sm_run_cycles(sm, now + 1);
        for (uint32_t i = 0; i < policies->prefetch_count; i++)
            l1_prefetch(&sm->load_store.l1, policies->prefetches[i].address,
                        policies->prefetches[i].origin, now);
        policies->prefetch_count = 0;
        if (was_empty && policies->counts)
            tick(sm, true);
    }
    update_counts(policies, true);
}
