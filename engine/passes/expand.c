/* Gives each instruction its unit, and expands those that hardware runs as a sequence. */
#include "passes/passes.h"

static enum unit unit_of_step(char step) {
    switch (step) {
    case 'f': return UNIT_FP32;
    case 'd': return UNIT_FP64;
    case 's': return UNIT_SFU;
    case 'h': return UNIT_FP16;
    case 'c': return UNIT_CUSTOM;
    case 't': return UNIT_TENSOR;
    default: return UNIT_INT;
    }
}

static void set_timing(struct ir_instruction *instruction) {
    struct timing_info *timing = &instruction->timing;
    bool is_transfer = is_load_or_store(instruction) || instruction->op == OP_COPY;
    bool is_access = is_transfer || instruction->op == OP_ATOMIC;
    if (instruction->steps)
        timing->unit = (uint8_t)unit_of_step(instruction->steps[0]);
    else
        timing->unit = is_access || instruction->op == OP_SHUFFLE ? UNIT_LDST : UNIT_CONTROL;

    if (is_transfer && instruction->space != SPACE_SHARED && instruction->space != SPACE_CONSTANT)
        timing->ordering = AFTER_OVERLAPPING_ATOMICS;
    else if (instruction->op == OP_BARRIER || instruction->op == OP_SYNC_WARP ||
             instruction->op == OP_SYSTEM)
        timing->ordering = AFTER_ATOMICS;
    else if (instruction->op == OP_FENCE)
        timing->ordering = timing->effects & FENCES_GPU ? AFTER_WRITES : AFTER_ATOMICS;
}

static void append(struct lowering *l, struct ir_instruction instruction) {
    set_timing(&instruction);
    if (instruction.tile) /* until here it has moved and folded like any other access */
        instruction.op = instruction.op == OP_LOAD ? OP_LOAD_TILE : OP_STORE_TILE;
    add_instruction(l, instruction);
}

static void expand(struct lowering *l, struct ir_instruction instruction) {
    for (; instruction.steps && instruction.steps[1]; instruction.steps++) {
        if (instruction.steps[0] == 'n') {
            append(l, (struct ir_instruction){.op = OP_STEP, .source = instruction.source});
            continue;
        }
        struct ir_instruction step = instruction;
        step.op = OP_STEP;
        memset(step.dst, 0, sizeof step.dst);
        step.dst[0] = instruction.src[PREVIOUS_STEP] = new_variable(l, 32);
        append(l, step);
    }
    append(l, instruction);
}

/* A thread that has exited counts as having arrived, so its atomics must have completed by then. */
static void order_exits(struct lowering *l) {
    bool has_barrier = false;
    for (uint32_t i = 0; i < l->code.count; i++)
        has_barrier |=
            l->code.items[i].op == OP_BARRIER || l->code.items[i].op == OP_CLUSTER_BARRIER;
    for (uint32_t i = 0; has_barrier && i < l->code.count; i++)
        if (l->code.items[i].op == OP_EXIT)
            l->code.items[i].timing.ordering = AFTER_ATOMICS_AT_EXIT;
}

static uint64_t expanded_length(const struct lowering *l) {
    uint64_t length = 0;
    for (uint32_t i = 0; i < l->code.count; i++)
        length += l->code.items[i].op == OP_REMOVED ? 0 : steps_of(&l->code.items[i]);
    return length;
}

void expand_sequences(struct lowering *l) {
    order_exits(l);
    check_length(l, expanded_length(l));
    const struct ir_instruction *original = take_code(l);
    for (uint32_t b = 0; b < l->blocks.count; b++) {
        struct block *block = &l->blocks.items[b];
        uint32_t first = l->code.count;
        for (uint32_t i = block->first; i < block->end; i++)
            if (original[i].op != OP_REMOVED)
                expand(l, original[i]);
        block->first = first;
        block->end = l->code.count;
        assign_pipes(l, block);
    }
}
