/* Special registers that differ between threads, blocks or moments. */
#include "exec/internal.h"

#include <string.h>

enum { VIRTUAL_SHIFT = 8 };

/* 0 for a register that is not one of a cluster's x, y and z. */
static unsigned cluster_axis(enum special special) {
    return special < SPECIAL_IN_CLUSTER ? 0 : (special - SPECIAL_IN_CLUSTER) % 3;
}

/* Machine code may ask about the clusters of a launch that has none. */
static uint32_t cluster_width(const struct grid *grid, unsigned axis) {
    return (uint32_t)max_u64(grid->cluster_dim[axis], 1);
}

/* Rounded up, so that a multiple of the width does not fall short. */
static uint32_t reciprocal(uint32_t width) {
    float nearest = 1 / (float)width;
    return f32_bits(nearest) + ((double)nearest * width < 1);
}

static uint64_t total_shared(const struct grid *grid) {
    return round_up(grid->program->shared + grid->dynamic_shared,
                    (uint64_t)grid->arch->sm.shared.unit);
}

static uint64_t warp_slots(const struct grid *grid) {
    return divide_up((uint64_t)arch_warp_slots(grid->arch) * grid->warp_size,
                     grid->program->warp_size);
}

uint64_t special_of_grid(const struct grid *grid, enum special special) {
    unsigned axis = cluster_axis(special);
    switch (special - axis) {
    case SPECIAL_SMS: return (uint64_t)grid->arch->sms;
    case SPECIAL_WARP_SLOTS: return warp_slots(grid);
    case SPECIAL_VIRTUAL_SLOTS: return warp_slots(grid) << VIRTUAL_SHIFT;
    case SPECIAL_GRID: return grid->number + 1;
    case SPECIAL_DYNAMIC_SHARED: return grid->dynamic_shared;
    case SPECIAL_TOTAL_SHARED: return total_shared(grid);
    case SPECIAL_ALLOCATED_SHARED: return total_shared(grid) + grid->program->reserved_shared;
    case SPECIAL_RESERVED_SHARED: return grid->shared_bytes - RESERVED_SHARED;
    case SPECIAL_WORKSPACE_HIGH: return grid->workspace >> 32;
    case SPECIAL_WORKSPACE_LOW: return (uint32_t)grid->workspace;
    case SPECIAL_STACK_TOP: return grid->program->local_bytes;
    case SPECIAL_RANKS: return max_u64(grid->cluster_size, 1);
    case SPECIAL_HAS_CLUSTERS: return grid->has_clusters;
    case SPECIAL_CLUSTER_DIM: return cluster_width(grid, axis);
    case SPECIAL_CLUSTER_SCALE: return reciprocal(cluster_width(grid, axis));
    default: return grid->grid_dim[axis] / cluster_width(grid, axis);
    }
}

static uint64_t special_of_block(const struct thread_block *block, enum special special) {
    unsigned axis = cluster_axis(special);
    switch (special - axis) {
    case SPECIAL_BLOCK:
    case SPECIAL_BLOCK + 1:
    case SPECIAL_BLOCK + 2: return block->id[special - SPECIAL_BLOCK];
    case SPECIAL_SM: return block->sm;
    case SPECIAL_RANK: return block->rank;
    case SPECIAL_IN_CLUSTER: return block->id[axis] % cluster_width(block->grid, axis);
    case SPECIAL_CLUSTER: return block->id[axis] / cluster_width(block->grid, axis);
    default: return special_of_grid(block->grid, special);
    }
}

static uint64_t nanoseconds(const struct grid *grid, uint64_t cycle) {
    return (uint64_t)((uint128)cycle * (PICOSECONDS / 1000) / (uint64_t)grid->arch->clock);
}

static uint64_t lane_value(const struct thread_warp *warp, enum special special, uint64_t lane,
                           uint64_t enabled, uint64_t cycle) {
    const struct grid *grid = warp->grid;
    uint64_t thread = (uint64_t)warp->index * grid->warp_size + lane;
    unsigned width = grid->program->warp_size, own = (unsigned)thread & (width - 1);
    switch (special) {
    case SPECIAL_LANE: return own;
    case SPECIAL_WARP: return thread / width;
    case SPECIAL_VIRTUAL_WARP: return thread / width << VIRTUAL_SHIFT | own;
    case SPECIAL_CLOCK: return cycle;
    case SPECIAL_CLOCK_HIGH: return cycle >> 32;
    case SPECIAL_TIME: return nanoseconds(grid, cycle);
    case SPECIAL_TIME_HIGH: return nanoseconds(grid, cycle) >> 32;
    case SPECIAL_ACTIVE:
        return enabled << place_in_bundle(warp) >> first_peer(warp, lane) & low_bits(width);
    case SPECIAL_LANES_BELOW: return low_bits(own);
    case SPECIAL_LANES_UP_TO: return low_bits(own + 1);
    case SPECIAL_LANES_ABOVE: return ~low_bits(own + 1) & low_bits(width);
    case SPECIAL_LANES_FROM: return ~low_bits(own) & low_bits(width);
    case SPECIAL_LANE_BIT: return bit(own);
    default: return special_of_block(warp->block, special);
    }
}

/* Nearly every kernel begins with these, so they go a group at a time. */
static void read_coordinate(struct thread_warp *warp, enum special special, struct view result,
                            uint64_t enabled) {
    const struct grid *grid = warp->grid;
    uint32_t same[GROUP];
    if (special >= SPECIAL_BLOCK) {
        uint32_t value = (uint32_t)special_of_block(warp->block, special);
        for (unsigned i = 0; i < GROUP; i++)
            same[i] = value;
    }
    for (unsigned first = 0; first < grid->warp_size; first += GROUP) {
        const uint32_t *values = same;
        if (special < SPECIAL_BLOCK)
            values = grid->thread_ids[special] + (size_t)warp->index * grid->warp_size + first;
        if (enabled == warp->live)
            memcpy(view_lane(result, first), values, sizeof same);
        else
            grid->loops->blend(view_lane(result, first), values, (uint32_t)(enabled >> first));
    }
}

void exec_special(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled,
                  uint64_t cycle) {
    struct view result = view_of(warp, &instruction->dst[0]);
    if (instruction->variant.special < SPECIAL_LANE ||
        (instruction->variant.special == SPECIAL_RANK && !result.wide)) {
        read_coordinate(warp, instruction->variant.special, result, enabled);
        return;
    }
    EACH_BIT (lane, enabled)
        view_set(result, lane,
                 lane_value(warp, instruction->variant.special, lane, enabled, cycle));
}
