/* The timing model of a whole GPU. It keeps no clock: its system says which cycles to run. */
#pragma once

#include "gpu/dispatcher.h"
#include "memory/memory.h"

struct chip {
    const gpux_arch *arch;
    struct sm *sms;
    struct memory memory;
    struct dispatcher dispatcher;
    struct arena *arena;
    struct worker_context *contexts[GPUX_MAX_THREADS]; /* made as they are needed */
};

/* Its policies are yet to be started. */
struct chip *chip_new(struct policy_set *policy_set, struct fabric *fabric, struct arena *arena);

/* Frees what its arena does not hold. */
void chip_release(struct chip *chip);

struct worker_context *chip_worker_context(struct chip *chip, uint32_t index);

/* Gives every SM the first worker's context, for the caller's own thread. */
void chip_use_one_worker(struct chip *chip);

/* The longest window that chip_run can take: no message to an SM is faster than this. */
static inline uint64_t chip_window(const gpux_arch *arch) {
    return min_u64(arch_least_round_trip(arch),
                   arch_dispatch_cycles(arch, arch->dispatch.block_latency));
}

/* The SMs do and send nothing until the cycle returned, which is NEVER when they are idle. */
uint64_t chip_next(const struct chip *chip);

/* When an SM's policy next ticks. */
uint64_t chip_next_tick(const struct chip *chip);

/* Whether a scheduler is holding back warps that could issue. */
bool chip_is_idling(const struct chip *chip);

/* Whether a warp that has ended has yet to change memory. */
bool chip_has_orphan_reductions(const struct chip *chip);

/* Whether any warp waits for something that comes by itself: an operand, a unit or its stores. */
bool chip_has_waiting_warps(const struct chip *chip, uint64_t now);

/* Runs the SMs up to `end`, and puts what they have sent by then in the event queue. */
void chip_run(struct chip *chip, uint64_t end);

/* Ends its host threads, so that none outlives a call of the engine. chip_run restarts them. */
void chip_stop_threads(struct chip *chip);

/* Whether any of the launch's memory instructions has yet to leave its SM. */
bool chip_has_accesses(const struct chip *chip, const struct sm_launch *launch);
