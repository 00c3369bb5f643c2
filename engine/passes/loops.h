/* Loops, as the ranges of blocks that backward branches span. */
#pragma once

#include "passes/passes.h"

/* By block. */
struct nesting {
    uint32_t end;   /* 1 + the last block of the loop that it heads; 0 if it heads none */
    uint32_t outer; /* 1 + the header of the innermost other loop that it is in, or 0 */
    bool has_inner_loop;
    uint32_t top; /* in a rewrite: the label after its preheader */
};

struct nesting *find_loops(struct lowering *l);

/* 1 + the header of the innermost loop that holds a block, or 0. */
static inline uint32_t innermost_of(const struct nesting *loops, uint32_t b) {
    return loops[b].end ? b + 1 : loops[b].outer;
}

/* Ends the code that runs only when the block is entered from above. */
static inline void end_preheader(struct rewrite *r, struct nesting *loops, uint32_t b) {
    loops[b].top = rewrite_label(r);
}

/* Keeps an instruction of block b. A backward branch skips its target's preheader. */
static inline void keep_in_loop(struct rewrite *r, const struct nesting *loops, uint32_t b,
                                struct ir_instruction instruction) {
    if (instruction.op == OP_BRANCH && instruction.target <= b)
        instruction.target = loops[instruction.target].top;
    rewrite_add(r, instruction);
}
