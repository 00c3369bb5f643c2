/* Instruction selection: pairs of instructions that machine code has as one. */
#include "alu/machine.h"
#include "passes/folder.h"

static bool is_sum(const struct ir_instruction *instruction) {
    return is_lane_op(instruction, LANE_ADD_32) || is_lane_op(instruction, LANE_SUB_32);
}

/* IADD3, which may negate each term. */
static bool add_three(struct folder *f, struct ir_instruction *sum, unsigned side) {
    const struct ir_instruction *def = sole_definition(f, &sum->src[side]);
    if (!def || (!is_sum(def) && def->lane_op != LANE_NEG_32))
        return false;
    struct operand other = sum->src[!side];
    if (def->lane_op == LANE_NEG_32)
        return sum->lane_op == LANE_ADD_32 && BECOME(sum, LANE_SUB_32, "i", other, def->src[0]);
    unsigned negated = def->lane_op == LANE_SUB_32 ? 2 : 0;
    if (sum->lane_op == LANE_SUB_32)
        negated ^= side ? 1 | 2 : 4;
    return are_three_terms(def->src[0], def->src[1], other) &&
           BECOME(sum, LANE_ADD_3, "i", def->src[0], def->src[1], other,
                  new_literal(f->l, negated, false));
}

/* IMAD, with a negated factor or addend. */
static bool subtract_product(struct folder *f, struct ir_instruction *sub, unsigned side) {
    const struct ir_instruction *def = sole_definition(f, &sub->src[side]);
    if (!def)
        return false;
    struct operand factor = def->src[1];
    uint64_t bits;
    if (def->lane_op != LANE_MUL_32 &&
        (def->lane_op != LANE_SHL_32 || !is_small_shift(f, def, &factor)))
        return false;
    if (!side)
        return BECOME(sub, LANE_MSUB_32, "i", def->src[0], factor, sub->src[1]);
    return literal_of(f->l, factor, &bits) &&
           BECOME(sub, LANE_MAD_32, "i", def->src[0], new_literal(f->l, 0 - bits, false),
                  sub->src[0]);
}

/* LEA.HI, which adds the upper word of a shift to the left. */
static bool add_shifted_right(struct folder *f, struct ir_instruction *add, unsigned side) {
    const struct ir_instruction *def = sole_definition(f, &add->src[side]);
    uint64_t distance;
    if (!def || (def->lane_op != LANE_SHR_U32 && def->lane_op != LANE_SHR_S32) ||
        !literal_of(f->l, def->src[1], &distance) || distance - 1 >= 31)
        return false;
    return BECOME(add, def->lane_op == LANE_SHR_U32 ? LANE_HIGH_SHIFT_ADD : LANE_SIGN_SHIFT_ADD,
                  "i", def->src[0], add->src[!side], new_literal(f->l, 0, false),
                  new_literal(f->l, 32 - distance, false));
}

/* VIMNMX3 and VIADDMNMX, which came with sm_90. */
static bool compare_three(struct folder *f, struct ir_instruction *extreme, unsigned side) {
    const struct ir_instruction *def = sole_definition(f, &extreme->src[side]);
    unsigned op = extreme->lane_op;
    if (!f->l->is_for_sm_90 || !def || (def->lane_op != op && def->lane_op != LANE_ADD_32))
        return false;
    unsigned form = (op == LANE_MAX_U32 || op == LANE_MAX_S32 ? THREE_GREATER : 0U) |
                    (op == LANE_MIN_S32 || op == LANE_MAX_S32 ? THREE_SIGNED : 0U) |
                    (def->lane_op == LANE_ADD_32 ? THREE_ADDS : 0U);
    return are_three_terms(def->src[0], def->src[1], extreme->src[!side]) &&
           BECOME(extreme, LANE_EXTREME_OF_3, "i", def->src[0], def->src[1], extreme->src[!side],
                  new_literal(f->l, form, false));
}

static bool is_f32_arithmetic(const struct ir_instruction *instruction) {
    return instruction->op == OP_LANES && instruction->lane_op >= LANE_ADD_F32 &&
           instruction->lane_op <= LANE_FMA_F32;
}

/* cvt.sat is a modifier of the arithmetic before it. */
static bool saturate_result(struct folder *f, struct ir_instruction *cvt) {
    const struct ir_instruction *def = sole_definition(f, &cvt->src[0]);
    if (!cvt->saturates || !def || !is_f32_arithmetic(def) ||
        def->flushes_result != cvt->flushes_result)
        return false;
    take_over(cvt, *def);
    return cvt->saturates = true;
}

/* A conversion can read either half of a register. */
static bool convert_upper_half(struct folder *f, struct ir_instruction *cvt) {
    const struct ir_instruction *def = sole_definition(f, &cvt->src[0]);
    uint64_t distance;
    if (!def || def->lane_op != LANE_SHR_U32 || def->src[0].modifier != AS_IS ||
        !literal_of(f->l, def->src[1], &distance) || distance != 16)
        return false;
    cvt->src[0] = def->src[0];
    cvt->src[0].modifier = FROM_HIGH_U16;
    return true;
}

static bool combine_arithmetic(struct folder *f, struct ir_instruction *instruction,
                               unsigned side) {
    switch (lane_op_if_any(instruction)) {
    case LANE_ADD_32:
        return add_shifted_right(f, instruction, side) || add_three(f, instruction, side);
    case LANE_SUB_32:
        return subtract_product(f, instruction, side) || add_three(f, instruction, side);
    case LANE_MIN_U32:
    case LANE_MIN_S32:
    case LANE_MAX_U32:
    case LANE_MAX_S32: return compare_three(f, instruction, side);
    case LANE_F32_TO_F32: return saturate_result(f, instruction);
    case LANE_F16_TO_F32: return convert_upper_half(f, instruction);
    default: return false;
    }
}

static void combine_one(struct folder *f, struct ir_instruction *instruction) {
    static bool (*const rules[])(struct folder *, struct ir_instruction *,
                                 unsigned) = {combine_logic, combine_wide, combine_arithmetic};
    fuse(f, instruction);
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i](f, instruction, 0) || rules[i](f, instruction, 1))
            return;
}

void combine(struct lowering *l) {
    apply_rule(l, combine_one);
}
