/* cvt to the formats that feed tensor cores: tf32, pairs of fp8, and packed narrow integers. */
#include "alu/fp8.h"
#include "alu/packed.h"
#include "decode/decoder.h"

/* Rounds by adding to the 13 bits that are dropped; ties to even also add the bit above them. */
static void to_tf32_format(struct decoder *d) {
    enum { LARGEST = 0x7F7FE000, INFINITE = 0x7F800000 };
    static const uint32_t addends[] = {0x1000, 0xFFF, 0};
    struct ir_instruction *out = &d->out;
    unsigned rounding = require(d, "rna rn rz");
    bool stays_finite = claim(d, "satfinite"), drops_negatives = claim(d, "relu");
    claim(d, "tf32");
    require(d, "f32");
    read_operands(d, 32, TYPE_F32, 1);
    if (drops_negatives)
        out->src[0] = COMPUTE(d, 32, LANE_EXTREME_F32, "f", out->src[0], immediate(d, 0),
                              immediate(d, 0), immediate(d, EXTREME_GREATER | EXTREME_KEEPS_NAN));
    out->src[1] = immediate(d, addends[rounding]);
    out->src[2] = immediate(d, rounding == 1);
    set_op_with_form(d, LANE_F32_TO_TF32, "ii", stays_finite ? LARGEST : INFINITE);
}

/* A conversion to fp8 must have .satfinite, and one from it must not. */
static void with_fp8(struct decoder *d) {
    uint32_t form = require(d, "e4m3x2 e5m2x2") ? FP8_E5M2 : 0U;
    bool narrows = claim(d, "satfinite"), has_f16 = claim(d, "f16x2");
    bool ends_in_f16 = strcmp(strrchr(d->opcode->text, '.'), ".f16x2") == 0;
    form |= claim(d, "relu") ? FP8_RELU : 0U;
    refuse_if(d,
              !claim(d, "rn") || (has_f16 ? narrows != ends_in_f16 : !narrows || !claim(d, "f32")));
    next_operand(d);
    d->out.dst[0] = destination(d, narrows ? 16 : 32, narrows);
    if (d->out.dst[0].wide)
        unsupported(d, "into a 64-bit register");
    next_operand(d);
    d->out.src[0] = source(d, !narrows ? TYPE_B16 : has_f16 ? TYPE_B32 : TYPE_F32, !narrows);
    if (!has_f16)
        d->out.src[1] = read_source(d, TYPE_F32);
    enum lane_op op = !narrows ? LANE_FP8_TO_F16 : has_f16 ? LANE_FP8_FROM_F16 : LANE_FP8_FROM_F32;
    set_op_with_form(d, op, "s", form);
}

static void pack_integers(struct decoder *d) {
    unsigned type = require(d, "u2 s2 u4 s4 u8 s8 u16 s16");
    refuse_if(d, !claim(d, "pack") || !claim(d, "sat") || !claim(d, "s32"));
    unsigned bits = 2U << type / 2, sources = bits < 16 ? 3 : 2;
    refuse_if(d, sources == 3 && !claim(d, "b32"));
    read_operands(d, 32, TYPE_B32, sources);
    set_op_with_form(d, LANE_PACK_SATURATED, "i", bits | (type % 2 ? PACK_SIGNED : 0U));
}

const struct opcode small_formats_opcodes[] = {{"cvt", "tf32", to_tf32_format},
                                               {"cvt", "e4m3x2 e5m2x2", with_fp8},
                                               {"cvt", "pack", pack_integers},
                                               {0}};
