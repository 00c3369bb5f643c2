#include "memory/cache_level.h"

const struct component_type none_stage = {0};

#define STAGE_ROW(name, alias) &name##_stage,
static const struct component_type *const stages[] = {MEMORY_STAGES(STAGE_ROW)};

bool memory_has_stages(const gpux_arch *arch) {
    return arch->l2.stage || (arch->l3.size && arch->l3.stage) || arch->dram.stage;
}

static struct component *new_component(struct memory *memory, const struct component_type *type,
                                       struct arena *arena) {
    struct component *component = arena_allocate(arena, 1, type->size);
    component->requests = (struct port){.receive = type->take_request, .owner = component};
    component->replies = (struct port){type->take_reply, component, 0, memory->events};
    component->memory = memory;
    if (type->init)
        type->init(component, memory->policy_set->arch, arena);
    return component;
}

void memory_init(struct memory *memory, struct policy_set *policy_set, struct fabric *fabric,
                 struct arena *arena) {
    const gpux_arch *arch = policy_set->arch;
    *memory = (struct memory){.requests = {.arena = arena, .size = sizeof(struct request)},
                              .mshrs = {.arena = arena, .size = sizeof(struct mshr)},
                              .events = &fabric->event_queue.events,
                              .policy_set = policy_set,
                              .fabric = fabric,
                              .gpu = policy_set->gpu};
    fabric->memories[memory->gpu] = memory;

    const struct component_type *path[] = {
        stages[arch->l2.stage],
        &l2_component,
        arch->l3.size ? stages[arch->l3.stage] : &none_stage,
        arch->l3.size ? &l3_component : &none_stage,
        stages[arch->dram.stage],
        &dram_component,
    };
    struct component **end = &memory->first;
    for (size_t i = 0; i < COUNT_OF(path); i++) {
        if (path[i] == &none_stage)
            continue;
        *end = new_component(memory, path[i], arena);
        if (path[i] == &l2_component)
            memory->l2 = (struct cache_level *)*end;
        end = &(*end)->below;
    }

    memory->crossbar = (struct crossbar){
        .to_l2 = &memory->first->requests,
        .to_cluster = &new_component(memory, &cluster_network_component, arena)->requests,
        .to_peers = &new_component(memory, &peer_component, arena)->requests,
        .events = memory->events,
        .gpu = memory->gpu};
    crossbar_init(&memory->crossbar, arch, arena);
}

void memory_enter(struct memory *memory, struct request *request, uint64_t now) {
    request->domain = (uint8_t)home_domain(memory->l2, request->address);
    port_send(&memory->first->requests, request, now);
}
