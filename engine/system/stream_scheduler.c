/* When launches start and end. A launch is ready once those that it waits for have ended, and
 * starts dispatch.launch_latency later.
 *
 * All of it happens at the end of a cycle and in order of queueing, so it does not matter how the
 * cycles were cut into windows, nor how often the alarm rings for nothing. */
#include "system/device.h"

#include <string.h>

static uint64_t earliest_start(const gpux_launch *launch) {
    const gpux_arch *arch = &launch->device->arch;
    return launch->ready +
           (launch->config.untimed ? 0 : arch_cycles(arch, arch->dispatch.launch_ps));
}

static void make_ready(gpux_launch *launch) {
    gpux_system *system = launch->device->system;
    gpux_launch **place = &system->ready;
    while (*place && (*place)->number < launch->number)
        place = &(*place)->next;
    launch->next = *place;
    *place = launch;
    launch->ready = system->now;
    event_queue_alert(&system->fabric.event_queue, earliest_start(launch));
}

void scheduler_add(gpux_launch *launch, gpux_after after) {
    launch->number = launch->device->system->queued++;
    launch->device->unfinished++;
    for (size_t i = 0; i < after.count; i++) {
        gpux_launch *earlier = after.launches[i];
        if (earlier->finished)
            continue;
        launch->dependences[i] = (struct dependence){earlier->dependents, launch};
        earlier->dependents = &launch->dependences[i];
        launch->awaited++;
    }
    if (!launch->awaited)
        make_ready(launch);
}

static void retire(gpux_system *system, gpux_launch *launch) {
    gpux_device *device = launch->device;
    gpux_launch **place = &system->ready;
    while (*place != launch)
        place = &(*place)->next;
    *place = launch->next;
    for (const struct dependence *on = launch->dependents; on; on = on->next)
        if (--on->launch->awaited == 0)
            make_ready(on->launch);
    if (launch->grid.workspace)
        heap_release(&system->heap, &device->store, launch->grid.workspace);
    if (launch->job.thread_pool)
        thread_pool_free(launch->job.thread_pool);
    launch->job.thread_pool = NULL;
    checkpoint_drop(launch);
    arena_release(&launch->job.arena);
    launch->ended = system->now;
    launch->device = NULL;
    device->unfinished--;
    device->is_reserved = false;
}

void scheduler_abandon(gpux_system *system) {
    while (system->ready)
        retire(system, system->ready);
    for (uint32_t gpu = 0; gpu < system->gpus; gpu++)
        device_drop_chip(&system->devices[gpu]);
    fabric_clear(&system->fabric);
}

/* It is no part of the chip, as untimed launches need it too. */
static struct policy_instance *custom_instance(gpux_device *device) {
    struct policy_instance *site = device->custom;
    if (!site) {
        site = NEW(&device->system->arena, struct policy_instance, 1);
        instance_init(site, &device->policy_set, SLOT_INSTRUCTION, 0, 0, &device->system->arena);
        policy_set_start(&device->policy_set);
    }
    return device->custom = site;
}

static void prepare(gpux_launch *launch) {
    launch->has_started = true;
    launch->started = launch->device->system->now;
    launch->grid.counters = &launch->job.counters;
    if (launch->device->policy_set.policies[SLOT_INSTRUCTION]->compute)
        launch->grid.custom = custom_instance(launch->device);
    if (launch->is_copy)
        return;
    grid_prepare(&launch->grid, &launch->job.arena, launch->config.arguments,
                 launch->config.portable);
    if (launch->config.sampling || launch->device->system->invalid.count)
        sampler_prepare(launch);
}

static void move_bytes(gpux_launch *launch) {
    const gpux_copy *copy = &launch->copy;
    void *to = gpux_device_memory(launch->device, copy->to, copy->bytes);
    if (copy->is_fill)
        memset(to, copy->value, copy->bytes);
    else
        memmove(to, gpux_device_memory(launch->device, copy->from, copy->bytes), copy->bytes);
    validity_follow_copy(launch->device, copy);
    launch->finished = true;
}

void scheduler_execute(gpux_launch *launch, uint64_t until) {
    if (!launch->has_started)
        prepare(launch);
    if (launch->is_copy)
        move_bytes(launch);
    else
        run_untimed(launch, until);
    if (launch->finished)
        retire(launch->device->system, launch);
}

/* Any launch can reach the memory of any GPU. */
static void build_chips(gpux_system *system, uint64_t blocks) {
    for (uint32_t gpu = 0; gpu < system->gpus; gpu++) {
        gpux_device *device = &system->devices[gpu];
        if (device->chip)
            continue;
        device->chip_arena.is_sparse = blocks < 2 * (uint64_t)device->arch.sms;
        device->chip = chip_new(&device->policy_set, &system->fabric, &device->chip_arena);
        policy_set_start(&device->policy_set);
    }
}

void clock_check(gpux_system *system, uint64_t cycle) {
    if (cycle >= bit(CLOCK_BITS))
        trap_raise(&system->trap, GPUX_INVALID,
                   "the device's clock would pass its limit of 2^%d cycles", CLOCK_BITS);
}

static void start(gpux_launch *launch) {
    gpux_device *device = launch->device;
    gpux_system *system = device->system;
    struct kernel_launch *job = &launch->job;
    clock_check(system, system->now);
    prepare(launch);
    build_chips(system, launch->info.blocks);
    job->thread_pool = thread_pool_new(launch);
    if (!launch->sampler)
        history_interrupt(&device->history);
    if (launch->is_copy)
        copier_start(&launch->copier, &device->arch, &system->fabric, &job->counters, &job->arena,
                     system->now);
    else if (launch->sampler)
        sampler_start(launch->sampler);
    else
        dispatcher_add(&device->chip->dispatcher, &launch->pending, job, &launch->info,
                       &launch->config, system->now);
}

static void finish(gpux_launch *launch) {
    gpux_device *device = launch->device;
    if (launch->config.sampling && !sampler_finish(launch))
        return;
    if (!launch->is_copy)
        launch->started = launch->pending.first_dispatch;
    launch->job.counters.count[COUNT_CYCLES] = device->system->now - launch->started;
    if (launch->is_copy)
        move_bytes(launch);
    else if (launch->pending.dispatcher)
        dispatcher_remove(&launch->pending);
    launch->finished = true;
    retire(device->system, launch);
}

/* `now` if a running launch is over, and otherwise when to ask again. NEVER leaves that to the
 * alarm of its last block or line. */
static uint64_t time_to_end(const gpux_launch *launch, uint64_t now) {
    const struct kernel_launch *job = &launch->job;
    if (launch->is_copy ? launch->copier.landed < launch->copier.bytes
                        : launch->pending.finished < launch->pending.blocks)
        return NEVER;
    if (job->thread_pool)
        thread_pool_gather(job->thread_pool);
    if (job->counters.last_active > now)
        return job->counters.last_active;
    const struct chip *chip = launch->device->chip;
    if (!job->counters.packets_out && !chip_has_accesses(chip, job))
        return now;
    uint64_t event = event_queue_next(&launch->device->system->fabric.event_queue, now + 1);
    return max_u64(min_u64(event, chip_next(chip)), now + 1);
}

/* Each source and destination has an engine, which takes the copy that was ready first. */
static bool waits_for_engine(const gpux_launch *copy) {
    for (const gpux_launch *other = copy->device->system->ready; other; other = other->next) {
        bool is_ahead = other->ready < copy->ready ||
                        (other->ready == copy->ready && other->number < copy->number);
        if (other->is_copy && other->copier.source == copy->copier.source &&
            other->copier.destination == copy->copier.destination &&
            (other->has_started || is_ahead))
            return true;
    }
    return false;
}

/* The cycle in which the launch next needs attention. */
static uint64_t time_due(const gpux_launch *launch, uint64_t now) {
    if (!launch->has_started && has_checkpoint(launch->device->system))
        return NEVER; /* a rollback would undo it */
    if (launch->config.untimed)
        return now;
    if (launch->has_started)
        return time_to_end(launch, now);
    return launch->is_copy && waits_for_engine(launch) ? NEVER : earliest_start(launch);
}

static void advance(gpux_launch *launch) {
    if (launch->config.untimed)
        scheduler_execute(launch, NEVER);
    else if (launch->has_started)
        finish(launch);
    else
        start(launch);
}

/* The first launch that needs attention now. Without one, this sets the alarm for the next. */
static gpux_launch *first_due(gpux_system *system) {
    uint64_t alarm = NEVER;
    for (gpux_launch *launch = system->ready; launch && launch->device; launch = launch->next) {
        uint64_t due = time_due(launch, system->now);
        if (due <= system->now)
            return launch;
        alarm = min_u64(alarm, due);
    }
    system->fabric.event_queue.alarm = alarm;
    return NULL;
}

void scheduler_advance(gpux_system *system) {
    for (gpux_launch *launch; (launch = first_due(system));)
        advance(launch);
    wheel_fire(&system->fabric.event_queue.events, system->now); /* a copy's first lines */
}
