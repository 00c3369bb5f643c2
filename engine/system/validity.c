#include "system/system.h"

static uint32_t place_of(const struct invalid_arrays *invalid, uint64_t array) {
    uint32_t place = 0;
    while (place < invalid->addresses.count && invalid->addresses.items[place] != array)
        place++;
    return place;
}

bool is_invalid(const struct invalid_arrays *invalid, uint64_t array) {
    return place_of(invalid, array) < invalid->addresses.count;
}

void invalidate(struct invalid_arrays *invalid, uint64_t array, struct arena *arena) {
    if (!is_invalid(invalid, array))
        *PUSH(arena, invalid->addresses) = array;
}

void revalidate(struct invalid_arrays *invalid, uint64_t array) {
    uint32_t place = place_of(invalid, array);
    if (place < invalid->addresses.count)
        invalid->addresses.items[place] = invalid->addresses.items[--invalid->addresses.count];
}

bool gpux_system_is_valid(const gpux_system *system, uint64_t address) {
    const struct region *array = heap_nearest(&system->heap, address);
    return !array || !is_invalid(&system->invalid, array->address);
}

void validity_follow_kernel(gpux_system *system, struct grid_launch *kernel) {
    if (system->invalid.addresses.count)
        system->invalid.follow_kernel(kernel);
}

void validity_follow_copy(gpux_system *system, const gpux_copy *copy) {
    const struct region *array = heap_nearest(&system->heap, copy->to);
    if (!region_holds(array, copy->to, copy->bytes))
        return;
    if (!copy->is_fill && !gpux_system_is_valid(system, copy->from))
        invalidate(&system->invalid, array->address, &system->arena);
    else if (copy->bytes == array->size)
        revalidate(&system->invalid, array->address);
}

struct host_copy {
    gpux_system *system;
    const gpux_copy *copy;
};

static void follow(void *context) {
    const struct host_copy *host = context;
    validity_follow_copy(host->system, host->copy);
}

gpux_status gpux_system_note_copy(gpux_system *system, const gpux_copy *copy, gpux_error *error) {
    struct host_copy host = {system, copy};
    return trap_run(&system->trap, error, follow, &host);
}
