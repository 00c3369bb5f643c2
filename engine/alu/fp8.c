/* e5m2 is the upper byte of an f16. e4m3 has no infinity, and one NaN of each sign. */
#include "alu/fp8.h"

#include "gpux.h"

#include <math.h>

enum { SIGN = 0x80, NOT_A_NUMBER = 0x7F };

static double rectified(double value, uint32_t form) {
    return (form & FP8_RELU) && value <= 0 ? 0 : value;
}

static uint32_t encode(double value, uint32_t form) {
    if (value != value)
        return NOT_A_NUMBER;
    value = rectified(value, form);
    int fraction = form & FP8_E5M2 ? 2 : 3, least_exponent = form & FP8_E5M2 ? -14 : -6;
    double size = fmin(fabs(value), form & FP8_E5M2 ? 57344 : 448);
    int exponent = ilogb(fmax(size, ldexp(1, least_exponent)));
    /* The leading 1 carries into the exponent field, as does rounding up. */
    int steps = (int)rint(ldexp(size, fraction - exponent));
    return (signbit(value) ? SIGN : 0U) |
           (uint32_t)(((exponent - least_exponent) << fraction) + steps);
}

/* Laid into an f16's fields, an e4m3 is short by the difference of the biases. */
static double decode(uint32_t byte, uint32_t form) {
    if (form & FP8_E5M2)
        return gpux_f16_decode((uint16_t)(byte << 8));
    uint32_t size = byte % SIGN;
    return size == NOT_A_NUMBER ? NAN
                                : 256 * gpux_f16_decode((uint16_t)((byte & SIGN) << 8 | size << 7));
}

uint32_t fp8_pair(double upper, double lower, uint32_t form) {
    return encode(upper, form) << 8 | encode(lower, form);
}

uint32_t fp8_pair_from_f16(uint32_t pair, uint32_t form) {
    return fp8_pair(gpux_f16_decode((uint16_t)(pair >> 16)), gpux_f16_decode((uint16_t)pair), form);
}

static uint32_t to_f16(uint32_t byte, uint32_t form) {
    return gpux_f16_encode(rectified(decode(byte, form), form));
}

uint32_t fp8_pair_to_f16(uint32_t pair, uint32_t form) {
    return to_f16(pair >> 8 & 0xFF, form) << 16 | to_f16(pair & 0xFF, form);
}
