#include "gpu/gang.h"

static struct gang *gang_of(const struct block_order *order) {
    return (struct gang *)((char *)order->cluster - offsetof(struct gang, cluster));
}

struct gang *gang_new(struct pending_blocks *backlog, uint64_t now) {
    uint32_t size = backlog->job->grid->cluster_size;
    struct gang *gang =
        queue_time(&backlog->spare_gangs) < now
            ? queue_pop(&backlog->spare_gangs)
            : arena_allocate(&backlog->job->arena, 1, sizeof *gang + size * sizeof *gang->signals);
    gang->cluster = (struct cluster){.number = backlog->dispatched / size};
    return gang;
}

/* As for memory, the whole round trip is charged on the way back. */
static void release_if_complete(struct gang *gang, uint64_t now) {
    struct kernel_launch *job = gang->signals->launch;
    const struct dispatcher *dispatcher = gang->signals->backlog->dispatcher;
    uint64_t waiting = gang->cluster.arrived & ~gang->cluster.ended;
    if (!cluster_completes(&gang->cluster, job->grid))
        return;
    job->counters.count[COUNT_CLUSTER_BARRIERS]++;
    EACH_BIT (rank, waiting) {
        struct block_order *release = &gang->signals[rank];
        release->event.time = gang->spare.time = now + (uint64_t)dispatcher->arch->cluster.latency;
        counters_active_until(&job->counters, release->event.time + 1);
        queue_insert(&dispatcher->sms[release->sm].orders, &release->event);
    }
}

static void block_arrived(struct event *event) {
    const struct block_order *signal = (const struct block_order *)event;
    signal->cluster->arrived |= bit(signal->rank);
    release_if_complete(gang_of(signal), event->time);
}

void gang_add(struct gang *gang, struct block_order *order, uint32_t rank) {
    order->cluster = &gang->cluster;
    order->rank = rank;
    gang->signals[rank] = *order;
    gang->signals[rank].event.fire = block_arrived;
    order->signal = &gang->signals[rank];
}

void gang_remove(const struct block_order *order, uint64_t now) {
    struct gang *gang = gang_of(order);
    gang->cluster.ended |= bit(order->rank);
    release_if_complete(gang, now);
    if (gang->cluster.ended == low_bits(order->launch->grid->cluster_size))
        queue_push(&order->backlog->spare_gangs, &gang->spare);
}
