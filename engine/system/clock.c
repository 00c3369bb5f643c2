/* The clock of all a system's devices. It jumps to the next event, runs every SM for a window of
 * cycles from there, and then runs memory and the stream scheduler over the same cycles. */
#include "system/launch.h"

/* The clock stays below 2^CLOCK_BITS, which leaves room for a cycle's FINE_PARTS. */
enum { CLOCK_BITS = 53 };

void clock_check(gpux_system *system, uint64_t cycle) {
    if (cycle >= bit(CLOCK_BITS))
        trap_raise(&system->trap, GPUX_INVALID,
                   "the device's clock would pass its limit of 2^%d cycles", CLOCK_BITS);
}

/* Any launch can reach the memory of any GPU. */
void clock_prepare(gpux_system *system, uint64_t blocks) {
    clock_check(system, system->now);
    for (uint32_t gpu = 0; gpu < system->gpus; gpu++) {
        gpux_device *device = &system->devices[gpu];
        if (device->chip)
            continue;
        device->chip_arena.is_sparse = blocks < 2 * (uint64_t)device->arch.sms;
        device->chip = chip_new(&device->policy_set, &system->fabric, &device->chip_arena);
        policy_set_start(&device->policy_set);
    }
}

static struct chip *busy_chip(const gpux_system *system, uint32_t gpu) {
    struct chip *chip = system->devices[gpu].chip;
    return chip && chip->dispatcher.launches ? chip : NULL;
}

static uint64_t window_start(gpux_system *system) {
    struct event_queue *event_queue = &system->fabric.event_queue;
    uint64_t start = min_u64(event_queue_next(event_queue, system->now), event_queue->alarm),
             tick = NEVER;
    for (uint32_t gpu = 0; gpu < system->gpus; gpu++) {
        if (!busy_chip(system, gpu))
            continue;
        start = min_u64(start, chip_next(busy_chip(system, gpu)));
        tick = min_u64(tick, chip_next_tick(busy_chip(system, gpu)));
    }
    if (start >= NEVER)
        watchdog_on_idle(system, tick < NEVER);
    return min_u64(start, tick);
}

/* A launch that starts within a window cannot end in it, as its blocks take longer to arrive. */
static uint64_t window_end(const gpux_system *system, uint64_t start) {
    uint64_t end = start + chip_window(&system->devices->arch);
    for (gpux_launch *launch = system->ready; launch; launch = launch->next)
        if (launch->kind->limit_window)
            end = launch->kind->limit_window(launch, start, end);
    return end;
}

/* The clock stops in the cycle in which `awaited` ends. The SMs may be further on, which is safe:
 * nothing that is queued in that cycle can reach them within the window. */
static void catch_up(gpux_system *system, uint64_t start, uint64_t end,
                     const gpux_launch *awaited) {
    struct event_queue *event_queue = &system->fabric.event_queue;
    for (;; start = system->now + 1) {
        event_queue_run(event_queue, start, end);
        system->now = min_u64(event_queue->alarm, end);
        if (system->now == end)
            return;
        scheduler_advance(system);
        if (awaited->finished)
            return;
    }
}

/* Gives the instructions issued and the lines copied since the last call. */
static uint64_t after_window(gpux_system *system) {
    uint64_t work = 0;
    for (gpux_launch *launch = system->ready; launch; launch = launch->next)
        if (launch->kind->after_window)
            work += launch->kind->after_window(launch);
    watchdog_after_window(system, work);
    return work;
}

void clock_run(gpux_launch *launch, uint64_t work) {
    gpux_system *system = launch->device->system;
    for (uint64_t done = 0; done < work && !launch->finished; done += after_window(system)) {
        uint64_t start = window_start(system), end = window_end(system, start);
        system->now = start;
        for (uint32_t gpu = 0; gpu < system->gpus; gpu++)
            if (busy_chip(system, gpu))
                chip_run(busy_chip(system, gpu), end);
        catch_up(system, start, end, launch);
    }
    if (busy_chip(system, 0)) /* only a system of one GPU has host threads */
        chip_stop_threads(busy_chip(system, 0));
}
