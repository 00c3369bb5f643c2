/* The shapes and types of tensor instructions. */
#include "base/spelling.h"
#include "trace/loader.h"

#include <string.h>

enum { WARPGROUP = 4, REGISTER_BITS = 32 * TRACE_LANES, LARGEST_SIDE = 256 };

/* No key gives the tensor cores' FP64 rate. This is an estimate. */
enum { TF32_PER_FP64 = 8 };

struct sides {
    unsigned m, n, k;
};

/* At most `most` digits, and the x after them. */
static unsigned take_digits(const char **at, int most) {
    unsigned value = 0;
    for (; most > 0 && is_digit(**at); most--)
        value = 10 * value + (unsigned)(*(*at)++ - '0');
    *at += **at == 'x';
    return value;
}

/* As in 64x128x16; or run together, as in 884 and 16816. */
static struct sides read_sides(const char *at) {
    bool has_crosses = at[strcspn(at, "x.")] == 'x';
    struct sides sides;
    sides.m = take_digits(&at, has_crosses ? 3 : *at == '8' ? 1 : 2);
    sides.n = take_digits(&at, has_crosses ? 3 : 1);
    sides.k = take_digits(&at, 3);
    return *at && *at != '.' ? (struct sides){0} : sides;
}

static struct sides find_sides(const struct loader *l, const char *opcode) {
    for (const char *modifier = opcode; (modifier = next_modifier(modifier));) {
        struct sides sides = read_sides(modifier);
        if (sides.m && sides.n && sides.k &&
            max_u64(max_u64(sides.m, sides.n), sides.k) <= LARGEST_SIDE)
            return sides;
    }
    text_fail(&l->text, "%s names no shape of matrix", opcode);
}

/* Gives the bits in an element of A and B. */
static unsigned find_type(const char *opcode, uint8_t *type) {
    *type = TENSOR_INT8;
    switch (*opcode) {
    case 'B': return 1;
    case 'I': return has_modifier(opcode, "S4") || has_modifier(opcode, "U4") ? 4 : 8;
    case 'Q': return 8;
    case 'D': *type = TENSOR_TF32; return 64;
    default: break;
    }
    *type = has_modifier(opcode, "TF32")   ? TENSOR_TF32
            : has_modifier(opcode, "BF16") ? TENSOR_BF16
                                           : TENSOR_F16;
    return *type == TENSOR_TF32 ? 32 : 16;
}

static uint8_t registers_for(unsigned bits) {
    return (uint8_t)min_u64(divide_up(bits, REGISTER_BITS), UINT8_MAX);
}

void size_product(const struct loader *l, struct entry *entry, uint8_t *registers) {
    const char *opcode = entry->opcode;
    struct sides sides = find_sides(l, opcode);
    unsigned bits = find_type(opcode, &entry->timing.tensor_type);
    bool has_half_sums = bits == 16 ? !has_modifier(opcode, "F32") : has_modifier(opcode, "F16");
    unsigned sum_bits = bits == 64 ? 64 : has_half_sums ? 16 : 32;
    entry->timing.sums_in_f32 = sum_bits == 32;
    unsigned dense_k = has_modifier(opcode, "SP") ? sides.k / 2 : sides.k;
    unsigned flops = 2 * sides.m * sides.n * dense_k;
    registers[0] = registers_for(sides.m * dense_k * bits);
    registers[1] = registers_for(sides.n * sides.k * bits);
    registers[2] = registers_for(sides.m * sides.n * sum_bits);

    if (entry->form.action == DOES_MULTIPLY_ASYNC)
        flops /= WARPGROUP;
    if (bits < 8)
        flops /= 8 / bits;
    if (bits == 64)
        flops *= TF32_PER_FP64;
    if (bits == 16 && has_modifier(opcode, "884")) {
        /* Volta's makes four such products, in four steps for FP32 sums and two for FP16. */
        flops = flops * 32 / sum_bits;
        registers[0] = registers[1] = registers[2] = 2;
    }
    entry->timing.flops = (uint32_t)max_u64(flops, 1);
}
