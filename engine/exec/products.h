/* The products that few kernels use. multiply.h and multiply_floats.h have the common ones. */
#pragma once

#include "exec/lanes.h"

struct thread_warp;

/* The variant of an OP_MATRIX. */
enum product_kind {
    PRODUCT_COMMON,
    PRODUCT_NIBBLES,
    PRODUCT_BITS_XOR,
    PRODUCT_BITS_AND,
    PRODUCT_FP8,
    PRODUCT_TF32_IN_STEPS, /* of k = 4, as ptxas divides a wmma */
    PRODUCT_DOUBLES,       /* its height and depth count products of m8n8k4 */
    PRODUCT_QUADS          /* four columns of each of the four f16 products of m8n8k4 */
};

enum product_form {
    A_IS_E5M2 = 1,
    B_IS_E5M2 = 1 << 1,
    A_BY_COLUMNS = 1 << 2,
    B_BY_ROWS = 1 << 3,
    LAST_COLUMNS = 1 << 4,
    LAST_ROWS =
        1 << 5 /* of a lane's four float sums, where it has a height of 1 and so makes two */
};

/* Doubles have up to eight registers of A and four of B, so they also take other sources' places.
 */
static inline unsigned place_of_double(unsigned factor, unsigned index) {
    if (factor == MATRIX_A)
        return index < 4 ? MATRIX_A + index : index - 4;
    return index < 2 ? MATRIX_B + index : index == 2 ? MEMBERS : PREVIOUS_STEP;
}

void exec_double_product(struct thread_warp *warp, const struct instruction *instruction,
                         unsigned first_lane);

void multiply_uncommon(const struct fragments *fragments, const struct instruction *instruction,
                       const struct lane_loops *loops);
