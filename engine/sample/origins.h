/* Dynamic taint tracking: where a block's values come from. This tells whether what one block did
 * holds for others. A branch on loaded data says nothing of the next block; one on a bound does. */
#pragma once

#include "exec/threads.h"

/* From the most predictable to the least. */
enum origin {
    FROM_LAUNCH,     /* the same in every block */
    FROM_AFFINE,     /* an affine function of the block's coordinates */
    FROM_MONOTONE,   /* a monotone function of one */
    FROM_UPPER_WORD, /* of a 64-bit value that is either, or a carry into that word */
    FROM_BLOCK,      /* any other function of them */
    FROM_MEMORY,
    FROM_RACE,    /* a global atomic's result, the clock or the SM's number */
    FROM_SKIPPED, /* memory that skipped work should have written */
    ORIGINS
};

/* Of one register or predicate: the lanes of each origin. */
struct origin_lanes {
    uint64_t lanes[ORIGINS];
};

struct origins {
    /* By warp: its registers, its predicates, its frame, and what led it into a slow path. */
    struct origin_lanes *registers;
    size_t of_warp;
    uint32_t spill_words; /* of a frame; 0 if spills are not followed */
    enum origin on_chip;  /* of whatever the block has put in shared or local memory */
    enum origin constant; /* of constant memory */

    /* Hashes which side of each comparison the affine and monotone values fell on. Blocks that
     * agree in it span a box whose other blocks agree too, so the outcome counts as FROM_LAUNCH. */
    uint64_t sides;

    bool lanes_vary; /* blocks of one path may still differ in the lanes that pass a guard */
    bool has_chosen; /* between two values, by a condition that is not FROM_LAUNCH */
};

/* What an instruction is about to do with its sources. */
struct influence {
    enum origin path, address; /* of what decides where it goes on, and what it touches */
    enum origin value;         /* of what it computes or stores */
    enum origin upper;         /* of a wide result's upper word */
    enum origin slow_path;     /* instead of `path`, in or before one */
    uint64_t lanes;            /* whose results get those origins */
    bool is_spill; /* whose origins have been moved already; `value` is the best of them */
};

void origins_init(struct origins *origins, const struct grid *grid, struct arena *arena);
void origins_start_block(struct origins *origins, const struct grid *grid);

/* Before the warp's next instruction. */
struct influence origins_of_sources(struct origins *origins, const struct thread_warp *warp,
                                    uint64_t enabled);

/* After it. */
void origins_assign(struct origins *origins, const struct thread_warp *warp,
                    const struct instruction *instruction, struct influence influence);

/* An unforeseeable choice between pointers could lead to any array. */
enum origin origin_of_choice(struct origins *origins, enum origin condition,
                             const struct operand *result);

/* affine.c. `of` is by source, and the result's `value` comes as the worst of them. */
void follow_arithmetic(struct origins *origins, const struct thread_warp *warp,
                       const enum origin *of, struct influence *result);

static inline enum origin worse_origin(enum origin a, enum origin b) {
    return a > b ? a : b;
}
