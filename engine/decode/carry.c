/* Extended-precision arithmetic: add.cc, addc, sub.cc, subc, mad.cc and madc. The carry flag is one
 * more variable, so it takes an instruction of its own where hardware sets it in passing.
 *
 * The manual calls a subtraction's flag a borrow, but ptxas adds the complement and keeps the carry
 * of that, which is the opposite. Only a chain that mixes additions and subtractions can tell. */
#include "decode/decoder.h"

static struct operand carry_flag(struct decoder *d) {
    if (d->carry.kind == OPERAND_NONE)
        d->carry = new_variable(d->l, 32);
    return d->carry;
}

static enum lane_op claim_product(struct decoder *d, enum type type) {
    if (claim(d, "lo"))
        return LANE_MUL_32;
    if (!claim(d, "hi"))
        unsupported(d, NULL);
    return type_is_signed(type) ? LANE_MUL_HIGH_S32 : LANE_MUL_HIGH_U32;
}

static struct operand read_product(struct decoder *d, enum type type, enum lane_op op) {
    struct operand a = read_source(d, type), b = read_source(d, type);
    struct operand product = new_variable(d->l, type_bits(type));
    emit_part(d, LANES(lane_op_for(op, type), product.wide ? "iiii" : "i", product, a, b));
    return product;
}

static bool is_same(struct operand a, struct operand b) {
    return a.kind == b.kind && a.index == b.index;
}

static void chain(struct decoder *d, bool takes_carry) {
    bool multiplies = d->name[0] == 'm', subtracts = d->name[0] == 's',
         gives_carry = claim(d, "cc");
    enum type type = claim_type(d);
    if (type != TYPE_U32 && type != TYPE_S32 && type != TYPE_U64 && type != TYPE_S64)
        unsupported(d, NULL);
    enum lane_op product = multiplies ? claim_product(d, type) : LANE_MUL_32;
    require_all_claimed(d);

    struct operand result = read_destination(d, type_bits(type));
    struct operand a = multiplies ? read_product(d, type, product) : read_source(d, type);
    struct operand b = read_source(d, type);
    struct operand in = takes_carry ? carry_flag(d) : new_literal(d->l, subtracts, false);
    uint16_t sum = lane_op_for(subtracts ? LANE_SUB_CARRIED_32 : LANE_ADD_CARRIED_32, type);
    uint16_t carry = lane_op_for(subtracts ? LANE_NO_BORROW_32 : LANE_CARRY_32, type);

    /* Where the result overwrites a source, the new flag comes first, and waits. */
    bool overwrites = gives_carry && (is_same(result, a) || is_same(result, b));
    struct operand waiting = new_variable(d->l, 32);
    if (overwrites)
        emit_part(d, LANES(carry, "i", waiting, a, b, in));
    emit_part(d, LANES(sum, result.wide ? "ii" : "i", result, a, b, in));
    if (overwrites)
        emit_part(d, LANES(LANE_MOVE_32, "i", carry_flag(d), waiting));
    else if (gives_carry)
        emit_part(d, LANES(carry, "i", carry_flag(d), a, b, in));
}

bool decode_carry(struct decoder *d) {
    bool takes_carry = is_named(d, "addc") || is_named(d, "subc") || is_named(d, "madc");
    bool starts = has(d, "cc") && (is_named(d, "add") || is_named(d, "sub") || is_named(d, "mad"));
    if (takes_carry || starts)
        chain(d, takes_carry);
    return takes_carry || starts;
}
