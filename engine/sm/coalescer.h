/* From a warp's addresses to the work that they make: lines of L1, or passes through the banks. */
#pragma once

#include "record/record.h"

/* The part of one line that a warp instruction touches. */
struct coalesced {
    uint64_t address, words;
    uint64_t lanes; /* only for an access that lists its addresses */
    uint8_t turns;  /* only for one that serialises: the most lanes on one word */
};

/* Gives the number of spans, in order of their first lanes. */
uint32_t coalesce(const struct access *access, uint64_t line_bytes, struct coalesced *spans);

/* The cycles that L1's banks need for the spans: the most words in one, and the most lines in one
 * of its tag banks. Both counts of banks are powers of two. */
uint32_t count_word_passes(const struct coalesced *spans, uint32_t count, uint32_t banks);
uint32_t count_tag_passes(const struct coalesced *spans, uint32_t count, unsigned line_shift,
                          uint32_t banks);

struct wavefronts {
    uint32_t needed, fewest;
};

struct wavefronts count_wavefronts(const struct access *access, uint32_t banks);

/* How many different addresses the lanes name. */
uint32_t count_addresses(const struct access *access);
