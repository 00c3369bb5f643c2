/* One lane's arithmetic that only machine code has. */
#pragma once

#include "alu/scalar.h"

static inline uint32_t negated_if(uint32_t value, uint32_t condition) {
    return condition ? 0 - value : value;
}

/* SHF. Its count is limited to the width of its type, or with SHIFT_WRAPS taken modulo that. */
enum shift_form {
    SHIFT_LEFT = 1,
    SHIFT_SIGNED = 2,
    SHIFT_WIDE = 4,
    SHIFT_WRAPS = 8,
    SHIFT_GIVES_HIGH = 16
};

static inline uint32_t shift_pair(uint32_t low, uint32_t count, uint32_t high, uint32_t form) {
    uint32_t width = form & SHIFT_WIDE ? 64 : 32;
    uint32_t fill = form & SHIFT_SIGNED ? 0 - (high >> 31) : 0;
    count = form & SHIFT_WRAPS ? count & (width - 1) : count < width ? count : width;

    /* The result is 32 bits from this place in the words 0, 0, low, high, fill, fill. */
    uint32_t place = (form & SHIFT_GIVES_HIGH ? 96 : 64) + negated_if(count, form & SHIFT_LEFT);
    uint32_t word = place / 32, within = place % 32;
    uint32_t first = word < 2 ? 0 : word == 2 ? low : word == 3 ? high : fill;
    uint32_t second = word < 1 ? 0 : word == 1 ? low : word == 2 ? high : fill;
    return first >> within | second << 1 << (31 - within);
}

/* VIMNMX3, or VIADDMNMX with THREE_ADDS, on one word or on two halves. */
enum three_form {
    THREE_ADDS = 1,
    THREE_GREATER = 2,
    THREE_SIGNED = 4,
    THREE_PAIRS = 8,
    THREE_RELU = 16
};

static inline uint32_t extreme_of_two(uint32_t a, uint32_t b, uint32_t form) {
    uint32_t bias = form & THREE_SIGNED ? 0x80000000U : 0;
    return ((a ^ bias) < (b ^ bias)) == !(form & THREE_GREATER) ? a : b;
}

static inline uint32_t extreme_of_words(uint32_t a, uint32_t b, uint32_t c, uint32_t form) {
    uint32_t value =
        extreme_of_two(form & THREE_ADDS ? a + b : extreme_of_two(a, b, form), c, form);
    return (form & THREE_RELU) && value >> 31 ? 0 : value;
}

static inline uint32_t extreme_of_three(uint32_t a, uint32_t b, uint32_t c, uint32_t form) {
    uint32_t kept = form & THREE_PAIRS ? 0xFFFF0000U : ~0U;
    return extreme_of_words(a & kept, b & kept, c & kept, form) |
           (extreme_of_words(a << 16, b << 16, c << 16, form) >> 16 & ~kept);
}

/* DSETP.MIN and DSETP.MAX. Bit 0 says to take the first, and bit 1 that both are NaNs. */
static inline uint32_t choose_extreme(double a, double b, uint32_t form) {
    uint64_t sign = (uint64_t)1 << 63;
    bool is_less = a < b || (a == b && (f64_bits(a) & sign) > (f64_bits(b) & sign));
    bool is_greater = a > b || (a == b && (f64_bits(a) & sign) < (f64_bits(b) & sign));
    return a != a ? 2U * (b != b) : b != b || (form & EXTREME_GREATER ? is_greater : is_less);
}

/* FCHK: whether the exponents are too extreme for the short way to a / b. */
static inline bool division_is_hard(uint32_t a, uint32_t b) {
    int32_t above = (int32_t)(a >> 23 & 0xFF) - 127, below = (int32_t)(b >> 23 & 0xFF) - 127;
    return (above <= -103) | (above >= 128) | (below <= -126) | (below >= 125) |
           (above - below <= -125) | (above - below >= 127);
}
