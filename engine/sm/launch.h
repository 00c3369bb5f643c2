/* What the dispatcher tells an SM. */
#pragma once

#include "base/counters.h"
#include "memory/wheel.h"
#include "record/source.h"
#include "sm/read_only_cache.h"

/* Launches beyond this many share the last slot. */
enum { LAUNCH_SLOTS = 32 };

/* A launch, as its blocks carry it. */
struct sm_launch {
    struct grid *grid;
    struct kernel_facts kernel;
    struct counters counters;
    struct arena arena;
    struct thread_pool *thread_pool;   /* NULL on one host thread */
    struct resident_launch *residents; /* by SM */
    uint64_t block_shared;             /* what a block takes of an SM's shared memory, rounded up */
    uint64_t carveout; /* what its blocks would have an SM set aside, were they alone */
    uint32_t blocks_per_sm, partition_warps; /* the most that fit */
    bool finds_code_in_l2;
    uint32_t slot; /* differs among a GPU's running launches, so that their local memory can */
};

/* A launch on one SM. */
struct resident_launch {
    struct resident_launch *next; /* of those that have blocks there now, in order of arrival */
    struct sm_launch *launch;
    struct queue spare_blocks;
    uint64_t started; /* its first block */
    uint32_t blocks;
    uint32_t latest_access_pc;   /* only if the SM runs policies, whose prefetches count for it */
    uint64_t local_bytes;        /* that its blocks have been given */
    struct front_end *front_end; /* if its warps may have to wait for it */
    struct read_only_cache constants, constants_l2;
};

/* The launches that share an SM. Only the SM changes this. */
struct residency {
    struct resident_launch *first;
    uint64_t carveout;
};

/* Tells an SM to start a block, and returns to the dispatcher when the block has ended. */
struct block_order {
    struct event event;
    struct sm_launch *launch;
    struct residency *residency;
    struct pending_blocks *pending;
    uint64_t number;
    uint32_t sm;

    /* A block of a cluster sends `signal` as it reaches the cluster's barrier, and gets it back as
     * its release. Such an order has no signal of its own. */
    uint32_t rank;
    struct cluster *cluster;
    struct block_order *signal;
    struct block *block; /* of a signal: the block, while it runs */
};
