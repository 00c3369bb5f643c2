/* Tensor core instructions, and the loads and stores of their fragments. A fragment is consecutive
 * registers, in the order in which PTX lists them. */
#include "passes/matrices.h"
#include "exec/products.h"
#include "sass/decoder.h"

static struct shape take_shape(struct sass_decoder *d) {
    static const struct shape shapes[] = {{8, 8, 4},   {16, 8, 4},   {16, 8, 8},  {16, 8, 16},
                                          {8, 8, 16},  {8, 8, 32},   {8, 8, 128}, {16, 8, 32},
                                          {16, 8, 64}, {16, 8, 128}, {16, 8, 256}};
    if (take(d, "SP"))
        refuse_line(d, "sparse matrices");
    int doubles = is_opcode(d, "DMMA") ? take_which(d, "8x8x4 16x8x4 16x8x8 16x8x16") : -1;
    return shapes[doubles >= 0 ? (unsigned)doubles
                               : take_one_of(d, "884 1684 1688 16816 8816 8832 88128 16832 16864 "
                                                "168128 168256")];
}

/* In the order of enum element. */
static enum element take_element(struct sass_decoder *d, enum element implied) {
    int element = take_which(d, "F16 BF16 TF32 S8 U8 F32 S32 S4 U4 B1 E4M3 E5M2");
    return element < 0 ? implied : (enum element)element;
}

/* Gives whether it is laid out the other way than `usual` says. */
static bool take_fragment(struct sass_decoder *d, struct operand *operands, unsigned count,
                          const char *usual) {
    const struct argument *argument = take_argument(d, ARGUMENT_REGISTER);
    expect(d, (!argument->is_negated || is_opcode(d, "HMMA")) && !argument->is_absolute &&
                  !argument->is_inverted &&
                  (!*argument->suffix || index_in("ROW COL", argument->suffix) >= 0));
    for (unsigned i = 0; i < count; i++) {
        operands[i] = register_part(d, argument, i, false, false);
        operands[i].modifier = argument->is_negated ? NEGATED : AS_IS;
    }
    return *argument->suffix && strcmp(argument->suffix, usual) != 0;
}

static void begin_product(struct sass_decoder *d, struct ir_instruction product) {
    product.source = d->out.source;
    product.src[GUARD] = d->out.src[GUARD];
    d->out = product;
}

static void multiply(struct sass_decoder *d, struct shape shape,
                     const struct multiplication *types) {
    struct ir_instruction *out = &d->out;
    expect(d, is_single_product(shape, types->a));
    begin_product(d, product_of(types, shape.m, shape.k));
    unsigned height = out->product.height, depth = out->product.depth;
    unsigned sums = height * element_size(types->d) / 2;
    take_registers(d, out->dst, sums, false, true);
    expect(d, !take_fragment(d, out->src + MATRIX_A, height * depth, "ROW"));
    expect(d, !take_fragment(d, out->src + MATRIX_B, depth, "COL"));
    expect(d, !take_fragment(d, out->src + MATRIX_C, sums, ""));
}

/* Volta's m8n8k4, which Turing still has. Each step makes two registers of D. */
static void multiply_quads(struct sass_decoder *d) {
    struct ir_instruction *out = &d->out;
    struct multiplication types = {.a = ELEMENT_F16, .b = ELEMENT_F16};
    take_shape(d);
    types.d = take_one_of(d, "F16 F32") ? ELEMENT_F32 : ELEMENT_F16;
    types.c = take_one_of(d, "F16 F32") ? ELEMENT_F32 : ELEMENT_F16;
    bool makes_halves = types.d == ELEMENT_F16;
    unsigned step = take_one_of(d, "STEP0 STEP1 STEP2 STEP3") << makes_halves;
    expect(d, step < 4 && (!makes_halves || types.c == ELEMENT_F16));
    begin_product(d, product_of(&types, makes_halves ? 16 : 8, 4));
    out->variant.product_kind = PRODUCT_QUADS;
    out->product.form = (step & 1 ? LAST_ROWS : 0) | (step & 2 ? LAST_COLUMNS : 0);
    take_registers(d, out->dst, 2, false, true);
    out->product.form |= take_fragment(d, out->src + MATRIX_A, 2, "ROW") ? A_BY_COLUMNS : 0;
    out->product.form |= take_fragment(d, out->src + MATRIX_B, 2, "COL") ? B_BY_ROWS : 0;
    expect(d, !take_fragment(d, out->src + MATRIX_C, 2, ""));
}

static void multiply_floats(struct sass_decoder *d) {
    struct shape shape = take_shape(d);
    struct multiplication types = {0};
    types.d = types.c = take_one_of(d, "F16 F32") ? ELEMENT_F32 : ELEMENT_F16;
    types.b = types.a = take_element(d, ELEMENT_F16);
    if (is_opcode(d, "QMMA")) {
        types.b = take_element(d, ELEMENT_NONE);
        expect(d, is_fp8(types.a) && is_fp8(types.b));
    } else {
        expect(d, types.a == ELEMENT_F16 || (types.a <= ELEMENT_TF32 && types.d == ELEMENT_F32));
    }
    expect(d, shape.m == 16);
    multiply(d, shape, &types);
}

static void multiply_integers(struct sass_decoder *d) {
    struct shape shape = take_shape(d);
    struct multiplication types = {.d = ELEMENT_S32, .c = ELEMENT_S32, .saturates = take(d, "SAT")};
    types.a = take_element(d, ELEMENT_NONE);
    types.b = take_element(d, ELEMENT_NONE);
    expect(d,
           can_multiply(types.a, types.b) && is_integer_factor(types.a) && types.a != ELEMENT_B1);
    multiply(d, shape, &types);
}

static void multiply_bits(struct sass_decoder *d) {
    struct shape shape = take_shape(d);
    take_one_of(d, "POPC");
    multiply(d, shape,
             &(struct multiplication){ELEMENT_S32, ELEMENT_B1, ELEMENT_B1, ELEMENT_S32,
                                      .xors = take_one_of(d, "AND XOR")});
}

static void take_doubles(struct sass_decoder *d, unsigned first, unsigned count) {
    const struct argument *argument = peek_argument(d);
    expect(d, argument->kind == ARGUMENT_REGISTER);
    struct operand value = take_value(d, VALUE_F64);
    for (unsigned i = 0; i < count; i++) {
        if (value.kind == OPERAND_REGISTER)
            value.index = register_part(d, argument, 2 * i, true, false).index;
        d->out.src[first == MATRIX_C ? first + i : place_of_double(first, i)] = value;
    }
}

static void multiply_wide(struct sass_decoder *d) {
    struct ir_instruction *out = &d->out;
    struct shape shape = take_shape(d);
    unsigned height = shape.m / BLOCK_ROWS, depth = shape.k / 4;
    expect(d, depth <= height * height);
    set_lane_op(d, OP_MATRIX, 0, "d");
    out->variant.product_kind = PRODUCT_DOUBLES;
    out->product = (struct product){.height = (uint8_t)height, .depth = (uint8_t)depth};
    out->timing.flops = 2 * shape.m * shape.n * shape.k;
    out->rounding = (uint8_t)take_rounding(d);
    take_registers(d, out->dst, 2 * height, true, true);
    take_doubles(d, MATRIX_A, height * depth);
    take_doubles(d, MATRIX_B, depth);
    take_doubles(d, MATRIX_C, 2 * height);
}

static void transfer(struct sass_decoder *d) {
    struct ir_instruction *out = &d->out;
    unsigned count = 1U << (take_which(d, "2 4") + 1);
    take_one_of(d, "16");
    describe_matrices(d->l, out, count, take_one_of(d, "M88 MT88"));
    out->op = is_opcode(d, "LDSM") ? OP_LOAD : OP_STORE;
    out->space = SPACE_SHARED;
    if (out->op == OP_LOAD)
        take_registers(d, out->dst, count, false, true);
    take_address(d);
    if (out->op == OP_STORE)
        take_registers(d, out->src + FRAGMENTS, count, false, false);
}

static void transpose(struct sass_decoder *d) {
    take_one_of(d, "16");
    take_one_of(d, "MT88");
    d->out.op = OP_SHUFFLE;
    d->out.variant.shuffle = SHUFFLE_TRANSPOSE;
    d->out.dst[0] = take_result(d, false);
    take_registers(d, d->out.src, 1, false, false);
}

const struct sass_opcode sass_matrices[] = {
    {"HMMA", "884", multiply_quads},   {"HMMA QMMA", NULL, multiply_floats},
    {"IMMA", NULL, multiply_integers}, {"BMMA", NULL, multiply_bits},
    {"DMMA", NULL, multiply_wide},     {"LDSM STSM", NULL, transfer},
    {"MOVM", NULL, transpose},         {0}};
