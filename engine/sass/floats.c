/* Arithmetic on f32 and f64. */
#include "sass/decoder.h"

static void take_floats(struct sass_decoder *d, enum value_type type, unsigned count) {
    struct ir_instruction *out = &d->out;
    out->flushes_result = type == VALUE_F32 && take(d, "FTZ");
    out->flushed_sources = out->flushes_result ? (uint8_t)count : 0;
    out->dst[0] = take_result(d, type == VALUE_F64);
    for (unsigned i = 0; i < count; i++)
        out->src[i] = take_value(d, type);
}

/* A product may be scaled before it is rounded. */
static void take_scale(struct sass_decoder *d) {
    static const float scales[] = {0.125F, 0.25F, 0.5F, 2, 4, 8};
    int scale = take_which(d, "D8 D4 D2 M2 M4 M8");
    if (scale < 0)
        return;
    d->out.lane_op = LANE_MUL_SCALED_F32;
    d->out.src[2] = literal_word(d, f32_bits(scales[scale]));
}

static void arithmetic(struct sass_decoder *d) {
    static const enum lane_op ops[] = {LANE_ADD_F32, LANE_MUL_F32, LANE_FMA_F32,
                                       LANE_ADD_F64, LANE_MUL_F64, LANE_FMA_F64};
    struct ir_instruction *out = &d->out;
    int which = index_in("FADD FMUL FFMA DADD DMUL DFMA", d->line->opcode);
    bool wide = which >= 3;
    set_lane_op(d, OP_LANES, ops[which], wide ? "d" : "f");
    take_floats(d, wide ? VALUE_F64 : VALUE_F32, which % 3 == 2 ? 3 : 2);
    out->rounding = (uint8_t)take_rounding(d);
    out->saturates = !wide && take(d, "SAT");
    bool only_tests = which % 3 == 2 && is_literal(d, out->src[0], 0); /* as in a division of f64 */
    out->added_floats = which % 3 == 1 || only_tests ? 0 : wide ? GPUX_ADDS_F64 : GPUX_ADDS_F32;
    if (out->lane_op == LANE_MUL_F32)
        take_scale(d);
    if (which % 3 == 0 && out->src[1].modifier == NEGATED) { /* a subtraction is faster */
        out->lane_op += LANE_SUB_F32 - LANE_ADD_F32;
        out->src[1].modifier = AS_IS;
    }
}

/* The predicate asks for the lesser. */
static void extreme_float(struct sass_decoder *d) {
    struct operand *src = d->out.src;
    unsigned form =
        (take(d, "NAN") ? EXTREME_KEEPS_NAN : 0) | (take(d, "XORSIGN") ? EXTREME_XORS_SIGNS : 0);
    take_floats(d, VALUE_F32, 2);
    src[2] = literal_word(d, form);
    src[3] = take_predicate(d);
    set_lane_op(d, OP_LANES, LANE_MIN_OR_MAX_F32, "f");
    if (form & EXTREME_XORS_SIGNS) { /* of the operands as they are, and it compares their sizes */
        expect(d, src[0].modifier != NEGATED_ABSOLUTE && src[1].modifier != NEGATED_ABSOLUTE);
        src[0].modifier = src[1].modifier = AS_IS;
    }
    if (!form && src[3].index == FALSE_PREDICATE) {
        d->out.lane_op = is_truth(src[3], true) ? LANE_MIN_F32 : LANE_MAX_F32;
        src[3] = (struct operand){0};
    }
}

/* It moves bits, so it also serves for the words of an f64. */
static void select_float(struct sass_decoder *d) {
    set_lane_op(d, OP_LANES, LANE_SELECT_32, "f");
    take_floats(d, VALUE_F32, 2);
    d->out.src[2] = take_predicate(d);
}

/* The last two work on the upper word of an f64. */
static void multi_function(struct sass_decoder *d) {
    unsigned op = LANE_MUFU_RCP + take_one_of(d, "RCP RSQ SQRT EX2 LG2 SIN COS TANH RCP64H RSQ64H");
    const struct argument *source = &d->line->arguments[1];
    set_lane_op(d, OP_LANES, op, "s");
    take_floats(d, VALUE_F32, 1);
    if (op >= LANE_MUFU_RCP64H && source->kind == ARGUMENT_FLOAT && source->real == source->real)
        d->out.src[0] = literal_word(d, (uint32_t)(f64_bits(source->real) >> 32));
}

static void check_division(struct sass_decoder *d) {
    set_lane_op(d, OP_COMPARE, LANE_DIVISION_IS_HARD, "s");
    take(d, "DIVIDE");
    d->out.dst[0] = take_predicate_result(d);
    d->out.src[0] = take_value(d, VALUE_F32);
    d->out.src[1] = take_value(d, VALUE_F32);
}

const struct sass_opcode sass_floats[] = {{"FADD FMUL FFMA DADD DMUL DFMA", NULL, arithmetic},
                                          {"FMNMX", NULL, extreme_float},
                                          {"FSEL", NULL, select_float},
                                          {"MUFU", NULL, multi_function},
                                          {"FCHK", NULL, check_division},
                                          {0}};
