/* Launches that run a kernel's grid. */
#pragma once

#include "exec/source.h"
#include "system/launch.h"

struct grid_launch {
    gpux_launch handle;
    gpux_launch_config config; /* with its own copy of the observers and arguments */
    gpux_launch_info info;
    struct program program; /* the kernel's, with this launch's stack */
    struct grid grid;
    struct output output;
    struct sm_launch on_sms; /* has its counters and arena */
};

struct block_counts {
    uint64_t started, resident;
};

typedef void warp_visitor(struct source_warp *warp, void *context);

/* How the watchdog and reports of progress see a kind's blocks. */
struct block_ops {
    struct block_counts (*count)(const struct grid_launch *kernel);
    void (*each_warp)(const struct grid_launch *kernel, warp_visitor *visit, void *context);

    /* Every resident warp is stuck. Gives whether more blocks may yet start, and may start them. */
    bool (*try_more)(struct grid_launch *kernel);
};

/* NULL for a copy. */
static inline struct grid_launch *as_kernel(const gpux_launch *launch) {
    return launch->kind->blocks ? (struct grid_launch *)launch : NULL;
}

static inline uint64_t kernel_resident_blocks(const struct grid_launch *kernel) {
    return kernel->handle.kind->blocks->count(kernel).resident;
}

static inline void kernel_each_warp(const struct grid_launch *kernel, warp_visitor *visit,
                                    void *context) {
    kernel->handle.kind->blocks->each_warp(kernel, visit, context);
}

/* kernel.c: the first step of every kind's `start`, and a step of its `release`. */
void kernel_prepare(struct grid_launch *kernel);
void kernel_prepare_unsampled(struct grid_launch *kernel); /* also follows invalid arrays */
void kernel_release(gpux_launch *launch);

extern const struct launch_kind untimed_kernel_kind, timed_kernel_kind;
