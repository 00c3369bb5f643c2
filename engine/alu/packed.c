#include "alu/packed.h"

#include "alu/half.h"

_Static_assert(sizeof(union video_form) == sizeof(uint32_t), "a form is one source of a lane op");

uint32_t pack_saturated(int32_t a, int32_t b, uint32_t c, uint32_t form) {
    unsigned bits = form % PACK_SIGNED;
    uint64_t upper = (uint64_t)saturated(a, bits, form & PACK_SIGNED) & low_bits(bits);
    uint64_t lower = (uint64_t)saturated(b, bits, form & PACK_SIGNED) & low_bits(bits);
    return (uint32_t)(((uint64_t)c << bits | upper) << bits | lower);
}

static int32_t rounded(float value, uint32_t form) {
    double nearby = whole(value, form & PACK_TRUNCATES ? ROUND_ZERO : ROUND_NEAREST);
    return (int32_t)to_integer(nearby, 32, true, false);
}

uint32_t pack_rounded_floats(float a, float b, uint32_t c, uint32_t form) {
    return pack_saturated(rounded(a, form), rounded(b, form), c, form);
}

/* Brings a value within 64 bits, keeping its low word and its order against any 33-bit number. */
static int64_t narrowed(int128 value) {
    int64_t far = (int64_t)bit(40);
    return value > far    ? far + (uint32_t)value
           : value < -far ? (uint32_t)value - far
                          : (int64_t)value;
}

static unsigned distance_of_shift(int64_t count, union video_form form) {
    return (unsigned)(form.wraps_shift ? count % 32 : count < 32 ? count : 32);
}

static int64_t operate(unsigned operation, int64_t a, int64_t b, union video_form form) {
    switch (operation) {
    case VIDEO_ADD: return a + b;
    case VIDEO_SUB: return a - b;
    case VIDEO_MIN: return a < b ? a : b;
    case VIDEO_MAX: return a > b ? a : b;
    case VIDEO_DISTANCE: return a > b ? a - b : b - a;
    case VIDEO_AVERAGE: return (a + b + (a + b >= 0)) >> 1;
    case VIDEO_SHL: return narrowed((int128)a * bit(distance_of_shift(b, form)));
    case VIDEO_SHR: return a >> distance_of_shift(b, form);
    default: return (form.relations & (a < b ? IS_LESS : a > b ? IS_GREATER : IS_EQUAL)) != 0;
    }
}

/* The sources decide whether the result is signed; the opcode's first type does not. */
static uint32_t multiply_add(int64_t a, int64_t b, uint32_t c, union video_form form) {
    bool is_signed = form.a_is_signed || form.b_is_signed || form.negates_product || form.negates_c;
    int64_t addend = part_of(c, 0, 4, is_signed);
    int128 sum = (int128)(form.negates_product ? -a : a) * b + (form.negates_c ? -addend : addend);
    int64_t scaled = narrowed((sum + form.adds_one) >> form.scale);
    return (uint32_t)(form.saturates ? saturated(scaled, 32, is_signed) : scaled);
}

uint32_t video(uint32_t a, uint32_t b, uint32_t c, uint32_t word) {
    union video_form form = {word};
    unsigned bits = 8U * form.part_bytes, source_bytes = form.is_simd ? form.part_bytes : 4;
    EACH_BIT (part, form.parts) {
        unsigned place = (unsigned)part, source_place = form.is_simd ? place : 0;
        int64_t x = part_of(a, source_place, source_bytes, form.a_is_signed);
        int64_t y = part_of(b, source_place, source_bytes, form.b_is_signed);
        if (form.operation == VIDEO_MAD)
            return multiply_add(x, y, c, form);
        int64_t value = operate(form.operation, x, y, form);
        if (form.saturates)
            value = saturated(value, bits, form.result_is_signed);
        if (form.second == VIDEO_MERGE)
            c = (uint32_t)insert_field((uint64_t)value, c, place * bits, bits);
        else
            c = (uint32_t)operate(form.second, value, part_of(c, 0, 4, form.result_is_signed),
                                  form);
    }
    return c;
}
