/* Which instructions must keep the order that one thread would give them. Plain accesses take
 * effect at issue, an SM after the one before, so a store and any load that it could reach do. */
#include "gpu/thread_pool.h"

#include <string.h>

static uint64_t word_at(const uint8_t *arguments, uint64_t index) {
    uint64_t word;
    memcpy(&word, arguments + 8 * index, sizeof word);
    return word;
}

/* What an address points into, or NULL. Borrowed arrays lie close together, and count as one. */
static const void *array_of(const struct grid *grid, uint64_t address) {
    const struct region *array = heap_nearest(grid->heap, address);
    bool is_borrowed = array && array->address >> ARRAY_SHIFT <= grid->heap->skipped;
    return is_borrowed ? (const void *)&grid->heap->borrowed : array;
}

/* The arguments that point into the same array as these. All of them, if that is not known: of two
 * that are too large for an index, one may be the distance to a third array. */
static uint64_t with_aliases(const struct grid *grid, const uint8_t *arguments, size_t words,
                             uint64_t bases) {
    uint64_t aliases = 0, address = 0, large = 0;
    if (bases & ANY_BASE)
        return UINT64_MAX;
    EACH_BIT (base, bases) {
        uint64_t word = word_at(arguments, base);
        if (word + bit(ARRAY_SHIFT - 1) >= bit(ARRAY_SHIFT)) {
            address = word;
            large++;
        }
    }
    const void *array = large == 1 ? array_of(grid, address) : NULL;
    for (unsigned other = 0; array && other < words && other < 63; other++)
        aliases |= (uint64_t)(array_of(grid, word_at(arguments, other)) == array) << other;
    return aliases ? aliases : UINT64_MAX;
}

static bool is_plain_global(const struct instruction *i) {
    return (i->op == OP_LOAD || i->op == OP_LOAD_TILE || i->op == OP_COPY || i->op == OP_STORE ||
            i->op == OP_STORE_TILE) &&
           (i->space == SPACE_GLOBAL || i->space == SPACE_GENERIC);
}

const bool *find_ordered(struct kernel_launch *launch, const gpux_launch_config *config) {
    const struct program *program = launch->grid->program;
    bool *is_ordered = NEW(&launch->arena, bool, program->length);
    uint64_t *reaches = NEW(&launch->arena, uint64_t, program->length), written = 0;
    for (uint32_t at = 0; at < program->length; at++) {
        const struct instruction *i = &program->code[at];
        if (is_plain_global(i))
            reaches[at] =
                with_aliases(launch->grid, config->arguments, config->argument_bytes / 8, i->bases);
        is_ordered[at] = i->op == OP_SYSTEM;
        if (i->op == OP_STORE || i->op == OP_STORE_TILE)
            written |= reaches[at];
        if (i->op == OP_SYSTEM) /* malloc writes to its heap, which no argument names */
            written |= ANY_BASE;
    }
    for (uint32_t at = 0; at < program->length; at++)
        is_ordered[at] |= (reaches[at] & written) != 0;
    return is_ordered;
}
