/* The one token for work that an instruction leaves to finish later. Whichever unit does a part of
 * the work holds the token, and reports to completion_arrive when that part is done. */
#pragma once

#include "sm/sm.h"

enum completion_kind {
    COMPLETES_LOAD,   /* or anything else that only writes registers */
    COMPLETES_STORE,  /* a global one, which fences wait for */
    COMPLETES_ATOMIC, /* beyond the SM */
    COMPLETES_COPY,   /* asynchronous; the token is kept until its group has been waited for */
    COMPLETES_ARRIVAL /* at an mbarrier; its parts are the warp's earlier copies */
};

struct completion {
    struct warp *warp;
    const struct timing_info *timing;
    uint64_t ready_at;
    uint32_t parts_due;
    uint8_t kind, wait_kind, write_barrier;
    bool is_reduction;               /* an atomic with no result, which an exit need not wait for */
    bool is_poll;                    /* as in l1.h */
    struct atomic_operation *atomic; /* NULL unless it has one with lanes */
    uint64_t warp_id;
    struct l1_misses misses;
    uint32_t queued_lines;      /* in L1's miss queue */
    uint64_t group;             /* of a copy or an arrival */
    struct completion *earlier; /* in the warp's `copies` */
};

/* A token for the instruction that the warp is issuing, with one part due. Its registers are
 * pending until all parts have arrived, and no earlier than `earliest`. */
struct completion *completion_new(struct sm *sm, struct warp *warp, enum completion_kind kind,
                                  const struct instruction_record *record, uint64_t earliest,
                                  uint64_t now);

/* One more part will be there in `ready_at`. */
void completion_arrive(struct sm *sm, struct completion *token, uint64_t ready_at, uint64_t now);

/* For DID_DEFER_ARRIVAL. */
void completion_defer_arrival(struct sm *sm, struct warp *warp, struct instruction_record *record,
                              uint64_t now);

/* When the warp's groups of copies before the last `open_groups` will have arrived; NEVER while
 * that is unknown. */
uint64_t copies_awaited(struct sm *sm, struct warp *warp, unsigned open_groups);

/* Frees the tokens of a warp's copies from this one on. */
void copies_forget(struct sm *sm, struct completion **from);
