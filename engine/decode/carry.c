/* Extended-precision arithmetic: add.cc, addc, sub.cc, subc, mad.cc and madc. The carry flag is one
 * more variable, so it takes an instruction of its own, where hardware sets it as a side effect.
 *
 * The manual calls a subtraction's flag a borrow, but ptxas adds the complement and keeps the carry
 * of that, which is the opposite. Only a chain that mixes additions and subtractions can tell. */
#include "decode/decoder.h"

static struct operand carry_flag(struct decoder *d) {
    if (d->carry.kind == OPERAND_NONE)
        d->carry = new_variable(d->l, 32);
    return d->carry;
}

static struct operand read_product(struct decoder *d, enum type type, enum lane_op op) {
    struct operand a = read_source(d, type), b = read_source(d, type);
    return COMPUTE(d, type_bits(type), lane_op_for(op, type), type_bits(type) == 64 ? "iiii" : "i",
                   a, b);
}

void decode_carry(struct decoder *d) {
    bool takes_carry = is_named(d, "addc subc madc");
    bool multiplies = d->name[0] == 'm', subtracts = d->name[0] == 's',
         gives_carry = claim(d, "cc");
    enum type type = claim_type(d);
    refuse_if(d, type != TYPE_U32 && type != TYPE_S32 && type != TYPE_U64 && type != TYPE_S64);
    enum lane_op high = type_is_signed(type) ? LANE_MUL_HIGH_S32 : LANE_MUL_HIGH_U32;
    enum lane_op product = multiplies && require(d, "lo hi") ? high : LANE_MUL_32;

    struct operand result = read_destination(d, type_bits(type));
    struct operand a = multiplies ? read_product(d, type, product) : read_source(d, type);
    struct operand b = read_source(d, type);
    struct operand in = takes_carry ? carry_flag(d) : immediate(d, subtracts);
    uint16_t sum = lane_op_for(subtracts ? LANE_SUB_CARRIED_32 : LANE_ADD_CARRIED_32, type);
    uint16_t carry = lane_op_for(subtracts ? LANE_NO_BORROW_32 : LANE_CARRY_32, type);

    /* Where the result overwrites a source, the new flag is computed first, into a temporary. */
    bool overwrites = gives_carry && (is_same_variable(result, a) || is_same_variable(result, b));
    struct operand held = new_variable(d->l, 32);
    if (overwrites)
        emit_part(d, LANES(carry, "i", held, a, b, in));
    emit_part(d, LANES(sum, result.wide ? "ii" : "i", result, a, b, in));
    if (overwrites)
        emit_part(d, LANES(LANE_MOVE_32, "i", carry_flag(d), held));
    else if (gives_carry)
        emit_part(d, LANES(carry, "i", carry_flag(d), a, b, in));
}
