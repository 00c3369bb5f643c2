/* A tensor core's arithmetic on f16, bf16 and tf32, with an H100's bits.
 *
 * C and all the products are added at once. A product is exact, and its exponent is the sum of its
 * factors'. Each term is truncated to a multiple of 2^(E - 25), where E is the largest exponent of
 * a term that is not zero. Their exact sum is truncated to f32, or rounded to the nearest f16. */
#pragma once

#include "alu/half_fma.h"
#include "exec/multiply.h"

#include <math.h>
#ifdef __F16C__
#include <immintrin.h>
#endif

#define EACH_SUM _Pragma("omp simd") for (size_t i = 0; i < SUMS; i++)
#define UNROLLED _Pragma("GCC unroll 16")

enum {
    ROW_WORDS = ROW_BYTES / 4,
    KEPT_BITS = 25,
    LEAST_EXPONENT = -133,

    /* For an E between these, every term that counts and every sum is a normal f32. */
    LEAST_ORDINARY = -100,
    MOST_ORDINARY = 120,

    /* These show in a sum of two exponents, and the second outweighs the first. */
    EXPONENT_OF_ZERO = -1024,
    EXPONENT_OF_NONFINITE = 4096
};

typedef int32_t signed_row __attribute__((vector_size(4 * SIDE)));
typedef int16_t pair_row __attribute__((vector_size(4 * SIDE)));

union halves {
    uint16_t bits[SUMS];
    uint32_t words[GROUP];
    pair_row rows[ROW_WORDS];
};

/* A register of A by rows, or one of B by k. A word of tf32 has its exponent twice. */
struct factors {
    union block values;
    union halves exponents;
};

static ALWAYS_INLINE void widen(union block *restrict to, const union halves *restrict from,
                                enum tensor_type type) {
#ifdef __F16C__
    if (type == TENSOR_F16) {
        UNROLLED
        for (size_t row = 0; row < SIDE; row++)
            to->float_rows[row] =
                _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)&from->bits[row * SIDE]));
        return;
    }
#endif
    EACH_SUM {
        to->words[i] =
            type == TENSOR_F16 ? f16_widened(from->bits[i]) : (uint32_t)from->bits[i] << 16;
    }
}

/* A subnormal number has its format's least exponent. A shift by 15 spreads a sign into a mask. */
static ALWAYS_INLINE void find_exponents(union halves *restrict to,
                                         const union halves *restrict from, enum tensor_type type) {
    const int16_t fraction = type == TENSOR_F16 ? 10 : 7, bias = type == TENSOR_F16 ? 15 : 127;
    UNROLLED
    for (size_t i = 0; i < ROW_WORDS; i++) {
        pair_row size = from->rows[i] & 0x7FFF, field = size >> fraction;
        pair_row is_zero = (size - 1) >> 15, is_subnormal = (field - 1) >> 15;
        pair_row is_nonfinite = (bias - (field - bias)) >> 15;
        to->rows[i] = field - bias - is_subnormal + (is_zero & EXPONENT_OF_ZERO) +
                      (is_nonfinite & EXPONENT_OF_NONFINITE);
    }
}

/* Unlike memcpy's, its stores are as wide as the loads that follow, which then need not wait. */
static inline void hold(union halves *restrict to, const uint32_t *restrict from) {
    UNROLLED
    for (size_t i = 0; i < ROW_WORDS; i++) {
        pair_row row;
        memcpy(&row, from + i * SIDE, sizeof row);
        to->rows[i] = row;
    }
}

/* The words of B come by columns. Transposed, a row has one word of each column. */
static inline void transpose_halves(union halves *restrict to, const uint32_t *restrict from) {
#pragma omp simd
    for (size_t n = 0; n < SIDE; n++) {
        to->words[n] = from[n * ROW_WORDS];
        to->words[n + SIDE] = from[n * ROW_WORDS + 1];
        to->words[n + 2UL * SIDE] = from[n * ROW_WORDS + 2];
        to->words[n + 3UL * SIDE] = from[n * ROW_WORDS + 3];
    }
}

static ALWAYS_INLINE void read_factors(struct factors *restrict to, const uint32_t *restrict from,
                                       enum tensor_type type, bool is_b) {
    union halves held, by_k;
    if (is_b)
        transpose_halves(&held, from);
    else
        hold(&held, from);
    if (type == TENSOR_TF32) {
#pragma omp simd
        for (size_t i = 0; i < GROUP; i++) {
            uint32_t bits = to->values.words[i] = held.words[i] & ~0x1FFFU;
            uint32_t alike = bits >> 16 | ((bits & 0xFFFF) != 0); /* a bf16 of the same exponent */
            held.words[i] = alike << 16 | alike;
        }
    } else if (is_b) {
#pragma omp simd
        for (size_t i = 0; i < GROUP; i++) {
            by_k.bits[i] = (uint16_t)held.words[i];
            by_k.bits[GROUP + i] = (uint16_t)(held.words[i] >> 16);
        }
    }
    if (type != TENSOR_TF32)
        widen(&to->values, is_b ? &by_k : &held, type);
    find_exponents(&to->exponents, &held, type);
}

/* What eight rows of the product are made of. */
struct terms {
    struct factors a[2], b[2];
    union block c;
    size_t depth, length; /* a row of A has `length` numbers in each of `depth` registers */
    bool c_is_half, d_is_half;
};

/* Of B's values, the row that goes with a row's k-th number in A. */
static ALWAYS_INLINE size_t row_in_b(size_t k, size_t length) {
    return length == ROW_WORDS ? k : k % 2 * ROW_WORDS + k / 2;
}

static ALWAYS_INLINE void find_largest_exponents(union block *restrict largest,
                                                 const struct terms *t, size_t depth) {
    for (size_t row = 0; row < SIDE; row++) {
        union {
            pair_row row;
            int16_t of[2 * SIDE];
            uint32_t words[SIDE];
        } most, next;
        UNROLLED
        for (size_t i = 0; i < depth * ROW_WORDS; i++) {
            size_t step = i / ROW_WORDS, word = i % ROW_WORDS;
#pragma omp simd
            for (size_t n = 0; n < SIDE; n++)
                next.words[n] = t->a[step].exponents.words[row * ROW_WORDS + word];
            next.row += t->b[step].exponents.rows[word];
            if (i == 0)
                most = next;
#pragma omp simd
            for (size_t n = 0; n < COUNT_OF(most.of); n++)
                most.of[n] = (int16_t)(most.of[n] > next.of[n] ? most.of[n] : next.of[n]);
        }
        largest->integer_rows[row] = (integer_row)most.row;
    }
    int32_t least = t->c_is_half ? -14 : -126;
    EACH_SUM {
        int32_t even = (int32_t)(largest->words[i] << 16) >> 16, odd = largest->integers[i] >> 16;
        int32_t size = t->c.integers[i] & INT32_MAX, of_c = (size >> 23) - 127;
        int32_t most = even > odd ? even : odd;
        of_c = size ? (of_c > least ? of_c : least) : EXPONENT_OF_ZERO;
        largest->integers[i] = most > of_c ? most : of_c;
    }
}

/* Any one sum, slowly, as the bits of an f32. On its way to an f16 it is rounded to odd. */
static NEVER_INLINE uint32_t any_sum(const struct terms *t, size_t index, int32_t largest) {
    largest = largest < LEAST_EXPONENT ? LEAST_EXPONENT : largest > 256 ? 256 : largest;
    double scale = ldexp(1, KEPT_BITS - largest), sum = trunc(t->c.floats[index] * scale);
    for (size_t step = 0; step < t->depth; step++)
        for (size_t k = 0; k < t->length; k++)
            sum += trunc(scale * t->a[step].values.floats[index / SIDE * t->length + k] *
                         t->b[step].values.floats[row_in_b(k, t->length) * SIDE + index % SIDE]);
    sum /= scale;
    if (!(fabs(sum) < 0x1p128))
        return f32_result((float)sum);
    float nearest = (float)sum;
    uint32_t bits = f32_bits(nearest) - (fabsf(nearest) > fabs(sum));
    return bits << 1 ? bits | (t->d_is_half && nearest != sum) : 0;
}

static inline int32_t clamped_exponent(int32_t exponent) {
    exponent = exponent > LEAST_ORDINARY ? exponent : LEAST_ORDINARY;
    return exponent < MOST_ORDINARY ? exponent : MOST_ORDINARY;
}

/* Whether 32-bit arithmetic falls short. 16 products fit an integer, but C may not fit too. */
static inline uint32_t is_unusual(int32_t largest, uint32_t products) {
    const uint32_t room = INT32_MAX - (2U << KEPT_BITS);
    return (uint32_t)((largest != clamped_exponent(largest)) & (largest > EXPONENT_OF_ZERO / 2)) |
           (products + room > 2 * room);
}

/* Scaled by 2^(25 - E), a term is truncated by its conversion to an integer. The conversions are
 * of vectors, which do not trap, and what they make of an unusual sum is not used. */
static ALWAYS_INLINE void add_terms(union block *restrict sums, const struct terms *t, size_t depth,
                                    size_t length) {
    union block largest, scales, products, addends;
    find_largest_exponents(&largest, t, depth);
    EACH_SUM {
        scales.integers[i] = (127 + KEPT_BITS - clamped_exponent(largest.integers[i])) << 23;
    }
    for (size_t row = 0; row < SIDE; row++) {
        float_row scale = scales.float_rows[row];
        integer_row sum = {0};
        UNROLLED
        for (size_t i = 0; i < depth * length; i++) {
            size_t step = i / length, k = i % length;
            float_row product = t->a[step].values.floats[row * length + k] *
                                t->b[step].values.float_rows[row_in_b(k, length)];
            sum += (integer_row) __builtin_convertvector(product * scale, signed_row);
        }
        products.integer_rows[row] = sum;
        addends.integer_rows[row] =
            (integer_row) __builtin_convertvector(t->c.float_rows[row] * scale, signed_row);
    }
    uint32_t any_unusual = 0, rounds_to_odd = t->d_is_half;
#pragma omp simd reduction(| : any_unusual)
    for (size_t i = 0; i < SUMS; i++) {
        uint32_t sum = products.words[i] + addends.words[i], sign = sum & 0x80000000U;
        uint32_t size = sign ? 0 - sum : sum, unit = (254U << 23) - scales.words[i];
        /* Without the bit after its first 24, a number's nearest float lies towards zero. */
        float kept = (float)(int32_t)(size & ~(size >> 24));
        uint32_t odd = rounds_to_odd & ((int32_t)kept != (int32_t)size);
        sums->words[i] = sign | f32_bits(kept * f32_from_bits(unit)) | odd;
        any_unusual |= is_unusual(largest.integers[i], products.words[i]);
    }
    for (size_t i = 0; any_unusual && i < SUMS; i++)
        if (is_unusual(largest.integers[i], products.words[i]))
            sums->words[i] = any_sum(t, i, largest.integers[i]);
}

/* A sum is never -0. */
static inline void write_halves(const union block *sums, uint32_t *to) {
    union halves halves;
    for (size_t i = 0; i < SUMS; i++) {
        uint16_t bits = gpux_f16_encode(sums->floats[i]);
        halves.bits[i] = bits == 0x8000 ? 0 : bits;
    }
    memcpy(to, &halves, sizeof halves);
}

static ALWAYS_INLINE void multiply_as(const struct fragments *f, const struct product *p,
                                      enum tensor_type type) {
    const size_t length = type == TENSOR_TF32 ? ROW_WORDS : 2 * ROW_WORDS;
    struct terms t;
    union block sums[2];
    t.depth = p->depth, t.length = length;
    t.c_is_half = p->c_is_half, t.d_is_half = p->d_is_half;
    for (size_t step = 0; step < p->depth; step++)
        read_factors(&t.b[step], f->b[step], type, true);
    for (size_t part = 0; part < p->height; part++) {
        for (size_t step = 0; step < p->depth; step++)
            read_factors(&t.a[step], f->a[step * p->height + part], type, false);
        if (p->c_is_half) {
            union halves c;
            hold(&c, f->c[part]);
            widen(&t.c, &c, TENSOR_F16);
        } else {
            read_sums(&t.c, f->c + 2 * part);
        }
        if (p->depth == 2)
            add_terms(&sums[part], &t, 2, length);
        else
            add_terms(&sums[part], &t, 1, length);
    }
    for (size_t part = 0; part < p->height; part++)
        if (p->d_is_half)
            write_halves(&sums[part], f->d[part]);
        else
            write_sums(&sums[part], f->d + 2 * part);
}

static void multiply(const struct fragments *fragments, const struct product *product,
                     enum tensor_type type) {
    switch (type) {
    case TENSOR_F16: multiply_as(fragments, product, TENSOR_F16); break;
    case TENSOR_BF16: multiply_as(fragments, product, TENSOR_BF16); break;
    case TENSOR_TF32: multiply_as(fragments, product, TENSOR_TF32); break;
    default: multiply_bytes(fragments, product);
    }
}
