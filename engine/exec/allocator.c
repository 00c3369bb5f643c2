/* malloc and free, in blocks whose sizes are powers of two. All of their state is in the heap,
 * where a kernel can damage it, so every offset that is read there is checked. */
#include "exec/system.h"

#include <inttypes.h>
#include <string.h>

enum { ORDERS = 36, SMALLEST = 16, IN_USE = 0x600DB10C };

struct heap_state {
    uint64_t used; /* or the address of a larger array, which takes this heap's place */
    uint64_t spare[ORDERS + 1]; /* by order, a free block's offset or 0 */
};

struct header {
    uint64_t next_spare;
    uint32_t order, mark;
};

struct malloc_heap {
    uint64_t address, size;
    uint8_t *host;
    struct heap_state state;
};

static bool open_heap_at(struct malloc_heap *heap, const struct grid *grid, uint64_t start) {
    const struct region *array = heap_nearest(grid->heap, start);
    if (!region_holds(array, start, sizeof heap->state))
        return false;
    *heap = (struct malloc_heap){.address = start,
                                 .size = array->size - (start - array->address),
                                 .host = array->host + (start - array->address)};
    memcpy(&heap->state, heap->host, sizeof heap->state);
    return true;
}

/* False if there is no heap to speak of. */
static bool open_heap(struct malloc_heap *heap, const struct grid *grid) {
    return open_heap_at(heap, grid, grid->variables + grid->program->variable_bytes) &&
           (!(heap->state.used >> ARRAY_SHIFT) || open_heap_at(heap, grid, heap->state.used));
}

static struct header header_at(const struct malloc_heap *heap, uint64_t offset) {
    struct header header = {.order = ORDERS};
    if (offset >= sizeof heap->state && offset <= heap->size - sizeof header)
        memcpy(&header, heap->host + offset, sizeof header);
    return header;
}

static void write_back(const struct malloc_heap *heap, uint64_t offset, struct header header) {
    memcpy(heap->host + offset, &header, sizeof header);
    memcpy(heap->host, &heap->state, sizeof heap->state);
}

uint64_t system_allocate(const struct caller *caller, uint64_t bytes) {
    struct malloc_heap heap;
    uint32_t order = 0;
    while (order < ORDERS && (uint64_t)SMALLEST << order < bytes)
        order++;
    if (order == ORDERS || !open_heap(&heap, caller->warp->grid))
        return 0;
    uint64_t offset = heap.state.spare[order];
    if (offset) {
        struct header header = header_at(&heap, offset);
        if (header.order != order || header.mark)
            exec_fault(caller->warp, caller->instruction, caller->lane,
                       "finds malloc's heap overwritten");
        heap.state.spare[order] = header.next_spare;
    } else {
        uint64_t size = sizeof(struct header) + ((uint64_t)SMALLEST << order);
        offset = max_u64(heap.state.used, sizeof heap.state);
        if (offset > heap.size || size > heap.size - offset)
            return 0;
        heap.state.used = offset + size;
    }
    write_back(&heap, offset, (struct header){0, order, IN_USE});
    return heap.address + offset + sizeof(struct header);
}

void system_free(const struct caller *caller, uint64_t address) {
    struct malloc_heap heap;
    struct header header = {0};
    uint64_t offset = 0;
    if (!address)
        return;
    if (open_heap(&heap, caller->warp->grid)) {
        offset = address - heap.address - sizeof header;
        header = header_at(&heap, offset);
    }
    if (header.mark != IN_USE || header.order >= ORDERS)
        exec_fault(caller->warp, caller->instruction, caller->lane,
                   "frees 0x%" PRIx64 ", which is not from its module's malloc, or was freed",
                   address);
    header = (struct header){heap.state.spare[header.order], header.order, 0};
    heap.state.spare[header.order] = offset;
    write_back(&heap, offset, header);
}
