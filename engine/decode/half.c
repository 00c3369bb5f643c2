/* Arithmetic and comparisons on f16 and bf16, singly and in pairs, and conversions to them. */
#include "alu/half.h"
#include "alu/scalar.h"
#include "decode/computing.h"

static const char *const half_types[] = {"f16", "bf16", "f16x2", "bf16x2", NULL};

static int half_form_of(const char *suffix) {
    for (int i = 0; suffix && half_types[i]; i++)
        if (strcmp(suffix, half_types[i]) == 0)
            return (i & 1 ? HALF_BRAIN : 0) | (i & 2 ? HALF_PAIR : 0);
    return -1;
}

/* The first suffix that names a type, or NULL. */
static const char **next_type(struct decoder *d) {
    for (const char **suffix = d->suffixes; suffix < d->suffixes + MAX_SUFFIXES; suffix++)
        if (*suffix && (half_form_of(*suffix) >= 0 || type_named(*suffix) != TYPE_OTHER))
            return suffix;
    return NULL;
}

int claim_half_type(struct decoder *d) {
    const char **suffix = next_type(d);
    int form = suffix ? half_form_of(*suffix) : -1;
    if (form >= 0)
        *suffix = NULL;
    return form;
}

static enum type bits_of(int form) {
    return form & HALF_PAIR ? TYPE_B32 : TYPE_B16;
}

static int claim_flag(struct decoder *d, const char *suffix, enum half_form flag) {
    return claim(d, suffix) ? (int)flag : 0;
}

static bool arithmetic(struct decoder *d) {
    /* In the order of enum half_operation. */
    static const struct {
        const char *name;
        unsigned sources;
    } operations[] = {{"add", 2}, {"sub", 2}, {"mul", 2}, {"fma", 3}, {"min", 2},
                      {"max", 2}, {"neg", 1}, {"abs", 1}, {"ex2", 1}, {"tanh", 1}};
    unsigned operation = 0;
    while (operation < COUNT_OF(operations) && !is_named(d, operations[operation].name))
        operation++;
    if (operation == COUNT_OF(operations))
        return false;
    int form = claim_half_type(d);
    if (form < 0 || (operation >= HALF_EX2 && !claim(d, "approx")))
        unsupported(d, NULL);
    form |= claim_flag(d, "ftz", HALF_FLUSHES);
    if (operation <= HALF_FMA) {
        claim(d, "rn");
        form |= claim_flag(d, "sat", HALF_SATURATES) | claim_flag(d, "relu", HALF_RELU);
    } else if (operation <= HALF_MAX) {
        form |= claim_flag(d, "NaN", HALF_KEEPS_NAN) | (claim_xorsign_abs(d) ? HALF_XORS_SIGNS : 0);
    }
    require_all_claimed(d);

    const char *steps = operation < HALF_EX2 ? "h" : form & HALF_PAIR ? "ss" : "s";
    d->out.dst[0] = read_destination(d, type_bits(bits_of(form)));
    for (unsigned i = 0; i < operations[operation].sources; i++)
        d->out.src[i] = read_source(d, bits_of(form));
    emit_with_form(d, LANE_HALF_ARITHMETIC, steps, (uint32_t)form | operation);
    return true;
}

/* Claims the rest of the opcode, and gives the form without its value for true. */
static uint32_t claim_relations(struct decoder *d, int form) {
    /* A name's place is its set of relations, less one. */
    static const char *const names[] = {"lt",  "eq",  "le",  "gt",  "ne",  "ge",  "num", "nan",
                                        "ltu", "equ", "leu", "gtu", "neu", "geu", NULL};
    int relations = claim_any(d, names) + 1;
    if (!relations || form < 0)
        unsupported(d, NULL);
    form |= claim_flag(d, "ftz", HALF_FLUSHES);
    require_all_claimed(d);
    return (uint32_t)(form | relations);
}

static void read_compared(struct decoder *d, uint32_t form) {
    for (unsigned i = 0; i < 2; i++)
        d->out.src[i] = read_source(d, bits_of((int)form));
}

static void set_predicates(struct decoder *d) {
    int logic = claim_logic(d);
    uint32_t form = claim_relations(d, claim_half_type(d));
    struct operand results[2] = {read_destination(d, 1)};
    if ((form & HALF_PAIR) && reader_accept(&d->in, "|"))
        results[1] = destination(d, 1, false);
    read_compared(d, form);
    if (logic >= 0)
        d->out.src[2] = read_predicate(d);
    d->out.variant.logic = (uint8_t)(logic < 0 ? LOGIC_AND : logic);
    /* A result that is also the third source is written last. */
    unsigned first = is_variable(&d->out.src[2]) && d->out.src[2].index == results[0].index;
    for (unsigned n = 0; n < 2; n++) {
        unsigned i = n ^ first;
        if (!is_variable(&results[i]))
            continue;
        uint32_t one = (form & ~(uint32_t)HALF_PAIR) | (i ? HALF_UPPER : 0) | 1U << HALF_TRUE_SHIFT;
        d->out.lane_op = LANE_HALF_COMPARE;
        d->out.steps = "h";
        d->out.src[3] = new_literal(d->l, one, false);
        d->out.op = OP_COMPARE;
        d->out.dst[0] = results[i];
        emit(d);
    }
}

/* Combines a value that is 0 or `yes`, in each of its halves, with the next operand. */
static void combine_with_predicate(struct decoder *d, enum logic logic, struct operand result,
                                   struct operand value, uint32_t yes) {
    static const enum lane_op ops[] = {LANE_AND_32, LANE_OR_32, LANE_XOR_32};
    struct operand other = new_variable(d->l, 32), holds = read_predicate(d);
    struct operand if_true = new_literal(d->l, yes << 16 | yes, false);
    emit_part(d, LANES(LANE_SELECT_32, "i", other, if_true, new_literal(d->l, 0, false), holds));
    emit_part(d, LANES(ops[logic], "i", result, value, other));
}

static void set_value(struct decoder *d) {
    int logic = claim_logic(d), to_half = claim_half_type(d);
    enum type to = to_half < 0 ? claim_type(d) : bits_of(to_half);
    uint32_t form = claim_relations(d, claim_half_type(d));
    uint32_t yes = to_half < 0            ? 0xFFFF
                   : to_half & HALF_BRAIN ? gpux_bf16_encode(1)
                                          : gpux_f16_encode(1);
    bool widens = type_bits(to) > type_bits(bits_of((int)form));
    if (type_is_float(to) || type_bits(to) > 32 || (widens && to_half >= 0))
        unsupported(d, NULL);
    struct operand result = read_destination(d, type_bits(to));
    struct operand value = d->out.dst[0] = widens || logic >= 0 ? new_variable(d->l, 32) : result;
    read_compared(d, form);
    emit_with_form(d, LANE_HALF_COMPARE, "h", form | yes << HALF_TRUE_SHIFT);
    value.modifier = widens ? FROM_S16 : AS_IS;
    if (logic >= 0)
        combine_with_predicate(d, (enum logic)logic, result, value, yes);
    else if (widens)
        emit_part(d, LANES(LANE_MOVE_32, "i", result, value));
}

/* Every f16 and bf16 is an f32 too. */
static struct operand read_widened(struct decoder *d, int form) {
    struct operand wide = new_variable(d->l, 32);
    next_operand(d);
    struct operand narrow = source(d, TYPE_B16, true);
    emit_part(d, LANES(form & HALF_BRAIN ? LANE_BF16_TO_F32 : LANE_F16_TO_F32, "s", wide, narrow));
    return wide;
}

static enum lane_op conversion_from(enum type type) {
    if (type_is_float(type))
        return type == TYPE_F64 ? LANE_HALF_FROM_F64 : LANE_HALF_FROM_F32;
    if (type_bits(type) == 64)
        return type_is_signed(type) ? LANE_HALF_FROM_S64 : LANE_HALF_FROM_U64;
    return type_is_signed(type) ? LANE_HALF_FROM_S32 : LANE_HALF_FROM_U32;
}

static void convert_to_half(struct decoder *d, int form) {
    int from_half = claim_half_type(d), rounding = claim_rounding(d);
    int whole_rounding = from_half < 0 ? -1 : claim_whole_rounding(d);
    enum type from = from_half < 0 ? claim_type(d) : TYPE_F32;
    form |= claim_flag(d, "sat", HALF_SATURATES) | claim_flag(d, "relu", HALF_RELU) |
            claim_flag(d, "satfinite", HALF_FINITE);
    d->out.flushed_sources = claim(d, "ftz") && from == TYPE_F32 ? 2 : 0;
    require_all_claimed(d);
    if (from < TYPE_U8 || (from_half >= 0 && ((from_half | form) & HALF_PAIR)) ||
        ((form & HALF_PAIR) && from != TYPE_F32))
        unsupported(d, NULL);

    next_operand(d);
    d->out.dst[0] = destination(d, type_bits(bits_of(form)), true);
    if (d->out.dst[0].wide)
        unsupported(d, "into a 64-bit register");
    if (from_half >= 0) {
        d->out.src[0] = read_widened(d, from_half);
    } else {
        next_operand(d);
        d->out.src[0] = source(d, from, !type_is_float(from));
        d->out.src[0].modifier = (uint8_t)extension_of(from);
    }
    if (whole_rounding >= 0)
        emit_part(d, LANES(LANE_ROUND_F32, "s", d->out.src[0], d->out.src[0],
                           new_literal(d->l, (uint64_t)whole_rounding, false)));
    if (form & HALF_PAIR)
        d->out.src[1] = read_source(d, TYPE_F32);
    emit_with_form(d, conversion_from(from), "s",
                   (uint32_t)(form | (rounding < 0 ? ROUND_NEAREST : rounding)));
}

/* The type of the sources is the last that the opcode names. */
static bool has_half_sources(const struct decoder *d) {
    for (const char *const *suffix = d->suffixes + MAX_SUFFIXES; suffix-- > d->suffixes;)
        if (*suffix && (half_form_of(*suffix) >= 0 || type_named(*suffix) != TYPE_OTHER))
            return half_form_of(*suffix) >= 0;
    return false;
}

/* From a half to any other type is an ordinary conversion. */
static bool convert(struct decoder *d) {
    int form = claim_half_type(d);
    if (form >= 0)
        convert_to_half(d, form);
    return form >= 0;
}

bool decode_half(struct decoder *d) {
    if (is_named(d, "cvt"))
        return decode_small_formats(d) || convert(d);
    if (!has_half_sources(d))
        return false;
    if (is_named(d, "setp"))
        set_predicates(d);
    else if (is_named(d, "set"))
        set_value(d);
    else
        return arithmetic(d);
    return true;
}
