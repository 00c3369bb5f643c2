/* One lane's arithmetic on f16 and bf16. A `form` is a half_form with one operation, rounding or
 * set of relations in its low bits. */
#pragma once

#include "alu/scalar.h"

enum half_operation {
    HALF_ADD,
    HALF_SUB,
    HALF_MUL,
    HALF_FMA,
    HALF_MIN,
    HALF_MAX,
    HALF_NEG,
    HALF_ABS,
    HALF_EX2,
    HALF_TANH
};
enum relation { IS_LESS = 1, IS_EQUAL = 2, IS_GREATER = 4, IS_UNORDERED = 8 };

enum half_form {
    HALF_CHOICE = 0xF,
    HALF_BRAIN = 1 << 4, /* bf16 */
    HALF_PAIR = 1 << 5,
    HALF_FLUSHES = 1 << 6,
    HALF_SATURATES = 1 << 7, /* to [0, 1] */
    HALF_RELU = 1 << 8,
    HALF_FINITE = 1 << 9,      /* infinities become the largest numbers */
    HALF_KEEPS_NAN = 1 << 10,  /* in min and max */
    HALF_UPPER = 1 << 11,      /* compares the upper values of two pairs */
    HALF_XORS_SIGNS = 1 << 12, /* in min and max, which then compare magnitudes */
    HALF_LOGIC_SHIFT = 13,     /* two bits for and, or and xor */
    HALF_TRUE_SHIFT = 16       /* above this are the bits that stand for true */
};

uint32_t half_arithmetic(uint32_t a, uint32_t b, uint32_t c, uint32_t form);
uint32_t half_compare(uint32_t a, uint32_t b, uint32_t form);

/* Combines each result for a pair with `other`. */
uint32_t half_compare_with(uint32_t a, uint32_t b, bool other, uint32_t form);

/* Of a pair, `first` becomes the upper half. */
uint32_t half_convert(double first, double second, uint32_t form);
uint32_t half_from_f64(double value, uint32_t form);

/* A double that rounds to 16 bits as the integer itself does. */
double rounded_to_odd(uint64_t integer);
