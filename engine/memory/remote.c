/* An SM's request for the shared memory of another block of its cluster. It queues for the port of
 * that block's SM, and never reaches L2. */
#include "memory/memory.h"

void remote_request(struct event *event) {
    struct packet *packet = (struct packet *)event;
    struct memory *memory = packet->origin;
    struct link *owner =
        &memory->links[(packet->address & low_bits(REMOTE_SHIFT)) >> REMOTE_SM_SHIFT];
    uint64_t bytes = (uint64_t)count_bits(packet->words) * WORD;
    uint64_t passes = packet->kind == PACKET_ATOMIC ? packet->turns : 1;
    uint64_t served = bandwidth_reserve(&owner->shared, event->time, bytes * passes);
    packet->counters->count[COUNT_CLUSTER_REQUESTS]++;
    packet->counters->count[COUNT_CLUSTER_BYTES] += bytes * passes;
    counters_active_until(packet->counters, owner->shared.free_at + 1);
    if (packet->kind == PACKET_ATOMIC)
        memory->perform(packet);
    crossbar_reply(memory, packet, packet->kind == PACKET_WRITE ? 0 : bytes,
                   served + memory->remote_latency);
}
