/* Arithmetic and comparisons on f16 and bf16, singly and in pairs, and conversions to them. */
#include "alu/half.h"
#include "alu/scalar.h"
#include "decode/decoder.h"

#define HALF_TYPES "f16 bf16 f16x2 bf16x2"

static bool is_type(const char *suffix) {
    return suffix && (index_in(HALF_TYPES, suffix) >= 0 || type_named(suffix) != TYPE_OTHER);
}

int claim_half_type(struct decoder *d) {
    const char **suffix = d->suffixes;
    while (suffix < d->suffixes + MAX_SUFFIXES - 1 && !is_type(*suffix))
        suffix++;
    int index = *suffix ? index_in(HALF_TYPES, *suffix) : -1;
    if (index < 0)
        return -1;
    *suffix = NULL;
    return (index & 1 ? HALF_BRAIN : 0) | (index & 2 ? HALF_PAIR : 0);
}

static enum type bits_of(int form) {
    return form & HALF_PAIR ? TYPE_B32 : TYPE_B16;
}

static int claim_flag(struct decoder *d, const char *suffix, enum half_form flag) {
    return claim(d, suffix) ? (int)flag : 0;
}

/* In the order of enum half_operation. */
#define OPERATIONS "add sub mul fma min max neg abs ex2 tanh"

static void arithmetic(struct decoder *d) {
    unsigned operation = (unsigned)index_in(OPERATIONS, d->name);
    int form = claim_half_type(d);
    refuse_if(d, form < 0 || (operation >= HALF_EX2 && !claim(d, "approx")));
    form |= claim_flag(d, "ftz", HALF_FLUSHES);
    if (operation <= HALF_FMA) {
        d->out.may_fuse = !claim(d, "rn");
        form |= claim_flag(d, "sat", HALF_SATURATES) | claim_flag(d, "relu", HALF_RELU);
    } else if (operation <= HALF_MAX) {
        form |= claim_flag(d, "NaN", HALF_KEEPS_NAN) | (claim_xorsign_abs(d) ? HALF_XORS_SIGNS : 0);
    }

    const char *steps = operation < HALF_EX2 ? "h" : form & HALF_PAIR ? "ss" : "s";
    if (operation == HALF_MIN || operation == HALF_MAX)
        steps = "i";
    unsigned sources = operation == HALF_FMA ? 3 : operation <= HALF_MAX ? 2 : 1;
    read_operands(d, type_bits(bits_of(form)), bits_of(form), sources);
    set_op_with_form(d, LANE_HALF_ARITHMETIC, steps, (uint32_t)form | operation);
}

/* Claims the rest of the opcode, and gives the form without its value for true. */
static uint32_t claim_relations(struct decoder *d, int form) {
    /* A name's index is its set of relations, less one. */
    unsigned relations = require(d, "lt eq le gt ne ge num nan ltu equ leu gtu neu geu") + 1;
    refuse_if(d, form < 0);
    return (uint32_t)(form | claim_flag(d, "ftz", HALF_FLUSHES)) | relations;
}

static void read_compared(struct decoder *d, uint32_t form) {
    for (unsigned i = 0; i < 2; i++)
        d->out.src[i] = read_source(d, bits_of((int)form));
}

static void set_predicates(struct decoder *d) {
    bool combines = claim_logic(d);
    uint32_t form = claim_relations(d, claim_half_type(d));
    struct operand results[2] = {read_destination(d, 1)};
    if (form & HALF_PAIR)
        results[1] = second_result(d);
    read_compared(d, form);
    if (combines)
        d->out.src[2] = read_predicate(d);
    /* A result that is also the third source is written last. */
    unsigned first = is_variable(&d->out.src[2]) && d->out.src[2].index == results[0].index;
    for (unsigned n = 0; n < 2; n++) {
        unsigned i = n ^ first;
        if (!is_variable(&results[i]))
            continue;
        uint32_t one = (form & ~(uint32_t)HALF_PAIR) | (i ? HALF_UPPER : 0) | 1U << HALF_TRUE_SHIFT;
        set_op(d, OP_COMPARE, LANE_HALF_COMPARE, "h");
        d->out.src[3] = immediate(d, one);
        d->out.dst[0] = results[i];
        emit(d);
    }
}

/* Combines a value that is 0 or `yes`, in each of its halves, with the next operand. */
static void combine_with_predicate(struct decoder *d, enum logic logic, struct operand result,
                                   struct operand value, uint32_t yes) {
    static const enum lane_op ops[] = {LANE_AND_32, LANE_OR_32, LANE_XOR_32};
    struct operand other = new_variable(d->l, 32), holds = read_predicate(d);
    struct operand if_true = immediate(d, yes << 16 | yes);
    emit_part(d, LANES(LANE_SELECT_32, "i", other, if_true, immediate(d, 0), holds));
    emit_part(d, LANES(ops[logic], "i", result, value, other));
}

void set_from_halves(struct decoder *d) {
    int logic = claim_any(d, LOGICS), to_half = claim_half_type(d);
    enum type to = to_half < 0 ? claim_type(d) : bits_of(to_half);
    uint32_t form = claim_relations(d, claim_half_type(d));
    uint32_t yes = to_half < 0            ? 0xFFFF
                   : to_half & HALF_BRAIN ? gpux_bf16_encode(1)
                                          : gpux_f16_encode(1);
    bool widens = type_bits(to) > type_bits(bits_of((int)form));
    refuse_if(d, type_is_float(to) || type_bits(to) > 32 || (widens && to_half >= 0));
    struct operand result = read_destination(d, type_bits(to));
    struct operand value = d->out.dst[0] = widens || logic >= 0 ? new_variable(d->l, 32) : result;
    read_compared(d, form);
    set_op_with_form(d, LANE_HALF_COMPARE, "h", form | yes << HALF_TRUE_SHIFT);
    emit(d);
    value.modifier = widens ? FROM_S16 : AS_IS;
    if (logic >= 0)
        combine_with_predicate(d, (enum logic)logic, result, value, yes);
    else if (widens)
        emit_part(d, LANES(LANE_MOVE_32, "i", result, value));
}

static enum lane_op conversion_from(enum type type) {
    if (type_is_float(type))
        return type == TYPE_F64 ? LANE_HALF_FROM_F64 : LANE_HALF_FROM_F32;
    if (type_bits(type) == 64)
        return type_is_signed(type) ? LANE_HALF_FROM_S64 : LANE_HALF_FROM_U64;
    return type_is_signed(type) ? LANE_HALF_FROM_S32 : LANE_HALF_FROM_U32;
}

void convert_to_half(struct decoder *d, int form) {
    int from_half = claim_half_type(d), rounding = claim_any(d, ROUNDINGS);
    int whole_rounding = from_half < 0 ? -1 : claim_any(d, INTEGER_ROUNDINGS);
    enum type from = from_half < 0 ? claim_type(d) : TYPE_F32;
    form |= claim_flag(d, "sat", HALF_SATURATES) | claim_flag(d, "relu", HALF_RELU) |
            claim_flag(d, "satfinite", HALF_FINITE);
    d->out.flushed_sources = claim(d, "ftz") && from == TYPE_F32 ? 2 : 0;
    refuse_if(d, from < TYPE_U8 || (from_half >= 0 && ((from_half | form) & HALF_PAIR)) ||
                     ((form & HALF_PAIR) && from != TYPE_F32));

    next_operand(d);
    d->out.dst[0] = destination(d, type_bits(bits_of(form)), true);
    if (d->out.dst[0].wide)
        unsupported(d, "into a 64-bit register");
    next_operand(d);
    if (from_half >= 0) {
        /* Every f16 and bf16 is an f32 too. */
        enum lane_op widen = from_half & HALF_BRAIN ? LANE_BF16_TO_F32 : LANE_F16_TO_F32;
        d->out.src[0] = COMPUTE(d, 32, widen, "s", source(d, TYPE_B16, true));
    } else {
        d->out.src[0] = source(d, from, !type_is_float(from));
        d->out.src[0].modifier = (uint8_t)extension_of(from);
    }
    if (whole_rounding >= 0)
        emit_part(d, LANES(LANE_ROUND_F32, "s", d->out.src[0], d->out.src[0],
                           immediate(d, (uint64_t)whole_rounding)));
    if (form & HALF_PAIR)
        d->out.src[1] = read_source(d, TYPE_F32);
    set_op_with_form(d, conversion_from(from), "s",
                     (uint32_t)(form | (rounding < 0 ? ROUND_NEAREST : rounding)));
}

/* The type of the sources is the last that the opcode names. */
bool has_half_sources(const struct decoder *d) {
    for (const char *const *suffix = d->suffixes + MAX_SUFFIXES; suffix-- > d->suffixes;)
        if (is_type(*suffix))
            return index_in(HALF_TYPES, *suffix) >= 0;
    return false;
}

const struct opcode half_opcodes[] = {
    {"setp", HALF_TYPES, set_predicates}, {OPERATIONS, HALF_TYPES, arithmetic}, {0}};
