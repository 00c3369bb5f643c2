/* A kernel on its way from PTX to a program. Until allocation, an operand's index names a
 * variable, a branch's target and join name blocks, and a call's target names a function. */
#pragma once

#include "exec/lane_ops.h"
#include "exec/program.h"
#include "ptx/module.h"

struct variable {
    unsigned bits; /* 1 for a predicate */
    bool read_in_source;
    bool is_pinned; /* calls use it unseen, so it is live everywhere */

    /* From find_liveness. Instruction i reads at position 2i and writes at 2i + 1. */
    uint32_t writes, reads;
    uint32_t writer;
    uint32_t first, last;
    uint32_t first_writer;
    bool is_undefined; /* on some path, it is read before it is surely written */
    bool is_fixed;     /* written once, before every read on every path */
};

/* The kernel, or a device function that it can reach. */
struct routine {
    const struct function *function;
    VECTOR(struct routine *) callees;
    const struct routine *latest_caller; /* keeps it from being listed twice */
    struct routine *cycle; /* the first of those that can call each other; perhaps itself */
    uint32_t visit;
    bool is_recursive, polls, sleeps;
    uint32_t first_block;
    uint64_t frame_bytes, saved_bytes;

    /* Of a cycle's first: what its callers may be using. */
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
    struct trap *trap;
    struct arena *scratch, *kept; /* `kept` lasts as long as the kernel */
    const gpux_module *module;
    const struct function *function;
    const gpux_compilation *compilation;
    uint64_t effort;

    /* A pass that writes the code anew reads from one of these two, and writes to the other. */
    struct arena *code_arena, *old_code_arena;
    VECTOR(struct instruction) code;
    VECTOR(struct variable) variables;
    VECTOR(struct constant) constants;
    VECTOR(struct block) blocks;
    struct map known_constants;
    uint64_t shared_bytes;
    const struct constant_variable *constant_variables;
    bool uses_cluster, uses_workspace, uses_reserved_shared;
    VECTOR(uint8_t) constant_memory; /* kept */
    bool needs_variables, has_argument_copy;
    uint32_t argument_copy;

    VECTOR(struct routine *) routines; /* in the order of their code: callers before callees */
    struct routine **routine_of;       /* by function */
    uint32_t register_budget;          /* that scheduling kept to; 0 without it */
    struct operand stack_pointer;
    bool has_open_stack; /* recursion or alloca */
};

/* The passes, in order. */
void decode(struct lowering *l);
void connect_blocks(struct lowering *l);
void find_properties(struct lowering *l, gpux_kernel_properties *properties);
void note_what_is_read(struct lowering *l);
void fold(struct lowering *l);
void widen_shared_loads(struct lowering *l);
void predicate_branches(struct lowering *l);
void unroll_loops(struct lowering *l); /* and then fold again */
uint32_t least_pressure(struct lowering *l);
void schedule(struct lowering *l);
void save_around_recursion(struct lowering *l);
void expand_sequences(struct lowering *l);
void find_bases(struct lowering *l);
void find_joins(struct lowering *l);
void find_polling_loops(struct lowering *l);

/* registers.c. What .maxnreg or --maxrregcount leaves a thread, or 0. */
uint32_t stated_limit(const struct lowering *l);

/* The most that ptxas may give a thread, by that or by the launch bounds. */
uint32_t compiler_limit(const struct lowering *l);

/* Sets the program's counts, from what allocation takes and the least pressure. */
void count_registers(const struct lowering *l, struct program *program, uint32_t taken,
                     uint32_t least);

/* What a compiler that is free to choose lets values have, if they need this many registers. */
uint32_t usual_budget(uint32_t needed);

/* Gives the registers that the code takes as it stands. */
uint32_t allocate_registers(struct lowering *l, struct program *program);
void assign_banks(struct lowering *l, const struct program *program);

void find_liveness(struct lowering *l);

/* What is live at the end of a block, without the pinned variables. */
struct live_out {
    uint32_t words;
    VECTOR(uint32_t) mentioned; /* the variables among it that the block names; some twice */
};

/* By block, given the words of each variable. It needs find_liveness to have run. */
const struct live_out *find_live_out(struct lowering *l, const uint8_t *words);

/* By position, the registers that hold live values. */
uint32_t *find_pressure(const struct lowering *l, uint32_t *peak);

/* blocks.c. Before the cut a branch names a label, which is a place in the code. */
void cut_into_blocks(struct lowering *l, struct routine *routine, uint32_t first, uint32_t end,
                     const uint32_t *labels);

/* A pass that writes the code anew. Each old block is a label, which the pass marks. */
struct rewrite {
    struct lowering *l;
    const struct instruction *code;
    const struct block *blocks;
    uint32_t block_count;
    VECTOR(uint32_t) labels;
};

struct rewrite rewrite_begin(struct lowering *l);
uint32_t rewrite_label(struct rewrite *r); /* a new one, here until it is marked */
void rewrite_mark(struct rewrite *r, uint32_t label);
void rewrite_add(struct rewrite *r, struct instruction instruction);
void rewrite_keep(struct rewrite *r, uint32_t first, uint32_t end);
void rewrite_finish(struct rewrite *r);

/* stack.c. The depth counts one trip round each cycle of calls. */
uint64_t deepest_stack(const struct lowering *l);
struct instruction local_access(bool is_load, struct operand value, struct operand base,
                                uint32_t offset);

/* ir.c. These fail with "kernel 'name'" and then the rest. */
_Noreturn void refuse_kernel(const struct lowering *l, const char *format, ...) PRINTF_LIKE(2);
void check_length(const struct lowering *l, uint64_t instructions);

/* Work or memory that can grow faster than the kernel's length is counted, in simple steps or in
 * bytes, so that no kernel takes hours. */
void spend(struct lowering *l, uint64_t effort);

void add_instruction(struct lowering *l, struct instruction instruction);

/* Empties the code, and gives what it was. That lasts until the next call. */
const struct instruction *take_code(struct lowering *l);

struct operand variable_operand(const struct lowering *l, uint32_t index);
struct operand new_variable(struct lowering *l, unsigned bits);
struct operand new_constant(struct lowering *l, struct constant constant, bool wide);
struct operand new_literal(struct lowering *l, uint64_t bits, bool wide);
bool literal_of(const struct lowering *l, struct operand operand, uint64_t *bits);

/* A lane op with up to four sources. */
#define LANES(id, cost, result, ...)                                                          \
    (struct instruction) {                                                                    \
        .op = OP_LANES, .lane_op = (uint16_t)(id), .steps = (cost), .dst = {result}, .src = { \
            __VA_ARGS__                                                                       \
        }                                                                                     \
    }

static inline uint32_t function_index(const struct lowering *l, const struct function *function) {
    return (uint32_t)(function - l->module->functions.items);
}

#define WIDER_INTEGER_OP (LANE_MOVE_64 - LANE_MOVE_32)

static inline uint32_t words_held(const struct variable *variable) {
    return !variable->reads || variable->bits == 1 ? 0 : variable->bits == 64 ? 2 : 1;
}

/* The instructions that it will become. */
static inline size_t steps_of(const struct instruction *instruction) {
    return max_u64(strlen(instruction->steps), 1);
}

static inline bool is_whole_write(const struct instruction *instruction) {
    return !is_guarded(instruction) || instruction->defines;
}

/* Whether it holds nothing worth a register before this instruction, though it is live. */
static inline bool is_unwritten(const struct variable *variable, uint32_t instruction) {
    return variable->is_undefined && instruction <= variable->first_writer;
}

/* Whether the callee must leave it alone. */
static inline bool lives_across(const struct variable *variable, uint32_t call) {
    return variable->reads && !variable->is_pinned && variable->first <= 2 * call &&
           variable->last > 2 * call;
}

/* NULL for a block that folding has emptied. */
static inline struct instruction *last_of(const struct lowering *l, const struct block *block) {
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

static inline bool is_lane_op(const struct instruction *instruction, enum lane_op op) {
    return instruction->op == OP_LANES && instruction->lane_op == op;
}

/* It computes its results from its sources, and does nothing else. */
static inline bool is_pure(const struct instruction *instruction) {
    return instruction->op == OP_LANES || instruction->op == OP_COMPARE ||
           instruction->op == OP_LOGIC || instruction->op == OP_MATRIX ||
           instruction->op == OP_IS_IN || instruction->op == OP_CUSTOM ||
           (instruction->op == OP_SPECIAL &&
            (instruction->variant < SPECIAL_CLOCK || instruction->variant > SPECIAL_ACTIVE));
}
