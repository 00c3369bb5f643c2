/* The clock, which stands above the devices. It jumps to the next thing that happens, runs every SM
 * a window from there, and lets all that is behind the SMs catch up. */
#include "system/device.h"

static bool is_running_kernel(const gpux_launch *launch) {
    return launch->pending.dispatched != 0;
}

static struct chip *busy_chip(const gpux_system *system, uint32_t gpu) {
    struct chip *chip = system->devices[gpu].chip;
    return chip && chip->dispatcher.launches ? chip : NULL;
}

/* A launch whose ready warps a scheduler is holding back, or NULL. */
static const gpux_launch *idling_launch(const gpux_system *system) {
    for (const gpux_launch *launch = system->ready; launch; launch = launch->next)
        if (launch_resident_blocks(launch) && chip_is_idling(launch->device->chip))
            return launch;
    return NULL;
}

/* Launches that only wait for room are not to blame. */
static _Noreturn void report_deadlock(const gpux_system *system) {
    const gpux_launch *launch = system->ready;
    while (launch->next && !launch_resident_blocks(launch))
        launch = launch->next;
    if (idling_launch(system) || !launch_resident_blocks(launch))
        report_hang(idling_launch(system) ? idling_launch(system) : system->ready, HANG_STARVED);
    report_hang(launch, HANG_DEADLOCK);
}

/* A tick can make a scheduler think again, but cannot end a deadlock. */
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
    if (start >= NEVER && (tick >= NEVER || !idling_launch(system)))
        report_deadlock(system);
    return min_u64(start, tick);
}

/* A scheduler may well idle while the warps that it favours wait for memory or a unit. */
static void watch_schedulers(gpux_system *system, uint64_t work) {
    enum { PATIENCE = 20000, TRIPS = 16 };
    const gpux_arch *arch = &system->devices->arch;
    const gpux_launch *launch = work ? NULL : idling_launch(system);
    if (!launch || launch->config.max_cycles) {
        system->last_progress = system->now;
        return;
    }
    uint64_t trip = (uint64_t)(arch->l1.added_latency + arch->l2.added_latency) +
                    arch_cycles(arch, arch->dram.added_ps);
    if (system->now - system->last_progress <= PATIENCE + TRIPS * trip)
        return;
    if (!chip_has_waiting_warps(launch->device->chip, system->now))
        report_hang(launch, HANG_STARVED);
    system->last_progress = system->now;
}

/* A launch that starts within a window cannot end in it, as its blocks take longer to arrive. */
static uint64_t window_end(const gpux_system *system, uint64_t start) {
    uint64_t end = start + chip_window(&system->devices->arch);
    for (const gpux_launch *launch = system->ready; launch; launch = launch->next) {
        if (launch->grid.cluster_size)
            end = min_u64(end, start + (uint64_t)system->devices->arch.cluster.latency);
        if (launch->config.window)
            end = min_u64(end, start + launch->config.window);
        if (!launch->config.max_cycles || !is_running_kernel(launch))
            continue;
        uint64_t limit = launch->pending.first_dispatch + min_u64(launch->config.max_cycles, NEVER);
        if (start > limit)
            report_hang(launch, HANG_MAX_CYCLES);
        end = min_u64(end, limit + 1);
    }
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
static uint64_t take_stock(gpux_system *system) {
    uint64_t work = 0;
    for (gpux_launch *launch = system->ready; launch; launch = launch->next) {
        if (launch->job.thread_pool)
            thread_pool_gather(launch->job.thread_pool);
        uint64_t done =
            launch->job.counters.count[COUNT_WARP_INSTRUCTIONS] + launch->copier.landed / MAX_LINE;
        work += done - launch->work_seen;
        launch->work_seen = done;
        if (launch->sampler)
            sampler_after_window(launch->sampler);
    }
    watch_schedulers(system, work);
    if (system->ready)
        livelock_search(system->ready, work);
    return work;
}

void run_timed(gpux_launch *launch, uint64_t work) {
    gpux_system *system = launch->device->system;
    for (uint64_t done = 0; done < work && !launch->finished; done += take_stock(system)) {
        uint64_t start = window_start(system), end = window_end(system, start);
        system->now = start;
        for (uint32_t gpu = 0; gpu < system->gpus; gpu++)
            if (busy_chip(system, gpu))
                chip_run(busy_chip(system, gpu), end);
        catch_up(system, start, end, launch);
    }
}
