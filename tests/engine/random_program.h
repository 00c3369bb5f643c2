/* Seeded random programs that are free of races, and an interpreter that runs them one thread at a
 * time. */
#pragma once

#include "harness.h"

enum { MAX_STEPS = 4096, MAX_VARIABLES = 8192, MOST_THREADS = 256, MOST_IN_GRID = 1536 };

/* The launch's array: a table that is only read, bins for atomics, a word for each thread, and
 * THREAD_BYTES for each, which end with its results. */
enum { TABLE_WORDS = 16384, BINS = 16, OWN_BYTES = 32, THREAD_BYTES = 512 };
enum { AT_BINS = 4 * TABLE_WORDS, AT_WORDS = AT_BINS + 1024, AT_OWN = AT_WORDS + 4 * MOST_IN_GRID };

/* The interpreter has one address space, in which shared and local memory follow the array. */
enum { AT_SHARED = DATA_BYTES, SHARED_BYTES = 16384, AT_LOCAL = AT_SHARED + SHARED_BYTES };
enum { CONSTANT_WORDS = 64 }; /* the table's first */

/* Variables that every program has. */
enum { NO_VARIABLE, THREAD, BLOCK, ARRAY, TILE, FRAME, WEIGHTS };

enum kind {
    MOVE,
    ADD,
    SUB,
    MUL,
    AND,
    XOR,
    SHIFT,
    REMAINDER,
    WIDEN,
    WIDEN_SIGNED,
    MUL_SIGNED,
    LESS,
    NOT,
    SELECT,
    BRANCH,
    BARRIER,
    EXIT,
    LOAD, /* from here on, the second operand is an address */
    STORE,
    EXCHANGE,
    ATOMIC_ADD
};

struct variable {
    char name[24];
    char size; /* w has 32 bits, l has 64, p is a predicate and n is a literal */
    uint64_t start;
};

struct step {
    enum kind kind;
    const char *opcode;   /* or statements, in which $0 and so on stand for the operands */
    unsigned operands[4]; /* variables, the result first */
    unsigned guard, target, offset;
    bool guard_is_negated;
};

struct program {
    uint32_t threads, blocks;
    bool has_collectives; /* which take whole warps of 32 lanes or more */
    bool is_as_written;   /* lowering then moves nothing from one line's path to another's */
    struct variable variables[MAX_VARIABLES];
    struct step steps[MAX_STEPS];
    unsigned variable_count, step_count;
};

/* random_program.c. `p` comes with its first four fields. */
void write_program(struct program *p, uint64_t seed);

/* interpreter.c. Both stay valid until they are next called. */
enum { FIRST_STEPS_LINE = 2 };
struct trial trial_of(const struct program *p);

struct reference {
    uint8_t memory[AT_LOCAL + MOST_THREADS * OWN_BYTES];
    uint64_t visits[MAX_STEPS]; /* by threads, whatever the step's guard said */
};

const struct reference *reference_of(const struct program *p);
