#include "gpu/chip.h"

#include "gpu/thread_pool.h"
#include "sm/policies.h"
#include "sm/residency.h"

struct chip *chip_new(struct policy_set *policy_set, struct fabric *fabric, struct arena *arena) {
    const gpux_arch *arch = policy_set->arch;
    struct chip *chip = NEW(arena, struct chip, 1);
    chip->arch = arch;
    chip->sms = NEW(arena, struct sm, (size_t)arch->sms);
    chip->arena = arena;
    dispatcher_init(&chip->dispatcher, policy_set, chip->sms, &fabric->event_queue, arena);
    memory_init(&chip->memory, policy_set, fabric, arena);
    for (uint32_t i = 0; i < arch->sms; i++)
        sm_init(&chip->sms[i], i, policy_set, &chip->memory.crossbar.links[i], arena);
    chip_use_one_worker(chip);
    return chip;
}

struct worker_context *chip_worker_context(struct chip *chip, uint32_t index) {
    if (!chip->contexts[index]) {
        struct worker_context *context = NEW(chip->arena, struct worker_context, 1);
        context->requests = (struct pool){.arena = &context->arena, .size = sizeof(struct request)};
        context->mshrs = (struct pool){.arena = &context->arena, .size = sizeof(struct mshr)};
        chip->contexts[index] = context;
    }
    return chip->contexts[index];
}

void chip_use_one_worker(struct chip *chip) {
    struct worker_context *context = chip_worker_context(chip, 0);
    context->arena.trap = chip->arena->trap;
    for (uint32_t i = 0; i < chip->arch->sms; i++)
        sm_move(&chip->sms[i], context);
}

void chip_release(struct chip *chip) {
    for (size_t i = 0; i < COUNT_OF(chip->contexts) && chip->contexts[i]; i++)
        arena_release(&chip->contexts[i]->arena);
}

uint64_t chip_next(const struct chip *chip) {
    uint64_t next = NEVER;
    for (const struct sm *sm = chip->sms; sm < chip->sms + chip->arch->sms; sm++) {
        uint64_t sent = min_u64(queue_time(&sm->link->requests), queue_time(&sm->finished));
        next = min_u64(next, min_u64(sm_next(sm), sent));
    }
    return next;
}

uint64_t chip_next_tick(const struct chip *chip) {
    uint64_t next = NEVER;
    for (uint32_t i = 0; chip->sms->policies && i < chip->arch->sms; i++)
        next = min_u64(next, policies_next_tick(&chip->sms[i]));
    return next;
}

bool chip_is_idling(const struct chip *chip) {
    for (uint32_t i = 0; chip->sms->policies && i < chip->arch->sms; i++)
        for (uint32_t p = 0; p < chip->sms[i].partition_count; p++)
            if (chip->sms[i].partitions[p].is_idling)
                return true;
    return false;
}

bool chip_has_orphan_reductions(const struct chip *chip) {
    for (uint32_t i = 0; i < chip->arch->sms; i++)
        if (chip->sms[i].load_store.orphans)
            return true;
    return false;
}

static bool is_waiting(const struct warp *warp, uint64_t now) {
    if (warp->wait != NO_WAIT)
        return warp->wait != WAITS_AT_BARRIER;
    return (warp->accounted_until >= now && !warp->is_throttled) ||
           warp->partition->units[warp->unit]->gate.opens_at >= now;
}

bool chip_has_waiting_warps(const struct chip *chip, uint64_t now) {
    for (const struct sm *sm = chip->sms; sm < chip->sms + chip->arch->sms; sm++)
        for (uint32_t p = 0; p < sm->partition_count; p++)
            for (uint32_t w = 0; w < sm->partitions[p].count; w++)
                if (is_waiting(sm->partitions[p].warps[w], now))
                    return true;
    return false;
}

void chip_run(struct chip *chip, uint64_t end) {
    struct event_queue *event_queue = chip->dispatcher.event_queue;
    struct thread_pool *thread_pool = chip->dispatcher.launches->launch->thread_pool;
    if (thread_pool)
        thread_pool_run(thread_pool, end);
    for (struct sm *sm = chip->sms; sm < chip->sms + chip->arch->sms; sm++) {
        if (!thread_pool)
            sm_run(sm, end);
        wheel_collect(&event_queue->arrivals, &sm->link->requests, end);
        wheel_collect(&event_queue->endings, &sm->finished, end);
    }
}

void chip_stop_threads(struct chip *chip) {
    struct thread_pool *thread_pool = chip->dispatcher.launches->launch->thread_pool;
    if (thread_pool)
        thread_pool_stop(thread_pool);
}

bool chip_has_accesses(const struct chip *chip, const struct sm_launch *launch) {
    for (uint32_t i = 0; i < chip->arch->sms; i++)
        if (residency_has_accesses(&chip->sms[i], launch->thread_pool
                                                      ? thread_pool_launch(launch->thread_pool, i)
                                                      : launch))
            return true;
    return false;
}
