/* What an SM asks and tells its policies. An SM whose policies are all plain has no hooks, and the
 * model calls these only for one that has. */
#pragma once

#include "base/observers.h"
#include "sm/sm.h"

enum { MAX_PREFETCHES = 64 };

/* A place in L1, and who last filled it. */
struct filled_line {
    uint64_t tag, warp_id;
    uint32_t partition;
};

struct hooks {
    struct policy_set *policy_set;
    struct policy_instance placement, observer, bypass, prefetcher;
    unsigned notices; /* that any of the SM's policies wants */
    uint64_t now, next_tick;
    uint32_t pc; /* of the instruction that is issuing */
    uint32_t after_last_placed;
    uint32_t *loads;           /* by partition, for the placement policy */
    uint64_t *counts;          /* the SM's share so far, if any policy has a period */
    struct filled_line *lines; /* if any policy hears of them */

    /* Asked for in this cycle. They wait for its end, when L1 is in the middle of nothing. */
    uint32_t prefetch_count;
    struct prefetch {
        uint64_t address;
        struct counters *counters;
    } prefetches[MAX_PREFETCHES];
};

/* hooks.c */
void hooks_init(struct sm *sm, struct policy_set *policy_set, struct arena *arena);

/* In place of sm_run. */
void hooks_run(struct sm *sm, uint64_t end);

static inline uint64_t hooks_next_tick(const struct sm *sm) {
    return sm->blocks ? sm->hooks->next_tick : NEVER;
}

/* To the scheduler of the partition, or with NULL to all of them, and to the other policies. */
void hooks_tell(struct sm *sm, struct partition *partition, struct counters *counters,
                gpux_notice *notice);

/* notices.c */
gpux_warp warp_describe(const struct warp *warp);
SELDOM_CALLED struct partition *hooks_place(struct sm *sm, const struct warp *warp);
SELDOM_CALLED void hooks_block(struct sm *sm, const struct block_order *order,
                               gpux_notice_kind kind);
SELDOM_CALLED void hooks_warp(struct sm *sm, const struct warp *warp, gpux_notice_kind kind);
void hooks_issue(struct sm *sm, const struct warp *warp);
SELDOM_CALLED void hooks_enqueued(struct sm *sm, struct queued_access *access);
SELDOM_CALLED void hooks_read(struct sm *sm, const struct queued_access *access,
                              const struct lookup *lookup);

/* The line is in L1, and may just have come. `warp` is NULL if none asked for it. */
SELDOM_CALLED void hooks_placed(struct sm *sm, struct line line, const struct warp *warp,
                                struct counters *counters);
SELDOM_CALLED void hooks_emptied(const struct sm *sm);

/* guided.c: in place of partition_step. */
void partition_step_guided(struct sm *sm, struct partition *partition, uint64_t now);
