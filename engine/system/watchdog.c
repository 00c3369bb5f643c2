/* Deadlock and starvation on the timing model. */
#include "system/kernel.h"

/* The first ready kernel that has resident blocks, or NULL. With `is_starved`, a warp scheduler of
 * its GPU must also be holding back warps that could issue. */
static const struct grid_launch *find_resident(const gpux_system *system, bool is_starved) {
    for (const gpux_launch *launch = system->ready; launch; launch = launch->next)
        if (as_kernel(launch) && kernel_resident_blocks(as_kernel(launch)) &&
            (!is_starved || chip_is_idling(launch->device->chip)))
            return as_kernel(launch);
    return NULL;
}

/* A launch without resident blocks is reported only if no launch has any. */
void watchdog_on_idle(const gpux_system *system, bool has_tick) {
    const struct grid_launch *starved = find_resident(system, true);
    const struct grid_launch *resident = find_resident(system, false);
    if (starved && has_tick)
        return;
    if (resident && !starved)
        report_hang(resident, HANG_DEADLOCK);
    report_hang(starved ? starved : as_kernel(system->ready), HANG_STARVED);
}

/* A scheduler may well idle while the warps that it favours wait for memory or a unit. */
static void check_starvation(gpux_system *system, uint64_t work) {
    enum { GRACE_CYCLES = 20000, GRACE_ROUND_TRIPS = 16 };
    const gpux_arch *arch = &system->devices->arch;
    const struct grid_launch *starved = work ? NULL : find_resident(system, true);
    if (starved && !starved->config.max_cycles) {
        uint64_t round_trip = (uint64_t)(arch->l1.added_latency + arch->l2.added_latency) +
                              arch_cycles(arch, arch->dram.added_ps);
        uint64_t idle = system->now - system->watchdog.last_progress;
        if (idle <= GRACE_CYCLES + GRACE_ROUND_TRIPS * round_trip)
            return;
        if (!chip_has_waiting_warps(starved->handle.device->chip, system->now))
            report_hang(starved, HANG_STARVED);
    }
    system->watchdog.last_progress = system->now;
}

void watchdog_after_window(gpux_system *system, uint64_t work) {
    check_starvation(system, work);
    if (system->ready)
        livelock_search(system->ready, work);
}
