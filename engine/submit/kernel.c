/* Turns a request to run a kernel into a queued launch of the right kind. */
#include "exec/kernel.h"
#include "sample/sampler.h"
#include "submit/checks.h"
#include "system/footprint.h"

#include <stdlib.h>
#include <string.h>

/* As CUDA's cooperative groups lay it out: a size, and the barrier's counter. */
enum { WORKSPACE_BYTES = 8 };

static bool has_size(const uint32_t *dim) {
    return dim[0] || dim[1] || dim[2];
}

/* A kernel that uses cluster instructions gets clusters of one block, unless a size is given. */
static gpux_launch_config with_defaults(const struct program *program, gpux_launch_config config) {
    if (!has_size(config.cluster))
        memcpy(config.cluster, program->required_cluster, sizeof config.cluster);
    bool has_clusters = program->uses_cluster || has_size(config.cluster);
    for (unsigned axis = 0; axis < 3; axis++) {
        config.grid[axis] += !config.grid[axis];
        config.block[axis] += !config.block[axis];
        config.cluster[axis] += has_clusters && !config.cluster[axis];
    }
    return config;
}

/* It keeps its own observers, constant memory and arguments, as it may start much later. */
static struct grid_launch *allocate(gpux_device *device, const struct program *program,
                                    const gpux_launch_config *config, gpux_after after) {
    const struct launch_kind *kind = config->untimed    ? &untimed_kernel_kind
                                     : config->sampling ? &sampled_kernel_kind
                                                        : &timed_kernel_kind;
    size_t observer_bytes = config->observer_count * sizeof *config->observers;
    size_t constant_bytes = 2 * (size_t)program->constant_bytes; /* with a flag for each */
    struct grid_launch *kernel = (struct grid_launch *)launch_new(
        kind, device, after, observer_bytes + constant_bytes + config->argument_bytes);
    if (!kernel)
        return NULL;
    uint8_t *observers = (uint8_t *)kernel + kind->size, *constants = observers + observer_bytes;
    kernel->config = *config;
    if (observer_bytes)
        kernel->config.observers = memcpy(observers, config->observers, observer_bytes);
    if (config->argument_bytes)
        kernel->config.arguments =
            memcpy(constants + constant_bytes, config->arguments, config->argument_bytes);
    kernel->grid.constant_memory = constants;
    constants_fill(program, config, constants);
    kernel->program = *program;
    stack_provide(&kernel->program, config->stack);
    return kernel;
}

static void describe_grid(struct grid_launch *kernel) {
    const gpux_launch_config *config = &kernel->config;
    const gpux_device *device = kernel->handle.device;
    struct grid *grid = kernel->on_sms.grid = &kernel->grid;
    grid->program = &kernel->program;
    grid->heap = &device->system->heap;
    grid->trap = &device->system->trap;
    grid->arch = &device->arch;
    grid->warp_size = (uint32_t)device->arch.sm.warp_size;
    grid->dynamic_shared = config->shared;
    grid->shared_bytes = shared_bytes_of(grid);
    grid->number = device->system->queued;
    grid->cluster_size = (uint32_t)volume(config->cluster);
    grid->variables = config->variables;
    grid->output = &kernel->output;
    grid->counters = &kernel->on_sms.counters;
    memcpy(grid->cluster_dim, config->cluster, sizeof config->cluster);
    memcpy(grid->grid_dim, config->grid, sizeof config->grid);
    memcpy(grid->block_dim, config->block, sizeof config->block);
}

static gpux_status submit(gpux_device *device, const gpux_kernel *kernel,
                          const gpux_launch_config *given, gpux_after after, bool runs_alone,
                          gpux_launch **result, gpux_error *error) {
    const struct program *program = &kernel->program;
    gpux_launch_config config = with_defaults(program, *given);
    gpux_launch_info info;
    if (launch_check_queueing(device, after, runs_alone, error) ||
        admit(device, kernel, &config, &info, error) ||
        footprint_check(device, program, &config, &info, error) ||
        constants_check(device, kernel, &config, error))
        return error->status;
    struct grid_launch *launch = allocate(device, program, &config, after);
    if (!launch)
        return error_no_memory(error);
    if (program->uses_workspace && config.cooperative &&
        gpux_device_allocate(device, WORKSPACE_BYTES, &launch->grid.workspace, error)) {
        free(launch);
        return error->status;
    }
    launch->info = info;
    launch->grid.has_clusters = has_size(given->cluster) || program->required_cluster[0];
    describe_grid(launch);
    for (unsigned i = COUNT_CLUSTER_REQUESTS; i <= COUNT_CLUSTER_BARRIERS; i++)
        launch->handle.is_modelled[i] = !config.untimed && launch->grid.cluster_size;
    *result = &launch->handle;
    launch_queue(*result, &launch->on_sms.counters, &launch->on_sms.arena, after);
    device->is_reserved = runs_alone;
    return GPUX_OK;
}

gpux_status gpux_launch_new(gpux_device *device, const gpux_kernel *kernel,
                            const gpux_launch_config *config, gpux_launch **result,
                            gpux_error *error) {
    *result = NULL;
    return submit(device, kernel, config, (gpux_after){0}, true, result, error);
}

gpux_status gpux_launch_queue(gpux_device *device, const gpux_kernel *kernel,
                              const gpux_launch_config *config, gpux_after after,
                              gpux_launch **result, gpux_error *error) {
    *result = NULL;
    /* To tell a ready warp's states apart, an observer must see every issue of its SM. */
    for (size_t i = 0; config->observers && i < config->observer_count; i++)
        if (config->observers[i].kinds & GPUX_EVENT_STATE)
            return error_set(error, GPUX_INVALID,
                             "only a launch that runs alone can tell an observer its states");
    return submit(device, kernel, config, after, false, result, error);
}
