#include "exec/products.h"

#include "alu/fp8.h"
#include "alu/scalar.h"
#include "exec/internal.h"

#include <fenv.h>

/* The sums of each lane, as integers or as floats' bits. D may be the registers of A, B or C. */
struct sums {
    uint32_t of[MAX_RESULTS][GROUP];
};

static float half_at(const uint32_t *const *registers, unsigned lane, unsigned index) {
    return (float)gpux_f16_decode((uint16_t)(registers[index / 2][lane] >> index % 2 * 16));
}

static float sum_at(const uint32_t *const *registers, unsigned lane, unsigned index, bool is_half) {
    return is_half ? half_at(registers, lane, index) : f32_from_bits(registers[index][lane]);
}

static void write_sums(const struct fragments *f, const struct sums *sums, size_t count,
                       bool as_halves) {
    for (size_t i = 0; !as_halves && i < count; i++)
        memcpy(f->d[i], sums->of[i], sizeof sums->of[i]);
    for (size_t i = 0; as_halves && i < count / 2; i++)
        for (unsigned lane = 0; lane < GROUP; lane++)
            f->d[i][lane] = gpux_f16_encode(f32_from_bits(sums->of[2 * i][lane])) |
                            (uint32_t)gpux_f16_encode(f32_from_bits(sums->of[2 * i + 1][lane]))
                                << 16;
}

static int32_t nibble_at(uint32_t word, unsigned shift, bool is_signed) {
    int32_t sign = is_signed ? 8 : 0;
    return ((int32_t)(word >> shift & 15) ^ sign) - sign;
}

static int32_t integer_dot(const struct instruction *instruction, uint32_t a, uint32_t b) {
    if (instruction->variant.product_kind != PRODUCT_NIBBLES)
        return (int32_t)count_bits(instruction->variant.product_kind == PRODUCT_BITS_XOR ? a ^ b
                                                                                         : a & b);
    int32_t sum = 0;
    for (unsigned shift = 0; shift < 32; shift += 4)
        sum += nibble_at(a, shift, instruction->product.a_is_signed) *
               nibble_at(b, shift, instruction->product.b_is_signed);
    return sum;
}

/* A lane's index-th sum. Four neighbouring lanes hold a row of A, or a column of B. */
static uint32_t integer_sum(const struct fragments *f, const struct instruction *instruction,
                            unsigned lane, unsigned index) {
    const struct product *p = &instruction->product;
    unsigned a_lane = lane - lane % 4, b_lane = (lane % 4 * 2 + index % 2) * 4;
    int64_t exact = (int32_t)f->c[index][lane];
    for (unsigned word = 0; word < 4U * p->depth; word++)
        exact += integer_dot(instruction, f->a[word / 4 * p->height + index / 2][a_lane + word % 4],
                             f->b[word / 4][b_lane + word % 4]);
    return (uint32_t)(p->saturates ? saturated(exact, 32, true) : exact);
}

static void widen_fp8(uint32_t *to, const uint32_t *from, unsigned shift, bool is_e5m2) {
    for (unsigned lane = 0; lane < GROUP; lane++)
        to[lane] = fp8_pair_to_f16(from[lane] >> shift, is_e5m2 ? FP8_E5M2 : 0);
}

/* As ptxas has an H100 do it: products of f16 from a sum of 0, of each register's lower two bytes
 * and then its upper two, and at last an ordinary addition of C. */
static void multiply_fp8(const struct fragments *f, const struct instruction *instruction,
                         const struct lane_loops *loops) {
    const struct product *p = &instruction->product;
    struct product step = *p;
    uint32_t a[4][GROUP], b[2][GROUP];
    struct sums sums = {0}, results = {0};
    struct fragments halves = {{a[0], a[1], a[2], a[3]},
                               {b[0], b[1]},
                               {sums.of[0], sums.of[1], sums.of[2], sums.of[3]},
                               {sums.of[0], sums.of[1], sums.of[2], sums.of[3]}};
    step.c_is_half = p->d_is_half;
    for (unsigned shift = 0; shift < 32; shift += 16) {
        for (unsigned i = 0; i < (unsigned)p->height * p->depth; i++)
            widen_fp8(a[i], f->a[i], shift, p->form & A_IS_E5M2);
        for (unsigned i = 0; i < p->depth; i++)
            widen_fp8(b[i], f->b[i], shift, p->form & B_IS_E5M2);
        loops->multiply(&halves, &step, TENSOR_F16);
    }
    for (unsigned i = 0; i < 2U * p->height; i++)
        for (unsigned lane = 0; lane < GROUP; lane++)
            results.of[i][lane] = f32_result(sum_at(halves.c, lane, i, p->d_is_half) +
                                             sum_at(f->c, lane, i, p->c_is_half));
    write_sums(f, &results, 2 * (size_t)p->height, p->d_is_half);
}

static void multiply_in_steps(const struct fragments *f, const struct lane_loops *loops) {
    const struct product step = {.height = 2, .depth = 1};
    struct sums sums;
    struct fragments first = *f, second = {.a = {f->a[2], f->a[3]}, .b = {f->b[1]}};
    for (unsigned i = 0; i < MAX_RESULTS; i++) {
        second.c[i] = first.d[i] = sums.of[i];
        second.d[i] = f->d[i];
    }
    loops->multiply(&first, &step, TENSOR_TF32);
    loops->multiply(&second, &step, TENSOR_TF32);
}

/* Of the eight lanes that share a product with `lane`: four here, and four 16 further on. */
static unsigned partner(unsigned lane, unsigned index) {
    return (lane & 12) + index % 4 + index / 4 * 16;
}

/* A lane holds a line of the factor's 8 along all of k, or four lines at one k. */
static float quad_factor(const uint32_t *const *registers, unsigned lane, unsigned line, unsigned k,
                         bool is_across) {
    return is_across ? half_at(registers, partner(lane, line - line % 4 + k), line % 4)
                     : half_at(registers, partner(lane, line), k);
}

/* Halves lie a row to a lane. Floats lie in squares of two by two, from rows two apart. The
 * products are added in order of k, and C last. */
static uint32_t quad_sum(const struct fragments *f, const struct instruction *instruction,
                         unsigned lane, unsigned index) {
    const struct product *p = &instruction->product;
    unsigned form = p->form;
    unsigned row =
        lane / 16 * 4 + (p->d_is_half ? lane % 4 : (lane & 1) + (form & LAST_ROWS ? 2 : index & 2));
    unsigned column = p->d_is_half ? index : (lane & 2) + (index & 1);
    float sum = 0, c = p->c_is_half ? half_at(f->c, partner(lane, row), column)
                                    : f32_from_bits(f->c[index][lane]);
    column += form & LAST_COLUMNS ? 4 : 0;
    for (unsigned k = 0; k < 4; k++)
        sum += quad_factor(f->a, lane, row, k, form & A_BY_COLUMNS) *
               quad_factor(f->b, lane, column, k, form & B_BY_ROWS);
    return f32_result(sum + c);
}

/* Low words, then high ones, with the operand's signs applied. */
static void read_doubles(uint32_t *to, const struct thread_warp *warp,
                         const struct operand *operand, unsigned first_lane) {
    bool is_absolute = operand->modifier == ABSOLUTE || operand->modifier == NEGATED_ABSOLUTE;
    bool is_negated = operand->modifier == NEGATED || operand->modifier == NEGATED_ABSOLUTE;
    memcpy(to, group_of(warp, operand, first_lane), sizeof(uint32_t[2 * GROUP]));
    for (unsigned word = GROUP; operand->modifier != AS_IS && word < 2 * GROUP; word++)
        to[word] = (to[word] & ~((uint32_t)is_absolute << 31)) ^ (uint32_t)is_negated << 31;
}

/* One m8n8k4. Each of a lane's two sums is a chain of fused multiply-adds. */
static void add_double_products(uint32_t (*sums)[2 * GROUP], const uint32_t *a_held,
                                const uint32_t *b_held, const struct lane_loops *loops) {
    _Alignas(64) uint32_t a[2 * GROUP], b[2 * GROUP];
    for (unsigned side = 0; side < 2; side++) {
        for (unsigned k = 0; k < 4; k++) {
            for (unsigned word = 0; word < 2 * GROUP; word++) {
                a[word] = a_held[word - word % 4 + k];
                b[word] = b_held[word - word % GROUP + (word % 4 * 2 + side) * 4 + k];
            }
            loops->ops[LANE_FMA_F64](sums[side], a, b, sums[side], a);
        }
    }
}

void exec_double_product(struct thread_warp *warp, const struct instruction *instruction,
                         unsigned first_lane) {
    static const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    const struct operand *sources = instruction->src;
    unsigned height = instruction->product.height;
    _Alignas(64) uint32_t sums[MAX_RESULTS][2 * GROUP], a[2 * GROUP], b[2 * GROUP];
    for (unsigned i = 0; i < 2 * height; i++)
        read_doubles(sums[i], warp, &sources[MATRIX_C + i], first_lane);
    fesetround(modes[instruction->rounding]);
    for (unsigned i = 0; i < height * instruction->product.depth; i++) {
        read_doubles(a, warp, &sources[place_of_double(MATRIX_A, i)], first_lane);
        read_doubles(b, warp, &sources[place_of_double(MATRIX_B, i / height)], first_lane);
        add_double_products(sums + (size_t)2 * (i % height), a, b, warp->grid->loops);
    }
    fesetround(FE_TONEAREST);
    for (unsigned i = 0; i < 2 * height; i++)
        memcpy(group_of(warp, &instruction->dst[i], first_lane), sums[i], sizeof sums[i]);
}

static void multiply_by_elements(const struct fragments *f, const struct instruction *instruction) {
    struct sums sums;
    unsigned count = 2U * instruction->product.height;
    for (unsigned i = 0; i < count; i++)
        for (unsigned lane = 0; lane < GROUP; lane++)
            sums.of[i][lane] = (instruction->variant.product_kind == PRODUCT_QUADS
                                    ? quad_sum
                                    : integer_sum)(f, instruction, lane, i);
    write_sums(f, &sums, count, instruction->product.d_is_half);
}

void multiply_uncommon(const struct fragments *fragments, const struct instruction *instruction,
                       const struct lane_loops *loops) {
    switch (instruction->variant.product_kind) {
    case PRODUCT_FP8: multiply_fp8(fragments, instruction, loops); break;
    case PRODUCT_TF32_IN_STEPS: multiply_in_steps(fragments, loops); break;
    default: multiply_by_elements(fragments, instruction);
    }
}
