/* mma.sync, ldmatrix and stmatrix, whose fragments are laid out as the PTX manual says. */
#include "decode/matrix.h"

#include "exec/products.h"

struct shape claim_shape(struct decoder *d) {
    static const struct shape shapes[] = {{8, 8, 0},   {8, 8, 4},    {8, 8, 16},   {8, 8, 32},
                                          {8, 8, 128}, {16, 8, 4},   {16, 8, 8},   {16, 8, 16},
                                          {16, 8, 32}, {16, 8, 64},  {16, 8, 128}, {16, 8, 256},
                                          {16, 16, 8}, {16, 16, 16}, {32, 8, 16},  {8, 32, 16}};
    claim(d, "aligned");
    require(d, "sync");
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        char name[16] = "";
        text_append(name, sizeof name, shapes[i].k ? "m%un%uk%u" : "m%un%u", shapes[i].m,
                    shapes[i].n, shapes[i].k);
        if (claim(d, name))
            return shapes[i];
    }
    unsupported(d, "this shape");
}

enum element claim_element_type(struct decoder *d) {
    int element = claim_any(d, "f16 bf16 tf32 s8 u8 f32 s32 s4 u4 b1 e4m3 e5m2 f64");
    return element < 0 ? ELEMENT_NONE : (enum element)element;
}

bool claim_row_major(struct decoder *d) {
    return require(d, "col row");
}

static bool can_sum(enum element factor, enum element sum) {
    if (is_integer_factor(factor))
        return sum == ELEMENT_S32;
    if (factor == ELEMENT_F64)
        return sum == ELEMENT_F64;
    return sum == ELEMENT_F32 || (sum == ELEMENT_F16 && (factor == ELEMENT_F16 || is_fp8(factor)));
}

struct multiplication claim_types(struct decoder *d) {
    struct multiplication types = {.saturates = claim(d, "satfinite")};
    types.d = claim_element_type(d);
    types.a = claim_element_type(d);
    types.b = claim_element_type(d);
    types.c = claim_element_type(d);
    if (types.b == ELEMENT_NONE && is_named(d, "wmma")) { /* f16 factors go unnamed */
        types.c = types.a;
        types.a = types.b = ELEMENT_F16;
    }
    if (!can_multiply(types.a, types.b) || (types.saturates && !is_integer_factor(types.a)) ||
        !can_sum(types.a, types.c) || !can_sum(types.a, types.d))
        unsupported(d, "these types");
    return types;
}

void read_fragment(struct decoder *d, struct operand *registers, unsigned count, bool are_results) {
    uint8_t in_access = d->out.elements;
    enum type type = strstr(d->opcode->text, ".f64") ? TYPE_B64 : TYPE_B32;
    d->out.elements = (uint8_t)count;
    read_elements(d, type, registers, are_results);
    d->out.elements = in_access;
    for (unsigned i = 0; i < count; i++)
        if (registers[i].wide != (type == TYPE_B64))
            reader_fail(&d->in, "%s needs 32-bit registers", d->opcode->text);
}

void read_transfer(struct decoder *d, bool is_load, struct operand *registers, unsigned count) {
    d->out.op = is_load ? OP_LOAD : OP_STORE;
    if (is_load)
        read_fragment(d, registers, count, true);
    read_memory_address(d);
    if (!is_load)
        read_fragment(d, registers, count, false);
}

struct operand read_stride(struct decoder *d, unsigned implied) {
    return reader_sees(&d->in, ",") ? read_source(d, TYPE_U32) : immediate(d, implied);
}

struct operand lane_number(struct decoder *d) {
    return emit_into_new(
        d, 32,
        (struct ir_instruction){.op = OP_SPECIAL, .variant.special = SPECIAL_LANE, .steps = "i"});
}

/* A product in several instructions: their results go to new registers, and are moved at the end,
 * since they may be the others' sources. The moves mostly fold away. */
struct pieces {
    struct operand d[MAX_FRAGMENT], a[MAX_FRAGMENT], b[MAX_FRAGMENT], c[MAX_FRAGMENT];
    struct operand sums[MAX_FRAGMENT];
};

static void move_sums(struct decoder *d, const struct pieces *p, unsigned count) {
    for (unsigned i = 0; i < count; i++)
        emit_part(d, move_of(p->d[i], p->sums[i]));
}

/* Each m8n8k4 is the work of 8 multiply-adds a lane, at twice the rate of the fp64 unit. */
static void multiply_doubles(struct decoder *d, struct shape shape) {
    size_t height = shape.m / BLOCK_ROWS, depth = shape.k / 4;
    struct pieces p;
    if (shape.k > 16 || (height == 1 && depth > 1))
        unsupported(d, "this shape");
    read_fragment(d, p.d, (unsigned)(2 * height), true);
    read_fragment(d, p.a, (unsigned)(height * depth), false);
    read_fragment(d, p.b, (unsigned)depth, false);
    read_fragment(d, p.sums, (unsigned)(2 * height), false);
    for (size_t i = 0; i < height * depth; i++) {
        struct ir_instruction piece = {.op = OP_MATRIX,
                                       .variant.product_kind = PRODUCT_DOUBLES,
                                       .product = {.height = 1, .depth = 1},
                                       .steps = "dddd",
                                       .rounding = d->out.rounding};
        struct operand *sums = p.sums + 2 * (i % height);
        piece.src[MATRIX_A] = p.a[i];
        piece.src[MATRIX_B] = p.b[i / height];
        for (unsigned side = 0; side < 2; side++) {
            piece.src[MATRIX_C + side] = sums[side];
            piece.dst[side] = sums[side] = new_variable(d->l, 64);
        }
        emit_part(d, piece);
    }
    move_sums(d, &p, (unsigned)(2 * height));
}

/* Volta's four products of m8n8k4, in two instructions of four columns. */
static void multiply_quads(struct decoder *d, const struct multiplication *types, unsigned form) {
    size_t d_count = element_size(types->d), c_count = element_size(types->c); /* in each */
    struct pieces p;
    if (d_count < c_count)
        unsupported(d, "these types");
    read_fragment(d, p.d, (unsigned)(2 * d_count), true);
    read_fragment(d, p.a, 2, false);
    read_fragment(d, p.b, 2, false);
    read_fragment(d, p.c, (unsigned)(2 * c_count), false);
    for (size_t half = 0; half < 2; half++) {
        struct ir_instruction piece = product_of(types, 16, 4);
        piece.variant.product_kind = PRODUCT_QUADS;
        piece.product.form = (uint8_t)(form | (half ? LAST_COLUMNS : 0));
        memcpy(piece.src + MATRIX_A, p.a, 2 * sizeof *p.a);
        memcpy(piece.src + MATRIX_B, p.b, 2 * sizeof *p.b);
        memcpy(piece.src + MATRIX_C, p.c + half * c_count, c_count * sizeof *p.c);
        for (size_t i = 0; i < d_count; i++)
            piece.dst[i] = p.sums[half * d_count + i] = new_variable(d->l, 32);
        emit_part(d, piece);
    }
    move_sums(d, &p, (unsigned)(2 * d_count));
}

static void multiply_at_once(struct decoder *d, struct shape shape,
                             const struct multiplication *types) {
    if (!is_single_product(shape, types->a))
        unsupported(d, "this shape");
    struct ir_instruction out = product_of(types, shape.m, shape.k);
    unsigned height = out.product.height, depth = out.product.depth;
    read_fragment(d, out.dst, height * element_size(types->d) / 2, true);
    read_fragment(d, out.src + MATRIX_A, height * depth, false);
    read_fragment(d, out.src + MATRIX_B, depth, false);
    read_fragment(d, out.src + MATRIX_C, height * element_size(types->c) / 2, false);
    emit_part(d, out);
}

void decode_product(struct decoder *d, struct shape shape) {
    struct multiplication types = claim_types(d);
    unsigned form = claim_row_major(d) ? 0 : A_BY_COLUMNS;
    form |= claim_row_major(d) ? B_BY_ROWS : 0;
    if (types.a == ELEMENT_F64)
        claim_rounding(d);
    if (types.a == ELEMENT_B1) {
        require(d, "popc");
        types.xors = require(d, "and xor");
    }
    bool is_wmma = is_named(d, "wmma"),
         has_quads = !is_wmma && types.a == ELEMENT_F16 && shape.m == 8 && shape.k == 4;
    require_all_claimed(d);
    if (form && !has_quads && !is_wmma)
        unsupported(d, "these layouts");
    if (shape.n != BLOCK_ROWS || shape.m > 16 || !shape.k)
        unsupported(d, "this shape");
    if (has_quads)
        multiply_quads(d, &types, form);
    else if (types.a == ELEMENT_F64)
        multiply_doubles(d, shape);
    else
        multiply_at_once(d, shape, &types);
}

static void transfer_matrices(struct decoder *d) {
    int choice = claim_any(d, "x1 x2 x4");
    bool is_load = is_named(d, "ldmatrix"), transposes = claim(d, "trans");
    claim_space(d);
    refuse_if(d, claim_shape(d).k || choice < 0 || !claim(d, "b16") ||
                     (d->out.space != SPACE_SHARED && d->out.space != SPACE_GENERIC));

    unsigned count = 1U << choice;
    describe_matrices(d->l, &d->out, count, transposes);
    read_transfer(d, is_load, is_load ? d->out.dst : d->out.src + FRAGMENTS, count);
}

static void mma(struct decoder *d) {
    decode_product(d, claim_shape(d));
}

const struct opcode matrix_opcodes[] = {{"mma", NULL, mma},
                                        {"wmma", NULL, decode_wmma},
                                        {"ldmatrix stmatrix", NULL, transfer_matrices},
                                        {0}};
