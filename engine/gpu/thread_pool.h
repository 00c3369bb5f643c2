/* Host threads that divide a launch's SMs among them for each window. Each worker has a copy of the
 * launch, with its own counters and arena. Memory still runs on one thread, between the windows. */
#pragma once

#include "gpu/chip.h"

/* The launch must have the chip to itself, and its SMs must share no state. */
struct thread_pool *thread_pool_new(struct chip *chip, struct sm_launch *launch, uint32_t threads);

/* Gives each worker its copy. Call it before any block is dispatched. */
void thread_pool_copy_launch(struct thread_pool *pool, const gpux_launch_config *config);
struct sm_launch *thread_pool_launch(struct thread_pool *pool, uint32_t sm);

/* In place of running the SMs one after another, and with the same outcome. */
void thread_pool_run(struct thread_pool *pool, uint64_t end);

/* Moves the workers' counts into the launch's own. */
void thread_pool_gather(struct thread_pool *pool);

/* Ends the threads. The next window starts them again. */
void thread_pool_stop(struct thread_pool *pool);
void thread_pool_free(struct thread_pool *pool);

/* ordering.c: by instruction, whether it takes the ordering lock. */
const bool *find_ordered(struct sm_launch *launch, const gpux_launch_config *config);
