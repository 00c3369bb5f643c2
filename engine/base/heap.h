/* The global memory of a system's GPUs and host. Each array has a range of addresses to itself,
 * so an index that runs off one array cannot land in the next; the caches see each owner's arrays
 * packed end to end. */
#pragma once

#include "base/bits.h"
#include "gpux.h"

enum { ARRAY_SHIFT = 40, STORE_SHIFT = 55 };

/* The ranges that a heap with placed arrays leaves to the addresses of a host process. */
enum { PROCESS_RANGES = 255 };

struct region {
    uint64_t address, size;
    uint64_t physical;
    uint8_t *host;   /* NULL once released */
    bool is_invalid; /* sampling skipped work that writes it, or it was computed from such an array
                      */
};

/* The memory of one GPU, or of the host. */
struct store {
    uint64_t used, limit;
    uint64_t base, next_offset; /* physical */
};

struct regions {
    struct region *items;
    size_t count, capacity;
};

struct heap {
    struct regions arrays;   /* array n starts at (skipped + n + 1) << ARRAY_SHIFT */
    uint64_t skipped;        /* 0 or PROCESS_RANGES */
    struct regions borrowed; /* in the skipped ranges, by address; their bytes are not ours */
    size_t invalid_count;
};

gpux_status heap_allocate(struct heap *heap, struct store *store, uint64_t bytes, uint64_t *address,
                          gpux_error *error);

/* As gpux_device_place. */
gpux_status heap_place(struct heap *heap, struct store *store, const gpux_placement *placement,
                       gpux_error *error);

/* `store` is the one that the array came from. */
void heap_release(struct heap *heap, struct store *store, uint64_t address);
void heap_free(struct heap *heap);

static inline void heap_set_invalid(struct heap *heap, struct region *array, bool is_invalid) {
    heap->invalid_count += (size_t)is_invalid - array->is_invalid;
    array->is_invalid = is_invalid;
}

/* The array, released or not, that the caches see at an address, or NULL. The search goes round
 * from the array that `*hint` numbers, and leaves that at the one found. */
const struct region *heap_at_physical(const struct heap *heap, uint64_t physical, size_t *hint);

struct region *heap_nearest_borrowed(const struct heap *heap, uint64_t address);

static inline bool heap_is_borrowed(const struct heap *heap, uint64_t address) {
    return (address >> ARRAY_SHIFT) - 1 < heap->skipped;
}

/* The array that starts closest to the address, released or not, or NULL. */
static inline struct region *heap_nearest(const struct heap *heap, uint64_t address) {
    uint64_t index = ((address + bit(ARRAY_SHIFT - 1)) >> ARRAY_SHIFT) - 1 - heap->skipped;
    return index < heap->arrays.count ? &heap->arrays.items[index]
                                      : heap_nearest_borrowed(heap, address);
}

static inline bool region_holds(const struct region *region, uint64_t address, uint64_t bytes) {
    return region && region->host && bytes <= region->size &&
           address - region->address <= region->size - bytes;
}
