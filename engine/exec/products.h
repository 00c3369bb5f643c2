/* The products that few kernels use. multiply.h and multiply_floats.h have the common ones. */
#pragma once

#include "exec/lanes.h"

/* The variant of an OP_MATRIX. */
enum product_kind {
    PRODUCT_COMMON,
    PRODUCT_NIBBLES,
    PRODUCT_BITS_XOR,
    PRODUCT_BITS_AND,
    PRODUCT_FP8,
    PRODUCT_TF32_IN_STEPS, /* of k = 4, as ptxas divides a wmma */
    PRODUCT_DOUBLES,       /* m8n8k4 */
    PRODUCT_QUADS          /* four columns of each of the four f16 products of m8n8k4 */
};

enum product_form {
    A_IS_E5M2 = 1,
    B_IS_E5M2 = 1 << 1,
    A_BY_COLUMNS = 1 << 2,
    B_BY_ROWS = 1 << 3,
    LAST_COLUMNS = 1 << 4
};

void multiply_uncommon(const struct fragments *fragments, const struct instruction *instruction,
                       const struct lane_loops *loops);
