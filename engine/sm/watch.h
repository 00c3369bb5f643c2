/* What an SM tells observers. The model calls these only for a warp that has a watch, and they
 * change nothing that it reads. */
#pragma once

#include "base/observers.h"
#include "sm/sm.h"

#include <string.h>

/* Gives each warp of a new block a watch, if an observer wants to hear of this SM. */
SELDOM_CALLED void watch_attach(struct block *block, struct kernel_launch *launch, uint32_t sm);

/* The cycles since `from` have just been booked to `state`. */
SELDOM_CALLED void watch_stall(const struct warp *warp, enum counter state, uint64_t from);

/* Before anything of the issue has been booked or executed. */
SELDOM_CALLED void watch_issue(const struct sm *sm, const struct warp *warp, uint64_t now);

/* Before book_ready_wait, for a warp that is passed over. */
SELDOM_CALLED void watch_ready_wait(const struct sm *sm, const struct warp *warp, uint64_t now);

/* Before one of the partition's gates changes for another reason than an issue. */
SELDOM_CALLED void watch_ready_warps(const struct partition *partition, uint64_t now);

/* Before the warp leaves its block. */
SELDOM_CALLED void watch_end(const struct warp *warp, uint64_t end);

/* The counters of shared memory and L1. What they gain in a step belongs to that step's access. */
struct stage_counts {
    uint64_t count[COUNT_L1_BUSY + 1 - COUNT_SHARED_REQUESTS];
};

static inline struct stage_counts stage_counts_of(const struct counters *counters) {
    struct stage_counts counts;
    memcpy(counts.count, &counters->count[COUNT_SHARED_REQUESTS], sizeof counts.count);
    return counts;
}

SELDOM_CALLED void watch_enqueued(const struct warp *warp, struct queued_access *access,
                                  const struct stage_counts *before);

/* For a fill that no warp waits for. What it gains goes to the launch's latest access on the SM. */
SELDOM_CALLED void watch_prefetched(const struct sm *sm, struct counters *counters,
                                    const struct stage_counts *before);

/* In place of l1_serve. */
SELDOM_CALLED uint64_t watch_l1_serve(struct sm *sm, struct queued_access *access, uint64_t now);
