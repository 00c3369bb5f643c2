/* Instruction fetch: an L0 for each partition, with a prefetcher, and one L1 behind them all.
 * A launch finds the start of its code in both, so a kernel that fits L0 never comes here. */
#include "memory/bandwidth.h"
#include "sm/internal.h"

struct front_end {
    struct read_only_cache *l0s, l1;
    uint64_t lines;             /* of the kernel */
    struct bandwidth bandwidth; /* of L1 */
};

static uint64_t lines_in(const struct icache_config *config, int64_t bytes) {
    return (uint64_t)(bytes / config->line);
}

static uint64_t line_of(const struct icache_config *config, uint64_t address) {
    return address * (uint64_t)config->instruction_size / (uint64_t)config->line;
}

static void start_warm(struct read_only_cache *cache, const struct icache_config *config,
                       int64_t bytes, uint64_t kernel_lines, struct arena *arena) {
    uint64_t ways = (uint64_t)config->ways;
    /* Room beyond the kernel would never be used. */
    read_only_cache_init(cache, min_u64(lines_in(config, bytes), kernel_lines + ways), ways, arena);
    for (uint64_t line = 0; line < min_u64(cache->sets * cache->ways, kernel_lines); line++)
        read_only_cache_place(cache, line, 0);
}

struct front_end *front_end_of(const struct sm *sm, struct sm_launch *launch) {
    const struct icache_config *config = &sm->arch->sm.icache;
    uint64_t lines = line_of(config, launch->kernel.code_size - 1) + 1;
    uint64_t room = lines_in(config, config->l0_size), ways = (uint64_t)config->ways;
    if (lines <= (room < ways ? room : room - room % ways))
        return NULL;
    struct resident_launch *resident = &launch->residents[sm->id];
    if (resident->front_end)
        return resident->front_end;

    struct front_end *front = resident->front_end = NEW(&launch->arena, struct front_end, 1);
    front->lines = lines;
    front->bandwidth = bandwidth_of((uint64_t)config->l1_width, 1);
    front->l0s = NEW(&launch->arena, struct read_only_cache, sm->partition_count);
    for (uint32_t i = 0; i < sm->partition_count; i++)
        start_warm(&front->l0s[i], config, config->l0_size, lines, &launch->arena);
    start_warm(&front->l1, config, config->l1_size, lines, &launch->arena);
    return front;
}

/* Asks L1 for a line that the warp's L0 lacks. */
static struct cached_line *request(const struct sm *sm, const struct warp *warp, uint64_t number,
                                   uint64_t now) {
    const gpux_arch *arch = sm->arch;
    const struct icache_config *config = &arch->sm.icache;
    struct front_end *front = warp->front_end;
    uint64_t start = bandwidth_reserve(&front->bandwidth, now, (uint64_t)config->line);
    warp->counters->count[COUNT_ICACHE_L0_FILLS]++;

    const struct cached_line *source = read_only_cache_find(&front->l1, number);
    if (!source) {
        source = read_only_cache_place(&front->l1, number, start + arch_l2_round_trip(arch));
        warp->counters->count[COUNT_ICACHE_L1_FILLS]++;
    }
    return read_only_cache_place(&front->l0s[warp->partition->id], number,
                                 max_u64(start, source->arrives) + (uint64_t)config->l1_latency);
}

/* The first use of a line, whether it was missed or prefetched, keeps the stream going. */
static uint64_t fetch_line(const struct sm *sm, const struct warp *warp, uint64_t number,
                           uint64_t now) {
    struct read_only_cache *l0 = &warp->front_end->l0s[warp->partition->id];
    struct cached_line *line = read_only_cache_find(l0, number);
    if (line && !line->is_prefetched)
        return line->arrives;
    line = line ? line : request(sm, warp, number, now);
    line->is_prefetched = false;

    uint64_t arrives = line->arrives;
    uint64_t ahead = min_u64((uint64_t)sm->arch->sm.icache.prefetch, l0->sets * l0->ways - 1);
    for (uint64_t next = number + 1; next <= number + ahead && next < warp->front_end->lines;
         next++)
        if (!read_only_cache_find(l0, next))
            request(sm, warp, next, now)->is_prefetched = true;
    return arrives;
}

void front_end_fetch(struct sm *sm, struct warp *warp, uint32_t address, uint64_t now) {
    uint64_t number = line_of(&sm->arch->sm.icache, address);
    if (warp->fetched_line == number + 1)
        return;
    warp->fetched_line = number + 1;
    account(sm, warp, COUNT_NO_INSTRUCTION, fetch_line(sm, warp, number, now));
}
