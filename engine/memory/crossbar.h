/* The crossbar. Every SM has one link each way, and reaches the L2 slices of its own domain,
 * through its GPC's port if the chip has GPCs. */
#pragma once

#include "memory/gpc.h"
#include "memory/port.h"

/* An SM runs ahead of the memory, perhaps on another host thread, so what passes between them waits
 * in these queues, in time order. */
struct link {
    _Alignas(HOST_LINE) struct queue requests;
    struct queue replies;
    struct bandwidth out, in;
    struct crossbar *crossbar;
    struct gpc *gpc; /* NULL without GPCs */
    uint32_t domain;
    uint32_t place; /* SMs in one place are equally far from each slice */

    /* Its latest writes, oldest first. NULL once one is answered. */
    struct request *writes[MAX_MERGED_WRITES];
    uint32_t write_count;
    uint32_t writes_in_a_row; /* at their end, with no other request since */

    /* The latest replies again, so that the host can prefetch them all at once. */
    uint8_t replies_sent, replies_taken;
    const struct request *latest_replies[UINT8_MAX + 1];
};

struct crossbar {
    struct port *to_l2, *to_cluster, *to_peers;
    struct wheel *events;
    uint32_t gpu, request_width;
    uint32_t spread, interleave_shift, write_merging, sector_words;
    struct port from_sms, from_memory, from_cluster, from_peers;
    struct link *links; /* by SM */
};

/* `crossbar` comes with its ways out, its events and its GPU's number. */
void crossbar_init(struct crossbar *crossbar, const gpux_arch *arch, struct arena *arena);

/* Whether the address is in the memory of the link's own GPU. */
bool crossbar_is_own(const struct link *link, uint64_t address);

/* `bytes` is the request's size on the way out. */
void crossbar_send(struct link *link, struct request *request, uint64_t bytes, uint64_t now);

static inline struct request *crossbar_take_reply(struct link *link) {
    link->replies_taken++;
    return queue_pop(&link->replies);
}
