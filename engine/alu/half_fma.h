/* The commonest arithmetic on pairs of f16 and bf16, with no flushing or clamping. It gives the
 * bits that half_arithmetic does, but has no branch, so that loops over lanes vectorise. */
#pragma once

#include "alu/scalar.h"

enum { F16_REBIAS = (127 - 15) << 23, F16_LEAST_NORMAL = 113 << 23 };

/* Without branches, and without a subnormal operand, which is slow on many hosts. */
static inline uint32_t f16_widened(uint32_t half) {
    uint32_t field = half & 0x7C00, normal = ((half & 0x7FFF) << 13) + F16_REBIAS;
    uint32_t small = f32_bits((float)(int32_t)(half & 0x3FF) * 0x1p-24F);
    uint32_t is_small = 0 - (uint32_t)(field == 0), is_top = 0 - (uint32_t)(field == 0x7C00);
    return (half & 0x8000) << 16 | (small & is_small) | (normal & ~is_small) |
           (F32_INFINITY & is_top);
}

static inline float f16_value(uint32_t half) {
    return f32_from_bits(f16_widened(half));
}

/* To the nearest, of an f32's bits without their sign. */
static inline uint32_t without_low_bits(uint32_t size, unsigned count) {
    return (size + (1U << (count - 1)) - 1 + (size >> count & 1)) >> count;
}

/* Adding a half leaves a subnormal's bits, rounded, at the end of the sum. */
static inline uint32_t f16_narrowed(uint32_t bits) {
    uint32_t size = bits & INT32_MAX;
    uint32_t narrow = size < F16_LEAST_NORMAL
                          ? f32_bits(f32_from_bits(size) + 0.5F) - f32_bits(0.5F)
                          : without_low_bits(size - F16_REBIAS, 13);
    return size > F32_INFINITY ? 0x7FFF : (narrow < 0x7C00 ? narrow : 0x7C00) | (bits ^ size) >> 16;
}

static inline uint32_t bf16_narrowed(uint32_t bits) {
    uint32_t size = bits & INT32_MAX;
    return size > F32_INFINITY ? 0x7FFF : without_low_bits(size, 16) | (bits ^ size) >> 16;
}

/* An inexact result gets an odd last bit, so that rounding it again cannot meet a false tie. */
static inline uint32_t fma_to_odd(float a, float b, float c) {
    double product = (double)a * b, sum = product + c, from_c = sum - product;
    double error = (product - (sum - from_c)) + (c - from_c);
    float nearest = (float)sum;
    double outwards = ((sum - nearest) + error) * sum;
    int32_t side = (int32_t)(outwards > 0 ? 1.0 : outwards < 0 ? -1.0 : 0.0);
    return (f32_bits(nearest) - (side < 0)) | (uint32_t)(side & 1);
}

static inline uint32_t f16_fma(uint32_t a, uint32_t b, uint32_t c) {
    return f16_narrowed(fma_to_odd(f16_value(a), f16_value(b), f16_value(c)));
}

static inline uint32_t bf16_fma(uint32_t a, uint32_t b, uint32_t c) {
    return bf16_narrowed(
        fma_to_odd(f32_from_bits(a << 16), f32_from_bits(b << 16), f32_from_bits(c << 16)));
}
