/* Arithmetic and comparisons on f16 and bf16. */
#include "sass/formats.h"

enum { NEGATIVE_ZERO = 0x8000 };

static uint32_t take_pair_form(struct sass_decoder *d) {
    return HALF_PAIR | take_flag(d, "BF16_V2", HALF_BRAIN) | take_flag(d, "FTZ", HALF_FLUSHES);
}

static void take_pairs(struct sass_decoder *d, uint32_t form, unsigned count) {
    for (unsigned i = 0; i < count; i++)
        d->out.src[i] = take_pair(d, form);
}

/* ptxas loads constants with HFMA2, to use its pipe. */
static bool fold_literals(struct sass_decoder *d, uint32_t form, unsigned count) {
    uint64_t bits[3] = {0};
    for (unsigned i = 0; i < count; i++)
        if (!literal_of(d->l, d->out.src[i], &bits[i]))
            return false;
    d->out.lane_op = LANE_MOVE_32;
    d->out.added_floats = 0;
    d->out.src[0] = literal_word(
        d, half_arithmetic((uint32_t)bits[0], (uint32_t)bits[1], (uint32_t)bits[2], form));
    return true;
}

/* Sums and products are a * 1 + b and a * b - 0, as those lane ops are far faster. */
static void use_plain_fma(struct sass_decoder *d, enum half_operation operation, uint32_t format) {
    struct operand *src = d->out.src;
    d->out.lane_op = format == HALF_BRAIN ? LANE_FMA_BF16_PAIRS : LANE_FMA_F16_PAIRS;
    if (operation == HALF_ADD) {
        src[2] = src[1];
        src[1] = literal_word(d, half_convert(1, 1, format | HALF_PAIR));
    } else if (operation == HALF_MUL) {
        src[2] = literal_word(d, NEGATIVE_ZERO * 0x10001U);
    }
}

static void arithmetic(struct sass_decoder *d) {
    enum half_operation operation = is_opcode(d, "HADD2 HADD2_32I")   ? HALF_ADD
                                    : is_opcode(d, "HMUL2 HMUL2_32I") ? HALF_MUL
                                                                      : HALF_FMA;
    uint32_t form = operation | take_pair_form(d) | take_flag(d, "SAT", HALF_SATURATES) |
                    take_flag(d, "RELU", HALF_RELU);
    unsigned count = operation == HALF_FMA ? 3 : 2;
    if (take(d, "OOB"))
        refuse_line(d, "it tests for a NaN that only TMA makes");
    take(d, "MMA");
    set_lane_op(d, OP_LANES, LANE_HALF_ARITHMETIC, "h");
    d->out.dst[0] = take_result(d, false);
    take_pairs(d, form, count);
    d->out.src[3] = literal_word(d, form);
    if (operation != HALF_MUL)
        d->out.added_floats = form & HALF_BRAIN ? GPUX_ADDS_BF16 : GPUX_ADDS_F16;
    if (!fold_literals(d, form, count) && !(form & (HALF_FLUSHES | HALF_SATURATES | HALF_RELU)))
        use_plain_fma(d, operation, form & HALF_BRAIN);
}

static bool is_negative_zero(const struct sass_decoder *d, struct operand pair) {
    uint64_t bits;
    return literal_of(d->l, pair, &bits) && (uint16_t)bits == NEGATIVE_ZERO;
}

/* Of the lower halves. With -0 for one of them, it is how ptxas converts the other. */
static void add_to_f32(struct sass_decoder *d) {
    struct operand *src = d->out.src;
    take_one_of(d, "F32");
    d->out.saturates = take(d, "SAT");
    d->out.dst[0] = take_result(d, false);
    take_pairs(d, 0, 2);
    if (is_negative_zero(d, src[0]) || is_negative_zero(d, src[1])) {
        set_lane_op(d, OP_LANES, LANE_F16_TO_F32, "h");
        src[0] = src[is_negative_zero(d, src[0])];
        src[0].modifier = src[0].modifier == (SELECTS_PAIR | PAIR_H0_H0) ? AS_IS : src[0].modifier;
        src[1] = (struct operand){0};
        return;
    }
    set_lane_op(d, OP_LANES, LANE_ADD_F32, "h");
    for (unsigned i = 0; i < 2; i++)
        src[i] = widened(d, src[i], 0);
}

/* The predicate asks for the lesser. */
static void extreme_pair(struct sass_decoder *d) {
    struct operand *src = d->out.src;
    uint32_t form = take_pair_form(d) | take_flag(d, "NAN", HALF_KEEPS_NAN) |
                    take_flag(d, "XORSIGN", HALF_XORS_SIGNS);
    set_lane_op(d, OP_LANES, LANE_HALF_MIN_OR_MAX, "i");
    d->out.dst[0] = take_result(d, false);
    take_pairs(d, form, 2);
    src[2] = take_predicate(d);
    src[3] = literal_word(d, form);
    if (form & HALF_XORS_SIGNS) /* of the operands as they are, and it compares their sizes */
        for (unsigned i = 0; i < 2; i++)
            src[i].modifier &= (uint8_t)~PAIR_ABSOLUTE;
}

static void extreme_of_three(struct sass_decoder *d) {
    uint32_t form = take_pair_form(d) | take_flag(d, "NAN", HALF_KEEPS_NAN);
    set_lane_op(d, OP_LANES, LANE_HALF_EXTREME_OF_3, "i");
    d->out.dst[0] = take_result(d, false);
    take_pairs(d, form, 3);
    struct operand is_least = take_predicate(d);
    expect(d, is_least.index == FALSE_PREDICATE);
    d->out.src[3] = literal_word(d, form | (is_truth(is_least, true) ? HALF_MIN : HALF_MAX));
}

/* Takes the sources, and gives the form without its value for true. */
static uint32_t take_comparison(struct sass_decoder *d) {
    uint32_t form = take_pair_form(d) | take_one_of(d, COMPARISONS);
    take_pairs(d, form, 2);
    d->out.src[2] = take_predicate(d);
    d->out.variant.logic = (uint8_t)take_one_of(d, "AND OR XOR");
    return form;
}

static void compare_to_values(struct sass_decoder *d) {
    set_lane_op(d, OP_LANES, LANE_HALF_COMPARE_WITH, "h");
    d->out.dst[0] = take_result(d, false);
    uint32_t form = take_comparison(d);
    uint32_t yes = take(d, "BF") ? half_convert(1, 0, form & HALF_BRAIN) : UINT16_MAX;
    d->out.src[3] = literal_word(d, form | (uint32_t)d->out.variant.logic << HALF_LOGIC_SHIFT |
                                        yes << HALF_TRUE_SHIFT);
}

/* The first predicate is for the lower halves. */
static void compare_to_predicates(struct sass_decoder *d) {
    set_lane_op(d, OP_COMPARE, LANE_HALF_COMPARE_EACH, "h");
    d->out.comparison_form = COMPARE_TWICE;
    d->out.dst[0] = take_predicate_result(d);
    d->out.dst[1] = take_predicate_result(d);
    d->out.src[3] = literal_word(d, take_comparison(d) | 1U << HALF_TRUE_SHIFT);
}

static void multi_function(struct sass_decoder *d) {
    uint32_t form =
        (HALF_EX2 + take_one_of(d, "EX2 TANH")) | (take_one_of(d, "F16 BF16") ? HALF_BRAIN : 0U);
    set_lane_op(d, OP_LANES, LANE_HALF_ARITHMETIC, "s");
    d->out.dst[0] = take_result(d, false);
    d->out.src[0] = take_half(d, form);
    d->out.src[3] = literal_word(d, form | (form == (HALF_EX2 | HALF_BRAIN) ? HALF_FLUSHES : 0U));
}

const struct sass_opcode sass_halves[] = {
    {"HADD2", "F32", add_to_f32},
    {"HADD2 HMUL2 HFMA2 HADD2_32I HMUL2_32I HFMA2_32I", NULL, arithmetic},
    {"HMNMX2", NULL, extreme_pair},
    {"VHMNMX", NULL, extreme_of_three},
    {"HSET2", NULL, compare_to_values},
    {"HSETP2", NULL, compare_to_predicates},
    {"MUFU", "F16 BF16", multi_function},
    {0}};
