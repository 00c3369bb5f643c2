/* Counts allocations, and makes them fail. The linker sends the engine's calls of malloc, calloc,
 * realloc, free and pthread_create here, and the tests' own too. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Counting from 1, the n-th from now fails, and with `for_good` so do all after it. */
void allocations_fail_at(uint64_t n, bool for_good);

struct allocations {
    uint64_t refused;
    int64_t unfreed;
};

/* What has happened since then. No more fail. */
struct allocations allocations_recover(void);
