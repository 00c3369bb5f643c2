/* Common subexpressions within a basic block, as unrolling and division leave them. */
#include "passes/folder.h"

static bool computes_the_same(const struct ir_instruction *a, const struct ir_instruction *b) {
    for (unsigned i = 0; i < MEMBERS; i++)
        if (!is_same_operand(a->src[i], b->src[i]))
            return false;
    return is_lane_op(a, b->lane_op) && strcmp(a->steps, b->steps) == 0;
}

void reuse_value(struct folder *f, struct ir_instruction *instruction) {
    if (instruction->op != OP_LANES || is_move(instruction) || !can_be_shared(f->l, instruction))
        return;
    uint64_t hash = instruction->lane_op;
    for (unsigned i = 0; i < MEMBERS; i++)
        hash = hash_on(hash, instruction->src[i].index);
    uint32_t *recent = &f->recent[hash % COUNT_OF(f->recent)];
    const struct ir_instruction *earlier =
        *recent > f->block_first ? &f->l->code.items[*recent - 1] : NULL;
    if (earlier && computes_the_same(earlier, instruction) &&
        definition_of(f, &earlier->dst[0]) == earlier)
        take_over(instruction, move_of(instruction->dst[0], earlier->dst[0]));
    else
        *recent = f->here + 1;
}
