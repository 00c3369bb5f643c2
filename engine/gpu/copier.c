#include "gpu/copier.h"

/* A packet's `note` is the offset in the copy of the piece that it moves. */

/* A piece lies within one line at both ends. */
static uint64_t piece_at(const struct copier *copier, uint64_t offset) {
    uint64_t into_line =
        max_u64((copier->from + offset) % copier->line, (copier->to + offset) % copier->line);
    return min_u64(copier->line - into_line, copier->bytes - offset);
}

static void aim(const struct copier *copier, struct packet *packet, enum packet_kind kind,
                uint64_t base) {
    uint64_t start = base + packet->note;
    packet->kind = (uint8_t)kind;
    packet->address = start - start % copier->line;
    packet->words = words_between(start, start + piece_at(copier, packet->note));
}

static void wake(struct copier *copier, uint64_t now) {
    if (copier->is_scheduled || copier->sent == copier->bytes ||
        copier->sent - copier->landed >= copier->most_under_way)
        return;
    copier->is_scheduled = true;
    copier->event.time = max_u64(now, copier->pace.free_at);
    wheel_add(&copier->fabric->event_queue.events, &copier->event);
}

static void after_l2(struct packet *packet, uint64_t now, void (*fire)(struct event *)) {
    const struct copier *copier = packet->owner;
    packet->event.fire = fire;
    packet->event.time = now + copier->l2_latency;
    wheel_add(&copier->fabric->event_queue.events, &packet->event);
}

static void land(struct event *event) {
    struct packet *packet = (struct packet *)event;
    struct copier *copier = packet->owner;
    uint64_t now = event->time;
    copier->landed += piece_at(copier, packet->note);
    counters_active_until(copier->counters, now);
    pool_return(&copier->packets, packet);
    if (copier->landed == copier->bytes)
        event_queue_alert(&copier->fabric->event_queue, now);
    wake(copier, now);
}

static void written(struct packet *packet, uint64_t now) {
    after_l2(packet, now, land);
}

static void write_piece(struct packet *packet, uint64_t now) {
    const struct copier *copier = packet->owner;
    if (copier->destination == GPUX_HOST) {
        land(&packet->event);
        return;
    }
    aim(copier, packet, PACKET_WRITE, copier->to);
    packet->then = written;
    memory_visit(copier->fabric->memories[copier->destination], packet, now);
}

static void send_piece(struct event *event) {
    struct packet *packet = (struct packet *)event;
    const struct copier *copier = packet->owner;
    if (copier->source == copier->destination) {
        write_piece(packet, event->time);
        return;
    }
    copier->counters->count[COUNT_LINK_REQUESTS]++;
    packet->then = write_piece;
    route_send(fabric_route(copier->fabric, copier->source, copier->destination), packet,
               piece_at(copier, packet->note), event->time);
}

static void was_read(struct packet *packet, uint64_t now) {
    after_l2(packet, now, send_piece);
}

static void read_piece(struct copier *copier, uint64_t now) {
    struct packet *packet = pool_take(&copier->packets);
    uint64_t bytes = piece_at(copier, copier->sent);
    *packet = (struct packet){.event.time = now,
                              .counters = copier->counters,
                              .owner = copier,
                              .note = copier->sent,
                              .then = was_read};
    copier->sent += bytes;
    bandwidth_reserve(&copier->pace, now, bytes);
    if (copier->source == GPUX_HOST) {
        send_piece(&packet->event);
        return;
    }
    aim(copier, packet, PACKET_READ, copier->from);
    memory_visit(copier->fabric->memories[copier->source], packet, now);
}

static void work(struct event *event) {
    struct copier *copier = (struct copier *)event;
    read_piece(copier, event->time);
    copier->is_scheduled = false;
    wake(copier, event->time);
}

static uint64_t idle_read_latency(const gpux_arch *arch) {
    return (uint64_t)(arch->l2.added_latency + (arch->l3.size ? arch->l3.added_latency : 0)) +
           arch_cycles(arch, arch->dram.added_ps);
}

/* The engine reads no faster than its way can carry, and has twice as much under way as that takes
 * on an idle system. So it can fill the way, but not bury other traffic in queues. */
void copier_start(struct copier *copier, const gpux_arch *arch, struct fabric *fabric,
                  struct counters *counters, struct arena *arena, uint64_t now) {
    uint64_t bandwidth = (uint64_t)arch->l2.bandwidth / 2;
    uint64_t latency = idle_read_latency(arch) + (uint64_t)arch->l2.added_latency;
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
    copier->l2_latency = (uint64_t)arch->l2.added_latency;
    copier->most_under_way =
        4 * copier->line + (under_way < copier->bytes ? (uint64_t)under_way : copier->bytes);
    copier->pace = bandwidth_of(bandwidth, (uint64_t)arch->clock);
    copier->packets = (struct pool){.arena = arena, .size = sizeof(struct packet)};
    wake(copier, now);
}
