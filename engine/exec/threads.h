/* The threads of a launch and their values. The executor knows no timing: whoever drives it
 * decides which warp steps next. */
#pragma once

#include "base/arena.h"
#include "base/heap.h"
#include "exec/lanes.h"

/* A load or store of a spilled value. */
struct spill {
    struct timing_info timing;
    uint32_t position; /* as in a live range: a reload's is even */
    uint32_t offset, size;
};

/* What printf has written. Its owner frees the text. */
struct output {
    char *text;
    size_t size, capacity;
};

/* When SMs run on several host threads, some instructions wait for the SMs before their own. */
struct ordering_lock {
    const bool *is_needed; /* by instruction */
    void (*await)(struct ordering_lock *lock);
};

struct grid {
    const struct program *program;
    const struct lane_loops *loops;
    const struct heap *heap;
    struct trap *trap;
    struct ordering_lock *ordering_lock; /* NULL on one thread */
    uint32_t *constants;
    uint32_t *thread_ids[3]; /* of each lane of each warp in a block */
    uint32_t grid_dim[3], block_dim[3];
    uint32_t block_threads, block_warps, warp_size;
    uint32_t bundle_mask; /* one less than the warps that make up one of the program's */
    uint32_t group_words; /* the registers of one group of lanes */
    uint64_t shared_bytes, dynamic_shared;
    const gpux_arch *arch;                 /* for the special registers that describe it */
    uint64_t number;                       /* among its system's launches */
    bool has_clusters;                     /* that the launch or the kernel asked for */
    uint32_t cluster_dim[3], cluster_size; /* 0 without clusters */
    uint64_t workspace; /* the address of the grid barrier's words, in a cooperative launch */
    uint64_t variables; /* the address of the module's */
    struct output *output;
    struct policy_instance *custom; /* gives that instruction its meaning */
    struct counters *counters;      /* for what that meaning counts */
    uint32_t max_reconvergences;    /* of a warp */

    /* The program's, with what the launch wrote over it. As many flags follow, which mark those
     * bytes; the rest come from the module's variables. */
    uint8_t *constant_memory;

    bool has_stack; /* a SIMT stack: diverged lanes never stop waiting for each other */
    const struct spill_plan *spills; /* only of a timed launch */
};

struct thread_block {
    const struct grid *grid;
    struct thread_warp *warps;
    struct region shared; /* its address has the rank, if the program's addresses do */
    uint32_t id[3], sm;
    uint32_t live_threads;
    uint32_t barriers_in_use; /* a bit each */
    struct barrier {
        uint32_t arrived;
        uint32_t expected; /* 0 for every live thread */
        uint32_t passed;   /* threads of the warps that arrived without waiting */
        uint32_t true_votes, false_votes;
    } barriers[BARRIERS];

    struct cluster *cluster;
    uint32_t rank;
    bool has_arrived; /* at its cluster's barrier, and is yet to be released */
};

enum split_state {
    SPLIT_READY,
    SPLIT_AT_BARRIER,
    SPLIT_AT_CLUSTER,
    SPLIT_AWAITS_MEMBERS,
    SPLIT_CONVERGES
};

/* Lanes of a warp that share a program counter. */
struct split {
    const struct instruction *next;
    uint64_t lanes;
    enum split_state state;
    uint32_t barrier;
};

/* Where lanes that parted at a branch wait for each other. */
struct reconvergence {
    const struct instruction *at;
    uint64_t lanes, arrived;
};

/* One use of one of machine code's convergence barriers. */
struct convergence {
    uint64_t lanes, arrived;
    uint64_t yielded_to; /* those that had arrived when another of their group ran a YIELD */
    uint64_t saved;      /* those that have put it aside in a register, which holds the token */
    uint32_t number, token;
};

struct thread_warp {
    /* The running split. `lanes` is 0 while every split waits, and `live` once all have exited. */
    const struct instruction *next;
    uint64_t lanes, live;
    const struct instruction *reconverges_at; /* of its innermost reconvergence point */
    uint32_t *registers;
    uint64_t *predicates;
    const struct grid *grid;
    struct thread_block *block;

    uint32_t probe_steps; /* the instructions that its probe is still to follow */
    uint32_t index;       /* in its block */
    uint32_t parked_count, reconvergence_count;
    uint32_t spins;
    uint64_t spinning_lanes;
    struct split *parked;                 /* the other splits; the last ready one runs next */
    struct reconvergence *reconvergences; /* outermost first */
    uint64_t cluster_lanes;               /* have arrived at the cluster's barrier */

    struct convergence *convergences;
    uint32_t convergence_count, tokens;

    /* See loop_probe.h. */
    struct loop_probe *probe;
    uint32_t atomics_issued, atomics_in_flight;
    bool has_changed_memory;

    /* By barrier, the lanes that have passed it ahead of the rest of their warp. A bundle's first
     * warp keeps them for all. */
    uint32_t passing_barriers; /* a bit for each entry that counts */
    uint64_t *passing_lanes;

    uint8_t *local;      /* each lane's local memory in turn */
    uint64_t local_base; /* where the caches see it */

    /* Spill code stands between the program's instructions. See spills.h. */
    const struct spill *spill, *spills_end;
    bool is_reloaded; /* the next instruction's reloads have been issued, or are those pending */
};

/* `grid` comes with its program, heap, trap, dimensions, warp size and shared bytes filled in. */
void grid_prepare(struct grid *grid, struct arena *arena, const uint8_t *arguments, bool portable);

/* The block's shared memory, with the system's part if the program can reach that. */
uint64_t shared_bytes_of(const struct grid *grid);

/* Adds room for recursion and alloca to a program that has them. 0 asks for the usual amount. */
void stack_provide(struct program *program, uint32_t bytes);

void thread_block_allocate(struct thread_block *block, const struct grid *grid,
                           struct arena *arena);
void thread_block_start(struct thread_block *block, uint64_t number, uint32_t sm);

/* Executes the running split's next instruction. Raises the grid's trap on a fault. */
void exec_step(struct thread_warp *warp, uint64_t cycle, struct instruction_record *issued);

/* Takes the results of an atomic that the record left for later, once it has been performed. */
void exec_complete(struct thread_warp *warp, const struct atomic_operation *atomic);

/* exec_step, with any atomic performed at once. */
void exec_step_untimed(struct thread_warp *warp, uint64_t cycle, struct instruction_record *issued);

/* Whether the next instruction, a plain access, touches physical addresses in [start, end). */
bool exec_next_overlaps(const struct thread_warp *warp, uint64_t start, uint64_t end);

/* Whether the next instruction, an exit, could be what completes a barrier. */
bool exec_next_may_release(const struct thread_warp *warp);

/* Which of its kernel's instructions comes next. */
static inline uint32_t exec_position(const struct thread_warp *warp) {
    return (uint32_t)(warp->next - warp->grid->program->code);
}

/* Adds a line for each split of the warp: where it is, and what it waits for. */
void exec_describe_warp(const struct thread_warp *warp, gpux_error *error);
