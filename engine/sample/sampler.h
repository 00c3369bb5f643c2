/* Times part of a launch, and estimates the rest. docs/sampling.md has the method. */
#pragma once

#include "sample/profile.h"
#include "system/timed_kernel.h"

#include <math.h>

#define DEFAULT_TOLERANCE 0.02
#define MOST_ERROR 0.1

enum { FEW_WAVES = 12 };
#define TOO_FEW_WAVES "it has too few waves"

/* The least stated error where the samples support an estimate, but do not measure its error. */
#define WIDE_ERROR 0.085

/* Whether the error is within MOST_ERROR of the true cycles, which may be `cycles - error`. */
static inline bool is_narrow(double error, double cycles) {
    return error <= MOST_ERROR * (cycles - error);
}

/* The sum of independent errors. IEEE 754 does not define `hypot` exactly. */
static inline double in_quadrature(double a, double b) {
    return sqrt(a * a + b * b);
}

/* The counters of some work, which scaling has left with fractions. */
struct counts {
    double of[COUNTER_COUNT];
};

/* A copy of the timing state. A launch that goes back to it and is then timed whole ends in the
 * same cycle as without sampling. */
struct checkpoint {
    struct arena copies; /* has no trap if there is no checkpoint */
    VECTOR(struct saved_arena) arenas;
    VECTOR(struct saved_bytes) ranges;
};

/* A checkpoint covers all but the handle at its start and the checkpoint at its end. */
struct sampled_launch {
    struct timed_launch timed;
    struct sampler *sampler; /* while it runs, unless it cannot be sampled */
    gpux_estimate estimate;
    struct checkpoint checkpoint;
};

extern const struct launch_kind sampled_kernel_kind;

struct sampler {
    struct sampled_launch *launch;
    struct grid_launch *kernel; /* these four are the launch's */
    struct counters *counters;
    gpux_device *device;
    const gpux_arch *arch;

    struct grid_profile profile;
    double tolerance;
    bool skips; /* rather than executes what it does not time */
    bool was_dispatched, can_roll_back;
    enum { UNDECIDED, ACCEPTED, TRY_AGAIN, REJECTED } verdict;
    const char *reason; /* why it is timed whole, if that was decided */
    uint64_t discarded; /* instructions that were timed, and rolled back */
    double cold_bytes;  /* what it adds to the history's */

    struct repeat *repeat; /* the launches like this one */
    struct waves *waves;   /* at most one of these two */
    struct loop_sampler *loop_sampler;

    /* Once a method has left something out: the whole launch's counters, and the cycles by which
     * they may be off. */
    bool has_estimate;
    struct counts estimate;
    double error;
    const uint64_t *like_launch; /* if none of it is timed: the counters of one that was */
};

/* sampler.c */
bool sampler_is_alone(const struct sampler *sampler);

/* `missed` is the bytes that these blocks are expected to miss in the caches. */
void sampler_leave_out(struct sampler *sampler, uint64_t first_block, uint64_t end, double missed);

/* launch_profile.c. Profiles the kernel if it `is_to_sample` or may read an invalid array. The
 * result has why it cannot be sampled, and whether it computes outputs from such an array. */
gpux_estimate profile_launch(struct grid_launch *kernel, struct grid_profile *profile,
                             bool is_to_sample);

/* The arrays that the pre-run wrote: all, or those computed from invalid ones. False if none. */
bool invalidate_outputs(gpux_system *system, const struct prerun *prerun, bool all);

/* estimate.c. Rejects too uncertain an estimate, or else makes the launch last that long. */
void estimate_check(struct sampler *sampler);
void estimate_publish(struct sampler *sampler);

/* The cycles by which earlier skipped work may have changed the launch. Each byte counts once. */
double take_cold_start_error(const struct sampled_launch *launch);

/* checkpoint.c. False if a policy may keep state outside the engine. */
bool can_checkpoint(const gpux_system *system);

/* The launch must be alone, and no other starts until the checkpoint is dropped. */
void checkpoint_take(const struct sampler *sampler);

/* Between windows, and as often as needed. The sampler goes back too. */
void checkpoint_restore(struct sampled_launch *launch);
void checkpoint_drop(struct sampled_launch *launch);

/* counts.c. The launch's counters so far, with the cycles since it started. */
struct counts counts_so_far(const struct sampled_launch *launch);
void counts_add(struct counts *sum, const struct counts *more, double times);

/* Rounds them into `count`, so that every sum which holds in `exact` holds there too. */
void counts_round(const struct counts *counts, const uint64_t *exact, const gpux_arch *arch,
                  uint64_t *count);

/* traffic.c: the memory traffic of a `period`, which is the counts of some part of a launch. */
double dram_cycles(const gpux_arch *arch, double bytes);
double cache_bytes(const gpux_arch *arch); /* of the levels that all SMs share */
double missed_bytes(const gpux_arch *arch, const struct counts *period);
bool has_turned_over(const gpux_arch *arch, const struct counts *period);
bool has_light_traffic(const gpux_arch *arch, const struct counts *period);
bool shares_data(const struct counts *period);
bool has_opened_rows(const gpux_arch *arch, const struct counts *period);
double dram_bytes(const struct counts *period);
double waiting_share(const struct counts *period); /* of the warps' cycles, for global memory */

/* The share of what the launch reads that the caches could keep. */
double cacheable_share(const struct sampler *sampler);

/* The most that the period's cycles would change if so many of its bytes missed, and did not hit.
 */
double cost_of_misses(const gpux_arch *arch, const struct counts *period, double bytes);

/* Without the spill code that is added to PTX, which a profile does not see. */
static inline double program_instructions(const struct sampler *sampler,
                                          const struct counts *counts) {
    double all = counts->of[COUNT_WARP_INSTRUCTIONS];
    return sampler->kernel->program.is_machine_code
               ? all
               : all - counts->of[COUNT_SPILL_LOADS] - counts->of[COUNT_SPILL_STORES];
}

/* waves.c: times a few detailed intervals of a grid's waves. */
struct waves *waves_new(struct sampler *sampler);
void waves_after_window(struct sampler *sampler);
void waves_conclude(struct sampler *sampler);

/* After a rollback. False if longer intervals would cost too much. */
bool waves_try_again(struct sampler *sampler);

/* repeats.c: times a few of many like launches. Whether this kernel has run in this shape. */
bool repeat_has_seen_shape(const struct grid_launch *kernel);

/* The launches like this one. */
struct repeat *repeat_find(struct sampler *sampler);

/* Gives the sampler its estimate, if this launch need not be timed. */
bool repeat_estimate(struct sampler *sampler);

/* How far a launch of so many cycles may be from the like ones. Infinite if too few are known. */
double repeat_distance(const struct repeat *repeat, double cycles);

/* Adds the counters of a launch that was timed to what `repeat_estimate` knows. */
void repeat_learn(struct sampler *sampler, const uint64_t *count);
