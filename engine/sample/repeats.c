/* Launch sampling. Launches are alike if they do the same work at the same addresses, and the same
 * launches have run since they last did, so that the caches hold the same. Once a few have taken
 * about the same time, their mean stands for the others. Ever more rarely, two more are timed: one
 * to warm the caches, and one to check the mean. */
#include "sample/sampler.h"

#include <string.h>

enum { MOST_REPEATS = 512, FEWEST_MEASURED = 3, FIRST_CHECK = 16, CHECK_SPACING = 4 };

static const double LEAST_ERROR = 0.015; /* of the mean, on top of its confidence interval */

enum { LAST_RUNS = 4096, WAYS = 8 };

/* The history's sum as a launch last ran. */
struct last_run {
    uint64_t key, sum;
};

struct repeat {
    uint64_t key, last_seen;
    uint64_t seen, next_check;
    uint64_t measured, estimated; /* the second since the last that was measured */
    struct counts sum;
    double squares, errors; /* of the cycles, summed */
    uint64_t latest[COUNTER_COUNT];
};

struct repeat_table {
    uint64_t launches;
    uint32_t count;
    struct repeat repeats[MOST_REPEATS];
    struct last_run last_runs[LAST_RUNS + WAYS];
};

static struct repeat_table *table_of(gpux_device *device) {
    if (!device->history.repeats)
        device->history.repeats = NEW(&device->system->arena, struct repeat_table, 1);
    return device->history.repeats;
}

static struct repeat *place_for(struct repeat_table *table, uint64_t key) {
    struct repeat *oldest = table->repeats;
    for (struct repeat *each = oldest; each < table->repeats + table->count; each++) {
        if (each->key == key)
            return each;
        oldest = each->last_seen < oldest->last_seen ? each : oldest;
    }
    if (table->count < MOST_REPEATS)
        oldest = &table->repeats[table->count++];
    *oldest = (struct repeat){.key = key, .next_check = FIRST_CHECK};
    return oldest;
}

static uint64_t shape_of(const struct grid_launch *kernel) {
    const uint32_t *grid = kernel->config.grid, *block = kernel->config.block;
    const uint64_t facts[] = {grid[0],
                              grid[1],
                              grid[2],
                              block[0],
                              block[1],
                              block[2],
                              kernel->info.shared,
                              kernel->info.occupancy.blocks_per_sm,
                              kernel->program.length,
                              kernel->program.thread_registers};
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        hash = hash_on(hash, facts[i]);
    for (const char *letter = kernel->program.name; *letter; letter++)
        hash = hash_on(hash, (uint8_t)*letter);
    for (uint32_t i = 0; i < kernel->program.length; i++) {
        const struct instruction *instruction = &kernel->program.code[i];
        hash = hash_on(hash, (uint64_t)instruction->op << 48 |
                                 (uint64_t)instruction->lane_op << 32 | instruction->src[0].index);
    }
    return hash;
}

/* Gives a hash of what has run since the key last did, or UINT64_MAX if that is not known. */
static uint64_t note_run(gpux_device *device, uint64_t key) {
    const struct history *history = &device->history;
    struct last_run *set = &table_of(device)->last_runs[(scramble(key) >> 32) % LAST_RUNS];
    struct last_run *own = set;
    while (own->key != key && own->key && own < set + WAYS - 1)
        own++;
    uint64_t since = own->key == key ? history->sum - own->sum : UINT64_MAX;
    *own = (struct last_run){key, history->sum};
    return since;
}

bool repeat_has_seen_shape(const struct grid_launch *kernel) {
    return note_run(kernel->handle.device, shape_of(kernel)) != UINT64_MAX;
}

struct repeat *repeat_find(struct sampler *sampler) {
    gpux_device *device = sampler->device;
    uint64_t own = hash_on(shape_of(sampler->kernel), sampler->profile.fingerprint);
    uint64_t before = hash_on(hash_on(0, note_run(device, own)), device->history.latest);
    struct repeat *repeat = place_for(table_of(device), hash_on(before, own));
    device->history.sum += own;
    repeat->seen++;
    repeat->last_seen = ++table_of(device)->launches;
    device->history.latest = own;
    return repeat;
}

static double mean_cycles(const struct repeat *repeat) {
    return repeat->sum.of[COUNT_CYCLES] / (double)repeat->measured;
}

static double deviation(const struct repeat *repeat) {
    double count = (double)repeat->measured, mean = mean_cycles(repeat);
    return sqrt(fmax(repeat->squares - count * mean * mean, 0) / (count - 1));
}

/* Half of the mean's 95% interval. The factor is close to Student's t. */
static double confidence_of_mean(const struct repeat *repeat) {
    double count = (double)repeat->measured;
    return (2 + 2.3 / (count - 2)) * deviation(repeat) / sqrt(count);
}

double repeat_distance(const struct repeat *repeat, double cycles) {
    if (repeat->measured < FEWEST_MEASURED)
        return INFINITY;
    double spread =
        fabs(cycles - mean_cycles(repeat)) + LEAST_ERROR * cycles + confidence_of_mean(repeat);
    return in_quadrature(spread, repeat->errors / (double)repeat->measured);
}

bool repeat_estimate(struct sampler *sampler) {
    struct repeat *repeat = sampler->repeat;
    bool is_checked = repeat->seen >= repeat->next_check;
    if (repeat->seen > repeat->next_check)
        repeat->next_check *= CHECK_SPACING;
    if (is_checked || repeat->measured < FEWEST_MEASURED)
        return false;
    double mean = mean_cycles(repeat), uncertainty = confidence_of_mean(repeat);
    double error = repeat_distance(repeat, mean);
    if (uncertainty > sampler->tolerance * mean || !is_narrow(error, mean))
        return false;
    repeat->estimated++;
    sampler->has_estimate = true;
    sampler->like_launch = repeat->latest;
    counts_add(&sampler->estimate, &repeat->sum, 1 / (double)repeat->measured);
    sampler->error = error;
    return true;
}

/* The launches since the last check may have been as far off as this one, so it carries their
 * error. */
static void start_afresh_if_changed(struct sampler *sampler, double cycles) {
    struct repeat *repeat = sampler->repeat;
    double mean = mean_cycles(repeat), change = fabs(cycles - mean);
    if (change <= fmax(4 * deviation(repeat), sampler->tolerance * mean))
        return;
    sampler->error += change * (double)repeat->estimated;
    *repeat = (struct repeat){.key = repeat->key,
                              .last_seen = repeat->last_seen,
                              .seen = repeat->seen,
                              .next_check = repeat->next_check};
}

void repeat_learn(struct sampler *sampler, const uint64_t *count) {
    struct repeat *repeat = sampler->repeat;
    double cycles = (double)count[COUNT_CYCLES], error = sampler->error;
    if (repeat->seen == 1) /* the caches may still be warming */
        return;
    if (repeat->measured >= FEWEST_MEASURED)
        start_afresh_if_changed(sampler, cycles);
    for (unsigned i = 0; i < COUNTER_COUNT; i++)
        repeat->sum.of[i] += (double)count[i];
    repeat->measured++;
    repeat->estimated = 0;
    repeat->squares += cycles * cycles;
    repeat->errors += error;
    memcpy(repeat->latest, count, sizeof repeat->latest);
}
