/* A device's global memory. Each array has a stretch of addresses to itself, so an index that
 * runs off one array cannot land in the next; the caches see the arrays packed end to end. */
#pragma once

#include "base/bits.h"
#include "gpux.h"

enum { ARRAY_SHIFT = 40 };

struct region {
    uint64_t address, size;
    uint64_t physical;
    uint8_t *host; /* NULL once released */
};

struct heap {
    struct region *arrays; /* array n starts at (n + 1) << ARRAY_SHIFT */
    size_t count, capacity;
    uint64_t used, limit, next_physical;
};

gpux_status heap_allocate(struct heap *heap, uint64_t bytes, uint64_t *address, gpux_error *error);
gpux_status heap_release(struct heap *heap, uint64_t address, gpux_error *error);
void heap_free(struct heap *heap);

/* The array that starts closest to the address, released or not, or NULL. */
static inline const struct region *heap_nearest(const struct heap *heap, uint64_t address) {
    uint64_t index = ((address + bit(ARRAY_SHIFT - 1)) >> ARRAY_SHIFT) - 1;
    return index < heap->count ? &heap->arrays[index] : NULL;
}

static inline bool region_holds(const struct region *region, uint64_t address, uint64_t bytes) {
    return region && region->host && bytes <= region->size &&
           address - region->address <= region->size - bytes;
}
