/* The work of every wave of a grid, known before any of it is timed.
 *
 * A kernel is regular if its branches follow from affine functions of a block's coordinates, and
 * its addresses from no loaded data. Then a box of blocks whose corners take one path takes it
 * throughout, and a few pre-runs cover the grid. Any other kernel has every block pre-run. */
#pragma once

#include "sample/prerun.h"

struct grid_profile {
    struct prerun prerun;
    uint64_t blocks;
    uint64_t wave; /* blocks that the chip holds at once; a multiple of that in a vast grid */
    uint64_t wave_count;
    struct work *waves, total;
    double bytes_read, bytes_written; /* from the first to the last, in each array */
    bool is_regular;
    bool has_races;       /* it has results that come from atomics, or from the clock */
    uint64_t fingerprint; /* the same for launches that do the same work at the same addresses */

    struct corner *corners; /* pre-run lately */
    uint64_t budget;        /* pre-runs, after which it is no use to look for boxes */
};

/* The profile comes with its pre-run, blocks and wave. It stops at the pre-run's obstacle. False
 * if it gave up, as the kernel is not regular. */
bool profile_grid(struct grid_profile *s, bool is_worth_every_block);

/* Raises the grid's trap if an estimate is too large for a counter. */
void check_countable(const struct grid *grid, double amount);

/* Of a regular kernel: fills in the pre-run's profile of the loop that ends in `branch`. */
void profile_loop(struct grid_profile *s, const struct instruction *branch);
