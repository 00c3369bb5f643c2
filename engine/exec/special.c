/* Special registers that differ between threads, blocks or moments. */
#include "exec/internal.h"

#include <string.h>

static uint32_t cluster_value(const struct thread_block *block, enum special special) {
    const struct grid *grid = block->grid;
    if (special == SPECIAL_HAS_CLUSTERS)
        return grid->has_clusters;
    if (special < SPECIAL_IN_CLUSTER)
        return special == SPECIAL_RANK ? block->rank : grid->cluster_size;
    unsigned axis = (special - SPECIAL_IN_CLUSTER) % 3;
    uint32_t width = grid->cluster_dim[axis];
    switch (special - axis) {
    case SPECIAL_IN_CLUSTER: return block->id[axis] % width;
    case SPECIAL_CLUSTER_DIM: return width;
    case SPECIAL_CLUSTER: return block->id[axis] / width;
    default: return grid->grid_dim[axis] / width;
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
    case SPECIAL_SM: return warp->block->sm;
    case SPECIAL_CLOCK: return cycle;
    case SPECIAL_CLOCK_HIGH: return cycle >> 32;
    case SPECIAL_TIME: return nanoseconds(grid, cycle);
    case SPECIAL_TIME_HIGH: return nanoseconds(grid, cycle) >> 32;
    case SPECIAL_SMS: return (uint64_t)grid->arch->sms;
    case SPECIAL_WARP_SLOTS:
        return divide_up((uint64_t)arch_warp_slots(grid->arch) * grid->warp_size, width);
    case SPECIAL_GRID: return grid->number + 1;
    case SPECIAL_DYNAMIC_SHARED: return grid->dynamic_shared;
    case SPECIAL_TOTAL_SHARED:
        return round_up(grid->program->shared + grid->dynamic_shared,
                        (uint64_t)grid->arch->sm.shared.unit);
    case SPECIAL_RESERVED_SHARED: return grid->shared_bytes - RESERVED_SHARED;
    case SPECIAL_ACTIVE:
        return enabled << place_in_bundle(warp) >> first_peer(warp, lane) & low_bits(width);
    case SPECIAL_LANES_BELOW: return low_bits(own);
    case SPECIAL_LANES_UP_TO: return low_bits(own + 1);
    case SPECIAL_LANES_ABOVE: return ~low_bits(own + 1) & low_bits(width);
    case SPECIAL_LANES_FROM: return ~low_bits(own) & low_bits(width);
    case SPECIAL_LANE_BIT: return bit(own);
    case SPECIAL_WORKSPACE_HIGH: return grid->workspace >> 32;
    case SPECIAL_WORKSPACE_LOW: return (uint32_t)grid->workspace;
    default: return cluster_value(warp->block, special);
    }
}

/* Nearly every kernel begins with these, so they go a group at a time. */
static void read_coordinate(struct thread_warp *warp, enum special special, struct view result,
                            uint64_t enabled) {
    const struct grid *grid = warp->grid;
    uint32_t same[GROUP];
    if (special >= SPECIAL_BLOCK)
        for (unsigned i = 0; i < GROUP; i++)
            same[i] = warp->block->id[special - SPECIAL_BLOCK];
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
    if (instruction->variant.special < SPECIAL_LANE) {
        read_coordinate(warp, instruction->variant.special, result, enabled);
        return;
    }
    EACH_BIT (lane, enabled)
        view_set(result, lane,
                 lane_value(warp, instruction->variant.special, lane, enabled, cycle));
}
