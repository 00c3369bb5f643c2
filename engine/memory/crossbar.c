#include "memory/crossbar.h"

#include "memory/fabric.h"

void crossbar_send(struct link *link, struct request *request, uint64_t bytes, uint64_t now) {
    struct crossbar *crossbar = link->crossbar;
    struct counters *counters = request->origin.counters;
    request->requester = &crossbar->from_memory;
    request->domain = (uint8_t)link->domain;
    if (is_remote_shared(request->address)) {
        request->destination = crossbar->to_cluster;
        request->requester = &crossbar->from_cluster;
    } else if (owner_of(request->address, crossbar->gpu) == crossbar->gpu) {
        request->destination = crossbar->to_l2;
        request->address = within_owner(request->address);
    } else {
        request->destination = crossbar->to_peers;
    }
    bytes = max_u64(bytes, crossbar->width); /* a link starts one request a cycle */
    request->event.fire = port_arrive;
    request->event.time = bandwidth_reserve(&link->out, now, bytes);
    counters->count[COUNT_CROSSBAR_REQUEST_BYTES] += bytes;
    counters->requests_out++;
    counters_active_until(counters, link->out.free_at + 1);
    queue_push(&link->requests, &request->event);
}

static void take_reply(void *owner, struct request *reply, uint64_t earliest) {
    struct link *link = &((struct crossbar *)owner)->links[reply->origin.sm];
    struct counters *counters = reply->origin.counters;
    reply->event.time = bandwidth_reserve(&link->in, earliest, reply_bytes(reply));
    counters->count[COUNT_CROSSBAR_REPLY_BYTES] += reply_bytes(reply);
    counters->requests_out--;
    counters_active_until(counters, link->in.free_at + 1);
    link->latest_replies[link->replies_sent++] = reply;
    queue_push(&link->replies, &reply->event);
}

void crossbar_init(struct crossbar *crossbar, const gpux_arch *arch, struct arena *arena) {
    crossbar->width = (uint32_t)arch->crossbar_width;
    crossbar->from_memory = (struct port){take_reply, crossbar, arch_l2_round_trip(arch), NULL};
    crossbar->from_cluster =
        (struct port){take_reply, crossbar, (uint64_t)arch->cluster.latency, NULL};
    crossbar->links = NEW(arena, struct link, (size_t)arch->sms);
    for (int64_t sm = 0; sm < arch->sms; sm++) {
        struct link *link = &crossbar->links[sm];
        link->out = link->in = bandwidth_of(crossbar->width, 1);
        link->crossbar = crossbar;
        link->domain = (uint32_t)(sm * arch->l2.domains / arch->sms);
    }
}
