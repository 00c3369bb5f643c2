#include "memory/memory.h"

void memory_init(struct memory *memory, const gpux_arch *arch, struct fabric *fabric, uint32_t gpu,
                 struct arena *arena, void (*perform)(const struct packet *)) {
    memory->events = &fabric->event_queue.events;
    memory->fabric = fabric;
    memory->gpu = gpu;
    memory->sms = (uint32_t)arch->sms;
    memory->link_width = (uint32_t)arch->crossbar_width;
    memory->remote_latency = (uint32_t)arch->cluster.latency;
    memory->perform = perform;
    memory->packets = (struct pool){.arena = arena, .size = sizeof(struct packet)};
    memory->misses = (struct pool){.arena = arena, .size = sizeof(struct miss)};

    memory->links = NEW(arena, struct link, memory->sms);
    for (uint32_t sm = 0; sm < memory->sms; sm++) {
        struct link *link = &memory->links[sm];
        link->out = link->in = bandwidth_of(memory->link_width, 1);
        link->shared = bandwidth_of((uint64_t)arch->cluster.width, 1);
        link->domain = (uint32_t)(sm * arch->l2.domains / arch->sms);
    }

    memory->levels[0] = (struct level){.config = &arch->l2,
                                       .counts = COUNT_L2_REQUESTS,
                                       .busy_counter = COUNT_L2_BUSY,
                                       .is_private = arch->l2_private && arch->l2.domains > 1,
                                       .next = arch->l3.size ? &memory->levels[1] : NULL};
    memory->levels[1] = (struct level){
        .config = &arch->l3, .counts = COUNT_L3_REQUESTS, .busy_counter = COUNT_L3_BUSY};
    for (struct level *level = memory->levels; level; level = level->next) {
        level->memory = memory;
        level_init(level, arch, arena);
    }
    dram_init(&memory->dram, arch, memory->events, arena);
    fabric->memories[gpu] = memory;
}
