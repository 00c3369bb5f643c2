#include "gpu/device.h"
#include "sample/trips.h"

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
static const char *obstacle_to_survey(const gpux_launch *launch) {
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
static const char *take_survey(struct sampler *sampler, bool is_needed) {
    gpux_launch *launch = sampler->launch;
    struct survey_of_grid *survey = &sampler->survey;
    struct grid *grid = &launch->grid;
    const char *obstacle = obstacle_to_survey(launch);
    if (obstacle)
        return obstacle;
    survey->blocks = launch->info.blocks;
    survey->wave = (uint64_t)grid->arch->sms * launch->info.occupancy.blocks_per_sm;
    is_needed =
        repeat_is_familiar(launch) || is_needed || survey->blocks >= FEW_WAVES * survey->wave;
    if (!is_needed && (survey->blocks < FEW_BLOCKS || launch->config.sampling != GPUX_SKIP_REST))
        return TOO_FEW_WAVES;
    uint64_t cycles = launch->config.max_cycles ? launch->config.max_cycles : LONGEST_BLOCK;
    grid->has_stack = grid->arch->sm.divergence == DIVERGENCE_STACK;
    rehearsal_init(&survey->rehearsal, grid, &launch->device->system->invalid,
                   min_u64(min_u64(cycles, LONGEST_BLOCK) * grid->block_warps, LONGEST_BLOCK),
                   &launch->job.arena);
    bool is_complete = survey_grid(survey, is_needed);
    return survey->rehearsal.obstacle || is_complete ? survey->rehearsal.obstacle : TOO_FEW_WAVES;
}

/* The links keep accounts of their own, which an estimate would leave behind. */
static const char *obstacle_in_arrays(const struct sampler *sampler) {
    const struct rehearsal *rehearsal = &sampler->survey.rehearsal;
    const gpux_device *device = sampler->launch->device;
    uint32_t gpu = (uint32_t)(device - device->system->devices);
    for (uint32_t i = 0; i < rehearsal->arrays.count; i++)
        if (owner_of(rehearsal->arrays.items[i].region.physical, gpu) != gpu)
            return "it reaches the memory of the host or of another GPU";
    return NULL;
}

/* Those that it writes: all of them, or those that get something from an invalid array. */
static void invalidate_outputs(struct sampler *sampler, bool all) {
    const struct rehearsal *rehearsal = &sampler->survey.rehearsal;
    gpux_system *system = sampler->launch->device->system;
    for (uint32_t i = 0; i < rehearsal->arrays.count; i++) {
        const struct touched_array *array = &rehearsal->arrays.items[i];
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
        may_read_invalid || (asks && !reason) ? take_survey(sampler, may_read_invalid) : NULL;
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
    sampler->skips = launch->config.sampling == GPUX_SKIP_REST && sampler->survey.is_regular;
    launch->sampler = sampler;
}

void sampler_leave_out(struct sampler *sampler, uint64_t first_block, uint64_t end, double missed) {
    gpux_device *device = sampler->launch->device;
    if (sampler->skips) {
        sampler->lacking += missed;
        return;
    }
    /* Earlier blocks' lines would be evicted again. */
    double to_warm =
        (double)(end - first_block) * fmin(2 * cache_bytes(&device->arch) / fmax(missed, 1), 1);
    for (uint64_t number = first_block; number < end; number++)
        if (!perform_block(&sampler->survey.rehearsal, number,
                           (double)(end - number) <= to_warm ? &device->chip->memory : NULL))
            trap_raise(&sampler->launch->device->system->trap, GPUX_HANG,
                       "kernel '%s' has a block that does not end when it runs alone, so it cannot "
                       "be sampled",
                       sampler->launch->program.name);
}

static void dispatch(struct sampler *sampler) {
    gpux_launch *launch = sampler->launch;
    launch->program.feed = sampler->thinning ? &thinned_feed : NULL;
    dispatcher_add(&launch->device->chip->dispatcher, &launch->backlog, &launch->job, &launch->info,
                   &launch->config, launch->device->system->now);
}

void sampler_start(struct sampler *sampler) {
    gpux_launch *launch = sampler->launch;
    sampler->repeat = repeat_find(sampler);
    if (repeat_estimate(sampler)) {
        sampler_leave_out(sampler, 0, launch->info.blocks, dram_bytes(&sampler->estimate));
        launch->backlog.first_dispatch = launch->device->system->now;
        return;
    }
    sampler->was_dispatched = true;
    sampler->can_roll_back = can_checkpoint(launch->device->system);
    if (!sampler->can_roll_back && launch->config.sampling != GPUX_SKIP_REST)
        sampler->reason = "it has a policy that is not built in, which cannot be rolled back";
    else if (sampler->can_roll_back && (sampler->thinning = thinning_new(sampler)))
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
    struct thinning learnt = sampler->thinning ? *sampler->thinning : (struct thinning){0};
    timed += sampler->discarded;
    checkpoint_restore(launch);
    sampler->discarded = timed - launch->job.counters.count[COUNT_WARP_INSTRUCTIONS];
    if (sampler->thinning && tries_again) {
        *sampler->thinning = learnt;
        dispatch(sampler);
        return;
    }
    if (sampler->thinning) {
        sampler->thinning = NULL;
        sampler->waves = waves_new(sampler);
        dispatch(sampler);
    } else if (!waves_try_again(sampler)) {
        sampler->waves = NULL;
    }
    checkpoint_drop(launch);
    sampler->reason = "an estimate could have been over 10% off";
}

void sampler_attend(struct sampler *sampler) {
    if (sampler->waves && sampler->verdict == UNDECIDED)
        waves_attend(sampler);
    if (sampler->verdict == TRY_AGAIN || sampler->verdict == REJECTED)
        roll_back(sampler);
}

/* The survey knows the instructions exactly. If the timed blocks ran others, there is a race, and
 * the estimate may be as far off. */
static void count_instructions(struct sampler *sampler) {
    struct amounts *estimate = &sampler->estimate;
    const struct work *total = &sampler->survey.total;
    double missing = (double)total->instructions - program_instructions(estimate);
    sampler->error += fabs(missing) / (double)total->instructions * estimate->of[COUNT_CYCLES];
    estimate->of[COUNT_WARP_INSTRUCTIONS] += missing;
    bool knows_lanes = !sampler->survey.is_regular || !sampler->survey.rehearsal.origins.lanes_vary;
    if (knows_lanes && estimate->of[COUNT_SPILL_STORES] == 0)
        estimate->of[COUNT_THREAD_INSTRUCTIONS] = (double)total->thread_instructions;
}

/* Each byte that skipped work has not brought into the caches may turn one later hit into a miss,
 * or the reverse. These are the span's. */
static double bytes_in_doubt(const gpux_device *device, const struct amounts *span) {
    double sectors = span->of[COUNT_L1_FETCHED] + span->of[COUNT_L1_WRITTEN];
    return fmin(device->history.lacking, sectors * (double)device->arch.l1.sector);
}

static double take_doubt_of_start(gpux_device *device, const struct amounts *span) {
    double bytes = bytes_in_doubt(device, span);
    device->history.lacking -= bytes;
    return cost_of_misses(&device->arch, span, bytes);
}

/* An estimate that is too wide is rejected. Otherwise the launch stays until the clock has caught
 * up with its estimate. */
static void conclude(struct sampler *sampler) {
    gpux_launch *launch = sampler->launch;
    double elapsed = amounts_so_far(launch).of[COUNT_CYCLES],
           *cycles = &sampler->estimate.of[COUNT_CYCLES];
    count_instructions(sampler);
    sampler->error += fmax(elapsed - *cycles, 0);
    double doubt = cost_of_misses(&launch->device->arch, &sampler->estimate,
                                  bytes_in_doubt(launch->device, &sampler->estimate));
    if (sampler->can_roll_back && !is_narrow(in_quadrature(sampler->error, doubt), *cycles)) {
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
    uint64_t end = launch->backlog.first_dispatch + (uint64_t)*cycles;
    agenda_check_clock(launch->device->system, end);
    counters_active_until(&launch->job.counters, end);
}

static const char *why_whole(const struct sampler *sampler) {
    if (sampler->reason)
        return sampler->reason;
    if (sampler->survey.wave_count < FEW_WAVES)
        return TOO_FEW_WAVES;
    return sampler->survey.is_regular ? "it never ran steadily for long enough"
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
    count[COUNT_CYCLES] = launch->device->system->now - launch->backlog.first_dispatch;
    memcpy(timed, count, sizeof timed);
    if (sampler->has_estimate)
        amounts_round(&sampler->estimate,
                      sampler->was_dispatched ? timed : repeat_counters(sampler->repeat), arch,
                      count);
    scale_own_counters(&launch->job.counters, max_u64(timed[COUNT_WARP_INSTRUCTIONS], 1));
    if (sampler->was_dispatched) {
        struct amounts whole = amounts_so_far(launch);
        double doubt = fmin(take_doubt_of_start(launch->device, &whole),
                            repeat_distance(sampler->repeat, whole.of[COUNT_CYCLES]));
        sampler->error = in_quadrature(sampler->error, doubt);
    }
    history->lacking = fmin(history->lacking + sampler->lacking, cache_bytes(arch));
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
        struct amounts whole = amounts_so_far(launch);
        launch->estimate.error = (uint64_t)ceil(take_doubt_of_start(launch->device, &whole));
        return true;
    }
    if (sampler->verdict == UNDECIDED) {
        sampler->verdict = ACCEPTED;
        if (sampler->thinning)
            thinning_conclude(sampler);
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
