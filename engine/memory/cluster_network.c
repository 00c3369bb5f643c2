/* Distributed shared memory: an SM's request for the shared memory of a block of its cluster. It
 * queues for the port of that block's SM, and never reaches L2. */
#include "memory/memory.h"

struct cluster_network {
    struct component component;
    struct bandwidth *ports; /* by SM */
    uint64_t header;         /* of a request, and of a reply with data */
};

static void init(void *self, const gpux_arch *arch, struct arena *arena) {
    struct cluster_network *network = self;
    network->header = (uint64_t)arch->crossbar.header;
    network->ports = NEW(arena, struct bandwidth, (size_t)arch->sms);
    for (int64_t sm = 0; sm < arch->sms; sm++)
        network->ports[sm] = bandwidth_of((uint64_t)arch->cluster.width, 1);
}

static void take_request(void *self, struct request *request, uint64_t now) {
    const struct cluster_network *network = self;
    struct counters *counters = request->origin.counters;
    struct bandwidth *port =
        &network->ports[(request->address & low_bits(REMOTE_SHIFT)) >> REMOTE_SM_SHIFT];
    uint64_t bytes =
        request_bytes(request) * (request->kind == REQUEST_ATOMIC ? request->conflicts : 1) +
        network->header * (request->kind == REQUEST_WRITE ? 1 : 2);
    uint64_t served = bandwidth_reserve(port, now, bytes);
    counters->count[COUNT_CLUSTER_REQUESTS]++;
    counters->count[COUNT_CLUSTER_BYTES] += bytes;
    counters_active_until(counters, port->free_at + 1);
    request_perform(request);
    port_send(request->requester, request, served);
}

const struct component_type cluster_network_component = {
    .size = sizeof(struct cluster_network), .init = init, .take_request = take_request};
