/* cvt to an integer, an f32 or an f64. */
#include "decode/decoder.h"

struct conversion {
    enum type to, from;
    int whole_rounding; /* -1 when absent */
    bool rounds, saturates;
    struct operand result, value;
};

static void emit_conversion(struct decoder *d, const struct conversion *c, unsigned op,
                            const char *steps) {
    set_op(d, OP_LANES, op, steps);
    d->out.dst[0] = c->result;
    d->out.src[0] = c->value;
    emit(d);
}

/* Replaces the value with the result of a lane op on it. */
static void transform(struct decoder *d, struct conversion *c, unsigned op, const char *steps,
                      unsigned bits, struct operand other) {
    c->value = COMPUTE(d, bits, op, steps, c->value, other);
}

static enum lane_op widening_of(enum type type) {
    return type_is_signed(type) ? LANE_WIDEN_S32 : LANE_WIDEN_U32;
}

static uint64_t largest(enum type type) {
    return low_bits(type_bits(type) - type_is_signed(type));
}

/* Leaves the value extended to 32 or 64 bits, so what remains is a move. */
static void clamp(struct decoder *d, struct conversion *c) {
    bool is_signed = type_is_signed(c->from), wide = type_bits(c->from) == 64;
    bool loses_largest = largest(c->to) < largest(c->from);
    if (!loses_largest && (!is_signed || type_is_signed(c->to)))
        unsupported(d, "every value fits");
    enum type full = (is_signed ? TYPE_S32 : TYPE_U32) + wide;
    const char *steps = wide ? "iii" : "i";
    c->value.modifier = (uint8_t)extension_of(c->from);
    if (is_signed)
        transform(d, c, lane_op_for(LANE_MAX_S32, full), steps, type_bits(full),
                  new_literal(d->l, type_is_signed(c->to) ? ~largest(c->to) : 0, wide));
    if (loses_largest)
        transform(d, c, lane_op_for(is_signed ? LANE_MIN_S32 : LANE_MIN_U32, full), steps,
                  type_bits(full), new_literal(d->l, largest(c->to), wide));
    c->to = c->from = full;
}

static void between_integers(struct decoder *d, struct conversion *c) {
    refuse_if(d, c->rounds || c->whole_rounding >= 0);
    if (c->saturates)
        clamp(d, c);
    bool has_spare_bits = d->l->variables.items[c->result.index].bits > type_bits(c->to);
    enum type narrower = type_bits(c->to) <= type_bits(c->from) ? c->to : c->from;
    c->value.modifier = (uint8_t)extension_of(narrower);

    /* The sign fills the type, and zeros fill the rest of the register. */
    if (has_spare_bits && type_is_signed(narrower) && !type_is_signed(c->to)) {
        transform(d, c, LANE_MOVE_32, "i", 32, (struct operand){0});
        narrower = c->to;
        c->value.modifier = (uint8_t)extension_of(narrower);
    }
    if (!c->result.wide)
        emit_conversion(d, c, LANE_MOVE_32, "i");
    else if (type_bits(narrower) < 64)
        emit_conversion(d, c, widening_of(narrower), "i");
    else
        emit_conversion(d, c, LANE_MOVE_64, "ii");
}

static void integer_to_float(struct decoder *d, struct conversion *c) {
    static const enum lane_op ops[2][2] = {{LANE_U32_TO_F32, LANE_S32_TO_F32},
                                           {LANE_U64_TO_F32, LANE_S64_TO_F32}};
    refuse_if(d, c->whole_rounding >= 0);
    c->value.modifier = (uint8_t)extension_of(c->from);
    enum lane_op op = ops[type_bits(c->from) == 64][type_is_signed(c->from)];
    emit_conversion(d, c, lane_op_for(op, c->to), "s");
}

static enum lane_op to_f32_from(enum type type) {
    static const enum lane_op ops[] = {LANE_F16_TO_F32, LANE_BF16_TO_F32, LANE_F32_TO_F32,
                                       LANE_F64_TO_F32};
    return ops[type - TYPE_F16];
}

static void float_to_integer(struct decoder *d, struct conversion *c) {
    static const enum lane_op ops[2][2] = {{LANE_F32_TO_U32, LANE_F32_TO_S32},
                                           {LANE_F32_TO_U64, LANE_F32_TO_S64}};
    bool wide = type_bits(c->to) == 64, widens = c->result.wide && !wide;
    refuse_if(d, c->whole_rounding < 0);
    if (type_bits(c->from) == 16) /* every f16 and bf16 is an f32 too */
        transform(d, c, to_f32_from(c->from), "s", 32, (struct operand){0});
    struct operand result = c->result;
    if (widens)
        c->result = new_variable(d->l, 32);
    d->out.src[1] = immediate(d, (uint64_t)c->whole_rounding);
    d->out.src[2] = immediate(d, type_bits(c->to));
    emit_conversion(d, c, lane_op_for(ops[wide][type_is_signed(c->to)], c->from), "s");
    if (widens)
        emit_part(d, LANES(widening_of(c->to), "i", result, c->result));
}

static void between_floats(struct decoder *d, struct conversion *c) {
    refuse_if(d, c->whole_rounding >= 0 && c->to != c->from);
    uint16_t op = lane_op_for(to_f32_from(c->from), c->to);
    if (c->whole_rounding >= 0) {
        op = lane_op_for(LANE_ROUND_F32, c->to);
        d->out.src[1] = immediate(d, (uint64_t)c->whole_rounding);
    }
    const char *steps = op == LANE_F32_TO_F32 ? "f" : "s";
    /* The first two only move bits, so a NaN stays as it is. Flushing loses its payload. */
    if (!d->out.flushes_result && !d->out.saturates && op == LANE_F32_TO_F32) {
        op = LANE_MOVE_32;
    } else if (!d->out.flushes_result && op == LANE_BF16_TO_F32) {
        op = LANE_SHL_32;
        d->out.src[1] = immediate(d, 16);
    } else if (d->out.flushed_sources && op == LANE_F32_TO_F64) {
        op = LANE_FLUSHED_TO_F64;
    }
    emit_conversion(d, c, op, steps);
}

void decode_cvt(struct decoder *d) {
    int half_form = claim_half_type(d);
    if (half_form >= 0) {
        convert_to_half(d, half_form);
        return;
    }
    struct conversion c = {.to = claim_type(d)};
    c.from = claim_type(d);
    c.rounds = claim_rounding(d);
    c.whole_rounding = claim_any(d, INTEGER_ROUNDINGS);
    c.saturates = claim(d, "sat");
    bool flushes = claim(d, "ftz"), to_float = type_is_float(c.to);
    refuse_if(d, c.to < TYPE_U8 || c.from < TYPE_U8);

    d->out.flushed_sources = flushes && c.from == TYPE_F32;
    d->out.flushes_result = flushes && c.to == TYPE_F32;
    d->out.saturates = c.saturates && to_float;
    next_operand(d);
    c.result = destination(d, type_bits(c.to), !to_float);
    next_operand(d);
    c.value = source(d, c.from, c.from < TYPE_F32);
    if (type_is_float(c.from))
        (to_float ? between_floats : float_to_integer)(d, &c);
    else
        (to_float ? integer_to_float : between_integers)(d, &c);
}
