#include "sm/front_end.h"

static uint64_t lines_in(const struct icache_config *config, int64_t bytes) {
    return (uint64_t)(bytes / config->line);
}

static void start(struct read_only_cache *cache, const struct icache_config *config, int64_t bytes,
                  uint64_t kernel_lines, bool is_warm, struct arena *arena) {
    uint64_t ways = (uint64_t)config->ways;
    /* Room beyond the kernel would never be used. */
    read_only_cache_init(cache, min_u64(lines_in(config, bytes), kernel_lines + ways), ways, arena);
    uint64_t warm_lines = is_warm ? min_u64(cache->sets * cache->ways, kernel_lines) : 0;
    for (uint64_t line = 0; line < warm_lines; line++)
        read_only_cache_place(cache, line, 0);
}

/* The same in every run, as the kernel's address would not be. */
static uint64_t identify(const struct kernel_facts *kernel) {
    uint64_t hash = kernel->code_size;
    for (const char *letter = kernel->name; *letter; letter++)
        hash = scramble(hash + (uint8_t)*letter);
    return hash;
}

static struct front_end *new_front_end(struct sm *sm, struct sm_launch *launch, uint64_t now) {
    const struct icache_config *config = &sm->arch->sm.icache;
    uint32_t line_shift = lowest_bit((uint64_t)(config->line / config->instruction_size));
    uint64_t lines = ((launch->kernel.code_size - 1) >> line_shift) + 1;
    uint64_t room = lines_in(config, config->l0_size), ways = (uint64_t)config->ways;
    bool fits = lines <= (room < ways ? room : room - room % ways);
    uint64_t code = config->l0_starts_warm ? 0 : identify(&launch->kernel);
    bool is_warm = sm->latest_code == code;
    sm->latest_code = code;
    if (fits && is_warm)
        return NULL;

    struct arena *arena = &launch->arena;
    uint32_t l0s = config->l0_per == PER_SM ? 1 : sm->partition_count;
    struct front_end *front = NEW(arena, struct front_end, 1);
    front->is_settled = fits && l0s == 1 ? NEW(arena, bool, lines) : NULL;
    front->line_shift = line_shift;
    front->lines = lines;
    if (!is_warm && !launch->finds_code_in_l2)
        front->first_arrives = now + arch_dram_round_trip(sm->arch);
    front->bandwidth = bandwidth_of((uint64_t)config->l1_width, 1);
    front->l0s = NEW(arena, struct read_only_cache, l0s);
    for (uint32_t i = 0; i < l0s; i++)
        start(&front->l0s[i], config, config->l0_size, lines, is_warm, arena);
    start(&front->l1, config, config->l1_size, lines, true, arena);
    return front;
}

struct front_end *front_end_of(struct sm *sm, struct sm_launch *launch, uint64_t now) {
    struct resident_launch *resident = &launch->residents[sm->id];
    if (!resident->launch)
        resident->front_end = new_front_end(sm, launch, now);
    return resident->front_end;
}

static struct read_only_cache *l0_of(const struct sm *sm, const struct warp *warp) {
    return &warp->front_end->l0s[sm->arch->sm.icache.l0_per == PER_SM ? 0 : warp->partition->id];
}

/* Asks L1 for a line that the warp's L0 lacks. */
static struct cached_line *request(const struct sm *sm, const struct warp *warp, uint64_t number,
                                   uint64_t now) {
    const gpux_arch *arch = sm->arch;
    const struct icache_config *config = &arch->sm.icache;
    struct front_end *front = warp->front_end;
    uint64_t start = bandwidth_reserve(&front->bandwidth, max_u64(now, front->first_arrives),
                                       (uint64_t)config->line);
    warp->counters->count[COUNT_ICACHE_L0_FILLS]++;

    const struct cached_line *source = read_only_cache_find(&front->l1, number);
    if (!source) {
        source = read_only_cache_place(&front->l1, number, start + arch_l2_round_trip(arch));
        warp->counters->count[COUNT_ICACHE_L1_FILLS]++;
    }
    return read_only_cache_place(l0_of(sm, warp), number,
                                 max_u64(start, source->arrives) + (uint64_t)config->l1_latency);
}

/* The first use of a line, whether it was missed or prefetched, keeps the stream going. */
static uint64_t fetch_line(const struct sm *sm, const struct warp *warp, uint64_t number,
                           uint64_t now) {
    struct read_only_cache *l0 = l0_of(sm, warp);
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

void front_end_fetch_line(struct sm *sm, struct warp *warp, uint64_t number, uint64_t now) {
    uint64_t arrives = fetch_line(sm, warp, number, now);
    warp->fetched_line = number + 1;
    if (warp->front_end->is_settled)
        warp->front_end->is_settled[number] = arrives <= now;
    account(sm, warp, COUNT_NO_INSTRUCTION, arrives);
}
