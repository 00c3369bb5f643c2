#include "memory/memory.h"

void memory_init(struct memory *memory, const gpux_arch *arch, struct arena *arena,
                 void (*perform)(const struct packet *)) {
    memory->sms = (uint32_t)arch->sms;
    memory->link_width = (uint32_t)arch->crossbar_width;
    memory->perform = perform;
    memory->packets = (struct pool){.arena = arena, .size = sizeof(struct packet)};
    memory->misses = (struct pool){.arena = arena, .size = sizeof(struct miss)};

    memory->links = NEW(arena, struct link, memory->sms);
    for (uint32_t sm = 0; sm < memory->sms; sm++) {
        struct link *link = &memory->links[sm];
        link->out = link->in = port_moving(memory->link_width, 1);
        link->domain = (uint32_t)(sm * arch->l2.domains / arch->sms);
    }

    memory->levels[0] = (struct level){.config = &arch->l2,
                                       .counters = COUNT_L2_REQUESTS,
                                       .busy_counter = COUNT_L2_BUSY,
                                       .next = arch->l3.size ? &memory->levels[1] : NULL};
    memory->levels[1] = (struct level){
        .config = &arch->l3, .counters = COUNT_L3_REQUESTS, .busy_counter = COUNT_L3_BUSY};
    for (struct level *level = memory->levels; level; level = level->next) {
        level->memory = memory;
        level_init(level, arch, arena);
    }
    dram_init(&memory->dram, arch, &memory->events, arena);
}

void memory_run(struct memory *memory, uint64_t start, uint64_t end) {
    /* Arrivals have a wheel of their own so that they queue by (cycle, SM, sequence), after the
     * cycle's other events, however the cycles were cut into windows. */
    for (uint32_t sm = 0; sm < memory->sms; sm++)
        wheel_collect(&memory->arrivals, &memory->links[sm].requests, end);
    uint64_t arrival = wheel_next(&memory->arrivals, start);
    for (uint64_t now = start;; now++) {
        now = min_u64(arrival, wheel_next(&memory->events, now));
        if (now >= end)
            return;
        wheel_fire(&memory->events, now);
        if (now == arrival) {
            wheel_fire(&memory->arrivals, now);
            wheel_fire(&memory->events, now);
            arrival = wheel_next(&memory->arrivals, now + 1);
        }
    }
}

uint64_t memory_next(const struct memory *memory, uint64_t from) {
    uint64_t next = wheel_next(&memory->events, from);
    for (uint32_t sm = 0; sm < memory->sms; sm++)
        next = min_u64(next, queue_time(&memory->links[sm].requests));
    return next;
}
