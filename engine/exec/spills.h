/* What it costs to run a program in fewer registers than it needs. The cap comes with the
 * architecture, so the spill code is planned for each launch and kept beside the program. It is
 * issued and goes through the caches like any other, but the values stay where they were. */
#pragma once

#include "exec/threads.h"

struct spill_plan {
    const struct spill *spills; /* by position */
    const uint32_t *before;     /* by position: how many spills come earlier */
    uint32_t frame_bytes;       /* of a thread, with its own local memory */
};

/* The registers that a compiler would give a thread on this architecture. */
uint32_t registers_allowed(const gpux_arch *arch, const struct program *program);

/* The same, if it wanted that many. */
uint32_t registers_granted(const gpux_arch *arch, const struct program *program, uint32_t wanted);

/* The fewest registers whose spill code comes to the program's `spill_bytes`. */
uint32_t reported_excess(const struct program *program, struct arena *arena);

/* NULL if the program fits. */
const struct spill_plan *plan_spills(const struct program *program, uint32_t registers,
                                     struct arena *arena);

/* For a warp whose grid has a plan: its next instruction, which may be spill code, and exec_step.
 */
const struct timing_info *spills_next(struct thread_warp *warp);
void spills_step(struct thread_warp *warp, uint64_t cycle, struct instruction_record *issued);
