#include "gpu/dispatcher.h"

#include "base/observers.h"
#include "gpu/gang.h"
#include "gpu/thread_pool.h"

#include <string.h>

#define NO_SM UINT32_MAX

struct limit_order {
    struct event event;
    struct dispatcher *dispatcher;
    uint32_t sm, blocks;
};

void dispatcher_init(struct dispatcher *dispatcher, struct policy_set *policy_set, struct sm *sms,
                     struct event_queue *event_queue, struct arena *arena) {
    const gpux_arch *arch = policy_set->arch;
    size_t sms_count = (size_t)arch->sms;
    *dispatcher = (struct dispatcher){
        .arch = arch,
        .sms = sms,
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
static bool obeys_policies(const struct pending_blocks *backlog) {
    return !backlog->config->cooperative && !backlog->job->grid->cluster_size;
}

static bool can_place(const struct pending_blocks *backlog, uint32_t sm) {
    const struct resources *needs = &backlog->needs, *room = &backlog->dispatcher->room[sm];
    uint32_t limit = backlog->dispatcher->limits[sm];
    if (limit && blocks_on(backlog->dispatcher, sm) >= limit && obeys_policies(backlog))
        return false;
    return backlog->dispatched < backlog->blocks && backlog->placed[sm] < backlog->blocks_per_sm &&
           needs->blocks <= room->blocks && needs->warps <= room->warps &&
           needs->registers <= room->registers && needs->shared <= room->shared;
}

/* One more of the launch's blocks on the SM, or with -1 one fewer. */
static void account(struct pending_blocks *backlog, uint32_t sm, int blocks) {
    struct resources *room = &backlog->dispatcher->room[sm];
    backlog->placed[sm] += (uint32_t)blocks;
    room->blocks -= (uint64_t)blocks * backlog->needs.blocks;
    room->warps -= (uint64_t)blocks * backlog->needs.warps;
    room->registers -= (uint64_t)blocks * backlog->needs.registers;
    room->shared -= (uint64_t)blocks * backlog->needs.shared;
}

static void begin(struct pending_blocks *backlog, uint64_t cycle) {
    struct kernel_launch *job = backlog->job;
    backlog->first_dispatch = cycle;
    job->counters.observers = observers_new(backlog->config, cycle, &job->arena);
}

static void block_ended(struct event *event);

static struct block_order *place(struct pending_blocks *backlog, uint32_t sm, uint64_t now) {
    struct dispatcher *dispatcher = backlog->dispatcher;
    uint64_t turn = max_u64(now * FINE_PARTS, dispatcher->free_at), leaves = turn / FINE_PARTS;
    dispatcher->free_at = turn + (uint64_t)dispatcher->arch->dispatch.block_interval;
    if (!backlog->dispatched)
        begin(backlog, leaves);
    account(backlog, sm, 1);
    struct block_order *order = pool_take(&backlog->orders);
    *order = (struct block_order){
        .event = {.time = leaves + dispatcher->block_latency, .fire = block_ended},
        .launch = backlog->job->thread_pool ? thread_pool_job(backlog->job->thread_pool, sm)
                                            : backlog->job,
        .residency = &dispatcher->residencies[sm],
        .backlog = backlog,
        .number = backlog->dispatched++,
        .sm = sm};
    queue_insert(&dispatcher->sms[sm].orders, &order->event);
    return order;
}

static uint32_t emptiest_sm(const struct pending_blocks *backlog, uint32_t group) {
    const struct dispatcher *dispatcher = backlog->dispatcher;
    uint32_t best = NO_SM, end = group_first_sm(dispatcher->arch, group + 1);
    for (uint32_t sm = group_first_sm(dispatcher->arch, group); sm < end; sm++)
        if (can_place(backlog, sm) &&
            (best == NO_SM || dispatcher->room[sm].blocks > dispatcher->room[best].blocks))
            best = sm;
    return best;
}

static bool place_cluster(struct pending_blocks *backlog, uint32_t group, uint64_t now) {
    const struct grid *grid = backlog->job->grid;
    uint32_t sms[MAX_CLUSTER], found = 0;
    for (; found < grid->cluster_size && (sms[found] = emptiest_sm(backlog, group)) != NO_SM;
         found++)
        account(backlog, sms[found], 1);
    for (uint32_t rank = 0; rank < found; rank++)
        account(backlog, sms[rank], -1);
    if (found < grid->cluster_size)
        return false;

    struct gang *gang = gang_new(backlog, now);
    for (uint32_t rank = 0; rank < found; rank++) {
        struct block_order *order = place(backlog, sms[rank], now);
        order->number = grid_block_number(grid, order->number);
        gang_add(gang, order, rank);
    }
    return true;
}

static void go_round_groups(struct pending_blocks *backlog, uint64_t now) {
    for (bool some_had_room = true; some_had_room;) {
        some_had_room = false;
        for (uint32_t group = 0; group < group_count(backlog->dispatcher->arch); group++)
            some_had_room |= place_cluster(backlog, group, now);
    }
}

/* Each round serves the SMs that hold no more blocks than there have been rounds. */
static void go_round_sms(struct pending_blocks *backlog, uint64_t now) {
    const struct dispatcher *dispatcher = backlog->dispatcher;
    bool some_have_room = true;
    for (uint64_t free = (uint64_t)dispatcher->arch->sm.max_blocks; some_have_room; free--) {
        some_have_room = false;
        for (uint32_t sm = 0; sm < dispatcher->arch->sms; sm++) {
            if (!can_place(backlog, sm))
                continue;
            some_have_room = true;
            if (dispatcher->room[sm].blocks >= free)
                place(backlog, sm, now);
        }
    }
}

/* False when no SM has room, or the policy would rather wait. */
static bool place_by_policy(struct pending_blocks *backlog, uint64_t now) {
    struct dispatcher *dispatcher = backlog->dispatcher;
    uint32_t sms = (uint32_t)dispatcher->arch->sms, words = (uint32_t)divide_up(sms, 64);
    uint64_t any = 0;
    memset(dispatcher->with_room, 0, words * sizeof *dispatcher->with_room);
    for (uint32_t sm = 0; sm < sms; sm++) {
        dispatcher->loads[sm] = blocks_on(dispatcher, sm);
        any |= dispatcher->with_room[sm / 64] |= (uint64_t)can_place(backlog, sm) << sm % 64;
    }
    gpux_candidates candidates = {.ready = dispatcher->with_room,
                                  .words = words,
                                  .count = sms,
                                  .after_last = dispatcher->after_last,
                                  .cycle = now,
                                  .loads = dispatcher->loads,
                                  .block = backlog->dispatched};
    dispatcher->policy.counters = &backlog->job->counters;
    uint32_t sm = any ? instance_pick(&dispatcher->policy, &candidates) : GPUX_IDLE;
    if (sm == GPUX_IDLE)
        return false;
    dispatcher->after_last = sm + 1;
    place(backlog, sm, now);
    return true;
}

/* Two cooperative launches that each held part of the chip would wait for ever. So one neither
 * overtakes an earlier launch nor is overtaken. */
static bool must_wait(const struct pending_blocks *backlog) {
    for (const struct pending_blocks *earlier = backlog->dispatcher->backlogs; earlier != backlog;
         earlier = earlier->next)
        if (earlier->dispatched < earlier->blocks &&
            (earlier->config->cooperative || backlog->config->cooperative))
            return true;
    return false;
}

/* Room has fallen free on the SM. A launch that has yet to see the others goes round them all. */
static void offer(struct pending_blocks *backlog, uint32_t sm, uint64_t now) {
    bool has_clusters = backlog->job->grid->cluster_size != 0;
    if (must_wait(backlog))
        return;
    if (backlog->dispatcher->policy.seen.policy->pick && obeys_policies(backlog))
        while (place_by_policy(backlog, now))
            continue;
    else if (!backlog->has_gone_round)
        (has_clusters ? go_round_groups : go_round_sms)(backlog, now);
    else if (has_clusters)
        while (place_cluster(backlog, group_of_sm(backlog->dispatcher->arch, sm), now))
            continue;
    else
        while (can_place(backlog, sm))
            place(backlog, sm, now);
    backlog->has_gone_round = true;
}

static void block_ended(struct event *event) {
    struct block_order *order = (struct block_order *)event;
    struct pending_blocks *backlog = order->backlog;
    uint64_t now = event->time;
    uint32_t sm = order->sm;
    if (order->cluster)
        gang_remove(order, now);
    pool_return(&backlog->orders, order);
    account(backlog, sm, -1);
    if (++backlog->finished == backlog->blocks)
        event_queue_alert(backlog->dispatcher->event_queue, now);
    for (backlog = backlog->dispatcher->backlogs; backlog; backlog = backlog->next)
        offer(backlog, sm, now);
}

static void limit_arrives(struct event *event) {
    struct limit_order order = *(struct limit_order *)event;
    pool_return(&order.dispatcher->limit_orders, event);
    order.dispatcher->limits[order.sm] = order.blocks;
    for (struct pending_blocks *backlog = order.dispatcher->backlogs; backlog;
         backlog = backlog->next)
        offer(backlog, order.sm, order.event.time);
}

struct event *dispatcher_limit(struct dispatcher *dispatcher, uint32_t sm, uint32_t blocks,
                               uint64_t arrives) {
    struct limit_order *order = pool_take(&dispatcher->limit_orders);
    *order = (struct limit_order){{.time = arrives, .fire = limit_arrives}, dispatcher, sm, blocks};
    return &order->event;
}

/* As many as a partition has slots and registers for. */
static uint32_t partition_warps(const gpux_arch *arch, const struct pending_blocks *backlog) {
    uint64_t partitions = (uint64_t)arch->sm.partitions;
    uint64_t of_warp = max_u64(backlog->needs.registers / backlog->needs.warps, 1);
    return (uint32_t)min_u64(divide_up(arch_warp_slots(arch), partitions),
                             (uint64_t)arch->sm.registers / partitions / of_warp);
}

static struct pending_blocks **place_in_list(struct dispatcher *dispatcher,
                                             const struct pending_blocks *backlog) {
    struct pending_blocks **place = &dispatcher->backlogs;
    while (*place != backlog)
        place = &(*place)->next;
    return place;
}

static uint32_t free_slot(const struct dispatcher *dispatcher) {
    uint64_t taken = 0;
    for (const struct pending_blocks *other = dispatcher->backlogs; other; other = other->next)
        taken |= bit(other->job->slot);
    return lowest_bit(~taken | bit(LAUNCH_SLOTS - 1));
}

void dispatcher_add(struct dispatcher *dispatcher, struct pending_blocks *backlog,
                    struct kernel_launch *job, const gpux_launch_info *info,
                    const gpux_launch_config *config, uint64_t now) {
    size_t sms = (size_t)dispatcher->arch->sms;
    *backlog = (struct pending_blocks){.dispatcher = dispatcher,
                                       .job = job,
                                       .config = config,
                                       .blocks = info->blocks,
                                       .needs = needs_of_block(dispatcher->arch, job->grid, info),
                                       .blocks_per_sm = info->occupancy.blocks_per_sm,
                                       .placed = NEW(&job->arena, uint32_t, sms),
                                       .orders = {&job->arena, sizeof(struct block_order), NULL}};
    job->residents = NEW(&job->arena, struct resident_launch, sms);
    job->block_shared = backlog->needs.shared;
    job->blocks_per_sm = backlog->blocks_per_sm;
    job->partition_warps = partition_warps(dispatcher->arch, backlog);
    job->slot = free_slot(dispatcher);
    job->carveout = info->occupancy.carveout;
    if (job->thread_pool)
        thread_pool_brief(job->thread_pool);
    if (!dispatcher->backlogs)
        dispatcher->free_at = now * FINE_PARTS;
    *place_in_list(dispatcher, NULL) = backlog;
    offer(backlog, 0, now);
}

void dispatcher_remove(const struct pending_blocks *backlog) {
    *place_in_list(backlog->dispatcher, backlog) = backlog->next;
}
