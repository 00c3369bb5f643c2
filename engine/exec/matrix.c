/* Matrix instructions. Each aligned group of 32 lanes holds a matrix of its own. */
#include "alu/store_order.h"
#include "exec/internal.h"
#include "exec/products.h"

#include <string.h>

union tile_bytes {
    uint8_t bytes[GROUP * ROW_BYTES];
    uint16_t halves[GROUP * ROW_BYTES / 2];
    uint32_t words[GROUP * ROW_BYTES / 4];
};

/* Machine code can negate a fragment of floats. */
static void negate(const struct lane_loops *loops, const uint32_t **registers,
                   const struct operand *operands, unsigned count, bool are_halves,
                   uint32_t (*copies)[GROUP]) {
    for (unsigned i = 0; i < count && operands[i].modifier == NEGATED; i++) {
        loops->alter(copies[i], registers[i], 0, are_halves ? 0x80008000 : 0x80000000, 0);
        registers[i] = copies[i];
    }
}

static void multiply_group(struct thread_warp *warp, const struct instruction *instruction,
                           unsigned first) {
    const struct lane_loops *loops = warp->grid->loops;
    struct fragments fragments;
    for (unsigned i = 0; i < 4; i++) {
        fragments.a[i] = group_of(warp, &instruction->src[MATRIX_A + i], first);
        fragments.b[i / 2] = group_of(warp, &instruction->src[MATRIX_B + i / 2], first);
        fragments.c[i] = group_of(warp, &instruction->src[MATRIX_C + i], first);
        fragments.d[i] = group_of(warp, &instruction->dst[i], first);
    }
    _Alignas(64) uint32_t a[4][GROUP], b[2][GROUP], c[4][GROUP];
    bool has_halves = instruction->timing.tensor_type != TENSOR_TF32;
    negate(loops, fragments.a, instruction->src + MATRIX_A, COUNT_OF(a), has_halves, a);
    negate(loops, fragments.b, instruction->src + MATRIX_B, COUNT_OF(b), has_halves, b);
    negate(loops, fragments.c, instruction->src + MATRIX_C, COUNT_OF(c),
           instruction->product.c_is_half, c);
    if (instruction->variant.product_kind != PRODUCT_COMMON)
        multiply_uncommon(&fragments, instruction, loops);
    else
        loops->multiply(&fragments, &instruction->product, instruction->timing.tensor_type);
}

static ALWAYS_INLINE void reorder_sized(const struct tile *tile, union tile_bytes *rows,
                                        union tile_bytes *held, bool to_rows, size_t size) {
    for (size_t i = 0; i < (size_t)tile->registers * GROUP * 4 / size; i++) {
        uint8_t *in_rows = rows->bytes + tile->order[i] * size, *in_held = held->bytes + i * size;
        memcpy(to_rows ? in_rows : in_held, to_rows ? in_held : in_rows, size);
    }
}

static ALWAYS_INLINE void reorder(const struct tile *tile, union tile_bytes *rows,
                                  union tile_bytes *held, bool to_rows) {
    if (!tile->order)
        *(to_rows ? rows : held) = *(to_rows ? held : rows);
    else if (tile->element_size == 1)
        reorder_sized(tile, rows, held, to_rows, 1);
    else if (tile->element_size == 2)
        reorder_sized(tile, rows, held, to_rows, 2);
    else
        reorder_sized(tile, rows, held, to_rows, 4);
}

/* A row has 8 or 16 bytes. */
static void copy_row(uint8_t *to, const uint8_t *from, size_t size) {
    memcpy(to, from, 8);
    memcpy(to + size - 8, from + size - 8, 8);
}

static void load_group(struct thread_warp *warp, const struct instruction *instruction,
                       unsigned first, uint8_t *const *places, size_t size) {
    union tile_bytes rows, held;
    EACH_BIT (lane, (uint32_t)instruction->tile->lanes)
        copy_row(rows.bytes + lane * size, places[lane], size);
    reorder(instruction->tile, &rows, &held, false);
    for (size_t i = 0; i < instruction->tile->registers; i++)
        memcpy(group_of(warp, &instruction->dst[i], first), held.words + i * GROUP,
               sizeof(uint32_t[GROUP]));
}

static void store_group(const struct thread_warp *warp, const struct instruction *instruction,
                        unsigned first, uint8_t *const *places, size_t size) {
    union tile_bytes rows, held;
    for (size_t i = 0; i < instruction->tile->registers; i++)
        memcpy(held.words + i * GROUP, group_of(warp, &instruction->src[FRAGMENTS + i], first),
               sizeof(uint32_t[GROUP]));
    reorder(instruction->tile, &rows, &held, true);
    struct store_order order = store_order_of((uint32_t)instruction->tile->lanes, size);
    EACH_BIT (key, order.keys)
        copy_row(places[key ^ order.flip], rows.bytes + (key ^ order.flip) * size, size);
}

static void transfer_tile(struct thread_warp *warp, const struct instruction *instruction,
                          uint64_t enabled, struct access *access) {
    bool is_load = instruction->op == OP_LOAD_TILE;
    struct places places;
    locate(warp, instruction, enabled & instruction->tile->lanes, access, &places);
    access->kind = access_kind_of(places.space, is_load);
    if (places.space == SPACE_SHARED)
        access->role = ROLE_MATRIX;
    if (access->is_dense)
        spell_out(access, &places);
    for (unsigned first = 0; first < MAX_LANES; first += GROUP) {
        if (!(enabled >> first & 1))
            continue;
        if (is_load)
            load_group(warp, instruction, first, places.of_lane + first, access->size);
        else
            store_group(warp, instruction, first, places.of_lane + first, access->size);
    }
}

void exec_matrix(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled,
                 struct access *access) {
    for (unsigned first = 0; first < MAX_LANES; first += GROUP) {
        uint32_t lanes = (uint32_t)(enabled >> first);
        if (lanes && lanes != UINT32_MAX)
            exec_fault(warp, instruction, first + lowest_bit(lanes),
                       "is one of %u lanes that run it, and it takes all %d", count_bits(lanes),
                       GROUP);
        if (lanes && instruction->op == OP_MATRIX)
            (instruction->variant.product_kind == PRODUCT_DOUBLES
                 ? exec_double_product
                 : multiply_group)(warp, instruction, first);
    }
    if (instruction->op != OP_MATRIX)
        transfer_tile(warp, instruction, enabled, access);
}
