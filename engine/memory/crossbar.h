/* The crossbar. Every SM has one link each way, and reaches the L2 slices of its own domain. */
#pragma once

#include "base/arena.h"
#include "memory/bandwidth.h"
#include "memory/port.h"

/* An SM runs ahead of the memory, perhaps on another host thread, so what passes between them waits
 * in these queues, in time order. */
struct link {
    _Alignas(HOST_LINE) struct queue requests;
    struct queue replies;
    struct bandwidth out, in;
    struct crossbar *crossbar;
    uint32_t domain;

    /* The latest replies again, so that the host can prefetch them all at once. */
    uint8_t replies_sent, replies_taken;
    const struct request *latest_replies[UINT8_MAX + 1];
};

struct crossbar {
    struct port *to_l2, *to_cluster, *to_peers;
    uint32_t gpu, width;
    struct port from_memory, from_cluster;
    struct link *links; /* by SM */
};

/* `crossbar` comes with its ways out and its GPU's number. */
void crossbar_init(struct crossbar *crossbar, const gpux_arch *arch, struct arena *arena);

/* `bytes` is the data that the request carries. */
void crossbar_send(struct link *link, struct request *request, uint64_t bytes, uint64_t now);

static inline struct request *crossbar_take_reply(struct link *link) {
    link->replies_taken++;
    return queue_pop(&link->replies);
}
