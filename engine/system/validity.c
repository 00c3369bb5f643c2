#include "system/device.h"

static uint32_t place_of(const struct invalid_arrays *invalid, uint64_t array) {
    uint32_t place = 0;
    while (place < invalid->count && invalid->addresses[place] != array)
        place++;
    return place;
}

bool is_invalid(const struct invalid_arrays *invalid, uint64_t array) {
    return place_of(invalid, array) < invalid->count;
}

void invalidate(struct invalid_arrays *invalid, uint64_t array, struct arena *arena) {
    if (is_invalid(invalid, array))
        return;
    invalid->addresses = arena_make_room(arena, invalid->addresses, invalid->count,
                                         &invalid->capacity, sizeof *invalid->addresses);
    invalid->addresses[invalid->count++] = array;
}

void revalidate(struct invalid_arrays *invalid, uint64_t array) {
    uint32_t place = place_of(invalid, array);
    if (place < invalid->count)
        invalid->addresses[place] = invalid->addresses[--invalid->count];
}

bool gpux_system_is_valid(const gpux_system *system, uint64_t address) {
    const struct region *array =
        system->invalid.count ? heap_nearest(&system->heap, address) : NULL;
    return !array || !is_invalid(&system->invalid, array->address);
}

void validity_follow_copy(gpux_device *device, const gpux_copy *copy) {
    gpux_system *system = device->system;
    const struct region *array = heap_nearest(&system->heap, copy->to);
    if (!region_holds(array, copy->to, copy->bytes))
        return;
    if (!copy->is_fill && !gpux_system_is_valid(system, copy->from))
        invalidate(&system->invalid, array->address, &system->arena);
    else if (copy->bytes == array->size)
        revalidate(&system->invalid, array->address);
}

struct host_copy {
    gpux_device *device;
    const gpux_copy *copy;
};

static void follow(void *context) {
    const struct host_copy *host = context;
    validity_follow_copy(host->device, host->copy);
}

gpux_status gpux_system_note_copy(gpux_system *system, const gpux_copy *copy, gpux_error *error) {
    struct host_copy host = {system->devices, copy};
    return system->invalid.count ? trap_run(&system->trap, error, follow, &host) : GPUX_OK;
}
