#include "base/heap.h"

#include "base/trap.h"

#include <inttypes.h>
#include <stdlib.h>

enum { ALIGNMENT = 512, MAX_ARRAYS = 1 << 22, PROCESS_BITS = 47 };

/* Makes sure that there is an item at the index. Those that it adds are no arrays. */
static bool extend(struct regions *list, size_t index) {
    if (index >= list->capacity) {
        size_t capacity = 2 * index + 16;
        struct region *items = realloc(list->items, capacity * sizeof *items);
        if (!items)
            return false;
        list->items = items;
        list->capacity = capacity;
    }
    while (list->count <= index)
        list->items[list->count++] = (struct region){0};
    return true;
}

static gpux_status add(struct regions *list, size_t index, struct store *store,
                       const gpux_placement *array, gpux_error *error) {
    uint64_t bytes = array->bytes;
    if (bytes > store->limit - store->used)
        return error_set(error, GPUX_INFEASIBLE,
                         "an array of %" PRIu64 " bytes does not fit: %" PRIu64
                         " of dram.size's %" PRIu64 " are free",
                         bytes, store->limit - store->used, store->limit);
    if (bytes >= bit(ARRAY_SHIFT - 1) || index >= MAX_ARRAYS ||
        store->next_offset + bytes >= bit(STORE_SHIFT))
        return error_set(error, GPUX_INVALID,
                         "a device can make at most %d arrays, each under 512 GiB", MAX_ARRAYS);
    uint8_t *own = array->memory ? NULL : calloc(max_u64(bytes, 1), 1);
    if (!(own || array->memory) || !extend(list, index)) {
        free(own);
        return error_no_memory(error);
    }
    list->items[index] = (struct region){array->address, bytes, store->base + store->next_offset,
                                         own ? own : array->memory, false};
    store->used += bytes;
    store->next_offset += round_up(bytes, ALIGNMENT);
    return GPUX_OK;
}

gpux_status heap_allocate(struct heap *heap, struct store *store, uint64_t bytes, uint64_t *address,
                          gpux_error *error) {
    size_t index = heap->arrays.count;
    gpux_placement array = {.address = (heap->skipped + index + 1) << ARRAY_SHIFT, .bytes = bytes};
    gpux_status status = add(&heap->arrays, index, store, &array, error);
    if (!status)
        *address = array.address;
    return status;
}

static bool can_borrow(const struct regions *borrowed, const gpux_placement *array) {
    const struct region *last = borrowed->count ? &borrowed->items[borrowed->count - 1] : NULL;
    return array->address >= (last ? last->address + max_u64(last->size, 1) : bit(ARRAY_SHIFT)) &&
           array->address < bit(PROCESS_BITS) && array->bytes <= bit(PROCESS_BITS) - array->address;
}

static bool is_vacant(const struct regions *arrays, uint64_t address, uint64_t index) {
    return address % bit(ARRAY_SHIFT) == 0 && index < MAX_ARRAYS &&
           (index >= arrays->count || !arrays->items[index].host);
}

gpux_status heap_place(struct heap *heap, struct store *store, const gpux_placement *placement,
                       gpux_error *error) {
    if (!heap->skipped && heap->arrays.count)
        return error_set(error, GPUX_INVALID, "cannot place arrays on a device that has others");
    heap->skipped = PROCESS_RANGES;
    uint64_t index = (placement->address >> ARRAY_SHIFT) - 1 - heap->skipped;
    if (placement->memory && can_borrow(&heap->borrowed, placement))
        return add(&heap->borrowed, heap->borrowed.count, store, placement, error);
    if (!placement->memory && is_vacant(&heap->arrays, placement->address, index))
        return add(&heap->arrays, index, store, placement, error);
    return error_set(error, GPUX_INVALID, "cannot place an array at 0x%" PRIx64,
                     placement->address);
}

struct region *heap_nearest_borrowed(const struct heap *heap, uint64_t address) {
    const struct regions *list = &heap->borrowed;
    size_t low = 0, high = list->count; /* those before `low` start at or below the address */
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (list->items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    struct region *array = low ? &list->items[low - 1] : NULL;
    return array && address - array->address < bit(ARRAY_SHIFT - 1) ? array : NULL;
}

const struct region *heap_at_physical(const struct heap *heap, uint64_t physical, size_t *hint) {
    size_t own = heap->arrays.count, count = own + heap->borrowed.count;
    for (size_t tried = 0; tried < count; tried++, *hint = (*hint + 1) % count) {
        const struct region *array =
            *hint < own ? &heap->arrays.items[*hint] : &heap->borrowed.items[*hint - own];
        if (physical - array->physical < array->size)
            return array;
    }
    return NULL;
}

void heap_release(struct heap *heap, struct store *store, uint64_t address) {
    struct region *array = heap_nearest(heap, address);
    if (address >> ARRAY_SHIFT > heap->skipped)
        free(array->host);
    array->host = NULL;
    heap_set_invalid(heap, array, false);
    store->used -= array->size;
}

void heap_free(struct heap *heap) {
    for (size_t i = 0; i < heap->arrays.count; i++)
        free(heap->arrays.items[i].host);
    free(heap->arrays.items);
    free(heap->borrowed.items);
}
