/* A launch from start to end, as the public interface sees it. */
#include "exec/kernel.h"
#include "system/device.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* As CUDA's cooperative groups lay it out: a size, and the barrier's counter. */
enum { WORKSPACE_BYTES = 8 };

static gpux_status refuse_sharing(gpux_error *error) {
    return error_set(error, GPUX_INVALID, "the device is still running another launch");
}

static gpux_status check_queueing(const gpux_device *device, gpux_after after, gpux_error *error) {
    if (device->is_reserved)
        return refuse_sharing(error);
    for (size_t i = 0; i < after.count; i++) {
        const gpux_launch *earlier = after.launches ? after.launches[i] : NULL;
        if (!earlier ||
            (!earlier->finished && (!earlier->device || earlier->device->system != device->system)))
            return error_set(error, GPUX_INVALID,
                             "cannot wait for a launch that was abandoned, or is another system's");
    }
    return GPUX_OK;
}

static gpux_status check_custom(const gpux_device *device, const struct program *program,
                                gpux_error *error) {
    if (device->policy_set.policies[SLOT_INSTRUCTION]->compute || !program->needs_unusual_units)
        return GPUX_OK;
    for (const struct instruction *i = program->code; i < program->code + program->length; i++)
        if (i->op == OP_CUSTOM)
            return error_set(error, GPUX_INFEASIBLE,
                             "%s:%u: kernel '%s': %s needs a meaning, and "
                             "sm.units.custom.instruction is \"none\" on %s",
                             i->source.file, i->source.line, program->name, i->source.opcode,
                             device->arch.name);
    return GPUX_OK;
}

static gpux_status check_sampling(const gpux_launch_config *config, gpux_error *error) {
    if ((unsigned)config->sampling > GPUX_SKIP_REST)
        return error_set(error, GPUX_INVALID, "there is no kind of sampling %d",
                         (int)config->sampling);
    if (!(config->tolerance >= 0 && config->tolerance < 1))
        return error_set(error, GPUX_INVALID, "the tolerance must be from 0 to below 1");
    return GPUX_OK;
}

/* It keeps its own observers, constant memory and arguments, as it may start much later. */
static gpux_launch *allocate(gpux_device *device, const gpux_launch_config *config,
                             gpux_after after, size_t constant_bytes) {
    gpux_system *system = device->system;
    bool has_links = system->gpus > 1 || system->host.next_offset;
    uint32_t links = has_links && !config->untimed ? system->fabric.wire_count : 0;
    size_t observer_bytes = config->observer_count * sizeof *config->observers;
    gpux_launch *launch = calloc(1, sizeof *launch + after.count * sizeof *launch->dependences +
                                        links * sizeof(uint64_t) + observer_bytes + constant_bytes +
                                        config->argument_bytes);
    if (!launch)
        return NULL;
    launch->job.counters.link_bytes = (uint64_t *)&launch->dependences[after.count];
    launch->job.counters.link_count = links;
    void *observers = launch->job.counters.link_bytes + links;
    launch->grid.constant_memory = (uint8_t *)observers + observer_bytes;
    void *arguments = launch->grid.constant_memory + constant_bytes;
    launch->config = *config;
    if (observer_bytes)
        launch->config.observers = memcpy(observers, config->observers, observer_bytes);
    if (config->argument_bytes)
        launch->config.arguments = memcpy(arguments, config->arguments, config->argument_bytes);
    launch->device = device;
    launch->job.grid = &launch->grid;
    launch->job.arena.trap = &system->trap;
    launch->has_banks = device->arch.sm.register_file.banks != 0;
    launch->has_tlb = device->arch.tlb.entries != 0;
    launch->has_l3 = device->arch.l3.size != 0;
    launch->has_domains =
        device->arch.l2.domains > 1 && !(device->arch.l2_private && launch->has_l3);
    const gpux_policy *const *policies = device->policy_set.policies;
    launch->has_throttle = policies[SLOT_SCHEDULER]->may_idle;
    launch->has_custom = device->arch.sm.units[UNIT_CUSTOM].cores != 0;
    launch->has_bypass = policies[SLOT_BYPASS]->bypass != NULL;
    launch->has_prefetch = policies[SLOT_PREFETCHER] != &none_policy;
    launch->has_pcie = has_links;
    launch->has_nvlink = system->gpus > 1 && system->fabric.config.link != GPUX_LINK_PCIE;
    return launch;
}

/* A kernel that knows of clusters is in one of a single block, unless it is told otherwise. */
static void settle_cluster(const struct program *program, gpux_launch_config *config) {
    uint32_t *cluster = config->cluster;
    if (!(cluster[0] | cluster[1] | cluster[2]))
        memcpy(cluster, program->required_cluster, sizeof config->cluster);
    bool has_clusters = program->uses_cluster || (cluster[0] | cluster[1] | cluster[2]);
    for (unsigned axis = 0; axis < 3; axis++)
        cluster[axis] += has_clusters && !cluster[axis];
}

static gpux_status queue_kernel(gpux_device *device, const gpux_kernel *kernel,
                                const gpux_launch_config *config, gpux_after after,
                                gpux_launch **result, gpux_error *error) {
    gpux_launch_config filled = *config;
    gpux_launch_info info;
    for (unsigned axis = 0; axis < 3; axis++) {
        filled.grid[axis] += !filled.grid[axis];
        filled.block[axis] += !filled.block[axis];
    }
    settle_cluster(&kernel->program, &filled);
    if (check_queueing(device, after, error) || check_sampling(config, error) ||
        admit(&device->arch, kernel, &filled, &info, error) ||
        footprint_check(device, &kernel->program, &filled, &info, error) ||
        check_custom(device, &kernel->program, error) ||
        constants_check(device, kernel, config, error))
        return error->status;
    gpux_launch *launch =
        allocate(device, &filled, after, 2 * (size_t)kernel->program.constant_bytes);
    if (!launch)
        return error_no_memory(error);
    uint64_t workspace = 0;
    if (kernel->program.uses_workspace && config->cooperative &&
        gpux_device_allocate(device, WORKSPACE_BYTES, &workspace, error)) {
        free(launch);
        return error->status;
    }
    *result = launch;

    launch->info = info;
    launch->program = kernel->program;
    stack_provide(&launch->program, config->stack);
    uint8_t *constant_memory = launch->grid.constant_memory;
    constants_fill(&kernel->program, config, constant_memory);
    launch->grid =
        (struct grid){.program = &launch->program,
                      .heap = &device->system->heap,
                      .trap = &device->system->trap,
                      .warp_size = (uint32_t)device->arch.sm.warp_size,
                      .shared_bytes = kernel->program.uses_reserved_shared
                                          ? round_up(info.shared, RESERVED_SHARED) + RESERVED_SHARED
                                          : info.shared,
                      .dynamic_shared = config->shared,
                      .arch = &device->arch,
                      .number = device->system->queued,
                      .has_clusters = config->cluster[0] || config->cluster[1] ||
                                      config->cluster[2] || kernel->program.required_cluster[0],
                      .cluster_size = filled.cluster[0] * filled.cluster[1] * filled.cluster[2],
                      .workspace = workspace,
                      .variables = config->variables,
                      .output = &launch->output,
                      .constant_memory = constant_memory};
    memcpy(launch->grid.cluster_dim, filled.cluster, sizeof filled.cluster);
    memcpy(launch->grid.grid_dim, filled.grid, sizeof filled.grid);
    memcpy(launch->grid.block_dim, filled.block, sizeof filled.block);
    scheduler_add(launch, after);
    return GPUX_OK;
}

gpux_status gpux_launch_new(gpux_device *device, const gpux_kernel *kernel,
                            const gpux_launch_config *config, gpux_launch **result,
                            gpux_error *error) {
    *result = NULL;
    if (device->unfinished)
        return refuse_sharing(error);
    gpux_status status = queue_kernel(device, kernel, config, (gpux_after){0}, result, error);
    device->is_reserved = !status;
    return status;
}

gpux_status gpux_launch_queue(gpux_device *device, const gpux_kernel *kernel,
                              const gpux_launch_config *config, gpux_after after,
                              gpux_launch **result, gpux_error *error) {
    *result = NULL;
    /* To tell a ready warp's states apart, a watch must see every issue of its SM. */
    for (size_t i = 0; config->observers && i < config->observer_count; i++)
        if (config->observers[i].kinds & GPUX_EVENT_STATE)
            return error_set(error, GPUX_INVALID,
                             "only a launch that runs alone can tell an observer its states");
    return queue_kernel(device, kernel, config, after, result, error);
}

static gpux_status locate_end(gpux_device *device, uint64_t address, uint64_t bytes,
                              uint32_t *owner, uint64_t *within, gpux_error *error) {
    const struct region *array = heap_nearest(&device->system->heap, address);
    if (!bytes || !region_holds(array, address, bytes))
        return error_set(error, GPUX_INVALID,
                         "cannot copy %" PRIu64 " bytes at 0x%" PRIx64
                         ": a copy takes at least one, all within one array",
                         bytes, address);
    *owner = owner_of(array->physical, 0);
    *within = within_owner(array->physical) + (address - array->address);
    return GPUX_OK;
}

gpux_status gpux_copy_queue(gpux_device *device, const gpux_copy *copy, gpux_after after,
                            gpux_launch **result, gpux_error *error) {
    struct copier copier = {.bytes = copy->bytes};
    *result = NULL;
    if (check_queueing(device, after, error) ||
        locate_end(device, copy->is_fill ? copy->to : copy->from, copy->bytes, &copier.source,
                   &copier.from, error) ||
        locate_end(device, copy->to, copy->bytes, &copier.destination, &copier.to, error))
        return error->status;
    if (copy->is_fill && !copy->untimed)
        return error_set(error, GPUX_INVALID, "a fill must be untimed");
    if (copier.source == GPUX_HOST && copier.destination == GPUX_HOST && !copy->untimed)
        return error_set(error, GPUX_INVALID, "a copy needs an array on a GPU at one end at least");
    if (!copy->untimed && footprint_check_chips(device->system, error))
        return error->status;
    gpux_launch *launch = *result =
        allocate(device, &(gpux_launch_config){.untimed = copy->untimed}, after, 0);
    if (!launch)
        return error_no_memory(error);
    launch->is_copy = true;
    launch->copy = *copy;
    launch->copier = copier;
    scheduler_add(launch, after);
    return GPUX_OK;
}

struct stretch {
    gpux_launch *launch;
    uint64_t work;
};

static void run(void *context) {
    const struct stretch *stretch = context;
    gpux_launch *launch = stretch->launch;
    if (launch->config.untimed && launch->device->is_reserved)
        scheduler_execute(launch,
                          launch->job.counters.count[COUNT_WARP_INSTRUCTIONS] + stretch->work);
    else
        run_timed(launch, stretch->work);
}

gpux_status gpux_launch_run(gpux_launch *launch, uint64_t instructions, bool *finished,
                            gpux_error *error) {
    *finished = launch->finished;
    if (!launch->device)
        return launch->finished ? GPUX_OK
                                : error_set(error, GPUX_INVALID, "the launch was abandoned");
    gpux_system *system = launch->device->system;
    struct stretch stretch = {launch, min_u64(max_u64(instructions, 1), NEVER)};
    gpux_status status = trap_run(&system->trap, error, run, &stretch);
    if (launch->job.thread_pool)
        thread_pool_stop(launch->job.thread_pool);
    if (status)
        scheduler_abandon(system);
    *finished = launch->finished;
    return status;
}

static uint64_t started_blocks(const gpux_launch *launch) {
    return launch->config.untimed ? launch->blocks_started : launch->pending.dispatched;
}

uint64_t launch_resident_blocks(const gpux_launch *launch) {
    return launch->config.untimed ? launch->blocks_running
                                  : launch->pending.dispatched - launch->pending.finished;
}

void launch_each_warp(const gpux_launch *launch, void (*visit)(struct thread_warp *, void *),
                      void *context) {
    const struct chip *chip = launch->config.untimed ? NULL : launch->device->chip;
    for (uint32_t b = 0; b < launch->blocks_running; b++)
        for (uint32_t w = 0; w < launch->grid.block_warps; w++)
            visit(&launch->blocks.items[b]->warps[w], context);
    for (uint32_t s = 0; chip && s < chip->arch->sms; s++) {
        for (uint32_t p = 0; p < chip->sms[s].partition_count; p++) {
            const struct partition *partition = &chip->sms[s].partitions[p];
            for (uint32_t w = 0; w < partition->count; w++)
                if (partition->warps[w]->threads->grid->program == launch->grid.program)
                    visit(partition->warps[w]->threads, context);
        }
    }
}

bool gpux_launch_progress(const gpux_launch *launch, gpux_progress *progress) {
    *progress = (gpux_progress){started_blocks(launch) - launch_resident_blocks(launch),
                                launch->job.counters.count[COUNT_WARP_INSTRUCTIONS]};
    return launch->device && launch->has_started;
}

bool gpux_launch_times(const gpux_launch *launch, gpux_times *times) {
    *times = (gpux_times){launch->ready, launch->started, launch->ended};
    return launch->finished;
}

void gpux_launch_free(gpux_launch *launch) {
    if (launch && launch->device)
        scheduler_abandon(launch->device->system);
    if (launch) {
        free(launch->output.text);
        free(launch->job.counters.own);
    }
    free(launch);
}

const char *gpux_launch_output(const gpux_launch *launch, size_t *size) {
    *size = launch->output.size;
    return *size ? launch->output.text : "";
}

const gpux_launch_info *gpux_launch_describe(const gpux_launch *launch) {
    return &launch->info;
}

static bool is_modelled(const gpux_launch *launch, size_t counter) {
    if (launch->config.untimed)
        return counter < COUNT_CYCLES;
    if (counter >= COUNT_LINK_REQUESTS)
        return counter == COUNT_NVLINK_BYTES ? launch->has_nvlink : launch->has_pcie;
    if (counter >= COUNT_CLUSTER_REQUESTS)
        return launch->grid.cluster_size != 0;
    if (counter >= COUNT_REGISTER_READS && counter <= COUNT_REGISTER_CONFLICTS)
        return launch->has_banks;
    if (counter == COUNT_THROTTLED)
        return launch->has_throttle;
    if (counter == COUNT_CUSTOM_INSTRUCTIONS || counter == COUNT_CUSTOM_BUSY)
        return launch->has_custom;
    if (counter == COUNT_L1_BYPASSES)
        return launch->has_bypass;
    if (counter == COUNT_L1_PREFETCHED)
        return launch->has_prefetch || launch->job.counters.count[counter];
    if (counter == COUNT_TLB_MISSES)
        return launch->has_tlb;
    if (counter == COUNT_L2_REMOTE)
        return launch->has_domains;
    return counter < COUNT_L3_REQUESTS || launch->has_l3;
}

bool gpux_launch_counter_at(const gpux_launch *launch, size_t index, uint64_t *value) {
    if (index >= COUNTER_COUNT)
        return false;
    *value = launch->job.counters.count[index];
    return is_modelled(launch, index);
}

bool gpux_launch_counter(const gpux_launch *launch, const char *name, uint64_t *value) {
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        if (strcmp(gpux_counter_at(i)->name, name) == 0)
            return gpux_launch_counter_at(launch, i, value);
    return false;
}

bool gpux_launch_link_bytes(const gpux_launch *launch, size_t index, uint64_t *bytes) {
    if (!launch->finished || index >= launch->job.counters.link_count)
        return false;
    *bytes = launch->job.counters.link_bytes[index];
    return true;
}
