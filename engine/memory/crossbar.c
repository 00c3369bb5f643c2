#include "memory/crossbar.h"

#include "memory/fabric.h"

#include <string.h>

bool crossbar_is_own(const struct link *link, uint64_t address) {
    return !is_remote_shared(address) &&
           owner_of(address, link->crossbar->gpu) == link->crossbar->gpu;
}

void crossbar_send(struct link *link, struct request *request, uint64_t bytes, uint64_t now) {
    struct crossbar *crossbar = link->crossbar;
    struct counters *counters = request->origin.counters;
    request->domain = (uint8_t)link->domain;
    request->packet_bytes = bytes & MOST_PACKET_BYTES;
    if (crossbar_is_own(link, request->address)) {
        request->destination = &crossbar->from_sms;
        request->requester = &crossbar->from_memory;
        request->address = within_owner(request->address);
    } else if (is_remote_shared(request->address)) {
        request->destination = crossbar->to_cluster;
        request->requester = &crossbar->from_cluster;
    } else {
        request->destination = crossbar->to_peers;
        request->requester = &crossbar->from_peers;
    }
    bytes = max_u64(bytes, crossbar->request_width); /* a link starts one request a cycle */
    request->event.fire = port_arrive;
    request->event.time = bandwidth_reserve(&link->out, now, bytes);
    counters->count[COUNT_CROSSBAR_REQUEST_BYTES] += bytes;
    counters->requests_out++;
    counters_active_until(counters, link->out.free_at + 1);
    queue_push(&link->requests, &request->event);
}

static void deliver(void *owner, struct request *reply, uint64_t earliest) {
    struct link *link = &((struct crossbar *)owner)->links[reply->origin.sm];
    struct counters *counters = reply->origin.counters;
    reply->event.time = bandwidth_reserve(&link->in, earliest, reply_bytes(reply));
    counters->count[COUNT_CROSSBAR_REPLY_BYTES] += reply_bytes(reply);
    counters->requests_out--;
    counters_active_until(counters, link->in.free_at + 1);
    link->latest_replies[link->replies_sent++] = reply;
    queue_push(&link->replies, &reply->event);
}

/* What the way to the request's slice takes beyond the shortest. No floor plan is known, so it is
 * drawn evenly. */
static uint64_t distance(const struct crossbar *crossbar, const struct link *link,
                         const struct request *request) {
    uint64_t draw = scramble((request->address >> crossbar->interleave_shift) << 12 | link->place);
    return (draw >> 32) * (crossbar->spread + 1) >> 32;
}

static bool has_sectors_of(const struct crossbar *crossbar, const struct request *write,
                           uint64_t words) {
    for (uint64_t sector; words; words &= ~sector) {
        sector = low_bits(crossbar->sector_words) << (lowest_bit(words) & -crossbar->sector_words);
        if (!(write->words & sector))
            return false;
    }
    return true;
}

/* Whether it became part of an earlier write to the same sectors, which L2 has yet to take. Past
 * another request, which might have read them, it cannot replace words. */
static bool merge_write(const struct crossbar *crossbar, struct link *link, struct request *write) {
    for (uint32_t i = link->write_count; i-- > 0;) {
        struct request *earlier = link->writes[i];
        if (earlier && earlier->address == write->address && earlier->packet_bytes &&
            (link->write_count - i <= link->writes_in_a_row || !(earlier->words & write->words)) &&
            has_sectors_of(crossbar, earlier, write->words)) {
            earlier->words |= write->words;
            request_join(earlier, write);
            write->origin.counters->count[COUNT_MERGED_WRITES]++;
            return true;
        }
    }
    if (link->write_count == crossbar->write_merging)
        memmove((void *)link->writes, (void *)(link->writes + 1),
                --link->write_count * sizeof(void *));
    link->writes[link->write_count++] = write;
    link->writes_in_a_row++;
    return false;
}

static void take_request(void *owner, struct request *request, uint64_t now) {
    struct crossbar *crossbar = owner;
    struct link *link = &crossbar->links[request->origin.sm];
    request->joined = NULL;
    if (request->kind == REQUEST_READ && request->completion && request->atomic)
        atomic_perform(request->atomic, request->lanes, false);
    if (request->kind != REQUEST_WRITE)
        link->writes_in_a_row = 0;
    else if (crossbar->write_merging && merge_write(crossbar, link, request))
        return;
    if (link->gpc && gpc_join(link->gpc, request))
        return;
    uint64_t leaves =
        link->gpc ? bandwidth_reserve(&link->gpc->out, now, request->packet_bytes) : now;
    uint64_t delay = leaves - now + (crossbar->spread ? distance(crossbar, link, request) : 0);
    port_send_after(crossbar->to_l2, request, now, delay, crossbar->events);
}

static void take_reply(void *owner, struct request *reply, uint64_t earliest) {
    struct link *link = &((struct crossbar *)owner)->links[reply->origin.sm];
    uint64_t arrives = link->gpc ? gpc_take_reply(link->gpc, reply, earliest) : earliest;
    for (uint32_t i = 0; reply->kind == REQUEST_WRITE && i < link->write_count; i++)
        link->writes[i] = link->writes[i] == reply ? NULL : link->writes[i];
    for (; reply; reply = reply->joined)
        deliver(owner, reply, arrives);
}

void crossbar_init(struct crossbar *crossbar, const gpux_arch *arch, struct arena *arena) {
    uint64_t width = (uint64_t)arch->crossbar.width;
    crossbar->request_width =
        (uint32_t)(arch->crossbar.request_width ? (uint64_t)arch->crossbar.request_width : width);
    crossbar->spread = (uint32_t)arch_latency_spread(arch);
    crossbar->interleave_shift = lowest_bit(arch_interleave_bytes(&arch->l2));
    crossbar->write_merging = (uint32_t)arch->crossbar.write_merging;
    crossbar->sector_words = (uint32_t)arch->l1.sector / WORD;
    crossbar->from_sms = (struct port){take_request, crossbar, 0, NULL};
    crossbar->from_memory = (struct port){take_reply, crossbar, arch_least_round_trip(arch), NULL};
    crossbar->from_peers = (struct port){deliver, crossbar, arch_l2_round_trip(arch), NULL};
    crossbar->from_cluster =
        (struct port){deliver, crossbar, (uint64_t)arch->cluster.latency, NULL};

    struct gpc *gpcs = arch->gpc.sms ? NEW(arena, struct gpc, arch_gpcs(arch)) : NULL;
    for (uint32_t i = 0; gpcs && i < arch_gpcs(arch); i++)
        gpc_init(&gpcs[i], arch, arena);
    crossbar->links = NEW(arena, struct link, (size_t)arch->sms);
    for (uint32_t sm = 0; sm < arch->sms; sm++) {
        struct link *link = &crossbar->links[sm];
        link->out = bandwidth_of(crossbar->request_width, 1);
        link->in = bandwidth_of(width, 1);
        link->crossbar = crossbar;
        link->place = gpcs ? arch_gpc_of(arch, sm) : sm;
        link->gpc = gpcs ? &gpcs[link->place] : NULL;
        link->domain = (uint32_t)(sm * arch->l2.domains / arch->sms);
    }
}
