/* Replacement policies. A policy keeps one number, a rank, for each line of a set. */
#pragma once

#include "arch/arch.h"

struct replacement {
    struct choice choice;

    /* Both get the line's rank, and a count of the cache's accesses that only rises. */
    void (*on_fill)(uint64_t *rank, uint64_t tick);
    void (*on_hit)(uint64_t *rank, uint64_t tick);

    /* Called only on a full set. */
    uint32_t (*victim)(const uint64_t *ranks, uint32_t ways, uint64_t tick);
};

extern const struct replacement replacements[];
const struct choice *replacement_choice(size_t index);
