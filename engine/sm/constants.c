/* The constant cache. It serves one address a cycle, and each launch finds it empty. */
#include "sm/coalescer.h"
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
    return read_only_cache_place(cache, number, now + arch_l2_round_trip(sm->arch))->arrives;
}

void constants_read(const struct sm *sm, const struct access *access, struct queued_access *queued,
                    uint64_t now) {
    struct resident_launch *resident = resident_of(sm, queued->warp);
    uint64_t arrives = now;
    for (uint64_t at = access->start; access->is_dense && at < access->end; at += access->size)
        arrives = max_u64(arrives, fetch(sm, resident, at, now));
    EACH_BIT (lane, access->is_dense ? 0 : access->lanes)
        arrives = max_u64(arrives, fetch(sm, resident, access->addresses[lane], now));

    queued->wavefronts = count_addresses(access);
    queued->warp->counters->count[COUNT_CONSTANT_REQUESTS]++;
    queued->warp->counters->count[COUNT_CONSTANT_WAVEFRONTS] += queued->wavefronts;
    if (queued->l1.completion)
        queued->l1.completion->ready_at = max_u64(
            queued->l1.completion->ready_at, arrives + (uint64_t)sm->arch->sm.constant.latency);
}
