/* What peephole rules share: a walk forwards through the code that knows what wrote each variable
 * last. A rule changes only the instruction at hand, and what that leaves unread is removed. */
#pragma once

#include "passes/passes.h"

struct folder {
    struct lowering *l;
    uint32_t block_first, here;
    uint32_t *after_write; /* by variable: 1 + its latest writer so far, or 0 */
    uint32_t recent[256];  /* by a hash of what it computes: 1 + an instruction, or 0 */
};

/* fold.c */
void apply_rule(struct lowering *l, void (*rule)(struct folder *, struct ir_instruction *));

/* The operand's definition, provided that its sources still have the same values. */
const struct ir_instruction *definition_of(const struct folder *f, const struct operand *operand);

/* The same for an operand with no modifier, if its definition is a lane op. */
const struct ir_instruction *plain_definition(const struct folder *f,
                                              const struct operand *operand);

/* Whether it shifts left by a literal that a multiply can stand for. */
bool is_small_shift(const struct folder *f, const struct ir_instruction *shift,
                    struct operand *factor);

/* Folds an offset into an access, or an integer multiply into an add. */
void fuse(struct folder *f, struct ir_instruction *instruction);

/* reuse.c. Makes an instruction a copy, if an earlier one of its block has the same result. */
void reuse_value(struct folder *f, struct ir_instruction *instruction);

/* combine_*.c. Each tries the definition of one source, and says whether it changed anything. */
bool combine_logic(struct folder *f, struct ir_instruction *instruction, unsigned side);
bool combine_wide(struct folder *f, struct ir_instruction *instruction, unsigned side);

/* Whether an instruction of this block writes it, for one reader. */
static inline bool is_temporary_here(const struct folder *f, const struct operand *operand) {
    return is_variable(operand) && f->after_write[operand->index] > f->block_first &&
           f->l->variables.items[operand->index].reads == 1;
}

/* The plain definition of such an operand, which its reader may take over. */
static inline const struct ir_instruction *sole_definition(const struct folder *f,
                                                           const struct operand *operand) {
    return is_temporary_here(f, operand) ? plain_definition(f, operand) : NULL;
}

static inline bool is_same_operand(struct operand a, struct operand b) {
    return a.kind == b.kind && a.index == b.index && a.modifier == b.modifier && a.wide == b.wide;
}

/* Gives an instruction the work of another, and keeps its result, guard and place in the source. */
static inline bool take_over(struct ir_instruction *instruction, struct ir_instruction work) {
    work.dst[0] = instruction->dst[0];
    work.src[GUARD] = instruction->src[GUARD];
    work.is_predicated = instruction->is_predicated;
    work.defines = instruction->defines;
    work.source = instruction->source;
    *instruction = work;
    return true;
}

#define BECOME(instruction, id, cost, ...) take_over(instruction, LANES(id, cost, {0}, __VA_ARGS__))

/* A chain that repeats an operand or its constants is a microbenchmark's, and stays as written. */
static inline bool are_three_terms(struct operand a, struct operand b, struct operand c) {
    return is_variable(&a) + is_variable(&b) + is_variable(&c) >= 2 && !is_same_variable(a, c) &&
           !is_same_variable(b, c);
}
