#include "system/timed_kernel.h"

#include "gpu/thread_pool.h"

/* Policies, observers and clusters all share state among SMs. */
static bool can_use_threads(const struct grid_launch *kernel) {
    const gpux_device *device = kernel->handle.device;
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++)
        if (!is_plain(device->policy_set.policies[slot]))
            return false;
    return device->is_reserved && device->system->gpus == 1 && !kernel->config.observer_count &&
           kernel->program.source->is_thread_safe && !kernel->grid.cluster_size;
}

void timed_kernel_dispatch(struct timed_launch *timed) {
    struct grid_launch *kernel = &timed->kernel;
    const gpux_device *device = kernel->handle.device;
    struct memory *memory = &device->chip->memory;
    kernel->on_sms.finds_code_in_l2 = memory->has_been_used;
    memory->has_been_used = true;
    dispatcher_add(&device->chip->dispatcher, &timed->pending, &kernel->on_sms, &kernel->info,
                   &kernel->config, device->system->now);
}

void timed_kernel_start_whole(struct timed_launch *timed) {
    struct grid_launch *kernel = &timed->kernel;
    gpux_device *device = kernel->handle.device;
    uint64_t threads = min_u64(min_u64(kernel->config.threads, GPUX_MAX_THREADS),
                               min_u64((uint64_t)device->arch.sms, kernel->info.blocks));
    clock_prepare(device->system, kernel->info.blocks);
    device_note_unsampled_work(device);
    if (threads > 1 && can_use_threads(kernel))
        kernel->on_sms.thread_pool =
            thread_pool_new(device->chip, &kernel->on_sms, (uint32_t)threads);
    timed_kernel_dispatch(timed);
}

static void start(gpux_launch *launch) {
    struct timed_launch *timed = (struct timed_launch *)launch;
    kernel_prepare_unsampled(&timed->kernel);
    timed_kernel_start_whole(timed);
}

uint64_t timed_kernel_end_time(gpux_launch *launch, uint64_t now) {
    const struct timed_launch *timed = (struct timed_launch *)launch;
    const struct sm_launch *on_sms = &timed->kernel.on_sms;
    if (timed->pending.finished < timed->pending.blocks)
        return NEVER;
    if (on_sms->thread_pool)
        thread_pool_gather(on_sms->thread_pool);
    return launch_drain_time(launch, now, chip_has_accesses(launch->device->chip, on_sms));
}

bool timed_kernel_finish(gpux_launch *launch) {
    const struct pending_blocks *pending = &((struct timed_launch *)launch)->pending;
    launch->started = pending->first_dispatch;
    if (pending->dispatcher)
        dispatcher_remove(pending);
    return true;
}

void timed_kernel_release(gpux_launch *launch) {
    struct thread_pool *thread_pool = ((struct grid_launch *)launch)->on_sms.thread_pool;
    if (thread_pool)
        thread_pool_free(thread_pool);
    kernel_release(launch);
}

uint64_t timed_kernel_limit_window(gpux_launch *launch, uint64_t start, uint64_t end) {
    const struct timed_launch *timed = (struct timed_launch *)launch;
    const gpux_launch_config *config = &timed->kernel.config;
    const gpux_arch *arch = &launch->device->arch;
    if (timed->kernel.grid.cluster_size)
        end = min_u64(end, start + min_u64((uint64_t)arch->cluster.latency,
                                           arch_cluster_barrier_latency(arch)));
    if (config->window)
        end = min_u64(end, start + config->window);
    if (!config->max_cycles || !timed->pending.dispatched)
        return end;
    uint64_t limit = timed->pending.first_dispatch + min_u64(config->max_cycles, NEVER);
    if (start > limit)
        report_hang(&timed->kernel, HANG_MAX_CYCLES);
    return min_u64(end, limit + 1);
}

uint64_t timed_kernel_after_window(gpux_launch *launch) {
    struct timed_launch *timed = (struct timed_launch *)launch;
    uint64_t before = timed->instructions_reported;
    if (timed->kernel.on_sms.thread_pool)
        thread_pool_gather(timed->kernel.on_sms.thread_pool);
    timed->instructions_reported = launch->counters->count[COUNT_WARP_INSTRUCTIONS];
    return timed->instructions_reported - before;
}

static struct block_counts count_blocks(const struct grid_launch *kernel) {
    const struct pending_blocks *pending = &((const struct timed_launch *)kernel)->pending;
    return (struct block_counts){pending->dispatched, pending->dispatched - pending->finished};
}

static void each_warp(const struct grid_launch *kernel, warp_visitor *visit, void *context) {
    const struct chip *chip = kernel->handle.device->chip;
    for (uint32_t s = 0; chip && s < chip->arch->sms; s++) {
        for (uint32_t p = 0; p < chip->sms[s].partition_count; p++) {
            const struct partition *partition = &chip->sms[s].partitions[p];
            for (uint32_t w = 0; w < partition->count; w++)
                if (partition->warps[w]->block->order->launch->grid->program == &kernel->program)
                    visit(partition->warps[w]->threads, context);
        }
    }
}

/* Only a policy can let another block start while none ends. */
static bool may_start_more(struct grid_launch *kernel) {
    const struct pending_blocks *pending = &((struct timed_launch *)kernel)->pending;
    const gpux_device *device = kernel->handle.device;
    bool is_held_by_policy = device->policy_set.policies[SLOT_DISPATCHER]->may_idle;
    for (uint32_t sm = 0; sm < device->arch.sms; sm++)
        is_held_by_policy |= device->chip->dispatcher.limits[sm] != 0;
    return is_held_by_policy && pending->dispatched < pending->blocks;
}

const struct block_ops timed_kernel_blocks = {count_blocks, each_warp, may_start_more};

const struct launch_kind timed_kernel_kind = {.size = sizeof(struct timed_launch),
                                              .is_timed = true,
                                              .start = start,
                                              .end_time = timed_kernel_end_time,
                                              .finish = timed_kernel_finish,
                                              .release = timed_kernel_release,
                                              .limit_window = timed_kernel_limit_window,
                                              .after_window = timed_kernel_after_window,
                                              .blocks = &timed_kernel_blocks};
