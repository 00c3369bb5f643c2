/* custom.TYPE d, a [, b [, c]]: gpux's addition to PTX, which runs on the custom unit. */
#include "decode/decoder.h"

bool decode_custom(struct decoder *d) {
    static const char *const names[] = {"s32", "u32", "f32", "s64", "u64", "f64", NULL};
    if (!is_named(d, "custom"))
        return false;
    int index = claim_any(d, names); /* a gpux_operand_type */
    if (index < 0)
        unsupported(d, "its type must be s32, u32, f32, s64, u64 or f64");
    require_all_claimed(d);
    enum type type = type_named(names[index]);
    d->out.op = OP_CUSTOM;
    d->out.variant.operand_type = (uint8_t)index;
    d->out.steps = "c";
    d->out.dst[0] = read_destination(d, type_bits(type));
    unsigned count = 0;
    do
        d->out.src[count++] = read_source(d, type);
    while (count < GPUX_MAX_OPERANDS && !reader_sees(&d->in, ";"));
    emit(d);
    return true;
}
