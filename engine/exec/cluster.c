#include "exec/cluster.h"

#include "exec/internal.h"

uint64_t grid_block_number(const struct grid *grid, uint64_t index) {
    uint64_t cluster = index / grid->cluster_size, rank = index % grid->cluster_size;
    uint64_t number = 0, stride = 1;
    for (unsigned axis = 0; axis < 3; axis++) {
        uint64_t width = grid->cluster_dim[axis], clusters = grid->grid_dim[axis] / width;
        number += (cluster % clusters * width + rank % width) * stride;
        stride *= grid->grid_dim[axis];
        cluster /= clusters;
        rank /= width;
    }
    return number;
}

void cluster_enter(struct cluster *cluster, struct thread_block *block, uint32_t rank) {
    cluster->blocks[rank] = block;
    block->cluster = cluster;
    block->rank = rank;
    if (block->grid->program->has_ranked_shared)
        block->shared.address = (uint64_t)rank << RANK_SHIFT;
    block->has_arrived = false;
    for (uint32_t w = 0; w < block->grid->block_warps; w++)
        block->warps[w].cluster_lanes = 0;
}

void cluster_leave(struct thread_block *block) {
    block->cluster->blocks[block->rank] = NULL;
}

unsigned cluster_recount(struct thread_block *block) {
    uint64_t arrived = 0;
    for (uint32_t w = 0; w < block->grid->block_warps; w++) {
        if (block->warps[w].live & ~block->warps[w].cluster_lanes)
            return 0;
        arrived |= block->warps[w].cluster_lanes;
    }
    if (!arrived || block->has_arrived)
        return 0;
    block->has_arrived = true;
    return DID_ARRIVE;
}

/* A thread waits only while the barrier that it last arrived at is incomplete. */
unsigned exec_cluster_barrier(struct thread_warp *warp, const struct instruction *instruction,
                              uint64_t enabled) {
    uint64_t pending = enabled & warp->cluster_lanes;
    if (instruction->variant.barrier_kind == BARRIER_ARRIVE && pending)
        exec_fault(warp, instruction, lowest_bit(pending), "arrives again without having waited");
    if (instruction->variant.barrier_kind == BARRIER_ARRIVE)
        warp->cluster_lanes |= enabled;
    else if (pending)
        split_park(warp, (struct split){instruction + 1, pending, SPLIT_AT_CLUSTER, 0});
    warp->next = instruction + 1;
    splits_settle(warp);
    return cluster_recount(warp->block);
}

void cluster_release(struct thread_block *block) {
    block->has_arrived = false;
    for (uint32_t w = 0; w < block->grid->block_warps; w++) {
        struct thread_warp *warp = &block->warps[w];
        warp->cluster_lanes = 0;
        for (uint32_t i = 0; i < warp->parked_count; i++)
            if (warp->parked[i].state == SPLIT_AT_CLUSTER)
                warp->parked[i].state = SPLIT_READY;
        if (warp->live && !warp->lanes)
            splits_settle(warp);
    }
}

struct region cluster_region(const struct thread_block *block, uint64_t window, uint64_t address) {
    uint64_t rank = (address - window) >> RANK_SHIFT & (MAX_CLUSTER - 1);
    const struct thread_block *owner = block->cluster ? block->cluster->blocks[rank] : NULL;
    struct region region = {.address = window + mapped_flag(block) + (rank << RANK_SHIFT)};
    if (!owner)
        return region;
    /* Clusters that share an SM must not share misses, so some of the number goes in too. */
    uint64_t number = block->cluster->number & low_bits(REMOTE_SM_SHIFT - MAPPED_SHIFT);
    region.physical = bit(REMOTE_SHIFT) | (uint64_t)owner->sm << REMOTE_SM_SHIFT |
                      number << MAPPED_SHIFT | rank << RANK_SHIFT;
    region.size = owner->shared.size;
    region.host = owner->shared.host;
    return region;
}
