/* Merges accesses of adjacent shared elements into a vector, where it is known to be aligned. */
#include "passes/passes.h"

enum { FARTHEST = 256, DEEPEST = 6, MOST_ZEROS = 4 };

/* Its known trailing zero bits. */
// NOLINTNEXTLINE(misc-no-recursion): DEEPEST bounds it
static unsigned zeros_of(const struct lowering *l, struct operand operand, unsigned depth) {
    uint64_t bits;
    if (literal_of(l, operand, &bits))
        return lowest_bit(bits | bit(MOST_ZEROS));
    if (operand.kind != OPERAND_REGISTER || !l->variables.items[operand.index].is_ssa ||
        depth == DEEPEST)
        return 0;
    const struct ir_instruction *def = &l->code.items[l->variables.items[operand.index].writer];
    if (def->op != OP_LANES)
        return 0;
    unsigned a = zeros_of(l, def->src[0], depth + 1), b = zeros_of(l, def->src[1], depth + 1);
    switch (def->lane_op) {
    case LANE_ADD_32:
    case LANE_ADD_64: return a < b ? a : b;
    case LANE_AND_32: return a > b ? a : b;
    case LANE_MUL_32: return a + b;
    case LANE_SHL_32: return literal_of(l, def->src[1], &bits) ? a + (bits & 31) : a;
    case LANE_MAD_32:
    case LANE_MAD_WIDE_S32:
    case LANE_MAD_WIDE_U32: return (unsigned)min_u64(a + b, zeros_of(l, def->src[2], depth + 1));
    default: return 0;
    }
}

static struct operand *values_of(struct ir_instruction *access) {
    return access->op == OP_LOAD ? access->dst : access->src + 1;
}

static unsigned bytes_of(const struct ir_instruction *access) {
    return (unsigned)access->element_size * access->elements;
}

/* Its values are written only once, so it may move. */
static bool can_merge(const struct lowering *l, struct ir_instruction *access) {
    if (!is_load_or_store(access) || access->space != SPACE_SHARED || access->tile ||
        has_guard(access) || access->offset % (int)bytes_of(access))
        return false;
    for (const struct operand *value = values_of(access);
         value < values_of(access) + access->elements; value++)
        if (access->element_size != (value->wide ? 8 : 4) ||
            (is_variable(value) && !l->variables.items[value->index].is_ssa))
            return false;
    return true;
}

static bool are_alike(const struct ir_instruction *a, const struct ir_instruction *b) {
    return a->op == b->op && a->src[0].kind == b->src[0].kind &&
           a->src[0].index == b->src[0].index && a->element_size == b->element_size &&
           a->elements == b->elements && a->array_start == b->array_start &&
           a->array_size == b->array_size;
}

static bool can_pass(const struct ir_instruction *access, const struct ir_instruction *other) {
    return other->op == OP_REMOVED || is_pure(other) ||
           (is_load_or_store(other) && other->space == SPACE_GLOBAL) ||
           (other->op == OP_LOAD && access->op == OP_LOAD);
}

/* A load takes the place of its first part, and a store that of its last. */
static bool merge(struct lowering *l, uint32_t at, uint32_t end, unsigned bytes) {
    struct ir_instruction *first = &l->code.items[at], *last = first, *parts[MAX_RESULTS] = {0};
    int64_t start = first->offset & -(int64_t)bytes;
    unsigned size = bytes_of(first), count = bytes / size, found = 0;
    for (struct ir_instruction *each = first; each < l->code.items + end && found < count; each++) {
        uint64_t place = (uint64_t)(each->offset - start) / size;
        if (are_alike(first, each) && can_merge(l, each) && place < count && !parts[place]) {
            parts[place] = last = each;
            found++;
        } else if (!can_pass(first, each)) {
            return false;
        }
    }
    if (count < 2 || found < count)
        return false;
    struct ir_instruction merged = *first;
    merged.offset = (int32_t)start;
    merged.elements = 0;
    for (unsigned i = 0; i < count; i++) {
        for (unsigned e = 0; e < parts[i]->elements; e++)
            values_of(&merged)[merged.elements++] = values_of(parts[i])[e];
        *parts[i] = (struct ir_instruction){.op = OP_REMOVED};
    }
    *(merged.op == OP_LOAD ? first : last) = merged;
    return true;
}

void vectorise_shared_accesses(struct lowering *l) {
    for (const struct block *b = l->blocks.items; b < l->blocks.items + l->blocks.count; b++) {
        for (uint32_t i = b->first; i < b->end; i++) {
            if (!can_merge(l, &l->code.items[i]))
                continue;
            unsigned zeros = zeros_of(l, l->code.items[i].src[0], 0);
            uint32_t end = (uint32_t)min_u64(b->end, i + FARTHEST);
            if ((zeros < 4 || !merge(l, i, end, 16)) && zeros >= 3)
                merge(l, i, end, 8);
        }
    }
    find_liveness(l);
}
