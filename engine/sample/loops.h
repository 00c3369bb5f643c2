/* Times a few iterations of each block's main loop. */
#pragma once

#include "exec/source.h"
#include "sample/sampler.h"

struct loop_sampler {
    struct instruction_source source; /* first, so that a grid leads back here */
    uint64_t wave;                    /* blocks */
    struct instruction *code;         /* without the slow paths that its lost values could take */
    const struct instruction *branch;
    bool *is_needed;             /* by position, in an iteration that is not timed */
    const uint32_t *next_needed; /* by position: the first such on the way, past plain jumps */
    uint64_t middle;             /* iterations, without the first and last */
    uint64_t kept, first_kept;
    enum { AROUND_LOOP, IN_LOOP, SAME_ITERATIONS } run; /* the last is IN_LOOP without `rotates` */
    bool rotates; /* each wave times other iterations, so as not to hit on the last one's data */

    struct counts around, last_run, run_before;
    double gain_of_reuse; /* the share of the cycles saved if each wave finds the last one's data */
    double last_estimate; /* 0 until there have been two runs */
    struct instruction_record issued;
};

/* The executor, except that warps run through the iterations that are not timed by themselves. */
const struct instruction_source *loop_sampler_source(struct loop_sampler *t);

/* needed.c. Fills in `is_needed` and `next_needed`. */
void find_needed(struct loop_sampler *t, const struct prerun *r);

/* NULL if that is unsound or gains less than leaving out waves. */
struct loop_sampler *loop_sampler_new(struct sampler *sampler);

/* After a run of the grid: gives the sampler an estimate, or another verdict. */
void loop_sampler_conclude(struct sampler *sampler);
