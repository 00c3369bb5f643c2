/* A kernel as the executor reads it: decoded once, with registers allocated. */
#pragma once

#include "alu/scalar.h"
#include "record/source.h"

/* Registers are arrays of GROUP lanes. A 64-bit value is two of them: low words, then high. */
enum { GROUP = 32, BARRIERS = 16 };

enum { MACHINE_INSTRUCTION_BYTES = 16 };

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

enum op {
    OP_REMOVED, /* only while lowering */
    OP_LANES,   /* dst 0 = lane_op(src 0..3) */
    OP_COMPARE, /* predicates dst 0 and 1 = lane_op(src 0, 1) and its opposite, each logic src 2 */
    OP_LOGIC,   /* predicate dst 0 = src 0 logic src 1 */
    OP_LOOK_UP, /* predicates dst 0 and 1 = the two truth tables in src 3, of src 0..2 */
    OP_TEST,    /* as OP_LANES, and predicate dst 1 = (dst 0 != 0) logic src CARRIES */
    OP_SUM,     /* dst 0, carries dst 1 and 2 = lane_op(src 0..3) + the ADDENDS + the CARRIES */
    OP_PACK_PREDICATES,   /* dst 0 = src 0, with the predicates src 2 in the bits that src 1 sets */
    OP_UNPACK_PREDICATES, /* the reverse: predicates dst 0 = those bits of src 0 */
    OP_CUSTOM,            /* dst 0 = what the arch's policy makes of its sources */
    OP_STEP,       /* one step of a sequence: it costs its time, and the last step does the work */
    OP_SPECIAL,    /* dst 0 = a special register */
    OP_IS_IN,      /* predicate dst 0 = whether the generic address src 0 is in `space` */
    OP_LOAD,       /* dst 0..3 = [src 0 + offset] */
    OP_STORE,      /* [src 0 + offset] = src 1..4 */
    OP_ATOMIC,     /* dst 0..3 = atomic([src 0 + offset], src 1..4) */
    OP_COPY,       /* shared [src 1 + copy_offset] = src 2 bytes of [src 0 + offset], then zeros */
    OP_COMMIT,     /* closes a group of copies */
    OP_SHUFFLE,    /* dst 0, predicate dst 1 = src 0 of the lane that src 1 and 2 name */
    OP_VOTE,       /* a vote on predicate src 0: a register in dst gets the ballot */
    OP_MATCH,      /* dst 0 = the members with the same src 0; predicate dst 1 = all have it */
    OP_REDUCE,     /* dst 0 = the members' src 0, combined as by an atomic */
    OP_ELECT,      /* dst 0 = the first member; predicate dst 1 = this lane is it */
    OP_MATRIX,     /* dst 0..3 = A * B + C, whose registers are in src from FRAGMENTS on */
    OP_LOAD_TILE,  /* dst 0..3 = the rows at [src 0 + offset], spread over the lanes as `tile` says
                    */
    OP_STORE_TILE, /* the reverse, from src FRAGMENTS on */
    OP_SYNC_WARP,
    OP_BARRIER, /* number src 0, a thread count in src 1 if any, and dst 0 = a vote on src 2 */
    OP_CLUSTER_BARRIER, /* arrives, or waits */
    OP_FENCE,
    OP_TRAP,
    OP_SYSTEM,   /* dst 0 = a service of the driver, on src 0..3 */
    OP_CALL,     /* of `target`, or of the pointer in src 0; dst 0 = where to return */
    OP_RETURN,   /* to src 0 */
    OP_JUMP,     /* machine code's calls and returns: to `target`, or to src 0 + `code_base` */
    OP_CONVERGE, /* works on the convergence barrier whose number is src 1 */
    OP_BRANCH,
    OP_EXIT /* if its guard and src 1 hold */
};

/* The last is whichever of the others has its system_address in src MEMBERS. */
enum system_call { SYSTEM_PRINT, SYSTEM_ASSERT, SYSTEM_ALLOCATE, SYSTEM_FREE, SYSTEM_INDIRECT };

static inline uint64_t system_address(enum system_call call) {
    return 16 * ((uint64_t)call + 1);
}

/* A lane takes a plain branch if its guard and src 1 hold. The others are taken by all or none of
 * a group's running lanes, with that guard in src 0. They are converged if the lanes for which it
 * holds are just the live MEMBERS. */
enum branch_kind {
    BRANCH_PLAIN,
    BRANCH_IF_ALL,
    BRANCH_IF_ANY,
    BRANCH_IF_CONVERGED,
    BRANCH_IF_DIVERGED
};

/* BSSY, BSYNC, BREAK, the two directions of BMOV, and YIELD. */
enum convergence_step {
    CONVERGE_JOIN,
    CONVERGE_WAIT,
    CONVERGE_LEAVE,
    CONVERGE_SAVE,
    CONVERGE_RESTORE,
    CONVERGE_YIELD
};

/* What an OP_SUM does beside adding words. A wide one has a 64-bit first term and first addend. */
enum sum_form { SUM_INVERTS = 1, SUM_NEGATES = 2, SUM_WIDE = 4 };

/* What an OP_COMPARE makes of its lane op's result. */
enum comparison_form {
    COMPARE_ONCE,
    /* dst 1 is from the result's second bit. In an OP_TEST, dst 1 and 2 are the two bits of its
     * lane op's upper word. */
    COMPARE_TWICE,
    COMPARE_TO_VALUE /* register dst 0 = src 3 where it holds, and 0 elsewhere */
};

enum logic { LOGIC_AND, LOGIC_OR, LOGIC_XOR };
/* With the last, all read the first member, and dst 1 = src 1, or it had another value. */
enum shuffle {
    SHUFFLE_UP,
    SHUFFLE_DOWN,
    SHUFFLE_XOR,
    SHUFFLE_INDEX,
    SHUFFLE_TRANSPOSE,
    SHUFFLE_FIRST
};
enum vote { VOTE_ALL, VOTE_ANY, VOTE_UNIFORM, VOTE_BALLOT };

/* With the last two, the address says which memory is meant. */
enum space {
    SPACE_GLOBAL,
    SPACE_SHARED,
    SPACE_LOCAL,
    SPACE_CONSTANT,
    SPACE_CLUSTER,
    SPACE_GENERIC
};

enum barrier_kind { BARRIER_SYNC, BARRIER_ARRIVE, BARRIER_COUNT, BARRIER_ALL, BARRIER_ANY };

enum special {
    SPECIAL_THREAD,                     /* x, y, z */
    SPECIAL_BLOCK = SPECIAL_THREAD + 3, /* x, y, z */
    SPECIAL_LANE = SPECIAL_BLOCK + 3,
    SPECIAL_WARP,
    SPECIAL_SM,
    SPECIAL_CLOCK, /* from here to SPECIAL_ACTIVE they change as a thread runs */
    SPECIAL_CLOCK_HIGH,
    SPECIAL_TIME,
    SPECIAL_TIME_HIGH,
    SPECIAL_ACTIVE,
    SPECIAL_SMS,
    SPECIAL_WARP_SLOTS,
    SPECIAL_GRID,
    SPECIAL_DYNAMIC_SHARED,
    SPECIAL_TOTAL_SHARED,
    SPECIAL_RESERVED_SHARED, /* where it begins */
    SPECIAL_LANES_BELOW,
    SPECIAL_LANES_UP_TO,
    SPECIAL_LANES_ABOVE,
    SPECIAL_LANES_FROM,
    SPECIAL_LANE_BIT,
    SPECIAL_WORKSPACE_HIGH, /* of a cooperative launch */
    SPECIAL_WORKSPACE_LOW,
    SPECIAL_STACK_TOP,        /* machine code's stack grows down from it */
    SPECIAL_ALLOCATED_SHARED, /* with what the system reserves */
    SPECIAL_VIRTUAL_WARP,     /* SPECIAL_WARP and SPECIAL_WARP_SLOTS, from bit 8 on */
    SPECIAL_VIRTUAL_SLOTS,
    SPECIAL_RANK, /* from here on they are about the cluster */
    SPECIAL_RANKS,
    SPECIAL_HAS_CLUSTERS,
    SPECIAL_IN_CLUSTER, /* x, y, z, as are the rest */
    SPECIAL_CLUSTER_DIM = SPECIAL_IN_CLUSTER + 3,
    SPECIAL_CLUSTER = SPECIAL_CLUSTER_DIM + 3,
    SPECIAL_CLUSTERS = SPECIAL_CLUSTER + 3,
    SPECIAL_CLUSTER_SCALE = SPECIAL_CLUSTERS + 3 /* 1 / SPECIAL_CLUSTER_DIM, as an f32 */
};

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

/* A .const variable's place in constant memory. */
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
    uint32_t first_uniform;        /* among its registers; R0 is the third, after the sink */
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

/* The threads of a block that its launch bounds promise, or 0. */
static inline uint64_t bounded_threads(const struct program *program) {
    return program->required_block[0] ? (uint64_t)volume(program->required_block)
                                      : program->max_threads;
}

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
