#include "sm/residency.h"

#include "sm/events.h"

/* The launches share `sm_cycles` equally, so that their counts add up to the SM's. */
static void account_active_cycles(struct sm *sm, const struct residency *residency,
                                  uint64_t until) {
    if (until <= sm->active_since)
        return;
    uint64_t cycles = until - sm->active_since, sharers = 0;
    for (const struct resident_launch *resident = residency->first; resident;
         resident = resident->next)
        sharers++;
    for (const struct resident_launch *resident = residency->first; resident;
         resident = resident->next) {
        uint64_t share = divide_up(cycles, sharers--);
        resident->launch->counters.count[COUNT_SM_CYCLES] += share;
        resident->launch->counters.count[COUNT_RESIDENT_CYCLES] += until - sm->active_since;
        cycles -= share;
    }
    sm->active_since = until;
}

static struct resident_launch **place_in_list(struct residency *residency,
                                              const struct resident_launch *resident) {
    struct resident_launch **place = &residency->first;
    while (*place && *place != resident)
        place = &(*place)->next;
    return place;
}

/* Among several launches it only grows, since each change costs them their L1. */
static uint64_t carveout_for(const struct sm *sm, const struct residency *residency,
                             const struct resident_launch *entering) {
    if (residency->first == entering && !entering->next)
        return entering->launch->carveout;
    uint64_t carveout = residency->carveout, used = 0;
    for (const struct resident_launch *resident = residency->first; resident;
         resident = resident->next) {
        carveout = max_u64(carveout, resident->launch->carveout);
        used += resident->blocks * resident->launch->block_shared;
    }
    return max_u64(carveout, used ? smallest_carveout(sm->arch, used) : 0);
}

void residency_enter(struct sm *sm, const struct block_order *order, uint64_t now) {
    struct residency *residency = order->residency;
    struct resident_launch *resident = &order->launch->residents[sm->id];
    bool is_new = !resident->launch;
    resident->launch = order->launch;
    resident->started = is_new ? now : resident->started;
    if (sm->blocks++ == 0 && is_new) {
        sm->first_partition = 0;
        sm->next_warp_start = sm->next_release = sm->setup_ends = now;
    }
    if (!residency->first)
        sm->active_since = now;
    if (resident->blocks++ == 0) {
        account_active_cycles(sm, residency, now);
        *place_in_list(residency, NULL) = resident;
        resident->next = NULL;
    }

    uint64_t carveout = carveout_for(sm, residency, resident),
             l1_bytes = arch_l1_bytes(sm->arch, carveout);
    if (is_new || l1_bytes != arch_l1_bytes(sm->arch, residency->carveout)) {
        cache_reset(&sm->load_store.l1.cache, cache_capacity(&sm->arch->l1, l1_bytes));
        EMIT(sm, observed_kinds(sm, &order->launch->counters), ON_L1_RESET, .cycle = now,
             .counters = &order->launch->counters);
    }
    residency->carveout = carveout;
    if (is_new)
        EMIT(sm, observed_kinds(sm, &order->launch->counters), ON_LAUNCH_START, .cycle = now,
             .counters = &order->launch->counters, .order = order);
}

void residency_leave(struct sm *sm, const struct block_order *order, uint64_t end) {
    struct resident_launch *resident = &order->launch->residents[sm->id];
    sm->blocks--;
    if (--resident->blocks)
        return;
    account_active_cycles(sm, order->residency, end);
    *place_in_list(order->residency, resident) = resident->next;
}

bool residency_has_accesses(const struct sm *sm, const struct sm_launch *launch) {
    const struct load_store *unit = &sm->load_store;
    for (uint32_t i = 0; i < unit->count; i++)
        if (unit->ring[(unit->head + i) % unit->capacity].l1.origin.counters == &launch->counters)
            return true;
    return false;
}
