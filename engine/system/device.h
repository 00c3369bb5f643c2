/* A system, its devices, and the launches that run on them. */
#pragma once

#include "gpu/chip.h"
#include "gpu/copier.h"
#include "gpu/thread_pool.h"
#include "sample/sampler.h"
#include "system/livelock.h"

/* A system's clock stays below 2^CLOCK_BITS, which leaves room for a cycle's FINE_PARTS. A grid has
 * at most 2^GRID_BITS blocks. */
enum { CLOCK_BITS = 53, GRID_BITS = 40 };

struct gpux_device {
    gpux_arch arch;
    gpux_system *system;
    struct store store;
    struct arena chip_arena;
    struct chip *chip;   /* built by the first timed launch; dropping it empties the caches */
    uint64_t unfinished; /* launches */
    struct policy_set policy_set;
    struct policy_instance *custom; /* started by the first launch */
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
    uint64_t last_progress; /* the latest cycle in which no scheduler starved its warps */
    uint64_t queued;        /* launches so far */
    gpux_launch *ready; /* the unfinished launches that wait for no other, in order of queueing */
    struct invalid_arrays invalid;
    struct livelock_search livelock;
    bool is_host_idle;
};

/* Says that `launch` waits for the launch in whose list it is. */
struct dependence {
    struct dependence *next;
    gpux_launch *launch;
};

struct gpux_launch {
    gpux_device *device; /* NULL once the launch has ended, one way or another */
    gpux_launch_config config;
    gpux_launch_info info;
    struct kernel_launch job;
    struct grid grid;
    struct program program; /* the kernel's, with this launch's stack */
    struct output output;
    bool has_banks, has_tlb, has_l3, has_domains, has_pcie, has_nvlink;
    bool has_throttle, has_custom, has_bypass, has_prefetch;
    bool is_copy, has_started, finished;

    gpux_launch *next; /* among the ready ones */
    uint64_t number;   /* in order of queueing */
    size_t awaited;    /* unfinished launches that must end first */
    struct dependence *dependents;
    uint64_t ready, started, ended;
    uint64_t work_seen; /* what the clock has already counted of its progress */

    struct pending_blocks pending;
    gpux_copy copy;
    struct copier copier;
    struct sampler *sampler; /* while it runs, if it may be sampled */
    gpux_estimate estimate;

    VECTOR(struct thread_block *) blocks; /* untimed: those running, then spare ones */
    uint32_t blocks_running;
    uint64_t blocks_started;
    struct pool clusters;
    struct instruction_record *issued;

    struct dependence dependences[]; /* and after them, its link bytes, observers, constant memory
                                        and arguments */
};

void device_drop_chip(gpux_device *device);

/* actions.c: for the device's staff. */
void device_add_counts(const struct policy_set *policy_set, uint64_t *counts, uint64_t factor);

/* admit.c: checks the launch against the kernel and the architecture, and fills in `info`. */
gpux_status admit(const gpux_arch *arch, const gpux_kernel *kernel,
                  const gpux_launch_config *config, gpux_launch_info *info, gpux_error *error);

/* agenda.c: which launch starts when. The launch has a dependence for each of `after`. */
void scheduler_add(gpux_launch *launch, gpux_after after);

/* Raises an error if the cycle is past the clock's limit. */
void clock_check(gpux_system *system, uint64_t cycle);

/* Ends and starts the launches whose time has come, and sets the alarm for the next. */
void scheduler_advance(gpux_system *system);

/* Runs a ready launch without timing until it has issued `until` instructions in all, or ends. */
void scheduler_execute(gpux_launch *launch, uint64_t until);

/* Ends every launch early. Their requests are still in the chips, so the chips go too. */
void scheduler_abandon(gpux_system *system);

/* constants.c. Checks the launch's constants, and writes them over a copy of the kernel's own. */
gpux_status constants_check(const gpux_device *device, const gpux_kernel *kernel,
                            const gpux_launch_config *config, gpux_error *error);
void constants_fill(const struct program *program, const gpux_launch_config *config,
                    uint8_t *memory);

/* footprint.c. These refuse what would not fit the host: an admitted launch, or only the timing
 * models of a system's GPUs. */
gpux_status footprint_check(const gpux_device *device, const struct program *program,
                            const gpux_launch_config *config, const gpux_launch_info *info,
                            gpux_error *error);
gpux_status footprint_check_chips(const gpux_system *system, gpux_error *error);

/* timed.c: runs the system until the launch has finished, or for `work` instructions or lines. */
void run_timed(gpux_launch *launch, uint64_t work);

/* untimed.c: runs until the launch has finished or has issued `until` instructions in all. */
void run_untimed(gpux_launch *launch, uint64_t until);

/* Starts as many more blocks as the chip would hold. False if there were none to start. */
bool untimed_fill_chip(gpux_launch *launch);

/* hang.c */
enum hang { HANG_DEADLOCK, HANG_POLLING, HANG_ENDLESS, HANG_STARVED, HANG_MAX_CYCLES };
_Noreturn void report_hang(const gpux_launch *launch, enum hang hang);

/* launch.c */
uint64_t launch_resident_blocks(const gpux_launch *launch);
void launch_each_warp(const gpux_launch *launch, void (*visit)(struct thread_warp *, void *),
                      void *context);
