/* Which instructions take the ordering lock. On one host thread, a plain global access takes effect
 * at issue, and SMs run a window one after another. To keep that order, a store waits for the SMs
 * before its own, and so does a load whose array the kernel may store to. */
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

/* `bases` are the arguments that an address is computed from. Gives all the arguments that point
 * into the same array, or every bit if the array is not known. It is not if two bases are too large
 * to be indices, as one may be the distance to a third array. */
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

const bool *find_ordered(struct sm_launch *launch, const gpux_launch_config *config) {
    const struct program *program = launch->grid->program;
    bool *is_ordered = NEW(&launch->arena, bool, program->length);
    uint64_t *reaches = NEW(&launch->arena, uint64_t, program->length), written = 0;
    for (uint32_t at = 0; at < program->length; at++) {
        const struct instruction *i = &program->code[at];
        if (is_plain_global(i))
            reaches[at] =
                with_aliases(launch->grid, config->arguments, config->argument_bytes / 8, i->bases);
        is_ordered[at] = i->op == OP_SYSTEM;
        if (is_plain_store(i))
            written |= reaches[at];
        if (i->op == OP_SYSTEM) /* malloc writes to its heap, which no argument names */
            written |= ANY_BASE;
    }
    for (uint32_t at = 0; at < program->length; at++)
        is_ordered[at] |= (reaches[at] & written) != 0;
    return is_ordered;
}
