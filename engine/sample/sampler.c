#include "sample/loops.h"
#include "system/device.h"

#include <math.h>
#include <string.h>

enum { LONGEST_BLOCK = 100000000 }; /* warp instructions */
enum { FEW_WAVES = 12, FEW_BLOCKS = 64 };

static const char TOO_FEW_WAVES[] = "it has too few waves";

bool sampler_is_alone(const struct sampler *sampler) {
    const gpux_launch *launch = sampler->launch;
    return launch->device->system->ready == launch && !launch->next;
}

static bool polls(const struct program *program) {
    for (uint32_t i = 0; i < program->length; i++)
        if (program->code[i].op == OP_BRANCH && program->code[i].patience == WAITING_PATIENCE)
            return true;
    return false;
}

/* Why its blocks cannot be tried one by one, or NULL. */
static const char *obstacle_to_profiling(const gpux_launch *launch) {
    if (launch->program.feed)
        return "it is a trace";
    if (launch->config.cooperative)
        return "it is cooperative";
    if (launch->grid.cluster_size)
        return "it has clusters";
    return polls(&launch->program) ? "its threads wait for each other in a loop" : NULL;
}

static const char *obstacle_to_sampling(const struct sampler *sampler) {
    if (sampler->launch->config.observer_count)
        return "it is observed";
    return sampler_is_alone(sampler) ? NULL : "other work runs beside it";
}

/* A block's rehearsal costs about as much as timing it. Unless `is_needed`, it is spared where no
 * method could pay that back. */
static const char *take_profile(struct sampler *sampler, bool is_needed) {
    gpux_launch *launch = sampler->launch;
    struct grid_profile *profile = &sampler->profile;
    struct grid *grid = &launch->grid;
    const char *obstacle = obstacle_to_profiling(launch);
    if (obstacle)
        return obstacle;
    profile->blocks = launch->info.blocks;
    profile->wave = (uint64_t)grid->arch->sms * launch->info.occupancy.blocks_per_sm;
    is_needed =
        repeat_has_seen_shape(launch) || is_needed || profile->blocks >= FEW_WAVES * profile->wave;
    if (!is_needed && (profile->blocks < FEW_BLOCKS || launch->config.sampling != GPUX_SKIP_REST))
        return TOO_FEW_WAVES;
    uint64_t cycles = launch->config.max_cycles ? launch->config.max_cycles : LONGEST_BLOCK;
    grid->has_stack = grid->arch->sm.divergence == DIVERGENCE_STACK;
    prerun_init(&profile->prerun, grid, &launch->device->system->invalid,
                min_u64(min_u64(cycles, LONGEST_BLOCK) * grid->block_warps, LONGEST_BLOCK),
                &launch->job.arena);
    bool is_complete = profile_grid(profile, is_needed);
    return profile->prerun.obstacle || is_complete ? profile->prerun.obstacle : TOO_FEW_WAVES;
}

/* The links keep accounts of their own, which an estimate would leave behind. */
static const char *obstacle_in_arrays(const struct sampler *sampler) {
    const struct prerun *prerun = &sampler->profile.prerun;
    const gpux_device *device = sampler->launch->device;
    uint32_t gpu = (uint32_t)(device - device->system->devices);
    for (uint32_t i = 0; i < prerun->arrays.count; i++)
        if (owner_of(prerun->arrays.items[i].region.physical, gpu) != gpu)
            return "it reaches the memory of the host or of another GPU";
    return NULL;
}

/* Those that it writes: all of them, or those that get something from an invalid array. */
static void invalidate_outputs(struct sampler *sampler, bool all) {
    const struct prerun *prerun = &sampler->profile.prerun;
    gpux_system *system = sampler->launch->device->system;
    for (uint32_t i = 0; i < prerun->arrays.count; i++) {
        const struct touched_array *array = &prerun->arrays.items[i];
        if (!array->is_written || !(all || array->origin == FROM_SKIPPED))
            continue;
        invalidate(&system->invalid, array->region.address, &system->arena);
        sampler->launch->estimate.has_invalid_outputs = true;
    }
}

void sampler_prepare(gpux_launch *launch) {
    gpux_system *system = launch->device->system;
    struct sampler *sampler = NEW(&launch->job.arena, struct sampler, 1);
    bool asks = launch->config.sampling && !launch->config.untimed;
    bool may_read_invalid = system->invalid.count && !launch->program.feed;
    sampler->launch = launch;
    const char *reason = asks ? obstacle_to_sampling(sampler) : NULL;
    const char *obstacle =
        may_read_invalid || (asks && !reason) ? take_profile(sampler, may_read_invalid) : NULL;
    if (obstacle && may_read_invalid)
        trap_raise(&system->trap, GPUX_INVALID,
                   "kernel '%s' may read an array that is not valid, as sampling skipped work that "
                   "writes it. There is no telling, because %s; free or fill such arrays first, or "
                   "sample with \"execute\" instead",
                   launch->program.name, obstacle);
    invalidate_outputs(sampler, false);
    launch->estimate.reason = reason ? reason : obstacle ? obstacle : obstacle_in_arrays(sampler);
    if (!asks || launch->estimate.reason)
        return;
    sampler->tolerance =
        launch->config.tolerance > 0 ? launch->config.tolerance : DEFAULT_TOLERANCE;
    sampler->skips = launch->config.sampling == GPUX_SKIP_REST && sampler->profile.is_regular;
    launch->sampler = sampler;
}

void sampler_leave_out(struct sampler *sampler, uint64_t first_block, uint64_t end, double missed) {
    gpux_device *device = sampler->launch->device;
    if (sampler->skips) {
        sampler->cold_bytes += missed;
        return;
    }
    /* Earlier blocks' lines would be evicted again. */
    double to_warm =
        (double)(end - first_block) * fmin(2 * cache_bytes(&device->arch) / fmax(missed, 1), 1);
    for (uint64_t number = first_block; number < end; number++)
        if (!execute_block(&sampler->profile.prerun, number,
                           (double)(end - number) <= to_warm ? &device->chip->memory : NULL))
            trap_raise(&sampler->launch->device->system->trap, GPUX_HANG,
                       "kernel '%s' has a block that does not end when it runs alone, so it cannot "
                       "be sampled",
                       sampler->launch->program.name);
}

static void dispatch(struct sampler *sampler) {
    gpux_launch *launch = sampler->launch;
    launch->program.feed = sampler->loop_sampler ? &sampled_loop_feed : NULL;
    dispatcher_add(&launch->device->chip->dispatcher, &launch->pending, &launch->job, &launch->info,
                   &launch->config, launch->device->system->now);
}

void sampler_start(struct sampler *sampler) {
    gpux_launch *launch = sampler->launch;
    sampler->repeat = repeat_find(sampler);
    if (repeat_estimate(sampler)) {
        sampler_leave_out(sampler, 0, launch->info.blocks, dram_bytes(&sampler->estimate));
        launch->pending.first_dispatch = launch->device->system->now;
        return;
    }
    sampler->was_dispatched = true;
    sampler->can_roll_back = can_checkpoint(launch->device->system);
    if (!sampler->can_roll_back && launch->config.sampling != GPUX_SKIP_REST)
        sampler->reason = "it has a policy that is not built in, which cannot be rolled back";
    else if (sampler->can_roll_back && (sampler->loop_sampler = loop_sampler_new(sampler)))
        checkpoint_take(launch);
    else
        sampler->waves = waves_new(sampler);
    dispatch(sampler);
}

/* Goes back to the checkpoint, for another run of the loop, a surer sample, or to time the rest. */
static void roll_back(struct sampler *sampler) {
    gpux_launch *launch = sampler->launch;
    bool tries_again = sampler->verdict == TRY_AGAIN;
    uint64_t timed = launch->job.counters.count[COUNT_WARP_INSTRUCTIONS];
    struct loop_sampler learnt =
        sampler->loop_sampler ? *sampler->loop_sampler : (struct loop_sampler){0};
    timed += sampler->discarded;
    checkpoint_restore(launch);
    sampler->discarded = timed - launch->job.counters.count[COUNT_WARP_INSTRUCTIONS];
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
    checkpoint_drop(launch);
    sampler->reason = "an estimate could have been over 10% off";
}

void sampler_after_window(struct sampler *sampler) {
    if (sampler->waves && sampler->verdict == UNDECIDED)
        waves_after_window(sampler);
    if (sampler->verdict == TRY_AGAIN || sampler->verdict == REJECTED)
        roll_back(sampler);
}

/* The survey knows the instructions exactly. If the timed blocks ran others, there is a race, and
 * the estimate may be as far off. */
static void count_instructions(struct sampler *sampler) {
    struct counts *estimate = &sampler->estimate;
    const struct work *total = &sampler->profile.total;
    double missing = (double)total->instructions - program_instructions(estimate);
    sampler->error += fabs(missing) / (double)total->instructions * estimate->of[COUNT_CYCLES];
    estimate->of[COUNT_WARP_INSTRUCTIONS] += missing;
    bool knows_lanes = !sampler->profile.is_regular || !sampler->profile.prerun.origins.lanes_vary;
    if (knows_lanes && estimate->of[COUNT_SPILL_STORES] == 0)
        estimate->of[COUNT_THREAD_INSTRUCTIONS] = (double)total->thread_instructions;
}

/* Each byte that skipped work has not brought into the caches may turn one later hit into a miss,
 * or the reverse. These are the span's. */
static double uncertain_bytes(const gpux_device *device, const struct counts *span) {
    double sectors = span->of[COUNT_L1_FETCHED] + span->of[COUNT_L1_WRITTEN];
    return fmin(device->history.cold_bytes, sectors * (double)device->arch.l1.sector);
}

static double take_cold_start_error(gpux_device *device, const struct counts *span) {
    double bytes = uncertain_bytes(device, span);
    device->history.cold_bytes -= bytes;
    return cost_of_misses(&device->arch, span, bytes);
}

/* An estimate that is too wide is rejected. Otherwise the launch stays until the clock has caught
 * up with its estimate. */
static void conclude(struct sampler *sampler) {
    gpux_launch *launch = sampler->launch;
    double elapsed = counts_so_far(launch).of[COUNT_CYCLES],
           *cycles = &sampler->estimate.of[COUNT_CYCLES];
    count_instructions(sampler);
    sampler->error += fmax(elapsed - *cycles, 0);
    double uncertainty = cost_of_misses(&launch->device->arch, &sampler->estimate,
                                        uncertain_bytes(launch->device, &sampler->estimate));
    if (sampler->can_roll_back && !is_narrow(in_quadrature(sampler->error, uncertainty), *cycles)) {
        sampler->verdict = REJECTED;
        return;
    }
    if (sampler->skips)
        invalidate_outputs(sampler, true);
    *cycles = floor(fmin(fmax(elapsed, *cycles) + 0.5, (double)NEVER / 2));
    if (launch->config.max_cycles && *cycles > (double)launch->config.max_cycles)
        report_hang(launch, HANG_MAX_CYCLES);
    for (unsigned i = 0; i < COUNTER_COUNT; i++)
        check_countable(&launch->grid, sampler->estimate.of[i]);
    uint64_t end = launch->pending.first_dispatch + (uint64_t)*cycles;
    clock_check(launch->device->system, end);
    counters_active_until(&launch->job.counters, end);
}

static const char *why_whole(const struct sampler *sampler) {
    if (sampler->reason)
        return sampler->reason;
    if (sampler->profile.wave_count < FEW_WAVES)
        return TOO_FEW_WAVES;
    return sampler->profile.is_regular ? "it never ran steadily for long enough"
                                       : "its waves differ too much, or never ran steadily";
}

/* What policies have counted grows with the instructions. */
static void scale_own_counters(struct counters *counters, uint64_t timed_instructions) {
    double times = (double)counters->count[COUNT_WARP_INSTRUCTIONS] / (double)timed_instructions;
    for (uint32_t i = 0; i < counters->own_count; i++) {
        double scaled = round(times * (double)(int64_t)counters->own[i].value);
        if (times > 1 && fabs(scaled) < (double)INT64_MAX)
            counters->own[i].value = (uint64_t)(int64_t)scaled;
    }
}

static void publish(struct sampler *sampler) {
    gpux_launch *launch = sampler->launch;
    const gpux_arch *arch = &launch->device->arch;
    struct history *history = &launch->device->history;
    uint64_t *count = launch->job.counters.count, timed[COUNTER_COUNT];
    count[COUNT_CYCLES] = launch->device->system->now - launch->pending.first_dispatch;
    memcpy(timed, count, sizeof timed);
    if (sampler->has_estimate)
        counts_round(&sampler->estimate,
                     sampler->was_dispatched ? timed : repeat_counters(sampler->repeat), arch,
                     count);
    scale_own_counters(&launch->job.counters, max_u64(timed[COUNT_WARP_INSTRUCTIONS], 1));
    if (sampler->was_dispatched) {
        struct counts whole = counts_so_far(launch);
        double uncertainty = fmin(take_cold_start_error(launch->device, &whole),
                                  repeat_distance(sampler->repeat, whole.of[COUNT_CYCLES]));
        sampler->error = in_quadrature(sampler->error, uncertainty);
    }
    history->cold_bytes = fmin(history->cold_bytes + sampler->cold_bytes, cache_bytes(arch));
    if (sampler->was_dispatched && history->latest_was_timed && !launch->job.counters.own_count &&
        sampler_is_alone(sampler))
        repeat_learn(sampler, count);
    history->latest_was_timed = sampler->was_dispatched;

    gpux_estimate *estimate = &launch->estimate;
    estimate->timed_instructions = min_u64(timed[COUNT_WARP_INSTRUCTIONS] + sampler->discarded,
                                           count[COUNT_WARP_INSTRUCTIONS]);
    estimate->error = (uint64_t)ceil(sampler->error);
    if (!sampler->has_estimate)
        estimate->reason = why_whole(sampler);
    else if (sampler->was_dispatched)
        estimate->method = sampler->waves ? GPUX_BY_WAVES : GPUX_BY_TRIPS;
    else
        estimate->method = GPUX_BY_LAUNCHES;
}

bool sampler_finish(gpux_launch *launch) {
    struct sampler *sampler = launch->sampler;
    gpux_system *system = launch->device->system;
    if (!sampler) {
        struct counts whole = counts_so_far(launch);
        launch->estimate.error = (uint64_t)ceil(take_cold_start_error(launch->device, &whole));
        return true;
    }
    if (sampler->verdict == UNDECIDED) {
        sampler->verdict = ACCEPTED;
        if (sampler->loop_sampler)
            loop_sampler_conclude(sampler);
        if (sampler->waves)
            waves_conclude(sampler);
        if (sampler->has_estimate && sampler->verdict == ACCEPTED)
            conclude(sampler);
    }
    if (sampler->verdict == ACCEPTED)
        checkpoint_drop(launch);
    else /* the clock can only go back between windows */
        counters_active_until(&launch->job.counters,
                              system->now + chip_window(&launch->device->arch) + 1);
    if (launch->job.counters.last_active > system->now)
        return false;
    publish(sampler);
    return true;
}

bool gpux_launch_estimate(const gpux_launch *launch, gpux_estimate *estimate) {
    *estimate = launch->estimate;
    if (estimate->method == GPUX_TIMED_WHOLE)
        estimate->timed_instructions = launch->job.counters.count[COUNT_WARP_INSTRUCTIONS];
    return launch->finished && launch->config.sampling && !launch->config.untimed;
}
