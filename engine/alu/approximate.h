/* PTX's .approx forms and div.full, as the sequences around MUFU that ptxas makes of them. Most
 * only scale a subnormal operand or result into the unit's range and back. */
#pragma once

#include "alu/mufu.h"

#include <float.h>

static ALWAYS_INLINE float subnormal_scale(float a) {
    return fabsf(a) < FLT_MIN ? 0x1p24F : 1;
}

static ALWAYS_INLINE float scaled_quotient(float a, float b, float scale) {
    return f32_from_bits(mufu_rcp(f32_bits(b * scale), F32_FRACTION_BITS)) * (a * scale);
}

static ALWAYS_INLINE float div_approx(float a, float b) {
    return scaled_quotient(a, b, subnormal_scale(b));
}

static ALWAYS_INLINE float div_full(float a, float b) {
    return scaled_quotient(a, b, fabsf(b) > 0x1p126F ? 0.25F : subnormal_scale(b));
}

static ALWAYS_INLINE float root_approx(float a, bool is_reciprocal) {
    uint32_t root = mufu_root(f32_bits(a * subnormal_scale(a)), F32_FRACTION_BITS, is_reciprocal);
    return f32_from_bits(root) * (fabsf(a) < FLT_MIN ? (is_reciprocal ? 0x1p12F : 0x1p-12F) : 1);
}

static ALWAYS_INLINE float ex2_approx(float a) {
    float power = f32_from_bits(mufu_ex2(f32_bits(a * (a < -126 ? 0.5F : 1))));
    return power * (a < -126 ? power : 1);
}

static ALWAYS_INLINE float lg2_approx(float a) {
    float logarithm = f32_from_bits(mufu_lg2(f32_bits(a * subnormal_scale(a))));
    return logarithm - (fabsf(a) < FLT_MIN ? 24.0F : 0);
}

/* A multiplication by 1 / 2 pi that rounds towards zero. */
static ALWAYS_INLINE uint32_t revolutions(float radians) {
    return f32_truncated((double)radians * 0x1.45F306p-3);
}

static ALWAYS_INLINE uint64_t coarse_rsqrt(double a) {
    return (uint64_t)mufu_root((uint32_t)(f64_bits(a) >> 32), F64_UPPER_FRACTION_BITS, true) << 32;
}

/* One step of third order from the unit's guess. */
static ALWAYS_INLINE uint64_t rsqrt_approx_f64(double a) {
    bool is_tiny = a < DBL_MIN;
    double x = a * (is_tiny ? 0x1p54 : 1);
    double guess = f64_from_bits(coarse_rsqrt(x)), error = fma(x, -(guess * guess), 1);
    double root = fma(fma(error, 0.375, 0.5), guess * error, guess) * (is_tiny ? 0x1p27 : 1);
    return f64_result(a == 0 || a == INFINITY ? guess : root, a, 0, 0);
}
