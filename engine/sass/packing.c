/* Conversions that pack several results into a word, or unpack them, and sums of packed bytes. */
#include "alu/fp8.h"
#include "alu/packed.h"
#include "sass/formats.h"

static void take_two_floats(struct sass_decoder *d) {
    d->out.dst[0] = take_result(d, false);
    for (unsigned i = 0; i < 2; i++)
        d->out.src[i] = take_value(d, VALUE_F32);
}

/* The lower half of the last source becomes the upper half of the result. */
static void take_merged(struct sass_decoder *d) {
    d->out.src[2] = take_half(d, 0);
}

/* Older targets' listings leave out F32, and F16 too. */
static void to_halves(struct sass_decoder *d) {
    uint32_t form = take_which(d, "F16 BF16") == 1 ? HALF_BRAIN : 0;
    form |=
        take_flag(d, "RELU", HALF_RELU) | take_flag(d, "SATFINITE", HALF_FINITE) | take_rounding(d);
    take(d, "F32");
    if (take_one_of(d, "MERGE_C PACK_AB")) {
        set_lane_op(d, OP_LANES,
                    !form                ? LANE_F16_PAIR_FROM_F32
                    : form == HALF_BRAIN ? LANE_BF16_PAIR_FROM_F32
                                         : LANE_HALF_FROM_F32,
                    "i");
        take_two_floats(d);
        form |= HALF_PAIR;
    } else {
        set_lane_op(d, OP_LANES, LANE_HALF_MERGED, "i");
        d->out.dst[0] = take_result(d, false);
        d->out.src[0] = take_value(d, VALUE_F32);
        take_merged(d);
    }
    d->out.src[3] = literal_word(d, form);
}

/* The lane op rounds by adding to the bits that go, and for ties to even the bit above them. */
static void to_tf32_format(struct sass_decoder *d) {
    bool is_nearest = !take(d, "RZ");
    expect(d, take(d, "TF32") && take(d, "F32") && take(d, "PACK_B"));
    set_lane_op(d, OP_LANES, take(d, "RELU") ? LANE_F32_TO_TF32_RELU : LANE_F32_TO_TF32, "i");
    d->out.dst[0] = take_result(d, false);
    d->out.src[0] = take_value(d, VALUE_F32);
    d->out.src[1] = literal_word(d, is_nearest ? 0xFFF : 0);
    d->out.src[2] = literal_word(d, is_nearest);
    d->out.src[3] = literal_word(d, F32_INFINITY);
}

static void with_fp8(struct sass_decoder *d) {
    enum { FROM_F32, FROM_F16, TO_F16 };
    static const enum lane_op ops[] = {LANE_FP8_MERGED_F32, LANE_FP8_MERGED_F16, LANE_FP8_TO_F16};
    unsigned kind = take_one_of(d, "PACK_AB_MERGE_C UNPACK_B_MERGE_C UNPACK_B");
    uint32_t form = (take_one_of(d, "E4M3 E5M2") ? FP8_E5M2 : 0) | take_flag(d, "RELU", FP8_RELU);
    expect(d,
           take(d, kind == FROM_F32 ? "F32" : "F16") && take(d, "SATFINITE") != (kind == TO_F16));
    set_lane_op(d, OP_LANES, ops[kind], "i");
    if (kind == FROM_F32) {
        take_two_floats(d);
    } else {
        d->out.dst[0] = take_result(d, false);
        d->out.src[0] = next_is(d, ARGUMENT_FLOAT) ? take_value(d, VALUE_F32) /* as its bits */
                        : kind == FROM_F16         ? take_pair(d, 0)
                                                   : take_half(d, 0);
    }
    if (kind != TO_F16)
        take_merged(d);
    d->out.src[3] = literal_word(d, form);
}

/* The last source may name the count of its bits that stay. */
static void pack_integers(struct sass_decoder *d) {
    struct operand *src = d->out.src;
    unsigned type = take_one_of(d, "U2 S2 U4 S4 U8 S8 U16 S16"), bits = 2U << type / 2;
    expect(d, take(d, "S32") && take(d, "SAT"));
    set_lane_op(d, OP_LANES, LANE_PACK_SATURATED, "i");
    take_words(d, 2);
    if (bits < 8) {
        const struct argument *rest = take_any_argument(d);
        expect(d, !*rest->suffix || strcmp(rest->suffix, bits == 2 ? "28" : "24") == 0);
        src[2] = value_of_argument(d, rest, VALUE_I32);
    } else {
        take_merged(d);
    }
    src[3] = literal_word(d, bits | (type % 2 ? PACK_SIGNED : 0U));
}

static void pack_rounded(struct sass_decoder *d) {
    uint32_t form = 8 | (take_one_of(d, "U8 S8") ? PACK_SIGNED : 0U);
    expect(d, take(d, "F32") && take(d, "NTZ"));
    set_lane_op(d, OP_LANES, LANE_PACK_ROUNDED, "i");
    take_two_floats(d);
    take_merged(d);
    d->out.src[3] = literal_word(d, form | take_flag(d, "TRUNC", PACK_TRUNCATES));
}

static void differences_of_bytes(struct sass_decoder *d) {
    bool is_signed = !take(d, "U8");
    union video_form form = {.operation = VIDEO_DISTANCE,
                             .second = take(d, "ACC") ? VIDEO_ADD : VIDEO_MERGE,
                             .part_bytes = 1,
                             .parts = 15,
                             .is_simd = true,
                             .a_is_signed = is_signed,
                             .b_is_signed = is_signed};
    set_lane_op(d, OP_LANES, LANE_VIDEO, "i");
    take_words(d, 3);
    d->out.src[3] = literal_word(d, form.word);
}

const struct sass_opcode sass_packing[] = {{"F2FP", "TF32", to_tf32_format},
                                           {"F2FP", "E4M3 E5M2", with_fp8},
                                           {"F2FP", NULL, to_halves},
                                           {"I2IP", NULL, pack_integers},
                                           {"F2IP", NULL, pack_rounded},
                                           {"VABSDIFF4", NULL, differences_of_bytes},
                                           {0}};
