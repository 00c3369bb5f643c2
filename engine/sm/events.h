/* The SM emits each event once, to a list of observers: its policies, and the launch's profilers
 * and timelines. The model tests one mask before it emits, so what no one observes costs nothing.
 */
#pragma once

#include "base/observers.h"
#include "sm/sm.h"

/* Each has its own bits, which are those of the notices that it gives to policies. The comments
 * name the fields that an event has besides `counters` and `cycle`. */
enum sm_event_kind {
    ON_LAUNCH_START = GPUX_ON_LAUNCH_START,    /* order: that of its first block here */
    ON_BLOCK_START = GPUX_ON_BLOCK_START,      /* order */
    ON_BLOCK_END = GPUX_ON_BLOCK_END,          /* order */
    ON_WARP_START = GPUX_ON_WARP_START,        /* warp */
    ON_WARP_END = GPUX_ON_WARP_END,            /* warp; `cycle` is the first after its life */
    ON_ISSUE = GPUX_ON_ISSUE | GPUX_ON_BRANCH, /* warp, before anything is accounted or executed */
    ON_L1_HIT = GPUX_ON_L1_HIT,                /* access, at the request that has been served */
    ON_L1_MISS = GPUX_ON_L1_MISS,              /* likewise */
    ON_L1_LINE =
        GPUX_ON_L1_FILL | GPUX_ON_L1_EVICT, /* line, which may be new; warp, if one asked */
    ON_L1_RESET = GPUX_ON_L1_EVICT << 1,
    ON_THROTTLE = ON_L1_RESET << 1, /* warp: its scheduler idles; before its wait is accounted */
    ON_STALL = ON_THROTTLE << 1,    /* warp, counter: its state from `cycle` as far as accounted */
    ON_GATE = ON_STALL << 1,    /* warp: a gate of its partition is to change without an issue */
    ON_COUNT = ON_GATE << 1,    /* pc, counter, amount; access, unless a fill caused it */
    ON_OPERANDS = ON_COUNT << 1 /* warp, amount: cycles more for which its access holds the unit */
};

struct sm_event {
    enum sm_event_kind kind;
    uint64_t cycle;
    struct counters *counters; /* of its launch */
    const struct block_order *order;
    const struct warp *warp;
    const struct queued_access *access;
    uint32_t pc;
    struct line line;
    enum counter counter;
    uint64_t amount;
};

struct sm_observer {
    /* The kinds that it wants from this SM, for the launch with these counters. */
    unsigned (*kinds)(const struct sm *sm, const struct counters *counters);
    void (*callback)(struct sm *sm, const struct sm_event *event);
};

extern const struct sm_observer policy_observer, launch_observer;

/* What any observer wants. */
unsigned observed_kinds(const struct sm *sm, const struct counters *counters);

NEVER_INLINE void sm_emit(struct sm *sm, const struct sm_event *event);

/* The rest are the event's fields, which are not evaluated unless its kind is in `observed`. */
#define EMIT(sm, observed, event_kind, ...)                                     \
    do {                                                                        \
        if (__builtin_expect((observed) & (event_kind), 0))                     \
            sm_emit(sm, &(struct sm_event){.kind = (event_kind), __VA_ARGS__}); \
    } while (0)

#define EMIT_OF_WARP(sm, its_warp, event_kind, its_cycle)            \
    EMIT(sm, (its_warp)->observed, event_kind, .cycle = (its_cycle), \
         .counters = (its_warp)->counters, .warp = (its_warp))
