/* If-conversion: turns a short if, with or without an else, into guarded instructions. */
#include "passes/passes.h"

/* NVIDIA's programming guides have given this as the most that is predicated. */
enum { MOST_STEPS = 7, MOST_BLOCKS = 4 };

/* The blocks on one side of a branch, up to its reconvergence point. */
struct arm {
    uint32_t blocks[MOST_BLOCKS], count;
    uint32_t reconvergence;
    struct operand guard;
};

static bool can_take_guard(const struct ir_instruction *instruction, struct operand guard) {
    return (is_load_or_store(instruction) || is_pure(instruction)) &&
           instruction->op != OP_MATRIX && !instruction->tile && !has_guard(instruction) &&
           !writes_variable(instruction, guard.index);
}

static bool is_dropped(const struct ir_instruction *instruction) {
    return instruction->op == OP_REMOVED ||
           (instruction->op == OP_BRANCH && !has_guard(instruction));
}

static bool follow(const struct rewrite *r, uint32_t b, struct arm *arm, size_t *steps) {
    for (; r->blocks[b].predecessors.count == 1; b = r->blocks[b].successors.items[0]) {
        if (arm->count == MOST_BLOCKS || r->blocks[b].successors.count != 1)
            return false;
        arm->blocks[arm->count++] = b;
        for (uint32_t i = r->blocks[b].first; i < r->blocks[b].end; i++) {
            if (is_dropped(&r->code[i]))
                continue;
            *steps += steps_of(&r->code[i]);
            if (*steps > MOST_STEPS || !can_take_guard(&r->code[i], arm->guard))
                return false;
        }
    }
    arm->reconvergence = b;
    return true;
}

static bool lies_between(const struct arm *arm, uint32_t b) {
    for (uint32_t i = 0; i < arm->count; i++)
        if (arm->blocks[i] <= b || arm->blocks[i] >= arm->reconvergence)
            return false;
    return true;
}

static bool find_arms(const struct rewrite *r, uint32_t b, struct arm *arms) {
    const struct ir_instruction *branch = &r->code[r->blocks[b].end - 1];
    size_t steps = 0;
    if (branch->op != OP_BRANCH || !has_guard(branch))
        return false;
    arms[0] = arms[1] = (struct arm){.guard = branch->src[GUARD]};
    arms[0].guard.modifier ^= NEGATED;
    return follow(r, b + 1, &arms[0], &steps) && follow(r, branch->target, &arms[1], &steps) &&
           arms[0].reconvergence == arms[1].reconvergence &&
           arms[0].reconvergence == b + 1 + arms[0].count + arms[1].count &&
           lies_between(&arms[0], b) && lies_between(&arms[1], b);
}

static bool overwrites(const struct rewrite *r, const struct arm *arm, uint32_t variable) {
    for (uint32_t n = 0; n < arm->count; n++) {
        const struct block *block = &r->blocks[arm->blocks[n]];
        for (uint32_t i = block->first; i < block->end; i++) {
            if (reads_variable(&r->code[i], variable))
                return false;
            if (writes_variable(&r->code[i], variable))
                return true;
        }
    }
    return false;
}

/* `later` is the arm that comes after this one, if any. */
static void add_arm(struct rewrite *r, const struct arm *arm, const struct arm *later) {
    for (uint32_t n = 0; n < arm->count; n++) {
        const struct block *block = &r->blocks[arm->blocks[n]];
        for (uint32_t i = block->first; i < block->end; i++) {
            struct ir_instruction instruction = r->code[i];
            instruction.src[GUARD] = arm->guard;
            instruction.is_predicated = instruction.defines = true;
            EACH_OPERAND (result, instruction.dst)
                instruction.defines &= r->l->variables.items[result->index].is_ssa ||
                                       (later && overwrites(r, later, result->index));
            if (!is_dropped(&r->code[i]))
                rewrite_add(r, instruction);
        }
    }
}

void convert_ifs(struct lowering *l) {
    struct rewrite r = rewrite_begin(l);
    for (uint32_t b = 0; b < r.block_count; b++) {
        struct arm arms[2];
        bool is_short = find_arms(&r, b, arms);
        rewrite_mark(&r, b);
        rewrite_keep(&r, r.blocks[b].first, r.blocks[b].end - is_short);
        if (is_short) {
            add_arm(&r, &arms[0], &arms[1]);
            add_arm(&r, &arms[1], NULL);
            b = arms[0].reconvergence - 1;
        }
    }
    rewrite_finish(&r);
}
