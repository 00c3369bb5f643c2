/* A device, and the launch that runs on it. */
#pragma once

#include "gpu/chip.h"

struct gpux_device {
    gpux_arch arch;
    struct heap heap;
    struct trap trap;
    struct arena chip_arena;
    struct chip *chip; /* built by the first timed launch; dropping it empties the caches */
    uint64_t now;
    gpux_launch *running;
};

struct gpux_launch {
    gpux_device *device; /* NULL once the launch has ended, one way or another */
    gpux_launch_config config;
    gpux_launch_info info;
    struct job job;
    bool has_l3, has_domains, finished;
    uint64_t started;

    uint64_t warps_finished, instructions_then; /* the watchdog's last sign of progress */

    VECTOR(struct thread_block *) blocks; /* untimed: those running, then spare ones */
    uint32_t blocks_running;
    uint64_t blocks_started;
    struct issued *issued;
};

void device_drop_chip(gpux_device *device);

/* Ends the running launch early. Its requests are still in the chip, so the chip goes too. */
void device_abandon_launch(gpux_device *device);

/* admit.c: checks the launch against the kernel and the architecture, and fills in `info`. */
gpux_status admit(const gpux_arch *arch, const gpux_kernel *kernel,
                  const gpux_launch_config *config, gpux_launch_info *info, gpux_error *error);

/* These run until the launch has finished or has issued `until` instructions in all. */
void run_timed(gpux_launch *launch, uint64_t until);
void run_untimed(gpux_launch *launch, uint64_t until);

/* hang.c */
enum hang { HANG_DEADLOCK, HANG_MAX_CYCLES, HANG_WATCHDOG };
_Noreturn void report_hang(const gpux_launch *launch, enum hang hang);

/* Stops a launch without max_cycles in which no warp has ended for implausibly long. */
void watch_progress(gpux_launch *launch, uint64_t resident_blocks);
