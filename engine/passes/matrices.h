/* Matrix instructions in the IR, as the decoders of PTX and of machine code both make them. */
#pragma once

#include "passes/ir.h"

enum element {
    ELEMENT_F16,
    ELEMENT_BF16,
    ELEMENT_TF32,
    ELEMENT_S8,
    ELEMENT_U8,
    ELEMENT_F32,
    ELEMENT_S32,
    ELEMENT_S4,
    ELEMENT_U4,
    ELEMENT_B1,
    ELEMENT_E4M3,
    ELEMENT_E5M2,
    ELEMENT_F64,
    ELEMENT_NONE
};
enum { MAX_FRAGMENT = 8, REGISTER_BYTES = 4 * GROUP };

struct shape {
    unsigned m, n, k;
};

/* The types of D = A * B + C. */
struct multiplication {
    enum element d, a, b, c;
    bool saturates;
    bool xors; /* of bits, which are otherwise anded */
};

unsigned element_bits(enum element element);

static inline unsigned element_size(enum element element) {
    return element_bits(element) / 8;
}

static inline bool is_fp8(enum element element) {
    return element == ELEMENT_E4M3 || element == ELEMENT_E5M2;
}

static inline bool is_integer_factor(enum element element) {
    return element != ELEMENT_NONE && element_bits(element) <= 8 && !is_fp8(element);
}

bool can_multiply(enum element a, enum element b);

/* An instruction of `m` by 8 by `k`, which lacks only its registers. */
struct ir_instruction product_of(const struct multiplication *types, unsigned m, unsigned k);

/* Whether a tensor core takes it as one instruction. */
bool is_single_product(struct shape shape, enum element factor);

/* Makes an access one of `rows` rows. `order` is as in struct tile, and is copied. */
void describe_tile(const struct lowering *l, struct ir_instruction *access, unsigned rows,
                   unsigned row_bytes, unsigned size, const uint16_t *order);

/* One, two or four matrices of 8 by 8: eight lanes give the addresses of each one's rows. */
void describe_matrices(const struct lowering *l, struct ir_instruction *access, unsigned count,
                       bool transposes);
