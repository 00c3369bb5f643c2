/* Execution without the timing model. One block or cluster runs at a time, unless it waits for
 * another: then more start, up to as many as the chip would hold. */
#include "exec/cluster.h"
#include "system/kernel.h"

enum { QUANTUM = 4096 }; /* the most instructions that a warp runs before the next one does */

struct untimed_launch {
    struct grid_launch kernel;
    VECTOR(struct thread_block *) blocks; /* those running, then spare ones */
    uint32_t blocks_running;
    uint64_t blocks_started;
    struct pool clusters;
    struct instruction_record *issued;
};

struct round {
    bool moved, spun;
};

static struct thread_block *start_block(struct untimed_launch *launch) {
    const struct grid *grid = &launch->kernel.grid;
    struct arena *arena = launch->kernel.handle.arena;
    if (launch->blocks_running == launch->blocks.count) {
        struct thread_block *block = NEW(arena, struct thread_block, 1);
        thread_block_allocate(block, grid, arena);
        *PUSH(arena, launch->blocks) = block;
    }
    uint64_t index = launch->blocks_started++;
    struct thread_block *block = launch->blocks.items[launch->blocks_running++];
    thread_block_start(block, grid->cluster_size ? grid_block_number(grid, index) : index,
                       (uint32_t)(index % (uint64_t)grid->arch->sms));
    return block;
}

static void start_more(struct untimed_launch *launch) {
    uint32_t size = launch->kernel.grid.cluster_size;
    if (!size) {
        start_block(launch);
        return;
    }
    struct cluster *cluster = pool_take(&launch->clusters);
    *cluster = (struct cluster){0};
    for (uint32_t rank = 0; rank < size; rank++)
        cluster_enter(cluster, start_block(launch), rank);
}

static void release_if_complete(struct cluster *cluster, const struct grid *grid) {
    if (!cluster_completes(cluster, grid))
        return;
    for (uint32_t rank = 0; rank < grid->cluster_size; rank++)
        if (cluster->blocks[rank])
            cluster_release(cluster->blocks[rank]);
}

static void leave_cluster(struct untimed_launch *launch, struct thread_block *block) {
    struct cluster *cluster = block->cluster;
    cluster_leave(block);
    cluster->ended |= bit(block->rank);
    release_if_complete(cluster, block->grid);
    if (cluster->ended == low_bits(block->grid->cluster_size))
        pool_return(&launch->clusters, cluster);
}

static void run_warp(struct untimed_launch *launch, struct thread_warp *warp, struct round *round) {
    struct counters *counters = launch->kernel.handle.counters;
    struct instruction_record *issued = launch->issued;
    issued->events = 0;
    for (unsigned n = 0; n < QUANTUM && warp->lanes && !(issued->events & DID_SPIN); n++) {
        exec_step_untimed(warp, counters->count[COUNT_WARP_INSTRUCTIONS]++, issued);
        counters->count[COUNT_THREAD_INSTRUCTIONS] += count_bits(issued->lanes);
        if (issued->events & DID_ARRIVE) {
            warp->block->cluster->arrived |= bit(warp->block->rank);
            release_if_complete(warp->block->cluster, warp->grid);
        }
    }
    counters->warps_finished += !warp->live;
    round->moved = true;
    round->spun |= (issued->events & DID_SPIN) != 0;
}

static struct round run_round(struct untimed_launch *launch) {
    struct round round = {0};
    for (uint32_t b = launch->blocks_running; b-- > 0;) {
        struct thread_block *block = launch->blocks.items[b];
        for (uint32_t w = 0; w < launch->kernel.grid.block_warps; w++)
            if (block->warps[w].lanes)
                run_warp(launch, &block->warps[w], &round);
        if (!block->live_threads) {
            if (block->cluster)
                leave_cluster(launch, block);
            launch->blocks.items[b] = launch->blocks.items[--launch->blocks_running];
            launch->blocks.items[launch->blocks_running] = block;
        }
    }
    return round;
}

/* Whether the chip could not have issued this much within max_cycles, even flat out. */
static bool is_past_max_cycles(const struct untimed_launch *launch) {
    const gpux_arch *arch = launch->kernel.grid.arch;
    uint128 slots = min_u64((uint64_t)(arch->sms * arch->sm.partitions * arch->sm.issue_width),
                            launch->blocks_started * launch->kernel.grid.block_warps);
    return launch->kernel.config.max_cycles &&
           launch->kernel.handle.counters->count[COUNT_WARP_INSTRUCTIONS] >
               slots * launch->kernel.config.max_cycles;
}

static bool has_room(const struct untimed_launch *launch) {
    uint64_t places =
        (uint64_t)launch->kernel.grid.arch->sms * launch->kernel.info.occupancy.blocks_per_sm;
    return launch->blocks_started < launch->kernel.info.blocks && launch->blocks_running < places;
}

static void start(gpux_launch *handle) {
    struct untimed_launch *launch = (struct untimed_launch *)handle;
    kernel_prepare_unsampled(&launch->kernel);
    launch->issued = NEW(handle->arena, struct instruction_record, 1);
    launch->clusters = (struct pool){.arena = handle->arena, .size = sizeof(struct cluster)};
    do
        start_more(launch);
    while (launch->kernel.config.cooperative &&
           launch->blocks_started < launch->kernel.info.blocks);
}

static bool execute(gpux_launch *handle, uint64_t work) {
    struct untimed_launch *launch = (struct untimed_launch *)handle;
    const uint64_t *instructions = &handle->counters->count[COUNT_WARP_INSTRUCTIONS];
    for (uint64_t until = *instructions + work; launch->blocks_running && *instructions < until;) {
        uint64_t before = *instructions;
        struct round round = run_round(launch);
        if (!round.moved)
            report_hang(&launch->kernel, HANG_DEADLOCK);
        if (is_past_max_cycles(launch))
            report_hang(&launch->kernel, HANG_MAX_CYCLES);
        livelock_search(handle, *instructions - before);
        if (has_room(launch) && (!launch->blocks_running || round.spun))
            start_more(launch);
    }
    return !launch->blocks_running;
}

static bool finish(gpux_launch *handle) {
    return execute(handle, NEVER);
}

static struct block_counts count_blocks(const struct grid_launch *kernel) {
    const struct untimed_launch *launch = (const struct untimed_launch *)kernel;
    return (struct block_counts){launch->blocks_started, launch->blocks_running};
}

static void each_warp(const struct grid_launch *kernel, warp_visitor *visit, void *context) {
    const struct untimed_launch *launch = (const struct untimed_launch *)kernel;
    for (uint32_t b = 0; b < launch->blocks_running; b++)
        for (uint32_t w = 0; w < kernel->grid.block_warps; w++)
            visit((struct source_warp *)&launch->blocks.items[b]->warps[w], context);
}

static bool fill_chip(struct grid_launch *kernel) {
    struct untimed_launch *launch = (struct untimed_launch *)kernel;
    bool had_room = has_room(launch);
    while (has_room(launch))
        start_more(launch);
    return had_room;
}

static const struct block_ops blocks = {count_blocks, each_warp, fill_chip};

const struct launch_kind untimed_kernel_kind = {.size = sizeof(struct untimed_launch),
                                                .start = start,
                                                .finish = finish,
                                                .release = kernel_release,
                                                .execute = execute,
                                                .blocks = &blocks};
