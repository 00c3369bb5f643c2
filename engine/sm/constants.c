/* The constant caches. They serve one address at a time, and each launch finds them empty. */
#include "sm/coalescer.h"
#include "sm/internal.h"

/* NULL on a miss. */
static const struct cached_line *look_up(const struct sm *sm, struct resident_launch *resident,
                                         struct read_only_cache *cache, int64_t lines,
                                         uint64_t number) {
    if (!cache->lines)
        read_only_cache_init(cache, (uint64_t)lines, (uint64_t)sm->arch->sm.constant.ways,
                             &resident->launch->arena);
    return read_only_cache_find(cache, number);
}

/* A line that no SM has asked for yet lies in its home domain, which may be any. */
static uint64_t mean_round_trip(const gpux_arch *arch) {
    int64_t others = arch->l2_private ? 0 : arch->l2.domains - 1;
    return arch_l2_round_trip(arch) +
           (uint64_t)(arch->l2.remote_latency * others / arch->l2.domains);
}

static uint64_t fetch_from_behind(const struct sm *sm, struct resident_launch *resident,
                                  uint64_t address, uint64_t now) {
    const struct constant_config *config = &sm->arch->sm.constant;
    if (!config->l2_size)
        return now + arch_l2_round_trip(sm->arch);
    uint64_t number = address / (uint64_t)config->l2_line;
    const struct cached_line *line =
        look_up(sm, resident, &resident->constants_l2, config->l2_size / config->l2_line, number);
    if (!line)
        line =
            read_only_cache_place(&resident->constants_l2, number, now + mean_round_trip(sm->arch));
    return max_u64(line->arrives, now + (uint64_t)config->l2_latency);
}

static uint64_t fetch(const struct sm *sm, struct resident_launch *resident, uint64_t address,
                      uint64_t now) {
    const struct constant_config *config = &sm->arch->sm.constant;
    uint64_t number = address / (uint64_t)config->line;
    const struct cached_line *line =
        look_up(sm, resident, &resident->constants, config->size / config->line, number);
    if (line)
        return line->arrives;
    resident->launch->counters.count[COUNT_CONSTANT_MISSES]++;
    uint64_t arrives = fetch_from_behind(sm, resident, address, now);
    return read_only_cache_place(&resident->constants, number, arrives)->arrives;
}

void constants_read(const struct sm *sm, const struct access *access, struct queued_access *queued,
                    uint64_t now) {
    struct resident_launch *resident = resident_of(sm, queued->warp);
    uint64_t arrives = now;
    for (uint64_t at = access->start; access->is_dense && at < access->end; at += access->size)
        arrives = max_u64(arrives, fetch(sm, resident, at, now));
    EACH_BIT (lane, access->is_dense ? 0 : access->lanes)
        arrives = max_u64(arrives, fetch(sm, resident, access->addresses[lane], now));

    const struct constant_config *config = &sm->arch->sm.constant;
    uint32_t addresses = count_addresses(access);
    queued->wavefronts = addresses * (uint32_t)config->interval;
    queued->warp->counters->count[COUNT_CONSTANT_REQUESTS]++;
    queued->warp->counters->count[COUNT_CONSTANT_WAVEFRONTS] += addresses;
    if (queued->l1.completion)
        queued->l1.completion->ready_at =
            max_u64(queued->l1.completion->ready_at,
                    max_u64(arrives, now + (addresses - 1) * (uint64_t)config->replay_latency) +
                        (uint64_t)config->latency);
}
