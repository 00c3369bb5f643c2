/* The functional pre-run: runs one block alone and untimed, to learn what it does, and then undoes
 * its writes. */
#pragma once

#include "sample/origins.h"

/* The instructions of each unit come first. */
enum feature {
    FEATURE_SECTORS = UNIT_COUNT, /* that global accesses touch */
    FEATURE_WAVEFRONTS,           /* of shared memory */
    FEATURE_NEW_LINES,            /* that were not touched lately; only with `recent` */
    FEATURES
};

/* Of a block, or of several. */
struct work {
    uint64_t instructions, thread_instructions;
    uint64_t features[FEATURES];
    uint64_t longest;    /* the most instructions of one warp */
    uint64_t path, lead; /* in a regular kernel: most blocks' path, and its lead in votes */
};

struct range {
    uint64_t least, most;
};

#define EMPTY_RANGE ((struct range){UINT64_MAX, 0})

struct touched_array {
    struct region region;
    bool is_read, is_written;
    enum origin origin;          /* the worst of what it holds */
    struct range touched;        /* by all blocks so far */
    struct range lately, before; /* by the latest two groups of probes */
};

enum { PHASES = 8 };

/* The loop that ends in `branch`, over the blocks run so far. A warp's first and last iterations
 * are not measured, as they cannot be told from the code around the loop. */
struct loop_profile {
    const struct instruction *branch;
    struct range iterations;    /* how often a warp went back, among those that did */
    struct range instructions;  /* of an iteration */
    uint64_t new_lines;         /* that a block touched for the first time */
    uint64_t revisits;          /* lines that it came back to much later */
    bool diverges;              /* a warp went back without some of its lanes */
    uint64_t phase_length;      /* in a warp's instructions */
    struct work phases[PHASES]; /* the iterations, by how far their warp has come */
};

struct prerun {
    const struct grid *grid;
    struct arena *arena;
    uint64_t limit; /* of a block's instructions */
    struct thread_block block;
    struct instruction_record issued;
    struct warp_progress *warps;
    VECTOR(struct overwritten) undo;
    struct recent_line *recent; /* a table of lines, if anything asks for it */
    uint64_t recent_count, blocks_run;

    const struct memory *warmed;
    uint32_t domain; /* of L2, from which it is warmed */

    bool follows_origins;
    struct origins origins;

    /* What the blocks so far have shown. */
    const char *obstacle; /* why they cannot be pre-run, if so */
    enum origin path, address, slow_path;
    uint8_t *slow_paths; /* that last origin, by position */
    VECTOR(struct touched_array) arrays;
    uint64_t *times_taken;       /* by position, of branches that go back */
    bool *may_be_control;        /* by position: it gave a result that came from no memory */
    uint32_t divergent_barriers; /* a bit for each convergence barrier that part of a warp used */
    struct loop_profile loop;

    /* The launch's own copy of its code, if it may read an invalid array. A division of such data
     * loses its slow path there, as the true values would hardly take it. */
    struct instruction *code;
    bool has_changed_code;
};

/* Blocks with the same `path` ran the same instructions on the same lanes. */
struct block_profile {
    struct work work;
    uint64_t path;
    uint64_t places; /* hashes its global addresses */
};

void prerun_init(struct prerun *r, const struct grid *grid, uint64_t limit, struct arena *arena);

/* From now on it remembers about this many of the lines that were touched. */
void prerun_track_lines(struct prerun *r, uint64_t lines);

/* Raises the grid's trap on a fault, and if a branch or an address depends on an invalid array. */
struct block_profile prerun_block(struct prerun *r, uint64_t number);

/* Runs a block and keeps its writes. It warms the caches of `warmed`, unless that is NULL. False if
 * the block does not end. */
bool execute_block(struct prerun *r, uint64_t number, const struct memory *warmed);

/* Adds the work of `blocks` blocks like `each`. */
void work_add(struct work *sum, const struct work *each, uint64_t blocks);

/* The largest difference in a feature's share of the instructions, as a part of that share. */
double difference_in_mix(const struct work *a, const struct work *b);

struct instruction *copy_of_code(const struct program *program, struct arena *arena);

/* Has all lanes take a branch that is BEFORE_SLOW_PATH. */
void bypass_slow_path(struct instruction *branch);

/* Of an OP_CONVERGE. A yield counts as one more. */
uint32_t convergence_barrier_of(const struct prerun *r, const struct instruction *instruction);

/* Whether the warp's next instruction goes back to the start of its loop. */
bool goes_back(const struct thread_warp *warp);
