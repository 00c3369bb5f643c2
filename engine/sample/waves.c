/* Wave sampling. The grid runs in order, and now and then the dispatcher fast-forwards over whole
 * waves, so its start and its tail are timed as they are. A fast-forward is charged at the mean CPI
 * of the detailed intervals before and after it, and their difference measures its error. */
#include "sample/sampler.h"

enum {
    LEAST_CYCLES = 6000,   /* of an interval, to cover the memory system's periodic effects */
    LONG_INTERVAL = 24000, /* the least cycles where DRAM is busy */
    FIRST_FORWARD = 7,     /* the first covers 1/7 of the grid; each later one may double */
    SHORTEST_FORWARD = 16, /* a first one of under 1/16 is not worth its error */
    LONGER = 3,            /* times as long: the intervals of a second try */
    LONGEST_WARP = 8       /* times the mean; a longer one could outlast the waves that follow */
};

/* Waves are alike if their instructions are within the first factor, and each feature's share
 * within the second. */
static const double LIKE_SIZE = 1.5, LIKE_SHARE = 0.1;
static const double MORE_MISSES = 0.02; /* this share more than usual means still-cold caches */

/* Shares of a fast-forward's cycles that are added to its error: with DRAM idle, with DRAM busy,
 * and when no like interval follows it or the caches were warmed wrongly. */
static const double LEAST_ERROR = 0.01, LEAST_DRAM_ERROR = 0.035, UNCHECKED_ERROR = 0.15;
static const double WAITING_ERROR = 0.04; /* of memory stalls, as the L1s' contents settle slowly */

/* A fast-forward also changes how the timed blocks overlap: by this share of all the cycles, and in
 * the tail by this share of a wave. */
static const double DISTURBANCE = 0.015, TAIL = 0.25;

struct interval {
    struct counts per_instruction;
    struct work work; /* of the waves that ran in it */
    uint64_t waves;
};

struct waves {
    uint64_t due; /* the dispatcher's count of blocks at which to look again */
    bool is_measuring, has_forwarded;
    uint64_t first_wave; /* of the interval being measured */
    struct counts at_start;
    double least_cycles;
    uint64_t distance; /* of the next fast-forward, in waves */

    struct interval before;
    struct counts at_forward;
    uint64_t resume_wave;  /* the first wave after the latest fast-forward */
    double warm_at;        /* the bytes missed by the time that the caches have recovered from it */
    struct work uncharged; /* left out last, until the interval after it is known */
    struct counts left_out;
    struct work work_left_out;
    double charged_cycles, charged_instructions;

    double latest_rate; /* of the latest interval; 0 if a fast-forward has followed it */
    double final_rate;  /* of the latest that was like what has been left out */
};

/* The wave after the last block that is long even beside the whole launch. Such a block's time
 * depends on its neighbours on the SM, which a fast-forward before it would change. */
static uint64_t after_last_outlier(const struct sampler *sampler) {
    const struct grid_profile *profile = &sampler->profile;
    double of_slot = (double)profile->total.instructions / (double)profile->wave /
                     sampler->kernel->grid.block_warps;
    double outlier = of_slot * fmax(sampler->tolerance, LONGEST_WARP / (double)profile->wave_count);
    uint64_t wave = profile->wave_count;
    while (wave && (double)profile->waves[wave - 1].longest <= outlier)
        wave--;
    return wave;
}

struct waves *waves_new(struct sampler *sampler) {
    struct waves *w = NEW(sampler->kernel->handle.arena, struct waves, 1);
    w->due = (after_last_outlier(sampler) + 2) * sampler->profile.wave;
    w->least_cycles = LEAST_CYCLES;
    w->distance = divide_up(sampler->profile.wave_count, FIRST_FORWARD);
    return w;
}

static double mean_warp(const struct sampler *sampler, const struct interval *interval) {
    return (double)interval->work.instructions / (double)interval->waves /
           (double)sampler->profile.wave / sampler->kernel->grid.block_warps;
}

static bool is_like(const struct sampler *sampler, uint64_t number,
                    const struct interval *interval) {
    const struct work *wave = &sampler->profile.waves[number];
    double size =
        (double)wave->instructions * (double)interval->waves / (double)interval->work.instructions;
    return wave->path == interval->work.path && size <= LIKE_SIZE && size * LIKE_SIZE >= 1 &&
           (double)wave->longest <= LONGEST_WARP * mean_warp(sampler, interval) &&
           difference_in_mix(wave, &interval->work) <= LIKE_SHARE;
}

/* The first wave from `from` on that is unlike the interval, or `end`. */
static uint64_t first_unlike_wave(const struct sampler *sampler, uint64_t from, uint64_t end,
                                  const struct interval *interval) {
    end = min_u64(end, sampler->profile.wave_count);
    while (from < end && is_like(sampler, from, interval))
        from++;
    return from;
}

/* A long resident block would not advance during a fast-forward, and so would end too late. */
static bool holds_long_block(const struct sampler *sampler, const struct interval *interval) {
    const struct chip *chip = sampler->device->chip;
    double longest = LONGEST_WARP * mean_warp(sampler, interval);
    for (const struct sm *sm = chip->sms; sm < chip->sms + chip->arch->sms; sm++)
        for (const struct partition *p = sm->partitions; p < sm->partitions + sm->partition_count;
             p++)
            for (uint32_t i = 0; i < p->count; i++) {
                uint64_t wave = p->warps[i]->block->order->number / sampler->profile.wave;
                if ((double)sampler->profile.waves[wave].longest > longest)
                    return true;
            }
    return false;
}

/* Where DRAM is busy, its queues and the caches' write-backs make a short interval erratic. */
static bool is_long_enough(const gpux_arch *arch, const struct waves *w,
                           const struct counts *period) {
    if (period->of[COUNT_CYCLES] < w->least_cycles || !has_opened_rows(arch, period))
        return false;
    return has_light_traffic(arch, period) || !has_turned_over(arch, &w->at_start) ||
           (period->of[COUNT_CYCLES] >= LONG_INTERVAL &&
            (!shares_data(period) || missed_bytes(arch, period) >= cache_bytes(arch)));
}

/* Write-backs begin only once the caches are full, so until then a rate means little, unless DRAM
 * has time to spare. */
static bool is_steady(const gpux_arch *arch, const struct waves *w, const struct counts *period) {
    return has_turned_over(arch, &w->at_start) || has_light_traffic(arch, period);
}

/* The blocks after a fast-forward lack what the blocks left out would have put in the caches. */
static bool is_still_cold(const struct sampler *sampler, const struct counts *period) {
    const gpux_arch *arch = sampler->arch;
    const struct waves *w = sampler->waves;
    double usual =
        missed_bytes(arch, &w->before.per_instruction) * program_instructions(sampler, period);
    return shares_data(&w->before.per_instruction) &&
           missed_bytes(arch, &w->at_start) - missed_bytes(arch, &w->at_forward) <
               cache_bytes(arch) &&
           missed_bytes(arch, period) > (1 + MORE_MISSES) * usual &&
           dram_cycles(arch, missed_bytes(arch, period) - usual) >
               LEAST_ERROR * period->of[COUNT_CYCLES];
}

/* The warm-up between a fast-forward and the next interval ran on cold caches, so its counts are
 * dropped, and it is charged like the waves that were left out. Gives its instructions. */
static double take_back_warming(const struct sampler *sampler) {
    struct waves *w = sampler->waves;
    struct counts warming = w->at_start;
    counts_add(&warming, &w->at_forward, -1);
    counts_add(&w->left_out, &warming, -1);
    return program_instructions(sampler, &warming);
}

/* Functional warming runs one block at a time. That leaves LRU's order much as it would be, but not
 * another policy's ranks, and the interval after the fast-forward then writes back too little. */
static bool is_warmed_wrongly(const struct sampler *sampler) {
    const gpux_policy *const *policies = sampler->device->policy_set.policies;
    return !sampler->skips && (policies[SLOT_L2] != &lru_policy ||
                               (sampler->arch->l3.size && policies[SLOT_L3] != &lru_policy));
}

/* `after` is NULL if no like interval could be measured. Gives how far the two rates are apart. */
static double charge_fast_forward(struct sampler *sampler, const struct interval *after) {
    struct waves *w = sampler->waves;
    const gpux_arch *arch = sampler->arch;
    uint64_t warmed = min_u64(w->first_wave + 2, sampler->profile.wave_count);
    bool stayed_alike = first_unlike_wave(sampler, w->resume_wave, warmed, &w->before) >= warmed;
    if (!stayed_alike) { /* cold misses cannot be told from those of other work */
        after = NULL;
        sampler->error += dram_cycles(arch, w->warm_at - missed_bytes(arch, &w->at_forward));
    }
    const struct interval *ends[] = {&w->before, after ? after : &w->before};
    double instructions =
               (double)w->uncharged.instructions + (stayed_alike ? take_back_warming(sampler) : 0),
           rates[2];
    struct work both = {0};
    for (unsigned i = 0; i < 2; i++) {
        counts_add(&w->left_out, &ends[i]->per_instruction, instructions / 2);
        rates[i] = ends[i]->per_instruction.of[COUNT_CYCLES];
        work_add(&both, &ends[i]->work, 1);
    }
    double rate = (rates[0] + rates[1]) / 2;
    double apart = after ? fabs(rates[0] - rates[1]) / rate : UNCHECKED_ERROR;
    const struct counts *each = &w->before.per_instruction;
    double least = has_light_traffic(arch, each) ? LEAST_ERROR + WAITING_ERROR * waiting_share(each)
                   : is_warmed_wrongly(sampler)  ? UNCHECKED_ERROR
                                                 : LEAST_DRAM_ERROR;
    sampler->error +=
        (least + apart + difference_in_mix(&w->uncharged, &both)) * rate * instructions;
    work_add(&w->work_left_out, &w->uncharged, 1);
    w->charged_cycles += rate * instructions;
    w->charged_instructions += instructions;
    w->uncharged = (struct work){0};
    return apart;
}

static void fast_forward(struct sampler *sampler, uint64_t first, uint64_t waves) {
    struct waves *w = sampler->waves;
    const struct grid_profile *profile = &sampler->profile;
    struct pending_blocks *pending = &sampler->launch->timed.pending;
    uint64_t blocks = waves * profile->wave;
    if (!w->has_forwarded && sampler->can_roll_back)
        checkpoint_take(sampler);
    for (uint64_t i = first; i < first + waves; i++)
        work_add(&w->uncharged, &profile->waves[i], 1);
    sampler_leave_out(sampler, pending->dispatched, pending->dispatched + blocks,
                      missed_bytes(sampler->arch, &w->before.per_instruction) *
                          (double)w->uncharged.instructions);
    pending->dispatched += blocks;
    pending->finished += blocks;
    w->at_forward = counts_so_far(sampler->launch);
    w->has_forwarded = true;
    w->resume_wave = first + waves;
    w->latest_rate = 0;
    w->is_measuring = false;
    w->due = (first + waves + 1) * profile->wave;
}

/* Blocks that share data need the caches' contents replaced after a fast-forward, unless DRAM has
 * time to spare. Gives the bytes that must be missed for that. */
static double bytes_to_warm(const gpux_arch *arch, const struct interval *interval) {
    const struct counts *rates = &interval->per_instruction;
    return shares_data(rates) && !has_light_traffic(arch, rates) ? cache_bytes(arch) : 0;
}

/* It stops early enough to measure another interval of like waves. It goes up to twice its planned
 * distance, if that covers all the rest of them. */
static void consider_fast_forward(struct sampler *sampler, uint64_t wave,
                                  const struct interval *interval) {
    struct waves *w = sampler->waves;
    const gpux_arch *arch = sampler->arch;
    double to_warm = bytes_to_warm(arch, interval);
    double of_wave = missed_bytes(arch, &interval->per_instruction) *
                     (double)interval->work.instructions / (double)interval->waves;
    uint64_t warming = (uint64_t)(to_warm / fmax(of_wave, 1));
    uint64_t kept = warming + interval->waves + interval->waves / 2 + 2;
    uint64_t distance = max_u64(w->distance, warming ? sampler->profile.wave_count / 3 : 0),
             furthest = 2 * distance;
    uint64_t like = first_unlike_wave(sampler, wave, wave + furthest + kept + 1, interval) - wave;
    bool is_worth_an_error =
        w->has_forwarded ||
        SHORTEST_FORWARD * like >= sampler->profile.wave_count + SHORTEST_FORWARD * kept;
    if (like <= kept + warming || !is_worth_an_error || holds_long_block(sampler, interval))
        return;
    w->before = *interval;
    fast_forward(sampler, wave, like - kept > furthest ? distance : like - kept);
    w->warm_at = missed_bytes(arch, &w->at_forward) + to_warm;
}

static void check_fast_forward(struct sampler *sampler, const struct interval *after,
                               double cycles) {
    struct waves *w = sampler->waves;
    if (after && difference_in_mix(&after->work, &w->before.work) > 2 * LIKE_SHARE)
        after = NULL;
    if (charge_fast_forward(sampler, after) <= sampler->tolerance)
        w->distance = min_u64(2 * w->distance, sampler->profile.wave_count);
    else if (after)
        w->least_cycles = 1.5 * cycles;
}

static bool has_more_intervals(const struct sampler *sampler, uint64_t wave,
                               const struct interval *interval) {
    uint64_t end = wave + interval->waves + 1;
    return first_unlike_wave(sampler, wave, end, interval) == end;
}

/* After a long interval, a kernel with affine addresses needs only one fast-forward. */
static bool is_predictable(const struct sampler *sampler, const struct counts *period) {
    return sampler->profile.is_regular && sampler->profile.prerun.address < FROM_BLOCK &&
           period->of[COUNT_CYCLES] >= LONG_INTERVAL;
}

/* In a data-dependent kernel the caches can take far longer to settle than to fill, so two
 * intervals in a row must agree. */
static bool is_confirmed(const struct sampler *sampler, double earlier_rate, double rate) {
    return sampler->profile.is_regular || fabs(rate - earlier_rate) <= sampler->tolerance * rate;
}

/* `wave` is the first that has not been dispatched in full. */
static void end_interval(struct sampler *sampler, uint64_t wave, const struct counts *period) {
    struct waves *w = sampler->waves;
    const gpux_arch *arch = sampler->arch;
    struct interval interval = {.waves = wave - w->first_wave};
    for (uint64_t i = w->first_wave; i < wave; i++)
        work_add(&interval.work, &sampler->profile.waves[i], 1);
    bool is_sound = program_instructions(sampler, period) > 0 &&
                    first_unlike_wave(sampler, w->first_wave, wave + 1, &interval) >= wave;
    if (is_sound)
        counts_add(&interval.per_instruction, period, 1 / program_instructions(sampler, period));
    if (w->uncharged.instructions && is_sound && has_more_intervals(sampler, wave, &interval) &&
        is_still_cold(sampler, period))
        return;
    if (w->uncharged.instructions)
        check_fast_forward(sampler, is_sound ? &interval : NULL, period->of[COUNT_CYCLES]);
    double earlier_rate = w->latest_rate;
    w->latest_rate = period->of[COUNT_CYCLES] / fmax(program_instructions(sampler, period), 1);
    if (w->has_forwarded && difference_in_mix(&interval.work, &w->work_left_out) <= 2 * LIKE_SHARE)
        w->final_rate = w->latest_rate;
    if (is_predictable(sampler, period) && is_steady(arch, w, period))
        w->distance = sampler->profile.wave_count;
    if (is_sound && is_steady(arch, w, period) &&
        is_confirmed(sampler, earlier_rate, w->latest_rate))
        consider_fast_forward(sampler, wave, &interval);
}

/* An interval runs from one full wave to another, so it ends in the phase in which it began. */
void waves_after_window(struct sampler *sampler) {
    struct waves *w = sampler->waves;
    const gpux_arch *arch = sampler->arch;
    const struct pending_blocks *pending = &sampler->launch->timed.pending;
    bool is_alone = sampler_is_alone(sampler);
    w->is_measuring &= is_alone;
    if (pending->dispatched < w->due || pending->dispatched == pending->blocks)
        return;
    uint64_t wave = pending->dispatched / sampler->profile.wave;
    struct counts now = counts_so_far(sampler->launch), period = now;
    counts_add(&period, &w->at_start, -1);
    w->due = (wave + 1) * sampler->profile.wave;
    if (!w->is_measuring)
        w->is_measuring = is_alone && missed_bytes(arch, &now) >= w->warm_at;
    else if (is_long_enough(arch, w, &period))
        end_interval(sampler, wave, &period);
    else
        return;
    w->at_start = now;
    w->first_wave = wave - 1;
}

/* Until the caches have filled, data that is read again much later looks as if it missed each
 * time. Gives the bytes of the left-out misses that the data yet untouched cannot explain: a byte
 * misses once at its home, and once more on its way to another domain. */
static double uncertain_misses(const struct sampler *sampler, const struct counts *timed) {
    const gpux_arch *arch = sampler->arch;
    const struct grid_profile *profile = &sampler->profile;
    if (has_turned_over(arch, timed))
        return 0;
    double unread = fmax(profile->bytes_read - timed->of[COUNT_DRAM_READ_BYTES], 0);
    double compulsory = (unread + profile->bytes_written) * (arch->l2.domains > 1 ? 2 : 1);
    return fmax(missed_bytes(arch, &sampler->waves->left_out) - compulsory, 0) *
           cacheable_share(sampler);
}

void waves_conclude(struct sampler *sampler) {
    struct waves *w = sampler->waves;
    const gpux_arch *arch = sampler->arch;
    if (!w->has_forwarded)
        return;
    if (w->uncharged.instructions)
        charge_fast_forward(sampler, NULL);
    /* If the rate drifts with the caches' history, and not with the place in the grid, then a
     * fast-forward only put the drift off, and should have been charged at the final rate. */
    double drift = fabs(w->charged_cycles - w->final_rate * w->charged_instructions);
    if (w->final_rate > 0)
        sampler->error = fmax(sampler->error, drift + LEAST_ERROR * w->charged_cycles);
    sampler->has_estimate = true;
    sampler->estimate = counts_so_far(sampler->launch);
    double missed_since =
        missed_bytes(arch, &sampler->estimate) - missed_bytes(arch, &w->at_forward);
    sampler->cold_bytes = fmin(sampler->cold_bytes, fmax(cache_bytes(arch) - missed_since, 0));
    double uncertain = uncertain_misses(sampler, &sampler->estimate);
    counts_add(&sampler->estimate, &w->left_out, 1);
    sampler->error += cost_of_misses(arch, &sampler->estimate, uncertain);
    sampler->error += (DISTURBANCE + TAIL / (double)sampler->profile.wave_count) *
                      sampler->estimate.of[COUNT_CYCLES];
    /* Where DRAM is busy, the rate can swing with the place in the grid, and two intervals can
     * agree by chance. */
    if (!has_light_traffic(arch, &w->before.per_instruction))
        sampler->error =
            fmax(sampler->error, fmin(MOST_ERROR * w->charged_cycles,
                                      WIDE_ERROR * sampler->estimate.of[COUNT_CYCLES]));
}

/* The checkpoint is from just before the first fast-forward. */
bool waves_try_again(struct sampler *sampler) {
    struct waves *w = sampler->waves;
    double cycles =
        w->before.per_instruction.of[COUNT_CYCLES] * (double)w->before.work.instructions;
    w->least_cycles = LONGER * fmax(cycles, w->least_cycles);
    w->is_measuring = false;
    return (1 + LONGER) * sampler->discarded <= sampler->profile.total.instructions / 3;
}
