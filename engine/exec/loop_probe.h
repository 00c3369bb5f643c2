/* Follows a warp for a while, to prove that it is in a loop that it cannot leave. */
#pragma once

#include "exec/threads.h"

enum loop_finding {
    LOOP_UNPROVEN,
    LOOP_BLOCKED, /* it has not run, as it waits at a barrier or has exited */
    LOOP_POLLS,   /* it repeats itself, and changes no memory, for as long as no one else does */
    LOOP_ENDLESS  /* it repeats itself whatever memory holds */
};

/* Follows up to `steps` instructions. With `host_may_write`, the host process can change the memory
 * that it shares with the kernel at any time. */
void loop_probe_start(struct thread_warp *warp, uint32_t steps, bool host_may_write,
                      struct arena *arena);

/* Before the warp executes an instruction, while it has `probe_steps`. */
void loop_probe_step(struct thread_warp *warp, uint64_t enabled);

/* As the warp's atomic of that number completes, if the warp has a probe. */
void loop_probe_complete(const struct thread_warp *warp, uint32_t number);

enum loop_finding loop_probe_finding(const struct thread_warp *warp);

/* Whether any path leads from the running split's next instruction to its end. */
bool loop_has_exit(const struct thread_warp *warp, struct arena *arena);
