/* The clock: it jumps to the next thing that happens, and runs the chip a window from there. */
#include "gpu/device.h"

static void finish(gpux_launch *launch) {
    struct tally *tally = &launch->job.tally;
    const struct dispatcher *dispatcher = &launch->device->chip->dispatcher;
    if (dispatcher->finished < dispatcher->blocks)
        report_hang(launch, HANG_DEADLOCK);
    tally->count[COUNT_CYCLES] = tally->last_active - launch->started;
    if (launch->config.max_cycles && tally->count[COUNT_CYCLES] > launch->config.max_cycles)
        report_hang(launch, HANG_MAX_CYCLES);
    launch->device->now = tally->last_active;
    launch->finished = true;
}

void run_timed(gpux_launch *launch, uint64_t until) {
    gpux_device *device = launch->device;
    struct chip *chip = device->chip;
    uint64_t window = chip_window(chip), limit = NEVER;
    if (launch->config.window)
        window = min_u64(window, launch->config.window);
    if (launch->config.max_cycles)
        limit = launch->started + min_u64(launch->config.max_cycles, NEVER);

    while (launch->job.tally.count[COUNT_WARP_INSTRUCTIONS] < until) {
        uint64_t start = chip_next(chip, device->now);
        if (start >= NEVER) {
            finish(launch);
            return;
        }
        if (start > limit)
            report_hang(launch, HANG_MAX_CYCLES);
        device->now = min_u64(start + window, limit + 1);
        chip_run(chip, start, device->now);
        watch_progress(launch, chip->dispatcher.dispatched - chip->dispatcher.finished);
    }
}
