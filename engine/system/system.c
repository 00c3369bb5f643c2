/* Systems, as the public interface sees them. */
#include "system/system.h"

#include <stdlib.h>

struct plan {
    gpux_system *system;
    const gpux_arch *arch;
    gpux_system_config config;
    struct policy_set policy_set;
};

static void build(void *context) {
    const struct plan *plan = context;
    gpux_system *system = plan->system;
    fabric_init(&system->fabric, plan->arch, &plan->config, &system->arena);
    system->host = (struct store){.limit = UINT64_MAX, .base = owner_base(GPUX_HOST)};
    system->devices = NEW(&system->arena, gpux_device, plan->config.gpus);
    system->gpus = plan->config.gpus;
    for (uint32_t gpu = 0; gpu < system->gpus; gpu++) {
        gpux_device *device = &system->devices[gpu];
        *device = (gpux_device){.arch = *plan->arch,
                                .system = system,
                                .store = {.limit = (uint64_t)plan->arch->dram.size,
                                          .base = system->gpus > 1 ? owner_base(gpu) : 0},
                                .chip_arena.trap = &system->trap,
                                .policy_set = plan->policy_set};
        device->policy_set.arch = &device->arch;
        device->policy_set.trap = &system->trap;
        device->policy_set.heap = &system->heap;
        device->policy_set.device = device;
        device->policy_set.gpu = gpu;
        device->policy_set.add_counts = device_add_counts;
    }
}

gpux_status gpux_system_new(const gpux_arch *arch, const gpux_system_config *config,
                            gpux_system **result, gpux_error *error) {
    struct plan plan = {.arch = arch, .config = *config};
    plan.config.gpus += !plan.config.gpus;
    *result = NULL;
    if (fabric_check(arch, &plan.config, error) ||
        policy_set_choose(&plan.policy_set, arch, config, error))
        return error->status;
    plan.system = calloc(1, sizeof *plan.system);
    if (!plan.system)
        return error_no_memory(error);
    plan.system->arena.trap = &plan.system->trap;
    gpux_status status = trap_run(&plan.system->trap, error, build, &plan);
    if (status)
        gpux_system_free(plan.system);
    else
        *result = plan.system;
    return status;
}

void gpux_system_free(gpux_system *system) {
    if (!system)
        return;
    gpux_system_abandon(system);
    heap_free(&system->heap);
    arena_release(&system->arena);
    free(system);
}

gpux_device *gpux_system_device(gpux_system *system, size_t index) {
    return index < system->gpus ? &system->devices[index] : NULL;
}

gpux_status gpux_system_allocate_host(gpux_system *system, uint64_t bytes, uint64_t *address,
                                      gpux_error *error) {
    return heap_allocate(&system->heap, &system->host, bytes, address, error);
}

uint64_t gpux_system_now(const gpux_system *system) {
    return system->now;
}

bool gpux_system_is_busy(const gpux_system *system) {
    return system->ready != NULL;
}

void gpux_system_set_host_idle(gpux_system *system, bool is_idle) {
    system->is_host_idle = is_idle;
}

bool gpux_system_link(const gpux_system *system, size_t index, gpux_link *link) {
    if (index >= system->fabric.wire_count)
        return false;
    *link = system->fabric.wires[index].link;
    return true;
}

bool gpux_system_is_valid(const gpux_system *system, uint64_t address) {
    const struct region *array = heap_nearest(&system->heap, address);
    return !array || !array->is_invalid;
}

gpux_status gpux_system_note_copy(gpux_system *system, const gpux_copy *copy, gpux_error *error) {
    (void)error;
    struct region *array = heap_nearest(&system->heap, copy->to);
    bool is_invalid = !copy->is_fill && !gpux_system_is_valid(system, copy->from);
    if (region_holds(array, copy->to, copy->bytes) && (is_invalid || copy->bytes == array->size))
        heap_set_invalid(&system->heap, array, is_invalid);
    return GPUX_OK;
}
