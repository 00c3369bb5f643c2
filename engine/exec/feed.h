/* A source of instructions other than the plain executor: spill code, or a recorded trace. The SM
 * asks a warp's feed where it would otherwise call the executor. */
#pragma once

#include "exec/threads.h"

struct feed {
    /* exec_next, exec_step and exec_next_overlaps. */
    const struct timing_info *(*next)(struct thread_warp *warp);
    void (*step)(struct thread_warp *warp, uint64_t cycle, struct instruction_record *issued);
    bool (*next_overlaps)(const struct thread_warp *warp, uint64_t start, uint64_t end);

    /* Only for a program's own feed, which stands in for the executor altogether.
     * thread_block_allocate and thread_block_start; a warp that starts with no lanes never runs. */
    void (*allocate_block)(struct thread_block *block, const struct grid *grid,
                           struct arena *arena);
    void (*start_block)(struct thread_block *block, uint64_t number, uint32_t sm);

    /* How many instructions lie before this one in memory. The last in the list lies last. */
    uint32_t (*place_of)(const struct program *program, uint32_t position);
};
