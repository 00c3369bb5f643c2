/* Finds the loops that may be waiting for another thread. The executor makes them yield. */
#include "passes/passes.h"

struct loop {
    uint32_t first_block, last_block;
    uint32_t stamp;
    uint32_t *polled; /* by variable: holds `stamp` if it may depend on a polled value */
};

/* In machine code each word is a variable. */
static uint32_t variables_in(const struct lowering *l, const struct operand *operand) {
    return l->program->is_machine_code ? operand_entries(operand) : 1;
}

static bool reads_polled(const struct lowering *l, const struct loop *loop,
                         const struct ir_instruction *instruction) {
    EACH_OPERAND (operand, instruction->src)
        for (uint32_t i = 0; i < variables_in(l, operand); i++)
            if (loop->polled[operand->index + i] == loop->stamp)
                return true;
    return false;
}

static void stamp_results(const struct lowering *l, struct loop *loop,
                          const struct ir_instruction *instruction, uint32_t stamp) {
    EACH_OPERAND (operand, instruction->dst)
        for (uint32_t i = 0; i < variables_in(l, operand); i++)
            loop->polled[operand->index + i] = stamp;
}

static bool polls(const struct lowering *l, const struct ir_instruction *instruction) {
    if (instruction->op == OP_CALL)
        return !instruction->callee || instruction->callee->polls;
    return instruction->may_poll ||
           (instruction->op == OP_ATOMIC && has_used_result(l, instruction));
}

/* A loop that sleeps is a wait, even where the polled value goes through memory, as with -G. */
static bool sleeps(const struct ir_instruction *instruction) {
    return instruction->is_sleep || (instruction->callee && instruction->callee->sleeps);
}

static bool may_leave(const struct loop *loop, const struct ir_instruction *instruction,
                      bool is_last) {
    return instruction->op == OP_EXIT ||
           (instruction->op == OP_BRANCH && (is_last || instruction->target < loop->first_block ||
                                             instruction->target > loop->last_block));
}

static uint32_t spin_threshold_of(struct lowering *l, struct loop *loop) {
    uint32_t first = l->blocks.items[loop->first_block].first;
    uint32_t end = l->blocks.items[loop->last_block].end, threshold = 0;
    count_work(l, (uint64_t)(end - first) * 2 * MAX_SOURCES);
    /* The second iteration carries values around the back edge. */
    for (unsigned iteration = 0; iteration < 2; iteration++) {
        for (uint32_t i = first, skipped_end = first; i < end; i++) {
            const struct ir_instruction *instruction = &l->code.items[i];
            if (sleeps(instruction))
                return WAIT_LOOP_SPINS;
            if (instruction->op == OP_BRANCH && instruction->target <= loop->last_block)
                skipped_end =
                    (uint32_t)max_u64(skipped_end, l->blocks.items[instruction->target].first);
            if (!polls(l, instruction) && !reads_polled(l, loop, instruction)) {
                if (i >= skipped_end && !has_guard(instruction)) /* every lane overwrites them */
                    stamp_results(l, loop, instruction, 0);
                continue;
            }
            if (may_leave(loop, instruction, i + 1 == end))
                return WAIT_LOOP_SPINS;
            threshold = WORK_LOOP_SPINS;
            stamp_results(l, loop, instruction, loop->stamp);
        }
    }
    return threshold;
}

void find_polling_loops(struct lowering *l) {
    struct loop loop = {.polled = NEW(l->scratch, uint32_t, l->variables.count)};
    for (uint32_t i = l->code.count, b = l->blocks.count - 1; i-- > 0;) { /* callees first */
        while (l->blocks.items[b].first > i)
            b--;
        l->blocks.items[b].routine->polls |= polls(l, &l->code.items[i]);
        l->blocks.items[b].routine->sleeps |= sleeps(&l->code.items[i]);
    }
    for (uint32_t b = 0; b < l->blocks.count; b++) {
        struct ir_instruction *last = last_of(l, &l->blocks.items[b]);
        if (!last || last->op != OP_BRANCH || last->target > b)
            continue;
        loop.first_block = last->target;
        loop.last_block = b;
        loop.stamp++;
        last->spin_threshold = spin_threshold_of(l, &loop);
    }
}
