#include "memory/cache_level.h"

static void take_request(void *self, struct request *request, uint64_t now) {
    const struct cache_level *level = self;
    uint32_t domain = level->domains.count > 1 ? request->domain : 0;
    slice_accept(level_slice(level, domain, request->address), request, now);
}

/* Gives whether the level has served it, and up to two evictions. */
static bool warm(const struct cache_level *level, uint32_t domain, uint64_t address, uint64_t words,
                 bool is_write, struct eviction *evictions) {
    struct slice *own = level_slice(level, domain, address);
    struct slice *home =
        level->is_private ? own : level_slice(level, home_domain(level, address), address);
    struct line line = level_line(level, address);
    bool is_served = is_write;
    if (own != home)
        evictions[0] = is_write ? cache_write_through(&own->cache, line, words)
                                : cache_warm(&own->cache, line, words, &is_served);
    if (is_write)
        evictions[1] = cache_write(&home->cache, line, words, NULL);
    else if (!is_served)
        evictions[1] = cache_warm(&home->cache, line, words, &is_served);
    return is_served;
}

void memory_warm(const struct memory *memory, uint32_t domain, uint64_t address, uint64_t words,
                 bool is_write) {
    const struct cache_level *level = memory->l2;
    struct eviction evictions[2] = {0}, to_dram[2];
    bool is_served = warm(level, domain, address, words, is_write, evictions);
    if (level->is_last)
        return;
    const struct cache_level *l3 = (const struct cache_level *)level->component.below;
    if (!is_served)
        warm(l3, 0, address, words, false, to_dram);
    for (const struct eviction *e = evictions; e < evictions + 2; e++)
        if (e->words)
            warm(l3, 0, e->address, e->words, true, to_dram);
}

static void init(struct cache_level *level, const gpux_arch *arch, enum policy_slot slot,
                 struct arena *arena) {
    const struct cache_config *config = level->config;
    struct memory *memory = level->component.memory;
    uint64_t count = (uint64_t)config->slices, cycles = count * (uint64_t)arch->clock;
    level->domains = interleave_over((uint64_t)config->domains);
    level->slices_of_domain = interleave_over(count / level->domains.count);
    level->line_shift = lowest_bit((uint64_t)config->line);
    level->run_shift = lowest_bit(arch_interleave_bytes(config)) - level->line_shift;
    uint64_t own_clock = (uint64_t)(config->clock ? config->clock : arch->clock);
    level->bytes_a_cycle =
        (uint32_t)min_u64(divide_up((uint64_t)config->bandwidth, count * own_clock), 1 << 24);
    level->access_size = (uint32_t)max_u64((uint64_t)config->access_size, (uint64_t)config->sector);
    level->arch = arch;
    level->slices = NEW(arena, struct slice, count);
    for (uint32_t i = 0; i < count; i++) {
        struct slice *slice = &level->slices[i];
        slice_init(slice, level, level->is_last ? 0 : (uint64_t)arch->l3.added_latency);
        slice->bandwidth = bandwidth_of((uint64_t)config->bandwidth, cycles);
        if (config->request_share)
            slice->inlet = bandwidth_of(
                max_u64(scale((uint64_t)config->bandwidth, (uint64_t)config->request_share, 100),
                        1),
                cycles);
        cache_init(&slice->cache, config, (uint64_t)config->size / count, arena, &memory->mshrs);
        cache_set_policy(&slice->cache, memory->policy_set, slot, i, arena);
    }
}

static void init_l2(void *self, const gpux_arch *arch, struct arena *arena) {
    struct cache_level *level = self;
    level->config = &arch->l2;
    level->first_counter = COUNT_L2_REQUESTS;
    level->busy_counter = COUNT_L2_BUSY;
    level->is_private = arch->l2_private && arch->l2.domains > 1;
    level->is_last = !arch->l3.size;
    init(level, arch, SLOT_L2, arena);
}

static void init_l3(void *self, const gpux_arch *arch, struct arena *arena) {
    struct cache_level *level = self;
    level->config = &arch->l3;
    level->first_counter = COUNT_L3_REQUESTS;
    level->busy_counter = COUNT_L3_BUSY;
    level->is_last = true;
    init(level, arch, SLOT_L3, arena);
}

/* The slices take their own replies. */
const struct component_type l2_component = {sizeof(struct cache_level), init_l2, take_request,
                                            NULL};
const struct component_type l3_component = {sizeof(struct cache_level), init_l3, take_request,
                                            NULL};
