/* The SM emits each event once, to a list of observers: its policies, and the launch's profilers
 * and timelines. The model tests one mask before it emits, so what no one observes costs nothing.
 */
#pragma once

#include "base/observers.h"
#include "sm/sm.h"

/* A bit each. The comments name the fields that an event has besides `counters` and `cycle`. */
enum sm_event_kind {
    ON_LAUNCH_START = 1 << 0, /* order: that of its first block here */
    ON_BLOCK_START = 1 << 1,  /* order */
    ON_BLOCK_END = 1 << 2,    /* order */
    ON_WARP_START = 1 << 3,   /* warp */
    ON_WARP_END = 1 << 4,     /* warp; `cycle` is the first after its life */
    ON_ISSUE = 1 << 5,        /* warp, before anything is accounted or executed */
    ON_THROTTLE = 1 << 6,     /* warp: its scheduler passes it over, before its wait is accounted */
    ON_STALL = 1 << 7,    /* warp, counter: it is in that state from `cycle` as far as accounted */
    ON_GATE = 1 << 8,     /* warp: a gate of its partition is about to change without an issue */
    ON_COUNT = 1 << 9,    /* origin, counter, amount; access, unless a fill caused it */
    ON_L1_HIT = 1 << 10,  /* access, at the request that has been served */
    ON_L1_MISS = 1 << 11, /* likewise */
    ON_L1_LINE = 1 << 12, /* line: it is in L1, and may just have come; warp, if one asked */
    ON_L1_RESET = 1 << 13
};

struct sm_event {
    enum sm_event_kind kind;
    uint64_t cycle;
    struct counters *counters; /* of its launch */
    const struct block_order *order;
    const struct warp *warp;
    const struct queued_access *access;
    struct request_origin origin;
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
uint16_t observed_kinds(const struct sm *sm, const struct counters *counters);

SELDOM_CALLED void sm_emit(struct sm *sm, const struct sm_event *event);

/* The rest are the event's fields, which are not evaluated unless its kind is in `observed`. */
#define EMIT(sm, observed, event_kind, ...)                                     \
    do {                                                                        \
        if ((observed) & (event_kind))                                          \
            sm_emit(sm, &(struct sm_event){.kind = (event_kind), __VA_ARGS__}); \
    } while (0)

#define EMIT_OF_WARP(sm, its_warp, event_kind, its_cycle)            \
    EMIT(sm, (its_warp)->observed, event_kind, .cycle = (its_cycle), \
         .counters = (its_warp)->counters, .warp = (its_warp))
