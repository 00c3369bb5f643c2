/* Base-pointer analysis: the kernel arguments that each address derives from. Host threads use it
 * to find the loads that alias no store of the launch. */
#include "passes/passes.h"

static uint64_t bases_of(const struct lowering *l, const uint64_t *of_variable,
                         const struct operand *operand) {
    if (operand->kind == OPERAND_REGISTER)
        return of_variable[operand->index];
    if (operand->kind != OPERAND_CONSTANT || !operand->wide)
        return 0;
    const struct constant *constant = &l->constants.items[operand->index / 2];
    if (constant->kind == CONSTANT_ARGUMENT && constant->size == 8)
        return constant->value % 8 || constant->value / 8 >= 63
                   ? ANY_BASE
                   : bit((unsigned)constant->value / 8);
    if (constant->kind == CONSTANT_MEMORY)
        return ANY_BASE;
    bool is_far = constant->value + SHARED_WINDOW > 2 * SHARED_WINDOW;
    return constant->kind == CONSTANT_VARIABLE || is_far ? ANY_BASE : 0;
}

/* As when a pointer is reassembled after a shuffle of its halves. */
static bool fills_upper_half(const struct lowering *l, const struct ir_instruction *instruction) {
    uint64_t shift;
    if (instruction->lane_op != LANE_SHL_64)
        return instruction->lane_op == LANE_PACK_64 || instruction->lane_op == LANE_BFI_64;
    return !literal_of(l, instruction->src[1], &shift) || shift >= 32;
}

/* Arrays lie over 4 GiB apart, so a loaded 32-bit value cannot be a base. */
static bool propagate(const struct lowering *l, uint64_t *of_variable,
                      const struct ir_instruction *instruction) {
    uint64_t bases = 0;
    bool has_changed = false;
    for (unsigned i = 0; i < MEMBERS; i++)
        bases |= bases_of(l, of_variable, &instruction->src[i]);
    bool is_traced = instruction->op == OP_LANES && !fills_upper_half(l, instruction);
    EACH_OPERAND (result, instruction->dst) {
        uint64_t own = is_traced ? bases : result->wide ? ANY_BASE : 0;
        has_changed |= (own & ~of_variable[result->index]) != 0;
        of_variable[result->index] |= own;
    }
    return has_changed;
}

void find_bases(struct lowering *l) {
    enum { MOST_ROUNDS = 16 };
    uint64_t *of_variable = NEW(l->scratch, uint64_t, l->variables.count);
    bool has_changed = true;
    for (unsigned round = 0; has_changed && l->routines.count == 1 && round < MOST_ROUNDS;
         round++) {
        has_changed = false;
        for (uint32_t i = 0; i < l->code.count; i++)
            has_changed |= propagate(l, of_variable, &l->code.items[i]);
    }
    for (struct ir_instruction *i = l->code.items; i < l->code.items + l->code.count; i++)
        i->bases = has_changed ? ANY_BASE : bases_of(l, of_variable, &i->src[0]);
}
