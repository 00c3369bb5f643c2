/* cvt to the formats that feed tensor cores: tf32, pairs of fp8, and packed narrow integers. */
#include "alu/fp8.h"
#include "alu/packed.h"
#include "decode/computing.h"

/* Adds to the 13 bits that go, and for ties to even the bit above them as well. */
static void to_tf32_format(struct decoder *d) {
    enum { LARGEST = 0x7F7FE000, INFINITE = 0x7F800000 };
    static const char *const roundings[] = {"rna", "rn", "rz", NULL};
    static const uint32_t addends[] = {0x1000, 0xFFF, 0};
    struct ir_instruction *out = &d->out;
    int rounding = claim_any(d, roundings);
    bool stays_finite = claim(d, "satfinite"), drops_negatives = claim(d, "relu");
    if (rounding < 0 || claim_type(d) != TYPE_F32)
        unsupported(d, NULL);
    require_all_claimed(d);
    out->dst[0] = read_destination(d, 32);
    out->src[0] = read_source(d, TYPE_F32);
    if (drops_negatives) {
        struct operand value = out->src[0], zero = new_literal(d->l, 0, false);
        out->src[0] = new_variable(d->l, 32);
        emit_part(d, LANES(LANE_EXTREME_F32, "f", out->src[0], value, zero, zero,
                           new_literal(d->l, EXTREME_GREATER | EXTREME_KEEPS_NAN, false)));
    }
    out->src[1] = new_literal(d->l, addends[rounding], false);
    out->src[2] = new_literal(d->l, rounding == 1, false);
    emit_with_form(d, LANE_F32_TO_TF32, "ii", stays_finite ? LARGEST : INFINITE);
}

/* Only the way to fp8 has .satfinite, and it must. */
static void with_fp8(struct decoder *d, uint32_t form) {
    bool narrows = claim(d, "satfinite"), has_f16 = claim(d, "f16x2");
    bool ends_in_f16 = strcmp(strrchr(d->opcode->text, '.'), ".f16x2") == 0;
    form |= claim(d, "relu") ? FP8_RELU : 0U;
    if (!claim(d, "rn") || (has_f16 ? narrows != ends_in_f16 : !narrows || !claim(d, "f32")))
        unsupported(d, NULL);
    require_all_claimed(d);
    next_operand(d);
    d->out.dst[0] = destination(d, narrows ? 16 : 32, narrows);
    if (d->out.dst[0].wide)
        unsupported(d, "into a 64-bit register");
    next_operand(d);
    d->out.src[0] = source(d, !narrows ? TYPE_B16 : has_f16 ? TYPE_B32 : TYPE_F32, !narrows);
    if (!has_f16)
        d->out.src[1] = read_source(d, TYPE_F32);
    enum lane_op op = !narrows ? LANE_FP8_TO_F16 : has_f16 ? LANE_FP8_FROM_F16 : LANE_FP8_FROM_F32;
    emit_with_form(d, op, "s", form);
}

static void pack_integers(struct decoder *d) {
    static const char *const types[] = {"u2", "s2", "u4", "s4", "u8", "s8", "u16", "s16", NULL};
    int type = claim_any(d, types);
    if (type < 0 || !claim(d, "sat") || !claim(d, "s32"))
        unsupported(d, NULL);
    unsigned bits = 2U << type / 2, sources = bits < 16 ? 3 : 2;
    if (sources == 3 && !claim(d, "b32"))
        unsupported(d, NULL);
    require_all_claimed(d);
    d->out.dst[0] = read_destination(d, 32);
    for (unsigned i = 0; i < sources; i++)
        d->out.src[i] = read_source(d, TYPE_B32);
    emit_with_form(d, LANE_PACK_SATURATED, "i", bits | (type % 2 ? PACK_SIGNED : 0U));
}

bool decode_small_formats(struct decoder *d) {
    if (claim(d, "tf32"))
        to_tf32_format(d);
    else if (claim(d, "e4m3x2"))
        with_fp8(d, 0);
    else if (claim(d, "e5m2x2"))
        with_fp8(d, FP8_E5M2);
    else if (claim(d, "pack"))
        pack_integers(d);
    else
        return false;
    return true;
}
