/* custom.TYPE d, a [, b [, c]]: gpux's addition to PTX, which runs on the custom unit. */
#include "decode/decoder.h"

void decode_custom(struct decoder *d) {
    static const enum type types[] = {TYPE_S32, TYPE_U32, TYPE_F32, TYPE_S64, TYPE_U64, TYPE_F64};
    int index = claim_any(d, "s32 u32 f32 s64 u64 f64"); /* a gpux_operand_type */
    if (index < 0)
        unsupported(d, "its type must be s32, u32, f32, s64, u64 or f64");
    d->out.op = OP_CUSTOM;
    d->out.variant.operand_type = (uint8_t)index;
    d->out.steps = "c";
    d->out.dst[0] = read_destination(d, type_bits(types[index]));
    unsigned count = 0;
    do
        d->out.src[count++] = read_source(d, types[index]);
    while (count < GPUX_MAX_OPERANDS && !reader_sees(&d->in, ";"));
}
