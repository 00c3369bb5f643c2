/* The fragments of wmma on f64, s4, u4 and b1. They lie as for mma, and a lane has only one or two
 * registers of each, so it moves them by plain accesses. */
#include "decode/matrix.h"

static void check_form(const struct decoder *d, struct shape shape, enum role role,
                       enum element element, bool is_contiguous) {
    bool is_packed = shape.k == 32 || shape.k == 128;
    if (shape.k != 4 && !is_packed)
        unsupported(d, "this shape");
    if (!is_packed         ? element != ELEMENT_F64
        : role == ROLE_SUM ? element != ELEMENT_S32
                           : shape.k * element_bits(element) != 8 * ROW_BYTES)
        unsupported(d, "these types");
    if (is_packed && role != ROLE_SUM && !is_contiguous)
        unsupported(d, "these layouts");
}

static struct operand compute(struct decoder *d, enum lane_op op, struct operand a,
                              struct operand b, struct operand c) {
    return COMPUTE(d, c.wide ? 64 : 32, op, "i", a, b, c);
}

/* Four neighbouring lanes share a row of A or of the sum, or a column of B. That line is
 * contiguous in memory, or strided. Lengths are in registers. */
static void emit_accesses(struct decoder *d, const struct operand *registers, unsigned count,
                          struct operand stride, bool is_contiguous) {
    struct ir_instruction *out = &d->out;
    struct operand none = {0}, base = out->src[0], lane = lane_number(d);
    struct operand line = compute(d, LANE_BFE_U32, lane, immediate(d, 2), immediate(d, 3));
    struct operand quarter = compute(d, LANE_AND_32, lane, immediate(d, 3), none), addresses[2];
    for (unsigned i = 0; i < count; i++) {
        struct operand place =
            compute(d, LANE_MAD_32, quarter, immediate(d, count), immediate(d, i));
        struct operand index = compute(d, LANE_MAD_32, is_contiguous ? line : place, stride,
                                       is_contiguous ? place : line);
        addresses[i] = compute(d, base.wide ? LANE_MAD_WIDE_U32 : LANE_MAD_32, index,
                               immediate(d, out->element_size), base);
    }
    for (unsigned i = 0; i < count; i++) {
        out->src[0] = addresses[i];
        *(out->op == OP_LOAD ? out->dst : out->src + 1) = registers[i];
        emit_part(d, *out);
    }
    out->op = OP_REMOVED;
}

void transfer_small(struct decoder *d, struct shape shape, enum role role, bool is_load) {
    enum element element = claim_element_type(d);
    bool is_contiguous = claim_row_major(d) != (role == ROLE_B);
    check_form(d, shape, role, element, is_contiguous);
    claim_space(d);

    struct operand registers[2];
    unsigned count = role == ROLE_SUM ? 2 : 1, bits = element_bits(element);
    d->out.element_size = bits == 64 ? 8 : 4;
    d->out.elements = 1;
    read_transfer(d, is_load, registers, count);
    struct operand stride = read_stride(d, role != ROLE_SUM && is_contiguous ? shape.k : 8);
    if (bits < 32)
        stride = COMPUTE(d, 32, LANE_SHR_U32, "i", stride, immediate(d, lowest_bit(32 / bits)));
    emit_accesses(d, registers, count, stride, is_contiguous);
}
