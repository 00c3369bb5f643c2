#include "gpu/copier.h"

/* As much of the copy as lies within one line at both ends. */
struct piece {
    struct request request;
    uint64_t offset, bytes;
};

static void aim(const struct copier *copier, struct piece *piece, enum request_kind kind,
                uint64_t base) {
    uint64_t start = base + piece->offset;
    piece->request.kind = (uint8_t)kind;
    piece->request.address = start - start % copier->line;
    piece->request.words = words_between(start, start + piece->bytes);
}

static void wake(struct copier *copier, uint64_t now) {
    if (copier->is_scheduled || copier->sent == copier->bytes ||
        copier->sent - copier->landed >= copier->most_under_way)
        return;
    copier->is_scheduled = true;
    copier->event.time = max_u64(now, copier->pace.free_at);
    wheel_add(&copier->fabric->event_queue.events, &copier->event);
}

static void land(void *owner, struct request *request, uint64_t now) {
    struct copier *copier = owner;
    copier->landed += ((struct piece *)request)->bytes;
    counters_active_until(copier->counters, now);
    pool_return(&copier->pieces, request);
    if (copier->landed == copier->bytes)
        event_queue_alert(&copier->fabric->event_queue, now);
    wake(copier, now);
}

static void write_piece(void *owner, struct request *request, uint64_t now) {
    struct copier *copier = owner;
    if (copier->destination == GPUX_HOST) {
        land(copier, request, now);
        return;
    }
    aim(copier, (struct piece *)request, REQUEST_WRITE, copier->to);
    request->requester = &copier->written;
    memory_enter(copier->fabric->memories[copier->destination], request, now);
}

static void send_piece(void *owner, struct request *request, uint64_t now) {
    struct copier *copier = owner;
    if (copier->source == copier->destination) {
        write_piece(copier, request, now);
        return;
    }
    copier->counters->count[COUNT_LINK_REQUESTS]++;
    route_send(fabric_route(copier->fabric, copier->source, copier->destination), request,
               ((struct piece *)request)->bytes, &copier->carried, now);
}

static void read_piece(struct copier *copier, uint64_t now) {
    uint64_t offset = copier->sent;
    uint64_t into_line =
        max_u64((copier->from + offset) % copier->line, (copier->to + offset) % copier->line);
    struct piece *piece = pool_take(&copier->pieces);
    *piece = (struct piece){
        {.origin = {.counters = copier->counters, .sm = COPY_ENGINE}, .requester = &copier->read},
        offset,
        min_u64(copier->line - into_line, copier->bytes - offset)};
    copier->sent += piece->bytes;
    bandwidth_reserve(&copier->pace, now, piece->bytes);
    if (copier->source == GPUX_HOST) {
        send_piece(copier, &piece->request, now);
        return;
    }
    aim(copier, piece, REQUEST_READ, copier->from);
    memory_enter(copier->fabric->memories[copier->source], &piece->request, now);
}

static void work(struct event *event) {
    struct copier *copier = (struct copier *)event;
    read_piece(copier, event->time);
    copier->is_scheduled = false;
    wake(copier, event->time);
}

/* The engine reads no faster than its way can carry, and has twice as much under way as that takes
 * on an idle system. So it can fill the way, but not bury other traffic in queues. */
void copier_start(struct copier *copier, const gpux_arch *arch, struct fabric *fabric,
                  struct counters *counters, struct arena *arena, uint64_t now) {
    uint64_t bandwidth = (uint64_t)arch->l2.bandwidth / 2;
    uint64_t latency = arch_dram_round_trip(arch) + (uint64_t)arch->l2.added_latency;
    if (copier->source != copier->destination) {
        struct route route = fabric_route(fabric, copier->source, copier->destination);
        bandwidth = route.first->link.bandwidth;
        latency += route_latency(route);
    }
    uint128 under_way = (uint128)2 * bandwidth * latency / (uint64_t)arch->clock;
    copier->event.fire = work;
    copier->fabric = fabric;
    copier->counters = counters;
    copier->line = (uint64_t)arch->l2.line;
    copier->read =
        (struct port){send_piece, copier, arch_l2_round_trip(arch), &fabric->event_queue.events};
    copier->carried = (struct port){.receive = write_piece, .owner = copier};
    copier->written =
        (struct port){land, copier, arch_l2_round_trip(arch), &fabric->event_queue.events};
    copier->most_under_way =
        4 * copier->line + (under_way < copier->bytes ? (uint64_t)under_way : copier->bytes);
    copier->pace = bandwidth_of(bandwidth, (uint64_t)arch->clock);
    copier->pieces = (struct pool){.arena = arena, .size = sizeof(struct piece)};
    wake(copier, now);
}
