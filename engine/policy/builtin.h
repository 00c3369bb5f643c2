/* The policies that are built in. To add one, define NAME_policy in a file of this folder, and add
 * a row here. Each key's first row is its default. */
#pragma once

#include "arch/arch.h"

// clang-format off
#define BUILTIN_POLICIES(ROW) \
    /* role, NAME, alias */ \
    ROW(SCHEDULER, greedy, "gto") \
    ROW(SCHEDULER, round_robin, "lrr") \
    ROW(SCHEDULER, oldest_first, NULL) \
    ROW(SCHEDULER, greedy_youngest, NULL) \
    ROW(SCHEDULER, two_level, NULL) \
    ROW(SCHEDULER, warp_limiting, "swl") \
    ROW(PLACEMENT, emptiest, NULL) \
    ROW(PLACEMENT, in_turn, NULL) \
    ROW(PLACEMENT, hashed, NULL) \
    ROW(OBSERVER, none, NULL) \
    ROW(BYPASS, none, NULL) \
    ROW(PREFETCHER, none, NULL) \
    ROW(PREFETCHER, next_line, NULL) \
    ROW(REPLACEMENT, lru, NULL) \
    ROW(REPLACEMENT, fifo, NULL) \
    ROW(REPLACEMENT, random, NULL) \
    ROW(REPLACEMENT, rrip, "srrip") \
    ROW(DISPATCHER, spread, NULL) \
    ROW(DISPATCHER, packed, NULL) \
    ROW(INSTRUCTION, none, NULL)
// clang-format on

#define DECLARE_POLICY(role, name, alias) extern const gpux_policy name##_policy;
BUILTIN_POLICIES(DECLARE_POLICY) // NOLINT(readability-redundant-declaration)

enum role {
    AS_SCHEDULER,
    AS_PLACEMENT,
    AS_OBSERVER,
    AS_BYPASS,
    AS_PREFETCHER,
    AS_REPLACEMENT,
    AS_DISPATCHER,
    AS_INSTRUCTION
};

/* The places for a policy. Each has a key. */
enum policy_slot {
    SLOT_SCHEDULER,
    SLOT_PLACEMENT,
    SLOT_OBSERVER,
    SLOT_BYPASS,
    SLOT_PREFETCHER,
    SLOT_L1,
    SLOT_L2,
    SLOT_L3,
    SLOT_DISPATCHER,
    SLOT_INSTRUCTION,
    SLOT_COUNT
};

struct builtin {
    struct choice choice;
    enum role role;
    const gpux_policy *policy;
};

/* The index-th of its role; NULL past the last. */
const struct builtin *builtin_at(enum role role, size_t index);

/* Whether it is known to keep no state, hear nothing and call no gpux_site function. Its SM then
 * needs no hooks, and can run on any host thread. */
bool is_plain(const gpux_policy *policy);

/* What schedulers, placements and dispatchers share. */
static inline bool is_candidate(const gpux_candidates *c, uint32_t position) {
    return (c->ready[position / 64] & bit(position % 64)) != 0;
}

static inline uint32_t first_candidate(const gpux_candidates *c) {
    uint32_t word = 0;
    while (!c->ready[word])
        word++;
    return word * 64 + lowest_bit(c->ready[word]);
}

/* The first from a position on, or GPUX_IDLE. */
static inline uint32_t candidate_from(const gpux_candidates *c, uint32_t from) {
    for (; from / 64 < c->words; from = (from | 63) + 1) {
        uint64_t ahead = c->ready[from / 64] >> from % 64;
        if (ahead)
            return from + lowest_bit(ahead);
    }
    return GPUX_IDLE;
}

static inline bool last_is_candidate(const gpux_candidates *c) {
    return c->last_is_resident && is_candidate(c, c->after_last - 1);
}

static inline uint32_t last_or_first_candidate(const gpux_candidates *c) {
    uint32_t first = first_candidate(c);
    return last_is_candidate(c) ? c->after_last - 1 : first;
}

/* Goes round the candidates. */
uint32_t pick_next(gpux_site *site, gpux_candidates *c);
uint32_t pick_first(gpux_site *site, gpux_candidates *c);

/* The value of one of the site's arch's whole-numbered keys. */
int64_t setting_of(const gpux_site *site, const char *key);
