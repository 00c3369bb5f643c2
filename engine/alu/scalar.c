#include "alu/scalar.h"

#include <math.h>

uint64_t reverse_bits(uint64_t bits) {
    uint64_t reversed = 0;
    EACH_BIT (i, bits)
        reversed |= bit(63 - (unsigned)i);
    return reversed;
}

uint64_t extract_field(uint64_t bits, uint32_t position, uint32_t length, uint32_t width,
                       bool is_signed) {
    position &= 0xFF;
    length &= 0xFF;
    if (!length)
        return 0;
    uint64_t present = position < width ? low_bits((unsigned)min_u64(length, width - position)) : 0;
    uint64_t field = present ? bits >> position & present : 0;
    bool is_negative = is_signed && (bits >> min_u64(position + length - 1, width - 1) & 1);
    return is_negative ? field | ~present : field;
}

uint64_t insert_field(uint64_t field, uint64_t into, uint32_t position, uint32_t length) {
    position &= 0xFF;
    if (position >= 64)
        return into;
    uint64_t place = low_bits(length & 0xFF) << position;
    return (into & ~place) | (field << position & place);
}

uint32_t find_nth_bit(uint32_t bits, uint32_t base, int32_t count) {
    if (!count)
        return base < 32 && (bits >> base & 1) ? base : UINT32_MAX;
    int step = count > 0 ? 1 : -1;
    for (uint32_t place = base; place < 32; place += (uint32_t)step) {
        count -= bits >> place & 1 ? step : 0;
        if (!count)
            return place;
    }
    return UINT32_MAX;
}

uint32_t selector_in_mode(uint32_t mode, uint32_t choice) {
    static const uint16_t selectors[][4] = {
        {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
        {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
        {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232}};
    return selectors[mode][choice % 4];
}

uint32_t dot_product(uint32_t a, uint32_t b, unsigned parts, uint32_t form) {
    int64_t sum = 0;
    if (form & DOT_HIGH_BYTES)
        b >>= 16;
    for (unsigned i = 0; i < parts; i++)
        sum +=
            part_of(a, i, 4 / parts, form & DOT_SIGNED_A) * part_of(b, i, 1, form & DOT_SIGNED_B);
    return (uint32_t)sum;
}

double extreme(double a, double b, uint32_t form) {
    if ((form & EXTREME_KEEPS_NAN) && (a != a || b != b))
        return NAN;
    double sign = 1;
    if (form & EXTREME_XORS_SIGNS) {
        sign = copysign(1, a) * copysign(1, b);
        a = fabs(a);
        b = fabs(b);
    }
    return sign * (form & EXTREME_GREATER ? -lesser(-a, -b) : lesser(a, b));
}

double whole(double value, uint32_t rounding) {
    switch (rounding) {
    case ROUND_ZERO: return trunc(value);
    case ROUND_DOWN: return floor(value);
    case ROUND_UP: return ceil(value);
    default: return rint(value);
    }
}

/* For -1022 to 1023. */
static double two_to_the(int exponent) {
    return f64_from_bits((uint64_t)(exponent + 1023) << 52);
}

uint64_t to_integer(double value, uint32_t bits, bool is_signed, bool nan_is_top_bit) {
    if (value != value)
        return !nan_is_top_bit ? 0 : is_signed ? ~low_bits(bits - 1) : bit(bits - 1);
    unsigned magnitude = bits - is_signed;
    double limit = two_to_the((int)magnitude);
    if (value >= limit)
        return low_bits(magnitude);
    if (!is_signed)
        return value > 0 ? (uint64_t)value : 0;
    return (uint64_t)(int64_t)(value > -limit ? value : -limit);
}

/* Both 16-bit formats: a sign, then an exponent, then `fraction` bits. */
static uint16_t encode_half(double value, int fraction) {
    int bias = (1 << (14 - fraction)) - 1, infinity = (2 * bias + 1) << fraction;
    if (value != value)
        return 0x7FFF;
    int sign = signbit(value) ? 0x8000 : 0;
    int exponent = (int)(f64_bits(fabs(value)) >> 52) - 1023;
    if (exponent > bias)
        return (uint16_t)(sign | infinity);
    if (exponent < 1 - bias)
        exponent = 1 - bias;
    /* The leading 1 carries into the exponent field, as does rounding up. */
    int steps = (int)rint(fabs(value) * two_to_the(fraction - exponent));
    return (uint16_t)(sign | (((exponent + bias - 1) << fraction) + steps));
}

static double decode_half(uint16_t bits, int fraction) {
    int bias = (1 << (14 - fraction)) - 1;
    int field = (bits & 0x7FFF) >> fraction, steps = bits & ((1 << fraction) - 1);
    double magnitude = field ? (steps + (1 << fraction)) * two_to_the(field - bias - fraction)
                             : steps * two_to_the(1 - bias - fraction);
    if (field == 2 * bias + 1)
        magnitude = steps ? NAN : INFINITY;
    return bits & 0x8000 ? -magnitude : magnitude;
}

uint16_t gpux_f16_encode(double value) {
    return encode_half(value, 10);
}

uint16_t gpux_bf16_encode(double value) {
    return encode_half(value, 7);
}

double gpux_f16_decode(uint16_t bits) {
    return decode_half(bits, 10);
}

double gpux_bf16_decode(uint16_t bits) {
    return decode_half(bits, 7);
}
