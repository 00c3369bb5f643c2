/* The executor as a source of instruction records. */
#pragma once

#include "exec/threads.h"

extern const struct instruction_source executor_source;

static inline struct thread_warp *thread_warp_of(const struct source_warp *warp) {
    return (struct thread_warp *)warp;
}

/* What follows from the grid alone, whichever source runs it. */
struct kernel_facts grid_facts(const struct grid *grid);

/* For a source that extends the executor's blocks. `block` is zeroed. */
void executor_fill_block(struct thread_block *block, const struct grid *grid, uint64_t local_base,
                         struct arena *arena);
