/* Merges loads of adjacent shared words into a vector load, where it is known to be aligned. */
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

static bool loads_shared_word(const struct lowering *l, const struct ir_instruction *load) {
    return load->op == OP_LOAD && load->space == SPACE_SHARED && load->element_size == 4 &&
           load->elements == 1 && !load->tile && !has_guard(load) && !load->dst[0].wide &&
           l->variables.items[load->dst[0].index].is_ssa;
}

static bool reads_same_array(const struct ir_instruction *a, const struct ir_instruction *b) {
    return a->src[0].kind == b->src[0].kind && a->src[0].index == b->src[0].index &&
           a->array_start == b->array_start && a->array_size == b->array_size;
}

static bool merge_loads(struct lowering *l, uint32_t at, uint32_t end, unsigned words) {
    struct ir_instruction *first = &l->code.items[at], *parts[MAX_RESULTS] = {0};
    int64_t start = first->offset & -(int64_t)(4 * words);
    unsigned found = 0;
    for (struct ir_instruction *each = first; each < l->code.items + end && found < words; each++) {
        if (each->op != OP_LOAD && each->op != OP_REMOVED && !is_pure(each) &&
            !(each->op == OP_STORE && each->space == SPACE_GLOBAL))
            return false;
        uint64_t distance = (uint64_t)(each->offset - start);
        if (loads_shared_word(l, each) && reads_same_array(first, each) && distance % 4 == 0 &&
            distance / 4 < words && !parts[distance / 4]) {
            parts[distance / 4] = each;
            found++;
        }
    }
    if (found < words)
        return false;
    struct ir_instruction merged = *first;
    merged.offset = (int32_t)start;
    merged.elements = (uint8_t)words;
    for (unsigned i = 0; i < words; i++) {
        merged.dst[i] = parts[i]->dst[0];
        *parts[i] = (struct ir_instruction){.op = OP_REMOVED};
    }
    *first = merged;
    return true;
}

void vectorise_shared_loads(struct lowering *l) {
    for (const struct block *b = l->blocks.items; b < l->blocks.items + l->blocks.count; b++) {
        for (uint32_t i = b->first; i < b->end; i++) {
            const struct ir_instruction *load = &l->code.items[i];
            if (!loads_shared_word(l, load) || load->offset % 4)
                continue;
            unsigned zeros = zeros_of(l, load->src[0], 0);
            uint32_t end = (uint32_t)min_u64(b->end, i + FARTHEST);
            if ((zeros < 4 || !merge_loads(l, i, end, 4)) && zeros >= 3)
                merge_loads(l, i, end, 2);
        }
    }
    find_liveness(l);
}
