#include "passes/matrices.h"

#include "exec/products.h"

unsigned element_bits(enum element element) {
    static const uint8_t bits[ELEMENT_NONE + 1] = {16, 16, 32, 8, 8, 32, 32, 4, 4, 1, 8, 8, 64};
    return bits[element];
}

bool can_multiply(enum element a, enum element b) {
    if (is_integer_factor(a))
        return is_integer_factor(b) && element_bits(a) == element_bits(b);
    return is_fp8(a) ? is_fp8(b) : a == b && (a <= ELEMENT_TF32 || a == ELEMENT_F64);
}

static enum product_kind kind_of(const struct multiplication *types) {
    if (types->a == ELEMENT_B1)
        return types->xors ? PRODUCT_BITS_XOR : PRODUCT_BITS_AND;
    return is_fp8(types->a)              ? PRODUCT_FP8
           : element_bits(types->a) == 4 ? PRODUCT_NIBBLES
                                         : PRODUCT_COMMON;
}

/* Factors of a byte or less all run at int8's rate in bytes. */
struct ir_instruction product_of(const struct multiplication *types, unsigned m, unsigned k) {
    unsigned bytes = k * element_bits(types->a) / 8;
    return (struct ir_instruction){
        .op = OP_MATRIX,
        .variant.product_kind = (uint8_t)kind_of(types),
        .steps = "t",
        .timing = {.tensor_type = (uint8_t)min_u64(types->a, TENSOR_INT8),
                   .sums_in_f32 = types->d != ELEMENT_F16,
                   .flops = (uint16_t)(2 * (uint64_t)m * BLOCK_ROWS * min_u64(k, bytes))},
        .product = {.height = (uint8_t)(m / BLOCK_ROWS),
                    .depth = (uint8_t)(bytes / ROW_BYTES),
                    .a_is_signed = types->a == ELEMENT_S8 || types->a == ELEMENT_S4,
                    .b_is_signed = types->b == ELEMENT_S8 || types->b == ELEMENT_S4,
                    .saturates = types->saturates,
                    .c_is_half = types->c == ELEMENT_F16,
                    .d_is_half = types->d == ELEMENT_F16,
                    .form = (types->a == ELEMENT_E5M2 ? A_IS_E5M2 : 0) |
                            (types->b == ELEMENT_E5M2 ? B_IS_E5M2 : 0)}};
}

bool is_single_product(struct shape shape, enum element factor) {
    unsigned bits = shape.k * element_bits(factor);
    return bits == 8 * ROW_BYTES || (bits == 16 * ROW_BYTES && shape.m == 16);
}

void describe_tile(const struct lowering *l, struct ir_instruction *access, unsigned rows,
                   unsigned row_bytes, unsigned size, const uint16_t *order) {
    unsigned count = rows * row_bytes / size, in_place = 0;
    struct tile *tile = NEW(l->kept, struct tile, 1);
    *tile = (struct tile){.lanes = low_bits(rows) | low_bits(rows) << GROUP,
                          .registers = (uint8_t)(rows * row_bytes / REGISTER_BYTES),
                          .element_size = (uint8_t)size};
    while (order && in_place < count && order[in_place] == in_place)
        in_place++;
    if (order && in_place < count)
        tile->order = memcpy(NEW(l->kept, uint16_t, count), order, count * sizeof *order);
    access->tile = tile;
    access->element_size = 4;
    access->elements = (uint8_t)(row_bytes / 4);
}

void describe_matrices(const struct lowering *l, struct ir_instruction *access, unsigned count,
                       bool transposes) {
    enum { ELEMENTS = BLOCK_ROWS * BLOCK_ROWS };
    uint16_t transposed[4 * ELEMENTS];
    for (unsigned i = 0; i < COUNT_OF(transposed); i++)
        transposed[i] =
            (uint16_t)(i - i % ELEMENTS + i % BLOCK_ROWS * BLOCK_ROWS + i % ELEMENTS / BLOCK_ROWS);
    describe_tile(l, access, count * BLOCK_ROWS, ROW_BYTES, 2, transposes ? transposed : NULL);
}
