/* Host threads that share out a launch's SMs for each window. Each has a copy of the job, with its
 * own counters and memory, and the memory system still runs on one thread between the windows. */
#pragma once

#include "gpu/chip.h"

/* NULL unless the launch asks for threads, and can have them. */
struct thread_pool *thread_pool_new(gpux_launch *launch);

/* Gives each thread its copy of the job. Call it before any block is dispatched. */
void thread_pool_copy_launch(struct thread_pool *thread_pool);
struct kernel_launch *thread_pool_launch(struct thread_pool *thread_pool, uint32_t sm);

/* In place of running the SMs one after another, and with the same outcome. */
void thread_pool_run(struct thread_pool *thread_pool, uint64_t end);

/* Moves the threads' counts into the launch's own. */
void thread_pool_gather(struct thread_pool *thread_pool);

/* Ends the threads, so that none outlives a call of the engine. The next window starts them. */
void thread_pool_stop(struct thread_pool *thread_pool);
void thread_pool_free(struct thread_pool *thread_pool);

/* ordering.c: by instruction, whether it must wait for the SMs before its own. */
const bool *find_ordered(struct kernel_launch *launch, const gpux_launch_config *config);
