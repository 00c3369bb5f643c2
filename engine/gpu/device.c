#include "gpu/device.h"

#include <stdlib.h>

gpux_status gpux_device_new(const gpux_arch *arch, gpux_device **result, gpux_error *error) {
    gpux_device *device = *result = calloc(1, sizeof *device);
    if (!device)
        return error_no_memory(error);
    device->arch = *arch;
    device->heap.limit = (uint64_t)arch->dram.size;
    device->chip_arena.trap = &device->trap;
    return GPUX_OK;
}

void device_drop_chip(gpux_device *device) {
    arena_release(&device->chip_arena);
    device->chip = NULL;
}

void device_abandon_launch(gpux_device *device) {
    device_drop_chip(device);
    arena_release(&device->running->job.arena);
    device->running->device = NULL;
    device->running = NULL;
}

void gpux_device_free(gpux_device *device) {
    if (!device)
        return;
    if (device->running)
        device_abandon_launch(device);
    device_drop_chip(device);
    heap_free(&device->heap);
    free(device);
}

gpux_status gpux_device_allocate(gpux_device *device, uint64_t bytes, uint64_t *address,
                                 gpux_error *error) {
    return heap_allocate(&device->heap, bytes, address, error);
}

gpux_status gpux_device_release(gpux_device *device, uint64_t address, gpux_error *error) {
    if (device->running)
        return error_set(error, GPUX_INVALID, "cannot free an array while a launch is running");
    return heap_release(&device->heap, address, error);
}

void *gpux_device_memory(gpux_device *device, uint64_t address, uint64_t bytes) {
    const struct region *array = heap_nearest(&device->heap, address);
    return region_holds(array, address, bytes) ? array->host + (address - array->address) : NULL;
}

gpux_status gpux_device_flush(gpux_device *device, gpux_error *error) {
    if (device->running)
        return error_set(error, GPUX_INVALID, "cannot flush while a launch is running");
    device_drop_chip(device);
    return GPUX_OK;
}
