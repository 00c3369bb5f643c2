/* One lane's arithmetic on integers that share a word: 16x2, cvt.pack and the video instructions.
 */
#pragma once

#include "alu/scalar.h"

/* Flipping these bits turns an order into the rising one of unsigned numbers. */
enum { SIGNED_PAIRS = 0x8000, FALLING_PAIRS = 0xFFFF };

/* In each half, whichever comes first in the order. */
static inline uint32_t first_of_pairs(uint32_t a, uint32_t b, uint32_t order) {
    uint32_t lower = ((a & 0xFFFF) ^ order) < ((b & 0xFFFF) ^ order) ? a : b;
    uint32_t upper = (a >> 16 ^ order) < (b >> 16 ^ order) ? a : b;
    return (upper & ~0xFFFFU) | (lower & 0xFFFF);
}

/* The same, and above it a bit for each half that is `a`'s. */
static inline uint64_t choice_of_pairs(uint32_t a, uint32_t b, uint32_t order) {
    uint32_t first = first_of_pairs(a, b, order), differs = first ^ a;
    return (uint64_t)(!(differs >> 16) << 1 | !(differs & 0xFFFF)) << 32 | first;
}

static inline uint32_t pair_at_least_0(uint32_t pair) {
    return pair & ~((pair >> 15 & 0x10001) * 0xFFFF);
}

/* Shifts `a` and then `b` into `c`. The form is their width in bits, with this flag. */
enum { PACK_SIGNED = 1 << 8 };
uint32_t pack_saturated(int32_t a, int32_t b, uint32_t c, uint32_t form);

/* The same, of floats that it rounds first. A NaN gives 0. */
enum { PACK_TRUNCATES = 1 << 9 };
uint32_t pack_rounded_floats(float a, float b, uint32_t c, uint32_t form);

enum video_operation {
    VIDEO_ADD,
    VIDEO_SUB,
    VIDEO_MIN,
    VIDEO_MAX,
    VIDEO_DISTANCE,
    VIDEO_COMPARE,
    VIDEO_AVERAGE,
    VIDEO_SHL,
    VIDEO_SHR,
    VIDEO_MAD,
    VIDEO_MERGE /* only as the second operation */
};

/* Operand selectors are no part of it: instructions before this one apply them. */
union video_form {
    uint32_t word;
    struct {
        unsigned operation : 4;
        unsigned second : 4;     /* how a result meets c: add, min, max or merge */
        unsigned part_bytes : 3; /* of the result, and with `is_simd` of the sources */
        unsigned parts : 4;      /* a bit for each that is computed */
        unsigned relations : 3;  /* for which a comparison holds */
        unsigned scale : 4;      /* the right shift after a multiply-add */
        bool is_simd : 1, a_is_signed : 1, b_is_signed : 1, result_is_signed : 1;
        bool saturates : 1, wraps_shift : 1, negates_product : 1, negates_c : 1, adds_one : 1;
    };
};

uint32_t video(uint32_t a, uint32_t b, uint32_t c, uint32_t word);
