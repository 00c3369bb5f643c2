/* The arrays whose contents are not valid: skipped work should have written them, or they were
 * computed from such an array. */
#pragma once

#include "base/arena.h"
#include "base/heap.h"

struct invalid_arrays {
    uint64_t *addresses;
    uint32_t count, capacity;
};

/* `array` is an array's first address. */
bool is_invalid(const struct invalid_arrays *invalid, uint64_t array);
void invalidate(struct invalid_arrays *invalid, uint64_t array, struct arena *arena);
void revalidate(struct invalid_arrays *invalid, uint64_t array);

/* For the bytes that the copy moves or fills. It may raise the system's trap. */
void validity_follow_copy(gpux_device *device, const gpux_copy *copy);
