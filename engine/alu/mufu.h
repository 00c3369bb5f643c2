/* The special function unit's instruction MUFU, with an H100's bits. The unit is a table of
 * quadratics: the top bits of a reduced operand choose a segment, and the next 17 are the offset
 * in it. Results are truncated, and subnormals count as zero except in tanh.
 *
 * Its fixed-point sums are held in doubles, which vectorise better than 64-bit integers. No step
 * rounds, so neither the host nor its rounding mode matters. */
#pragma once

#include "alu/scalar.h"

#include <math.h>

enum {
    MUFU_OFFSET_BITS = 17,
    MUFU_NAN = INT32_MAX,
    F32_FRACTION_BITS = 23,
    F64_UPPER_FRACTION_BITS = 20,
    F32_LEAST_NORMAL = 0x00800000,
    F32_ONE = 0x3F800000
};

/* Each segment has a constant (in units of 2^13), a linear and a quadratic coefficient. */
extern const int32_t mufu_rcp_table[3 * 128], mufu_rsq_table[3 * 128], mufu_sqrt_table[3 * 128],
    mufu_ex2_table[3 * 64], mufu_lg2_table[3 * 64], mufu_sin_table[3 * 64], mufu_tanh_table[3 * 51];

/* For each binade of tanh: its first segment, and how many bits choose among its segments. */
enum { TANH_FIRST_EXPONENT = 119, TANH_BINADES = 11 };
extern const uint32_t mufu_tanh_first[TANH_BINADES], mufu_tanh_bits[TANH_BINADES];

/* The partial products of bit i with itself and the bits below, but for those under 2^19. */
static ALWAYS_INLINE int32_t squarer_row(int32_t x, int i) {
    return -(x >> i & 1) & ((x & ((1 << i) - 1)) + (1 << (i - 1))) >> (18 - i);
}

/* `position` is a segment's number, followed by the offset. */
static ALWAYS_INLINE double interpolate(const int32_t *table, uint32_t position, int bias) {
    int32_t at = 3 * (int32_t)(position >> MUFU_OFFSET_BITS);
    int32_t x = (int32_t)(position % (1U << MUFU_OFFSET_BITS));
    int32_t square = squarer_row(x, 10) + squarer_row(x, 11) + squarer_row(x, 12) +
                     squarer_row(x, 13) + squarer_row(x, 14) + squarer_row(x, 15) +
                     squarer_row(x, 16);
    return table[at] * 0x1p13 + bias + (double)table[at + 1] * x + (double)table[at + 2] * square;
}

/* Rounds towards zero, if the result is normal. */
static ALWAYS_INLINE uint32_t f32_truncated(double value) {
    return f32_bits((float)f64_from_bits(f64_bits(value) & ~low_bits(52 - F32_FRACTION_BITS)));
}

static ALWAYS_INLINE uint32_t sign_bit(uint32_t a) {
    return a & 0x80000000U;
}

static ALWAYS_INLINE int32_t magnitude(uint32_t a) {
    return (int32_t)(a & INT32_MAX);
}

/* Reciprocals and roots take an f32 or the upper word of an f64, by its `fraction` bits. */
static ALWAYS_INLINE int32_t word_infinity(int fraction) {
    return INT32_MAX >> fraction << fraction;
}

static ALWAYS_INLINE int32_t word_one(int fraction) {
    return INT32_MAX >> (fraction + 1) << fraction;
}

/* The bits of sum * 2^(exponent - 40), or less than the least normal number's. */
static ALWAYS_INLINE int32_t word_of(double sum, int32_t exponent, int fraction) {
    int32_t from_one = (int32_t)f32_truncated(sum * 0x1p-40) - F32_ONE;
    return word_one(fraction) + (from_one >> (F32_FRACTION_BITS - fraction)) +
           exponent * (1 << fraction);
}

static ALWAYS_INLINE uint32_t mufu_rcp(uint32_t a, int fraction) {
    int32_t size = magnitude(a), exponent = (size - word_one(fraction)) >> fraction;
    double sum = interpolate(mufu_rcp_table, a << (32 - fraction) >> 8, 0xFCE);
    int32_t result = word_of(sum, -exponent, fraction);
    result = result < 1 << fraction ? 0 : result;
    result = size < 1 << fraction ? word_infinity(fraction) : result;
    return size > word_infinity(fraction) ? MUFU_NAN : sign_bit(a) | (uint32_t)result;
}

/* The tables span [1, 4), so the exponent's last bit is part of the position. */
static ALWAYS_INLINE uint32_t mufu_root(uint32_t a, int fraction, bool is_reciprocal) {
    int32_t size = magnitude(a), infinity = word_infinity(fraction);
    int32_t from_one = size - word_one(fraction), exponent = from_one >> (fraction + 1);
    uint32_t position = (uint32_t)from_one << (31 - fraction) >> 8;
    double sum = interpolate(is_reciprocal ? mufu_rsq_table : mufu_sqrt_table, position, 0x1FFF);
    int32_t result = word_of(sum, is_reciprocal ? -exponent : exponent, fraction);
    result += is_reciprocal & !position; /* exact for a power of 4, where the table falls short */
    result = size == infinity ? (is_reciprocal ? 0 : infinity) : result;
    result = a > (uint32_t)infinity ? MUFU_NAN : result;
    return size < 1 << fraction ? sign_bit(a) | (uint32_t)(is_reciprocal ? infinity : 0)
                                : (uint32_t)result;
}

/* The operand becomes fixed-point. If negative, a fraction is complemented and not negated. */
static ALWAYS_INLINE uint32_t mufu_ex2(uint32_t a) {
    int32_t size = magnitude(a), limit = (int32_t)f32_bits(255);
    int32_t fixed = (int32_t)(f32_from_bits((uint32_t)(size < limit ? size : limit)) * 0x1p23F);
    fixed = sign_bit(a) ? -fixed - (fixed % F32_LEAST_NORMAL != 0) : fixed;
    int32_t exponent = fixed >> F32_FRACTION_BITS;
    double sum = interpolate(mufu_ex2_table, (uint32_t)fixed % F32_LEAST_NORMAL, 0xFC4);
    uint32_t result = f32_truncated(sum * 0x1p-39) + ((uint32_t)exponent << F32_FRACTION_BITS);
    result = exponent < -126 ? 0 : result;
    result = exponent > 127 ? F32_INFINITY : result;
    return size > F32_INFINITY ? MUFU_NAN : result;
}

/* The exponent goes before 36 bits of fraction, and a negative sum is complemented. */
static ALWAYS_INLINE uint32_t mufu_lg2(uint32_t a) {
    int32_t size = magnitude(a), exponent = (size - F32_ONE) >> F32_FRACTION_BITS;
    double units = floor(interpolate(mufu_lg2_table, a % F32_LEAST_NORMAL, 0x68A) / 8);
    uint32_t result = f32_truncated(exponent + (units + (exponent < 0)) * 0x1p-36);
    result = a == F32_ONE ? 0 : result;
    result = a == F32_INFINITY ? a : result;
    result = a > F32_INFINITY ? MUFU_NAN : result;
    return size < F32_LEAST_NORMAL ? 0xFF800000U : result;
}

/* The operand is in revolutions. It becomes a quadrant and a 23-bit position, which is
 * complemented where the wave falls. */
static ALWAYS_INLINE uint32_t mufu_sin(uint32_t a, bool is_cosine) {
    int32_t size = magnitude(a), shift = 133 - (size >> F32_FRACTION_BITS);
    uint32_t digits = a << 8 | 0x80000000U;
    uint32_t right = (uint32_t)(shift > 0 ? shift : 0), left = right - (uint32_t)shift;
    uint32_t angle = (digits >> right % 32 << left % 32) & -(uint32_t)(right + left < 32);
    angle += is_cosine ? 1U << 23 : 0;
    uint32_t position = (angle ^ -(angle >> 23 & 1)) % (1U << 23);
    uint32_t result = f32_truncated(interpolate(mufu_sin_table, position, 0) * 0x1p-39);
    result |= sign_bit(angle << 7 ^ (is_cosine ? 0 : a));
    return size >= F32_INFINITY ? MUFU_NAN : result;
}

/* Below 2^-8 the result is the operand, and from 8 it is 1. Under 1/2, each binade's coefficients
 * have a unit of their own. */
static ALWAYS_INLINE uint32_t mufu_tanh(uint32_t a) {
    int32_t size = magnitude(a), exponent = size >> F32_FRACTION_BITS;
    int32_t binade = exponent - TANH_FIRST_EXPONENT;
    int32_t at = binade & -((uint32_t)binade < TANH_BINADES);
    uint32_t position = (mufu_tanh_first[at] << MUFU_OFFSET_BITS) +
                        (a % F32_LEAST_NORMAL >> (6 - mufu_tanh_bits[at]));
    int32_t result = word_of(interpolate(mufu_tanh_table, position, 0),
                             exponent < 126 ? exponent - 126 : 0, F32_FRACTION_BITS);
    result = binade < 0 ? size : result;
    result = binade >= TANH_BINADES ? F32_ONE : result;
    return size > F32_INFINITY ? MUFU_NAN : sign_bit(a) | (uint32_t)result;
}
