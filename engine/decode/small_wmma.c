/* The fragments of wmma on f64, s4, u4 and b1. They lie as for mma, and a lane has only one or two
 * registers of each, so it moves them by plain accesses. */
#include "decode/matrix.h"

static void check_form(const struct decoder *d, struct shape shape, enum role role,
                       enum element element, bool is_along) {
    bool is_packed = shape.k == 32 || shape.k == 128;
    if (shape.k != 4 && !is_packed)
        unsupported(d, "this shape");
    if (!is_packed         ? element != ELEMENT_F64
        : role == ROLE_SUM ? element != ELEMENT_S32
                           : shape.k * element_bits(element) != 8 * ROW_BYTES)
        unsupported(d, "these types");
    if (is_packed && role != ROLE_SUM && !is_along)
        unsupported(d, "these layouts");
}

static struct operand compute(struct decoder *d, enum lane_op op, struct operand a,
                              struct operand b, struct operand c) {
    struct operand result = new_variable(d->l, c.wide ? 64 : 32);
    emit_part(d, LANES(op, "i", result, a, b, c));
    return result;
}

static struct operand number(struct decoder *d, unsigned value) {
    return new_literal(d->l, value, false);
}

/* Four neighbouring lanes share a row of A or of the sum, or a column of B. That line lies along
 * memory, or across it. Lengths are in registers. */
static void emit_accesses(struct decoder *d, const struct operand *registers, unsigned count,
                          struct operand stride, bool is_along) {
    struct ir_instruction *out = &d->out;
    struct operand none = {0}, base = out->src[0], lane = new_variable(d->l, 32);
    emit_part(d,
              (struct ir_instruction){
                  .op = OP_SPECIAL, .variant.special = SPECIAL_LANE, .dst = {lane}, .steps = "i"});
    struct operand line = compute(d, LANE_BFE_U32, lane, number(d, 2), number(d, 3));
    struct operand quarter = compute(d, LANE_AND_32, lane, number(d, 3), none), addresses[2];
    for (unsigned i = 0; i < count; i++) {
        struct operand place = compute(d, LANE_MAD_32, quarter, number(d, count), number(d, i));
        struct operand index =
            compute(d, LANE_MAD_32, is_along ? line : place, stride, is_along ? place : line);
        addresses[i] = compute(d, base.wide ? LANE_MAD_WIDE_U32 : LANE_MAD_32, index,
                               number(d, out->element_size), base);
    }
    for (unsigned i = 0; i < count; i++) {
        out->src[0] = addresses[i];
        *(out->op == OP_LOAD ? out->dst : out->src + 1) = registers[i];
        emit(d);
    }
}

void transfer_small(struct decoder *d, struct shape shape, enum role role, bool is_load) {
    enum element element = claim_element_type(d);
    bool is_along = claim_row_major(d) != (role == ROLE_B);
    check_form(d, shape, role, element, is_along);
    claim_space(d);
    require_all_claimed(d);

    struct operand registers[2];
    unsigned count = role == ROLE_SUM ? 2 : 1, bits = element_bits(element);
    d->out.op = is_load ? OP_LOAD : OP_STORE;
    d->out.element_size = bits == 64 ? 8 : 4;
    d->out.elements = 1;
    if (is_load)
        read_fragment(d, registers, count, true);
    read_memory_address(d);
    if (!is_load)
        read_fragment(d, registers, count, false);
    struct operand stride = reader_sees(&d->in, ",")
                                ? read_source(d, TYPE_U32)
                                : number(d, role != ROLE_SUM && is_along ? shape.k : 8);
    if (bits < 32)
        stride =
            compute(d, LANE_SHR_U32, stride, number(d, lowest_bit(32 / bits)), (struct operand){0});
    emit_accesses(d, registers, count, stride, is_along);
}
