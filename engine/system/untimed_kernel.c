/* Execution without the timing model. One block or cluster runs at a time, unless it waits for
 * another: then more start, up to as many as the chip would hold. */
#include "exec/cluster.h"
#include "system/device.h"

enum { QUANTUM = 4096 }; /* the most instructions that a warp runs before the next has its go */

struct round {
    bool moved, spun;
};

static struct thread_block *start_block(gpux_launch *launch) {
    struct kernel_launch *job = &launch->job;
    if (launch->blocks_running == launch->blocks.count) {
        struct thread_block *block = NEW(&job->arena, struct thread_block, 1);
        thread_block_allocate(block, job->grid, &job->arena);
        *PUSH(&job->arena, launch->blocks) = block;
    }
    uint64_t index = launch->blocks_started++;
    struct thread_block *block = launch->blocks.items[launch->blocks_running++];
    thread_block_start(block, job->grid->cluster_size ? grid_block_number(job->grid, index) : index,
                       (uint32_t)(index % (uint64_t)launch->device->arch.sms));
    return block;
}

static void start_more(gpux_launch *launch) {
    uint32_t size = launch->grid.cluster_size;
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

static void leave_cluster(gpux_launch *launch, struct thread_block *block) {
    struct cluster *cluster = block->cluster;
    cluster_leave(block);
    cluster->ended |= bit(block->rank);
    release_if_complete(cluster, block->grid);
    if (cluster->ended == low_bits(block->grid->cluster_size))
        pool_return(&launch->clusters, cluster);
}

static void run_warp(gpux_launch *launch, struct thread_warp *warp, struct round *round) {
    struct counters *counters = &launch->job.counters;
    struct instruction_record *issued = launch->issued;
    issued->events = 0;
    for (unsigned n = 0; n < QUANTUM && warp->lanes && !(issued->events & DID_SPIN); n++) {
        exec_step(warp, counters->count[COUNT_WARP_INSTRUCTIONS]++, issued);
        counters->count[COUNT_THREAD_INSTRUCTIONS] += count_bits(issued->lanes);
        if (issued->access.kind == ACCESS_ATOMIC || (issued->events & DID_PROMISE))
            deferred_perform(issued->deferred, issued->access.lanes);
        if (issued->events & DID_ARRIVE) {
            warp->block->cluster->arrived |= bit(warp->block->rank);
            release_if_complete(warp->block->cluster, warp->grid);
        }
    }
    counters->warps_finished += !warp->live;
    round->moved = true;
    round->spun |= (issued->events & DID_SPIN) != 0;
}

static struct round run_round(gpux_launch *launch) {
    struct round round = {0};
    for (uint32_t b = launch->blocks_running; b-- > 0;) {
        struct thread_block *block = launch->blocks.items[b];
        for (uint32_t w = 0; w < launch->grid.block_warps; w++)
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
static bool is_past_max_cycles(const gpux_launch *launch) {
    const gpux_arch *arch = &launch->device->arch;
    uint128 slots = min_u64((uint64_t)(arch->sms * arch->sm.partitions * arch->sm.issue_width),
                            launch->blocks_started * launch->grid.block_warps);
    return launch->config.max_cycles &&
           launch->job.counters.count[COUNT_WARP_INSTRUCTIONS] > slots * launch->config.max_cycles;
}

static bool has_room(const gpux_launch *launch) {
    uint64_t places = (uint64_t)launch->device->arch.sms * launch->info.occupancy.blocks_per_sm;
    return launch->blocks_started < launch->info.blocks && launch->blocks_running < places;
}

bool untimed_fill_chip(gpux_launch *launch) {
    bool had_room = has_room(launch);
    while (has_room(launch))
        start_more(launch);
    return had_room;
}

void run_untimed(gpux_launch *launch, uint64_t until) {
    if (!launch->issued) {
        launch->issued = NEW(&launch->job.arena, struct instruction_record, 1);
        launch->issued->deferred = NEW(&launch->job.arena, struct deferred, 1);
        launch->grid.has_stack = launch->device->arch.sm.divergence == DIVERGENCE_STACK;
        launch->clusters =
            (struct pool){.arena = &launch->job.arena, .size = sizeof(struct cluster)};
        do
            start_more(launch);
        while (launch->config.cooperative && launch->blocks_started < launch->info.blocks);
    }
    while (launch->job.counters.count[COUNT_WARP_INSTRUCTIONS] < until) {
        uint64_t before = launch->job.counters.count[COUNT_WARP_INSTRUCTIONS];
        struct round round = run_round(launch);
        if (!round.moved)
            report_hang(launch, HANG_DEADLOCK);
        if (is_past_max_cycles(launch))
            report_hang(launch, HANG_MAX_CYCLES);
        livelock_search(launch, launch->job.counters.count[COUNT_WARP_INSTRUCTIONS] - before);
        if (has_room(launch) && (!launch->blocks_running || round.spun))
            start_more(launch);
        if (!launch->blocks_running) {
            launch->finished = true;
            return;
        }
    }
}
