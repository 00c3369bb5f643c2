/* Removes jumps:  @p bra next; bra far; next:  becomes  @!p bra far. */
#include "passes/passes.h"

/* The jump that is all of a block, if only the block before leads to it. */
static const struct ir_instruction *lone_jump(const struct rewrite *r, uint32_t b) {
    const struct block *block = &r->blocks[b];
    const struct ir_instruction *jump = &r->code[block->end - 1];
    for (uint32_t i = block->first; i + 1 < block->end; i++)
        if (r->code[i].op != OP_REMOVED)
            return NULL;
    bool jumps = jump->op == OP_BRANCH || jump->jumps_to_return;
    return jumps && !has_guard(jump) && block->predecessors.count == 1 ? jump : NULL;
}

void straighten_branches(struct lowering *l) {
    struct rewrite r = rewrite_begin(l);
    for (uint32_t b = 0; b < r.block_count; b++) {
        struct ir_instruction last = r.code[r.blocks[b].end - 1];
        bool skips_block = last.op == OP_BRANCH && has_guard(&last) && last.target == b + 2;
        const struct ir_instruction *jump = skips_block ? lone_jump(&r, b + 1) : NULL;
        rewrite_mark(&r, b);
        rewrite_keep(&r, r.blocks[b].first, r.blocks[b].end - 1);
        if (jump) {
            struct operand guard = last.src[GUARD];
            guard.modifier ^= NEGATED;
            last = *jump;
            last.src[GUARD] = guard;
            b++;
        }
        rewrite_add(&r, last);
    }
    rewrite_finish(&r);
}
