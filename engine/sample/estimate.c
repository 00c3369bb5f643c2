/* From a method's estimate to the launch's counters and stated error. */
#include "sample/sampler.h"

#include <string.h>

/* The profile knows the instructions exactly. If the timed blocks ran others, there is a race, and
 * the estimate may be as far off. */
static void count_instructions(struct sampler *sampler) {
    struct counts *estimate = &sampler->estimate;
    const struct work *total = &sampler->profile.total;
    double missing = (double)total->instructions - program_instructions(sampler, estimate);
    sampler->error += fabs(missing) / (double)total->instructions * estimate->of[COUNT_CYCLES];
    estimate->of[COUNT_WARP_INSTRUCTIONS] += missing;
    bool knows_lanes = !sampler->profile.is_regular || !sampler->profile.prerun.origins.lanes_vary;
    if (knows_lanes &&
        (sampler->kernel->program.is_machine_code || estimate->of[COUNT_SPILL_STORES] == 0))
        estimate->of[COUNT_THREAD_INSTRUCTIONS] = (double)total->thread_instructions;
}

/* Each byte that skipped work has not brought into the caches may turn one later hit into a miss,
 * or the reverse. Gives how many of those the period could meet. */
static double uncertain_bytes(const gpux_device *device, const struct counts *period) {
    double sectors = period->of[COUNT_L1_FETCHED] + period->of[COUNT_L1_WRITTEN];
    return fmin(device->history.cold_bytes, sectors * (double)device->arch.l1.sector);
}

double take_cold_start_error(const struct sampled_launch *launch) {
    gpux_device *device = launch->timed.kernel.handle.device;
    struct counts whole = counts_so_far(launch);
    double bytes = uncertain_bytes(device, &whole);
    device->history.cold_bytes -= bytes;
    return cost_of_misses(&device->arch, &whole, bytes);
}

void estimate_check(struct sampler *sampler) {
    double elapsed = counts_so_far(sampler->launch).of[COUNT_CYCLES],
           *cycles = &sampler->estimate.of[COUNT_CYCLES];
    count_instructions(sampler);
    sampler->error += fmax(elapsed - *cycles, 0);
    double uncertainty = cost_of_misses(sampler->arch, &sampler->estimate,
                                        uncertain_bytes(sampler->device, &sampler->estimate));
    if (sampler->can_roll_back && !is_narrow(in_quadrature(sampler->error, uncertainty), *cycles)) {
        sampler->verdict = REJECTED;
        return;
    }
    if (sampler->skips)
        sampler->launch->estimate.has_invalid_outputs |=
            invalidate_outputs(sampler->device->system, &sampler->profile.prerun, true);
    *cycles = floor(fmin(fmax(elapsed, *cycles) + 0.5, (double)NEVER / 2));
    if (sampler->kernel->config.max_cycles && *cycles > (double)sampler->kernel->config.max_cycles)
        report_hang(sampler->kernel, HANG_MAX_CYCLES);
    for (unsigned i = 0; i < COUNTER_COUNT; i++)
        check_countable(&sampler->kernel->grid, sampler->estimate.of[i]);
    uint64_t end = sampler->launch->timed.pending.first_dispatch + (uint64_t)*cycles;
    clock_check(sampler->device->system, end);
    counters_active_until(sampler->counters, end);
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

void estimate_publish(struct sampler *sampler) {
    struct history *history = &sampler->device->history;
    uint64_t *count = sampler->counters->count, timed[COUNTER_COUNT];
    count[COUNT_CYCLES] =
        sampler->device->system->now - sampler->launch->timed.pending.first_dispatch;
    memcpy(timed, count, sizeof timed);
    if (sampler->has_estimate)
        counts_round(&sampler->estimate, sampler->was_dispatched ? timed : sampler->like_launch,
                     sampler->arch, count);
    scale_own_counters(sampler->counters, max_u64(timed[COUNT_WARP_INSTRUCTIONS], 1));
    if (sampler->was_dispatched) {
        double uncertainty =
            fmin(take_cold_start_error(sampler->launch),
                 repeat_distance(sampler->repeat, counts_so_far(sampler->launch).of[COUNT_CYCLES]));
        sampler->error = in_quadrature(sampler->error, uncertainty);
    }
    history->cold_bytes =
        fmin(history->cold_bytes + sampler->cold_bytes, cache_bytes(sampler->arch));
    if (sampler->was_dispatched && history->latest_was_timed && !sampler->counters->own_count &&
        sampler_is_alone(sampler))
        repeat_learn(sampler, count);
    history->latest_was_timed = sampler->was_dispatched;

    gpux_estimate *estimate = &sampler->launch->estimate;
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
