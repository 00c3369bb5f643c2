/* The arrays whose contents are not valid: skipped work should have written them, or they were
 * computed from such an array. */
#pragma once

#include "base/arena.h"
#include "base/heap.h"

struct grid_launch;

struct invalid_arrays {
    VECTOR(uint64_t) addresses;

    /* Marks the outputs that a kernel would compute from them. Sampling sets it, as only sampling
     * makes the first array invalid. */
    void (*follow_kernel)(struct grid_launch *kernel);
};

/* `array` is an array's first address. */
bool is_invalid(const struct invalid_arrays *invalid, uint64_t array);
void invalidate(struct invalid_arrays *invalid, uint64_t array, struct arena *arena);
void revalidate(struct invalid_arrays *invalid, uint64_t array);

/* For a kernel that starts, and a copy that ends. They may raise the system's trap. */
void validity_follow_kernel(gpux_system *system, struct grid_launch *kernel);
void validity_follow_copy(gpux_system *system, const gpux_copy *copy);
