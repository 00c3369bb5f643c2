/* A system: its devices, their memory and the clock that they share. */
#pragma once

#include "gpu/chip.h"
#include "system/watchdog.h"

/* What has run on a device, which decides what its caches hold. Sampling reads it. */
struct history {
    uint64_t latest;       /* the fingerprint of the last launch */
    uint64_t sum;          /* of all fingerprints so far */
    bool latest_was_timed; /* at least in part */
    double cold_bytes;     /* that skipped work would have brought into the caches */
    struct repeat_table *repeats;
};

struct gpux_device {
    gpux_arch arch;
    gpux_system *system;
    struct store store;
    struct arena chip_arena;
    struct chip *chip;   /* built by the first timed launch; dropping it empties the caches */
    uint64_t unfinished; /* launches */
    struct policy_set policy_set;
    struct policy_instance *custom; /* started by the first kernel */
    bool is_reserved;               /* by a launch that is to run alone */
    struct history history;
};

struct gpux_system {
    struct trap trap;
    struct arena arena;
    struct heap heap;
    struct store host;
    struct fabric fabric;
    gpux_device *devices;
    uint32_t gpus;
    uint64_t now;
    uint64_t queued;    /* launches so far */
    gpux_launch *ready; /* the unfinished launches that wait for no other, in order of queueing */
    bool holds_starts;  /* no launch may start, as the running one may yet roll the clock back */
    bool is_host_idle;
    /* Marks the outputs that a kernel would compute from invalid arrays. Sampling sets it as it
     * makes the first. */
    void (*follow_validity)(struct grid_launch *kernel);
    struct watchdog watchdog;
};

/* device.c */
void device_drop_chip(gpux_device *device);

/* Timed work that has no fingerprint, as it is not sampled, is about to change the caches. */
void device_note_unsampled_work(gpux_device *device);

/* policy_actions.c: the `add_counts` of a device's policy set. */
void device_add_counts(const struct policy_set *policy_set, uint64_t *counts, uint64_t factor);

/* clock.c. Builds the chips that are missing, for timed work of so many blocks that starts now. */
void clock_prepare(gpux_system *system, uint64_t blocks);

/* Raises the system's trap if the cycle is past the clock's limit. */
void clock_check(gpux_system *system, uint64_t cycle);

/* Runs the system until the launch has finished, or for `work` instructions or lines. */
void clock_run(gpux_launch *launch, uint64_t work);
