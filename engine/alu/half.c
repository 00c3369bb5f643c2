#include "alu/half.h"

#include "alu/mufu.h"
#include "gpux.h"

#include <math.h>

enum { SIGN = 0x8000 };

static uint16_t infinity_of(uint32_t form) {
    return form & HALF_BRAIN ? 0x7F80 : 0x7C00;
}

static uint16_t flushed(uint32_t bits, uint32_t form) {
    return (uint16_t)((form & HALF_FLUSHES) && !(bits & infinity_of(form)) ? bits & SIGN : bits);
}

static double decode(uint32_t bits, uint32_t form) {
    return (form & HALF_BRAIN ? gpux_bf16_decode : gpux_f16_decode)(flushed(bits, form));
}

/* The nearest value, or its neighbour if that lies on the wrong side. */
static uint16_t rounded(double value, uint32_t form, uint32_t rounding) {
    uint16_t bits = (form & HALF_BRAIN ? gpux_bf16_encode : gpux_f16_encode)(value);
    if (rounding == ROUND_NEAREST)
        return bits;
    double nearest = fabs(decode(bits, form & HALF_BRAIN));
    bool goes_outwards = rounding == (bits & SIGN ? ROUND_DOWN : ROUND_UP);
    return (uint16_t)(goes_outwards ? bits + (nearest < fabs(value))
                                    : bits - (nearest > fabs(value)));
}

static uint32_t encode(double value, uint32_t form, uint32_t rounding) {
    if (form & HALF_SATURATES)
        value = value > 1 ? 1 : value > 0 ? value : 0;
    if ((form & HALF_RELU) && value <= 0)
        value = 0;
    uint32_t bits = flushed(rounded(value, form, rounding), form);
    /* What rounds up to the least normal number only as a subnormal is flushed too. */
    uint32_t least_normal = 1U << lowest_bit(infinity_of(form));
    if ((form & HALF_FLUSHES) && bits % SIGN == least_normal &&
        rounded(2 * value, form, rounding) % SIGN < 2 * least_normal)
        bits &= SIGN;
    return bits - ((form & HALF_FINITE) && (bits & (SIGN - 1)) == infinity_of(form));
}

/* An inexact sum gets an odd last bit, so that rounding it again cannot meet a false tie. */
static double sum_to_odd(double a, double b) {
    double sum = a + b, from_b = sum - a, error = (a - (sum - from_b)) + (b - from_b);
    uint64_t bits = f64_bits(sum);
    if (!isfinite(sum) || error == 0 || (bits & 1))
        return sum;
    return f64_from_bits((error > 0) == (sum > 0) ? bits + 1 : bits - 1);
}

static double operate(double a, double b, double c, uint32_t form) {
    uint32_t modifiers = (form & HALF_KEEPS_NAN ? EXTREME_KEEPS_NAN : 0U) |
                         (form & HALF_XORS_SIGNS ? EXTREME_XORS_SIGNS : 0U);
    switch (form & HALF_CHOICE) {
    case HALF_ADD: return a + b;
    case HALF_SUB: return a - b;
    case HALF_MUL: return a * b;
    case HALF_FMA: return sum_to_odd(a * b, c);
    case HALF_MIN: return extreme(a, b, modifiers);
    case HALF_MAX: return extreme(a, b, modifiers | EXTREME_GREATER);
    case HALF_NEG: return -a;
    default: return fabs(a);
    }
}

/* MUFU truncates its f32 result, but what is too large for f16 is infinite. */
static uint32_t approximate(uint32_t a, uint32_t form) {
    uint32_t bits = f32_bits((float)decode(a, form));
    float value =
        f32_from_bits((form & HALF_CHOICE) == HALF_EX2 ? mufu_ex2(bits) : mufu_tanh(bits));
    return encode(value, form, value >= 0x1p16F && !(form & HALF_BRAIN) ? ROUND_UP : ROUND_ZERO);
}

static uint32_t operate_on_low(uint32_t a, uint32_t b, uint32_t c, uint32_t form) {
    if ((form & HALF_CHOICE) >= HALF_EX2)
        return approximate(a, form);
    return encode(operate(decode(a, form), decode(b, form), decode(c, form), form), form,
                  ROUND_NEAREST);
}

uint32_t half_arithmetic(uint32_t a, uint32_t b, uint32_t c, uint32_t form) {
    uint32_t lower = operate_on_low(a, b, c, form);
    if (!(form & HALF_PAIR))
        return lower;
    /* Machine code works on one value as a pair of equal ones. */
    bool repeats = !(uint16_t)((a ^ a >> 16) | (b ^ b >> 16) | (c ^ c >> 16));
    return (repeats ? lower : operate_on_low(a >> 16, b >> 16, c >> 16, form)) << 16 | lower;
}

static uint32_t compare_low(uint32_t a, uint32_t b, uint32_t form) {
    double x = decode(a, form), y = decode(b, form);
    uint32_t relation = x < y ? IS_LESS : x == y ? IS_EQUAL : x > y ? IS_GREATER : IS_UNORDERED;
    return form & relation ? form >> HALF_TRUE_SHIFT : 0;
}

uint32_t half_compare(uint32_t a, uint32_t b, uint32_t form) {
    uint32_t upper = form & (HALF_PAIR | HALF_UPPER) ? compare_low(a >> 16, b >> 16, form) : 0;
    return form & HALF_UPPER ? upper : upper << 16 | compare_low(a, b, form);
}

uint32_t half_compare_with(uint32_t a, uint32_t b, bool other, uint32_t form) {
    uint32_t x = half_compare(a, b, form), y = other ? (form >> HALF_TRUE_SHIFT) * 0x10001 : 0;
    uint32_t results[] = {x & y, x | y, x ^ y};
    return results[form >> HALF_LOGIC_SHIFT & 3];
}

uint32_t half_convert(double first, double second, uint32_t form) {
    uint32_t bits = encode(first, form, form & HALF_CHOICE);
    return form & HALF_PAIR ? bits << 16 | encode(second, form, form & HALF_CHOICE) : bits;
}

uint32_t half_from_f64(double value, uint32_t form) {
    if (value == value || (form & HALF_SATURATES))
        return half_convert(value, 0, form);
    return narrowed_nan(f64_bits(value), 16, form & HALF_BRAIN ? 7 : 10);
}

double rounded_to_odd(uint64_t integer) {
    uint64_t lost = integer >> 53 ? integer & low_bits(11) : 0;
    return (double)((integer - lost) | (lost ? bit(11) : 0));
}
