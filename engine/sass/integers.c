/* Integer sums, products and extremes. Only the forms with a carry need an OP_SUM. */
#include "alu/machine.h"
#include "alu/packed.h"
#include "sass/decoder.h"

static bool is_zero(const struct sass_decoder *d, struct operand operand) {
    return is_literal(d, operand, 0);
}

/* Gives whether there is any. */
static bool take_carries_out(struct sass_decoder *d, unsigned most) {
    for (unsigned i = 1; i <= most && next_is(d, ARGUMENT_PREDICATE); i++)
        d->out.dst[i] = take_predicate_result(d);
    return d->out.dst[1].kind != OPERAND_NONE || d->out.dst[2].kind != OPERAND_NONE;
}

/* The first term is the lane op that has been set, and takes the sign that src 0 has. */
static void make_sum(struct sass_decoder *d, struct operand b, struct operand c,
                     unsigned carries_in) {
    struct ir_instruction *out = &d->out;
    out->op = OP_SUM;
    out->variant.sum_form = (out->src[0].modifier == INVERTED ? SUM_INVERTS : 0) |
                            (out->src[0].modifier == NEGATED_INTEGER ? SUM_NEGATES : 0) |
                            (b.wide ? SUM_WIDE : 0);
    out->src[0].modifier = AS_IS;
    out->src[ADDENDS] = b;
    out->src[ADDENDS + 1] = c;
    for (unsigned i = 0; i < 2; i++)
        out->src[CARRIES + i] = i < carries_in ? take_predicate(d) : truth(false);
}

/* The simplest lane op for a sum, which is also the easiest for sampling to follow. */
static void add_terms(struct sass_decoder *d, const struct operand *terms, unsigned count) {
    struct ir_instruction *out = &d->out;
    unsigned kept = 0, signs = 0;
    for (unsigned pass = 0; pass < 2; pass++) { /* those that are subtracted come last */
        for (unsigned i = 0; i < count; i++) {
            if (is_zero(d, terms[i]) || (terms[i].modifier == NEGATED_INTEGER) != pass)
                continue;
            signs |= pass << kept;
            out->src[kept] = terms[i];
            out->src[kept++].modifier = pass ? AS_IS : terms[i].modifier;
        }
    }
    for (unsigned i = kept; i < 3; i++)
        out->src[i] = literal_word(d, 0);
    out->src[3] = literal_word(d, signs);
    set_lane_op(d, OP_LANES,
                kept < 2                ? (signs ? LANE_NEG_32 : LANE_MOVE_32)
                : kept > 2 || signs & 1 ? LANE_ADD_3
                : signs                 ? LANE_SUB_32
                                        : LANE_ADD_32,
                "i");
}

static void add_three(struct sass_decoder *d) {
    bool extends = take(d, "X");
    struct operand terms[3];
    d->out.dst[0] = take_result(d, false);
    bool carries = take_carries_out(d, 2);
    for (unsigned i = 0; i < 3; i++)
        terms[i] = take_value(d, VALUE_I32);
    if (!extends && !carries) {
        add_terms(d, terms, 3);
        return;
    }
    set_lane_op(d, OP_LANES, LANE_MOVE_32, "i");
    d->out.src[0] = terms[0];
    make_sum(d, terms[1], terms[2], extends ? 2 : 0);
}

static void add_two(struct sass_decoder *d) {
    struct operand *src = d->out.src;
    take_words(d, 2);
    add_terms(d, (struct operand[]){src[0], src[1]}, 2);
}

/* A negation is of each half. */
static void add_pairs(struct sass_decoder *d) {
    struct operand *src = d->out.src;
    take_one_of(d, "16x2");
    take_words(d, 2);
    expect(d, src[0].modifier == AS_IS && src[1].modifier != INVERTED);
    set_lane_op(d, OP_LANES, src[1].modifier == AS_IS ? LANE_ADD_PAIRS : LANE_SUB_PAIRS, "i");
    src[1].modifier = AS_IS;
}

/* With .HI it shifts the pair of c and a, and takes the upper word. */
static void shift_and_add(struct sass_decoder *d) {
    struct operand *src = d->out.src;
    bool is_high = take(d, "HI"), extends = take(d, "X"), by_sign = is_high && take(d, "SX32");
    d->out.dst[0] = take_result(d, false);
    bool carries = take_carries_out(d, 1);
    src[0] = take_value(d, VALUE_I32);
    src[1] = take_value(d, VALUE_I32);
    src[2] = is_high && !by_sign ? take_value(d, VALUE_I32) : literal_word(d, 0);
    src[3] = literal_word(d, take_number(d, 31));
    set_lane_op(d, OP_LANES,
                by_sign   ? LANE_SIGN_SHIFT_ADD
                : is_high ? LANE_HIGH_SHIFT_ADD
                          : LANE_SHIFT_ADD,
                "i");
    if (extends || carries || src[0].modifier != AS_IS) {
        make_sum(d, src[1], literal_word(d, 0), extends);
        src[1] = literal_word(d, 0);
    }
}

/* ptxas also moves, adds and shifts with IMAD, to use its pipe. */
static void multiply_words(struct sass_decoder *d, bool has_carry, bool extends) {
    struct operand *src = d->out.src, addend = src[2];
    bool is_trivial = is_zero(d, src[0]) || is_literal(d, src[1], 1);
    set_lane_op(d, OP_LANES, is_trivial ? LANE_MOVE_32 : LANE_MUL_32, "i");
    if (has_carry) {
        src[2] = literal_word(d, 0);
        make_sum(d, addend, literal_word(d, 0), extends);
    } else if (is_trivial) {
        add_terms(d, (struct operand[]){src[0], addend}, 2);
    } else if (addend.modifier == NEGATED_INTEGER) {
        d->out.lane_op = LANE_MSUB_32;
        src[2].modifier = AS_IS;
    } else if (!is_zero(d, addend)) {
        d->out.lane_op = LANE_MAD_32;
    }
}

static void multiply(struct sass_decoder *d) {
    enum { LOW = -1, WIDE, HIGH };
    struct operand *src = d->out.src;
    int part = take_which(d, "WIDE HI");
    bool is_signed = !take(d, "U32"), extends = take(d, "X");
    take(d, "MOV IADD SHL");
    d->out.dst[0] = take_result(d, part == WIDE);
    bool has_carry = take_carries_out(d, 1) || extends;
    src[0] = take_value(d, VALUE_I32);
    src[1] = take_value(d, VALUE_I32);
    src[2] = take_value(d, part == LOW ? VALUE_I32 : VALUE_I64);
    expect(d, src[0].modifier == AS_IS && src[1].modifier == AS_IS);
    if (part == LOW) {
        multiply_words(d, has_carry, extends);
    } else if (has_carry || src[2].modifier != AS_IS) {
        set_lane_op(d, OP_LANES, LANE_MUL_WIDE_U32 + is_signed, "i");
        make_sum(d, src[2], literal_word(d, 0), extends);
        src[2] = literal_word(d, 0);
    } else {
        set_lane_op(
            d, OP_LANES,
            (part == WIDE ? LANE_MAD_WIDE_U32 : LANE_MAD_WIDE_HIGH_U32) + (unsigned)is_signed, "i");
    }
}

static void dot(struct sass_decoder *d) {
    bool of_bytes = take_one_of(d, "2A 4A");
    unsigned form = !of_bytes && take_one_of(d, "LO HI") ? DOT_HIGH_BYTES : 0;
    form |= take_one_of(d, of_bytes ? "U8 S8" : "U16 S16") ? DOT_SIGNED_A : 0;
    form |= take_one_of(d, "U8 S8") ? DOT_SIGNED_B : 0;
    set_lane_op(d, OP_LANES, of_bytes ? LANE_DOT_4 : LANE_DOT_2, "i");
    take_words(d, 3);
    d->out.src[3] = literal_word(d, form);
}

static void absolute(struct sass_decoder *d) {
    set_lane_op(d, OP_LANES, LANE_ABS_32, "i");
    take_words(d, 1);
}

static void absolute_difference(struct sass_decoder *d) {
    set_lane_op(d, OP_LANES, take(d, "U32") ? LANE_SAD_U32 : LANE_SAD_S32, "i");
    take_words(d, 3);
}

/* Each result predicate says whether its half is from the first source, the lower half first. */
static void choose_pairs(struct sass_decoder *d, bool is_signed) {
    struct ir_instruction *out = &d->out;
    set_lane_op(d, OP_TEST, LANE_CHOICE_OF_PAIRS, "i");
    out->comparison_form = COMPARE_TWICE;
    out->dst[0] = take_result(d, false);
    take_carries_out(d, 2);
    for (unsigned i = 0; i < 2; i++) {
        out->src[i] = take_value(d, VALUE_I32);
        expect(d, out->src[i].modifier == AS_IS);
    }
    struct operand is_least = take_predicate(d);
    expect(d, is_least.index == FALSE_PREDICATE);
    out->src[3] = literal_word(d, (is_signed ? SIGNED_PAIRS : 0U) ^
                                      (is_truth(is_least, true) ? 0U : FALLING_PAIRS));
}

/* The predicate asks for the least. */
static void extreme_integer(struct sass_decoder *d) {
    enum { S32 = -1, U32, U16X2, S16X2 };
    struct operand *src = d->out.src;
    int type = take_which(d, "U32 U16x2 S16x2");
    bool is_signed = type == S32 || type == S16X2, has_three = is_opcode(d, "VIMNMX3 VIADDMNMX");
    if (type >= U16X2 && !has_three && d->line->arguments[1].kind == ARGUMENT_PREDICATE) {
        choose_pairs(d, is_signed);
        return;
    }
    unsigned form = (is_opcode(d, "VIADDMNMX") ? THREE_ADDS : 0) |
                    (type >= U16X2 ? THREE_PAIRS : 0) | (take(d, "RELU") ? THREE_RELU : 0);
    take_words(d, has_three ? 3 : 2);
    src[3] = take_predicate(d);
    bool is_least = is_truth(src[3], true), is_known = is_least || is_truth(src[3], false);
    if (!form && !has_three) {
        unsigned op = !is_known ? LANE_MIN_OR_MAX_U32 : is_least ? LANE_MIN_U32 : LANE_MAX_U32;
        set_lane_op(d, OP_LANES, op + is_signed, "i");
        src[3] = is_known ? (struct operand){0} : src[3];
        return;
    }
    expect(d, is_known && (type < U16X2 || (src[0].modifier == AS_IS && src[1].modifier == AS_IS)));
    set_lane_op(d, OP_LANES, LANE_EXTREME_OF_3, "i");
    src[2] = has_three ? src[2] : src[1];
    src[3] =
        literal_word(d, form | (is_signed ? THREE_SIGNED : 0) | (is_least ? 0 : THREE_GREATER));
}

const struct sass_opcode sass_integers[] = {
    {"IADD3 UIADD3", NULL, add_three},
    {"VIADD", "16x2", add_pairs},
    {"VIADD", NULL, add_two},
    {"LEA ULEA", NULL, shift_and_add},
    {"IMAD UIMAD", NULL, multiply},
    {"IDP", NULL, dot},
    {"IABS", NULL, absolute},
    {"VABSDIFF", NULL, absolute_difference},
    {"IMNMX VIMNMX VIMNMX3 VIADDMNMX", NULL, extreme_integer},
    {0}};
