/* The thread block scheduler. A new launch fills the SMs, emptiest first, until no more of its
 * blocks fit. After that, resources that a block frees are offered to the launches in order of
 * their start. The blocks of a cluster go together, once one group of SMs has room for them all. */
#pragma once

#include "exec/threads.h"
#include "memory/event_queue.h"
#include "sm/sm.h"

/* What blocks take of an SM. */
struct resources {
    uint64_t blocks, warps, registers, shared;
};

/* A launch's blocks, as the dispatcher sees them. */
struct pending_blocks {
    struct pending_blocks *next;
    struct dispatcher *dispatcher;
    struct sm_launch *launch;
    const gpux_launch_config *config;
    uint64_t blocks, dispatched, finished;
    uint64_t first_dispatch; /* its time starts here, after any wait for room */
    struct resources needs;  /* of one block */
    uint32_t blocks_per_sm;
    uint32_t *placed; /* by SM */
    struct pool orders;
    struct queue spare_clusters;
    bool has_tried_all_sms;
};

struct dispatcher {
    const gpux_arch *arch;
    struct sm *sms;
    struct event_queue *event_queue; /* its alarm is set when a launch's last block has ended */
    struct resources *room;          /* by SM; a block takes its part from dispatch to its end */
    struct residency *residencies;   /* by SM */
    struct pending_blocks *launches;
    uint32_t *fill_order; /* of the SMs */
    uint64_t block_latency;
    uint64_t free_at; /* in FINE_PARTS */
    uint32_t *limits; /* by SM, on its blocks; 0 for none */
    struct pool limit_orders;

    struct policy_instance policy;
    uint32_t after_last, *loads;
    uint64_t *with_room;
};

void dispatcher_init(struct dispatcher *dispatcher, struct policy_set *policy_set, struct sm *sms,
                     struct event_queue *event_queue, struct arena *arena);

void dispatcher_add(struct dispatcher *dispatcher, struct pending_blocks *pending,
                    struct sm_launch *launch, const gpux_launch_info *info,
                    const gpux_launch_config *config, uint64_t now);

/* A message for an SM to send, which sets its limit as it arrives. */
struct event *dispatcher_limit(struct dispatcher *dispatcher, uint32_t sm, uint32_t blocks,
                               uint64_t arrives);

/* Once the launch has ended. */
void dispatcher_remove(const struct pending_blocks *pending);
