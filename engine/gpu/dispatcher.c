#include "gpu/dispatcher.h"

#include "base/observers.h"
#include "gpu/cluster.h"
#include "gpu/thread_pool.h"

#include <string.h>

#define NO_SM UINT32_MAX

struct limit_order {
    struct event event;
    struct dispatcher *dispatcher;
    uint32_t sm, blocks;
};

/* The GPCs take turns, each with a run of its SMs. */
static uint32_t *order_sms(const gpux_arch *arch, struct arena *arena) {
    uint32_t sms = (uint32_t)arch->sms, *order = NEW(arena, uint32_t, sms), count = 0;
    uint32_t run = arch->dispatch.gpc_run ? (uint32_t)arch->dispatch.gpc_run : sms;
    for (uint32_t turn = 0; count < sms; turn++) {
        for (uint32_t sm = 0, first = 0; sm < sms; sm++) {
            first = arch_gpc_of(arch, sm) == arch_gpc_of(arch, first) ? first : sm;
            if ((sm - first) / run == turn)
                order[count++] = sm;
        }
    }
    return order;
}

void dispatcher_init(struct dispatcher *dispatcher, struct policy_set *policy_set, struct sm *sms,
                     struct event_queue *event_queue, struct arena *arena) {
    const gpux_arch *arch = policy_set->arch;
    size_t sms_count = (size_t)arch->sms;
    *dispatcher = (struct dispatcher){
        .arch = arch,
        .sms = sms,
        .fill_order = order_sms(arch, arena),
        .block_latency = arch_dispatch_cycles(arch, arch->dispatch.block_latency),
        .event_queue = event_queue,
        .room = NEW(arena, struct resources, sms_count),
        .residencies = NEW(arena, struct residency, sms_count),
        .limits = NEW(arena, uint32_t, sms_count),
        .limit_orders = {.arena = arena, .size = sizeof(struct limit_order)},
        .loads = NEW(arena, uint32_t, sms_count),
        .with_room = NEW(arena, uint64_t, divide_up(sms_count, 64))};
    instance_init(&dispatcher->policy, policy_set, SLOT_DISPATCHER, 0, 0, arena);
    for (int64_t sm = 0; sm < arch->sms; sm++)
        dispatcher->room[sm] =
            (struct resources){(uint64_t)arch->sm.max_blocks, arch_warp_slots(arch),
                               (uint64_t)arch->sm.registers, (uint64_t)arch->sm.shared.size};
}

static struct resources needs_of_block(const gpux_arch *arch, const struct grid *grid,
                                       const gpux_launch_info *info) {
    uint64_t a_thread = round_up(info->registers, (uint64_t)arch->sm.register_unit);
    uint64_t shared = info->shared + (uint64_t)arch->sm.shared.reserved;
    return (struct resources){1, grid->block_warps, a_thread * grid->warp_size * grid->block_warps,
                              round_up(shared, (uint64_t)arch->sm.shared.unit)};
}

static uint32_t blocks_on(const struct dispatcher *dispatcher, uint32_t sm) {
    return (uint32_t)((uint64_t)dispatcher->arch->sm.max_blocks - dispatcher->room[sm].blocks);
}

/* Policies have no say over blocks that must run together. */
static bool obeys_policies(const struct pending_blocks *pending) {
    return !pending->config->cooperative && !pending->launch->grid->cluster_size;
}

static bool can_place(const struct pending_blocks *pending, uint32_t sm) {
    const struct resources *needs = &pending->needs, *room = &pending->dispatcher->room[sm];
    uint32_t limit = pending->dispatcher->limits[sm];
    if (limit && blocks_on(pending->dispatcher, sm) >= limit && obeys_policies(pending))
        return false;
    return pending->dispatched < pending->blocks && pending->placed[sm] < pending->blocks_per_sm &&
           needs->blocks <= room->blocks && needs->warps <= room->warps &&
           needs->registers <= room->registers && needs->shared <= room->shared;
}

/* One more of the launch's blocks on the SM, or with -1 one fewer. */
static void account(struct pending_blocks *pending, uint32_t sm, int blocks) {
    struct resources *room = &pending->dispatcher->room[sm];
    pending->placed[sm] += (uint32_t)blocks;
    room->blocks -= (uint64_t)blocks * pending->needs.blocks;
    room->warps -= (uint64_t)blocks * pending->needs.warps;
    room->registers -= (uint64_t)blocks * pending->needs.registers;
    room->shared -= (uint64_t)blocks * pending->needs.shared;
}

static void block_ended(struct event *event);

static struct block_order *place(struct pending_blocks *pending, uint32_t sm, uint64_t now) {
    struct dispatcher *dispatcher = pending->dispatcher;
    uint64_t slot = max_u64(now * FINE_PARTS, dispatcher->free_at), leaves = slot / FINE_PARTS;
    const gpux_arch *arch = dispatcher->arch;
    bool takes_slot = pending->has_tried_all_sms ||
                      (pending->dispatched + 1) % (uint64_t)arch->dispatch.first_wave == 0;
    dispatcher->free_at = slot + (takes_slot ? (uint64_t)arch->dispatch.block_interval : 0);
    struct sm_launch *launch = pending->launch;
    if (!pending->dispatched) {
        pending->first_dispatch = leaves;
        launch->counters.observers = observers_new(pending->config, leaves, &launch->arena);
    }
    account(pending, sm, 1);
    struct block_order *order = pool_take(&pending->orders);
    *order = (struct block_order){
        .event = {.time = leaves + dispatcher->block_latency, .fire = block_ended},
        .launch = launch->thread_pool ? thread_pool_launch(launch->thread_pool, sm) : launch,
        .residency = &dispatcher->residencies[sm],
        .pending = pending,
        .number = pending->dispatched++,
        .sm = sm};
    queue_insert(&dispatcher->sms[sm].orders, &order->event);
    return order;
}

static uint32_t emptiest_sm(const struct pending_blocks *pending, uint32_t group) {
    const struct dispatcher *dispatcher = pending->dispatcher;
    uint32_t best = NO_SM, end = group_first_sm(dispatcher->arch, group + 1);
    for (uint32_t sm = group_first_sm(dispatcher->arch, group); sm < end; sm++)
        if (can_place(pending, sm) &&
            (best == NO_SM || dispatcher->room[sm].blocks > dispatcher->room[best].blocks))
            best = sm;
    return best;
}

static bool place_cluster(struct pending_blocks *pending, uint32_t group, uint64_t now) {
    const struct grid *grid = pending->launch->grid;
    uint32_t sms[MAX_CLUSTER], found = 0;
    for (; found < grid->cluster_size && (sms[found] = emptiest_sm(pending, group)) != NO_SM;
         found++)
        account(pending, sms[found], 1);
    for (uint32_t rank = 0; rank < found; rank++)
        account(pending, sms[rank], -1);
    if (found < grid->cluster_size)
        return false;

    struct placed_cluster *cluster = placed_cluster_new(pending, now);
    for (uint32_t rank = 0; rank < found; rank++) {
        struct block_order *order = place(pending, sms[rank], now);
        order->number = grid_block_number(grid, order->number);
        placed_cluster_add(cluster, order, rank);
    }
    return true;
}

static void fill_groups(struct pending_blocks *pending, uint64_t now) {
    for (bool some_had_room = true; some_had_room;) {
        some_had_room = false;
        for (uint32_t group = 0; group < group_count(pending->dispatcher->arch); group++)
            some_had_room |= place_cluster(pending, group, now);
    }
}

/* Each round serves the SMs that hold no more blocks than there have been rounds. */
static void fill_sms(struct pending_blocks *pending, uint64_t now) {
    const struct dispatcher *dispatcher = pending->dispatcher;
    bool some_have_room = true;
    for (uint64_t free = (uint64_t)dispatcher->arch->sm.max_blocks; some_have_room; free--) {
        some_have_room = false;
        for (uint32_t i = 0; i < dispatcher->arch->sms; i++) {
            uint32_t sm = dispatcher->fill_order[i];
            if (!can_place(pending, sm))
                continue;
            some_have_room = true;
            if (dispatcher->room[sm].blocks >= free)
                place(pending, sm, now);
        }
    }
}

/* False when no SM has room, or the policy would rather wait. */
static bool place_by_policy(struct pending_blocks *pending, uint64_t now) {
    struct dispatcher *dispatcher = pending->dispatcher;
    uint32_t sms = (uint32_t)dispatcher->arch->sms, words = (uint32_t)divide_up(sms, 64);
    uint64_t any = 0;
    memset(dispatcher->with_room, 0, words * sizeof *dispatcher->with_room);
    for (uint32_t sm = 0; sm < sms; sm++) {
        dispatcher->loads[sm] = blocks_on(dispatcher, sm);
        any |= dispatcher->with_room[sm / 64] |= (uint64_t)can_place(pending, sm) << sm % 64;
    }
    gpux_candidates candidates = {.ready = dispatcher->with_room,
                                  .words = words,
                                  .count = sms,
                                  .after_last = dispatcher->after_last,
                                  .cycle = now,
                                  .loads = dispatcher->loads,
                                  .block = pending->dispatched};
    dispatcher->policy.counters = &pending->launch->counters;
    uint32_t sm = any ? instance_pick(&dispatcher->policy, &candidates) : GPUX_IDLE;
    if (sm == GPUX_IDLE)
        return false;
    dispatcher->after_last = sm + 1;
    place(pending, sm, now);
    return true;
}

/* Two cooperative launches that each held part of the chip would wait for ever. So one neither
 * overtakes an earlier launch nor is overtaken. */
static bool must_wait(const struct pending_blocks *pending) {
    for (const struct pending_blocks *earlier = pending->dispatcher->launches; earlier != pending;
         earlier = earlier->next)
        if (earlier->dispatched < earlier->blocks &&
            (earlier->config->cooperative || pending->config->cooperative))
            return true;
    return false;
}

/* The SM has free resources. A launch that has yet to try the other SMs tries them all. */
static void offer(struct pending_blocks *pending, uint32_t sm, uint64_t now) {
    bool has_clusters = pending->launch->grid->cluster_size != 0;
    if (must_wait(pending))
        return;
    if (pending->dispatcher->policy.seen.policy->pick && obeys_policies(pending))
        while (place_by_policy(pending, now))
            continue;
    else if (!pending->has_tried_all_sms)
        (has_clusters ? fill_groups : fill_sms)(pending, now);
    else if (has_clusters)
        while (place_cluster(pending, group_of_sm(pending->dispatcher->arch, sm), now))
            continue;
    else
        while (can_place(pending, sm))
            place(pending, sm, now);
    pending->has_tried_all_sms = true;
}

static void block_ended(struct event *event) {
    struct block_order *order = (struct block_order *)event;
    struct pending_blocks *pending = order->pending;
    uint64_t now = event->time;
    uint32_t sm = order->sm;
    if (order->cluster)
        placed_cluster_remove(order, now);
    pool_return(&pending->orders, order);
    account(pending, sm, -1);
    if (++pending->finished == pending->blocks)
        event_queue_alert(pending->dispatcher->event_queue, now);
    for (pending = pending->dispatcher->launches; pending; pending = pending->next)
        offer(pending, sm, now);
}

static void limit_arrives(struct event *event) {
    struct limit_order order = *(struct limit_order *)event;
    pool_return(&order.dispatcher->limit_orders, event);
    order.dispatcher->limits[order.sm] = order.blocks;
    for (struct pending_blocks *each = order.dispatcher->launches; each; each = each->next)
        offer(each, order.sm, order.event.time);
}

struct event *dispatcher_limit(struct dispatcher *dispatcher, uint32_t sm, uint32_t blocks,
                               uint64_t arrives) {
    struct limit_order *order = pool_take(&dispatcher->limit_orders);
    *order = (struct limit_order){{.time = arrives, .fire = limit_arrives}, dispatcher, sm, blocks};
    return &order->event;
}

/* As many as a partition has slots and registers for. */
static uint32_t partition_warps(const gpux_arch *arch, const struct pending_blocks *pending) {
    uint64_t partitions = (uint64_t)arch->sm.partitions;
    uint64_t of_warp = max_u64(pending->needs.registers / pending->needs.warps, 1);
    return (uint32_t)min_u64(divide_up(arch_warp_slots(arch), partitions),
                             (uint64_t)arch->sm.registers / partitions / of_warp);
}

static struct pending_blocks **place_in_list(struct dispatcher *dispatcher,
                                             const struct pending_blocks *pending) {
    struct pending_blocks **place = &dispatcher->launches;
    while (*place != pending)
        place = &(*place)->next;
    return place;
}

static uint32_t free_slot(const struct dispatcher *dispatcher) {
    uint64_t taken = 0;
    for (const struct pending_blocks *other = dispatcher->launches; other; other = other->next)
        taken |= bit(other->launch->slot);
    return lowest_bit(~taken | bit(LAUNCH_SLOTS - 1));
}

void dispatcher_add(struct dispatcher *dispatcher, struct pending_blocks *pending,
                    struct sm_launch *launch, const gpux_launch_info *info,
                    const gpux_launch_config *config, uint64_t now) {
    size_t sms = (size_t)dispatcher->arch->sms;
    *pending =
        (struct pending_blocks){.dispatcher = dispatcher,
                                .launch = launch,
                                .config = config,
                                .blocks = info->blocks,
                                .needs = needs_of_block(dispatcher->arch, launch->grid, info),
                                .blocks_per_sm = info->occupancy.blocks_per_sm,
                                .placed = NEW(&launch->arena, uint32_t, sms),
                                .orders = {&launch->arena, sizeof(struct block_order), NULL}};
    launch->kernel = launch->grid->program->source->prepare(launch->grid, &launch->arena);
    launch->residents = NEW(&launch->arena, struct resident_launch, sms);
    launch->block_shared = pending->needs.shared;
    launch->blocks_per_sm = pending->blocks_per_sm;
    launch->partition_warps = partition_warps(dispatcher->arch, pending);
    launch->slot = free_slot(dispatcher);
    launch->carveout = info->occupancy.carveout;
    if (launch->thread_pool)
        thread_pool_copy_launch(launch->thread_pool, config);
    if (!dispatcher->launches)
        dispatcher->free_at = now * FINE_PARTS;
    *place_in_list(dispatcher, NULL) = pending;
    offer(pending, 0, now);
}

void dispatcher_remove(const struct pending_blocks *pending) {
    *place_in_list(pending->dispatcher, pending) = pending->next;
}
