/* Comparisons, selection, and logic on predicates. */
#include "alu/scalar.h"
#include "decode/decoder.h"

#define NO_OP LANE_OP_COUNT

static const struct comparison {
    const char *name;
    enum lane_op on_unsigned, on_signed, on_float;
    bool swaps, inverts;
} comparisons[] = {
    {"eq", LANE_EQ_32, LANE_EQ_32, LANE_EQ_F32, false, false},
    {"ne", LANE_EQ_32, LANE_EQ_32, NO_OP, false, true},
    {"ne", NO_OP, NO_OP, LANE_NE_F32, false, false},
    {"lt", LANE_LT_U32, LANE_LT_S32, LANE_LT_F32, false, false},
    {"le", LANE_LE_U32, LANE_LE_S32, LANE_LE_F32, false, false},
    {"gt", LANE_LT_U32, LANE_LT_S32, LANE_LT_F32, true, false},
    {"ge", LANE_LE_U32, LANE_LE_S32, LANE_LE_F32, true, false},
    {"lo", LANE_LT_U32, NO_OP, NO_OP, false, false},
    {"ls", LANE_LE_U32, NO_OP, NO_OP, false, false},
    {"hi", LANE_LT_U32, NO_OP, NO_OP, true, false},
    {"hs", LANE_LE_U32, NO_OP, NO_OP, true, false},
    /* An unordered comparison is the opposite of an ordered one. */
    {"equ", NO_OP, NO_OP, LANE_NE_F32, false, true},
    {"neu", NO_OP, NO_OP, LANE_EQ_F32, false, true},
    {"ltu", NO_OP, NO_OP, LANE_LE_F32, true, true},
    {"leu", NO_OP, NO_OP, LANE_LT_F32, true, true},
    {"gtu", NO_OP, NO_OP, LANE_LE_F32, false, true},
    {"geu", NO_OP, NO_OP, LANE_LT_F32, false, true},
    {"num", NO_OP, NO_OP, LANE_ORDERED_F32, false, false},
    {"nan", NO_OP, NO_OP, LANE_ORDERED_F32, false, true},
};

static enum type claim_scalar_type(struct decoder *d) {
    enum type type = claim_type(d);
    refuse_if(d, type_bits(type) < 16 || type == TYPE_F16 || type == TYPE_BF16);
    return type;
}

static const struct comparison *claim_comparison(struct decoder *d, enum type type) {
    for (const struct comparison *c = comparisons; c < comparisons + COUNT_OF(comparisons); c++) {
        enum lane_op op = type_is_float(type)    ? c->on_float
                          : type_is_signed(type) ? c->on_signed
                                                 : c->on_unsigned;
        if (op != NO_OP && claim(d, c->name)) {
            d->out.lane_op = lane_op_for(op, type);
            return c;
        }
    }
    unsupported(d, NULL);
}

/* Claims the suffixes that setp and set share, and reads the operands after the result. */
static void compare(struct decoder *d, enum type type, unsigned result_bits) {
    struct ir_instruction *out = &d->out;
    const struct comparison *comparison = claim_comparison(d, type);
    bool combines = claim_logic(d);
    out->flushed_sources = type == TYPE_F32 && claim(d, "ftz") ? 2 : 0;

    out->op = OP_COMPARE;
    out->inverts = comparison->inverts;
    out->steps = type == TYPE_F32        ? "f"
                 : type == TYPE_F64      ? "d"
                 : type_bits(type) == 64 ? "ii"
                                         : "i";
    out->dst[0] = read_destination(d, result_bits);
    if (result_bits == 1)
        out->dst[1] = second_result(d);
    out->src[comparison->swaps] = read_extended(d, type);
    out->src[!comparison->swaps] = read_extended(d, type);
    if (combines)
        out->src[2] = read_predicate(d);
}

static void set_predicate(struct decoder *d) {
    compare(d, claim_scalar_type(d), 1);
}

static uint32_t truth_in(const struct decoder *d, enum type type) {
    switch (type) {
    case TYPE_F16: return gpux_f16_encode(1);
    case TYPE_BF16: return gpux_bf16_encode(1);
    case TYPE_F32: return f32_bits(1);
    case TYPE_B32:
    case TYPE_U32:
    case TYPE_S32: return UINT32_MAX;
    default: unsupported(d, NULL);
    }
}

static void set_value(struct decoder *d) {
    if (has_half_sources(d)) {
        set_from_halves(d);
        return;
    }
    enum type type = claim_type(d);
    struct operand yes = immediate(d, truth_in(d, type));
    compare(d, claim_scalar_type(d), type_bits(type));
    struct operand result = d->out.dst[0], holds = new_variable(d->l, 1);
    d->out.dst[0] = holds;
    emit(d);
    emit_part(d, LANES(LANE_SELECT_32, "i", result, yes, immediate(d, 0), holds));
}

static void test_class(struct decoder *d) {
    enum { FINITE = CLASS_NORMAL | CLASS_SUBNORMAL };
    static const unsigned classes[] = {FINITE,    CLASS_INFINITE, FINITE | CLASS_INFINITE,
                                       CLASS_NAN, CLASS_NORMAL,   CLASS_SUBNORMAL};
    unsigned test = require(d, "finite infinite number notanumber normal subnormal");
    enum type type = require(d, "f32 f64") ? TYPE_F64 : TYPE_F32;
    set_op(d, OP_COMPARE, lane_op_for(LANE_IS_IN_CLASS_F32, type), type == TYPE_F32 ? "f" : "d");
    read_operands(d, 1, type, 1);
    d->out.src[1] = immediate(d, classes[test]);
}

static struct operand read_is_not_negative(struct decoder *d, enum type type, bool flushes) {
    struct operand holds = new_variable(d->l, 1), zero = immediate(d, 0);
    struct ir_instruction test =
        COMPARE(type == TYPE_F32 ? LANE_LE_F32 : LANE_LE_S32, type == TYPE_F32 ? "f" : "i", holds,
                zero, read_source(d, type));
    test.flushed_sources = flushes ? 2 : 0;
    emit_part(d, test);
    return holds;
}

/* selp chooses by a predicate, and slct by the sign of a number. */
static void select_value(struct decoder *d) {
    bool by_sign = is_named(d, "slct");
    enum type type = claim_scalar_type(d), chooser = by_sign ? claim_type(d) : TYPE_PRED;
    bool flushes = chooser == TYPE_F32 && claim(d, "ftz");
    refuse_if(d, by_sign && chooser != TYPE_S32 && chooser != TYPE_F32);
    set_op(d, OP_LANES, lane_op_for(LANE_SELECT_32, type), type_bits(type) == 64 ? "ii" : "i");
    read_operands(d, type_bits(type), type, 2);
    d->out.src[2] = by_sign ? read_is_not_negative(d, chooser, flushes) : read_predicate(d);
}

/* lop3.or d|p, a, b, c, table, q also sets p = (d != 0) or q. */
static void look_up_and_test(struct decoder *d) {
    unsigned logic = require(d, LOGICS);
    require(d, "b32");
    struct ir_instruction look_up = LANES(LANE_LOOKUP_3, "i", read_destination(d, 32), {0});
    reader_expect(&d->in, "|");
    struct ir_instruction test =
        COMPARE(LANE_EQ_32, "i", destination(d, 1, false), look_up.dst[0], immediate(d, 0));
    for (unsigned i = 0; i < 4; i++)
        look_up.src[i] = read_source(d, TYPE_B32);
    test.src[2] = read_predicate(d);
    test.variant.logic = (uint8_t)logic;
    test.inverts = true;
    emit_part(d, look_up);
    emit_part(d, test);
}

/* A move is an `and` with true. One special register is a predicate. */
static void predicate_logic(struct decoder *d) {
    struct ir_instruction *out = &d->out;
    int logic = index_in(LOGICS, d->name);
    claim(d, "pred");
    out->dst[0] = read_destination(d, 1);
    next_operand(d);
    if (is_named(d, "mov") && reader_accept(&d->in, "%is_explicit_cluster")) {
        out->src[0] = read_special(d, SPECIAL_HAS_CLUSTERS, 32);
        out->src[1] = immediate(d, 1);
        set_op(d, OP_COMPARE, LANE_EQ_32, "i");
        return;
    }
    out->op = OP_LOGIC;
    out->variant.logic = (uint8_t)(logic < 0 ? LOGIC_AND : logic);
    out->steps = "i";
    out->src[0] = predicate(d);
    if (logic >= 0)
        out->src[1] = read_predicate(d);
    if (is_named(d, "not"))
        out->src[0].modifier ^= NEGATED;
}

const struct opcode predicates_opcodes[] = {{"setp", NULL, set_predicate},
                                            {"set", NULL, set_value},
                                            {"testp", NULL, test_class},
                                            {"selp slct", NULL, select_value},
                                            {"lop3", "and or", look_up_and_test},
                                            {"and or xor not mov", "pred", predicate_logic},
                                            {0}};
