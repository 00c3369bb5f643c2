/* A source of instruction records, such as the executor or a trace. The timing model reaches a
 * kernel through this interface alone, and a source knows nothing of time. */
#pragma once

#include "base/arena.h"
#include "record/issue_control.h"
#include "record/record.h"
#include "record/timing_info.h"

/* These are the source's own. */
struct program;
struct grid;
struct cluster;
struct source_block;
struct source_warp;

/* What an SM must know of a launch's kernel. */
struct kernel_facts {
    const struct instruction_source *source;
    const char *name;
    uint32_t block_warps, scoreboard_entries;
    uint32_t code_size;        /* in instructions, up to the end of the last in memory */
    uint64_t warp_local_bytes; /* with its spilled registers */
    bool needs_unusual_units;  /* any before FIRST_USUAL_UNIT */

    /* By position; NULL unless it has control codes. With them, an instruction's `waits` and
     * `writes` list only what they do not cover. */
    const struct issue_control *controls;
};

struct block_place {
    uint64_t number; /* in the grid */
    uint32_t sm, rank;
    struct cluster *cluster; /* NULL without clusters */
};

#define EXITED UINT32_MAX

struct next_instruction {
    const struct timing_info *timing; /* NULL while all of the warp's lanes wait or have exited */
    uint32_t position;                /* in the kernel: of that instruction or wait, or EXITED */
    uint32_t address;                 /* in memory, counted in instructions */
};

/* More about the next instruction. A warp that cannot issue has no lanes. */
struct warp_view {
    uint64_t lanes;  /* that are at it */
    uint64_t active; /* those that will count as running it */
    uint64_t taken;  /* those whose guard holds; for a branch, those that will take it */
    uint32_t sleep;  /* the most nanoseconds that a lane asks for, if it SLEEPS */
    bool is_branch;
    const char *opcode;
};

struct instruction_source {
    bool executes; /* so it can run untimed, be sampled, and be proven never to end */
    bool is_thread_safe;

    /* Refuses a launch that this source, unlike others, cannot run. May be NULL. */
    gpux_status (*admit)(const gpux_arch *arch, const struct program *program,
                         const gpux_launch_config *config, gpux_error *error);

    /* Fits the kernel to the grid's arch, before its first block is timed. */
    struct kernel_facts (*prepare)(struct grid *grid, struct arena *arena);

    /* A block is made once, and started many times. Its warps' local memories lie end to end from
     * `local_base`. A warp may have exited from the start. */
    struct source_block *(*new_block)(const struct grid *grid, uint64_t local_base,
                                      struct arena *arena);
    struct source_warp *(*warp_of)(struct source_block *block, uint32_t index);
    void (*start_block)(struct source_block *block, struct block_place place);

    /* Only for a block in a cluster: its barrier has completed, or the block has ended. */
    void (*release_block)(struct source_block *block);
    void (*end_block)(struct source_block *block);

    struct next_instruction (*next)(struct source_warp *warp);
    void (*issue)(struct source_warp *warp, uint64_t cycle, struct instruction_record *record);

    /* Takes the results of an atomic that has lanes. */
    void (*complete)(struct source_warp *warp, const struct atomic_operation *atomic);

    /* Whether the next instruction, whose ordering is AFTER_OVERLAPPING_ATOMICS or
     * AFTER_ATOMICS_AT_EXIT, must wait for atomics on the physical addresses [start, end). */
    bool (*depends_on_atomics)(const struct source_warp *warp, uint64_t start, uint64_t end);

    struct warp_view (*view)(const struct source_warp *warp);

    /* Adds a line for each of the warp's splits: where it is, and what it waits for. */
    void (*describe)(const struct source_warp *warp, gpux_error *error);
};
