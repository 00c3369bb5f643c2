/* Conversions of one value, between integers and floats. */
#include "sass/formats.h"

/* In the order of the lane ops that convert from each. */
#define FLOATS "F32 F64 F16 BF16"
enum float_format { F32, F64, F16, BF16 };

struct integer_format {
    unsigned bytes;
    bool is_signed;
};

static enum float_format take_float_format(struct sass_decoder *d) {
    int format = take_which(d, FLOATS);
    return format < 0 ? F32 : (enum float_format)format;
}

static struct integer_format take_integer_format(struct sass_decoder *d) {
    int place = take_which(d, "U8 S8 U16 S16 U32 S32 U64 S64");
    return place < 0 ? (struct integer_format){4, true}
                     : (struct integer_format){1U << place / 2, place % 2};
}

static uint32_t form_of(enum float_format format) {
    return format == BF16 ? HALF_BRAIN : 0;
}

static unsigned in_format(enum lane_op for_f32, enum float_format format) {
    return for_f32 + (format == F64 ? LANE_ADD_F64 - LANE_ADD_F32 : 0);
}

/* Every f16 and bf16 is an f32 too, and is read as one. */
static void take_real(struct sass_decoder *d, enum float_format format) {
    d->out.src[0] = format >= F16 ? widened(d, take_half(d, form_of(format)), form_of(format))
                                  : take_value(d, format == F64 ? VALUE_F64 : VALUE_F32);
    d->out.flushed_sources = format == F32 && take(d, "FTZ");
}

static struct operand take_whole_rounding(struct sass_decoder *d) {
    return literal_word(d, (uint32_t)(1 + take_which(d, "TRUNC FLOOR CEIL")));
}

static void integer_to_float(struct sass_decoder *d) {
    static const enum lane_op ops[][4] = {
        {LANE_U32_TO_F32, LANE_S32_TO_F32, LANE_U64_TO_F32, LANE_S64_TO_F32},
        {LANE_HALF_FROM_U32, LANE_HALF_FROM_S32, LANE_HALF_FROM_U64, LANE_HALF_FROM_S64}};
    enum float_format to = take_float_format(d);
    struct integer_format from = take_integer_format(d);
    set_lane_op(d, OP_LANES, in_format(ops[to >= F16][2 * (from.bytes == 8) + from.is_signed], to),
                is_opcode(d, "I2FP") ? "i" : "s");
    d->out.dst[0] = take_result(d, to == F64);
    d->out.src[0] = take_integer(d, from.bytes, from.is_signed);
    if (to >= F16)
        d->out.src[3] = literal_word(d, form_of(to) | take_rounding(d));
    else
        d->out.rounding = (uint8_t)take_rounding(d);
}

/* .NTZ makes 0 of a NaN. Only conversions with nothing of 64 bits have it, as in the lane ops. */
static void float_to_integer(struct sass_decoder *d) {
    static const enum lane_op ops[2][2] = {{LANE_F32_TO_U32, LANE_F32_TO_S32},
                                           {LANE_F32_TO_U64, LANE_F32_TO_S64}};
    struct integer_format to = take_integer_format(d);
    enum float_format from = take_float_format(d);
    expect(d, take(d, "NTZ") == (to.bytes < 8 && from != F64));
    set_lane_op(d, OP_LANES, in_format(ops[to.bytes == 8][to.is_signed], from), "s");
    d->out.dst[0] = take_result(d, to.bytes == 8);
    take_real(d, from);
    d->out.src[1] = take_whole_rounding(d);
    d->out.src[2] = literal_word(d, 8 * to.bytes);
}

static void float_to_float(struct sass_decoder *d) {
    struct ir_instruction *out = &d->out;
    enum float_format to = take_one_of(d, FLOATS), from = take_one_of(d, FLOATS);
    expect(d, to != from);
    out->dst[0] = take_result(d, to == F64);
    if (to >= F16) {
        set_lane_op(d, OP_LANES, from == F64 ? LANE_HALF_FROM_F64 : LANE_HALF_FROM_F32, "s");
        take_real(d, from);
        out->src[3] = literal_word(d, form_of(to) | take_rounding(d));
        return;
    }
    if (from >= F16)
        out->src[0] = take_half(d, form_of(from));
    else
        take_real(d, from);
    set_lane_op(d, OP_LANES,
                out->flushed_sources ? LANE_FLUSHED_TO_F64 : in_format(LANE_F32_TO_F32 + from, to),
                "s");
    out->flushes_result = to == F32 && take(d, "FTZ");
    out->rounding = (uint8_t)take_rounding(d);
}

static void round_to_whole(struct sass_decoder *d) {
    enum float_format format = take_float_format(d);
    set_lane_op(d, OP_LANES, format >= F16 ? LANE_HALF_ROUND : in_format(LANE_ROUND_F32, format),
                "s");
    d->out.dst[0] = take_result(d, format == F64);
    take_real(d, format);
    d->out.src[1] = take_whole_rounding(d);
    d->out.src[3] = literal_word(d, form_of(format));
}

static void saturate_integer(struct sass_decoder *d) {
    struct integer_format to = take_integer_format(d);
    expect(d, to.bytes < 4 && take(d, "S32") && take(d, "SAT"));
    set_lane_op(d, OP_LANES, LANE_SATURATE, "i");
    take_words(d, 1);
    d->out.src[1] = literal_word(d, 8 * to.bytes);
    d->out.src[2] = literal_word(d, to.is_signed);
}

const struct sass_opcode sass_conversions[] = {
    {"I2F I2FP", NULL, integer_to_float}, {"F2I", NULL, float_to_integer},
    {"F2F", NULL, float_to_float},        {"FRND", NULL, round_to_whole},
    {"I2I", NULL, saturate_integer},      {0}};
