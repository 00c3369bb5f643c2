/* One lane's arithmetic, where it takes more than an expression. Of the host's maths library it
 * uses only what IEEE 754 defines to the bit. */
#pragma once

#include "base/bits.h"

#include <stdbool.h>
#include <string.h>

enum rounding { ROUND_NEAREST, ROUND_ZERO, ROUND_DOWN, ROUND_UP };

union f32_word {
    float value;
    uint32_t bits;
};

union f64_word {
    double value;
    uint64_t bits;
};

static inline float f32_from_bits(uint32_t bits) {
    return (union f32_word){.bits = bits}.value;
}

static inline double f64_from_bits(uint64_t bits) {
    return (union f64_word){.bits = bits}.value;
}

static inline uint32_t f32_bits(float value) {
    return (union f32_word){value}.bits;
}

static inline uint64_t f64_bits(double value) {
    return (union f64_word){value}.bits;
}

enum { F32_INFINITY = 0x7F800000 };

#define F64_QUIET ((uint64_t)1 << 51)
#define F64_NEW_NAN 0xFFF8000000000000U

/* Hosts disagree about a NaN's payload, so none comes from the host's arithmetic. */
static inline uint32_t f32_result(float value) {
    return value == value ? f32_bits(value) : 0x7FFFFFFFU;
}

/* The first of an f64 instruction's operands that is a NaN, or else a new one. */
static inline uint64_t first_nan(double first, double second, double third) {
    double nan = third != third ? third : f64_from_bits(F64_NEW_NAN);
    nan = second != second ? second : nan;
    return f64_bits(first != first ? first : nan);
}

static inline uint64_t f64_result(double value, double first, double second, double third) {
    return value == value ? f64_bits(value) : first_nan(first, second, third) | F64_QUIET;
}

/* A conversion to or from f64 keeps a NaN's sign and the top of its payload, and quietens it. The
 * other format has `bits` bits, of which `fraction` follow the point. */
static inline uint64_t widened_nan(uint64_t nan, unsigned bits, unsigned fraction) {
    return nan >> (bits - 1) << 63 | ((nan << (52 - fraction) | F64_NEW_NAN) & low_bits(63));
}

static inline uint32_t narrowed_nan(uint64_t nan, unsigned bits, unsigned fraction) {
    uint64_t payload = (nan | F64_QUIET) >> (52 - fraction) & low_bits(bits - 1);
    return (uint32_t)(nan >> 63 << (bits - 1) | payload);
}

static inline uint32_t f32_flushed(uint32_t bits) {
    return bits & 0x7F800000U ? bits : bits & 0x80000000U;
}

enum float_class { CLASS_NORMAL = 1, CLASS_SUBNORMAL = 2, CLASS_INFINITE = 4, CLASS_NAN = 8 };

/* PTX counts zero as normal. */
static inline uint32_t class_of(uint64_t magnitude, uint64_t least_normal, uint64_t infinity) {
    if (magnitude >= infinity)
        return magnitude == infinity ? CLASS_INFINITE : CLASS_NAN;
    return magnitude && magnitude < least_normal ? CLASS_SUBNORMAL : CLASS_NORMAL;
}

static inline uint32_t class_of_f32(uint32_t bits) {
    return class_of(bits & low_bits(31), bit(23), low_bits(8) << 23);
}

static inline uint32_t class_of_f64(uint64_t bits) {
    return class_of(bits & low_bits(63), bit(52), low_bits(11) << 52);
}

/* A number beats a NaN, and -0 is less than +0. */
static inline double lesser(double a, double b) {
    if (a == b)
        return f64_from_bits(f64_bits(a) | f64_bits(b));
    return a < b || b != b ? a : b;
}

enum extreme_form { EXTREME_GREATER = 1, EXTREME_KEEPS_NAN = 2, EXTREME_XORS_SIGNS = 4 };

/* min or max with modifiers. */
double extreme(double a, double b, uint32_t form);

/* Adds to the 13 bits that go, and then allows no magnitude above `most`. */
static inline uint32_t to_tf32(uint32_t bits, uint32_t addend, uint32_t most) {
    uint32_t size = bits & 0x7FFFFFFFU, rounded = (size + addend) & ~0x1FFFU;
    return size > 0x7F800000U ? 0x7FFFE000U : (bits ^ size) | (rounded < most ? rounded : most);
}

/* The nearest value that an integer of at most 32 bits can hold. */
static inline int64_t saturated(int64_t value, unsigned bits, bool is_signed) {
    int64_t most = (int64_t)low_bits(bits - is_signed), least = is_signed ? ~most : 0;
    return value < least ? least : value > most ? most : value;
}

/* All ones for 0. */
static inline uint32_t top_bit(uint64_t bits) {
    return bits ? highest_bit(bits) : UINT32_MAX;
}

static inline uint64_t sign_extended(uint64_t bits, unsigned bytes) {
    unsigned spare = 64 - 8 * bytes;
    return (uint64_t)((int64_t)(bits << spare) >> spare);
}

/* Hosts are little-endian, like the device. */
static inline uint64_t read_integer(const void *from, unsigned bytes, bool is_signed) {
    uint64_t bits = 0;
    memcpy(&bits, from, bytes);
    return is_signed ? sign_extended(bits, bytes) : bits;
}

uint64_t reverse_bits(uint64_t bits);
uint64_t extract_field(uint64_t bits, uint32_t position, uint32_t length, uint32_t width,
                       bool is_signed);
uint64_t insert_field(uint64_t field, uint64_t into, uint32_t position, uint32_t length);

static inline uint32_t choose_bits(uint32_t chooser, uint32_t if_set, uint32_t if_clear) {
    return if_clear ^ (chooser & (if_set ^ if_clear));
}

/* Of a truth table's two lowest rows. */
static inline uint32_t look_up_row(uint32_t c, uint32_t table) {
    return choose_bits(c, 0 - (table >> 1 & 1), 0 - (table & 1));
}

/* The rows of a truth table in which each source is set. */
enum { ROWS_A = 0xF0, ROWS_B = 0xCC, ROWS_C = 0xAA };

/* These two have no branch or loop, so that loops over lanes vectorise. */
static inline uint32_t look_up_bits(uint32_t a, uint32_t b, uint32_t c, uint32_t table) {
    return choose_bits(a, choose_bits(b, look_up_row(c, table >> 6), look_up_row(c, table >> 4)),
                       choose_bits(b, look_up_row(c, table >> 2), look_up_row(c, table)));
}

static inline uint32_t selected_byte(uint32_t low, uint32_t high, uint32_t selector) {
    uint32_t byte = (selector & 4 ? high : low) >> 8 * (selector & 3) & 0xFF;
    return selector & 8 ? (0 - (byte >> 7)) & 0xFF : byte;
}

static inline uint32_t permute_bytes(uint64_t bytes, uint32_t selector) {
    uint32_t low = (uint32_t)bytes, high = (uint32_t)(bytes >> 32);
    return selected_byte(low, high, selector) | selected_byte(low, high, selector >> 4) << 8 |
           selected_byte(low, high, selector >> 8) << 16 |
           selected_byte(low, high, selector >> 12) << 24;
}

/* Counts set bits from `base`, downwards if `count` is negative. All ones if there are too few. */
uint32_t find_nth_bit(uint32_t bits, uint32_t base, int32_t count);

/* The modes of prmt, each of which has four selectors to choose from. */
#define PERMUTE_MODES "f4e b4e rc8 ecl ecr rc16"
uint32_t selector_in_mode(uint32_t mode, uint32_t choice);

/* One of a word's equal parts, extended. */
static inline int64_t part_of(uint32_t word, unsigned index, unsigned bytes, bool is_signed) {
    uint64_t part = word >> 8 * bytes * index & low_bits(8 * bytes);
    return (int64_t)(is_signed ? sign_extended(part, bytes) : part);
}

/* `a` in 2 or 4 equal parts, times as many bytes of `b`. */
enum dot_form { DOT_SIGNED_A = 1, DOT_SIGNED_B = 2, DOT_HIGH_BYTES = 4 };
uint32_t dot_product(uint32_t a, uint32_t b, unsigned parts, uint32_t form);

double whole(double value, uint32_t rounding);

/* Saturates a whole number. A NaN gives 0, or with `nan_is_top_bit` the lowest signed value. */
uint64_t to_integer(double value, uint32_t bits, bool is_signed, bool nan_is_top_bit);
