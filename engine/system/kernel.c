#include "system/kernel.h"

/* It is no part of the chip, as untimed launches need it too. */
static struct policy_instance *custom_instance(gpux_device *device) {
    struct policy_instance *instance = device->custom;
    struct arena *arena = &device->system->arena;
    if (!instance) {
        instance = NEW(arena, struct policy_instance, 1);
        instance_init(instance, &device->policy_set, SLOT_INSTRUCTION, 0, 0, arena);
        policy_set_start(&device->policy_set);
    }
    return device->custom = instance;
}

void kernel_prepare(struct grid_launch *kernel) {
    gpux_device *device = kernel->handle.device;
    if (device->policy_set.policies[SLOT_INSTRUCTION]->compute)
        kernel->grid.custom = custom_instance(device);
    grid_prepare(&kernel->grid, kernel->handle.arena, kernel->config.arguments,
                 kernel->config.portable);
}

void kernel_prepare_unsampled(struct grid_launch *kernel) {
    const gpux_system *system = kernel->handle.device->system;
    kernel_prepare(kernel);
    if (system->heap.invalid_count)
        system->follow_validity(kernel);
}

void kernel_release(gpux_launch *launch) {
    uint64_t workspace = ((struct grid_launch *)launch)->grid.workspace;
    if (workspace)
        heap_release(&launch->device->system->heap, &launch->device->store, workspace);
}

bool gpux_launch_progress(const gpux_launch *launch, gpux_progress *progress) {
    const struct grid_launch *kernel = as_kernel(launch);
    struct block_counts blocks =
        kernel ? launch->kind->blocks->count(kernel) : (struct block_counts){0};
    *progress = (gpux_progress){blocks.started - blocks.resident,
                                launch->counters->count[COUNT_WARP_INSTRUCTIONS]};
    return launch->device && launch->has_started;
}

const char *gpux_launch_output(const gpux_launch *launch, size_t *size) {
    const struct grid_launch *kernel = as_kernel(launch);
    *size = kernel ? kernel->output.size : 0;
    return *size ? kernel->output.text : "";
}

const gpux_launch_info *gpux_launch_describe(const gpux_launch *launch) {
    static const gpux_launch_info of_copy;
    return as_kernel(launch) ? &as_kernel(launch)->info : &of_copy;
}
