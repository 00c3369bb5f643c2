/* The built-in policies, which arch/choices.h lists, and what they share. */
#pragma once

#include "arch/arch.h"
#include "arch/choices.h"

#define DECLARE_POLICY(name, alias) extern const gpux_policy name##_policy;
#define DECLARE_POLICIES(role, name) role##_POLICIES(DECLARE_POLICY)
POLICY_ROLES(DECLARE_POLICIES) // NOLINT(readability-redundant-declaration)

/* Each role's policies in the order of its list, and then NULL. */
extern const gpux_policy *const *const builtin_policies[ROLE_COUNT];

/* Whether it is known to keep no state, take no notices and call no gpux_site function. Its SM then
 * takes the short path, and can run on any host thread. */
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

static inline uint32_t last_or_youngest_candidate(const gpux_candidates *c) {
    uint32_t word = c->words - 1;
    while (word && !c->ready[word])
        word--;
    uint32_t youngest = word * 64 + highest_bit(c->ready[word]);
    return last_is_candidate(c) ? c->after_last - 1 : youngest;
}

/* The last warp unless it has yielded, or else the youngest of the oldest block, where those that
 * have yielded come last. */
static inline uint32_t unyielding_candidate(const gpux_candidates *c) {
    uint32_t last = c->after_last - 1;
    if (last_is_candidate(c) && !(c->yielded[last / 64] & bit(last % 64)))
        return last;
    uint32_t first = first_candidate(c), youngest = first, unyielding = GPUX_IDLE;
    for (uint64_t word = first / 64, ends = 0, from = ~low_bits(first % 64); !ends; word++) {
        ends = c->block_ends[word] & from;
        uint64_t of_block = c->ready[word] & (ends ^ (ends - 1)),
                 left = of_block & ~c->yielded[word];
        youngest = of_block ? (uint32_t)word * 64 + highest_bit(of_block) : youngest;
        unyielding = left ? (uint32_t)word * 64 + highest_bit(left) : unyielding;
        from = UINT64_MAX;
    }
    return unyielding == GPUX_IDLE ? youngest : unyielding;
}

/* Goes round the candidates. */
uint32_t pick_next(gpux_site *site, gpux_candidates *c);
uint32_t pick_first(gpux_site *site, gpux_candidates *c);
