#include "system/system.h"

#include <inttypes.h>
#include <string.h>

gpux_status gpux_device_new(const gpux_arch *arch, gpux_device **result, gpux_error *error) {
    gpux_system *system;
    gpux_status status = gpux_system_new(arch, &(gpux_system_config){0}, &system, error);
    *result = system ? system->devices : NULL;
    return status;
}

void device_drop_chip(gpux_device *device) {
    if (device->chip)
        chip_release(device->chip);
    arena_release(&device->chip_arena);
    device->chip = NULL;
    device->policy_set.generation++;
    memset(&device->policy_set.unstarted, 0, sizeof device->policy_set.unstarted);
    device->history = (struct history){.sum = device->history.sum + UINT32_MAX,
                                       .latest_was_timed = true,
                                       .repeats = device->history.repeats};
}

void device_note_unsampled_work(gpux_device *device) {
    device->history.latest = 1;
    device->history.sum++;
    device->history.latest_was_timed = true;
}

void gpux_device_free(gpux_device *device) {
    if (device)
        gpux_system_free(device->system);
}

gpux_system *gpux_device_system(gpux_device *device) {
    return device->system;
}

gpux_status gpux_device_allocate(gpux_device *device, uint64_t bytes, uint64_t *address,
                                 gpux_error *error) {
    return heap_allocate(&device->system->heap, &device->store, bytes, address, error);
}

gpux_status gpux_device_place(gpux_device *device, const gpux_placement *placement,
                              gpux_error *error) {
    gpux_system *system = device->system;
    return heap_place(&system->heap, placement->on_host ? &system->host : &device->store, placement,
                      error);
}

gpux_status gpux_device_release(gpux_device *device, uint64_t address, gpux_error *error) {
    gpux_system *system = device->system;
    const struct region *array = heap_nearest(&system->heap, address);
    if (gpux_system_is_busy(system))
        return error_set(error, GPUX_INVALID, "cannot free an array while a launch is running");
    if (!array || !array->host || array->address != address)
        return error_set(error, GPUX_INVALID, "no array starts at 0x%" PRIx64, address);
    uint32_t owner = owner_of(array->physical, 0);
    heap_release(&system->heap, owner == GPUX_HOST ? &system->host : &system->devices[owner].store,
                 address);
    return GPUX_OK;
}

void *gpux_device_memory(gpux_device *device, uint64_t address, uint64_t bytes) {
    const struct region *array = heap_nearest(&device->system->heap, address);
    return region_holds(array, address, bytes) ? array->host + (address - array->address) : NULL;
}

gpux_status gpux_device_flush(gpux_device *device, gpux_error *error) {
    if (gpux_system_is_busy(device->system))
        return error_set(error, GPUX_INVALID, "cannot flush while a launch is running");
    device_drop_chip(device);
    return GPUX_OK;
}
