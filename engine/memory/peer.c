/* An SM's request for the memory of another GPU, or of the host. It goes past its own L2, over the
 * links to the owner's, and back. L2's latency is charged at the SM's end, as for any reply. */
#include "memory/memory.h"

static uint64_t data_bytes(const struct packet *packet) {
    return (uint64_t)count_bits(packet->words) * WORD;
}

static uint64_t reply_bytes(const struct packet *packet) {
    return packet->kind == PACKET_WRITE ? 0 : data_bytes(packet);
}

static void come_back(struct packet *packet, uint64_t now) {
    crossbar_reply(packet->origin, packet, reply_bytes(packet),
                   now + memory_round_trip(packet->origin));
}

static void turn_round(struct packet *packet, uint64_t now) {
    const struct memory *origin = packet->origin;
    packet->then = come_back;
    route_send(fabric_route(origin->fabric, packet->visited, origin->gpu), packet,
               reply_bytes(packet), now);
}

static void reach_owner(struct packet *packet, uint64_t now) {
    const struct memory *origin = packet->origin;
    if (packet->visited != GPUX_HOST) {
        packet->then = turn_round;
        memory_visit(origin->fabric->memories[packet->visited], packet, now);
        return;
    }
    if (packet->kind == PACKET_ATOMIC)
        origin->perform(packet);
    turn_round(packet, now);
}

void peer_request(struct event *event) {
    struct packet *packet = (struct packet *)event;
    const struct memory *origin = packet->origin;
    bool carries_data =
        packet->kind == PACKET_ATOMIC ? packet->updates : packet->kind == PACKET_WRITE;
    packet->counters->count[COUNT_LINK_REQUESTS]++;
    packet->visited = owner_of(packet->address, origin->gpu);
    packet->address = within_owner(packet->address);
    packet->then = reach_owner;
    route_send(fabric_route(origin->fabric, origin->gpu, packet->visited), packet,
               carries_data ? data_bytes(packet) : 0, event->time);
}
