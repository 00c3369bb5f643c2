/* An SM's policies other than the plain ones: their decisions, ticks and prefetches. They get
 * their events through policy_observer.c. */
#pragma once

#include "base/observers.h"
#include "sm/sm.h"

enum { MAX_PREFETCHES = 64, SM_WIDE_POLICIES = 4 };

/* A place in L1, and who last filled it. */
struct filled_line {
    uint64_t tag, warp_id;
    uint32_t partition;
};

struct sm_policies {
    struct policy_set *policy_set;
    struct policy_instance placement, observer, bypass, prefetcher;
    uint64_t now, next_tick;
    uint32_t after_last_placed;
    uint32_t *loads;           /* by partition, for the placement policy */
    uint64_t *counts;          /* the SM's share so far, if any policy has a period */
    struct filled_line *lines; /* if any policy wants fills or evictions */

    /* Asked for in this cycle. They wait for its end, when L1 is in the middle of nothing. */
    uint32_t prefetch_count;
    struct prefetch {
        uint64_t address;
        struct request_origin origin;
    } prefetches[MAX_PREFETCHES];
};

void policies_init(struct sm *sm, struct policy_set *policy_set, struct arena *arena);

/* The SM-wide ones, and then each partition's scheduler. */
struct policy_instance *policy_at(const struct sm *sm, uint32_t index);

/* sm_run, for an SM that has policies. */
void policies_run(struct sm *sm, uint64_t end);

static inline uint64_t policies_next_tick(const struct sm *sm) {
    return sm->blocks ? sm->policies->next_tick : NEVER;
}

/* What a policy has learnt may change an idling scheduler's mind. */
void wake_idling_schedulers(struct sm *sm, uint64_t when);

/* NULL leaves the choice to the SM. */
SELDOM_CALLED struct partition *policies_place(struct sm *sm, const struct warp *warp);

/* As a global or local access is queued: asks which of its requests bypass L1. */
SELDOM_CALLED void policies_see_access(struct sm *sm, struct queued_access *access);

/* policy_observer.c: the fields that describe the access's index-th request. */
gpux_notice notice_of_request(const struct sm *sm, const struct queued_access *access,
                              uint32_t index);
