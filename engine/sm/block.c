/* A block's stay on an SM. It holds its warps' slots until the last of them has ended. */
#include "sm/front_end.h"
#include "sm/residency.h"

#include <string.h>

/* Local memory lies above every array, in a range for each SM and each launch that runs there. */
enum { LOCAL_SHIFT = 54, SM_SHIFT = 42, LAUNCH_SHIFT = 37 };

static struct block *take_block(struct sm *sm, struct sm_launch *launch, uint64_t now) {
    struct resident_launch *resident = &launch->residents[sm->id];
    if (resident->spare_blocks.head)
        return queue_pop(&resident->spare_blocks);
    const struct kernel_facts *kernel = &launch->kernel;
    size_t warps = kernel->block_warps, entries = kernel->scoreboard_entries;
    struct block *block = NEW(&launch->arena, struct block, 1);
    uint64_t *scoreboards = NEW(&launch->arena, uint64_t, warps * entries);
    struct dependence_barriers *barriers =
        kernel->controls ? NEW(&launch->arena, struct dependence_barriers, warps) : NULL;
    uint64_t local_base = bit(LOCAL_SHIFT) | (uint64_t)sm->id << SM_SHIFT |
                          (uint64_t)launch->slot << LAUNCH_SHIFT | resident->local_bytes;
    resident->local_bytes += warps * kernel->warp_local_bytes;
    block->warps = NEW(&launch->arena, struct warp, warps);
    block->threads = kernel->source->new_block(launch->grid, local_base, &launch->arena);
    struct front_end *front_end = front_end_of(sm, launch, now);
    unsigned observed = observed_kinds(sm, &launch->counters);
    for (uint32_t i = 0; i < warps; i++)
        block->warps[i] = (struct warp){.source = kernel->source,
                                        .threads = kernel->source->warp_of(block->threads, i),
                                        .counters = &launch->counters,
                                        .scoreboard = scoreboards + i * entries,
                                        .controls = kernel->controls,
                                        .barriers = barriers ? barriers + i : NULL,
                                        .front_end = front_end,
                                        .observed = observed,
                                        .block = block};
    return block;
}

/* The partition with the fewest warps. On an empty SM that is the warp's number modulo the
 * partitions, and no partition ever exceeds its share of the slots and registers. */
static struct partition *emptiest_partition(const struct sm *sm) {
    struct partition *emptiest = sm->partitions;
    for (uint32_t i = 1; i < sm->partition_count; i++)
        if (sm->partitions[i].slots_held < emptiest->slots_held)
            emptiest = &sm->partitions[i];
    return emptiest;
}

static void start_warp(struct sm *sm, struct warp *warp, const struct kernel_facts *kernel,
                       uint64_t now) {
    bool runs = warp->source->next(warp->threads).position != EXITED;
    struct partition *partition = sm->policies && runs ? policies_place(sm, warp) : NULL;
    if (!partition)
        partition = emptiest_partition(sm);
    partition->slots_held++;
    if (!runs) { /* it only holds its slot */
        warp->partition = partition;
        warp->wait = RETIRED;
        sm->load_store.orphans += warp->atomics_due;
        warp->block->warps_left--;
        return;
    }
    memset(warp->scoreboard, 0, kernel->scoreboard_entries * sizeof *warp->scoreboard);
    if (warp->barriers)
        *warp->barriers = (struct dependence_barriers){0};
    warp->id = ++sm->warps_started;
    warp->stores_due = warp->atomics_due = 0;
    warp->fetched_line = 0;
    warp->ready_since = NEVER;
    warp->started = warp->accounted_until = max_u64(now, sm->next_warp_start);
    sm->next_warp_start = warp->started + sm->warp_interval;
    if (kernel->needs_unusual_units)
        partition_open_unusual_units(partition, sm->arch);
    partition_add(partition, warp);
    warp_prepare(sm, warp, now);
    EMIT_OF_WARP(sm, warp, ON_WARP_START, now);
}

static void start_block(struct sm *sm, struct block_order *order, uint64_t now) {
    struct sm_launch *launch = order->launch;
    struct block *block = take_block(sm, launch, now);
    launch->kernel.source->start_block(
        block->threads, (struct block_place){order->number, sm->id, order->rank, order->cluster});
    if (order->cluster)
        order->signal->block = block;
    block->order = order;
    block->warps_left = launch->kernel.block_warps;
    block->started = block->drained_at = now;
    residency_enter(sm, order, now);
    EMIT(sm, block->warps->observed, ON_BLOCK_START, .cycle = now, .counters = &launch->counters,
         .order = order);
    sm->setup_ends =
        max_u64(sm->setup_ends, now) +
        arch_dispatch_cycles(sm->arch, sm->arch->dispatch.warp_setup * launch->kernel.block_warps);
    sm->next_warp_start = max_u64(sm->next_warp_start, sm->setup_ends);
    for (uint32_t i = 0; i < launch->kernel.block_warps; i++)
        start_warp(sm, &block->warps[i], &launch->kernel, now);
}

void block_arrive(struct sm *sm, const struct block *block, uint64_t now) {
    block->order->signal->event.time = now + 1;
    queue_insert(&sm->finished, &block->order->signal->event);
}

void block_take_order(struct sm *sm, struct block_order *order, uint64_t now) {
    if (!order->cluster || order->signal) {
        start_block(sm, order, now);
    } else if (order->block) { /* or else it arrived, and ended without waiting */
        order->launch->kernel.source->release_block(order->block->threads);
        warps_resume(sm, order->block, now, now);
    }
}

static void end_block(struct sm *sm, struct block *block, uint64_t end) {
    struct block_order *order = block->order;
    struct sm_launch *launch = order->launch;
    for (uint32_t i = 0; i < launch->kernel.block_warps; i++)
        block->warps[i].partition->slots_held--;
    if (order->cluster) {
        launch->kernel.source->end_block(block->threads);
        order->signal->block = NULL;
    }
    EMIT(sm, block->warps->observed, ON_BLOCK_END, .cycle = end, .counters = &launch->counters,
         .order = order);
    residency_leave(sm, order, end);
    counters_active_until(&launch->counters, end);
    order->event.time = max_u64(end, block->drained_at);
    queue_insert(&sm->finished, &order->event);
    queue_push(&launch->residents[sm->id].spare_blocks, &block->spare);
}

void block_retire_warp(struct sm *sm, struct warp *warp, uint64_t now) {
    uint64_t end = now + 1;
    if (warp->wait == DRAINS)
        account(sm, warp, COUNT_DRAIN, end);
    warp->wait = RETIRED;
    warp->counters->count[COUNT_WARP_CYCLES] += end - warp->started;
    warp->counters->warps_finished++;
    EMIT_OF_WARP(sm, warp, ON_WARP_END, end);
    partition_remove(warp->partition, warp);
    if (--warp->block->warps_left == 0)
        end_block(sm, warp->block, end);
}
