/* A block's stay on an SM. It holds its warps' slots until the last of them has ended. */
#include "exec/cluster.h"
#include "exec/feed.h"
#include "sm/internal.h"
#include "sm/residency.h"

#include <string.h>

static size_t scoreboard_size(const struct kernel_launch *launch) {
    return (size_t)launch->grid->program->registers + launch->grid->program->predicates;
}

static struct block *take_block(const struct sm *sm, struct kernel_launch *launch) {
    if (launch->residents[sm->id].spare_blocks.head)
        return queue_pop(&launch->residents[sm->id].spare_blocks);
    size_t warps = launch->grid->block_warps, entries = scoreboard_size(launch);
    struct block *block = NEW(&launch->arena, struct block, 1);
    uint64_t *scoreboards = NEW(&launch->arena, uint64_t, warps * entries);
    block->warps = NEW(&launch->arena, struct warp, warps);
    const struct feed *feed = launch->grid->program->feed;
    (feed ? feed->allocate_block : thread_block_allocate)(&block->threads, launch->grid,
                                                          &launch->arena);
    struct front_end *front_end = front_end_of(sm, launch);
    for (size_t i = 0; i < warps; i++)
        block->warps[i] = (struct warp){.threads = &block->threads.warps[i],
                                        .counters = &launch->counters,
                                        .scoreboard = scoreboards + i * entries,
                                        .front_end = front_end,
                                        .block = block};
    if (launch->counters.observers)
        watch_attach(block, launch, sm->id);
    return block;
}

/* The partition with the fewest warps. On an empty SM that is the warp's number modulo the
 * partitions, and no partition ever exceeds its share of the slots and registers. */
static struct partition *place_warp(const struct sm *sm) {
    struct partition *emptiest = sm->partitions;
    for (uint32_t i = 1; i < sm->partition_count; i++)
        if (sm->partitions[i].slots_held < emptiest->slots_held)
            emptiest = &sm->partitions[i];
    return emptiest;
}

static void start_block(struct sm *sm, struct block_order *order, uint64_t now) {
    struct kernel_launch *launch = order->launch;
    struct block *block = take_block(sm, launch);
    const struct feed *feed = launch->grid->program->feed;
    (feed ? feed->start_block : thread_block_start)(&block->threads, order->number, sm->id);
    if (order->cluster)
        cluster_enter(order->cluster, &block->threads, order->rank);
    block->order = order;
    block->warps_left = launch->grid->block_warps;
    block->started = block->drained_at = now;
    residency_enter(sm, order, now);
    if (sm->hooks)
        hooks_block(sm, order, GPUX_ON_BLOCK_START);

    for (uint32_t i = 0; i < launch->grid->block_warps; i++) {
        struct warp *warp = &block->warps[i];
        struct partition *partition =
            sm->hooks && warp->threads->lanes ? hooks_place(sm, warp) : NULL;
        if (!partition)
            partition = place_warp(sm);
        partition->slots_held++;
        if (!warp->threads->lanes) { /* a trace lacks it, so it only holds its slot */
            warp->partition = partition;
            warp->hold_up = RETIRED;
            block->warps_left--;
            continue;
        }
        memset(warp->scoreboard, 0, scoreboard_size(launch) * sizeof *warp->scoreboard);
        warp->id = ++sm->warps_started;
        warp->stores_due = 0;
        warp->fetched_line = 0;
        warp->ready_since = NEVER;
        warp->started = warp->booked_until = max_u64(now, sm->next_warp_start);
        sm->next_warp_start = warp->started + sm->warp_interval;
        partition_add(partition, warp);
        warp_prepare(sm, warp, now);
        if (sm->hooks)
            hooks_warp(sm, warp, GPUX_ON_WARP_START);
    }
}

void block_arrive(struct sm *sm, const struct block *block, uint64_t now) {
    block->order->signal->event.time = now + 1;
    queue_insert(&sm->finished, &block->order->signal->event);
}

void block_obey(struct sm *sm, struct block_order *order, uint64_t now) {
    if (!order->cluster || order->signal) {
        start_block(sm, order, now);
        return;
    }
    struct thread_block *threads = order->cluster->blocks[order->rank];
    if (!threads) /* it arrived, and ended without waiting */
        return;
    cluster_release(threads);
    warps_resume(sm, (struct block *)((char *)threads - offsetof(struct block, threads)), now, now);
}

static void end_block(struct sm *sm, struct block *block, uint64_t end) {
    struct kernel_launch *launch = block->order->launch;
    for (uint32_t i = 0; i < launch->grid->block_warps; i++)
        block->warps[i].partition->slots_held--;
    if (block->order->cluster)
        cluster_leave(&block->threads);
    if (sm->hooks)
        hooks_block(sm, block->order, GPUX_ON_BLOCK_END);
    residency_leave(sm, block->order, end);
    counters_active_until(&launch->counters, end);
    block->order->event.time = max_u64(end, block->drained_at);
    queue_insert(&sm->finished, &block->order->event);
    queue_push(&launch->residents[sm->id].spare_blocks, &block->spare);
}

void block_retire_warp(struct sm *sm, struct warp *warp, uint64_t now) {
    uint64_t end = now + 1;
    if (warp->hold_up == HELD_BY_DRAIN)
        book(warp, COUNT_DRAIN, end);
    warp->hold_up = RETIRED;
    warp->counters->count[COUNT_WARP_CYCLES] += end - warp->started;
    warp->counters->warps_finished++;
    if (warp->watch)
        watch_end(warp, end);
    if (sm->hooks)
        hooks_warp(sm, warp, GPUX_ON_WARP_END);
    partition_remove(warp->partition, warp);
    if (--warp->block->warps_left == 0)
        end_block(sm, warp->block, end);
}
