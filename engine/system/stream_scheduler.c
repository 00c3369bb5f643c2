/* When launches start and end. A launch is ready once those that it waits for have ended, and
 * a timed one starts dispatch.launch_latency later.
 *
 * All of it happens at the end of a cycle and in order of queueing, so it does not matter how the
 * cycles were cut into windows, nor how often the event queue's alarm is set needlessly. */
#include "system/launch.h"

static uint64_t earliest_start(const gpux_launch *launch) {
    const gpux_arch *arch = &launch->device->arch;
    return launch->ready +
           (launch->kind->is_timed ? arch_cycles(arch, arch->dispatch.launch_ps) : 0);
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
    if (launch->kind->release)
        launch->kind->release(launch);
    arena_release(launch->arena);
    launch->ended = system->now;
    launch->device = NULL;
    device->unfinished--;
    device->is_reserved = false;
}

/* The launches' requests are still in the chips, so the chips go too. */
void gpux_system_abandon(gpux_system *system) {
    while (system->ready)
        retire(system, system->ready);
    for (uint32_t gpu = 0; gpu < system->gpus; gpu++)
        device_drop_chip(&system->devices[gpu]);
    fabric_clear(&system->fabric);
}

static void start(gpux_launch *launch) {
    launch->has_started = true;
    launch->started = launch->device->system->now;
    if (launch->kind->start)
        launch->kind->start(launch);
}

static void complete(gpux_launch *launch) {
    gpux_system *system = launch->device->system;
    launch->counters->count[COUNT_CYCLES] = system->now - launch->started;
    launch->finished = true;
    retire(system, launch);
}

/* The cycle in which the launch next needs attention. */
static uint64_t time_due(gpux_launch *launch, uint64_t now) {
    const struct launch_kind *kind = launch->kind;
    if (launch->has_started)
        return kind->end_time ? kind->end_time(launch, now) : now;
    if (launch->device->system->holds_starts || (kind->must_wait && kind->must_wait(launch)))
        return NEVER;
    return earliest_start(launch);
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
    for (gpux_launch *launch; (launch = first_due(system));) {
        if (!launch->has_started)
            start(launch);
        else if (launch->kind->finish(launch))
            complete(launch);
    }
    wheel_fire(&system->fabric.event_queue.events, system->now); /* a copy's first lines */
}

/* A launch that needs no clock and has its device to itself can stop part of the way. */
void scheduler_run(gpux_launch *launch, uint64_t work) {
    if (!launch->kind->execute || !launch->device->is_reserved) {
        clock_run(launch, work);
        return;
    }
    if (!launch->has_started)
        start(launch);
    if (launch->kind->execute(launch, work))
        complete(launch);
}
