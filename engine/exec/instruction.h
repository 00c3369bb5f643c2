/* One instruction as the executor reads it. */
#pragma once

#include "alu/scalar.h"
#include "exec/ops.h"
#include "record/source.h"

/* Registers are arrays of GROUP lanes. A 64-bit value is two of them: low words, then high. */
enum { GROUP = 32, BARRIERS = 16 };

enum { MACHINE_INSTRUCTION_BYTES = 16 };

/* An absent predicate reads as true. */
enum operand_kind { OPERAND_NONE, OPERAND_REGISTER, OPERAND_PREDICATE, OPERAND_CONSTANT };

/* Applied to a source as it is read. Narrow values have arbitrary upper bits until then.
 * Machine code also has those of alu/selectors.h. */
enum modifier {
    AS_IS,
    NEGATED, /* a float or a predicate */
    FROM_S8,
    FROM_U8,
    FROM_S16,
    FROM_U16,
    FROM_HIGH_U16,
    ABSOLUTE,
    NEGATED_ABSOLUTE,
    INVERTED,
    NEGATED_INTEGER
};

/* A wide predicate is that many in a row: all that machine code has of one kind. */
enum { MACHINE_PREDICATES = 7 };

struct operand {
    uint32_t index;
    uint8_t kind, modifier;
    bool wide;
};

/* The registers or predicates that it names. */
static inline uint32_t operand_entries(const struct operand *operand) {
    if (operand->kind == OPERAND_PREDICATE)
        return operand->wide ? MACHINE_PREDICATES : 1;
    return operand->kind == OPERAND_REGISTER ? 1U + operand->wide : 0;
}

enum { MAX_RESULTS = 4, MEMBERS = 4, GUARD = 5, PREVIOUS_STEP = 6, FRAGMENTS = 7 };
enum {
    MATRIX_A = FRAGMENTS,
    MATRIX_B = MATRIX_A + 4,
    MATRIX_C = MATRIX_B + 2,
    MAX_SOURCES = MATRIX_C + 4
};

/* Two each, for an OP_SUM. */
enum { ADDENDS = FRAGMENTS, CARRIES = FRAGMENTS + 2 };

/* If an access has a lane op, its address is that op of src 0 and three sources from INDEX on. A
 * copy's target has its own from TARGET_INDEX on, for LANE_SHIFT_ADD. */
enum { TARGET_INDEX = FRAGMENTS, INDEX = FRAGMENTS + 4 };

/* The address of the mbarrier that a bulk copy, or an atomic with ATOMIC_SIGNALS, delivers to. */
enum { SIGNALLED = FRAGMENTS };

/* A padded copy's source is misaligned by the count of zeros to write. A bulk copy is of src 2
 * times its element size, from global memory or to it, and its shared address is src 1 either way.
 */
enum copy_kind { COPY_PLAIN, COPY_PADDED, COPY_BULK_LOAD, COPY_BULK_STORE };

/* Across a group, a register of A is 8 rows of 16 bytes, and one of B is 8 such columns. */
enum { BLOCK_ROWS = 8, ROW_BYTES = 16 };

struct product {
    uint8_t height, depth; /* of A, in such blocks; its registers go down first */
    bool a_is_signed, b_is_signed, saturates;
    bool c_is_half, d_is_half;
    uint8_t form; /* bits of enum product_form */
};

/* How the rows that a group's lanes address, laid end to end, make up its registers. */
struct tile {
    uint64_t lanes; /* those that address a row */
    uint8_t registers, element_size;
    const uint16_t
        *order; /* by element of the registers, its place in the rows; NULL if the same */
};

/* Which operation an op stands for. A member holds a value of the enum that it is named after. */
union variant {
    uint8_t any;
    uint8_t logic, special, shuffle, vote, barrier_kind, system_call, product_kind;
    uint8_t atomic;       /* also of an OP_REDUCE */
    uint8_t operand_type; /* of an OP_CUSTOM */
    bool is_recursive;    /* an OP_CALL that may recurse, with the stack pointer in src 1 */
    uint8_t branch_kind, convergence_step, sum_form, copy_kind;
    bool is_exclusive;     /* an OP_SYNC_WARP that lets the lanes of one mask on at a time */
    bool is_spill;         /* an OP_LOAD or OP_STORE of machine code */
    bool tests_parameters; /* an OP_IS_IN for the part of constant memory that holds them */
};

/* Machine code divides and takes roots inline, but calls a function for unusual operands, such as
 * 0. The branch before that call is taken for all others. */
enum slow_path { NO_SLOW_PATH, BEFORE_SLOW_PATH, IN_SLOW_PATH };

/* Made from the IR by passes/emit.c. */
struct instruction {
    struct timing_info timing;
    uint8_t op;
    union variant variant;
    uint16_t lane_op;
    bool is_predicated; /* its guard stands for a branch, so only the lanes that pass it count */
    bool defines;       /* though it has a guard, its results' old values are dead */
    uint8_t slow_path;

    union {
        struct {           /* those with a lane op, and OP_MATRIX */
            bool is_plain; /* no modifier, predicate source, rounding, flushing or saturation */
            uint8_t prepared_sources; /* a bit for each that is not read as it is */
            uint8_t rounding;
            uint8_t flushed_sources; /* how many of the first sources lose their subnormals */
            bool flushes_result, saturates, inverts;
            uint8_t comparison_form;
            struct product product;
        };
        struct {                            /* OP_BRANCH, OP_CALL and OP_JUMP */
            uint32_t target, reconvergence; /* positions; the second may be NO_RECONVERGENCE */
            uint32_t spin_threshold; /* iterations until a polling loop spins; 0 for other loops */
            uint32_t code_base;
        };
        struct { /* memory accesses; OP_IS_IN has a space, and a collective an element's type */
            uint8_t space, element_size, elements; /* a lane moves elements of that many bytes */
            bool is_signed, bypasses_l1;
            bool fills_words;     /* a load whose registers take just each lane's 1, 2 or 4 words */
            uint16_t atomic_form; /* for ATOMIC_HALF and ATOMIC_MBARRIER */
            int32_t offset, copy_offset;
            uint32_t array_start, array_size; /* the shared memory that it may touch; 0 for all */
            const struct tile *tile;
            uint64_t bases; /* the 8-byte argument words that src 0 derives from, or ANY_BASE */
        };
    };

    struct operand dst[MAX_RESULTS], src[MAX_SOURCES];
    const gpux_instruction *source; /* for messages and observers */
};

/* A loop whose exit depends on what it polls is a wait; any other that polls probably is not. */
enum { WAIT_LOOP_SPINS = 2, WORK_LOOP_SPINS = 64 };

#define ANY_BASE ((uint64_t)1 << 63)
#define NO_RECONVERGENCE UINT32_MAX

static inline bool is_collective(const struct instruction *instruction) {
    return instruction->op >= OP_SHUFFLE && instruction->op <= OP_SYNC_WARP;
}

static inline bool is_on_matrices(const struct instruction *instruction) {
    return instruction->op >= OP_MATRIX && instruction->op <= OP_STORE_TILE;
}

static inline bool is_bulk_copy(const struct instruction *instruction) {
    return instruction->op == OP_COPY && instruction->variant.copy_kind >= COPY_BULK_LOAD;
}

/* Whether it writes at src 0 as it issues, and reads nothing there. */
static inline bool is_plain_store(const struct instruction *instruction) {
    return instruction->op == OP_STORE || instruction->op == OP_STORE_TILE ||
           (instruction->op == OP_COPY && instruction->variant.copy_kind == COPY_BULK_STORE);
}

static inline bool is_spill(const struct instruction *instruction) {
    return (instruction->op == OP_LOAD || instruction->op == OP_STORE) &&
           instruction->variant.is_spill;
}

static inline bool is_guarded(const struct instruction *instruction) {
    return instruction->src[GUARD].kind != OPERAND_NONE;
}

/* bank_reads.c. Fills in `timing.reads` from its first sources. `previous` is NULL where a branch
 * may lead. */
void list_bank_reads(struct instruction *instruction, const struct instruction *previous,
                     unsigned sources);
