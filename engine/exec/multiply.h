/* A tensor core's arithmetic on bytes, and the layouts that it shares with multiply_floats.h. Only
 * lanes.c includes these, to compile them for each instruction set. */
#pragma once

#include "alu/scalar.h"
#include "exec/lanes.h"

enum { SIDE = BLOCK_ROWS, SUMS = SIDE * SIDE };

typedef float float_row __attribute__((vector_size(4 * SIDE)));
typedef uint32_t integer_row __attribute__((vector_size(4 * SIDE)));

/* Eight rows of eight. */
union block {
    uint32_t words[SUMS];
    int32_t integers[SUMS];
    float floats[SUMS];
    float_row float_rows[SIDE];
    integer_row integer_rows[SIDE];
};

/* A lane holds two neighbouring sums of each eight rows, in two registers. */
static inline void read_sums(union block *restrict sums, const uint32_t *const *registers) {
    const uint32_t *even = registers[0], *odd = registers[1];
#pragma omp simd
    for (size_t lane = 0; lane < GROUP; lane++) {
        sums->words[2 * lane] = even[lane];
        sums->words[2 * lane + 1] = odd[lane];
    }
}

static inline void write_sums(const union block *restrict sums, uint32_t *const *registers) {
    uint32_t *even = registers[0], *odd = registers[1];
#pragma omp simd
    for (size_t lane = 0; lane < GROUP; lane++) {
        even[lane] = sums->words[2 * lane];
        odd[lane] = sums->words[2 * lane + 1];
    }
}

static inline void widen_bytes(uint32_t *restrict to, const uint32_t *restrict from,
                               bool is_signed) {
    const uint8_t *bytes = (const uint8_t *)from;
    uint32_t sign = is_signed ? 0x80 : 0;
    for (unsigned i = 0; i < SIDE * ROW_BYTES; i++)
        to[i] = (bytes[i] ^ sign) - sign;
}

/* The products add up to far less than 2^31, so their sum is the difference from C. */
static inline void saturate_sums(union block *sums, const uint32_t *const *registers) {
    union block c;
    read_sums(&c, registers);
    for (unsigned i = 0; i < SUMS; i++) {
        int64_t exact = (int64_t)c.integers[i] + (int32_t)(sums->words[i] - c.words[i]);
        sums->words[i] = (uint32_t)saturated(exact, 32, true);
    }
}

static void multiply_bytes(const struct fragments *f, const struct product *p) {
    union block sums[2];
    uint32_t a[SIDE * ROW_BYTES], columns[SIDE * ROW_BYTES];
    union block b[ROW_BYTES / SIDE];
    for (size_t part = 0; part < p->height; part++)
        read_sums(&sums[part], f->c + 2 * part);
    for (size_t step = 0; step < p->depth; step++) {
        widen_bytes(columns, f->b[step], p->b_is_signed);
        for (unsigned k = 0; k < ROW_BYTES; k++)
            for (unsigned n = 0; n < SIDE; n++)
                b[k / SIDE].words[k % SIDE * SIDE + n] = columns[n * ROW_BYTES + k];
        for (size_t part = 0; part < p->height; part++) {
            widen_bytes(a, f->a[step * p->height + part], p->a_is_signed);
            for (unsigned row = 0; row < SIDE; row++)
                for (unsigned k = 0; k < ROW_BYTES; k++)
                    sums[part].integer_rows[row] +=
                        a[row * ROW_BYTES + k] * b[k / SIDE].integer_rows[k % SIDE];
        }
    }
    for (size_t part = 0; p->saturates && part < p->height; part++)
        saturate_sums(&sums[part], f->c + 2 * part);
    for (size_t part = 0; part < p->height; part++)
        write_sums(&sums[part], f->d + 2 * part);
}
