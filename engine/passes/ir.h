/* The IR: a kernel between a decoder and the executor's form. Until register allocation, an
 * operand's index names a variable. */
#pragma once

#include "base/map.h"
#include "exec/kernel.h"
#include "exec/lane_ops.h"

#include <string.h>

/* Members with no comment are as in struct instruction. */
struct ir_instruction {
    uint8_t op;
    union variant variant;
    uint16_t lane_op, atomic_form;
    bool is_predicated, defines;
    uint8_t rounding, flushed_sources, comparison_form, slow_path;
    bool flushes_result, saturates, inverts;
    uint8_t space, element_size, elements;
    bool is_signed, bypasses_l1;
    int32_t offset, copy_offset; /* the first is also the code_base of an OP_JUMP */
    uint32_t array_start, array_size, spin_threshold;
    struct product product;
    const struct tile *tile;
    uint64_t bases;
    struct operand dst[MAX_RESULTS], src[MAX_SOURCES];
    const gpux_instruction *source;
    struct timing_info timing;

    /* The dependent machine instructions that it stands for, by unit: i for int, f for fp32, d for
     * fp64, h for fp16, s for the sfu, t for tensor and c for custom. An n is off the chain, and
     * takes only an issue slot. NULL if its op decides. */
    const char *steps;
    struct routine *callee;         /* of a call; NULL if that goes through a pointer */
    uint32_t target, reconvergence; /* of a branch, as blocks */
    bool keeps_loop;                /* a branch of a loop that must not be unrolled */
    bool jumps_to_return;           /* an exit that was a branch */
    bool ends_divergence;           /* lanes reconverge after it, and not before */
    uint8_t added_floats;           /* the type that its source adds, as a GPUX_ADDS bit, or 0 */
    bool is_sleep, may_fuse, is_read_only;
    bool may_poll; /* though it is no atomic */
};

struct variable {
    unsigned bits;       /* 1 for a predicate */
    bool read_in_source; /* before any pass has removed a use; or it may go unread */
    bool is_pinned;      /* calls use it implicitly, so it is live everywhere */

    /* From find_liveness. Instruction i reads at position 2i and writes at 2i + 1. */
    uint32_t writes, reads;
    uint32_t first_writer, writer; /* instructions; the second is the last */
    uint32_t first, last;          /* its live interval, as positions */
    bool is_undefined;             /* on some path, no unguarded write precedes a read */
    bool is_ssa;                   /* it has one definition, which dominates every use */
};

/* The kernel, or a device function that it can reach. */
struct routine {
    const void *origin; /* the decoder's own description of it */
    uint64_t address;   /* what a pointer to it holds */
    VECTOR(struct routine *) callees;
    const struct routine *latest_caller; /* keeps it from being listed twice */
    struct routine *scc; /* the root of its strongly connected component of the call graph */
    uint32_t visit;      /* its number in the search for those */
    bool is_recursive, polls, sleeps;
    uint32_t first_block;
    uint64_t frame_bytes, saved_bytes;

    /* Of a root: what its callers may be using. */
    uint64_t stack_below;
    uint32_t registers_below, predicates_below, pressure_below;
};

struct block {
    struct routine *routine;
    uint32_t first, end;
    VECTOR(uint32_t) successors;
    VECTOR(uint32_t) predecessors;
};

struct lowering {
    gpux_kernel *kernel;
    struct program *program;      /* the kernel's */
    struct arena *scratch, *kept; /* `kept` lasts as long as the kernel */
    const gpux_compilation *compilation;
    uint32_t line;       /* where the kernel begins, for messages */
    bool is_unoptimised; /* it is only folded */
    bool never_fuses;    /* floating-point products and sums */
    bool is_for_sm_90;   /* it gets that target's own instructions, and its overheads */
    uint64_t work;

    /* A pass that writes the code anew reads from one of these two, and writes to the other. */
    struct arena *code_arena, *old_code_arena;
    VECTOR(struct ir_instruction) code;
    VECTOR(struct variable) variables;
    VECTOR(struct constant) constants; /* kept */
    VECTOR(struct block) blocks;
    struct map known_constants;

    VECTOR(struct routine *) routines; /* in the order of their code: callers before callees */
    uint32_t register_budget;          /* the scheduler's; 0 if it has not run */
    struct operand stack_pointer;
};

/* pipeline.c. Has `decode` turn `input` into IR, and runs the passes. The decoder also fills in
 * what the kernel declares, in its program and its info. That of machine code runs the few passes
 * that it needs itself. */
gpux_status compile_kernel(void (*decode)(struct lowering *l, const void *input), const void *input,
                           const gpux_compilation *compilation, gpux_kernel **result,
                           gpux_error *error);

/* blocks.c. Beforehand a branch's target is an index into `labels`, which holds instructions. */
void cut_into_blocks(struct lowering *l, struct routine *routine, uint32_t first, uint32_t end,
                     const uint32_t *labels);

void add_edge(struct lowering *l, uint32_t from, uint32_t to);

/* stack.c */
struct ir_instruction local_access(bool is_load, struct operand value, struct operand base,
                                   uint32_t offset);

/* ir.c. These fail with "kernel 'name'" and then the rest. */
_Noreturn void refuse_kernel(const struct lowering *l, const char *format, ...) PRINTF_LIKE(2);
void check_length(const struct lowering *l, uint64_t instructions);

/* Counts time or memory that can grow faster than the kernel's length, in simple steps or bytes,
 * and refuses a kernel that would take hours. */
void count_work(struct lowering *l, uint64_t work);

void add_instruction(struct lowering *l, struct ir_instruction instruction);

/* Empties the code, and gives what it was. That lasts until the next call. */
const struct ir_instruction *take_code(struct lowering *l);

struct operand variable_operand(const struct lowering *l, uint32_t index);
struct operand new_variable(struct lowering *l, unsigned bits);
struct operand new_constant(struct lowering *l, struct constant constant, bool wide);
struct operand new_literal(struct lowering *l, uint64_t bits, bool wide);
bool literal_of(const struct lowering *l, struct operand operand, uint64_t *bits);

/* A lane op with up to four sources, whose result is a register or a predicate. */
#define LANES(...) LANE_OP(OP_LANES, __VA_ARGS__)
#define COMPARE(...) LANE_OP(OP_COMPARE, __VA_ARGS__)
#define LANE_OP(kind, id, cost, result, ...)            \
    ((struct ir_instruction){.op = (kind),              \
                             .lane_op = (uint16_t)(id), \
                             .steps = (cost),           \
                             .dst = {result},           \
                             .src = {__VA_ARGS__}})

static inline struct ir_instruction move_of(struct operand to, struct operand from) {
    return LANES(to.wide ? LANE_MOVE_64 : LANE_MOVE_32, to.wide ? "ii" : "i", to, from);
}

static inline bool has_guard(const struct ir_instruction *instruction) {
    return instruction->src[GUARD].kind != OPERAND_NONE;
}

#define WIDER_INTEGER_OP (LANE_MOVE_64 - LANE_MOVE_32)

static inline uint32_t words_held(const struct variable *variable) {
    return !variable->reads || variable->bits == 1 ? 0 : variable->bits == 64 ? 2 : 1;
}

/* How many instructions it expands into. */
static inline size_t steps_of(const struct ir_instruction *instruction) {
    return instruction->steps ? strlen(instruction->steps) : 1;
}

static inline bool is_whole_write(const struct ir_instruction *instruction) {
    return !has_guard(instruction) || instruction->defines;
}

/* Whether it is live before this instruction only because it is undefined, and needs no register.
 */
static inline bool is_unwritten(const struct variable *variable, uint32_t instruction) {
    return variable->is_undefined && instruction <= variable->first_writer;
}

/* NULL for a block that folding has emptied. */
static inline struct ir_instruction *last_of(const struct lowering *l, const struct block *block) {
    return block->end > block->first ? &l->code.items[block->end - 1] : NULL;
}

static inline bool is_variable(const struct operand *operand) {
    return operand->kind == OPERAND_REGISTER || operand->kind == OPERAND_PREDICATE;
}

/* Loops with `operand` at each variable among an instruction's `dst` or `src`. */
#define EACH_OPERAND(operand, list)                                                      \
    for (__typeof__ (&(list)[0])(operand) = (list); (operand) < (list) + COUNT_OF(list); \
         (operand)++)                                                                    \
        if (is_variable(operand))

static inline bool is_same_variable(struct operand a, struct operand b) {
    return is_variable(&a) && is_variable(&b) && a.index == b.index;
}

static inline bool reads_variable(const struct ir_instruction *instruction, uint32_t variable) {
    EACH_OPERAND (source, instruction->src)
        if (source->index == variable)
            return true;
    return false;
}

static inline bool writes_variable(const struct ir_instruction *instruction, uint32_t variable) {
    EACH_OPERAND (result, instruction->dst)
        if (result->index == variable)
            return true;
    return false;
}

static inline bool has_used_result(const struct lowering *l,
                                   const struct ir_instruction *instruction) {
    EACH_OPERAND (result, instruction->dst)
        if (l->variables.items[result->index].reads)
            return true;
    return false;
}

/* The index-th routine that a call may reach, or NULL. */
static inline struct routine *callee_of(const struct routine *caller,
                                        const struct ir_instruction *call, uint32_t index) {
    if (call->callee)
        return index ? NULL : call->callee;
    return index < caller->callees.count ? caller->callees.items[index] : NULL;
}

static inline bool is_load_or_store(const struct ir_instruction *instruction) {
    return instruction->op == OP_LOAD || instruction->op == OP_STORE;
}

static inline bool is_lane_op(const struct ir_instruction *instruction, enum lane_op op) {
    return instruction->op == OP_LANES && instruction->lane_op == op;
}

static inline bool is_move(const struct ir_instruction *instruction) {
    return is_lane_op(instruction, LANE_MOVE_32) || is_lane_op(instruction, LANE_MOVE_64);
}

static inline bool may_be_global(const struct ir_instruction *access) {
    return access->space == SPACE_GLOBAL || access->space == SPACE_GENERIC;
}

/* Whether it puts its sources' values in memory, other than in an mbarrier. */
static inline bool stores_sources(const struct ir_instruction *instruction) {
    if (instruction->op == OP_ATOMIC)
        return instruction->variant.atomic != ATOMIC_LOAD &&
               instruction->variant.atomic != ATOMIC_MBARRIER;
    return instruction->op == OP_STORE || instruction->op == OP_STORE_TILE;
}

/* It computes its results from its sources, and does nothing else. */
static inline bool is_pure(const struct ir_instruction *instruction) {
    return instruction->op == OP_LANES || instruction->op == OP_COMPARE ||
           instruction->op == OP_LOGIC || instruction->op == OP_MATRIX ||
           instruction->op == OP_IS_IN || instruction->op == OP_CUSTOM ||
           (instruction->op == OP_SPECIAL && (instruction->variant.special < SPECIAL_CLOCK ||
                                              instruction->variant.special > SPECIAL_ACTIVE));
}

static inline bool reads_block_index(const struct ir_instruction *special) {
    return special->variant.special >= SPECIAL_BLOCK && special->variant.special < SPECIAL_LANE;
}

/* A comparison with one result, and no predicate to combine it with. */
static inline bool is_lone_comparison(const struct ir_instruction *test) {
    return test->dst[1].kind == OPERAND_NONE && test->variant.logic == LOGIC_AND &&
           test->src[2].kind == OPERAND_NONE && test->src[2].modifier == AS_IS;
}
