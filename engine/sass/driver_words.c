/* What the driver puts at the start of constant bank 0, on each target. */
#include "sass/decoder.h"

enum { RESERVED_PART = RESERVED_SHARED / 4 };

/* Beside the kinds of constant. */
enum {
    USER_BANK_ADDRESS = CONSTANT_SPECIAL + 1,
    DRIVER_BANK_ADDRESS,
    ARGUMENTS_ADDRESS,
    ARGUMENTS_END_ADDRESS,
    ARGUMENTS_END
};

#define PLUS(special, addend) ((special) | (addend) << SPECIAL_BITS)

/* Where ptxas looks for each of PTX's special registers. The first row to match counts. Words in a
 * row count up from its value, if that is an axis or a special register. */
static const struct driver_words {
    uint16_t offset, count;
    uint8_t oldest, newest; /* targets */
    uint8_t kind;
    uint32_t value;
} driver_words[] = {
    {0x00, 3, 75, 90, CONSTANT_BLOCK_DIM, 0},
    {0x0c, 3, 75, 90, CONSTANT_GRID_DIM, 0},
    {0x1c, 1, 75, 90, CONSTANT_LITERAL, SHARED_WINDOW >> 32},
    {0x20, 1, 75, 90, CONSTANT_LITERAL, LOCAL_WINDOW},
    {0x28, 1, 75, 90, CONSTANT_SPECIAL, SPECIAL_STACK_TOP},
    {0x2c, 1, 75, 90, CONSTANT_SPECIAL, SPECIAL_DYNAMIC_SHARED},
    {0x30, 1, 75, 90, CONSTANT_SPECIAL, SPECIAL_GRID},
    {0x10c, 1, 75, 90, CONSTANT_SPECIAL, SPECIAL_SMS},
    {0x40, 1, 75, 89, DRIVER_BANK_ADDRESS, 0},
    {0x50, 1, 75, 89, USER_BANK_ADDRESS, 0},
    {0x8c, 2, 75, 89, CONSTANT_SPECIAL, SPECIAL_WORKSPACE_HIGH},
    {0x114, 1, 75, 75, ARGUMENTS_END, 0},
    {0x114, 1, 80, 90, CONSTANT_LITERAL, RESERVED_SHARED},
    {0x120, 1, 80, 89, CONSTANT_SPECIAL, PLUS(SPECIAL_TOTAL_SHARED, RESERVED_SHARED)},
    {0x124, 1, 80, 89, CONSTANT_SPECIAL, PLUS(SPECIAL_TOTAL_SHARED, RESERVED_PART)},
    {0x12c, 1, 80, 89, ARGUMENTS_END, 0},
    {0x44, 2, 90, 90, CONSTANT_SPECIAL, SPECIAL_WORKSPACE_HIGH},
    {0x68, 1, 90, 90, CONSTANT_LITERAL, RESERVED_PART + 32}, /* as on an H100 */
    {0x6c, 1, 90, 90, CONSTANT_LITERAL, RESERVED_PART},
    {0xd0, 1, 90, 90, USER_BANK_ADDRESS, 0},
    {0x13c, 1, 90, 90, CONSTANT_SPECIAL, SPECIAL_ALLOCATED_SHARED},
    {0x140, 1, 90, 90, CONSTANT_SPECIAL, SPECIAL_HAS_CLUSTERS},
    {0x144, 3, 90, 90, CONSTANT_SPECIAL, SPECIAL_CLUSTER_DIM},
    {0x150, 3, 90, 90, CONSTANT_SPECIAL, SPECIAL_CLUSTER_SCALE},
    {0x15c, 3, 90, 90, CONSTANT_SPECIAL, SPECIAL_CLUSTERS},
    {0x188, 1, 90, 90, CONSTANT_SPECIAL, SPECIAL_RANKS},
    {0x198, 1, 90, 90, ARGUMENTS_ADDRESS, 0},
    {0x1a0, 1, 90, 90, ARGUMENTS_END_ADDRESS, 0},

    /* Zeros: upper words, %envreg, the running graph, and the descriptor of global accesses. */
    {0x18, 8, 75, 90, CONSTANT_LITERAL, 0},
    {0x44, 1, 75, 89, CONSTANT_LITERAL, 0},
    {0x54, 1, 75, 89, CONSTANT_LITERAL, 0},
    {0x88, 32, 75, 89, CONSTANT_LITERAL, 0},
    {0x118, 2, 75, 89, CONSTANT_LITERAL, 0},
    {0x120, 2, 75, 75, CONSTANT_LITERAL, 0},
    {0x128, 1, 80, 89, CONSTANT_LITERAL, 0}, /* this and 0x18c choose the scope of an alias fence */
    {0x130, 2, 80, 89, CONSTANT_LITERAL, 0},
    {0x40, 32, 90, 90, CONSTANT_LITERAL, 0},
    {0xd4, 1, 90, 90, CONSTANT_LITERAL, 0},
    {0x18c, 7, 90, 90, CONSTANT_LITERAL, 0},
    {0x208, 2, 90, 90, CONSTANT_LITERAL, 0},
};

static struct constant driver_word(struct sass_decoder *d, uint32_t offset) {
    struct program *program = d->l->program;
    const struct driver_words *row = driver_words, *end = row + COUNT_OF(driver_words);
    while (row < end && (offset - row->offset >= 4U * row->count ||
                         d->listing->target < row->oldest || d->listing->target > row->newest))
        row++;
    if (row == end)
        refuse_line(d, "gpux does not know what the driver puts there");
    uint64_t value = row->value + (row->kind == CONSTANT_LITERAL ? 0 : (offset - row->offset) / 4);
    bool is_special = row->kind == CONSTANT_SPECIAL;
    program->uses_workspace |= is_special && row->value == SPECIAL_WORKSPACE_HIGH;
    program->uses_reserved_shared |= is_special && row->value >> SPECIAL_BITS;
    if (row->kind <= CONSTANT_SPECIAL)
        return (struct constant){.kind = row->kind, .value = value};
    if (row->kind != ARGUMENTS_END)
        value = CONSTANT_WINDOW +
                place_bank(d, row->kind == USER_BANK_ADDRESS ? USER_BANK : DRIVER_BANK)->start;
    value += row->kind >= ARGUMENTS_ADDRESS ? d->first_argument : 0;
    value += row->kind >= ARGUMENTS_END_ADDRESS ? program->argument_bytes : 0;
    return (struct constant){.kind = CONSTANT_LITERAL, .value = value};
}

static struct operand driver_part(struct sass_decoder *d, uint32_t offset, unsigned size,
                                  bool is_signed) {
    uint64_t word = new_constant(d->l, driver_word(d, offset - offset % 4), false).index / 2;
    return new_constant(
        d->l, (struct constant){CONSTANT_PART, 4 * word + offset % 4, (uint8_t)size, is_signed},
        false);
}

/* Two words that the launch decides become a pair. */
struct operand driver_constant(struct sass_decoder *d, uint32_t offset, unsigned size,
                               bool is_signed) {
    if (size < 4)
        return driver_part(d, offset, size, is_signed);
    struct constant low = driver_word(d, offset),
                    high = size == 8 ? driver_word(d, offset + 4) : (struct constant){0};
    if (low.kind == CONSTANT_LITERAL && high.kind == CONSTANT_LITERAL)
        return new_literal(d->l, high.value << 32 | low.value, size == 8);
    if (size == 4)
        return new_constant(d->l, low, false);
    uint64_t first = new_constant(d->l, low, false).index / 2,
             second = new_constant(d->l, high, false).index / 2;
    return new_constant(
        d->l, (struct constant){.kind = CONSTANT_PAIR, .value = second << 32 | first}, true);
}
