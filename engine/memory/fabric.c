#include "memory/fabric.h"

#include <inttypes.h>

enum { OUTWARD, INWARD, WAYS };

static void await_first(struct wire *wire) {
    wire->event.time = queue_time(&wire->requests);
    wheel_add(wire->wheel, &wire->event);
}

/* A request has arrived when its last byte has. */
static void carry(struct wire *wire, struct request *request, uint64_t now) {
    bool was_empty = !wire->requests.head;
    request->origin.counters->count[COUNT_LINK_WAIT] +=
        bandwidth_reserve(&wire->bandwidth, now, request->link.bytes) - now;
    request->event.time = wire->bandwidth.free_at + wire->latency;
    counters_active_until(request->origin.counters, request->event.time);
    wire->link.bytes += request->link.bytes;
    if (wire->number < request->origin.counters->link_count)
        request->origin.counters->link_bytes[wire->number] += request->link.bytes;
    queue_push(&wire->requests, &request->event);
    if (was_empty)
        await_first(wire);
}

static void take_arrivals(struct event *event) {
    struct wire *wire = (struct wire *)event;
    uint64_t now = event->time;
    struct queue arrived = {0};
    while (queue_time(&wire->requests) == now)
        queue_push(&arrived, queue_pop(&wire->requests));
    if (wire->requests.head)
        await_first(wire);
    while (arrived.head) {
        struct request *request = queue_pop(&arrived);
        uint32_t onward = request->link.onward;
        request->link.onward = 0;
        if (onward)
            carry(wire - wire->number + (onward - 1), request, now);
        else
            port_arrive(&request->event);
    }
}

void route_send(struct route route, struct request *request, uint64_t bytes,
                struct port *destination, uint64_t now) {
    request->destination = destination;
    if (bytes) {
        request->origin.counters
            ->count[route.first->link.is_pcie ? COUNT_PCIE_BYTES : COUNT_NVLINK_BYTES] += bytes;
        request->link.bytes = (uint32_t)bytes;
        request->link.onward = route.second ? route.second->number + 1 : 0;
        carry(route.first, request, now);
        return;
    }
    request->event.fire = port_arrive;
    request->event.time = now + route_latency(route);
    counters_active_until(request->origin.counters, request->event.time);
    wheel_add(route.first->wheel, &request->event);
}

struct route fabric_route(const struct fabric *fabric, uint32_t from, uint32_t to) {
    size_t gpus = fabric->config.gpus, out = (size_t)from * WAYS, in = (size_t)to * WAYS + INWARD;
    struct wire *pcie = fabric->wires, *nvlink = pcie + gpus * WAYS;
    if (from == GPUX_HOST || to == GPUX_HOST)
        return (struct route){&pcie[from == GPUX_HOST ? in : out], NULL};
    switch (fabric->config.link) {
    case GPUX_LINK_NVLINK:
        return (struct route){&nvlink[from * (gpus - 1) + to - (to > from)], NULL};
    case GPUX_LINK_NVSWITCH: return (struct route){&nvlink[out], &nvlink[in]};
    default: return (struct route){&pcie[out], &pcie[in]};
    }
}

gpux_status fabric_check(const gpux_arch *arch, const gpux_system_config *config,
                         gpux_error *error) {
    if (config->gpus > GPUX_MAX_GPUS)
        return error_set(error, GPUX_INVALID, "a system has at most %d GPUs, got %u", GPUX_MAX_GPUS,
                         config->gpus);
    if ((unsigned)config->link > GPUX_LINK_NVSWITCH)
        return error_set(error, GPUX_INVALID, "there is no kind of link %d", (int)config->link);
    bool is_direct = config->link == GPUX_LINK_NVLINK;
    int64_t needed = is_direct ? config->gpus - 1 : config->link == GPUX_LINK_NVSWITCH;
    if (arch->nvlink.links < needed)
        return error_set(error, GPUX_INFEASIBLE,
                         "nvlink.links is %" PRId64 " on %s, and joining %u GPUs %s takes %" PRId64,
                         arch->nvlink.links, arch->name, config->gpus,
                         is_direct ? "directly" : "to a switch", needed);
    return GPUX_OK;
}

/* What the wires of one kind have in common. */
struct cable {
    bool is_pcie;
    int64_t both_ways, latency_ps;
};

static void add_wire(struct fabric *fabric, const gpux_arch *arch, struct cable cable,
                     uint32_t from, uint32_t to) {
    uint64_t bandwidth = (uint64_t)cable.both_ways / WAYS;
    int64_t latency_ps = cable.latency_ps + (from == GPUX_SWITCH ? arch->nvswitch_ps : 0);
    uint32_t number = fabric->wire_count++;
    fabric->wires[number] = (struct wire){
        .number = number,
        .event.fire = take_arrivals,
        .wheel = &fabric->event_queue.events,
        .bandwidth = bandwidth_of(bandwidth, (uint64_t)arch->clock),
        .latency = max_u64(arch_cycles(arch, latency_ps), 1),
        .link = {.is_pcie = cable.is_pcie, .from = from, .to = to, .bandwidth = bandwidth}};
}

static void add_star(struct fabric *fabric, const gpux_arch *arch, struct cable cable,
                     uint32_t hub) {
    for (uint32_t gpu = 0; gpu < fabric->config.gpus; gpu++) {
        add_wire(fabric, arch, cable, gpu, hub);
        add_wire(fabric, arch, cable, hub, gpu);
    }
}

/* Links that do not divide evenly stay unused. */
static void add_mesh(struct fabric *fabric, const gpux_arch *arch, uint32_t gpus) {
    struct cable cable = {false, arch->nvlink.links / (gpus - 1) * arch->nvlink.link_bandwidth,
                          arch->nvlink.latency_ps};
    for (uint32_t from = 0; from < gpus; from++)
        for (uint32_t to = 0; to < gpus; to++)
            if (from != to)
                add_wire(fabric, arch, cable, from, to);
}

void fabric_init(struct fabric *fabric, const gpux_arch *arch, const gpux_system_config *config,
                 struct arena *arena) {
    uint32_t gpus = config->gpus;
    fabric->config = *config;
    fabric->event_queue.alarm = NEVER;
    fabric->wires = NEW(arena, struct wire, gpus * (WAYS + max_u64(WAYS, gpus - 1)));
    add_star(fabric, arch, (struct cable){true, arch->pcie.bandwidth, arch->pcie.latency_ps},
             GPUX_HOST);
    if (gpus > 1 && config->link == GPUX_LINK_NVLINK)
        add_mesh(fabric, arch, gpus);
    if (gpus > 1 && config->link == GPUX_LINK_NVSWITCH)
        add_star(fabric, arch,
                 (struct cable){false, arch_nvlink_bandwidth(arch), arch->nvlink.latency_ps},
                 GPUX_SWITCH);
}

void fabric_clear(struct fabric *fabric) {
    fabric->event_queue = (struct event_queue){.alarm = NEVER};
    for (struct wire *wire = fabric->wires; wire < fabric->wires + fabric->wire_count; wire++) {
        wire->requests = (struct queue){0};
        wire->bandwidth.free_at = wire->bandwidth.fraction = 0;
    }
}
