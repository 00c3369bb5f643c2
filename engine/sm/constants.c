/* The constant cache. It serves one address a pass, and each launch finds it empty. */
#include "sm/internal.h"

static uint64_t fetch(const struct sm *sm, struct resident_launch *resident, uint64_t address,
                      uint64_t now) {
    const struct constant_config *config = &sm->arch->sm.constant;
    struct read_only_cache *cache = &resident->constants;
    if (!cache->lines)
        read_only_cache_init(cache, (uint64_t)(config->size / config->line), (uint64_t)config->ways,
                             &resident->launch->arena);
    uint64_t number = address / (uint64_t)config->line;
    const struct cached_line *line = read_only_cache_find(cache, number);
    if (line)
        return line->arrives;
    resident->launch->counters.count[COUNT_CONSTANT_MISSES]++;
    return read_only_cache_place(cache, number, now + arch_l2_trip(sm->arch))->arrives;
}

void constants_read(const struct sm *sm, const struct warp *warp, struct queued_access *queued,
                    uint64_t now) {
    const struct access *access = &sm->issued->access;
    struct resident_launch *resident = &warp->block->order->launch->residents[sm->id];
    uint64_t arrives = now;
    for (uint64_t at = access->start; access->is_dense && at < access->end; at += access->size)
        arrives = max_u64(arrives, fetch(sm, resident, at, now));
    EACH_BIT (lane, access->is_dense ? 0 : access->lanes)
        arrives = max_u64(arrives, fetch(sm, resident, access->addresses[lane], now));

    queued->passes = count_addresses(access);
    queued->counters->count[COUNT_CONSTANT_REQUESTS]++;
    queued->counters->count[COUNT_CONSTANT_PASSES] += queued->passes;
    if (queued->result)
        queued->result->ready_at =
            max_u64(queued->result->ready_at, arrives + (uint64_t)sm->arch->sm.constant.latency);
}
