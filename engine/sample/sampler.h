/* Times part of a launch, and estimates the rest. docs/sampling.md has the method. */
#pragma once

#include "base/counters.h"
#include "sample/survey.h"

#define DEFAULT_TOLERANCE 0.02

/* The counters of some work, which scaling has left with fractions. */
struct amounts {
    double of[COUNTER_COUNT];
};

/* What a device remembers from one sampled launch to the next. */
struct history {
    struct repeat *repeats;
    uint32_t repeat_count;
    uint64_t launches;
    uint64_t latest;       /* the fingerprint of the last launch */
    bool latest_was_timed; /* at least in part */
    bool caches_lack_data; /* that work which was not timed would have left there */
};

/* Timed work that is not sampled has changed the caches. */
static inline void history_interrupt(struct history *history) {
    history->latest = 1;
    history->latest_was_timed = true;
}

static inline void history_flush(struct history *history) {
    history->latest = 0;
    history->latest_was_timed = true;
    history->caches_lack_data = false;
}

struct sampler {
    gpux_launch *launch;
    struct survey_of_grid survey;
    double tolerance;
    bool skips; /* rather than executes what it does not time */
    bool began_with_lack, is_concluded;

    struct repeat *repeat; /* the launches like this one */
    struct waves *waves;   /* at most one of these two */
    struct thinning *thinning;

    /* Once a method has left something out: the whole launch's counters, and the cycles by which
     * they may be off. */
    bool has_estimate;
    struct amounts estimate;
    double error;
};

/* As a kernel starts, if it asks for sampling or any array is not valid. */
void sampler_prepare(gpux_launch *launch);

/* Instead of handing the launch to the dispatcher. */
void sampler_start(struct sampler *sampler);

/* After each window of cycles. */
void sampler_attend(struct sampler *sampler);

/* Once the timed work has ended. False means that the launch goes on, and must ask again. */
bool sampler_finish(struct sampler *sampler);

/* For the methods. */
bool sampler_is_alone(const struct sampler *sampler);
void sampler_dispatch(struct sampler *sampler);
void sampler_leave_out(struct sampler *sampler, uint64_t first_block, uint64_t end);

/* amounts.c. The launch's counters so far, with the cycles since it started. */
struct amounts amounts_so_far(const gpux_launch *launch);
void amounts_add(struct amounts *sum, const struct amounts *more, double times);

/* Rounds them into `count`, so that every sum which holds in `exact` holds there too. */
void amounts_round(const struct amounts *amounts, const uint64_t *exact, const gpux_arch *arch,
                   uint64_t *count);

/* traffic.c: what a span of a launch asked of the memory. */
double dram_cycles(const gpux_arch *arch, double bytes);
double cache_bytes(const gpux_arch *arch); /* of the levels that all SMs share */
double missed_bytes(const gpux_arch *arch, const struct amounts *span);
bool has_turned_over(const gpux_arch *arch, const struct amounts *span);
bool has_light_traffic(const gpux_arch *arch, const struct amounts *span);
bool shares_data(const struct amounts *span);
bool has_opened_rows(const gpux_arch *arch, const struct amounts *span);

/* Without the spill code, which a survey does not see. */
static inline double program_instructions(const struct amounts *amounts) {
    return amounts->of[COUNT_WARP_INSTRUCTIONS] - amounts->of[COUNT_SPILL_LOADS] -
           amounts->of[COUNT_SPILL_STORES];
}

/* waves.c: times a few stretches of a grid's waves. */
struct waves *waves_new(struct sampler *sampler);
void waves_attend(struct sampler *sampler);
void waves_conclude(struct sampler *sampler);

/* trips.c: times a few trips of each block's main loop. NULL if that is unsound or gains less. */
struct thinning *thinning_new(struct sampler *sampler);

/* After a run of the grid. False if it has started another. */
bool thinning_conclude(struct sampler *sampler);

/* repeats.c: times a few of many like launches. */
struct repeat *repeat_find(struct sampler *sampler);

/* Gives the sampler its estimate, if this launch need not be timed. */
bool repeat_estimate(struct sampler *sampler);

/* The counters of a launch that was timed, which also serve `repeat_estimate`. */
void repeat_learn(struct sampler *sampler, const uint64_t *count);
const uint64_t *repeat_counters(const struct repeat *repeat);
