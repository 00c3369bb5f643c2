/* Comparisons, selection, and logic on predicates. */
#include "alu/scalar.h"
#include "decode/computing.h"

static const char *const logics[] = {"and", "or", "xor", NULL};

int claim_logic(struct decoder *d) {
    return claim_any(d, logics);
}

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
    if (type_bits(type) < 16 || type == TYPE_F16 || type == TYPE_BF16)
        unsupported(d, NULL);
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
    int logic = claim_logic(d);
    out->flushed_sources = type == TYPE_F32 && claim(d, "ftz") ? 2 : 0;
    require_all_claimed(d);

    out->op = OP_COMPARE;
    out->inverts = comparison->inverts;
    out->variant.logic = (uint8_t)(logic < 0 ? LOGIC_AND : logic);
    out->steps = type == TYPE_F32        ? "f"
                 : type == TYPE_F64      ? "d"
                 : type_bits(type) == 64 ? "ii"
                                         : "i";
    out->dst[0] = read_destination(d, result_bits);
    if (result_bits == 1 && reader_accept(&d->in, "|"))
        out->dst[1] = destination(d, 1, false);
    out->src[comparison->swaps] = read_extended(d, type);
    out->src[!comparison->swaps] = read_extended(d, type);
    if (logic >= 0)
        out->src[2] = read_predicate(d);
}

static void set_predicate(struct decoder *d) {
    compare(d, claim_scalar_type(d), 1);
    emit(d);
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
    enum type type = claim_type(d);
    struct operand yes = new_literal(d->l, truth_in(d, type), false);
    compare(d, claim_scalar_type(d), type_bits(type));
    struct operand result = d->out.dst[0], holds = new_variable(d->l, 1);
    d->out.dst[0] = holds;
    emit(d);
    emit_part(d, LANES(LANE_SELECT_32, "i", result, yes, new_literal(d->l, 0, false), holds));
}

static void test_class(struct decoder *d) {
    enum { FINITE = CLASS_NORMAL | CLASS_SUBNORMAL };
    static const char *const names[] = {"finite", "infinite",  "number", "notanumber",
                                        "normal", "subnormal", NULL};
    static const unsigned classes[] = {FINITE,    CLASS_INFINITE, FINITE | CLASS_INFINITE,
                                       CLASS_NAN, CLASS_NORMAL,   CLASS_SUBNORMAL};
    struct ir_instruction *out = &d->out;
    int test = claim_any(d, names);
    enum type type = claim_scalar_type(d);
    require_all_claimed(d);
    if (test < 0 || !type_is_float(type))
        unsupported(d, NULL);
    out->op = OP_COMPARE;
    out->lane_op = lane_op_for(LANE_IS_IN_CLASS_F32, type);
    out->steps = type == TYPE_F32 ? "f" : "d";
    out->dst[0] = read_destination(d, 1);
    out->src[0] = read_source(d, type);
    out->src[1] = new_literal(d->l, classes[test], false);
    emit(d);
}

static struct ir_instruction comparison_part(enum lane_op op, const char *steps,
                                             struct operand result, struct operand a,
                                             struct operand b) {
    struct ir_instruction part = LANES(op, steps, result, a, b);
    part.op = OP_COMPARE;
    return part;
}

static struct operand read_is_not_negative(struct decoder *d, enum type type, bool flushes) {
    struct operand holds = new_variable(d->l, 1), zero = new_literal(d->l, 0, false);
    struct ir_instruction test =
        comparison_part(type == TYPE_F32 ? LANE_LE_F32 : LANE_LE_S32, type == TYPE_F32 ? "f" : "i",
                        holds, zero, read_source(d, type));
    test.flushed_sources = flushes ? 2 : 0;
    emit_part(d, test);
    return holds;
}

/* selp chooses by a predicate, and slct by the sign of a number. */
static void select_value(struct decoder *d, bool by_sign) {
    struct ir_instruction *out = &d->out;
    enum type type = claim_scalar_type(d), chooser = by_sign ? claim_type(d) : TYPE_PRED;
    bool flushes = chooser == TYPE_F32 && claim(d, "ftz");
    if (by_sign && chooser != TYPE_S32 && chooser != TYPE_F32)
        unsupported(d, NULL);
    require_all_claimed(d);
    out->op = OP_LANES;
    out->lane_op = lane_op_for(LANE_SELECT_32, type);
    out->steps = type_bits(type) == 64 ? "ii" : "i";
    out->dst[0] = read_destination(d, type_bits(type));
    out->src[0] = read_source(d, type);
    out->src[1] = read_source(d, type);
    out->src[2] = by_sign ? read_is_not_negative(d, chooser, flushes) : read_predicate(d);
    emit(d);
}

/* lop3.or d|p, a, b, c, table, q also sets p = (d != 0) or q. */
static void look_up_and_test(struct decoder *d) {
    int logic = claim_logic(d);
    if (claim_type(d) != TYPE_B32)
        unsupported(d, NULL);
    require_all_claimed(d);
    struct ir_instruction look_up = LANES(LANE_LOOKUP_3, "i", read_destination(d, 32), {0});
    reader_expect(&d->in, "|");
    struct ir_instruction test = comparison_part(LANE_EQ_32, "i", destination(d, 1, false),
                                                 look_up.dst[0], new_literal(d->l, 0, false));
    for (unsigned i = 0; i < 4; i++)
        look_up.src[i] = read_source(d, TYPE_B32);
    test.src[2] = read_predicate(d);
    test.variant.logic = (uint8_t)logic;
    test.inverts = true;
    emit_part(d, look_up);
    emit_part(d, test);
}

/* A move is an `and` with true. */
static bool predicate_logic(struct decoder *d) {
    struct ir_instruction *out = &d->out;
    int logic = 0;
    while (logics[logic] && !is_named(d, logics[logic]))
        logic++;
    if (!(logics[logic] || is_named(d, "mov") || is_named(d, "not")) || !claim(d, "pred"))
        return false;
    require_all_claimed(d);
    out->op = OP_LOGIC;
    out->variant.logic = (uint8_t)(logics[logic] ? logic : LOGIC_AND);
    out->steps = "i";
    out->dst[0] = read_destination(d, 1);
    out->src[0] = read_predicate(d);
    if (logics[logic])
        out->src[1] = read_predicate(d);
    if (is_named(d, "not"))
        out->src[0].modifier ^= NEGATED;
    emit(d);
    return true;
}

bool decode_predicates(struct decoder *d) {
    if (is_named(d, "setp"))
        set_predicate(d);
    else if (is_named(d, "set"))
        set_value(d);
    else if (is_named(d, "testp"))
        test_class(d);
    else if (is_named(d, "selp") || is_named(d, "slct"))
        select_value(d, is_named(d, "slct"));
    else if (is_named(d, "lop3") && (has(d, "and") || has(d, "or")))
        look_up_and_test(d);
    else
        return predicate_logic(d);
    return true;
}
