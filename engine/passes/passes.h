/* The passes over the IR, and the analyses that they share. */
#pragma once

#include "passes/ir.h"

/* The passes, in order. */
void connect_blocks(struct lowering *l);
void find_properties(struct lowering *l);
void mark_source_reads(struct lowering *l);
void propagate_copies(struct lowering *l);
void contract(struct lowering *l);
void fold(struct lowering *l);
void straighten_branches(struct lowering *l);
void vectorise_shared_accesses(struct lowering *l);
void hoist_invariants(struct lowering *l);
void combine(struct lowering *l);
void convert_ifs(struct lowering *l);
void unroll_loops(struct lowering *l); /* and then fold again */
uint32_t least_pressure(struct lowering *l);
void schedule(struct lowering *l);
void add_overheads(struct lowering *l);
void save_around_recursion(struct lowering *l);
void expand_sequences(struct lowering *l);
void assign_pipes(struct lowering *l, const struct block *block);
void find_bases(struct lowering *l);
void find_reconvergence_points(struct lowering *l);
void find_polling_loops(struct lowering *l);

/* properties.c. Adds what one instruction does. `is_used` is of its results. */
void note_effect(const struct ir_instruction *instruction, bool is_used,
                 gpux_kernel_properties *properties);

/* registers.c. The most that ptxas may give a thread, by its cap or by its launch bounds. */
uint32_t compiler_limit(const struct lowering *l);

/* Sets the program's register counts, from those allocated and the least pressure. */
void count_registers(const struct lowering *l, uint32_t taken, uint32_t least);

/* The registers that an unconstrained compiler allows for values that need this many. */
uint32_t usual_budget(uint32_t needed);

/* The same, within the compiler's limit. */
uint32_t budget_for(const struct lowering *l, uint32_t needed);

/* Gives an estimate of the registers that a compiler would allocate for the same code. */
uint32_t allocate_registers(struct lowering *l);

/* Gives the program its code and constants, in the executor's form. */
struct instruction *emit_program(const struct lowering *l);
void assign_banks(struct lowering *l, struct instruction *code);

void find_liveness(struct lowering *l);

/* What is live at the end of a block, without the pinned variables. */
struct live_out {
    uint32_t words;
    VECTOR(uint32_t) referenced; /* the variables among it that the block names; some twice */
};

/* By block, given the words of each variable. It needs find_liveness to have run. */
const struct live_out *find_live_out(struct lowering *l, const uint8_t *words);

/* By position, the registers that hold live values. */
uint32_t *find_pressure(const struct lowering *l, uint32_t *peak);

/* -1 unless it is a lane op. */
static inline int lane_op_if_any(const struct ir_instruction *instruction) {
    return instruction->op == OP_LANES ? instruction->lane_op : -1;
}

/* Whether it may run once in place of many times. Floating-point work never does, so that it can be
 * timed, and ptxas reads a special register again rather than hold it. */
static inline bool can_be_shared(const struct lowering *l,
                                 const struct ir_instruction *instruction) {
    return (instruction->op == OP_LANES || instruction->op == OP_COMPARE) &&
           (instruction->lane_op < LANE_ADD_F32 ||
            !instruction->steps[strspn(instruction->steps, "i")]) &&
           !has_guard(instruction) && instruction->dst[1].kind == OPERAND_NONE &&
           has_used_result(l, instruction) && l->variables.items[instruction->dst[0].index].is_ssa;
}

/* Divergence analysis: by variable, whether its lanes may differ. `keeps_uniformity` says whether
 * an instruction makes uniform results of uniform sources. */
const bool *find_varying(const struct lowering *l,
                         bool (*keeps_uniformity)(const struct ir_instruction *));

/* A pass that writes the code anew. Each old block is a label, which the pass marks. */
struct rewrite {
    struct lowering *l;
    const struct ir_instruction *code;
    const struct block *blocks;
    uint32_t block_count;
    VECTOR(uint32_t) labels;
};

struct rewrite rewrite_begin(struct lowering *l);
uint32_t rewrite_label(struct rewrite *r); /* a new one, here until it is marked */
void rewrite_mark(struct rewrite *r, uint32_t label);
void rewrite_add(struct rewrite *r, struct ir_instruction instruction);
void rewrite_keep(struct rewrite *r, uint32_t first, uint32_t end);
void rewrite_finish(struct rewrite *r);

/* stack.c. The depth counts each recursive function once. */
uint64_t deepest_stack(const struct lowering *l);
