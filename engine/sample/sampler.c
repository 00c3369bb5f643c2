/* The sampled kind of launch: a timed kernel that leaves out part of its work, by one of three
 * methods, and goes back to a checkpoint if the estimate proves too uncertain. */
#include "sample/loops.h"

bool sampler_is_alone(const struct sampler *sampler) {
    const gpux_launch *handle = &sampler->kernel->handle;
    return sampler->device->system->ready == handle && !handle->next;
}

void sampler_leave_out(struct sampler *sampler, uint64_t first_block, uint64_t end, double missed) {
    if (sampler->skips) {
        sampler->cold_bytes += missed;
        return;
    }
    /* Only the last blocks warm the caches, as earlier ones' lines would be evicted again. */
    double to_warm =
        (double)(end - first_block) * fmin(2 * cache_bytes(sampler->arch) / fmax(missed, 1), 1);
    for (uint64_t number = first_block; number < end; number++)
        if (!execute_block(&sampler->profile.prerun, number,
                           (double)(end - number) <= to_warm ? &sampler->device->chip->memory
                                                             : NULL))
            trap_raise(&sampler->device->system->trap, GPUX_HANG,
                       "kernel '%s' has a block that does not end when it runs alone, so it cannot "
                       "be sampled",
                       sampler->kernel->program.name);
}

static void dispatch(struct sampler *sampler) {
    sampler->kernel->program.source =
        sampler->loop_sampler ? loop_sampler_source(sampler->loop_sampler) : &executor_source;
    if (sampler->loop_sampler) /* until the checkpoint is restored */
        sampler->kernel->program.code = sampler->loop_sampler->code;
    timed_kernel_dispatch(&sampler->launch->timed);
}

static void choose_method(struct sampler *sampler) {
    sampler->repeat = repeat_find(sampler);
    if (repeat_estimate(sampler)) {
        sampler_leave_out(sampler, 0, sampler->kernel->info.blocks, dram_bytes(&sampler->estimate));
        sampler->launch->timed.pending.first_dispatch = sampler->device->system->now;
        return;
    }
    sampler->was_dispatched = true;
    sampler->can_roll_back = can_checkpoint(sampler->device->system);
    if (!sampler->can_roll_back && sampler->kernel->config.sampling != GPUX_SKIP_REST)
        sampler->reason = "it has a policy that is not built in, which cannot be rolled back";
    else if (sampler->can_roll_back && (sampler->loop_sampler = loop_sampler_new(sampler)))
        checkpoint_take(sampler);
    else
        sampler->waves = waves_new(sampler);
    dispatch(sampler);
}

static void start(gpux_launch *handle) {
    struct sampled_launch *launch = (struct sampled_launch *)handle;
    struct grid_launch *kernel = &launch->timed.kernel;
    kernel_prepare(kernel);
    struct sampler *sampler = NEW(handle->arena, struct sampler, 1);
    sampler->launch = launch;
    sampler->kernel = kernel;
    sampler->counters = handle->counters;
    sampler->device = handle->device;
    sampler->arch = &handle->device->arch;
    const char *obstacle = kernel->config.observer_count      ? "it is observed"
                           : memory_has_stages(sampler->arch) ? "its memory path has a stage"
                           : sampler_is_alone(sampler)        ? NULL
                                                              : "other work runs beside it";
    launch->estimate = profile_launch(kernel, &sampler->profile, !obstacle);
    if (obstacle)
        launch->estimate.reason = obstacle;
    if (launch->estimate.reason) {
        timed_kernel_start_whole(&launch->timed);
        return;
    }
    launch->sampler = sampler;
    sampler->tolerance =
        kernel->config.tolerance > 0 ? kernel->config.tolerance : DEFAULT_TOLERANCE;
    sampler->skips = kernel->config.sampling == GPUX_SKIP_REST && sampler->profile.is_regular;
    clock_prepare(handle->device->system, kernel->info.blocks);
    choose_method(sampler);
}

/* Restores the checkpoint: for another run of the loop, for longer intervals, or to time all. */
static void roll_back(struct sampler *sampler) {
    bool tries_again = sampler->verdict == TRY_AGAIN;
    uint64_t timed = sampler->counters->count[COUNT_WARP_INSTRUCTIONS];
    struct loop_sampler learnt =
        sampler->loop_sampler ? *sampler->loop_sampler : (struct loop_sampler){0};
    timed += sampler->discarded;
    checkpoint_restore(sampler->launch);
    sampler->discarded = timed - sampler->counters->count[COUNT_WARP_INSTRUCTIONS];
    if (sampler->loop_sampler && tries_again) {
        *sampler->loop_sampler = learnt;
        dispatch(sampler);
        return;
    }
    if (sampler->loop_sampler) {
        sampler->loop_sampler = NULL;
        sampler->waves = waves_new(sampler);
        dispatch(sampler);
    } else if (!waves_try_again(sampler)) {
        sampler->waves = NULL;
    }
    checkpoint_drop(sampler->launch);
    sampler->reason = "an estimate could have been over 10% off";
}

static uint64_t after_window(gpux_launch *handle) {
    struct sampler *sampler = ((struct sampled_launch *)handle)->sampler;
    uint64_t work = timed_kernel_after_window(handle);
    if (sampler && sampler->waves && sampler->verdict == UNDECIDED)
        waves_after_window(sampler);
    if (sampler && (sampler->verdict == TRY_AGAIN || sampler->verdict == REJECTED))
        roll_back(sampler);
    return work;
}

static void reach_verdict(struct sampler *sampler) {
    sampler->verdict = ACCEPTED;
    if (sampler->loop_sampler)
        loop_sampler_conclude(sampler);
    if (sampler->waves)
        waves_conclude(sampler);
    if (sampler->has_estimate && sampler->verdict == ACCEPTED)
        estimate_check(sampler);
}

/* The timed work has ended. The launch goes on until the clock has reached its estimate, or until
 * it is rolled back. */
static bool finish(gpux_launch *handle) {
    struct sampled_launch *launch = (struct sampled_launch *)handle;
    struct sampler *sampler = launch->sampler;
    uint64_t now = handle->device->system->now;
    if (!sampler) {
        launch->estimate.error = (uint64_t)ceil(take_cold_start_error(launch));
        return timed_kernel_finish(handle);
    }
    if (sampler->verdict == UNDECIDED)
        reach_verdict(sampler);
    if (sampler->verdict == ACCEPTED)
        checkpoint_drop(launch);
    else /* the clock can only go back between windows */
        counters_active_until(handle->counters, now + chip_window(sampler->arch) + 1);
    if (handle->counters->last_active > now)
        return false;
    estimate_publish(sampler);
    return timed_kernel_finish(handle);
}

static void release(gpux_launch *handle) {
    timed_kernel_release(handle);
    checkpoint_drop((struct sampled_launch *)handle);
}

const struct launch_kind sampled_kernel_kind = {.size = sizeof(struct sampled_launch),
                                                .is_timed = true,
                                                .start = start,
                                                .end_time = timed_kernel_end_time,
                                                .finish = finish,
                                                .release = release,
                                                .limit_window = timed_kernel_limit_window,
                                                .after_window = after_window,
                                                .blocks = &timed_kernel_blocks};

bool gpux_launch_estimate(const gpux_launch *launch, gpux_estimate *estimate) {
    bool is_sampled = launch->kind == &sampled_kernel_kind;
    *estimate = is_sampled ? ((const struct sampled_launch *)launch)->estimate : (gpux_estimate){0};
    if (estimate->method == GPUX_TIMED_WHOLE)
        estimate->timed_instructions = launch->counters->count[COUNT_WARP_INSTRUCTIONS];
    return is_sampled && launch->finished;
}
