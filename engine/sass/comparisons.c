/* Comparisons, and logic on predicates. */
#include "sass/decoder.h"

enum { LESS = 1, EQUAL = 2, GREATER = 4, ORDERED = 7, UNORDERED = 8 };

static void take_results(struct sass_decoder *d) {
    d->out.dst[0] = take_predicate_result(d);
    d->out.dst[1] = take_predicate_result(d);
}

/* The lane ops ask only whether the first is less, so they get these the other way round. */
static void take_compared(struct sass_decoder *d, enum value_type type, unsigned outcomes) {
    bool swaps = (outcomes & (LESS | GREATER)) == GREATER;
    d->out.src[swaps] = take_value(d, type);
    d->out.src[!swaps] = take_value(d, type);
    d->out.src[2] = take_predicate(d);
    d->out.variant.logic = (uint8_t)take_one_of(d, "AND OR XOR");
}

/* With .EX these are upper words, and the last predicate says how the lower ones compared.
 * nvdisasm leaves it out if it is PT. */
static void compare_integers(struct sass_decoder *d) {
    struct ir_instruction *out = &d->out;
    unsigned outcomes = take_one_of(d, COMPARISONS), is_signed = !take(d, "U32");
    bool extends = take(d, "EX");
    expect(d, outcomes && outcomes < ORDERED);
    out->inverts = outcomes == (LESS | GREATER);
    if (out->inverts || outcomes == EQUAL)
        set_lane_op(d, OP_COMPARE, extends ? LANE_EQ_EXTENDED : LANE_EQ_32, "i");
    else
        set_lane_op(d, OP_COMPARE,
                    (extends            ? LANE_LT_EXTENDED_U32
                     : outcomes & EQUAL ? LANE_LE_U32
                                        : LANE_LT_U32) +
                        is_signed,
                    "i");
    take_results(d);
    take_compared(d, VALUE_I32, outcomes);
    if (extends) {
        out->src[3] = next_is(d, ARGUMENT_NONE) ? truth(true) : take_predicate(d);
        out->src[3].modifier ^= out->inverts ? NEGATED : 0;
    }
}

/* An unordered comparison is the opposite of an ordered one. */
static void compare_reals(struct sass_decoder *d, enum value_type type) {
    static const enum lane_op ops[] = {0,           LANE_LT_F32, LANE_EQ_F32, LANE_LE_F32,
                                       LANE_LT_F32, LANE_NE_F32, LANE_LE_F32, LANE_ORDERED_F32};
    unsigned outcomes = take_one_of(d, COMPARISONS);
    d->out.inverts = outcomes & UNORDERED;
    outcomes = (d->out.inverts ? ~outcomes : outcomes) & ORDERED;
    expect(d, outcomes);
    set_lane_op(d, OP_COMPARE, ops[outcomes] + (type == VALUE_F64 ? LANE_EQ_F64 - LANE_EQ_F32 : 0),
                type == VALUE_F64 ? "d" : "f");
    d->out.flushed_sources = type == VALUE_F32 && take(d, "FTZ") ? 2 : 0;
    take_compared(d, type, outcomes);
}

static void compare_floats(struct sass_decoder *d) {
    take_results(d);
    compare_reals(d, is_opcode(d, "DSETP") ? VALUE_F64 : VALUE_F32);
}

static void compare_to_value(struct sass_decoder *d) {
    d->out.dst[0] = take_result(d, false);
    compare_reals(d, VALUE_F32);
    d->out.comparison_form = COMPARE_TO_VALUE;
    d->out.src[3] = literal_word(d, take(d, "BF") ? f32_bits(1) : UINT32_MAX);
}

static void choose_double(struct sass_decoder *d) {
    set_lane_op(d, OP_COMPARE, LANE_CHOICE_F64, "d");
    take_results(d);
    take_compared(d, VALUE_F64, LESS);
    d->out.comparison_form = COMPARE_TWICE;
    d->out.src[3] = literal_word(d, take_one_of(d, "MIN MAX") ? EXTREME_GREATER : 0);
}

static struct operand take_predicate_or_sign(struct sass_decoder *d) {
    if (next_is(d, ARGUMENT_PREDICATE))
        return take_predicate(d);
    const struct argument *argument = take_any_argument(d);
    struct operand value = value_of_argument(d, argument, VALUE_I32);
    expect(d, strcmp(argument->suffix, "SIGN") == 0 && value.modifier == AS_IS);
    return value;
}

static void look_up_predicates(struct sass_decoder *d) {
    take_one_of(d, "LUT");
    set_lane_op(d, OP_LOOK_UP, 0, "i");
    take_results(d);
    for (unsigned i = 0; i < 3; i++)
        d->out.src[i] = take_predicate_or_sign(d);
    uint32_t first = take_number(d, UINT8_MAX);
    d->out.src[3] = literal_word(d, take_number(d, UINT8_MAX) << 8 | first);
}

static struct operand take_all_predicates(struct sass_decoder *d) {
    int kind = index_in("PR UPR", take_argument(d, ARGUMENT_NAME)->text);
    expect(d, kind >= 0);
    return (struct operand){kind ? FIRST_UNIFORM_PREDICATE : FIRST_PREDICATE, OPERAND_PREDICATE,
                            AS_IS, true};
}

/* Of the predicates, as they lie in that byte of a register. */
static struct operand take_mask(struct sass_decoder *d, int byte) {
    uint32_t mask = next_is(d, ARGUMENT_NONE) ? UINT8_MAX : take_number(d, UINT8_MAX);
    return literal_word(d, mask << (byte < 0 ? 0 : 8 * byte));
}

static void pack_predicates(struct sass_decoder *d) {
    struct ir_instruction *out = &d->out;
    set_lane_op(d, OP_PACK_PREDICATES, 0, "i");
    out->dst[0] = take_result(d, false);
    out->src[2] = take_all_predicates(d);
    if (next_is(d, ARGUMENT_NONE))
        out->src[0] = literal_word(d, 0);
    else
        take_registers(d, out->src, 1, false, false);
    out->src[1] = take_mask(d, take_which(d, "B0 B1 B2 B3"));
}

/* The predicates are a source too, as those outside the mask keep their values. */
static void unpack_predicates(struct sass_decoder *d) {
    struct ir_instruction *out = &d->out;
    set_lane_op(d, OP_UNPACK_PREDICATES, 0, "i");
    out->dst[0] = out->src[2] = take_all_predicates(d);
    const struct argument *source = take_argument(d, ARGUMENT_REGISTER);
    int byte = index_in("B0 B1 B2 B3", source->suffix);
    out->src[0] = value_of_argument(d, source, VALUE_I32);
    expect(d, (byte >= 0 || !*source->suffix) && out->src[0].modifier == AS_IS);
    out->src[1] = take_mask(d, byte);
}

const struct sass_opcode sass_comparisons[] = {
    {"ISETP UISETP", NULL, compare_integers},   {"DSETP", "MIN MAX", choose_double},
    {"FSETP DSETP", NULL, compare_floats},      {"FSET", NULL, compare_to_value},
    {"PLOP3 UPLOP3", NULL, look_up_predicates}, {"P2R UP2UR", NULL, pack_predicates},
    {"R2P UR2UP", NULL, unpack_predicates},     {0}};
