/* wmma, whose fragments are opaque. Every large shape is two mma instructions of 16 by 8, and a
 * fragment is their operands side by side. An m8n32 product is computed as its transpose. */
#include "decode/matrix.h"

#include "exec/products.h"

enum { M = 16, N = 8, PARTS = 2 };

/* A fragment as operands of mma. B counts as N rows of k, as it lies in its registers. */
struct fragment {
    enum role role;
    unsigned rows, columns, size; /* of one part, and of its elements */
    unsigned parts, registers;    /* the registers are one part's */
    unsigned declared;            /* registers in PTX: an f16 factor has 8 whatever its size */
    bool parts_are_stacked;       /* the second lies below the first, and not beside it */
    bool is_transposed;           /* its rows are the matrix's columns */
};

static struct fragment fragment_of(const struct decoder *d, struct shape shape, enum role role,
                                   enum element element) {
    bool is_factor = role != ROLE_SUM, is_sum_type = element >= ELEMENT_F32;
    if (element > ELEMENT_S32 || (is_factor ? is_sum_type : !is_sum_type && element != ELEMENT_F16))
        unsupported(d, "these types");
    if (shape.m * shape.n != PARTS * M * N ||
        (is_factor && (shape.k == 8) != (element == ELEMENT_TF32)))
        unsupported(d, "this shape");
    bool swaps = shape.m < M, is_tall = shape.m != shape.n;
    struct fragment f = {.role = is_factor && swaps ? ROLE_B - role : role,
                         .size = element_size(element)};
    f.rows = f.role == ROLE_B ? N : M;
    f.columns = is_factor ? shape.k : N;
    f.parts = !is_factor || is_tall == (f.role == ROLE_A) ? PARTS : 1;
    f.registers = f.rows * f.columns * f.size / REGISTER_BYTES;
    f.declared = is_factor && element == ELEMENT_F16 ? MAX_FRAGMENT : f.parts * f.registers;
    f.parts_are_stacked = is_factor || is_tall;
    f.is_transposed = is_factor ? role == ROLE_B : swaps;
    return f;
}

struct cell {
    unsigned row, column;
};

/* Of the index-th element, counting through one register's lanes before the next register. */
static struct cell cell_of(const struct fragment *f, unsigned index) {
    unsigned across = ROW_BYTES / f->size, height = f->rows / BLOCK_ROWS;
    unsigned number = index / (BLOCK_ROWS * across), row = index / across % BLOCK_ROWS;
    if (f->role == ROLE_SUM && f->size == 4)
        return (struct cell){number / 2 * BLOCK_ROWS + row, index % across * 2 + number % 2};
    return (struct cell){number % height * BLOCK_ROWS + row,
                         number / height * across + index % across};
}

/* A part in memory: `lines` that lie a stride apart, each cut into pieces for the lanes. */
struct storage {
    bool by_rows;
    unsigned lines, piece; /* a piece's length is in elements */
};

static struct storage describe_part(struct decoder *d, const struct fragment *f,
                                    bool is_row_major) {
    struct storage s = {.by_rows = is_row_major != f->is_transposed};
    unsigned count = f->rows * f->columns;
    uint16_t order[M * M];
    s.lines = s.by_rows ? f->rows : f->columns;
    s.piece = (unsigned)min_u64(count / s.lines, ROW_BYTES / f->size);
    for (unsigned i = 0; i < count; i++) {
        struct cell cell = cell_of(f, i);
        unsigned line = s.by_rows ? cell.row : cell.column,
                 along = s.by_rows ? cell.column : cell.row;
        order[i] = (uint16_t)((along / s.piece * s.lines + line) * s.piece + along % s.piece);
    }
    // NOLINTNEXTLINE(clang-analyzer-core.*): no fragment is empty
    describe_tile(d->l, &d->out, count / s.piece, s.piece * f->size, f->size, order);
    return s;
}

/* The address of each lane's piece, counting from line `first`. */
static struct operand piece_address(struct decoder *d, const struct fragment *f, struct storage s,
                                    struct operand base, struct operand stride, unsigned first) {
    struct operand index =
        COMPUTE(d, 32, LANE_TILE_ROW, "i", lane_number(d), stride,
                immediate(d, first << 3 | lowest_bit(s.lines)), immediate(d, s.piece));
    return COMPUTE(d, base.wide ? 64 : 32, base.wide ? LANE_MAD_WIDE_U32 : LANE_MAD_32, "i", index,
                   immediate(d, f->size), base);
}

static void emit_parts(struct decoder *d, const struct fragment *f, bool is_row_major,
                       struct operand stride, const struct operand *registers) {
    struct ir_instruction *out = &d->out;
    struct storage s = describe_part(d, f, is_row_major);
    struct operand base = out->src[0];
    out->src[0] = piece_address(d, f, s, base, stride, 0);
    for (size_t part = 0; part < f->parts; part++) {
        if (part && f->parts_are_stacked == s.by_rows)
            out->src[0] = piece_address(d, f, s, base, stride, s.lines);
        else if (part)
            out->offset =
                (int32_t)((uint32_t)out->offset + f->rows * f->columns / s.lines * f->size);
        memcpy(out->op == OP_LOAD ? out->dst : out->src + FRAGMENTS,
               registers + part * f->registers, f->registers * sizeof *registers);
        emit_part(d, *out);
    }
    out->op = OP_REMOVED;
}

static void transfer(struct decoder *d, bool is_load) {
    enum role role = is_load ? require(d, "a b c") : ROLE_SUM + require(d, "d");
    struct shape shape = claim_shape(d);
    if (shape.m == N && shape.n == N) {
        transfer_small(d, shape, role, is_load);
        return;
    }
    struct fragment f = fragment_of(d, shape, role, claim_element_type(d));
    bool is_row_major = claim_row_major(d);
    claim_space(d);

    struct operand registers[MAX_FRAGMENT];
    read_transfer(d, is_load, registers, f.declared);
    unsigned rows = role == ROLE_B ? shape.k : shape.m,
             columns = role == ROLE_A ? shape.k : shape.n;
    emit_parts(d, &f, is_row_major, read_stride(d, is_row_major ? columns : rows), registers);
    /* The spare registers repeat the others. Unless the kernel reads them, this folds away. */
    for (unsigned used = f.parts * f.registers, i = used; i < f.declared; i++)
        emit_part(d, LANES(LANE_MOVE_32, "i", registers[i], registers[i % used]));
}

static void read_operand(struct decoder *d, const struct fragment *f,
                         struct ir_instruction *parts) {
    static const unsigned slots[] = {MATRIX_A, MATRIX_B, MATRIX_C};
    struct operand registers[MAX_FRAGMENT];
    read_fragment(d, registers, f->declared, false);
    for (size_t i = 0; i < PARTS; i++)
        memcpy(parts[i].src + slots[f->role], registers + i % f->parts * f->registers,
               f->registers * sizeof *registers);
}

static void multiply(struct decoder *d) {
    struct shape shape = claim_shape(d);
    if (shape.m == N && shape.n == N) {
        decode_product(d, shape);
        return;
    }
    struct multiplication types = claim_types(d);
    claim_row_major(d); /* the loads have applied both layouts */
    claim_row_major(d);
    require_all_claimed(d);
    struct fragment sum = fragment_of(d, shape, ROLE_SUM, types.d);
    struct fragment operands[] = {fragment_of(d, shape, ROLE_A, types.a),
                                  fragment_of(d, shape, ROLE_B, types.b),
                                  fragment_of(d, shape, ROLE_SUM, types.c)};
    if (operands[0].role != ROLE_A)
        types = (struct multiplication){types.d, types.b, types.a, types.c, types.saturates, false};

    struct ir_instruction parts[PARTS] = {product_of(&types, M, shape.k),
                                          product_of(&types, M, shape.k)};
    if (types.a == ELEMENT_TF32)
        parts[0].variant.product_kind = parts[1].variant.product_kind = PRODUCT_TF32_IN_STEPS;
    struct operand results[MAX_FRAGMENT];
    read_fragment(d, results, sum.declared, true);
    for (size_t i = 0; i < COUNT_OF(operands); i++)
        read_operand(d, &operands[i], parts);
    /* The first part must not overwrite what the second reads. */
    for (unsigned i = 0; i < sum.registers; i++) {
        parts[0].dst[i] =
            reads_variable(&parts[1], results[i].index) ? new_variable(d->l, 32) : results[i];
        parts[1].dst[i] = results[sum.registers + i];
    }
    emit_part(d, parts[0]);
    emit_part(d, parts[1]);
    for (unsigned i = 0; i < sum.registers; i++)
        if (parts[0].dst[i].index != results[i].index)
            emit_part(d, LANES(LANE_MOVE_32, "i", results[i], parts[0].dst[i]));
}

void decode_wmma(struct decoder *d) {
    if (claim(d, "mma"))
        multiply(d);
    else
        transfer(d, require(d, "store load"));
}
