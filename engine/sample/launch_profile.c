/* Profiles a kernel as it starts: whether it can be sampled, and which outputs will be invalid. */
#include "sample/sampler.h"

enum { LONGEST_BLOCK = 100000000 }; /* warp instructions */
enum { FEW_BLOCKS = 64 };

static bool polls(const struct program *program) {
    for (uint32_t i = 0; i < program->length; i++)
        if (program->code[i].op == OP_BRANCH && program->code[i].spin_threshold == WAIT_LOOP_SPINS)
            return true;
    return false;
}

/* Why its blocks cannot be pre-run one by one, or NULL. */
static const char *obstacle_to_profiling(const struct grid_launch *kernel) {
    if (!kernel->program.source->executes)
        return "it is a trace";
    if (kernel->config.cooperative)
        return "it is cooperative";
    if (kernel->grid.cluster_size)
        return "it has clusters";
    return polls(&kernel->program) ? "its threads wait for each other in a loop" : NULL;
}

/* A block's pre-run costs about as much as timing it. Unless `is_needed`, it is left out where no
 * method could pay that back. Gives why there is no profile, or NULL. */
static const char *take_profile(struct grid_launch *kernel, struct grid_profile *profile,
                                bool is_needed) {
    const struct grid *grid = &kernel->grid;
    const char *obstacle = obstacle_to_profiling(kernel);
    if (obstacle)
        return obstacle;
    profile->blocks = kernel->info.blocks;
    profile->wave = (uint64_t)grid->arch->sms * kernel->info.occupancy.blocks_per_sm;
    is_needed =
        repeat_has_seen_shape(kernel) || is_needed || profile->blocks >= FEW_WAVES * profile->wave;
    if (!is_needed && (profile->blocks < FEW_BLOCKS || kernel->config.sampling != GPUX_SKIP_REST))
        return TOO_FEW_WAVES;
    uint64_t cycles = kernel->config.max_cycles ? kernel->config.max_cycles : LONGEST_BLOCK;
    prerun_init(&profile->prerun, grid,
                min_u64(min_u64(cycles, LONGEST_BLOCK) * grid->block_warps, LONGEST_BLOCK),
                kernel->handle.arena);
    if (grid->heap->invalid_count && kernel->program.is_machine_code)
        kernel->program.code = profile->prerun.code =
            copy_of_code(&kernel->program, kernel->handle.arena);
    bool is_complete = profile_grid(profile, is_needed);
    return profile->prerun.obstacle || is_complete ? profile->prerun.obstacle : TOO_FEW_WAVES;
}

/* The links keep counters of their own, which an estimate would not scale. */
static const char *obstacle_in_arrays(const gpux_device *device, const struct prerun *prerun) {
    uint32_t gpu = device->policy_set.gpu;
    for (uint32_t i = 0; i < prerun->arrays.count; i++)
        if (owner_of(prerun->arrays.items[i].region.physical, gpu) != gpu)
            return "it reaches the memory of the host or of another GPU";
    return NULL;
}

static void follow_kernel(struct grid_launch *kernel) {
    profile_launch(kernel, NEW(kernel->handle.arena, struct grid_profile, 1), false);
}

bool invalidate_outputs(gpux_system *system, const struct prerun *prerun, bool all) {
    bool any = false;
    system->follow_validity = follow_kernel;
    for (uint32_t i = 0; i < prerun->arrays.count; i++) {
        const struct touched_array *array = &prerun->arrays.items[i];
        if (array->is_written && (all || array->origin == FROM_SKIPPED)) {
            heap_set_invalid(&system->heap, heap_nearest(&system->heap, array->region.address),
                             true);
            any = true;
        }
    }
    return any;
}

gpux_estimate profile_launch(struct grid_launch *kernel, struct grid_profile *profile,
                             bool is_to_sample) {
    const gpux_device *device = kernel->handle.device;
    gpux_system *system = device->system;
    bool may_read_invalid = system->heap.invalid_count && kernel->program.source->executes;
    const char *obstacle =
        may_read_invalid || is_to_sample ? take_profile(kernel, profile, may_read_invalid) : NULL;
    if (obstacle && may_read_invalid)
        trap_raise(&system->trap, GPUX_INVALID,
                   "kernel '%s' may read an array that is not valid, as sampling skipped work that "
                   "writes it. There is no telling, because %s; free or fill such arrays first, or "
                   "sample with \"execute\" instead",
                   kernel->program.name, obstacle);
    return (gpux_estimate){
        .reason = obstacle ? obstacle : obstacle_in_arrays(device, &profile->prerun),
        .has_invalid_outputs =
            invalidate_outputs(system, &profile->prerun, profile->prerun.has_changed_code)};
}
