/* The crossbar: every SM has one link each way, and reaches the slices of its own domain. */
#include "memory/memory.h"

static void arrive(struct event *event) {
    struct packet *packet = (struct packet *)event;
    slice_accept(packet->at, packet, event->time);
}

void crossbar_request(struct memory *memory, struct packet *packet, uint64_t bytes, uint64_t now) {
    struct link *link = &memory->links[packet->sm];
    bytes = max_u64(bytes, memory->link_width); /* a link starts one request a cycle */
    packet->counters->count[COUNT_CROSSBAR_REQUEST_BYTES] += bytes;
    packet->sender = NULL;
    packet->then = NULL;
    packet->counters->packets_out++;
    if (packet->address >> REMOTE_SHIFT == 1) {
        packet->origin = memory;
        packet->event.fire = remote_request;
    } else if (owner_of(packet->address, memory->gpu) == memory->gpu) {
        packet->address = within_owner(packet->address);
        packet->at = level_slice(memory->levels, link->domain, packet->address);
        packet->event.fire = arrive;
    } else {
        packet->origin = memory;
        packet->event.fire = peer_request;
    }
    packet->event.time = bandwidth_reserve(&link->out, now, bytes);
    counters_active_until(packet->counters, link->out.free_at + 1);
    queue_push(&link->requests, &packet->event);
}

void crossbar_reply(struct memory *memory, struct packet *packet, uint64_t bytes,
                    uint64_t earliest) {
    struct link *link = &memory->links[packet->sm];
    packet->counters->count[COUNT_CROSSBAR_REPLY_BYTES] += bytes;
    packet->counters->packets_out--;
    packet->event.time = bandwidth_reserve(&link->in, earliest, bytes);
    counters_active_until(packet->counters, link->in.free_at + 1);
    link->latest_replies[link->replies_sent++] = packet;
    queue_push(&link->replies, &packet->event);
}
