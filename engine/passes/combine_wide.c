/* Instruction selection for 64-bit integers, which machine code holds as pairs of words. */
#include "passes/folder.h"

/* Whether a 64-bit operand is known to be the extension of a word. */
static bool is_extended(struct folder *f, const struct operand *operand, bool is_signed,
                        struct operand *word) {
    const struct ir_instruction *def = plain_definition(f, operand);
    uint64_t bits;
    if (literal_of(f->l, *operand, &bits)) {
        *word = new_literal(f->l, bits, false);
        return bits == (is_signed ? (uint64_t)(int32_t)bits : (uint32_t)bits);
    }
    if (def)
        *word = def->src[0];
    return def && def->lane_op == (is_signed ? LANE_WIDEN_S32 : LANE_WIDEN_U32);
}

/* A partial product needs no instruction if its upper word is only an extension. */
static bool narrow_product(struct folder *f, struct ir_instruction *product, unsigned side) {
    static const enum lane_op ops[2][2] = {{LANE_MUL_WIDE_U32, LANE_MUL_WIDE_S32},
                                           {LANE_MAD_WIDE_U32, LANE_MAD_WIDE_S32}};
    const struct operand *src = product->src;
    bool adds = product->lane_op == LANE_MAD_64;
    struct operand a, b;
    for (unsigned is_signed = 0; is_signed < 2; is_signed++)
        if (is_extended(f, &src[0], is_signed, &a) && is_extended(f, &src[1], is_signed, &b))
            return BECOME(product, ops[adds][is_signed], "i", a, b, src[2]);
    return is_extended(f, &src[side], false, &b) &&
           BECOME(product, LANE_MAD_64_BY_U32, "ii", src[!side], b,
                  adds ? src[2] : new_literal(f->l, 0, true));
}

/* IMAD.WIDE takes an addend, and LEA with LEA.HI.X adds a shifted pair. */
static bool add_product(struct folder *f, struct ir_instruction *add, unsigned side) {
    const struct ir_instruction *def = sole_definition(f, &add->src[side]);
    struct operand addend = add->src[!side], factor;
    uint64_t bits;
    switch (def ? def->lane_op : -1) {
    case LANE_MUL_64: return BECOME(add, LANE_MAD_64, def->steps, def->src[0], def->src[1], addend);
    case LANE_MAD_64_BY_U32:
        return literal_of(f->l, def->src[2], &bits) && !bits &&
               BECOME(add, LANE_MAD_64_BY_U32, "ii", def->src[0], def->src[1], addend);
    case LANE_SHL_64:
        return is_small_shift(f, def, &factor) &&
               BECOME(add, LANE_MAD_64_BY_U32, "ii", def->src[0], factor, addend);
    default: return false;
    }
}

/* The upper half of an add extends a word by itself. */
static bool add_word(struct folder *f, struct ir_instruction *add, unsigned side) {
    struct operand word;
    for (unsigned is_signed = 0; is_variable(&add->src[side]) && is_signed < 2; is_signed++)
        if (is_extended(f, &add->src[side], is_signed, &word))
            return BECOME(add, is_signed ? LANE_ADD_WIDE_S32 : LANE_ADD_WIDE_U32, "ii",
                          add->src[!side], word);
    return false;
}

/* One word of a pair that was made from words, or of a shifted pair. */
static bool take_word(struct folder *f, struct ir_instruction *take) {
    const struct ir_instruction *def = plain_definition(f, &take->src[0]);
    bool is_high = take->lane_op == LANE_HIGH_WORD;
    if (!def || !take->src[0].wide)
        return false;
    if (def->lane_op == LANE_PACK_64 ||
        (!is_high && (def->lane_op == LANE_WIDEN_S32 || def->lane_op == LANE_WIDEN_U32)))
        return BECOME(take, LANE_MOVE_32, "i", def->src[is_high]);
    return !is_high && def->lane_op == LANE_SHR_U64 && is_temporary_here(f, &take->src[0]) &&
           BECOME(take, LANE_FUNNEL_RIGHT_64, "i", def->src[0], def->src[1]);
}

bool combine_wide(struct folder *f, struct ir_instruction *instruction, unsigned side) {
    switch (lane_op_if_any(instruction)) {
    case LANE_MUL_64:
    case LANE_MAD_64: return narrow_product(f, instruction, side);
    case LANE_ADD_64:
        return add_product(f, instruction, side) ||
               (side && (add_word(f, instruction, 0) || add_word(f, instruction, 1)));
    case LANE_MOVE_32:
    case LANE_HIGH_WORD: return take_word(f, instruction);
    default: return false;
    }
}
