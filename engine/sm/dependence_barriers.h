/* A warp's dependence barriers. Each counts the instructions under way that name it, and an
 * instruction that waits for it cannot issue until the count is zero. */
#pragma once

#include "base/bits.h"
#include "record/issue_control.h"

struct dependence_barriers {
    _Alignas(HOST_LINE) uint64_t
        entries[DEPENDENCE_BARRIERS];      /* the latest of the known ends, as in a scoreboard */
    uint16_t unknown[DEPENDENCE_BARRIERS]; /* instructions whose end is not known yet */
};

/* In all of these, `barrier` has one bit. */
static inline void barrier_extend(struct dependence_barriers *barriers, unsigned barrier,
                                  uint64_t entry) {
    uint64_t *latest = &barriers->entries[lowest_bit(barrier)];
    *latest = max_u64(*latest, entry);
}

static inline void barrier_acquire(struct dependence_barriers *barriers, unsigned barrier) {
    barriers->unknown[lowest_bit(barrier)]++;
}

/* Whether that was the last whose end was not known. */
static inline bool barrier_release(struct dependence_barriers *barriers, unsigned barrier,
                                   uint64_t entry) {
    barrier_extend(barriers, barrier, entry);
    return --barriers->unknown[lowest_bit(barrier)] == 0;
}

static inline uint64_t barriers_latest(const struct dependence_barriers *barriers, unsigned mask,
                                       uint64_t if_unknown) {
    uint64_t latest = 0;
    EACH_BIT (i, mask)
        latest = max_u64(latest, barriers->unknown[i] ? if_unknown : barriers->entries[i]);
    return latest;
}
