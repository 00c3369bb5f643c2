/* The steps of a partition's cycle, which are compiled into each way of running it. */
#pragma once

#include "sm/internal.h"

enum { MAX_WORDS = MAX_WARPS / 64 };

static ALWAYS_INLINE void admit(struct partition *partition, size_t word, uint64_t arrived,
                                uint64_t now) {
    EACH_BIT (i, arrived) {
        struct warp *warp = partition->warps[word * 64 + i];
        warp->closed_before = gate_closed_before(&partition->units[warp->unit]->gate, now);
        partition->sets[word].ready[warp->unit] |= bit((unsigned)i);
    }
}

/* partition.c */
void admit_timed_warps(struct partition *partition, uint64_t now);

static ALWAYS_INLINE void admit_due_warps(struct partition *partition, uint64_t now) {
    if (partition->next_due <= now)
        admit_timed_warps(partition, now);
    admit(partition, 0, partition->soon.warps[now % SOON], now);
    partition->soon.warps[now % SOON] = 0;
    partition->soon.cycles &= ~(1U << now % SOON);
}

/* When the next warp is due, once those of this cycle have been admitted. */
static ALWAYS_INLINE uint64_t next_arrival(const struct partition *partition, uint64_t now) {
    uint64_t twice = partition->soon.cycles * (bit(SOON) + 1);
    return min_u64(partition->next_due, twice ? now + lowest_bit(twice >> now % SOON) : NEVER);
}

static ALWAYS_INLINE bool find_issuable(const struct partition *partition, uint64_t now,
                                        uint32_t words, unsigned first_unit, uint64_t *issuable) {
    uint64_t any = 0;
    for (uint32_t word = 0; word < words; word++) {
        uint64_t warps = 0;
        for (unsigned u = first_unit; u < UNIT_COUNT; u++)
            warps |= partition->sets[word].ready[u] &
                     -(uint64_t)(partition->units[u]->gate.opens_at <= now);
        any |= issuable[word] = warps;
    }
    return any != 0;
}

static ALWAYS_INLINE struct warp *take_overdue(struct partition *partition,
                                               const uint64_t *issuable) {
    struct warp *warp = partition->overdue;
    if (!warp || !(issuable[warp->position / 64] & bit(warp->position % 64)))
        return NULL;
    partition->overdue = NULL;
    return warp;
}

static ALWAYS_INLINE gpux_candidates candidates_of(const struct partition *partition,
                                                   const uint64_t *issuable, uint32_t words,
                                                   uint64_t now) {
    return (gpux_candidates){.ready = issuable,
                             .words = words,
                             .count = partition->count,
                             .after_last = partition->after_last,
                             .last_is_resident = partition->last_is_resident,
                             .cycle = now};
}

/* partition.c */
void favour_longest_waiting(struct partition *partition);

static ALWAYS_INLINE void issue_from(struct sm *sm, struct partition *partition, struct warp *warp,
                                     uint64_t now) {
    partition->sets[warp->position / 64].ready[warp->unit] &= ~bit(warp->position % 64);
    partition->after_last = warp->position + 1;
    partition->last_is_resident = true;
    warp_issue(sm, warp, now);
    if (sm->issued->events & DID_SPIN)
        favour_longest_waiting(partition);
}
