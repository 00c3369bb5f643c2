/* Warp schedulers. To add one, write a function and a row in scheduler.c. */
#pragma once

#include "arch/arch.h"

/* A partition's warps are numbered by age: 0 is the oldest. */
struct candidates {
    const uint64_t *ready; /* a bit for each warp that can issue now; at least one is set */
    uint32_t words;
    uint32_t after_last;   /* the first warp younger than the one that issued last */
    bool last_is_resident; /* then that one is after_last - 1 */
};

struct scheduler {
    struct choice choice;
    uint32_t (*pick)(const struct candidates *candidates);
};

extern const struct scheduler schedulers[];
const struct choice *scheduler_choice(size_t index);
