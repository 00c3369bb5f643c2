/* What a compiler does for the register file's banks: it numbers registers so that those read
 * together lie in different banks, and marks the operands that the previous instruction just read.
 * These numbers only choose banks; storage keeps those of allocate.c. */
#include "passes/passes.h"

/* A bank is a number modulo their count, so this suits two banks and four. */
enum { COLOURS = 4, UNNUMBERED = 0 };

struct numbering {
    uint32_t *numbers; /* by register, plus one */
    uint32_t taken[COLOURS];
    uint64_t reads[COLOURS];
};

/* Ranks a colour by bank conflicts within the instruction, and then by the reads so far. Colours
 * two apart share a bank when there are two banks, so their pair comes before the colour itself. */
static uint64_t conflict_cost(const struct numbering *numbering, const struct timing_info *timing,
                              unsigned colour) {
    uint64_t in_pair = 0, in_colour = 0;
    for (unsigned i = 0; i < timing->fresh_read_count; i++) {
        uint32_t number = numbering->numbers[timing->reads[i]];
        in_pair += number != UNNUMBERED && (number - 1) % 2 == colour % 2;
        in_colour += number != UNNUMBERED && (number - 1) % COLOURS == colour;
    }
    uint64_t pair_reads = numbering->reads[colour] + numbering->reads[colour ^ 2];
    return in_pair << 60 | pair_reads << 32 | in_colour << 28 | numbering->reads[colour];
}

static void number_reads(struct numbering *numbering, struct timing_info *timing) {
    for (unsigned i = 0; i < timing->read_count; i++) {
        uint32_t *number = &numbering->numbers[timing->reads[i]];
        if (*number == UNNUMBERED) {
            unsigned best = 0;
            for (unsigned colour = 1; colour < COLOURS; colour++)
                if (conflict_cost(numbering, timing, colour) <
                    conflict_cost(numbering, timing, best))
                    best = colour;
            *number = best + COLOURS * numbering->taken[best]++ + 1;
        }
        numbering->reads[(*number - 1) % COLOURS] += i < timing->fresh_read_count;
    }
    for (unsigned i = 0; i < timing->read_count; i++)
        timing->reads[i] = (uint16_t)(numbering->numbers[timing->reads[i]] - 1);
}

/* By block: how many backward branches span it. */
static uint32_t *loop_depths(const struct lowering *l, uint32_t *deepest) {
    uint32_t *depths = NEW(l->scratch, uint32_t, l->blocks.count + 1);
    for (uint32_t b = 0; b < l->blocks.count; b++) {
        const struct ir_instruction *last = last_of(l, &l->blocks.items[b]);
        if (last && last->op == OP_BRANCH && last->target <= b) {
            depths[last->target]++;
            depths[b + 1]--;
        }
    }
    *deepest = depths[0];
    for (uint32_t b = 1; b < l->blocks.count; b++) {
        depths[b] += depths[b - 1];
        *deepest = (uint32_t)max_u64(*deepest, depths[b]);
    }
    return depths;
}

static void assign_block(struct instruction *code, const struct block *block,
                         struct numbering *numbering) {
    for (uint32_t i = block->first; i < block->end; i++) {
        list_bank_reads(&code[i], i > block->first ? &code[i - 1] : NULL, MEMBERS);
        number_reads(numbering, &code[i].timing);
    }
}

/* The innermost loops choose first. */
void assign_banks(struct lowering *l, struct instruction *code) {
    struct numbering numbering = {.numbers = NEW(l->scratch, uint32_t, l->program->registers)};
    uint32_t deepest;
    const uint32_t *depths = loop_depths(l, &deepest);
    count_work(l, (uint64_t)deepest * l->blocks.count);
    for (uint32_t depth = deepest + 1; depth-- > 0;)
        for (uint32_t b = 0; b < l->blocks.count; b++)
            if (depths[b] == depth)
                assign_block(code, &l->blocks.items[b], &numbering);
}
