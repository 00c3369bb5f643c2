/* Thread block clusters: blocks that run at once, reach each other's shared memory, and have a
 * barrier. Whoever drives the warps carries a block's arrival to its cluster, and the release back.
 */
#pragma once

#include "exec/threads.h"

/* A shared address that `mapa` has made: a flag, the block's rank, and the offset. */
enum { RANK_SHIFT = 24, MAPPED_SHIFT = 29 };

/* Machine code has no such flag. There every shared address has a rank. */
static inline uint64_t mapped_flag(const struct thread_block *block) {
    return block->grid->program->has_ranked_shared ? 0 : bit(MAPPED_SHIFT);
}

struct cluster {
    struct thread_block *blocks[MAX_CLUSTER]; /* by rank; NULL unless it is running */
    uint64_t number;
    uint64_t arrived, ended; /* a bit for each rank */
};

/* The number of the index-th block to start. Those of a cluster start together. */
uint64_t grid_block_number(const struct grid *grid, uint64_t index);

/* After thread_block_start, and once its last thread has exited. */
void cluster_enter(struct cluster *cluster, struct thread_block *block, uint32_t rank);
void cluster_leave(struct thread_block *block);

/* Whether every block has now arrived or ended. If so, the barrier starts over, and the caller owes
 * each running block a cluster_release. */
static inline bool cluster_completes(struct cluster *cluster, const struct grid *grid) {
    if (!cluster->arrived || (cluster->arrived | cluster->ended) != low_bits(grid->cluster_size))
        return false;
    cluster->arrived = 0;
    return true;
}

void cluster_release(struct thread_block *block);
