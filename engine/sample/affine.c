/* What arithmetic does to a value that is affine in the block's coordinates. */
#include "alu/machine.h"
#include "exec/internal.h"
#include "exec/lane_ops.h"
#include "sample/origins.h"

enum shape {
    SCRAMBLES,
    ADDS,
    MULTIPLIES,
    SHIFTS_LEFT,
    SHIFTS_AND_ADDS,
    DIVIDES,
    ADDS_UPPER_BITS,
    CLAMPS,
    COMPARES,
    SELECTS,

    /* Only machine code has these. */
    MULTIPLIES_TO_PAIR,
    SHIFTS_PAIR,
    GIVES_SIGN,
    CLAMPS_THREE,
    COMPARES_UPPER_WORDS
};

/* A factor of this size is a reciprocal, so the product's upper word is a quotient. */
enum { LEAST_RECIPROCAL = 1 << 24 };

struct operation {
    const struct thread_warp *warp;
    const struct operand *src;
    const enum origin *of; /* by source */
    uint64_t lanes, *sides;
    enum shape shape;
};

#define BOTH_WIDTHS(name) \
    case LANE_##name##32: \
    case LANE_##name##64

static enum shape shape_of(const struct instruction *instruction) {
    // clang-format off
    switch (instruction->lane_op) {
    BOTH_WIDTHS(MOVE_): BOTH_WIDTHS(ADD_): BOTH_WIDTHS(SUB_): BOTH_WIDTHS(NEG_): BOTH_WIDTHS(NOT_):
    case LANE_ADD_3: case LANE_ADD_WIDE_U32: case LANE_ADD_WIDE_S32:
    case LANE_WIDEN_U32: case LANE_WIDEN_S32: return ADDS;
    BOTH_WIDTHS(MUL_): BOTH_WIDTHS(MAD_): case LANE_MUL_WIDE_U32: case LANE_MUL_WIDE_S32:
    case LANE_MSUB_32: case LANE_MAD_64_BY_U32:
    case LANE_MAD_WIDE_U32: case LANE_MAD_WIDE_S32: return MULTIPLIES;
    BOTH_WIDTHS(SHL_): return SHIFTS_LEFT;
    case LANE_SHIFT_ADD: return SHIFTS_AND_ADDS;
    case LANE_HIGH_SHIFT_ADD: case LANE_SIGN_SHIFT_ADD: return ADDS_UPPER_BITS;
    case LANE_FUNNEL_RIGHT_64:
    BOTH_WIDTHS(SHR_U): BOTH_WIDTHS(SHR_S): BOTH_WIDTHS(DIV_U): BOTH_WIDTHS(DIV_S): return DIVIDES;
    BOTH_WIDTHS(MIN_U): BOTH_WIDTHS(MIN_S): BOTH_WIDTHS(MAX_U): BOTH_WIDTHS(MAX_S): return CLAMPS;
    BOTH_WIDTHS(EQ_): BOTH_WIDTHS(LT_U): BOTH_WIDTHS(LT_S): BOTH_WIDTHS(LE_U): BOTH_WIDTHS(LE_S):
        return COMPARES;
    BOTH_WIDTHS(SELECT_): return SELECTS;
    default: return SCRAMBLES;
    }
    // clang-format on
}

/* ptxas inverts with a truth table, and rounds down to a power of two with a mask. */
static enum shape shape_in_machine_code(const struct thread_warp *warp) {
    enum { NOT_A = ROWS_A ^ 0xFF, NOT_B = ROWS_B ^ 0xFF, NOT_C = ROWS_C ^ 0xFF };
    const struct operand *src = warp->next->src;
    uint32_t b = src[1].kind == OPERAND_CONSTANT ? uniform_value(warp, &src[1]) : 1;
    uint32_t form = src[3].kind == OPERAND_CONSTANT ? uniform_value(warp, &src[3]) : 0;
    // clang-format off
    switch (warp->next->lane_op) {
    case LANE_MUL_WIDE_U32: case LANE_MUL_WIDE_S32: case LANE_MAD_WIDE_U32: case LANE_MAD_WIDE_S32:
    case LANE_MAD_WIDE_HIGH_U32: case LANE_MAD_WIDE_HIGH_S32: return MULTIPLIES_TO_PAIR;
    case LANE_SHIFT_PAIR: return SHIFTS_PAIR;
    case LANE_SHR_U32: case LANE_SHR_S32: return b == 31 ? GIVES_SIGN : DIVIDES;
    case LANE_AND_32: return count_bits(0 - b) == 1 ? DIVIDES : SCRAMBLES;
    case LANE_LOOKUP_3: return form == NOT_A || form == NOT_B || form == NOT_C ? ADDS : SCRAMBLES;
    case LANE_EXTREME_OF_3: return form & THREE_PAIRS ? SCRAMBLES : CLAMPS_THREE;
    case LANE_EQ_EXTENDED: case LANE_LT_EXTENDED_U32: case LANE_LT_EXTENDED_S32:
        return COMPARES_UPPER_WORDS;
    default: return shape_of(warp->next);
    }
    // clang-format on
}

static int64_t signed_value(const struct operation *o, unsigned source, uint64_t lane) {
    const struct operand *operand = &o->src[source];
    uint64_t bits = view_get(view_of(o->warp, operand), lane);
    if (operand->modifier == INVERTED || operand->modifier == NEGATED_INTEGER)
        bits = ~bits + (operand->modifier == NEGATED_INTEGER);
    return operand->wide ? (int64_t)bits : (int32_t)bits;
}

static void note_sign(const struct operation *o, unsigned source) {
    uint64_t negative = 0;
    EACH_BIT (lane, o->lanes)
        negative |= (uint64_t)(signed_value(o, source, lane) < 0) << lane;
    *o->sides = hash_on(*o->sides, negative);
}

/* Compares two sources; with `adds`, the next one is added to the first. The signs count too, as an
 * unsigned comparison of a negative number is not monotone. */
static void note_order(const struct operation *o, unsigned first, unsigned second, bool adds) {
    uint64_t below = 0, above = 0, a_negative = 0, b_negative = 0;
    EACH_BIT (lane, o->lanes) {
        int64_t a = signed_value(o, first, lane), b = signed_value(o, second, lane);
        a = adds ? (int32_t)(uint32_t)(a + signed_value(o, first + 1, lane)) : a;
        below |= (uint64_t)(a < b) << lane;
        above |= (uint64_t)(a > b) << lane;
        a_negative |= (uint64_t)(a < 0) << lane;
        b_negative |= (uint64_t)(b < 0) << lane;
    }
    *o->sides = hash_on(hash_on(hash_on(hash_on(*o->sides, below), above), a_negative), b_negative);
}

/* A product that wraps round, as a hash's does, is not affine. */
static bool wraps(const struct operation *o, bool wide) {
    bool is_shift = o->shape == SHIFTS_LEFT || o->shape == SHIFTS_AND_ADDS;
    int128 limit = (int128)1 << (wide ? 63 : 31);
    EACH_BIT (lane, o->lanes) {
        int64_t b = signed_value(o, o->shape == SHIFTS_AND_ADDS ? 3 : 1, lane);
        int128 product = signed_value(o, 0, lane) * (is_shift ? (int128)1 << (b & 63) : b);
        if (product >= limit || product < -limit)
            return true;
    }
    return false;
}

static enum origin origin_of_sum(enum origin a, enum origin b) {
    enum origin worse = worse_origin(a, b);
    return worse == FROM_MONOTONE && a && b ? FROM_BLOCK : worse;
}

static enum origin origin_of_quotient(const struct operation *o, bool is_just_sign) {
    if (!o->of[0])
        return FROM_LAUNCH;
    note_sign(o, 0);
    return is_just_sign ? FROM_LAUNCH : FROM_MONOTONE;
}

static enum origin origin_of_shifted_pair(const struct operation *o) {
    uint32_t form = uniform_value(o->warp, &o->src[3]);
    if (o->of[1] || (o->of[2] && o->of[2] != FROM_UPPER_WORD) || o->of[0] == FROM_UPPER_WORD)
        return FROM_BLOCK;
    if (form & SHIFT_GIVES_HIGH)
        return FROM_UPPER_WORD;
    note_sign(o, 0);
    return form & SHIFT_LEFT ? FROM_BLOCK : FROM_MONOTONE;
}

static void note_order_of_three(const struct operation *o) {
    bool adds = uniform_value(o->warp, &o->src[3]) & THREE_ADDS;
    note_order(o, 0, 2, adds);
    if (!adds) {
        note_order(o, 0, 1, false);
        note_order(o, 1, 2, false);
    }
}

static enum origin origin_of_comparison(const struct operation *o) {
    note_order(o, 0, 1, false);
    bool is_foreseeable = origin_of_sum(o->of[0], o->of[1]) < FROM_BLOCK && !o->of[2] && !o->of[3];
    return is_foreseeable ? FROM_LAUNCH : FROM_BLOCK;
}

/* The steps of 64-bit arithmetic keep an upper word one. */
static enum origin origin_with_upper_word(const struct operation *o) {
    switch (o->shape) {
    case ADDS:
    case SHIFTS_AND_ADDS:
    case ADDS_UPPER_BITS: return FROM_UPPER_WORD;
    case MULTIPLIES:
    case MULTIPLIES_TO_PAIR: return o->of[0] && o->of[1] ? FROM_BLOCK : FROM_UPPER_WORD;
    case SHIFTS_LEFT:
    case DIVIDES:
    case GIVES_SIGN: return o->of[1] ? FROM_BLOCK : FROM_UPPER_WORD;
    case SHIFTS_PAIR: return origin_of_shifted_pair(o);
    case COMPARES_UPPER_WORDS: return origin_of_comparison(o);
    default: return FROM_BLOCK;
    }
}

/* Of the lane op, whose sources are at worst monotone. */
static enum origin origin_of_term(const struct operation *o) {
    const enum origin *of = o->of;
    enum origin two = origin_of_sum(of[0], of[1]), three = origin_of_sum(two, of[2]);
    bool wide = o->warp->next->dst[0].wide;
    switch (o->shape) {
    case ADDS: return three;
    case MULTIPLIES: return (of[0] && of[1]) || (two && wraps(o, wide)) ? FROM_BLOCK : three;
    case MULTIPLIES_TO_PAIR: return of[0] && of[1] ? FROM_BLOCK : three;
    case SHIFTS_LEFT: return of[1] || (of[0] && wraps(o, wide)) ? FROM_BLOCK : three;
    case SHIFTS_AND_ADDS: return of[0] && wraps(o, wide) ? FROM_BLOCK : three;
    case DIVIDES:
    case GIVES_SIGN: return of[1] ? FROM_BLOCK : origin_of_quotient(o, o->shape == GIVES_SIGN);
    case ADDS_UPPER_BITS:
        return of[2] ? FROM_BLOCK
                     : origin_of_sum(origin_of_quotient(o, uniform_value(o->warp, &o->src[3]) <= 1),
                                     of[1]);
    case SHIFTS_PAIR: return origin_of_shifted_pair(o);
    case CLAMPS: note_order(o, 0, 1, false); return two;
    case CLAMPS_THREE: note_order_of_three(o); return three;
    case COMPARES:
    case COMPARES_UPPER_WORDS: return origin_of_comparison(o);
    default: return FROM_BLOCK;
    }
}

static bool divides_by_reciprocal(const struct operation *o) {
    EACH_BIT (lane, o->of[0] || o->of[1] ? o->lanes : 0) {
        int64_t factor = signed_value(o, o->of[0] != FROM_LAUNCH, lane);
        if (factor >= LEAST_RECIPROCAL || factor <= -LEAST_RECIPROCAL)
            return true;
    }
    return false;
}

/* Machine code goes on to use each word of an affine or monotone product by itself. */
static void split_product(const struct operation *o, struct influence *result) {
    bool wide = o->warp->next->dst[0].wide;
    if (!wide || divides_by_reciprocal(o)) {
        note_sign(o, o->of[0] == FROM_LAUNCH);
        result->upper = FROM_MONOTONE;
        result->value = wide ? FROM_BLOCK : FROM_MONOTONE;
    } else if ((o->of[0] || o->of[1]) && wraps(o, false)) {
        result->value = result->upper = FROM_BLOCK;
    } else {
        result->upper = FROM_UPPER_WORD;
    }
}

void follow_arithmetic(struct origins *origins, const struct thread_warp *warp,
                       const enum origin *of, struct influence *result) {
    const struct instruction *instruction = warp->next;
    enum origin worst = result->value;
    if (worst == FROM_LAUNCH)
        return;
    struct operation o = {.warp = warp,
                          .src = instruction->src,
                          .of = of,
                          .lanes = result->lanes,
                          .sides = &origins->sides,
                          .shape = warp->grid->program->is_machine_code
                                       ? shape_in_machine_code(warp)
                                       : shape_of(instruction)};
    if (o.shape == SELECTS) {
        result->value = worse_origin(worst, origin_of_choice(origins, of[2], instruction->dst));
    } else if (worst == FROM_UPPER_WORD) {
        result->value = origin_with_upper_word(&o);
    } else if (worst < FROM_UPPER_WORD) {
        result->value = origin_of_term(&o);
        if (instruction->op == OP_SUM)
            result->value =
                origin_of_sum(result->value, origin_of_sum(of[ADDENDS], of[ADDENDS + 1]));
    }
    result->upper = result->value;
    if (o.shape == MULTIPLIES_TO_PAIR && result->value < FROM_UPPER_WORD)
        split_product(&o, result);
}
