#include "gpu/cluster.h"

static struct placed_cluster *placed_cluster_of(const struct block_order *order) {
    return (struct placed_cluster *)((char *)order->cluster -
                                     offsetof(struct placed_cluster, state));
}

struct placed_cluster *placed_cluster_new(struct pending_blocks *pending, uint64_t now) {
    uint32_t size = pending->launch->grid->cluster_size;
    struct placed_cluster *cluster =
        queue_time(&pending->spare_clusters) < now
            ? queue_pop(&pending->spare_clusters)
            : arena_allocate(&pending->launch->arena, 1,
                             sizeof *cluster + size * sizeof *cluster->signals);
    cluster->state = (struct cluster){.number = pending->dispatched / size};
    return cluster;
}

/* As for memory, the whole round trip is charged on the way back. */
static void release_if_complete(struct placed_cluster *cluster, uint64_t now) {
    struct sm_launch *launch = cluster->signals->launch;
    const struct dispatcher *dispatcher = cluster->signals->pending->dispatcher;
    uint64_t waiting = cluster->state.arrived & ~cluster->state.ended;
    if (!cluster_completes(&cluster->state, launch->grid))
        return;
    launch->counters.count[COUNT_CLUSTER_BARRIERS]++;
    EACH_BIT (rank, waiting) {
        struct block_order *release = &cluster->signals[rank];
        release->event.time = cluster->spare.time =
            now + arch_cluster_barrier_latency(dispatcher->arch);
        counters_active_until(&launch->counters, release->event.time + 1);
        queue_insert(&dispatcher->sms[release->sm].orders, &release->event);
    }
}

static void block_arrived(struct event *event) {
    const struct block_order *signal = (const struct block_order *)event;
    signal->cluster->arrived |= bit(signal->rank);
    release_if_complete(placed_cluster_of(signal), event->time);
}

void placed_cluster_add(struct placed_cluster *cluster, struct block_order *order, uint32_t rank) {
    order->cluster = &cluster->state;
    order->rank = rank;
    cluster->signals[rank] = *order;
    cluster->signals[rank].event.fire = block_arrived;
    order->signal = &cluster->signals[rank];
}

void placed_cluster_remove(const struct block_order *order, uint64_t now) {
    struct placed_cluster *cluster = placed_cluster_of(order);
    cluster->state.ended |= bit(order->rank);
    release_if_complete(cluster, now);
    if (cluster->state.ended == low_bits(order->launch->grid->cluster_size))
        queue_push(&order->pending->spare_clusters, &cluster->spare);
}
