/* A kernel on the timing model. A sampled launch is built from the same steps. */
#pragma once

#include "system/kernel.h"

struct timed_launch {
    struct grid_launch kernel;
    struct pending_blocks pending;
    uint64_t instructions_reported; /* to the clock */
};

/* Hands the grid to the dispatcher. */
void timed_kernel_dispatch(struct timed_launch *timed);

/* Starts a prepared kernel that is to be timed in full. */
void timed_kernel_start_whole(struct timed_launch *timed);

/* The members of timed_kernel_kind. */
uint64_t timed_kernel_end_time(gpux_launch *launch, uint64_t now);
bool timed_kernel_finish(gpux_launch *launch);
void timed_kernel_release(gpux_launch *launch);
uint64_t timed_kernel_limit_window(gpux_launch *launch, uint64_t start, uint64_t end);
uint64_t timed_kernel_after_window(gpux_launch *launch);
extern const struct block_ops timed_kernel_blocks;
