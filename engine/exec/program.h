/* A kernel as the executor reads it: decoded once, with registers allocated. */
#pragma once

#include "exec/instruction.h"

/* Where shared memory appears among generic addresses; below every array. */
#define SHARED_WINDOW ((uint64_t)1 << 38)

/* Local and constant addresses are the same as their generic ones, and fit in 32 bits. */
enum { CONSTANT_WINDOW = 1 << 29, LOCAL_WINDOW = 1 << 30 };

/* Shared memory that CUDA keeps for its own libraries. It follows the block's. */
enum { RESERVED_SHARED = 1024 };

/* CUDA's limits. */
enum { MAX_LOCAL = 512 * 1024, MAX_CONSTANT = 64 * 1024 };

/* ptxas keeps a stack pointer and two more beyond the values that are live. */
enum { RESERVED_REGISTERS = 3 };

enum constant_kind {
    CONSTANT_LITERAL,
    CONSTANT_ARGUMENT,
    CONSTANT_VARIABLE,
    CONSTANT_BLOCK_DIM,
    CONSTANT_GRID_DIM,
    CONSTANT_VARIABLE_HIGH, /* the upper word of its address */
    CONSTANT_MEMORY,
    CONSTANT_PART,   /* of an earlier one; the value counts bytes as if each had one word */
    CONSTANT_PAIR,   /* of two earlier ones, whose numbers are its words */
    CONSTANT_SPECIAL /* one that all blocks share, plus the value's bits from SPECIAL_BITS on */
};

enum { SPECIAL_BITS = 8 };

/* An operand that is the same in every lane and fixed at launch. */
struct constant {
    enum constant_kind kind;
    uint64_t value; /* the bits, an offset, an axis or a special register */
    uint8_t size;
    bool is_signed;
};

/* A value's stay in its registers. Instruction i reads at position 2i and writes at 2i + 1. */
struct live_range {
    uint32_t first, last, number, words;
};

/* A .const variable's place in constant memory. Machine code that reads none has no place for any.
 */
#define NOT_IN_MEMORY UINT32_MAX
struct constant_variable {
    const struct constant_variable *next;
    const char *name;
    uint32_t offset, size;
    uint64_t home; /* its offset among the module's variables */
};

/* Eight bytes of constant memory that hold the address of a module's variable. */
struct relocation {
    uint32_t offset;
    uint64_t home;
};

/* Where a function pointer leads. Machine code has one for each of its sections, in order. */
struct function_entry {
    uint64_t address;
    uint32_t position;
};

struct program {
    const char *name;
    const struct instruction *code;
    const struct constant *constants;
    uint32_t length, constant_count;
    uint32_t registers, predicates; /* storage; the scoreboard has the predicates last */
    uint32_t shared;                /* static bytes, padded for the dynamic ones that follow */
    uint32_t warp_size;             /* the lanes that its collectives and %laneid see */
    uint32_t max_threads, required_block[3], required_cluster[3];
    bool uses_cluster, uses_workspace, uses_reserved_shared;
    bool needs_unusual_units;

    bool is_machine_code;
    const char *listing;    /* the very `file` of instructions that came from no known line */
    uint32_t first_uniform; /* among its registers; R0 is the third, after the sink */
    uint32_t convergence_barriers; /* the most that a warp may have open at once */
    uint32_t reserved_shared;      /* bytes that its code expects the system to add */
    bool has_ranked_shared; /* as on sm_90: those come first, and addresses hold a block's rank */

    const struct function_entry *entries;
    uint32_t entry_count;

    /* Of a thread. With an open stack, a launch raises the first in its own copy of the program. */
    uint32_t local_bytes, fixed_local_bytes;
    bool has_open_stack;

    uint64_t variable_bytes; /* of the module; malloc's heap follows */
    bool has_argument_copy;  /* at this offset in constant memory */
    uint32_t argument_copy, argument_bytes;
    uint32_t constant_bytes;
    uint8_t *constant_memory; /* the .const variables that it uses */
    const struct constant_variable *constant_variables;
    const struct relocation *relocations;
    uint32_t relocation_count;

    uint32_t thread_registers;          /* that it needs without spilling */
    uint32_t wanted_registers;          /* that its compiler takes if it may; 0 for those */
    uint32_t spill_bytes;               /* that ptxas's spill code stores and loads, if known */
    uint32_t max_registers, min_blocks; /* 0 where it sets none */
    const struct live_range *ranges;
    uint32_t range_count;

    const struct schedule *schedule; /* of machine code; NULL for any other */

    const struct instruction_source *source; /* the executor, or the trace whose code this lists */
};

/* Where an operand's entries begin, in a table of the registers and then the predicates. */
static inline uint32_t first_entry(const struct program *program, const struct operand *operand) {
    return operand->index + (operand->kind == OPERAND_PREDICATE ? program->registers : 0);
}

/* Starts a message with what is known of an instruction's file, line, kernel and address. */
void error_set_place(gpux_error *error, gpux_status status, const struct program *program,
                     const gpux_instruction *at);

/* The threads of a block that its launch bounds promise, or 0. */
static inline uint64_t bounded_threads(const struct program *program) {
    return program->required_block[0] ? (uint64_t)volume(program->required_block)
                                      : program->max_threads;
}
