#include "sm/internal.h"

static void init_units(struct sm *sm, struct partition *partition, struct arena *arena) {
    const gpux_arch *arch = sm->arch;
    for (unsigned u = 0; u < UNIT_COUNT; u++) {
        partition->units[u] = &partition->own_units[arch_unit_for(arch, u)];
        if (u < UNIT_CONTROL && arch_unit(arch, u).per == PER_SM && partition != sm->partitions)
            partition->units[u] = sm->partitions->units[u];
        else if (u < UNIT_CONTROL && arch_unit_for(arch, u) == u)
            unit_init(partition->units[u], arch, u, arena);
    }
    for (unsigned u = FIRST_USUAL_UNIT; u < MATH_UNITS; u++)
        unit_start_sharing(partition->units, arch, u);
}

void sm_init(struct sm *sm, uint32_t id, struct policy_set *policy_set, struct link *link,
             struct arena *arena) {
    const gpux_arch *arch = policy_set->arch;
    const gpux_policy *scheduler = policy_set->policies[SLOT_SCHEDULER];
    uint32_t partitions = (uint32_t)arch->sm.partitions;
    uint32_t queued = partitions * (uint32_t)arch->sm.ldst_queue;
    unsigned greedy = scheduler == &yielding_policy          ? GREEDY_YIELDING
                      : scheduler == &greedy_youngest_policy ? GREEDY_YOUNGEST
                                                             : GREEDY_OLDEST;
    *sm = (struct sm){
        .wake = NEVER,
        .link = link,
        .arch = arch,
        .pick = scheduler == &greedy_policy || greedy != GREEDY_OLDEST ? NULL : scheduler->pick,
        .greedy = greedy,
        .partitions = NEW(arena, struct partition, partitions),
        .wakes = NEW(arena, uint64_t, partitions),
        .id = id,
        .partition_count = partitions,
        .warp_interval = arch_dispatch_cycles(arch, arch->dispatch.warp_interval),
        .load_store = {.wake = NEVER,
                       .ring = NEW(arena, struct queued_access, queued),
                       .capacity = queued,
                       .completions = {.size = sizeof(struct completion)},
                       .atomics = {.size = sizeof(struct atomic_operation)}},
    };
    l1_init(&sm->load_store.l1, id, policy_set, link, arena);

    size_t slots = divide_up(arch_warp_slots(arch), partitions);
    for (uint32_t i = 0; i < partitions; i++) {
        struct partition *partition = &sm->partitions[i];
        partition->id = i;
        partition->wake = &sm->wakes[i];
        partition->next_due = *partition->wake = NEVER;
        partition->words = (uint32_t)divide_up(slots, 64);
        partition->is_usual = partition->words == 1;
        partition->sets = NEW(arena, struct warp_sets, partition->words);
        partition->yielded = NEW(arena, uint64_t, partition->words);
        partition->block_ends = NEW(arena, uint64_t, partition->words);
        partition->warps = (struct warp **)NEW(arena, void *, slots);
        partition->due = NEW(arena, uint64_t, slots);
        init_units(sm, partition, arena);
        instance_init(&partition->scheduler, policy_set, SLOT_SCHEDULER, id, i, arena);
        partition->scheduler.sm = sm;
    }
    policies_init(sm, policy_set, arena);
}

void sm_move(struct sm *sm, struct worker_context *context) {
    sm->load_store.l1.requests = &context->requests;
    sm->load_store.l1.cache.mshr_pool = &context->mshrs;
    sm->load_store.completions.arena = sm->load_store.atomics.arena = &context->arena;
}

/* Within a cycle: messages, then the load/store queue, then issue. */
void sm_run_cycles(struct sm *sm, uint64_t end) {
    struct queue *replies = &sm->link->replies;
    uint32_t partitions = sm->partition_count;
    for (uint64_t now; (now = sm_next(sm)) < end;) {
        while (queue_time(replies) == now)
            load_store_take_reply(sm, now);
        while (queue_time(&sm->orders) == now)
            block_take_order(sm, queue_pop(&sm->orders), now);
        if (sm->load_store.wake <= now)
            load_store_advance(sm, now);

        for (uint32_t n = 0, i = sm->first_partition; n < partitions; n++) {
            if (sm->wakes[i] <= now)
                partition_step(sm, &sm->partitions[i], now);
            i = i + 1 == partitions ? 0 : i + 1;
        }
        uint64_t wake = sm->load_store.wake;
        for (uint32_t i = 0; i < partitions; i++)
            wake = min_u64(wake, sm->wakes[i]);
        sm->wake = wake;
    }
}

void sm_run(struct sm *sm, uint64_t end) {
    if (sm->policies) {
        policies_run(sm, end);
    } else if (sm_next(sm) < end) {
        sm_host_prefetch(sm, end);
        sm_run_cycles(sm, end);
    }
}
